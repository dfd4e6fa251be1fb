// The Metropolis-Hastings kernel without a reference measure: the proposal, thinned by an acceptance probability.
//
// The ratio is r = p(x') / p(x) * factor, where p is the target's unnormalised density. Under every rule, a move is
// rejected where p(x') = 0, and otherwise accepted where p(x) = 0.
#pragma once

#include <hastings/kernel/kernel.hpp>
#include <hastings/kernel/rules.hpp>
#include <vector>

namespace hastings {

// The Hastings factor, without any reference measure (Tierney 1998).
//
// Let beta be Lebesgue measure on each flat of the target's support, and phi = beta(dx) Q(x, dx'). The factor is the
// derivative of the transpose of phi with respect to phi, so the Hastings ratio is p(x') / p(x) * factor, where p is
// the target's unnormalised density. The factor depends on the target only through its support, and includes Green's
// Jacobian.

class HastingsFactor {
 public:
  HastingsFactor(const Measure& target, const Kernel& proposal);

  /// The densities of phi and of its transpose, for the transitions of the given `dimension`. The factor is backward /
  /// forward where their ranks are equal, and otherwise 0, because no reverse move exists.
  [[nodiscard]] const Function& get_forward_density(std::size_t dimension) const { return forward_[dimension]; }
  [[nodiscard]] const Function& get_backward_density(std::size_t dimension) const { return backward_[dimension]; }

  /// Evaluates the factor at a `pair` that the proposal connects. If transitions of several dimensions contain `pair`,
  /// the lowest-dimensional one is used.
  [[nodiscard]] Rational operator()(const Point& pair) const;
  /// Returns the factor on all proposed pairs with x and x' in the target's support, as disjoint pieces on each flat.
  /// Pieces with value 0 are included.
  [[nodiscard]] Pieces compute_pieces() const;

 private:
  Measure target_;
  std::vector<std::shared_ptr<const PieceTable>> flows_;
  std::vector<Function> forward_;
  std::vector<Function> backward_;
};

/// Uses the moves' coded factors if they have them, and otherwise derives the factor of the summed proposal.
///
/// Throws InputError if only some moves have a factor; if a factor is negative or undefined, or a probability outside
/// [0, 1], where it is used; or if the rule needs a reference measure and none exists.
Kernel hastings_kernel(const Measure& target, const Kernel& proposal, const Rule& rule = {});
/// As `hastings_kernel`, which treats its arguments as exact, but the result has the relative error that theirs imply.
/// If that is non-zero, it evaluates the Metropolis and Barker rules in floating point, which is several times as fast.
Kernel build_rounded_hastings_kernel(const Measure& target, const Kernel& proposal, const Rule& rule = {});

/// The inputs of an acceptance rule other than the target, as functions of the pair. See PairDensities.
struct AcceptanceTerms {
  Function forward;
  /// Unless the rule needs densities, `backward` is treated as 0 where its rank differs from that of `forward`.
  Function backward;
  std::vector<Function> parameters;
};
using AcceptanceTermsProvider = std::function<AcceptanceTerms(const Move&, const Transitions&)>;
/// Returns a function that gives the terms for each part of each move. Validates and throws as `hastings_kernel` does.
AcceptanceTermsProvider make_acceptance_terms_provider(const Measure& target, const Kernel& proposal, const Rule& rule);

/// Whether the moves have coded factors. Throws InputError if only some do.
bool has_coded_factors(const Kernel& proposal);

/// Returns the flow of `move` from Lebesgue measure on the target's support, restricted to p(x') != 0. Throws
/// InputError if the move's coded factor is negative or undefined there.
JointMeasure compute_proposal_flow_in_support(const Measure& target, const Move& move);

}  // namespace hastings
