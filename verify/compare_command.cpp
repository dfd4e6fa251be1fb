#include "commands.hpp"

namespace hastings::program {

ExitCode run_compare(const ModelOptions& model_options, const AnalyzeOptions& options, const Output& output) {
  const Model model = model_options.load_model(output, options.from.value_or(""));
  const AnalysisOptions analysis_options = options.to_analysis_options(model);
  const Comparison comparison = compare(model, analysis_options);
  output.write_report(comparison);
  output.write_html_report(model, comparison, analysis_options);
  return ExitCode::holds;
}

}  // namespace hastings::program
