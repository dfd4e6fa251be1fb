#include "plotted_target.hpp"

#include <numeric>

#include "check/refinement.hpp"
#include "check/step_mesh.hpp"
#include "expression/transforms.hpp"

namespace hastings {
namespace {

/// The ends of the ranges of the free coordinates, which may be infinite.
std::vector<double> list_real_bounds(const StepModel& model) {
  std::vector<double> bounds;
  for (const TargetFlat& flat : model.flats) {
    for (const auto& [lower, upper] : flat.ranges) {
      bounds.push_back(lower.is_bounded() ? lower.value.to_double() : -HUGE_VAL);
      bounds.push_back(upper.is_bounded() ? upper.value.to_double() : HUGE_VAL);
    }
  }
  return bounds;
}

}  // namespace

std::unique_ptr<const StepModel> extract_target(const StepModel& model, std::span<const double> symbol_values) {
  const auto bind_expression = [&](const Expression& expression) {
    return substitute_variables(expression, [&](std::size_t index) -> Expression {
      const std::size_t offset = model.get_symbol_offset();
      return index < offset ? Expression::make_variable(index) : Rational::from_double(symbol_values[index - offset]);
    });
  };
  auto target = std::make_unique<StepModel>();
  target->space = model.space;
  target->finite_coordinates = model.finite_coordinates;
  target->flats = model.flats;
  target->target_location = model.target_location;
  for (std::size_t i = 0; i < model.flats.size() && !model.symbols.empty(); ++i) {
    for (TargetPiece& piece : target->flats[i].pieces) {
      piece.log_density = CompiledExpression{bind_expression(piece.log_density.get_expression())};
      for (CompiledCondition& condition : piece.conditions) {
        const auto [difference, kind] = condition.get_condition();
        condition = CompiledCondition{{bind_expression(difference), kind}};
      }
    }
  }
  return target;
}

std::unique_ptr<PlottedTarget> PlottedTarget::create_target(std::shared_ptr<const StepModel> target,
                                                            const std::optional<Point>& witness) {
  try {
    ComponentTarget components{*target};
    return std::unique_ptr<PlottedTarget>{new PlottedTarget{std::move(target), std::move(components), witness}};
  } catch (const UnsupportedAnalysisError&) {
    return nullptr;
  }
}

PlottedTarget::PlottedTarget(std::shared_ptr<const StepModel> model, ComponentTarget target,
                             const std::optional<Point>& witness)
    : model_{std::move(model)}, target_{std::move(target)} {
  if (!target_.get_real_index()) {
    for (std::size_t i = 0; i < target_.get_components().size(); ++i) {
      slices_.push_back({.component_index = i});
    }
    return;
  }
  try {
    slices_ = scan_target(target_, {}).slices;
  } catch (const UnsupportedAnalysisError&) {
    is_truncated_ = true;
    add_truncated_slices(witness);
  }
}

void PlottedTarget::add_truncated_slices(const std::optional<Point>& witness) {
  constexpr std::size_t slice_count = 120;
  const std::size_t real_index = target_.get_real_index().value();
  const std::set<double> atoms = list_atoms(real_index);
  std::vector<double> values = list_real_bounds(*model_);
  values.insert(values.end(), atoms.begin(), atoms.end());
  for (std::size_t i = real_index; witness && i < witness->size(); i += model_->space.size()) {
    values.push_back((*witness)[i].to_double());
  }
  const auto [from, to] = compute_padded_range(values);
  const Bins bins = Bins::make_uniform(from, to, slice_count);
  for (std::size_t i = 0; i < target_.get_components().size(); ++i) {
    const TargetComponent& component = target_.get_components()[i];
    if (component.is_atom) {
      slices_.push_back({i, component.state[real_index], component.state[real_index]});
    }
    for (std::size_t bin = 0; bin < slice_count && !component.is_atom; ++bin) {
      slices_.push_back({i, bins.edges[bin], bins.edges[bin + 1]});
    }
  }
}

std::set<double> PlottedTarget::list_atoms(std::size_t coordinate_index) const {
  std::set<double> atoms;
  for (const TargetComponent& component : target_.get_components()) {
    if (component.is_atom && coordinate_index == target_.get_real_index()) {
      atoms.insert(component.state[coordinate_index]);
    }
  }
  return atoms;
}

double PlottedTarget::get_value(const Node& node, std::size_t coordinate_index) const {
  return coordinate_index == target_.get_real_index()
             ? std::midpoint(node.lower, node.upper)
             : target_.get_components()[node.component_index].state[coordinate_index];
}

std::vector<PlottedTarget::Node> PlottedTarget::compute_nodes(const std::optional<PlotView>& view) {
  constexpr std::size_t node_budget = 100'000;
  constexpr std::size_t max_part_count = 16;
  const std::size_t part_count = std::clamp<std::size_t>(node_budget / (slices_.size() + 1), 1, max_part_count);
  std::vector<Node> nodes;
  // The probabilities hold logarithms until they are normalised.
  double max_log_mass = -HUGE_VAL;
  const auto add_node = [&](std::size_t component_index, double lower, double upper, double log_width) {
    const double log_mass = target_.compute_log_density({component_index, std::midpoint(lower, upper)}) + log_width;
    if (log_mass > -HUGE_VAL) {
      nodes.push_back({component_index, lower, upper, log_mass});
      max_log_mass = std::max(max_log_mass, log_mass);
    }
  };
  for (const TargetSlice& slice : slices_) {
    if (slice.lower == slice.upper) {
      add_node(slice.component_index, slice.lower, slice.upper, 0);
      continue;
    }
    Bins parts = Bins::make_uniform(slice.lower, slice.upper, part_count);
    if (view && view->coordinate_index == target_.get_real_index()) {
      std::ranges::copy_if(view->bins.edges, std::back_inserter(parts.edges),
                           [&](double edge) { return slice.lower < edge && edge < slice.upper; });
      std::ranges::sort(parts.edges);
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
      add_node(slice.component_index, parts.edges[i], parts.edges[i + 1], std::log(parts.get_width(i)));
    }
  }
  if (nodes.empty()) {
    throw Undecidable{"no state with a positive target density was found"};
  }
  double mass = 0;
  for (Node& node : nodes) {
    mass += node.probability = std::exp(node.probability - max_log_mass);
  }
  for (Node& node : nodes) {
    node.probability /= mass;
  }
  return nodes;
}

PlotView PlottedTarget::compute_view(std::size_t coordinate_index, const std::optional<Point>& witness) {
  const bool is_real = coordinate_index == target_.get_real_index();
  if (is_real && is_truncated_) {
    PlotView view = make_view(model_->space, coordinate_index, std::ranges::min(slices_, {}, &TargetSlice::lower).lower,
                              std::ranges::max(slices_, {}, &TargetSlice::upper).upper);
    view.is_clipped = std::ranges::any_of(
        model_->flats, [](const TargetFlat& flat) { return !flat.ranges.empty() && !flat.ranges[0].is_bounded(); });
    return view;
  }
  std::vector<WeightedValue> values;
  for (const Node& node : compute_nodes()) {
    if (is_real && node.lower < node.upper) {
      values.insert(values.end(), {{node.lower, node.probability / 2}, {node.upper, node.probability / 2}});
    } else {
      values.push_back({get_value(node, coordinate_index), node.probability, is_real});
    }
  }
  // The nodes end before a bound at which the density vanishes.
  for (const double bound : is_real ? list_real_bounds(*model_) : std::vector<double>{}) {
    if (std::isfinite(bound)) {
      values.push_back({bound, 0});
    }
  }
  return compute_weighted_view(model_->space, coordinate_index, std::move(values), witness);
}

BinnedMarginal PlottedTarget::bin_marginal(const PlotView& view) {
  BinnedMarginal marginal{std::vector<double>(view.bins.size())};
  const bool is_real = view.coordinate_index == target_.get_real_index();
  for (const Node& node : compute_nodes(view)) {
    marginal.add_mass(view.bins,
                      {get_value(node, view.coordinate_index), node.probability, is_real && node.lower == node.upper});
  }
  return marginal;
}

Point PlottedTarget::choose_tail_state() {
  constexpr double lower_tail_probability = 0.05;
  const std::vector<Node> nodes = compute_nodes();
  auto node = nodes.begin();
  for (double sum = node->probability; sum < lower_tail_probability; sum += node->probability) {
    ++node;
  }
  const double midpoint = std::midpoint(node->lower, node->upper);
  Point state = target_.get_exact_state({node->component_index, midpoint});
  if (node->lower < node->upper) {
    state[target_.get_real_index().value()] = round_to_decimal(midpoint, (node->upper - node->lower) / 3);
  }
  return state;
}

}  // namespace hastings
