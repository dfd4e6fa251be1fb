#include "target_profile.hpp"

#include <hastings/measure/builders.hpp>
#include <numeric>
#include <queue>
#include <set>

#include "formula_scan.hpp"
#include "refinement.hpp"

namespace hastings {
namespace {

/// The search covers the magnitudes from 1 / `scan_radius` to `scan_radius`.
constexpr double scan_radius = 0x1p200;
constexpr double truncation_depth = 36;
constexpr double shell_depth = 9;

/// The distance from `breakpoint` beyond which a condition on doubles no longer counts as a tie.
double get_breakpoint_gap(double breakpoint) { return std::max(4e-14 * std::abs(breakpoint), 1 / scan_radius); }

class TargetScanner {
 public:
  TargetScanner(ComponentTarget& target, const std::optional<StateFormula>& formula) : target_{target} {
    const auto add_tests = [&](const Expression& expression, bool is_test) {
      std::ranges::copy(list_case_tests(expression), std::back_inserter(tests_));
      if (is_test) {
        tests_.push_back(expression);
      }
    };
    const auto add_conditions = [&](const CompiledConditions& conditions) {
      for (const CompiledCondition& condition : conditions) {
        add_tests(condition.get_condition().difference, true);
      }
    };
    for (const TargetFlat& flat : target.get_model().flats) {
      add_conditions(flat.equations);
      for (const TargetPiece& piece : flat.pieces) {
        add_conditions(piece.conditions);
        add_tests(piece.log_density.get_expression(), false);
      }
    }
    for (const StepMove& move : target.get_model().moves) {
      add_conditions(move.from);
      add_conditions(move.non_empty_conditions);
      add_tests(move.probability.get_expression(), false);
    }
    if (formula) {
      add_conditions(compile_conditions(formula->conditions));
      add_tests(formula->value, false);
    }
  }

  TargetProfile build_profile(const std::optional<ComponentPoint>& start) && {
    for (std::size_t i = 0; i < target_.get_components().size(); ++i) {
      add_component(i);
    }
    refine_slices();
    if (start) {
      const Slice& heaviest = *std::ranges::max_element(slices_, {}, &Slice::log_mass);
      constexpr double max_extra_depth = 400;
      extra_depth_ = std::clamp(heaviest.log_densities[1] - target_.compute_log_density(*start), 0.0, max_extra_depth);
      for (const Slice& slice : std::exchange(slices_, {})) {
        queue_.push(slice);
      }
      refine_slices();
    }
    if (max_log_mass_ == -HUGE_VAL) {
      throw UnsupportedAnalysisError{"no state with a positive target density was found"};
    }
    for (const Slice& slice : slices_) {
      if (slice.log_mass > -HUGE_VAL) {
        charged_components_.insert(slice.component_index);
      }
    }
    std::erase_if(slices_, [&](const Slice& slice) {
      return slice.log_mass == -HUGE_VAL || (!is_significant(slice.log_mass) && !(slice.get_variation() <= 1));
    });
    std::ranges::sort(slices_, {}, [](const Slice& slice) { return std::pair{slice.component_index, slice.lower}; });
    double mass = 0;
    for (const Slice& slice : slices_) {
      mass += std::exp(slice.log_mass - max_log_mass_);
    }
    profile_.log_mass = max_log_mass_ + std::log(mass);
    for (std::size_t first = 0, last = 1; first < slices_.size(); ++last) {
      if (last == slices_.size() || !try_join_slices(slices_[last - 1], slices_[last])) {
        add_run(std::span{slices_}.subspan(first, last - first));
        first = last;
      }
    }
    validate_profile();
    return std::move(profile_);
  }

 private:
  struct Slice {
    [[nodiscard]] double get_variation() const {
      return std::abs(log_densities[1] - log_densities[0]) + std::abs(log_densities[2] - log_densities[1]);
    }
    /// The midpoint, or the geometric mean of the distances from a breakpoint that is closer than the slice is wide.
    [[nodiscard]] double get_split_point() const {
      const double width = upper - lower;
      if (lower - segment.lower < width) {
        return segment.lower + std::sqrt((lower - segment.lower) * (upper - segment.lower));
      }
      if (segment.upper - upper < width) {
        return segment.upper - std::sqrt((segment.upper - lower) * (segment.upper - upper));
      }
      return std::midpoint(lower, upper);
    }
    bool operator<(const Slice& other) const { return log_mass_bound < other.log_mass_bound; }

