// Batches of Metropolis steps on one flat, if each move draws some coordinates uniformly from a box: windows, redraws,
// and their mixtures and sweeps.
//
// It is a floating-point filter for ChainState, and gives the same states from the same random numbers. A proposal is
// decided from approximate logarithms if their error cannot change the decision. ChainState repeats any other step.
#pragma once

#include "chain_state.hpp"

namespace hastings {

class BoxWalk {
 public:
  /// Empty if `model` is not such a walk on `flat`. The arguments must outlive the result.
  static std::optional<BoxWalk> create_walk(const CompiledModel& model, const CompiledFlat& flat);

  /// Applies one step or sweep for each row of `states`, and stores the resulting values there. `chain` must be on the
  /// walk's flat; its `acceptance` is unspecified afterwards. Returns the number of changes of the state.
  std::size_t apply_steps(ChainState& chain, Random& random, std::span<double> states) const;

 private:
  /// x' is uniform from offset + slope x, over `width`. The target is 0 outside [min_value, max_value].
  struct CoordinateDraw {
    std::size_t index;
    double offset;
    double slope;
    double width;
    double min_value = -std::numeric_limits<double>::max();
    double max_value = std::numeric_limits<double>::max();
  };
  struct BoxMove {
    std::vector<CoordinateDraw> draws;
    double log_factor;
    std::size_t tally_index;
  };
  struct Step {
    const TransitionTable* table;
    /// In the order of the table's transitions.
    std::vector<BoxMove> moves;
  };
  template <bool IsScalar>
  class Batch;

  explicit BoxWalk(const CompiledFlat& flat);
  [[nodiscard]] std::optional<BoxMove> convert_transition(const Transition& transition, std::size_t state_size) const;

  const CompiledFlat* flat_;
  /// Set if the support on the flat is one box, so that the bounds of the draws decide membership.
  const LogValue* box_density_ = nullptr;
  /// Bounds the error of an approximate log ratio of densities.
  double max_error_ = 0;
  std::vector<Step> steps_;
};

}  // namespace hastings
