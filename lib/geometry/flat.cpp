#include <algorithm>
#include <hastings/detail/geometry/flat.hpp>

namespace hastings {

Flat::Flat(Formulas formulas)
    : size_{formulas.size()},
      dimension_{static_cast<std::size_t>(std::ranges::count_if(formulas, std::logical_not{}))} {
  if (dimension_ < size_) {
    formulas_ = std::make_shared<const Formulas>(std::move(formulas));
  }
}

Flat::Flat(std::span<const Rational> point) : Flat{Formulas(point.begin(), point.end())} {}

const Affine* Flat::get_formula(std::size_t i) const { return is_free(i) ? nullptr : &*(*formulas_)[i]; }

std::size_t Flat::get_fibre_dimension(std::size_t fixed_count) const {
  std::size_t result = dimension_;
  for (std::size_t i = 0; i < fixed_count; ++i) {
    result -= is_free(i) ? 1U : 0U;
  }
  return result;
}

std::vector<std::size_t> Flat::get_free_coordinates() const {
  std::vector<std::size_t> result;
  for (std::size_t i = 0; i < size_; ++i) {
    if (is_free(i)) {
      result.push_back(i);
    }
  }
  return result;
}

bool Flat::is_product(std::size_t split_index) const {
  for (std::size_t i = split_index; i < size_; ++i) {
    if (const Affine* form = get_formula(i);
        form != nullptr && !form->is_constant() && form->get_terms()[0].variable < split_index) {
      return false;
    }
  }
  return true;
}

Affine Flat::restrict_form(Affine form) const {
  if (std::ranges::all_of(form.get_terms(), [&](const Affine::Term& term) { return is_free(term.variable); })) {
    return form;
  }
  Affine result{form.get_constant()};
  for (const Affine::Term& term : form.get_terms()) {
    result.add_scaled_form(term.coefficient, get_coordinate(term.variable));
  }
  return result;
}

Value Flat::restrict_value(const Value& value) const {
  if (value.is_constant() || !formulas_ ||
      std::ranges::all_of(value.get_variables(), [&](std::size_t i) { return is_free(i); })) {
    return value;
  }
  return value.substitute_variables([&](std::size_t i) { return Polynomial{get_coordinate(i)}; });
}

Flat Flat::intersect_with_hyperplane(const Affine& form) const {
  const std::size_t pivot = form.get_terms().back().variable;
  const Affine formula = form.solve_for_variable(pivot);
  const Affine formula_difference = formula - Affine::make_variable(pivot);
  Formulas formulas = formulas_ ? *formulas_ : Formulas(size_);
  for (std::optional<Affine>& other_formula : std::span{formulas}.subspan(pivot)) {
    if (other_formula && !other_formula->get_coefficient(pivot).is_zero()) {
      other_formula->add_scaled_form(other_formula->get_coefficient(pivot), formula_difference);
    }
  }
  formulas[pivot] = formula;
  return Flat{std::move(formulas)};
}

Flat Flat::transpose_coordinates() const {
  const Renaming swap_halves = [&](std::size_t i) { return (i + size_ / 2) % size_; };
  Flat result{size_};
  for (std::size_t i = 0; i < size_; ++i) {
    if (!is_free(i)) {
      result = result.intersect_with_hyperplane(
          result.restrict_form((Affine::make_variable(i) - *get_formula(i)).rename_variables(swap_halves)));
    }
  }
  return result;
}

Flat Flat::truncate_coordinates(std::size_t size) const {
  return formulas_ ? Flat{Formulas(formulas_->begin(), formulas_->begin() + static_cast<std::ptrdiff_t>(size))}
                   : Flat{size};
}

std::strong_ordering operator<=>(const Flat& a, const Flat& b) {
  if (const auto order = std::pair{a.size_, a.dimension_} <=> std::pair{b.size_, b.dimension_};
      std::is_neq(order) || a.formulas_ == b.formulas_) {
    return order;
  }
  return *a.formulas_ <=> *b.formulas_;
}

bool is_on_diagonal(const Flat& flat) {
  const std::size_t state_size = flat.size() / 2;
  for (std::size_t i = 0; i < state_size; ++i) {
    if (flat.is_free(i + state_size) || flat.get_coordinate(i) != *flat.get_formula(i + state_size)) {
      return false;
    }
  }
  return true;
}

}  // namespace hastings
