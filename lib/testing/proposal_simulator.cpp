#include "proposal_simulator.hpp"

#include "draw_distributions.hpp"

namespace hastings {

bool ProposalSimulator::propose_state(std::size_t move_index, Random& random) {
  StepEvaluator<double>& step = evaluator_.get_evaluator();
  return step.propose_state(move_index, random, [&](std::size_t index) {
    return set_moves_.draw_proposal(index, step.get_current(), step.get_proposed(), random);
  });
}

void ProposalSimulator::simulate_move(const SimulationStart& start, std::size_t move_index,
                                      SimulatedProposal& proposal) {
  using enum SimulatedProposal::Kind;
  const std::size_t size = model_.space.size();
  const RoundedPair& pair = start.pair;
  StepEvaluator<double>& step = evaluator_.get_evaluator();
  const auto propose_with_kind = [&](Random& random) {
    return !propose_state(move_index, random)                            ? none
           : std::ranges::equal(step.get_current(), step.get_proposed()) ? stay
                                                                         : distinct;
  };
  const Random initial_random = random_;
  evaluator_.load_state(start.flat_index, std::span{pair.values}.first(size));
  proposal.kind = propose_with_kind(random_);
  proposal.move_index = move_index;
  proposal.state.assign(step.get_proposed().begin(), step.get_proposed().end());
  proposal.draws.assign(step.get_draws().begin(), step.get_draws().end());
  proposal.errors.assign(size, 0);
  if (pair.is_rounded) {
    const RoundedEvaluator::Manifold manifold{start.flat_index};
    evaluator_.visit_vertices(manifold, pair, evaluator_.get_enclosing_radius(manifold), [&] {
      Random random = initial_random;
      proposal.kind = propose_with_kind(random) == proposal.kind ? proposal.kind : unresolved;
      for (std::size_t i = 0; i < size; ++i) {
        proposal.errors[i] = std::fmax(proposal.errors[i], std::abs(step.get_proposed()[i] - proposal.state[i]));
      }
    });
  }
  bool is_near_diagonal = true;
  for (std::size_t i = 0; i < size; ++i) {
    const double value = proposal.state[i];
    const double logging_error = model_.space.get_coordinate(i).is_finite() || !std::isfinite(value)
                                     ? 0
                                     : pairs_.compute_error(start.entry_index, size + i, value,
                                                            std::max(std::abs(value), std::abs(pair.values[i])));
    proposal.errors[i] += logging_error;
    is_near_diagonal =
        is_near_diagonal && std::abs(value - pair.values[i]) <= proposal.errors[i] + logging_error + pair.errors[i];
  }
  proposal.kind = proposal.kind == distinct && is_near_diagonal ? unresolved : proposal.kind;
}

void ProposalSimulator::propose_from_tails(const StepMove& move) {
  constexpr double min_tail_probability = 1e-14;
  StepEvaluator<double>& step = evaluator_.get_evaluator();
  for (std::size_t i = 0; i < move.draws.size(); ++i) {
    const double tail = random_.uniform() < 0.5 ? random_.uniform() : std::pow(min_tail_probability, random_.uniform());
    step.get_draws()[i] = compute_draw_quantile(move.draws[i].distribution, step.evaluate_parameters(move.draws[i]),
                                                random_.uniform() < 0.5 ? tail : 1 - tail);
  }
  step.apply_assignments(move.assignments);
}

bool ProposalSimulator::find_proposal(const SimulationStart& start, std::size_t move_index, std::size_t attempt_count,
                                      const std::function<bool(std::span<const double>)>& predicate) {
  const std::size_t size = model_.space.size();
  const StepMove& move = model_.moves[move_index];
  for (std::size_t attempt = 0; attempt < attempt_count; ++attempt) {
    evaluator_.load_state(start.flat_index, std::span{start.pair.values}.first(size));
    try {
      if (attempt % 8 == 7 && !move.set_move) {
        propose_from_tails(move);
      } else {
        propose_state(move_index, random_);
      }
    } catch (const InputError&) {  // an extreme draw can make the parameter of the next one invalid
      continue;
    }
    if (predicate(std::span{evaluator_.get_evaluator().get_variables()}.first(2 * size))) {
      return true;
    }
  }
  return false;
}

}  // namespace hastings
