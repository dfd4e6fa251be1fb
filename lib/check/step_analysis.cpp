#include "step_analysis.hpp"

#include <deque>
#include <hastings/measure/builders.hpp>
#include <numeric>

#include "expression/transforms.hpp"
#include "extrapolation.hpp"
#include "measure/evaluator.hpp"
#include "refinement.hpp"
#include "step_distances.hpp"

namespace hastings {
namespace {

/// Refinement continues above this relative error, while the next level is affordable.
constexpr double step_error_goal = 5e-4;
/// The relative error of the quadrature that the changes between levels need not reveal.
constexpr double step_quadrature_error = 2e-6;

bool is_next_level_affordable(StepLevel& level) {
  constexpr std::size_t max_integrand_count = 2'000'000;
  constexpr std::size_t max_cell_count = 300;
  return level.get_kernel().get_integrator().get_evaluation_count() < max_integrand_count &&
         level.get_kernel().get_cell_count() < max_cell_count;
}

/// The discontinuities of `function`, as conditions.
StateFormula list_function_boundaries(const Function& function) {
  StateFormula result;
  const Set space{function.space()};
  Evaluator evaluator{function};
  for (const Region& domain : space.get_regions()) {
    evaluator.for_each_part(domain, Resolution::make_almost_everywhere(domain.get_flat()),
                            [&](const Region& region, const RankedValue&) {
                              for (const Constraint& constraint : region.get_inequalities()) {
                                result.conditions.push_back(convert_to_expression(constraint.form) > 0);
                              }
                              return true;
                            });
  }
  return result;
}

/// Unknown unless the bounds of a positive quantity have its order of magnitude.
Amount require_resolved(const Amount& amount) {
  return amount.is_finite() && amount.to_double() > 0 && amount.get_relative_error() < 0.5 ? amount
                                                                                           : Amount::make_unknown();
}

/// A short decimal for one of `edges`. The edges on both sides of the gap at a breakpoint have the same one.
Rational round_mesh_edge(const std::vector<double>& edges, double value) {
  double width = HUGE_VAL;
  const auto index = std::ranges::lower_bound(edges, value) - edges.begin();
  for (std::ptrdiff_t i = std::max<std::ptrdiff_t>(index - 2, 0); i < std::min(index + 3, std::ssize(edges)); ++i) {
    if (const double distance = std::abs(edges.begin()[i] - value);
        distance > std::max(1e-13 * std::abs(value), 1e-59)) {
      width = std::min(width, distance);
    }
  }
  return round_to_decimal(value, std::max(width < HUGE_VAL ? 1e-4 * width : 0, 1e-16 * std::abs(value)));
}

class StepAnalyzer {
 public:
  StepAnalyzer(ComponentTarget& target, Rule::Kind rule, bool is_balanced, const AnalysisOptions& options)
      : target_{target},
        rule_{rule},
        is_balanced_{is_balanced},
        options_{options},
        formula_{options.formula || !options.function ? options.formula : list_function_boundaries(*options.function)},
        profile_{scan_target(target, formula_)} {}

  StepAnalysis run_analysis() && {
    const std::optional<ComponentPoint> start =
        options_.start ? std::optional{target_.locate_start(*options_.start)} : std::nullopt;
    do {
      add_level();
    } while (levels_.size() < 3 || (!is_accurate() && is_next_level_affordable(*level_)));

    Analysis result{.space = target_.get_model().space,
                    .closed_classes = 1,
                    .period = level_->get_period(),
                    .stationary = build_stationary_measure(),
                    .class_probabilities = {1},
                    .has_start_state = start.has_value()};
    // Deterministic moves of different steps may cancel.
    result.move_rate = level_->count_deterministic_steps() > 1
                           ? Amount::make_unknown()
                           : clamp_probability(estimate_statistic(&LevelStatistics::move_rate));
    result.spectral_gap = estimate_gap();
    if (formula_) {
      result.moments = estimate_moments();
    }
    if (start) {
      result.distances = estimate_distances(*start);
    }
    if (!result.spectral_gap.value_or(0).is_finite() || (result.moments && !result.moments->efficiency.is_finite())) {
      result.warnings.emplace_back(
          "a value reported as unknown did not converge under mesh refinement or extension of the tails: the spectral "
          "gap may be 0, and a variance may be infinite");
    }
    return {std::move(result), estimate_statistic(&LevelStatistics::target_distance, 1)};
  }

 private:
  using Statistic = double LevelStatistics::*;

