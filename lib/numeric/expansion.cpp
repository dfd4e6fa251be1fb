#include "expansion.hpp"

#include <algorithm>
#include <hastings/exact/error.hpp>
#include <map>
#include <numeric>

#include "exact/arb.hpp"

namespace hastings::numeric {
namespace {

constexpr std::size_t max_term_count = 100'000;
/// Covers the rounding in a sum of up to `max_term_count` non-negative bounds.
constexpr double sum_inflation = 1 + 1e-9;

double sum_magnitudes(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0, [](double sum, double x) { return sum + std::abs(x); });
}

void normalize_exponent(Expansion& expansion) {
  int exponent = 0;
  std::frexp(sum_magnitudes(expansion.coefficients), &exponent);
  const double scale = std::ldexp(1.0, -exponent);
  for (std::size_t i = 0; i < expansion.coefficients.size(); ++i) {
    expansion.coefficients[i] *= scale;
    expansion.errors[i] = (expansion.errors[i] + underflow_bound) * scale * sum_inflation + underflow_bound;
  }
  expansion.exponent += exponent;
}

/// The minimum of linear * z + quadratic * z^2 on [-1, 1].
double minimize_parabola(double linear, double quadratic) {
  return 2 * quadratic > std::abs(linear) ? -linear * linear / (4 * quadratic) : quadratic - std::abs(linear);
}

}  // namespace

PolynomialExpander::PolynomialExpander(const Polynomial& polynomial, std::span<const std::size_t> variables)
    : degrees_(variables.size()), fibers_(variables.size()) {
  std::map<std::vector<std::uint16_t>, Rational> terms;
  for (Polynomial::Term& term : polynomial.get_terms()) {
    std::vector<std::uint16_t> exponents(variables.size());
    for (const auto& [variable, exponent] : term.powers) {
      const auto axis = static_cast<std::size_t>(std::ranges::find(variables, variable) - variables.begin());
      exponents.at(axis) = static_cast<std::uint16_t>(exponent);
      degrees_[axis] = std::max(degrees_[axis], exponent);
    }
    terms.emplace(std::move(exponents), std::move(term.coefficient));
  }
  // A divisor precedes its multiple, so one reverse pass closes the set under division.
  for (auto term = terms.end(); term != terms.begin();) {
    std::vector<std::uint16_t> exponents = (--term)->first;
    for (std::uint16_t& exponent : exponents) {
      if (exponent > 0) {
        --exponent;
        terms.try_emplace(exponents);
        ++exponent;
      }
    }
    if (terms.size() > max_term_count) {
      throw Undecidable{"a polynomial has too many terms for numerical integration: " + std::to_string(terms.size()) +
                        ", maximum " + std::to_string(max_term_count)};
    }
  }
  for (auto& [exponents, coefficient] : terms) {
    monomials_.push_back({exponents});
    exact_coefficients_.push_back(std::move(coefficient));
  }
  index_fibers();
  // Per degree, a term incurs the rounding errors of a product, a sum, the offset, the scale, and the product by the
  // scale.
  shift_error_ = epsilon * static_cast<double>(4 * std::reduce(degrees_.begin(), degrees_.end()) + 2);
}

void PolynomialExpander::index_fibers() {
  for (std::uint32_t axis = 0; axis < degrees_.size(); ++axis) {
    std::vector<std::size_t> fiber_indices(monomials_.size());
    for (std::uint32_t index = 0; index < monomials_.size() && degrees_[axis] > 0; ++index) {
      Monomial& monomial = monomials_[index];
      const std::uint16_t exponent = monomial.exponents[axis];
      if (exponent == 0) {
        continue;
      }
      std::vector<std::uint16_t> divisor = monomial.exponents;
      --divisor[axis];
      monomial.parent_index = static_cast<std::uint32_t>(
          std::ranges::lower_bound(monomials_, divisor, {}, &Monomial::exponents) - monomials_.begin());
      monomial.axis = axis;
      monomial.degree += exponent;
      monomial.is_square = monomial.is_square && exponent % 2 == 0;
      if (exponent == 1) {
        fiber_indices[monomial.parent_index] = fibers_[axis].size();
        fibers_[axis].push_back({monomial.parent_index});
      }
      fiber_indices[index] = fiber_indices[monomial.parent_index];
      fibers_[axis][fiber_indices[index]].push_back(index);
      shift_cost_ += exponent;
    }
  }
}

