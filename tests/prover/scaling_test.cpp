// Checks at the dimensions that samplers use.
#include "prover/assertions.hpp"
#include "prover/moves.hpp"

namespace hastings::test_moves {
namespace {

using namespace matchers;

TEST(ProofScaling, ProvesGaussianWalkIn100Dimensions) {
  EXPECT_THAT(check_hastings_ratio(make_gaussian_walk(), RealSpace{100}), IsProved());
}

TEST(ProofScaling, ProvesReflectionIn20Dimensions) {
  EXPECT_THAT(check_hastings_ratio(make_reflected_walk(0), RealSpace{20, half_line}), IsProved());
}

TEST(ProofScaling, ProvesExchangeOn20ComponentSimplex) {
  EXPECT_THAT(check_hastings_ratio(make_simplex_exchange(), SimplexSpace{20}), IsProved());
}

TEST(ProofScaling, SystematicScanHoldsIn20Dimensions) {
  EXPECT_THAT(check_invariance(make_systematic_scan(true), RealSpace{20}, small_sample_options), Holds());
}

}  // namespace
}  // namespace hastings::test_moves
