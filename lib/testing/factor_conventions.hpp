// The assignments of Hastings factors to moves under which a mixture of moves satisfies detailed balance.
//
// Partition the moves into groups, and give each move the factor of its group's summed proposal. Each group is then a
// reversible kernel, and so is their sum. A single group gives the derived factor; singleton groups give each move a
// separate factor.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <vector>

#include "rounded_pair.hpp"

namespace hastings {

/// `Factor` is the factor of one group: KernelFactor or StepFactor.
template <class Factor>
class FactorConventions {
 public:
  using Matcher = typename Factor::Matcher;
  using Move = typename Factor::MoveType;
  /// The index of each move's group.
  using Convention = std::map<const Move*, std::size_t>;

  explicit FactorConventions(Matcher& matcher) : matcher_{matcher}, steps_{matcher.list_steps()} {}

  [[nodiscard]] std::size_t get_step_count() const { return steps_.size(); }

  /// The model's coded factors, and the derived factor for a kernel that has none.
  Convention make_model_convention();
  Convention make_summed_convention();
  /// Each move that can reverse itself is a group. The others, such as a birth and a death, form one group.
  Convention make_separate_convention();
  /// All partitions of up to 6 moves of one kernel; for more moves, the partition by name.
  std::vector<Convention> list_other_conventions();
  /// False if a group has no reverse move at all, so that its factor is identically 0.
  bool has_reverse_moves(const Convention& convention);

  const PairFunction& get_factor(const Convention& convention, const typename Matcher::Piece& piece) {
    return groups_[convention.at(piece.move)].get_function(piece);
  }

 private:
  using Moves = std::vector<const Move*>;

  /// Groups the moves of each kernel by `get_key`, which takes a move and its index in the kernel.
  Convention make_convention(const std::function<std::size_t(const Move&, std::size_t)>& get_key);
  std::size_t intern_group(const Moves& moves, bool is_coded);

  Matcher& matcher_;
  std::vector<Moves> steps_;
  std::deque<Factor> groups_;
  std::map<std::pair<Moves, bool>, std::size_t> group_indices_;
};

}  // namespace hastings
