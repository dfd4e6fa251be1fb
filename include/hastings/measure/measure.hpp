// Sigma-finite measures on R^d that mix atoms with densities on polyhedra of any dimension.
//
//   const Measure spike_and_slab = Rational{1, 2} * dirac(0) + Rational{1, 2} * uniform(Interval::open(-1, 1));
//
// Measures on different flats are mutually singular, so every operation works on each flat separately. A measure is an
// immutable value, cheap to copy and safe to share between threads.
#pragma once

#include <concepts>
#include <hastings/exact/amount.hpp>
#include <hastings/geometry/set.hpp>
#include <hastings/measure/function.hpp>
#include <hastings/verdict/verdict.hpp>
#include <iosfwd>
#include <memory>
#include <vector>

namespace hastings {

class Measure {
 public:
  /// The zero measure.
  explicit Measure(const Space& space = {}) : Measure{space, Pieces{space}} {}
  /// `pieces` must be non-negative. The builders in builders.hpp validate this; this constructor does not.
  Measure(Space space, Pieces pieces);

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] const Pieces& get_pieces() const { return get_table()->get_pieces(); }
  [[nodiscard]] const std::shared_ptr<const PieceTable>& get_table() const;

  [[nodiscard]] Amount total_mass() const;
  [[nodiscard]] Amount mass(const Set& set) const;
  /// The density as specified: that of the lowest-dimensional piece through a point, with that dimension as its rank.
  [[nodiscard]] Function get_density() const;
  /// Like `get_density`, with 1 in place of every non-zero density.
  [[nodiscard]] Function get_support() const;
  [[nodiscard]] const std::shared_ptr<const PieceTable>& get_support_table() const;
  /// The same measure with the coordinate names of `space`.
  [[nodiscard]] Measure with_space(const Space& space) const;
  /// A bound on the relative error of each atom, if the atoms were given in floating point; otherwise 0.
  [[nodiscard]] double get_relative_error() const { return relative_error_; }
  [[nodiscard]] Measure with_relative_error(double relative_error) const {
    Measure result = *this;
    result.relative_error_ = relative_error;
    return result;
  }

 protected:
  /// The product measure. Its pieces are built on first access.
  Measure(const Measure& first, const Measure& second);

 private:
  struct State;
  Space space_;
  std::shared_ptr<State> state_;
  double relative_error_ = 0;
};

Measure operator+(const Measure& a, const Measure& b);
/// Throws InputError on a negative scale.
Measure operator*(const Rational& scale, const Measure& measure);
inline Measure operator*(const Measure& measure, const Rational& scale) { return scale * measure; }
/// Throws InputError unless `divisor` is positive.
Measure operator/(const Measure& measure, const Rational& divisor);
/// Divides by a mass or an integral. Throws Undecidable unless `divisor` is exact.
template <std::derived_from<Measure> MeasureType, std::same_as<Amount> Divisor>
MeasureType operator/(const MeasureType& measure, const Divisor& divisor) {
  return measure / divisor.exact();
}
/// Throws InputError if the total mass is 0 or infinite, and Undecidable if it is not rational.
Measure normalised(const Measure& measure);
Measure restrict(const Measure& measure, const Set& set);
/// Density 1 on each flat, wherever the density of `measure` is non-zero. It has the same null sets.
Measure make_lebesgue_on_support(const Measure& measure);
/// The measure with density `density` with respect to `base`. Throws InputError where `density` is negative.
Measure with_density(const Measure& base, const Function& density);

/// The Lebesgue integral of a signed `function`. It is exact, or has proved bounds, or is positive infinity; it is
/// unknown if convergence could not be decided. Throws InputError if `function` is undefined on a set of positive
/// measure, or if its positive and negative parts both have infinite integrals. Throws Undecidable if only the negative
/// part is known to have one.
Amount compute_integral(const Function& function, const Measure& measure);
Amount compute_integral(const Expression& function, const Measure& measure);

/// The measure B -> measure(T^-1(B)) on `image_space`, where `map` has one formula in the coordinates of `measure` for
/// each coordinate of T. The formulas must be affine on each piece of `measure`, where the integer and label
/// coordinates are constants; T may have any rank.
///
/// Throws InputError if the result is not sigma-finite, or if an integer or label coordinate of the image takes a value
/// outside its declared range. Throws Undecidable if the density of the result is not a rational function.
Measure compute_pushforward(const Measure& measure, const Space& image_space, const std::vector<Expression>& map);
/// For a map from the space of `measure` to itself.
inline Measure compute_pushforward(const Measure& measure, const std::vector<Expression>& map) {
  return compute_pushforward(measure, measure.space(), map);
}

/// The witness is a set on which `a` and `b` differ.
Verdict are_equal(const Measure& a, const Measure& b);
/// Throws Undecidable where `are_equal` is undecided.
bool operator==(const Measure& a, const Measure& b);

/// Half the L1 distance.
Amount total_variation(const Measure& a, const Measure& b);

/// 1 / `mass`, or 1 if `mass` is not finite, so that scaling leaves the measure unchanged.
Amount compute_normalizer(const Amount& mass);

/// scale * measure, for a normalizing constant that may have many digits, or be irrational.
struct ScaledMeasure {
  Measure measure;
  Amount scale = 1;
};

/// One line for each piece of the sum.
std::ostream& operator<<(std::ostream& out, const Measure& measure);

}  // namespace hastings
