// The identity that proves coded factors correct. The diagnosis of a failure is in factor_diagnosis.cpp.
#include <algorithm>
#include <hastings/check/factor.hpp>
#include <hastings/kernel/hastings_kernel.hpp>
#include <map>

#include "exact/parallel.hpp"
#include "exact/work_budget.hpp"
#include "factor_fault.hpp"
#include "kernel/pair_formula.hpp"
#include "measure/evaluator.hpp"
#include "measure/table_sum.hpp"

namespace hastings {
namespace {

/// Finds the first pair of states, with the smaller one first, at which the atoms of the moves violate the identity.
class UnbalancedPairSearch {
 public:
  /// `flows` has a summand for each of `moves`.
  UnbalancedPairSearch(const TableSum& flows, std::span<const Move> moves) : flows_{flows}, moves_{moves} {}

  std::optional<Atom> find_first_pair() {
    for (std::size_t move_index = 0; move_index < moves_.size(); ++move_index) {
      const AtomTable& table = flows_.get_summands()[move_index];
      charge_work(table.get_atoms().size(), 40);
      run_block_tasks(BlockPartition{table.get_atoms().size()}, [&] {
        return [&, lookup = ReverseLookup{flows_}, factor = make_factor(move_index)](const IndexBlock& block) mutable {
          for_each_batch(block.select_elements(table.get_atoms()),
                         [&](std::span<const Atom> batch) { search_batch(batch, factor, lookup); });
        };
      });
    }
    const std::optional<std::uint64_t> key = min_key_.get_value();
    return key ? std::optional{Atom{static_cast<PointId>(*key >> 32U), static_cast<PointId>(*key), {}}} : std::nullopt;
  }

 private:
  static std::uint64_t get_pair_key(const Atom& atom) {
    return get_sort_key(std::min(atom.from, atom.to), std::max(atom.from, atom.to));
  }
  [[nodiscard]] PairFormula make_factor(std::size_t move_index) const {
    return {moves_[move_index].factor.value(), *flows_.get_points()};
  }

  /// A pair balances if each of its atoms has the factor of the summed moves. Only the others are examined.
  void search_batch(std::span<const Atom> batch, PairFormula& factor, ReverseLookup& lookup) {
    const auto precedes_witness = [&](const Atom& atom) { return min_key_.exceeds(get_pair_key(atom)); };
    if (std::ranges::none_of(batch, precedes_witness)) {
      return;
    }
    const std::span<const Fraction> factors = factor.evaluate_batch(batch);
    const std::span<const Rational* const> reverses = lookup.find_reverses(batch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Atom& atom = batch[i];
      const Rational& total = flows_.get_total(atom);
      if (factors[i] * Fraction{total} == Fraction{*reverses[i]} || !precedes_witness(atom) ||
          factor.evaluate_exactly(atom) * total == *reverses[i] || is_pair_balanced(atom)) {
        continue;
      }
      min_key_.add_value(get_pair_key(atom));
    }
  }

  /// For each f > 0, the reverse moves coded 1/f are subtracted from f times the moves coded f.
  [[nodiscard]] bool is_pair_balanced(const Atom& pair) const {
    std::map<Rational, Rational> sums_by_factor;
    for (std::size_t move_index = 0; move_index < moves_.size(); ++move_index) {
      for (const bool is_forward : {true, false}) {
        const Atom atom = is_forward ? Atom{pair.from, pair.to, {}} : Atom{pair.to, pair.from, {}};
        const Rational* mass = flows_.get_summands()[move_index].find_value(atom.from, atom.to);
        const Rational f = mass == nullptr ? 0
                                           : evaluate_at_pair(moves_[move_index].factor.value(), *flows_.get_points(),
                                                              atom.from, atom.to)
                                                 .get_constant();
        if (!f.is_zero()) {
          sums_by_factor[is_forward ? f : 1 / f] += is_forward ? f * *mass : -*mass;
        }
      }
    }
    return std::ranges::all_of(sums_by_factor, [](const auto& entry) { return entry.second.is_zero(); });
  }

