// Enumerates the branches of a discrete step, with their probabilities. No member is a template on a user's type, so
// language bindings can call it directly; Branches is the typed front end for C++.
//
//   BranchEnumerator enumerator;
//   do {
//     const std::int64_t value = enumerator.draw_integer(1, 6);
//     const bool is_accepted = enumerator.compare_log(enumerator.draw_uniform(), -0.5) < 0;
//     ... enumerator.get_probability() ...
//   } while (enumerator.advance_path());
//
// Probabilities are exact until the first floating-point argument, and carry an error bound from then on.
#pragma once

#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hastings/detail/step/path_enumerator.hpp>
#include <hastings/detail/step/threshold.hpp>
#include <optional>
#include <span>
#include <variant>
#include <vector>

namespace hastings {

/// The outcomes that were not enumerated because floating-point arguments made their probability 0 or negligible.
struct OmittedOutcomes {
  /// Whether an outcome had probability 0, which can be the result of rounding.
  bool has_zero_outcome = false;
  /// Like `has_zero_outcome`, but excludes unit comparisons and a log probability of -infinity, and includes a
  /// probability of NaN.
  bool has_hidden_outcome = false;
  /// Whether an outcome had a finite log probability below min_log_probability.
  bool has_skipped_outcome = false;
};

/// Identifies the weights of a choice, so that a replay with different weights is detected. Every replay computes it,
/// so its terms are independent of each other.
template <std::ranges::forward_range Weights>
std::uint64_t compute_weight_hash(const Weights& weights) {
  using Number = std::ranges::range_value_t<Weights>;
  std::uint64_t hash = 0;
  std::uint64_t index_salt = 0;
  for (const Number& weight : weights) {
    std::uint64_t word = 0;
    if constexpr (std::same_as<Number, Rational>) {
      word = weight.compute_hash();
    } else if constexpr (std::same_as<Number, double> || std::same_as<Number, float>) {
      word = std::bit_cast<std::uint64_t>(static_cast<double>(weight));
    } else {
      word = std::hash<Number>{}(weight);
    }
    index_salt += 0x9e3779b97f4a7c15U;
    word = (word ^ word >> 32U ^ index_salt) * 0xbf58476d1ce4e5b9U;
    hash += word ^ word >> 29U;
  }
  return hash;
}

class BranchEnumerator {
 public:
  /// Identifies a uniform draw on (0, 1) within one run.
  using UniformId = std::size_t;

  /// Starts on the first branch, as the constructor does with the default options.
  void start_enumeration(TraceOptions options);
  /// Until the next `start_enumeration`, the first unit comparison of each run takes its outcome of probability 0. A
  /// unit comparison is the first comparison of a uniform, if it is with a floating-point probability of 1.
  void invert_unit_comparisons() { inverts_unit_comparisons_ = true; }
  /// Must be called after each run. Returns false if that run took the last branch. Throws InputError if the run showed
  /// that the step is impure.
  bool advance_path();

  // The draws. An invalid argument throws InputError. `errors` describes the type in which the step computed its
  // argument.

  std::int64_t draw_integer(std::int64_t first, std::int64_t last) { return draw_in_range(first, last); }
  std::uint64_t draw_unsigned(std::uint64_t first, std::uint64_t last) { return draw_in_range(first, last); }
  /// `weight_hash` is `compute_weight_hash` of the weights, in the type in which the step computed them.
  std::size_t draw_choice(std::span<const Rational> weights, std::uint64_t weight_hash);
  std::size_t draw_choice(std::span<const long double> weights, std::uint64_t weight_hash,
                          const FloatErrors& errors = double_errors);
  /// Replaces `draw_choice` if the run is replaying, so that the caller need not convert the weights.
  std::optional<std::size_t> replay_choice(std::size_t weight_count, std::uint64_t weight_hash) {
    return get_trace().is_replaying() ? std::optional{replay_decision(Decision::make_choice(weight_count, weight_hash))}
                                      : std::nullopt;
  }
  UniformId draw_uniform();

  // These return the order of the uniform, or of its logarithm, relative to the argument.

  std::partial_ordering compare_rational(UniformId id, const Rational& probability);
  std::partial_ordering compare_float(UniformId id, long double probability, const FloatErrors& errors = double_errors);
  std::partial_ordering compare_log(UniformId id, double log_probability, const FloatErrors& errors = double_errors);

  // These describe the last completed run.

