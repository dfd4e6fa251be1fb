#include "step_distribution.hpp"

#include <fmt/format.h>

#include <numeric>

#include "draw_distributions.hpp"

namespace hastings {
namespace {

using ProposalKind = SimulatedProposal::Kind;

/// An entry is skipped if the rounding of x changes the selection probabilities by more than this fraction.
constexpr double max_selection_error = 0.01;

/// Between 3 and 31, so that a long log takes a few seconds.
std::size_t choose_simulation_count(const LoggedPairs& pairs) {
  return std::clamp<std::size_t>(2'000'000 / pairs.get_log().entries.size() / pairs.get_space().size(), 3, 31);
}

std::string format_move(const StepModel& model, std::size_t index) {
  return fmt::format("move {} ({})", index + 1, model.moves[index].origin.location.to_string());
}

/// The change of the frequency `count` / `total_count` that is due to the logged proposal, which both include.
double compute_pooling_bias(bool has_occurred, double count, double total_count) {
  return total_count > 1 ? count / total_count - (count - (has_occurred ? 1 : 0)) / (total_count - 1) : 0;
}

double sum_probabilities(const std::vector<double>& probabilities, const std::vector<std::size_t>& indices) {
  return std::transform_reduce(indices.begin(), indices.end(), 0.0, std::plus{},
                               [&](std::size_t index) { return probabilities[index]; });
}

}  // namespace

StepDistribution::StepDistribution(BranchMatcher& matcher)
    : matcher_{matcher},
      model_{matcher.get_step_model()},
      evaluator_{model_},
      simulator_{model_, matcher, 4},
      random_{matcher.get_options().seed, 5},
      proposals_(choose_simulation_count(matcher)),
      remaining_stay_count_{2 * matcher.get_log().entries.size() + 200'000} {
  for (std::size_t step_index = 0; step_index < model_.steps.size(); ++step_index) {
    const std::vector<std::size_t>& indices = model_.steps[step_index].move_indices;
    for (const std::size_t index : indices) {
      const std::string name = matcher.uses_move_names() ? model_.moves[index].name : "";
      NamedMoves& moves = named_moves_.try_emplace(name, NamedMoves{name, step_index}).first->second;
      if (moves.step_index == step_index) {
        moves.move_indices.push_back(index);
      }
    }
  }
  for (auto& [name, moves] : named_moves_) {
    std::ranges::copy_if(model_.steps[moves.step_index].move_indices, std::back_inserter(moves.alternative_indices),
                         [&](std::size_t index) {
                           return !matcher.get_options().is_partial || !matcher.uses_move_names() ||
                                  matcher.is_move_logged(model_.moves[index].name);
                         });
    if (moves.move_indices.size() > 1 && std::ranges::all_of(moves.move_indices, [&](std::size_t index) {
          return matcher.find_branches(index) != nullptr;
        })) {
      for (const std::size_t index : moves.move_indices) {
        moves.tested_values.push_back(declare_values(name, {index}, " of " + format_move(model_, index)));
      }
    } else {
      moves.tested_values.push_back(declare_values(name, moves.move_indices, ""));
    }
  }
}

StepDistribution::TestedValues StepDistribution::declare_values(const std::string& name,
                                                                const std::vector<std::size_t>& move_indices,
                                                                const std::string& suffix) {
  const StepMove& first_move = model_.moves[move_indices.front()];
  const std::vector<ProposalBranch>* branches = matcher_.find_branches(move_indices.front());
  const auto has_all_draws = [](const ProposalBranch& branch) {
    return std::ranges::all_of(branch.draws, [](const auto& draw) { return draw.has_value(); });
  };
  std::optional<SimulatedRanks> ranks;
  std::vector<std::string> names;
  if (move_indices.size() == 1 && !first_move.set_move && branches != nullptr &&
      std::ranges::all_of(*branches, has_all_draws)) {
    for (const MoveDraw& draw : first_move.draws) {
      names.push_back(draw.name.empty() ? fmt::format("drawn coordinate {}", names.size() + 1)
                                        : "the draw " + draw.name);
    }
  } else {
    std::vector<std::size_t> coordinates(model_.space.size());
    std::iota(coordinates.begin(), coordinates.end(), 0);
    std::erase_if(coordinates, [&](std::size_t coordinate) {
      return std::ranges::none_of(move_indices, [&](std::size_t index) {
        const StepMove& move = model_.moves[index];
        return move.set_move || std::ranges::count(move.assignments, model_.space.size() + coordinate,
                                                   &VariableAssignment::variable) > 0;
      });
    });
    names = ranks.emplace(model_.space, coordinates).get_names();
  }
  std::ranges::for_each(names, [&](std::string& value_name) { value_name += suffix; });
  return {law_.declare_values(name, names, !ranks), ranks, names.size()};
}

const StepDistribution::NamedMoves& StepDistribution::get_named_moves(std::size_t move_index) const {
  return named_moves_.at(matcher_.uses_move_names() ? model_.moves[move_index].name : "");
}

StepDistribution::Start StepDistribution::evaluate_start(const Match& match) {
  const NamedMoves& moves = named_moves_.at(matcher_.get_move_name(match.entry_index));
  const std::vector<std::size_t>& indices = model_.steps[moves.step_index].move_indices;
  const RoundedEvaluator::Manifold manifold{match.outgoing->flat_index};
  StepEvaluator<double>& step = evaluator_.get_evaluator();
  Start start{.probabilities = std::vector<double>(model_.moves.size()), .error = match.is_shifted ? HUGE_VAL : 0};
  evaluator_.load_pair(manifold, match.pair.values);
  const std::span<const double> probabilities = step.compute_selection_probabilities(moves.step_index);
  const double remainder = probabilities.back();
  for (std::size_t i = 0; i < indices.size(); ++i) {
    start.probabilities[indices[i]] = probabilities[i];
  }
  start.total_probability = sum_probabilities(start.probabilities, moves.move_indices);
  evaluator_.visit_vertices(manifold, match.pair, evaluator_.get_enclosing_radius(manifold), [&] {
    std::ranges::copy(step.get_current(), step.get_proposed().begin());
    if (!evaluator_.find_proposed_flat()) {
      start.error = HUGE_VAL;
      return;
    }
    const std::span<const double> shifted = step.compute_selection_probabilities(moves.step_index);
    double change = 0;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      change += std::abs(shifted[i] - start.probabilities[indices[i]]);
    }
    start.error = std::max(start.error, change);
  });
  if (match.pair.is_on_diagonal()) {
    const bool can_select_none = matcher_.uses_move_names() ? !start.has_proposals() : remainder > 1e-12;
    start.is_stay = can_select_none ||
                    (match.pieces.empty() && start.error > max_selection_error * start.total_probability) ||
                    std::ranges::any_of(moves.move_indices, [&](std::size_t index) {
                      return start.probabilities[index] > 0 && matcher_.can_stay(match, index);
                    });
  }
  return start;
}

