#include <cmath>
#include <hastings/io/readers.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "support.hpp"
#include "verdict/factor_diagnosis.hpp"

namespace hastings {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Birth reaches only x > 1/2, so a death from 0 < x <= 1/2 has no reverse move.
constexpr const char* irreversible_death =
    R"(target = [{ on = "x = 0", mass = "1/2" }, { on = "0 < x < 1", density = "1/2" }]
[[move]]
name = "birth"
from = "x = 0"
to = "1/2 < x' < 1"
factor = "1/2"
[[move]]
name = "death"
from = "x > 0"
to = "x' = 0"
factor = 2
)";

std::string format_check_report(const CheckReport& report) {
  std::ostringstream out;
  write_text(out, report);
  return out.str();
}

TEST(VerdictData, HoldsCauseMoveAndBothFactors) {
  const Verdict verdict = run_named_check("reversible", irreversible_death);
  EXPECT_EQ(verdict.get_evidence(), Evidence::exact);
  EXPECT_EQ(verdict.get_cause(), Cause::no_reverse_move);
  EXPECT_EQ(verdict.get_move().value().name, "death");
  EXPECT_EQ(verdict.get_move().value().location.line, 7U);
  EXPECT_EQ(std::get<Rational>(verdict.get_mismatch().value().actual), 2);
  EXPECT_EQ(std::get<Rational>(verdict.get_mismatch().value().expected), 0);
  // All of the mass 1/4 on 0 < x <= 1/2 is accepted.
  EXPECT_EQ(verdict.mass(), Amount{Rational{1} / 4});
}

TEST(VerdictData, EvidenceNeverStrengthens) {
  Verdict verdict = Verdict::make_no_fault_found("10 draws");
  EXPECT_EQ(verdict.set_tolerance(1e-9).get_evidence(), Evidence::statistical);
  EXPECT_EQ(Verdict::make_proved().set_tolerance(1e-9).weaken_evidence(Evidence::exact).get_evidence(),
            Evidence::tolerance);
}

TEST(VerdictText, ExplainsOneFaultOnceForThreeChecks) {
  const std::string text = format_check_report(check(parse_model(irreversible_death, "model.toml")));
  EXPECT_THAT(text, HasSubstr("FAILS   Hastings ratio, detailed balance, invariance\n"
                              "  move       \"death\" (model.toml:7)\n"
                              "  cause      no reverse move exists for 0 < x <= 1/2\n"));
  EXPECT_THAT(text, HasSubstr("factor is 2, expected 0\n  imbalance  1/4 of the target's mass per step\n"));
  EXPECT_EQ(text.find("FAILS"), text.rfind("FAILS"));
}

