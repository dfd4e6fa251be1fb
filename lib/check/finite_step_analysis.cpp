// A StepModel on finitely many states, as a finite chain whose probabilities are rounded.
#include <hastings/detail/numeric/extended_float.hpp>
#include <hastings/measure/builders.hpp>
#include <hastings/measure/derivative.hpp>

#include "row_integrator.hpp"
#include "step_analysis.hpp"

namespace hastings {
namespace {

/// The probability of each destination, including the source.
using FiniteRow = std::map<std::size_t, LogNumber>;

void add_to_row(FiniteRow& row, std::size_t destination, const LogNumber& probability) {
  if (const auto [entry, is_new] = row.try_emplace(destination, probability); !is_new) {
    entry->second = entry->second + probability;
  }
}

/// The rows of the whole sweep.
std::vector<FiniteRow> compute_finite_rows(const ComponentTarget& target, Rule::Kind rule) {
  const std::size_t state_count = target.get_components().size();
  std::vector<TargetSlice> slices;
  std::vector<FiniteRow> rows;
  for (std::size_t i = 0; i < state_count; ++i) {
    slices.push_back({.component_index = i});
    rows.push_back({{i, 1}});
  }
  const StepMesh mesh{slices, state_count, 0};
  RowIntegrator integrator{target, mesh, rule};
  for (std::size_t step = 0; step < target.get_model().steps.size(); ++step) {
    std::vector<FiniteRow> step_rows(state_count);
    for (std::size_t i = 0; i < state_count; ++i) {
      const KernelRow row = integrator.compute_row(step, {i, 0}, i);
      if (row.staying_probability > 0) {
        add_to_row(step_rows[i], i, LogNumber::from_log(std::log(row.staying_probability)));
      }
      for (const KernelRow::PointMove& move : row.point_moves) {
        add_to_row(step_rows[i], move.cell_index, LogNumber::from_log(move.log_probability));
      }
    }
    for (FiniteRow& row : rows) {
      for (const auto& [middle, probability] : std::exchange(row, {})) {
        for (const auto& [destination, step_probability] : step_rows[middle]) {
          add_to_row(row, destination, probability * step_probability);
        }
      }
    }
  }
  return rows;
}

Rational convert_log_to_rational(double log_value) {
  // A smaller number would have too many digits, and its state has a probability that is stored as 0.
  constexpr double min_log_value = -1e4;
  return ExtendedFloat::from_log(std::max(log_value, min_log_value)).to_rational();
}

/// Adds the effect of a relative rounding error of each value of the function, whose largest magnitude is `magnitude`.
void add_function_rounding(Moments& moments, double magnitude) {
  const double error = 1e-14 * magnitude;
  const double deviation = std::sqrt(moments.variance.to_double());
  moments.mean = moments.mean + Amount::make_approximate(0, error);
  if (deviation > 0) {
    const Amount factor = Amount::make_approximate(1, 4 * error / deviation);
    moments.variance = moments.variance * factor;
    if (moments.asymptotic_variance.is_finite()) {
      moments.asymptotic_variance = moments.asymptotic_variance * factor;
      moments.efficiency = compute_efficiency(moments.variance, moments.asymptotic_variance);
    }
  }
}

}  // namespace

StepAnalysis analyze_finite_step_model(ComponentTarget& target, Rule::Kind rule, bool is_balanced,
                                       const AnalysisOptions& options) {
  const Space& space = target.get_model().space;
  const std::size_t state_count = target.get_components().size();
  std::vector<Point> points;
  std::vector<double> log_densities;
  for (std::size_t i = 0; i < state_count; ++i) {
    points.push_back(target.get_exact_state({i, 0}));
    log_densities.push_back(target.compute_log_density({i, 0}));
  }
  const double max_log_density = std::ranges::max(log_densities);
  MeasureBuilder counting_measure{space};
  MeasureBuilder target_measure{space};
  PiecesBuilder function_values{space};
  double max_function_value = 0;
  for (std::size_t i = 0; i < state_count; ++i) {
    counting_measure.add_atom(points[i], 1);
    target_measure.add_atom(points[i], convert_log_to_rational(log_densities[i] - max_log_density));
    if (options.formula) {
      const double value = evaluate_analysis_function(options, target, {i, 0});
      function_values.add_atom(points[i], Rational::from_double(value));
      max_function_value = std::max(max_function_value, std::abs(value));
    }
  }
  const Measure base = std::move(counting_measure).build();
  StateCells cells{base, {}};
  std::vector<Node> nodes;
  std::ranges::transform(points, std::back_inserter(nodes),
                         [&](const Point& point) { return cells.find_node(point).value(); });

  const std::vector<FiniteRow> rows = compute_finite_rows(target, rule);
  std::vector<Atom> transitions;
  std::vector<Atom> errors;
  std::vector<Rational> staying_probabilities(state_count);
  for (std::size_t i = 0; i < state_count; ++i) {
    const std::size_t first_index = transitions.size();
    Rational total;
    for (const auto& [j, probability] : rows[i]) {
      const Rational value = convert_log_to_rational(probability.log());
      total += value;
      if (j != i) {
        // The error of a logarithm is proportional to the terms that cancel in it.
        const double relative_error =
            1e-14 * (static_cast<double>(target.get_model().steps.size()) * 10 + std::abs(log_densities[i]) +
                     std::abs(log_densities[j]) + std::abs(probability.log()));
        transitions.push_back({nodes[i], nodes[j], value});
        errors.push_back({nodes[i], nodes[j], value * Rational::from_double(relative_error)});
      }
    }
    // The row must sum to 1 exactly if the chain cannot stay, since the period depends on that.
    Rational exit_probability;
    for (Atom& transition : std::span{transitions}.subspan(first_index)) {
      transition.value /= rows[i].contains(i) && rows[i].at(i).log() > -20 ? 1 : total;
      exit_probability += transition.value;
    }
    staying_probabilities[nodes[i]] = 1 - exit_probability;
  }
  const Lumping lumping{std::move(cells), base, std::vector<Rational>(state_count, 1),
                        FiniteChain{static_cast<Node>(state_count), std::move(transitions), std::move(errors)},
                        std::move(staying_probabilities)};

  AnalysisOptions finite_options{options.function, {}, options.steps, Precision::floating};
  if (options.start) {
    finite_options.start = points[target.locate_start(*options.start).component_index];
  }
  if (options.formula) {
    finite_options.function.emplace(space,
                                    std::make_shared<const PieceTable>(std::move(function_values).build_pieces()));
  }
  const Measure initial_measure = std::move(target_measure).build();
  Analysis result = analyze(
      lumping, initial_measure, finite_options,
      is_balanced && target.get_model().steps.size() == 1 ? ReversibilityHint::reversible : ReversibilityHint::none,
      {.log_error = 1e-13 * (10 + std::abs(max_log_density))});
  if (options.formula) {
    add_function_rounding(result.moments.value(), max_function_value);
  }
  const auto& [law, scale] = result.stationary;
  const Amount distance =
      result.closed_classes == 1 && !is_balanced
          ? total_variation(scale.get_estimate() * law, 1 / initial_measure.total_mass().exact() * initial_measure) +
                Amount::make_approximate(0, scale.get_relative_error() + 1e-9)
          : Amount::make_unknown();
  return {std::move(result), distance};
}

}  // namespace hastings
