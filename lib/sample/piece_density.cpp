#include "piece_density.hpp"

#include <hastings/geometry/set.hpp>

#include "expression/transforms.hpp"
#include "geometry/lattice.hpp"
#include "geometry/projection.hpp"
#include "set_move_draws.hpp"

namespace hastings {
namespace {

/// The polyhedron of the equations of `flat` and the linear conditions of `piece`.
std::optional<Region> find_enclosing_region(const StepModel& model, const TargetFlat& flat, const TargetPiece& piece) {
  const std::size_t size = model.space.size();
  std::vector<Constraint> constraints;
  std::ranges::transform(list_flat_equations(model, flat), std::back_inserter(constraints), Constraint::make_equality);
  for (const CompiledCondition& condition : piece.conditions) {
    const auto [difference, kind] = condition.get_condition();
    if (const std::optional<Affine> form = difference.to_affine(); form && kind != Condition::Kind::non_zero) {
      const Affine state_form = form->rename_variables([&](std::size_t index) { return index - size; });
      constraints.push_back(kind == Condition::Kind::zero
                                ? Constraint::make_equality(state_form)
                                : Constraint::make_inequality(state_form, kind == Condition::Kind::positive));
    }
  }
  const std::optional<Region> region = Region::make_whole_space(size).intersect_with(constraints);
  return region ? region->intersect_with(get_declared_ranges(model.space)) : std::nullopt;
}

}  // namespace

std::optional<PieceDensity> PieceDensity::create_density(const StepModel& model, const TargetFlat& flat,
                                                         const TargetPiece& piece) {
  const std::optional<Region> region = find_enclosing_region(model, flat, piece);
  if (!region) {
    return std::nullopt;
  }
  StateComponent blocks;
  for (const std::size_t index : flat.free_coordinates) {
    if (!region->get_flat().is_free(index)) {
      return std::nullopt;
    }
    blocks.push_back({StateBlock::Kind::real, 1, region->get_bounds(index)});
  }
  std::vector<std::size_t> integer_coordinates;
  for (const std::size_t index : model.finite_coordinates) {
    if (region->get_flat().is_free(index)) {
      const auto& [lower, upper] = region->get_bounds(index);
      const Rational first = -floor(-lower.value);
      const Rational last = floor(upper.value);
      if (first > last) {
        return std::nullopt;
      }
      blocks.push_back({StateBlock::Kind::integer, 1, Interval::closed(first, last)});
      integer_coordinates.push_back(index);
    }
  }
  PieceDensity density{flat, piece, *region, blocks, std::move(integer_coordinates)};
  std::erase_if(density.integer_assignments_, [&](const Assignment& assignment) {
    return !model.space.get_coordinate(assignment.variable).is_finite();
  });
  return density;
}

PieceDensity::PieceDensity(const TargetFlat& flat, const TargetPiece& piece, const Region& region,
                           const StateComponent& blocks, std::vector<std::size_t> integer_coordinates)
    : flat_{&flat},
      piece_{&piece},
      size_{region.size()},
      region_{region},
      chart_{StateSpace{{blocks}}, 0},
      integer_coordinates_{std::move(integer_coordinates)},
      integer_assignments_{make_assignments(region.get_flat())},
      magnitude_{estimate_magnitude(piece.log_density.get_expression())},
      variables_(2 * size_) {
  for (const CompiledCondition& condition : piece.conditions) {
    condition_differences_.emplace_back(condition.get_condition().difference);
  }
}

std::vector<double> PieceDensity::find_interior_point(Random& random) const {
  const std::vector<double> values = to_doubles(find_simple_point(region_));
  FlatState<double> state;
  for (const std::size_t index : flat_->free_coordinates) {
    state.reals.push_back(values[index]);
  }
  for (const std::size_t index : integer_coordinates_) {
    state.integers.push_back(std::llround(values[index]));
  }
  std::vector<double> point(get_dimension());
  chart_.map_from_state(state, point, random);
  return point;
}

double PieceDensity::set_state(std::span<const double> point) {
  const double log_jacobian = chart_.map_to_state(point, chart_state_);
  const std::span<double> state = std::span{variables_}.last(size_);
  std::ranges::fill(state, 0);
  for (std::size_t i = 0; i < integer_coordinates_.size(); ++i) {
    state[integer_coordinates_[i]] = static_cast<double>(chart_state_.integers[i]);
  }
  // Rounding a value that is not an integer violates an equation of the piece.
  for (const auto& [index, formula] : integer_assignments_) {
    state[index] = std::round(formula(state));
  }
  for (std::size_t i = 0; i < chart_state_.reals.size(); ++i) {
    state[flat_->free_coordinates[i]] = chart_state_.reals[i];
  }
  return chart_state_.component ? log_jacobian : -HUGE_VAL;
}

void PieceDensity::set_dependent_reals() {
  for (const auto& [variable, value] : flat_->dependent_coordinates) {
    variables_[variable] = value.evaluate(variables_);
  }
}

double PieceDensity::evaluate_state() {
  // Below this, cancellation leaves an error of about 1e-3 at most.
  constexpr double max_relative_magnitude = 1e12;
  set_dependent_reals();
  if (!std::ranges::all_of(get_state(), [](double value) { return std::isfinite(value); }) ||
      !are_satisfied(piece_->conditions, variables_)) {
    return -HUGE_VAL;
  }
  const double log_density = piece_->log_density.evaluate(variables_);
  return magnitude_.evaluate(variables_) < max_relative_magnitude * (1 + std::abs(log_density)) ? log_density
                                                                                                : -HUGE_VAL;
}

double PieceDensity::compute_log_density(std::span<const double> point) {
  const double log_jacobian = set_state(point);
  const double sum = log_jacobian + evaluate_state();
  return std::isfinite(sum) ? sum : -HUGE_VAL;
}

double PieceDensity::compute_violation(std::span<const double> point) {
  set_state(point);
  set_dependent_reals();
  double sum = 0;
  for (std::size_t i = 0; i < condition_differences_.size(); ++i) {
    sum +=
        piece_->conditions[i].is_satisfied(variables_) ? 0 : std::abs(condition_differences_[i].evaluate(variables_));
  }
  return sum;
}

bool PieceDensity::is_at_precision_limit() const {
  return std::ranges::any_of(flat_->free_coordinates, [&](std::size_t index) {
    const auto is_near = [&](const End& end) {
      const double bound = end.value.to_double();
      return end.is_bounded() && std::abs(get_state()[index] - bound) < 1e-12 * std::abs(bound) + 1e-290;
    };
    return is_near(region_.get_bounds(index).lower) || is_near(region_.get_bounds(index).upper);
  });
}

std::vector<std::size_t> PieceDensity::find_divergent_coordinates(int power) {
  // A power law counts as divergent if its exponent is within this of the critical one.
  constexpr double exponent_tolerance = 1e-4;
  // An improper density drives a search to the overflow threshold, where no decay can be measured.
  constexpr double max_proper_value = 1e200;
  std::vector<std::size_t> coordinates;
  for (const std::size_t index : flat_->free_coordinates) {
    double& value = variables_[size_ + index];
    const double initial_value = value;
    // Compares the mass per unit of log distance from `origin` at two offsets, of which `outer` is nearer to the end.
    const auto is_divergent = [&](double origin, double inner, double outer, int distance_power) {
      const auto compute_log_mass = [&](double offset) {
        value = origin + offset;
        return evaluate_state() + distance_power * std::log(std::abs(value - origin));
      };
      const double inner_log_mass = compute_log_mass(inner);
      return std::abs(inner_log_mass) < 1e12 &&
             compute_log_mass(outer) > inner_log_mass - exponent_tolerance * std::abs(std::log(outer / inner));
    };
    const auto is_divergent_end = [&](const End& end, double direction) {
      if (!end.is_bounded()) {
        const double scale = direction * std::max(1.0, std::abs(initial_value));
        return direction * initial_value > max_proper_value || is_divergent(0, 1e20 * scale, 1e30 * scale, power + 1);
      }
      const double bound = end.value.to_double();
      const double gap = -direction * (bound == 0 ? 1e-100 : 1e-13 * std::abs(bound));
      return power == 0 && is_divergent(bound, 10 * gap, gap, 1);
    };
    if (const auto& [lower, upper] = region_.get_bounds(index);
        is_divergent_end(lower, -1) || is_divergent_end(upper, 1)) {
      coordinates.push_back(index);
    }
    value = initial_value;
  }
  set_dependent_reals();
  return coordinates;
}

}  // namespace hastings
