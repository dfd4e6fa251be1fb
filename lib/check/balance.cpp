#include <algorithm>
#include <hastings/check/balance.hpp>
#include <hastings/check/comparison.hpp>
#include <hastings/detail/geometry/integrate.hpp>
#include <limits>
#include <map>

#include "absolute_errors.hpp"
#include "circulation.hpp"
#include "drift.hpp"
#include "finite_flows.hpp"
#include "finite_imbalance.hpp"
#include "float_balance.hpp"
#include "measure/evaluator.hpp"
#include "tolerance.hpp"

namespace hastings {
namespace {

/// On a high-dimensional flat, a single overlay fragments many cells. Comparing each cell with its neighbours is then
/// cheaper.
bool is_overlay_expensive(const std::vector<Cell>& cells) {
  constexpr std::size_t max_cells_per_flat = 16;
  std::map<Flat, std::size_t> cell_counts;
  return std::ranges::any_of(cells, [&](const Cell& cell) {
    return cell.region.get_dimension() > 3 && ++cell_counts[cell.region.get_flat()] > max_cells_per_flat;
  });
}

/// Whether `flow` and `reverse_flow` have the same formula on each cell of `flow`, and so, by symmetry, everywhere.
bool are_cells_balanced(const JointMeasure& flow, const JointMeasure& reverse_flow) {
  Evaluator equality_evaluator{
      {{flow.get_density(), reverse_flow.get_density()}, [](std::span<const RankedValue> values) {
         return RankedValue{values[0].rank == values[1].rank && values[0].value == values[1].value ? 1 : 0, 0};
       }}};
  return std::ranges::all_of(flow.get_pieces().cells, [&](const Cell& cell) {
    return equality_evaluator.for_each_part(
        cell.region, Resolution::make_almost_everywhere(cell.region.get_flat()),
        [](const Region& /*unused*/, const RankedValue& indicator_value) { return !indicator_value.value.is_zero(); });
  });
}

Pieces compute_net_flow(const JointMeasure& flow) {
  const JointMeasure reverse_flow = transpose(flow);
  Pieces net_flow = add_scaled_pieces(flow.get_pieces(), -1, reverse_flow.get_pieces());
  if (is_overlay_expensive(net_flow.cells) && are_cells_balanced(flow, reverse_flow)) {
    net_flow.cells.clear();
  }
  return sum_pieces(std::move(net_flow));
}

/// Returns the mass of the positive part of `net_flow`. It is reported as an extent, which requires only low precision.
Amount compute_positive_mass(const Pieces& net_flow) {
  constexpr double evaluation_count = 5e5;
  const Pieces excess = map_values(net_flow, [](const Value& value) { return max(value, 0); });
  return excess.atoms.compute_total() + integrate_cells(excess.cells, evaluation_count);
}

/// The positive atoms that exceed `capacity`.
AtomTable filter_excess(const AtomTable& atoms, const AtomTable& capacity) {
  const std::vector<PointId> point_ids = capacity.get_points()->find_points(*atoms.get_points());
  return atoms.map_values([&](const Atom& atom) {
    const Rational* max_value = capacity.find_value(point_ids[atom.from], point_ids[atom.to]);
    return atom.value.get_sign() < 0 || (max_value != nullptr && atom.value <= *max_value) ? Rational{} : atom.value;
  });
}

bool is_composable(const Sweep& sweep) {
  return sweep.steps.size() == 1 ||
         std::ranges::all_of(sweep.steps, [](const Sweep::Step& step) { return is_finite(step.kernel); });
}

/// Returns `rounding`, unless it has no errors and `kernel` or `target` was given in floating point.
Rounding select_rounding(const Kernel& kernel, const Measure& target, const Rounding& rounding) {
  if (rounding.target || rounding.kernel || get_flow_error(kernel, target) == 0) {
    return rounding;
  }
  return make_float_rounding(kernel, target, target, rounding.max_tolerance);
}

/// Whether the functions of finite_imbalance.hpp apply, so that no flow is needed to explain a failure.
bool is_exact_and_finite(const Kernel& kernel, const Measure& target, const Rounding& rounding) {
  return !rounding.target && !rounding.kernel && rounding.inputs.empty() && has_only_stored_atoms(kernel, target);
}

/// Returns nullopt if `kernel` leaves `target` invariant.
std::optional<DeferredVerdict> refute_finite_invariance(const Kernel& kernel, const Measure& target) {
  const std::optional<Point> source = find_first_net_source(kernel, target);
  if (!source) {
    return std::nullopt;
  }
  const Space state_space = get_common_space(target.space(), kernel.get_state_space());
  PiecesBuilder drift{state_space};
  drift.add_atom(*source, 1);
  return DeferredVerdict{
      check_exact_drift(state_space, std::move(drift).build_pieces()),
      [kernel, target] { return Amount{compute_total_net_outflow(kernel, target)} / target.total_mass(); },
      Verdict::MassKind::step_total_variation};
}

}  // namespace

void DeferredVerdict::copy_mass_to(Verdict& destination) const {
  if (compute_mass) {
    destination.set_mass(compute_mass(), mass_kind);
  }
}

Verdict DeferredVerdict::compute_verdict_with_mass() const {
  Verdict result = verdict;
  copy_mass_to(result);
  return result;
}

JointMeasure BalanceChecker::get_flow() const {
  return is_balanced_ || is_exact_and_finite(kernel_, target_, rounding_) ? hastings::flow(target_, kernel_) : flow_;
}

BalanceChecker::BalanceChecker(const Kernel& kernel, const Measure& target, const Rounding& rounding)
    : kernel_{kernel},
      target_{target},
      rounding_{select_rounding(kernel, target, rounding)},
      is_balanced_{are_atoms_balanced(kernel, target)},
      flow_{is_balanced_                                     ? JointMeasure{Measure{kernel.get_pair_space()}}
            : is_exact_and_finite(kernel, target, rounding_) ? find_first_unbalanced_flow(kernel, target)
                                                             : hastings::flow(target, kernel)},
      net_flow_{compute_net_flow(flow_)} {
  if ((rounding_.target || rounding_.kernel) && !net_flow_.empty()) {
    net_flow_tolerance_ = compute_net_flow_tolerance(kernel, target, flow_.get_pieces().atoms, rounding_);
  }
}

Verdict BalanceChecker::make_balanced_verdict(bool is_exact) const {
  if (is_exact && std::ranges::all_of(rounding_.inputs, &RoundedInput::has_exact_interpretation)) {
    return Verdict::make_proved();
  }
  return rounding_.inputs.empty() ? Verdict::make_proved().weaken_evidence(Evidence::tolerance)
                                  : check_tolerance(kernel_, target_, rounding_);
}

Verdict BalanceChecker::check_reversibility() const { return decide_reversibility().compute_verdict_with_mass(); }
Verdict BalanceChecker::check_invariance() const { return decide_invariance().compute_verdict_with_mass(); }

DeferredVerdict BalanceChecker::decide_reversibility() const {
  SignSearch search{flow_.space(), Sign::positive};
  net_flow_tolerance_
      ? search.search_pieces(Pieces{filter_excess(net_flow_.atoms, *net_flow_tolerance_), net_flow_.cells})
      : search.search_pieces(net_flow_);
  Verdict verdict = search.make_verdict("the flow exceeds the reverse flow");
  if (verdict.holds()) {
    return {make_balanced_verdict(!net_flow_tolerance_)};
  }
  if (const std::optional<Rounding> widened_rounding = add_absolute_errors(kernel_, target_, rounding_)) {
    return BalanceChecker{kernel_, target_, *widened_rounding}.decide_reversibility();
  }
  if (verdict.fails()) {
    const Witness& witness = verdict.witness();
    const RankedValue reverse_density = Evaluator{transpose(flow_).get_density()}.evaluate_at(witness.point);
    const RankedValue forward_density = Evaluator{flow_.get_density()}.evaluate_at(witness.point);
    if (reverse_density.rank > witness.get_region().get_dimension()) {
      verdict.set_mismatch(
          {Verdict::Mismatch::Quantity::flow_ratio, std::numeric_limits<double>::infinity(), Rational{1}});
    } else if (const Value ratio = forward_density.value / reverse_density.value;
               forward_density.rank == reverse_density.rank && has_sign(ratio - 1, Sign::positive)) {
      verdict.set_mismatch({Verdict::Mismatch::Quantity::flow_ratio, ratio.get_constant(), Rational{1}});
    }
  }
  if (net_flow_tolerance_) {
    verdict.weaken_evidence(Evidence::tolerance);
  }
  if (!verdict.fails()) {
    return {verdict};
  }
  if (is_exact_and_finite(kernel_, target_, rounding_)) {
    return {verdict,
            [kernel = kernel_, target = target_] {
              return Amount{compute_one_way_flow(kernel, target)} / target.total_mass();
            },
            Verdict::MassKind::one_way_flow};
  }
  return {verdict,
          [target = target_, net_flow = net_flow_] {
            const Amount target_mass = target.total_mass();
            return target_mass.is_finite() ? clamp_probability(compute_positive_mass(net_flow) / target_mass)
                                           : Amount::make_unknown();
          },
          Verdict::MassKind::one_way_flow};
}

DeferredVerdict BalanceChecker::decide_invariance() const {
  if (!is_balanced_ && is_exact_and_finite(kernel_, target_, rounding_)) {
    return refute_finite_invariance(kernel_, target_).value_or(DeferredVerdict{make_balanced_verdict(true)});
  }
  if (net_flow_tolerance_ && net_flow_.cells.empty()) {
    if (net_flow_.atoms.compute_first_marginal().empty()) {
      return {make_balanced_verdict(true)};
    }
    const std::optional<UnbalancedCut> cut = filter_excess(net_flow_.atoms, *net_flow_tolerance_).empty()
                                                 ? std::nullopt
                                                 : find_unbalanced_cut(net_flow_.atoms, *net_flow_tolerance_);
    if (!cut) {
      return {make_balanced_verdict(false)};
    }
    if (const std::optional<Rounding> widened_rounding = add_absolute_errors(kernel_, target_, rounding_)) {
      return BalanceChecker{kernel_, target_, *widened_rounding}.decide_invariance();
    }
    DeferredVerdict result = check_zero_drift(flow_.space(), net_flow_, target_);
    result.verdict.set_witness({flow_.space().get_state_space(), std::nullopt, cut->boundary_state})
        .set_reason(describe_unbalanced_set(cut->state_count, true))
        .weaken_evidence(Evidence::tolerance);
    return result;
  }
  if (net_flow_.empty() || (!net_flow_.cells.empty() && check_vanishing(flow_.space(), net_flow_, "").holds())) {
    return {make_balanced_verdict(true)};
  }
  DeferredVerdict result = check_zero_drift(flow_.space(), net_flow_, target_);
  if (net_flow_tolerance_) {
    result.verdict.weaken_evidence(Evidence::tolerance);
  }
  return result;
}

Verdict is_reversible(const Kernel& kernel, const Measure& target) {
  return decide_reversibility(kernel, target, Rounding::default_max_tolerance);
}
Verdict is_invariant(const Kernel& kernel, const Measure& target) {
  return decide_invariance(kernel, target, Rounding::default_max_tolerance);
}

std::vector<BalanceChecker> make_step_balances(const Sweep& sweep, const Measure& target) {
  std::vector<BalanceChecker> balances;
  balances.reserve(sweep.steps.size());
  for (const Sweep::Step& step : sweep.steps) {
    balances.emplace_back(step.kernel, target);
  }
  return balances;
}

Verdict is_invariant(const Sweep& sweep, const Measure& target) {
  return is_invariant(sweep, target, make_step_balances(sweep, target));
}

Verdict is_invariant(const Sweep& sweep, const Measure& target, std::span<const BalanceChecker> step_balances) {
  return decide_sweep_invariance(sweep, target, step_balances).compute_verdict_with_mass();
}

DeferredVerdict decide_sweep_invariance(const Sweep& sweep, const Measure& target,
                                        std::span<const BalanceChecker> step_balances) {
  if (step_balances.size() == 1) {
    return step_balances.front().decide_invariance();
  }
  std::vector<Verdict> verdicts;
  for (const BalanceChecker& balance : step_balances) {
    if (verdicts.emplace_back(balance.decide_invariance().verdict).fails()) {
      break;
    }
  }
  const auto weakest_verdict = std::ranges::min_element(verdicts, [](const Verdict& a, const Verdict& b) {
    return a.holds() && b.holds() ? !a.is_exact() && b.is_exact() : is_worse(a, b);
  });
  if (weakest_verdict == verdicts.end() || weakest_verdict->holds()) {
    return {weakest_verdict == verdicts.end() ? Verdict::make_proved() : *weakest_verdict};
  }
  const std::string& step_name = sweep.steps[static_cast<std::size_t>(weakest_verdict - verdicts.begin())].name;
  const std::string step_problem =
      quote_text(step_name) + (weakest_verdict->fails() ? " does not leave the target invariant"
                                                        : " is not known to leave the target invariant");
  try {
    const Measure target_image = step(target, sweep);
    Verdict verdict = are_equal(target_image, target);
    if (!verdict.fails()) {
      return {verdict};
    }
    verdict.set_reason("one sweep changes the target, since " + step_problem).set_move({step_name});
    return {verdict, [target_image, target] { return total_variation(target_image, target) / target.total_mass(); },
            Verdict::MassKind::sweep_total_variation};
  } catch (const Undecidable&) {
    return {Verdict::make_undecided(
        step_problem + "; a later move might restore invariance, and the sweep cannot be composed exactly")};
  }
}

Verdict is_reversible(const Sweep& sweep, const Measure& target) {
  return is_reversible(sweep, target,
                       is_composable(sweep) ? std::vector<BalanceChecker>{} : make_step_balances(sweep, target));
}

Verdict is_reversible(const Sweep& sweep, const Measure& target, std::span<const BalanceChecker> step_balances) {
  const std::vector<Sweep::Step>& steps = sweep.steps;
  if (is_composable(sweep)) {
    return is_reversible(sweep.compose_steps(), target);
  }
  for (std::size_t i = 0; 2 * i < steps.size(); ++i) {
    if (!agree_almost_everywhere(steps[i].kernel, steps[steps.size() - 1 - i].kernel, target).holds() ||
        !step_balances[i].decide_reversibility().verdict.holds()) {
      return Verdict::make_undecided(
          "a sweep is not required to be reversible, and this one cannot be composed exactly");
    }
  }
  return Verdict::make_proved();
}

}  // namespace hastings
