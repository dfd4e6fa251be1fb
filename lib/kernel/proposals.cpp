#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/kernel/proposals.hpp>
#include <hastings/measure/builders.hpp>
#include <hastings/measure/derivative.hpp>
#include <limits>
#include <map>

#include "exact/parallel.hpp"
#include "geometry/notation.hpp"
#include "measure/rounded_matrix.hpp"

namespace hastings {
namespace {

bool is_near_one(const Rational& sum, const Rational& tolerance) { return sum == 1 || abs(sum - 1) <= tolerance; }

[[noreturn]] void throw_row_sum_error(const Space& space, const AtomTable& matrix, PointId row,
                                      const Rational& tolerance, bool is_rounded) {
  const AtomTable columns = matrix.transpose_table();
  bool are_columns_valid = true;
  for (PointId column = 0; column < matrix.get_points()->size() && are_columns_valid; ++column) {
    are_columns_valid = is_near_one(columns.compute_row_sum(column), tolerance);
  }
  const Rational sum = matrix.compute_row_sum(row);
  throw InputError{fmt::format("row {} ({}) sums to {}, not 1{}", row + 1,
                               format_point(space, matrix.get_points()->get_point(row)),
                               is_rounded ? fmt::format("{:.15g}", sum.to_double()) : sum.to_string(),
                               are_columns_valid ? "; the columns sum to 1, so transpose the matrix" : "")};
}

/// What floating-point arithmetic proves about a row.
struct RowBounds {
  bool is_sum_valid = false;
  bool has_positive_remainder = false;
};

RowBounds bound_row(std::span<const Atom> row, double tolerance) {
  double diagonal = 0;
  double off_diagonal_sum = 0;
  for (const Atom& entry : row) {
    // An entry that underflows is covered by the margin.
    const double value = approximate_value(entry.value);
    (entry.from == entry.to ? diagonal : off_diagonal_sum) += std::isnan(value) ? entry.value.to_double() : value;
  }
  const double margin = static_cast<double>(row.size() + 8) * std::numeric_limits<double>::epsilon();
  return {std::abs(off_diagonal_sum + diagonal - 1) < tolerance - margin,
          diagonal > 0 && off_diagonal_sum < 1 - margin};
}

/// Validates the sums of `rows`. Returns the off-diagonal sum of each row that needs rescaling.
std::vector<Atom> validate_row_block(const Space& space, const AtomTable& matrix, const IndexBlock& rows,
                                     const Rational& tolerance, bool is_rounded) {
  const double rounded_tolerance = tolerance.to_double();
  std::vector<Atom> off_diagonal_sums;
  for (auto row = static_cast<PointId>(rows.begin); row < rows.end; ++row) {
    const RowBounds bounds = is_rounded ? bound_row(matrix.get_row(row), rounded_tolerance) : RowBounds{};
    if (bounds.is_sum_valid && bounds.has_positive_remainder) {
      continue;
    }
    Rational sum = matrix.compute_row_sum(row);
    if (sum == 1) {
      continue;
    }
    if (!bounds.is_sum_valid && !is_near_one(sum, tolerance)) {
      throw_row_sum_error(space, matrix, row, tolerance, is_rounded);
    }
    const Rational* diagonal = matrix.find_value(row, row);
    if (diagonal != nullptr) {
      sum -= *diagonal;
    }
    if (needs_rescaling(sum, diagonal != nullptr && !diagonal->is_zero())) {
      off_diagonal_sums.push_back({row, 0, std::move(sum)});
    }
  }
  return off_diagonal_sums;
}

std::vector<Atom> validate_rows(const Space& space, const AtomTable& matrix, const Rational& tolerance,
                                bool is_rounded) {
  const BlockPartition blocks{matrix.get_points()->size(), matrix.get_atoms().size()};
  std::vector<std::vector<Atom>> block_sums(blocks.size());
  for_each_block(blocks, [&](const IndexBlock& rows) {
    block_sums[rows.index] = validate_row_block(space, matrix, rows, tolerance, is_rounded);
  });
  std::vector<Atom> off_diagonal_sums;
  for (std::vector<Atom>& sums : block_sums) {
    std::ranges::move(sums, std::back_inserter(off_diagonal_sums));
  }
  return off_diagonal_sums;
}

/// Makes the off-diagonal entries of `row`, whose sum is `sum`, sum to 1. If a relative change of `max_change` in the
/// largest one suffices, only that one changes, which avoids a division of big integers for each entry.
void normalize_row(std::span<Atom> row, const Rational& sum, double max_change) {
  const auto get_off_diagonal_value = [](const Atom& entry) {
    return entry.from == entry.to ? 0 : approximate_value(entry.value);
  };
  Atom& max_entry = *std::ranges::max_element(row, {}, get_off_diagonal_value);
  if (const Rational deficit = 1 - sum;
      std::abs(approximate_value(deficit)) < max_change * get_off_diagonal_value(max_entry)) {
    max_entry.value += deficit;
    return;
  }
  for (Atom& entry : row) {
    entry.value /= sum;
  }
}

AtomTable normalize_rows(AtomTable matrix, std::span<const Atom> off_diagonal_sums, double max_change) {
  std::shared_ptr<const PointTable> points = matrix.get_points();
  std::vector<Atom> entries = std::move(matrix).release_atoms();
  auto row_end = entries.begin();
  for (const Atom& sum : off_diagonal_sums) {
    const auto is_in_row = [&](const Atom& entry) { return entry.from == sum.from; };
    const auto row_begin = std::find_if(row_end, entries.end(), is_in_row);
    row_end = std::find_if_not(row_begin, entries.end(), is_in_row);
    normalize_row({row_begin, row_end}, sum.value, max_change);
  }
  return {std::move(points), true, std::move(entries)};
}

/// Returns the first marginal's density at every state. The rank of each summand is that of its source flat.
Function compute_pointwise_marginal(const JointMeasure& joint) {
  const Space state_space = joint.space().get_state_space();
  PieceTableBuilder table{state_space};
  table.add_atoms(joint.get_pieces().atoms.compute_first_marginal());
  for (const Cell& cell : joint.get_pieces().cells) {
    PartialIntegral integral;
    integrate_out_pointwise(cell, state_space.size(), integral);
    if (!integral.divergent_regions.empty()) {
      throw InputError{"the joint measure has no conditional law: its first marginal is not sigma-finite"};
    }
    if (!integral.non_rational_summands.empty()) {
      throw Undecidable{
          "the conditional law of the joint measure has no exact form: its first marginal's density is not a ratio of "
          "polynomials"};
    }
    const Flat containing_flat = cell.region.get_flat().truncate_coordinates(state_space.size());
    for (Cell& summand : integral.exact_summands) {
      table.add_cell(std::move(summand), containing_flat);
    }
  }
  return {state_space, std::move(table).build_table()};
}

}  // namespace

Kernel matrix_kernel(const Space& space, Matrix probabilities) {
  double relative_error = probabilities.relative_error;
  const Rational tolerance = get_double_error() + Rational::from_double(relative_error);
  if (relative_error > 0) {  // a diagonal entry computed as 1 minus the off-diagonal sum can be slightly negative
    std::erase_if(probabilities.entries, [&](const Atom& entry) {
      return entry.from == entry.to && entry.value.get_sign() < 0 && -entry.value <= tolerance;
    });
  }
  AtomTable matrix = discrete_joint(space, std::move(probabilities)).get_pieces().atoms;
  if (const std::vector<Atom> sums = validate_rows(space, matrix, tolerance, relative_error > 0); !sums.empty()) {
    const double max_change = matrix.get_atoms().size() < min_float_path_entry_count ? 0 : relative_error / 2;
    matrix = normalize_rows(std::move(matrix), sums, max_change);
    relative_error += tolerance.to_double();
  }
  return {space, {Move::from_pieces(space.pairs(), {std::move(matrix), {}})}, relative_error};
}

Kernel matrix_kernel(Matrix probabilities) {
  const Space space = make_finite_space(probabilities.row_count);
  return matrix_kernel(space, std::move(probabilities));
}

Kernel independent_proposal(const Measure& law) {
  const Amount mass = law.total_mass();
  if (mass.is_infinite() || mass.exact() > 1 + Rational::from_double(law.get_relative_error())) {
    throw InputError{"independent_proposal: law must have total mass at most 1, got " + mass.to_string()};
  }
  const JointMeasure densities = product(lebesgue(Set{law.space()}), mass.exact() > 1 ? normalised(law) : law);
  return {law.space(), {Move::from_pieces(densities.space(), densities.get_pieces())}, 2 * law.get_relative_error()};
}

Kernel conditional_kernel(const JointMeasure& joint) {
  return conditional_kernel(joint, Measure{joint.space().get_state_space()});
}

Kernel conditional_kernel(const JointMeasure& joint, const Measure& target) {
  const Space& pair_space = joint.space();
  const Function marginal = compute_pointwise_marginal(joint).apply_to_current();
  // A piece applies at x only if its first projection is the marginal's lowest-dimensional flat through x, and the
  // target has no flat of lower dimension through x.
  std::map<std::size_t, Pieces> pieces_by_start_dimension;
  pieces_by_start_dimension.emplace(0, Pieces{joint.get_pieces().atoms, {}});
  for (const Cell& cell : joint.get_pieces().cells) {
    const std::size_t start_dimension =
        cell.region.get_dimension() - cell.region.get_flat().get_fibre_dimension(pair_space.get_state_size());
    pieces_by_start_dimension.try_emplace(start_dimension, pair_space).first->second.cells.push_back(cell);
  }
  Move conditional_move;
  for (auto& [start_dimension, pieces] : pieces_by_start_dimension) {
    const Function weight{
        {marginal, target.get_support().apply_to_current()},
        [rank = start_dimension](std::span<const RankedValue> values) {
          const Value reciprocal = divide_densities({1, rank}, values[0]);
          return RankedValue{values[1].rank < rank ? select_if_zero(values[1].value, reciprocal, 0) : reciprocal, 0};
        }};
    for (const Transitions& part : Move::from_pieces(pair_space, std::move(pieces)).parts) {
      conditional_move.parts.push_back(part.multiply_by_weight(weight));
    }
  }
  return {pair_space.get_state_space(), {std::move(conditional_move)}, 2 * joint.get_relative_error()};
}

}  // namespace hastings
