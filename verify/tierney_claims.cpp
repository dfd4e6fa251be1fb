// Tierney (1998), which Chen cites: the kernel without a reference measure. The statements are paraphrased from
// secondary sources and derived independently.
#include <hastings/hastings.hpp>

#include "claim.hpp"

namespace hastings::program {
namespace {

/// The Lebesgue decomposition of target(dx) Q(x, dx') with respect to its transpose.
struct FlowDecomposition {
  explicit FlowDecomposition(const Model& model)
      : total_flow{flow(normalised(model.target.value()), model.proposal.value())},
        parts{decompose(total_flow, transpose(total_flow))} {}

  [[nodiscard]] JointMeasure get_continuous_part() const { return JointMeasure{parts.continuous}; }
  [[nodiscard]] JointMeasure get_singular_part() const { return JointMeasure{parts.singular}; }

  JointMeasure total_flow;
  LebesgueDecomposition parts;
};

void verify_symmetric_set(ClaimContext& context) {
  const FlowDecomposition decomposition{context.load_model("birth-and-death")};
  const JointMeasure continuous_part = decomposition.get_continuous_part();
  context.record_value("the flow outside R", format_measure_line(decomposition.get_singular_part()));
  context.expect_value("the flow and its transpose are equivalent on R", "yes",
                       format_yes_no(is_absolutely_continuous(continuous_part, transpose(continuous_part)).holds() &&
                                     is_absolutely_continuous(transpose(continuous_part), continuous_part).holds()));
  context.expect_value(
      "the flow and its transpose are mutually singular outside R", "yes",
      format_yes_no(decompose(decomposition.get_singular_part(), transpose(decomposition.get_singular_part()))
                        .continuous.total_mass() == 0));
}

void verify_balance_condition(ClaimContext& context) {
  const Model model = context.load_model_with_rule("birth-and-death");
  context.record_rule("birth-and-death", Rule::barker(), model.space);
  context.record_field("birth-and-death", {"rule", "alpha = 1"});
  const Measure target = normalised(model.target.value());
  const FlowDecomposition decomposition{model};
  const Function hastings_ratio = compute_derivative(transpose(decomposition.total_flow), decomposition.total_flow);
  for (const auto& [name, kernel] :
       {std::pair{model.rule.name(), build_transition_kernel(model)},
        std::pair{Rule::barker().name(), hastings_kernel(target, *model.proposal, Rule::barker())},
        std::pair{std::string{"alpha = 1"}, *model.proposal}}) {
    const JointMeasure accepted_flow = flow(target, kernel);
    const Function alpha = compute_derivative(accepted_flow, decomposition.total_flow);
    const Amount singular_mass = compute_singular_part(accepted_flow, decomposition.get_continuous_part()).total_mass();
    const Verdict ratio_verdict =
        are_equal(with_density(decomposition.get_continuous_part(), alpha),
                  with_density(decomposition.get_continuous_part(), alpha.swap_arguments() * hastings_ratio));
    context.record_value(name + ": accepted mass outside R", singular_mass.to_string());
    context.record_value(name + ": the ratio condition holds on R", format_yes_no(ratio_verdict));
    context.expect_value(name + ": detailed balance holds", format_yes_no(singular_mass == 0 && ratio_verdict.holds()),
                         format_yes_no(is_reversible(kernel, target)));
  }
}

void verify_agreement_with_chen(ClaimContext& context) {
  const Model model = context.load_model_with_rule("birth-and-death");
  const Measure& target = model.target.value();
  const Measure reference = find_reference(*model.proposal, target).value();
  const Kernel kernel = build_transition_kernel(model);
  context.record_value("birth-and-death: one reference measure", format_measure_line(reference));
  context.record_value("birth-and-death: staying probability P(0, {0})", row(kernel, {0}).stay.to_string());
  context.expect_value(
      "birth-and-death: the kernel equals that of formula (1) almost everywhere", "yes",
      format_yes_no(agree_almost_everywhere(kernel, hastings_kernel(target, *model.proposal, reference), target)));
  const Model deterministic_model = context.load_model_with_rule("double-or-halve");
  context.record_value("double-or-halve: a reference measure exists",
                       format_yes_no(reference_exists(*deterministic_model.proposal, *deterministic_model.target)));
  context.record_value("double-or-halve: Hastings factor of 1 -> 2",
                       HastingsFactor{*deterministic_model.target, *deterministic_model.proposal}({1, 2}).to_string());
  context.expect_value(
      "double-or-halve: detailed balance holds", "yes",
      format_yes_no(is_reversible(build_transition_kernel(deterministic_model), *deterministic_model.target)));
}

void verify_mixed_proposal(ClaimContext& context) {
  const Model model = context.load_model_with_rule("two-proposals");
  const Measure& target = model.target.value();
  std::vector<std::pair<Rational, Kernel>> weighted_proposals;
  std::vector<std::pair<Rational, Kernel>> weighted_kernels;
  for (const Sweep::Step& sweep_step : model.sweep.value().steps) {
    weighted_proposals.emplace_back(Rational{1, model.sweep->steps.size()}, sweep_step.kernel);
    weighted_kernels.emplace_back(weighted_proposals.back().first, hastings_kernel(target, sweep_step.kernel));
  }
  const Kernel mixed_proposal_kernel = hastings_kernel(target, mixture(weighted_proposals));
  const Kernel kernel_mixture = mixture(weighted_kernels);
  context.record_value("P1, the kernel of the mixed proposal", format_kernel_matrix(mixed_proposal_kernel));
  context.record_value("P2, the mixture of the kernels", format_kernel_matrix(kernel_mixture));
  context.expect_value("P1 dominates P2", "yes",
                       format_yes_no(dominates(mixed_proposal_kernel, kernel_mixture, target)));
  context.record_value("asymptotic variance of x under P1, P2",
                       compute_x_asymptotic_variance(mixed_proposal_kernel, target).to_string() + ", " +
                           compute_x_asymptotic_variance(kernel_mixture, target).to_string());
}

}  // namespace

std::vector<Claim> make_tierney_claims() {
  constexpr const char* source = "Tierney (1998), from secondary sources and our derivation";
  return {
      {.id = "symmetric-set",
       .source = source,
       .statement = "The flow target(dx) Q(x, dx') and its transpose are equivalent on a symmetric set R, and mutually "
                    "singular outside R.",
       .compute = verify_symmetric_set},
      {.id = "balance-condition",
       .source = source,
       .statement = "Detailed balance holds if and only if no mass is accepted outside the symmetric set R, and "
                    "alpha(x, x') / alpha(x', x) equals the Hastings ratio on R.",
       .note =
           "R is the set on which the flow and its transpose are equivalent. The rule alpha = 1 is a negative control.",
       .compute = verify_balance_condition},
      {.id = "no-reference",
       .source = "Tierney (1998), as Chen (1997) describes it",
       .statement = "The construction of the kernel requires no reference measure.",
       .note = "Where a reference measure exists, the kernel equals that of formula (1) almost everywhere.",
       .compute = verify_agreement_with_chen},
      {.id = "mixed-proposal",
       .source = source,
       .statement = "The Metropolis kernel of a mixture of proposals dominates the mixture of their Metropolis "
                    "kernels, in the Peskun order.",
       .note = "Both mixtures have equal weights.",
       .compute = verify_mixed_proposal},
  };
}

}  // namespace hastings::program
