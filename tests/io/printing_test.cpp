#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iomanip>
#include <random>
#include <regex>
#include <sstream>

#include "support.hpp"

namespace hastings {
namespace {

struct PrintedPiece {
  Expression value;
  Conditions conditions;
};

/// Parses the lines "[mass|density|probability] VALUE on SET" of `text`.
std::vector<PrintedPiece> parse_printed_pieces(const Space& space, const std::string& text) {
  static const std::regex pattern{"(?:mass |density |probability )?(.*) (?:on (.*)|everywhere)"};
  std::vector<PrintedPiece> pieces;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    if (std::smatch match; std::regex_match(line, match, pattern)) {
      pieces.push_back({parse_expression(match.str(1), space.make_symbol_table()),
                        match[2].matched ? parse_conditions(match.str(2), space.make_symbol_table()) : Conditions{}});
    }
  }
  return pieces;
}

/// The value of the piece that contains `point`, if there is one. Expects at most one.
std::optional<Rational> find_printed_value(const std::vector<PrintedPiece>& pieces, const Point& point) {
  const auto is_satisfied = [&](const Condition& condition) {
    const int sign = condition.difference(point).get_constant().get_sign();
    return std::array{sign > 0, sign >= 0, sign == 0, sign != 0}.at(static_cast<std::size_t>(condition.kind));
  };
  std::optional<Rational> result;
  for (const auto& [value, conditions] : pieces) {
    if (std::ranges::all_of(conditions, is_satisfied)) {
      EXPECT_FALSE(result.has_value()) << "pieces overlap at " << point;
      EXPECT_TRUE(value(point).is_constant()) << point;
      result = value(point).get_constant();
    }
  }
  return result;
}

/// The multiples of 1/2 in [-1/2, 7/2]^`size`, which include every vertex of the random pieces. `size` is 1 or 2.
std::vector<Point> make_half_integer_grid(std::size_t size) {
  std::vector<Point> points;
  for (int index = 0; index < (size == 1 ? 9 : 81); ++index) {
    points.emplace_back(Point{Rational{index % 9 - 1, 2}, Rational{index / 9 - 1, 2}}).resize(size);
  }
  return points;
}

Set draw_bordered_set(const Space& space, std::mt19937& engine) {
  Conditions conditions;
  const auto add_bound = [&](const Expression& lower, const Expression& upper) {
    conditions.push_back(engine() % 2 == 0 ? lower < upper : lower <= upper);
  };
  for (std::size_t i = 0; i < space.size(); ++i) {
    const Expression variable = Expression::make_variable(i);
    const auto lower = engine() % 3;
    if (engine() % 5 == 0) {
      conditions.push_back(variable == lower);
    } else {
      add_bound(lower, variable);
      add_bound(variable, lower + 1 + engine() % (3 - lower));
    }
  }
  if (space.size() == 2 && engine() % 3 == 0) {
    add_bound(Expression::make_variable(0), Expression::make_variable(1));
  }
  return Set{space, conditions};
}

Measure draw_bordered_measure(const Space& space, std::mt19937& engine, int piece_count) {
  const Expression x = Expression::make_variable(0);
  const std::vector<Expression> densities{1, 1, 2, x, abs(x - 1), max(0, x - 1)};
  Measure measure{space};
  for (int i = 0; i < piece_count; ++i) {
    if (const Set set = draw_bordered_set(space, engine); !set.get_regions().empty()) {
      measure = measure + with_density(set, densities[engine() % densities.size()]);
    }
  }
  return measure;
}

void expect_printed_function_matches(const Function& function) {
  const std::string text = fmt::format("{}", function);
  const std::vector<PrintedPiece> pieces = parse_printed_pieces(function.space(), text);
  for (const Point& point : make_half_integer_grid(function.space().size())) {
    const std::optional<Rational> value = find_printed_value(pieces, point);
    ASSERT_TRUE(value || text.ends_with("0 elsewhere")) << point << '\n' << text;
    ASSERT_EQ(value.value_or(0), function(point)) << point << '\n' << text;
  }
}

TEST(Printing, RandomMeasuresAndFunctionsMatchEvaluationOnBorders) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 engine{seed};
    const Space space = seed % 2 == 0 ? Space{} : Space{}.pairs();
    const Measure measure = draw_bordered_measure(space, engine, 4);
    const std::string text = fmt::format("{}", measure);
    const std::vector<PrintedPiece> pieces = parse_printed_pieces(space, text);
    for (const Point& point : make_half_integer_grid(space.size())) {
      const Rational density = measure.get_density()(point);
      ASSERT_EQ(find_printed_value(pieces, point).value_or(density), density) << point << '\n' << text;
    }
    Measure parsed_measure{space};
    for (const auto& [value, conditions] : pieces) {
      parsed_measure = parsed_measure + with_density(Set{space, conditions}, value);
    }
    ASSERT_TRUE(parsed_measure == measure) << text;

