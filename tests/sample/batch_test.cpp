// Batches of steps must reproduce single steps, which `matches_kernel` tests against the exact kernel.
#include <cmath>

#include "sample/model_chain.hpp"
#include "sample/recorder.hpp"
#include "sample/table_log.hpp"
#include "support.hpp"

namespace hastings {
namespace {

struct BatchCase {
  std::string name;
  std::string model;
  bool is_box_walk;
};

void PrintTo(const BatchCase& batch_case, std::ostream* out) { *out << batch_case.name; }

std::string make_unit_window_model(const std::string& density, const std::string& half_width = "1/4") {
  return R"(target = [{ on = "0 < x < 1", density = ")" + density + R"(" }]
            move = [{ to = "x - )" +
         half_width + " < x' < x + " + half_width + R"(" }])";
}

const std::string line_and_atom_model = R"toml(
  target = [{ on = "x = 0", mass = "1/2" }, { on = "-1 < x < 2", mass = "1/2" }]
  move = [{ from = "x = 0", to = "-1 < x' < 2" }, { from = "x != 0", to = "x' = 0", probability = "1/2" },
          { from = "x != 0", to = "x - 1 < x' < x + 1", probability = "1/2" }])toml";

const std::vector<BatchCase> batch_cases{
    {"Flat", make_unit_window_model("1"), true},
    {"Beta", make_unit_window_model("x^2 * (1 - x)^3"), true},
    // About one step in 50 is repeated exactly.
    {"HighDegree", make_unit_window_model("x^90 * (1 - x)^60", "1/10"), true},
    {"NonlinearFactors", make_unit_window_model("(1 + x^2) * (x - 1/2)^2 / (2 + x)"), true},
    {"CancellingFactor", R"toml(target = [{ on = "9999 < x < 10001", density = "(x - 10000)^2 + 1/10" }]
                                move = [{ to = "x - 1 < x' < x + 1" }])toml",
     true},
    {"AbsoluteValue", make_unit_window_model("abs(x^2 - 1/2)"), true},
    {"SubnormalStates", R"toml(target = [{ on = "0 < x < 10^-307", density = "x" }]
                               move = [{ to = "0 < x' < 10^-307" }])toml",
     true},
    {"CodedFactor", R"toml(target = [{ on = "0 < x < 1", density = "x" }]
                           move = [{ to = "x/2 < x' < x/2 + 1/2", factor = "2/3" }])toml",
     true},
    {"PiecewiseTarget", R"toml(target = [{ on = "0 < x < 1", density = "x" }, { on = "3/2 < x < 2", density = 3 }]
                               move = [{ to = "x - 1 < x' < x + 1" }])toml",
     true},
    {"MixtureOnBox", R"toml(
       coordinates = ["a", "b"]
       target = [{ on = "0 < a < 1, -1 < b < 2", density = "a * (2 - b) * (a + b + 1)" }]
       move = [{ to = "0 < a' < 1", probability = "1/4" }, { to = "b - 1 < b' < b + 1", probability = "1/4" },
               { to = "a - 1/2 < a' < a + 1/2, b - 1 < b' < b + 1", probability = "1/3" }])toml",
     true},
    {"SweepOnTriangle", R"toml(
       coordinates = ["a", "b"]
       sweep = ["a", "b"]
       target = [{ on = "a > 0, b > 0, a + b < 1", density = "a^20 * b^20" }]
       move = [{ name = "a", to = "a - 1/4 < a' < a + 1/4" }, { name = "b", to = "0 < b' < 1" }])toml",
     true},
    {"FixedInteger", R"toml(coordinates = ["k in 1..3", "x"]
                            target = [{ on = "0 < x < 1", density = "x + k" }]
                            move = [{ to = "x - 1/4 < x' < x + 1/4" }])toml",
     true},
    {"Barker", "accept = { rule = \"barker\" }\n" + make_unit_window_model("x"), false},
    {"WindowOnLogDensity", R"toml(target = [{ on = "0 < x < 3", log_density = "-x" }]
                                  move = [{ to = "x - 1 < x' < x + 1" }])toml",
     false},
    // Doubles overflow in the density above 710, and the second move often proposes the current state.
    {"ExceptionalValues", R"toml(
       target = [{ on = "700 < x < 720", log_density = "-log(1 + exp(x))/10" }]
       move = [{ draw = { z = "normal(0, 5)" }, to = "x' = x + z", factor = 1, probability = "1/2" },
               { draw = { z = "normal(0, 10^-13)" }, to = "x' = x + z", factor = 1, probability = "1/2" }])toml",
     false},
    {"MixtureOfDraws", R"toml(
       coordinates = ["a", "b"]
       target = [{ on = "b > 0", log_density = "-a^2*b - b + log(b)" }]
       move = [{ draw = { z = "normal(0, 1/sqrt(b))" }, to = "a' = a + z", probability = "1/2" },
               { draw = { z = "lognormal(0, 1)" }, to = "b' = b*z", probability = "1/3" }])toml",
     false},
    {"SweepOfDraws", R"toml(
       coordinates = ["a", "b"]
       sweep = ["a", "b"]
       accept = { rule = "barker" }
       target = [{ log_density = "a*b - a^2 - b^2" }]
       move = [{ name = "a", draw = { z = "normal(0, 1)" }, to = "a' = a + z" },
               { name = "b", to = "b - 1 < b' < b + 1" }])toml",
     false},
    {"SeveralFlats", line_and_atom_model, false},
    {"GaussianMove", R"toml(target = [{ on = "x > 0", log_density = "-x^4" }]
                            move = [{ draw = { z = "normal(0, 1)" }, to = "x' = x + z" }])toml",
     false}};