  void add_level() {
    level_.emplace(target_, profile_, rule_, static_cast<int>(levels_.size()), is_balanced_);
    if (formula_) {
      function_values_ = level_->get_kernel().map_nodes([&](std::size_t cell_index, const KernelNode& node) {
        return evaluate_analysis_function(
            options_, target_, {level_->get_kernel().get_mesh().get_cells()[cell_index].component_index, node.x});
      });
    }
    levels_.push_back(level_->compute_statistics(shell_count - 1, function_values_));
    truncated_.clear();
    for (int shell = 0; levels_.size() >= 3 && shell + 1 < shell_count; ++shell) {
      truncated_.push_back(level_->compute_statistics(shell, function_values_));
    }
  }

  /// The limit under refinement. `offset` is added during the extrapolation, to give a value near 0 a scale.
  [[nodiscard]] Amount extrapolate_levels(Statistic statistic, double offset = 0) const {
    std::array<Amount, 3> values;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double value = levels_[levels_.size() - values.size() + i].*statistic + offset;
      values.at(i) = Amount::make_approximate(value, (step_quadrature_error + 4 * profile_.gap_mass) * std::abs(value));
    }
    return extrapolate_limit(values) - Amount::make_approximate(offset, 0);
  }

  [[nodiscard]] bool is_accurate() const {
    return std::ranges::none_of(
        std::array{&LevelStatistics::move_rate, &LevelStatistics::gap, &LevelStatistics::asymptotic_variance},
        [&](Statistic statistic) {
          const Amount limit = extrapolate_levels(statistic);
          // Refinement cannot reduce the truncation error.
          const Amount remainder = estimate_remainder(statistic, 0);
          return remainder.is_finite() &&
                 (!limit.is_finite() || (limit.get_relative_error() > step_error_goal &&
                                         limit.get_absolute_error() > remainder.get_absolute_error()));
        });
  }

  [[nodiscard]] Amount estimate_remainder(Statistic statistic, double offset) const {
    const double value = levels_.back().*statistic;
    return extrapolate_remainder({truncated_[0].*statistic, truncated_[1].*statistic, value},
                                 step_quadrature_error * std::abs(value + offset));
  }

  /// Whether the exit probability falls faster than any power of the tail mass, as for a Langevin move on a light tail.
  /// The holding times beyond the mesh may then have an infinite mean.
  [[nodiscard]] bool has_superexponential_holding_times() const {
    const double previous_change = std::log(truncated_[0].min_exit_probability / truncated_[1].min_exit_probability);
    const double change = std::log(truncated_[1].min_exit_probability / levels_.back().min_exit_probability);
    return change > 2 && change > 1.2 * previous_change;
  }

  /// The limit under refinement and under extension of the tails.
  [[nodiscard]] Amount estimate_statistic(Statistic statistic, double offset = 0) const {
    return extrapolate_levels(statistic, offset) + estimate_remainder(statistic, offset);
  }

  [[nodiscard]] std::optional<Amount> estimate_gap() const {
    // The asymmetry of a reversible chain is a discretisation error, which decreases under refinement.
    const double asymmetry = levels_.back().flow_asymmetry;
    if (asymmetry >= max_flow_asymmetry ||
        (asymmetry > 1e-4 && asymmetry > 0.7 * levels_[levels_.size() - 2].flow_asymmetry)) {
      return std::nullopt;
    }
    Amount gap = require_resolved(estimate_statistic(&LevelStatistics::gap) * Amount::make_approximate(1, asymmetry));
    if (profile_.omits_components || !profile_.is_search_complete || !gap.is_finite()) {
      return Amount::make_unknown();
    }
    if (level_->count_deterministic_steps() > 0) {
      // A deterministic move need not decorrelate the functions that oscillate within a cell.
      const Rational bound = Rational::from_double(0.99 * level_->compute_min_random_exit_probability());
      gap = Amount::from_bounds(std::min(gap.get_lower_bound(), bound), gap.get_estimate(), gap.get_upper_bound());
    }
    return gap;
  }

  /// A deterministic move maps cells across the ends of others, so the asymptotic variance converges irregularly.
  [[nodiscard]] Amount estimate_deterministic_move_error() const {
    const auto last = std::span{levels_}.last<3>();
    const double change = std::abs(last[2].asymptotic_variance - last[1].asymptotic_variance) +
                          std::abs(last[1].asymptotic_variance - last[0].asymptotic_variance);
    return level_->count_deterministic_steps() == 0
               ? 0
               : Amount::make_approximate(0, change + 2e-3 * std::abs(last[2].asymptotic_variance));
  }

