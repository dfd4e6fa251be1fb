// Copies a state within a step of a chain.
#pragma once

#include <span>

namespace hastings {

/// Faster than memmove, for a few coordinates. There must be at least one.
template <class Scalar>
void copy_coordinates(std::span<const Scalar> source, std::span<Scalar> destination) {
  destination[0] = source[0];
  for (std::size_t i = 1; i < destination.size(); ++i) {
    destination[i] = source[i];
  }
}

}  // namespace hastings
