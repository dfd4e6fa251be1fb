#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <hastings/exact/error.hpp>
#include <hastings/io/writers.hpp>
#include <memory>
#include <optional>
#include <random>
#include <system_error>

namespace hastings {
namespace {

namespace fs = std::filesystem;

using FileHandle = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void check_system_call(bool has_succeeded) {
  if (!has_succeeded) {
    throw std::system_error{errno, std::generic_category()};
  }
}

FileHandle make_file_handle(std::FILE* file) {
  check_system_call(file != nullptr);
  return {file, [](std::FILE* open_file) { return std::fclose(open_file); }};
}

void write_contents(const FileHandle& file, std::string_view contents) {
  check_system_call(std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
                    std::fflush(file.get()) == 0);
}

/// The final target of a chain of symbolic links, which need not exist. The chain must not be cyclic.
fs::path resolve_symlinks(fs::path path) {
  while (fs::is_symlink(path)) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

/// The descriptor of the standard stream that is redirected to `path`. Renaming over it would lose later output.
std::optional<int> find_standard_stream(const fs::path& path) {
  for (const auto& [descriptor, device] : {std::pair{STDOUT_FILENO, "/dev/stdout"}, {STDERR_FILENO, "/dev/stderr"}}) {
    if (std::error_code ignored_error; fs::equivalent(path, device, ignored_error)) {
      return descriptor;
    }
  }
  return std::nullopt;
}

/// A temporary file in the directory of `destination_path`. The destructor removes it unless it has replaced the
/// destination.
class TemporaryFile {
 public:
  explicit TemporaryFile(fs::path destination_path)
      : destination_path_{std::move(destination_path)},
        path_{destination_path_.parent_path() / fmt::format(".hastings-{:08x}.tmp", std::random_device{}())},
        file_{make_file_handle(std::fopen(path_.c_str(), "wbx"))} {}
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    std::error_code ignored_error;
    fs::remove(path_, ignored_error);
  }

  void replace_destination(std::string_view contents) {
    if (std::error_code ignored_error; fs::exists(destination_path_)) {  // some file systems have no permissions
      fs::permissions(path_, fs::status(destination_path_).permissions(), ignored_error);
    }
    write_contents(file_, contents);
    // A full disk may be reported only by fsync or fclose.
    check_system_call(fsync(fileno(file_.get())) == 0 && std::fclose(file_.release()) == 0);
    fs::rename(path_, destination_path_);
  }

 private:
  fs::path destination_path_;
  fs::path path_;
  FileHandle file_;
};

bool is_same_file(const fs::path& path, const fs::path& other_path) {
  std::error_code ignored_error;
  return fs::equivalent(path, other_path, ignored_error) ||
         fs::weakly_canonical(fs::absolute(resolve_symlinks(path))) ==
             fs::weakly_canonical(fs::absolute(other_path, ignored_error), ignored_error);
}

[[noreturn]] void throw_report_error(const fs::path& path, const std::string& cause) {
  throw InputError{{path.empty() ? quote_text("") : path.string(), 0}, "cannot write the report: " + cause};
}

}  // namespace

ReportFile::ReportFile(fs::path path, const std::vector<fs::path>& protected_paths) : path_{std::move(path)} {
  try {
    const fs::file_status status = fs::status(path_);
    if (fs::is_directory(status) || !path_.has_filename()) {
      throw_report_error(path_, "expected a file path, got a directory");
    }
    for (const fs::path& protected_path : protected_paths) {
      require_distinct_from(protected_path);
    }
    if (find_standard_stream(path_)) {
      return;
    }
    check_system_call(!fs::exists(status) || access(path_.c_str(), W_OK) == 0);
    if (!fs::is_other(status)) {
      const TemporaryFile probe_file{resolve_symlinks(path_)};
    }
  } catch (const std::system_error& error) {
    throw_report_error(path_, error.code().message() + "; choose another path");
  }
}

void ReportFile::require_distinct_from(const fs::path& other) const {
  try {
    if (!fs::is_other(path_) && is_same_file(path_, other)) {
      throw_report_error(path_,
                         "it would overwrite " + other.string() + ", which this command uses; choose another name");
    }
  } catch (const std::system_error& error) {
    throw_report_error(path_, error.code().message() + "; choose another path");
  }
}

void ReportFile::write(std::string_view contents) const {
  try {
    if (const std::optional<int> descriptor = find_standard_stream(path_)) {
      write_contents(make_file_handle(fdopen(dup(*descriptor), "wb")), contents);
    } else if (fs::is_other(path_)) {
      write_contents(make_file_handle(std::fopen(path_.c_str(), "wb")), contents);
    } else {
      TemporaryFile{resolve_symlinks(path_)}.replace_destination(contents);
    }
  } catch (const std::system_error& error) {
    throw_report_error(path_, error.code().message() + "; choose another path");
  }
}

}  // namespace hastings
