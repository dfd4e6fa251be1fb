#include "support.hpp"

namespace hastings {
namespace {

constexpr const char* random_walk_move = "[[move]]\nto = \"x - 1 < x' < x + 1\"\n";

std::string get_model_error(const std::string& model, const ReadOptions& options = {}) {
  return get_input_error([&] { check(parse_model(model, "m.toml", options)); });
}

TEST(ModelReader, ReadsUnquotedDecimalsExactly) {
  // The accented character makes column indices differ from byte offsets.
  const Model model =
      parse_model("\xEF\xBB\xBFparameters = { \"\u00E9\" = 0.1, b = 2_000.5e-3, c = \"\u00E9 + b\" }\r\n" +
                  std::string{random_walk_move});
  EXPECT_EQ(model.parameters.at("\u00E9"), Rational(1, 10));
  EXPECT_EQ(model.parameters.at("c"), parse_exact_number("2.1005"));
}

TEST(ModelReader, AppliesAnOverrideBeforeTheParametersThatUseIt) {
  const Model model = parse_model(
      "parameters = { n = 2, m = \"n + 1\" }\ncoordinates = ['x in 0..m']\n" + std::string{random_walk_move}, "m.toml",
      {.parameters = {{"n", "1/2 * 10"}}});
  EXPECT_EQ(model.space.get_coordinate(0).last, 6);
  EXPECT_THAT(
      get_model_error("parameters = { width = 1 }\n" + std::string{random_walk_move}, {.parameters = {{"widht", "2"}}}),
      HasSubstr("did you mean \"width\""));
}

TEST(ModelReader, ConfinesAMoveOnlyIfItsProbabilityOrWeightIsInvalid) {
  const std::string target = "target = [{ on = '0 < x < 1', density = 1 }]\n";
  const auto get_move_probability = [&](const std::string& formula, const std::string& file) {
    const Model model = parse_model(target + random_walk_move + formula, file);
    return row(build_proposal_sweep(model), {5}).compute_probability(parse_destinations(model.space, "x' != 5", {5}));
  };
  for (const std::string file : {"m.toml", ""}) {
    EXPECT_EQ(get_move_probability("probability = '1/(1 + abs(x))'", file), Rational(1, 6));
    EXPECT_EQ(get_move_probability("probability = 'x'", file), 0);
    EXPECT_EQ(get_move_probability("probability = 'abs(x)'", file), 0);
    EXPECT_EQ(get_move_probability("weight = \"x' + 1\"", file), 0);
  }
  EXPECT_NO_THROW(parse_model(R"(coordinates = ["k in 0..9"]
                                 target = [{ on = "k < 3", density = 1 }]
                                 move = [{ to = "abs(k' - k) = 1", weight = "4 - k'" }])",
                              ""));
}

TEST(ModelReader, ReportsLineKeyAndCause) {
  const std::string target = "[[target]]\non = '0 < x < 1'\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {target + "mass = 1/2\n" + random_walk_move, "m.toml:3: not valid TOML"},
      {target + "mass = 0\n" + random_walk_move, "m.toml:1: target: its total mass is 0"},
      {target + "mass = inf\n" + random_walk_move, "m.toml:3: mass: a number must be finite"},
      {target + "mass = 'x'\n" + random_walk_move, "m.toml:3: mass: must be a number"},
      {target + "mass = true\n" + random_walk_move, "m.toml:3: mass: expected a number"},
      {target + "mass = 1\ndensity = 1\n" + random_walk_move,
       "m.toml:1: target: a piece needs either a mass or a density, not both"},
      {target + "density = '1 - 2*x'\n" + random_walk_move, "m.toml:3: density: must be non-negative"},
      {target + "density = \"x'\"\n" + random_walk_move, "m.toml:3: density: x' is a proposed value"},
      {target + "mass = 1\n", "m.toml:1: the model has no proposal"},
      {"[[target]]\non = 'x > 0'\nmass = 1\n" + std::string{random_walk_move},
       "m.toml:3: mass: cannot distribute a mass over a set of infinite measure"},
      {"[[target]]\non = '1 < x < 0'\nmass = 1\n" + std::string{random_walk_move}, "m.toml:2: on: the set is empty"},
      {"[[joint]]\ndensity = 1\n", "m.toml:1: joint: its total mass is infinite"},
      {"[[move]]\nfrom = 'x > 0'\n", "m.toml:1: move: it needs a set to draw from"},
      {"[[move]]\n\nto = \"x' > 0\"\n", "m.toml:3: to: x' has no upper bound"},
      {random_walk_move + std::string{"wrap = \"x' > 0\"\n"}, "m.toml:3: wrap: requires both"},
      {random_walk_move + std::string{"reflect = \"0 < x' < x\"\n"}, "m.toml:3: reflect: must be a box"},
      {random_walk_move + std::string{"coordinates = ['y']\n"}, "m.toml:3: coordinates: this key belongs above"},
      {random_walk_move + std::string{"probability = 0.5\nfactor = 1\n"} + random_walk_move + "probability = 0.5\n",
       "m.toml:5: factor: this move has none"},
      {random_walk_move + std::string{"[accept]\nrule = 'barkr'\n"},
       R"(m.toml:4: rule: unknown rule "barkr"; did you mean "barker")"},
      {random_walk_move + std::string{"[accept]\nrule = 'hastings'\n"}, "m.toml:4: rule: hastings needs the key s"},
      {random_walk_move + std::string{"[accept]\ns = 1\n"}, "m.toml:4: s: the rule metropolis does not use this key"},
      {"sweep = ['a']\n" + std::string{random_walk_move}, "m.toml:1: sweep: no move has the name \"a\""},
      {"coordinates = ['x', 'x']\n" + std::string{random_walk_move},
       "m.toml:1: coordinates: the coordinate \"x\" is given twice"},
      {"coordinates = ['k in 3..1']\n" + std::string{random_walk_move},
       "m.toml:1: coordinates: the range 3..1 of k is empty"},
      {"parameters = { x = 1 }\n" + std::string{random_walk_move}, "m.toml:1: parameters: \"x\" is also a coordinate"},
      {"kernel = [\n[1, 0],\n[1],\n]", "m.toml:3: kernel: row 2 must be an array of 2 numbers"},
      {"kernel = [\n[1, 0],\n[0.5, 0.4],\n]", "m.toml:3: row 2 sums to 9/10"},
      {"kernel = [\n[1, 0],\n[2, -1],\n]", "m.toml:3: kernel: \"-1\" is negative"},
      {"kernel = [[1]]\ntarget = [1, 2]", "m.toml:2: target: has 2 states, but x takes 1"},
      {"kernel = [[1]]\nproposal = [[1]]", "m.toml:1: kernel: the proposal is already given"},
      {"kernel = 'missing.csv'", "m.toml:1: kernel: cannot read missing.csv"}};
  for (const auto& [model, expected_message] : cases) {
    EXPECT_THAT(get_model_error(model), HasSubstr(expected_message)) << model;
  }
}