    expect_printed_function_matches(measure.get_density());
    const Measure marginal = draw_bordered_measure(Space{}, engine, 2);
    expect_printed_function_matches(
        compute_derivative(measure, space.is_pair_space() ? product(marginal, marginal) : marginal));
  }
}

TEST(Printing, RandomSetsParseBackToTheSamePoints) {
  const Space space = Space{}.pairs();
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 engine{seed};
    const Set set = Set::parse(space, fmt::format("abs(x - {}) {} 1, x' != {}, max(x, x') <= 3", engine() % 3,
                                                  engine() % 2 == 0 ? ">" : ">=", engine() % 3));
    std::vector<Set> parts;
    std::istringstream lines{fmt::format("or {}", set)};
    for (std::string line; std::getline(lines, line);) {
      parts.push_back(Set::parse(space, line.substr(3)));
    }
    for (const Point& point : make_half_integer_grid(2)) {
      ASSERT_EQ(std::ranges::count_if(parts, [&](const Set& part) { return part.contains(point); }),
                set.contains(point) ? 1 : 0)
          << point << '\n'
          << set;
    }
  }
}

TEST(Printing, MeasureOmitsPointsWithAnotherDensity) {
  const Rational half{1, 2};
  EXPECT_EQ(fmt::format("{}", lebesgue(Interval::open(0, half)) + 2 * lebesgue(Interval::open(half, 1))),
            "density 1 on 0 < x < 1/2\ndensity 2 on 1/2 < x < 1");
  EXPECT_EQ(fmt::format("{}", dirac(0) + uniform(Interval::open(-1, 1))),
            "mass 1 on x = 0\ndensity 1/2 on -1 < x < 1, x != 0");
  EXPECT_EQ(fmt::format("{}", Measure{}), "the zero measure");
}

TEST(Printing, FunctionStatesItsValueOnACurvedDiscontinuity) {
  const Space space = Space{}.pairs();
  const Measure disc =
      with_density(Set::parse(space, "-3 < x < 3, -3 < x' < 3"), max(0, 4 - pow(space["x"], 2) - pow(space["x'"], 2)));
  expect_printed_function_matches(disc.get_density());
  expect_printed_function_matches(disc.get_support());
}

TEST(Printing, FunctionStatesItsValueWhereACancelledDivisorVanishes) {
  const Space line;
  const Function x{line, line["x"]};
  EXPECT_EQ(fmt::format("{}", x * (1 / x)), "1 on x < 0\n1 on x > 0\n0 elsewhere");
  EXPECT_EQ(fmt::format("{}", 1 / x), "1/x everywhere");
  EXPECT_THAT(fmt::format("{}", min(1 / x, 2)), HasSubstr("2 on 0 < x < 1/2"));
  for (const Function& function : {x / Function{x}, abs(x) / x, Function{line, 1 / pow(line["x"], -1)},
                                   Function{line, abs(line["x"]) / line["x"]}}) {
    EXPECT_THAT(fmt::format("{}", function), HasSubstr("undefined on x = 0"));
  }
  EXPECT_THAT(fmt::format("{}", x * (1 / (x - x))), testing::EndsWith("0 elsewhere"));
  const Function current = x.apply_to_current();
  const Function difference = x.apply_to_proposed() - current;
  expect_printed_function_matches(difference * (1 / difference) + (current - 1) * (2 / (current - 1)));
}

TEST(Printing, PrecisionThrowsInsteadOfTruncating) {
  EXPECT_THROW((void)fmt::format(fmt::runtime("{:.4}"), Rational(1, 1000)), InputError);
  EXPECT_EQ(fmt::format("{:.>5}", Rational{1, 2}), "..1/2");
}

TEST(Printing, FunctionEnumeratesLabelsAndExponents) {
  const Space integers{{Coordinate::integer("k", 1, 2)}};
  EXPECT_EQ(fmt::format("{}", Function{integers, pow(2, integers["k"])}), "2 on k = 1\n4 on k = 2");
  const Space labels{{Coordinate::labelled("sky", {"rain", "sun", "fog"})}};
  EXPECT_EQ(fmt::format("{}", Set::parse(labels, "sky != sun")), "sky = rain\nor sky = fog");
  EXPECT_EQ(fmt::format("{}", labels), "(sky in {rain, sun, fog})");
}

