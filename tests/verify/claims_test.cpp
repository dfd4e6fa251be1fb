#include <nlohmann/json.hpp>

#include "claim.hpp"
#include "support.hpp"

namespace hastings::program {
namespace {

struct Expectation {
  /// Values that the claim must compute, derived by hand.
  std::vector<std::string> values;
  /// A text substitution in one of the claim's models, which must change the computed values. Randomized claims use a
  /// different seed instead.
  std::string model_name{};
  std::string original{};
  std::string replacement{};
  bool is_corrected = false;
};

const std::map<std::string, Expectation>& get_expectations() {
  static const std::map<std::string, Expectation> expectations_by_id{
      {"formula-1", {{"(0, 1; 0, 1)"}, "swap", "target = [0, 1]", "target = [1, 2]"}},
      {"staying-probability", {{"(1/2, 3/4)"}, "two-states", R"("1/3", "2/3")", R"("1/5", "4/5")", true}},
      {"convergence", {{"2/3, 1/6, 1/24, 1/96, 1/384"}, "two-states", R"("1/3", "2/3")", R"("1/5", "4/5")"}},
      {"remark", {{"no"}, "target-with-an-atom", "0 < x' < 1", "0 < x' < 2"}},
      {"theorem-2.1", {{"x = 1/4", "no"}, "change-of-reference", "x = 1/4", "x = 1/8"}},
      {"example-3.1", {{"no", "1/4"}, "shift", "x' = x + 1", "x' = 1"}},
      {"independent-mixture",
       {{"density 3/4 on 0 < x < 1; density 1/4 on 1 <= x < 2"}, "independent", "0 < x' < 2", "0 < x' < 4"}},
      {"independent-staying", {{"(5/8, 7/8)"}, "independent-with-atoms", R"(rho = "1/2")", R"(rho = "1/3")", true}},
      {"random-walk", {{"1", "exp(x - x')", "no"}, "gaussian-random-walk", "normal(0, s)", "normal(1, s)"}},
      {"diagonal", {{"density 2 on 0 < x <= 1/2"}, "closing-example", "0 < x' <= 1/2", "0 < x' <= 1"}},
      {"theorem-3.1", {{"yes", "no"}, "symmetric-two-states", R"(["1/4", 0])", "[0, 0]"}},
      {"theorem-3.2", {{"2/3, 4/9, 4/3"}, "closing-example", "0 < x <= 1/2, x' = x", "0 < x <= 1, x' = x"}},
      {"abstract", {{"density 1 on 0 < x <= 1"}, "one-jump", "[0, 0]]", "[0, 1]]", true}},
      {"closing-example", {{"1/4 on 0 < x <= 1/2, 1/2 < x' <= 1"}, "closing-example", "0 < x <= 1,", "0 < x <= 2,"}},
      {"random-2.1", {{"40 of 40"}}},
      {"random-3.1", {{"40 of 40"}}},
      {"random-3.2", {{"40 of 40"}}},
      {"symmetric-set",
       {{"line density 1/6 on 0 < x <= 1/2, x' = 0"}, "birth-and-death", "1/2 < x' < 1", "1/4 < x' < 1"}},
      {"balance-condition", {{"1/12"}, "birth-and-death", "1/2 < x' < 1", "1/4 < x' < 1"}},
      {"no-reference", {{"3/4", "2"}, "birth-and-death", R"("1/4")", R"("1/8")"}},
      {"mixed-proposal", {{"1/4, 3/4"}, "two-proposals", "1 + 2*x'", "1 + x'"}},
      {"hastings-family",
       {{"4/3, 8/3", "3/2", "2/3, 1/3", "1, 1/2"}, "sticky-proposal", R"("1/3", "2/3")", R"("1/5", "4/5")"}},
      {"two-stage", {{"3/4, 3/8", "2/75, 1/75"}, "sticky-proposal", R"("1/3", "2/3")", R"("1/5", "4/5")"}},
      {"all-two-stage", {{"1, 1/2", "3/4, 3/8", "2/3, 1/3"}, "sticky-proposal", R"("1/3", "2/3")", R"("1/5", "4/5")"}},
      {"delayed", {{"(1/3, 2/3)", "(1/2, 1/2)"}, "delayed-as-printed", "(2 - x')/(1 + x)", "(2 - x')/(2 - x)", true}},
      // For 0 -> 1, the stage ratios are 6 and 1/2, or 12 and 1/4 if the second factor is divided by the masses (1, 2).
      {"delayed-reference", {{"1/2, 1/6", "1/4, 1/12"}, "delayed-two-references", "[1, 2]", "[1, 3]"}},
      {"accept-reject", {{"(2/5, 3/5)"}, "two-states", R"("1/3", "2/3")", R"("1/5", "4/5")", true}},
      {"minorizing", {{"(3/7, 4/7)", "2/3"}, "two-states", R"("1/3", "2/3")", R"("1/5", "4/5")"}},
      {"markovian", {{"1, 1/2", "2/3, 1/3"}, "sticky-proposal", R"("1/3", "2/3")", R"("1/5", "4/5")"}},
      {"peskun", {{"26/27", "2, 0", "1, 1/4"}, "flat-swap", "target = [1, 1]", "target = [1, 2]"}},
      {"holding-weights", {{"4/3", "8/63", "4/9"}, "two-states", R"("1/3", "2/3")", R"("1/5", "4/5")"}},
      {"holding-weights-reused", {{"5/32", "25/168", "5/28"}, "reused-proposals", R"("1/4", "1/4", "1/2")", "1, 1, 3"}},
      // Where the other state has negligible mass, Barker's rule approaches the Metropolis rule.
      {"sampled-references", {{"not rejected", "rejected"}, "two-states", R"("1/3", "2/3")", "1, 1e9"}},
      {"sampled-random-walk", {{"yes"}, "gaussian-random-walk", "normal(0, s)", "normal(0, 2*s)"}},
      {"sampled-rules", {{"not rejected", "rejected"}, "two-states", R"("1/3", "2/3")", "0, 1"}}};
  return expectations_by_id;
}

std::vector<std::string> get_computed_values(const ClaimContext& context) {
  std::vector<std::string> values;
  std::ranges::transform(context.get_evidence(), std::back_inserter(values), &Evidence::computed);
  return values;
}

class EachClaim : public testing::TestWithParam<Claim> {};

INSTANTIATE_TEST_SUITE_P(Papers, EachClaim, testing::ValuesIn(make_all_claims()),
                         [](const testing::TestParamInfo<Claim>& param_info) {
                           std::string name = param_info.param.id;
                           std::ranges::replace_if(
                               name, [](char c) { return c == '-' || c == '.'; }, '_');
                           return name;
                         });

TEST_P(EachClaim, ComputesItsValuesFromItsInput) {
  const Expectation& expected = get_expectations().at(GetParam().id);
  ClaimContext context{get_built_in_models(), 1};
  GetParam().compute(context);
  EXPECT_TRUE(context.has_passed());
  EXPECT_EQ(context.needs_correction(), expected.is_corrected);
  EXPECT_EQ(GetParam().correction.empty(), !expected.is_corrected);
  EXPECT_THAT(get_computed_values(context), testing::IsSupersetOf(expected.values));
  EXPECT_FALSE(context.get_instances().empty());
  // The sources state values only for these three claims.
  EXPECT_EQ(std::ranges::count(context.get_evidence(), Evidence::Role::paper, &Evidence::role) != 0,
            GetParam().id == "formula-1" || GetParam().id == "example-3.1" || GetParam().id == "closing-example");

  std::map<std::string, std::string> models = get_built_in_models();
  if (!expected.model_name.empty()) {
    std::string& text = models.at(expected.model_name);
    text.replace(text.rfind(expected.original), expected.original.size(), expected.replacement);
  }
  ClaimContext mutated_context{models, 2};
  GetParam().compute(mutated_context);
  EXPECT_NE(get_computed_values(mutated_context), get_computed_values(context));
}

TEST(Claims, FailWhenAValueDoesNotMatch) {
  std::map<std::string, std::string> models = get_built_in_models();
  models.at("shift") = "[[move]]\nto = \"x' = 1\"";
  ClaimContext context{models, 1};
  make_chen_existence_claims().front().compute(context);
  EXPECT_FALSE(context.has_passed());
}

/// Computes the claim `id`, with `model_text` as its model `model_name`.
ClaimContext compute_with_model(const std::string& id, const std::string& model_name, const std::string& model_text) {
  ClaimContext context{{{model_name, model_text}}, 1};
  select_claims({}, {id}).at(0).compute(context);
  return context;
}

TEST(Claims, ReusedAndFreshProposalsAreEquivalentOnOneDestination) {
  // State 1 proposes only state 0, with alpha = 1/2, so w is constant and the weighted average has variance 0. With
  // holding times, the variance is (1/3)(2/3)(1 + e)/(1 - e) for the eigenvalue e = -1/2.
  const ClaimContext context =
      compute_with_model("holding-weights-reused", "reused-proposals", "target = [1, 2]\nproposal = [[0, 1], [1, 0]]");
  EXPECT_THAT(get_computed_values(context), testing::ElementsAre("(0, 1; 1/2, 1/2)", "2/27", "0", "0", "yes", "no"));
  EXPECT_FALSE(context.has_passed());
}

TEST(Claims, ProportionalReferencesDoNotChangeDelayedAcceptance) {
  std::string text = get_built_in_models().at("delayed-two-references");
  text.replace(text.rfind("[1, 2]"), 6, "[5, 5]");
  const ClaimContext context = compute_with_model("delayed-reference", "delayed-two-references", text);
  EXPECT_THAT(get_computed_values(context),
              testing::ElementsAre("1/2, 1/6", "1/2, 1/6", "1/2, 1/6", "1/2, 1/6", "no", "no"));
  EXPECT_FALSE(context.has_passed());
}

TEST(Claims, DescribeTheModelThatTheyCompute) {
  const ClaimContext context =
      compute_with_model("accept-reject", "two-states", "target = [1, 4]\nproposal = [[0.25, 0.75], [0.25, 0.75]]");
  EXPECT_THAT(context.get_instances().at(0).fields,
              testing::ElementsAre(InstanceField{"target", "masses (1, 4)"},
                                   InstanceField{"proposal", "probabilities (1/4, 3/4; 1/4, 3/4)"},
                                   InstanceField{"rule", "accept-reject (M = 1)"}));
}

TEST(Claims, DescribeModelWithDraws) {
  const Model model = parse_model(R"x(
    symbols = { s = "s > 0" }
    target = [{ on = "x = 0", mass = 2 }, { on = "x > 0", log_density = "-s*x" }]
    move = [{ from = "x > 0", probability = "1/2", draw = { z = "normal(0, s)" }, to = "x' = x*exp(z)" }])x");
  EXPECT_THAT(
      describe_model(model),
      testing::ElementsAre(InstanceField{"symbol", "s > 0"},
                           InstanceField{"target", "log mass log(2) on x = 0; log density (-s)*x on x > 0"},
                           InstanceField{"proposal", "from x > 0; probability 1/2; z ~ normal(0, s); x' = x*exp(z)"}));
}

TEST(Verify, DistinguishesMassesFromDensities) {
  EXPECT_THAT(run_program({"verify", "--claim", "symmetric-set,closing-example"}).out,
              testing::AllOf(testing::HasSubstr("mass 1/3 at x = 0; density 2/3 on 0 < x < 1"),
                             testing::HasSubstr("probability 1/4 on 0 < x < 1, x' = 0"),
                             testing::HasSubstr("line density 1 on 0 < x <= 1/2, x' = x")));
}

std::vector<std::string> list_selected_ids(const std::string& options) {
  const nlohmann::json json = nlohmann::json::parse(run_program(split_command_line("verify --json " + options)).out);
  std::vector<std::string> ids;
  for (const nlohmann::json& claim : json.at("claims")) {
    ids.push_back(claim.at("id"));
  }
  return ids;
}

TEST(Verify, SelectsTheUnionOfSourcesAndClaims) {
  EXPECT_THAT(list_selected_ids("--claim peskun,remark --claim remark"), testing::ElementsAre("remark", "peskun"));
  EXPECT_THAT(list_selected_ids("--source Tierney --claim remark"),
              testing::ElementsAre("remark", "symmetric-set", "balance-condition", "no-reference", "mixed-proposal",
                                   "sampled-rules"));
  EXPECT_EQ(select_claims({"chen", "tierney", "robert"}, {}).size(), make_all_claims().size());
}

TEST(Verify, RejectsUnknownFilterWithValidValues) {
  for (const auto& [command, message] :
       {std::pair{"verify --claim peskin", R"(did you mean "peskun"?)"},
        std::pair{"verify --claim zzz", ", sampled-rules"}, std::pair{"verify --source green", "chen, tierney, robert"},
        std::pair{"verify --source chen --model swap", "--model"}}) {
    const ProgramResult result = run_program(split_command_line(command));
    EXPECT_EQ(result.exit_code, 2) << command;
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, testing::HasSubstr(message));
  }
}

TEST(Verify, ReportsCorrectedClaimWithoutFailureMarkers) {
  const ProgramResult result = run_program({"verify", "--claim", "accept-reject"});
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.out, testing::AllOf(testing::HasSubstr("* stationary law: (2/5, 3/5)  [uncorrected: (1/3, 2/3)]"),
                                         testing::HasSubstr("  accept-reject  corrected  Robert"),
                                         testing::HasSubstr("1 claim: 0 confirmed, 1 corrected, 0 failed."),
                                         testing::Not(testing::HasSubstr("\n    ! "))));
}

