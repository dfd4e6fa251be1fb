#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/detail/exact/polynomial.hpp>
#include <hastings/exact/error.hpp>
#include <limits>
#include <numeric>

#include "flint.hpp"
#include "memory.hpp"
#include "work_budget.hpp"

namespace hastings {
namespace {

// FLINT fixes the number of variables (the width) of a context. Each polynomial belongs to one of a few contexts, whose
// widths are powers of two, and is converted to the wider context in a binary operation. Lexicographic order does not
// depend on the width.
constexpr std::size_t min_context_width = 4;
constexpr std::size_t max_context_width =
    4 * limits::coordinates.max_count;  // x, x', and a homogenising variable for each

constexpr std::size_t max_factorization_degree = 24;
constexpr std::size_t max_factorization_bits = 1'000;
constexpr std::size_t unknown_degree = std::numeric_limits<std::size_t>::max();

std::size_t get_required_width(std::size_t variable) {
  if (variable >= max_context_width) {
    limits::coordinates.throw_input_error();
  }
  return std::max(min_context_width, std::bit_ceil(variable + 1));
}

const fmpq_mpoly_ctx_struct* get_context(std::size_t width) {
  static const auto contexts = [] {
    std::array<fmpq_mpoly_ctx_struct, std::bit_width(max_context_width)> result{};
    for (std::size_t i = 0; i < result.size(); ++i) {
      fmpq_mpoly_ctx_init(&result.at(i), slong{1} << i, ORD_LEX);
    }
    return result;
  }();
  return &contexts.at(static_cast<std::size_t>(std::countr_zero(width)));
}

void validate_flint_status(int status) {
  if (status == 0) {
    limits::degree.throw_input_error();
  }
}

/// An upper bound on the number of terms of a polynomial of total degree `degree` in `variable_count` variables.
double count_monomials(std::size_t variable_count, std::size_t degree) {
  double count = 1;
  for (std::size_t i = 1; i <= variable_count; ++i) {
    count *= static_cast<double>(degree + i) / static_cast<double>(i);
  }
  return count;
}

/// Each term is expanded into a product of the images, which is then added to the sum.
double estimate_composition_work(const Polynomial& polynomial, const std::vector<Polynomial>& images) {
  std::size_t max_image_size = 1;
  for (const Polynomial& image : images) {
    max_image_size = std::max(max_image_size, image.get_term_count());
  }
  const std::size_t degree = polynomial.get_degree();
  return static_cast<double>(polynomial.get_term_count()) *
         (200 * static_cast<double>(std::min(images.size(), degree) + 1) +
          20 * count_monomials(max_image_size - 1, degree));
}

}  // namespace

class Polynomial::Storage {
 public:
  explicit Storage(std::size_t variable_count) : width{variable_count}, ring{get_context(variable_count)} {
    register_thread_cleanup();
    fmpq_mpoly_init(&data_, ring);
  }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() { fmpq_mpoly_clear(&data_, ring); }

  // FLINT 2.9 declares some read-only arguments without const.
  [[nodiscard]] fmpq_mpoly_struct* get_pointer() const { return &data_; }
  [[nodiscard]] slong get_term_count() const { return fmpq_mpoly_length(&data_, ring); }

  std::size_t width;
  const fmpq_mpoly_ctx_struct* ring;
  /// Cached because FLINT recomputes the total degree on each call, which is slow.
  mutable std::atomic<std::size_t> cached_degree = unknown_degree;

