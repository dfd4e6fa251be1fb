// Forms as rational functions of their atoms. A sum keeps the denominators of its terms separate, since a common
// denominator grows exponentially with the number of coordinates.
#pragma once

#include <map>

#include "prover/form.hpp"

namespace hastings::prover {

/// form = content * numerator. `numerator` has no denominator, and no atom that is common to its terms. The exponents
/// of `content` are not reduced.
struct ContentAndNumerator {
  Monomial content;
  Form numerator;
};
ContentAndNumerator extract_content(const Form& form);

/// A product that equals `form`. Its sum atoms have any integer exponents, and are irreducible unless they are too
/// large to factor.
const Term& factorize_form(const Form& form);

/// Removes each power of a denominator that divides its numerator.
Form cancel_denominators(Form form);
/// The cancelled form on a common denominator, so that equal arguments of a function give the same atom.
Form canonicalize_form(const Form& form);
/// Whether `form` has a root, a sign or a cosine, whose powers have relations that division and factoring do not know.
bool has_reducible_atom(const Form& form);
/// True only if `form` is identically 0.
bool is_zero(const Form& form);
inline bool are_equal(const Form& a, const Form& b) { return a == b || is_zero(a - b); }

/// Writes `form` as a sum of monomials in the atoms that satisfy `is_selected`, times forms in the other atoms.
template <class Predicate>
std::vector<std::pair<Monomial, Form>> collect_terms(const Form& form, const Predicate& is_selected) {
  std::map<Monomial, std::vector<Term>, decltype(&is_monomial_less)> groups{is_monomial_less};
  for (const Term& term : form.get_terms()) {
    Monomial selected;
    Term cofactor{term.coefficient};
    for (const Power& power : term.monomial) {
      (is_selected(*power.atom) ? selected : cofactor.monomial).push_back(power);
    }
    groups[selected].push_back(std::move(cofactor));
  }
  std::vector<std::pair<Monomial, Form>> result;
  result.reserve(groups.size());
  for (auto& [monomial, terms] : groups) {
    result.emplace_back(monomial, Form::from_terms(std::move(terms)));
  }
  return result;
}

}  // namespace hastings::prover
