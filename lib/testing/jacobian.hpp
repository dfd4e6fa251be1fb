// Numerical Jacobians of maps that are only locally smooth, and whose scale is unknown.
#pragma once

#include <cstddef>
#include <functional>
#include <hastings/testing/map_check.hpp>
#include <optional>

namespace hastings {

struct LogJacobian {
  double value = 0;
  double error = 0;
  /// log |det| of the top-left block of size `leading_size`.
  double leading_block_value = 0;
};

/// Computes log |det| of the Jacobian of `map`, whose input and output have equal dimension. Returns nullopt unless two
/// step sizes agree within `tolerance`; `point` is then too near a discontinuity, a kink or the boundary of the domain.
/// All step sizes are multiplied by `step_multiplier`.
std::optional<LogJacobian> compute_log_jacobian(const std::function<Reals(const Reals&)>& map, const Reals& point,
                                                std::size_t leading_size, double tolerance, double step_multiplier);

}  // namespace hastings
