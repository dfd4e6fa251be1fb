// Constructors of measures. All of them validate their arguments, and throw InputError with the cause.
//
// Integer and label coordinates carry counting measure. On a non-axis-aligned set, a density is taken with respect to
// Lebesgue measure in the free coordinates of lowest index. A set is measured in its own dimension, so its parts of
// lower dimension get no mass.
#pragma once

#include <concepts>
#include <cstddef>
#include <hastings/expression/expression.hpp>
#include <hastings/geometry/set.hpp>
#include <hastings/measure/joint.hpp>
#include <hastings/measure/measure.hpp>
#include <initializer_list>
#include <span>
#include <vector>

namespace hastings {

/// Sums many pieces in linear time.
class MeasureBuilder {
 public:
  explicit MeasureBuilder(const Space& space) : space_{space}, pieces_{space} {}

  MeasureBuilder& add_atom(const Point& point, const Rational& mass);
  /// Distributes `mass` uniformly over `set`, whose measure must be positive and finite.
  MeasureBuilder& add_mass(const Set& set, const Rational& mass);
  /// Throws Undecidable if the density cannot be proved non-negative.
  MeasureBuilder& add_density(const Set& set, const Expression& density);
  [[nodiscard]] Measure build() &&;

 private:
  Space space_;
  PiecesBuilder pieces_;
};

/// A unit mass at `point`.
Measure dirac(const Rational& point);
Measure dirac(const Space& space, const Point& point);
/// Density 1 on `set`.
Measure lebesgue(const Set& set);
/// The uniform probability measure on `set`.
Measure uniform(const Set& set);
Measure with_density(const Set& set, const Expression& density);

/// Whether a set has any point with its integer and label coordinates in their declared ranges.
bool has_states(const Set& set);
/// Whether `a` and `b` contain the same states. Throws InputError if their spaces differ.
inline bool operator==(const Set& a, const Set& b) { return !has_states(a - b) && !has_states(b - a); }
/// Throws InputError unless `point` has the size of `space`, with each finite coordinate an integer in its range.
void validate_state(const Space& space, const Point& point);

// Exact matrices and vectors, as measures on one finite coordinate. See eigen.hpp for Eigen's types.

/// A sparse matrix. Entries may be in any order, and those with the same row and column are summed.
struct Matrix {
  Matrix(std::size_t rows, std::size_t columns);
  /// `values` lists the rows.
  Matrix(std::initializer_list<std::initializer_list<Rational>> values);

  /// Zeros are not stored.
  void add_entry(std::size_t row, std::size_t column, Rational value);

  std::size_t row_count = 0;
  std::size_t column_count = 0;
  std::vector<Atom> entries;
  /// A bound on the relative error of each entry, if the entries were given in floating point; otherwise 0.
  double relative_error = 0;
};

/// A vector with the `relative_error` of the row or column matrix from which it was constructed.
struct RoundedVector : std::vector<Rational> {
  /// Throws InputError unless `matrix` has one row or one column.
  explicit RoundedVector(const Matrix& matrix);

  double relative_error = 0;
};

/// The entries of a matrix in floating point: `values[i]` is at (`rows[i]`, `columns[i]`).
struct FloatEntries {
  std::span<const PointId> rows;
  std::span<const PointId> columns;
  std::span<const double> values;
  bool is_single_precision = false;
};
/// If each entry is a simple fraction to within the rounding error of its type, returns those fractions. Otherwise
/// returns the binary values, with `relative_error` set.
Matrix convert_float_entries(std::size_t row_count, std::size_t column_count, const FloatEntries& entries);

/// The space x in 0..`state_count`-1.
Space make_finite_space(std::size_t state_count);
/// The values of the only coordinate of `space`. Throws InputError unless it is finite and has `state_count` values.
std::shared_ptr<const PointTable> make_state_table(const Space& space, std::size_t state_count);

/// One weight for each value of the space's only coordinate, in order.
Measure discrete(const Space& space, const std::vector<Rational>& weights);
Measure discrete(const std::vector<Rational>& weights);
// Templates, so that a braced list selects the overloads above.
Measure discrete(const Space& space, const std::same_as<RoundedVector> auto& weights) {
  return discrete(space, static_cast<const std::vector<Rational>&>(weights))
      .with_relative_error(weights.relative_error);
}
Measure discrete(const std::same_as<RoundedVector> auto& weights) {
  return discrete(make_finite_space(weights.size()), weights);
}
/// Entry (i, j) is the mass of the pair (state i, state j).
JointMeasure discrete_joint(const Space& space, Matrix weights);
JointMeasure discrete_joint(Matrix weights);

}  // namespace hastings
