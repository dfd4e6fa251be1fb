#include "row_integrator.hpp"

#include <boost/math/tools/toms748_solve.hpp>
#include <numeric>

#include "refinement.hpp"

namespace hastings {
namespace {

[[noreturn]] void throw_unsupported_move(const StepMove& move, const std::string& cause) {
  throw UnsupportedAnalysisError{"in the move " + move.format_label() + ", " + cause +
                                 ", so the efficiency cannot be computed; \"hastings sample\" estimates it"};
}

bool is_continuous_draw(const MoveDraw& draw) { return !get_model_draw_law(draw.distribution).is_discrete(); }

/// The draws in their order, except that a continuous one on which no other depends is last.
std::vector<std::size_t> order_draws(const StepModel& model, const StepMove& move) {
  std::vector<std::size_t> order(move.draws.size());
  std::iota(order.begin(), order.end(), 0);
  const auto continuous_count = std::ranges::count_if(move.draws, is_continuous_draw);
  if (continuous_count == 0) {
    return order;
  }
  if (continuous_count > 2) {
    throw_unsupported_move(move, "there are more than 2 continuous draws");
  }
  for (std::size_t i = order.size(); i-- > 0;) {
    const auto uses_draw = [&](const CompiledExpression& formula) {
      return formula.get_expression().has_variable(model.get_draw_offset() + i);
    };
    if (is_continuous_draw(move.draws[i]) &&
        std::ranges::none_of(move.draws,
                             [&](const MoveDraw& draw) { return std::ranges::any_of(draw.parameters, uses_draw); }) &&
        (continuous_count == 1 || std::ranges::any_of(move.assignments, uses_draw, &VariableAssignment::value))) {
      std::erase(order, i);
      order.push_back(i);
      return order;
    }
  }
  throw_unsupported_move(move, "each continuous draw is a parameter of another draw or does not affect x'");
}

void add_powers(KernelRow::Moments& moments, double weight, double t) {
  for (double& moment : moments) {
    moment += weight;
    weight *= t;
  }
}

/// The variable of KernelRow::Moments.
double compute_moment_variable(const StepCell& cell, bool is_source_cell, double source_x, double x) {
  return is_source_cell && !cell.is_atom() ? 2 * (x - source_x) / (cell.upper - cell.lower) : cell.to_local(x);
}

}  // namespace

void KernelRow::merge_point_moves(const StepMesh& mesh, const ComponentPoint& source,
                                  std::optional<std::size_t> source_cell) {
  for (const auto& [destination, cell_index, log_probability] : std::exchange(point_moves, {})) {
    add_powers(
        entries.emplace_back(Entry{cell_index, {}, true}).moments, std::exp(log_probability),
        compute_moment_variable(mesh.get_cells()[cell_index], cell_index == source_cell, source.x, destination.x));
  }
}

RowIntegrator::RowIntegrator(const ComponentTarget& target, const StepMesh& mesh, Rule::Kind rule)
    : target_{target},
      model_{target.get_model()},
      mesh_{mesh},
      rule_{rule},
      evaluator_{model_},
      entry_numbers_(mesh.get_cells().size()) {
  for (const StepMove& move : model_.moves) {
    draw_orders_.push_back(order_draws(model_, move));
  }
}

KernelRow RowIntegrator::compute_row(std::size_t step_index, const ComponentPoint& source,
                                     std::optional<std::size_t> source_cell) {
  constexpr double min_probability = 1e-12;
  step_index_ = step_index;
  source_ = source;
  source_cell_ = source_cell;
  const std::vector<double> state = target_.get_state(source);
  std::ranges::copy(state, evaluator_.get_current().begin());
  std::ranges::copy(state, evaluator_.get_proposed().begin());
  source_value_ = evaluator_.evaluate_target().value();
  const std::span<const double> selection = evaluator_.compute_selection_probabilities(step_index);
  const std::vector<double> probabilities(selection.begin(), selection.end());
  row_ = {.staying_probability = probabilities.back() > min_probability ? probabilities.back() : 0};
  for (std::size_t i = 0; i + 1 < probabilities.size(); ++i) {
    move_index_ = model_.steps[step_index].move_indices[i];
    const StepMove& move = model_.moves[move_index_];
    std::ranges::copy(state, evaluator_.get_proposed().begin());
    if (probabilities[i] == 0) {
      continue;
    }
    if (move.set_move) {
      const double previous_total = row_.exit_probability + row_.staying_probability;
      integrate_set_move(*move.set_move, std::log(probabilities[i]));
      // The cells of the move omit x itself and the states outside the declared ranges.
      const double remainder = probabilities[i] - (row_.exit_probability + row_.staying_probability - previous_total);
      row_.staying_probability += remainder > (row_.entries.empty() ? min_probability : 1e-4) ? remainder : 0;
    } else if (are_satisfied(move.non_empty_conditions, evaluator_.get_variables())) {
      integrate_draws(0, std::log(probabilities[i]));
    } else {
      row_.staying_probability += probabilities[i];
    }
  }
  for (const KernelRow::Entry& entry : row_.entries) {
    entry_numbers_[entry.cell_index] = 0;
  }
  return std::move(row_);
}

void RowIntegrator::integrate_draws(std::size_t order_index, double log_probability) {
  const StepMove& move = model_.moves[move_index_];
  const std::vector<std::size_t>& order = draw_orders_[move_index_];
  if (order_index == order.size()) {
    evaluator_.apply_assignments(move.assignments);
    add_point_proposal(log_probability);
    return;
  }
  const MoveDraw& draw = move.draws[order[order_index]];
  double& value = evaluator_.get_draws()[order[order_index]];
  const DrawParameters<double> parameters = evaluator_.evaluate_parameters(draw);
  if (is_continuous_draw(draw) && order_index + 1 == order.size()) {
    const ContinuousDraw law{draw.distribution, parameters};
    integrate_curve({[&](double t) {
                       value = law.get_value(t);
                       evaluator_.apply_assignments(move.assignments);
                     },
                     [&](double t) { return std::exp(law.compute_log_density(t) + log_probability); }},
                    law.list_panel_edges(), std::exp(log_probability));
    return;
  }
  const bool is_finite_chain = target_.get_components().back().is_atom;
  for (const WeightedDraw& node :
       is_continuous_draw(draw) ? ContinuousDraw{draw.distribution, parameters}.list_nodes(mesh_.get_level())
                                : list_discrete_values(draw.distribution, parameters, is_finite_chain ? -2000 : -60)) {
    value = node.value;
    integrate_draws(order_index + 1, log_probability + node.log_probability);
  }
}

void RowIntegrator::integrate_set_move(const SetMove& move, double log_probability) {
  const auto cells = move.cells.find(evaluator_.get_integers(evaluator_.get_current()));
  if (cells == move.cells.end()) {
    return;
  }
  const std::vector<double>& variables = evaluator_.get_variables();
  for (const MoveCell& cell : cells->second) {
    if (cell.free_variables.empty()) {
      evaluator_.apply_assignments(cell.assignments);
      if (are_satisfied(cell.conditions, variables)) {
        add_point_proposal(log_probability + cell.log_density.evaluate(variables));
      }
      continue;
    }
    const Curve curve{[&](double t) {
                        evaluator_.get_proposed()[target_.get_real_index().value()] = t;
                        evaluator_.apply_assignments(cell.assignments);
                      },
                      [&](double) {
                        return are_satisfied(cell.conditions, variables)
                                   ? std::exp(log_probability + cell.log_density.evaluate(variables))
                                   : 0;
                      }};
    // The conditions that bound the set are affine in x'.
    std::vector<double> edges;
    const double step = 1 + std::abs(source_.x);
    for (const CompiledCondition& condition : cell.conditions) {
      const auto evaluate_difference = [&, difference = condition.get_condition().difference](double t) {
        curve.set_proposal(t);
        return difference.evaluate([&](std::size_t index) { return variables[index]; });
      };
      const double at_zero = evaluate_difference(0);
      if (const double root = at_zero * step / (at_zero - evaluate_difference(step)); std::isfinite(root)) {
        edges.push_back(root);
      }
    }
    std::ranges::sort(edges);
    integrate_curve(curve, edges, 0);
  }
}

auto RowIntegrator::locate_proposal()
    -> std::optional<std::pair<KernelRow::PointMove, StepEvaluator<double>::TargetValue>> {
  const auto value = evaluator_.evaluate_target();
  if (!value) {
    return std::nullopt;
  }
  const std::span<const double> state = evaluator_.get_proposed();
  const ComponentPoint point{target_.find_component(value->flat_index, evaluator_.get_integers(state)).value(),
                             target_.get_real_index() ? state[*target_.get_real_index()] : 0};
  const std::optional<std::size_t> cell_index = mesh_.find_cell(point);
  return cell_index ? std::optional{std::pair{KernelRow::PointMove{point, *cell_index, 0}, *value}} : std::nullopt;
}

double RowIntegrator::compute_log_acceptance(const StepEvaluator<double>::TargetValue& proposed) {
  constexpr double rounding_tolerance = 1e-13;
  ++evaluation_count_;
  const double value = evaluator_.compute_acceptance(rule_, step_index_, move_index_, source_value_, proposed).log();
  return value > -rounding_tolerance ? 0 : value;
}

void RowIntegrator::add_point_proposal(double log_probability) {
  const double probability = std::exp(log_probability);
  const auto proposal = locate_proposal();
  if (!proposal || std::ranges::equal(evaluator_.get_current(), evaluator_.get_proposed())) {
    row_.staying_probability += probability;
    return;
  }
  auto [move, value] = *proposal;
  const double log_acceptance = compute_log_acceptance(value);
  row_.staying_probability -= probability * std::expm1(log_acceptance);
  move.log_probability = log_probability + log_acceptance;
  if (move.log_probability > -HUGE_VAL) {
    row_.point_moves.push_back(move);
    row_.exit_probability += std::exp(move.log_probability);
    row_.deterministic_probability += mesh_.get_cells()[move.cell_index].is_atom() ? 0 : std::exp(move.log_probability);
  }
}

double RowIntegrator::get_proposed_real(const Curve& curve, double t) {
  constexpr double max_magnitude = 1e300;
  curve.set_proposal(t);
  const double x = target_.get_real_index() ? evaluator_.get_proposed()[*target_.get_real_index()] : 0;
  return std::isnan(x) ? max_magnitude : std::clamp(x, -max_magnitude, max_magnitude);
}

void RowIntegrator::integrate_curve(const Curve& curve, std::span<const double> edges, double probability) {
  if (edges.size() < 2) {
    return;
  }
  panels_.clear();
  has_rejection_ = false;
  std::vector<double> values;
  for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
    values.push_back(get_proposed_real(curve, edges[i]));
    values.push_back(get_proposed_real(curve, std::midpoint(edges[i], edges[i + 1])));
  }
  values.push_back(get_proposed_real(curve, edges.back()));
  if (probability > 0 && std::ranges::min(values) == std::ranges::max(values)) {
    // Only the coded factor can depend on the draw. Without that dependence, the proposal is an atom.
    const StepMove& move = model_.moves[move_index_];
    if (move.log_factor &&
        move.log_factor->get_expression().has_variable(model_.get_draw_offset() + draw_orders_[move_index_].back()) &&
        locate_proposal() && !std::ranges::equal(evaluator_.get_current(), evaluator_.get_proposed())) {
      throw_unsupported_move(move, "the factor depends on a continuous draw that does not affect x'");
    }
    add_point_proposal(std::log(probability));
    return;
  }
  const std::span<double> proposed = evaluator_.get_proposed();
  const std::vector<std::int64_t> integers = [&] {
    for (const std::size_t index : model_.finite_coordinates) {
      proposed[index] = std::round(proposed[index]);
    }
    return evaluator_.get_integers(proposed);
  }();
  const std::optional<std::size_t> component_index = target_.find_component(model_.flats.size() - 1, integers);
  for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
    const double middle = std::midpoint(edges[i], edges[i + 1]);
    if (probability > 0 && values[2 * i] == values[2 * i + 2] && values[2 * i] == values[2 * i + 1] &&
        curve.compute_density(middle) > 1e-6 * probability && source_cell_ &&
        mesh_.get_cells()[*source_cell_].shell == 0 && (curve.set_proposal(middle), locate_proposal())) {
      throw_unsupported_move(model_.moves[move_index_], "x' is constant on a part of the range of a continuous draw");
    }
    if (component_index && !target_.get_components()[*component_index].is_atom) {
      split_at_cells(curve, *component_index, edges[i], edges[i + 1], 0);
    }
  }
  double total = 0;
  for (const Panel& panel : panels_) {
    total += panel.moments[0];
  }
  constexpr std::size_t max_split_count = 400;
  const double tolerance = 1e-4 * std::pow(0.3, mesh_.get_level()) * total;
  total = 0;
  for (std::size_t split_count = 0; !panels_.empty();) {
    const Panel panel = panels_.back();
    panels_.pop_back();
    if (panel.error > tolerance && ++split_count < max_split_count) {
      const double middle = std::midpoint(panel.lower, panel.upper);
      for (Panel half : {Panel{panel.lower, middle, panel.cell_index}, Panel{middle, panel.upper, panel.cell_index}}) {
        integrate_panel(curve, half);
        panels_.push_back(half);
      }
    } else if (panel.moments[0] > 0) {
      if (entry_numbers_[panel.cell_index] == 0) {
        row_.entries.push_back({panel.cell_index, {}});
        entry_numbers_[panel.cell_index] = row_.entries.size();
      }
      KernelRow::Moments& moments = row_.entries[entry_numbers_[panel.cell_index] - 1].moments;
      std::ranges::transform(moments, panel.moments, moments.begin(), std::plus{});
      total += panel.moments[0];
    }
  }
  row_.exit_probability += total;
  if (has_rejection_ || total < (1 - 1e-4) * probability) {
    row_.staying_probability += std::max(probability - total, std::numeric_limits<double>::min());
  }
}

