// Each invalid model with draws, symbols or real functions is reported with its file, its line and the cause.
#include <fmt/format.h>

#include "support.hpp"

namespace hastings {
namespace {

/// Pairs of an input, and the expected start of the message after the file name.
using ErrorCases = std::vector<std::pair<std::string, std::string>>;

constexpr const char* normal_target_line = "target = [{ log_density = \"-x^2/2\" }]\n";
constexpr const char* normal_walk_fields = R"x(draw = { z = "normal(0, 1)" }, to = "x' = x + z")x";

/// Runs `check` on `prefix` + input + `suffix`.
void expect_check_errors(const std::string& prefix, const ErrorCases& cases, const std::string& suffix = "") {
  const TemporaryDirectory directory;
  for (const auto& [input, message] : cases) {
    SCOPED_TRACE(input);
    directory.write_file("model.toml", std::string{prefix}.append(input).append(suffix));
    const ProgramResult result = run_program({"check", "model.toml"}, directory.get_path());
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, testing::StartsWith("error: model.toml:" + message));
  }
}

std::string format_normal_walk_line() { return std::string{"\nmove = [{ "} + normal_walk_fields + " }]\n"; }

TEST(ModelErrors, LocateInvalidNames) {
  expect_check_errors(
      "",
      {{"symbols = 1", "1: symbols: expected names"},
       {R"(symbols = { "a b" = "" })", R"(1: symbols: "a b" is not a valid identifier)"},
       {R"(symbols = { s = "2" })", "1: symbols: expected the range of s"},
       {R"(symbols = { s = "s > 1, s < 0" })", "1: symbols: no value of s satisfies the conditions"},
       {R"(symbols = { x = "x > 0" })", R"(1: symbols: "x" is also a coordinate)"},
       {"symbols = { s = \"s > 0\" }\nparameters = { s = 1 }", R"(2: parameters: "s" is also a symbol)"},
       {R"x(parameters = { s = "log(0)" })x", R"x(1: s: "log(0)" is not a finite real number)x"}},
      format_normal_walk_line() + normal_target_line);
}

TEST(ModelErrors, LocateInvalidTargets) {
  expect_check_errors("\ntarget = [{ ",
                      {{"density = 1, log_density = 0", "2: target: a piece needs either a mass or a density"},
                       {R"x(log_density = "log(x)")x", "2: log_density: must be defined and finite"},
                       {R"(density = "x")", "2: density: must be non-negative and finite"},
                       {R"(on = "x^2 = 2", density = 1)", "2: on: an equation must be linear"},
                       {R"(on = "0 < x < pi", mass = 1)", "2: on: the set of a mass must be linear"},
                       {R"(on = "0 < x < 1", mass = "x")", "2: mass: must be a number"},
                       {"density = 0", "2: target: its total mass is 0"}},
                      " }]" + format_normal_walk_line());
  expect_check_errors("", {{"joint = [{ log_density = 0 }]", "1: log_density: only the target may have one"}});
}

TEST(ModelErrors, LocateInvalidDraws) {
  ErrorCases cases{{"2*normal(0, 1)", "3: draw: expected one distribution"},
                   {"normal(0, 1) + 1", "3: draw: expected one distribution"},
                   {"norml(0, 1)", R"(3: draw: unknown distribution "norml"; did you mean "normal"?)"},
                   {"normal(1)", "3: draw: expected normal(mean, sd)"},
                   {"normal(z, 1)", "3: draw: z = normal(z, 1) depends on a draw that depends on itself"},
                   {"normal(x', 1)", "3: draw: x' is a proposed value"}};
  for (const auto& [draw, requirement] : ErrorCases{{"uniform(1, 1)", "b must be greater than a: got 1 at x = "},
                                                    {"normal(log(x), 1)", "mean must be finite: got NaN at x = -"},
                                                    {"lognormal(0, -1)", "sd must be positive: got -1"},
                                                    {"exponential(0)", "scale must be positive: got 0"},
                                                    {"gamma(x, 1)", "shape must be positive"},
                                                    {"beta(1, -1)", "b must be positive"},
                                                    {"student_t(0)", "df must be positive"},
                                                    {"cauchy(0, x)", "scale must be positive"},
                                                    {"integer(0, x)", "the bounds cannot depend on the real number x"},
                                                    {"integer(0, 1/2)", "last must be an integer: got 0.5"},
                                                    {"integer(2, 1)", "last must be at least first"},
                                                    {"bernoulli(2)", "p must be in [0, 1]"},
                                                    {"poisson(-1)", "mean must be non-negative"}}) {
    cases.emplace_back(draw, fmt::format("3: draw: in z = {}, {}", draw, requirement));
  }
  expect_check_errors(std::string{normal_target_line} + "[[move]]\ndraw.z = \"", cases, "\"\nto = \"x' = z\"");
}

TEST(ModelErrors, LocateInvalidDrawTables) {
  std::string many_draws;
  for (int i = 0; i <= 256; ++i) {
    many_draws += fmt::format("{}z{} = \"normal(0, 1)\"", i > 0 ? ", " : "", i);
  }
  expect_check_errors(std::string{normal_target_line} + "[[move]]\nto = \"x' = x\"\ndraw = ",
                      {{R"x("normal(0, 1)")x", "4: draw: expected names"},
                       {R"x({ x = "normal(0, 1)" })x", R"(4: draw: "x" is also a coordinate)"},
                       {R"x({ "x'" = "normal(0, 1)" })x", R"(4: draw: "x'" is not a valid identifier)"},
                       {"{ " + many_draws + " }", "4: draw: too large: the limit is 256 draws"}});
}

TEST(ModelErrors, LocateInvalidDestinations) {
  expect_check_errors(
      std::string{"coordinates = [\"x\", \"k in 0..3\"]\n"} + normal_target_line + "[[move]]\n",
      {{R"x(draw.z = "normal(0, 1)")x", "3: move: it needs an equation for each changed coordinate"},
       {"draw.z = \"normal(0, 1)\"\nto = \"x' = z, x' > 0\"", R"(5: to: with "draw" it has only equations)"},
       {"draw.z = \"normal(0, 1)\"\nto = \"x'^3 = z\"", R"(5: to: with "draw" it needs exactly one equation)"},
       {"draw.z = \"normal(0, 1)\"\nto = \"k' = z\"", "5: to: k' is not a real coordinate"},
       {"to = \"x' = sin(x)\"", R"(4: to: unknown function "sin")"},
       {"to = \"0 < x' < 1\"\nweight = \"exp(x')\"", R"(5: weight: must be a polynomial; for another law use "draw")"},
       {"to = \"0 < x' < sqrt(2)\"\nweight = \"x'\"", "4: to: a symbol or an irrational number can only bound"},
       {"to = \"0 < x' < 1\"\nwrap = \"0 < x' < pi\"", "5: wrap: a symbol or an irrational number can only bound"}});
}

TEST(ModelErrors, LocateInvalidKeysOfMoveWithDraw) {
  expect_check_errors(
      std::string{normal_target_line} + "[[move]]\ndraw.z = \"normal(0, 1)\"\nto = \"x' = x + z\"\n",
      {{"factor = 1\nlog_factor = 0", "6: log_factor: a move has either a factor or a log_factor"},
       {"weight = 1", R"(5: weight: a move with "draw" has the distribution of its draws)"},
       {R"(reflect = "0 < x' < 1")", R"(5: reflect: it applies only without "draw")"},
       {R"(wrap = "0 < x' < 1")", R"(5: wrap: it applies only without "draw")"},
       {"probability = -1", "5: probability: must be non-negative: got -1"},
       {R"(probability = "x^2")", "5: probability: the sum over the moves"},
       {R"(factor = "x")", "5: factor: must be non-negative between two states of the support"},
       {R"x(log_factor = "log(x)")x", "5: log_factor: must be defined between two states of the support"},
       {"factor = 1\n[[move]]\nto = \"x' = -x\"", "6: factor: this move has none, but another has one"},
       {"factor = 1\n[accept]\nrule = \"two-stage\"", "7: rule: two-stage uses the proposal's density"},
       {"[accept]\nrule = \"hastings\"\ns = \"x\"", "7: s: must be non-negative"},
       {"[accept]\nrule = \"custom\"\nprobability = 2", "7: probability: the acceptance probability must be at most 1"},
       {"[[reference.a]]\ndensity = 1", "5: reference: it needs a model with rational formulas"}});
}

TEST(ModelErrors, LocateMissingOrUnsupportedProposal) {
  expect_check_errors(normal_target_line,
                      {{"", "1: the model has no proposal"},
                       {"move = []", "2: move: expected at least one table"},
                       {"joint = [{ on = \"x = 0, x' = 1\", mass = 1 }]", "2: joint: it needs a model with rational"},
                       {"sweep = [\"a\"]" + format_normal_walk_line(), R"(2: sweep: no move has the name "a")"}});
}

}  // namespace
}  // namespace hastings
