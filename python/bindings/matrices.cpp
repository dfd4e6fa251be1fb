// Converts arrays of entries to exact matrices, without a Python object for each entry.
#include "library.hpp"
#include "measure/rounded_matrix.hpp"

namespace hastings::python {
namespace {

template <class Scalar>
using InputArray = nb::ndarray<const Scalar, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using IndexArray = InputArray<PointId>;

/// `get_value(i)` is the entry at (rows[i], columns[i]).
template <class GetValue>
void add_matrix_entries(Matrix& matrix, const IndexArray& rows, const IndexArray& columns, std::size_t value_count,
                        const GetValue& get_value) {
  if (rows.size() != value_count || columns.size() != value_count) {
    throw InputError{"rows, columns and values must have the same length"};
  }
  limits::atoms.validate_count(value_count);
  matrix.entries.reserve(value_count);
  for (std::size_t i = 0; i < value_count; ++i) {
    matrix.add_entry(rows(i), columns(i), get_value(i));
  }
}

/// The relative error of `fractions`, the simple fractions that replace `values`: 0 if they are equal, and otherwise
/// that of the precision which explains the differences.
double bound_replacement_error(const Matrix& fractions, std::span<const double> values, bool is_single_precision) {
  const double double_error = get_double_error().to_double();
  bool is_rounded = false;
  auto entry = fractions.entries.begin();
  for (const double value : values) {
    // A negative value that is a rounded 0 has no entry.
    entry = std::find_if(entry, fractions.entries.end(), [](const Atom& atom) { return atom.value.get_sign() > 0; });
    is_rounded = is_rounded || value < 0;
    if (value > 0 && entry != fractions.entries.end()) {
      is_rounded = is_rounded || entry->value != Rational::from_double(value);
      is_single_precision =
          is_single_precision || std::abs(approximate_value(entry->value) - value) > 2 * double_error * value;
      ++entry;
    }
  }
  return !is_rounded ? 0 : is_single_precision ? get_float_error().to_double() : double_error;
}

/// Unlike eigen.hpp, this retains the rounding error of simple fractions, so that a verdict reports it.
void set_float_entries(Matrix& matrix, const IndexArray& rows, const IndexArray& columns,
                       const InputArray<double>& values, bool is_single_precision) {
  limits::atoms.validate_count(values.size());
  const FloatEntries entries{{rows.data(), rows.size()},
                             {columns.data(), columns.size()},
                             {values.data(), values.size()},
                             is_single_precision};
  matrix = convert_float_entries(matrix.row_count, matrix.column_count, entries);
  if (matrix.relative_error == 0) {
    matrix.relative_error = bound_replacement_error(matrix, entries.values, is_single_precision);
  }
}

}  // namespace

void bind_matrices(nb::module_& module) {
  nb::class_<Matrix>(module, "Matrix", "A sparse matrix. Set its entries once; a function that takes it consumes them.")
      .def(nb::init<std::size_t, std::size_t>(), "row_count"_a, "column_count"_a)
      .def("set_floats", set_float_entries, "rows"_a, "columns"_a, "values"_a, "is_single_precision"_a, ReleaseGil{})
      .def(
          "set_integers",
          [](Matrix& matrix, const IndexArray& rows, const IndexArray& columns,
             const InputArray<std::int64_t>& values) {
            add_matrix_entries(matrix, rows, columns, values.size(), [&](std::size_t i) { return values(i); });
          },
          "rows"_a, "columns"_a, "values"_a, ReleaseGil{})
      .def(
          "set_fractions",
          [](Matrix& matrix, const IndexArray& rows, const IndexArray& columns, const std::vector<Rational>& values) {
            add_matrix_entries(matrix, rows, columns, values.size(), [&](std::size_t i) { return values[i]; });
          },
          "rows"_a, "columns"_a, "values"_a, ReleaseGil{});
}

}  // namespace hastings::python