    std::size_t component_index = 0;
    /// The two nearest breakpoints.
    ValueRange segment{};
    double lower = 0;
    double upper = 0;
    /// At both ends and at the midpoint.
    std::array<double, 3> log_densities{};
    double log_mass = 0;
    double log_mass_bound = 0;
  };

  [[nodiscard]] bool is_significant(double log_mass) const {
    constexpr double search_depth = 60;
    return log_mass > max_log_mass_ - search_depth - extra_depth_;
  }

  /// The variables of a formula in x or in x'.
  [[nodiscard]] std::vector<double> get_variables(std::size_t component_index) const {
    const std::vector<double>& state = target_.get_components()[component_index].state;
    std::vector<double> variables = state;
    variables.insert(variables.end(), state.begin(), state.end());
    return variables;
  }

  /// NaN where the formula is invalid, as it may be at a pole or after an overflow.
  double try_compute_log_density(std::size_t component_index, double x) {
    try {
      return target_.compute_log_density({component_index, x});
    } catch (const InputError&) {
      return NAN;
    }
  }

  void add_component(std::size_t component_index) {
    const TargetComponent& component = target_.get_components()[component_index];
    const std::size_t real_index = target_.get_real_index().value();
    if (component.is_atom) {
      const double x = component.state[real_index];
      const double log_mass = target_.compute_log_density({component_index, x});
      slices_.push_back({component_index, {x, x}, x, x, {log_mass, log_mass, log_mass}, log_mass, log_mass});
      max_log_mass_ = std::max(max_log_mass_, log_mass);
      return;
    }
    const std::vector<double> variables = get_variables(component_index);
    std::vector<double> breakpoints{-HUGE_VAL, 0, HUGE_VAL};
    for (const Expression& test : tests_) {
      for (const std::size_t index : {real_index, real_index + component.state.size()}) {
        if (test.has_variable(index)) {
          std::ranges::copy(find_sign_changes(test, variables, index, scan_radius), std::back_inserter(breakpoints));
        }
      }
    }
    std::ranges::sort(breakpoints);
    for (std::size_t i = 1; i < breakpoints.size(); ++i) {
      const ValueRange segment{breakpoints[i - 1], breakpoints[i]};
      const double lower = i == 1 ? -scan_radius : segment.lower + get_breakpoint_gap(segment.lower);
      const double upper =
          i + 1 == breakpoints.size() ? scan_radius : segment.upper - get_breakpoint_gap(segment.upper);
      if (lower < upper) {
        // No slice may approach both breakpoints.
        const double middle = std::midpoint(lower, upper);
        push_slice({component_index, segment, lower, middle});
        push_slice({component_index, segment, middle, upper});
      }
    }
  }

  [[nodiscard]] double bound_log_density(const Slice& slice) const {
    const TargetComponent& component = target_.get_components()[slice.component_index];
    const std::size_t index = component.state.size() + target_.get_real_index().value();
    std::vector<double> variables = get_variables(slice.component_index);
    variables[index] = std::midpoint(slice.lower, slice.upper);
    LogNumber sum{0};
    for (const TargetPiece& piece : target_.get_model().flats[component.flat_index].pieces) {
      if (are_satisfied(piece.conditions, variables)) {
        const double bound =
            bound_expression(piece.log_density.get_expression(), variables, index, {slice.lower, slice.upper}).upper;
        if (bound == HUGE_VAL) {
          return bound;
        }
        sum = sum + LogNumber::from_log(bound);
      }
    }
    return sum.log();
  }

