#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <nlohmann/json.hpp>
#include <sstream>

#include "alarm.hpp"
#include "memory_budget.hpp"

namespace hastings::program {
namespace {

/// How long a command may take to return after its timeout, before the process ends without it.
constexpr std::chrono::milliseconds timeout_grace_period{200};

class CommandLine {
 public:
  CommandLine(std::ostream& out, std::ostream& err, Terminal terminal, MainProcess main_process)
      : out_{out},
        err_{err},
        terminal_{terminal},
        output_{.out = &buffer_, .err = &err, .is_main_process = main_process == MainProcess::yes} {
    app_.set_version_flag("--version", "hastings " HASTINGS_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "Exit status: 0 all required checks hold, 1 a required check fails, 2 invalid input, 3 a required check is "
        "undecided.");
    add_verify_command();
    add_check_command();
    add_kernel_command();
    add_analysis_options(add_subcommand("analyze", "Compute the stationary law and the efficiency",
                                        "model.toml --function x",
                                        [this] { return run_analyze(model_options_, analyze_options_, output_); }));
    add_analysis_options(add_subcommand("compare", "Compare the model's acceptance rule with Metropolis and Barker",
                                        "model.toml --function \"x > 1/2\"",
                                        [this] { return run_compare(model_options_, analyze_options_, output_); }));
    add_sample_command();
    add_audit_command();
  }

  ExitCode run_arguments(std::vector<std::string> arguments) {
    try {
      std::ranges::reverse(arguments);
      app_.parse(arguments);
    } catch (const CLI::ExtrasError&) {
      return report_input_error(format_unknown_argument_error());
    } catch (const CLI::ParseError& error) {
      return app_.exit(error, out_, err_) == 0 ? ExitCode::holds : ExitCode::bad_input;
    }
    if (!command_) {
      err_ << app_.help();
      return ExitCode::bad_input;
    }
    try {
      const ExitCode exit_code = run_command();
      return write_output(buffer_.view(), exit_code);
    } catch (const InputError& error) {
      return report_input_error(error.get_location().file.empty()
                                    ? InputError{{model_options_.file, 0}, error.get_cause()}.what()
                                    : error.what());
    } catch (const Undecidable& error) {
      return report_undecided(error.what());
    } catch (const Interrupted&) {
      err_ << "interrupted"
           << (sample_command_.output_directory ? "; the output files contain the draws so far, in complete rows\n"
                                                : "\n");
      return ExitCode::interrupted;
    } catch (const std::bad_alloc&) {
      return report_input_error(InputError{{model_options_.file, 0}, std::string{out_of_memory_message}}.what());
    } catch (const std::exception& error) {
      return report_undecided(std::string{"internal error in Hastings: "} + error.what());
    }
  }

 private:
  /// Formats an error message with the first unrecognised argument and a suggested correction.
  [[nodiscard]] std::string format_unknown_argument_error() const {
    const std::string argument = app_.remaining(true).at(0);
    const CLI::App& app = app_.get_subcommands().empty() ? app_ : *app_.get_subcommands().front();
    std::vector<std::string> valid_names;
    if (argument.starts_with('-')) {
      for (const CLI::Option* option : app.get_options(&CLI::Option::nonpositional)) {
        valid_names.push_back(option->get_name());
      }
      return "unknown option " + quote_text(argument) +
             format_suggestion(argument.substr(0, argument.find('=')), valid_names);
    }
    for (const CLI::App* command : app.get_subcommands({})) {
      valid_names.push_back(command->get_name());
    }
    return valid_names.empty()
               ? "unexpected argument " + quote_text(argument) + "; quote a formula that contains spaces"
               : "unknown command " + quote_text(argument) + format_suggestion(argument, valid_names);
  }

