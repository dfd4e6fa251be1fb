#include "branch_matcher.hpp"

#include <fmt/format.h>

namespace hastings {
namespace {

/// The move indices of each step. A step that a sweep repeats occurs once.
std::vector<std::vector<std::size_t>> list_distinct_steps(const StepModel& model) {
  std::vector<std::vector<std::size_t>> steps;
  for (const StepModel::Step& step : model.steps) {
    if (std::ranges::count(steps, step.move_indices) == 0) {
      steps.push_back(step.move_indices);
    }
  }
  return steps;
}

std::vector<std::string> list_step_move_names(const StepModel& model) {
  std::vector<std::string> names;
  for (const StepModel::Step& step : model.steps) {
    std::ranges::transform(step.move_indices, std::back_inserter(names),
                           [&](std::size_t index) { return model.moves[index].name; });
  }
  return names;
}

}  // namespace

LogNumber BranchPiece::compute_density(std::span<const double> pair) const {
  evaluator->load_pair(manifold, pair);
  return LogNumber::from_log(manifold.branch != nullptr
                                 ? manifold.branch->log_density.evaluate(evaluator->get_evaluator().get_variables())
                                 : std::nan(""));
}

bool BranchPiece::contains_box(std::span<const double> pair, std::span<const double> errors) const {
  bool result = manifold.branch != nullptr;
  if (result && !manifold.branch->conditions.empty()) {
    evaluator->visit_vertices(manifold, {{pair.begin(), pair.end()}, {errors.begin(), errors.end()}},
                              evaluator->get_enclosing_radius(manifold), [&] {
                                result = result && are_satisfied(manifold.branch->conditions,
                                                                 evaluator->get_evaluator().get_variables());
                              });
  }
  return result;
}

bool BranchPiece::needs_factor(std::span<const double> pair) const {
  evaluator->load_pair(manifold, pair);
  StepEvaluator<double>& step = evaluator->get_evaluator();
  return !std::ranges::equal(step.get_current(), step.get_proposed()) && evaluator->find_proposed_flat();
}

BranchMatcher::BranchMatcher(const Model& model, const ProposalLog& log, const AuditOptions& options)
    : LoggedPairs{log, options, model.step_model->space, list_step_move_names(*model.step_model),
                  list_distinct_steps(*model.step_model).size() > 1},
      model_{model},
      state_size_{get_space().size()},
      evaluator_{get_step_model()},
      simulator_{get_step_model(), *this, 3},
      inverses_(get_step_model().moves.size()) {
  // Each move is inverted separately, so that one without an inverse does not affect the others.
  for (const std::vector<std::size_t>& step : list_distinct_steps(get_step_model())) {
    for (const std::size_t move_index : step) {
      Inverse& inverse = inverses_[move_index];
      inverse.model = copy_step_model(get_step_model(), {{"", {move_index}}});
      try {
        inverse.branches = &inverse.model->get_proposal_branches(0);
      } catch (const Undecidable& error) {
        inverse.error_message = error.what();
      }
    }
  }
}

std::vector<std::vector<const StepMove*>> BranchMatcher::list_steps() const {
  std::vector<std::vector<const StepMove*>> steps;
  for (const std::vector<std::size_t>& step : list_distinct_steps(get_step_model())) {
    std::ranges::transform(step, std::back_inserter(steps.emplace_back()),
                           [&](std::size_t index) { return &get_step_model().moves[index]; });
  }
  return steps;
}

/// The errors of x do not depend on x', so that they select entries without bias.
RoundedPair BranchMatcher::read_step_pair(std::size_t entry_index) const {
  RoundedPair pair = read_pair(entry_index);
  for (std::size_t i = 0; i < state_size_; ++i) {
    pair.errors[i] = get_space().get_coordinate(i).is_finite()
                         ? 0
                         : compute_error(entry_index, i, pair.values[i], std::abs(pair.values[i]));
  }
  return pair;
}

const BranchMatcher::Outgoing& BranchMatcher::get_outgoing(const RoundedEvaluator::FlatPoint& point) {
  const std::vector<std::int64_t>& integers = evaluator_.get_evaluator().get_integers(point.values);
  std::vector<std::int64_t> key = integers;
  key.push_back(static_cast<std::int64_t>(point.flat_index));
  const auto [entry, is_new] = outgoing_.try_emplace(std::move(key), Outgoing{outgoing_.size(), point.flat_index, {}});
  Outgoing& outgoing = entry->second;
  for (std::size_t i = 0; i < inverses_.size() && is_new; ++i) {
    const auto add_piece = [&](const ProposalBranch* branch) {
      outgoing.pieces.push_back({&get_step_model().moves[i], i, {point.flat_index, branch}, &evaluator_});
    };
    if (inverses_[i].model) {
      add_piece(nullptr);
    }
    for (const ProposalBranch& branch :
         inverses_[i].branches != nullptr ? std::span{*inverses_[i].branches} : std::span<const ProposalBranch>{}) {
      if (branch.flat_index == point.flat_index && branch.integers == integers) {
        add_piece(&branch);
      }
    }
  }
  return outgoing;
}

bool BranchMatcher::is_in_branch(const RoundedPair& pair, const BranchPiece& piece) {
  const ProposalBranch& branch = *piece.manifold.branch;
  const std::vector<double>& variables = evaluator_.get_evaluator().get_variables();
  const auto is_near_value = [&](std::size_t variable, double value, double error) {
    return !(std::abs(value - pair.values[variable]) > pair.errors[variable] + error);
  };
  evaluator_.load_pair(piece.manifold, pair.values);
  bool has_near_values = true;
  for (const auto& [variable, value] : branch.assignments) {
    const bool is_near = std::abs(variables[variable] - pair.values[variable]) <= pair.errors[variable];
    if (!is_near && get_space().get_coordinate(variable - state_size_).is_finite()) {
      return false;
    }
    has_near_values = has_near_values && is_near;
  }
  if (has_near_values && are_satisfied(branch.conditions, variables) &&
      branch.log_density.evaluate(variables) > -HUGE_VAL) {
    return true;
  }
  // Each condition, and then the positivity of the density, must hold at some point near the pair.
  std::vector<bool> can_hold(branch.conditions.size() + 1);
  const auto test_conditions = [&] {
    for (std::size_t i = 0; i < branch.conditions.size(); ++i) {
      can_hold[i] = can_hold[i] || branch.conditions[i].is_satisfied(variables);
    }
    can_hold.back() = can_hold.back() || branch.log_density.evaluate(variables) > -HUGE_VAL;
  };
  test_conditions();
  const auto is_violated = [&] { return std::find(can_hold.begin(), can_hold.end(), false) != can_hold.end(); };
  for (const double radius : {evaluator_.get_enclosing_radius(piece.manifold), 0.9}) {
    if (is_violated()) {
      evaluator_.visit_vertices(piece.manifold, pair, radius, test_conditions);
    }
  }
  if (is_violated()) {
    return false;
  }
  const auto estimates = evaluator_.estimate_values(piece.manifold, pair, [&](std::vector<double>& values) {
    std::ranges::transform(branch.assignments, std::back_inserter(values),
                           [&](const VariableAssignment& assignment) { return variables[assignment.variable]; });
  });
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    if (!is_near_value(branch.assignments[i].variable, estimates[i].value, estimates[i].error)) {
      return false;
    }
  }
  return true;
}

