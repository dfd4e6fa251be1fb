// Draws the proposals of the set moves of a StepModel, from their exact kernels.
#pragma once

#include <hastings/random/random.hpp>
#include <memory>
#include <span>
#include <vector>

#include "model/step_model.hpp"

namespace hastings {

/// Safe to share between threads. A move is compiled for a flat on its first draw from that flat.
class SetMoveDraws {
 public:
  /// `model` must outlive this object. Unless `is_unrestricted`, a draw of x itself or outside a declared range
  /// proposes nothing.
  explicit SetMoveDraws(const StepModel& model, bool is_unrestricted = false);
  SetMoveDraws(const SetMoveDraws&) = delete;
  SetMoveDraws& operator=(const SetMoveDraws&) = delete;
  ~SetMoveDraws();

  /// Draws x' given x = `current` and the selection of the move, which must have a `set_move`. Returns false, and
  /// leaves `proposed` unchanged, if the move proposes nothing. Throws Undecidable if the integral of its weight is not
  /// rational.
  ///
  /// x is a generic point of the intersection of those hyperplanes of the target and the move that contain it, up to
  /// rounding.
  bool draw_proposal(std::size_t move_index, std::span<const double> current, std::span<double> proposed,
                     Random& random) const;

 private:
  class CompiledMove;

  /// Indexed by move; null for a move that is not a SetMove.
  std::vector<std::unique_ptr<const CompiledMove>> moves_;
};

/// The equations of `flat`, as forms in x that vanish on it.
std::vector<Affine> list_flat_equations(const StepModel& model, const TargetFlat& flat);
/// The flat on which the finite coordinates are those of `state`, and `equations` vanish. An equation that contradicts
/// the earlier ones is ignored.
Flat make_state_flat(const StepModel& model, std::span<const double> state, std::span<const Affine> equations);

}  // namespace hastings
