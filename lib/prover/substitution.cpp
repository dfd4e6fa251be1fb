#include "prover/substitution.hpp"

#include <algorithm>

#include "prover/factorization.hpp"
#include "prover/functions.hpp"
#include "prover/workspace.hpp"

namespace hastings::prover {

bool Substitution::is_affected(const Atom& atom) const {
  return cache_.contains(&atom) || (atom.features & Atom::regional_features) != 0 ||
         (images_ != nullptr &&
          std::ranges::any_of(atom.variables, [&](const Atom* variable) { return images_->contains(variable); }));
}

Form Substitution::substitute_form(const Form& form) {
  std::vector<Form> terms;
  terms.reserve(form.get_terms().size());
  for (const Term& term : form.get_terms()) {
    Term unaffected{term.coefficient};
    Form product = 1;
    Form log_product;
    for (const auto& [atom, exponent] : term.monomial) {
      const bool is_wide_pole = exponent.get_sign() < 0 && atom->kind != Atom::Kind::exp &&
                                (atom->get_singularity_features() & Atom::has_wide_singularity) != 0;
      if (!is_affected(*atom) && !is_wide_pole) {
        unaffected.monomial.push_back({atom, exponent});
      } else if (atom->kind == Atom::Kind::exp || atom->kind == Atom::Kind::root) {
        log_product = log_product + substitute_atom(*atom) * Form{exponent};
      } else {
        product = product * compute_integer_power(substitute_atom(*atom), convert_exponent(exponent), *region_);
      }
    }
    terms.push_back(product * Form{std::move(unaffected)});
    if (!log_product.is_empty()) {
      terms.back() = terms.back() * compute_exp(log_product, *region_);
    }
  }
  return cancel_denominators(compute_sum(terms));
}

std::vector<Form> Substitution::substitute_forms(std::vector<Form> forms) {
  for (Form& form : forms) {
    form = substitute_form(form);
  }
  return forms;
}

Guard Substitution::substitute_guard(const Guard& guard) {
  if (std::ranges::none_of(guard.factors, [&](const Power& factor) { return is_affected(*factor.atom); })) {
    return restrict_guard(guard, *region_);
  }
  std::vector<std::pair<Form, Rational>> factors;
  for (const auto& [atom, exponent] : guard.factors) {
    factors.emplace_back(substitute_atom(*atom), exponent);
  }
  return make_guard(factors, guard.signs, *region_);
}

const Form& Substitution::substitute_atom(const Atom& atom) {
  const auto cached = cache_.find(&atom);
  return cached != cache_.end() ? cached->second : cache_.emplace(&atom, compute_image(atom)).first->second;
}

Form Substitution::compute_image(const Atom& atom) {
  if (!is_affected(atom)) {
    return Form{&atom};
  }
  if (atom.kind == Atom::Kind::variable) {
    const Form& image = images_->at(&atom);
    return (image.get_features() & Atom::regional_features) != 0 ? simplify_form(image, *region_) : image;
  }
  std::vector<Form> arguments = substitute_forms(atom.arguments);
  switch (atom.kind) {
    case Atom::Kind::call:
      return make_call(atom.function, std::move(arguments));
    case Atom::Kind::root:
    case Atom::Kind::log:
      return compute_log_abs(arguments[0], *region_);
    case Atom::Kind::sign:
      return compute_sign(arguments[0], *region_);
    case Atom::Kind::lgamma:
      return compute_lgamma(arguments[0], *region_);
    case Atom::Kind::erf:
      return compute_erf(arguments[0]);
    case Atom::Kind::sin:
      return compute_sin(arguments[0]);
    case Atom::Kind::cos:
      return compute_cos(arguments[0]);
    default:
      return arguments[0];
  }
}

bool add_substituted_guards(GuardedRegion& region, std::span<const Guard> guards, const Images& images) {
  Substitution substitution{images, region};
  return std::ranges::all_of(
      guards, [&](const Guard& guard) { return region.add_guard(substitution.substitute_guard(guard)); });
}

}  // namespace hastings::prover
