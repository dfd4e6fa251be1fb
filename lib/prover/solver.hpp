// Inverts a form in one variable, by undoing its operations from the outside in. The result is a guess, which the
// caller must verify.
#pragma once

#include "prover/cases.hpp"

namespace hastings::prover {

struct Solution {
  /// The value of the unknown.
  Form value;
  /// Forms that are positive on the range of the inverted function.
  std::vector<Form> domain{};
};

/// Solves `form` = `image` for `unknown`, where `image` is a new variable. It handles Moebius and quadratic equations,
/// exponentials, logarithms and powers. `cases` is split into the branches on which `form` is injective.
std::optional<Solution> solve_equation(const Form& form, const Atom* image, const Atom* unknown, CaseEnumerator& cases);

}  // namespace hastings::prover
