#include "prover/invariance.hpp"

#include "prover/balance.hpp"
#include "prover/chart.hpp"
#include "prover/stages.hpp"
#include "prover/workspace.hpp"

namespace hastings::prover {
namespace {

/// Draws of these indices stand for the current coordinates while those are solved for.
constexpr std::size_t first_coordinate_draw_index = 1'000'000;

/// `term` as a density on its draws and its next state, which is renamed as the current one. Empty unless the outputs
/// determine the current coordinates, given the draws.
std::optional<std::vector<FlowTerm>> compute_inflow(FlowTerm term) {
  Images to_unknowns;
  Images to_current;
  term.draws.clear();
  term.calls.clear();
  term.draw_values.clear();
  for (const auto& [index, output] : term.outputs) {
    const Atom* current = intern_variable(Variable::Role::current, index);
    const Atom* unknown =
        *term.draws.insert(intern_variable(Variable::Role::draw, first_coordinate_draw_index + index)).first;
    to_unknowns.emplace(current, Form{unknown});
    to_current.emplace(intern_variable(Variable::Role::next, index), Form{current});
  }
  std::vector<FlowTerm> branches = term.rename_variables(to_unknowns) ? change_to_chart(term) : std::vector<FlowTerm>{};
  if (std::ranges::any_of(branches, [](const FlowTerm& branch) { return !branch.latent_centers.empty(); })) {
    return std::nullopt;
  }
  std::erase_if(branches, [&](FlowTerm& branch) { return !branch.rename_variables(to_current); });
  return branches;
}

/// Global balance, for each value of the draws that are not integrated out. It covers lifted and deterministic steps.
bool has_equal_inflow_and_outflow(const Trace& trace, ConstantTolerance& tolerance) {
  std::map<std::pair<Stratum, std::vector<std::size_t>>, std::vector<SignedTerm>> sums;
  for (const Path& path : trace.paths) {
    for (const FlowTerm& term : trace.is_staying(path) ? std::vector<FlowTerm>{} : build_flow_terms(trace, path)) {
      const std::optional<std::vector<FlowTerm>> inflow =
          term.from_count == term.to_count ? compute_inflow(term) : std::nullopt;
      if (!inflow) {
        return false;
      }
      std::vector<std::size_t> draw_ids;
      std::ranges::transform(term.draws, std::back_inserter(draw_ids), &Atom::id);
      sums[{term.from, draw_ids}].push_back({-1, term.region.get_guards(), term.get_log_weight()});
      for (const FlowTerm& branch : *inflow) {
        sums[{term.to, draw_ids}].push_back({1, branch.region.get_guards(), branch.get_log_weight()});
      }
    }
  }
  return std::ranges::none_of(sums, [&](const auto& sum) {
    return find_uncancelled_cell(sum.second, trace.charts[sum.first.first.component].get_support(), tolerance)
        .has_value();
  });
}

bool prove_part(const Trace& trace, ConstantTolerance& tolerance) {
  return prove_invariance(trace, tolerance) || prove_balance(trace, tolerance).is_proved();
}

bool prove_stages(const Trace& trace, ConstantTolerance& tolerance) {
  // A threshold belongs to the proposal before it, unless it is a stage by itself, as in a heat-bath sweep.
  for (const bool counts_thresholds : {false, true}) {
    for (Cut cut{1, counts_thresholds}; splits_any_path(trace, cut); ++cut.draw_count) {
      std::optional<Stages> stages;
      const auto prove_first_stage = [&] {
        stages = split_stages(trace, cut, tolerance);
        return stages && (prove_balance(stages->first, tolerance).is_proved() ||
                          has_equal_inflow_and_outflow(stages->first, tolerance));
      };
      // A longer first stage rarely helps, and trying each would take exponential time.
      if (try_attempt(prove_first_stage)) {
        return prove_part(stages->remainder, tolerance);
      }
    }
  }
  return false;
}

}  // namespace

bool prove_invariance(const Trace& trace, ConstantTolerance& tolerance) {
  if (!trace.has_piecewise_density) {
    if (prove_stages(trace, tolerance)) {
      return true;
    }
    if (const std::vector<Trace> components = split_mixture(trace);
        !components.empty() &&
        std::ranges::all_of(components, [&](const Trace& component) { return prove_part(component, tolerance); })) {
      return true;
    }
  }
  return try_attempt([&] { return has_equal_inflow_and_outflow(trace, tolerance); });
}

}  // namespace hastings::prover
