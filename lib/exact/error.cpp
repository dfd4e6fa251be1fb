#include <fmt/format.h>

#include <algorithm>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/exact/error.hpp>
#include <numeric>
#include <utility>
#include <vector>

namespace hastings {
namespace {

constexpr std::size_t max_quote_length = 80;
constexpr std::size_t max_number_length = 200;
constexpr std::size_t max_listed_names = 12;

std::size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      diagonal =
          std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (character == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

/// Replaces each digit sequence longer than `max_number_length` by its prefix and its length.
std::string truncate_long_numbers(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  constexpr std::size_t prefix_length = 20;
  std::string result;
  while (!text.empty()) {
    const std::size_t digit_count = std::min(text.find_first_not_of(digits), text.size());
    const std::size_t end = std::min(text.find_first_of(digits, digit_count), text.size());
    result += digit_count > max_number_length
                  ? fmt::format("{}... ({} digits)", text.substr(0, prefix_length), digit_count)
                  : text.substr(0, digit_count);
    result += text.substr(digit_count, end - digit_count);
    text.remove_prefix(end);
  }
  return result;
}

}  // namespace

std::string Location::to_string() const { return line == 0 ? file : fmt::format("{}:{}", file, line); }

InputError::InputError(Location location, std::string cause)
    : std::runtime_error{(location.file.empty() ? "" : location.to_string() + ": ") + truncate_long_numbers(cause)},
      location_{std::move(location)},
      cause_{std::move(cause)} {}

void limits::Limit::throw_input_error() const {
  throw LimitError{fmt::format("too large: the limit is {} {}; {}", max_count, unit, advice)};
}

std::string format_suggestion(std::string_view unknown_name, std::span<const std::string> valid_names) {
  if (valid_names.empty()) {
    return "";
  }
  unknown_name = unknown_name.substr(0, max_quote_length);
  const auto compute_distance = [&](const std::string& name) { return compute_edit_distance(unknown_name, name); };
  const std::string& closest_name = *std::ranges::min_element(valid_names, {}, compute_distance);
  if (3 * compute_distance(closest_name) <= unknown_name.size() + 2 &&
      compute_distance(closest_name) < unknown_name.size()) {
    return fmt::format("; did you mean {}?", quote_text(closest_name));
  }
  std::vector<std::string> quoted_names;
  std::ranges::transform(valid_names.first(std::min(valid_names.size(), max_listed_names)),
                         std::back_inserter(quoted_names), quote_text);
  return fmt::format("; the choices are {}{}", fmt::join(quoted_names, ", "),
                     valid_names.size() > max_listed_names ? ", ..." : "");
}

std::string quote_text(std::string_view text) {
  std::size_t length = std::min(text.size(), max_quote_length);
  while (length < text.size() && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) {
    ++length;  // include the UTF-8 continuation bytes
  }
  std::string result = "\"";
  for (const char character : text.substr(0, length)) {
    result +=
        static_cast<unsigned char>(character) < ' ' ? fmt::format("\\x{:02x}", character) : std::string{character};
  }
  return result + (length < text.size() ? "...\"" : "\"");
}

}  // namespace hastings
