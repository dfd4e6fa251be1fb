// Affine subspaces of R^n, in canonical form: the free coordinates have the lowest possible indices, and each dependent
// coordinate is an affine function of the preceding free ones. A density on a flat is taken with respect to Lebesgue
// measure in its free coordinates, so it stays rational.
#pragma once

#include <compare>
#include <cstddef>
#include <hastings/detail/exact/affine.hpp>
#include <hastings/exact/value.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace hastings {

class Flat {
 public:
  /// All of R^size.
  explicit Flat(std::size_t size) : size_{size}, dimension_{size} {}
  explicit Flat(std::span<const Rational> point);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t get_dimension() const { return dimension_; }
  /// The dimension of the section on which the first `fixed_count` coordinates are fixed.
  [[nodiscard]] std::size_t get_fibre_dimension(std::size_t fixed_count) const;
  /// Variables with `i` >= `size()` are parameters, and are treated as free.
  [[nodiscard]] bool is_free(std::size_t i) const { return !formulas_ || i >= size_ || !(*formulas_)[i].has_value(); }
  [[nodiscard]] std::vector<std::size_t> get_free_coordinates() const;
  /// The formula of a dependent coordinate `i`; null if `i` is free.
  [[nodiscard]] const Affine* get_formula(std::size_t i) const;
  /// Coordinate `i`, free or dependent, in terms of the free coordinates.
  [[nodiscard]] Affine get_coordinate(std::size_t i) const {
    return is_free(i) ? Affine::make_variable(i) : *get_formula(i);
  }
  /// Whether the flat is (a flat in the first `split_index` coordinates) x (a flat in the others).
  [[nodiscard]] bool is_product(std::size_t split_index) const;

  /// The restriction of `form` to this flat, in terms of the free coordinates.
  [[nodiscard]] Affine restrict_form(Affine form) const;
  /// The restriction of `value`, which is undefined if the flat is contained in its poles.
  [[nodiscard]] Value restrict_value(const Value& value) const;
  /// The subspace on which `form` vanishes. `form` must be non-constant, and in terms of the free coordinates.
  [[nodiscard]] Flat intersect_with_hyperplane(const Affine& form) const;
  /// The image of a flat of S x S under (x, x') -> (x', x).
  [[nodiscard]] Flat transpose_coordinates() const;
  /// The projection on the first `size` coordinates.
  [[nodiscard]] Flat truncate_coordinates(std::size_t size) const;

  friend std::strong_ordering operator<=>(const Flat& a, const Flat& b);
  friend bool operator==(const Flat& a, const Flat& b) { return std::is_eq(a <=> b); }

 private:
  using Formulas = std::vector<std::optional<Affine>>;
  explicit Flat(Formulas formulas);

  std::size_t size_;
  std::size_t dimension_;
  std::shared_ptr<const Formulas> formulas_;  // null for the whole space
};

/// Whether x' = x throughout a flat of S x S.
bool is_on_diagonal(const Flat& flat);

/// Defines which sets are negligible. A set is significant if, for some value of the first `fixed_count` coordinates,
/// its section has dimension at least `min_fibre_dimension`. By default, every point is significant.
struct Resolution {
  /// Sets of lower dimension than `flat` are null.
  static Resolution make_almost_everywhere(const Flat& flat) { return {0, flat.get_dimension()}; }
  /// The resolution for kernels: every current state is significant, and null sets of proposed states are negligible.
  static Resolution make_per_state(const Flat& flat) {
    return {flat.size() / 2, flat.get_fibre_dimension(flat.size() / 2)};
  }

  [[nodiscard]] bool is_significant(const Flat& flat) const {
    return min_fibre_dimension == 0 || flat.get_fibre_dimension(fixed_count) >= min_fibre_dimension;
  }
  /// Whether a hyperplane of `flat` is significant, given the last free coordinate `last_variable` in its equation.
  [[nodiscard]] bool is_face_significant(const Flat& flat, std::size_t last_variable) const {
    return last_variable < fixed_count || flat.get_fibre_dimension(fixed_count) > min_fibre_dimension;
  }

  std::size_t fixed_count = 0;
  std::size_t min_fibre_dimension = 0;
};

}  // namespace hastings
