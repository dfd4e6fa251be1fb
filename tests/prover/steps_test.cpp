// Whole steps, which include the accept/reject decision.
#include "prover/assertions.hpp"
#include "prover/moves.hpp"

namespace hastings::test_moves {
namespace {

using namespace matchers;

TEST(StepProof, MetropolisAndBarkerRulesAreReversible) {
  using enum AcceptanceRule;
  for (const AcceptanceRule rule : {logarithm, short_circuit, minimum, barker}) {
    EXPECT_THAT(check_detailed_balance(make_walk_step(rule), real_line), IsProved()) << static_cast<int>(rule);
  }
  EXPECT_THAT(check_detailed_balance(make_walk_step(missing_logarithm), real_line), IsRefuted());
  EXPECT_THAT(check_detailed_balance(make_walk_step(inverted), real_line), IsRefuted());
}

TEST(StepProof, IntegerWalkNeedsBoundaryCorrection) {
  EXPECT_THAT(check_detailed_balance(make_integer_walk_step(true), IntegerSpace{0, 4}), IsProved());
  EXPECT_THAT(check_detailed_balance(make_integer_walk_step(false), IntegerSpace{0, 4}), IsRefuted());
}

TEST(StepProof, LogNormalStepNeedsDensityRatio) {
  EXPECT_THAT(check_detailed_balance(make_log_normal_step(true), half_line), IsProvedWithinTolerance());
  EXPECT_THAT(check_detailed_balance(make_log_normal_step(false), half_line), IsRefuted());
}

TEST(StepProof, DelayedAcceptanceDividesBySurrogateRatio) {
  EXPECT_THAT(check_detailed_balance(make_delayed_acceptance_step(true), real_line), IsProved());
  EXPECT_THAT(check_detailed_balance(make_delayed_acceptance_step(false), real_line), IsRefuted());
}

TEST(StepProof, CrankNicolsonRatioOmitsPrior) {
  const auto target = make_gaussian_prior_target();
  EXPECT_THAT(check_detailed_balance(make_crank_nicolson_step(false), target), IsProved());
  EXPECT_THAT(check_detailed_balance(make_crank_nicolson_step(true), target), IsRefuted());
}

TEST(StepProof, ReplicaExchangeNeedsCorrectSign) {
  EXPECT_THAT(check_detailed_balance(make_replica_exchange_step(1), make_tempered_target()), IsProved());
  EXPECT_THAT(check_detailed_balance(make_replica_exchange_step(-1), make_tempered_target()), IsRefuted());
}

TEST(StepProof, GibbsUpdateOfPrecisionTakesScale) {
  const auto target = make_normal_gamma_target();
  EXPECT_THAT(check_detailed_balance(make_precision_gibbs_step(false), target), IsProved());
  EXPECT_THAT(check_detailed_balance(make_precision_gibbs_step(true), target), IsRefuted());
}

TEST(StepProof, SystematicScanNeedsCurrentLogDensity) {
  EXPECT_THAT(check_invariance(make_systematic_scan(true), RealSpace{3}), IsProved());
  EXPECT_THAT(check_invariance(make_systematic_scan(false), RealSpace{3}), Fails());
}

TEST(StepProof, MultipleTryReferenceSetContainsState) {
  EXPECT_THAT(check_detailed_balance(make_multiple_try_step(true), real_line, small_sample_options), Holds());
  EXPECT_THAT(check_detailed_balance(make_multiple_try_step(false), real_line, small_sample_options), Fails());
}

TEST(StepProof, EllipticalSliceIsCentredOnPriorMean) {
  const auto target = make_shifted_prior_target();
  EXPECT_THAT(check_invariance(make_elliptical_slice_step(1), target, small_sample_options), Holds());
  EXPECT_THAT(check_invariance(make_elliptical_slice_step(0), target, small_sample_options), Fails());
}

}  // namespace
}  // namespace hastings::test_moves
