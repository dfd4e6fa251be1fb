#include "prover/functions.hpp"

#include <algorithm>

#include "prover/evaluator.hpp"
#include "prover/factorization.hpp"
#include "prover/feasibility.hpp"
#include "prover/formula_text.hpp"

namespace hastings::prover {
namespace {

constexpr int max_lgamma_shift = 24;
constexpr int max_constant_lgamma_shift = 400;
constexpr int max_expanded_degree = 16;

const Term& factorize_nonzero(const Form& form, const GuardedRegion& region) {
  const Term& product = factorize_form(form);
  const auto may_vanish = [&](const Power& power) {
    const Atom* atom = power.atom->kind == Atom::Kind::sign ? power.atom->base : power.atom;
    return power.exponent.get_sign() > 0 && !is_nonzero(*atom) &&
           !is_implied(restrict_guard({{{atom, 1}}, any_sign & ~zero}, region), region);
  };
  if (product.coefficient.is_zero() || std::ranges::any_of(product.monomial, may_vanish)) {
    throw Unsupported{"a divisor or the argument of a logarithm may be 0: " + format_form(form)};
  }
  return product;
}

/// `integer` is positive. Beyond a machine word, only its small prime factors are separated.
Form compute_integer_log(Rational integer) {
  std::vector<Term> terms;
  const auto add_factor = [&](const Rational& factor, const Rational& multiplicity) {
    terms.push_back({multiplicity, {{intern_atom({Atom::Kind::log, {factor}}), 1}}});
  };
  for (int divisor = 2; divisor < 1'000 && !integer.to_integer(); ++divisor) {
    while ((integer / divisor).is_integer()) {
      integer /= divisor;
      add_factor(divisor, 1);
    }
  }
  if (const std::optional<std::int64_t> word = integer.to_integer()) {
    n_factor_t factors;
    n_factor_init(&factors);
    n_factor(&factors, static_cast<mp_limb_t>(*word), 1);
    for (int i = 0; i < factors.num; ++i) {
      add_factor(factors.p[i], factors.exp[i]);
    }
  } else {
    add_factor(integer, 1);
  }
  return Form::from_terms(std::move(terms));
}

/// |base|^exponent, for the argument of a log atom.
Form compute_factor_power(const Form& base, const Rational& exponent, const GuardedRegion& region) {
  const Term& product = factorize_form(base);
  const Form sign = compute_sign(base, region);
  if (exponent.is_integer()) {
    const Form power{
        Term{pow(product.coefficient, convert_exponent(exponent)), scale_exponents(product.monomial, exponent)}};
    return (exponent / 2).is_integer() ? power : sign * power;
  }
  const Atom* root =
      intern_atom({.kind = Atom::Kind::root, .arguments = {sign * base}, .reciprocal = sign * invert_product(product)});
  return Form{Term{1, {{root, exponent}}}};
}

/// Returns the canonical one of `form` and its negation, and whether that is the negation.
std::pair<Form, bool> extract_sign(const Form& form) {
  const Form canonical = canonicalize_form(form);
  const bool is_negated = !canonical.is_empty() && canonical.get_terms().back().coefficient.get_sign() < 0;
  return {is_negated ? -canonical : canonical, is_negated};
}

/// sin(form + quarter_turn_count * pi / 2)
Form compute_shifted_sine(const Form& form, std::int64_t quarter_turn_count) {
  const Rational shift = floor(2 * form.get_coefficient(make_pi().get_terms()[0].monomial));
  const std::int64_t quadrant = (*(shift - 4 * floor(shift / 4)).to_integer() + quarter_turn_count) % 4;
  const auto [argument, is_negated] = extract_sign(form - make_pi() * Form{shift / 2});
  const bool is_cosine = quadrant % 2 == 1;
  const Form value = argument.is_empty()
                         ? Form{is_cosine ? 1 : 0}
                         : Form{intern_atom({is_cosine ? Atom::Kind::cos : Atom::Kind::sin, {argument}})};
  return (quadrant >= 2) != (is_negated && !is_cosine) ? -value : value;
}

}  // namespace

Form invert_product(const Term& product) {
  return Form{Term{1 / product.coefficient, scale_exponents(product.monomial, -1)}};
}

Form compute_product_log(const Term& product) {
  std::vector<Form> terms;
  if (const Rational magnitude = abs(product.coefficient); magnitude != 1) {
    terms.push_back(compute_integer_log(magnitude.get_numerator()) - compute_integer_log(magnitude.get_denominator()));
  }
  for (const auto& [atom, exponent] : product.monomial) {
    if (atom->kind == Atom::Kind::exp) {
      terms.push_back(atom->get_argument() * Form{exponent});
    } else if (atom->kind == Atom::Kind::root) {
      terms.push_back(compute_product_log(factorize_form(atom->get_argument())) * Form{exponent});
    } else if (atom->kind != Atom::Kind::sign) {
      terms.emplace_back(Term{exponent, {{intern_atom({Atom::Kind::log, {Form{atom}}}), 1}}});
    }
  }
  return compute_sum(terms);
}

Form compute_reciprocal(const Form& form, const GuardedRegion& region) {
  return invert_product(factorize_nonzero(form, region));
}

Form compute_quotient(const Form& dividend, const Form& divisor, const GuardedRegion& region) {
  return cancel_denominators(dividend * compute_reciprocal(divisor, region));
}

Form compute_integer_power(const Form& base, std::int64_t exponent, const GuardedRegion& region) {
  return compute_natural_power(exponent < 0 ? compute_reciprocal(base, region) : base, std::abs(exponent));
}

Form compute_log_abs(const Form& form, const GuardedRegion& region) {
  return compute_product_log(factorize_nonzero(form, region));
}

Form compute_exp(const Form& form, const GuardedRegion& region) {
  Form product = 1;
  Monomial exponentials;
  const Form cancelled = cancel_denominators(form);
  for (const Term& term : cancelled.get_terms()) {
    const auto& [coefficient, monomial] = term;
    if (is_single_atom(term, Atom::Kind::log)) {
      product = product * compute_factor_power(monomial[0].atom->get_argument(), coefficient, region);
    } else {
      exponentials.push_back({intern_atom({Atom::Kind::exp, {Form{Term{1, monomial}}}}), coefficient});
    }
  }
  std::ranges::sort(exponentials, AtomOrder{}, &Power::atom);
  return product * Form{Term{1, std::move(exponentials)}};
}

Form compute_abs_power(const Form& base, const Form& exponent, const GuardedRegion& region) {
  return compute_exp(exponent * compute_log_abs(base, region), region);
}

Form compute_sign(const Form& form, const GuardedRegion& region) {
  const Guard guard = make_guard(form, positive, region);
  if (guard.signs != positive && guard.signs != negative) {
    return 0;
  }
  Form sign = guard.signs == positive ? 1 : -1;
  for (const auto& [atom, exponent] : guard.factors) {
    const Guard is_positive{{{atom, 1}}, positive};
    if (is_implied({is_positive.factors, negative}, region)) {
      sign = exponent == 1 ? -sign : sign;
    } else if (!is_implied(is_positive, region)) {
      is_nonzero(*atom);  // Products read the cached result.
      sign =
          sign *
          Form{Term{1, {{intern_atom({.kind = Atom::Kind::sign, .arguments = {Form{atom}}, .base = atom}), exponent}}}};
    }
  }
  return sign;
}

Form compute_abs(const Form& form, const GuardedRegion& region) { return compute_sign(form, region) * form; }

Form compute_lgamma(const Form& form, const GuardedRegion& region) {
  Form argument = canonicalize_form(form);
  const Rational constant = argument.get_coefficient({});
  const bool is_rational = argument.to_rational().has_value();
  if (is_rational && constant.is_integer() && constant.get_sign() <= 0) {
    throw Unsupported{"lgamma has a pole at " + constant.to_string()};
  }
  std::map<Rational, Form>& cache = Workspace::get_current().constant_lgammas;
  if (const auto cached = cache.find(constant); is_rational && cached != cache.end()) {
    return cached->second;
  }
  // Gamma(a + 1) = a Gamma(a) gives the smallest argument that is known to be positive, if that is near.
  std::vector<Form> terms;
  const auto is_positive = [&](const Form& candidate) {
    return region.test_guard(make_guard(candidate, positive, region)).value_or(false);
  };
  const bool is_near = !is_positive(argument - (is_rational ? max_constant_lgamma_shift : max_lgamma_shift));
  while (is_near && argument.get_coefficient({}).get_sign() > 0 && is_positive(argument - 1)) {
    argument = argument - 1;
    terms.push_back(compute_log_abs(argument, region));
    if (const auto cached = is_rational ? cache.find(*argument.to_rational()) : cache.end(); cached != cache.end()) {
      terms.push_back(cached->second);
      argument = 1;
    }
  }
  if (argument == Form{Rational{1, 2}}) {
    terms.push_back(compute_log_pi() * Form{Rational{1, 2}});
  } else if (argument != Form{1}) {
    terms.emplace_back(intern_atom({Atom::Kind::lgamma, {argument}}));
  }
  return is_rational ? cache.emplace(constant, compute_sum(terms)).first->second : compute_sum(terms);
}

Form compute_erf(const Form& form) {
  const auto [argument, is_negated] = extract_sign(form);
  return argument.is_empty() ? Form{}
                             : Form{Term{is_negated ? -1 : 1, {{intern_atom({Atom::Kind::erf, {argument}}), 1}}}};
}

Form compute_sin(const Form& form) { return compute_shifted_sine(form, 0); }
Form compute_cos(const Form& form) { return compute_shifted_sine(form, 1); }

Form make_call(FunctionId function, std::vector<Form> arguments) {
  std::ranges::transform(arguments, arguments.begin(), canonicalize_form);
  return Form{
      intern_atom({.kind = Atom::Kind::call, .arguments = std::move(arguments), .function = std::move(function)})};
}

Form instantiate_function(const Instance& instance, const FunctionId& function, const std::vector<Form>& arguments) {
  const InstanceFunction concrete = instance.make_function(function, arguments.size());
  const auto value = concrete.evaluate_polynomial<Form>(
      arguments, [](double constant) { return Form{Rational::from_double(constant)}; });
  return concrete.is_sine ? compute_sin(value) : value;
}

bool is_log_of_unit(const Form& form) {
  Monomial logs;
  std::vector<Term> other_terms;
  Rational unit;
  Rational degree;
  bool has_relations = false;
  for (const Term& term : form.get_terms()) {
    if (is_single_atom(term, Atom::Kind::log)) {
      logs.push_back({term.monomial[0].atom, term.coefficient});
      unit = compute_gcd(unit, term.coefficient);
      degree += abs(term.coefficient);
      has_relations = has_relations || has_reducible_atom(logs.back().atom->get_argument());
    } else {
      other_terms.push_back(term);
    }
  }
  if (!has_relations || degree > unit * max_expanded_degree) {
    return false;
  }
  Form numerator = compute_exp(Form::from_terms(std::move(other_terms)) * Form{1 / unit}, {});
  Form denominator = 1;
  for (const auto& [log, coefficient] : logs) {
    Form& product = coefficient.get_sign() > 0 ? numerator : denominator;
    product = product * compute_natural_power(log->get_argument(), *abs(coefficient / unit).to_integer());
  }
  return are_equal(numerator, denominator) || are_equal(numerator, -denominator);
}

Form make_pi() { return Form{intern_atom({Atom::Kind::pi})}; }
Form compute_log_pi() { return compute_log_abs(make_pi(), {}); }

}  // namespace hastings::prover