TEST(VerdictText, DoesNotAttributeDriftToAMoveThatIsNotIncidentToItsWitness) {
  // The rotation of {0, 1, 2} is irreversible but invariant. Only the moves on {3, 4} change the target.
  const CheckReport report = check(parse_model(R"(
    coordinates = ["k in 0..4"]
    target = [1, 1, 1, 1, 1]
    move = [{ name = "rotate", from = "k <= 2", to = "k' = k + 1", wrap = "0 <= k' <= 2", factor = 1 },
            { name = "up", from = "k = 3", to = "k' = 4", factor = 1 },
            { name = "down", from = "k = 4", to = "k' = 3", probability = "1/2", factor = 1 }])"));
  EXPECT_EQ(report.find("reversible")->verdict.get_move().value().name, "rotate");
  EXPECT_FALSE(report.find("invariant")->verdict.get_move());
  EXPECT_THAT(format_check_report(report), HasSubstr("FAILS   invariance"));
}

TEST(VerdictData, DoesNotAttributeImbalanceToAFactorThatTheRuleIgnores) {
  const CheckReport report = check(parse_model(R"(
    coordinates = ["k in 0..1"]
    target = [1, 3]
    accept = { rule = "custom", probability = "1" }
    move = [{ to = "k' = 1 - k", factor = 2 }])"));
  EXPECT_EQ(report.find("factor")->verdict.get_cause(), Cause::incorrect_factor);
  EXPECT_EQ(report.find("reversible")->verdict.get_cause(), Cause::asymmetric_flow);
  EXPECT_EQ(report.find("invariant")->verdict.get_cause(), Cause::asymmetric_flow);
}

TEST(VerdictData, NamesBothTermsIfOmittingEitherGivesTheCodedFactor) {
  // Doubling has the Jacobian 2 and the selection ratio (2/3) / (1/3) = 2, so its factor is 4.
  EXPECT_EQ(run_named_check("factor", R"(
    target = [{ on = "1 < x < 8", density = "x" }]
    move = [{ to = "x' = 2*x", probability = "1/3", factor = 2 },
            { to = "x' = x/2", probability = "2/3", factor = "1/2" }])")
                .get_cause(),
            Cause::missing_jacobian_or_selection_ratio);
}

TEST(VerdictText, RemarkHasNoCounterexampleUnlessRequired) {
  const Model reflection = parse_model(
      "target = [{ on = '0 < x < 1', density = 1 }]\n"
      "move = [{ probability = '1/2', to = \"x' = 1 - x\" }, "
      "{ probability = '1/2', to = \"0 < x' < 1\" }]",
      "model.toml");
  const std::string text = format_check_report(check(reflection));
  EXPECT_THAT(text, HasSubstr("remark  no reference measure is needed"));
  EXPECT_THAT(text, Not(HasSubstr("witness")));
  EXPECT_THAT(format_check_report(check(reflection, {"reference_exists"})), HasSubstr("witness"));
}

TEST(VerdictText, JsonHasEvidenceForEachCheck) {
  std::stringstream out;
  write_json(out, check(parse_model(irreversible_death, "model.toml")));
  const nlohmann::json document = nlohmann::json::parse(out);
  for (const nlohmann::json& entry : document.at("checks")) {
    EXPECT_EQ(entry.at("evidence"), "exact");
  }
}

TEST(CheckReport, RetainsTheFlowThatItJudged) {
  const Model model = parse_model(irreversible_death, "model.toml");
  const CheckReport report = check(model);
  EXPECT_EQ(report.transitions.value().steps.size(), 1U);
  EXPECT_THAT(are_equal(report.flow.value(), flow(*model.target, build_transition_kernel(model))), Holds());
}

TEST(FactorDiagnosis, ExactAndLogarithmicComparisonsAgree) {
  // Jacobian 2, selection ratio 3 and density ratio 5.
  const std::vector<std::pair<Rational, Cause>> mistakes{{0, Cause::zero_factor},
                                                         {Rational{1} / 30, Cause::inverted_factor},
                                                         {1, Cause::missing_factor},
                                                         {15, Cause::missing_jacobian},
                                                         {Rational{15} / 2, Cause::inverted_jacobian},
                                                         {10, Cause::missing_selection_ratio},
                                                         {Rational{10} / 3, Cause::inverted_selection_ratio},
                                                         {5, Cause::missing_jacobian_and_selection_ratio},
                                                         {6, Cause::missing_density_ratio},
                                                         {Rational{6} / 5, Cause::inverted_density_ratio},
                                                         {7, Cause::incorrect_factor}};
  const FactorTerms<double> log_terms{std::log(2.0), std::log(3.0)};
  for (const auto& [coded, cause] : mistakes) {
    EXPECT_EQ(diagnose_factor(coded, 30, {2, 3}).cause, cause) << coded;
    EXPECT_EQ(diagnose_log_factor(std::log(coded.to_double()), std::log(30.0), 1e-9, log_terms), cause) << coded;
  }
  EXPECT_EQ(diagnose_log_factor(30, std::log(30.0), 1e-9), Cause::missing_logarithm);
  EXPECT_EQ(diagnose_log_factor(std::nan(""), 0, 1e-9), Cause::nan_factor);
}

}  // namespace
}  // namespace hastings
