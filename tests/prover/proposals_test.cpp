// Proposals that return their log Hastings ratio, checked for every density on a space.
#include "prover/assertions.hpp"
#include "prover/moves.hpp"

namespace hastings::test_moves {
namespace {

using namespace matchers;

TEST(ProposalProof, GaussianWalkIsSymmetricForEveryWidth) {
  EXPECT_THAT(check_hastings_ratio(make_walk_with_unknown_width(), RealSpace{3}), IsProved());
}

TEST(ProposalProof, DriftNeedsDensityRatio) {
  EXPECT_THAT(check_hastings_ratio(make_drifting_walk(0.25, -0.5), real_line), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_drifting_walk(0.25, 0), real_line), IsRefuted());
}

TEST(ProposalProof, LogNormalWalkNeedsJacobian) {
  EXPECT_THAT(check_hastings_ratio(make_log_normal_walk(1), half_line), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_log_normal_walk(0), half_line), IsRefuted());
  EXPECT_THAT(check_hastings_ratio(make_log_normal_walk(-1), half_line), IsRefuted());
}

TEST(ProposalProof, LogitWalkNeedsBothJacobianTerms) {
  EXPECT_THAT(check_hastings_ratio(make_logit_walk(true), unit_interval), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_logit_walk(false), unit_interval), IsRefuted());
}

TEST(ProposalProof, JointScaleExponentIsDimensionMinusTwo) {
  EXPECT_THAT(check_hastings_ratio(make_joint_scale_move(1), RealSpace{3, half_line}), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_joint_scale_move(3), RealSpace{3, half_line}), IsRefuted());
}

TEST(ProposalProof, StateDependentVarianceNeedsNormalizer) {
  EXPECT_THAT(check_hastings_ratio(make_state_dependent_walk(true), real_line), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_state_dependent_walk(false), real_line), IsRefuted());
}

TEST(ProposalProof, GammaProposalNeedsNormalizer) {
  const auto space = Interval::above(Rational{1, 4});
  EXPECT_THAT(check_hastings_ratio(make_gamma_proposal(true), space), IsProvedWithinTolerance());
  EXPECT_THAT(check_hastings_ratio(make_gamma_proposal(false), space), IsRefuted());
}

TEST(ProposalProof, RejectionLoopNeedsTruncationMass) {
  EXPECT_THAT(check_hastings_ratio(make_rejection_loop(true), half_line, small_sample_options), Holds());
  EXPECT_THAT(check_hastings_ratio(make_rejection_loop(false), half_line, small_sample_options), Fails());
}

TEST(ProposalProof, ReflectionIsSymmetricWithoutDrift) {
  EXPECT_THAT(check_hastings_ratio(make_reflected_walk(0), RealSpace{1, half_line}), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_reflected_walk(0.5), RealSpace{1, half_line}), IsRefuted());
}

TEST(ProposalProof, DirichletProposalNeedsNormalizer) {
  EXPECT_THAT(check_hastings_ratio(make_dirichlet_proposal(true), SimplexSpace{3}), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_dirichlet_proposal(false), SimplexSpace{3}), IsRefuted());
}

TEST(ProposalProof, BirthNeedsNormalizerOfItsDraw) {
  const auto space = UnionSpace{RealSpace{1}, RealSpace{2}};
  EXPECT_THAT(check_hastings_ratio(make_birth_and_death(true), space), IsProvedWithinTolerance());
  EXPECT_THAT(check_hastings_ratio(make_birth_and_death(false), space), IsRefuted());
}

TEST(ProposalProof, GeometricSplitNeedsJacobian) {
  const auto space = UnionSpace{RealSpace{1, half_line}, RealSpace{2, half_line}};
  EXPECT_THAT(check_hastings_ratio(make_geometric_split(2), space), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_geometric_split(1), space), IsRefuted());
}

TEST(ProposalProof, LangevinProposalNeedsGradientAtProposedState) {
  EXPECT_THAT(check_hastings_ratio(make_langevin_proposal(false), RealSpace{3}), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_langevin_proposal(true), RealSpace{3}), IsRefuted());
}

TEST(ProposalProof, LeapfrogNeedsFinalHalfStep) {
  EXPECT_THAT(check_hastings_ratio(make_hamiltonian_proposal(0.25), RealSpace{10}), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_hamiltonian_proposal(0.5), RealSpace{10}), IsRefuted());
}

TEST(ProposalProof, StretchExponentIsDimensionMinusOne) {
  EXPECT_THAT(check_hastings_ratio(make_stretch_move(1), RealSpace{4}), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_stretch_move(2), RealSpace{4}), IsRefuted());
}

TEST(ProposalProof, ProposalFromPriorDividesByPrior) {
  EXPECT_THAT(check_hastings_ratio(make_prior_proposal(-1), unit_interval), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_prior_proposal(1), unit_interval), IsRefuted());
}

}  // namespace
}  // namespace hastings::test_moves