  void push_slice(Slice slice) {
    const std::array points{slice.lower, std::midpoint(slice.lower, slice.upper), slice.upper};
    const double log_width = std::log(slice.upper - slice.lower);
    LogNumber sum{0};
    int invalid_count = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double value = try_compute_log_density(slice.component_index, points[i]);
      invalid_count += std::isnan(value) ? 1 : 0;
      slice.log_densities[i] = std::isnan(value) ? -HUGE_VAL : value;
      sum = sum + LogNumber::from_log(slice.log_densities[i] + std::log(i == 1 ? 4.0 / 6 : 1.0 / 6));
    }
    if (invalid_count == 3) {
      // An overflow is no cause at such a magnitude, so the error is the model's.
      for (const double x : points) {
        if (std::abs(x) > 1e-2 && std::abs(x) < 1e2) {
          target_.compute_log_density({slice.component_index, x});
        }
      }
      if (std::max(points[0] / points[2], points[2] / points[0]) < 4) {
        return;
      }
    }
    slice.log_mass = sum.log() + log_width;
    slice.log_mass_bound = std::max(bound_log_density(slice), std::ranges::max(slice.log_densities)) + log_width;
    max_log_mass_ = std::max(max_log_mass_, std::ranges::min(slice.log_densities) + log_width);
    queue_.push(slice);
  }

  void refine_slices() {
    constexpr double max_variation = 0.5;
    constexpr double max_bound_excess = 0.3;
    constexpr std::size_t max_bound_split_count = 300'000;
    constexpr std::size_t max_slice_count = 3'000'000;
    while (!queue_.empty()) {
      const Slice slice = queue_.top();
      queue_.pop();
      const double width = slice.upper - slice.lower;
      const double split_point = slice.get_split_point();
      bool needs_split = is_significant(slice.log_mass) && (!(slice.get_variation() <= max_variation) ||
                                                            split_point != std::midpoint(slice.lower, slice.upper));
      if (!needs_split && is_significant(slice.log_mass_bound) &&
          slice.log_mass_bound > std::ranges::max(slice.log_densities) + std::log(width) + max_bound_excess) {
        needs_split = ++bound_split_count_ < max_bound_split_count;
        profile_.is_search_complete = needs_split;
      }
      if (needs_split && width > get_breakpoint_gap(split_point) / 2) {
        push_slice({slice.component_index, slice.segment, slice.lower, split_point});
        push_slice({slice.component_index, slice.segment, split_point, slice.upper});
      } else {
        slices_.push_back(slice);
      }
      if (slices_.size() + queue_.size() > max_slice_count) {
        throw UnsupportedAnalysisError{
            "the target's density varies on too many scales to be resolved; \"hastings sample\" estimates the "
            "efficiency"};
      }
    }
  }

  /// Whether the slices are adjacent, or separated only by a breakpoint at which the density has positive limits.
  bool try_join_slices(const Slice& left, const Slice& right) {
    if (left.component_index != right.component_index || left.upper == right.lower) {
      return left.component_index == right.component_index;
    }
    const double gap = right.lower - left.upper;
    const auto has_limit = [&](double x, double log_density, double direction) {
      return std::abs(try_compute_log_density(left.component_index, x + direction * gap) - log_density) < 1e-2;
    };
    if (gap > 3 * get_breakpoint_gap(left.segment.upper) || left.segment.upper == HUGE_VAL ||
        !has_limit(left.upper, left.log_densities[2], -1) || !has_limit(right.lower, right.log_densities[0], 1)) {
      return false;
    }
    profile_.gap_mass += gap * std::exp(std::max(left.log_densities[2], right.log_densities[0]) - profile_.log_mass);
    return true;
  }

  /// A depth that reaches the truncation depth at `end`, if doubles cannot resolve the target beyond `end`.
  static double compute_resolution_depth(double x, double end, double breakpoint) {
    constexpr double slope = 1.5;
    constexpr double slope_at_extreme_exponents = 0.3;
    if (std::abs(end) == scan_radius) {
      return x / end > 0 ? truncation_depth + slope_at_extreme_exponents * std::log(x / end) : 0;
    }
    const double gap = std::abs(end - breakpoint);
    return std::isinf(breakpoint) || gap > 2 * get_breakpoint_gap(breakpoint)
               ? 0
               : truncation_depth -
                     (breakpoint == 0 ? slope_at_extreme_exponents : slope) * std::log(std::abs(x - breakpoint) / gap);
  }

