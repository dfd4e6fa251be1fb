#include <csignal>
#include <hastings/io/readers.hpp>
#include <hastings/io/writers.hpp>

#include "commands.hpp"

namespace hastings::program {
namespace {

InterruptFlag interrupt_flag;

/// While it exists, `SignalNumber` stops running chains through `interrupt_flag`, so that they write their draws. When
/// no chain runs, the signal has its previous effect.
template <int SignalNumber>
class ScopedSignalHandler {
 public:
  ScopedSignalHandler() { previous_handler = std::signal(SignalNumber, handle_signal); }
  ScopedSignalHandler(const ScopedSignalHandler&) = delete;
  ScopedSignalHandler& operator=(const ScopedSignalHandler&) = delete;
  ~ScopedSignalHandler() { std::signal(SignalNumber, previous_handler); }

 private:
  static void handle_signal(int /*signal_number*/) {
    if (!interrupt_flag.request_stop() && previous_handler != SIG_IGN) {
      std::signal(SignalNumber, previous_handler);
      std::raise(SignalNumber);
    }
  }

  static inline std::atomic<void (*)(int)> previous_handler = SIG_DFL;
};

}  // namespace

std::vector<std::filesystem::path> SampleCommand::prepare_output_paths(const std::filesystem::path& report_path) const {
  std::vector<std::filesystem::path> files;
  if (output_directory) {
    run.validate_fields();
    files.emplace_back(*output_directory);
    for (std::size_t i = 0; i < run.chains; ++i) {
      files.push_back(get_chain_path(*output_directory, run.first_chain + i));
    }
    if (std::error_code ignored_error;
        (*output_directory / report_path.filename()).lexically_normal() == report_path.lexically_normal()) {
      std::filesystem::create_directories(*output_directory, ignored_error);
    }
  }
  return files;
}

ExitCode run_sample(const ModelOptions& model_options, const SampleCommand& command, const Output& output) {
  command.run.validate_fields();
  const Model model = model_options.load_model(output, command.start.value_or(""));
  SampleOptions options{.run = command.run, .reference = command.reference, .is_checked = !command.should_skip_checks};
  if (command.start) {
    options.start =
        run_with_location({}, "--start", [&] { return parse_state(model.space, *command.start, model.parameters); });
  }
  if (command.output_directory) {
    write_draws_to(options.run, *command.output_directory, Columns::of(model.space),
                   command.should_overwrite ? OverwritePolicy::overwrite : OverwritePolicy::forbid);
    const std::filesystem::path next_chain_path =
        get_chain_path(*command.output_directory, options.run.first_chain + options.run.chains);
    if (std::error_code ignored_error;
        command.should_overwrite && std::filesystem::exists(next_chain_path, ignored_error)) {
      output.report_warnings({next_chain_path.string() + " is from another run, and is not modified"});
    }
  }
  std::optional<KeptDraws> draws;
  if (output.report_file) {
    draws.emplace(options.run);
  }
  options.on_warning = [&](const std::string& warning) { output.report_warnings({warning}); };
  options.run.progress = [&](double fraction) {
    fraction < 1 ? output.status_line->set_stage("sampling", fraction) : output.status_line->set_stage("summarising");
  };
  options.run.interrupt = &interrupt_flag;
  const ScopedSignalHandler<SIGINT> interrupt_handler;
  const ScopedSignalHandler<SIGTERM> terminate_handler;
  const SampleReport report = sample(model, options);
  output.write_report(report);
  if (draws) {
    output.write_html_report(model, report, *draws);
  }
  return to_exit_code(report.outcome());
}

}  // namespace hastings::program
