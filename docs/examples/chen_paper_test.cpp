// The code of docs/chen-in-cpp.md: Chen (1997), section by section.
#include <hastings/gtest.hpp>
#include <hastings/hastings.hpp>

namespace {

using namespace hastings;
using matchers::Fails;
using matchers::Holds;

const Space line;
const Expression x = line["x"];
const Interval unit_interval = Interval::open(0, 1);

TEST(Chen, KernelHasTheRatioAndStayingProbabilityOfTheFormula) {
  const Measure target = discrete({1, 2}) / 3;
  const Measure counting = discrete({1, 1});
  const Kernel proposal_kernel = independent_proposal(counting / 2);
  const auto [reference, pi, q] = compute_reference_densities(target, proposal_kernel, counting);
  const Function ratio = (pi.apply_to_proposed() * q.swap_arguments()) / (pi.apply_to_current() * q);
  EXPECT_EQ(ratio(1, 0), Rational(1, 2));

  const Kernel kernel = hastings_kernel(target, proposal_kernel, counting);
  EXPECT_THAT(is_invariant(kernel, target), Holds());

  const Row proposal_row = row(proposal_kernel, {1});
  const Amount rejection_probability = proposal_row.moves.total_mass() - row(kernel, {1}).moves.total_mass();
  EXPECT_EQ(rejection_probability, Rational(1, 4));
  EXPECT_EQ(row(kernel, {1}).stay, rejection_probability + proposal_row.stay);

  Measure law = dirac(target.space(), {0});
  for (int step_count = 0; step_count < 5; ++step_count) {
    EXPECT_EQ(total_variation(law, target), Rational(2, 3) / pow(Rational{4}, step_count));
    law = step(law, kernel);
  }
}

TEST(Chen, MixtureWithTheTargetIsAvailable) {
  const Measure target = (dirac(Rational{1, 2}) + uniform(unit_interval)) / 2;
  const Kernel proposal_kernel = independent_proposal(uniform(unit_interval));
  const Measure mu = lebesgue(unit_interval);
  EXPECT_THAT(is_available(mu, proposal_kernel), Holds());
  EXPECT_THAT(is_available(mu, proposal_kernel, target), Fails());
  EXPECT_THAT(is_available((mu + target) / 2, proposal_kernel, target), Holds());
  EXPECT_THAT(is_available((mu + target) / 2 + dirac(7), proposal_kernel, target), Holds());
}

TEST(Chen, KernelsOfTwoReferencesAgreeAlmostEverywhere) {
  const Rational quarter{1, 4};
  const Measure target = with_density(unit_interval, 2 * (1 - x));
  const Kernel proposal_kernel = independent_proposal(uniform(unit_interval));
  const Measure mu1 = lebesgue(unit_interval);
  const Measure mu2 = with_density(unit_interval, 1 + x) + dirac(quarter);
  const Function phi = radon_nikodym(mu1, mu2);
  EXPECT_EQ(phi(Rational{1, 2}), Rational(2, 3));
  EXPECT_EQ(phi(quarter), 0);

  EXPECT_EQ(with_density(mu2, radon_nikodym(target, mu1) * phi), target);
  const Function q1 = compute_proposal_density(proposal_kernel, mu1);
  const Function q2 = compute_proposal_density(proposal_kernel, mu2);
  EXPECT_EQ(with_density(product(target, mu2), q2), with_density(product(target, mu2), q1 * phi.apply_to_proposed()));

  const Kernel p1 = hastings_kernel(target, proposal_kernel, mu1);
  const Kernel p2 = hastings_kernel(target, proposal_kernel, mu2);
  EXPECT_EQ(row(p1, {quarter}).stay, Rational(3, 8));
  EXPECT_EQ(row(p2, {quarter}).stay, 0);
  EXPECT_THAT(agree_almost_everywhere(p1, p2, target), Holds());
  const Set exceptional_states = exceptional_set(p1, p2);
  EXPECT_TRUE(exceptional_states.contains(Point{quarter}));
  EXPECT_EQ(target.mass(~exceptional_states), 1);
}

TEST(Chen, ShiftHasNoReferenceMeasure) {
  const Kernel shift = proposal(line, {affine_map(line, {{"x", x + 1}})});
  EXPECT_THAT(reference_exists(shift), Fails());

  const Measure initial_law = (uniform(unit_interval) + 3 * dirac(5)) / 4;
  const JointMeasure joint{compute_pushforward(initial_law, line.pairs(), {x, x + 1})};
  EXPECT_EQ(joint, flow(initial_law, shift));
  EXPECT_EQ(reference_exists(joint).mass(), Rational(1, 4));
}

TEST(Chen, IndependentProposalHasAMixtureAsReference) {
  const Rational rho{1, 2};
  const Measure target = uniform(unit_interval);
  const Measure common_law = (1 - rho) * uniform(Interval::open(0, 2));
  const Measure mu = target / 2 + common_law / (2 * (1 - rho));
  EXPECT_EQ(mu.mass(unit_interval), Rational(3, 4));
  EXPECT_THAT(is_available(mu, independent_proposal(common_law), target), Holds());

  EXPECT_EQ(row(independent_proposal(common_law), {1}).stay, rho);
  EXPECT_EQ(row(independent_proposal(discrete({1, 3}) / 8), {1}).stay, rho + Rational(3, 8));
}

TEST(Chen, SymmetricJointIsACandidateIfDominated) {
  const JointMeasure band{uniform(Set::parse(line.pairs(), "0 < x < 1, 0 < x' < 1, abs(x' - x) < 1/2"))};
  EXPECT_THAT(is_symmetric(band), Holds());
  EXPECT_THAT(is_candidate(band), Holds());
  const CandidateParts parts = candidate_parts(band);
  EXPECT_EQ(parts.proposal_density(Rational{1, 8}, Rational{1, 4}), Rational(8, 5));
  EXPECT_EQ(rebuild(parts), band);

  const JointMeasure reflection{compute_pushforward(uniform(unit_interval), line.pairs(), {x, 1 - x})};
  EXPECT_THAT(is_symmetric(reflection), Holds());
  EXPECT_EQ(is_candidate(reflection).mass(), 1);
}

TEST(Chen, ClosingExampleIsACandidateAndItsTransposeIsNot) {
  const Set states = Interval::left_open(0, 1);
  const Set lower_half = Interval::left_open(0, Rational{1, 2});
  const JointMeasure joint = (on_diagonal(uniform(lower_half)) + product(uniform(states), uniform(lower_half))) / 2;
  const Measure mu1 = first_marginal(joint);
  const Measure mu2 = second_marginal(joint);
  EXPECT_EQ(mu1, (3 * lebesgue(lower_half) + lebesgue(states - lower_half)) / 2);
  EXPECT_EQ(mu2, 2 * lebesgue(lower_half));
  EXPECT_THAT(is_absolutely_continuous(mu2, mu1), Holds());
  EXPECT_THAT(is_absolutely_continuous(mu1, mu2), Fails());

  EXPECT_THAT(is_candidate(joint), Holds());
  const auto [marginal, rho, q] = candidate_parts(joint);
  EXPECT_EQ(rho(Rational{1, 4}), Rational(2, 3));
  EXPECT_EQ(q(Rational{3, 4}, Rational{1, 4}), Rational(4, 3));
  EXPECT_EQ(compute_integral(rho, mu1), Rational(1, 2));
  const JointMeasure off_diagonal{with_density(product(mu1, mu1), q)};
  EXPECT_EQ(off_diagonal, split_diagonal(joint).off_diagonal);
  EXPECT_EQ(on_diagonal(with_density(mu1, rho)) + off_diagonal, joint);
  EXPECT_EQ(second_marginal(off_diagonal) + with_density(mu1, rho), mu2);

  const JointMeasure transposed = transpose(joint);
  EXPECT_EQ(is_candidate(transposed).mass(), Rational(1, 4));
  EXPECT_THAT(reference_exists(transposed), Holds());
  const JointMeasure lebesgue_square = product(lebesgue(states), lebesgue(states));
  EXPECT_THAT(is_absolutely_continuous(split_diagonal(transposed).off_diagonal, lebesgue_square), Holds());
}

}  // namespace
