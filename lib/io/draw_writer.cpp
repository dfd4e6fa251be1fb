#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <hastings/exact/error.hpp>
#include <hastings/io/writers.hpp>
#include <system_error>

namespace hastings {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t flush_threshold_bytes = 1U << 16U;

/// Escapes delimiters and line breaks in `text`, so that a spreadsheet imports the comment as one text cell.
std::string format_comment_line(std::string_view text) {
  std::string line = "# ";
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    line += byte < ' ' || character == ',' || character == ';' || character == '"' || character == '\\'
                ? fmt::format("\\x{:02x}", byte)
                : std::string{character};
  }
  return line + '\n';
}

std::string format_csv_header(const Columns& columns) {
  std::string header;
  for (const std::string& comment : columns.comments) {
    header += format_comment_line(comment);
  }
  for (std::size_t i = 0; i < columns.names.size(); ++i) {
    const std::string& name = columns.names[i];
    std::string name_without_dots = name;
    std::erase(name_without_dots, '.');
    const auto make_name_error = [&](std::string_view requirement) {
      return InputError{
          fmt::format("write_draws_to: columns.names[{}] must {}, got {}", i, requirement, quote_text(name))};
    };
    if (!is_identifier(name_without_dots)) {
      throw make_name_error("be an identifier of letters, digits, underscores and dots");
    }
    if (name.ends_with("__")) {
      // A coordinate of a model file can also have this suffix, so the message names no function.
      throw InputError{"the output column name must not end in \"__\", got " + quote_text(name)};
    }
    if (std::ranges::count(columns.names, name) > 1) {
      throw make_name_error("be unique");
    }
  }
  return header + fmt::format("lp__,accept_stat__,{}\n", fmt::join(columns.names, ","));
}

class DrawFile final : public DrawSink {
 public:
  DrawFile(fs::path path, const std::string& header, std::size_t column_count, OverwritePolicy overwrite_policy)
      : path_{std::move(path)}, column_count_{column_count} {
    std::error_code error;
    fs::create_directories(path_.parent_path(), error);
    if (error) {
      throw_write_error(error);
    }
    file_.reset(std::fopen(path_.c_str(), overwrite_policy == OverwritePolicy::forbid ? "wbx" : "wb"));
    if (!file_) {
      throw_write_error({errno, std::generic_category()});
    }
    // Unbuffered, each block of rows is one write, so even a killed process leaves no partial row.
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
    row_buffer_.append(header);
    flush_rows();
  }

  void write_draw(const Draw& draw) override {
    if (draw.values.size() != column_count_) {
      throw InputError{fmt::format("write_draws_to: columns.names must have one name per value of a draw ({}), got {}",
                                   draw.values.size(), column_count_)};
    }
    fmt::format_to(fmt::appender{row_buffer_}, FMT_COMPILE("{},{}"), draw.log_density,
                   static_cast<float>(draw.acceptance.to_double()));
    for (const double value : draw.values) {
      fmt::format_to(fmt::appender{row_buffer_}, FMT_COMPILE(",{}"), value);
    }
    row_buffer_.push_back('\n');
    if (row_buffer_.size() >= flush_threshold_bytes) {
      flush_rows();
    }
  }

  void close_output() override {
    flush_rows();
    if (std::fclose(file_.release()) != 0) {
      throw_write_error({errno, std::generic_category()});
    }
  }

 private:
  void flush_rows() {
    const std::size_t byte_count = row_buffer_.size();
    const bool is_complete = std::fwrite(row_buffer_.data(), 1, byte_count, file_.get()) == byte_count;
    row_buffer_.clear();
    if (!is_complete) {
      const std::error_code cause{errno, std::generic_category()};
      std::error_code ignored_error;
      fs::resize_file(path_, written_byte_count_, ignored_error);
      throw_write_error(cause);
    }
    written_byte_count_ += byte_count;
  }

  [[noreturn]] void throw_write_error(std::error_code cause) const {
    throw InputError{{path_.string(), 0},
                     "cannot write the draws: " + cause.message() + "; choose another output directory"};
  }

  fs::path path_;
  std::size_t column_count_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, [](std::FILE* file) { return std::fclose(file); }};
  fmt::memory_buffer row_buffer_;
  std::uintmax_t written_byte_count_ = 0;
};

}  // namespace

Columns Columns::of(const Space& space) {
  Columns columns;
  for (std::size_t i = 0; i < space.size(); ++i) {
    const Coordinate& coordinate = space.get_coordinate(i);
    columns.names.push_back(coordinate.name);
    for (std::size_t label_index = 0; label_index < coordinate.labels.size(); ++label_index) {
      columns.comments.push_back(
          fmt::format("{} {}: {}", coordinate.name, label_index, coordinate.labels[label_index]));
    }
  }
  return columns;
}

fs::path get_chain_path(const fs::path& output_directory, std::size_t chain_number) {
  return output_directory / fmt::format("chain-{}.csv", chain_number);
}

void write_draws_to(RunOptions& run, const fs::path& output_directory, const Columns& columns,
                    OverwritePolicy overwrite_policy) {
  run.validate_fields();
  const fs::path directory = output_directory.empty() ? "." : output_directory;
  for (std::size_t i = 0; i < run.chains && overwrite_policy == OverwritePolicy::forbid; ++i) {
    if (std::error_code ignored_error; fs::exists(get_chain_path(directory, run.first_chain + i), ignored_error)) {
      throw InputError{{get_chain_path(directory, run.first_chain + i).string(), 0},
                       "the file exists; choose another output directory, or enable overwriting (--overwrite)"};
    }
  }
  run.open_sink = [directory, header = format_csv_header(columns), column_count = columns.names.size(),
                   overwrite_policy](std::size_t chain_number) {
    return std::make_unique<DrawFile>(get_chain_path(directory, chain_number), header, column_count, overwrite_policy);
  };
}

}  // namespace hastings
