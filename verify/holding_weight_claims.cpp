// Rao-Blackwellised holding weights. Robert (2014) only names the method; the formulas are our derivation.
//
// The chain visits a sequence of accepted states, where a proposal of the current state counts as accepted. An average
// weights each accepted state x by its holding time, or by w = 1 + (1 - alpha_1) + (1 - alpha_1)(1 - alpha_2) + ...,
// where alpha_i is the acceptance probability of the i-th proposal from x. Let p = E alpha and r = E alpha^2.
#include <fmt/format.h>

#include <hastings/hastings.hpp>

#include "claim.hpp"

namespace hastings::program {
namespace {

using StateVector = std::vector<Rational>;

/// The weight of an accepted state.
enum class WeightKind : std::uint8_t {
  holding_time,
  fresh_proposals,   ///< w, from proposals that are independent of the chain
  reused_proposals,  ///< w, from the chain's proposals up to the accepted one, and from independent proposals after it
};

/// One row of the proposal, with its acceptance probabilities.
class ProposalRow {
 public:
  ProposalRow(const Kernel& proposal, const Kernel& kernel, std::size_t from) {
    for (std::size_t to = 0; to < proposal.get_state_space().get_coordinate(0).get_value_count(); ++to) {
      const Rational probability = get_kernel_entry(proposal, from, to);
      probabilities_.push_back(probability);
      alphas_.push_back(to == from || probability.is_zero() ? 1 : get_kernel_entry(kernel, from, to) / probability);
    }
  }

  /// The expectation of `integrand`(alpha, proposed state).
  [[nodiscard]] Rational compute_expectation(
      const std::function<Rational(const Rational&, std::size_t)>& integrand) const {
    Rational sum;
    for (std::size_t to = 0; to < probabilities_.size(); ++to) {
      sum += probabilities_[to] * integrand(alphas_[to], to);
    }
    return sum;
  }
  /// E alpha^`exponent`
  [[nodiscard]] Rational compute_moment(int exponent) const {
    return compute_expectation([&](const Rational& alpha, std::size_t /*to*/) { return pow(alpha, exponent); });
  }
  [[nodiscard]] Rational compute_weight_variance(WeightKind kind) const {
    const Rational p = compute_moment(1);
    const Rational r = compute_moment(2);
    return kind == WeightKind::holding_time ? (1 - p) / (p * p) : (r - p * p) / (p * p * (2 * p - r));
  }

