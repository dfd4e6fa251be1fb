#include <fmt/format.h>

#include <cmath>

#include "support.hpp"

namespace hastings {
namespace {

using LoggedState = std::span<const double>;
using StateSource = std::function<std::vector<double>(Random&)>;

/// Audits a CSV log of `row_count` proposals, whose numbers have `number_format`.
AuditReport audit_csv_log(const std::string& model_text, const StateSource& draw_state, const Propose& propose,
                          std::size_t row_count = 1000, const std::string& number_format = "{:.15g}",
                          const AuditOptions& options = {}) {
  const Model model = parse_model(model_text);
  std::string text = fmt::format("{},log_factor,move\n", fmt::join(model.space.pairs().get_names(), ","));
  Random random{7};
  for (std::size_t i = 0; i < row_count; ++i) {
    std::vector<double> values = draw_state(random);
    const Proposal proposal = propose(values, random);
    values.insert(values.end(), proposal.to.begin(), proposal.to.end());
    values.push_back(proposal.log_factor.value_or(0));
    for (const double value : values) {
      text += fmt::format(fmt::runtime(number_format), value) + ',';
    }
    text += proposal.move + '\n';
  }
  return audit(model, parse_log(text, "log.csv", model.space), options);
}

/// The first letter of the outcomes of support, distribution and factor.
MATCHER_P(HasOutcomes, letters, "") {
  std::string actual;
  for (const Check& check : arg.checks) {
    actual += format_outcome(check.verdict.outcome()).front();
    *result_listener << '\n' << check.verdict;
  }
  return actual == letters;
}

std::vector<double> draw_positive_state(Random& random) { return {random.gamma(3.0, 1.0)}; }
std::vector<double> draw_real_state(Random& random) { return {random.normal()}; }
std::vector<double> draw_positive_pair(Random& random) { return {random.gamma(3.0, 1.0), random.gamma(3.0, 1.0)}; }

const std::string multiplier_model = R"toml(target = [{ on = "x > 0", log_density = "-x" }]
  move = [{ draw = { z = "normal(0, 1/2)" }, to = "x' = x*exp(z)" }])toml";

Propose make_multiplier(double deviation, double factor_scale = 1) {
  return [=](LoggedState x, Random& random) {
    const double z = deviation * random.normal();
    return Proposal{{x[0] * std::exp(z)}, factor_scale * z};
  };
}

TEST(StepAudit, DetectsAVarianceInPlaceOfAStandardDeviation) {
  EXPECT_THAT(audit_csv_log(multiplier_model, draw_positive_state, make_multiplier(0.5), 200), HasOutcomes("hhh"));
  EXPECT_THAT(audit_csv_log(multiplier_model, draw_positive_state, make_multiplier(0.25), 200), HasOutcomes("hfh"));
}

TEST(StepAudit, DiagnosesAnInvertedFactorWithItsRow) {
  const Verdict verdict = audit_csv_log(multiplier_model, draw_positive_state, make_multiplier(0.5, -1), 20)["factor"];
  EXPECT_EQ(verdict.get_cause(), Cause::inverted_factor);
  EXPECT_THAT(explain_verdict(verdict), HasSubstr("log.csv:2"));
}

// The walk explains every pair with the factor 1, so only its frequency reveals the multiplier's missing Jacobian.
TEST(StepAudit, TestsTheFrequencyOfEachBranchOfACodedFactor) {
  const std::string model = R"toml(target = [{ on = "x > 0", log_density = "-x" }]
    [[move]]
    draw = { b = "bernoulli(0.3)", z = "normal(0, 1)" }
    to = "x' = b*(x + z) + (1 - b)*x*exp(z)"
    log_factor = "(1 - b)*z")toml";
  const auto make_mixture = [](double factor_scale) -> Propose {
    return [=](LoggedState x, Random& random) {
      return random.bernoulli(0.3) ? Proposal{{x[0] + random.normal()}, 0.0}
                                   : make_multiplier(1, factor_scale)(x, random);
    };
  };
  EXPECT_THAT(audit_csv_log(model, draw_positive_state, make_mixture(1), 300), HasOutcomes("hhh"));
  EXPECT_THAT(audit_csv_log(model, draw_positive_state, make_mixture(0), 300), HasOutcomes("hhf"));
}

