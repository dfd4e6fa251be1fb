// Chen (1997), sections 1 and 2: the kernel, and its independence of the reference measure.
#include <fmt/format.h>

#include <hastings/hastings.hpp>

#include "claim.hpp"
#include "geometry/notation.hpp"

namespace hastings::program {
namespace {

void verify_formula_invariance(ClaimContext& context) {
  const Model model = context.load_model_with_rule("swap");
  const Kernel kernel = build_transition_kernel(model, "counting");
  const Point zero_mass_state{0};
  const Amount acceptance_probability =
      row(kernel, zero_mass_state).moves.total_mass() / row(*model.proposal, zero_mass_state).moves.total_mass();
  context.record_value("transition matrix P", format_kernel_matrix(kernel));
  context.expect_paper_value("alpha(0, 1), where the denominator is 0", "1", acceptance_probability.to_string());
  context.expect_value("P leaves the target invariant", "yes", format_yes_no(is_invariant(kernel, *model.target)));
}

void verify_staying_probability(ClaimContext& context) {
  const Model model = context.load_model_with_rule("two-states");
  const Kernel kernel = build_transition_kernel(model, "counting");
  const ReferenceDensities densities =
      compute_reference_densities(*model.target, *model.proposal, model.get_reference("counting"));
  const Function& pi = densities.target;
  const Function& q = densities.proposal;
  const auto compute_rejection_probability = [&](const Point& x) {
    Rational sum;
    for (const Point& y : list_finite_states(model.space)) {
      const Rational forward_flow = pi(x) * q(x[0], y[0]);
      const Rational alpha = forward_flow.is_zero() ? 1 : std::min(Rational{1}, pi(y) * q(y[0], x[0]) / forward_flow);
      sum += q(x[0], y[0]) * (1 - alpha) * densities.reference.get_density()(y);
    }
    return Amount{sum};
  };
  const std::string diagonal = format_by_state(model.space, [&](const Point& x) { return row(kernel, x).stay; });
  context.compare_uncorrected_value("staying probability P(x, {x})",
                                    format_by_state(model.space, compute_rejection_probability), diagonal);
  context.expect_corrected_value(
      "staying probability P(x, {x})",
      format_by_state(model.space,
                      [&](const Point& x) { return compute_rejection_probability(x) + row(*model.proposal, x).stay; }),
      diagonal);
}

void verify_convergence(ClaimContext& context) {
  const Model model = context.load_model_with_rule("two-states");
  const Kernel kernel = build_transition_kernel(model);
  const Measure target = normalised(*model.target);
  // One step contracts every distance by the maximum distance between two rows (Dobrushin's coefficient).
  Rational contraction_coefficient;
  for (const Point& a : list_finite_states(model.space)) {
    for (const Point& b : list_finite_states(model.space)) {
      const Amount distance = total_variation(step(dirac(model.space, a), kernel), step(dirac(model.space, b), kernel));
      contraction_coefficient = std::max(contraction_coefficient, distance.exact());
    }
  }
  std::vector<std::string> distances;
  for (Measure law = dirac(model.space, {0}); distances.size() < 5; law = step(law, kernel)) {
    distances.push_back(total_variation(law, target).to_string());
  }
  context.record_value("total variation distance to the target after 0, ..., 4 steps from state 0",
                       fmt::to_string(fmt::join(distances, ", ")));
  context.record_value("contraction coefficient of one step (Dobrushin)", contraction_coefficient.to_string());
  context.expect_value("the distance converges to 0", "yes",
                       format_yes_no(contraction_coefficient < 1 && is_invariant(kernel, target).holds()));
}

void verify_mixture_availability(ClaimContext& context) {
  const Model model = context.load_model("target-with-an-atom");
  const Measure& mu = model.get_reference("mu");
  const Measure target = normalised(*model.target);
  const Measure mixture = Rational{1, 2} * (mu + target);
  context.record_value("nu = (mu + target)/2", format_measure_line(mixture));
  context.expect_value("mu is available for Q", "yes", format_yes_no(is_available(mu, *model.proposal)));
  context.record_value("mu is available for Q and the target",
                       format_yes_no(is_available(mu, *model.proposal, target)));
  context.expect_value("nu is available for Q and the target", "yes",
                       format_yes_no(is_available(mixture, *model.proposal, target)));
  context.expect_value("\"larger\" dominates nu", "yes",
                       format_yes_no(is_absolutely_continuous(mixture, model.get_reference("larger"))));
  context.expect_value("\"larger\" is available for Q and the target", "yes",
                       format_yes_no(is_available(model.get_reference("larger"), *model.proposal, target)));
}

void verify_change_of_reference(ClaimContext& context) {
  const Model model = context.load_model_with_rule("change-of-reference");
  const Measure& target = *model.target;
  const Kernel& proposal = *model.proposal;
  const ReferenceDensities first_densities =
      compute_reference_densities(target, proposal, model.get_reference("lebesgue"));
  const ReferenceDensities second_densities =
      compute_reference_densities(target, proposal, model.get_reference("tilted_with_atom"));
  const Function phi = radon_nikodym(first_densities.reference, second_densities.reference);
  const JointMeasure product_measure = product(target, second_densities.reference);
  context.expect_value(
      "pi2 = pi1 phi, with phi = d mu1 / d mu2", "yes",
      format_yes_no(are_equal(with_density(second_densities.reference, second_densities.target),
                              with_density(second_densities.reference, first_densities.target * phi))));
  context.expect_value(
      "q2(x, y) = q1(x, y) phi(y)", "yes",
      format_yes_no(are_equal(with_density(product_measure, second_densities.proposal),
                              with_density(product_measure, first_densities.proposal * phi.apply_to_proposed()))));

  const Kernel first_kernel = hastings_kernel(first_densities, proposal);
  const Kernel second_kernel = hastings_kernel(second_densities, proposal);
  const Set exceptional_states = exceptional_set(first_kernel, second_kernel);
  std::vector<std::string> region_texts;
  for (const Region& region : exceptional_states.get_regions()) {
    region_texts.push_back(describe_region(model.space, region));
  }
  context.expect_value("P1 = P2 almost everywhere", "yes",
                       format_yes_no(agree_almost_everywhere(first_kernel, second_kernel, target)));
  context.record_value("exceptional set, where P1(x, .) != P2(x, .)",
                       region_texts.empty() ? "empty" : fmt::to_string(fmt::join(region_texts, "; ")));
  context.expect_value("target mass of the exceptional set", "0", target.mass(exceptional_states).to_string());
  context.expect_value("integral of phi d mu2 over the exceptional set", "0",
                       with_density(second_densities.reference, phi).mass(exceptional_states).to_string());

  const Measure& other_reference = model.get_reference("other_atom");
  context.record_value("mu2 << mu3 or mu3 << mu2",
                       format_yes_no(is_absolutely_continuous(other_reference, second_densities.reference).holds() ||
                                     is_absolutely_continuous(second_densities.reference, other_reference).holds()));
  context.expect_value("P2 = P3 almost everywhere", "yes",
                       format_yes_no(agree_almost_everywhere(
                           second_kernel, hastings_kernel(target, proposal, other_reference), target)));
}

}  // namespace

std::vector<Claim> make_chen_kernel_claims() {
  return {
      {.id = "formula-1",
       .source = "Chen (1997), formula (1)",
       .statement = "The acceptance probability alpha of formula (1), which is 1 where its denominator is 0, leaves "
                    "the target invariant.",
       .compute = verify_formula_invariance},
      {.id = "staying-probability",
       .source = "Chen (1997), section 1",
       .statement = "The staying probability P(x, {x}) is the integral of q(x, y) (1 - alpha(x, y)) over y.",
       .correction = "Add Q(x, {x}), the probability of proposing the current state, as the proof of Theorem 2.1 does.",
       .compute = verify_staying_probability},
      {.id = "convergence",
       .source = "Chen (1997), section 1",
       .statement = "Under conditions that include irreducibility and aperiodicity, the chain converges to the target "
                    "in total variation.",
       .compute = verify_convergence},
      {.id = "remark",
       .source = "Chen (1997), section 1, Remark",
       .statement = "If mu is available for Q, then (mu + target)/2 is available for Q and the target. A sigma-finite "
                    "measure that dominates an available measure is available.",
       .compute = verify_mixture_availability},
      {.id = "theorem-2.1",
       .source = "Chen (1997), Theorem 2.1",
       .statement = "For a given target and proposal Q, the kernels P1 and P2 of two reference measures mu1 and mu2 "
                    "are equal outside a null set of the target.",
       .note =
           "mu1, mu2 and mu3 are the references below, in order. pi and q are the densities of the target and of Q.",
       .compute = verify_change_of_reference},
  };
}

}  // namespace hastings::program
