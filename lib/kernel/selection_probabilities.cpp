// The maximum of a sum of functions on disjoint coordinates is the sum of their maxima. So the moves are grouped by the
// coordinates that their selection reads, and only groups without a rational maximum are overlaid together.
#include "selection_probabilities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <hastings/measure/builders.hpp>

#include "geometry/lattice.hpp"
#include "geometry/notation.hpp"
#include "geometry/projection.hpp"
#include "move_blocks.hpp"

namespace hastings {
namespace {

/// The selection probability of `selection` at each of its states, as summands.
Pieces build_selection_pieces(const Space& space, const MoveDescription& selection) {
  const Set from{space, selection.from};
  if (space.is_finite()) {
    return with_density(from, selection.probability).get_pieces();
  }
  PiecesBuilder builder{space};
  Point state(space.size());
  for (const Region& region : from.get_regions()) {
    if (const std::optional<Region> start = region.intersect_with(get_declared_ranges(space))) {
      const Lattice lattice{*start, space.get_finite_coordinates()};
      lattice.for_each_point(state, [&] {
        const Region section = lattice.get_section(state);
        builder.add_cell({section, restrict_to_region(section, selection.probability)});
      });
    }
  }
  return std::move(builder).build_pieces();
}

/// The sum of the probabilities of those `selections` that read only `subspace`, and at least one of its coordinates.
class SelectionSum {
 public:
  SelectionSum(const Space& space, const std::vector<MoveDescription>& selections, const CoordinateSet& coordinates)
      : subspace_{space, coordinates}, summands_{subspace_.get_space()} {
    PiecesBuilder builder{subspace_.get_space()};
    for (const MoveDescription& selection : selections) {
      if ((collect_used_coordinates(space, selection) & coordinates).any()) {
        builder.add_pieces(build_selection_pieces(subspace_.get_space(), MoveBlock{subspace_, selection, {}}.move));
      }
    }
    summands_ = std::move(builder).build_pieces();
  }

  /// Returns the maximum, and moves `state` to where it is attained. Returns nullopt unless the sum is piecewise
  /// constant.
  std::optional<Rational> find_maximum(Point& state) const {
    Rational maximum;
    if (summands_.cells.empty()) {
      const std::span<const Atom> atoms = summands_.atoms.get_atoms();
      if (const auto largest = std::ranges::max_element(atoms, {}, &Atom::value); largest != atoms.end()) {
        subspace_.assign_entries(summands_.atoms.get_point(*largest), state);
        maximum = largest->value;
      }
      return maximum;
    }
    const bool is_piecewise_constant = for_each_sum_cell([&](const Cell& cell) {
      if (cell.value.is_constant() && cell.value.get_constant() > maximum) {
        subspace_.assign_entries(find_simple_point(cell.region), state);
        maximum = cell.value.get_constant();
      }
      return cell.value.is_constant();
    });
    return is_piecewise_constant ? std::optional{maximum} : std::nullopt;
  }

  /// Fails, and moves `state` to the witness, if the sum exceeds `bound` somewhere.
  Verdict check_bound(const Rational& bound, Point& state) const {
    SignSearch search{subspace_.get_space(), Sign::positive};
    std::ignore = for_each_sum_cell([&](const Cell& cell) {
      return search.search_cell({cell.region, cell.value - bound});
    });
    if (search.get_witness()) {
      subspace_.assign_entries(search.get_witness()->point, state);
    }
    return search.make_verdict("");
  }

 private:
  [[nodiscard]] bool for_each_sum_cell(const CellVisitor& visit) const {
    std::vector<LayerPiece> pieces;
    for_each_piece(summands_, [&](const Cell& cell) {
      pieces.push_back({cell});
      return true;
    });
    return compute_overlay(Region::make_whole_space(subspace_.get_space().size()), std::move(pieces), {},
                           [&](const Region& region, std::span<const RankedValue> sum) {
                             return visit({region, sum[0].value});
                           });
  }

  Subspace subspace_;
  Pieces summands_;
};

/// Returns a state at which the probabilities of `selections` sum to more than 1.
std::optional<Point> find_excess_probability(const Space& space, const std::vector<MoveDescription>& selections) {
  Point state;
  for (std::size_t i = 0; i < space.size(); ++i) {
    state.emplace_back(space.get_coordinate(i).first);
  }
  Rational remainder = 1;
  std::vector<CoordinateSet> sets;
  for (const MoveDescription& selection : selections) {
    if (sets.emplace_back(collect_used_coordinates(space, selection)).none() &&
        Set{space, selection.from}.contains(state)) {
      remainder -= selection.probability(state).get_constant();
    }
  }
  std::vector<SelectionSum> varying_sums;
  CoordinateSet varying_coordinates;
  for (const CoordinateSet& component : merge_overlapping_sets(sets)) {
    SelectionSum sum{space, selections, component};
    if (const std::optional<Rational> maximum = sum.find_maximum(state)) {
      remainder -= *maximum;
    } else {
      varying_sums.push_back(std::move(sum));
      varying_coordinates |= component;
    }
  }
  const auto is_within_equal_share = [&](const SelectionSum& sum) {
    return sum.check_bound(remainder / varying_sums.size(), state).holds();
  };
  if (varying_sums.empty() || (varying_sums.size() > 1 && std::ranges::all_of(varying_sums, is_within_equal_share))) {
    return remainder.get_sign() < 0 ? std::optional{state} : std::nullopt;
  }
  const Verdict verdict = SelectionSum{space, selections, varying_coordinates}.check_bound(remainder, state);
  if (verdict.is_undecided()) {
    throw Undecidable{"could not prove that the moves' probabilities sum to at most 1: " + verdict.get_reason()};
  }
  return verdict.fails() ? std::optional{state} : std::nullopt;
}

[[noreturn]] void throw_excess_probability_error(const Space& state_space, const std::vector<MoveDescription>& moves,
                                                 const Point& state) {
  Rational sum;
  std::vector<const MoveDescription*> applicable_moves;
  for (const MoveDescription& move : moves) {
    if (Set{state_space, move.from}.contains(state)) {
      sum += move.probability(state).get_constant();
      applicable_moves.push_back(&move);
    }
  }
  throw MoveFormulaError{
      applicable_moves.back()->origin.get_key_location("probability"),
      fmt::format(
          "probability: {} {} at {}, which is more than 1{}",
          applicable_moves.size() == 1 ? "it is" : fmt::format("those of {} moves sum to", applicable_moves.size()),
          sum.to_string(), format_point(state_space, state),
          applicable_moves.size() == 1 ? "" : "; the default probability of a move is 1")};
}

}  // namespace

void validate_selection_probabilities(const Space& space, const std::vector<MoveDescription>& moves) {
  std::vector<MoveDescription> selections;
  Rational upper_bound;
  for (const MoveDescription& move : moves) {
    selections.push_back({.from = move.from, .probability = move.probability});
    upper_bound += move.probability.is_constant() ? abs(move.probability({}).get_constant()) : 2;
  }
  if (const std::optional<Point> state = upper_bound <= 1 ? std::nullopt : find_excess_probability(space, selections)) {
    throw_excess_probability_error(space, moves, *state);
  }
}

}  // namespace hastings
