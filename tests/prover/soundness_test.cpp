// Steps on which a naive symbolic tracer returns an incorrect verdict.
#include <cmath>
#include <random>
#include <vector>

#include "prover/assertions.hpp"
#include "prover/moves.hpp"

namespace hastings::test_moves {
namespace {

using namespace matchers;

using testing::Not;

TEST(ProverSoundness, SumsOverPreimagesOfNonInjectiveMap) {
  const auto propose_skewed = [](auto& x, auto& random) {
    x += square(random.normal()) - 1;
    return 0;
  };
  const auto propose_symmetric = [](auto& x, auto& random) {
    const int sign = 2 * random.integer(0, 1) - 1;
    x += sign * square(random.normal(1, 1));
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose_skewed, real_line, small_sample_options), Fails());
  EXPECT_THAT(check_hastings_ratio(propose_symmetric, real_line, small_sample_options), Holds());
}

TEST(ProverSoundness, ProvesPathsThatBalanceOnlyInSum) {
  const auto propose = [](auto& x, auto& random) {
    const auto compute_log_q = [](const auto& step) {
      return log(exp(-square(step - 1) / 2) + exp(-square(step) / 2));
    };
    const int shift = random.integer(0, 1);
    const auto increment = shift + random.normal();
    x += increment;
    return compute_log_q(-increment) - compute_log_q(increment);
  };
  EXPECT_THAT(check_hastings_ratio(propose, real_line), IsProved());
}

TEST(ProverSoundness, SquareRootOfSquareIsNotIdentity) {
  const auto propose = [](auto& x, auto& random) {
    x = sqrt(x * x) + random.normal();
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, real_line), IsRefuted());
}

TEST(ProverSoundness, RefutesAsymmetricSupport) {
  const auto propose = [](auto& x, auto& random) {
    const auto multiplier = random.uniform(0.5, 3);
    x *= multiplier;
    return -log(multiplier);
  };
  EXPECT_THAT(check_hastings_ratio(propose, half_line), IsRefuted());
}

TEST(ProverSoundness, DetectsDefectFarFromOrigin) {
  const auto propose = [](auto& x, auto& random) {
    const int log_ratio = x < 1e6 ? 0 : 1;
    x += random.normal();
    return log_ratio;
  };
  EXPECT_THAT(check_hastings_ratio(propose, real_line, small_sample_options), Not(Holds()));
}

TEST(ProverSoundness, DoesNotProveSmallDrift) {
  EXPECT_THAT(check_hastings_ratio(make_drifting_walk(0x1p-20, 0), real_line, small_sample_options), HasNoProof());
}

TEST(ProverSoundness, DetectsReusedUniform) {
  const auto run_step = [](auto& x, auto& random, const auto& log_density) {
    const auto u = random.uniform();
    const auto y = x + (u < 0.5 ? 1 : -1) * abs(random.normal());
    if (u < exp(log_density(y) - log_density(x))) {
      x = y;
    }
  };
  EXPECT_THAT(check_detailed_balance(run_step, real_line, small_sample_options), Fails());
}

TEST(ProverSoundness, TieHasPositiveMassOnFlatTarget) {
  const auto run_step = [](auto& x, auto& random, const auto& log_density) {
    const auto y = x + random.normal();
    const auto log_ratio = log_density(y) - log_density(x);
    if (log_ratio == 0 ? y > x : log(random.uniform()) < log_ratio) {
      x = y;
    }
  };
  EXPECT_THAT(check_detailed_balance(run_step, real_line, small_sample_options), HasNoProof());
}

TEST(ProverSoundness, DoesNotProveStepWithCapturedCounter) {
  int call_count = 0;
  const auto propose = [&call_count](auto& x, auto& random) {
    x += (++call_count > 100 ? 1 + x * x : 1) * random.normal();
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, real_line, small_sample_options), HasNoProof());
}

TEST(ProverSoundness, DoesNotProveMutableLambda) {
  const auto propose = [call_count = 0](auto& x, auto& random) mutable {
    x += (++call_count > 100 ? 1 + x * x : 1) * random.normal();
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, real_line, small_sample_options), HasNoProof());
}

TEST(ProverSoundness, DrawFromGlobalEngineIsNotConstant) {
  static Random global_engine{1};
  const auto make_proposal = [](bool is_symmetric) {
    return [=](auto& x, auto& random) {
      x += is_symmetric ? global_engine.normal() : random.normal() + global_engine.exponential();
      return 0;
    };
  };
  EXPECT_THAT(check_hastings_ratio(make_proposal(true), real_line, small_sample_options), Not(Fails()));
  EXPECT_THAT(check_hastings_ratio(make_proposal(false), real_line, small_sample_options), Not(Holds()));
}

TEST(ProverSoundness, DetectsDispatchOnScalarType) {
  const auto propose = []<class Scalar>(Scalar& x, auto& random) {
    if constexpr (std::is_floating_point_v<Scalar>) {
      x += 1;
    }
    x += random.normal();
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, real_line, small_sample_options), Not(Holds()));
}

TEST(ProverSoundness, CatchAllDoesNotHideConversionToDouble) {
  const auto propose = [](auto& x, auto& random) {
    const double drift = [&] {
      try {
        int exponent = 0;
        return std::frexp(static_cast<double>(x), &exponent);
      } catch (...) {
        return 0.0;
      }
    }();
    x += random.normal(drift, 1);
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, half_line, small_sample_options), Not(Holds()));
}

TEST(ProverSoundness, TestsStepThatConvertsToDouble) {
  const auto make_proposal = [](int power) {
    return [=](auto& x, auto& random) {
      const auto previous = std::exchange(x, static_cast<double>(x * exp(random.normal())));
      return power * log(x / previous);
    };
  };
  EXPECT_THAT(check_hastings_ratio(make_proposal(1), half_line, small_sample_options), Holds());
  EXPECT_THAT(check_hastings_ratio(make_proposal(0), half_line, small_sample_options), Fails());
}

TEST(ProverSoundness, MinimumAcceptsNanRatio) {
  // For y < 0 the ratio is NaN, and min(1, NaN) is 1.
  const auto run_step = [](auto& x, auto& random) {
    const auto y = x + random.normal();
    if (random.uniform() < min(1, exp(log(y) - y - log(x) + x))) {
      x = y;
    }
  };
  const Target target{half_line, [](const auto& x) { return log(x) - x; }};
  EXPECT_THAT(check_detailed_balance(run_step, target, small_sample_options), Fails());
}

TEST(ProverSoundness, ToleratesRoundedConstantsInDeterministicMove) {
  const auto propose = [](auto& x, auto& random) {
    const double multiplier = random.integer(0, 1) == 1 ? 0.1 : 10.0;
    x *= multiplier;
    return log(multiplier);
  };
  EXPECT_THAT(check_hastings_ratio(propose, half_line, small_sample_options), Holds());
}

}  // namespace
}  // namespace hastings::test_moves
