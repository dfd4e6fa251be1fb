#include "galerkin_space.hpp"

#include <Eigen/Cholesky>
#include <Eigen/SparseLU>
#include <numeric>

#include "chain/lanczos.hpp"

namespace hastings {
namespace {

Eigen::Vector3d get_monomials(double t) { return {1, t, t * t}; }

/// The term of I - P on the monomials for the moves from `t` within its cell, whose moments are `m`. With d = t' - t,
/// the monomials change by (0, d, 2 t d + d^2).
Eigen::Matrix3d compute_within_cell_block(double t, const KernelRow::Moments& m, bool is_reversible) {
  if (!is_reversible) {
    return -get_monomials(t) * Eigen::RowVector3d{0, m[1], 2 * t * m[1] + m[2]};
  }
  const double mixed = 2 * t * m[2] + m[3];
  return Eigen::Matrix3d{{0.0, 0.0, 0.0}, {0.0, m[2], mixed}, {0.0, mixed, 4 * t * t * m[2] + 4 * t * m[3] + m[4]}} / 2;
}

void append_block_triplets(const Eigen::Ref<const Eigen::MatrixXd>& block, Eigen::Index row_offset,
                           Eigen::Index column_offset, std::vector<Eigen::Triplet<double>>& triplets) {
  for (Eigen::Index i = 0; i < block.rows(); ++i) {
    for (Eigen::Index j = 0; j < block.cols(); ++j) {
      triplets.emplace_back(static_cast<int>(row_offset + i), static_cast<int>(column_offset + j), block(i, j));
    }
  }
}

/// Solves systems in a matrix with a one-dimensional null space, by fixing the unknown of the heaviest cell at 0.
class GroundedLu {
 public:
  GroundedLu(GalerkinSpace::Matrix matrix, const Eigen::VectorXd& constant) {
    constant.maxCoeff(&ground_);
    ground_column_ = matrix.col(ground_);
    matrix.prune([&](Eigen::Index row, Eigen::Index column, double) { return row != ground_ && column != ground_; });
    matrix.coeffRef(ground_, ground_) = 1;
    matrix.makeCompressed();
    // Diagonal pivots retain the relative accuracy of the rows with small rates.
    factors_.setPivotThreshold(1e-3);
    factors_.compute(matrix);
  }

  [[nodiscard]] Eigen::VectorXd solve_system(Eigen::VectorXd right_side) const {
    right_side[ground_] = 0;
    return factors_.info() == Eigen::Success ? Eigen::VectorXd{factors_.solve(right_side)}
                                             : Eigen::VectorXd::Constant(right_side.size(), NAN);
  }

  [[nodiscard]] Eigen::VectorXd compute_null_vector() const {
    Eigen::VectorXd result = solve_system(-ground_column_);
    result[ground_] = 1;
    return result;
  }

