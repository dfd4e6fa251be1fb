// The code of docs/proving.md, and the output that it and the README show.
#include <cmath>
#include <hastings/gtest.hpp>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <string>

using namespace hastings;
using namespace hastings::matchers;

/// Removes what may depend on the compiler or on FLINT: the numbers of a witness, and the order of a formula's terms.
std::string normalize_output(const std::string& output) {
  const std::regex number{R"(-?\d[\d.]*(e[-+]?\d+)?)"};
  const std::regex log_term{R"( (?:\+ |(-) ?)?(log[|(][^|)]*[|)]))"};
  std::string normalized;
  std::istringstream lines{output};
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.starts_with("cause") || line.starts_with("witness")) {
      line = std::regex_replace(line, number, "NUMBER");
    }
    std::multiset<std::string> terms;
    for (std::sregex_iterator match{line.begin(), line.end(), log_term}; match != std::sregex_iterator{}; ++match) {
      terms.insert(match->format(" $1$2"));
    }
    normalized += std::regex_replace(line, log_term, "");
    for (const std::string& term : terms) {
      normalized += term;
    }
    normalized += '\n';
  }
  return normalized;
}

namespace faulty {

const auto propose = [](auto& p, auto& random) {
  const auto previous = p;
  p = 1 / (1 + exp(-log(p / (1 - p)) - random.normal()));
  return log(p / previous);
};

TEST(FaultyLogitWalk, FailsWithReplayableWitness) {
  const Verdict verdict = check_hastings_ratio(propose, Interval::open(0, 1));
  EXPECT_EQ(normalize_output(testing::PrintToString(verdict)), normalize_output(R"(
fails
  cause      at the witness, the correct factor is 0.8666666667 times the coded one
  witness    x = (0.55), u = (0.24664152258151342) -> x' = (0.61), u' = (-0.24664152258151342): log factor is 0.103540678941, expected -0.0395601646998
  formula    near the witness, the correct log factor is log(x') + log(1 - x') - log(x) - log(1 - x)
)"));

  const Witness::Replay replay = verdict.witness().replay.value();
  double p = replay.state[0];
  ReplaySource random{replay.draws};
  const double log_ratio = propose(p, random);
  EXPECT_DOUBLE_EQ(p, replay.next_state[0]);
  EXPECT_DOUBLE_EQ(log_ratio, std::get<double>(verdict.get_mismatch().value().actual));
}

}  // namespace faulty

const auto propose = [](auto& p, auto& random) {
  const auto previous = p;
  p = 1 / (1 + exp(-log(p / (1 - p)) - random.normal()));
  return log(p * (1 - p)) - log(previous * (1 - previous));
};

const auto run_step = [](auto& p, auto& random, const auto& log_density) {
  auto proposed = p;
  const auto log_ratio = propose(proposed, random);
  if (log(random.uniform()) < log_density(proposed) - log_density(p) + log_ratio) {
    p = proposed;
  }
};

TEST(LogitWalk, IsReversibleForEveryTarget) {
  EXPECT_THAT(propose, HasCorrectHastingsRatio(Interval::open(0, 1)));
  EXPECT_THAT(check_detailed_balance(run_step, Interval::open(0, 1)), IsProved());
}

TEST(LogitWalk, SamplesBetaLawOnDoubles) {
  constexpr int step_count = 100'000;
  const auto compute_log_posterior = [](double p) { return 2 * std::log(p) + std::log1p(-p); };  // Beta(3, 2)
  std::mt19937_64 engine{1};
  EngineSource random{engine};
  double p = 0.5;
  double sum = 0;
  for (int i = 0; i < step_count; ++i) {
    run_step(p, random, compute_log_posterior);
    sum += p;
  }
  EXPECT_NEAR(sum / step_count, 0.6, 0.01);
}

TEST(CrankNicolson, IsReversibleForEveryLikelihoodAndStepSize) {
  const Parameter step_size{"beta", Interval::open(0, 1)};
  const UnknownFunction log_likelihood{"log_likelihood"};
  const Target posterior{Interval{}, [&](const auto& x) { return log_likelihood(x) - x * x / 2; }};
  const auto run_crank_nicolson_step = [&](auto& x, auto& random) {
    const auto beta = step_size.get_value(random);
    const auto proposed = sqrt(1 - beta * beta) * x + beta * random.normal();
    if (log(random.uniform()) < log_likelihood(proposed) - log_likelihood(x)) {
      x = proposed;
    }
  };
  EXPECT_THAT(check_detailed_balance(run_crank_nicolson_step, posterior), IsProved());
}

TEST(Readme, ShowsOutputOfFirstCheck) {
  const auto check_scale_move = [](bool has_ratio) {
    const auto propose_scale = [=](auto& x, auto& random) {
      const auto z = random.normal(0, 0.5);
      x *= exp(z);
      return has_ratio ? z : 0;
    };
    return testing::PrintToString(check_hastings_ratio(propose_scale, Interval::above(0)));
  };
  EXPECT_EQ(normalize_output(check_scale_move(true) + '\n' + check_scale_move(false)), normalize_output(R"(
holds
  reason     proved on 1 path, for every positive density on the support
  assumes    real arithmetic; no dependence on earlier calls or on the scalar type
fails
  cause      the Jacobian is missing
  witness    x = (1.22), u = (-0.09449084342092232) -> x' = (1.11), u' = (0.09449084342092232): log factor is 0, expected -0.0944908434209
  formula    near the witness, the correct log factor is log(x') - log(x)
)"));
}
