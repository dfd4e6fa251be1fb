#include "quadrature_kernel.hpp"

#include <numbers>
#include <numeric>

#include "refinement.hpp"

namespace hastings {

class QuadratureKernel::CellSampler {
 public:
  CellSampler(QuadratureKernel& kernel, std::size_t cell_index)
      : kernel_{kernel}, cell_index_{cell_index}, cell_{kernel.mesh_.get_cells()[cell_index]} {}

  std::vector<KernelNode> sample_nodes() && {
    if (cell_.is_atom()) {
      KernelNode& node = get_node(0, true);
      node.weight = 1;
      return {std::move(node)};
    }
    std::vector<double> edges{-1, 1};
    add_boundary_layer(-1, edges);
    add_boundary_layer(1, edges);
    std::ranges::sort(edges);
    std::vector<Panel> panels;
    for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
      add_resolved_panels(edges[i], edges[i + 1], 0, panels);
    }
    std::vector<double> totals(2 * kernel_.get_step_count());
    double mass = 0;
    for (Panel& panel : panels) {
      integrate_rows(panel);
      std::ranges::transform(totals, panel.integrals, totals.begin(), std::plus{});
      for_each_node(panel, false, [&](KernelNode& node, double weight, double) { mass += weight * node.density; });
    }
    const double tolerance = 2e-3 * std::pow(0.4, kernel_.mesh_.get_level()) * (mass < 1e-6 ? 10 : 1);
    constexpr int max_split_count = 60;
    for (int split_count = 0; split_count < max_split_count; ++split_count) {
      const auto get_error = [&](const Panel& panel) {
        double error = 0;
        for (std::size_t i = 0; i < totals.size(); ++i) {
          error = std::max(error, panel.errors[i] / std::max({totals[i], panel.integrals[i], 1e-12 * mass}));
        }
        return error;
      };
      Panel& worst = *std::ranges::max_element(panels, {}, get_error);
      if (!(get_error(worst) > tolerance)) {
        break;
      }
      Panel upper_half{std::midpoint(worst.lower, worst.upper), worst.upper};
      worst.upper = upper_half.lower;
      integrate_rows(worst);
      integrate_rows(upper_half);
      panels.push_back(std::move(upper_half));
    }
    for (const Panel& panel : panels) {
      for_each_node(panel, true, [](KernelNode& node, double weight, double) { node.weight += weight; });
    }
    std::vector<KernelNode> result;
    for (auto& [t, node] : nodes_) {
      if (node.weight > 0 && node.density > 0) {
        result.push_back(std::move(node));
      }
    }
    return result;
  }

 private:
  /// A range of the local coordinate.
  struct Panel {
    double lower = 0;
    double upper = 0;
    /// For each step, the flow that leaves the state and the flow that leaves the cell.
    std::vector<double> integrals{};
    std::vector<double> errors{};
  };

  KernelNode& get_node(double t, bool needs_rows) {
    // A deterministic move may map the end of a cell to another.
    constexpr double max_local_coordinate = 1 - 1e-10;
    const auto [entry, is_new] = nodes_.try_emplace(t);
    KernelNode& node = entry->second;
    if (is_new) {
      node.x = std::clamp(cell_.from_local(std::clamp(t, -max_local_coordinate, max_local_coordinate)), cell_.lower,
                          cell_.upper);
      node.t = cell_.to_local(node.x);
      node.density = std::exp(kernel_.target_.compute_log_density({cell_.component_index, node.x}) - kernel_.log_mass_);
    }
    if (needs_rows && node.rows.empty() && node.density > 0) {
      node.rows = kernel_.compute_rows(cell_index_, node.x);
    }
    return node;
  }

  /// `visit` receives a node, its weight, and the difference from its weight in the embedded rule.
  template <class Visit>
  void for_each_node(const Panel& panel, bool needs_rows, const Visit& visit) {
    const double half_width = (panel.upper - panel.lower) / 2;
    const double scale = half_width * (cell_.upper - cell_.lower) / 2;
    for (std::size_t i = 0; i < LobattoKronrod::size; ++i) {
      const double t = i == 0 ? panel.lower
                       : i + 1 == LobattoKronrod::size
                           ? panel.upper
                           : std::midpoint(panel.lower, panel.upper) + half_width * LobattoKronrod::nodes[i];
      visit(get_node(t, needs_rows), scale * LobattoKronrod::weights[i],
            scale * (LobattoKronrod::weights[i] - LobattoKronrod::lobatto_weights[i]));
    }
  }