  ExitCode run_command() {
    StatusLine status_line{terminal_ == Terminal::yes ? &err_ : nullptr};
    output_.status_line = &status_line;
    if (report_path_) {
      open_report(*report_path_);
    }
    CommandTimeout timeout{timeout_};
    output_.timeout = &timeout;
    const std::jthread watchdog = timeout_ && output_.is_main_process
                                      ? start_alarm(*timeout_ + timeout_grace_period, [this] { exit_after_timeout(); })
                                      : std::jthread{};
    try {
      // `check` applies the timeout to each of its stages, since it prints the verdicts that it has finished.
      if (app_.got_subcommand("check")) {
        return command_();
      }
      ExitCode exit_code{};
      timeout.run_task([&] { exit_code = command_(); });
      return exit_code;
    } catch (const Undecidable& error) {
      output_.write_summary_page(Verdict::Outcome::undecided, std::string{"UNDECIDED "} + error.what());
      throw;
    }
  }

  /// Runs on the watchdog's thread, while the command may still be running.
  [[noreturn]] void exit_after_timeout() const {
    ExitCode exit_code = ExitCode::bad_input;
    try {
      const std::string reason = output_.timeout->format_reason();
      const auto [text, outcome, page_summary] = output_.timeout->get_partial_result().value_or(
          CommandTimeout::PartialResult{format_undecided(reason), Verdict::Outcome::undecided, "UNDECIDED " + reason});
      if (!page_summary.empty()) {
        output_.write_summary_page(outcome, page_summary);
      }
      output_.status_line->hide_line();
      exit_code = write_output(text, to_exit_code(outcome));
    } catch (const std::exception& error) {
      output_.status_line->write_line(err_, std::string{"error: "} + error.what());
    }
    std::_Exit(static_cast<int>(exit_code));
  }

  void open_report(const std::string& path) {
    output_.report_file.emplace(path, sample_command_.prepare_output_paths(path));
    output_.title = "hastings " + app_.get_subcommands().front()->get_name() + model_options_.format_arguments();
  }

  CLI::Option* add_report_option(CLI::App& app) {
    return app.add_option("--report", report_path_, "Also write an HTML report with charts")->type_name("FILE.html");
  }

  CLI::App& add_subcommand(const std::string& name, const std::string& description, const std::string& example,
                           const std::function<ExitCode()>& command) {
    CLI::App& app = *app_.add_subcommand(name, description);
    app.footer("Example: hastings " + name + " " + example);
    app.add_flag("--json", output_.is_json, "Print one JSON object");
    app.callback([this, command] { command_ = command; });
    return app;
  }

  void add_model_options(CLI::App& app) {
    app.add_option("model", model_options_.file, "A model file")->type_name("MODEL");
    app.add_option("--set", model_options_.parameter_overrides, "Override a parameter")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    for (const std::string key : {"target", "proposal", "kernel", "joint"}) {
      app.add_option("--" + key, model_options_.matrix_files[key],
                     "Read the " + key + " from a CSV, TSV or Matrix Market file")
          ->type_name("FILE");
    }
    app.add_flag("--exact", model_options_.is_exact, "Treat the numbers in matrix files as exact, not as rounded");
    app.add_option("--rule", model_options_.rule, "Override the acceptance rule")->type_name("NAME");
    app.add_flag("--full", output_.is_full, "Do not truncate long lists");
  }

  void add_tolerance_option(CLI::App& app) {
    app.add_option("--tolerance", model_options_.tolerance,
                   "The maximum relative rounding error of a matrix file within which a check holds")
        ->type_name("NUMBER")
        ->default_str("1e-05");
  }

  void add_timeout_option(CLI::App& app) {
    const auto parse_timeout = [this](const std::string& text) {
      try {
        if (const double seconds = parse_number(text).to_double(); seconds > 0) {
          timeout_.emplace(seconds);
          return;
        }
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): reported by the ValidationError below
      }
      throw CLI::ValidationError{"--timeout", "expected a positive number of seconds, but found " + quote_text(text)};
    };
    app.add_option_function<std::string>("--timeout", parse_timeout,
                                         "Stop after this time; what is unfinished is undecided")
        ->type_name("SECONDS");
  }

