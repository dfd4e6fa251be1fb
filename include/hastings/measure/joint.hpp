// Measures on S x S. A joint measure lambda splits into a part on the diagonal {x' = x} and a part off it (Chen 1997,
// section 3); these are the flats inside the diagonal, and the others.
#pragma once

#include <hastings/measure/measure.hpp>

namespace hastings {

class JointMeasure : public Measure {
 public:
  /// Throws InputError unless the measure is on a space of pairs.
  explicit JointMeasure(const Measure& measure);
  JointMeasure(const Space& pairs, Pieces pieces) : JointMeasure{Measure{pairs, std::move(pieces)}} {}

  /// A lazy view: it is constructed in constant time, and is not materialized as the base of a derivative.
  friend JointMeasure product(const Measure& first, const Measure& second);

 private:
  JointMeasure(const Measure& first, const Measure& second) : Measure{first, second} {}
};

JointMeasure product(const Measure& first, const Measure& second);
/// The image of a measure under x -> (x, x).
JointMeasure on_diagonal(const Measure& measure);
/// The image under (x, x') -> (x', x).
JointMeasure transpose(const JointMeasure& joint);

JointMeasure operator+(const JointMeasure& a, const JointMeasure& b);
JointMeasure operator*(const Rational& scale, const JointMeasure& joint);
inline JointMeasure operator*(const JointMeasure& joint, const Rational& scale) { return scale * joint; }
JointMeasure operator/(const JointMeasure& joint, const Rational& divisor);
JointMeasure normalised(const JointMeasure& joint);
JointMeasure restrict(const JointMeasure& joint, const Set& set);

/// B -> joint(B x S). Throws InputError if that is not sigma-finite, and Undecidable if its density is not rational.
Measure first_marginal(const JointMeasure& joint);
/// B -> joint(S x B), with the same exceptions as `first_marginal`.
Measure second_marginal(const JointMeasure& joint);

/// Density 1 on the first projection of each piece. It has the null sets of the first marginal, and needs no integral.
/// A piece that vanishes on a part of its region with a curved boundary is projected in full.
Measure project_first(const JointMeasure& joint);
/// Like `project_first`, for the second projection.
Measure project_second(const JointMeasure& joint);

struct DiagonalSplit {
  JointMeasure diagonal;
  JointMeasure off_diagonal;
};
DiagonalSplit split_diagonal(const JointMeasure& joint);

/// Whether the joint equals its transpose.
Verdict is_symmetric(const JointMeasure& joint);

/// The diagonal of S x S.
Region make_diagonal_region(const Space& pairs);

}  // namespace hastings
