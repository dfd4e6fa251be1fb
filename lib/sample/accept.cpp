#include <fmt/format.h>

#include <hastings/exact/error.hpp>
#include <hastings/sample/metropolis.hpp>

namespace hastings {

LogNumber validate_initial_density(double log_density) {
  if (!std::isfinite(log_density)) {
    throw InputError{
        fmt::format("the initial state is outside the target's support: its log density is {}; choose a state with a "
                    "finite log density",
                    log_density)};
  }
  return LogNumber::from_log(log_density);
}

}  // namespace hastings
