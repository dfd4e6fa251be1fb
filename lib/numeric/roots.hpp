// The complex roots of a polynomial in one variable, isolated by Arb.
#pragma once

#include <hastings/detail/exact/polynomial.hpp>
#include <vector>

namespace hastings::numeric {

struct Root {
  Rational real;
  /// At least 0: a conjugate pair is listed once.
  Rational imaginary;
};

/// `polynomial` must be square-free. The root is exact for degree 1. Otherwise the error is much smaller than the
/// distance to any other root.
std::vector<Root> find_roots(const Polynomial& polynomial);

}  // namespace hastings::numeric
