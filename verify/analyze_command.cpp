#include <hastings/io/readers.hpp>

#include "commands.hpp"

namespace hastings::program {

AnalysisOptions AnalyzeOptions::to_analysis_options(const Model& model) const {
  AnalysisOptions result{.steps = step_count};
  if (function) {
    run_with_location({}, "--function", [&] { set_analysis_function(result, model, *function); });
  }
  if (from) {
    result.start = run_with_location({}, "--from", [&] { return parse_state(model.space, *from, model.parameters); });
  }
  return result;
}

ExitCode run_analyze(const ModelOptions& model_options, const AnalyzeOptions& options, const Output& output) {
  const Model model = model_options.load_model(output, options.from.value_or(""));
  const AnalysisOptions analysis_options = options.to_analysis_options(model);
  const Analysis analysis = analyze(model, analysis_options);
  output.write_report(analysis);
  output.write_html_report(model, analysis, analysis_options);
  return ExitCode::holds;
}

}  // namespace hastings::program