  /// Adds consecutive slices, which have a tail at each end.
  void add_run(std::span<const Slice> run) {
    const auto get_mass = [&](const Slice& slice) { return std::exp(slice.log_mass - profile_.log_mass); };
    // The mass beyond an end is taken to be that of the last slice.
    std::vector<double> left_masses(run.size() + 1, get_mass(run.front()));
    std::vector<double> right_masses(run.size() + 1, get_mass(run.back()));
    for (std::size_t i = 0, j = run.size(); i < run.size(); ++i, --j) {
      left_masses[i + 1] = left_masses[i] + get_mass(run[i]);
      right_masses[j - 1] = right_masses[j] + get_mass(run[j - 1]);
    }
    const auto get_depth = [&](std::size_t i) { return -std::log(std::min(left_masses[i], right_masses[i])); };
    const auto get_quantile = [&](double fraction) {
      const auto index = std::ranges::lower_bound(left_masses, fraction * left_masses.back()) - left_masses.begin();
      return run[static_cast<std::size_t>(std::max<std::ptrdiff_t>(index, 1) - 1)].upper;
    };
    const double median = get_quantile(0.5);
    const double spread = get_quantile(0.75) - get_quantile(0.25);
    for (std::size_t i = 0; i < run.size(); ++i) {
      const Slice& slice = run[i];
      const double width = slice.upper - slice.lower;
      const double depth = std::max(std::min(get_depth(i), get_depth(i + 1)), 0.0);
      if (depth - extra_depth_ >= truncation_depth) {
        continue;
      }
      const double x = std::midpoint(slice.lower, slice.upper);
      const double max_depth =
          width == 0 ? depth - extra_depth_
                     : std::max({depth - extra_depth_,
                                 compute_resolution_depth(x, run.front().lower, run.front().segment.lower),
                                 compute_resolution_depth(x, run.back().upper, run.back().segment.upper)});
      const int shell = std::clamp(static_cast<int>(max_depth / shell_depth) - 1, 0, shell_count - 1);
      shell_masses_.at(static_cast<std::size_t>(shell)) += get_mass(slice);

      // The cells resolve the mass, the density, the tail mass, and the length scale tail mass / density. They are
      // coarser in the tails, and in the valleys between modes.
      const double depth_change = std::clamp(get_depth(i + 1) - get_depth(i), -3.0, 3.0);
      const double density_change = std::clamp(slice.log_densities[2] - slice.log_densities[0], -3.0, 3.0);
      const double change = std::max(
          {std::min(slice.get_variation(), 3.0), std::abs(depth_change), 2 * std::abs(depth_change + density_change)});
      const double valley_depth =
          std::clamp(std::log(width / (std::abs(x - median) + spread + width) / get_mass(slice)) - depth, 0.0, 8.0);
      const double cell_count =
          change / (2.5 + 0.3 * (depth + valley_depth)) + 6 * get_mass(slice) / std::sqrt(left_masses.back());
      profile_.slices.push_back(
          {slice.component_index, slice.lower, slice.upper, shell, std::isfinite(cell_count) ? cell_count : 0});
    }
  }

  void validate_profile() {
    if (shell_masses_[2] > 1e-9 && shell_masses_[2] > 0.7 * shell_masses_[1]) {
      throw UnsupportedAnalysisError{
          "the target's mass does not converge within the range and precision of floating point, so it may be infinite "
          "and there may be no stationary law to analyse"};
    }
    std::vector<bool> is_included(target_.get_components().size());
    for (const TargetSlice& slice : profile_.slices) {
      is_included[slice.component_index] = true;
    }
    profile_.omits_components = std::ranges::any_of(
        charged_components_, [&](std::size_t component_index) { return !is_included[component_index]; });
  }

  ComponentTarget& target_;
  /// The formulas whose sign changes are the breakpoints.
  std::vector<Expression> tests_;
  std::priority_queue<Slice> queue_;
  std::vector<Slice> slices_;
  /// The indices of the components on which a positive density was found.
  std::set<std::size_t> charged_components_;
  /// A lower estimate of the largest mass of a slice.
  double max_log_mass_ = -HUGE_VAL;
  double extra_depth_ = 0;
  std::size_t bound_split_count_ = 0;
  std::array<double, shell_count> shell_masses_{};
  TargetProfile profile_;
};

}  // namespace

