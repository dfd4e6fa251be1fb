// Markov kernels. A kernel stores its off-diagonal transitions per move, without summing them, so that a failed check
// can identify the move. The remaining probability is the staying probability.
//
// A kernel is defined at every state. Multiplying it by a measure gives a flow, which is defined almost everywhere. All
// checks operate on flows, except those about individual states.
#pragma once

#include <cstddef>
#include <hastings/exact/error.hpp>
#include <hastings/measure/builders.hpp>
#include <hastings/measure/joint.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace hastings {

/// Transitions whose destination set has the same `dimension` at each state. Their density, with respect to Lebesgue
/// measure in the free coordinates of x', is `table` * `weight`. None lies on the diagonal.
struct Transitions {
  /// Returns a copy whose weight is multiplied by `extra_weight`, such as an acceptance probability.
  [[nodiscard]] Transitions multiply_by_weight(const Function& extra_weight) const {
    return {dimension, table, weight ? *weight * extra_weight : extra_weight};
  }

  std::size_t dimension = 0;
  std::shared_ptr<const PieceTable> table;
  std::optional<Function> weight;
};

/// Returns `"death" (model.toml:17)`, omitting an unknown name or location. The result is empty if both are unknown.
std::string format_move_label(const std::string& name, const Location& location);

struct Move {
  /// Builds a move from conditional `densities` given x, on S x S. The diagonal is removed pointwise.
  static Move from_pieces(const Space& pair_space, Pieces densities);
  [[nodiscard]] std::string format_label() const { return format_move_label(name, location); }

  std::string name;
  Location location;
  std::vector<Transitions> parts;
  /// The probability of selecting this move, given x. The densities already include it; it is used only to diagnose an
  /// incorrect factor.
  Expression probability = 1;
  /// The Hastings factor as the user coded it.
  std::optional<Expression> factor;
  Location factor_location;
  /// Builds the densities of all draws, including the current state and values outside a declared range. Null unless
  /// the move is unmodified since it was built from its description.
  std::function<Pieces()> build_unrestricted_densities;
};

class DescribedProposal;

class Kernel {
 public:
  /// Precondition: at each state, the total probability of `moves` is at most 1. The builders validate this; the
  /// constructor does not.
  Kernel(const Space& state_space, std::vector<Move> moves, double relative_error = 0)
      : pair_space_{state_space.pairs()}, moves_{std::move(moves)}, relative_error_{relative_error} {}
  Kernel(std::shared_ptr<const DescribedProposal> description, const Space& state_space)
      : pair_space_{state_space.pairs()}, description_{std::move(description)} {}
  /// Builds a kernel with one unnamed move. See Move::from_pieces.
  static Kernel from_pieces(const Space& pair_space, Pieces densities) {
    return {pair_space.get_state_space(), {Move::from_pieces(pair_space, std::move(densities))}};
  }

  [[nodiscard]] Space get_state_space() const { return pair_space_.get_state_space(); }
  [[nodiscard]] const Space& get_pair_space() const { return pair_space_; }
  /// The moves of a large `proposal` are built on the first call, which throws InputError if they exceed a limit.
  [[nodiscard]] const std::vector<Move>& get_moves() const;
  /// Null unless the kernel is a result of `proposal`.
  [[nodiscard]] const DescribedProposal* get_description() const { return description_.get(); }
  /// A copy with the names of `state_space`. Throws InputError if that is incompatible.
  [[nodiscard]] Kernel with_space(const Space& state_space) const;
  /// A bound on the relative error of each transition, if they were given in floating point; otherwise 0.
  [[nodiscard]] double get_relative_error() const { return relative_error_; }
  /// Returns a copy in which each part's density is multiplied by `get_weight(move, part)`.
  [[nodiscard]] Kernel multiply_by_weight(
      const std::function<Function(const Move&, const Transitions&)>& get_weight) const;

 private:
  Space pair_space_;
  std::vector<Move> moves_;
  std::shared_ptr<const DescribedProposal> description_;
  double relative_error_ = 0;
};

/// measure(dx) kernel(x, dx'), off the diagonal.
JointMeasure flow(const Measure& measure, const Kernel& kernel);
JointMeasure flow(const Measure& measure, const Move& move);

/// P(x, .) for one state x.
struct Row {
  /// P(x, set)
  [[nodiscard]] Amount compute_probability(const Set& set) const;

  Point from;
  /// P(x, {x})
  Amount stay;
  /// P(x, .) restricted to x' != x.
  Measure moves;
};
Row row(const Kernel& kernel, const Point& from);

/// Receives a cell of the transitions' conditional density given x, and a function's value on it. Returns false to stop
/// the iteration.
using TransitionVisitor = std::function<bool(const Cell&, const RankedValue&)>;
/// Visits the non-zero cells of `part` at every state, split so that `function` has one formula on each. Atoms are
/// excluded. Returns false if `visit` stopped the iteration.
bool for_each_cell(const Transitions& part, const Function& function, const TransitionVisitor& visit);
/// Returns the density of `kernel` at every state, for transitions of the given `dimension`, as disjoint pieces on S x
/// S.
Pieces compute_densities(const Kernel& kernel, std::size_t dimension);
/// Returns the atoms of `part`, multiplied by its weight.
AtomTable compute_atoms(const Transitions& part);
/// Returns the sum of the atoms of all moves, which determines a finite kernel completely.
AtomTable compute_atoms(const Kernel& kernel);
/// Equivalent to `compute_densities` for `minuend` - `subtrahend`.
Pieces compute_density_difference(const Kernel& minuend, const Kernel& subtrahend, std::size_t dimension);

}  // namespace hastings
