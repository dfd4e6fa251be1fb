// The identity of factor.hpp is a sum over the moves, so it holds if it holds for each group of any partition of them.
// A group that fails by itself only suggests where to look: each counterexample is confirmed with all moves.
#include "local_balance.hpp"

#include <algorithm>
#include <hastings/check/factor.hpp>
#include <hastings/kernel/hastings_kernel.hpp>

#include "exact/work_budget.hpp"
#include "geometry/projection.hpp"
#include "local_support.hpp"
#include "pair_comparison.hpp"

namespace hastings {
namespace {

constexpr const char* no_local_proof_reason = "no proof or counterexample was found on the moves' own coordinates";

/// A fold's blocks agree with the whole move only within its start bounds.
bool is_split_exact(const DescribedMove& move, const Measure& target) {
  const std::optional<Box>& bounds = move.get_start_bounds();
  if (!move.get_description().fold || !bounds) {
    return true;
  }
  return for_each_piece(target.get_pieces(), [&](const Cell& cell) {
    for (std::size_t i = 0; i < bounds->size(); ++i) {
      if (compute_closed_hull((*bounds)[i], cell.region.compute_enclosure(i)) != (*bounds)[i]) {
        return false;
      }
    }
    return true;
  });
}

/// While a block stays, the others may move, so its factor counts on the diagonal too.
bool has_unit_diagonal_factor(const Space& space, const Move& block) {
  const Pieces densities = block.build_unrestricted_densities();
  const Region diagonal = make_diagonal_region(space.pairs());
  const auto is_valid_atom = [&](const Atom& atom) {
    return atom.from != atom.to || block.factor.value()(densities.atoms.get_point(atom)) == 1;
  };
  return std::ranges::all_of(densities.atoms.get_atoms(), is_valid_atom) &&
         std::ranges::all_of(densities.cells, [&](const Cell& cell) {
           const std::optional<Region> staying_pairs =
               cell.region.intersect_with(diagonal, 0, Resolution::make_per_state(cell.region.get_flat()));
           return !staying_pairs || restrict_to_region(*staying_pairs, block.factor.value()) == 1;
         });
}

/// The work of `attempt` can be exponential in the number of real `coordinates`. An error proves nothing, since a
/// projection of the support has pairs that the target does not.
bool try_within_budget(const Space& space, const CoordinateSet& coordinates, const std::function<bool()>& attempt) {
  const bool is_bounded = has_many_real_coordinates(Subspace{space, coordinates}.get_space());
  bool is_successful = false;
  try {
    return run_within_budget(is_bounded ? work_per_second / 4 : HUGE_VAL, [&] { is_successful = attempt(); }) &&
           is_successful;
  } catch (const InputError&) {
    return false;
  } catch (const Undecidable&) {
    return false;
  }
}

class LocalFactorChecker {
 public:
  LocalFactorChecker(const DescribedProposal& proposal, const Measure& target, const SupportProjector& projector,
                     Rule::Kind rule)
      : proposal_{proposal}, target_{target}, space_{target.space()}, projector_{projector}, rule_{rule} {}

  BalanceVerdicts check_moves() && {
    std::map<std::string, std::vector<const DescribedMove*>> groups;
    for (const auto& move : proposal_.get_descriptions()) {
      if (!faults_.factor && !prove_product(*move)) {
        groups[collect_written_coordinates(space_, move->get_description()).to_string()].push_back(move.get());
      }
    }
    bool is_proved = !faults_.factor;
    for (const auto& group : groups) {
      const std::vector<const DescribedMove*>& moves = group.second;
      if (!faults_.balance && !prove_group(moves)) {
        is_proved = false;
        try_within_budget(space_, ~CoordinateSet{}, [&] {
          return std::ranges::any_of(moves, [&](const DescribedMove* move) { return search_proposals(*move); });
        });
      }
    }
    const Verdict verdict = is_proved ? Verdict::make_proved() : Verdict::make_undecided(no_local_proof_reason);
    return {faults_.factor.value_or(verdict), faults_.balance.value_or(verdict)};
  }

 private:
  static constexpr std::size_t max_attempt_count = 12;

  /// A move that is its own reverse is correct if each of its independent blocks is.
  bool prove_product(const DescribedMove& move) {
    const MoveDescription& description = move.get_description();
    const std::vector<MoveBlock> blocks = split_into_blocks(space_, description, move.get_start_bounds());
    return blocks.size() > 1 && projector_.has_independent_coordinates(collect_used_coordinates(space_, description)) &&
           std::ranges::all_of(blocks, [&](const MoveBlock& block) {
             return try_within_budget(space_, block.subspace.get_coordinates(), [&] {
               const Move block_move = block.build_move();
               return check_sections(projector_.project_support(block.subspace.get_coordinates()), {block_move},
                                     &move) &&
                      has_unit_diagonal_factor(block.subspace.get_space(), block_move);
             });
           });
  }

