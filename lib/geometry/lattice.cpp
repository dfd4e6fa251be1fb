#include "lattice.hpp"

#include <algorithm>

#include "exact/work_budget.hpp"
#include "projection.hpp"

namespace hastings {
namespace {

/// The nearest integer to `root` in `direction`, which is 1 or -1. It differs from `root` if `is_strict`.
[[gnu::noinline]] Rational round_bound(const Rational& root, bool is_strict, int direction) {
  return (direction > 0) == is_strict ? floor(root) + (is_strict ? 1 : 0) : ceil(root) - (is_strict ? 1 : 0);
}

}  // namespace

struct Lattice::Traversal {
  std::size_t step_count = 0;
  std::size_t visit_count = 0;
  std::size_t first_changed_level = 0;
};

[[gnu::always_inline]] inline std::optional<std::int64_t> Lattice::Bound::compute_word_root(const Point& point) const {
  std::optional<std::int64_t> sum = root.get_constant().to_integer();
  for (const auto& [variable, coefficient] : root.get_terms()) {
    const std::optional<std::int64_t> scale = coefficient.to_integer();
    const std::optional<std::int64_t> value = point[variable].to_integer();
    std::int64_t term = 0;
    if (!sum || !scale || !value || __builtin_mul_overflow(*scale, *value, &term) ||
        __builtin_add_overflow(*sum, term, &*sum)) {
      return std::nullopt;
    }
  }
  return sum;
}

[[gnu::always_inline]] inline Rational Lattice::Bound::compute_integer(const Point& point, int direction) const {
  if (const std::optional<std::int64_t> word = compute_word_root(point); word && !is_strict) {
    return *word;
  }
  return round_bound(root(point), is_strict, direction);
}

void Lattice::Level::add_constraint(const Constraint& constraint, std::size_t variable) {
  const int sign = constraint.form.get_coefficient(variable).get_sign();
  for (const int direction : {1, -1}) {
    if (sign == direction || (sign != 0 && constraint.is_equality())) {
      Bound bound{constraint.form.solve_for_variable(variable), constraint.is_strict()};
      // With integer coefficients, the rounding is the same at each point.
      if (std::ranges::all_of(bound.root.get_terms(), &Rational::is_integer, &Affine::Term::coefficient)) {
        const Rational constant = bound.root.get_constant();
        bound = {bound.root + (round_bound(constant, bound.is_strict, direction) - constant), false};
      }
      (direction > 0 ? lower_bounds : upper_bounds).push_back(std::move(bound));
    }
  }
}

inline std::pair<Rational, Rational> Lattice::Level::compute_range(const Point& point) const {
  const auto compute_endpoint = [&](const std::vector<Bound>& bounds, int direction) {
    Rational endpoint = bounds.empty() ? 0 : bounds.front().compute_integer(point, direction);
    for (std::size_t i = 1; i < bounds.size(); ++i) {
      if (Rational value = bounds[i].compute_integer(point, direction); (value > endpoint) == (direction > 0)) {
        endpoint = std::move(value);
      }
    }
    return endpoint;
  };
  return {compute_endpoint(lower_bounds, 1), compute_endpoint(upper_bounds, -1)};
}

Lattice::Lattice(const Region& region, std::vector<std::size_t> coordinates)
    : region_{region}, coordinates_{std::move(coordinates)}, levels_(coordinates_.size()) {
  if (coordinates_.empty()) {
    return;
  }
  Region projection = region;
  for (std::size_t i = region.size(); i-- > 0;) {
    if (std::ranges::find(coordinates_, i) == coordinates_.end()) {
      projection = eliminate_variable(projection, i);
    }
  }
  for (std::size_t level = coordinates_.size(); level-- > 0;) {
    for (const Constraint& constraint : projection.get_constraints()) {
      levels_[level].add_constraint(constraint, coordinates_[level]);
    }
    projection = eliminate_variable(projection, coordinates_[level]);
  }
}

void Lattice::validate_point_count(const limits::Limit& limit) const {
  Rational box_point_count = 1;
  bool is_bounded = true;
  std::size_t last_free_level = 0;
  for (std::size_t level = 0; level < coordinates_.size(); ++level) {
    if (region_.get_flat().is_free(coordinates_[level])) {
      const auto& [lower, upper] = region_.get_bounds(coordinates_[level]);
      const Rational endpoint_count = lower.is_open() || upper.is_open() ? 0 : 1;
      box_point_count *= std::max(floor(upper.value) - floor(lower.value) + endpoint_count, Rational{1});
      is_bounded = is_bounded && lower.is_bounded() && upper.is_bounded();
      last_free_level = level;
    }
  }
  if (is_bounded && box_point_count > limit.max_count) {
    if (region_.get_non_axis_aligned_faces().empty()) {
      limit.throw_input_error();
    }
    Point point(region_.size());
    Rational point_count;
    count_points(limit, 0, last_free_level, point, point_count);
  }
}

double Lattice::estimate_point_count() const {
  Point point(region_.size());
  double point_count = 1;
  for (std::size_t level = 0; level < coordinates_.size(); ++level) {
    const auto [lower, upper] = levels_[level].compute_range(point);
    point_count *= std::max((upper - lower + 1).to_double(), 1.0);
    point[coordinates_[level]] = floor((lower + upper) / 2);
  }
  return point_count;
}

void Lattice::count_points(const limits::Limit& limit, std::size_t level, std::size_t last_level, Point& point,
                           Rational& point_count) const {
  charge_work(50);
  Rational& value = point[coordinates_[level]];
  const auto [lower, upper] = levels_[level].compute_range(point);
  // An empty range also counts as one step.
  const Rational range_size = std::max(upper - lower + 1, Rational{1});
  point_count += level == last_level || upper < lower ? range_size : 0;
  if (point_count > limit.max_count || range_size > limit.max_count) {
    limit.throw_input_error();
  }
  for (value = lower; level < last_level && value <= upper; value += 1) {
    count_points(limit, level + 1, last_level, point, point_count);
  }
}

template <class Callback>
bool Lattice::traverse_level(std::size_t level, Point& point, const Callback& visit, Traversal& traversal) const {
  const auto visit_point = [&] {
    constexpr std::size_t visits_per_timeout_check = 1024;
    if (++traversal.visit_count % visits_per_timeout_check == 0) {
      throw_if_task_stopped();
    }
    return visit(std::exchange(traversal.first_changed_level, levels_.size()));
  };
  if (level == levels_.size()) {
    return visit_point();
  }
  const auto [lower, upper] = levels_[level].compute_range(point);
  if (upper < lower) {
    return true;
  }
  const std::optional<std::int64_t> first = lower.to_integer();
  const std::optional<std::int64_t> last = upper.to_integer();
  const std::int64_t step_count =
      first && last ? *last - *first : (upper - lower).to_integer().value_or(limits::states.max_count);
  traversal.step_count += static_cast<std::size_t>(step_count);
  limits::states.validate_count(traversal.step_count + 1);
  for (std::int64_t step = 0; step <= step_count; ++step) {
    point[coordinates_[level]] = first ? Rational{*first + step} : lower + step;
    traversal.first_changed_level = std::min(traversal.first_changed_level, level);
    if (!(level + 1 == levels_.size() ? visit_point() : traverse_level(level + 1, point, visit, traversal))) {
      return false;
    }
  }
  return true;
}

void Lattice::for_each_point(Point& point, const std::function<void()>& visit, std::size_t fixed_count) const {
  for (std::size_t level = 0; level < fixed_count; ++level) {
    const Rational& value = point[coordinates_[level]];
    const auto satisfies_lower = [&](const Bound& bound) { return bound.compute_integer(point, 1) <= value; };
    const auto satisfies_upper = [&](const Bound& bound) { return value <= bound.compute_integer(point, -1); };
    if (!std::ranges::all_of(levels_[level].lower_bounds, satisfies_lower) ||
        !std::ranges::all_of(levels_[level].upper_bounds, satisfies_upper)) {
      return;
    }
  }
  Traversal traversal;
  const auto visit_and_continue = [&](std::size_t /*first_changed_level*/) {
    visit();
    return true;
  };
  traverse_level(fixed_count, point, visit_and_continue, traversal);
}

bool Lattice::traverse_points(Point& point, const Visitor& visit) const {
  Traversal traversal;
  return traverse_level(0, point, visit, traversal);
}

Region Lattice::get_section(const Point& point) const {
  std::vector<Constraint> equations;
  equations.reserve(coordinates_.size());
  for (const std::size_t i : coordinates_) {
    equations.push_back(Constraint::make_equality(Affine::make_variable(i) - point[i]));
  }
  return region_.intersect_with(equations).value();
}

Box get_declared_ranges(const Space& space) {
  Box box(space.size());
  for (const std::size_t i : space.get_finite_coordinates()) {
    box[i] = Interval::closed(space.get_coordinate(i).first, space.get_coordinate(i).last);
  }
  return box;
}

}  // namespace hastings
