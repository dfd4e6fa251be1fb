#include <algorithm>
#include <array>
#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/kernel/proposals.hpp>
#include <hastings/kernel/reference.hpp>
#include <hastings/measure/builders.hpp>
#include <hastings/model/model.hpp>

namespace hastings {
namespace {

void require_exact_form(const Model& model) {
  if (model.step_model) {
    throw Undecidable{
        "a model with draws, symbols or irrational formulas has no exact kernel; `check` gives its factor and proves "
        "its "
        "balance, `analyze` estimates its efficiency on one real coordinate, and `sample` runs it"};
  }
}

template <class RuleOrReference>
Sweep apply_accept_steps(const Model& model, Sweep result, const RuleOrReference& rule_or_reference) {
  const Measure& target = model.get_target_for_accept_step();
  for (Sweep::Step& step : result.steps) {
    step.kernel = hastings_kernel(target, step.kernel, rule_or_reference);
  }
  return result;
}

}  // namespace

void Model::validate_fields() const {
  if (step_model) {
    return;
  }
  const auto proposal_count = std::ranges::count(
      std::array{joint.has_value(), proposal.has_value(), sweep.has_value(), kernel.has_value()}, true);
  if (proposal_count != 1) {
    throw InputError{(proposal_count == 0
                          ? std::string{"the model has no proposal"}
                          : "the model has more than one proposal, got " + std::to_string(proposal_count)) +
                     "; give one of [[move]], [[joint]], proposal and kernel"};
  }
  if (joint) {
    get_common_space(space, joint->space().get_state_space());
  } else {
    has_coded_factors(concatenate_moves(build_proposal_sweep(*this)));
  }
  if (kernel && rule.kind != Rule::Kind::metropolis) {
    throw InputError{rule.location, "rule: " + rule.name() + " does not apply to \"kernel\", which has no accept step"};
  }
  for (const Reference& named_reference : references) {
    get_common_space(space, named_reference.measure.space());
  }
  if (target && check_vanishing(get_common_space(space, target->space()), target->get_pieces(), "").holds()) {
    throw InputError{"target: its total mass is 0"};
  }
}

const Measure& Model::get_reference(std::string_view name) const {
  const auto match = std::ranges::find(references, name, &Reference::name);
  if (match == references.end()) {
    std::vector<std::string> reference_names;
    std::ranges::transform(references, std::back_inserter(reference_names), &Reference::name);
    throw InputError{"the model has no reference measure " + quote_text(name) +
                     format_suggestion(name, reference_names)};
  }
  return match->measure;
}

const Measure& Model::get_target_for_accept_step() const {
  require_exact_form(*this);
  if (!target) {
    throw InputError{"the accept step requires a target, and the model has none; add [[target]]"};
  }
  return *target;
}

const Measure& Model::get_reference_for_accept_step(std::string_view name) const {
  const Measure& measure = get_reference(name);
  if (kernel) {
    throw InputError{"the model gives \"kernel\", which has no accept step, so no reference measure applies to it"};
  }
  return measure;
}

Measure get_target_or_default(const Model& model) {
  require_exact_form(model);
  model.validate_fields();
  return model.target ? model.target->with_space(model.space) : lebesgue(Set{model.space});
}

Sweep build_proposal_sweep(const Model& model) {
  require_exact_form(model);
  if (model.joint) {
    return {{{"", conditional_kernel(*model.joint, model.target.value_or(Measure{model.space}))}}};
  }
  Sweep result = model.sweep ? *model.sweep : Sweep{{{"", model.proposal ? *model.proposal : model.kernel.value()}}};
  for (Sweep::Step& step : result.steps) {
    step.kernel = step.kernel.with_space(model.space);
  }
  return result;
}

Sweep add_accept_steps(const Model& model, Sweep proposed) {
  return model.kernel ? std::move(proposed) : apply_accept_steps(model, std::move(proposed), model.rule);
}

Sweep build_transition_sweep(const Model& model) { return add_accept_steps(model, build_proposal_sweep(model)); }

Sweep build_transition_sweep(const Model& model, std::string_view reference_name) {
  return apply_accept_steps(model, build_proposal_sweep(model), model.get_reference_for_accept_step(reference_name));
}

}  // namespace hastings
