#include <array>
#include <hastings/kernel/rules.hpp>

namespace hastings {

const std::vector<std::string>& Rule::get_names() {
  static const std::vector<std::string> names{"metropolis", "barker",        "hastings",   "delayed",
                                              "two-stage",  "accept-reject", "minorizing", "custom"};
  return names;
}

Rule::Kind Rule::parse_kind(std::string_view name) {
  const auto match = std::ranges::find(get_names(), name);
  if (match == get_names().end()) {
    throw InputError{"unknown rule " + quote_text(name) + format_suggestion(name, get_names())};
  }
  return static_cast<Kind>(match - get_names().begin());
}

std::string_view Rule::get_parameter_key(Kind kind) {
  static constexpr std::array<std::string_view, 8> keys{"", "", "s", "factors", "k", "M", "m", "probability"};
  return keys.at(static_cast<std::size_t>(kind));
}

}  // namespace hastings
