#include "prover/factorization.hpp"

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <hastings/detail/exact/polynomial.hpp>

#include "prover/workspace.hpp"

namespace hastings::prover {
namespace {

constexpr std::size_t max_factored_atom_count = 48;
constexpr std::size_t max_factored_term_count = 400;
constexpr int max_factored_degree = 128;
constexpr std::size_t flint_call_work = 100;

/// Maps forms without denominators to polynomials. A variable stands for an atom to the power of its unit.
class PolynomialRing {
 public:
  PolynomialRing(std::initializer_list<const Form*> forms) {
    for (const Form* form : forms) {
      is_small_ = is_small_ && form->get_terms().size() <= max_factored_term_count;
      for (const Term& term : form->get_terms()) {
        for (const auto& [atom, exponent] : term.monomial) {
          Unit& unit = units_[atom];
          unit.exponent = compute_gcd(unit.exponent, exponent);
          unit.max_exponent = std::max(unit.max_exponent, exponent);
        }
      }
    }
    for (auto& [atom, unit] : units_) {
      const Rational finer = compute_gcd(unit.exponent, 1);
      if (atom->kind != Atom::Kind::exp || unit.max_exponent <= finer * 8) {
        unit.exponent = finer;
      }
      is_small_ = is_small_ && unit.max_exponent <= unit.exponent * max_factored_degree;
    }
    is_small_ = is_small_ && units_.size() <= max_factored_atom_count;
  }

  [[nodiscard]] bool is_small() const { return is_small_; }

  [[nodiscard]] Polynomial to_polynomial(const Form& form) const {
    charge_work(flint_call_work + form.get_terms().size() * units_.size() * 10);
    std::vector<Polynomial::Term> terms;
    for (const Term& term : form.get_terms()) {
      terms.push_back({term.coefficient, {}});
      for (const auto& [atom, exponent] : term.monomial) {
        const auto unit = units_.find(atom);
        terms.back().powers.push_back(
            {units_.index_of(unit), static_cast<std::size_t>(*(exponent / unit->second.exponent).to_integer())});
      }
    }
    return Polynomial{terms};
  }

  [[nodiscard]] Form to_form(const Polynomial& polynomial) const {
    std::vector<Term> terms;
    for (const Polynomial::Term& term : polynomial.get_terms()) {
      Monomial monomial;
      for (const auto& [variable, exponent] : term.powers) {
        const auto& [atom, unit] = *units_.nth(variable);
        monomial = multiply_monomials(monomial, {{atom, unit.exponent * exponent}});
      }
      terms.push_back({term.coefficient, std::move(monomial)});
    }
    return Form::from_terms(std::move(terms));
  }

 private:
  struct Unit {
    Rational exponent;
    Rational max_exponent;
  };

