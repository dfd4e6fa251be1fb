#include <fmt/format.h>

#include <hastings/exact/error.hpp>
#include <hastings/measure/builders.hpp>

#include "geometry/notation.hpp"

namespace hastings {
namespace {

Measure make_measure_from_entries(const Space& space, std::size_t state_count, std::vector<Atom> entries) {
  AtomTable table{make_state_table(space, state_count), space.is_pair_space(), std::move(entries)};
  for (const Atom& atom : table.has_negative_value() ? table.get_atoms() : std::span<const Atom>{}) {
    if (atom.value.get_sign() < 0) {
      throw InputError{fmt::format("the entry for {} must be non-negative, got {}",
                                   format_point(space, table.get_point(atom)), atom.value.to_string())};
    }
  }
  return {space, {std::move(table), {}}};
}

}  // namespace

Matrix::Matrix(std::size_t rows, std::size_t columns) : row_count{rows}, column_count{columns} {
  limits::states.validate_count(std::max(row_count, column_count));
}

Matrix::Matrix(std::initializer_list<std::initializer_list<Rational>> values)
    : Matrix(values.size(), std::empty(values) ? 0 : values.begin()->size()) {
  for (std::size_t row = 0; row < row_count; ++row) {
    const std::span<const Rational> row_values = std::data(values)[row];
    if (row_values.size() != column_count) {
      throw InputError{fmt::format("Matrix: values[{}] must have {} entries, like values[0], got {}", row, column_count,
                                   row_values.size())};
    }
    for (std::size_t column = 0; column < column_count; ++column) {
      add_entry(row, column, row_values[column]);
    }
  }
}

void Matrix::add_entry(std::size_t row, std::size_t column, Rational value) {
  if (row >= row_count || column >= column_count) {
    throw InputError{
        fmt::format("add_entry: (row, column) must be a zero-based index of a {} x {} matrix, got ({}, {})", row_count,
                    column_count, row, column)};
  }
  if (!value.is_zero()) {
    entries.push_back({static_cast<PointId>(row), static_cast<PointId>(column), std::move(value)});
  }
}

RoundedVector::RoundedVector(const Matrix& matrix)
    : std::vector<Rational>(matrix.row_count == 1 ? matrix.column_count : matrix.row_count),
      relative_error{matrix.relative_error} {
  if (matrix.row_count != 1 && matrix.column_count != 1) {
    throw InputError{fmt::format("RoundedVector: matrix must have one row or one column, got {} x {}", matrix.row_count,
                                 matrix.column_count)};
  }
  for (const Atom& entry : matrix.entries) {
    at(entry.from + entry.to) += entry.value;
  }
}

Space make_finite_space(std::size_t state_count) {
  return Space{{Coordinate::integer("x", 0, static_cast<std::int64_t>(state_count) - 1)}};
}

std::shared_ptr<const PointTable> make_state_table(const Space& space, std::size_t state_count) {
  const Coordinate& coordinate = space.get_coordinate(0);
  if (space.get_state_size() != 1 || !coordinate.is_finite()) {
    throw InputError{fmt::format(
        "a matrix or a vector requires a space with exactly one coordinate, of integer or label type, got ({})",
        fmt::join(get_coordinate_names(space).first(space.get_state_size()), ", "))};
  }
  if (coordinate.get_value_count() != state_count) {
    throw InputError{fmt::format("has {} states, but {} takes {} values", state_count, coordinate.name,
                                 coordinate.get_value_count())};
  }
  if (std::optional<PointGrid> grid = PointGrid::from_box({Interval::closed(coordinate.first, coordinate.last)})) {
    return std::make_shared<const PointTable>(std::move(*grid));
  }
  std::vector<Rational> values;
  values.reserve(state_count);
  for (std::int64_t value = coordinate.first; value <= coordinate.last; ++value) {
    values.emplace_back(value);
  }
  return std::make_shared<const PointTable>(1, std::move(values));
}

Measure discrete(const Space& space, const std::vector<Rational>& weights) {
  Matrix column(weights.size(), 1);
  column.entries = reserve_atoms(weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    column.add_entry(i, 0, weights[i]);
  }
  return run_with_location({}, "discrete: weights", [&] {
    return make_measure_from_entries(space.get_state_space(), weights.size(), std::move(column.entries));
  });
}

Measure discrete(const std::vector<Rational>& weights) { return discrete(make_finite_space(weights.size()), weights); }

JointMeasure discrete_joint(const Space& space, Matrix weights) {
  if (weights.row_count != weights.column_count) {
    throw InputError{fmt::format("the matrix must be square, got {} x {}", weights.row_count, weights.column_count)};
  }
  return JointMeasure{
      make_measure_from_entries(space.get_state_space().pairs(), weights.row_count, std::move(weights.entries))
          .with_relative_error(weights.relative_error)};
}

JointMeasure discrete_joint(Matrix weights) {
  const Space space = make_finite_space(weights.row_count);
  return discrete_joint(space, std::move(weights));
}

}  // namespace hastings
