// Reads model files; docs/model-files.md describes them. Errors are InputError, with the file, the line and the key.
#pragma once

#include <filesystem>
#include <functional>
#include <hastings/chain/analysis.hpp>
#include <hastings/model/model.hpp>
#include <hastings/testing/audit.hpp>
#include <map>
#include <string>
#include <string_view>

namespace hastings {

struct ReadOptions {
  /// New values for the model's parameters, as expressions.
  std::map<std::string, std::string> parameters{};
  /// Matrix files for the keys "target", "proposal", "kernel" and "joint". Each overrides that key of the model file.
  std::map<std::string, std::filesystem::path> files{};
  /// The name of an acceptance rule that overrides the rule of the model file; empty for none.
  std::string rule{};
  /// A state, as in "x = 1/4", at which the moves must be defined even if the target is 0 there.
  std::string state{};
  /// Treats every number in a matrix file as exact, regardless of its digit count.
  bool is_exact = false;
  /// The maximum relative rounding error with which a verdict can be "holds".
  double tolerance = Rounding::default_max_tolerance;
  /// Called with the path of the model file and of each matrix file, before that file is opened. This includes a matrix
  /// file that the model names and `files` replaces.
  std::function<void(const std::filesystem::path&)> on_input_file{};
};

Model read_model(const std::filesystem::path& file, const ReadOptions& options = {});
/// `file` is the file name in error messages. Paths in `text` are relative to its directory.
Model parse_model(std::string_view text, const std::filesystem::path& file = "model.toml",
                  const ReadOptions& options = {});

/// Reads one state, as in "k = 2, x = 1/4". Every coordinate must be given a value.
Point parse_state(const Space& space, std::string_view text, const Parameters& parameters = {});
/// Parses a function of the state: a formula, or a set, which denotes its indicator function.
Function parse_function(const Space& space, std::string_view text, const Parameters& parameters = {});
/// Parses such a function into `options.formula` if `model` has a `step_model`, and otherwise into `options.function`.
void set_analysis_function(AnalysisOptions& options, const Model& model, std::string_view text);
/// Parses a set of destinations from the state `from`. If `text` has primed names, each unprimed name denotes its value
/// at `from`.
Set parse_destinations(const Space& space, std::string_view text, const Point& from, const Parameters& parameters = {});

// Readers of a proposal log in CSV or TSV format, as specified in docs/audit.md. Errors are InputError, with the line
// number.

ProposalLog read_log(const std::filesystem::path& file, const Space& space);
ProposalLog parse_log(std::string_view text, const std::string& file_name, const Space& space);

}  // namespace hastings
