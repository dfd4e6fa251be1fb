// A polynomial's Taylor coefficients on a box, in the coordinates z that map the box onto [-1, 1]^d.
//
// The coefficients do not cancel on that box, even if the exact ones do. They are computed in doubles by a Taylor shift
// from an anchor, an expansion on another box; when the shift loses too many digits, Arb computes a new anchor from the
// exact polynomial.
#pragma once

#include <cstdint>
#include <hastings/detail/exact/polynomial.hpp>
#include <memory>
#include <span>
#include <vector>

#include "taylor_model.hpp"

namespace hastings::numeric {

struct RationalBox {
  std::vector<Rational> centers;
  std::vector<Rational> half_widths;
};

/// The true coefficients are within `errors` of `coefficients`, times 2^exponent. Their magnitudes sum to about 1.
struct Expansion {
  std::shared_ptr<const RationalBox> box;
  std::vector<double> coefficients{};
  std::vector<double> errors{};
  std::int64_t exponent = 0;
};

class PolynomialExpander {
 public:
  /// Axis i of each box is `variables[i]`. Throws Undecidable if an expansion would have too many terms.
  PolynomialExpander(const Polynomial& polynomial, std::span<const std::size_t> variables);

  /// Replaces `anchor` if it is null, or if the shift would lose too many digits.
  [[nodiscard]] Expansion expand_on_box(const std::shared_ptr<const RationalBox>& box,
                                        std::shared_ptr<const Expansion>& anchor) const;

  [[nodiscard]] TaylorModel make_model(const Expansion& expansion) const;
  /// The value at z, without the power of two. `monomials` is scratch space.
  [[nodiscard]] double evaluate_expansion(const Expansion& expansion, std::span<const double> z,
                                          std::vector<double>& monomials) const;
  /// Bounds the error of `evaluate_expansion` anywhere in the cube, with each coordinate of z rounded once.
  [[nodiscard]] double bound_evaluation_error(const Expansion& expansion) const;
  /// Element j bounds the sum of the magnitudes of the coefficients with z[axis]^j.
  [[nodiscard]] std::vector<double> sum_by_degree(const Expansion& expansion, std::size_t axis) const;

  [[nodiscard]] std::size_t get_degree(std::size_t axis) const { return degrees_[axis]; }
  [[nodiscard]] std::size_t get_term_count() const { return monomials_.size(); }
  /// The number of multiplications in one shift.
  [[nodiscard]] std::size_t get_shift_cost() const { return shift_cost_; }

 private:
  /// Equals z[axis] times the monomial at `parent_index`, which precedes it.
  struct Monomial {
    std::vector<std::uint16_t> exponents;
    std::uint32_t parent_index = 0;
    std::uint32_t axis = 0;
    std::uint32_t degree = 0;
    bool is_square = true;
  };

  void index_fibers();
  template <class Step>
  void for_each_shift_step(std::size_t axis, const Step& apply_step) const;
  [[nodiscard]] Expansion expand_with_arb(const std::shared_ptr<const RationalBox>& box) const;
  [[nodiscard]] Expansion shift_anchor(const std::shared_ptr<const RationalBox>& box, const Expansion& anchor) const;

  /// Closed under division, with 1 first.
  std::vector<Monomial> monomials_;
  std::vector<Rational> exact_coefficients_;
  std::vector<std::size_t> degrees_;
  /// For each axis, the lists of monomials that differ only in its exponent, by increasing exponent.
  std::vector<std::vector<std::vector<std::uint32_t>>> fibers_;
  std::size_t shift_cost_ = 0;
  /// The rounding error of one shift, relative to the same shift of the coefficients' magnitudes.
  double shift_error_ = 0;
};

}  // namespace hastings::numeric
