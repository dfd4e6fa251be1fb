// Affine forms c + a_0 x_0 + a_1 x_1 + ... with rational coefficients. Variables are identified by index.
#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <hastings/exact/rational.hpp>
#include <span>
#include <vector>

namespace hastings {

/// Maps each variable index to its new index.
using Renaming = std::function<std::size_t(std::size_t)>;

class Affine {
 public:
  struct Term {
    std::size_t variable = 0;
    Rational coefficient;
    friend std::strong_ordering operator<=>(const Term&, const Term&) = default;
  };

  Affine() = default;
  Affine(Rational constant) : constant_{std::move(constant)} {}  // NOLINT(google-explicit-constructor)
  static Affine make_variable(std::size_t index);

  /// Sorted by variable index. No coefficient is 0.
  [[nodiscard]] const std::vector<Term>& get_terms() const { return terms_; }
  [[nodiscard]] const Rational& get_constant() const { return constant_; }
  [[nodiscard]] bool is_constant() const { return terms_.empty(); }
  [[nodiscard]] Rational get_coefficient(std::size_t variable) const;
  [[nodiscard]] Rational operator()(std::span<const Rational> point) const;

  /// `renaming` must be injective.
  [[nodiscard]] Affine rename_variables(const Renaming& renaming) const;
  /// The value of `variable` at which the form vanishes. Its coefficient must not be 0.
  [[nodiscard]] Affine solve_for_variable(std::size_t variable) const;
  /// Adds `scale` times `other`.
  void add_scaled_form(const Rational& scale, const Affine& other);

  friend Affine operator*(const Rational& scale, Affine form);
  friend Affine operator-(Affine form) { return Rational{-1} * std::move(form); }
  friend Affine operator+(Affine a, const Affine& b) {
    a.add_scaled_form(1, b);
    return a;
  }
  friend Affine operator-(Affine a, const Affine& b) {
    a.add_scaled_form(-1, b);
    return a;
  }
  /// An arbitrary total order, for use as a key.
  friend std::strong_ordering operator<=>(const Affine&, const Affine&) = default;

 private:
  std::vector<Term> terms_;
  Rational constant_;
};

}  // namespace hastings
