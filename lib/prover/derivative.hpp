// Partial derivatives of forms, almost everywhere.
#pragma once

#include <unordered_map>

#include "prover/form.hpp"

namespace hastings::prover {

/// Differentiates with respect to one variable or call.
class Differentiator {
 public:
  /// If `treats_calls_as_variables`, calls are independent of `variable`; otherwise a call that depends on it has no
  /// derivative.
  explicit Differentiator(const Atom* variable, bool treats_calls_as_variables = false)
      : variable_{variable}, treats_calls_as_variables_{treats_calls_as_variables} {}

  /// Empty if the derivative has no form, as for lgamma.
  std::optional<Form> differentiate_form(const Form& form);

 private:
  /// For an exponential or a root, the derivative of its logarithm.
  const std::optional<Form>& differentiate_atom(const Atom& atom);
  std::optional<Form> apply_chain_rule(const Atom& atom);

  const Atom* variable_;
  bool treats_calls_as_variables_;
  std::unordered_map<const Atom*, std::optional<Form>> cache_;
};

inline std::optional<Form> try_differentiate(const Form& form, const Atom* variable) {
  return Differentiator{variable}.differentiate_form(form);
}

}  // namespace hastings::prover
