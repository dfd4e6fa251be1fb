#include "prover/path.hpp"

#include "prover/factorization.hpp"
#include "prover/functions.hpp"
#include "prover/workspace.hpp"

namespace hastings::prover {
namespace {

void append_bounds(const Form& lowest, const Form& highest, const Interval& range,
                   std::vector<Constraint>& constraints) {
  const auto& [lower, upper] = range;
  if (lower.is_bounded()) {
    constraints.push_back({lowest - lower.value, lower.is_open() ? positive : positive | zero});
  }
  if (upper.is_bounded()) {
    constraints.push_back({upper.value - highest, upper.is_open() ? positive : positive | zero});
  }
}

}  // namespace

ComponentChart::ComponentChart(const StateComponent& component) {
  std::ranges::copy_if(component, std::back_inserter(blocks_), [](const StateBlock& block) {
    return block.kind != StateBlock::Kind::integer && block.size > 0;
  });
  for (const StateBlock& block : blocks_) {
    const bool is_simplex = block.kind == StateBlock::Kind::simplex;
    std::vector<Form> remainder_terms{1};
    for (std::size_t i = 0; i < block.size - (is_simplex ? 1 : 0); ++i) {
      variables_.push_back(intern_variable(Variable::Role::current, variables_.size()));
      free_indices_.push_back(coordinates_.size());
      remainder_terms.push_back(-coordinates_.emplace_back(variables_.back()));
    }
    if (is_simplex) {
      coordinates_.push_back(compute_sum(remainder_terms));
    }
  }
  std::vector<Constraint> constraints;
  // The bounds of the inner coordinates of an ordered block are redundant, but make their ranges known.
  auto coordinate = coordinates_.begin();
  for (const StateBlock& block : blocks_) {
    for (std::size_t i = 0; i < block.size; ++i, ++coordinate) {
      append_bounds(*coordinate, *coordinate, block.kind == StateBlock::Kind::ordered ? block.range : Interval{},
                    constraints);
    }
  }
  std::ranges::move(list_constraints(coordinates_), std::back_inserter(constraints));
  for (const auto& [form, signs] : constraints) {
    support_.add_guard(make_guard(form, signs, support_));
  }
}

std::vector<Constraint> ComponentChart::list_constraints(const std::vector<Form>& coordinates) const {
  std::vector<Constraint> constraints;
  auto first = coordinates.begin();
  for (const StateBlock& block : blocks_) {
    const std::vector<Form> values{first, first + static_cast<std::ptrdiff_t>(block.size)};
    first += std::ssize(values);
    if (block.kind == StateBlock::Kind::simplex) {
      constraints.push_back({cancel_denominators(compute_sum(values) - 1), zero});
    } else if (block.kind == StateBlock::Kind::ordered) {
      append_bounds(values.front(), values.back(), block.range, constraints);
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (block.kind != StateBlock::Kind::ordered) {
        append_bounds(values[i], values[i], block.kind == StateBlock::Kind::real ? block.range : Interval::above(0),
                      constraints);
      } else if (i > 0) {
        constraints.push_back({values[i] - values[i - 1], positive});
      }
    }
  }
  return constraints;
}

std::vector<Form> ComponentChart::select_free_coordinates(const std::vector<Form>& coordinates) const {
  std::vector<Form> free_coordinates;
  free_coordinates.reserve(free_indices_.size());
  for (const std::size_t index : free_indices_) {
    free_coordinates.push_back(coordinates[index]);
  }
  return free_coordinates;
}

AtomSet Trace::get_variables(const Path& path) const {
  std::vector<const Atom*> variables = charts[path.from.component].get_variables();
  for (const PathDraw& draw : path.draws) {
    variables.insert(variables.end(), draw.variables.begin(), draw.variables.end());
  }
  return make_atom_set(std::move(variables));
}

bool Trace::is_staying(const Path& path) const {
  return path.result != Path::Result::outside && path.result != Path::Result::truncated && path.from == path.to &&
         std::ranges::equal(path.next, charts[path.from.component].get_coordinates(), are_equal);
}

}  // namespace hastings::prover
