#include "check/local_balance.hpp"

#include <fmt/format.h>

#include <hastings/hastings.hpp>
#include <sstream>

#include "model/step_conversion.hpp"
#include "support.hpp"

namespace hastings {
namespace {

BalanceVerdicts check_model_locally(const Model& model) {
  return check_balance_locally(build_proposal_sweep(model), model.target.value(), model.rule.kind);
}

TEST(LocalBalance, ScaleMoveOnTwentyCoordinatesNeedsTheProductOfTheRatios) {
  const std::string cube = join_pattern("0 < x{0} < 1", 20);
  const std::string move = "to = \"" + join_pattern("x{0}/2 < x{0}' < 2*x{0}", 20) + "\", factor = ";
  EXPECT_THAT(
      check_model_locally(make_vector_model(20, cube, move + '"' + join_pattern("x{0}/x{0}'", 20, "*") + '"')).balance,
      Holds());

  const auto [factor, balance] = check_model_locally(make_vector_model(20, cube, move + "1"));
  ASSERT_THAT(factor, Fails());
  EXPECT_THAT(balance, Fails());
  EXPECT_EQ(factor.get_cause(), Cause::missing_density_ratio);
  const Point& pair = factor.witness().point;
  Rational expected_factor = 1;
  for (std::size_t i = 0; i < 20; ++i) {
    expected_factor *= pair[i] / pair[20 + i];
  }
  EXPECT_EQ(std::get<Rational>(factor.get_mismatch().value().expected), expected_factor);
  EXPECT_EQ(factor.witness().get_region().get_dimension(), 40);
  EXPECT_TRUE(factor.witness().get_region().contains(pair));
}

TEST(LocalBalance, FindsTheOneCoordinateWhoseWindowIsMissingFromTheFactor) {
  const auto check_redraw = [](int term_count) {
    return check_model_locally(make_vector_model(
        10, join_pattern("0 < x{0} < 1", 10),
        fmt::format(R"(to = "{}", factor = "{}")", join_pattern("abs(x{0}' - x{0}) < 0.001, 0 < x{0}' < 1", 10),
                    join_pattern("(min(1, x{0} + 0.001) - max(0, x{0} - 0.001))/"
                                 "(min(1, x{0}' + 0.001) - max(0, x{0}' - 0.001))",
                                 term_count, "*"))));
  };
  EXPECT_THAT(check_redraw(10).factor, Holds());
  EXPECT_THAT(check_redraw(9).factor, FailsWithin("max(abs(x9 - 1/2), abs(x9' - 1/2)) > 0.499"));
}

TEST(LocalBalance, SymmetricMovesHoldOnASimplexAndOnOrderedCoordinates) {
  const std::string simplex = join_pattern("0 < x{0} < 1", 16) + ", " + join_pattern("x{0}", 16, " + ") + " = 1";
  const std::string exchange = R"(to = "x14' + x15' = x14 + x15, abs(x14' - x14) < 0.1", factor = )";
  EXPECT_THAT(check_model_locally(make_vector_model(16, simplex, exchange + "1")).factor, Holds());
  EXPECT_THAT(check_model_locally(make_vector_model(16, simplex, exchange + "\"x14'/x14\"")).factor, Fails());
  EXPECT_THAT(
      check_model_locally(make_vector_model(14, "0 < " + join_pattern("x{0}", 14, " < ") + " < 1",
                                            "factor = 1, to = \"" + join_pattern("abs(x{0}' - x{0}) < 0.1", 14) + '"'))
          .factor,
      Holds());
}

// On the line x0 = x1 the map doubles lengths, although it multiplies areas by 4.
TEST(LocalBalance, DoesNotMultiplyTheJacobiansOfDependentCoordinates) {
  const Model model = parse_model(R"toml(
    coordinates = ["x", "y"]
    target = [{ on = "x = y, 1 < x < 4", density = 1 }]
    [[move]]
    to = "x' = max(2 - (x - 2)/2, 6 - 2*x), y' = max(2 - (y - 2)/2, 6 - 2*y)"
    factor = "abs((x' - 2)/(x - 2))*abs((y' - 2)/(y - 2))")toml");
  EXPECT_THAT(check_model_locally(model).factor, Fails());
}

// The spike and the slab of x balance each other only where both exist at the same y.
TEST(LocalBalance, DoesNotPairASpikeWithASlabElsewhere) {
  const Model model = parse_model(R"(
    coordinates = ["x", "y"]
    target = [{ on = "-1 < x < 1, 0 < y < 1", density = 1 }, { on = "x = 0, 1 < y < 2", density = 1 }]
    move = [{ from = "x = 0", to = "-1 < x' < 1", factor = 2 }, { from = "x != 0", to = "x' = 0", factor = 0.5 }])");
  const Verdict verdict = check_model_locally(model).factor;
  EXPECT_THAT(verdict, FailsWithin("x' = 0, 0 < y < 1"));
  EXPECT_EQ(verdict.get_cause(), Cause::jump_to_null_set);
}

// k stays with probability 1/2 while x moves, and the factor is then 2.
TEST(LocalBalance, CountsTheFactorOfABlockThatStays) {
  const Model model = parse_model(R"toml(
    coordinates = ["k in 0..1", "x"]
    target = [{ on = "0 < x < 1", density = 1 }]
    move = [{ to = "0 <= k' <= 1, 0 < x' < 1", factor = "2 - abs(k' - k)" }])toml");
  EXPECT_THAT(check_model_locally(model).factor, FailsWithin("k' = k"));
}

TEST(LocalBalance, TheProverDecidesARuleWithAParameterOnManyCoordinates) {
  const auto check_rule = [](const std::string& s) {
    return check(make_vector_model(12, "0 < " + join_pattern("x{0}", 12, " < ") + " < 1",
                                   "factor = 1, to = \"" + join_pattern("abs(x{0}' - x{0}) < 0.1", 12) + '"',
                                   fmt::format(R"(accept = {{ rule = "hastings", s = "{}" }})", s)))
        .outcome();
  };
  EXPECT_EQ(check_rule("(x0 + x0')/2"), Verdict::Outcome::holds);
  EXPECT_EQ(check_rule("x0"), Verdict::Outcome::fails);
}

// The density is 0 at every proposal, so the chain never moves.
TEST(LocalBalance, APieceOfDensityZeroRejectsTheMovesToIt) {
  const std::string cube = join_pattern("0 < x{0} < 1", 8);
  const Model model = parse_model(fmt::format(
      R"(coordinates = [{0}, "y"]
         target = [{{ on = "{1}, -1 < y < 1", density = 1 }}, {{ on = "{1}, y = 0", density = "y" }}]
         move = [{{ to = "y' = 0, {2}", factor = 1 }}])",
      join_pattern("\"x{0}\"", 8), cube, join_pattern("abs(x{0}' - x{0}) < 0.1", 8)));
  EXPECT_THROW(convert_to_step_model(model), Undecidable);
  EXPECT_FALSE(check_model_locally(model).factor.fails());
}

TEST(LocalBalance, ThePageOmitsAFlowThatExceedsItsBudget) {
  const Model model =
      make_vector_model(12, join_pattern("0 < x{0} < 1", 12),
                        "factor = 1, to = \"" + join_pattern("abs(x{0}' - x{0}) < 0.1, 0 < x{0}' < 1", 12) + '"');
  std::ostringstream page;
  write_html(page, model, check(model));
  EXPECT_THAT(page.str(), HasSubstr("The chain is not drawn: its flow exceeds the work limit"));
}

TEST(LocalBalance, ProvesAnIsingModelWithALogDensityOnItsSupport) {
  const auto check_factor = [](const std::string& term, const std::string& factor) {
    const Model model = parse_model(fmt::format(
        "coordinates = [{}]\nsymbols.beta = \"beta > 0\"\ntarget = [{{ log_density = \"beta*({}) + {}\" }}]\n"
        "move = [{{ to = \"s0' = 1 - s0\", factor = {} }}]",
        join_pattern("\"s{0} in 0..1\"", 14), join_pattern("s0*s{0}", 14, " + "), term, factor));
    return model.step_model->support_model ? std::optional{check_model_locally(*model.step_model->support_model).factor}
                                           : std::nullopt;
  };
  EXPECT_THAT(check_factor("log(beta)", "1"), testing::Optional(Holds()));
  EXPECT_THAT(check_factor("s1/3", "2"), testing::Optional(Fails()));
  // The density is 0 where s1 is.
  EXPECT_EQ(check_factor("log(s1)", "1"), std::nullopt);
}

TEST(SelectionProbabilities, TheMaximaOfIndependentCoordinatesAdd) {
  const auto read_moves = [](const std::string& probability) {
    return get_input_error([&] {
      parse_model(fmt::format(
          "coordinates = [{}]\nmove = [{}]", join_pattern("\"x{0}\"", 20),
          join_pattern(R"({{ from = "0 < x{0} <= 1", to = "x{0}' = 0", probability = ")" + probability + "\" }}", 20)));
    });
  };
  EXPECT_EQ(read_moves("1/20"), "");
  EXPECT_EQ(read_moves("x{0}/20"), "");
  EXPECT_THAT(read_moves("1/19"), HasSubstr("those of 20 moves sum to 20/19"));
}

/// Random models on x, y and k. Most of their factors are correct on a product support.
class RandomModelWriter {
 public:
  explicit RandomModelWriter(std::uint64_t seed) : random_{seed} {}

  std::string write_model() {
    std::vector<std::string> pieces;
    for (int count = random_.sample_integer(1, 4); count > 0; --count) {
      pieces.push_back(
          fmt::format(R"({{ on = "{}", density = "{}" }})",
                      pieces.empty() || random_.sample_bernoulli(2)
                          ? choose_text({"0 < x < 1, 0 < y < 1", "0 <= x < 1, 0 <= y < 1", "0 < x < y < 1",
                                         "x + y = 1, 0 < x < 1", "0 < x < 1, 0 < y < 1/2, k > 0"})
                          : choose_text({"x = 0, 0 < y < 1", "y = 0, 0 < x < 1", "x = 0, y = 0", "x = 0, 1/2 < y < 2",
                                         "x = 0, 0 < y < 1, k = 1", "x = y, 0 < x < 1"}),
                      choose_text({"1", "1 + k", "1 + x"})));
    }
    std::vector<std::string> moves;
    for (int count = random_.sample_integer(1, 2); count > 0; --count) {
      add_moves(moves);
    }
    return fmt::format("coordinates = [\"x\", \"k in 0..1\", \"y\"]\ntarget = [{}]\nmove = [{}]\naccept.rule = \"{}\"",
                       fmt::join(pieces, ", "), fmt::join(moves, ",\n"), choose_text({"metropolis", "barker"}));
  }

 private:
  struct Block {
    std::string from;
    std::string to;
    std::string factor;
  };

  std::string choose_text(const std::vector<std::string>& choices) {
    return choices[static_cast<std::size_t>(random_.sample_integer(0, static_cast<int>(choices.size()) - 1))];
  }

  /// A move that is its own reverse, on the real coordinate `x`.
  Block sample_block(const std::string& x) {
    const std::vector<Block> blocks{{"{0} > -1", "abs({0}' - {0}) < 1/2", "1"},
                                    {"{0} != 0", "abs({0}' - {0}) < 1/2", "1"},
                                    {"{0} > 0", "{0}/2 < {0}' < 2*{0}", "{0}/{0}'"},
                                    {"{0} > 0", "{0}' = 1 - {0}", "1"},
                                    {"{0} > 1/2", "0 < {0}' < 1", "1"},
                                    {"0 < {0} < 1", "0 < {0}' < 1", "1"},
                                    {"{0} > 1/4", "{0}' = {0}", "1"}};
    const auto& [from, to, factor] = blocks[static_cast<std::size_t>(random_.sample_integer(0, 6))];
    return {fmt::format(fmt::runtime(from), x), fmt::format(fmt::runtime(to), x), fmt::format(fmt::runtime(factor), x)};
  }

  void add_moves(std::vector<std::string>& moves) {
    const auto add_move = [&](const Block& move) {
      const std::string fault =
          random_.sample_bernoulli(6) ? choose_text({"*2", "*0", "*(1 + k)/(1 + k')", "*(1 + y')/(1 + y)"}) : "";
      moves.push_back(fmt::format(R"({{ probability = 0.25, from = "{}", to = "{}", factor = "{}{}" }})", move.from,
                                  move.to, move.factor, fault));
    };
    const std::string x = choose_text({"x", "y"});
    const Block first = sample_block(x);
    const Block second = random_.sample_bernoulli(2)
                             ? sample_block(x == "x" ? "y" : "x")
                             : Block{"k >= 0", choose_text({"0 <= k' <= 1", "k' = 1 - k"}), "1"};
    switch (random_.sample_integer(0, 4)) {
      case 0:
        add_move({x + " = 0", "0 < " + x + "' < 1", "1"});
        add_move({"0 < " + x + " < 1", x + "' = 0", "1"});
        break;
      case 1:
        add_move({"x > 0, y > 0", "x' + y' = x + y, abs(x' - x) < 1/2", "1"});
        break;
      case 2:
        add_move(first);
        break;
      default:
        add_move({first.from + ", " + second.from, first.to + ", " + second.to, first.factor + "*" + second.factor});
    }
  }

  RandomInstances random_;
};

TEST(LocalBalance, AgreesWithTheChecksOnTheWholeSpace) {
  constexpr int model_count = 60;
  std::map<Verdict::Outcome, int> outcome_counts;
  for (std::uint64_t seed = 1; seed <= model_count; ++seed) {
    const std::string text = RandomModelWriter{seed}.write_model();
    SCOPED_TRACE(text);
    const Model model = parse_model(text);
    const Measure& target = model.target.value();
    const auto [factor, balance] = check_model_locally(model);
    ++outcome_counts[factor.outcome()];
    if (!factor.is_undecided()) {
      EXPECT_EQ(factor.outcome(), FactorChecker(model.proposal.value(), target).check_factors().outcome());
    }
    if (!balance.is_undecided()) {
      EXPECT_EQ(balance.outcome(), is_reversible(build_transition_kernel(model), target).outcome());
    }
  }
  EXPECT_GE(outcome_counts[Verdict::Outcome::holds], model_count / 5);
  EXPECT_GE(outcome_counts[Verdict::Outcome::fails], model_count / 5);
}

}  // namespace
}  // namespace hastings
