#include <algorithm>
#include <hastings/check/balance.hpp>
#include <hastings/detail/chain/state_cells.hpp>
#include <hastings/measure/derivative.hpp>
#include <map>

#include "chain/potential.hpp"
#include "geometry/projection.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

constexpr double min_reported_gain = 1e-9;
constexpr Node max_bisected_cell_count = 16;

/// Returns h(x') / h(x) where `flow` has mass. Returns nullopt if part of `flow` has no reverse flow.
std::optional<Pieces> compute_flow_ratio(const JointMeasure& flow) {
  const JointMeasure reverse_flow = transpose(flow);
  if (!check_vanishing(flow.space(), compute_singular_part(flow, reverse_flow).get_pieces(), "").holds()) {
    return std::nullopt;
  }
  Pieces ratio =
      sum_pieces(reweight_pieces(sum_pieces(flow.get_pieces()), reverse_flow.get_density(), divide_densities));
  for (Cell& cell : ratio.cells) {
    cell.value = prune_dead_branches(cell);
    if (cell.value.is_branch()) {
      return std::nullopt;
    }
  }
  return ratio;
}

/// h on each continuous cell, up to a constant: the factors of the ratio that involve x alone, inverted.
std::map<Node, Value> compute_cell_shapes(const StateCells& cells, const Pieces& ratio) {
  if (std::ranges::all_of(ratio.cells, &Value::is_constant, &Cell::value)) {
    return {};
  }
  const std::size_t state_size = cells.get_space().size();
  // Links within a cell take precedence: between flats, a factor of h(x') can be indistinguishable from a factor in x.
  std::map<std::pair<Node, bool>, std::map<Polynomial, std::int64_t>> exponents;
  cells.for_each_link({AtomTable{cells.get_space().pairs()}, ratio.cells}, [&](const StateCells::Link& link) {
    const Flat& flat = link.region->get_flat();
    if (flat.get_fibre_dimension(state_size) == 0 && !flat.is_product(state_size)) {
      return;
    }
    auto& cell_exponents =
        exponents[{link.from, link.from != link.to && !flat.is_product(state_size) &&
                                  cells.get_region(link.to).get_flat() != flat.truncate_coordinates(state_size)}];
    for (const auto& [polynomial, sign] :
         {std::pair{link.value.get_numerator(), -1}, std::pair{link.value.get_denominator(), 1}}) {
      for (const auto& [factor, multiplicity] : polynomial.compute_factorization().factors) {
        if (factor.get_variables().back() < state_size) {
          cell_exponents.emplace(factor, sign * static_cast<std::int64_t>(multiplicity));
        }
      }
    }
  });
  std::map<Node, Value> result;
  for (const auto& [key, factors] : exponents) {
    Value shape = 1;
    for (const auto& [factor, exponent] : factors) {
      shape = shape * pow(Value{factor}, exponent);
    }
    const Region cell = cells.get_region(key.first);
    const SignSearchResult negative_sign = find_sign({cell, shape}, Sign::negative);
    result.emplace(key.first, negative_sign.occurrence ? -shape : shape);
  }
  return result;
}

/// Scales each connected class of cells to the mass that `target` gives it. Returns false if a scale is not rational.
bool rescale_classes(const StateCells& cells, const Pieces& target, const Pieces& law, Potential& constants) {
  const auto sum_by_class = [&](const Pieces& pieces) {
    std::vector<Amount> sums(constants.component_count);
    const std::vector<Amount> masses = cells.compute_masses(pieces);
    for (Node node = 0; node < cells.size(); ++node) {
      sums[constants.component_indices[node]] = sums[constants.component_indices[node]] + masses[node];
    }
    return sums;
  };
  const std::vector<Amount> target_masses = sum_by_class(target);
  const std::vector<Amount> law_masses = sum_by_class(law);
  for (Node node = 0; node < cells.size(); ++node) {
    const Amount scale =
        target_masses[constants.component_indices[node]] / law_masses[constants.component_indices[node]];
    if (!scale.is_exact()) {
      return false;
    }
    constants.values[node] *= scale.exact();
  }
  return true;
}

/// Solves for the coefficients on the masses of small cells, and then checks them on the measures themselves.
bool is_linear_combination(const Measure& measure, const std::vector<Measure>& generators) {
  StateCells cells{measure, on_diagonal(generators.back()).get_pieces().cells};
  while (cells.size() < 2 * generators.size() && cells.size() > cells.get_atom_count()) {
    cells = cells.bisect_cells([](Node /*unused*/) { return true; });
  }
  std::vector<Constraint> equations;
  for (const Amount& mass : cells.compute_masses(measure.get_pieces())) {
    equations.push_back(Constraint::make_equality(-mass.exact()));
  }
  for (std::size_t k = 0; k < generators.size(); ++k) {
    const std::vector<Amount> masses = cells.compute_masses(generators[k].get_pieces());
    for (Node node = 0; node < cells.size(); ++node) {
      equations[node].form.add_scaled_form(masses[node].exact(), Affine::make_variable(k));
    }
  }
  const std::optional<Region> solutions = Region::make_whole_space(generators.size()).intersect_with(equations);
  if (!solutions) {
    return false;
  }
  const Point coefficients = find_simple_point(*solutions);
  Pieces residual = measure.get_pieces();
  for (std::size_t k = 0; k < generators.size(); ++k) {
    residual = add_scaled_pieces(residual, -coefficients[k], generators[k].get_pieces());
  }
  return sum_pieces(std::move(residual)).empty();
}

}  // namespace