TEST(StepAudit, PropagatesTheRoundingOfStates) {
  const auto audit_with_format = [](const std::string& format, double factor_scale) {
    return audit_csv_log(multiplier_model, draw_positive_state, make_multiplier(0.5, factor_scale), 1000, format);
  };
  EXPECT_THAT(audit_with_format("{:.6f}", 1), HasOutcomes("hhh"));
  EXPECT_THAT(audit_with_format("{:.6f}", 1.001), HasOutcomes("hhf"));
  EXPECT_EQ(audit_with_format("{:.1f}", 1).outcome(), Verdict::Outcome::undecided);
}

TEST(StepAudit, DetectsAMissingDrift) {
  const std::string model = R"toml(target = [{ log_density = "-x^2/2" }]
    move = [{ draw = { z = "normal(0, 1)" }, to = "x' = x - x/2 + z" }])toml";
  const auto make_langevin_step = [](double drift) -> Propose {
    return [=](LoggedState x, Random& random) {
      const double y = x[0] - drift * x[0] + random.normal();
      return Proposal{{y}, (std::pow(y - x[0] / 2, 2) - std::pow(x[0] - y / 2, 2)) / 2};
    };
  };
  EXPECT_THAT(audit_csv_log(model, draw_real_state, make_langevin_step(0.5), 400), HasOutcomes("hhh"));
  EXPECT_THAT(audit_csv_log(model, draw_real_state, make_langevin_step(0), 400), HasOutcomes("hfh"));
}

TEST(StepAudit, DetectsRedrawsAtABoundary) {
  const std::string model = R"toml(target = [{ on = "x > 0", log_density = "-x" }]
    move = [{ draw = { z = "normal(0, 2)" }, to = "x' = x + z" }])toml";
  for (const bool redraws : {false, true}) {
    const auto propose = [&](LoggedState x, Random& random) {
      double y = 0;
      do {
        y = x[0] + 2 * random.normal();
      } while (redraws && y < 0);
      return Proposal{{y}, 0};
    };
    EXPECT_THAT(audit_csv_log(model, draw_positive_state, propose, 400), HasOutcomes(redraws ? "hfh" : "hhh"));
  }
}

TEST(StepAudit, ChecksTheJointLawOfTwoCoordinates) {
  const std::string target = R"toml(coordinates = ["a", "b"]
    target = [{ on = "a > 0, b > 0", log_density = "-a - b" }]
    )toml";
  const std::string separate =
      target +
      R"toml(move = [{ draw = { u = "normal(0, 1)", v = "normal(0, 1)" }, to = "a' = a*exp(u), b' = b*exp(v)" }])toml";
  const std::string joint =
      target +
      R"toml(move = [{ draw = { u = "normal(0, 1)" }, to = "a' = a*exp(u), b' = b*exp(u)", log_factor = "2*u" }])toml";
  for (const bool reuses_draw : {false, true}) {
    const auto propose = [&](LoggedState x, Random& random) {
      const double u = random.normal();
      const double v = reuses_draw ? u : random.normal();
      return Proposal{{x[0] * std::exp(u), x[1] * std::exp(v)}, u + v};
    };
    EXPECT_THAT(audit_csv_log(separate, draw_positive_pair, propose, 200), HasOutcomes(reuses_draw ? "hfh" : "hhh"));
    EXPECT_THAT(audit_csv_log(joint, draw_positive_pair, propose, 200, "{:.7f}"),
                HasOutcomes(reuses_draw ? "hhh" : "fuu"));
  }
}

TEST(StepAudit, ChecksTheSelectionAndTheSeparateFactorsOfAMixture) {
  const std::string model = R"toml(target = [{ on = "x > 0", log_density = "-x" }]
    move = [{ name = "scale", probability = "1/4", draw = { z = "normal(0, 1/2)" }, to = "x' = x*exp(z)" },
            { name = "walk", probability = "3/4", draw = { z = "normal(0, 4)" }, to = "x' = x + z" }])toml";
  const auto make_mixture = [](double probability, bool has_names) -> Propose {
    return [=](LoggedState x, Random& random) {
      const bool is_scaling = random.uniform() < probability;
      Proposal proposal = is_scaling ? make_multiplier(0.5)(x, random) : Proposal{{x[0] + 4 * random.normal()}, 0};
      proposal.move = !has_names ? "" : is_scaling ? "scale" : "walk";
      return proposal;
    };
  };
  for (const bool has_names : {false, true}) {
    EXPECT_THAT(audit_csv_log(model, draw_positive_state, make_mixture(0.25, has_names)), HasOutcomes("hhh"));
    EXPECT_TRUE(audit_csv_log(model, draw_positive_state, make_mixture(0.75, has_names))["distribution"].fails());
  }
  EXPECT_THAT(audit_csv_log(model, draw_positive_state, make_mixture(1, true), 100, "{}", {.is_partial = true}),
              HasOutcomes("hhh"));
}