  void add_verify_command() {
    CLI::App& app =
        add_subcommand("verify", "Reproduce the papers, claim by claim", "--model closing-example > mine.toml",
                       [this] { return run_verify(verify_options_, output_); });
    add_count_option(app, "--seed", verify_options_.seed, "The seed of the random instances");
    CLI::Option* model_option =
        app.add_option("--model", verify_options_.model_name, "Print one of the claims' model files instead")
            ->type_name("NAME")
            ->excludes(add_report_option(app));
    for (CLI::Option* filter_option :
         {app.add_option("--source", verify_options_.source_names,
                         "Run the claims of these sources: chen, tierney, robert"),
          app.add_option("--claim", verify_options_.claim_ids,
                         "Run the claims with these ids, in addition to those of --source")}) {
      filter_option->delimiter(',')->allow_extra_args(false)->type_name("A,B")->excludes(model_option);
    }
  }

  void add_check_command() {
    CLI::App& app =
        add_subcommand("check", "Run every check that applies to a model", "model.toml --require irreducible",
                       [this] { return run_check(model_options_, check_options_, output_); });
    add_model_options(app);
    add_tolerance_option(app);
    add_report_option(app);
    add_timeout_option(app);
    app.get_option("--full")->description("Do not truncate long lists, or bound the work on optional parts");
    app.add_option("--require", check_options_.required_checks, "Additional checks that must hold")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("A,B");
  }

  void add_kernel_command() {
    CLI::App& app = add_subcommand("kernel", "Print the exact kernel, or one row of it",
                                   R"(model.toml --from "x = 1/4" --into "x' > 1/2")",
                                   [this] { return run_kernel(model_options_, kernel_options_, output_); });
    add_model_options(app);
    add_timeout_option(app);
    CLI::Option* from_option = app.add_option("--from", kernel_options_.from, "The current state")->type_name("STATE");
    app.add_option("--into", kernel_options_.into, "Also print the probability of this set")
        ->type_name("SET")
        ->needs(from_option);
    CLI::Option* reference_option = app.add_option("--reference", kernel_options_.reference,
                                                   "Use Chen's formula (1) against this reference measure")
                                        ->type_name("NAME");
    app.add_flag("--no-accept", kernel_options_.should_show_proposal, "Show the proposal, without the accept step")
        ->excludes(reference_option);
  }

  void add_analysis_options(CLI::App& app) {
    add_model_options(app);
    add_tolerance_option(app);
    add_report_option(app);
    add_timeout_option(app);
    app.add_option("--function", analyze_options_.function,
                   "A formula, or a set for its indicator, whose mean is to be estimated")
        ->type_name("EXPR");
    CLI::Option* from_option = app.add_option("--from", analyze_options_.from,
                                              "Print the distance from stationarity of a chain with this initial state")
                                   ->type_name("STATE");
    add_count_option(app, "--steps", analyze_options_.step_count, "The number of steps from the initial state")
        ->needs(from_option);
  }

  void add_sample_command() {
    CLI::App& app = add_subcommand("sample", "Run the model's chains, and test their steps against the exact kernel",
                                   "model.toml --steps 100000 --chains 4 --seed 1 --output draws",
                                   [this] { return run_sample(model_options_, sample_command_, output_); });
    add_model_options(app);
    add_tolerance_option(app);
    add_report_option(app);
    RunOptions& run_options = sample_command_.run;
    add_count_option(app, "--steps", run_options.steps, "The number of steps per chain, after the warm-up");
    add_count_option(app, "--warmup", run_options.warmup, "The number of initial steps to discard");
    add_count_option(app, "--thin", run_options.thin, "Record the state every N steps");
    add_count_option(app, "--chains", run_options.chains, "The number of chains");
    add_count_option(app, "--first-chain", run_options.first_chain,
                     "The index of the first chain, to split a run between jobs");
    add_count_option(app, "--seed", run_options.seed,
                     "The random seed; with a chain's index, it determines that chain");
    add_count_option(app, "--threads", run_options.threads,
                     "The number of threads, or 0 for one per core; the results do not depend on it");
    app.add_option("--start", sample_command_.start, "The initial state (default: a draw from the target)")
        ->type_name("STATE");
    app.add_option("--reference", sample_command_.reference,
                   "Accept by Chen's formula (1) against this reference measure")
        ->type_name("NAME");
    CLI::Option* output_option =
        app.add_option("--output", sample_command_.output_directory, "Write DIR/chain-1.csv, ...")->type_name("DIR");
    app.add_flag("--overwrite", sample_command_.should_overwrite, "Overwrite existing output files")
        ->needs(output_option);
    app.add_flag("--no-check", sample_command_.should_skip_checks, "Skip the checks and the exact values");
  }

