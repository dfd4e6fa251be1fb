// The functions that are quadratic on each cell of a mesh, and the projection of I - P on them.
//
// The space contains the continuous piecewise quadratics, so it has the correct diffusion limit when the steps are much
// shorter than the cells. It also contains the jumps of an indicator. Vectors are coefficients in a basis that is
// orthonormal for a given measure.
#pragma once

#include <Eigen/SparseCore>

#include "quadrature_kernel.hpp"

namespace hastings {

class GalerkinSpace {
 public:
  using Matrix = Eigen::SparseMatrix<double>;
  using Vector = Eigen::VectorXd;

  /// `masses` gives the measure. A cell without mass is omitted, and a move into it is rejected. `kernel` must outlive
  /// the space.
  GalerkinSpace(const QuadratureKernel& kernel, NodeValues masses);

  [[nodiscard]] const NodeValues& get_masses() const { return masses_; }
  /// The index of the cell's constant basis function; empty if the cell is omitted.
  [[nodiscard]] std::optional<Eigen::Index> find_offset(std::size_t cell_index) const;
  [[nodiscard]] Vector project_function(const NodeValues& values) const;
  [[nodiscard]] NodeValues evaluate_function(const Vector& coefficients) const;
  /// The constant function 1.
  [[nodiscard]] const Vector& get_constant() const { return constant_; }
  /// Adds the density of the measure `entries`, times `scale`. Its moments must be in local coordinates.
  void add_density(std::span<const KernelRow::Entry> entries, double scale, Vector& coefficients) const;

  /// I - P for one step. `is_reversible` selects the Dirichlet form E[(f(x') - f(x)) (g(x') - g(x))] / 2, which
  /// requires detailed balance for the measure.
  [[nodiscard]] Matrix assemble_step(std::size_t step_index, bool is_reversible) const;
  /// I - P for all steps in turn.
  [[nodiscard]] Matrix assemble_sweep(bool are_steps_reversible) const;

  // These take I - P for an irreducible chain. Their results are NaN if it is singular to working precision.

  /// The density of the stationary law with respect to the measure, up to a factor.
  [[nodiscard]] Vector solve_stationary_density(const Matrix& generator) const;
  /// A solution g of Poisson's equation (I - P) g = `function`, whose stationary mean must be 0.
  [[nodiscard]] Vector solve_poisson_equation(const Matrix& generator, const Vector& function) const;
  /// The second smallest eigenvalue of a symmetric `generator`.
  [[nodiscard]] double compute_gap(const Matrix& generator) const;

 private:
  struct CellBasis {
    Eigen::Index offset = 0;
    /// 0 for an omitted cell, and 1 for an atom.
    Eigen::Index size = 0;
    double mass = 0;
    /// Maps (1, t, t^2) to the values of the basis functions.
    Eigen::Matrix3d transform = Eigen::Matrix3d::Zero();
  };

  [[nodiscard]] double get_flow_fraction(std::size_t from, std::size_t to, bool is_point_move) const;

  const QuadratureKernel& kernel_;
  NodeValues masses_;
  std::vector<CellBasis> bases_;
  Vector constant_;
};

}  // namespace hastings
