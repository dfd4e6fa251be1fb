#include "step_level.hpp"

#include <boost/math/tools/minima.hpp>
#include <numeric>
#include <set>

#include "refinement.hpp"

namespace hastings {
namespace {

template <class Operation>
NodeValues combine_node_values(NodeValues a, const NodeValues& b, const Operation& operation) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    std::ranges::transform(a[i], b[i], a[i].begin(), operation);
  }
  return a;
}

double sum_node_values(const NodeValues& values) {
  double sum = 0;
  for (const std::vector<double>& cell_values : values) {
    sum += std::accumulate(cell_values.begin(), cell_values.end(), 0.0);
  }
  return sum;
}

NodeValues normalize_law(const NodeValues& law) {
  return transform_node_values(law, [total = sum_node_values(law)](double mass) { return mass / total; });
}

/// The cells in which the chain can be after one step from a cell. Rejections in the tails may be due to the
/// truncation, so they count only to connect the steps of a sweep.
std::set<std::size_t> list_destination_cells(const QuadratureKernel& kernel, std::size_t cell_index, std::size_t step) {
  const bool is_tail = kernel.get_mesh().get_cells()[cell_index].shell > 0;
  std::set<std::size_t> destinations;
  for (const KernelNode& node : kernel.get_nodes(cell_index)) {
    if (is_tail ? kernel.get_step_count() > 1 : node.rows[step].staying_probability > 0) {
      destinations.insert(cell_index);
    }
    for (const KernelRow::Entry& entry : node.rows[step].entries) {
      if (entry.moments[0] > 0) {
        destinations.insert(entry.cell_index);
      }
    }
  }
  return destinations;
}

double compute_flow_asymmetry(const GalerkinSpace& space, const GalerkinSpace::Matrix& generator) {
  const Eigen::VectorXd& constant = space.get_constant();
  GalerkinSpace::Matrix flows = constant.asDiagonal() * generator * constant.asDiagonal();
  flows.prune([](Eigen::Index row, Eigen::Index column, double) { return row != column; });
  const GalerkinSpace::Matrix reverse_flows = flows.transpose();
  return (flows - reverse_flows).cwiseAbs().sum() / (2 * flows.cwiseAbs().sum());
}

}  // namespace

double compute_node_sum(const NodeValues& a, const NodeValues& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    sum += std::inner_product(a[i].begin(), a[i].end(), b[i].begin(), 0.0);
  }
  return sum;
}

StepLevel::StepLevel(ComponentTarget& target, const TargetProfile& profile, Rule::Kind rule, int level,
                     bool is_balanced)
    : is_balanced_{is_balanced}, kernel_{target, profile, rule, level} {
  find_closed_class();
}

void StepLevel::find_closed_class() {
  // The graph has a node for each cell before each step of the sweep.
  const std::vector<StepCell>& cells = kernel_.get_mesh().get_cells();
  const std::size_t step_count = kernel_.get_step_count();
  std::vector<Arc> arcs;
  const auto add_arc = [&](std::size_t step, std::size_t from, std::size_t to) {
    arcs.emplace_back(step * cells.size() + from, (step + 1) % step_count * cells.size() + to);
  };
  double random_flow = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    for (std::size_t step = 0; step < step_count; ++step) {
      for (const std::size_t j : list_destination_cells(kernel_, i, step)) {
        add_arc(step, i, j);
        if (is_balanced_) {
          add_arc(step, j, i);
        }
      }
      for (const KernelNode& node : kernel_.get_nodes(i)) {
        const KernelRow& row = node.rows[step];
        random_flow += std::max(row.exit_probability * (1 - 1e-12) - row.deterministic_probability, 0.0);
      }
    }
  }
  if (random_flow == 0) {
    throw UnsupportedAnalysisError{
        "the chain has no random move of the real coordinate that is accepted, and so no unique stationary law"};
  }
  std::size_t class_count = 0;
  is_recurrent_.resize(cells.size());
  for (const auto& [members, is_closed, period] : CommunicatingClasses{step_count * cells.size(), arcs}.classes) {
    if (!is_closed) {
      continue;
    }
    if (is_balanced_ &&
        std::ranges::none_of(members, [&](Node node) { return cells[node % cells.size()].shell == 0; })) {
      has_absorbing_tail_ = true;
      continue;
    }
    ++class_count;
    period_ = period / step_count;
    for (const Node node : members) {
      is_recurrent_[node % cells.size()] = true;
    }
  }
  if (class_count != 1) {
    throw UnsupportedAnalysisError{
        "some states do not communicate within the range of floating point: the chain is reducible, or it mixes too "
        "slowly for its efficiency to be computed; \"hastings sample\" simulates it"};
  }
}

