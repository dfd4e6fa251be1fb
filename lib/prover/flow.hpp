// The flow of a step, target(dx) kernel(x, dy), as a sum of terms. Each term is a density on a region of continuous
// variables, pushed forward to the pair (x, y).
#pragma once

#include <map>
#include <memory>

#include "prover/path.hpp"
#include "prover/substitution.hpp"

namespace hastings::prover {

struct FlowTerm {
  [[nodiscard]] Form get_log_weight() const { return log_density + log_selection + log_jacobian; }
  [[nodiscard]] Form get_output(std::size_t index) const;
  /// Replaces variables in every form but the guards, on the term's region.
  void substitute_variables(const Images& images);
  /// Replaces them in the guards too. Returns false if the region is then known to be empty.
  bool rename_variables(const Images& images);

  const Path* path = nullptr;
  Stratum from{};
  Stratum to{};
  /// The numbers of free coordinates.
  std::size_t from_count = 0;
  std::size_t to_count = 0;
  /// The guards of the two supports, in the variables of the current state.
  std::shared_ptr<const std::vector<Guard>> from_support{};
  std::shared_ptr<const std::vector<Guard>> to_support{};

  /// The free coordinates of the next state that differ from the current ones of the same index.
  std::map<std::size_t, Form> outputs{};
  Form log_ratio{};
  GuardedRegion region{};
  /// The log weight is the sum of these: the densities of the target and the draws, the probabilities of discrete
  /// choices, and the Jacobian of the draws with respect to the term's variables.
  Form log_density{};
  Form log_selection{};
  Form log_jacobian{};

  // The variables are the current coordinates and these three kinds.

  /// Draws that have not been replaced yet.
  AtomSet draws{};
  /// The indices of the outputs that are variables.
  std::vector<std::size_t> free_outputs{};
  /// For each latent variable, the point about which its law may be symmetric.
  std::vector<Form> latent_centers{};

  /// The arguments of unknown functions, other than the two states.
  std::vector<std::vector<Form>> calls{};
  /// The values of the draws of `path` that were not integrated out.
  std::vector<std::pair<const Atom*, Form>> draw_values{};
};

/// The region of the term's variables on which both states are in the support.
GuardedRegion make_base_region(const FlowTerm& term);

/// The terms of `path`. A draw that occurs only in guards is integrated out, if they bound it linearly.
std::vector<FlowTerm> build_flow_terms(const Trace& trace, const Path& path);

}  // namespace hastings::prover
