#include "prover/workspace.hpp"

#include <boost/container_hash/hash.hpp>
#include <utility>

#include "exact/work_budget.hpp"

namespace hastings::prover {
namespace {

thread_local Workspace* current_workspace = nullptr;

/// The clock is read once in 2^clock_period_bits units of work.
constexpr unsigned clock_period_bits = 12;
/// Converts the prover's units of work to those of the exact engine.
constexpr double engine_work_per_unit = 150;

unsigned get_own_features(const Atom& atom) {
  const unsigned singularity = atom.get_singularity_features();
  switch (atom.kind) {
    case Atom::Kind::variable:
      return atom.variable.role == Variable::Role::parameter ? Atom::has_parameter : 0U;
    case Atom::Kind::sign:
      return Atom::has_sign | singularity;
    case Atom::Kind::root:
      return atom.is_constant() ? 0U : Atom::has_root | singularity;
    case Atom::Kind::call:
      return Atom::has_call;
    case Atom::Kind::log:
    case Atom::Kind::lgamma:
      return singularity;
    default:
      return 0;
  }
}

}  // namespace

Workspace::Workspace(Deadline deadline)
    : deadline_{std::move(deadline)}, previous_{std::exchange(current_workspace, this)} {}
Workspace::~Workspace() { current_workspace = previous_; }
Workspace& Workspace::get_current() { return *current_workspace; }

const Atom* intern_atom(Atom atom) {
  Workspace& workspace = *current_workspace;
  std::size_t hash =
      boost::hash_value(std::tuple{atom.kind, atom.variable.role, atom.variable.index, atom.function.element});
  for (const Form& argument : atom.arguments) {
    boost::hash_combine(hash, argument.compute_hash());
  }
  for (auto [entry, end] = workspace.atoms_by_hash_.equal_range(hash); entry != end; ++entry) {
    const Atom& other = *entry->second;
    if (other.kind == atom.kind && other.variable == atom.variable && other.function == atom.function &&
        other.arguments == atom.arguments) {
      return &other;
    }
  }
  atom.id = workspace.atoms_.size();
  Atom& interned = workspace.atoms_.emplace_back(std::move(atom));
  std::vector<const Atom*> variables;
  if (interned.kind == Atom::Kind::variable) {
    variables.push_back(&interned);
  }
  for (const Form& argument : interned.arguments) {
    const AtomSet argument_variables = argument.get_variables();
    variables.insert(variables.end(), argument_variables.begin(), argument_variables.end());
    interned.features |= argument.get_features();
  }
  interned.variables = make_atom_set(std::move(variables));
  interned.features |= get_own_features(interned);
  workspace.atoms_by_hash_.emplace(hash, &interned);
  return &interned;
}

void charge_work(std::size_t work) {
  Workspace& workspace = *current_workspace;
  const std::size_t previous = workspace.remaining_work_;
  workspace.remaining_work_ -= std::min(work, previous);
  if (workspace.remaining_work_ == 0) {
    throw Unsupported{"the work limit was reached; it is proportional to max_path_count"};
  }
  if (previous >> clock_period_bits != workspace.remaining_work_ >> clock_period_bits) {
    hastings::charge_work(std::max(work, std::size_t{1} << clock_period_bits), engine_work_per_unit);
    workspace.deadline_.throw_if_expired();
  }
}

}  // namespace hastings::prover