TEST(StepAudit, CountsDiscreteDrawsThatProposeTheCurrentState) {
  const std::string target = R"toml(coordinates = ["k in 0..5"]
    target = [{ log_density = "-k/2" }]
    )toml";
  const auto draw_state = [](Random& random) { return std::vector{static_cast<double>(random.draw_index(6))}; };
  for (const char* move : {R"toml(move = [{ draw = { d = "integer(-1, 1)" }, to = "k' = k + d" }])toml",
                           R"toml(move = [{ to = "abs(k' - k) <= 1" }])toml"}) {
    for (const bool omits_stays : {false, true}) {
      const auto propose = [&](LoggedState k, Random& random) {
        return Proposal{{k[0] - 1 + static_cast<double>(omits_stays ? 2 * random.draw_index(2) : random.draw_index(3))},
                        0};
      };
      EXPECT_THAT(audit_csv_log(target + move, draw_state, propose, 500), HasOutcomes(omits_stays ? "hfh" : "hhh"))
          << move;
    }
  }
}

TEST(StepAudit, ReportsTheFrequencyOfRejectionsLoggedAsTheCurrentState) {
  const auto propose = [](LoggedState x, Random& random) {
    return make_multiplier(random.uniform() < 0.5 ? 0.5 : 0)(x, random);
  };
  const Verdict verdict = audit_csv_log(multiplier_model, draw_positive_state, propose, 200)["distribution"];
  ASSERT_TRUE(verdict.get_mismatch());
  EXPECT_NEAR(std::get<double>(verdict.get_mismatch()->expected), 0, 1e-9);
}

TEST(StepAudit, RanksAMoveThatHasNoInverse) {
  const std::string model = R"toml(target = [{ log_density = "-x^2/2" }]
    move = [{ draw = { y = "uniform(-1, 1)", z = "uniform(-1, 1)" }, to = "x' = x + y + z" }])toml";
  for (const double weight : {1.0, 0.0}) {
    const auto propose = [&](LoggedState x, Random& random) {
      const double y = random.uniform(-1, 1);
      return Proposal{{x[0] + y + weight * random.uniform(-1, 1)}, 0};
    };
    EXPECT_THAT(audit_csv_log(model, draw_real_state, propose, 1000, "{}", {.checks_factor = false}),
                HasOutcomes(weight > 0 ? "uh" : "uf"));
  }
}

TEST(StepAudit, FailsOnAnIncorrectCodedFactorThatTheLogFollows) {
  const std::string model = R"toml(target = [{ on = "x > 0", log_density = "-x" }]
    move = [{ draw = { z = "normal(0, 1/2)" }, to = "x' = x*exp(z)", log_factor = "2*z" }])toml";
  EXPECT_THAT(audit_csv_log(model, draw_positive_state, make_multiplier(0.5, 2), 50), HasOutcomes("hhf"));
}

TEST(StepAudit, CallsTheCallbackAtTheStatesOfAChain) {
  EXPECT_THAT(audit(parse_model(multiplier_model), make_multiplier(0.5), {.proposals = 500}), HasOutcomes("hhh"));
  EXPECT_THAT(audit(parse_model(multiplier_model), make_multiplier(1), {.proposals = 500}), HasOutcomes("hfh"));
}

TEST(StepAudit, RequiresAValueForEachSymbol) {
  const Model model = parse_model(R"toml(symbols = { s = "s > 0" }
    move = [{ draw = { z = "normal(0, s)" }, to = "x' = x + z" }])toml");
  EXPECT_THAT(get_input_error([&] { audit(model, make_multiplier(1)); }),
              HasSubstr("audit needs a value for each symbol"));
}

}  // namespace
}  // namespace hastings
