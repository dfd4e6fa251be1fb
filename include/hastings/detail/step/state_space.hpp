// The support of a step's target and its states, independent of the types of the user's language.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hastings/geometry/interval.hpp>
#include <optional>
#include <vector>

namespace hastings {

/// Consecutive coordinates with one constraint.
struct StateBlock {
  enum class Kind : std::uint8_t {
    /// Each coordinate is in `range`.
    real,
    /// Each coordinate is an integer in `range`, which is closed and bounded.
    integer,
    /// The coordinates are positive, with sum 1.
    simplex,
    /// The coordinates are increasing, and in `range`.
    ordered,
  };

  Kind kind = Kind::real;
  std::size_t size = 1;
  Interval range{};
};

/// The product of its blocks.
using StateComponent = std::vector<StateBlock>;

template <class Scalar>
struct FlatState {
  /// An index into StateSpace::components; empty if the state has the shape of none of them.
  std::optional<std::size_t> component{};
  /// The coordinates of the integer blocks, in order.
  std::vector<std::int64_t> integers{};
  /// The coordinates of the other blocks, in order, including the last one of a simplex.
  std::vector<Scalar> reals{};
};

/// The disjoint union of its components.
struct StateSpace {
  /// The sum of a simplex may differ from 1 by rounding.
  [[nodiscard]] bool contains(const FlatState<double>& state) const;

  std::vector<StateComponent> components;
};

/// The integers and reals of `state`, in the order of its blocks. If it has the shape of no component, the integers
/// come first.
void list_coordinates(const StateSpace& space, const FlatState<double>& state, std::vector<double>& coordinates);

}  // namespace hastings
