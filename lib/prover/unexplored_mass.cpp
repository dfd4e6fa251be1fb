#include "prover/unexplored_mass.hpp"

#include <fmt/format.h>

#include "prover/functions.hpp"

namespace hastings::prover {
namespace {

constexpr double max_unexplored_probability = 1e-6;

}  // namespace

void UnexploredMass::add_path(const Trace& trace, const Path& path) {
  for (const FlowTerm& term : build_flow_terms(trace, path)) {
    const End log_bound = term.draws.empty() ? term.region.compute_range(term.get_log_weight()).upper : End{};
    Mass& mass = masses_[term.from];
    mass.bound += log_bound.is_bounded() ? exp(Ball{log_bound.value}).get_bound(1) : 1;
    if (!(mass.bound <= max_unexplored_probability)) {
      throw Unsupported{fmt::format(
          "a loop or an integer part was truncated, and the probability of the remainder was not shown to be below {}",
          max_unexplored_probability)};
    }
    has_formulas_ = has_formulas_ && term.region.get_guards() == *term.from_support;
    if (has_formulas_) {
      mass.formula = mass.formula + compute_exp(term.get_log_weight(), term.region);
    }
  }
}

double UnexploredMass::get_bound() const {
  double bound = 0;
  for (const auto& [stratum, mass] : masses_) {
    bound = std::max(bound, mass.bound);
  }
  return bound;
}

bool UnexploredMass::normalize_terms(std::vector<FlowTerm>& terms) const {
  for (FlowTerm& term : terms) {
    if (const auto mass = masses_.find(term.from); has_formulas_ && mass != masses_.end()) {
      term.log_density = term.log_density - compute_log_abs(1 - mass->second.formula, term.region);
    }
  }
  return has_formulas_ && !masses_.empty();
}

}  // namespace hastings::prover
