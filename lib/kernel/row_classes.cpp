#include "row_classes.hpp"

#include <cmath>

namespace hastings {
namespace {

/// A constraint on (x, x'), as `state_form`(x) + `offset_form`(x' - x).
struct OffsetConstraint {
  OffsetConstraint(const Constraint& constraint, std::size_t state_size)
      : offset_form{constraint.form.get_constant()}, kind{constraint.kind} {
    for (const auto& [variable, coefficient] : constraint.form.get_terms()) {
      const Affine coordinate = Affine::make_variable(variable % state_size);
      state_form.add_scaled_form(coefficient, coordinate);
      offset_form.add_scaled_form(variable < state_size ? 0 : coefficient, coordinate);
    }
  }

  Affine state_form;
  Affine offset_form;
  Constraint::Kind kind;
};

/// The offsets x' - x that satisfy the translation-invariant constraints of `draws`.
Region compute_offset_region(const Region& draws) {
  const std::size_t state_size = draws.size() / 2;
  std::vector<Constraint> invariant_constraints;
  for (const Constraint& constraint : draws.get_constraints()) {
    if (OffsetConstraint parts{constraint, state_size}; parts.state_form.is_constant()) {
      invariant_constraints.push_back({std::move(parts.offset_form), parts.kind});
    }
  }
  return Region::make_whole_space(state_size).intersect_with(invariant_constraints).value();
}

/// An interval that contains each v such that `constraint` differs between v - 1 and v for one of `offsets`. Its
/// `state_form` must have exactly one term.
Interval compute_breaks(const OffsetConstraint& constraint, const Region& offsets) {
  const Rational& coefficient = constraint.state_form.get_terms().front().coefficient;
  auto [lower, upper] =
      offsets.compute_enclosure(offsets.get_flat().restrict_form((-1 / coefficient) * constraint.offset_form));
  // With the root r, x >= r and x < r change at ceil(r), and x > r and x <= r change at floor(r) + 1.
  const bool is_equality = constraint.kind == Constraint::Kind::zero;
  const bool changes_at_ceiling = (coefficient.get_sign() > 0) != (constraint.kind == Constraint::Kind::positive);
  lower.value = is_equality || changes_at_ceiling ? ceil(lower.value) : floor(lower.value) + 1;
  upper.value = is_equality || !changes_at_ceiling ? floor(upper.value) + 1 : ceil(upper.value);
  return {lower, upper};
}

/// Appends to `breaks`, for each coordinate, those of one region of draws.
void collect_breaks(const PointGrid& grid, const std::vector<Constraint>& start_constraints, const Region& draws,
                    const Box& fold_box, std::vector<std::vector<Interval>>& breaks) {
  const std::size_t state_size = breaks.size();
  const Region offsets = compute_offset_region(draws);
  std::vector<Constraint> constraints = draws.get_constraints();
  std::erase_if(constraints, [&](const Constraint& c) { return std::ranges::count(start_constraints, c) > 0; });
  for (std::size_t i = 0; i < state_size; ++i) {
    const Affine proposed = Affine::make_variable(state_size + i);
    const Interval range = Interval::closed(grid.get_coordinate(0, i), grid.get_coordinate(grid.size() - 1, i));
    std::ranges::move(Constraint::make_bounds(proposed, range), std::back_inserter(constraints));
    // A fold commutes with translations only in the interior of its box.
    const auto compute_fold_breaks = [&](const Affine& distance) {
      return compute_breaks({Constraint::make_inequality(distance, true), state_size}, offsets);
    };
    const auto& [lower, upper] = fold_box[state_size + i];
    if (lower.is_bounded()) {
      breaks[i].push_back({{}, compute_fold_breaks(proposed - lower.value).upper});
    }
    if (upper.is_bounded()) {
      breaks[i].push_back({compute_fold_breaks(upper.value - proposed).lower, {}});
    }
  }
  for (const Constraint& constraint : constraints) {
    const OffsetConstraint parts{constraint, state_size};
    const std::vector<Affine::Term>& terms = parts.state_form.get_terms();
    for (const Affine::Term& term : terms) {
      breaks[term.variable].push_back(terms.size() == 1 ? compute_breaks(parts, offsets) : Interval{});
    }
  }
}

/// The integers of the closure of `range` within [`first`, `last`]. An empty result has first > last.
std::pair<std::int64_t, std::int64_t> clamp_integer_range(const Interval& range, std::int64_t first,
                                                          std::int64_t last) {
  const Rational lower = range.lower.is_bounded() ? std::max<Rational>(ceil(range.lower.value), first) : first;
  const Rational upper = range.upper.is_bounded() ? std::min<Rational>(floor(range.upper.value), last) : last;
  return lower <= upper ? std::pair{lower.to_integer().value(), upper.to_integer().value()} : std::pair{last + 1, last};
}

}  // namespace

double bound_draw_count(const Region& draws) {
  const std::size_t state_size = draws.size() / 2;
  const Region offsets = compute_offset_region(draws);
  double count = 1;
  for (const std::size_t i : draws.get_flat().get_free_coordinates()) {
    const Interval range = i < state_size ? draws.get_bounds(i) : offsets.compute_enclosure(i - state_size);
    count *= range.is_bounded() ? floor(range.upper.value - range.lower.value).to_double() + 1 : HUGE_VAL;
  }
  return count;
}

RowClasses::RowClasses(const PointGrid& grid, const Region& start, std::span<const Region> draws, const Box& fold_box,
                       const CoordinateSet& formula_coordinates) {
  const std::vector<Constraint> start_constraints = start.get_constraints();
  std::vector<std::vector<Interval>> breaks(start.size());
  for (const Region& region : draws) {
    collect_breaks(grid, start_constraints, region, fold_box, breaks);
  }
  for (std::size_t i = 0; i < start.size(); ++i) {
    const auto [first, last] = clamp_integer_range(start.compute_enclosure(i), grid.get_coordinate(0, i),
                                                   grid.get_coordinate(grid.size() - 1, i));
    if (first < last) {
      add_coordinate(i, first, last, formula_coordinates[i] ? std::vector{Interval{}} : breaks[i]);
    }
  }
}

void RowClasses::add_coordinate(std::size_t coordinate_index, std::int64_t first, std::int64_t last,
                                const std::vector<Interval>& breaks) {
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
  ranges.reserve(breaks.size());
  for (const Interval& range : breaks) {
    ranges.push_back(clamp_integer_range(range, first + 1, last));
  }
  std::ranges::sort(ranges);
  std::size_t break_count = 0;
  std::int64_t last_break = first;
  for (const auto& [lower, upper] : ranges) {
    if (const std::int64_t first_break = std::max(lower, last_break + 1); first_break <= upper) {
      break_ranges_.push_back({coordinate_index, first_break, upper - first_break + 1, class_count_});
      break_count += static_cast<std::size_t>(upper - first_break + 1);
      last_break = upper;
    }
  }
  class_count_ *= break_count + 1;
}

}  // namespace hastings