  const TableSum& flows_;
  std::span<const Move> moves_;
  ConcurrentMinimum min_key_;
};

}  // namespace

FactorChecker::FactorChecker(const Kernel& proposal, const Measure& target)
    : proposal_{proposal}, target_{target.with_space(proposal.get_state_space())} {
  if (!has_coded_factors(proposal)) {
    throw InputError{"the moves have no coded factors to check"};
  }
  for (const Move& move : proposal.get_moves()) {
    proposal_flows_.push_back(compute_proposal_flow_in_support(target_, move));
  }
}

std::optional<Witness> FactorChecker::find_unbalanced_atom() const {
  std::vector<AtomTable> tables;
  tables.reserve(proposal_flows_.size());
  for (const JointMeasure& proposal_flow : proposal_flows_) {
    tables.push_back(proposal_flow.get_pieces().atoms);
  }
  const Space pair_space = target_.space().pairs();
  const TableSum flows{pair_space, std::move(tables)};
  const std::optional<Atom> pair = UnbalancedPairSearch{flows, proposal_.get_moves()}.find_first_pair();
  if (!pair) {
    return std::nullopt;
  }
  return Witness{.space = pair_space, .point = flows.get_disjoint_tables().front().get_point(*pair)};
}

Verdict FactorChecker::check_factors() const {
  const Space pair_space = target_.space().pairs();
  SignSearch search{pair_space, Sign::non_zero};
  if (const std::optional<Witness> atom_witness = find_unbalanced_atom()) {
    search.search_cell({atom_witness->get_region(), 1});
  } else {
    const Value t{Affine::make_variable(pair_space.size())};
    std::vector<Cell> terms;
    for (std::size_t move_index = 0; move_index < proposal_flows_.size(); ++move_index) {
      for (const Cell& cell : proposal_flows_[move_index].get_pieces().cells) {
        const Cell factor_cell{cell.region,
                               restrict_to_region(cell.region, proposal_.get_moves()[move_index].factor.value())};
        for (const Cell& forward_cell :
             split_at_branches(factor_cell, Resolution::make_almost_everywhere(cell.region.get_flat()))) {
          const Cell reverse_cell = transpose_density({forward_cell.region, cell.value});
          const Value f = forward_cell.value;
          const Value reverse_f = restrict_to_region(reverse_cell.region, f, pair_space.get_state_size());
          terms.push_back({forward_cell.region, select_if_zero(cell.value, 0, cell.value * f / (1 + t * f))});
          terms.push_back({reverse_cell.region,
                           select_if_zero(reverse_cell.value, 0, -reverse_cell.value * reverse_f / (t + reverse_f))});
        }
      }
    }
    for_each_summed_cell(std::move(terms), [&](const Cell& cell) {
      return search.search_cell(
          {cell.region, cell.value.map_leaves([](const Value& leaf) { return leaf.is_zero() ? 0 : 1; })});
    });
  }
  Verdict verdict = search.make_verdict(incorrect_factor_reason);
  if (verdict.fails()) {
    diagnose_incorrect_factor(verdict, proposal_, proposal_flows_, target_, WitnessPolicy::allow_transpose);
  }
  return verdict;
}

void FactorChecker::add_diagnosis(Verdict& verdict) const {
  diagnose_incorrect_factor(verdict, proposal_, proposal_flows_, target_, WitnessPolicy::keep);
}

bool FactorChecker::has_transition_at(const Verdict::MoveId& move, const Point& state) const {
  const Region state_region = Region::from_point(state);
  const auto is_incident_cell = [&](const Cell& cell) {
    return cell.region.intersect_with(state_region) || cell.region.intersect_with(state_region, state.size());
  };
  for (std::size_t move_index = 0; move_index < proposal_flows_.size(); ++move_index) {
    const Move& candidate = proposal_.get_moves()[move_index];
    if (move != Verdict::MoveId{candidate.name, candidate.location}) {
      continue;
    }
    const Pieces& pieces = proposal_flows_[move_index].get_pieces();
    const PointId state_id = pieces.atoms.get_points()->find_point(state);
    const auto is_incident_atom = [&](const Atom& atom) { return atom.from == state_id || atom.to == state_id; };
    if (std::ranges::any_of(pieces.atoms.get_atoms(), is_incident_atom) ||
        std::ranges::any_of(pieces.cells, is_incident_cell)) {
      return true;
    }
  }
  return false;
}

Verdict has_right_factors(const Kernel& proposal, const Measure& target) {
  return FactorChecker{proposal, target}.check_factors();
}

}  // namespace hastings