  void add_audit_command() {
    CLI::App& app =
        add_subcommand("audit", "Test the proposals that any program logged against the model", "model.toml log.csv",
                       [this] { return run_audit(model_options_, audit_command_, output_); });
    add_model_options(app);
    add_timeout_option(app);
    app.add_option("log", audit_command_.log_path,
                   "A CSV file with the columns x, ..., x', ..., log_factor and optionally move")
        ->type_name("LOG");
    app.add_option("--tolerance", audit_command_.options.tolerance, "The tolerance for log factors")
        ->capture_default_str()
        ->type_name("NUMBER");
    app.add_flag("--no-factor{false}", audit_command_.options.checks_factor, "Audit a log that has no factors");
    app.add_flag("--partial", audit_command_.options.is_partial, "Audit a log of only some of the model's named moves");
  }

  /// Adds an option for a non-negative integer, which may be written as in model files: 1e6, or 10^6.
  template <class Count>
  static CLI::Option* add_count_option(CLI::App& app, const std::string& name, Count& count,
                                       const std::string& description) {
    const auto parse_count = [name, &count](const std::string& text) {
      try {
        if (const Rational value = parse_number(text);
            value.is_integer() && value >= 0 && value <= std::numeric_limits<Count>::max()) {
          count = static_cast<Count>(std::stoull(value.to_string()));
          return;
        }
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): reported by the ValidationError below
      }
      throw CLI::ValidationError{name, "expected an integer from 0 to 2^64 - 1, but found " + quote_text(text)};
    };
    return app.add_option_function<std::string>(name, parse_count, description)
        ->type_name("N")
        ->default_str(std::to_string(count));
  }

  [[nodiscard]] ExitCode write_output(std::string_view text, ExitCode exit_code) const {
    return (out_ << text).flush() ? exit_code : report_input_error("the output could not be written");
  }

  [[nodiscard]] ExitCode report_input_error(const std::string& message) const {
    err_ << "error: " << message << '\n';
    return ExitCode::bad_input;
  }

  [[nodiscard]] std::string format_undecided(const std::string& reason) const {
    using Json = nlohmann::ordered_json;
    return (output_.is_json
                ? Json{{"verdict", "undecided"}, {"reason", reason}}.dump(2, ' ', false, Json::error_handler_t::replace)
                : "UNDECIDED " + reason) +
           '\n';
  }

  [[nodiscard]] ExitCode report_undecided(const std::string& reason) const {
    return write_output(format_undecided(reason), ExitCode::undecided);
  }

  std::ostream& out_;
  std::ostream& err_;
  Terminal terminal_;
  /// Output is buffered until the command has succeeded.
  std::ostringstream buffer_;
  CLI::App app_{"Tells you, exactly, whether a Metropolis-Hastings sampler is correct.", "hastings"};
  std::function<ExitCode()> command_;
  Output output_;
  std::optional<std::string> report_path_;
  std::optional<std::chrono::duration<double>> timeout_;
  ModelOptions model_options_;
  VerifyOptions verify_options_;
  CheckOptions check_options_;
  KernelOptions kernel_options_;
  AnalyzeOptions analyze_options_;
  SampleCommand sample_command_;
  AuditCommand audit_command_;
};

}  // namespace

ExitCode run_command_line(std::vector<std::string> arguments, std::ostream& out, std::ostream& err, Terminal terminal,
                          MainProcess main_process) {
  return CommandLine{out, err, terminal, main_process}.run_arguments(std::move(arguments));
}

}  // namespace hastings::program
