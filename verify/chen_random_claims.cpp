// Chen's three theorems, on seeded random instances that mix atoms and densities.
#include <fmt/format.h>

#include <array>

#include "claim.hpp"
#include "random_instances.hpp"

namespace hastings::program {
namespace {

constexpr int instance_count = 40;

std::string format_instance_count(int count) { return fmt::format("{} of {}", count, instance_count); }

void record_generator(ClaimContext& context, const std::vector<InstanceField>& fields) {
  const std::string name = fmt::format("generator ({} instances, --seed {})", instance_count, context.get_seed());
  for (const InstanceField& field : fields) {
    context.record_field(name, field);
  }
  context.record_field(name,
                       {"piece", "an atom, or a polynomial density on a polyhedron, in the unit interval or square"});
}

void check_random_references(ClaimContext& context) {
  record_generator(
      context,
      {{"target", "3 random pieces"},
       {"proposal", "the conditional law of a sum of 2 random product measures"},
       {"reference", "mu1 and mu2: an available measure times a random density, plus a random piece and an atom"},
       {"rule", Rule::metropolis().name()}});
  RandomInstances generator{context.get_seed()};
  const Space real_line;
  int agreement_count = 0;
  int incomparable_count = 0;
  int exceptional_count = 0;
  int tierney_agreement_count = 0;
  for (int i = 0; i < instance_count; ++i) {
    const Measure target = generator.sample_measure(real_line, 3);
    const std::array<Measure, 3> laws{generator.sample_measure(real_line, 2), generator.sample_measure(real_line, 2),
                                      generator.sample_measure(real_line, 1)};
    const Kernel proposal =
        conditional_kernel(product(laws[0], laws[1]) + product(lebesgue(Interval::closed(0, 1)), laws[2]));
    const Measure base_reference = find_reference(proposal, target).value();
    const auto sample_reference = [&] {
      const Measure tilted_measure = with_density(base_reference, {real_line, generator.sample_density(real_line)});
      const Measure extra_measure = generator.sample_measure(real_line, 1);
      return tilted_measure + extra_measure + dirac(Rational{generator.sample_integer(1, 7), 8});
    };
    const Measure first_reference = sample_reference();
    const Measure second_reference = sample_reference();
    const Kernel first_kernel = hastings_kernel(target, proposal, first_reference);
    const Kernel second_kernel = hastings_kernel(target, proposal, second_reference);
    const Set exceptional_states = exceptional_set(first_kernel, second_kernel);
    agreement_count +=
        agree_almost_everywhere(first_kernel, second_kernel, target).holds() && target.mass(exceptional_states) == 0
            ? 1
            : 0;
    incomparable_count += is_absolutely_continuous(first_reference, second_reference).fails() &&
                                  is_absolutely_continuous(second_reference, first_reference).fails()
                              ? 1
                              : 0;
    tierney_agreement_count +=
        agree_almost_everywhere(first_kernel, hastings_kernel(target, proposal), target).holds() ? 1 : 0;
    exceptional_count += exceptional_states.get_regions().empty() ? 0 : 1;
  }
  context.record_value("instances with neither mu1 << mu2 nor mu2 << mu1", format_instance_count(incomparable_count));
  context.record_value("instances with a non-empty exceptional set", format_instance_count(exceptional_count));
  context.expect_value("instances with P1 = P2 almost everywhere", format_instance_count(instance_count),
                       format_instance_count(agreement_count));
  context.expect_value("instances where P1 equals the reference-free kernel almost everywhere",
                       format_instance_count(instance_count), format_instance_count(tierney_agreement_count));
}

/// The candidate condition and the reconstruction are independent computations: the first uses supports, the second
/// densities.
void check_random_candidates(ClaimContext& context, bool is_symmetrised) {
  record_generator(context, {{"joint", fmt::format("3 random pieces, plus 2 on the diagonal{}",
                                                   is_symmetrised ? ", plus the transpose of that sum" : "")}});
  RandomInstances generator{context.get_seed()};
  const Space real_line;
  int candidate_count = 0;
  int consistent_count = 0;
  Amount singular_mass_sum;
  for (int i = 0; i < instance_count; ++i) {
    JointMeasure joint{generator.sample_measure(real_line.pairs(), 3)};
    joint = joint + on_diagonal(generator.sample_measure(real_line, 2));
    joint = is_symmetrised ? joint + transpose(joint) : joint;
    const Verdict condition = is_candidate(joint);
    singular_mass_sum = singular_mass_sum + condition.mass();
    candidate_count += condition.holds() ? 1 : 0;
    consistent_count +=
        !condition.is_undecided() && condition.outcome() == are_equal(rebuild(candidate_parts(joint)), joint).outcome()
            ? 1
            : 0;
  }
  context.record_value("instances with off-diagonal part << mu1 x mu1", format_instance_count(candidate_count));
  context.record_value("mean fraction of the mass that violates this condition, over all instances",
                       (singular_mass_sum / instance_count).to_decimal_string());
  context.expect_value("instances where the condition and the reconstruction from (mu1, rho, q) agree",
                       format_instance_count(instance_count), format_instance_count(consistent_count));
}

}  // namespace

std::vector<Claim> make_chen_random_claims() {
  return {
      {.id = "random-2.1",
       .source = "Chen (1997), Theorem 2.1",
       .statement =
           "The kernels P1 and P2 of two reference measures mu1 and mu2 are equal outside a null set of the target.",
       .compute = check_random_references},
      {.id = "random-3.1",
       .source = "Chen (1997), Theorem 3.1",
       .statement =
           "A symmetric joint measure is a Metropolis candidate if and only if its off-diagonal part << mu1 x mu1.",
       .compute = [](ClaimContext& context) { check_random_candidates(context, true); }},
      {.id = "random-3.2",
       .source = "Chen (1997), Theorem 3.2",
       .statement = "A joint measure is a Hastings candidate if and only if its off-diagonal part << mu1 x mu1.",
       .compute = [](ClaimContext& context) { check_random_candidates(context, false); }},
  };
}

}  // namespace hastings::program