  [[nodiscard]] Moments estimate_moments() const {
    const double mean = levels_.back().mean;
    const double deviation = std::sqrt(std::max(levels_.back().variance, 0.0));
    // The function may be constant on the mesh, and differ beyond it.
    if (!(deviation > 1e-13 * std::abs(mean))) {
      return {Amount::make_approximate(mean, 1e-12 * std::max(std::abs(mean), 1.0)),
              clamp_below(Amount::make_approximate(0, 1e-12 * std::max(mean * mean, 1.0)), 0), Amount::make_unknown(),
              Amount::make_unknown()};
    }
    // The scale of the mean's error is the standard deviation, unless that diverges.
    const Amount variance = require_resolved(estimate_statistic(&LevelStatistics::variance));
    const double scale = variance.is_finite() ? deviation : std::sqrt(truncated_[0].variance);
    const Amount asymptotic_variance =
        variance.is_finite() && !has_superexponential_holding_times()
            ? require_resolved(estimate_statistic(&LevelStatistics::asymptotic_variance) +
                               estimate_deterministic_move_error())
            : Amount::make_unknown();
    return {variance.is_finite() || has_absolute_moment() ? estimate_statistic(&LevelStatistics::mean, scale - mean) +
                                                                Amount::make_approximate(0, 1e-14 * std::abs(mean))
                                                          : Amount::make_unknown(),
            variance, asymptotic_variance, compute_efficiency(variance, asymptotic_variance)};
  }

  /// Whether E|f| converges. The mean of an odd function may converge without it.
  [[nodiscard]] bool has_absolute_moment() const {
    const NodeValues magnitudes =
        transform_node_values(function_values_.value(), [](double value) { return std::abs(value); });
    std::array<double, shell_count> means{};
    for (int shell = 0; shell < shell_count; ++shell) {
      means.at(static_cast<std::size_t>(shell)) = compute_node_sum(level_->compute_law(shell), magnitudes);
    }
    return extrapolate_remainder(means, step_quadrature_error * means.back()).is_finite();
  }

  /// A histogram on the cells. The error of its scale bounds the integral of the absolute error of its density.
  ScaledMeasure build_stationary_measure() {
    constexpr double min_listed_mass = 1e-9;
    const Space& space = target_.get_model().space;
    const QuadratureKernel& kernel = level_->get_kernel();
    const NodeValues law = level_->compute_law(shell_count - 1);
    std::array<double, shell_count> cumulative_masses{};
    // This covers the rounding of the edges.
    double error = 4e-4;
    MeasureBuilder builder{space};
    for (std::size_t i = 0; i < law.size(); ++i) {
      const StepCell& cell = kernel.get_mesh().get_cells()[i];
      const double mass = std::accumulate(law[i].begin(), law[i].end(), 0.0);
      std::for_each(cumulative_masses.begin() + cell.shell, cumulative_masses.end(),
                    [&](double& sum) { sum += std::abs(mass); });
      if (!(mass > (cell.is_atom() ? 0 : min_listed_mass))) {
        error += std::abs(mass);
        continue;
      }
      const Point point = target_.get_exact_state({cell.component_index, cell.lower});
      if (cell.is_atom()) {
        builder.add_atom(point, Rational::from_double(mass));
        continue;
      }
      const double width = cell.upper - cell.lower;
      for (std::size_t k = 0; k < law[i].size(); ++k) {
        error += 1.2 * std::abs(law[i][k] - mass * kernel.get_nodes(i)[k].weight / width);
      }
      Conditions conditions;
      for (std::size_t index = 0; index < point.size(); ++index) {
        if (const Expression coordinate = Expression::make_variable(index); index == target_.get_real_index()) {
          conditions.push_back(coordinate >
                               round_mesh_edge(kernel.get_mesh().get_edges(cell.component_index), cell.lower));
          conditions.push_back(coordinate <
                               round_mesh_edge(kernel.get_mesh().get_edges(cell.component_index), cell.upper));
        } else {
          conditions.push_back(coordinate == point[index]);
        }
      }
      if (const Set set{space, conditions}; has_states(set)) {
        builder.add_mass(set, Rational::from_double(mass));
      } else {
        error += mass;
      }
    }
    const Amount remainder = extrapolate_remainder(cumulative_masses, step_quadrature_error);
    if (!remainder.is_finite() || !std::isfinite(error) || !(remainder.get_absolute_error() < 0.1) ||
        !extrapolate_levels(&LevelStatistics::move_rate).is_finite()) {
      throw UnsupportedAnalysisError{
          "the stationary law does not converge under mesh refinement or extension of the tails, so the chain may have "
          "none; \"hastings sample\" simulates it"};
    }
    law_error_ = std::abs(remainder.to_double()) + remainder.get_absolute_error();
    return {std::move(builder).build(), Amount::make_approximate(1, error + 2 * law_error_)};
  }

