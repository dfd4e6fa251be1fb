// A model, compiled for sampling. Atoms are compiled in bulk; other flats and all transition tables on first use. A
// CompiledFlat depends only on its flat, so the order in which chains request them does not affect the draws.
#pragma once

#include <deque>
#include <hastings/sample/sampler.hpp>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "accept_rule.hpp"
#include "compiled_flat.hpp"
#include "move_table.hpp"

namespace hastings {

class CompiledModel {
 public:
  CompiledModel(const Model& model, const std::optional<std::string>& reference);

  [[nodiscard]] const Space& get_space() const { return target_.space(); }
  [[nodiscard]] const AcceptRule& get_rule() const { return rule_; }
  [[nodiscard]] const MoveTable& get_move_table() const { return move_table_; }
  [[nodiscard]] const TargetDraws& get_target_draws() const;

  [[nodiscard]] const CompiledFlat& compile_flat(const Flat& flat) const;
  [[nodiscard]] Flat get_exact_flat(const CompiledFlat& compiled_flat) const {
    return compiled_flat.flat ? *compiled_flat.flat : Flat{points_->get_point(compiled_flat.point_id)};
  }
  [[nodiscard]] const TransitionTable& get_table(const CompiledFlat& start, std::size_t step_index) const {
    const TransitionTable* cached = start.tables[step_index].load(std::memory_order_acquire);
    return cached != nullptr ? *cached : compile_table(start, step_index);
  }

 private:
  /// The accept terms and the atoms of one `CompiledProposal::Part`.
  struct Part {
    std::size_t move_index;
    std::vector<Function> terms;
    /// Weighted, and numbered by `points_`.
    AtomTable atoms;
    /// Row-major, with one row for each atom and one column for each term.
    std::vector<LogNumber> atom_terms{};
  };
  struct Step {
    std::vector<Part> parts;
    bool has_cells = false;
  };

  void add_step(const Kernel& kernel, std::span<const CompiledProposal::Part> parts);
  void compile_atoms();
  const TransitionTable& compile_table(const CompiledFlat& start, std::size_t step_index) const;

  // The following three functions require `mutex_` to be locked, or the model to be under construction.
  const CompiledFlat& compile_flat_locked(const Flat& flat) const;
  const CompiledFlat* find_containing_flat(const CompiledFlat& compiled_flat, const Region& region,
                                           const RankedValue& density) const;
  void add_transitions(const Part& part, ProposalPiece piece, std::vector<Transition>& transitions,
                       std::vector<std::unique_ptr<const ContinuousProposal>>& continuous_proposals) const;

  Measure target_;
  AcceptRule rule_;
  CompiledProposal proposal_;
  MoveTable move_table_;
  std::vector<Step> steps_;
  std::shared_ptr<const PointTable> points_;
  /// Indexed by PointId.
  std::vector<CompiledFlat> point_flats_;

  mutable std::mutex mutex_;
  mutable std::map<Flat, std::unique_ptr<const CompiledFlat>> other_flats_;
  mutable std::deque<TransitionTable> tables_;
  mutable std::optional<TargetDraws> target_draws_;
};

}  // namespace hastings