ComponentTarget::ComponentTarget(const StepModel& model)
    : model_{&model}, evaluator_{model}, component_indices_(model.flats.size()) {
  double combination_count = 1;
  for (std::size_t i = 0; i < model.space.size(); ++i) {
    if (const Coordinate& coordinate = model.space.get_coordinate(i); coordinate.is_finite()) {
      combination_count *= static_cast<double>(coordinate.last) - static_cast<double>(coordinate.first) + 1;
    } else if (std::exchange(real_index_, i)) {
      throw UnsupportedAnalysisError{
          "the model has more than one real coordinate, so its efficiency cannot be computed; \"hastings sample\" "
          "estimates it"};
    }
  }
  const bool has_lines = !model.flats.back().free_coordinates.empty();
  if (const int max_count = has_lines ? 500 : 200'000; combination_count > max_count) {
    throw UnsupportedAnalysisError{"the integer and label coordinates have more than " + std::to_string(max_count) +
                                   " combinations, so the efficiency cannot be computed; \"hastings sample\" "
                                   "estimates it"};
  }
  const std::span<double> state = evaluator_.get_proposed();
  for (std::size_t flat_index = 0; flat_index < model.flats.size(); ++flat_index) {
    for (std::int64_t combination = 0; static_cast<double>(combination) < combination_count; ++combination) {
      std::int64_t remainder = combination;
      for (const std::size_t index : model.finite_coordinates) {
        const Coordinate& coordinate = model.space.get_coordinate(index);
        const std::int64_t value_count = coordinate.last - coordinate.first + 1;
        state[index] = static_cast<double>(coordinate.first + remainder % value_count);
        remainder /= value_count;
      }
      const bool is_atom = model.flats[flat_index].free_coordinates.empty();
      if (is_atom) {
        evaluator_.set_proposed(flat_index, {});
        if (const auto value = evaluator_.evaluate_target(); !value || value->flat_index != flat_index) {
          continue;
        }
      }
      component_indices_[flat_index].emplace(evaluator_.get_integers(state), components_.size());
      components_.push_back({flat_index, {state.begin(), state.end()}, is_atom});
    }
  }
}

std::optional<std::size_t> ComponentTarget::find_component(std::size_t flat_index,
                                                           const std::vector<std::int64_t>& integers) const {
  const auto entry = component_indices_[flat_index].find(integers);
  return entry == component_indices_[flat_index].end() ? std::nullopt : std::optional{entry->second};
}

ComponentPoint ComponentTarget::locate_start(const Point& start) {
  validate_state(model_->space, start);
  const std::span<double> state = evaluator_.get_proposed();
  std::ranges::transform(start, state.begin(), &Rational::to_double);
  const auto value = evaluator_.evaluate_target();
  if (!value) {
    throw InputError{"the start state " + model_->format_values(state) + " is outside the target's support"};
  }
  return {find_component(value->flat_index, evaluator_.get_integers(state)).value(),
          real_index_ ? state[*real_index_] : 0};
}

std::vector<double> ComponentTarget::get_state(const ComponentPoint& point) const {
  std::vector<double> state = components_[point.component_index].state;
  if (!components_[point.component_index].is_atom) {
    state[real_index_.value()] = point.x;
  }
  return state;
}

Point ComponentTarget::get_exact_state(const ComponentPoint& point) const {
  Point state;
  std::ranges::transform(get_state(point), std::back_inserter(state), Rational::from_double);
  for (const auto& [variable, value] :
       model_->flats[components_[point.component_index].flat_index].dependent_coordinates) {
    Point pair = state;
    pair.insert(pair.end(), state.begin(), state.end());
    state[variable - state.size()] = value.get_expression()(pair).get_constant();
  }
  return state;
}

double ComponentTarget::compute_log_density(const ComponentPoint& point) {
  std::ranges::copy(get_state(point), evaluator_.get_proposed().begin());
  const auto value = evaluator_.evaluate_target();
  return value && value->flat_index == components_[point.component_index].flat_index ? value->log_density : -HUGE_VAL;
}

TargetProfile scan_target(ComponentTarget& target, const std::optional<StateFormula>& formula,
                          const std::optional<ComponentPoint>& start) {
  return TargetScanner{target, formula}.build_profile(start);
}

}  // namespace hastings
