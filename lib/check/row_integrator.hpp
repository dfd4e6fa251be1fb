// One row P(x, .) of a StepModel's kernel, integrated against the polynomials on each cell of a mesh.
//
// The quadrature is over the draws, so it needs no inverse of the move, and it resolves a proposal of any width. The
// range of the innermost draw is split where x' crosses the end of a cell, and then adaptively at the kinks and jumps
// of the acceptance probability. A proposal outside the mesh is rejected.
#pragma once

#include <functional>

#include "draw_quadrature.hpp"
#include "step_mesh.hpp"

namespace hastings {

struct KernelRow {
  /// The integrals of t^0, ..., t^4 over a cell, with t the local coordinate of x'. In the cell of x, t is the
  /// difference between the local coordinates of x' and x, so that short steps do not cancel.
  using Moments = std::array<double, 5>;
  struct Entry {
    std::size_t cell_index;
    Moments moments;
    bool is_point_move = false;
  };
  /// An atom of the row, other than x.
  struct PointMove {
    ComponentPoint destination;
    std::size_t cell_index;
    double log_probability;
  };

  /// Moves `point_moves` to `entries`.
  void merge_point_moves(const StepMesh& mesh, const ComponentPoint& source, std::optional<std::size_t> source_cell);

  std::vector<Entry> entries{};
  std::vector<PointMove> point_moves{};
  /// The probability of x' != x.
  double exit_probability = 0;
  /// The part of it that is due to deterministic moves into continuous cells.
  double deterministic_probability = 0;
  /// Exactly 0 if no rejection was observed.
  double staying_probability = 0;
};

/// Not thread-safe.
class RowIntegrator {
 public:
  /// `target` and `mesh` must outlive the integrator. `rule` must be the model's, Metropolis or Barker. Throws
  /// UnsupportedAnalysisError if the quadrature does not apply to the draws of a move.
  RowIntegrator(const ComponentTarget& target, const StepMesh& mesh, Rule::Kind rule);

  /// `source` must be in the support, and `source_cell` must contain it.
  KernelRow compute_row(std::size_t step_index, const ComponentPoint& source, std::optional<std::size_t> source_cell);
  /// The number of acceptance probabilities that were computed.
  [[nodiscard]] std::size_t get_evaluation_count() const { return evaluation_count_; }

 private:
  /// The proposals of a move as a function of one real variable.
  struct Curve {
    /// Sets x' and the draws.
    std::function<void(double)> set_proposal;
    /// Valid after `set_proposal`.
    std::function<double(double)> compute_density;
  };
  /// A range of that variable on which x' is in one cell.
  struct Panel {
    double lower = 0;
    double upper = 0;
    std::size_t cell_index = 0;
    KernelRow::Moments moments{};
    double error = 0;
  };

  void integrate_draws(std::size_t order_index, double log_probability);
  void integrate_set_move(const SetMove& move, double log_probability);
  void add_point_proposal(double log_probability);
  void integrate_curve(const Curve& curve, std::span<const double> edges, double probability);
  /// Adds the panels between two values of the variable.
  void split_at_cells(const Curve& curve, std::size_t component_index, double lower, double upper, int depth);
  /// Returns a value of the variable at which x' is outside the panel's cell, if it finds one.
  std::optional<double> integrate_panel(const Curve& curve, Panel& panel);
  double get_proposed_real(const Curve& curve, double t);
  /// The component and the cell of x', with the target there. Empty outside the mesh.
  std::optional<std::pair<KernelRow::PointMove, StepEvaluator<double>::TargetValue>> locate_proposal();
  double compute_log_acceptance(const StepEvaluator<double>::TargetValue& proposed);

  const ComponentTarget& target_;
  const StepModel& model_;
  const StepMesh& mesh_;
  Rule::Kind rule_;
  StepEvaluator<double> evaluator_;
  /// For each move, its draws from the outermost to the innermost.
  std::vector<std::vector<std::size_t>> draw_orders_;
  std::size_t evaluation_count_ = 0;

  // The current row.
  std::size_t step_index_ = 0;
  std::size_t move_index_ = 0;
  ComponentPoint source_;
  std::optional<std::size_t> source_cell_;
  StepEvaluator<double>::TargetValue source_value_;
  KernelRow row_;
  std::vector<Panel> panels_;
  bool has_rejection_ = false;
  /// For each cell, its index in `row_.entries` plus 1, or 0.
  std::vector<std::size_t> entry_numbers_;
};

}  // namespace hastings