TEST(Printing, KernelAndFactorMatchEvaluation) {
  const Space space;
  const auto make_move = [&](const char* destinations, const Rational& probability) {
    return MoveDescription{.from = parse_conditions("0 < x < 2", space.make_symbol_table()),
                           .probability = probability,
                           .to = parse_conditions(destinations, space.pairs().make_symbol_table())};
  };
  const Kernel kernel =
      proposal(space, {make_move("0 < x' < 1", Rational{1, 4}), make_move("1 < x' < 2", Rational{1, 2})});
  const std::vector<PrintedPiece> pieces = parse_printed_pieces(space.pairs(), fmt::format("{}", kernel));
  const Measure target = lebesgue(Interval::open(0, 2));
  EXPECT_THAT(fmt::format("{}", build_kernel_report(kernel, target)), testing::Not(testing::HasSubstr("<=")));
  const HastingsFactor factor{target, kernel};
  const std::vector<PrintedPiece> factor_pieces = parse_printed_pieces(space.pairs(), fmt::format("{}", factor));
  for (const Point& pair : make_half_integer_grid(2)) {
    const Rational density = row(kernel, {pair[0]}).moves.get_density()(pair[1]);
    EXPECT_EQ(find_printed_value(pieces, pair).value_or(0), density) << pair << '\n' << kernel;
    if (!density.is_zero()) {
      EXPECT_EQ(find_printed_value(factor_pieces, pair).value_or(0), factor(pair)) << pair << '\n' << factor;
    }
  }
}

TEST(Printing, FiniteKernelListsProbabilities) {
  const Matrix matrix{{Rational{1, 2}, Rational{1, 2}}, {1, 0}};
  EXPECT_EQ(fmt::format("{}", matrix), "[[1/2, 1/2],\n [1, 0]]");
  const Space space{{Coordinate::integer("k", 0, 1)}};
  const Kernel kernel = proposal(space, {{.probability = Rational{1, 3}, .to = {space["k'"] == 1 - space["k"]}}});
  EXPECT_EQ(fmt::format("{}", kernel),
            "probability 1/3 on k = 0, k' = 1\nprobability 1/3 on k = 1, k' = 0\nstays with the remaining probability");
  EXPECT_EQ(fmt::format("{}", row(kernel, {0})), "from: k = 0\nstay: 2/3\nmoves: mass 1/3 on k' = 1");
  const Model model{.space = space, .target = uniform(Set{space}), .proposal = kernel};
  EXPECT_THAT(fmt::format("{}", model), testing::EndsWith("remaining probability\nrule: metropolis"));
  EXPECT_THAT(fmt::format("{}", check(model)), testing::Not(testing::EndsWith("\n")));
}

TEST(Printing, ModelWithDrawsShowsItsFormulas) {
  const Model model = parse_model(R"toml(
    symbols = { s = "s > 0" }
    target = [{ on = "x > 0", log_density = "-x" }]
    move = [{ name = "scale", draw = { z = "normal(0, s)" }, to = "x' = x*exp(z)", log_factor = "z" }])toml");
  EXPECT_EQ(fmt::format("{}", model), R"(space: (x)
symbol: s in (0, inf)
target: log density -x on x > 0
move "scale":
  from: everywhere
  probability: 1
  draw: z = normal(0, s)
  to: x' = x*exp(z)
  log_factor: z
rule: metropolis)");
}

TEST(Printing, ExpressionsParseBackToTheSameText) {
  const Space space = Space{}.pairs();
  for (const char* text : {"x - (x' - 1)", "2^(x + 1)/(x*x')", "-x^2 + min(x, abs(x'))", "(x^2)^3", "(-x)^2"}) {
    EXPECT_EQ(format_in_space(space, parse_expression(text, space.make_symbol_table())), text);
  }
  EXPECT_EQ(fmt::format("{}", space["x'"] >= 1 - space["x"]), "x[1] >= 1 - x[0]");
}

TEST(Printing, LargeValuesAreTruncated) {
  const Space space{{Coordinate::integer("k", 0, 999)}};
  const Measure measure = lebesgue(Set{space});
  Expression expression = space["k"];
  for (int i = 0; i < 100; ++i) {
    expression = expression + expression;
  }
  for (const std::string& text : {fmt::format("{}", measure), fmt::format("{}", measure.get_density()),
                                  fmt::format("{}", expression), fmt::format("{}", Matrix{1000, 1})}) {
    EXPECT_LT(text.size(), 2'100U);
    EXPECT_THAT(text, testing::HasSubstr("..."));
  }
}

TEST(Printing, SupportsWidthAlignmentAndRanges) {
  EXPECT_EQ(fmt::format("{:>5}|{:*<7}|", Rational{1, 2}, Verdict::Outcome::holds), "  1/2|holds**|");
  EXPECT_EQ(fmt::format("{}", std::vector<Point>{{1, 2}, {3}}), "[(1, 2), (3)]");
  EXPECT_EQ(fmt::format("{}", Box{Interval::left_open(0, 1), Interval::above(2)}), "(0, 1] x (2, inf)");
  EXPECT_EQ(fmt::format("{} {}", LogNumber{2}, LogNumber::from_log(-1000)), "2 exp(-1000)");
  std::ostringstream stream;
  stream << std::setw(8) << Interval::closed(0, 1);
  EXPECT_EQ(stream.str(), "  [0, 1]");
}

}  // namespace
}  // namespace hastings
