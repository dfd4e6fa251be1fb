// The kernel of a StepModel at the nodes of a quadrature rule on each cell of a mesh.
#pragma once

#include "row_integrator.hpp"

namespace hastings {

struct KernelNode {
  double x = 0;
  /// The local coordinate in the cell.
  double t = 0;
  /// The quadrature weight for Lebesgue measure; 1 on an atom.
  double weight = 0;
  /// The target's density, approximately normalised.
  double density = 0;
  /// One for each step of a sweep, without `point_moves`.
  std::vector<KernelRow> rows{};
};

/// A number for each node of each cell.
using NodeValues = std::vector<std::vector<double>>;

class QuadratureKernel {
 public:
  /// The nodes adapt to the target, to the exit probability, and to the layer at each end of a cell from which a short
  /// step leaves it. `target` must outlive the result. Throws UnsupportedAnalysisError if the cost exceeds a limit.
  QuadratureKernel(ComponentTarget& target, const TargetProfile& profile, Rule::Kind rule, int level);
  QuadratureKernel(const QuadratureKernel&) = delete;
  QuadratureKernel& operator=(const QuadratureKernel&) = delete;
  QuadratureKernel(QuadratureKernel&&) = delete;
  QuadratureKernel& operator=(QuadratureKernel&&) = delete;
  ~QuadratureKernel() = default;

  [[nodiscard]] const StepMesh& get_mesh() const { return mesh_; }
  [[nodiscard]] std::size_t get_cell_count() const { return nodes_.size(); }
  [[nodiscard]] std::size_t get_step_count() const { return target_.get_model().steps.size(); }
  /// In increasing order.
  [[nodiscard]] const std::vector<KernelNode>& get_nodes(std::size_t cell_index) const { return nodes_[cell_index]; }
  [[nodiscard]] RowIntegrator& get_integrator() { return integrator_; }
  /// The rows of all steps at any `x` in the cell's support.
  std::vector<KernelRow> compute_rows(std::size_t cell_index, double x);

  template <class GetValue>
  [[nodiscard]] NodeValues map_nodes(const GetValue& get_value) const {
    NodeValues values(nodes_.size());
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      for (const KernelNode& node : nodes_[i]) {
        values[i].push_back(get_value(i, node));
      }
    }
    return values;
  }

 private:
  class CellSampler;

  ComponentTarget& target_;
  double log_mass_;
  StepMesh mesh_;
  RowIntegrator integrator_;
  std::vector<std::vector<KernelNode>> nodes_;
};

/// The probability that at least one of the steps leaves the state.
double compute_exit_probability(std::span<const KernelRow> rows);

}  // namespace hastings