 private:
  mutable fmpq_mpoly_struct data_{};
};

template <class Operation>
Polynomial Polynomial::compute_in_context(std::size_t width, Operation operation) {
  auto result = std::make_shared<const Storage>(width);
  operation(result->get_pointer(), result->ring);
  charge_work(150 + static_cast<double>(result->get_term_count()) * 20);
  return Polynomial{std::move(result)};
}

/// Calls a FLINT function of the form f(result, a, b, context).
template <class Operation>
auto Polynomial::apply_binary_operation(const Polynomial& a, const Polynomial& b, Operation operation) {
  const std::size_t width = std::max(a.storage_->width, b.storage_->width);
  return compute_in_context(width, [&](auto* result, const auto* ring) {
    operation(result, a.widen_context(width).storage_->get_pointer(), b.widen_context(width).storage_->get_pointer(),
              ring);
  });
}

Polynomial Polynomial::from_terms(const std::vector<Term>& terms, std::size_t width) {
  charge_work(terms.size(), 120);
  for (const Term& term : terms) {
    for (const Power& power : term.powers) {
      width = std::max(width, get_required_width(power.variable));
    }
  }
  return compute_in_context(width, [&](auto* result, const auto* ring) {
    std::vector<ulong> exponents;
    for (const Term& term : terms) {
      exponents.assign(width, 0);
      for (const Power& power : term.powers) {
        exponents[power.variable] += power.exponent;
      }
      fmpq_mpoly_push_term_fmpq_ui(result, get_raw(term.coefficient), exponents.data(), ring);
    }
    fmpq_mpoly_sort_terms(result, ring);
    fmpq_mpoly_combine_like_terms(result, ring);
  });
}

Polynomial Polynomial::widen_context(std::size_t width) const {
  return storage_->width == width ? *this : from_terms(get_terms(), width);
}

Polynomial::Polynomial(const Rational& constant)
    : Polynomial{compute_in_context(min_context_width, [&](auto* result, const auto* ring) {
        fmpq_mpoly_set_fmpq(result, get_raw(constant), ring);
      })} {}

Polynomial::Polynomial(const std::vector<Term>& terms) : Polynomial{from_terms(terms, min_context_width)} {}

Polynomial::Polynomial(const Affine& form) {
  std::vector<Term> terms;
  for (const Affine::Term& term : form.get_terms()) {
    terms.push_back({term.coefficient, {{term.variable, 1}}});
  }
  if (!form.get_constant().is_zero()) {
    terms.push_back({form.get_constant(), {}});
  }
  *this = Polynomial{terms};
}

std::size_t Polynomial::get_term_count() const { return static_cast<std::size_t>(storage_->get_term_count()); }

std::size_t Polynomial::get_bit_length_bound() const {
  return fmpq_height_bits(storage_->get_pointer()->content) +
         static_cast<std::size_t>(std::abs(fmpz_mpoly_max_bits(storage_->get_pointer()->zpoly)));
}

bool Polynomial::is_zero() const { return storage_->get_term_count() == 0; }
bool Polynomial::is_constant() const { return fmpq_mpoly_is_fmpq(storage_->get_pointer(), storage_->ring) != 0; }

std::size_t Polynomial::get_degree() const {
  std::size_t result = storage_->cached_degree.load(std::memory_order_relaxed);
  if (result == unknown_degree) {
    result = 0;
    std::vector<ulong> exponents(storage_->width);
    for (slong i = 0; i < storage_->get_term_count(); ++i) {
      fmpq_mpoly_get_term_exp_ui(exponents.data(), storage_->get_pointer(), i, storage_->ring);
      result = std::max(result, std::reduce(exponents.begin(), exponents.end()));
    }
    storage_->cached_degree.store(result, std::memory_order_relaxed);
  }
  return result;
}

std::size_t Polynomial::get_degree_in(std::size_t variable) const {
  if (is_zero() || variable >= storage_->width) {
    return 0;
  }
  return static_cast<std::size_t>(
      fmpq_mpoly_degree_si(storage_->get_pointer(), static_cast<slong>(variable), storage_->ring));
}

std::vector<std::size_t> Polynomial::get_variables() const {
  charge_work(get_term_count() + storage_->width, 10);
  std::vector<slong> degrees(storage_->width);
  fmpq_mpoly_degrees_si(degrees.data(), storage_->get_pointer(), storage_->ring);
  std::vector<std::size_t> result;
  for (std::size_t variable = 0; variable < degrees.size(); ++variable) {
    if (degrees[variable] > 0) {
      result.push_back(variable);
    }
  }
  return result;
}

std::vector<Polynomial::Term> Polynomial::get_terms() const {
  charge_work(get_term_count(), 150);
  std::vector<Term> result;
  std::vector<ulong> exponents(storage_->width);
  for (slong i = 0; i < storage_->get_term_count(); ++i) {
    Term& term = result.emplace_back();
    fmpq_mpoly_get_term_coeff_fmpq(get_raw(term.coefficient), storage_->get_pointer(), i, storage_->ring);
    fmpq_mpoly_get_term_exp_ui(exponents.data(), storage_->get_pointer(), i, storage_->ring);
    for (std::size_t variable = 0; variable < exponents.size(); ++variable) {
      if (exponents[variable] > 0) {
        term.powers.push_back({variable, exponents[variable]});
      }
    }
  }
  return result;
}

Rational Polynomial::get_leading_coefficient() const {
  Rational result;
  if (!is_zero()) {
    fmpq_mpoly_get_term_coeff_fmpq(get_raw(result), storage_->get_pointer(), 0, storage_->ring);
  }
  return result;
}

int Polynomial::get_common_sign() const {
  const std::span<const fmpz> primitive{storage_->get_pointer()->zpoly->coeffs,
                                        static_cast<std::size_t>(storage_->get_term_count())};
  const bool has_common_sign =
      std::ranges::all_of(primitive, [&](const fmpz& c) { return fmpz_sgn(&c) == fmpz_sgn(primitive.data()); });
  return has_common_sign ? get_leading_coefficient().get_sign() : 0;
}

Polynomial Polynomial::get_coefficient(std::size_t variable, std::size_t exponent) const {
  const Polynomial widened = widen_context(std::max(storage_->width, get_required_width(variable)));
  return compute_in_context(widened.storage_->width, [&](auto* result, const auto* ring) {
    const auto variable_index = static_cast<slong>(variable);
    fmpq_mpoly_get_coeff_vars_ui(result, widened.storage_->get_pointer(), &variable_index, &exponent, 1, ring);
  });
}

Affine Polynomial::to_affine() const {
  Affine result;
  for (const Term& term : get_terms()) {
    result.add_scaled_form(term.coefficient,
                           term.powers.empty() ? Affine{1} : Affine::make_variable(term.powers.front().variable));
  }
  return result;
}

Rational Polynomial::operator()(std::span<const Rational> point) const {
  charge_work((get_term_count() + 2) * storage_->width, 25);
  static const Rational default_coordinate;
  std::vector<fmpq*> values(storage_->width);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = const_cast<fmpq*>(get_raw(i < point.size() ? point[i] : default_coordinate));
  }
  Rational result;
  validate_flint_status(
      fmpq_mpoly_evaluate_all_fmpq(get_raw(result), storage_->get_pointer(), values.data(), storage_->ring));
  return result;
}

