#include "roots.hpp"

#include <memory>

#include "exact/arb.hpp"

#if __FLINT_VERSION >= 3
#include <flint/acb.h>
#include <flint/arb_fmpz_poly.h>
#include <flint/fmpq_poly.h>
#include <flint/fmpz_poly.h>
#else
#include <arb_fmpz_poly.h>
#endif

namespace hastings::numeric {

std::vector<Root> find_roots(const Polynomial& polynomial) {
  const std::size_t variable = polynomial.get_variables().at(0);
  const auto degree = static_cast<slong>(polynomial.get_degree());
  if (degree == 1) {
    return {{polynomial.to_affine().solve_for_variable(variable).get_constant(), 0}};
  }
  const std::vector<Polynomial::Term> terms = polynomial.get_terms();
  Rational content;
  for (const Polynomial::Term& term : terms) {
    content = compute_gcd(content, term.coefficient);
  }
  fmpz_poly_struct storage{};
  fmpz_poly_init(&storage);
  const std::unique_ptr<fmpz_poly_struct, decltype(&fmpz_poly_clear)> primitive{&storage, fmpz_poly_clear};
  for (const auto& [coefficient, powers] : terms) {
    const Rational integer = coefficient / content;
    fmpz_poly_set_coeff_fmpz(primitive.get(), powers.empty() ? 0 : static_cast<slong>(powers.front().exponent),
                             fmpq_numref(get_raw(integer)));
  }
  const auto clear_balls = [degree](acb_ptr balls) { _acb_vec_clear(balls, degree); };
  const std::unique_ptr<acb_struct, decltype(clear_balls)> balls{_acb_vec_init(degree), clear_balls};
  arb_fmpz_poly_complex_roots(balls.get(), primitive.get(), 0, 64);
  std::vector<Root> roots;
  for (const acb_struct& ball : std::span{balls.get(), polynomial.get_degree()}) {
    Root root;
    arf_get_fmpq(get_raw(root.real), arb_midref(acb_realref(&ball)));
    arf_get_fmpq(get_raw(root.imaginary), arb_midref(acb_imagref(&ball)));
    if (root.imaginary.get_sign() >= 0) {
      roots.push_back(std::move(root));
    }
  }
  return roots;
}

}  // namespace hastings::numeric
