// Compares the derived factor of a StepModel with two oracles: the exact engine, and densities in closed form.
#include <fmt/format.h>

#include <sstream>

#include "factor_pieces.hpp"
#include "model/step_evaluator.hpp"

namespace hastings {
namespace {

nlohmann::json compute_check_json(const Model& model) {
  std::ostringstream out;
  write_json(out, check(model));
  return nlohmann::json::parse(out.str());
}

/// Both states of `pair` must be in the support. Only moves on one manifold may connect them: the others give 0.
double evaluate_derived_factor(const StepModel& model, std::span<const double> pair) {
  StepEvaluator<double> evaluator{model};
  std::ranges::copy(pair.first(model.space.size()), evaluator.get_proposed().begin());
  const auto current = evaluator.evaluate_target().value();
  std::ranges::copy(evaluator.get_proposed(), evaluator.get_current().begin());
  std::ranges::copy(pair.last(model.space.size()), evaluator.get_proposed().begin());
  const auto proposed = evaluator.evaluate_target().value();
  double factor = 0;
  for (const std::size_t move_index : model.steps.front().move_indices) {
    const auto [forward, backward] = evaluator.compute_derived_factor(0, move_index, current, proposed);
    factor = std::max(factor, std::exp(backward.log() - forward.log()));
  }
  return factor;
}

/// The target's density is `density_entry` on (0, 1). It has an atom at 0 if `has_atom`.
std::string format_unit_interval_model(const std::string& density_entry, bool has_atom, const std::string& moves) {
  return fmt::format(R"(target = [{{ on = "0 < x < 1", {} }}{}])"
                     "\nmove = [{}]",
                     density_entry, has_atom ? R"(, { on = "x = 0", mass = 1 })" : "", moves);
}

std::string sample_rational_moves(RandomInstances& random, bool has_atom, bool has_factors) {
  static const std::vector<std::string> destinations{R"(to = "x - {0} < x' < x + {0}")",
                                                     R"(to = "x - {0} < x' < x + 1/3")",
                                                     R"(to = "abs(x' - x) < {0}, 0 < x' < 1")",
                                                     R"(to = "x - {0} <= x' <= x + {0}")",
                                                     R"x(to = "x*{0} < x' < x/({0})")x",
                                                     R"(to = "0 < x' < 1", weight = "x' + {0}")",
                                                     R"(to = "x - {0} < x' < x + {0}", reflect = "0 < x' < 1")",
                                                     R"(to = "x - {0} < x' < x + 1/4", wrap = "0 < x' < 1")"};
  static const std::vector<std::string> probabilities{"1/3", "1/5", "x/3", "(1 - x)/4"};
  const auto sample_item = [&](const std::vector<std::string>& items) {
    return items[static_cast<std::size_t>(random.sample_integer(0, static_cast<int>(items.size()) - 1))];
  };
  std::string moves;
  const auto append_move = [&](std::string_view from, const std::string& probability, const std::string& to) {
    moves += fmt::format(R"({{ from = "{}", probability = "{}", {}{} }}, )", from, probability, to,
                         has_factors ? ", factor = 1" : "");
  };
  for (int count = random.sample_integer(1, 2); count > 0; --count) {
    const std::string destination = sample_item(destinations);
    const std::string width = Rational{random.sample_integer(1, 3), 4}.to_string();
    append_move("0 < x < 1", sample_item(probabilities), fmt::format(fmt::runtime(destination), width));
  }
  if (has_atom) {
    append_move("x = 0", "1/2", R"(to = "0 < x' < 3/4")");
    append_move("1/4 < x < 1", sample_item(probabilities), R"(to = "x' = 0")");
  }
  return moves;
}

class EachRationalModel : public testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(Seeds, EachRationalModel, testing::Range(0, 20));

TEST_P(EachRationalModel, StepModelAgreesWithExactKernel) {
  RandomInstances random{static_cast<std::uint64_t>(GetParam())};
  const bool has_atom = random.sample_bernoulli(3);
  const std::string moves = sample_rational_moves(random, has_atom, GetParam() % 4 == 0);
  const std::string density = fmt::format("1 + {}*x^2", random.sample_integer(0, 3));
  const std::string exact_text = format_unit_interval_model(fmt::format(R"(density = "{}")", density), has_atom, moves);
  SCOPED_TRACE(exact_text);
  const Model exact_model = parse_model(exact_text);
  const Model model =
      parse_model(format_unit_interval_model(fmt::format(R"x(log_density = "log({})")x", density), has_atom, moves));
  ASSERT_TRUE(model.step_model && !exact_model.step_model);

  const nlohmann::json expected = compute_check_json(exact_model);
  const nlohmann::json actual = compute_check_json(model);
  for (const auto& [name, entry] : actual.at("checks").items()) {
    const bool may_be_undecided = name == "irreducible" || name == "aperiodic" || name == "invariant";
    const nlohmann::json& expected_verdict = expected.at("checks").at(name).at("verdict");
    if (!may_be_undecided || (entry.at("verdict") != "undecided" && expected_verdict != "undecided")) {
      EXPECT_EQ(entry.at("verdict"), expected_verdict) << name;
    }
  }

  const SymbolTable table = make_factor_symbol_table(model);
  int proposed_count = 0;
  for (int i = 0; i < 40; ++i) {
    // The prime denominators keep the pair off the boundaries of the pieces.
    std::vector pair{random.sample_integer(1, 1008) / 1009.0, random.sample_integer(1, 1012) / 1013.0};
    if (has_atom && i % 4 < 2) {
      // A birth, or a death from where that move is selected.
      pair = i % 4 == 0 ? std::vector{0.0, pair[1]} : std::vector{(1 + 3 * pair[0]) / 4, 0.0};
    }
    if (const std::optional<double> factor = evaluate_factor_pieces(expected.at("factor"), table, pair)) {
      SCOPED_TRACE(fmt::format("x = {}, x' = {}", pair[0], pair[1]));
      const auto is_expected = testing::DoubleNear(*factor, 1e-9 * *factor);
      EXPECT_THAT(evaluate_derived_factor(*model.step_model, pair), is_expected);
      EXPECT_THAT(evaluate_factor_pieces(actual.at("factor"), table, pair), testing::Optional(is_expected));
      ++proposed_count;
    }
  }
  EXPECT_GT(proposed_count, 0);
}

/// A move on (0, 1) with a parameter c in (0, 4].
struct MoveWithDensity {
  std::string draw;
  std::string to;
  /// q(x -> y), up to a factor that depends only on c.
  double (*compute_density)(double x, double y, double c);
};

double compute_gaussian(double z) { return std::exp(-z * z / 2); }

TEST(DerivedFactor, EqualsRatioOfProposalDensities) {
  using std::exp, std::log, std::pow, std::tgamma;
  const std::vector<MoveWithDensity> moves{
      {"uniform(0, 1 + c*x)", "z", [](double x, double, double c) { return 1 / (1 + c * x); }},
      {"normal(x/2, c + x)", "z",
       [](double x, double y, double c) { return compute_gaussian((y - x / 2) / (c + x)) / (c + x); }},
      {"normal(1/2, c)", "abs(x + z)",
       [](double x, double y, double c) {
         return compute_gaussian((y - x - 0.5) / c) + compute_gaussian((-y - x - 0.5) / c);
       }},
      {"normal(0, c)", "1/(1 + (1 - x)/x*exp(z))", [](double, double y, double) { return 1 / (y * (1 - y)); }},
      {"lognormal(x, c)", "x*z",
       [](double x, double y, double c) { return compute_gaussian((log(y / x) - x) / c) / y; }},
      {"exponential(c + x)", "z", [](double x, double y, double c) { return exp(-y / (c + x)) / (c + x); }},
      {"gamma(c + x, x)", "z",
       [](double x, double y, double c) { return pow(y / x, c + x) * exp(-y / x) / (y * tgamma(c + x)); }},
      {"gamma(c, 1)", "x/z", [](double x, double y, double c) { return pow(x / y, c) * exp(-x / y) / y; }},
      {"beta(c*x, 2)", "z",
       [](double x, double y, double c) { return c * x * (c * x + 1) * pow(y, c * x - 1) * (1 - y); }},
      {"student_t(c)", "x/2 + z",
       [](double x, double y, double c) { return pow(1 + pow(y - x / 2, 2) / c, -(c + 1) / 2); }},
      {"cauchy(c, x)", "z", [](double x, double y, double c) { return x / (x * x + pow(y - c, 2)); }}};
  RandomInstances random{1};
  for (const auto& [draw, to, compute_density] : moves) {
    const Rational c{random.sample_integer(1, 12), 3};
    const std::string text = fmt::format(R"(parameters = {{ c = "{}" }}
        target = [{{ on = "0 < x < 1", density = 1 }}]
        move = [{{ draw = {{ z = "{}" }}, to = "x' = {}" }}])",
                                         c.to_string(), draw, to);
    SCOPED_TRACE(text);
    const Model model = parse_model(text);
    const nlohmann::json pieces = compute_check_json(model).at("factor");
    for (int i = 0; i < 20; ++i) {
      const double x = random.sample_integer(1, 1008) / 1009.0;
      const double y = random.sample_integer(1, 1012) / 1013.0;
      SCOPED_TRACE(fmt::format("x = {}, x' = {}", x, y));
      const double expected = compute_density(y, x, c.to_double()) / compute_density(x, y, c.to_double());
      const auto is_expected = testing::DoubleNear(expected, 1e-9 * expected + 1e-290);
      EXPECT_THAT(evaluate_derived_factor(*model.step_model, std::vector{x, y}), is_expected);
      EXPECT_THAT(evaluate_factor_pieces(pieces, make_factor_symbol_table(model), {x, y}),
                  testing::Optional(is_expected));
    }
  }
}

}  // namespace
}  // namespace hastings