Polynomial Polynomial::substitute_variables(const Substitution& substitution) const {
  const std::vector<std::size_t> used_variables = get_variables();
  if (used_variables.empty()) {
    return *this;
  }
  std::vector<Polynomial> images;
  std::size_t width = min_context_width;
  for (const std::size_t variable : used_variables) {
    width = std::max(width, images.emplace_back(substitution(variable)).storage_->width);
  }
  charge_work(estimate_composition_work(*this, images));
  const Storage zero_polynomial{width};
  std::vector<fmpq_mpoly_struct*> arguments(storage_->width, zero_polynomial.get_pointer());
  for (std::size_t i = 0; i < used_variables.size(); ++i) {
    images[i] = images[i].widen_context(width);
    arguments[used_variables[i]] = images[i].storage_->get_pointer();
  }
  return compute_in_context(width, [&](auto* result, const auto* ring) {
    validate_flint_status(
        fmpq_mpoly_compose_fmpq_mpoly(result, storage_->get_pointer(), arguments.data(), storage_->ring, ring));
  });
}

Polynomial Polynomial::compute_derivative(std::size_t variable) const {
  const std::size_t width = std::max(storage_->width, get_required_width(variable));
  return compute_in_context(width, [&](auto* result, const auto* ring) {
    fmpq_mpoly_derivative(result, widen_context(width).storage_->get_pointer(), static_cast<slong>(variable), ring);
  });
}

Polynomial Polynomial::compute_antiderivative(std::size_t variable) const {
  const std::size_t width = std::max(storage_->width, get_required_width(variable));
  return compute_in_context(width, [&](auto* result, const auto* ring) {
    fmpq_mpoly_integral(result, widen_context(width).storage_->get_pointer(), static_cast<slong>(variable), ring);
  });
}

Factorisation Polynomial::compute_factorization() const {
  using Factors = std::vector<Factorisation::Factor>;
  const auto has_long_coefficient = [](const Term& term) {
    return term.coefficient.get_bit_length() > max_factorization_bits;
  };
  const auto is_expensive_to_factorize = [&](const Polynomial& p) {
    return p.get_degree() > max_factorization_degree &&
           (p.get_variables().size() > 1 || std::ranges::any_of(p.get_terms(), has_long_coefficient));
  };
  // With monic factors, the constant is the leading coefficient.
  Factorisation result{get_leading_coefficient(), {}};
  if (get_degree() == 1) {
    result.factors.push_back({(1 / result.constant) * *this, 1});
  } else if (get_degree() > 1) {
    charge_work((get_term_count() + 4) * get_degree(), 1500);
    fmpq_mpoly_factor_t flint_factors;
    fmpq_mpoly_factor_init(flint_factors, storage_->ring);
    const auto clear_factors = [&](auto* factors) { fmpq_mpoly_factor_clear(factors, storage_->ring); };
    const std::unique_ptr<fmpq_mpoly_factor_struct, decltype(clear_factors)> owner{flint_factors, clear_factors};
    const int status = (is_expensive_to_factorize(*this) ? fmpq_mpoly_factor_squarefree : fmpq_mpoly_factor)(
        flint_factors, storage_->get_pointer(), storage_->ring);
    for (slong i = 0; status != 0 && i < flint_factors->num; ++i) {
      const auto make_monic_factor = [&](auto* factor, const auto* ring) {
        fmpq_mpoly_make_monic(factor, flint_factors->poly + i, ring);
      };
      result.factors.push_back(
          {compute_in_context(storage_->width, make_monic_factor), fmpz_get_ui(flint_factors->exp + i)});
    }
    validate_flint_status(status);
    for (const auto& [square_free_factor, multiplicity] :
         is_expensive_to_factorize(*this) ? std::exchange(result.factors, {}) : Factors{}) {
      for (const auto& [factor, inner_multiplicity] : is_expensive_to_factorize(square_free_factor)
                                                          ? Factors{{square_free_factor, 1}}
                                                          : square_free_factor.compute_factorization().factors) {
        result.factors.push_back({factor, multiplicity * inner_multiplicity});
      }
    }
    std::ranges::sort(result.factors, {}, &Factorisation::Factor::factor);
  }
  return result;
}

