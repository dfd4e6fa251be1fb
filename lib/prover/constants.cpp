#include "prover/constants.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "prover/evaluator.hpp"
#include "prover/functions.hpp"

namespace hastings::prover {
namespace {

constexpr int max_exact_bit_count = 32;
/// The height of a fraction is its numerator times its denominator. A random number is near one of height below h with
/// a probability of about h * snapping_tolerance.
constexpr double max_height = 1e10;
constexpr double max_multiplier_height = 100;
constexpr std::size_t max_related_constant_count = 32;

struct ShortFraction {
  Rational value;
  double height;
};

/// The simplest fraction near the positive `value`, or the decimal with at most 7 digits that rounds to it.
ShortFraction find_short_fraction(double value) {
  if (!std::isnormal(value) || !std::isfinite(2 * value)) {
    return {0, HUGE_VAL};
  }
  const Rational fraction = find_simplest_fraction(Rational::from_double(value * (1 - snapping_tolerance / 2)),
                                                   Rational::from_double(value * (1 + snapping_tolerance / 2)));
  const double height = (fraction.get_numerator() * fraction.get_denominator()).to_double();
  const Rational decimal = Rational::parse(fmt::format("{:.6e}", value)).value();
  constexpr double decimal_height = 1e7;
  return height > decimal_height && std::abs(decimal.to_double() / value - 1) < 4e-16
             ? ShortFraction{decimal, decimal_height}
             : ShortFraction{fraction, height};
}

bool is_near(const Form& form, double value) {
  return std::abs(evaluate_constant(form).to_double() / value - 1) <= snapping_tolerance;
}

/// The candidate of the least height.
std::optional<Form> snap_directly(double value) {
  enum class Shape : std::uint8_t { plain, square_root, log, half_log };
  std::optional<Form> best;
  double min_height = max_height;
  for (const auto& [shape, argument] : {std::pair{Shape::plain, value},
                                        {Shape::square_root, value * value},
                                        {Shape::log, std::exp(value)},
                                        {Shape::half_log, std::exp(2 * value)}}) {
    for (const int pi_exponent : {0, 1, -1}) {
      const auto [fraction, height] = find_short_fraction(argument / std::pow(std::numbers::pi, pi_exponent));
      if (height >= min_height) {
        continue;
      }
      Form snapped = Form{fraction} * compute_integer_power(make_pi(), pi_exponent, {});
      if (shape != Shape::plain) {
        snapped = compute_log_abs(snapped, {}) * Form{Rational{1, shape == Shape::log ? 1 : 2}};
        snapped = shape == Shape::square_root ? compute_exp(snapped, {}) : snapped;
      }
      if (is_near(snapped, value)) {
        best = std::move(snapped);
        min_height = height;
      }
    }
  }
  return best;
}

/// The functions of a tuning constant c that samplers compute ahead of their draws.
std::vector<Form> list_derived_constants(const Form& c) {
  const auto compute_root = [](const Form& form) { return compute_abs_power(form, Rational{1, 2}, {}); };
  const Form reciprocal = compute_reciprocal(c, {});
  const Form log = compute_log_abs(c, {});
  return {c,
          reciprocal,
          c * c,
          reciprocal * reciprocal,
          reciprocal - c,
          1 - c,
          1 + c,
          1 - c * c,
          compute_root(c),
          compute_root(2 * c),
          compute_root(reciprocal),
          compute_root(1 - c * c),
          compute_exp(c, {}),
          compute_exp(-c, {}),
          log,
          2 * log + compute_log_abs(2 * make_pi(), {})};
}

/// Replaces each rational multiple of the irrational form of `bound` by that multiple of its exact value.
void rescale_to_bound(std::map<double, Form>& snapped, double bound) {
  const auto entry = snapped.find(bound);
  if (entry == snapped.end() || entry->second.to_rational()) {
    return;
  }
  const Form unit = entry->second;
  for (auto& [value, form] : snapped) {
    if (const std::optional<Rational> multiple = compute_quotient(form, unit, {}).to_rational()) {
      form = *multiple * Rational::from_double(bound);
    }
  }
}

}  // namespace

bool is_rounded_constant(double value) {
  int exponent = 0;
  const double scaled = std::ldexp(std::frexp(value, &exponent), max_exact_bit_count);
  return scaled != std::floor(scaled) && value != std::floor(value);
}

std::map<double, Form> snap_constants(const std::set<double>& values, const std::set<double>& bounds) {
  std::map<double, Form> snapped;
  std::vector<Form> bases;
  std::vector<double> others;
  for (const double value : values) {
    if (std::optional<Form> form = snap_directly(value)) {
      bases.push_back(snapped[value] = *std::move(form));
    } else {
      others.push_back(value);
    }
  }
  for (std::size_t i = 0; i < others.size() && values.size() <= max_related_constant_count; ++i) {
    for (const Form& base : bases) {
      for (const Form& derived : try_attempt([&] { return list_derived_constants(base); })) {
        const double ratio = others[i] / evaluate_constant(derived).to_double();
        const auto [multiplier, height] = find_short_fraction(std::abs(ratio));
        if (const Form candidate = derived * (ratio < 0 ? -multiplier : multiplier);
            height <= max_multiplier_height && is_near(candidate, others[i])) {
          snapped.emplace(others[i], candidate);
        }
      }
    }
    if (!snapped.contains(others[i])) {
      bases.emplace_back(Rational::from_double(others[i]));
    }
  }
  for (const double bound : bounds) {
    rescale_to_bound(snapped, bound);
  }
  return snapped;
}

}  // namespace hastings::prover
