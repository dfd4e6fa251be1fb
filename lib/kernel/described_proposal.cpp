#include "described_proposal.hpp"

#include <algorithm>

#include "exact/work_budget.hpp"
#include "move_blocks.hpp"

namespace hastings {
namespace {

constexpr double min_work_per_product_cell = 3e4;

double count_cells(const Move& move) {
  std::size_t cell_count = 0;
  for (const Transitions& part : move.parts) {
    cell_count += part.table->get_pieces().cells.size();
  }
  return static_cast<double>(cell_count);
}

}  // namespace

DescribedMove::DescribedMove(Space space, MoveDescription description, std::optional<Box> start_bounds)
    : space_{std::move(space)}, description_{std::move(description)}, start_bounds_{std::move(start_bounds)} {
  validate_blocks();
  if (move_) {
    is_stationary_ = move_->parts.empty();
  }
}

void DescribedMove::validate_blocks() {
  MoveDescription draw = description_;
  draw.factor.reset();
  const std::vector<MoveBlock> blocks = split_into_blocks(space_, draw, start_bounds_);
  if (blocks.front().subspace.is_whole_space()) {
    std::ignore = get_move();
    return;
  }
  bool has_empty_block = false;
  try {
    for (const MoveBlock& block : blocks) {
      const Move move = block.build_move();
      is_stationary_ = is_stationary_ && move.parts.empty();
      cell_count_ *= std::max(count_cells(move), 1.0);
      has_empty_block = has_empty_block || (move.parts.empty() && move.build_unrestricted_densities().empty());
    }
  } catch (const std::runtime_error&) {
    // The whole move decides: its message names every coordinate, and another block may cancel the fault.
    std::ignore = get_move();
  }
  is_stationary_ = is_stationary_ || has_empty_block;
}

const Move& DescribedMove::get_move() const {
  const std::scoped_lock lock{mutex_};
  if (!move_) {
    charge_work(min_work_per_product_cell * cell_count_);
    move_ = build_move(space_, description_, start_bounds_);
  }
  return *move_;
}

const std::vector<Move>& DescribedProposal::get_moves() const {
  if (!is_built_) {
    const std::scoped_lock lock{mutex_};
    while (moves_.size() < descriptions_.size()) {
      moves_.push_back(descriptions_[moves_.size()]->get_move());
    }
    is_built_ = true;
  }
  return moves_;
}

}  // namespace hastings