Polynomial operator+(const Polynomial& a, const Polynomial& b) {
  return Polynomial::apply_binary_operation(a, b, fmpq_mpoly_add);
}
Polynomial operator-(const Polynomial& a, const Polynomial& b) {
  return Polynomial::apply_binary_operation(a, b, fmpq_mpoly_sub);
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  if (a.is_constant() || b.is_constant()) {
    return a.is_constant() ? a.get_leading_coefficient() * b : b.get_leading_coefficient() * a;
  }
  const std::size_t digit_count = limits::estimate_digit_count(a.get_bit_length_bound() + b.get_bit_length_bound());
  std::size_t term_count = a.get_term_count() * b.get_term_count();
  if (term_count > limits::terms.max_count || term_count * digit_count > limits::polynomial_digits.max_count) {
    const double monomial_count = count_monomials((a + b).get_variables().size(), a.get_degree() + b.get_degree());
    term_count = static_cast<std::size_t>(std::min(static_cast<double>(term_count), monomial_count));
    limits::terms.validate_count(term_count);
    limits::polynomial_digits.validate_count(term_count * digit_count);
  }
  charge_work(a.get_term_count() * b.get_term_count(), 8 + static_cast<double>(digit_count) / 8);
  require_arithmetic_memory(term_count * (digit_count / 2 + 2 * sizeof(Rational::Word)));
  return Polynomial::apply_binary_operation(a, b, fmpq_mpoly_mul);
}

Polynomial operator*(const Rational& scale, const Polynomial& a) {
  return scale == 1 ? a : Polynomial::compute_in_context(a.storage_->width, [&](auto* result, const auto* ring) {
    fmpq_mpoly_scalar_mul_fmpq(result, a.storage_->get_pointer(), get_raw(scale), ring);
  });
}

Polynomial pow(const Polynomial& base, std::size_t exponent) {
  limits::degree.validate_count(exponent);
  limits::degree.validate_count(exponent * base.get_degree());
  for (const Polynomial::Term& term : base.get_terms()) {
    limits::digits.validate_count(limits::estimate_digit_count(exponent * (term.coefficient.get_bit_length() - 1)));
  }
  Polynomial result{Rational{1}};
  for (std::size_t i = 0; i < exponent; ++i) {
    result = result * base;
  }
  return result;
}

Polynomial compute_gcd(const Polynomial& a, const Polynomial& b) {
  charge_work(a.get_term_count() + b.get_term_count() + 8, 250);
  return Polynomial::apply_binary_operation(
      a, b, [](auto... arguments) { validate_flint_status(fmpq_mpoly_gcd(arguments...)); });
}

Polynomial compute_exact_quotient(const Polynomial& a, const Polynomial& b) {
  charge_work(a.get_term_count(), 50);
  return Polynomial::apply_binary_operation(a, b, fmpq_mpoly_divides);
}

std::strong_ordering operator<=>(const Polynomial& a, const Polynomial& b) {
  if (const auto degree_order = a.get_degree() <=> b.get_degree(); std::is_neq(degree_order)) {
    return degree_order;
  }
  const std::size_t width = std::max(a.storage_->width, b.storage_->width);
  return a.storage_ == b.storage_
             ? std::strong_ordering::equal
             : fmpq_mpoly_cmp(a.widen_context(width).storage_->get_pointer(),
                              b.widen_context(width).storage_->get_pointer(), get_context(width)) <=> 0;
}

bool operator==(const Polynomial& a, const Polynomial& b) {
  const std::size_t width = std::max(a.storage_->width, b.storage_->width);
  return a.storage_ == b.storage_ ||
         (a.storage_->get_term_count() == b.storage_->get_term_count() &&
          fmpq_mpoly_equal(a.widen_context(width).storage_->get_pointer(),
                           b.widen_context(width).storage_->get_pointer(), get_context(width)) != 0);
}

}  // namespace hastings
