#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <random>

#include "support.hpp"

namespace hastings {
namespace {

/// Simulates x <- rho x + (u - 1/2), with u from the minimal standard generator, which R can reproduce exactly.
Traces simulate_autoregression(std::size_t length, std::size_t chain_count, double rho,
                               const std::function<double(double, double)>& transform_draw) {
  std::minstd_rand engine{1};
  Traces traces(chain_count);
  for (std::size_t chain = 0; chain < chain_count; ++chain) {
    for (double x = 0; traces[chain].size() < length;) {
      x = rho * x + (static_cast<double>(engine()) / std::minstd_rand::modulus - 0.5);
      traces[chain].push_back(transform_draw(x, static_cast<double>(chain + 1)));
    }
  }
  return traces;
}

double return_unchanged(double x, double /*chain*/) { return x; }

void expect_near(const Summary& actual, const Summary& expected) {
  for (const auto statistic :
       {&Summary::mean, &Summary::sd, &Summary::mcse, &Summary::ess_bulk, &Summary::ess_tail, &Summary::rhat}) {
    EXPECT_THAT(actual.*statistic, ::testing::NanSensitiveDoubleNear(
                                       expected.*statistic, std::fmax(1e-8 * std::abs(expected.*statistic), 0)));
  }
}

// The expected values are from the R package posterior 1.4.0.
TEST(Diagnostics, AgreeWithPosteriorOnChainsThatMix) {
  expect_near(summarize(simulate_autoregression(1000, 4, 0.5, return_unchanged)),
              {0.01172996906, 0.3291977652, 0.008954555296, 1315.147751, 2123.716816, 1.004192993});
  expect_near(summarize(simulate_autoregression(500, 4, -0.8, return_unchanged)),
              {-0.0005157018489, 0.4961076667, 0.006105710456, 6602.059991, 1514.236907, 1.003362942});
}

TEST(Diagnostics, AgreeWithPosteriorOnTiesAndOddLengths) {
  expect_near(
      summarize(simulate_autoregression(1001, 3, 0.9, [](double x, double /*chain*/) { return std::floor(2 * x); })),
      {-0.4965034965, 1.291946211, 0.09701849177, 177.8854272, 489.0085586, 1.018191165});
  expect_near(summarize(simulate_autoregression(9, 1, 0.3, return_unchanged)),
              {-0.08054547518, 0.3696379192, 0.1848189596, 4, Summary::undefined, 1.374011168});
}

TEST(Diagnostics, AgreeWithPosteriorOnChainsThatDoNotMix) {
  expect_near(summarize(simulate_autoregression(4000, 2, 0.999, return_unchanged)),
              {0.9448373804, 4.855257124, 2.017982082, 6.857627694, 11.73582882, 1.228523482});
  expect_near(summarize(simulate_autoregression(300, 4, 0, [](double x, double chain) { return x + 0.2 * chain; })),
              {0.4954233601, 0.3639700234, 0.1088473731, 11.29650872, 40.16848424, 1.276989156});
}

TEST(Diagnostics, DistinguishDistinctConstantChainsFromEqualOnes) {
  EXPECT_TRUE(std::isinf(summarize({std::vector(100, 0.1), std::vector(100, 0.3), std::vector(100, 0.7)}).rhat));
  EXPECT_TRUE(std::isnan(summarize({std::vector(100, 0.1), std::vector(100, 0.1)}).rhat));
  EXPECT_THAT(get_input_error([] {
                summarize({{1, 2}, {1}});
              }),
              HasSubstr("chains[1] must have the length of chains[0] = 2, got 1"));
}

TEST(Diagnostics, FlagCappedEffectiveSize) {
  // The autocorrelation time is (1 + rho) / (1 - rho) = 1/9, below the cap of 1 / log10(2000).
  const Summary antithetic = summarize(simulate_autoregression(500, 4, -0.8, return_unchanged));
  EXPECT_TRUE(antithetic.is_ess_bulk_capped);
  EXPECT_TRUE(antithetic.is_mcse_capped);
  EXPECT_GT(antithetic.mcse, antithetic.sd / std::sqrt(9 * 2000));
  const Summary correlated = summarize(simulate_autoregression(500, 4, 0.5, return_unchanged));
  EXPECT_FALSE(correlated.is_ess_bulk_capped || correlated.is_ess_tail_capped || correlated.is_mcse_capped);
}

TEST(Diagnostics, MatchPosteriorOnDegenerateChains) {
  if (std::system("Rscript -e 'library(posterior)' > /dev/null 2>&1") != 0) {
    GTEST_SKIP() << "R's posterior is not installed";
  }
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::vector<std::function<double(double, double)>> transforms{
      return_unchanged, [](double /*value*/, double /*chain*/) { return 0.1; },
      [](double /*value*/, double chain) { return std::fmod(chain, 2); },
      [](double value, double chain) { return chain == 1 ? 0 : value; },
      [](double value, double /*chain*/) { return value > 0 ? 1 : 0; },
      [](double value, double /*chain*/) { return value > 0.45 ? 1 : 0; },
      [](double value, double /*chain*/) { return 1e-20 * value; },
      // NOLINTNEXTLINE(bugprone-narrowing-conversions): the check misreads infinity
      [](double value, double /*chain*/) { return value > 0.3 ? infinity : value; },
      [](double value, double /*chain*/) { return value > 0.3 ? Summary::undefined : value; }};
  std::vector<Traces> inputs;
  std::string script;
  for (const auto& transform : transforms) {
    for (const std::size_t length : {1U, 4U, 5U, 6U, 7U, 12U, 101U}) {
      for (const auto& [chain_count, rho] : {std::pair{1U, 0.0}, std::pair{2U, -0.99}, std::pair{4U, 0.3}}) {
        script += "show(c(NULL";
        for (const std::vector<double>& chain :
             inputs.emplace_back(simulate_autoregression(length, chain_count, rho, transform))) {
          std::ranges::for_each(chain, [&](double draw) { script += fmt::format(",\n'{:a}'", draw); });
        }
        script += fmt::format("), {})\n", chain_count);
      }
    }
  }
  const TemporaryDirectory directory;
  directory.write_file("run.R", R"(options(warn = -1)
    show <- function(text, chains) {
      x <- matrix(as.numeric(text), ncol = chains)
      figures <- c(posterior::rhat(x), posterior::ess_bulk(x), posterior::ess_tail(x))
      cat(sub("NA", "NaN", sprintf("%.12g", figures)), "\n")
    }
  )" + script);
  ASSERT_EQ(std::system(("cd '" + directory.get_path().string() + "' && Rscript run.R > output.txt").c_str()), 0);
  std::istringstream output{read_file_text(directory.get_path() / "output.txt")};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Summary summary = summarize(inputs[i]);
    for (const double actual : {summary.rhat, summary.ess_bulk, summary.ess_tail}) {
      std::string text;
      output >> text;
      // Compared as reciprocals, since rounding in R can leave an infinite R-hat finite.
      EXPECT_THAT(1 / actual, ::testing::NanSensitiveDoubleNear(1 / std::stod(text), 1e-8)) << "input " << i;
    }
  }
}

TEST(SampleText, ShowsOnlyDigitsThatTheBoundsDetermine) {
  SampleReport report;
  report.coordinates.push_back({"x", {}, Amount::make_approximate(0.123456, 0.0004), Amount::from_bounds(2, 4, 8)});
  std::ostringstream text;
  write_text(text, report);
  EXPECT_THAT(text.str(), ::testing::AllOf(HasSubstr("about 0.123 "), HasSubstr("1.41 to 2.83")));
  std::ostringstream json;
  write_json(json, report);
  const nlohmann::json errors = nlohmann::json::parse(json.str()).at("errors");
  EXPECT_NEAR(errors.at("summary.x.exact_mean").get<double>(), 0.0004, 1e-12);
  EXPECT_NEAR(errors.at("summary.x.exact_variance").get<double>(), 4, 1e-12);
}

TEST(Diagnostics, MatchPosteriorOnOutputFiles) {
  if (std::system("Rscript -e 'library(posterior)' > /dev/null 2>&1") != 0) {
    GTEST_SKIP() << "R's posterior is not installed";
  }
  const TemporaryDirectory directory;
  directory.write_file("model.toml", R"(coordinates = ["sky in {rain, fog, sun}", "x"]
                                target = [{ on = "0 < x < 1", density = "x" }, { on = "sky = sun, 0 < x < 3", density = 1 }]
                                move = [{ to = "sky' != sky", probability = "1/2" }, { to = "abs(x' - x) < 1", probability = "1/2" }])");
  const ProgramResult result = run_program(
      split_command_line("sample model.toml --steps 6002 --thin 2 --output draws --json"), directory.get_path());
  directory.write_file("read.R", R"(
    files <- Sys.glob("draws/chain-*.csv")
    draws <- posterior::as_draws_list(lapply(files, read.csv, comment.char = "#"))
    posterior::summarise_draws(draws)
    figures <- posterior::summarise_draws(draws, "mean", "sd", "mcse_mean", "ess_bulk", "ess_tail", "rhat")
    cat(sprintf("%.12g", unlist(figures[figures$variable == "x", -1])), file = "figures.txt"))");
  ASSERT_EQ(std::system(("cd '" + directory.get_path().string() + "' && Rscript read.R").c_str()), 0);
  Summary expected;
  std::istringstream{read_file_text(directory.get_path() / "figures.txt")} >> expected.mean >> expected.sd >>
      expected.mcse >> expected.ess_bulk >> expected.ess_tail >> expected.rhat;
  const nlohmann::json actual = nlohmann::json::parse(result.out).at("summary").at("x");
  expect_near({actual.at("mean"), actual.at("sd"), actual.at("mcse"), actual.at("ess_bulk"), actual.at("ess_tail"),
               actual.at("rhat")},
              expected);
}

}  // namespace
}  // namespace hastings
