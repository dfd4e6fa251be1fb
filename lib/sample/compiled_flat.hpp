// A flat that a chain can visit, with the target and the proposal on it, in double precision.
#pragma once

#include <atomic>
#include <boost/random/discrete_distribution.hpp>
#include <cstdint>
#include <hastings/detail/measure/atom_table.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "compiled_proposal.hpp"

namespace hastings {

struct CompiledFlat;

/// The target at one state.
struct TargetValue {
  LogNumber density;
  /// The flat of the target's lowest-dimensional piece through the state; null outside the support.
  const CompiledFlat* containing_flat = nullptr;
};

/// The projection of a flat of pairs on x'.
Flat get_destination_flat(const Flat& pair_flat);
/// Assignments to the coordinates of x' that are not drawn. Those that the destination flat determines use its
/// equations, so that rounding errors do not move x' off that flat.
std::vector<Assignment> make_proposal_assignments(const Flat& pair_flat);

/// A component of a proposal's cell, with the terms of the accept step on it.
struct ContinuousProposal {
  /// Sets x' in `pair`, given x.
  void draw_state(std::span<double> pair, Random& random) const {
    component.get_draw()(pair, random);
    apply_assignments(assignments, pair);
  }

  /// The assignments to the coordinates of x' that are not drawn.
  std::vector<Assignment> assignments;
  std::vector<LogFunction> terms;
  /// The values of `terms` if all are constant; otherwise empty.
  std::vector<LogNumber> constant_terms;
  ProposalComponent component;
};

/// A continuous proposal or an atom, from one flat.
struct Transition {
  const CompiledFlat* destination = nullptr;
  /// Null for an atom.
  const ContinuousProposal* proposal = nullptr;
  /// The terms of the accept step if all are constant; otherwise null.
  const LogNumber* constant_terms = nullptr;
  /// A copy of `constant_terms[0]`, the only term that most rules read.
  LogNumber first_term{};
  std::size_t move_index = 0;
};

/// The top 63 bits of `random`. Converting all 64 to a double takes an unpredictable branch on x86-64.
struct SignedRangeEngine {
  using result_type = Random::result_type;

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return Random::max() >> 1U; }
  result_type operator()() const { return random() >> 1U; }

  Random& random;
};

/// The transitions from one flat, for one step of the sweep.
class TransitionTable {
 public:
  /// `probabilities[i]` belongs to `atoms[i]`. The elements of `continuous_transitions` point into `proposals`.
  TransitionTable(std::vector<Transition> atoms, std::vector<double> probabilities,
                  const std::vector<Transition>& continuous_transitions,
                  std::vector<std::unique_ptr<const ContinuousProposal>> proposals);

  /// Returns null if the chain stays. Transitions of constant probability are selected by the alias method.
  const Transition* select_transition(std::span<const double> state, Random& random) const {
    return is_deterministic_ ? constant_transitions_.data() : draw_transition(state, random);
  }

  /// Those whose probability does not depend on the state.
  [[nodiscard]] const std::vector<Transition>& get_constant_transitions() const { return constant_transitions_; }
  [[nodiscard]] bool has_varying_transitions() const { return !varying_transitions_.empty(); }
  /// Whether there is one transition, with the probability 1.
  [[nodiscard]] bool is_deterministic() const { return is_deterministic_; }
  /// An index into `get_constant_transitions()`, or its size if none of them is selected.
  std::size_t select_constant_index(Random& random) const {
    SignedRangeEngine engine{random};
    return is_deterministic_ || constant_transitions_.empty() ? 0 : constant_distribution_(engine);
  }

 private:
  const Transition* draw_transition(std::span<const double> state, Random& random) const;

  std::vector<Transition> constant_transitions_;
  /// The index `constant_transitions_.size()` has `remaining_probability_`.
  boost::random::discrete_distribution<std::uint32_t> constant_distribution_;
  bool is_deterministic_ = false;
  double remaining_probability_ = 1;
  /// Transitions whose probability depends on the state, with their domains in the same order.
  std::vector<Transition> varying_transitions_;
  RegionList varying_domains_;
  std::vector<std::unique_ptr<const ContinuousProposal>> proposals_;
};

/// The target on a flat of positive dimension.
struct PiecewiseTarget {
  struct Piece {
    LogValue density;
    const CompiledFlat* containing_flat;
  };
  RegionList regions;
  std::vector<Piece> pieces;
};

struct CompiledFlat {
  [[nodiscard]] TargetValue evaluate_target(std::span<const double> state) const {
    if (!piecewise_target) {
      return point_target;
    }
    const PiecewiseTarget::Piece* piece = piecewise_target->regions.find_item(state, piecewise_target->pieces);
    return piece == nullptr ? TargetValue{} : TargetValue{piece->density(state), piece->containing_flat};
  }
  [[nodiscard]] bool is_free(std::size_t coordinate_index) const { return flat && flat->is_free(coordinate_index); }

  /// Set if the flat is a point.
  TargetValue point_target;
  /// Set if the flat is a point of the model's atom tables.
  std::vector<double> point;
  /// Set if the flat has positive dimension.
  std::unique_ptr<const PiecewiseTarget> piecewise_target;
  /// Indexed by the step of the sweep; null until first use.
  mutable std::vector<std::atomic<const TransitionTable*>> tables;
  /// A point of the model's atom tables has `point_id`, and any other flat has `flat`.
  PointId point_id = no_point;
  std::optional<Flat> flat;
  std::size_t dimension = 0;
};

}  // namespace hastings