bool StepDistribution::has_integer_draws(const Match& match) const {
  return matcher_
      .widen_integer_errors(match.entry_index, match.pair,
                            [&](std::size_t variable) {
                              // Underflow and overflow give such values in a column of any precision.
                              return std::isnormal(match.pair.values[variable]) &&
                                     std::ranges::any_of(match.pieces, [&](const BranchPiece* piece) {
                                       return piece->manifold.branch != nullptr &&
                                              std::ranges::count(piece->manifold.branch->free_variables, variable) > 0;
                                     });
                            })
      .has_value();
}

void StepDistribution::add_entry(const Match& match, const Start& start) {
  ++coverage_.entry_count;
  coverage_.has_integer_draws = coverage_.has_integer_draws || has_integer_draws(match);
  NamedMoves& moves = named_moves_.at(matcher_.get_move_name(match.entry_index));
  ++moves.entry_count;
  if (coverage_.has_integer_draws ||
      start.error > max_selection_error * sum_probabilities(start.probabilities, moves.alternative_indices)) {
    ++coverage_.unresolved_count;
    return;
  }
  try {
    if (start.has_proposals() && coverage_.limitation.empty()) {
      add_observations(match, start, moves);
    }
  } catch (const Undecidable& error) {
    coverage_.limitation = error.what();
  } catch (const InputError&) {
    // Rounding can reach a null set on which a parameter is invalid. Otherwise it is also invalid at another nearby
    // state.
    RoundedPair shifted{match.pair.values, match.pair.errors};
    for (std::size_t i = 0; i < model_.space.size(); ++i) {
      shifted.values[i] += random_.uniform() * shifted.errors[i];
    }
    for (const std::size_t index : moves.alternative_indices) {
      if (start.probabilities[index] > 0) {
        simulator_.simulate_move({match.entry_index, match.outgoing->flat_index, shifted}, index, proposals_.front());
      }
    }
    ++coverage_.unresolved_count;
  }
}

