#include <algorithm>
#include <hastings/detail/geometry/region.hpp>
#include <tuple>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

void add_scaled_endpoint(End& total, const Rational& scale, const End& end) {
  if (!total.is_bounded() || !end.is_bounded()) {
    total = {};
    return;
  }
  total.value += scale * end.value;
  total.kind = end.is_open() ? End::Kind::open : total.kind;
}

}  // namespace

Region Region::embed_in_space(std::size_t size, std::size_t shift) const {
  return make_whole_space(size).intersect_with(*this, shift).value();
}

Region Region::truncate_coordinates(std::size_t size) const {
  Region result = *this;
  result.flat_ = flat_.truncate_coordinates(size);
  result.bounds_.resize(size);
  return result;
}

std::vector<Constraint> Region::get_inequalities() const {
  std::vector<Constraint> result = non_axis_aligned_faces_;
  for (std::size_t i = 0; i < size(); ++i) {
    if (has_irredundant_lower_bound(i)) {
      result.push_back(Constraint::make_lower_bound(Affine::make_variable(i), bounds_[i].lower));
    }
    if (has_irredundant_upper_bound(i)) {
      result.push_back(Constraint::make_upper_bound(Affine::make_variable(i), bounds_[i].upper));
    }
  }
  return result;
}

std::vector<Constraint> Region::get_constraints() const {
  std::vector<Constraint> result;
  for (std::size_t i = 0; i < size(); ++i) {
    if (const Affine* formula = flat_.get_formula(i)) {
      result.push_back(Constraint::make_equality(Affine::make_variable(i) - *formula));
    }
  }
  std::ranges::move(get_inequalities(), std::back_inserter(result));
  return result;
}

Interval Region::compute_enclosure(const Affine& form) const {
  charge_work(form.get_terms().size() + 1, 30);
  Interval result = Interval::point(form.get_constant());
  for (const auto& [variable, coefficient] : form.get_terms()) {
    const Interval& range = bounds_[variable];
    add_scaled_endpoint(result.lower, coefficient, coefficient.get_sign() > 0 ? range.lower : range.upper);
    add_scaled_endpoint(result.upper, coefficient, coefficient.get_sign() > 0 ? range.upper : range.lower);
  }
  return result;
}

Interval Region::compute_enclosure(std::size_t i) const {
  return flat_.is_free(i) ? bounds_[i] : compute_enclosure(*flat_.get_formula(i));
}

bool Region::contains(std::span<const Rational> point) const {
  charge_work(size(), 20);
  for (std::size_t i = 0; i < size(); ++i) {
    if (flat_.is_free(i) ? !bounds_[i].contains(point[i]) : (*flat_.get_formula(i))(point) != point[i]) {
      return false;
    }
  }
  return std::ranges::all_of(non_axis_aligned_faces_,
                             [&](const Constraint& c) { return c.is_satisfied_by_sign(c.form(point).get_sign()); });
}

std::strong_ordering operator<=>(const Region& a, const Region& b) {
  return std::tie(a.flat_, a.bounds_, a.non_axis_aligned_faces_) <=>
         std::tie(b.flat_, b.bounds_, b.non_axis_aligned_faces_);
}

std::vector<std::vector<std::size_t>> group_coupled_coordinates(const Region& region) {
  std::vector<CoordinateSet> groups;
  for (const Constraint& constraint : region.get_non_axis_aligned_faces()) {
    CoordinateSet merged_group;
    for (const Affine::Term& term : constraint.form.get_terms()) {
      merged_group.set(term.variable);
    }
    for (const CoordinateSet& group : groups) {
      if ((group & merged_group).any()) {
        merged_group |= group;
      }
    }
    std::erase_if(groups, [&](const CoordinateSet& group) { return (group & merged_group).any(); });
    groups.push_back(merged_group);
  }
  std::vector<std::vector<std::size_t>> result(groups.size());
  for (std::size_t g = 0; g < groups.size(); ++g) {
    for (std::size_t i = 0; i < region.size(); ++i) {
      if (groups[g][i]) {
        result[g].push_back(i);
      }
    }
  }
  return result;
}

}  // namespace hastings
