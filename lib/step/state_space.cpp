#include <algorithm>
#include <cmath>
#include <functional>
#include <hastings/detail/random/real_argument.hpp>
#include <hastings/detail/step/state_space.hpp>
#include <numeric>
#include <span>

namespace hastings {
namespace {

constexpr double simplex_sum_tolerance = 1e-9;

/// Whether `value` satisfies the bound `end`, which is a lower bound if `is_lower`.
bool satisfies_bound(double value, const End& end, bool is_lower) {
  if (!end.is_bounded()) {
    return true;
  }
  const std::partial_ordering order = compare_exactly(value, end.value);
  return std::is_eq(order) ? !end.is_open() : std::is_gt(order) == is_lower;
}

bool contains_reals(const StateBlock& block, std::span<const double> values) {
  if (block.kind == StateBlock::Kind::simplex) {
    return std::ranges::all_of(values, [](double value) { return value > 0; }) &&
           std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) <= simplex_sum_tolerance;
  }
  const auto is_in_range = [&](double value) {
    return std::isfinite(value) && satisfies_bound(value, block.range.lower, true) &&
           satisfies_bound(value, block.range.upper, false);
  };
  return std::ranges::all_of(values, is_in_range) &&
         (block.kind != StateBlock::Kind::ordered ||
          std::ranges::adjacent_find(values, std::greater_equal{}) == values.end());
}

}  // namespace

bool StateSpace::contains(const FlatState<double>& state) const {
  if (!state.component || *state.component >= components.size()) {
    return false;
  }
  std::span<const std::int64_t> integers = state.integers;
  std::span<const double> reals = state.reals;
  for (const StateBlock& block : components[*state.component]) {
    if (block.kind == StateBlock::Kind::integer) {
      if (integers.size() < block.size || !std::ranges::all_of(integers.first(block.size), [&](std::int64_t value) {
            return block.range.contains(value);
          })) {
        return false;
      }
      integers = integers.subspan(block.size);
    } else {
      if (reals.size() < block.size || !contains_reals(block, reals.first(block.size))) {
        return false;
      }
      reals = reals.subspan(block.size);
    }
  }
  return integers.empty() && reals.empty();
}

void list_coordinates(const StateSpace& space, const FlatState<double>& state, std::vector<double>& coordinates) {
  coordinates.clear();
  auto integer = state.integers.begin();
  auto real = state.reals.begin();
  const auto append_values = [&](auto& next, auto end, std::size_t count) {
    for (; count > 0 && next != end; --count) {
      coordinates.push_back(static_cast<double>(*next++));
    }
  };
  if (state.component && *state.component < space.components.size()) {
    for (const StateBlock& block : space.components[*state.component]) {
      if (block.kind == StateBlock::Kind::integer) {
        append_values(integer, state.integers.end(), block.size);
      } else {
        append_values(real, state.reals.end(), block.size);
      }
    }
  }
  append_values(integer, state.integers.end(), state.integers.size());
  append_values(real, state.reals.end(), state.reals.size());
}

}  // namespace hastings