/// Repeated synthetic division: `apply_step(target, source)` must add the offset times `source` to `target`.
template <class Step>
void PolynomialExpander::for_each_shift_step(std::size_t axis, const Step& apply_step) const {
  for (const std::vector<std::uint32_t>& fiber : fibers_[axis]) {
    for (std::size_t first = 0; first + 1 < fiber.size(); ++first) {
      for (std::size_t i = fiber.size() - 1; i-- > first;) {
        apply_step(fiber[i], fiber[i + 1]);
      }
    }
  }
}

Expansion PolynomialExpander::expand_with_arb(const std::shared_ptr<const RationalBox>& box) const {
  for (slong precision = 128;; precision *= 2) {
    std::vector<RealBall> balls;
    balls.reserve(monomials_.size());
    for (const Rational& coefficient : exact_coefficients_) {
      balls.emplace_back(coefficient, precision);
    }
    std::vector<RealBall> half_widths;
    for (std::size_t axis = 0; axis < degrees_.size(); ++axis) {
      const RealBall center{box->centers[axis], precision};
      for_each_shift_step(axis, [&](std::size_t target, std::size_t source) {
        arb_addmul(balls[target].get_pointer(), balls[source].get_pointer(), center.get_pointer(), precision);
      });
      half_widths.emplace_back(box->half_widths[axis], precision);
    }
    std::vector<RealBall> scales(monomials_.size());
    arb_one(scales.front().get_pointer());
    Expansion result{.box = box, .exponent = arf_abs_bound_lt_2exp_si(arb_midref(balls.front().get_pointer()))};
    for (std::size_t i = 1; i < monomials_.size(); ++i) {
      arb_mul(scales[i].get_pointer(), scales[monomials_[i].parent_index].get_pointer(),
              half_widths[monomials_[i].axis].get_pointer(), precision);
      arb_mul(balls[i].get_pointer(), balls[i].get_pointer(), scales[i].get_pointer(), precision);
      result.exponent =
          std::max<std::int64_t>(result.exponent, arf_abs_bound_lt_2exp_si(arb_midref(balls[i].get_pointer())));
    }
    for (RealBall& ball : balls) {
      arb_mul_2exp_si(ball.get_pointer(), ball.get_pointer(), -result.exponent);
      const double coefficient =
          result.coefficients.emplace_back(arf_get_d(arb_midref(ball.get_pointer()), ARF_RND_NEAR));
      result.errors.push_back(mag_get_d(arb_radref(ball.get_pointer())) + epsilon / 2 * std::abs(coefficient));
    }
    if (sum_magnitudes(result.errors) <= epsilon * sum_magnitudes(result.coefficients)) {
      normalize_exponent(result);
      return result;
    }
  }
}

Expansion PolynomialExpander::shift_anchor(const std::shared_ptr<const RationalBox>& box,
                                           const Expansion& anchor) const {
  Expansion result{box, anchor.coefficients, anchor.errors, anchor.exponent};
  for (std::size_t i = 0; i < monomials_.size(); ++i) {
    result.errors[i] += shift_error_ * std::abs(result.coefficients[i]);
  }
  AxisValues ratios(degrees_.size());
  for (std::size_t axis = 0; axis < degrees_.size(); ++axis) {
    if (degrees_[axis] > 0) {
      const Rational& unit = anchor.box->half_widths[axis];
      const double offset = ((box->centers[axis] - anchor.box->centers[axis]) / unit).to_double();
      ratios[axis] = (box->half_widths[axis] / unit).to_double();
      for_each_shift_step(axis, [&](std::size_t target, std::size_t source) {
        result.coefficients[target] += offset * result.coefficients[source];
        result.errors[target] += std::abs(offset) * result.errors[source];
      });
    }
  }
  std::vector<double> scales(monomials_.size(), 1);
  for (std::size_t i = 1; i < monomials_.size(); ++i) {
    // The lower limit covers the underflow of the scale.
    scales[i] = scales[monomials_[i].parent_index] * ratios[monomials_[i].axis];
    result.errors[i] = result.errors[i] * scales[i] + underflow_bound * std::abs(result.coefficients[i]);
    result.coefficients[i] *= scales[i];
  }
  normalize_exponent(result);
  return result;
}