void StepDistribution::add_observations(const Match& match, const Start& start, const NamedMoves& moves) {
  simulate_proposals(match, start, moves.move_indices);
  add_stay_event(match, start, moves);
  if (match.pair.is_on_diagonal()) {
    return;
  }
  add_exit_event(match, moves);
  add_simulated_stays(match, start, moves);
  if (moves.tested_values.size() == 1 && moves.tested_values.front().ranks) {
    add_selection(match, start, moves, std::nullopt, true);
    add_ranks(match, moves.tested_values.front());
    return;
  }
  const BranchPiece* piece = select_piece(match);
  add_selection(match, start, moves, piece != nullptr ? std::optional{piece->move_index} : std::nullopt, true);
  for (std::size_t i = 0; i < moves.move_indices.size(); ++i) {
    const TestedValues& tested = moves.tested_values[i];
    if (piece == nullptr && start.probabilities[moves.move_indices[i]] > 0) {
      add_unknown_values(match, tested);
    } else if (piece == nullptr || piece->move_index != moves.move_indices[i]) {
      continue;
    } else if (tested.ranks) {
      simulate_proposals(match, start, {piece->move_index});
      add_ranks(match, tested);
    } else {
      add_draws(match, *piece, tested);
    }
  }
}

std::size_t StepDistribution::select_move(const Start& start, const std::vector<std::size_t>& move_indices) {
  if (move_indices.size() == 1) {
    return move_indices.front();
  }
  std::vector<double> weights;
  std::ranges::transform(move_indices, std::back_inserter(weights),
                         [&](std::size_t index) { return start.probabilities[index]; });
  return move_indices[random_.choice(weights)];
}

void StepDistribution::simulate_proposals(const Match& match, const Start& start,
                                          const std::vector<std::size_t>& move_indices) {
  for (SimulatedProposal& proposal : proposals_) {
    simulator_.simulate_move(match.get_start(), select_move(start, move_indices), proposal);
  }
}

/// A step that proposes nothing may be logged as x' = x or omitted, so the probability is an interval.
void StepDistribution::add_stay_event(const Match& match, const Start& start, const NamedMoves& moves) {
  const auto total_count = static_cast<double>(proposals_.size() + 1);
  const auto get_fraction = [&](ProposalKind kind) {
    return static_cast<double>(std::ranges::count(proposals_, kind, &SimulatedProposal::kind)) / total_count;
  };
  const bool is_stay = match.pair.is_on_diagonal();
  const double min_probability = get_fraction(ProposalKind::stay) + (is_stay ? 1 / total_count : 0);
  const double max_probability =
      min_probability + get_fraction(ProposalKind::none) + get_fraction(ProposalKind::unresolved);
  const double remainder = matcher_.uses_move_names() ? 0 : std::max(1 - start.total_probability, 0.0);
  const double error = start.error / start.total_probability;
  coverage_.unresolved_count += get_fraction(ProposalKind::unresolved);
  law_.add_event(match.entry_index, moves.name, match.outgoing->index, "the current state is proposed", is_stay,
                 std::max(min_probability - error, 0.0),
                 std::min(std::lerp(max_probability, 1.0, remainder) + error, 1.0),
                 compute_pooling_bias(is_stay, min_probability * total_count, total_count));
}

