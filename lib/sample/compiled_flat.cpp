#include "compiled_flat.hpp"

#include <numeric>

namespace hastings {

Flat get_destination_flat(const Flat& pair_flat) {
  return pair_flat.transpose_coordinates().truncate_coordinates(pair_flat.size() / 2);
}

std::vector<Assignment> make_proposal_assignments(const Flat& pair_flat) {
  const Flat destination = get_destination_flat(pair_flat);
  const std::size_t state_size = destination.size();
  std::vector<Assignment> assignments;
  for (std::size_t i = 0; i < state_size; ++i) {
    if (const Affine* equation = destination.get_formula(i)) {
      assignments.push_back(
          {state_size + i, NumericAffine{equation->rename_variables([&](std::size_t k) { return state_size + k; })}});
    } else if (const Affine* formula = pair_flat.get_formula(state_size + i)) {
      assignments.push_back({state_size + i, NumericAffine{*formula}});
    }
  }
  return assignments;
}

TransitionTable::TransitionTable(std::vector<Transition> atoms, std::vector<double> probabilities,
                                 const std::vector<Transition>& continuous_transitions,
                                 std::vector<std::unique_ptr<const ContinuousProposal>> proposals)
    : constant_transitions_{std::move(atoms)}, proposals_{std::move(proposals)} {
  std::vector<Region> domains;
  for (const Transition& transition : continuous_transitions) {
    if (const ProposalComponent& component = transition.proposal->component; component.has_constant_probability()) {
      constant_transitions_.push_back(transition);
      probabilities.push_back(component.compute_probability({}));
    } else {
      varying_transitions_.push_back(transition);
      domains.push_back(component.get_domain());
    }
  }
  varying_domains_ = RegionList{domains};
  remaining_probability_ = std::max(0.0, 1 - std::accumulate(probabilities.begin(), probabilities.end(), 0.0));
  is_deterministic_ = probabilities.size() == 1 && remaining_probability_ == 0;
  probabilities.push_back(remaining_probability_);
  constant_distribution_ = boost::random::discrete_distribution<std::uint32_t>{probabilities};
}

[[gnu::flatten]] const Transition* TransitionTable::draw_transition(std::span<const double> state,
                                                                    Random& random) const {
  if (const std::size_t index = select_constant_index(random); index < constant_transitions_.size()) {
    return &constant_transitions_[index];
  }
  const Transition* transition = nullptr;
  double residual = varying_transitions_.empty() ? 0 : random.uniform() * remaining_probability_;
  const auto is_selected = [&](std::size_t index) {
    transition = &varying_transitions_[index];
    residual -= transition->proposal->component.compute_probability(state);
    return residual < 0;
  };
  return varying_domains_.has_match_at(state, is_selected) ? transition : nullptr;
}

}  // namespace hastings