void RowIntegrator::split_at_cells(const Curve& curve, std::size_t component_index, double lower, double upper,
                                   int depth) {
  constexpr int max_depth = 12;
  const auto add_panel = [&](double first, double last) {
    if (!(last - first > 4e-15 * std::abs(first))) {
      return;
    }
    const double middle = std::midpoint(first, last);
    const std::optional<std::size_t> cell_index = mesh_.find_cell({component_index, get_proposed_real(curve, middle)});
    if (!cell_index) {
      return;
    }
    Panel panel{first, last, *cell_index};
    // x' leaves the cell only if it is not monotone in the draw.
    if (const std::optional<double> outlier = integrate_panel(curve, panel); outlier && depth < max_depth) {
      split_at_cells(curve, component_index, first, *outlier, depth + 1);
      split_at_cells(curve, component_index, *outlier, last, depth + 1);
    } else {
      panels_.push_back(panel);
    }
  };
  double first_x = get_proposed_real(curve, lower);
  const double last_x = get_proposed_real(curve, upper);
  // Without this split, x' could enter the mesh and return unobserved.
  const double middle = std::midpoint(lower, upper);
  if (const double middle_x = get_proposed_real(curve, middle);
      depth < max_depth && (middle_x < std::min(first_x, last_x) || middle_x > std::max(first_x, last_x))) {
    split_at_cells(curve, component_index, lower, middle, depth + 1);
    split_at_cells(curve, component_index, middle, upper, depth + 1);
    return;
  }
  const std::vector<double>& edges = mesh_.get_edges(component_index);
  const auto first_edge = std::ranges::upper_bound(edges, std::min(first_x, last_x));
  const auto last_edge = std::ranges::lower_bound(edges, std::max(first_x, last_x));
  for (std::ptrdiff_t i = 0; i < last_edge - first_edge; ++i) {
    const auto edge = first_x < last_x ? first_edge + i : last_edge - 1 - i;
    const double tolerance =
        std::max(1e-9 * std::min({std::abs(last_x - first_x), edge == edges.begin() ? HUGE_VAL : *edge - edge[-1],
                                  edge + 1 == edges.end() ? HUGE_VAL : edge[1] - *edge}),
                 2e-16 * std::abs(*edge));
    std::uintmax_t max_iteration_count = 60;
    const auto [left, right] = boost::math::tools::toms748_solve(
        [&](double t) {
          const double difference = get_proposed_real(curve, t) - *edge;
          return std::abs(difference) <= tolerance ? 0 : difference;
        },
        lower, upper, first_x - *edge, last_x - *edge, boost::math::tools::eps_tolerance<double>{},
        max_iteration_count);
    const double root = std::midpoint(left, right);
    add_panel(lower, root);
    lower = root;
    first_x = *edge;
    if (!(lower < upper)) {
      return;
    }
  }
  add_panel(lower, upper);
}

