// Multivariate polynomials with rational coefficients: immutable wrappers of FLINT's fmpq_mpoly.
#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <hastings/detail/exact/affine.hpp>
#include <hastings/exact/rational.hpp>
#include <memory>
#include <span>
#include <vector>

namespace hastings {

struct Factorisation;

class Polynomial {
 public:
  struct Power {
    std::size_t variable = 0;
    std::size_t exponent = 0;
  };
  struct Term {
    Rational coefficient;
    std::vector<Power> powers;
  };
  /// Maps each variable index to the polynomial that replaces the variable.
  using Substitution = std::function<Polynomial(std::size_t)>;

  Polynomial() : Polynomial{Rational{}} {}
  explicit Polynomial(const Rational& constant);
  explicit Polynomial(const Affine& form);
  explicit Polynomial(const std::vector<Term>& terms);
  static Polynomial make_variable(std::size_t index) { return Polynomial{Affine::make_variable(index)}; }

  [[nodiscard]] bool is_zero() const;
  [[nodiscard]] bool is_constant() const;
  /// The total degree; 0 for every constant.
  [[nodiscard]] std::size_t get_degree() const;
  [[nodiscard]] std::size_t get_degree_in(std::size_t variable) const;
  /// The indices of the variables that occur, in increasing order.
  [[nodiscard]] std::vector<std::size_t> get_variables() const;
  [[nodiscard]] std::size_t get_term_count() const;
  /// An upper bound on the bit length of each coefficient: that of the content plus the maximum in the primitive part.
  [[nodiscard]] std::size_t get_bit_length_bound() const;
  /// In lexicographic order, the leading term first.
  [[nodiscard]] std::vector<Term> get_terms() const;
  /// For a constant, its value.
  [[nodiscard]] Rational get_leading_coefficient() const;
  /// 1 or -1 if every coefficient has that sign, and otherwise 0.
  [[nodiscard]] int get_common_sign() const;
  /// The coefficient of `variable`^`exponent`, as a polynomial in the other variables.
  [[nodiscard]] Polynomial get_coefficient(std::size_t variable, std::size_t exponent) const;
  /// The degree must be at most 1.
  [[nodiscard]] Affine to_affine() const;

  [[nodiscard]] Rational operator()(std::span<const Rational> point) const;
  [[nodiscard]] Polynomial substitute_variables(const Substitution& substitution) const;
  [[nodiscard]] Polynomial compute_derivative(std::size_t variable) const;
  [[nodiscard]] Polynomial compute_antiderivative(std::size_t variable) const;
  [[nodiscard]] Factorisation compute_factorization() const;

  friend Polynomial operator+(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b);
  /// Throws InputError if the product exceeds the size limits. `pow` also enforces the limits on degree and digits.
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator*(const Rational& scale, const Polynomial& a);
  friend Polynomial pow(const Polynomial& base, std::size_t exponent);
  /// The result is monic.
  friend Polynomial compute_gcd(const Polynomial& a, const Polynomial& b);
  /// `b` must divide `a`, and not be 0.
  friend Polynomial compute_exact_quotient(const Polynomial& a, const Polynomial& b);

  /// A total order in which lower degrees come first.
  friend std::strong_ordering operator<=>(const Polynomial& a, const Polynomial& b);
  friend bool operator==(const Polynomial& a, const Polynomial& b);

 private:
  class Storage;
  explicit Polynomial(std::shared_ptr<const Storage> storage) : storage_{std::move(storage)} {}
  template <class Operation>
  static Polynomial compute_in_context(std::size_t width, Operation operation);
  template <class Operation>
  static auto apply_binary_operation(const Polynomial& a, const Polynomial& b, Operation operation);
  static Polynomial from_terms(const std::vector<Term>& terms, std::size_t width);
  [[nodiscard]] Polynomial widen_context(std::size_t width) const;

  std::shared_ptr<const Storage> storage_;
};

/// constant * product of factor^multiplicity, with the factors monic, coprime and irreducible over the rationals. A
/// factor of degree above 24 that is multivariate or has very long coefficients is only square-free, since its complete
/// factorization could take minutes.
struct Factorisation {
  struct Factor {
    Polynomial factor;
    std::size_t multiplicity = 1;
  };
  Rational constant;
  std::vector<Factor> factors;
};

}  // namespace hastings
