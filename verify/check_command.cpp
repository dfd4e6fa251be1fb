#include <hastings/detail/testing/model_check.hpp>
#include <sstream>
#include <system_error>

#include "alarm.hpp"
#include "commands.hpp"
#include "io/check_text.hpp"

namespace hastings::program {
namespace {

/// If the whole report is ready within this time, the required verdicts are not also printed ahead of it.
constexpr std::chrono::milliseconds early_verdict_delay{500};

/// Starts an alarm that writes `required_checks` to standard error. Standard output must wait for the complete report,
/// since it has a fixed order, and stays empty on an error.
std::jthread schedule_early_verdicts(const std::vector<Check>& required_checks, const Output& output) {
  std::ostringstream lines;
  write_checks(lines, required_checks);
  lines << "computing the rest of the report...";
  try {
    return start_alarm(early_verdict_delay,
                       [&output, text = lines.str()] { output.status_line->write_line(*output.err, text); });
  } catch (const std::system_error&) {  // without a thread, the verdicts appear with the report
    return {};
  }
}

}  // namespace

ExitCode run_check(const ModelOptions& model_options, CheckOptions options, const Output& output) {
  std::optional<Model> model;
  output.timeout->run_task([&] { model.emplace(model_options.load_model(output)); });

  std::jthread early_verdict_alarm;
  options.timeout = output.timeout->get_duration();
  options.start_time = output.timeout->get_start_time();
  options.is_full = output.is_full;
  options.listings = output.is_json ? CheckOptions::Listings::all : CheckOptions::Listings::text;
  options.on_stage = [&](const std::string& name) { output.status_line->set_stage("checking " + name); };
  options.on_required_checks = [&](const std::vector<Check>& required_checks) {
    if (output.is_main_process && !output.is_json && !required_checks.empty()) {
      early_verdict_alarm = schedule_early_verdicts(required_checks, output);
    }
  };
  options.on_progress = [&](const CheckReport& partial_report) {
    output.timeout->set_partial_result(
        {output.format_report(partial_report), partial_report.outcome(), format_summary(partial_report)});
  };
  const CheckReport report = check(model.value(), options);

  output.status_line->set_stage("writing");
  const std::string text = output.format_report(report);
  *output.out << text;
  const std::string summary = format_summary(report) + " The timeout left no time to draw the figures.";
  output.timeout->set_partial_result({text, report.outcome(), summary});
  if (!output.timeout->try_run_task([&] { output.write_html_report(model.value(), report); })) {
    output.write_summary_page(report.outcome(), summary);
  }
  output.timeout->set_partial_result({text, report.outcome(), ""});
  return to_exit_code(report.outcome());
}

}  // namespace hastings::program