std::size_t StepLevel::count_deterministic_steps() const {
  std::vector<bool> is_deterministic(kernel_.get_step_count());
  for (std::size_t i = 0; i < kernel_.get_cell_count(); ++i) {
    for (const KernelNode& node : kernel_.get_nodes(i)) {
      for (std::size_t step = 0; step < node.rows.size(); ++step) {
        is_deterministic[step] = is_deterministic[step] || node.rows[step].deterministic_probability > 0;
      }
    }
  }
  return static_cast<std::size_t>(std::ranges::count(is_deterministic, true));
}

double StepLevel::compute_min_random_exit_probability() const {
  double result = 1;
  for (std::size_t i = 0; i < kernel_.get_cell_count(); ++i) {
    for (const KernelNode& node : kernel_.get_nodes(i)) {
      double probability = 0;
      for (const KernelRow& row : node.rows) {
        probability = std::max(probability, row.exit_probability - row.deterministic_probability);
      }
      result =
          is_recurrent_[i] && !kernel_.get_mesh().get_cells()[i].is_atom() ? std::min(result, probability) : result;
    }
  }
  return result;
}

double StepLevel::compute_min_exit_probability(int max_shell) {
  struct Candidate {
    double probability;
    std::size_t cell_index;
    double lower;
    double upper;
  };
  std::vector<Candidate> candidates;
  for (std::size_t i = 0; i < kernel_.get_cell_count(); ++i) {
    const StepCell& cell = kernel_.get_mesh().get_cells()[i];
    const std::vector<KernelNode>& nodes = kernel_.get_nodes(i);
    if (is_recurrent_[i] && cell.shell <= max_shell && nodes.size() > 1) {
      const auto get_probability = [](const KernelNode& node) { return compute_exit_probability(node.rows); };
      const auto node = std::ranges::min_element(nodes, {}, get_probability);
      candidates.push_back(
          {get_probability(*node), i, node[node == nodes.begin() ? 0 : -1].t, node[node + 1 == nodes.end() ? 0 : 1].t});
    }
  }
  // The minimum may be on either side of the end of a cell.
  constexpr std::size_t max_candidate_count = 2;
  constexpr int precision_bits = 20;
  std::ranges::sort(candidates, {}, &Candidate::probability);
  double result = HUGE_VAL;
  for (const Candidate& candidate : std::span{candidates}.first(std::min(candidates.size(), max_candidate_count))) {
    const StepCell& cell = kernel_.get_mesh().get_cells()[candidate.cell_index];
    std::uintmax_t max_iteration_count = 30;
    const auto get_probability = [&](double t) {
      return compute_exit_probability(kernel_.compute_rows(candidate.cell_index, cell.from_local(t)));
    };
    result = std::min({result, candidate.probability,
                       boost::math::tools::brent_find_minima(get_probability, candidate.lower, candidate.upper,
                                                             precision_bits, max_iteration_count)
                           .second});
  }
  return result;
}