std::optional<double> RowIntegrator::integrate_panel(const Curve& curve, Panel& panel) {
  // The outer nodes avoid the ends, where a formula may have the value of a null set.
  constexpr double max_node = 1 - 1e-6;
  const StepCell& cell = mesh_.get_cells()[panel.cell_index];
  const double half_width = (panel.upper - panel.lower) / 2;
  const double margin = 1e-4 * (cell.upper - cell.lower) + 1e-13 * (std::abs(source_.x) + std::abs(cell.lower));
  std::optional<double> outlier;
  double lobatto_sum = 0;
  for (std::size_t i = 0; i < LobattoKronrod::size; ++i) {
    const double t = panel.lower + half_width * (1 + std::clamp(LobattoKronrod::nodes[i], -max_node, max_node));
    const double unclamped_x = get_proposed_real(curve, t);
    const double x = std::clamp(unclamped_x, cell.lower, cell.upper);
    if (std::abs(x - unclamped_x) > margin && i > 0 && i + 1 < LobattoKronrod::size) {
      outlier = t;
    }
    const double density = curve.compute_density(t);
    evaluator_.get_proposed()[*target_.get_real_index()] = x;
    const auto value = density > 0 ? evaluator_.evaluate_target() : std::nullopt;
    if (!value || value->flat_index + 1 != model_.flats.size()) {
      continue;
    }
    const double log_acceptance = compute_log_acceptance(*value);
    has_rejection_ = has_rejection_ || (log_acceptance < -1e-9 && cell.shell == 0);
    const double weight = half_width * density * std::exp(log_acceptance);
    add_powers(panel.moments, weight * LobattoKronrod::weights[i],
               compute_moment_variable(cell, panel.cell_index == source_cell_, source_.x, x));
    lobatto_sum += weight * LobattoKronrod::lobatto_weights[i];
  }
  panel.error = std::abs(lobatto_sum - panel.moments[0]);
  return outlier;
}

}  // namespace hastings
