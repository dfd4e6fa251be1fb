// A model's proposals in doubles. The sampler maps uniform numbers to x', and `audit` maps a logged x' back to them.
#pragma once

#include <cstddef>
#include <hastings/kernel/kernel.hpp>
#include <optional>
#include <span>
#include <vector>

#include "kernel/flow.hpp"
#include "log_value.hpp"
#include "section_draw.hpp"

namespace hastings {

/// One iterated integral of a proposal's cell: its probability given x, and the conditional law of x'.
class ProposalComponent {
 public:
  /// `cell_region` is the region of the cell that `integral` belongs to.
  ProposalComponent(const IteratedIntegral& integral, const Region& cell_region);

  [[nodiscard]] const SectionDraw& get_draw() const { return draw_; }
  /// The states x from which the component is proposed.
  [[nodiscard]] const Region& get_domain() const { return domain_; }
  [[nodiscard]] bool contains_state(std::span<const double> state) const { return numeric_domain_.contains(state); }
  /// Requires `contains_state(state)`.
  [[nodiscard]] double compute_probability(std::span<const double> state) const {
    return probability_formula_ ? probability_formula_->evaluate_accurately(state) : constant_probability_;
  }
  /// Whether the probability is the same on the whole flat of x. `compute_probability` then ignores its argument.
  [[nodiscard]] bool has_constant_probability() const {
    return !probability_formula_ && domain_.get_inequalities().empty();
  }

 private:
  SectionDraw draw_;
  double constant_probability_ = 0;
  std::optional<AdaptivePrecisionValue> probability_formula_;
  NumericRegion numeric_domain_;
  Region domain_;
};

/// One cell of a move's density, restricted to the generic points of one flat of x.
struct ProposalPiece {
  /// The probability, given x, of proposing a pair in the cell.
  [[nodiscard]] double compute_probability(std::span<const double> state) const;
  /// The conditional distribution function of each drawn coordinate in turn; the first also spans the components. The
  /// values are independent and uniform if x' has the law of the piece. Empty if no coordinate is drawn from x.
  [[nodiscard]] std::vector<double> compute_cdf_values(std::span<const double> pair) const;

  /// An index into `CompiledProposal::get_parts` for the piece's step.
  std::size_t part_index;
  const Move* move;
  Cell cell;
  /// Whether x' is outside the target's support. Always false if the proposal was compiled without a target.
  bool leaves_support;
  std::vector<ProposalComponent> components;
};

/// The proposal kernels of a sweep. It is immutable, so threads can share it.
class CompiledProposal {
 public:
  /// The transitions of one dimension, of one move.
  struct Part {
    const Move* move;
    Transitions transitions;
  };

  /// For sampling: the pieces are the cells of `kernels`, and their atoms unless the caller compiles those in bulk.
  CompiledProposal(std::vector<Kernel> kernels, AtomPolicy atom_policy);
  /// For `audit`: the pieces also cover atoms, x' = x and draws outside a declared range, and each lies either inside
  /// or outside the support of `target`.
  CompiledProposal(std::vector<Kernel> kernels, const Measure& target);
  /// Parts and pieces point to the moves of `kernels_`.
  CompiledProposal(const CompiledProposal&) = delete;
  CompiledProposal& operator=(const CompiledProposal&) = delete;

  [[nodiscard]] const std::vector<Kernel>& get_kernels() const { return kernels_; }
  [[nodiscard]] const std::vector<Part>& get_parts(std::size_t step_index) const { return parts_[step_index]; }
  /// The pieces of one step from `start_flat`. Throws Undecidable if the integral of a piece is not rational.
  [[nodiscard]] std::vector<ProposalPiece> compile_pieces(const Flat& start_flat, std::size_t step_index) const;

 private:
  void collect_parts();

  std::vector<Kernel> kernels_;
  AtomPolicy atom_policy_ = AtomPolicy::included;
  /// The indicator of the target's support at x', if there is a target.
  std::optional<Function> proposed_support_;
  /// Indexed by step.
  std::vector<std::vector<Part>> parts_;
};

}  // namespace hastings
