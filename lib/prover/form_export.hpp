// Converts forms to expressions, which outlive the workspace.
#pragma once

#include <functional>
#include <hastings/expression/expression.hpp>
#include <unordered_map>

#include "prover/region.hpp"

namespace hastings::prover {

/// Throws Unsupported on a function that an Expression lacks.
class FormExporter {
 public:
  explicit FormExporter(std::function<Expression(const Variable&)> get_variable)
      : get_variable_{std::move(get_variable)} {}

  Expression export_form(const Form& form) { return export_scaled_form(form, std::nullopt); }
  Condition export_guard(const Guard& guard);

 private:
  /// `form` / exp(`log_scale`)
  Expression export_scaled_form(const Form& form, const std::optional<Expression>& log_scale);
  /// The total exponent of the exponentials of `term`; empty if it has none.
  std::optional<Expression> export_exponent(const Term& term);
  /// Omits the exponentials. An empty product is 1.
  void multiply_by_powers(const Monomial& monomial, std::optional<Expression>& numerator,
                          std::optional<Expression>& denominator);
  /// For an exponential, its argument.
  const Expression& export_atom(const Atom& atom);
  Expression convert_atom(const Atom& atom);

  std::function<Expression(const Variable&)> get_variable_;
  std::unordered_map<const Atom*, Expression> cache_;
};

}  // namespace hastings::prover
