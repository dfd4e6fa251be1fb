// Tests the proposals of a sampler's code against the moves of a model. There are three checks:
//
//   support        every proposal is in the support of the model's proposal kernel
//   distribution   given x, the proposals follow the model's law: their conditional CDF values are uniform
//   factor         the logged factors, and the model's coded factors, satisfy detailed balance
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hastings/detail/testing/model_check.hpp>
#include <hastings/random/random.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hastings {

struct Proposal {
  /// The proposed state x'. A label is represented by its index in the declared list.
  std::vector<double> to;
  /// May be omitted if x' equals x or is outside the target's support.
  std::optional<double> log_factor{};
  /// The name of the move. Set it for every proposal or for none.
  std::string move{};
};

/// All proposals of a run, both accepted and rejected.
struct ProposalLog {
  struct Entry {
    std::vector<double> from;
    Proposal proposal;
    std::size_t line = 0;
  };

  /// The precision of one column. By default, its values are exact.
  struct Precision {
    /// An upper bound on the difference between `value` and the number that was written as `value`.
    [[nodiscard]] double get_rounding_error(double value) const {
      return std::isfinite(value)
                 ? std::max(absolute_error, significand_error * std::pow(10.0, std::floor(std::log10(std::abs(value)))))
                 : 0;
    }

    /// The rounding error of a value in [1, 10). It scales with the value's decimal exponent.
    double significand_error = 0;
    double absolute_error = 0;
    /// Whether the values may have been computed in single precision.
    bool is_single_precision = false;
    /// For example "6 decimal places". Empty for a column in full precision.
    std::string description{};
  };
  /// Consecutive entries that were written in one format.
  struct Segment {
    std::size_t first_entry_index = 0;
    /// The precisions of the coordinates of x, followed by those of x'.
    std::vector<Precision> coordinates{};
    Precision log_factor{};
  };

  std::vector<Entry> entries;
  std::string file{};
  /// Sorted by `first_entry_index`. Entries before the first segment are exact doubles.
  std::vector<Segment> segments{};
  std::vector<std::string> warnings{};
};

struct AuditOptions {
  static constexpr double default_tolerance = 1e-9;

  /// The tolerance for log factors. If it exceeds `default_tolerance`, it is also a relative tolerance for states.
  double tolerance = default_tolerance;
  double false_alarm_rate = 1e-6;
  bool checks_factor = true;
  /// Whether the log may omit entire moves.
  bool is_partial = false;
  std::uint64_t seed = 1;
  /// The number of calls to the `propose` callback.
  std::size_t proposals = 200'000;
};

struct AuditReport {
  [[nodiscard]] Verdict::Outcome outcome() const { return combine_outcomes(checks); }
  /// The verdict of the first check whose outcome equals the report's outcome.
  [[nodiscard]] const Verdict& verdict() const;
  /// Throws InputError if the report has no check named `check`.
  [[nodiscard]] const Verdict& operator[](std::string_view check) const;

  std::size_t proposals = 0;
  std::vector<Check> checks{};
  std::vector<std::string> warnings{};
};

/// Throws InputError on an empty log, an unknown move name, an invalid current state, or a missing log factor.
AuditReport audit(const Model& model, const ProposalLog& log, const AuditOptions& options = {});

using Propose = std::function<Proposal(std::span<const double> from, Random&)>;
/// Audits the results of `propose` at current states that are drawn from the model's target.
AuditReport audit(const Model& model, const Propose& propose, const AuditOptions& options = {});

}  // namespace hastings
