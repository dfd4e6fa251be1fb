#include <hastings/io/readers.hpp>

#include "commands.hpp"

namespace hastings::program {

ExitCode run_audit(ModelOptions model_options, const AuditCommand& command, const Output& output) {
  // If matrix files replace the model file, the only positional argument is the log.
  const std::string log_path = command.log_path.empty() ? std::exchange(model_options.file, "") : command.log_path;
  if (log_path.empty() || (command.log_path.empty() && log_path.ends_with(".toml"))) {
    throw InputError{"expected a model and a log, as in: hastings audit model.toml log.csv"};
  }
  const Model model = model_options.load_model(output);
  const AuditReport report = audit(model, read_log(log_path, model.space), command.options);
  output.write_report(report);
  return to_exit_code(report.outcome());
}

}  // namespace hastings::program
