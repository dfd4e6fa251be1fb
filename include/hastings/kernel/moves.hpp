// Proposals made of moves. A move is chosen with some probability, and draws x' from a set that depends on x:
//
//   const Expression x = space["x"], next = space["x'"];
//   const Kernel scale = proposal(space, {{.from = {x > 0}, .to = {x / 2 < next, next < 2 * x}, .factor = x / next}});
#pragma once

#include <cstdint>
#include <hastings/exact/error.hpp>
#include <hastings/expression/expression.hpp>
#include <hastings/geometry/interval.hpp>
#include <hastings/kernel/kernel.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hastings {

/// Maps a draw into a box by repeated reflection or wrapping.
struct Fold {
  enum class Kind : std::uint8_t { reflect, wrap };
  Kind kind = Kind::reflect;
  /// Constant bounds on primed coordinates.
  Conditions box;
};

/// The location of an item in a file, with the line number of each of its keys.
struct SourceOrigin {
  [[nodiscard]] Location get_key_location(const std::string& key) const;

  Location location;
  std::map<std::string, std::size_t> key_lines;
};

struct MoveDescription {
  // Each returns a copy with one field changed, for use with the predefined moves below.
  [[nodiscard]] MoveDescription named(std::string new_name) const;
  [[nodiscard]] MoveDescription chosen_with(Expression new_probability) const;
  [[nodiscard]] MoveDescription with_weight(Expression new_weight) const;
  [[nodiscard]] MoveDescription with_factor(Expression new_factor) const;
  /// These two append `conditions` to `from` and to `to`, respectively.
  [[nodiscard]] MoveDescription starting_in(const Conditions& conditions) const;
  [[nodiscard]] MoveDescription ending_in(const Conditions& conditions) const;

  std::string name{};
  /// The states at which the move can be chosen.
  Conditions from{};
  /// The probability of selecting the move, as a function of x.
  Expression probability = 1;
  /// The draw is uniform on this set, in the set's dimension at each x. Where the set is empty, the state is unchanged.
  /// A coordinate whose primed name is absent keeps its value. A draw outside a declared range is rejected.
  Conditions to{};
  /// If set, the density of the draw is proportional to this polynomial instead of uniform.
  std::optional<Expression> weight{};
  std::optional<Fold> fold{};
  std::optional<Expression> factor{};
  SourceOrigin origin{};
};

/// The `probability` or the `weight` of a move is invalid at some state in its `from`.
class MoveFormulaError : public InputError {
 public:
  using InputError::InputError;
};

/// The mixture of the moves. Throws MoveFormulaError if their probabilities sum to more than 1 at any state.
///
/// A folded move has one piece for each fold, so it requires bounded starting states. Where `from` does not bound them,
/// the move applies on the smallest box that contains the fold's box and `start_bounds`.
Kernel proposal(const Space& space, const std::vector<MoveDescription>& moves,
                const std::optional<Box>& start_bounds = {});

// Predefined moves. Each function returns a description, which can be modified before it is passed to `proposal`:
//
//   proposal(space, {birth(space, "x", slab).chosen_with(half).with_factor(2), death(space, "x").with_factor(half)})

/// The handling of a draw outside an interval.
enum class Edge : std::uint8_t { redraw, reflect, wrap };

/// Uniform within `half_width` of the current value; `half_width` may depend on the state. Draws outside the target's
/// support are rejected. For an integer coordinate, the window includes both endpoints and excludes the current value.
MoveDescription window(const Space& space, std::string_view coordinate, const Expression& half_width);
/// A window from the states in `bounds`. Draws outside `bounds` are handled as `edge` specifies.
MoveDescription window(const Space& space, std::string_view coordinate, const Expression& half_width, Edge edge,
                       const Interval& bounds);
/// Uniform between x / ratio and x * ratio, from x > 0.
MoveDescription scale(const Space& space, std::string_view coordinate, const Rational& ratio);
/// Redraws `coordinate` uniformly from `values`.
MoveDescription update(const Space& space, std::string_view coordinate, const Interval& values);
/// A window on `first` that preserves `first` + `rate` * `second`.
MoveDescription exchange(const Space& space, std::string_view first, std::string_view second,
                         const Expression& half_width, const Rational& rate = 1);
/// Sets each named coordinate to an affine function of the current state.
MoveDescription affine_map(const Space& space, const std::vector<std::pair<std::string_view, Expression>>& images);

/// From the spike at 0 to a uniform draw from `slab`.
MoveDescription birth(const Space& space, std::string_view coordinate, const Interval& slab);
/// From any non-zero value to the spike at 0.
MoveDescription death(const Space& space, std::string_view coordinate);
/// From (a, 0) to (a + u, a - u), with u uniform within `half_width` of 0.
MoveDescription split(const Space& space, std::string_view first, std::string_view second, const Rational& half_width);
/// From (a, b) with b != 0 to ((a + b)/2, 0).
MoveDescription merge(const Space& space, std::string_view first, std::string_view second);

}  // namespace hastings