/// Given x' != x. The logged event is that no state within the errors of x' is in the support.
void StepDistribution::add_exit_event(const Match& match, const NamedMoves& moves) {
  const std::size_t size = model_.space.size();
  const bool has_left =
      evaluator_.locate_state(std::span{match.pair.values}.subspan(size), std::span{match.pair.errors}.subspan(size), 1)
          .empty();
  double min_count = has_left ? 1 : 0;
  double max_count = min_count;
  double total_count = 1;
  std::vector<double> errors(size);
  for (const SimulatedProposal& proposal : proposals_) {
    if (proposal.kind != ProposalKind::distinct && proposal.kind != ProposalKind::unresolved) {
      continue;
    }
    ++total_count;
    std::ranges::copy(proposal.state, evaluator_.get_evaluator().get_proposed().begin());
    if (proposal.kind == ProposalKind::unresolved) {
      ++max_count;
    } else if (!evaluator_.find_proposed_flat()) {
      ++max_count;
      std::ranges::transform(proposal.errors, errors.begin(), [](double error) { return 3 * error; });
      min_count += evaluator_.locate_state(proposal.state, errors, 1).empty() ? 1 : 0;
    }
  }
  law_.add_event(match.entry_index, moves.name, match.outgoing->index,
                 "the proposed state is outside the target's support", has_left, min_count / total_count,
                 max_count / total_count, compute_pooling_bias(has_left, min_count, total_count));
}

void StepDistribution::add_simulated_stays(const Match& match, const Start& start, const NamedMoves& entry_moves) {
  SimulatedProposal proposal;
  for (;; --remaining_stay_count_) {
    if (remaining_stay_count_ == 0) {
      throw Undecidable{
          "almost all proposals from some logged states are indistinguishable from x' = x; write 17 significant "
          "digits"};
    }
    simulator_.simulate_move(match.get_start(), select_move(start, entry_moves.alternative_indices), proposal);
    if (proposal.kind == ProposalKind::distinct) {
      return;
    }
    const NamedMoves& moves = get_named_moves(proposal.move_index);
    const bool is_resolved = proposal.kind != ProposalKind::unresolved;
    add_selection(match, start, moves, is_resolved ? std::optional{proposal.move_index} : std::nullopt, is_resolved);
    const auto index = static_cast<std::size_t>(std::ranges::find(moves.move_indices, proposal.move_index) -
                                                moves.move_indices.begin());
    const TestedValues& tested = moves.tested_values[std::min(index, moves.tested_values.size() - 1)];
    if (tested.ranks || proposal.kind == ProposalKind::none) {
      continue;
    }
    if (!is_resolved) {
      add_unknown_values(match, tested);
      continue;
    }
    evaluator_.load_pair({match.outgoing->flat_index}, match.pair.values);
    std::ranges::copy(proposal.draws, evaluator_.get_evaluator().get_draws().begin());
    std::vector<double> values;
    transform_draws(model_.moves[proposal.move_index], draw_uniforms(tested.value_count), values);
    std::vector<UniformRange> ranges;
    // A continuous draw that gives x' = x may have underflowed, so that only an interval contains it.
    ranges.reserve(values.size());
    for (const double value : values) {
      ranges.push_back(value > 0 && value < 1 ? UniformRange{value, value} : UniformRange{});
    }
    law_.add_values(tested.group_index, match.entry_index, match.outgoing->index, ranges);
  }
}

