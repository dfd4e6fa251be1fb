#include <algorithm>
#include <hastings/check/balance.hpp>
#include <hastings/check/mixing.hpp>
#include <map>

#include "cell_graph.hpp"
#include "exact/formula_format.hpp"
#include "geometry/notation.hpp"
#include "geometry/projection.hpp"
#include "kernel/reachable.hpp"
#include "staying.hpp"

namespace hastings {
namespace {

constexpr int max_graph_refinement_count = 8;
constexpr std::size_t max_refined_arc_count = 2'000;

/// Returns the set on which `flow` provably has positive density, merged into few cells.
Pieces compute_certain_flow(const JointMeasure& flow) {
  std::map<Flat, std::vector<Region>> regions_by_flat;
  for (const Cell& cell : flow.get_pieces().cells) {
    if (!has_zero_leaf(cell)) {
      regions_by_flat[cell.region.get_flat()].push_back(cell.region);
    }
  }
  Pieces result{flow.get_pieces().atoms, {}};
  for (auto& [flat, regions] : regions_by_flat) {
    for (Region& region : compute_disjoint_union(std::move(regions), Resolution::make_almost_everywhere(flat))) {
      result.cells.push_back({std::move(region), 1});
    }
  }
  return result;
}

Witness make_node_witness(const StateCells& cells, Node node) {
  const Region region = cells.get_region(node);
  return {cells.get_space(), region, find_simple_point(region)};
}

/// The linear forms that no transition changes, as a flat in the space of their coefficients.
Flat compute_conserved_forms(const JointMeasure& flow) {
  const std::size_t state_size = flow.space().get_state_size();
  Flat forms{state_size};
  for_each_piece(flow.get_pieces(), [&](const Cell& cell) {
    std::vector<std::size_t> directions = cell.region.get_flat().get_free_coordinates();
    directions.push_back(2 * state_size);  // represents the constant term
    for (const std::size_t direction : directions) {
      Affine change;
      for (std::size_t i = 0; i < state_size; ++i) {
        const Affine displacement =
            cell.region.get_flat().get_coordinate(state_size + i) - cell.region.get_flat().get_coordinate(i);
        change.add_scaled_form(
            direction == 2 * state_size ? displacement.get_constant() : displacement.get_coefficient(direction),
            forms.get_coordinate(i));
      }
      forms = change.is_constant() ? forms : forms.intersect_with_hyperplane(change);
    }
    return forms.get_dimension() > 0;
  });
  return forms;
}

/// Returns a refutation if the chain cannot explore a continuous cell, regardless of the cell graph.
std::optional<Verdict> find_confinement_verdict(const JointMeasure& flow, const StateCells& cells,
                                                const std::vector<Node>& support_nodes) {
  const std::size_t state_size = cells.get_space().size();
  if (cells.is_atom(support_nodes.back())) {
    return std::nullopt;
  }
  const Flat forms = compute_conserved_forms(flow);
  for (const std::size_t free_coordinate : forms.get_free_coordinates()) {
    Affine conserved_form;
    for (std::size_t i = 0; i < state_size; ++i) {
      conserved_form.add_scaled_form(forms.get_coordinate(i).get_coefficient(free_coordinate),
                                     Affine::make_variable(i));
    }
    for (const Node node : support_nodes) {
      if (!cells.is_atom(node) && !cells.get_region(node).get_flat().restrict_form(conserved_form).is_constant()) {
        return Verdict::make_refuted(
            "no accepted move changes " + format_formula(Polynomial{conserved_form}, cells.get_space().get_names()),
            make_node_witness(cells, node));
      }
    }
  }
  if (std::ranges::all_of(flow.get_pieces().cells, [&](const Cell& cell) {
        return cell.region.get_flat().get_fibre_dimension(state_size) == 0;
      })) {
    return Verdict::make_refuted("every move is a jump to one point, so a chain reaches only countably many states",
                                 make_node_witness(cells, support_nodes.back()));
  }
  return std::nullopt;
}

/// `support_nodes` lists the nodes that the target charges, in increasing order.
Verdict check_graph_irreducibility(const CellGraph& graph, const CommunicatingClasses& classes,
                                   const std::vector<Node>& support_nodes) {
  // If a closed class contains a support node, it is the witness, because no other class is reachable from it.
  const auto is_closed = [&](Node node) { return classes.classes[classes.class_indices[node]].is_closed; };
  const auto closed_node = std::ranges::find_if(support_nodes, is_closed);
  const Node witness_node = closed_node == support_nodes.end() ? support_nodes.front() : *closed_node;
  const auto disconnected_node = std::ranges::find_if(
      support_nodes, [&](Node node) { return classes.class_indices[node] != classes.class_indices[witness_node]; });
  if (disconnected_node != support_nodes.end()) {
    const std::string disconnected_set_description =
        describe_region(graph.get_cells().get_space(), graph.get_cells().get_region(*disconnected_node));
    return Verdict::make_refuted(closed_node != support_nodes.end()
                                     ? "from these states the chain never reaches " + disconnected_set_description
                                     : "these states do not communicate with " + disconnected_set_description,
                                 make_node_witness(graph.get_cells(), witness_node));
  }
  return graph.can_prove_irreducible(classes.classes[classes.class_indices[witness_node]])
             ? Verdict::make_proved()
             : Verdict::make_undecided(
                   "the flow connects the cells of the support, but that does not show that it mixes within them");
}

CommunicatingClasses compute_classes_with_self_loops(const CellGraph& graph,
                                                     const std::vector<StayingExtent>& staying_extents) {
  std::vector<Arc> arcs = graph.get_arcs();
  for (Node node = 0; node < staying_extents.size(); ++node) {
    if (staying_extents[node] >= StayingExtent::somewhere) {
      arcs.emplace_back(node, node);
    }
  }
  return {staying_extents.size(), arcs};
}

Verdict check_graph_aperiodicity(const CellGraph& graph, const CommunicatingClasses& classes, const JointMeasure& flow,
                                 const Measure& reachable_support) {
  // Short steps form cycles of length 2 and of length 3. Where they or a graph of atoms prove aperiodicity, the staying
  // probability need not be integrated.
  const auto has_short_steps = [&](Node node) { return graph.has_short_steps(node); };
  const auto is_trivially_aperiodic = [&](const CommunicatingClasses::Class& communicating_class) {
    return std::ranges::all_of(communicating_class.members, has_short_steps) ||
           (communicating_class.period == 1 && graph.get_cells().is_atom(communicating_class.members.back())) ||
           ((!communicating_class.is_closed || std::ranges::any_of(communicating_class.members, has_short_steps)) &&
            graph.can_prove_irreducible(communicating_class));
  };
  if (std::ranges::all_of(classes.classes, is_trivially_aperiodic)) {
    return Verdict::make_proved();
  }
  const std::vector<StayingExtent> staying_extents =
      compute_staying_extents(graph.get_cells(), flow, reachable_support);
  const auto is_lazy = [&](Node node) {
    return staying_extents[node] == StayingExtent::everywhere || has_short_steps(node);
  };
  bool is_proved = true;
  for (const CommunicatingClasses::Class& communicating_class :
       compute_classes_with_self_loops(graph, staying_extents).classes) {
    StayingExtent max_staying_extent = StayingExtent::nowhere;
    std::ranges::for_each(communicating_class.members,
                          [&](Node node) { max_staying_extent = std::max(max_staying_extent, staying_extents[node]); });
    if (communicating_class.is_closed && communicating_class.period > 1 &&
        max_staying_extent == StayingExtent::nowhere) {
      return Verdict::make_refuted("the chain returns to these states only after a multiple of " +
                                       std::to_string(communicating_class.period) + " steps",
                                   make_node_witness(graph.get_cells(), communicating_class.members.front()));
    }
    is_proved = is_proved && (is_trivially_aperiodic(communicating_class) ||
                              std::ranges::all_of(communicating_class.members, is_lazy) ||
                              (graph.can_prove_irreducible(communicating_class) &&
                               (max_staying_extent >= StayingExtent::somewhere ||
                                (communicating_class.period == 1 && graph.can_determine_period(communicating_class)))));
  }
  return is_proved
             ? Verdict::make_proved()
             : Verdict::make_undecided("the cells of the support show no period, but one within them is not excluded");
}

std::vector<Node> find_support_nodes(const StateCells& cells, const Measure& target) {
  std::vector<Node> nodes;
  cells.for_each_part(make_lebesgue_on_support(target).get_pieces(),
                      [&](Node node, const Value& /*unused*/, const Region* /*unused*/) { nodes.push_back(node); });
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

/// If windows mix each piece of the support internally, or a conserved quantity has refuted irreducibility, the pieces
/// are used as cells. Splitting them into disjoint cells is far more expensive if they overlap in many coordinates.
std::optional<MixingResult> check_mixing_by_windows(const CellGraph& graph,
                                                    const std::optional<Verdict>& confinement_verdict,
                                                    const JointMeasure& flow, const Measure& reachable_support,
                                                    const Measure& target) {
  for (Node node = graph.get_cells().get_atom_count(); node < graph.get_cells().size(); ++node) {
    if (!(confinement_verdict ? graph.has_short_steps(node) : graph.is_internally_mixing(node))) {
      return std::nullopt;
    }
  }
  const CommunicatingClasses classes{graph.get_cells().size(), graph.get_arcs()};
  const MixingResult result{
      confinement_verdict ? *confinement_verdict
                          : check_graph_irreducibility(graph, classes, find_support_nodes(graph.get_cells(), target)),
      check_graph_aperiodicity(graph, classes, flow, reachable_support), confinement_verdict.has_value()};
  return result.irreducible.is_undecided() || result.aperiodic.is_undecided() ? std::nullopt : std::optional{result};
}

/// `flow` starts from `reachable_support`, which dominates `target` and the destinations of `flow`.
MixingResult check_mixing_on_support(const JointMeasure& flow, const Measure& reachable_support,
                                     const Measure& target) {
  const Verdict undecided_verdict = Verdict::make_undecided("the target's support has a non-linear boundary");
  if (std::ranges::any_of(reachable_support.get_support_table()->get_pieces().cells, has_zero_leaf)) {
    return {undecided_verdict, undecided_verdict};
  }
  Pieces possible_flow{flow.space()};
  std::ranges::copy_if(flow.get_pieces().cells, std::back_inserter(possible_flow.cells), has_zero_leaf);
  const Measure support = reachable_support.with_space(flow.space().get_state_space());
  const StateCells cover = StateCells::make_cover(support);
  const std::optional<Verdict> confinement_verdict =
      find_confinement_verdict(flow, cover, find_support_nodes(cover, target));
  if (possible_flow.empty() && std::ranges::none_of(support.get_pieces().cells, has_zero_leaf)) {
    if (const auto window_result = check_mixing_by_windows({cover, flow.get_pieces(), possible_flow},
                                                           confinement_verdict, flow, reachable_support, target)) {
      return *window_result;
    }
  }
  const Pieces certain_flow = compute_certain_flow(flow);
  StateCells cells{support, certain_flow.cells};
  MixingResult result{confinement_verdict.value_or(undecided_verdict), undecided_verdict,
                      confinement_verdict.has_value()};
  std::size_t initial_closed_count = 0;
  for (int refinement_index = 0;; ++refinement_index) {
    const CellGraph graph{std::move(cells), certain_flow, possible_flow};
    const CommunicatingClasses classes{graph.get_cells().size(), graph.get_arcs()};
    const auto closed_count =
        static_cast<std::size_t>(std::ranges::count_if(classes.classes, &CommunicatingClasses::Class::is_closed));
    initial_closed_count = refinement_index == 0 ? closed_count : initial_closed_count;
    result.has_classes_within_cells = result.has_classes_within_cells || closed_count > initial_closed_count;
    if (result.irreducible.is_undecided()) {
      result.irreducible = check_graph_irreducibility(graph, classes, find_support_nodes(graph.get_cells(), target));
    }
    if (result.aperiodic.is_undecided()) {
      result.aperiodic = check_graph_aperiodicity(graph, classes, flow, reachable_support);
    }
    const auto is_resolved = [&](const CommunicatingClasses::Class& communicating_class) {
      return !communicating_class.is_closed || graph.can_prove_irreducible(communicating_class);
    };
    const bool is_done = !result.irreducible.is_undecided() && !result.aperiodic.is_undecided() &&
                         (result.has_classes_within_cells || std::ranges::all_of(classes.classes, is_resolved));
    if (is_done || refinement_index == max_graph_refinement_count || graph.get_arcs().size() > max_refined_arc_count) {
      return result;
    }
    cells = graph.get_cells().bisect_cells([&](Node node) { return !graph.is_internally_mixing(node); });
  }
}

}  // namespace

MixingResult check_mixing(const Kernel& kernel, const Measure& target, const JointMeasure& flow) {
  if (target.get_support_table()->get_pieces().empty()) {
    throw InputError{"target: its total mass is 0"};
  }
  if (compute_singular_destinations(flow, target).get_pieces().empty() ||
      std::ranges::any_of(target.get_pieces().cells, has_zero_leaf)) {
    return check_mixing_on_support(flow, target, target);
  }
  if (const std::optional<Measure> reachable_support = find_reachable_support(kernel, target)) {
    return check_mixing_on_support(hastings::flow(*reachable_support, kernel), *reachable_support, target);
  }
  const Verdict undecided_verdict =
      Verdict::make_undecided("the search for reachable states outside the target's support did not converge");
  return {undecided_verdict, undecided_verdict};
}

MixingResult check_mixing(const Kernel& kernel, const Measure& target) {
  return check_mixing(kernel, target, flow(target, kernel));
}

MixingResult check_mixing(const Sweep& sweep, const Measure& target) {
  return check_mixing(sweep, target, make_step_balances(sweep, target));
}

MixingResult check_mixing(const Sweep& sweep, const Measure& target, std::span<const BalanceChecker> step_balances) {
  const Verdict undecided_verdict = Verdict::make_undecided(
      "the sweep's product cannot be computed, and its individual moves do not decide this property");
  const MixingResult union_result = check_mixing(concatenate_moves(sweep), target);
  bool is_union_sufficient = target.total_mass().is_finite();
  for (std::size_t i = 0; is_union_sufficient && i < sweep.steps.size(); ++i) {
    is_union_sufficient = step_balances[i].decide_reversibility().verdict.holds() &&
                          check_mixing(sweep.steps[i].kernel, target, step_balances[i].get_flow()).aperiodic.holds();
  }
  return {is_union_sufficient || union_result.irreducible.fails() ? union_result.irreducible : undecided_verdict,
          is_union_sufficient ? Verdict::make_proved() : undecided_verdict, union_result.has_classes_within_cells};
}

Verdict is_irreducible(const Kernel& kernel, const Measure& target) { return check_mixing(kernel, target).irreducible; }
Verdict is_aperiodic(const Kernel& kernel, const Measure& target) { return check_mixing(kernel, target).aperiodic; }

}  // namespace hastings