  /// The distances need their own meshes, which resolve the path from `start`.
  std::vector<Amount> estimate_distances(const ComponentPoint& start) {
    constexpr double distance_error_goal = 2e-3;
    TargetProfile profile = scan_target(target_, {}, start);
    refine_near_start(profile, target_, rule_, start);
    std::deque<std::vector<Amount>> levels;
    std::vector<Amount> distances;
    for (int index = 0;; ++index) {
      StepLevel level{target_, profile, rule_, index, is_balanced_};
      if (!covers_point(level.get_kernel().get_mesh(), start)) {
        throw UnsupportedAnalysisError{
            "the start state is too far in the target's tail for its distances to be computed"};
      }
      levels.push_back(compute_level_distances(level, start, options_.steps));
      if (levels.size() < 3) {
        continue;
      }
      distances.clear();
      for (std::size_t step = 0; step <= options_.steps; ++step) {
        // The offset 1 makes the tolerances of the extrapolation absolute.
        const Amount limit = extrapolate_limit({levels[0][step] + 1, levels[1][step] + 1, levels[2][step] + 1});
        distances.push_back(
            clamp_probability(limit - Amount::make_approximate(1, 5 * step_quadrature_error + law_error_)));
      }
      if (!is_next_level_affordable(level) || std::ranges::all_of(distances, [](const Amount& distance) {
            return distance.is_finite() && distance.get_absolute_error() < distance_error_goal;
          })) {
        return distances;
      }
      levels.pop_front();
    }
  }

  /// Whether `point` is in a cell, or in the gap at a breakpoint next to one.
  static bool covers_point(const StepMesh& mesh, const ComponentPoint& point) {
    const double margin = std::max(1e-12 * std::abs(point.x), 1e-14);
    return std::ranges::any_of(std::array{-margin, 0.0, margin}, [&](double shift) {
      return mesh.find_cell({point.component_index, point.x + shift}).has_value();
    });
  }

  ComponentTarget& target_;
  Rule::Kind rule_;
  bool is_balanced_;
  const AnalysisOptions& options_;
  /// Set if there is a function. It has the function's discontinuities.
  std::optional<StateFormula> formula_;
  TargetProfile profile_;
  std::vector<LevelStatistics> levels_;

  // The finest level.
  std::optional<StepLevel> level_;
  std::optional<NodeValues> function_values_;
  /// The statistics up to each shell but the last.
  std::vector<LevelStatistics> truncated_;
  /// Bounds the stationary probability beyond the mesh.
  double law_error_ = 0;
};

}  // namespace

double evaluate_analysis_function(const AnalysisOptions& options, const ComponentTarget& target,
                                  const ComponentPoint& point) {
  if (!options.formula) {
    return options.function.value()(target.get_exact_state(point)).to_double();
  }
  const std::vector<double> state = target.get_state(point);
  const auto get_coordinate = [&](std::size_t index) { return state[index]; };
  const double value = are_satisfied(compile_conditions(options.formula->conditions), state)
                           ? options.formula->value.evaluate(get_coordinate)
                           : 0;
  if (!std::isfinite(value)) {
    throw InputError{"function: it must be finite on the target's support, but is not at " +
                     target.get_model().format_values(state)};
  }
  return value;
}

StepAnalysis analyze_step_model(const StepModel& model, Rule::Kind rule, bool is_balanced,
                                const AnalysisOptions& options) {
  limits::steps.validate_count(options.steps);
  if (options.function) {
    get_common_space(model.space, options.function->space());
  }
  ComponentTarget target{model};
  if (target.get_components().empty()) {
    throw InputError{model.target_location, "target: it has no mass"};
  }
  return target.get_components().back().is_atom ? analyze_finite_step_model(target, rule, is_balanced, options)
                                                : StepAnalyzer{target, rule, is_balanced, options}.run_analysis();
}

}  // namespace hastings
