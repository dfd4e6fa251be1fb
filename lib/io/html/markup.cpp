#include "markup.hpp"

#include <boost/locale/utf.hpp>
#include <cmath>

namespace hastings {
namespace {

namespace utf = boost::locale::utf;

/// Removes and returns the first character of `text`, or the first byte if it is invalid UTF-8.
std::pair<utf::code_point, std::string_view> take_character(std::string_view& text) {
  const char* end = text.data();
  const utf::code_point code_point = utf::utf_traits<char>::decode(end, text.data() + text.size());
  const std::string_view bytes =
      text.substr(0, utf::is_valid_codepoint(code_point) ? static_cast<std::size_t>(end - text.data()) : 1);
  text.remove_prefix(bytes.size());
  return {code_point, bytes};
}

/// XML forbids most control characters, and bidirectional controls would reorder the text around a name.
bool is_printable(utf::code_point code_point) {
  const auto is_in_range = [&](utf::code_point first, utf::code_point last) {
    return code_point >= first && code_point <= last;
  };
  return code_point == '\n' ||
         (utf::is_valid_codepoint(code_point) && code_point >= ' ' && !is_in_range(0x7F, 0x9F) &&
          !is_in_range(0x202A, 0x202E) && !is_in_range(0x2066, 0x2069) && !is_in_range(0xFFFE, 0xFFFF));
}

}  // namespace

std::string Markup::format_field(std::string_view text) {
  constexpr std::string_view special_characters = "<>&\"'";
  std::string result;
  while (!text.empty()) {
    const auto [code_point, bytes] = take_character(text);
    if (!is_printable(code_point)) {
      for (const char byte : bytes) {
        result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    } else if (special_characters.find(bytes) != std::string_view::npos) {
      result += fmt::format("&#{};", code_point);
    } else {
      result += bytes;
    }
  }
  return result;
}

std::string Markup::format_field(double pixels) {
  // The offset 0.0001 makes the rounding of a tie independent of the last bit of `pixels`.
  return fmt::format("{:g}", std::floor(10 * pixels + 0.5001) / 10);
}

std::string truncate_text(std::string_view text, std::size_t max_length) {
  std::string result;
  for (std::size_t character_count = 1; character_count < max_length && !text.empty(); ++character_count) {
    result += take_character(text).second;
  }
  const std::string_view last_character = text.empty() ? text : take_character(text).second;
  return result.append(text.empty() ? last_character : "…");
}

}  // namespace hastings
