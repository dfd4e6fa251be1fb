#include "validation.hpp"

#include <set>

#include "model_problem.hpp"
#include "prover/path.hpp"
#include "prover/prover.hpp"

namespace hastings {

void validate_formulas(StepModel& model) {
  model.facts = {true, model.flats.size() == 1, true};
  const auto record_facts = [&](const prover::Trace& trace) {
    model.facts.has_product_support = model.facts.has_product_support && !trace.has_piecewise_density;
    if (std::ranges::count(trace.paths, prover::Path::Result::zero_ratio, &prover::Path::result) > 0) {
      model.facts.has_positive_factors = false;
    }
    if (trace.paths.empty()) {
      throw InputError{
          model.target_location,
          "target: its total mass is 0; give some piece a positive mass or density, on a set that is not empty"};
    }
  };
  std::set<std::vector<std::size_t>> validated_steps;
  for (std::size_t i = 0; i < model.steps.size(); ++i) {
    try {
      if (validated_steps.insert(model.steps[i].move_indices).second) {
        prover::inspect_trace(make_model_problem(model, {ProblemKind::proposal, i}), record_facts);
      }
    } catch (const Undecidable&) {
      model.facts = {};
    }
  }
}

}  // namespace hastings
