// The loop over a batch of steps that the fast paths of both kinds of chain share.
#pragma once

#include <algorithm>
#include <span>

#include "model/copy_coordinates.hpp"

namespace hastings {

/// Applies one step or sweep for each row of `states`, and stores `values` there. `apply_step(step_index)` updates
/// `values`, and returns whether it accepted a proposal. Returns the number of changes of the state.
template <class ApplyStep>
std::size_t store_states(std::span<const double> values, std::size_t sweep_length, const ApplyStep& apply_step,
                         std::span<double> states) {
  std::size_t change_count = 0;
  for (double* begin = states.data(); begin != states.data() + states.size(); begin += values.size()) {
    const std::span<double> row{begin, values.size()};
    if (sweep_length > 1) {
      copy_coordinates(values, row);
    }
    bool is_accepted = false;
    for (std::size_t step_index = 0; step_index < sweep_length; ++step_index) {
      is_accepted = apply_step(step_index);
    }
    change_count += static_cast<std::size_t>(sweep_length > 1 ? !std::ranges::equal(values, row) : is_accepted);
    copy_coordinates(values, row);
  }
  return change_count;
}

}  // namespace hastings
