#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/detail/step/branch_enumerator.hpp>
#include <numeric>

namespace hastings {
namespace {

BranchProbability round_probability(const Rational& probability) { return {ExtendedFloat{probability}}; }

bool is_unit_interval(const Threshold& lower, const Threshold& upper) {
  return lower.value.is_zero() && upper.complement.is_zero();
}

// The probability that a uniform on (lower, upper) is below `threshold`, or else above it.

Rational compute_fraction(const Rational& lower, const Rational& threshold, const Rational& upper, bool is_below) {
  if (lower.is_zero() && upper == 1) {
    return is_below ? threshold : 1 - threshold;
  }
  return (is_below ? threshold - lower : upper - threshold) / (upper - lower);
}

BranchProbability compute_fraction(const Threshold& lower, const Threshold& threshold, const Threshold& upper,
                                   bool is_below) {
  if (is_unit_interval(lower, upper)) {
    const ExtendedFloat& width = is_below ? threshold.value : threshold.complement;
    return {width, (threshold.error / width).to_double()};
  }
  const BranchProbability subinterval_width =
      is_below ? compute_width(lower, threshold) : compute_width(threshold, upper);
  return {subinterval_width.value / compute_width(lower, upper).value, subinterval_width.relative_error};
}

}  // namespace

void BranchEnumerator::start_enumeration(TraceOptions options) {
  std::visit([&](auto& paths) { paths.start_enumeration(std::move(options)); }, paths_);
  reset_run();
  omitted_outcomes_ = {};
  inverts_unit_comparisons_ = false;
}

bool BranchEnumerator::advance_path() {
  reset_run();
  return std::visit([](auto& paths) { return paths.advance_path(); }, paths_);
}

void BranchEnumerator::reset_run() {
  uniforms_.clear();
  unit_comparison_count_ = 0;
}

BranchProbability BranchEnumerator::get_probability() const {
  return is_exact() ? round_probability(get_exact_probability()) : std::get<RoundedPaths>(paths_).get_weight();
}

void BranchEnumerator::round_probabilities() {
  if (is_exact()) {
    paths_ = RoundedPaths{std::get<ExactPaths>(std::move(paths_)), round_probability};
  }
}

void BranchEnumerator::record_precision(const FloatErrors& errors) {
  if (is_exact()) [[unlikely]] {
    round_probabilities();
  }
  has_single_precision_ = has_single_precision_ || errors.is_single;
}

void BranchEnumerator::record_hidden_outcome() {
  omitted_outcomes_.has_zero_outcome = true;
  omitted_outcomes_.has_hidden_outcome = true;
}

void BranchEnumerator::record_nan_comparison() {
  std::visit(
      [](auto& paths) {
        paths.set_remark("the step compares a uniform with NaN, which is false for either operand order");
      },
      paths_);
}

template <class Function>
std::uint64_t BranchEnumerator::resolve_decision(const Decision& decision, const Function& compute_probability) {
  if constexpr (std::same_as<std::invoke_result_t<Function, std::uint64_t>, BranchProbability>) {
    return std::get<RoundedPaths>(paths_).resolve_decision(decision, compute_probability);
  } else {
    return is_exact() ? std::get<ExactPaths>(paths_).resolve_decision(decision, compute_probability)
                      : resolve_decision(decision, [&](std::uint64_t option) {
                          return round_probability(compute_probability(option));
                        });
  }
}

std::uint64_t BranchEnumerator::decide_integer(Decision decision) {
  if (is_exact()) {
    return resolve_decision(decision, [&](std::uint64_t) { return 1 / (Rational{decision.last_option} + 1); });
  }
  return resolve_decision(
      decision, [&](std::uint64_t) { return BranchProbability{1 / (static_cast<double>(decision.last_option) + 1)}; });
}

std::size_t BranchEnumerator::draw_choice(std::span<const Rational> weights, std::uint64_t weight_hash) {
  const Rational sum = compute_pairwise_sum(std::vector(weights.begin(), weights.end()));
  if (sum.get_sign() <= 0 || std::ranges::find(weights, -1, &Rational::get_sign) != weights.end()) {
    get_trace().throw_input_error(describe_invalid_weights(weights, sum));
  }
  return resolve_decision(Decision::make_choice(weights.size(), weight_hash),
                          [&](std::uint64_t option) { return weights[option] / sum; });
}

std::size_t BranchEnumerator::draw_choice(std::span<const long double> weights, std::uint64_t weight_hash,
                                          const FloatErrors& errors) {
  record_precision(errors);
  const long double sum = std::accumulate(weights.begin(), weights.end(), 0.0L);
  if (!(sum > 0 && std::isfinite(static_cast<double>(sum))) || std::ranges::min(weights) < 0) {
    get_trace().throw_input_error(describe_invalid_weights(weights, static_cast<double>(sum)));
  }
  const ExtendedFloat total = ExtendedFloat::from_long_double(sum);
  return resolve_decision(Decision::make_choice(weights.size(), weight_hash),
                          [&](std::uint64_t option) -> BranchProbability {
                            if (weights[option] == 0) {
                              record_hidden_outcome();
                              return {};
                            }
                            const ExtendedFloat value = ExtendedFloat::from_long_double(weights[option]);
                            return {value / total, (bound_rounding_error(weights[option], errors) / value).to_double()};
                          });
}

BranchEnumerator::UniformId BranchEnumerator::draw_uniform() {
  uniforms_.emplace_back();
  return uniforms_.size() - 1;
}

BranchEnumerator::UniformInterval& BranchEnumerator::get_interval(UniformId id) {
  if (id >= uniforms_.size()) [[unlikely]] {
    get_trace().throw_input_error(fmt::format(
        "BranchEnumerator::get_interval: id must identify one of the {} uniforms of the current run, got {}",
        uniforms_.size(), id));
  }
  return uniforms_[id];
}

BranchEnumerator::Bounds<Threshold> BranchEnumerator::round_bounds(const Bounds<Rational>& bounds) {
  return {bounds.lower.is_zero() ? Threshold{0.0, 1.0} : Threshold::from_rational(bounds.lower),
          bounds.upper == 1 ? Threshold{1.0, 0.0} : Threshold::from_rational(bounds.upper)};
}

template <class Bound>
std::partial_ordering BranchEnumerator::split_bounds(Bounds<Bound>& bounds, const Bound& threshold, double key) {
  const auto compute_probability = [&](std::uint64_t option) {
    return compute_fraction(bounds.lower, threshold, bounds.upper, option == 0);
  };
  const bool is_below = resolve_decision(Decision::make_comparison(key), compute_probability) == 0;
  (is_below ? bounds.upper : bounds.lower) = threshold;
  return is_below ? std::partial_ordering::less : std::partial_ordering::greater;
}

std::partial_ordering BranchEnumerator::compare_rational(UniformId id, const Rational& probability) {
  auto& [exact, rounded] = get_interval(id);
  if (probability <= exact.lower || probability >= exact.upper) {
    return probability <= exact.lower ? std::partial_ordering::greater : std::partial_ordering::less;
  }
  return rounded ? compare_threshold(id, Threshold::from_rational(probability), probability.to_double())
                 : split_bounds(exact, probability, probability.to_double());
}

std::partial_ordering BranchEnumerator::compare_float(UniformId id, long double probability,
                                                      const FloatErrors& errors) {
  record_precision(errors);
  if (probability > 0 && probability < 1) {
    return compare_threshold(id, Threshold::from_probability(probability, errors), static_cast<double>(probability));
  }
  if (probability >= 1 && probability <= 1 + errors.cancellation) {
    return compare_with_one(id);
  }
  if (std::isnan(probability)) {  // possibly the quotient of two weights that underflowed
    record_nan_comparison();
    omitted_outcomes_.has_hidden_outcome = true;
  } else if (probability <= 0 && probability >= -errors.cancellation) {
    record_hidden_outcome();
  }
  return 0.5L <=> probability;
}

std::partial_ordering BranchEnumerator::compare_log(UniformId id, double log_probability, const FloatErrors& errors) {
  record_precision(errors);
  if (log_probability < 0 && log_probability >= min_log_probability) {
    return compare_threshold(id, Threshold::from_log(log_probability, errors), log_probability);
  }
  if (log_probability >= 0 && log_probability <= errors.cancellation) {
    return compare_with_one(id);
  }
  if (std::isnan(log_probability)) {
    record_nan_comparison();
  } else if (log_probability < 0) {
    omitted_outcomes_.has_zero_outcome = true;
    omitted_outcomes_.has_skipped_outcome = omitted_outcomes_.has_skipped_outcome || std::isfinite(log_probability);
  }
  return -1.0 <=> log_probability;
}

std::partial_ordering BranchEnumerator::compare_threshold(UniformId id, const Threshold& threshold, double key) {
  auto& [exact, rounded] = get_interval(id);
  const Bounds<Threshold> bounds = rounded ? *rounded : round_bounds(exact);
  if (is_unit_interval(bounds.lower, bounds.upper) || (bounds.lower < threshold && threshold < bounds.upper)) {
    return split_bounds(rounded.emplace(bounds), threshold, key);
  }
  // A cumulative sum that has absorbed a small term repeats a threshold.
  if (!(threshold < bounds.lower || bounds.upper < threshold)) {
    record_hidden_outcome();
  }
  return bounds.lower < threshold ? std::partial_ordering::less : std::partial_ordering::greater;
}

std::partial_ordering BranchEnumerator::compare_with_one(UniformId id) {
  const auto& [exact, rounded] = get_interval(id);
  if (rounded ? !rounded->upper.complement.is_zero() : exact.upper != 1) {
    return std::partial_ordering::less;
  }
  if (rounded ? !rounded->lower.value.is_zero() : !exact.lower.is_zero()) {
    record_hidden_outcome();  // the end of a cumulative sum, which can have absorbed later terms
    return std::partial_ordering::less;
  }
  omitted_outcomes_.has_zero_outcome = true;
  unit_comparison_draw_count_ = count_draws();
  return ++unit_comparison_count_ == 1 && inverts_unit_comparisons_ && !get_trace().is_truncated()
             ? std::partial_ordering::greater
             : std::partial_ordering::less;
}

}  // namespace hastings
