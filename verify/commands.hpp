// Each command's options and entry point. Commands throw InputError and Undecidable; command_line.cpp reports them.
#pragma once

#include <cstdint>
#include <functional>
#include <hastings/io/writers.hpp>
#include <hastings/model/model.hpp>
#include <iosfwd>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "command_timeout.hpp"
#include "status_line.hpp"

namespace hastings::program {

enum class ExitCode : std::uint8_t { holds = 0, fails = 1, bad_input = 2, undecided = 3, interrupted = 130 };

ExitCode to_exit_code(Verdict::Outcome outcome);

struct Output {
  template <class Report>
  [[nodiscard]] std::string format_report(const Report& report) const {
    const ListMode list_mode = is_full ? ListMode::full : ListMode::truncated;
    std::ostringstream text;
    is_json ? write_json(text, report, list_mode) : write_text(text, report, list_mode);
    return std::move(text).str();
  }
  template <class Report>
  void write_report(const Report& report) const {
    status_line->set_stage("writing");
    *out << format_report(report);
  }
  /// Does nothing unless `report_file` is set.
  void write_page(const std::function<void(std::ostream&)>& render_page) const;
  template <class... Results>
  void write_html_report(const Results&... results) const {
    write_page([&](std::ostream& html) { write_html(html, results..., title); });
  }
  /// Writes a page without figures, so that a stale page is not mistaken for this result.
  void write_summary_page(Verdict::Outcome outcome, const std::string& summary) const;
  /// Writes `warnings` to `err`, for commands whose report has no warnings field.
  void report_warnings(const std::vector<std::string>& warnings) const;

  std::ostream* out = nullptr;
  std::ostream* err = nullptr;
  StatusLine* status_line = nullptr;
  CommandTimeout* timeout = nullptr;
  /// Whether the command is the whole process, and not a call from a test.
  bool is_main_process = false;
  bool is_json = false;
  bool is_full = false;
  std::optional<ReportFile> report_file{};
  std::string title{};
};

struct ModelOptions {
  /// `state` is a state that the command will ask about. Throws InputError if `output.page` is one of the input files.
  [[nodiscard]] Model load_model(const Output& output, const std::string& state = "") const;
  /// The options as command-line arguments, each preceded by a space.
  [[nodiscard]] std::string format_arguments() const;

  std::string file;
  /// Each has the form NAME=VALUE, as in "h=1/2".
  std::vector<std::string> parameter_overrides;
  std::string rule;
  /// The path for each key; empty if that option is not given.
  std::map<std::string, std::string> matrix_files;
  bool is_exact = false;
  std::optional<double> tolerance;
};

ExitCode run_check(const ModelOptions& model_options, CheckOptions options, const Output& output);

struct KernelOptions {
  std::optional<std::string> from;
  std::optional<std::string> into;
  std::optional<std::string> reference;
  bool should_show_proposal = false;
};
ExitCode run_kernel(const ModelOptions& model_options, const KernelOptions& options, const Output& output);

struct AnalyzeOptions {
  /// Throws InputError if `function` or `from` is invalid for `model`.
  [[nodiscard]] AnalysisOptions to_analysis_options(const Model& model) const;

  std::optional<std::string> function;
  std::optional<std::string> from;
  std::size_t step_count = 16;
};
ExitCode run_analyze(const ModelOptions& model_options, const AnalyzeOptions& options, const Output& output);
ExitCode run_compare(const ModelOptions& model_options, const AnalyzeOptions& options, const Output& output);

struct SampleCommand {
  /// Returns `output_directory` and the paths of the draw files. Creates the directory if `report_path` is directly in
  /// it.
  [[nodiscard]] std::vector<std::filesystem::path> prepare_output_paths(const std::filesystem::path& report_path) const;

  RunOptions run;
  std::optional<std::string> start;
  std::optional<std::string> reference;
  std::optional<std::string> output_directory;
  bool should_overwrite = false;
  bool should_skip_checks = false;
};
ExitCode run_sample(const ModelOptions& model_options, const SampleCommand& command, const Output& output);

struct AuditCommand {
  std::string log_path;
  AuditOptions options;
};
ExitCode run_audit(ModelOptions model_options, const AuditCommand& command, const Output& output);

struct VerifyOptions {
  std::uint64_t seed = 1;
  /// The filters of `select_claims`.
  std::vector<std::string> source_names;
  std::vector<std::string> claim_ids;
  /// If set, this built-in model is printed instead of the claims.
  std::optional<std::string> model_name;
};
ExitCode run_verify(const VerifyOptions& options, const Output& output);

}  // namespace hastings::program
