#include "factor_conventions.hpp"

#include <algorithm>

#include "kernel_factor.hpp"
#include "step_factor.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_partitioned_move_count = 6;

/// The set partitions of `size` elements, as restricted growth strings.
std::vector<std::vector<std::size_t>> list_partitions(std::size_t size) {
  std::vector<std::vector<std::size_t>> partitions{{0}};
  for (std::size_t length = 1; length < size; ++length) {
    std::vector<std::vector<std::size_t>> extended_partitions;
    for (const std::vector<std::size_t>& prefix : partitions) {
      for (std::size_t block = 0; block <= std::ranges::max(prefix) + 1; ++block) {
        extended_partitions.emplace_back(prefix).push_back(block);
      }
    }
    partitions = std::move(extended_partitions);
  }
  return partitions;
}

}  // namespace

template <class Factor>
std::size_t FactorConventions<Factor>::intern_group(const Moves& moves, bool is_coded) {
  const auto [entry, is_new] = group_indices_.try_emplace({moves, is_coded}, groups_.size());
  if (is_new) {
    groups_.emplace_back(matcher_, moves, is_coded);
  }
  return entry->second;
}

template <class Factor>
auto FactorConventions<Factor>::make_convention(const std::function<std::size_t(const Move&, std::size_t)>& get_key)
    -> Convention {
  Convention convention;
  for (const Moves& step : steps_) {
    std::map<std::size_t, Moves> groups;
    for (std::size_t i = 0; i < step.size(); ++i) {
      groups[get_key(*step[i], i)].push_back(step[i]);
    }
    for (const auto& [key, moves] : groups) {
      const std::size_t group_index = intern_group(moves, false);
      for (const Move* move : moves) {
        convention[move] = group_index;
      }
    }
  }
  return convention;
}

template <class Factor>
auto FactorConventions<Factor>::make_summed_convention() -> Convention {
  return make_convention([](const Move& /*move*/, std::size_t /*index*/) { return std::size_t{0}; });
}

template <class Factor>
auto FactorConventions<Factor>::make_model_convention() -> Convention {
  Convention convention = make_summed_convention();
  for (auto& [move, group_index] : convention) {
    if (Factor::has_coded_factor(*move)) {
      group_index = intern_group({move}, true);
    }
  }
  return convention;
}

template <class Factor>
auto FactorConventions<Factor>::make_separate_convention() -> Convention {
  return make_convention([&](const Move& move, std::size_t index) {
    return groups_[intern_group({&move}, false)].has_reverse_move() ? index + 1 : 0;
  });
}

template <class Factor>
auto FactorConventions<Factor>::list_other_conventions() -> std::vector<Convention> {
  const Moves& moves = steps_.front();
  if (steps_.size() > 1 || moves.size() > max_partitioned_move_count) {
    std::map<std::string, std::size_t> keys;
    return {make_convention([&](const Move& move, std::size_t /*index*/) {
      return keys.try_emplace(move.name, keys.size()).first->second;
    })};
  }
  std::vector<Convention> conventions;
  for (const std::vector<std::size_t>& blocks : list_partitions(moves.size())) {
    conventions.push_back(make_convention([&](const Move& /*move*/, std::size_t index) { return blocks[index]; }));
  }
  return conventions;
}

template <class Factor>
bool FactorConventions<Factor>::has_reverse_moves(const Convention& convention) {
  return std::ranges::all_of(convention, [&](const auto& entry) { return groups_[entry.second].has_reverse_move(); });
}

template class FactorConventions<KernelFactor>;
template class FactorConventions<StepFactor>;

}  // namespace hastings
