// The state of one chain on a compiled model, and the Metropolis-Hastings step that updates it.
#pragma once

#include <hastings/sample/metropolis.hpp>
#include <unordered_set>

#include "compiled_model.hpp"
#include "model/copy_coordinates.hpp"

namespace hastings {

class ChainState {
 public:
  explicit ChainState(std::shared_ptr<const CompiledModel> model)
      : tallies(model->get_move_table().names.size()),
        model_{std::move(model)},
        state_size_{model_->get_space().size()},
        pair_(2 * state_size_),
        terms_(model_->get_rule().get_term_count()) {}

  [[nodiscard]] const CompiledModel& get_model() const { return *model_; }
  [[nodiscard]] std::span<double> get_values() { return std::span{pair_}.first(state_size_); }
  [[nodiscard]] std::span<const double> get_values() const { return std::span{pair_}.first(state_size_); }
  /// The coordinates of x, then those of x'.
  [[nodiscard]] std::span<double> get_pair() { return pair_; }

  /// Returns whether a proposal was accepted. `compute_density` maps the model's TargetValue and the proposed values to
  /// the density that the accept step uses. It is called only within the model's support.
  template <class ComputeDensity>
  bool apply_step(std::size_t step_index, Random& random, const ComputeDensity& compute_density) {
    const Transition* transition = model_->get_table(*flat, step_index).select_transition(get_values(), random);
    if (transition == nullptr) {
      acceptance = LogNumber{};
      return false;
    }
    const std::span<double> proposed_values = std::span{pair_}.last(state_size_);
    if (transition->proposal == nullptr) {
      copy_coordinates<double>(transition->destination->point, proposed_values);
    } else {
      transition->proposal->draw_state(pair_, random);
    }
    TargetValue proposed = transition->destination->evaluate_target(proposed_values);
    if (!proposed.density.is_zero()) {
      proposed.density = compute_density(proposed, proposed_values);
    }
    const LogNumber support_density = model_->get_rule().uses_target_density() ? proposed.density : 1;
    if (!accept_proposal(
            support_density, [&] { return compute_acceptance(*transition, proposed.density); }, random,
            tallies[transition->move_index], acceptance)) {
      return false;
    }
    copy_coordinates<double>(proposed_values, get_values());
    target = proposed;
    flat = proposed.containing_flat == transition->destination
               ? transition->destination
               : select_flat(transition->destination, proposed.containing_flat);
    return true;
  }

  const CompiledFlat* flat = nullptr;
  TargetValue target;
  LogNumber acceptance;
  std::vector<Tally> tallies;

 private:
  /// An incorrect model, or an exact initial state, can reach arbitrarily many null sets of the target. A chain tracks
  /// at most this number exactly, and treats a state on any further one as a generic point of the containing piece.
  static constexpr std::size_t max_null_set_count = 1024;

  LogNumber compute_acceptance(const Transition& transition, LogNumber proposed_density) {
    const bool is_constant = transition.constant_terms != nullptr;
    const LogNumber* terms = is_constant ? transition.constant_terms : evaluate_terms(*transition.proposal);
    return model_->get_rule()(target.density, proposed_density, is_constant ? transition.first_term : *terms, terms,
                              pair_);
  }

  [[gnu::noinline]] const LogNumber* evaluate_terms(const ContinuousProposal& proposal) {
    std::ranges::transform(proposal.terms, terms_.begin(), [&](const LogFunction& term) { return term(pair_); });
    return terms_.data();
  }

  [[gnu::noinline]] const CompiledFlat* select_flat(const CompiledFlat* null_set, const CompiledFlat* containing_flat) {
    if (null_sets_.size() < max_null_set_count) {
      null_sets_.insert(null_set);
    }
    return containing_flat == nullptr || null_sets_.contains(null_set) ? null_set : containing_flat;
  }

  std::shared_ptr<const CompiledModel> model_;
  std::size_t state_size_;
  std::vector<double> pair_;
  std::vector<LogNumber> terms_;
  std::unordered_set<const CompiledFlat*> null_sets_;
};

}  // namespace hastings
