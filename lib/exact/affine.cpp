#include <algorithm>
#include <hastings/detail/exact/affine.hpp>

#include "work_budget.hpp"

namespace hastings {

Affine Affine::make_variable(std::size_t index) {
  Affine result;
  result.terms_.push_back({index, 1});
  return result;
}

Rational Affine::get_coefficient(std::size_t variable) const {
  const auto term = std::ranges::find(terms_, variable, &Term::variable);
  return term == terms_.end() ? Rational{} : term->coefficient;
}

Rational Affine::operator()(std::span<const Rational> point) const {
  Rational result = constant_;
  for (const Term& term : terms_) {
    result += term.coefficient * point[term.variable];
  }
  return result;
}

Affine Affine::rename_variables(const Renaming& renaming) const {
  charge_work(terms_.size() + 2, 15);
  Affine result = *this;
  for (Term& term : result.terms_) {
    term.variable = renaming(term.variable);
  }
  std::ranges::sort(result.terms_, {}, &Term::variable);
  return result;
}

Affine Affine::solve_for_variable(std::size_t variable) const {
  Affine result = (-1 / get_coefficient(variable)) * *this;
  std::erase_if(result.terms_, [&](const Term& term) { return term.variable == variable; });
  return result;
}

void Affine::add_scaled_form(const Rational& scale, const Affine& other) {
  charge_work(terms_.size() + other.terms_.size() + 1, 15);
  constant_ += scale * other.constant_;
  for (const Term& term : other.terms_) {
    const auto iterator = std::ranges::lower_bound(terms_, term.variable, {}, &Term::variable);
    if (iterator != terms_.end() && iterator->variable == term.variable) {
      iterator->coefficient += scale * term.coefficient;
    } else {
      terms_.insert(iterator, {term.variable, scale * term.coefficient});
    }
  }
  std::erase_if(terms_, [](const Term& term) { return term.coefficient.is_zero(); });
}

Affine operator*(const Rational& scale, Affine form) {
  if (scale.is_zero()) {
    return {};
  }
  form.constant_ *= scale;
  for (Affine::Term& term : form.terms_) {
    term.coefficient *= scale;
  }
  return form;
}

}  // namespace hastings
