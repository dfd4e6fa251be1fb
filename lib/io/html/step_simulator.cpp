#include "step_simulator.hpp"

namespace hastings {
namespace {

bool can_compute_acceptance(const StepModel& model, std::size_t step_index) {
  try {
    if (model.has_target && !model.has_coded_factors() && model.rule.kind != Rule::Kind::custom) {
      std::ignore = model.get_derived_factor(step_index);
    }
    return model.has_target;
  } catch (const Undecidable&) {
    return false;
  }
}

/// The states whose plotted coordinate is in one bin, is one atom, or is outside the view.
struct SourceColumn {
  std::vector<PlottedTarget::Node> nodes{};
  double probability = 0;
};
/// The bin, which is empty outside the view, and the atom.
using ColumnKey = std::pair<std::optional<std::size_t>, std::optional<double>>;

/// The law of the plotted coordinate of x', given that x is in one column.
struct ColumnLaw {
  BinnedMarginal moves;
  /// The probability that the coordinate keeps its value.
  double staying = 0;
};

void add_column(BinnedJoint& joint, const Bins& bins, bool is_finite, const ColumnKey& key, const ColumnLaw& law,
                double weight) {
  const std::size_t column = key.first.value();
  const std::optional<double>& atom = key.second;
  const auto add_segment = [&](const BinnedJoint::Line& line, std::size_t bin, double probability) {
    joint.add_segment(line, bin, {bins.edges[bin], bins.edges[bin + 1], weight * probability});
  };
  const auto add_atom = [&](double value, double probability) {
    if (!atom) {
      add_segment({.offset = value}, column, probability);
    } else if (weight * probability > 0) {
      joint.atoms[{*atom, value}] += weight * probability;
    }
  };
  for (std::size_t row = 0; row < bins.size(); ++row) {
    if (atom) {
      add_segment({.is_vertical = true, .offset = *atom}, row, law.moves.masses[row]);
    } else {
      joint.masses[column][row] += weight * law.moves.masses[row];
    }
  }
  for (const auto& [value, probability] : law.moves.atoms) {
    add_atom(value, probability);
  }
  if (is_finite) {
    joint.masses[column][column] += weight * law.staying;
  } else if (atom) {
    add_atom(*atom, law.staying);
  } else {
    add_segment({.slope = 1}, column, law.staying);
  }
}

}  // namespace

StepSimulator::StepSimulator(const StepModel& model, std::size_t step_index, std::span<const double> symbol_values)
    : step_index_{step_index},
      space_{model.space},
      evaluator_{model},
      set_draws_{model},
      has_acceptance_{can_compute_acceptance(model, step_index)} {
  std::ranges::copy(symbol_values, evaluator_.get_symbols().begin());
}

auto StepSimulator::load_state(std::span<const double> state) -> std::optional<TargetValue> {
  std::ranges::copy(state, evaluator_.get_proposed().begin());
  const std::optional<TargetValue> value = evaluator_.evaluate_target();
  std::ranges::copy(evaluator_.get_proposed(), evaluator_.get_current().begin());
  return value;
}

double StepSimulator::simulate_proposal(const TargetValue& current) {
  const std::span<const double> state = evaluator_.get_current();
  const std::span<double> proposed_state = evaluator_.get_proposed();
  const auto draw_from_set = [&](std::size_t index) {
    return set_draws_.draw_proposal(index, state, proposed_state, random_);
  };
  const std::optional<std::size_t> move_index = evaluator_.select_move(step_index_, random_);
  if (!move_index || !evaluator_.propose_state(*move_index, random_, draw_from_set)) {
    std::ranges::copy(state, proposed_state.begin());
    return 0;
  }
  const std::optional<TargetValue> proposed = evaluator_.evaluate_target();
  if (!proposed || !has_acceptance_ || std::ranges::equal(state, proposed_state)) {
    return 0;
  }
  const double probability = evaluator_.compute_acceptance(step_index_, *move_index, current, *proposed).to_double();
  // Rounding errors must not plot as rejections. A chain rejects a proposal whose probability is NaN.
  constexpr double rounding_tolerance = 1e-9;
  return probability > 1 - rounding_tolerance ? 1 : probability > 0 ? probability : 0;
}

BinnedStep StepSimulator::bin_step(PlottedTarget& target, const PlotView& view, std::size_t proposal_count) {
  const std::size_t index = view.coordinate_index;
  const Bins& bins = view.bins;
  const bool is_finite = space_.get_coordinate(index).is_finite();
  std::map<ColumnKey, SourceColumn> columns;
  for (const PlottedTarget::Node& node : target.compute_nodes(view)) {
    const double value = target.get_value(node, index);
    const std::optional<std::size_t> bin = bins.find_bin(value);
    if (node.probability > 0) {
      const bool is_atom = bin && !is_finite && node.lower == node.upper;
      SourceColumn& column = columns[{bin, is_atom ? std::optional{value} : std::nullopt}];
      column.nodes.push_back(node);
      column.probability += node.probability;
    }
  }

  const std::set<double> atoms = target.list_atoms(index);
  const BinnedMarginal zero_marginal{std::vector<double>(bins.size())};
  const BinnedJoint zero_joint{std::vector(bins.size(), zero_marginal.masses)};
  BinnedStep step{zero_joint, zero_joint, zero_joint, target.bin_marginal(view), zero_marginal};
  const std::size_t draw_count = proposal_count / columns.size() + 1;
  const double weight = 1 / static_cast<double>(draw_count);
  for (const auto& [key, column] : columns) {
    ColumnLaw proposal{zero_marginal};
    ColumnLaw kernel{zero_marginal};
    // Systematic sampling of the nodes. `remaining_count` is the number of draws that the nodes so far are still due.
    double remaining_count = random_.uniform();
    for (const PlottedTarget::Node& node : column.nodes) {
      for (remaining_count += node.probability / column.probability / weight; remaining_count >= 1; --remaining_count) {
        const std::optional<TargetValue> current =
            load_state(target.get_state({node.component_index, std::lerp(node.lower, node.upper, random_.uniform())}));
        const double acceptance = current ? simulate_proposal(*current) : 0;
        const double value = evaluator_.get_proposed()[index];
        if (value == evaluator_.get_current()[index]) {
          proposal.staying += weight;
          kernel.staying += weight;
        } else {
          proposal.moves.add_mass(bins, {value, weight, atoms.contains(value)});
          kernel.moves.add_mass(bins, {value, weight * acceptance, atoms.contains(value)});
          kernel.staying += weight * (1 - acceptance);
        }
      }
    }
    step.after_step.add_scaled(column.probability, kernel.moves);
    if (const auto& [bin, atom] = key; bin) {
      (atom ? step.after_step.atoms[*atom] : step.after_step.masses[*bin]) += column.probability * kernel.staying;
      const double column_mass = atom ? 1 : bins.get_width(*bin);
      add_column(step.proposal, bins, is_finite, key, proposal, column_mass);
      add_column(step.kernel, bins, is_finite, key, kernel, column_mass);
      add_column(step.flow, bins, is_finite, key, kernel, column.probability);
    }
  }
  return step;
}

BinnedRow StepSimulator::bin_row(std::span<const double> state, std::size_t coordinate_index,
                                 std::size_t proposal_count, const std::optional<Point>& witness) {
  const std::optional<TargetValue> current = load_state(state);
  if (!current) {
    throw Undecidable{"the state is outside the target's support in floating point"};
  }
  const bool is_real = !space_.get_coordinate(coordinate_index).is_finite();
  const double weight = 1 / static_cast<double>(proposal_count);
  // Pairs of a proposed value and its acceptance probability.
  std::vector<std::pair<double, double>> outcomes;
  for (std::size_t i = 0; i < proposal_count; ++i) {
    const double acceptance = simulate_proposal(*current);
    if (const double value = evaluator_.get_proposed()[coordinate_index]; std::isfinite(value)) {
      outcomes.emplace_back(value, acceptance);
    }
  }
  std::ranges::sort(outcomes);
  std::vector<WeightedValue> values;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    // A real value that recurs is an atom.
    const auto is_equal = [&](std::size_t j) { return j < outcomes.size() && outcomes[j].first == outcomes[i].first; };
    values.push_back({outcomes[i].first, weight, is_real && (is_equal(i - 1) || is_equal(i + 1))});
  }
  const double current_value = evaluator_.get_current()[coordinate_index];
  std::vector<WeightedValue> view_values = values;
  view_values.push_back({current_value, 1, true});
  const PlotView view = compute_weighted_view(space_, coordinate_index, std::move(view_values), witness);
  const BinnedMarginal zero_marginal{std::vector<double>(view.bins.size())};
  BinnedRow row{view, zero_marginal, zero_marginal};
  auto rejection_count = static_cast<double>(proposal_count);
  for (std::size_t i = 0; i < values.size(); ++i) {
    row.proposal.add_mass(view.bins, values[i]);
    row.kernel.add_mass(view.bins, {values[i].value, weight * outcomes[i].second, values[i].is_atom});
    rejection_count -= outcomes[i].second;
  }
  row.kernel.add_mass(view.bins, {current_value, weight * rejection_count, is_real});
  return row;
}

}  // namespace hastings
