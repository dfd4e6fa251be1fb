// Substitution for one variable of a polynomial.
#pragma once

#include <hastings/detail/exact/polynomial.hpp>

namespace hastings {

/// Replaces `variable` by `image` using Horner's rule, which is several times faster than a substitution for all
/// variables.
inline Polynomial substitute_variable(const Polynomial& polynomial, std::size_t variable, const Polynomial& image) {
  const std::size_t degree = polynomial.get_degree_in(variable);
  Polynomial sum = degree == 0 ? polynomial : polynomial.get_coefficient(variable, degree);
  for (std::size_t power = degree; power-- > 0;) {
    sum = sum * image + polynomial.get_coefficient(variable, power);
  }
  return sum;
}

}  // namespace hastings
