#include <algorithm>
#include <array>
#include <hastings/detail/chain/lumping.hpp>

#include "exact/arb.hpp"
#include "exact/fraction.hpp"
#include "geometry/projection.hpp"
#include "geometry/quadrature.hpp"
#include "kernel/reachable.hpp"

namespace hastings {
namespace {

/// A numerical staying probability below this threshold is treated as rounding error.
constexpr double min_staying_probability = 1e-9;
constexpr slong estimate_precision_bits = 53;

bool is_uniform_product(const Cell& cell) {
  const std::size_t state_size = cell.region.size() / 2;
  const auto depends_on_both_states = [&](const Constraint& face) {
    return face.form.get_terms().front().variable < state_size && face.get_last_term().variable >= state_size;
  };
  return cell.value.is_constant() && cell.region.get_flat().is_product(state_size) &&
         std::ranges::none_of(cell.region.get_non_axis_aligned_faces(), depends_on_both_states);
}

/// Builds a lumping from the mass of each cell and of each link.
Lumping assemble_lumping(StateCells cells, const Measure& base, std::vector<Rational> cell_masses,
                         std::vector<Atom> links, bool is_exact) {
  std::vector<RunningSum> exit_probabilities(cells.size());
  for (Atom& link : links) {
    link.value = cell_masses[link.from] == 1 ? std::move(link.value) : link.value / cell_masses[link.from];
    link.value = is_exact ? std::move(link.value) : round_to_binary(link.value, estimate_precision_bits);
    exit_probabilities[link.from].add_term(link.value);
  }
  std::vector<Rational> staying_probabilities(cells.size());
  std::ranges::transform(exit_probabilities, staying_probabilities.begin(),
                         [](const RunningSum& sum) { return 1 - sum.get_total(); });
  if (!is_exact) {
    const auto is_rounding_error = [&](Node node) {
      return staying_probabilities[node].to_double() < min_staying_probability;
    };
    for (Atom& link : links) {
      link.value /= is_rounding_error(link.from) ? 1 - staying_probabilities[link.from] : 1;
    }
    for (Node node = 0; node < cells.size(); ++node) {
      staying_probabilities[node] = is_rounding_error(node) ? 0 : staying_probabilities[node];
    }
  }
  FiniteChain chain{cells.size(), std::move(links)};
  return {std::move(cells), base, std::move(cell_masses), std::move(chain), std::move(staying_probabilities), is_exact};
}

std::optional<Lumping> lump_on_cells(const Measure& domain, const Pieces& flow, StateCells cells) {
  std::vector<Rational> volumes;
  for (const Amount& volume : cells.compute_masses(domain.get_pieces())) {
    if (!volume.is_exact()) {
      return std::nullopt;
    }
    volumes.push_back(volume.exact());
  }
  std::vector<Atom> links;
  cells.for_each_link(flow, [&](const StateCells::Link& link) {
    links.push_back({link.from, link.to,
                     link.region == nullptr ? link.value.get_constant()
                                            : integrate_cells(std::array{Cell{*link.region, link.value}}).exact()});
  });
  return assemble_lumping(std::move(cells), domain, std::move(volumes), std::move(links), true);
}

}  // namespace

std::optional<Lumping> lump_exactly(const Kernel& kernel, const Measure& start) {
  Measure domain = make_lebesgue_on_support(start.with_space(kernel.get_state_space()));
  if (!std::ranges::all_of(domain.get_pieces().cells, [](const Cell& cell) { return cell.value.is_constant(); })) {
    return std::nullopt;
  }
  JointMeasure domain_flow = flow(domain, kernel);
  if (!compute_singular_destinations(domain_flow, domain).get_pieces().empty()) {
    const std::optional<Measure> reachable_support = find_reachable_support(kernel, domain);
    if (!reachable_support) {
      return std::nullopt;
    }
    domain = *reachable_support;
    domain_flow = flow(domain, kernel);
  }
  const Pieces links = sum_pieces(domain_flow.get_pieces());
  return std::ranges::all_of(links.cells, is_uniform_product) ? lump_on_cells(domain, links, {domain, links.cells})
                                                              : std::nullopt;
}

std::optional<Kernel> compose_by_lumping(const Sweep& sweep, const Measure& start) {
  const std::optional<Measure> domain = find_reachable_support(concatenate_moves(sweep), start);
  std::vector<Pieces> flows;
  std::vector<Cell> all_links;
  for (const Sweep::Step& step : domain ? std::span{sweep.steps} : std::span<const Sweep::Step>{}) {
    std::ranges::copy(flows.emplace_back(sum_pieces(flow(*domain, step.kernel).get_pieces())).cells,
                      std::back_inserter(all_links));
  }
  if (!domain || !std::ranges::all_of(all_links, is_uniform_product)) {
    return std::nullopt;
  }
  const StateCells cells{*domain, all_links};
  const Space index_space = make_finite_space(cells.size());
  Kernel cell_kernel{index_space, {}};
  std::vector<Rational> staying_probabilities(cells.size(), 1);
  std::vector<Rational> volumes;
  for (const Pieces& links : flows) {
    const std::optional<Lumping> step_lumping = lump_on_cells(*domain, links, cells);
    if (!step_lumping) {
      return std::nullopt;
    }
    cell_kernel =
        product(cell_kernel, Kernel::from_pieces(index_space.pairs(), {step_lumping->chain.get_transitions(), {}}));
    std::ranges::transform(staying_probabilities, step_lumping->staying_probabilities, staying_probabilities.begin(),
                           std::multiplies{});
    volumes = step_lumping->base_masses;
  }
  // The final state is uniform on its cell, unless the chain stayed at the same point in every step.
  const Space pair_space = cells.get_space().pairs();
  PiecesBuilder result{pair_space};
  const auto add_transition = [&](Node from, Node to, const Rational& probability) {
    result.add_cell(Cell{make_pair_region(cells.get_region(from), cells.get_region(to)), probability / volumes[to]});
  };
  const AtomTable transitions = compute_atoms(cell_kernel).reindex_points(make_state_table(index_space, cells.size()));
  for (Node from = 0; from < cells.size(); ++from) {
    Rational within_cell_probability = 1 - staying_probabilities[from];
    for (const Atom& transition : transitions.get_row(from)) {
      add_transition(from, transition.to, transition.value);
      within_cell_probability -= transition.value;
    }
    add_transition(from, from, within_cell_probability);
  }
  return Kernel::from_pieces(pair_space, std::move(result).build_pieces());
}

Lumping lump_numerically(const JointMeasure& flow, const Measure& base, StateCells cells, bool is_symmetric) {
  std::vector<Rational> cell_masses;
  for (const Amount& amount : cells.compute_masses(base.get_pieces())) {
    cell_masses.push_back(round_to_binary(amount.get_estimate(), estimate_precision_bits));
  }
  std::vector<Atom> links;
  cells.for_each_link({flow.get_pieces().atoms, {}}, [&](const StateCells::Link& link) {
    links.push_back({link.from, link.to, link.value.get_constant()});
  });
  for (const Cell& cell : flow.get_pieces().cells) {
    const auto estimate_integral = make_integral_estimator(cell);
    cells.for_each_link({AtomTable{flow.space()}, {cell}}, [&](const StateCells::Link& link) {
      const bool has_symmetric_reverse =
          is_symmetric && link.from != link.to && !cells.is_atom(std::min(link.from, link.to));
      if (has_symmetric_reverse && link.from > link.to) {
        return;
      }
      const Rational link_mass = std::max(estimate_integral(*link.region), Rational{});
      links.push_back({link.from, link.to, link_mass});
      if (has_symmetric_reverse) {
        links.push_back({link.to, link.from, link_mass});
      }
    });
  }
  return assemble_lumping(std::move(cells), base, std::move(cell_masses), std::move(links), false);
}

}  // namespace hastings