bool BranchMatcher::is_in_set(const RoundedPair& pair, std::size_t move_index) {
  std::unique_ptr<ProposalIndex>& index = inverses_[move_index].set_index;
  if (!index) {
    index = std::make_unique<ProposalIndex>(
        Model{.space = get_space(), .proposal = get_step_model().moves[move_index].set_move->kernel});
  }
  const OutgoingProposals& outgoing =
      index->find_proposals(std::span{pair.values}.first(state_size_), std::span{pair.errors}.first(state_size_));
  return !outgoing.regions.find_regions(pair.values, pair.errors).empty();
}

bool BranchMatcher::search_proposal(const Match& match, std::size_t move_index,
                                    const std::function<bool(std::span<const double>)>& predicate) {
  // Repeated failures shorten the search, so that a log with many impossible entries takes linear time with a small
  // constant.
  std::size_t& failure_count = inverses_[move_index].failed_search_count;
  const bool is_found =
      simulator_.find_proposal(match.get_start(), move_index, 100 + 50'000 / (1 + failure_count), predicate);
  failure_count += is_found ? 0U : 1U;
  return is_found;
}

bool BranchMatcher::can_stay(const Match& match, std::size_t move_index) {
  try {
    return search_proposal(match, move_index, [&](std::span<const double> pair) {
      return std::ranges::equal(pair.first(state_size_), pair.subspan(state_size_));
    });
  } catch (const Undecidable&) {  // the set move cannot be drawn
    return is_in_set(match.pair, move_index);
  }
}

/// The branches omit non-finite proposals, and those of a set move outside a declared range.
bool BranchMatcher::is_possible_without_branch(const Match& match, const BranchPiece& piece) {
  const RoundedPair& pair = match.pair;
  const StepMove& move = *piece.move;
  const Inverse& inverse = inverses_[piece.move_index];
  const auto is_outside_range = [&](std::size_t i) {
    const Coordinate& coordinate = get_space().get_coordinate(i);
    const double value = pair.values[state_size_ + i];
    return value < static_cast<double>(coordinate.first) || value > static_cast<double>(coordinate.last);
  };
  const bool is_finite = are_finite(pair.values);
  if (is_finite && inverse.branches != nullptr &&
      !(move.set_move && std::ranges::any_of(get_step_model().finite_coordinates, is_outside_range))) {
    return false;
  }
  const std::vector<double>& variables = evaluator_.get_evaluator().get_variables();
  bool is_selectable = false;
  const auto test_selection = [&] {
    is_selectable = is_selectable || (are_satisfied(move.from, variables) && move.probability.evaluate(variables) > 0);
  };
  evaluator_.load_pair(piece.manifold, pair.values);
  test_selection();
  evaluator_.visit_vertices(piece.manifold, pair, evaluator_.get_enclosing_radius(piece.manifold), test_selection);
  if (!is_selectable || move.set_move) {
    return is_selectable && is_finite && is_in_set(pair, piece.move_index);
  }
  if (!is_finite) {
    return search_proposal(match, piece.move_index, std::not_fn(are_finite));
  }
  for (std::size_t i = 0; i < state_size_; ++i) {
    const std::size_t variable = state_size_ + i;
    if (std::ranges::count(move.assignments, variable, &VariableAssignment::variable) == 0 &&
        std::abs(pair.values[variable] - get_log().entries[match.entry_index].from[i]) >
            pair.errors[i] + pair.errors[variable]) {
      return false;
    }
  }
  if (get_support_limitation().empty()) {
    set_support_limitation(fmt::format("the support of the move {} is unknown, since it has no derived inverse: {}",
                                       move.format_label(), inverse.error_message));
  }
  return true;
}

std::vector<const BranchPiece*> BranchMatcher::find_pieces(const Match& match, std::size_t min_dimension) {
  std::vector<const BranchPiece*> pieces;
  std::size_t dimension = are_finite(match.pair.values) ? state_size_ : 0;
  for (const BranchPiece& piece : match.outgoing->pieces) {
    if (piece.manifold.branch != nullptr && min_dimension <= piece.get_dimension() &&
        piece.get_dimension() <= dimension && is_move_of_entry(piece.move->name, match.entry_index) &&
        are_finite(match.pair.values) && is_in_branch(match.pair, piece)) {
      pieces.push_back(&piece);
      dimension = piece.get_dimension();
    }
  }
  std::erase_if(pieces, [&](const BranchPiece* piece) { return piece->get_dimension() > dimension; });
  return pieces;
}

BranchMatcher::Match BranchMatcher::make_match(std::size_t entry_index, RoundedPair pair,
                                               const RoundedEvaluator::FlatPoint& point) {
  for (const std::size_t i : get_step_model().flats[point.flat_index].free_coordinates) {
    pair.errors[i] += std::abs(point.values[i] - pair.values[i]);
  }
  std::ranges::copy(point.values, pair.values.begin());
  Match match{entry_index, std::move(pair), &get_outgoing(point), {}, point.is_shifted};
  match.pieces = find_pieces(match, 0);
  for (const BranchPiece& piece : match.outgoing->pieces) {
    if (piece.manifold.branch == nullptr && is_move_of_entry(piece.move->name, entry_index) &&
        is_possible_without_branch(match, piece)) {
      match.pieces.push_back(&piece);
    }
  }
  // No branch projects x' onto its flat.
  if (!match.pieces.empty() && match.pieces.front()->manifold.branch == nullptr) {
    const std::span<double> proposed = std::span{match.pair.values}.subspan(state_size_);
    for (const auto& located :
         evaluator_.locate_state(proposed, std::span{match.pair.errors}.subspan(state_size_), 1)) {
      std::ranges::copy(located.is_shifted ? std::span<const double>{proposed} : located.values, proposed.begin());
    }
  }
  return match;
}

BranchMatcher::Match BranchMatcher::match_entry(std::size_t entry_index) {
  RoundedPair pair = read_step_pair(entry_index);
  const std::size_t flat_count = get_step_model().flats.size();
  record_rounding(pair, [&](auto state, auto errors) {
    return flat_count > 1 ? evaluator_.locate_state(state, errors, flat_count).size() : 0;
  });
  const auto points =
      evaluator_.locate_state(std::span{pair.values}.first(state_size_), std::span{pair.errors}.first(state_size_), 1);
  return points.empty() ? Match{entry_index, std::move(pair)}
                        : make_match(entry_index, std::move(pair), points.front());
}

std::vector<const BranchPiece*> BranchMatcher::find_larger_pieces(const Match& match) {
  return match.pieces.empty() ? match.pieces : find_pieces(match, match.pieces.front()->get_dimension() + 1);
}

std::vector<BranchMatcher::Match> BranchMatcher::find_coincidences(const Match& match) {
  std::vector<Match> result;
  if (!match.pair.is_rounded) {
    return result;
  }
  const RoundedPair pair = read_step_pair(match.entry_index);
  for (const auto& point :
       evaluator_.locate_state(std::span{pair.values}.first(state_size_), std::span{pair.errors}.first(state_size_),
                               get_step_model().flats.size())) {
    for (Match candidate = make_match(match.entry_index, pair, point); !candidate.pieces.empty();
         candidate.pieces = find_larger_pieces(candidate)) {
      if (candidate.pieces != match.pieces) {
        result.push_back(candidate);
      }
    }
  }
  return result;
}

bool BranchMatcher::is_supported_unrounded(const Match& match) {
  return std::ranges::any_of(match.pieces, [&](const BranchPiece* piece) {
    evaluator_.load_pair(piece->manifold, match.pair.values);
    const ProposalBranch* branch = piece->manifold.branch;
    const std::vector<double>& variables = evaluator_.get_evaluator().get_variables();
    return branch == nullptr || (are_satisfied(branch->conditions, variables) &&
                                 std::ranges::all_of(branch->assignments, [&](const VariableAssignment& assignment) {
                                   const double value = match.pair.values[assignment.variable];
                                   return std::abs(variables[assignment.variable] - value) <=
                                          AuditOptions::default_tolerance * std::abs(value);
                                 }));
  });
}

bool BranchMatcher::can_leave_support(const Match& match) {
  return std::ranges::any_of(match.pieces, [&](const BranchPiece* piece) {
    RoundedEvaluator& evaluator = *piece->evaluator;
    bool result = !piece->needs_factor(match.pair.values);
    evaluator.visit_vertices(piece->manifold, match.pair, evaluator.get_enclosing_radius(piece->manifold),
                             [&] { result = result || !evaluator.find_proposed_flat(); });
    return result;
  });
}

}  // namespace hastings