Expansion PolynomialExpander::expand_on_box(const std::shared_ptr<const RationalBox>& box,
                                            std::shared_ptr<const Expansion>& anchor) const {
  // A polynomial with many terms may lose more digits, since its anchors would otherwise consume most of the budget.
  const double max_condition = std::clamp(std::pow(static_cast<double>(shift_cost_), 2), 3e2, 1e6);
  if (anchor) {
    Expansion shifted = shift_anchor(box, *anchor);
    if (const double magnitude = sum_magnitudes(shifted.coefficients);
        magnitude <= 2 && sum_magnitudes(shifted.errors) <= max_condition * shift_error_ * magnitude) {
      return shifted;
    }
  }
  anchor = std::make_shared<const Expansion>(expand_with_arb(box));
  return *anchor;
}

TaylorModel PolynomialExpander::make_model(const Expansion& expansion) const {
  const double error = sum_magnitudes(expansion.errors) + epsilon * static_cast<double>(monomials_.size());
  const double constant = expansion.coefficients.front();
  TaylorModel model{constant,         AxisValues(degrees_.size()), error, constant - error,
                    constant + error, expansion.exponent};
  AxisValues curvatures(degrees_.size());
  for (std::size_t i = 1; i < monomials_.size(); ++i) {
    const double coefficient = expansion.coefficients[i];
    const Monomial& monomial = monomials_[i];
    if (monomial.degree == 1) {
      model.slopes[monomial.axis] = coefficient;
      continue;
    }
    // An even monomial lies within 1/2 of 1/2.
    model.constant += monomial.is_square ? coefficient / 2 : 0;
    model.remainder += std::abs(coefficient) / (monomial.is_square ? 2 : 1);
    if (monomial.degree == 2 && monomial.is_square) {
      curvatures[monomial.axis] = coefficient;
    } else {
      model.lower += monomial.is_square ? std::min(coefficient, 0.0) : -std::abs(coefficient);
      model.upper += monomial.is_square ? std::max(coefficient, 0.0) : std::abs(coefficient);
    }
  }
  for (std::size_t axis = 0; axis < degrees_.size(); ++axis) {
    model.lower += minimize_parabola(model.slopes[axis], curvatures[axis]);
    model.upper -= minimize_parabola(model.slopes[axis], -curvatures[axis]);
  }
  model.finish_operation(1);
  return model;
}

double PolynomialExpander::evaluate_expansion(const Expansion& expansion, std::span<const double> z,
                                              std::vector<double>& monomials) const {
  monomials.resize(std::max(monomials.size(), monomials_.size()));
  monomials.front() = 1;
  double sum = expansion.coefficients.front();
  for (std::size_t i = 1; i < monomials_.size(); ++i) {
    monomials[i] = monomials[monomials_[i].parent_index] * z[monomials_[i].axis];
    sum += expansion.coefficients[i] * monomials[i];
  }
  return sum;
}

double PolynomialExpander::bound_evaluation_error(const Expansion& expansion) const {
  const std::size_t rounding_count = monomials_.size() + 2 * std::reduce(degrees_.begin(), degrees_.end());
  return sum_magnitudes(expansion.errors) + epsilon * static_cast<double>(rounding_count);
}

std::vector<double> PolynomialExpander::sum_by_degree(const Expansion& expansion, std::size_t axis) const {
  std::vector<double> sums(degrees_[axis] + 1);
  for (std::size_t i = 0; i < monomials_.size(); ++i) {
    sums[monomials_[i].exponents[axis]] += (std::abs(expansion.coefficients[i]) + expansion.errors[i]) * sum_inflation;
  }
  return sums;
}

}  // namespace hastings::numeric
