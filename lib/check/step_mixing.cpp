#include "step_mixing.hpp"

#include <fmt/format.h>

#include <boost/pending/disjoint_sets.hpp>

#include "geometry/notation.hpp"

namespace hastings {
namespace {

/// The proposals that have a reverse move, and so a positive probability of acceptance.
struct AcceptedMoves {
  /// As in DerivedFactor.
  std::vector<std::vector<std::int64_t>> strata;
  std::vector<std::pair<std::size_t, std::size_t>> stratum_edges{};
  std::set<std::size_t> changed_coordinates{};
  std::set<std::size_t> redrawn_coordinates{};
  /// Whether each step may redraw some coordinates, and so need not move the others.
  bool redraws_in_each_step = true;
};

/// Throws Undecidable if they are not all known.
AcceptedMoves collect_accepted_moves(const StepModel& model) {
  const auto& strata = model.get_derived_factor(0).strata;
  AcceptedMoves moves{{strata.begin(), strata.end()}};
  const auto integer_count = std::ssize(model.finite_coordinates);
  const auto find_stratum = [&](const DerivedFactor::Key& key, std::ptrdiff_t side) {
    std::vector<std::int64_t> stratum{*(key.begin() + side)};
    std::copy_n(key.begin() + 2 + side * integer_count, integer_count, std::back_inserter(stratum));
    return static_cast<std::size_t>(std::ranges::lower_bound(moves.strata, stratum) - moves.strata.begin());
  };
  for (std::size_t i = 0; i < model.steps.size(); ++i) {
    const DerivedFactor& factor = model.get_derived_factor(i);
    if (factor.is_symmetric || factor.is_truncated) {
      throw Undecidable{"the transitions are not listed"};
    }
    bool has_redraw = false;
    for (const auto& [key, classes] : factor.classes) {
      for (const FactorClass& candidate : classes) {
        const std::vector<std::size_t>& coordinates = candidate.changed_coordinates;
        if (candidate.has_reverse) {
          moves.stratum_edges.emplace_back(find_stratum(key, 0), find_stratum(key, 1));
          moves.changed_coordinates.insert(coordinates.begin(), coordinates.end());
        }
        if (candidate.redraws_coordinates) {
          moves.redrawn_coordinates.insert(coordinates.begin(), coordinates.end());
          has_redraw = true;
        }
      }
    }
    moves.redraws_in_each_step = moves.redraws_in_each_step && has_redraw;
  }
  return moves;
}

std::string describe_stratum(const StepModel& model, const std::vector<std::int64_t>& stratum) {
  std::vector<std::string> items;
  for (std::size_t i = 0; i < model.finite_coordinates.size(); ++i) {
    const Coordinate& coordinate = model.space.get_coordinate(model.finite_coordinates[i]);
    items.push_back(coordinate.name + " = " + format_coordinate_value(coordinate, stratum[i + 1]));
  }
  if (model.flats.size() > 1) {
    const Location& location = model.flats[static_cast<std::size_t>(stratum[0])].pieces.front().location;
    items.push_back(fmt::format("the piece of dimension {} ({})",
                                model.flats[static_cast<std::size_t>(stratum[0])].free_coordinates.size(),
                                location.to_string()));
  }
  return fmt::to_string(fmt::join(items, " on "));
}

std::optional<Verdict> refute_irreducibility(const StepModel& model, const AcceptedMoves& moves) {
  boost::disjoint_sets_with_storage<> components{moves.strata.size()};
  for (const auto& [from, to] : moves.stratum_edges) {
    components.union_set(from, to);
  }
  // With symbols, two strata may have mass only for different values.
  for (std::size_t i = 1; model.symbols.empty() && i < moves.strata.size(); ++i) {
    if (components.find_set(i) != components.find_set(std::size_t{0})) {
      return Verdict::make_refuted(fmt::format("from {} the chain never reaches {}",
                                               describe_stratum(model, moves.strata[0]),
                                               describe_stratum(model, moves.strata[i])));
    }
  }
  for (std::size_t i = 0; model.flats.size() == 1 && i < model.flats[0].free_coordinates.size(); ++i) {
    if (const std::size_t index = model.flats[0].free_coordinates[i]; !moves.changed_coordinates.contains(index)) {
      return Verdict::make_refuted("no accepted move changes " + model.space.get_names()[index]);
    }
  }
  return std::nullopt;
}

}  // namespace

MixingResult check_step_mixing(const StepModel& model, bool has_correct_factors) {
  const Verdict unknown =
      Verdict::make_undecided("not decided for this model; `sample` gives R-hat and effective sizes");
  const Rule::Kind rule = model.rule.kind;
  if (!has_correct_factors || (rule != Rule::Kind::metropolis && rule != Rule::Kind::barker)) {
    return {unknown, unknown};
  }
  try {
    const AcceptedMoves moves = collect_accepted_moves(model);
    if (const std::optional<Verdict> refutation = refute_irreducibility(model, moves)) {
      return {*refutation, unknown};
    }
    // Redrawing each coordinate in turn gives a positive density on the whole support.
    if (moves.strata.size() == 1 && model.flats.size() == 1 && moves.redraws_in_each_step &&
        model.facts.has_positive_factors &&
        moves.redrawn_coordinates.size() == model.flats[0].free_coordinates.size()) {
      return {Verdict::make_proved(), Verdict::make_proved()};
    }
  } catch (const Undecidable&) {
    return {unknown, unknown};
  }
  return {unknown, unknown};
}

}  // namespace hastings