 private:
  StateVector probabilities_;
  StateVector alphas_;
};

/// Solves (I - P + 1 `law`) g = `centered_function` by Gauss-Jordan elimination, so that g - P g = `centered_function`.
/// `kernel` is P, which must be irreducible, with stationary law `law`.
StateVector solve_poisson_equation(const Kernel& kernel, const StateVector& law, const StateVector& centered_function) {
  const std::size_t state_count = law.size();
  std::vector<StateVector> matrix(state_count);
  for (std::size_t i = 0; i < state_count; ++i) {
    for (std::size_t j = 0; j < state_count; ++j) {
      matrix[i].push_back((i == j ? 1 : 0) - get_kernel_entry(kernel, i, j) + law[j]);
    }
    matrix[i].push_back(centered_function[i]);
  }
  // For a reversible P, diag(law) times the matrix is positive definite, so no pivot is 0.
  for (std::size_t pivot = 0; pivot < state_count; ++pivot) {
    for (std::size_t i = 0; i < state_count; ++i) {
      const Rational multiplier = i == pivot ? 0 : matrix[i][pivot] / matrix[pivot][pivot];
      for (std::size_t j = pivot; j <= state_count; ++j) {
        matrix[i][j] -= multiplier * matrix[pivot][j];
      }
    }
  }
  StateVector solution;
  for (std::size_t i = 0; i < state_count; ++i) {
    solution.push_back(matrix[i].back() / matrix[i][i]);
  }
  return solution;
}

/// The asymptotic variance, per step of the chain, of the weighted average of the indicator of state 0.
///
/// Let h be the centered indicator, g solve g - P g = h, and Y be the accepted state after x. The terms
/// weight h(x) + g(Y) - g(x) are martingale differences, and x is accepted at the rate target(x) p(x) per step. So the
/// result is the sum over x of target(x) p(x) Var(weight h(x) + g(Y)). The weight is independent of Y unless it reuses
/// the proposals; then conditioning on the first proposal y gives
/// Cov(w, g(Y)) = E[alpha (1 - alpha) (g(y) - E g(Y))] / (p (2p - r)).
Rational compute_weighted_average_variance(const Model& model, const Kernel& kernel, WeightKind kind) {
  const Function target_mass = normalised(model.target.value()).get_density();
  StateVector law;
  StateVector h;
  for (const Point& state : list_finite_states(model.space)) {
    law.push_back(target_mass(state));
    h.push_back((h.empty() ? 1 : 0) - law.front());
  }
  const StateVector g = solve_poisson_equation(kernel, law, h);
  Rational variance;
  for (std::size_t x = 0; x < law.size(); ++x) {
    const ProposalRow proposals{model.proposal.value(), kernel, x};
    const Rational p = proposals.compute_moment(1);
    const Rational g_mean =
        proposals.compute_expectation([&](const Rational& alpha, std::size_t y) { return alpha * g[y] / p; });
    const Rational g_variance = proposals.compute_expectation(
        [&](const Rational& alpha, std::size_t y) { return alpha * pow(g[y] - g_mean, 2) / p; });
    Rational covariance;
    if (kind == WeightKind::reused_proposals) {
      covariance = proposals.compute_expectation([&](const Rational& alpha, std::size_t y) {
        return alpha * (1 - alpha) * (g[y] - g_mean);
      }) / (p * (2 * p - proposals.compute_moment(2)));
    }
    variance +=
        law[x] * p * (h[x] * h[x] * proposals.compute_weight_variance(kind) + 2 * h[x] * covariance + g_variance);
  }
  return variance;
}

void verify_weight_moments(ClaimContext& context) {
  const Model model = context.load_model_with_rule("two-states");
  const ProposalRow proposals{model.proposal.value(), build_transition_kernel(model), 1};
  const auto compute_rejection_moment = [&](int exponent) {
    return proposals.compute_expectation(
        [&](const Rational& alpha, std::size_t /*to*/) { return pow(1 - alpha, exponent); });
  };
  // The moments follow from w = 1 + (1 - alpha) w', where w' is an independent copy of w.
  const Rational mean = 1 / (1 - compute_rejection_moment(1));
  const Rational variance =
      (1 + 2 * compute_rejection_moment(1) * mean) / (1 - compute_rejection_moment(2)) - mean * mean;
  context.record_value("p, r at state 1", fmt::format("{}, {}", proposals.compute_moment(1).to_string(),
                                                      proposals.compute_moment(2).to_string()));
  context.expect_value("mean of w at state 1", (1 / proposals.compute_moment(1)).to_string(), mean.to_string());
  context.expect_value("variance of w at state 1",
                       proposals.compute_weight_variance(WeightKind::fresh_proposals).to_string(),
                       variance.to_string());
  context.record_value("variance of the holding time at state 1",
                       proposals.compute_weight_variance(WeightKind::holding_time).to_string());
}

void verify_reused_proposals(ClaimContext& context) {
  const Model model = context.load_model_with_rule("reused-proposals");
  const Kernel kernel = build_transition_kernel(model);
  const Rational plain_variance = compute_weighted_average_variance(model, kernel, WeightKind::holding_time);
  const Rational fresh_variance = compute_weighted_average_variance(model, kernel, WeightKind::fresh_proposals);
  const Rational reused_variance = compute_weighted_average_variance(model, kernel, WeightKind::reused_proposals);
  // Holding times give the ordinary average, whose asymptotic variance `analyze` computes independently.
  const Analysis analysis =
      analyze(kernel, *model.target, {.function = make_indicator(Set{model.space, {model.space["x"] == 0}})});
  context.record_value("transition matrix P", format_kernel_matrix(kernel));
  context.expect_value("asymptotic variance with holding times",
                       analysis.moments.value().asymptotic_variance.to_string(), plain_variance.to_string());
  context.record_value("asymptotic variance with w from fresh proposals", fresh_variance.to_string());
  context.record_value("asymptotic variance with w from reused proposals", reused_variance.to_string());
  context.expect_value("fresh proposals decrease the variance", "yes", format_yes_no(fresh_variance < plain_variance));
  context.expect_value("reused proposals increase the variance", "yes",
                       format_yes_no(reused_variance > plain_variance));
}

}  // namespace

std::vector<Claim> make_holding_weight_claims() {
  constexpr const char* source = "Our derivation, for a method that Robert (2014) names";
  return {
      {.id = "holding-weights",
       .source = source,
       .statement = "The Rao-Blackwellised holding weight w has mean 1/p and variance (r - p^2)/(p^2 (2p - r)), where "
                    "p = E alpha and r = E alpha^2.",
       .note = "w = 1 + (1 - alpha_1) + (1 - alpha_1)(1 - alpha_2) + ..., over independent proposals from one state. "
               "A proposal of the current state has alpha = 1.",
       .compute = verify_weight_moments},
      {.id = "holding-weights-reused",
       .source = source,
       .statement = "Holding weights that reuse the chain's proposals can give an average a larger asymptotic variance "
                    "than the holding times do.",
       .note = "The weight w then takes the chain's proposals up to the accepted one, and fresh proposals after it, so "
               "it is correlated with the next state. The average is of the indicator of state 0, and variances are "
               "per step of the chain.",
       .compute = verify_reused_proposals},
  };
}

}  // namespace hastings::program
