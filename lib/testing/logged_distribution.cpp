#include "logged_distribution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hastings {
namespace {

/// The rounding error of a sum of probabilities.
constexpr double probability_epsilon = 1e-12;

/// A bound on the total change of `probabilities` within the rounding errors of the free coordinates of x.
double compute_probability_error(const ProposalMatcher::Match& match, const std::vector<double>& probabilities) {
  const std::vector<IndexedPiece>& pieces = match.outgoing->pieces;
  double error = 0;
  for (std::size_t i = 0; i < match.pair.values.size() / 2 && match.pair.is_rounded && !pieces.empty(); ++i) {
    const auto compute_change = [&](double direction) {
      const std::vector<double> shifted = match.pair.shift_coordinate(i, direction);
      double change = 0;
      for (std::size_t k = 0; k < pieces.size(); ++k) {
        change += std::abs(pieces[k].compute_probability(shifted) - probabilities[k]);
      }
      return change;
    };
    if (match.pair.errors[i] > 0 && pieces.front().cell.region.get_flat().is_free(i)) {
      error += std::max(compute_change(-1), compute_change(1));
    }
  }
  return std::fmin(error, 1);
}

}  // namespace

LoggedDistribution::Start LoggedDistribution::evaluate_start(const Match& match) const {
  Start start;
  double stay_probability = 0;
  for (const IndexedPiece& piece : match.outgoing->pieces) {
    const double probability = start.probabilities.emplace_back(piece.compute_probability(match.pair.values));
    if (matcher_.is_move_of_entry(piece.move->name, match.entry_index)) {
      start.total_probability += probability;
      stay_probability += piece.is_on_diagonal() ? probability : 0;
    }
  }
  start.error = compute_probability_error(match, start.probabilities);
  const double total = start.total_probability;
  const bool uses_names = matcher_.uses_move_names();
  const double remainder = uses_names ? (total > 0 ? 0 : 1) : std::max(0.0, 1 - total);
  start.min_stay_probability = matcher_.get_proposal_index().has_implicit_diagonal()
                                   ? stay_probability + remainder
                                   : stay_probability / std::max(total, probability_epsilon);
  start.max_stay_probability =
      std::max(start.min_stay_probability, uses_names ? remainder : stay_probability + remainder);
  // If a boundary is within the rounding error of x, the move may have no proposal on its other side.
  const bool can_stay =
      start.max_stay_probability > probability_epsilon || (match.pieces.empty() && start.error > total / 100);
  start.is_stay = can_stay && match.pair.is_on_diagonal();
  return start;
}

void LoggedDistribution::add_entry(const Match& logged_match, const Start& start) {
  ++coverage_.entry_count;
  const auto is_continuous = [&](std::size_t variable) {
    return std::ranges::any_of(logged_match.outgoing->pieces, [&](const IndexedPiece& piece) {
      return piece.cell.region.get_flat().is_free(variable) &&
             matcher_.is_move_of_entry(piece.move->name, logged_match.entry_index);
    });
  };
  std::optional<Match> widened_match;
  if (auto pair = matcher_.widen_integer_errors(logged_match.entry_index, logged_match.pair, is_continuous)) {
    widened_match.emplace(logged_match).pair = *std::move(pair);
  }
  const Match& match = widened_match ? *widened_match : logged_match;
  coverage_.has_integer_draws = coverage_.has_integer_draws || widened_match.has_value();
  if (start.max_stay_probability > probability_epsilon) {
    add_stay_event(match, start);
  }
  add_move_selection(match, start);
  if (!start.is_stay) {
    add_draw(match, start);
  }
}

void LoggedDistribution::add_stay_event(const Match& match, const Start& start) {
  const RoundedPair diagonal = match.pair.project_to_diagonal();
  double unresolved_probability = 0;
  for (const std::size_t i : match.outgoing->regions.find_regions(diagonal.values, diagonal.errors)) {
    const IndexedPiece& piece = match.outgoing->pieces[i];
    unresolved_probability +=
        matcher_.is_move_of_entry(piece.move->name, match.entry_index) ? diagonal.compute_box_probability(piece) : 0;
  }
  const double total = std::max(start.total_probability, probability_epsilon);
  coverage_.unresolved_count += std::min(unresolved_probability / total, 1.0);
  law_.add_event(match.entry_index, matcher_.get_move_name(match.entry_index), match.outgoing->flat_index,
                 "the current state is proposed", start.is_stay,
                 std::max(start.min_stay_probability - start.error / total, 0.0),
                 std::min(start.max_stay_probability + (unresolved_probability + start.error) / total, 1.0));
}

/// For a partial log, the probabilities are conditional on the logged moves. A sweep has no random selection of moves.
void LoggedDistribution::add_move_selection(const Match& match, const Start& start) {
  if (!matcher_.uses_move_names() || matcher_.is_sweep() || start.total_probability == 0) {
    return;
  }
  std::map<std::string, double> probabilities;
  double total = 0;
  for (std::size_t i = 0; i < start.probabilities.size(); ++i) {
    const std::string& name = match.outgoing->pieces[i].move->name;
    if (start.probabilities[i] > 0 && (!options_.is_partial || matcher_.is_move_logged(name))) {
      probabilities[name] += start.probabilities[i];
      total += start.probabilities[i];
    }
  }
  for (const auto& [name, probability] : probabilities) {
    law_.add_event(match.entry_index, name, match.outgoing->flat_index, "this move is chosen",
                   name == matcher_.get_move_name(match.entry_index),
                   std::max((probability - start.error) / total, 0.0),
                   std::min((probability + start.error) / total, 1.0));
  }
}

/// Where pieces overlap, one is selected with its posterior probability, and treated as the logged piece.
void LoggedDistribution::add_draw(const Match& match, const Start& start) {
  const std::vector<IndexedPiece>& pieces = match.outgoing->pieces;
  std::vector<double> probabilities = start.probabilities;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    probabilities[i] *=
        matcher_.is_move_of_entry(pieces[i].move->name, match.entry_index) && !pieces[i].is_on_diagonal() ? 1 : 0;
  }
  std::optional<std::size_t> selected_index;
  double min_log_arrival_time = std::numeric_limits<double>::infinity();
  for (const IndexedPiece* piece : match.pieces) {
    const auto index = static_cast<std::size_t>(piece - pieces.data());
    const double log_arrival_time = std::log(random_.exponential()) - piece->compute_density(match.pair.values).log();
    if (probabilities[index] > 0 && (!selected_index || log_arrival_time < min_log_arrival_time)) {
      min_log_arrival_time = log_arrival_time;
      selected_index = index;
    }
  }
  if (!selected_index) {
    return;
  }
  const double total = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
  std::ranges::transform(probabilities, probabilities.begin(), [&](double value) { return value / total; });
  std::vector<double> cdf_values = pieces[*selected_index].compute_cdf_values(match.pair.values);
  // The tests allow at least twice this error for each proposal, so 1/2 covers any outcome.
  const double error =
      std::min(match.pair.compute_cdf_error(pieces[*selected_index], cdf_values) + start.error / total / 2, 0.5);
  law_.add_draw(match.entry_index, matcher_.get_move_name(match.entry_index),
                {*match.outgoing, std::move(probabilities), *selected_index, std::move(cdf_values), error},
                random_.uniform());
}

}  // namespace hastings
