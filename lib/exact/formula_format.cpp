#include "formula_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace hastings {
namespace {

using Names = std::span<const std::string>;

std::string format_power(const std::string& base, std::size_t exponent) {
  return exponent == 1 ? base : fmt::format("{}^{}", base, exponent);
}

/// Formats |`scale`| times the product of `numerator_factors`, divided by the product of `denominator_factors`.
std::string format_quotient(const Rational& scale, std::vector<std::string> numerator_factors,
                            std::vector<std::string> denominator_factors) {
  if (numerator_factors.empty() || abs(scale).get_numerator() != 1) {
    numerator_factors.insert(numerator_factors.begin(), abs(scale).get_numerator().to_string());
  }
  if (!scale.is_integer()) {
    denominator_factors.insert(denominator_factors.begin(), scale.get_denominator().to_string());
  }
  const std::string denominator_text = fmt::to_string(fmt::join(denominator_factors, "*"));
  return fmt::to_string(fmt::join(numerator_factors, "*")) + (denominator_factors.empty() ? ""
                                                              : denominator_factors.size() == 1
                                                                  ? "/" + denominator_text
                                                                  : "/(" + denominator_text + ")");
}

/// The factors of a polynomial, each scaled to coprime integer coefficients, and the remaining constant.
struct PrimitiveFactorization {
  Rational constant;
  std::vector<Factorisation::Factor> factors;

  PrimitiveFactorization(const Polynomial& polynomial, std::span<const Rational> reference_point) {
    Factorisation factorization = polynomial.compute_factorization();
    constant = factorization.constant;
    for (const auto& [factor, multiplicity] : factorization.factors) {
      Rational content;
      for (const Polynomial::Term& term : factor.get_terms()) {
        content = compute_gcd(content, term.coefficient);
      }
      content = !reference_point.empty() && factor.get_terms().size() > 1 && factor(reference_point).get_sign() < 0
                    ? -content
                    : content;
      constant *= pow(content, static_cast<std::int64_t>(multiplicity));
      factors.push_back({(1 / content) * factor, multiplicity});
    }
  }

  /// Negates a factor with odd multiplicity and coefficients of both signs, so that -(x - 1) becomes 1 - x. Returns
  /// whether one exists.
  bool try_negate_factor() {
    const auto match = std::ranges::find_if(
        factors, [](const auto& entry) { return entry.multiplicity % 2 == 1 && entry.factor.get_common_sign() == 0; });
    if (match != factors.end()) {
      match->factor = Rational{-1} * match->factor;
    }
    return match != factors.end();
  }

  [[nodiscard]] std::vector<std::string> format_factors(Names names) const {
    std::vector<std::string> result;
    for (const auto& [factor, multiplicity] : factors) {
      const std::string factor_text = format_formula(factor, names);
      result.push_back(
          format_power(factor.get_terms().size() == 1 ? factor_text : "(" + factor_text + ")", multiplicity));
    }
    return result;
  }
};

std::string format_ratio(const Value& value, Names names, std::span<const Rational> reference_point) {
  PrimitiveFactorization numerator{value.get_numerator(), reference_point};
  PrimitiveFactorization denominator{value.get_denominator(), reference_point};
  Rational scale = numerator.constant / denominator.constant;
  if (scale.get_sign() < 0 && (numerator.try_negate_factor() || denominator.try_negate_factor())) {
    scale = -scale;
  }
  if (scale == 1 && denominator.factors.empty() && numerator.factors.size() == 1 &&
      numerator.factors[0].multiplicity == 1) {
    return format_formula(numerator.factors[0].factor, names);
  }
  return (scale.get_sign() < 0 ? "-" : "") +
         format_quotient(scale, numerator.format_factors(names), denominator.format_factors(names));
}

std::string format_branch(const Value& value, Names names) {
  const Value& negative_branch = value.get_negative_branch();
  const Value& non_negative_branch = value.get_non_negative_branch();
  // min(a, b) branches on each factor of a - b, so a and b are among the leaves.
  std::vector<Value> leaves;
  const bool has_more_than_two_leaves = value.has_matching_leaf([&](const Value& leaf) {
    if (std::ranges::find(leaves, leaf) == leaves.end()) {
      leaves.push_back(leaf);
    }
    return leaves.size() > 2;
  });
  if (!has_more_than_two_leaves) {
    const std::string arguments = format_formula(leaves[0], names) + ", " + format_formula(leaves[1], names);
    if (min(leaves[0], leaves[1]) == value) {
      return "min(" + arguments + ")";
    }
    if (max(leaves[0], leaves[1]) == value) {
      return "max(" + arguments + ")";
    }
  }
  const Value slope = (non_negative_branch - negative_branch) / Value{value.get_test()};
  return fmt::format("{} + ({})*max(0, {})", format_formula(negative_branch, names), format_formula(slope, names),
                     format_formula(value.get_test(), names));
}

}  // namespace

std::string format_formula(const Polynomial& polynomial, Names names) {
  std::vector<Polynomial::Term> terms = polynomial.get_terms();
  // Put a positive term first: 1 - x, not -x + 1.
  const auto first_positive_term =
      std::ranges::find_if(terms, [](const auto& term) { return term.coefficient.get_sign() > 0; });
  if (first_positive_term != terms.end()) {
    std::rotate(terms.begin(), first_positive_term, first_positive_term + 1);
  }
  std::string result;
  for (const Polynomial::Term& term : terms) {
    std::vector<std::string> powers;
    powers.reserve(term.powers.size());
    for (const Polynomial::Power& power : term.powers) {
      powers.push_back(format_power(names[power.variable], power.exponent));
    }
    const bool is_negative = term.coefficient.get_sign() < 0;
    result += result.empty() ? (is_negative ? "-" : "") : (is_negative ? " - " : " + ");
    result += format_quotient(term.coefficient, powers, {});
  }
  return result.empty() ? "0" : result;
}

std::string format_formula(const Value& value, Names names, std::span<const Rational> reference_point) {
  if (value.is_constant()) {
    return value.get_constant().to_string();
  }
  if (value.is_undefined()) {
    return "undefined";
  }
  return value.is_branch() ? format_branch(value, names) : format_ratio(value, names, reference_point);
}

}  // namespace hastings