NodeValues StepLevel::compute_law(int max_shell) const {
  NodeValues law = kernel_.map_nodes([&](std::size_t i, const KernelNode& node) {
    return (is_balanced_ || is_recurrent_[i]) && kernel_.get_mesh().get_cells()[i].shell <= max_shell
               ? node.weight * node.density
               : 0;
  });
  if (!is_balanced_) {
    const GalerkinSpace space{kernel_, law};
    law = combine_node_values(std::move(law),
                              space.evaluate_function(space.solve_stationary_density(space.assemble_sweep(false))),
                              std::multiplies{});
  }
  return normalize_law(law);
}

LevelStatistics StepLevel::compute_statistics(int max_shell, const std::optional<NodeValues>& function) {
  const NodeValues law = compute_law(max_shell);
  const NodeValues exit_probabilities =
      kernel_.map_nodes([](std::size_t, const KernelNode& node) { return compute_exit_probability(node.rows); });
  LevelStatistics result{.move_rate = compute_node_sum(law, exit_probabilities)};
  const NodeValues target_law =
      normalize_law(kernel_.map_nodes([](std::size_t, const KernelNode& node) { return node.weight * node.density; }));
  result.target_distance =
      sum_node_values(combine_node_values(law, target_law, [](double a, double b) { return std::abs(a - b) / 2; }));
  // An inner product needs positive masses.
  const GalerkinSpace space{kernel_, transform_node_values(law, [](double mass) { return std::abs(mass); })};
  if (!std::isfinite(result.move_rate) || space.get_constant().size() < 2) {
    return result;
  }
  const GalerkinSpace::Matrix generator = space.assemble_sweep(is_balanced_);
  for (std::size_t i = 0; i < law.size(); ++i) {
    // A sweep may leave an atom and return to it.
    if (const auto offset = space.find_offset(i); offset && kernel_.get_mesh().get_cells()[i].is_atom()) {
      result.move_rate += law[i][0] * (generator.coeff(*offset, *offset) - exit_probabilities[i][0]);
    }
  }
  result.min_exit_probability = compute_min_exit_probability(max_shell);
  const bool is_single_step = kernel_.get_step_count() == 1;
  result.flow_asymmetry = is_balanced_ && is_single_step ? 0 : compute_flow_asymmetry(space, generator);
  if (result.flow_asymmetry < max_flow_asymmetry && !has_absorbing_tail_) {
    const GalerkinSpace::Matrix symmetric_part = !is_single_step
                                                     ? (generator + GalerkinSpace::Matrix{generator.transpose()}) / 2
                                                 : is_balanced_ ? generator
                                                                : space.assemble_step(0, true);
    result.gap = std::min(space.compute_gap(symmetric_part), result.min_exit_probability);
  }
  if (!function) {
    return result;
  }
  result.mean = compute_node_sum(law, *function);
  const NodeValues deviations = transform_node_values(*function, [&](double value) { return value - result.mean; });
  const NodeValues weighted_deviations = combine_node_values(law, deviations, std::multiplies{});
  result.variance = compute_node_sum(weighted_deviations, deviations);
  if (has_absorbing_tail_) {
    return result;
  }
  // The part of the function that the space does not resolve decorrelates at the first move.
  const Eigen::VectorXd projection = space.project_function(deviations);
  const NodeValues residuals = combine_node_values(deviations, space.evaluate_function(projection), std::minus{});
  double residual_term = 0;
  for (std::size_t i = 0; i < law.size(); ++i) {
    double mass = 0;
    double flow = 0;
    double square_sum = 0;
    for (std::size_t k = 0; k < law[i].size(); ++k) {
      mass += space.get_masses()[i][k];
      flow += space.get_masses()[i][k] * exit_probabilities[i][k];
      square_sum += space.get_masses()[i][k] * residuals[i][k] * residuals[i][k];
    }
    residual_term += square_sum > 0 ? square_sum * mass / flow : 0;
  }
  const NodeValues solution = space.evaluate_function(space.solve_poisson_equation(generator, projection));
  result.asymptotic_variance = 2 * (compute_node_sum(weighted_deviations, solution) + residual_term) - result.variance;
  return result;
}

}  // namespace hastings