class ChainBatch : public testing::TestWithParam<BatchCase> {};

TEST_P(ChainBatch, EqualsSingleSteps) {
  const Sampler sampler{parse_model(GetParam().model)};
  Chain expected_chain{sampler, Random{1}};
  ModelChain chain{sampler, Random{1}, {}};
  if (!sampler.get_compiled_step_model()) {
    const CompiledModel& model = *sampler.get_compiled_model();
    ASSERT_EQ(BoxWalk::create_walk(model, model.compile_flat(chain.get_state().flat)).has_value(),
              GetParam().is_box_walk);
  }
  for (const std::size_t step_count : {1U, 2U, 1'000U, 1U, 2'000U}) {
    std::vector<double> expected_states;
    std::vector<std::uint32_t> expected_dimensions;
    std::size_t expected_change_count = 0;
    for (std::size_t i = 0; i < step_count; ++i) {
      expected_change_count += expected_chain.step() ? 1U : 0U;
      std::ranges::copy(expected_chain.values(), std::back_inserter(expected_states));
      expected_dimensions.push_back(static_cast<std::uint32_t>(expected_chain.get_dimension()));
    }
    std::vector<double> states(expected_states.size());
    std::vector<std::uint32_t> dimensions(step_count);
    EXPECT_EQ(chain.advance_batch(states, dimensions), expected_change_count);
    ASSERT_EQ(states, expected_states);
    EXPECT_EQ(dimensions, expected_dimensions);
    EXPECT_EQ(chain.get_log_density(), expected_chain.log_density());
    EXPECT_EQ(chain.get_acceptance().log(), expected_chain.acceptance().log());
  }
  for (std::size_t i = 0; i < expected_chain.tallies().size(); ++i) {
    EXPECT_EQ(chain.get_tallies()[i].proposed, expected_chain.tallies()[i].proposed);
    EXPECT_EQ(chain.get_tallies()[i].accepted, expected_chain.tallies()[i].accepted);
  }
}

INSTANTIATE_TEST_SUITE_P(Models, ChainBatch, testing::ValuesIn(batch_cases), testing::PrintToStringParamName());

TEST(ModelRun, ThinsAcrossBatches) {
  const Model model = parse_model(line_and_atom_model);
  for (const std::uint64_t thin : {1U, 7U, 1'025U, 1'500U}) {
    const RunOptions run{.steps = 6'200, .warmup = 1'100, .thin = thin, .chains = 1};
    Chain chain{Sampler{model}, Random{run.seed, run.first_chain}};
    for (std::uint64_t i = 0; i < run.warmup; ++i) {
      chain.step();
    }
    double change_count = 0;
    double draw_count = 0;
    double atom_count = 0;
    double sum = 0;
    for (std::uint64_t i = 1; i <= run.steps; ++i) {
      change_count += chain.step() ? 1 : 0;
      if (i % thin == 0) {
        ++draw_count;
        atom_count += chain.get_dimension() == 0 ? 1 : 0;
        sum += chain.values()[0];
      }
    }
    const SampleReport report = sample(model, {.run = run, .is_checked = false});
    EXPECT_NEAR(report.coordinates[0].summary.mean, sum / draw_count, 1e-13) << thin;
    EXPECT_DOUBLE_EQ(report.shares[0].share.estimate, atom_count / draw_count) << thin;
    EXPECT_DOUBLE_EQ(report.move_rate.estimate, change_count / static_cast<double>(run.steps)) << thin;
  }
}

TEST(TableLog, IsWithinItsErrorBound) {
  const TableLog& compute_log = TableLog::get_instance();
  // The error is largest at the ends of the table's intervals.
  for (const int exponent : {-1'021, -1, 0, 1'023}) {
    for (int i = 0; i < 2'048; ++i) {
      const double boundary = std::ldexp(1 + i / 2'048.0, exponent);
      for (const double value : {boundary, std::nextafter(boundary, 0.0)}) {
        ASSERT_NEAR(compute_log(value), std::log(value), TableLog::max_error);
      }
    }
  }
  for (const double value : {0.0, 1e-310, -1.0, HUGE_VAL, std::nan("")}) {
    EXPECT_TRUE(std::isnan(compute_log(value))) << value;
  }
}

TEST(Recorder, ComputesMomentsOfBlocksAtAnyScale) {
  // The draws cycle through (0, 1, 2, 3) times `scale`. With this many chains, the recorder keeps only sums.
  for (const double scale : {1.0, 1e-200, 1e200}) {
    const RunOptions options{.steps = 400, .chains = 10'000};
    Recorder recorder{options};
    for (int i = 0; i < 100; ++i) {
      recorder.add_draws(std::array{0.0, scale, 2 * scale, 3 * scale}, 1);
    }
    ASSERT_GT(recorder.get_stride(), 1);
    const Summary summary = Recorder::summarize_column({&recorder, 1}, 0);
    EXPECT_NEAR(summary.mean / scale, 1.5, 1e-14);
    EXPECT_NEAR(summary.sd / scale, std::sqrt(1.25 * 400 / 399), 1e-14);
  }
}

}  // namespace
}  // namespace hastings
