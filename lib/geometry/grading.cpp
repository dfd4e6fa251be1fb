#include "grading.hpp"

#include <algorithm>

#include "numeric/factored_value.hpp"

namespace hastings {
namespace {

/// A part is at most this many times as wide as its distance from a root.
constexpr int max_width_ratio = 4;

std::size_t get_variable(const Region& region) { return region.get_flat().get_free_coordinates().at(0); }

/// `breakpoints` must be increasing, and in the interior of `remainder`.
std::vector<Region> split_at_breakpoints(Region remainder, std::span<const Rational> breakpoints) {
  std::vector<Region> parts;
  for (const Rational& breakpoint : breakpoints) {
    const Constraint half_line =
        Constraint::make_inequality(Affine::make_variable(get_variable(remainder)) - breakpoint, true);
    parts.push_back(remainder.intersect_with(half_line.make_complement()).value());
    remainder = remainder.intersect_with(half_line).value();
  }
  parts.push_back(std::move(remainder));
  return parts;
}

}  // namespace

void Grading::add_roots(const Value& value, std::size_t variable) {
  const numeric::FactoredValue factored{value};
  for (std::size_t index = 0; index < factored.get_factors().size(); ++index) {
    const std::vector<std::size_t> variables = factored.get_factors()[index].get_variables();
    if (std::ranges::count(variables, variable) == 0 || (variables.size() > 1 && !factored.is_denominator(index))) {
      continue;
    }
    // The same factor of x and of x' must give the same approximate roots.
    const Polynomial diagonal = factored.get_factors()[index].substitute_variables(
        [](std::size_t /*unused*/) { return Polynomial::make_variable(0); });
    for (const auto& [factor, multiplicity] : diagonal.compute_factorization().factors) {
      if (factors_.insert(factor).second) {
        std::ranges::move(numeric::find_roots(factor), std::back_inserter(roots_));
      }
    }
  }
}

void Grading::collect_breakpoints(const Rational& lower, const Rational& upper,
                                  std::vector<Rational>& breakpoints) const {
  const numeric::Root* nearest_root = nullptr;
  Rational min_distance = (upper - lower) / max_width_ratio;
  for (const numeric::Root& root : roots_) {
    const Rational distance = std::max({root.imaginary / max_width_ratio, lower - root.real, root.real - upper});
    if (distance < min_distance && !(distance.is_zero() && (root.real == lower || root.real == upper))) {
      nearest_root = &root;
      min_distance = distance;
    }
  }
  if (nearest_root == nullptr) {
    return;
  }
  // Split at the root, or near the endpoint closest to it. The tolerance keeps the denominator small.
  const Rational ideal_breakpoint = nearest_root->real < lower + min_distance   ? lower + 3 * min_distance
                                    : nearest_root->real > upper - min_distance ? upper - 3 * min_distance
                                                                                : nearest_root->real;
  const Rational breakpoint =
      find_simplest_fraction(ideal_breakpoint - min_distance / 4, ideal_breakpoint + min_distance / 4);
  collect_breakpoints(lower, breakpoint, breakpoints);
  breakpoints.push_back(breakpoint);
  collect_breakpoints(breakpoint, upper, breakpoints);
}

std::vector<Region> Grading::split_into_graded_mesh(const Region& region, int tail_ratio) const {
  const auto& [lower, upper] = region.get_bounds(get_variable(region));
  std::vector<Rational> coordinates;
  for (const End& end : {lower, upper}) {
    coordinates.insert(coordinates.end(), end.is_bounded() ? 1 : 0, end.value);
  }
  for (const auto& [real, imaginary] : roots_) {
    coordinates.insert(coordinates.end(), {real - imaginary, real + imaginary});
  }
  if (coordinates.empty()) {
    return {region};
  }
  const auto [min_coordinate, max_coordinate] = std::ranges::minmax(coordinates);
  const Rational tail_length = tail_ratio * (min_coordinate == max_coordinate ? 1 : max_coordinate - min_coordinate);
  const Rational mesh_lower =
      lower.is_bounded() ? lower.value
                         : find_simplest_fraction(min_coordinate - 2 * tail_length, min_coordinate - tail_length);
  const Rational mesh_upper =
      upper.is_bounded() ? upper.value
                         : find_simplest_fraction(max_coordinate + tail_length, max_coordinate + 2 * tail_length);
  std::vector<Rational> breakpoints(lower.is_bounded() ? 0 : 1, mesh_lower);
  collect_breakpoints(mesh_lower, mesh_upper, breakpoints);
  breakpoints.insert(breakpoints.end(), upper.is_bounded() ? 0 : 1, mesh_upper);
  return split_at_breakpoints(region, breakpoints);
}

std::vector<Region> Grading::bisect_region(const Region& region) const {
  const Interval& range = region.get_bounds(get_variable(region));
  Rational breakpoint = get_midpoint(range);
  if (range.lower.is_bounded() != range.upper.is_bounded() && !roots_.empty()) {
    const Rational& end = (range.lower.is_bounded() ? range.lower : range.upper).value;
    const Rational distance = abs(end - roots_.front().real);
    breakpoint = distance.is_zero()
                     ? breakpoint
                     : end + (breakpoint - end).get_sign() * find_simplest_fraction(3 * distance, 4 * distance);
  }
  return split_at_breakpoints(region, {&breakpoint, 1});
}

}  // namespace hastings
