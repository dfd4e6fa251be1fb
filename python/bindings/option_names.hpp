// The library's messages name the commands' options; Python's name the corresponding parameters.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace hastings::python {

/// Replaces each option that starts a word.
inline std::string translate_option_names(std::string message) {
  constexpr auto translations = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"--set:", "parameters:"},
      {"--set gives", "parameters gives"},
      {"with --set", "in parameters"},
      {"--set ", "parameters: "},
      {"--rule:", "rule:"},
      {"pass --tolerance ", "pass tolerance="},
      {"--tolerance", "tolerance"},
      {"pass --exact", "pass exact=True to read_model (or Fractions as a kernel)"},
      {"--partial", "partial=True"},
      {"(--no-factor)", "(check_factor=False)"},
      {"(--start)", "(the parameter start)"},
      {"--full lists them all", "the rest are omitted"},
      {"`hastings check --full`", "Model.check(full=True)"},
      {"`hastings check`", "Model.check"},
      {"`sample`", "Model.sample"},
      {R"("hastings sample")", "Model.sample"},
  });
  for (const auto& [option, parameter] : translations) {
    for (std::size_t index = message.find(option); index != std::string::npos;
         index = message.find(option, index + 1)) {
      if (index == 0 || message[index - 1] == ' ') {
        message.replace(index, option.size(), parameter);
      }
    }
  }
  return message;
}

}  // namespace hastings::python