std::optional<ScaledMeasure> reversible_law(const Kernel& kernel, const Measure& target) {
  return reversible_law(kernel, target, flow(target, kernel));
}

std::optional<ScaledMeasure> reversible_law(const Kernel& kernel, const Measure& target,
                                            const JointMeasure& target_flow) {
  const std::optional<Pieces> ratio = compute_flow_ratio(target_flow);
  if (!ratio) {
    return std::nullopt;
  }
  const StateCells cells{target.with_space(target_flow.space().get_state_space()), ratio->cells};
  const std::map<Node, Value> shapes_by_node = compute_cell_shapes(cells, *ratio);
  const auto get_shape = [&](Node node) { return shapes_by_node.contains(node) ? shapes_by_node.at(node) : 1; };

  std::vector<Atom> link_ratios;
  cells.for_each_link(*ratio, [&](const StateCells::Link& link) {
    Value link_ratio = link.value;
    if (link.region != nullptr) {
      link_ratio = link_ratio * get_shape(link.from) /
                   restrict_to_region(*link.region, get_shape(link.to), cells.get_space().size());
    }
    link_ratios.push_back({link.from, link.to, link_ratio.is_constant() ? link_ratio.get_constant() : 0});
  });
  std::optional<Potential> constants = Potential::from_ratios(cells.size(), link_ratios);
  const auto build_tilted_target = [&] {
    Pieces h = cells.make_pieces([&](Node node) { return constants->values[node] * get_shape(node); });
    return reweight_pieces(target.get_pieces(), {cells.get_space(), std::make_shared<const PieceTable>(std::move(h))});
  };
  const auto is_positive = [&](const auto& entry) {
    return find_sign({cells.get_region(entry.first), entry.second}, Sign::negative).is_proved_absent();
  };
  if (!constants || !std::ranges::all_of(shapes_by_node, is_positive) ||
      (constants->component_count > 1 &&
       !rescale_classes(cells, target.get_pieces(), build_tilted_target(), *constants))) {
    return std::nullopt;
  }
  const Measure law{cells.get_space(), build_tilted_target()};
  return is_reversible(kernel, law).holds() ? std::optional{ScaledMeasure{law, compute_normalizer(law.total_mass())}}
                                            : std::nullopt;
}

bool has_target_class_masses(const ScaledMeasure& law, const Kernel& kernel, const Measure& target) {
  constexpr std::size_t max_step_count = 4;
  if (!law.measure.total_mass().is_exact() || !target.total_mass().is_exact()) {
    return false;
  }
  const Measure normalised_law = normalised(law.measure);
  try {
    std::vector<Measure> images{normalised(target).with_space(normalised_law.space())};
    while (images.size() <= max_step_count) {
      images.push_back(step(images.back(), kernel));
      if (is_linear_combination(normalised_law, images)) {
        return true;
      }
    }
    return false;
  } catch (const Undecidable&) {
    return false;
  }
}

Verdict::Effect compute_effect(const ScaledMeasure& law, const Measure& target) {
  using Kind = Verdict::Effect::Kind;
  const Amount target_mass = target.total_mass();
  const Amount law_mass = law.measure.total_mass();
  if (!target_mass.is_finite() || !law_mass.is_finite()) {
    return {law_mass.is_finite() || !target_mass.is_finite() ? Kind::other_measure : Kind::infinite_mass};
  }
  // The reported set is the cell whose probability increases most. If none increases, all cells are bisected.
  StateCells cells{target.with_space(law.measure.space()), on_diagonal(law.measure).get_pieces().cells};
  for (;; cells = cells.bisect_cells([](Node /*unused*/) { return true; })) {
    const std::vector<Amount> law_masses = cells.compute_masses(law.measure.get_pieces());
    const std::vector<Amount> target_masses = cells.compute_masses(target.get_pieces());
    std::vector<double> gains;
    gains.reserve(cells.size());
    for (Node node = 0; node < cells.size(); ++node) {
      gains.push_back((law_masses[node] / law_mass).to_double() - (target_masses[node] / target_mass).to_double());
    }
    const auto max_gain_node = static_cast<Node>(std::ranges::max_element(gains) - gains.begin());
    if (gains[max_gain_node] > min_reported_gain) {
      return {Kind::other_law, cells.get_space(), cells.get_region(max_gain_node), law_masses[max_gain_node] / law_mass,
              target_masses[max_gain_node] / target_mass};
    }
    if (cells.size() == cells.get_atom_count() || cells.size() > max_bisected_cell_count) {
      return {Kind::other_law};
    }
  }
}

}  // namespace hastings
