// Some coordinates of a state space, as a space of their own.
#pragma once

#include <hastings/detail/geometry/region.hpp>
#include <hastings/geometry/space.hpp>
#include <vector>

namespace hastings {

/// Whether exact sets and integrals on `space` may be intractable. In few real coordinates, their cost is about linear
/// in the number of pieces.
inline bool has_many_real_coordinates(const Space& space) {
  return space.size() - space.get_finite_coordinates().size() > 3;
}

/// The variables of `expression`.
CoordinateSet collect_variables(const Expression& expression);
/// The coordinates of the states that `expression` or `form` uses, with or without a prime.
CoordinateSet collect_coordinates(const Space& space, const Expression& expression);
CoordinateSet collect_coordinates(const Space& space, const Affine& form);
/// The finest disjoint, non-empty sets such that each of `sets` is contained in one.
std::vector<CoordinateSet> merge_overlapping_sets(const std::vector<CoordinateSet>& sets);

/// The coordinates keep their order, so a flat has the same free coordinates, and the same measure, in both spaces.
/// Variables and points are those of states or of pairs.
class Subspace {
 public:
  /// `coordinates` must not be empty.
  Subspace(const Space& state_space, const CoordinateSet& coordinates);

  [[nodiscard]] const Space& get_space() const { return space_; }
  [[nodiscard]] const CoordinateSet& get_coordinates() const { return coordinates_; }
  [[nodiscard]] bool is_whole_space() const { return indices_.size() == outer_size_; }

  [[nodiscard]] std::size_t get_outer_variable(std::size_t variable) const {
    return indices_[variable % indices_.size()] + variable / indices_.size() * outer_size_;
  }
  /// `expression` and `conditions` must use no other coordinate.
  [[nodiscard]] Expression restrict_expression(const Expression& expression) const;
  [[nodiscard]] Conditions restrict_conditions(Conditions conditions) const;
  /// The entries of a point or a box that belong to these coordinates.
  template <class Entry>
  [[nodiscard]] std::vector<Entry> select_entries(const std::vector<Entry>& entries) const {
    std::vector<Entry> result;
    for (std::size_t i = 0; i < entries.size() / outer_size_ * indices_.size(); ++i) {
      result.push_back(entries[get_outer_variable(i)]);
    }
    return result;
  }
  /// Overwrites these coordinates of `outer_point`.
  void assign_entries(std::span<const Rational> point, Point& outer_point) const;

  /// The exact projection of a set of states.
  [[nodiscard]] Region project_states(const Region& states) const;
  /// The states that satisfy `constraints`, which must use no other coordinate.
  [[nodiscard]] std::optional<Region> restrict_constraints(std::vector<Constraint> constraints) const;
  /// The constraints of `region`, on the outer variables.
  [[nodiscard]] std::vector<Constraint> lift_constraints(const Region& region) const;

 private:
  /// Counts the variables of these coordinates below `outer_variable`.
  [[nodiscard]] std::size_t get_variable(std::size_t outer_variable) const;

  CoordinateSet coordinates_;
  std::size_t outer_size_;
  std::vector<std::size_t> indices_;
  Space space_;
};

}  // namespace hastings
