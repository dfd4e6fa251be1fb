#include "rule_validation.hpp"

#include "exact/parallel.hpp"
#include "exact/work_budget.hpp"
#include "geometry/notation.hpp"
#include "measure/evaluator.hpp"
#include "pair_formula.hpp"

namespace hastings {
namespace {

/// Calls `validate_cell` on the values of `function` wherever `proposals` has mass. Atoms with a value in [0, 1] are
/// skipped.
void validate_on_support(const JointMeasure& proposals, const Function& function,
                         const std::function<void(const Cell&)>& validate_cell) {
  Evaluator evaluator{function};
  const AtomTable& atoms = proposals.get_pieces().atoms;
  evaluator.for_each_atom(atoms, [&](const Atom& atom, const RankedValue& function_value) {
    if (!function_value.value.is_constant() || function_value.value.get_constant() < 0 ||
        function_value.value.get_constant() > 1) {
      validate_cell({Region::from_point(atoms.get_point(atom)), function_value.value});
    }
  });
  for (const Cell& cell : proposals.get_pieces().cells) {
    evaluator.for_each_part(cell.region, Resolution::make_almost_everywhere(cell.region.get_flat()),
                            [&](const Region& region, const RankedValue& function_value) {
                              validate_cell({region, select_if_zero(cell.value, 0, function_value.value)});
                              return true;
                            });
  }
}

void validate_probability(const Space& pair_space, const Cell& cell) {
  validate_non_negative(pair_space, cell);
  const SignSearchResult excess = find_sign({cell.region, cell.value - 1}, Sign::positive);
  if (excess.occurrence) {
    throw InputError{"must be at most 1, got " + cell.value(excess.occurrence->point).get_constant().to_string() +
                     " at " + format_point(pair_space, excess.occurrence->point)};
  }
  if (!excess.is_decided) {
    throw Undecidable{"could not prove that it is at most 1 on " + describe_region(pair_space, cell.region)};
  }
}

/// Throws InputError at the first of `atoms` where `factor` is negative or undefined.
void validate_atom_factors(const Space& pair_space, const AtomTable& atoms, const Expression& factor) {
  if (factor.is_constant() && factor.to_value().get_constant().get_sign() >= 0) {
    return;
  }
  charge_work(atoms.get_atoms().size(), 30);
  run_block_tasks(BlockPartition{atoms.get_atoms().size()}, [&] {
    return [&, formula = PairFormula{factor, *atoms.get_points()}](const IndexBlock& block) mutable {
      for_each_batch(block.select_elements(atoms.get_atoms()), [&](std::span<const Atom> batch) {
        const std::span<const Fraction> values = formula.evaluate_batch(batch);
        for (std::size_t i = 0; i < batch.size(); ++i) {
          if (values[i].is_non_negative()) {
            continue;
          }
          if (const Value value = formula.evaluate_exactly(batch[i]);
              !value.is_constant() || value.get_constant() < 0) {
            validate_non_negative(pair_space, {Region::from_point(atoms.get_point(batch[i])), value});
          }
        }
      });
    };
  });
}

Pieces restrict_destinations(const Pieces& pair_pieces, const Measure& target) {
  if (pair_pieces.cells.empty() && target.get_pieces().cells.empty()) {
    const AtomTable masses = align_to_points(target.get_pieces().atoms, pair_pieces.atoms.get_points());
    return {restrict_to_support(pair_pieces.atoms, &Atom::to, masses).remove_zeros(), {}};
  }
  const auto select_in_support = [](const RankedValue& density, const RankedValue& target_density) {
    return select_if_zero(target_density.value, 0, density.value);
  };
  return sum_pieces(reweight_pieces(pair_pieces, target.get_density().apply_to_proposed(), select_in_support));
}

}  // namespace

void validate_rule(const Measure& target, const Rule& rule, const Transitions& part,
                   const std::vector<Function>& parameters, const Function& acceptance) {
  const Space pair_space = target.space().pairs();
  const std::string key{Rule::get_parameter_key(rule.kind)};
  Move single_part_move;
  single_part_move.parts = {part};
  const JointMeasure proposal_flow = compute_proposal_flow_in_support(target, single_part_move);
  // The rules divide by their parameters, and assume that they are positive.
  for (const Function& parameter : rule.kind == Rule::Kind::custom ? std::vector<Function>{} : parameters) {
    run_with_location(rule.location, key, [&] {
      validate_on_support(proposal_flow, parameter, [&](const Cell& cell) { validate_non_negative(pair_space, cell); });
    });
  }
  run_with_location(rule.location, key + ": the acceptance probability", [&] {
    validate_on_support(proposal_flow, acceptance, [&](const Cell& cell) { validate_probability(pair_space, cell); });
  });
}

JointMeasure compute_proposal_flow_in_support(const Measure& target, const Move& move) {
  const JointMeasure proposal_flow = flow(make_lebesgue_on_support(target), move);
  const Space& pair_space = proposal_flow.space();
  JointMeasure restricted_flow{pair_space, restrict_destinations(proposal_flow.get_pieces(), target)};
  if (move.factor) {
    run_with_location(move.factor_location, "factor", [&] {
      const Function factor{pair_space, *move.factor};
      const Pieces& pieces = restricted_flow.get_pieces();
      validate_atom_factors(pair_space, pieces.atoms, *move.factor);
      validate_on_support({pair_space, {AtomTable{pair_space}, pieces.cells}}, factor,
                          [&](const Cell& cell) { validate_non_negative(pair_space, cell); });
    });
  }
  return restricted_flow;
}

}  // namespace hastings
