#include "prover/reversal.hpp"

#include <numeric>

#include "prover/cases.hpp"
#include "prover/jacobian.hpp"
#include "prover/workspace.hpp"

namespace hastings::prover {
namespace {

constexpr std::size_t max_permuted_call_count = 4;
constexpr std::size_t max_reflection_bit_count = 3;

/// For each latent variable that is an argument of a call, the indices of the call and the argument.
std::unordered_map<const Atom*, std::pair<std::size_t, std::size_t>> locate_latent_arguments(const FlowTerm& term) {
  std::unordered_map<const Atom*, std::pair<std::size_t, std::size_t>> locations;
  for (std::size_t i = 0; i < term.calls.size(); ++i) {
    for (std::size_t j = 0; j < term.calls[i].size(); ++j) {
      if (const Atom* atom = term.calls[i][j].to_atom();
          atom != nullptr && atom->kind == Atom::Kind::variable && atom->variable.role == Variable::Role::latent) {
        locations.try_emplace(atom, i, j);
      }
    }
  }
  return locations;
}

LatentMap invert_map(const LatentMap& map) {
  LatentMap inverse = map;
  for (std::size_t i = 0; i < map.call_order.size(); ++i) {
    inverse.call_order[map.call_order[i]] = i;
  }
  return inverse;
}

/// Whether `outer` after `inner` is the identity on `region`, for the variables of `outer`.
bool is_inverse_on(const Images& outer, const Images& inner, const GuardedRegion& region) {
  Substitution substitution{inner, region};
  std::vector<const Atom*> variables;
  std::ranges::transform(outer, std::back_inserter(variables), &Images::value_type::first);
  return std::ranges::all_of(make_atom_set(std::move(variables)), [&](const Atom* variable) {
    return is_zero_on(substitution.substitute_form(outer.at(variable)) - Form{variable}, region);
  });
}

}  // namespace

std::vector<LatentMap> list_latent_maps(const FlowTerm& term) {
  std::vector<std::size_t> order(term.calls.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::vector<std::vector<std::size_t>> orders{order};
  if (order.size() > max_permuted_call_count) {
    orders.emplace_back(order.rbegin(), order.rend());
  }
  while (order.size() <= max_permuted_call_count && std::prev_permutation(order.begin(), order.end())) {
    orders.push_back(order);
  }
  const std::size_t bit_count =
      std::min(term.latent_centers.size() - locate_latent_arguments(term).size(), max_reflection_bit_count);
  std::vector<LatentMap> maps;
  for (unsigned reflections = 0; reflections < 1U << bit_count; ++reflections) {
    for (const std::vector<std::size_t>& call_order : orders) {
      maps.push_back({call_order, reflections});
    }
  }
  if (bit_count > 0) {
    maps.push_back({orders[0], 0, true});
  }
  return maps;
}

std::optional<Images> make_reversal(const FlowTerm& forward, const FlowTerm& reverse, const LatentMap& map) {
  if (forward.latent_centers.size() != reverse.latent_centers.size()) {
    return std::nullopt;
  }
  Images images;
  for (const auto& [index, output] : forward.outputs) {
    images.emplace(intern_variable(Variable::Role::current, index), output);
  }
  for (const std::size_t index : reverse.free_outputs) {
    images.emplace(intern_variable(Variable::Role::next, index), Form{intern_variable(Variable::Role::current, index)});
  }
  const auto locations = locate_latent_arguments(reverse);
  std::size_t bit = 0;
  for (std::size_t i = 0; i < reverse.latent_centers.size(); ++i) {
    const Atom* latent = intern_variable(Variable::Role::latent, i);
    if (const auto location = locations.find(latent); location != locations.end()) {
      const auto [call, argument] = location->second;
      if (forward.calls.size() != map.call_order.size() || reverse.calls.size() != map.call_order.size() ||
          argument >= forward.calls[map.call_order[call]].size()) {
        return std::nullopt;
      }
      images.emplace(latent, forward.calls[map.call_order[call]][argument]);
    } else if (map.reverses_draws) {
      const auto draw = std::ranges::find(reverse.draw_values, Form{latent}, &std::pair<const Atom*, Form>::second);
      if (draw == reverse.draw_values.end() || forward.draw_values.size() != reverse.draw_values.size()) {
        return std::nullopt;
      }
      images.emplace(latent, forward.draw_values.rbegin()[draw - reverse.draw_values.begin()].second);
    } else {
      const bool is_reflected = (map.reflections >> std::min(bit++, max_reflection_bit_count - 1) & 1U) != 0;
      images.emplace(
          latent, is_reflected ? forward.latent_centers[i] + reverse.latent_centers[i] - Form{latent} : Form{latent});
    }
  }
  return images;
}

std::optional<Form> compute_reversal_log_jacobian(const FlowTerm& forward, const FlowTerm& reverse,
                                                  const Images& reversal, const GuardedRegion& region) {
  std::vector<const Atom*> variables;
  variables.reserve(reversal.size());
  for (const auto& [index, output] : reverse.outputs) {
    variables.push_back(intern_variable(Variable::Role::current, index));
  }
  for (const std::size_t index : forward.free_outputs) {
    variables.push_back(intern_variable(Variable::Role::next, index));
  }
  for (std::size_t i = 0; i < forward.latent_centers.size(); ++i) {
    variables.push_back(intern_variable(Variable::Role::latent, i));
  }
  const std::map<const Atom*, Form, AtomOrder> ordered{reversal.begin(), reversal.end()};
  std::vector<Form> images;
  std::ranges::transform(ordered, std::back_inserter(images), &Images::value_type::second);
  return compute_log_jacobian(images, make_atom_set(std::move(variables)), region);
}

std::optional<TransposedTerm> transpose_term(const FlowTerm& reverse, const FlowTerm& forward, const LatentMap& map,
                                             const GuardedRegion& base) {
  const std::optional<Images> reversal = make_reversal(forward, reverse, map);
  const std::optional<Images> inverse = make_reversal(/*forward=*/reverse, /*reverse=*/forward, invert_map(map));
  if (!reversal || !inverse || reversal->size() != inverse->size()) {
    return std::nullopt;
  }
  // An incorrect guess can divide by 0.
  return try_attempt([&]() -> std::optional<TransposedTerm> {
    GuardedRegion region = base;
    if (!is_inverse_on(*reversal, *inverse, reverse.region) ||
        !add_substituted_guards(region, reverse.region.get_guards(), *reversal) ||
        !is_inverse_on(*inverse, *reversal, region)) {
      return std::nullopt;
    }
    const std::optional<Form> log_jacobian = compute_reversal_log_jacobian(forward, reverse, *reversal, region);
    if (!log_jacobian) {
      return std::nullopt;
    }
    Substitution substitution{*reversal, region};
    Form log_weight = substitution.substitute_form(reverse.get_log_weight()) + *log_jacobian;
    Form log_ratio = substitution.substitute_form(reverse.log_ratio);
    return TransposedTerm{std::move(region), std::move(log_weight), std::move(log_ratio)};
  });
}

}  // namespace hastings::prover
