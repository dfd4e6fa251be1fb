// Converts an enumeration and a target to an exact model, with two bounds on the error of each entry.
//
// The model's errors are relative, so a verdict that holds within them bounds the relative error of the stationary law,
// however rare the transitions. The worst-case errors also cover cancellation, underflow and unexplored branches. They
// are absolute, so they are used only to change a failure to "undecided".
#pragma once

#include <hastings/testing/enumerate.hpp>
#include <optional>

namespace hastings {

struct EnumeratedModel {
  Model model;
  /// nullopt if it would equal `model.rounding`.
  std::optional<Rounding> worst_case_rounding{};
  /// The maximum relative error of a transition that the model allows for cancellation.
  double cancellation_tolerance = 0;
  /// The maximum relative error of a weight that exceeds the tolerance, capped at the model's limit; 0 if there is
  /// none.
  double weight_tolerance = 0;
  /// A probability or a weight below exp(min_log_value) is clamped to that value, which bounds the size of the
  /// rationals.
  double min_log_value = 0;
  /// A state whose weight or transition probability was clamped.
  std::optional<PointId> clamped_state{};
};

/// An enumeration that is not exact is conditioned on ending within its depth. `tolerance` is relative.
EnumeratedModel build_model(Space space, TransitionEnumeration enumeration, const Weights& weights, double tolerance);

}  // namespace hastings
