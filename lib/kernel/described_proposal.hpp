// A proposal as the descriptions of its moves. The transitions of a move on the whole space can be exponentially more
// numerous than those of its blocks, so they are built only on demand.
#pragma once

#include <atomic>
#include <hastings/kernel/moves.hpp>
#include <mutex>

namespace hastings {

class DescribedMove {
 public:
  /// Validates the move by building its blocks, and throws as `proposal` does.
  DescribedMove(Space space, MoveDescription description, std::optional<Box> start_bounds);

  [[nodiscard]] const MoveDescription& get_description() const { return description_; }
  [[nodiscard]] const std::optional<Box>& get_start_bounds() const { return start_bounds_; }
  /// Whether it proposes no other state, from any state.
  [[nodiscard]] bool is_stationary() const { return is_stationary_; }
  /// Builds it on the first call.
  [[nodiscard]] const Move& get_move() const;

 private:
  void validate_blocks();

  Space space_;
  MoveDescription description_;
  std::optional<Box> start_bounds_;
  bool is_stationary_ = true;
  /// The product of the blocks' counts, which lets a budget end before the whole move is attempted.
  double cell_count_ = 1;
  mutable std::mutex mutex_;
  mutable std::optional<Move> move_;
};

class DescribedProposal {
 public:
  using Descriptions = std::vector<std::shared_ptr<const DescribedMove>>;

  explicit DescribedProposal(Descriptions descriptions) : descriptions_{std::move(descriptions)} {}

  [[nodiscard]] const Descriptions& get_descriptions() const { return descriptions_; }
  /// Builds them on the first call.
  [[nodiscard]] const std::vector<Move>& get_moves() const;

 private:
  Descriptions descriptions_;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_built_ = false;
  mutable std::vector<Move> moves_;
};

}  // namespace hastings
