// The atoms, caches and work budget of one check. Forms are valid for the lifetime of their workspace.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "prover/deadline.hpp"
#include "prover/form.hpp"

namespace hastings::prover {

struct FormHash {
  std::size_t operator()(const Form& form) const { return form.compute_hash(); }
};

/// What is known about a conjunction of guards.
struct Satisfiability {
  bool is_unsatisfiable = false;
  /// Values of its variables and calls that satisfy it. Ties only hold approximately.
  std::optional<std::unordered_map<const Atom*, double>> witness{};
};

/// The workspace is the current one of its thread for its lifetime, so that arithmetic on forms needs no context.
class Workspace {
 public:
  explicit Workspace(Deadline deadline);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  static Workspace& get_current();

  /// A unit is about the cost of one term of a product. Counting work, and not time, makes verdicts reproducible.
  void set_work_budget(std::size_t work) { remaining_work_ = work; }
  [[nodiscard]] std::size_t get_work_budget() const { return remaining_work_; }
  [[nodiscard]] const Deadline& get_deadline() const { return deadline_; }
  void set_deadline(const Deadline& deadline) { deadline_ = deadline; }
  [[nodiscard]] const std::deque<Atom>& get_atoms() const { return atoms_; }

  std::unordered_map<Form, Term, FormHash> factorizations;
  /// The values of lgamma at rational arguments.
  std::map<Rational, Form> constant_lgammas;
  /// The sum atoms that a comparison made without factoring them.
  std::vector<const Atom*> unfactored_sums;
  /// Keyed by the guards' atom ids and signs.
  std::map<std::vector<std::size_t>, Satisfiability> satisfiabilities;

 private:
  friend const Atom* intern_atom(Atom atom);
  friend void charge_work(std::size_t work);

  Deadline deadline_;
  Workspace* previous_;
  std::deque<Atom> atoms_;
  std::unordered_multimap<std::size_t, const Atom*> atoms_by_hash_;
  std::size_t remaining_work_ = 0;
};

/// Returns the one atom with the kind, arguments, variable and function of `atom`.
const Atom* intern_atom(Atom atom);
inline const Atom* intern_variable(Variable::Role role, std::size_t index) {
  return intern_atom({.kind = Atom::Kind::variable, .variable = {role, index}});
}
/// Throws Unsupported if the budget is exhausted, and Timeout after the deadline.
void charge_work(std::size_t work);

/// Returns `attempt()`, or an empty result if that throws Unsupported for any reason but an exhausted budget.
template <class Function>
auto try_attempt(const Function& attempt) {
  try {
    return attempt();
  } catch (const Unsupported&) {
    charge_work(1);
    return decltype(attempt()){};
  }
}

}  // namespace hastings::prover