  boost::container::flat_map<const Atom*, Unit, AtomOrder> units_;
  bool is_small_ = true;
};

/// A polynomial without content is irreducible if some atom occurs in one term only, and linearly.
bool has_isolated_atom(const Form& polynomial) {
  std::unordered_map<const Atom*, int> weights;
  for (const Term& term : polynomial.get_terms()) {
    for (const auto& [atom, exponent] : term.monomial) {
      weights[atom] += exponent == 1 ? 1 : 2;
    }
  }
  return std::ranges::any_of(weights, [](const auto& entry) { return entry.second == 1; });
}

void multiply_by_sum(Term& product, const Form& sum, std::size_t multiplicity) {
  const Rational leading = sum.get_terms().back().coefficient;
  product.coefficient *= pow(leading, static_cast<std::int64_t>(multiplicity));
  product.monomial =
      multiply_monomials(product.monomial, {{intern_atom({Atom::Kind::sum, {sum * Form{1 / leading}}}), multiplicity}});
}

Term compute_factorization(const Form& form) {
  const auto [content, numerator] = extract_content(form);
  if (const std::optional<Rational> constant = numerator.to_rational()) {
    return {*constant, constant->is_zero() ? Monomial{} : content};
  }
  Term product{1, content};
  if (!has_isolated_atom(numerator)) {
    if (const PolynomialRing ring{&numerator}; ring.is_small()) {
      const Factorisation factorization = ring.to_polynomial(numerator).compute_factorization();
      product.coefficient = factorization.constant;
      for (const auto& [factor, multiplicity] : factorization.factors) {
        multiply_by_sum(product, ring.to_form(factor), multiplicity);
      }
      return product;
    }
  }
  multiply_by_sum(product, numerator, 1);
  return product;
}

/// `divisor` is the argument of a sum atom, and `dividend` has no denominator.
std::optional<Form> divide_exactly(const Form& dividend, const Form& divisor) {
  const AtomSet divisor_atoms = divisor.get_atoms();
  std::vector<Form> quotients;
  for (const auto& [monomial, cofactor] :
       collect_terms(dividend, [&](const Atom& atom) { return !divisor_atoms.contains(&atom); })) {
    const Form scale{cofactor.get_terms().back().coefficient};
    if (cofactor == scale * divisor) {
      quotients.push_back(scale * Form{Term{1, monomial}});
      continue;
    }
    const PolynomialRing ring{&cofactor, &divisor};
    if (cofactor.get_terms().size() == 1 || !ring.is_small()) {
      return std::nullopt;
    }
    const Polynomial polynomial = ring.to_polynomial(cofactor);
    const Polynomial factor = ring.to_polynomial(divisor);
    if (compute_gcd(polynomial, factor).get_degree() < factor.get_degree()) {
      return std::nullopt;
    }
    quotients.push_back(ring.to_form(compute_exact_quotient(polynomial, factor)) * Form{Term{1, monomial}});
  }
  return compute_sum(quotients);
}

/// Lowers the order of the pole at `denominator` by 1, if possible.
bool lower_pole(Form& form, const Atom* denominator) {
  std::vector<std::pair<Monomial, Form>> groups =
      collect_terms(form, [&](const Atom& atom) { return &atom == denominator; });
  const auto pole = std::ranges::find_if(groups, [](const auto& group) { return !group.first.empty(); });
  if (pole == groups.end() || pole->second.get_terms().size() == 1) {
    return false;
  }
  const auto [content, numerator] = extract_content(pole->second);
  const std::optional<Form> quotient = divide_exactly(numerator, denominator->get_argument());
  if (!quotient) {
    return false;
  }
  const Monomial lowered = multiply_monomials(pole->first, {{denominator, 1}});
  form = form - pole->second * Form{Term{1, pole->first}} +
         *quotient * Form{Term{1, multiply_monomials(content, lowered)}};
  return true;
}

std::vector<const Atom*> get_denominators(const Form& form) {
  std::vector<const Atom*> denominators;
  std::ranges::copy_if(form.get_atoms(), std::back_inserter(denominators),
                       [](const Atom* atom) { return atom->kind == Atom::Kind::sum; });
  return denominators;
}

/// The minimum exponent of each atom over the terms, where an absent atom has the exponent 0.
Monomial compute_min_exponents(const Form& form) {
  boost::container::flat_map<const Atom*, std::pair<Rational, std::size_t>, AtomOrder> minima;
  for (const Term& term : form.get_terms()) {
    for (const auto& [atom, exponent] : term.monomial) {
      auto& [minimum, term_count] = minima[atom];
      minimum = term_count++ == 0 ? exponent : std::min(minimum, exponent);
    }
  }
  Monomial monomial;
  for (const auto& [atom, entry] : minima) {
    if (entry.first.get_sign() < 0 || entry.second == form.get_terms().size()) {
      monomial.push_back({atom, entry.first});
    }
  }
  return monomial;
}

}  // namespace

ContentAndNumerator extract_content(const Form& form) {
  ContentAndNumerator result{{}, form};
  // Expanding a denominator can reduce a power of a root, and so create new content.
  for (Monomial content; !(content = compute_min_exponents(result.numerator)).empty();) {
    const Monomial reciprocal = scale_exponents(content, -1);
    std::vector<Form> terms;
    for (const Term& term : result.numerator.get_terms()) {
      terms.emplace_back(Term{term.coefficient, multiply_monomials(term.monomial, reciprocal)});
    }
    result = {multiply_monomials(result.content, content), compute_sum(terms)};
  }
  return result;
}

const Term& factorize_form(const Form& form) {
  auto& cache = Workspace::get_current().factorizations;
  const auto cached = cache.find(form);
  return cached != cache.end() ? cached->second : cache.emplace(form, compute_factorization(form)).first->second;
}

Form cancel_denominators(Form form) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const Atom* denominator : get_denominators(form)) {
      while (lower_pole(form, denominator)) {
        has_changed = true;
      }
    }
  }
  return form;
}

Form canonicalize_form(const Form& form) {
  Form cancelled = cancel_denominators(form);
  if (get_denominators(cancelled).empty()) {
    return cancelled;
  }
  const auto [content, numerator] = extract_content(cancelled);
  return numerator * Form{Term{1, content}};
}

bool has_reducible_atom(const Form& form) {
  return std::ranges::any_of(form.get_atoms(), [](const Atom* atom) {
    return atom->kind == Atom::Kind::root || atom->kind == Atom::Kind::sign || atom->kind == Atom::Kind::cos;
  });
}

bool is_zero(const Form& form) {
  const Form cancelled = cancel_denominators(form);
  const auto has_relations = [](const Atom* denominator) { return has_reducible_atom(denominator->get_argument()); };
  const std::vector<const Atom*> denominators = get_denominators(cancelled);
  return cancelled.is_empty() || (denominators.size() <= 6 && std::ranges::any_of(denominators, has_relations) &&
                                  extract_content(cancelled).numerator.is_empty());
}

}  // namespace hastings::prover
