#include "prover/derivative.hpp"

#include "prover/factorization.hpp"
#include "prover/functions.hpp"

namespace hastings::prover {

std::optional<Form> Differentiator::differentiate_form(const Form& form) {
  std::vector<Form> terms;
  for (const Term& term : form.get_terms()) {
    for (const auto& [atom, exponent] : term.monomial) {
      const bool may_depend =
          variable_->kind == Atom::Kind::call ? (atom->features & Atom::has_call) != 0 : atom->has_variable(variable_);
      if (!may_depend) {
        continue;
      }
      const std::optional<Form>& derivative = differentiate_atom(*atom);
      if (!derivative) {
        return std::nullopt;
      }
      if (!derivative->is_empty()) {
        const bool is_logarithmic = atom->kind == Atom::Kind::exp || atom->kind == Atom::Kind::root;
        terms.push_back(*derivative *
                        Form{Term{term.coefficient * exponent,
                                  is_logarithmic ? term.monomial : multiply_monomials(term.monomial, {{atom, -1}})}});
      }
    }
  }
  return compute_sum(terms);
}

const std::optional<Form>& Differentiator::differentiate_atom(const Atom& atom) {
  const auto cached = cache_.find(&atom);
  return cached != cache_.end() ? cached->second : cache_.emplace(&atom, apply_chain_rule(atom)).first->second;
}

std::optional<Form> Differentiator::apply_chain_rule(const Atom& atom) {
  if (&atom == variable_ || atom.kind == Atom::Kind::sign) {
    // The sign of an unknown function need not be piecewise constant.
    const bool is_piecewise_constant =
        &atom == variable_ || treats_calls_as_variables_ || (atom.features & Atom::has_call) == 0;
    return is_piecewise_constant ? std::optional{Form{&atom == variable_ ? 1 : 0}} : std::nullopt;
  }
  if (atom.kind == Atom::Kind::call) {
    return treats_calls_as_variables_ ? std::optional{Form{}} : std::nullopt;
  }
  const Form& argument = atom.get_argument();
  std::optional<Form> inner = differentiate_form(argument);
  if (!inner || inner->is_empty()) {
    return inner;
  }
  switch (atom.kind) {
    case Atom::Kind::sum:
    case Atom::Kind::exp:
      return inner;
    case Atom::Kind::root:
      return cancel_denominators(*inner * atom.reciprocal);
    case Atom::Kind::log:
      return *inner * invert_product(factorize_form(argument));
    case Atom::Kind::erf:
      return *inner * Form{2} * compute_exp(-argument * argument - compute_log_pi() * Form{Rational{1, 2}}, {});
    case Atom::Kind::sin:
      return *inner * compute_cos(argument);
    case Atom::Kind::cos:
      return -*inner * compute_sin(argument);
    default:
      return std::nullopt;
  }
}

}  // namespace hastings::prover
