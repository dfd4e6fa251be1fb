#include "step_model.hpp"

#include <fmt/format.h>

#include "expression/transforms.hpp"
#include "geometry/notation.hpp"

namespace hastings {

void StepModel::require_symbol_values(std::string_view command) const {
  if (!symbols.empty()) {
    std::vector<std::string> options;
    options.reserve(symbols.size());
    for (const auto& [name, range] : symbols) {
      options.push_back(fmt::format("--set {}={}", name, get_midpoint(range).to_string()));
    }
    throw InputError{fmt::format("{} needs a value for each symbol, as in {}; only check covers every value", command,
                                 fmt::join(options, " "))};
  }
}

void StepModel::set_rule(const Rule& new_rule) {
  rule = new_rule;
  for (const Expression& parameter : rule.parameters) {
    rule_parameters.emplace_back(parameter);
    if (rule.kind == Rule::Kind::delayed) {
      rule_parameters.emplace_back(shift_variables(parameter, space.size(), space.size()));
    }
  }
}

void StepModel::require_target() const {
  if (!has_target) {
    throw InputError{"the accept step requires a target, and the model has none; add [[target]]"};
  }
}

bool StepModel::is_selection_certain(std::size_t step_index) const {
  const std::vector<std::size_t>& indices = steps[step_index].move_indices;
  const StepMove& move = moves[indices.front()];
  const Expression& probability = move.probability.get_expression();
  return indices.size() == 1 && move.from.empty() && probability.is_constant() && probability.to_value() == 1;
}

std::string StepModel::format_values(std::span<const double> values) const {
  return hastings::format_values(space, values);
}

template <class Result>
const Result& StepModel::get_cached(Cache<Result>& cache, std::size_t step_index,
                                    Result (*derive)(const StepModel&, std::size_t)) const {
  const std::scoped_lock lock{mutex_};
  const std::vector<std::size_t>& key = steps[step_index].move_indices;
  if (!cache.contains(key)) {
    try {
      cache.emplace(key, derive(*this, step_index));
    } catch (const Undecidable& error) {
      cache.emplace(key, std::string{error.what()});
    }
  }
  if (const std::string* reason = std::get_if<std::string>(&cache.at(key))) {
    throw Undecidable{*reason};
  }
  return std::get<Result>(cache.at(key));
}

const DerivedFactor& StepModel::get_derived_factor(std::size_t step_index) const {
  return get_cached(derived_factors_, step_index, derive_factor);
}

const std::vector<ProposalBranch>& StepModel::get_proposal_branches(std::size_t step_index) const {
  return get_cached(proposal_branches_, step_index, derive_proposal_branches);
}

}  // namespace hastings