TEST(ModelReader, FoldsUnrestrictedMoveOnSupportAndQueriedState) {
  const std::string model = "[[target]]\non = '0 < x < 1'\nmass = 1\n" + std::string{random_walk_move} +
                            "reflect = \"0 < x' < 1\"\nfactor = 1\n";
  EXPECT_THAT(run_named_check("factor", model), Holds());
  EXPECT_EQ(row(build_transition_kernel(parse_model(model, "m.toml", {.state = "x = 9"})), {9}).stay, 0);
}

TEST(Program, ReturnsUndecidedIfDensityCannotBeValidated) {
  const TemporaryDirectory directory;
  directory.write_file("m.toml",
                       "[[joint]]\non = \"0 < x < 2, 0 < x' < 2\"\ndensity = \"(x^2 - 2)^2 + (x'^2 - 3)^2\"\n");
  const ProgramResult result = run_program({"check", "m.toml"}, directory.get_path());
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_THAT(result.out, HasSubstr("m.toml:3: density: could not prove"));
}

TEST(Program, RejectsInvalidUsageWithEmptyStdout) {
  const TemporaryDirectory directory;
  directory.write_file("m.toml", random_walk_move);
  for (const std::string command :
       {"", "frobnicate", "check", "check nowhere.toml", "check m.toml --require nonsense",
        "check m.toml --require reversible", "check m.toml --set h", "kernel m.toml",
        "kernel m.toml --no-accept --from x>0", "kernel m.toml --into x>0", "verify --model nothing"}) {
    const ProgramResult result = run_program(split_command_line(command), directory.get_path());
    EXPECT_EQ(result.exit_code, 2) << command;
    EXPECT_EQ(result.out, "") << command;
    EXPECT_NE(result.err, "") << command;
  }
}

TEST(Program, TruncatesLongListsWithoutFullOption) {
  const TemporaryDirectory directory;
  directory.write_file(
      "m.toml", "coordinates = ['x in 1..6000']\n[[target]]\ndensity = 1\n[[move]]\nto = \"x - 1 <= x' <= x + 1\"\n");
  EXPECT_THAT(run_program({"check", "m.toml"}, directory.get_path()).out, HasSubstr("--full"));
  EXPECT_THAT(run_program({"check", "m.toml", "--json"}, directory.get_path()).out, HasSubstr("\"truncated\""));
  EXPECT_THAT(run_program({"check", "m.toml", "--json", "--full"}, directory.get_path()).out,
              HasSubstr("x = 6000, x' = 5999"));
}

TEST(Function, ParsesUnicodeInequalityAsIndicator) {
  const Function indicator = parse_function(Space{}, "x \u2264 1/2");
  EXPECT_EQ(indicator(Rational{1, 2}), 1);
  EXPECT_EQ(indicator(1), 0);
}

}  // namespace
}  // namespace hastings