/// Selects a piece with its posterior probability, by the Gumbel-max method.
const BranchPiece* StepDistribution::select_piece(const Match& match) {
  const RoundedPair& pair = match.pair;
  const std::size_t size = model_.space.size();
  // The probability of the box of the errors, up to a factor that is common to all pieces.
  const auto compute_box_probability = [&](const std::vector<const BranchPiece*>& pieces) {
    LogNumber sum;
    for (const BranchPiece* piece : pieces) {
      double log_probability = piece->compute_density(pair.values).log();
      for (const std::size_t variable : piece->manifold.branch->free_variables) {
        log_probability += std::log(4 * (pair.errors[variable] + pair.errors[variable - size]));
      }
      sum = sum + LogNumber::from_log(log_probability);
    }
    return sum;
  };
  if (std::ranges::any_of(match.pieces, [](const BranchPiece* piece) { return piece->manifold.branch == nullptr; })) {
    return match.pieces.size() == 1 ? match.pieces.front() : nullptr;
  }
  if (const auto larger_pieces =
          pair.is_rounded ? matcher_.find_larger_pieces(match) : std::vector<const BranchPiece*>{};
      !larger_pieces.empty() &&
      !(random_.uniform() >
        (compute_box_probability(larger_pieces) / compute_box_probability(match.pieces)).to_double())) {
    return nullptr;
  }
  if (match.pieces.size() == 1) {
    return match.pieces.front();
  }
  const BranchPiece* selected = nullptr;
  double min_log_arrival_time = HUGE_VAL;
  std::vector<RoundedPair::Estimate> log_densities;
  for (const BranchPiece* piece : match.pieces) {
    const ProposalBranch& branch = *piece->manifold.branch;
    if (!piece->contains_box(pair.values, pair.errors) ||
        branch.free_variables != match.pieces.front()->manifold.branch->free_variables) {
      return nullptr;
    }
    log_densities.push_back(evaluator_
                                .estimate_values(piece->manifold, pair,
                                                 [&](std::vector<double>& values) {
                                                   values.push_back(branch.log_density.evaluate(
                                                       evaluator_.get_evaluator().get_variables()));
                                                 })
                                .front());
    const double log_arrival_time = std::log(random_.exponential()) - log_densities.back().value;
    if (log_arrival_time < min_log_arrival_time) {
      min_log_arrival_time = log_arrival_time;
      selected = piece;
    }
  }
  // A bound on the total variation of the posterior probabilities within the errors.
  const double max_log_density = std::ranges::max(log_densities, {}, &RoundedPair::Estimate::value).value;
  double error = 0;
  for (const auto& [value, value_error] : log_densities) {
    error += std::exp(value + value_error - max_log_density) - std::exp(value - max_log_density);
  }
  return random_.uniform() > 2 * error ? selected : nullptr;
}

/// Each selection is tested given that one of `moves.alternative_indices` is selected.
void StepDistribution::add_selection(const Match& match, const Start& start, const NamedMoves& moves,
                                     std::optional<std::size_t> move_index, bool is_name_known) {
  const auto add_event = [&](const std::string& name, const std::string& event, std::optional<bool> has_occurred,
                             double probability, double total) {
    // An unknown outcome is recorded as 0, with an expectation that allows 1 too.
    if (probability > 0 && probability < total) {
      law_.add_event(match.entry_index, name, match.outgoing->index, event, has_occurred.value_or(false),
                     (probability - 2 * start.error) / total - (has_occurred ? 0 : 1),
                     (probability + 2 * start.error) / total);
    }
  };
  const double total = sum_probabilities(start.probabilities, moves.alternative_indices);
  for (const auto& [name, other] : named_moves_) {
    if (std::ranges::count(moves.alternative_indices, other.move_indices.front()) > 0) {
      add_event(name, "this move is chosen", is_name_known ? std::optional{name == moves.name} : std::nullopt,
                sum_probabilities(start.probabilities, other.move_indices), total);
    }
  }
  for (std::size_t i = 0; i < moves.move_indices.size() && moves.tested_values.size() > 1; ++i) {
    const std::size_t index = moves.move_indices[i];
    add_event(moves.name, format_move(model_, index) + " is chosen",
              move_index ? std::optional{move_index == index} : std::nullopt, start.probabilities[index],
              sum_probabilities(start.probabilities, moves.move_indices));
  }
}