  [[nodiscard]] const DecisionTrace& get_trace() const {
    return is_exact() ? std::get<ExactPaths>(paths_).get_trace() : std::get<RoundedPaths>(paths_).get_trace();
  }
  [[nodiscard]] BranchProbability get_probability() const;
  /// Requires `is_exact`.
  [[nodiscard]] const Rational& get_exact_probability() const { return std::get<ExactPaths>(paths_).get_weight(); }
  [[nodiscard]] bool has_unit_comparison() const { return unit_comparison_count_ > 0; }
  /// Whether the run had exactly one unit comparison, and no draw after it.
  [[nodiscard]] bool ends_with_unit_comparison() const {
    return unit_comparison_count_ == 1 && unit_comparison_draw_count_ == count_draws();
  }

  /// Covers all runs since `start_enumeration`.
  [[nodiscard]] const OmittedOutcomes& get_omitted_outcomes() const { return omitted_outcomes_; }

  // These cover all runs since construction.

  [[nodiscard]] bool is_exact() const { return std::holds_alternative<ExactPaths>(paths_); }
  /// Makes `is_exact` false, as a floating-point argument does.
  void round_probabilities();
  /// Whether a `float` has been a probability or a weight.
  [[nodiscard]] bool has_single_precision() const { return has_single_precision_; }

 private:
  using ExactPaths = PathEnumerator<Rational>;
  using RoundedPaths = PathEnumerator<BranchProbability>;

  template <class Bound>
  struct Bounds {
    Bound lower;
    Bound upper;
  };
  /// The interval to which the comparisons of the run confine a uniform.
  struct UniformInterval {
    /// User-provided, so that value-initialization does not zero the storage of `rounded`.
    UniformInterval() : exact{0, 1} {}

    /// The bounds from the comparisons before the first floating-point one that narrows the interval.
    Bounds<Rational> exact;
    /// The bounds from all comparisons, once a floating-point one has narrowed the interval.
    std::optional<Bounds<Threshold>> rounded;
  };

  [[nodiscard]] std::size_t count_draws() const { return get_trace().get_decision_count() + uniforms_.size(); }
  void reset_run();
  void record_precision(const FloatErrors& errors);
  void record_hidden_outcome();
  void record_nan_comparison();

  template <class Integer>
  Integer draw_in_range(Integer first, Integer last) {
    if (last < first) [[unlikely]] {
      throw_range_error(first, last);
    }
    const auto lower = static_cast<std::uint64_t>(first);
    const Decision decision =
        Decision::make_integer(lower, static_cast<std::uint64_t>(last), std::unsigned_integral<Integer>);
    const std::uint64_t option = get_trace().is_replaying() ? replay_decision(decision) : decide_integer(decision);
    return static_cast<Integer>(lower + option);
  }
  template <class Integer>
  [[noreturn, gnu::noinline]] void throw_range_error(Integer first, Integer last) const {
    get_trace().throw_input_error(describe_invalid_range(first, last));
  }
  /// Most draws are replayed, so this is inline.
  std::uint64_t replay_decision(const Decision& decision) {
    return is_exact() ? std::get<ExactPaths>(paths_).replay_decision(decision)
                      : std::get<RoundedPaths>(paths_).replay_decision(decision);
  }
  std::uint64_t decide_integer(Decision decision);
  /// `compute_probability(option)` returns a Rational or a BranchProbability.
  template <class Function>
  std::uint64_t resolve_decision(const Decision& decision, const Function& compute_probability);
  /// Requires bounds.lower < threshold < bounds.upper. `key` is the argument of Decision::make_comparison.
  template <class Bound>
  std::partial_ordering split_bounds(Bounds<Bound>& bounds, const Bound& threshold, double key);

  UniformInterval& get_interval(UniformId id);
  static Bounds<Threshold> round_bounds(const Bounds<Rational>& bounds);
  std::partial_ordering compare_threshold(UniformId id, const Threshold& threshold, double key);
  /// Compares with a probability of 1, which can be the rounded value of 1 - p.
  std::partial_ordering compare_with_one(UniformId id);

  std::variant<ExactPaths, RoundedPaths> paths_{ExactPaths{1}};
  std::vector<UniformInterval> uniforms_;
  OmittedOutcomes omitted_outcomes_;
  bool has_single_precision_ = false;
  bool inverts_unit_comparisons_ = false;
  std::size_t unit_comparison_count_ = 0;
  /// The value of `count_draws` at the last unit comparison.
  std::size_t unit_comparison_draw_count_ = 0;
};

}  // namespace hastings
