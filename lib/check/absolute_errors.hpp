// The errors of floating-point inputs that no relative error bounds.
#pragma once

#include <hastings/model/model.hpp>
#include <optional>

namespace hastings {

/// The key of the input that add_absolute_errors appends.
inline constexpr const char* absolute_error_key = "absolute errors";

/// For flows that do not balance within `rounding`. Adds an absolute error to each weight and transition that may have
/// underflowed or been computed as 1 - p. Returns nullopt if there is none, or if `rounding` already includes these
/// errors. If `selected_transitions` is non-null, it is a subset of the transitions that includes the reverse of each
/// member, if any, and the errors of the others are omitted.
std::optional<Rounding> add_absolute_errors(const Kernel& kernel, const Measure& target, const Rounding& rounding,
                                            const std::vector<Atom>* selected_transitions = nullptr);

/// Whether `target` is in single precision, and `kernel` joins parts of its support only through states of weight 0.
/// Those weights may have underflowed, which would hide the flow between the parts.
bool can_underflow_between_modes(const Kernel& kernel, const Measure& target, const Rounding& rounding);

}  // namespace hastings
