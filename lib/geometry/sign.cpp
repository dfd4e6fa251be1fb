#include <algorithm>
#include <deque>
#include <hastings/detail/geometry/sign.hpp>

#include "numeric/numeric_value.hpp"
#include "projection.hpp"
#include "simplex.hpp"

namespace hastings {
namespace {

constexpr std::size_t search_budget = 6'000;
/// The budget for searches that only simplify a result.
constexpr std::size_t simplification_budget = 60;
constexpr std::size_t initial_attempt_count = 4;
constexpr std::size_t max_attempt_count = 400;
/// Budgets are reduced proportionally for values whose evaluation cost exceeds this.
constexpr std::size_t reference_cost = 200;

/// A value whose leaves are 1 where `value` has `sign`, and 0 elsewhere.
Value make_sign_indicator(const Value& value, Sign sign) {
  return value.map_leaves([&](const Value& leaf) -> Value {
    if (leaf.is_undefined() || sign == Sign::undefined) {
      return leaf.is_undefined() && sign == Sign::undefined ? 1 : 0;
    }
    if (sign == Sign::non_zero) {
      return leaf.is_zero() ? 0 : 1;
    }
    return select_if_negative(sign == Sign::negative ? leaf : -leaf, 1, 0);
  });
}

struct PointSearchResult {
  /// Only the indicator's own variables are set.
  std::optional<Point> point;
  bool is_decided = true;
};

/// Searches breadth first for an interior point of `region` in whose neighborhood `indicator` is 1.
PointSearchResult find_indicator_point(const Region& region, const Value& indicator, std::size_t budget) {
  if (indicator.is_zero()) {
    return {};
  }
  for (std::size_t attempt = 0; attempt < initial_attempt_count; ++attempt) {
    if (Point point = find_simple_point(region, attempt); indicator.resolve_branches_at(point) == 1) {
      return {std::move(point)};
    }
  }
  // A Bernstein form has many more terms than the polynomial when it has many variables.
  const std::size_t variable_count = indicator.get_variables().size();
  budget = budget * reference_cost /
           std::max(estimate_evaluation_cost(indicator) * (1 + variable_count * variable_count * variable_count / 16),
                    reference_cost);
  const auto tiles = SimplexProduct::tile_region(region, indicator.get_variables(), budget);
  if (!tiles) {
    return {std::nullopt, false};
  }
  std::deque<std::pair<SimplexProduct, Value>> queue;
  for (const SimplexProduct& tile : *tiles) {
    queue.emplace_back(tile, indicator);
  }
  for (; !queue.empty() && budget > 0; queue.pop_front(), --budget) {
    const SimplexProduct& tile = queue.front().first;
    const Value unresolved_indicator =
        queue.front().second.resolve_branches([&](const Polynomial& test) { return tile.compute_sign(test); });
    if (unresolved_indicator.is_zero()) {
      continue;
    }
    if (Point center = tile.get_center(region.size()); indicator.resolve_branches_at(center) == 1) {
      return {std::move(center)};
    }
    auto [first, second] = tile.bisect_longest_edge(
        unresolved_indicator.is_constant() ? indicator.get_variables() : unresolved_indicator.get_variables());
    queue.emplace_back(std::move(first), unresolved_indicator);
    queue.emplace_back(std::move(second), unresolved_indicator);
  }
  for (const SimplexProduct& tile :
       std::span{*tiles}.first(queue.empty() ? 0 : std::min(tiles->size(), initial_attempt_count))) {
    for (Point& point : tile.get_near_corner_points(region.size())) {
      if (indicator.resolve_branches_at(point) == 1) {
        return {std::move(point)};
      }
    }
  }
  return {std::nullopt, queue.empty()};
}

bool is_provably_zero(const Region& region, const Value& indicator) {
  const PointSearchResult search_result = find_indicator_point(region, indicator, simplification_budget);
  return !search_result.point && search_result.is_decided;
}

/// A subregion around `point` on which `indicator` is provably 1: `region` itself, or its intersection with a box.
std::optional<Region> find_neighborhood(const Region& region, const Value& indicator, const Point& point) {
  if (is_provably_zero(region, 1 - indicator)) {
    return region;
  }
  Rational radius = 1;
  for (std::size_t attempt = 0; attempt < max_attempt_count; ++attempt, radius /= attempt < 8 ? 2 : 16) {
    Box box(region.size());
    for (const std::size_t i : indicator.get_variables()) {
      box[i] = Interval::open(find_simplest_fraction(point[i] - radius, point[i] - radius / 2),
                              find_simplest_fraction(point[i] + radius / 2, point[i] + radius));
    }
    const SimplexProduct tile =
        SimplexProduct::tile_region(Region::make_whole_space(box.size()).intersect_with(box).value(),
                                    indicator.get_variables(), 1)
            .value()
            .front();
    if (indicator.resolve_branches([&](const Polynomial& test) { return tile.compute_sign(test); }) == 1) {
      return region.intersect_with(box);
    }
  }
  return std::nullopt;
}

}  // namespace

bool has_sign(const Value& value, Sign sign) {
  const int actual_sign = value.get_constant().get_sign();
  return sign == Sign::undefined  ? value.is_undefined()
         : sign == Sign::non_zero ? actual_sign != 0
                                  : actual_sign == (sign == Sign::positive ? 1 : -1);
}

SignSearchResult find_sign(const Cell& cell, Sign sign, const std::function<bool(const Point&)>& is_excluded) {
  SignSearchResult result;
  const Cell indicator_cell{cell.region, make_sign_indicator(cell.value, sign)};
  if (indicator_cell.value.is_zero()) {
    return result;
  }
  for (const auto& [part, indicator] :
       split_at_branches(indicator_cell, Resolution::make_almost_everywhere(cell.region.get_flat()))) {
    std::optional<Region> region;
    if (indicator == 1) {
      region = part;
    } else if (const PointSearchResult search_result = find_indicator_point(part, indicator, search_budget);
               search_result.point) {
      region = find_neighborhood(part, indicator, *search_result.point);
    } else if (search_result.is_decided) {
      continue;
    }
    // The sign holds only almost everywhere on the region, so the simplest point may be a zero or a pole.
    for (std::size_t attempt = 0; region && attempt < max_attempt_count; ++attempt) {
      if (Point point = find_simple_point(*region, attempt);
          has_sign(cell.value(point), sign) && !(is_excluded && is_excluded(point))) {
        return {SignSearchResult::Occurrence{std::move(*region), std::move(point)}, true};
      }
    }
    result.is_decided = false;
  }
  return result;
}

Value prune_dead_branches(const Cell& cell) {
  return cell.value.resolve_branches([&](const Polynomial& test) {
    const Value negative_indicator = Value::make_branch(test, 1, 0);
    return is_provably_zero(cell.region, negative_indicator)       ? 1
           : is_provably_zero(cell.region, 1 - negative_indicator) ? -1
                                                                   : 0;
  });
}

}  // namespace hastings
