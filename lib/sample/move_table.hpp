// The moves of a sweep, as the tallies of a chain index them.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace hastings {

struct MoveTable {
  /// Appends a move to the last step, and returns its index in `names`. A move without a name is numbered.
  std::size_t add_move(const std::string& name) {
    const std::string label = name.empty() ? "move " + std::to_string(names.size() + 1) : name;
    const auto index = static_cast<std::size_t>(std::ranges::find(names, label) - names.begin());
    if (index == names.size()) {
      names.push_back(label);
    }
    return indices_by_step.back().emplace_back(index);
  }

  /// Moves with the same name share one entry.
  std::vector<std::string> names;
  /// For each step, the index in `names` of each of its moves.
  std::vector<std::vector<std::size_t>> indices_by_step;
};

}  // namespace hastings