void StepDistribution::add_unknown_values(const Match& match, const TestedValues& tested) {
  law_.add_values(tested.group_index, match.entry_index, match.outgoing->index,
                  std::vector<UniformRange>(tested.value_count));
}

std::vector<double> StepDistribution::draw_uniforms(std::size_t count) {
  std::vector<double> uniforms(count);
  std::ranges::generate(uniforms, [&] { return random_.uniform(); });
  return uniforms;
}

void StepDistribution::transform_draws(const StepMove& move, std::span<const double> uniforms,
                                       std::vector<double>& values) {
  StepEvaluator<double>& step = evaluator_.get_evaluator();
  for (std::size_t i = 0; i < move.draws.size(); ++i) {
    try {
      values.push_back(compute_draw_cdf(move.draws[i].distribution, step.evaluate_parameters(move.draws[i]),
                                        step.get_draws()[i], uniforms[i]));
    } catch (const InputError&) {  // an earlier draw is outside its support by a rounding error
      values.push_back(std::nan(""));
    }
  }
}

void StepDistribution::add_draws(const Match& match, const BranchPiece& piece, const TestedValues& tested) {
  if (piece.manifold.branch == nullptr) {
    add_unknown_values(match, tested);
    return;
  }
  StepEvaluator<double>& step = evaluator_.get_evaluator();
  const std::vector<double> uniforms = draw_uniforms(tested.value_count);
  const auto evaluate = [&](std::vector<double>& values) {
    std::ranges::transform(piece.manifold.branch->draws, step.get_draws().begin(),
                           [&](const auto& draw) { return draw->evaluate(step.get_variables()); });
    transform_draws(*piece.move, uniforms, values);
  };
  std::vector<UniformRange> ranges;
  for (const auto& [value, error] : evaluator_.estimate_values(piece.manifold, match.pair, evaluate)) {
    ranges.push_back({std::fmax(value - error, 0), std::fmin(value + error, 1)});
  }
  law_.add_values(tested.group_index, match.entry_index, match.outgoing->index, ranges);
}

void StepDistribution::add_ranks(const Match& match, const TestedValues& tested) {
  coverage_.has_ranks = true;
  std::vector<const SimulatedProposal*> proposals;
  for (const SimulatedProposal& proposal : proposals_) {
    if (proposal.kind == ProposalKind::distinct || proposal.kind == ProposalKind::unresolved) {
      proposals.push_back(&proposal);
    }
  }
  law_.add_values(tested.group_index, match.entry_index, match.outgoing->index,
                  tested.ranks->compute_ranks(match.pair, proposals, random_));
}

Verdict StepDistribution::make_verdict() const {
  ProposalLaw::Coverage coverage = coverage_;
  if (const std::size_t total_count = matcher_.get_log().entries.size();
      coverage.limitation.empty() && 2 * coverage.entry_count < total_count) {
    coverage.limitation =
        fmt::format("only {} of {} proposals are possible under the model and start in the target's support",
                    coverage.entry_count, total_count);
  }
  for (const auto& [name, moves] : named_moves_) {
    if (moves.entry_count > 0) {
      coverage.min_move_count = std::min(coverage.min_move_count.value_or(moves.entry_count), moves.entry_count);
    }
  }
  return law_.make_verdict(matcher_, coverage);
}

}  // namespace hastings