TEST(Verify, LinksSelectedClaimsAndModelsFromIndex) {
  const TemporaryDirectory directory;
  run_program({"verify", "--claim", "formula-1", "--report", "page.html"}, directory.get_path());
  const std::string page = read_file_text(directory.get_path() / "page.html");
  for (const std::string anchor : {"index", "claim-formula-1", "model-swap"}) {
    EXPECT_THAT(page, testing::AllOf(testing::HasSubstr("<a href='#" + anchor + "'>"),
                                     testing::HasSubstr("<h2 id='" + anchor + "'>")));
  }
  EXPECT_THAT(page, testing::Not(testing::HasSubstr("two-states")));
}

TEST(Verify, ListsEveryClaimWithItsStatus) {
  const ProgramResult result = run_program({"verify", "--json"});
  ASSERT_EQ(result.exit_code, 0);
  const nlohmann::json claims = nlohmann::json::parse(result.out).at("claims");
  ASSERT_EQ(claims.size(), get_expectations().size());
  for (const nlohmann::json& claim : claims) {
    EXPECT_EQ(claim.at("verdict"), "holds");
    EXPECT_EQ(claim.at("status"), get_expectations().at(claim.at("id")).is_corrected ? "corrected" : "confirmed");
  }
}

TEST(Verify, PrintsModelsThatCheckCommandAccepts) {
  const TemporaryDirectory directory;
  for (const auto& [name, text] : get_built_in_models()) {
    directory.write_file("copy.toml", run_program({"verify", "--model", name}).out);
    EXPECT_THAT(run_program({"check", "copy.toml"}, directory.get_path()).exit_code, testing::AnyOf(0, 1)) << name;
  }
}

}  // namespace
}  // namespace hastings::program
