#include <Eigen/Eigenvalues>
#include <hastings/chain/finite_chain.hpp>
#include <hastings/exact/error.hpp>

#include "gap_bounds.hpp"
#include "rounding_bounds.hpp"

namespace hastings {

Amount spectral_gap(const FiniteChain& chain) {
  if (chain.size() < 2) {
    throw InputError{"spectral_gap: chain.size() must be at least 2, got " + std::to_string(chain.size())};
  }
  return bound_spectral_gap(chain, stationary_law(chain, Precision::floating));
}

std::vector<double> eigenvalues(const FiniteChain& chain) {
  // P is similar to the symmetric matrix S with the entries sqrt(P(i, j) P(j, i)). This is I - S.
  Eigen::MatrixXd laplacian = Eigen::MatrixXd::Zero(chain.size(), chain.size());
  for (Node state = 0; state < chain.size(); ++state) {
    laplacian(state, state) = chain.get_exit_probability(state).to_double();
  }
  for (const Atom& move : chain.get_transitions().get_atoms()) {
    if (const Rational* reverse = chain.get_transitions().find_value(move.to, move.from)) {
      laplacian(move.from, move.to) = -sqrt(ExtendedFloat{move.value} * ExtendedFloat{*reverse}).to_double();
    }
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver{laplacian, Eigen::EigenvaluesOnly};
  if (solver.info() != Eigen::Success) {
    throw Undecidable{"eigenvalues: the QR iteration did not converge on " + std::to_string(chain.size()) + " states"};
  }
  const Eigen::VectorXd values = 1 - solver.eigenvalues().array();
  return {values.begin(), values.end()};
}

}  // namespace hastings
