// Linear constraints: an affine form compared with 0.
#pragma once

#include <compare>
#include <cstdint>
#include <hastings/detail/exact/affine.hpp>
#include <hastings/geometry/interval.hpp>
#include <vector>

namespace hastings {

struct Constraint {
  enum class Kind : std::uint8_t { positive, non_negative, zero };

  static Constraint make_inequality(Affine form, bool is_strict) {
    return {std::move(form), is_strict ? Kind::positive : Kind::non_negative};
  }
  static Constraint make_equality(Affine form) { return {std::move(form), Kind::zero}; }
  /// `make_lower_bound` and `make_upper_bound` bound `form` by `end`, which must be bounded.
  static Constraint make_lower_bound(Affine form, const End& end) {
    return make_inequality(std::move(form) - end.value, end.is_open());
  }
  static Constraint make_upper_bound(const Affine& form, const End& end) {
    return make_inequality(end.value - form, end.is_open());
  }

  /// One inequality on `form` for each bounded endpoint of `range`.
  static std::vector<Constraint> make_bounds(const Affine& form, const Interval& range) {
    std::vector<Constraint> result;
    if (range.lower.is_bounded()) {
      result.push_back(make_lower_bound(form, range.lower));
    }
    if (range.upper.is_bounded()) {
      result.push_back(make_upper_bound(form, range.upper));
    }
    return result;
  }

  [[nodiscard]] bool is_strict() const { return kind == Kind::positive; }
  [[nodiscard]] bool is_equality() const { return kind == Kind::zero; }
  /// Whether a value of `form` with the sign `sign` satisfies the constraint.
  [[nodiscard]] bool is_satisfied_by_sign(int sign) const {
    return is_equality() ? sign == 0 : sign > 0 || (sign == 0 && !is_strict());
  }
  /// The complement of an inequality.
  [[nodiscard]] Constraint make_complement() const { return make_inequality(-form, !is_strict()); }
  /// The term with the highest variable index. `form` must not be constant.
  [[nodiscard]] const Affine::Term& get_last_term() const { return form.get_terms().back(); }
  friend std::strong_ordering operator<=>(const Constraint&, const Constraint&) = default;

  Affine form;
  Kind kind = Kind::non_negative;
};

}  // namespace hastings
