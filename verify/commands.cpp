#include "commands.hpp"

#include <fmt/format.h>

#include <hastings/io/readers.hpp>
#include <ostream>
#include <sstream>

#include "io/html_page.hpp"

namespace hastings::program {

ExitCode to_exit_code(Verdict::Outcome outcome) {
  return outcome == Verdict::Outcome::holds   ? ExitCode::holds
         : outcome == Verdict::Outcome::fails ? ExitCode::fails
                                              : ExitCode::undecided;
}

void Output::report_warnings(const std::vector<std::string>& warnings) const {
  for (const std::string& warning : warnings) {
    status_line->write_line(*err, "warning: " + warning);
  }
}

void Output::write_page(const std::function<void(std::ostream&)>& render_page) const {
  if (report_file) {
    std::ostringstream html;
    status_line->set_stage("drawing");
    render_page(html);
    report_file->write(html.view());
  }
}

void Output::write_summary_page(Verdict::Outcome outcome, const std::string& summary) const {
  HtmlPage page{title};
  page.add_verdict(outcome, summary);
  write_page([&](std::ostream& html) { html << page; });
}

std::string ModelOptions::format_arguments() const {
  std::string result = file.empty() ? "" : " " + file;
  for (const auto& [key, path] : matrix_files) {
    result += path.empty() ? "" : fmt::format(" --{} {}", key, path);
  }
  for (const std::string& assignment : parameter_overrides) {
    result += " --set " + assignment;
  }
  result += is_exact ? " --exact" : "";
  result += tolerance ? fmt::format(" --tolerance {}", *tolerance) : "";
  return rule.empty() ? result : result + " --rule " + rule;
}

Model ModelOptions::load_model(const Output& output, const std::string& state) const {
  output.status_line->set_stage("reading the model");
  ReadOptions options{.rule = rule,
                      .state = state,
                      .is_exact = is_exact,
                      .tolerance = tolerance.value_or(Rounding::default_max_tolerance)};
  if (output.report_file) {
    options.on_input_file = [&](const std::filesystem::path& path) { output.report_file->require_distinct_from(path); };
  }
  for (const std::string& assignment : parameter_overrides) {
    const std::size_t equals_index = assignment.find('=');
    if (equals_index == std::string::npos) {
      throw InputError{"--set: expected NAME=VALUE, as in h=1/2, but found " + quote_text(assignment)};
    }
    std::string name = assignment.substr(0, equals_index);
    std::erase(name, ' ');
    options.parameters[name] = assignment.substr(equals_index + 1);
  }
  for (const auto& [key, path] : matrix_files) {
    if (!path.empty()) {
      options.files[key] = path;
    }
  }
  if (file.empty() && options.files.empty()) {
    throw InputError{"expected a model file, or matrix files with --target, --proposal, --kernel or --joint"};
  }
  Model model = file.empty() ? parse_model("", "", options) : read_model(file, options);
  output.status_line->set_stage("computing");
  return model;
}

}  // namespace hastings::program
