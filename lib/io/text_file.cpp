#include "text_file.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/exact/error.hpp>
#include <memory>
#include <system_error>

#include "exact/huge_pages.hpp"

namespace hastings {

std::string read_file(const std::filesystem::path& file) {
  const auto make_read_error = [&] {
    return InputError{"cannot read " + file.string() + ": " + std::generic_category().message(errno)};
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream{std::fopen(file.c_str(), "rb"), std::fclose};
  if (!stream) {
    throw make_read_error();
  }
  const auto validate_file_size = [&](std::size_t size) {
    run_with_location({file.string(), 0}, "the file", [&] { limits::file_bytes.validate_count(size); });
  };
  std::string bytes;
  std::error_code size_error;
  if (const std::uintmax_t size = std::filesystem::file_size(file, size_error); !size_error) {
    validate_file_size(size);
    reserve_huge_pages(bytes, size);
  }
  std::array<char, 1U << 16U> buffer{};
  while (const std::size_t byte_count = std::fread(buffer.data(), 1, buffer.size(), stream.get())) {
    decode_text({buffer.data(), byte_count},
                file.string());  // rejects binary data early, since a device may never reach EOF
    validate_file_size(bytes.append(buffer.data(), byte_count).size());
  }
  if (std::ferror(stream.get()) != 0) {
    throw make_read_error();
  }
  return bytes;
}

std::string_view decode_text(std::string_view bytes, const std::string& file) {
  if (bytes.find('\0') != std::string_view::npos) {
    throw InputError{{file, 1}, "this is UTF-16 or binary data; save the file as UTF-8 text"};
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  return bytes.substr(bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

}  // namespace hastings
