// A Metropolis-Hastings chain on a user-defined state type:
//
//   MetropolisChain chain{0.0, [](double x) { return -x * x / 2; },
//                         [](double& x, Random& random) { x += random.normal(); }, Random{seed}};
//   chain.step();
//
// The proposal modifies a copy of the current state. It returns the log of the Hastings factor, q(x' -> x) / q(x ->
// x'), or void if it is symmetric. The chain does not verify that factor.
#pragma once

#include <concepts>
#include <cstdint>
#include <hastings/detail/exact/log_number.hpp>
#include <hastings/kernel/rules.hpp>
#include <hastings/random/random.hpp>
#include <type_traits>
#include <utility>

namespace hastings {

// The accept step that all samplers share.

struct Tally {
  /// NaN if `proposed` is 0.
  [[nodiscard]] double get_acceptance_rate() const {
    return static_cast<double>(accepted) / static_cast<double>(proposed);
  }
  Tally& operator+=(const Tally& other) {
    proposed += other.proposed;
    accepted += other.accepted;
    not_a_number += other.not_a_number;
    return *this;
  }

  std::uint64_t proposed = 0;
  std::uint64_t accepted = 0;
  /// Proposals that were rejected because a log density or a log factor was NaN or +infinity.
  std::uint64_t not_a_number = 0;
};

/// Accepts or rejects one proposal, and counts it in `tally`. `proposed_density` is p(x'); if it is 0,
/// `compute_probability` is not called. NaN is never accepted, and neither is an infinite density, which would be an
/// absorbing state. Sets `acceptance_probability` to the probability that was applied.
template <class Probability>
bool accept_proposal(LogNumber proposed_density, const Probability& compute_probability, Random& random, Tally& tally,
                     LogNumber& acceptance_probability) {
  ++tally.proposed;
  if (proposed_density.is_zero()) {
    acceptance_probability = proposed_density;
    return false;
  }
  acceptance_probability = compute_probability();
  if (!proposed_density.is_finite() || !acceptance_probability.is_finite()) {
    ++tally.not_a_number;
    acceptance_probability = 0;
    return false;
  }
  // -log(uniform) is exponential, which the ziggurat method samples without a logarithm.
  const bool is_accepted = random.exponential() >= -acceptance_probability.log();
  tally.accepted += is_accepted ? 1U : 0U;
  return is_accepted;
}

/// Returns the density of an initial state. Throws InputError unless `log_density` is finite.
LogNumber validate_initial_density(double log_density);

struct MetropolisRule {
  LogNumber operator()(const RuleInputs<LogNumber>& ratio) const { return metropolis(ratio); }
};

/// `AcceptRule` is any function of the ratio, such as barker<LogNumber>.
template <std::copyable State, std::invocable<const State&> LogDensity, std::invocable<State&, Random&> Propose,
          std::invocable<RuleInputs<LogNumber>> AcceptRule = MetropolisRule>
class MetropolisChain {
 public:
  /// Throws InputError if `start` is outside the support.
  MetropolisChain(State start, LogDensity log_density, Propose propose, Random random, AcceptRule rule = {})
      : state_{std::move(start)},
        proposed_state_{state_},
        log_density_{std::move(log_density)},
        propose_{std::move(propose)},
        rule_{std::move(rule)},
        random_{random},
        density_{validate_initial_density(log_density_(std::as_const(state_)))} {}

  /// Returns whether the proposal was accepted.
  bool step() {
    proposed_state_ = state_;
    const LogNumber factor = LogNumber::from_log(draw_proposal());
    const LogNumber proposed_density = LogNumber::from_log(log_density_(std::as_const(proposed_state_)));
    const auto compute_probability = [&] {
      return factor.is_finite() ? rule_({density_, proposed_density * factor}) : factor;
    };
    if (!accept_proposal(proposed_density, compute_probability, random_, tally_, acceptance_)) {
      return false;
    }
    std::swap(state_, proposed_state_);
    density_ = proposed_density;
    return true;
  }

  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] double log_density() const { return density_.log(); }
  /// The acceptance probability of the last proposal.
  [[nodiscard]] LogNumber acceptance() const { return acceptance_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  double draw_proposal() {
    using Result = std::invoke_result_t<Propose&, State&, Random&>;
    if constexpr (std::is_void_v<Result>) {
      propose_(proposed_state_, random_);
      return 0;
    } else {
      static_assert(std::floating_point<Result>,
                    "a proposal must modify the state in place, and return void or a floating-point log factor");
      return propose_(proposed_state_, random_);
    }
  }

  State state_;
  State proposed_state_;
  LogDensity log_density_;
  Propose propose_;
  AcceptRule rule_;
  Random random_;
  LogNumber density_;
  LogNumber acceptance_;
  Tally tally_;
};

}  // namespace hastings