  bool prove_group(const std::vector<const DescribedMove*>& moves) {
    CoordinateSet coordinates;
    for (const DescribedMove* move : moves) {
      coordinates |= collect_used_coordinates(space_, move->get_description());
    }
    if (coordinates.none()) {
      return true;
    }
    return try_within_budget(space_, coordinates, [&] {
      const LocalSupports supports = projector_.project_support(coordinates);
      std::vector<Move> local_moves;
      local_moves.reserve(moves.size());
      for (const DescribedMove* move : moves) {
        local_moves.push_back(
            supports.subspace.is_whole_space()
                ? move->get_move()
                : MoveBlock{supports.subspace, move->get_description(), move->get_start_bounds()}.build_move());
      }
      return check_sections(supports, std::move(local_moves), nullptr);
    });
  }

  /// If `local_moves` is one block of `product`, a counterexample also needs a draw from the other blocks.
  bool check_sections(const LocalSupports& supports, std::vector<Move> local_moves, const DescribedMove* product) {
    const Kernel local_proposal{supports.subspace.get_space(), std::move(local_moves)};
    for (const LocalSupports::Section& section : supports.sections) {
      const Verdict verdict = FactorChecker{local_proposal, section.support}.check_factors();
      for (std::size_t attempt = 0; verdict.fails() && !faults_.balance && attempt < max_attempt_count; ++attempt) {
        const Witness& witness = verdict.witness();
        Point pair(2 * space_.size());
        supports.subspace.assign_entries(
            attempt == 0 ? witness.point : find_simple_point(witness.get_region(), attempt), pair);
        search_extensions(supports.subspace.get_coordinates(), section.outer_states, product, attempt, pair);
      }
      if (!verdict.holds()) {
        return false;
      }
    }
    return supports.is_sufficient;
  }

  /// Tries pairs that agree with `pair` on `fixed_coordinates`.
  void search_extensions(const CoordinateSet& fixed_coordinates, const std::optional<Region>& outer_states,
                         const DescribedMove* product, std::size_t attempt, const Point& pair) {
    constexpr std::size_t max_piece_count = 8;
    const std::span<const Rational> state = std::span{pair}.first(space_.size());
    const std::span<const Rational> proposed_state = std::span{pair}.last(space_.size());
    std::vector<Constraint> equations = make_point_equations(state);
    std::erase_if(equations,
                  [&](const Constraint& equation) { return !fixed_coordinates[equation.get_last_term().variable]; });
    const Region fixed_states = Region::make_whole_space(space_.size()).intersect_with(equations).value();
    std::size_t piece_count = 0;
    const auto search_piece = [&](const Region& piece) {
      const std::optional<Region> states = piece.intersect_with(fixed_states);
      if (!states) {
        return true;
      }
      const std::optional<Region> staying_states =
          states->intersect_with(fix_coordinates(piece, fixed_coordinates, proposed_state));
      Point candidate = find_simple_point(staying_states.value_or(*states), attempt);
      for (std::size_t i = 0; i < space_.size(); ++i) {
        candidate.push_back(fixed_coordinates[i] ? proposed_state[i] : Rational{candidate[i]});
      }
      if (product == nullptr || densities_.complete_proposal(*product, fixed_coordinates, piece, attempt, candidate)) {
        compare_flows(candidate);
      }
      return !faults_.balance && ++piece_count < max_piece_count;
    };
    if (outer_states) {
      search_piece(*outer_states);
    } else {
      target_.get_table()->for_each_candidate(
          fixed_states, 0, {}, [&](const Cell& cell, const Flat& /*flat*/) { return search_piece(cell.region); });
    }
  }

  /// Tries proposals of `move` from pseudo-random states. Returns whether balance is refuted.
  bool search_proposals(const DescribedMove& move) {
    for (std::size_t attempt = 1; !faults_.balance && attempt <= max_attempt_count; ++attempt) {
      search_extensions({}, std::nullopt, &move, attempt, Point(2 * space_.size()));
    }
    return faults_.balance.has_value();
  }

  void compare_flows(const Point& pair) {
    // Both verdicts then come from one pair, and so name the same cause.
    if (PairFaults faults = find_pair_faults(proposal_, target_, rule_, pair, densities_);
        faults.balance || !faults_.factor) {
      faults_ = std::move(faults);
    }
  }

  const DescribedProposal& proposal_;
  const Measure& target_;
  Space space_;
  const SupportProjector& projector_;
  Rule::Kind rule_;
  MoveDensities densities_{space_};
  PairFaults faults_;
};

}  // namespace

BalanceVerdicts check_balance_locally(const Sweep& proposals, const Measure& target, Rule::Kind rule) {
  const Verdict undecided_verdict = Verdict::make_undecided(no_local_proof_reason);
  BalanceVerdicts result{Verdict::make_proved(), Verdict::make_proved()};
  const SupportProjector projector{target};
  for (const Sweep::Step& step : proposals.steps) {
    if (!has_coded_factors(step.kernel) || result.factor.fails()) {
      continue;
    }
    const DescribedProposal* proposal = step.kernel.get_description();
    const auto [factor, balance] =
        proposal != nullptr && std::ranges::all_of(proposal->get_descriptions(),
                                                   [&](const auto& move) { return is_split_exact(*move, target); })
            ? LocalFactorChecker{*proposal, target, projector, rule}.check_moves()
            : BalanceVerdicts{undecided_verdict, undecided_verdict};
    result = {is_worse(factor, result.factor) ? factor : result.factor,
              is_worse(balance, result.balance) ? balance : result.balance};
  }
  return {result.factor, is_balancing_rule(rule) ? result.balance : undecided_verdict};
}

}  // namespace hastings
