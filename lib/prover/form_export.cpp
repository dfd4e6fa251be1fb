#include "prover/form_export.hpp"

namespace hastings::prover {
namespace {

void multiply_by_factor(std::optional<Expression>& product, const Expression& factor) {
  product = product ? *product * factor : factor;
}

}  // namespace

std::optional<Expression> FormExporter::export_exponent(const Term& term) {
  std::optional<Expression> sum;
  for (const auto& [atom, exponent] : term.monomial) {
    if (atom->kind == Atom::Kind::exp) {
      const Expression summand = exponent * export_atom(*atom);
      sum = sum ? *sum + summand : summand;
    }
  }
  return sum;
}

void FormExporter::multiply_by_powers(const Monomial& monomial, std::optional<Expression>& numerator,
                                      std::optional<Expression>& denominator) {
  for (const auto& [atom, exponent] : monomial) {
    if (atom->kind != Atom::Kind::exp) {
      const Expression& base = export_atom(*atom);
      multiply_by_factor(exponent.get_sign() > 0 ? numerator : denominator,
                         abs(exponent) == 1 ? base : pow(base, Expression{abs(exponent)}));
    }
  }
}

Expression FormExporter::export_scaled_form(const Form& form, const std::optional<Expression>& log_scale) {
  std::optional<Expression> sum;
  for (const Term& term : form.get_terms()) {
    std::optional<Expression> numerator;
    std::optional<Expression> denominator;
    const bool is_subtracted = sum && term.coefficient.get_sign() < 0;
    if (const Rational coefficient = is_subtracted ? -term.coefficient : term.coefficient; coefficient != 1) {
      numerator = coefficient;
    }
    multiply_by_powers(term.monomial, numerator, denominator);
    if (const std::optional<Expression> exponent = export_exponent(term); exponent || log_scale) {
      multiply_by_factor(numerator, exp(log_scale ? exponent.value_or(0) - *log_scale : *exponent));
    }
    const Expression summand = denominator ? numerator.value_or(1) / *denominator : numerator.value_or(1);
    sum = !sum ? summand : is_subtracted ? *sum - summand : *sum + summand;
  }
  return sum.value_or(0);
}

const Expression& FormExporter::export_atom(const Atom& atom) {
  const auto cached = cache_.find(&atom);
  return cached != cache_.end() ? cached->second : cache_.emplace(&atom, convert_atom(atom)).first->second;
}

Expression FormExporter::convert_atom(const Atom& atom) {
  using Kind = Atom::Kind;
  if (atom.kind == Kind::variable || atom.kind == Kind::pi) {
    return atom.kind == Kind::pi ? Expression::get_pi() : get_variable_(atom.variable);
  }
  if (atom.kind == Kind::sin || atom.kind == Kind::cos || atom.kind == Kind::call) {
    throw Unsupported{"a formula has a function that a model file lacks"};
  }
  const Form& form = atom.get_argument();
  // Under a logarithm, a sum is divided by its largest exponential, so that it does not overflow.
  if (atom.kind == Kind::log &&
      std::ranges::any_of(form.get_atoms(), [](const Atom* factor) { return factor->kind == Kind::exp; })) {
    std::optional<Expression> log_scale;
    for (const Term& term : form.get_terms()) {
      const Expression exponent = export_exponent(term).value_or(0);
      log_scale = log_scale ? max(*log_scale, exponent) : exponent;
    }
    return *log_scale + log(abs(export_scaled_form(form, log_scale)));
  }
  Expression argument = export_form(form);
  switch (atom.kind) {
    case Kind::root:
      return abs(argument);
    case Kind::log:
      return log(abs(argument));
    case Kind::sign:
      return argument / abs(argument);
    case Kind::lgamma:
      return lgamma(argument);
    case Kind::erf:
      return 2 * normal_cdf(sqrt(Expression{2}) * argument) - 1;
    default:
      return argument;
  }
}

Condition FormExporter::export_guard(const Guard& guard) {
  std::optional<Expression> product;
  for (const auto& [atom, exponent] : guard.factors) {
    if (atom->kind != Atom::Kind::exp) {
      const Expression& base = export_atom(*atom);
      multiply_by_factor(product, exponent == 1 ? base : base * base);
    }
  }
  const Expression value = product.value_or(1);
  const bool allows_zero = (guard.signs & zero) != 0;
  switch (guard.signs & (positive | negative)) {
    case positive:
      return {value, allows_zero ? Condition::Kind::non_negative : Condition::Kind::positive};
    case negative:
      return {-value, allows_zero ? Condition::Kind::non_negative : Condition::Kind::positive};
    case positive | negative:
      return {allows_zero ? 1 : value, Condition::Kind::non_zero};
    default:
      return {allows_zero ? value : 1, Condition::Kind::zero};
  }
}

}  // namespace hastings::prover
