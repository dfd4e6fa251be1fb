// Samples a model as the command-line program does: checks it, runs its chains, and reports exact values with the
// estimates.
#pragma once

#include <cstdint>
#include <functional>
#include <hastings/detail/testing/model_check.hpp>
#include <hastings/sample/metropolis.hpp>
#include <hastings/sample/run.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hastings {

struct SampleOptions {
  RunOptions run{};
  /// By default, each chain starts at an independent draw from the target.
  std::optional<Point> start{};
  /// If set, the acceptance probability is Chen's formula (1) with the reference measure of this name.
  std::optional<std::string> reference{};
  /// Whether to run `check` and `matches_kernel`, and to compute exact values.
  bool is_checked = true;
  /// Called with a warning, before the chains start, if a required check of the model does not hold.
  std::function<void(const std::string&)> on_warning{};
};

/// An estimate, and the exact value under the target if that is known.
struct EstimatedValue {
  double estimate = Summary::undefined;
  Amount exact = Amount::make_unknown();
};

struct SampleReport {
  struct Quantity {
    std::string name;
    /// For a label coordinate, the summary of the label's index in the declared list.
    Summary summary;
    /// Infinite if the integral diverges.
    Amount exact_mean = Amount::make_unknown();
    Amount exact_variance = Amount::make_unknown();
    /// The Monte Carlo standard error that the exact asymptotic variance implies.
    double exact_mcse = Summary::undefined;
  };
  struct MoveSummary {
    std::string name;
    Tally tally;
    Amount exact_acceptance = Amount::make_unknown();
  };
  /// The fraction of the draws that have one label, or that lie on pieces of one dimension.
  struct SetFraction {
    std::string name;
    EstimatedValue share;
  };

  /// The most severe outcome of the model's required checks and of `matches_kernel`.
  [[nodiscard]] Verdict::Outcome outcome() const { return combine_outcomes(checks); }

  RunOptions run;
  std::uint64_t diagnostics_stride = 1;
  std::vector<Quantity> coordinates{};
  std::vector<SetFraction> shares{};
  std::vector<MoveSummary> moves{};
  /// The fraction of steps that change the state.
  EstimatedValue move_rate{};
  /// The model's checks that are relevant to a run, followed by `matches_kernel`.
  std::vector<Check> checks{};
  std::vector<std::string> warnings{};
};

/// A model that fails its checks is still sampled, and the report's outcome is `fails`. Throws InputError if
/// `options.start` is outside the support, or if it is unset and the target has infinite mass.
SampleReport sample(const Model& model, const SampleOptions& options = {});

}  // namespace hastings
