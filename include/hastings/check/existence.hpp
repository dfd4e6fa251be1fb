// Existence of a reference measure (Chen 1997, section 3). The term has three distinct meanings:
//
//   candidate        a joint's off-diagonal part is dominated by (first marginal)^2          Theorems 3.1 and 3.2
//   some reference   it is dominated by mu x mu, for some sigma-finite mu
//   for a kernel     Q(x, .) on x' != x is dominated by one sigma-finite mu, for every x     kernel/reference.hpp
//
// A sigma-finite measure charges only countably many parallel flats. So some reference exists exactly when each flat
// off the diagonal is a product of two flats, and a candidate also needs its first marginal to cover every destination.
#pragma once

#include <hastings/kernel/reference.hpp>

namespace hastings {

/// The verdict's mass is the fraction of `joint` that is off the diagonal and singular to (first marginal)^2.
Verdict is_candidate(const JointMeasure& joint);

/// The decomposition of a joint measure in Theorem 3.2.
struct CandidateParts {
  /// mu: the first marginal.
  Measure marginal;
  /// rho: the derivative of the diagonal part's marginal with respect to mu.
  Function staying_probability;
  /// q: the density of the off-diagonal part with respect to mu x mu. Any singular part is omitted.
  Function proposal_density;
};
/// Throws Undecidable if the marginal's density is not rational.
CandidateParts candidate_parts(const JointMeasure& joint);
/// Returns rho(x) mu(dx) on the diagonal, plus q(x, x') mu(dx) mu(dx'). This equals the original joint measure if and
/// only if that is a candidate.
JointMeasure rebuild(const CandidateParts& parts);

/// The verdict's mass is the fraction of `joint` that no reference measure dominates.
Verdict reference_exists(const JointMeasure& joint);
/// Returns a reference measure, if one exists: Lebesgue or counting measure on each required flat.
std::optional<Measure> find_reference(const JointMeasure& joint);

}  // namespace hastings
