#include <hastings/io/readers.hpp>
#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/measure/builders.hpp>

#include "commands.hpp"

namespace hastings::program {

ExitCode run_kernel(const ModelOptions& model_options, const KernelOptions& options, const Output& output) {
  const Model model = model_options.load_model(output, options.from.value_or(""));
  output.report_warnings(model.warnings);
  if (!model.target && !model.kernel && !model.step_model && !options.should_show_proposal) {
    throw InputError{"the accept step needs a target; add [[target]], or print only the proposal with --no-accept"};
  }
  if (options.reference && (model.rule.kind != Rule::Kind::metropolis ||
                            (!model.joint && has_coded_factors(concatenate_moves(build_proposal_sweep(model)))))) {
    output.report_warnings({"--reference gives Chen's formula (1), so the model's own rule and factors are not used"});
  }
  const Sweep sweep = options.should_show_proposal ? build_proposal_sweep(model)
                      : options.reference          ? build_transition_sweep(model, *options.reference)
                                                   : build_transition_sweep(model);
  if (!options.from) {
    output.write_report(
        build_kernel_report(sweep.compose_steps(), model.target ? *model.target : lebesgue(Set{model.space})));
    return ExitCode::holds;
  }
  RowReport report{row(sweep, parse_state(model.space, *options.from, model.parameters)), {}};
  if (options.into) {
    report.probability = report.row.compute_probability(run_with_location({}, "--into", [&] {
      return parse_destinations(model.space, *options.into, report.row.from, model.parameters);
    }));
  }
  output.write_report(report);
  return ExitCode::holds;
}

}  // namespace hastings::program