 private:
  Eigen::Index ground_ = 0;
  Eigen::VectorXd ground_column_;
  Eigen::SparseLU<GalerkinSpace::Matrix> factors_;
};

}  // namespace

GalerkinSpace::GalerkinSpace(const QuadratureKernel& kernel, NodeValues masses)
    : kernel_{kernel}, masses_{std::move(masses)}, bases_{masses_.size()} {
  std::vector<double> constant;
  for (std::size_t i = 0; i < bases_.size(); ++i) {
    CellBasis& basis = bases_[i];
    basis.mass = std::accumulate(masses_[i].begin(), masses_[i].end(), 0.0);
    if (!(basis.mass > 0)) {
      continue;
    }
    Eigen::Matrix3d gram = Eigen::Matrix3d::Zero();
    for (std::size_t k = 0; k < masses_[i].size(); ++k) {
      const Eigen::Vector3d monomials = get_monomials(kernel.get_nodes(i)[k].t);
      gram += masses_[i][k] / basis.mass * monomials * monomials.transpose();
    }
    const Eigen::LLT<Eigen::Matrix3d> factors{gram};
    const bool is_regular = factors.info() == Eigen::Success && factors.matrixLLT().diagonal().minCoeff() > 1e-6;
    basis.offset = std::ssize(constant);
    basis.size = is_regular ? 3 : 1;
    basis.transform(0, 0) = 1;
    if (is_regular) {
      basis.transform = factors.matrixL().solve(Eigen::Matrix3d::Identity());
    }
    basis.transform /= std::sqrt(basis.mass);
    constant.push_back(std::sqrt(basis.mass));
    constant.resize(static_cast<std::size_t>(basis.offset + basis.size));
  }
  constant_ = Eigen::Map<const Vector>{constant.data(), std::ssize(constant)};
}

std::optional<Eigen::Index> GalerkinSpace::find_offset(std::size_t cell_index) const {
  return bases_[cell_index].size > 0 ? std::optional{bases_[cell_index].offset} : std::nullopt;
}

auto GalerkinSpace::project_function(const NodeValues& values) const -> Vector {
  Vector coefficients{constant_.size()};
  for (std::size_t i = 0; i < bases_.size(); ++i) {
    Eigen::Vector3d moments = Eigen::Vector3d::Zero();
    for (std::size_t k = 0; k < masses_[i].size(); ++k) {
      moments += masses_[i][k] * values[i][k] * get_monomials(kernel_.get_nodes(i)[k].t);
    }
    coefficients.segment(bases_[i].offset, bases_[i].size) = (bases_[i].transform * moments).head(bases_[i].size);
  }
  return coefficients;
}

NodeValues GalerkinSpace::evaluate_function(const Vector& coefficients) const {
  return kernel_.map_nodes([&](std::size_t cell_index, const KernelNode& node) {
    const CellBasis& basis = bases_[cell_index];
    Eigen::Vector3d padded = Eigen::Vector3d::Zero();
    std::copy_n(coefficients.data() + basis.offset, basis.size, padded.data());
    return padded.dot(basis.transform * get_monomials(node.t));
  });
}

void GalerkinSpace::add_density(std::span<const KernelRow::Entry> entries, double scale, Vector& coefficients) const {
  for (const auto& [cell_index, moments, is_point_move] : entries) {
    const CellBasis& basis = bases_[cell_index];
    coefficients.segment(basis.offset, basis.size) +=
        scale * (basis.transform * Eigen::Vector3d{moments.data()}).head(basis.size);
  }
}

/// The two flows between a pair of cells are equal. That from the lighter cell is the more accurate. For a
/// deterministic move, unequal weights would make the integrand discontinuous.
double GalerkinSpace::get_flow_fraction(std::size_t from, std::size_t to, bool is_point_move) const {
  return is_point_move && masses_[from].size() > 1 && masses_[to].size() > 1
             ? 0.5
             : bases_[to].mass / (bases_[from].mass + bases_[to].mass);
}

auto GalerkinSpace::assemble_step(std::size_t step_index, bool is_reversible) const -> Matrix {
  std::vector<Eigen::Triplet<double>> triplets;
  const auto add_block = [&](const CellBasis& row, const CellBasis& column, const Eigen::Matrix3d& monomial_block) {
    const Eigen::Matrix3d block = row.transform * monomial_block * column.transform.transpose();
    append_block_triplets(block.topLeftCorner(row.size, column.size), row.offset, column.offset, triplets);
  };
  std::vector<Eigen::Matrix3d> diagonal(bases_.size(), Eigen::Matrix3d::Zero());
  for (std::size_t i = 0; i < bases_.size(); ++i) {
    std::map<std::size_t, Eigen::Matrix3d> blocks;
    for (std::size_t k = 0; bases_[i].size > 0 && k < masses_[i].size(); ++k) {
      const KernelNode& node = kernel_.get_nodes(i)[k];
      const double t = node.t;
      const Eigen::Vector3d monomials = get_monomials(t);
      double outflow = 0;
      for (const auto& [j, m, is_point_move] : node.rows[step_index].entries) {
        if (j == i) {
          diagonal[i] += masses_[i][k] * compute_within_cell_block(t, m, is_reversible);
        } else if (bases_[j].size > 0) {
          const double weight = masses_[i][k] * (is_reversible ? get_flow_fraction(i, j, is_point_move) : 1);
          outflow += weight * m[0];
          blocks.try_emplace(j, Eigen::Matrix3d::Zero()).first->second -=
              weight * monomials * Eigen::RowVector3d{m.data()};
          if (is_reversible) {
            diagonal[j] += weight * Eigen::Matrix3d{{m[0], m[1], m[2]}, {m[1], m[2], m[3]}, {m[2], m[3], m[4]}};
          }
        }
      }
      diagonal[i] += outflow * monomials * monomials.transpose();
    }
    for (const auto& [j, block] : blocks) {
      add_block(bases_[i], bases_[j], block);
      if (is_reversible) {
        add_block(bases_[j], bases_[i], block.transpose());
      }
    }
  }
  for (std::size_t i = 0; i < bases_.size(); ++i) {
    add_block(bases_[i], bases_[i], diagonal[i]);
  }
  Matrix matrix{constant_.size(), constant_.size()};
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  return matrix;
}

auto GalerkinSpace::assemble_sweep(bool are_steps_reversible) const -> Matrix {
  Matrix generator = assemble_step(0, are_steps_reversible);
  for (std::size_t step_index = 1; step_index < kernel_.get_step_count(); ++step_index) {
    const Matrix step = assemble_step(step_index, are_steps_reversible);
    const Matrix product = generator * step;
    generator = generator + step - product;
  }
  return generator;
}

auto GalerkinSpace::solve_stationary_density(const Matrix& generator) const -> Vector {
  return GroundedLu{generator.transpose(), constant_}.compute_null_vector();
}

auto GalerkinSpace::solve_poisson_equation(const Matrix& generator, const Vector& function) const -> Vector {
  return GroundedLu{generator, constant_}.solve_system(function);
}

double GalerkinSpace::compute_gap(const Matrix& generator) const {
  constexpr int power_iteration_count = 8;
  constexpr std::size_t max_lanczos_step_count = 400;
  const GroundedLu factors{generator, constant_};
  const Vector unit_constant = constant_.normalized();
  const auto apply_inverse = [&](const Vector& vector) -> Vector {
    const Vector solution = factors.solve_system(vector - unit_constant.dot(vector) * unit_constant);
    return solution - unit_constant.dot(solution) * unit_constant;
  };
  // The start vector has no symmetry that the chain could share.
  Vector start{constant_.size()};
  for (Eigen::Index i = 0; i < start.size(); ++i) {
    start[i] = std::sin(static_cast<double>(i * i + 1));
  }
  Vector iterate = start;
  for (int i = 0; i < power_iteration_count; ++i) {
    iterate = apply_inverse(iterate.normalized());
  }
  const double norm = iterate.norm();
  if (!(iterate.dot(apply_inverse(iterate)) > 0 && norm < 1e100)) {
    return NAN;
  }
  Lanczos lanczos{[&](const Vector& vector) -> Vector { return apply_inverse(vector) / norm; }, start, 1e-14};
  lanczos.converge_ritz_pair(1e-6, max_lanczos_step_count);
  return 1 / (norm * lanczos.compute_ritz_value());
}

}  // namespace hastings
