// Converts Eigen's dense and sparse matrices to exact ones, and lets a checked step use Eigen, with column vectors as
// states: cast_space<Eigen::VectorXd>(RealSpace{3}). This is the only header that needs Eigen, so hastings.hpp
// does not include it; link Eigen3::Eigen to use it.
//
// Entries may be Rational, integers or floating point. If every floating-point entry is a simple fraction to within its
// rounding error, the entries are converted to those fractions: 1.0 / 3 to 1/3, and 1 - 0.7 to 3/10. Otherwise the
// result has a relative error, which `matrix_kernel` and `discrete` propagate to the balance checks.
// With multiprecision.hpp, entries may also be Boost.Multiprecision numbers, which are always converted exactly.
#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <concepts>
#include <hastings/detail/exact/scalar_conversion.hpp>
#include <hastings/detail/prover/symbolic.hpp>
#include <hastings/detail/step/state_traits.hpp>
#include <hastings/exact/error.hpp>
#include <hastings/measure/builders.hpp>
#include <limits>
#include <vector>

template <>
struct Eigen::NumTraits<hastings::Rational> : Eigen::GenericNumTraits<hastings::Rational> {
  // NOLINTBEGIN(readability-identifier-naming, performance-enum-size): Eigen fixes these names
  enum { IsInteger = 0, IsSigned = 1, RequireInitialization = 1, ReadCost = 2, AddCost = 20, MulCost = 20 };
  // NOLINTEND(readability-identifier-naming, performance-enum-size)
  static hastings::Rational epsilon() { return 0; }
  static hastings::Rational dummy_precision() { return 0; }
  static int digits10() { return 0; }
};

template <>
struct Eigen::NumTraits<hastings::Symbolic> : Eigen::GenericNumTraits<hastings::Symbolic> {
  static hastings::Symbolic dummy_precision() { return NumTraits<double>::dummy_precision(); }
};
template <class Operation>
struct Eigen::ScalarBinaryOpTraits<hastings::Symbolic, double, Operation> {
  using ReturnType = hastings::Symbolic;
};
template <class Operation>
struct Eigen::ScalarBinaryOpTraits<double, hastings::Symbolic, Operation> {
  using ReturnType = hastings::Symbolic;
};

template <class Number, int Size>
struct hastings::detail::FieldTraits<Eigen::Matrix<Number, Size, 1>> {
  using Element = Number;
  template <class Other>
  using Rebind = Eigen::Matrix<Other, Size, 1>;
  static constexpr std::optional<std::size_t> fixed_size =
      Size == Eigen::Dynamic ? std::nullopt : std::optional{static_cast<std::size_t>(Size)};
};

namespace hastings {

namespace detail {

/// `for_each_entry(visit)` calls `visit(row, column, value)` for each entry of `source`, about `entry_count` times.
template <class Source, class ForEachEntry>
Matrix convert_entries(const Source& source, Eigen::Index entry_count, const ForEachEntry& for_each_entry) {
  using Scalar = typename Source::Scalar;
  Matrix result(static_cast<std::size_t>(source.rows()), static_cast<std::size_t>(source.cols()));
  if constexpr (std::floating_point<Scalar>) {
    std::vector<PointId> rows;
    std::vector<PointId> columns;
    std::vector<double> values;
    rows.reserve(static_cast<std::size_t>(entry_count));
    columns.reserve(rows.capacity());
    values.reserve(rows.capacity());
    for_each_entry([&](Eigen::Index row, Eigen::Index column, Scalar value) {
      if (value != 0) {
        rows.push_back(static_cast<PointId>(row));
        columns.push_back(static_cast<PointId>(column));
        values.push_back(static_cast<double>(value));
      }
    });
    result = convert_float_entries(result.row_count, result.column_count,
                                   {rows, columns, values, std::same_as<Scalar, float>});
  } else {
    for_each_entry([&](Eigen::Index row, Eigen::Index column, const Scalar& value) {
      result.add_entry(static_cast<std::size_t>(row), static_cast<std::size_t>(column), to_rational(value));
    });
  }
  return result;
}

}  // namespace detail

template <class Derived>
Matrix to_matrix(const Eigen::DenseBase<Derived>& dense) {
  const auto& values = dense.derived().eval();
  return detail::convert_entries(values, values.size(), [&](const auto& visit) {
    for (Eigen::Index row = 0; row < values.rows(); ++row) {
      for (Eigen::Index column = 0; column < values.cols(); ++column) {
        visit(row, column, values(row, column));
      }
    }
  });
}

template <class Derived>
Matrix to_matrix(const Eigen::SparseMatrixBase<Derived>& sparse) {
  using RowMajorMatrix = Eigen::SparseMatrix<typename Derived::Scalar, Eigen::RowMajor>;
  // This copies `sparse` only if it has another type.
  const RowMajorMatrix& row_major = sparse.derived();
  return detail::convert_entries(row_major, row_major.nonZeros(), [&](const auto& visit) {
    for (Eigen::Index row = 0; row < row_major.rows(); ++row) {
      for (typename RowMajorMatrix::InnerIterator entry{row_major, row}; entry; ++entry) {
        visit(row, entry.col(), entry.value());
      }
    }
  });
}

/// `dense` must have one row or one column.
template <class Derived>
RoundedVector to_vector(const Eigen::DenseBase<Derived>& dense) {
  return RoundedVector{to_matrix(dense)};
}

/// `sparse` must have one row or one column.
template <class Derived>
RoundedVector to_vector(const Eigen::SparseMatrixBase<Derived>& sparse) {
  return RoundedVector{to_matrix(sparse)};
}

}  // namespace hastings