  /// Adds edges at multiples of the root mean square of the moves from the end `end` into the cell.
  void add_boundary_layer(double end, std::vector<double>& edges) {
    double mass = 0;
    double square_sum = 0;
    for (const KernelRow& row : get_node(end, true).rows) {
      for (const auto& [cell_index, moments, is_point_move] : row.entries) {
        mass += cell_index == cell_index_ ? moments[0] : 0;
        square_sum += cell_index == cell_index_ ? moments[2] : 0;
      }
    }
    const double step = std::sqrt(square_sum / mass);
    for (const double multiple : {std::numbers::sqrt3, 4.0, 8.0}) {
      if (step > 0 && multiple * step < 0.6) {
        edges.push_back(end * (1 - multiple * step));
      }
    }
  }

  /// Bisects a range until the quadrature resolves the target on it.
  void add_resolved_panels(double lower, double upper, int depth, std::vector<Panel>& panels) {
    constexpr int max_depth = 12;
    double mass = 0;
    double error = 0;
    for_each_node({lower, upper}, false, [&](const KernelNode& node, double weight, double error_weight) {
      mass += weight * node.density;
      error += error_weight * node.density;
    });
    range_mass_ = depth == 0 ? mass : range_mass_;
    if (depth < max_depth &&
        std::abs(error) > (range_mass_ < 1e-6 ? 1e-2 : 1e-3) * std::pow(0.4, kernel_.mesh_.get_level()) * range_mass_) {
      add_resolved_panels(lower, std::midpoint(lower, upper), depth + 1, panels);
      add_resolved_panels(std::midpoint(lower, upper), upper, depth + 1, panels);
    } else {
      panels.push_back({lower, upper});
    }
  }

  void integrate_rows(Panel& panel) {
    panel.integrals.assign(2 * kernel_.get_step_count(), 0);
    panel.errors = panel.integrals;
    for_each_node(panel, true, [&](const KernelNode& node, double weight, double error_weight) {
      const auto add_flow = [&](std::size_t index, double probability) {
        panel.integrals[index] += weight * node.density * probability;
        panel.errors[index] += error_weight * node.density * probability;
      };
      for (std::size_t step = 0; step < node.rows.size(); ++step) {
        add_flow(2 * step, node.rows[step].exit_probability);
        for (const auto& [cell_index, moments, is_point_move] : node.rows[step].entries) {
          add_flow(2 * step + 1, cell_index == cell_index_ ? 0 : moments[0]);
        }
      }
    });
    for (double& error : panel.errors) {
      error = std::abs(error);
    }
  }

  QuadratureKernel& kernel_;
  std::size_t cell_index_;
  const StepCell& cell_;
  std::map<double, KernelNode> nodes_;
  /// The mass of the range that `add_resolved_panels` is bisecting.
  double range_mass_ = 0;
};

QuadratureKernel::QuadratureKernel(ComponentTarget& target, const TargetProfile& profile, Rule::Kind rule, int level)
    : target_{target},
      log_mass_{profile.log_mass},
      mesh_{profile.slices, target.get_components().size(), level},
      integrator_{target, mesh_, rule} {
  // Each level costs up to 4 times as much as the previous one, and 3 levels are required.
  constexpr double max_first_level_cost = 1e7;
  for (std::size_t i = 0; i < mesh_.get_cells().size(); ++i) {
    nodes_.push_back(CellSampler{*this, i}.sample_nodes());
    if (static_cast<double>(integrator_.get_evaluation_count()) > max_first_level_cost * std::pow(4, level)) {
      throw UnsupportedAnalysisError{
          "the quadrature of the kernel exceeds its limit on evaluations, so the efficiency cannot be computed; "
          "\"hastings sample\" estimates it"};
    }
  }
}

std::vector<KernelRow> QuadratureKernel::compute_rows(std::size_t cell_index, double x) {
  const ComponentPoint source{mesh_.get_cells()[cell_index].component_index, x};
  std::vector<KernelRow> rows;
  for (std::size_t step = 0; step < get_step_count(); ++step) {
    rows.push_back(integrator_.compute_row(step, source, cell_index));
    rows.back().merge_point_moves(mesh_, source, cell_index);
  }
  return rows;
}

double compute_exit_probability(std::span<const KernelRow> rows) {
  double probability = 0;
  for (const KernelRow& row : rows) {
    probability += (1 - probability) * row.exit_probability;
  }
  return probability;
}

}  // namespace hastings
