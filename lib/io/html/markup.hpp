// Injection-safe HTML and SVG: a pattern must be a string literal, and every substituted string is escaped.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace hastings {

class Markup {
 public:
  /// A fmt format string whose fields have no format specifiers. Attribute values must be quoted.
  struct Pattern {
    consteval Pattern(const char* literal) : text{literal} {}  // NOLINT(google-explicit-constructor)
    const char* text;
  };

  Markup() = default;
  template <class... Fields>
  explicit Markup(Pattern pattern, const Fields&... fields) {
    append_format(pattern, fields...);
  }

  /// A field is text, other markup, or a length in pixels.
  template <class... Fields>
  Markup& append_format(Pattern pattern, const Fields&... fields) {
    source_ += fmt::format(fmt::runtime(pattern.text), format_field(fields)...);
    return *this;
  }
  [[nodiscard]] const std::string& get_source() const { return source_; }

 private:
  /// Control characters and invalid UTF-8 are escaped in hexadecimal, as in \x1b. Line breaks are preserved.
  static std::string format_field(std::string_view text);
  static std::string format_field(double pixels);
  static const std::string& format_field(const Markup& markup) { return markup.source_; }

  std::string source_;
};

/// Returns at most `max_length` characters of `text`; the last is an ellipsis if `text` was truncated.
std::string truncate_text(std::string_view text, std::size_t max_length);

}  // namespace hastings
