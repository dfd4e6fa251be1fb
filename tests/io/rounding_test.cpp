#include <fmt/format.h>

#include <numeric>

#include "support.hpp"

namespace hastings {
namespace {

using Table = std::vector<std::vector<double>>;
using Formatter = std::function<std::string(double)>;

Model read_files(const std::map<std::string, std::string>& texts, const std::string& model = "",
                 ReadOptions options = {}) {
  const TemporaryDirectory directory;
  for (const auto& [key, text] : texts) {
    options.files[key] = directory.write_file(key.substr(0, 1) + ".csv", text);
  }
  return parse_model(model, "m.toml", options);
}

CheckReport check_rounded_files(const std::string& target, const std::string& kernel, const ReadOptions& options = {}) {
  return check(read_files({{"target", target}, {"kernel", kernel}}, "", options));
}

Verdict check_invariance(const std::string& target, const std::string& kernel, const ReadOptions& options = {}) {
  return check_rounded_files(target, kernel, options).find("invariant")->verdict;
}

std::string format_table(const Table& table, const Formatter& format_cell) {
  std::string text;
  for (const std::vector<double>& row : table) {
    for (const double value : row) {
      text += format_cell(value) + ',';
    }
    text.back() = '\n';
  }
  return text;
}

struct FileFormat {
  std::string name;
  Formatter format_cell;
  /// Whether every verdict must be decided.
  bool is_precise = false;
};

std::vector<FileFormat> list_formats() {
  const auto make_formatter = [](const char* pattern) -> Formatter {
    return [=](double value) { return fmt::format(fmt::runtime(pattern), value); };
  };
  return {{"%.4f", make_formatter("{:.4f}")},
          {"%.6f", make_formatter("{:.6f}")},
          {"%.10f", make_formatter("{:.10f}")},
          {"round(6)", [](double value) { return fmt::format("{}", std::round(value * 1e6) / 1e6); }},
          {"%g", make_formatter("{:g}")},
          {"%.4e", make_formatter("{:.4e}")},
          {"%e", make_formatter("{:e}"), true},
          {"float32", [](double value) { return fmt::format("{}", static_cast<float>(value)); }},
          {"float32 %.18e", [](double value) { return fmt::format("{:.18e}", static_cast<float>(value)); }, true},
          {"%.15g", make_formatter("{:.15g}"), true},
          {"repr", make_formatter("{}"), true},
          {"%.18e", make_formatter("{:.18e}"), true}};
}

/// Draws a Metropolis kernel for `weights`, with a circulation in half of the draws. The transitions between the states
/// below `split_index` and the others may be rare; those that leave the former are multiplied by `bias_factor`.
Table draw_kernel(RandomInstances& random, const Table& weights, std::size_t split_index, double bias_factor) {
  const std::size_t state_count = weights.size();
  const double coupling = std::pow(10, -3 * random.sample_integer(0, 3));
  const double circulation = random.sample_integer(0, 1) * coupling * std::ranges::min(weights)[0] / 23;
  Table kernel(state_count, std::vector<double>(state_count));
  for (std::size_t i = 0; i < state_count; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const bool is_edge = j + 1 == i || random.sample_integer(0, 1) == 0;
      const double proposal = is_edge ? random.sample_integer(1'000, 9'000) / 70'001.0 *
                                            (j < split_index && i >= split_index ? coupling : 1)
                                      : 0;
      kernel[i][j] = proposal * std::min(1.0, weights[j][0] / weights[i][0]);
      kernel[j][i] = proposal * std::min(1.0, weights[i][0] / weights[j][0]);
    }
  }
  for (std::size_t i = 0; i < state_count; ++i) {
    kernel[i][(i + 1) % state_count] += circulation / weights[i][0];
    for (std::size_t j = split_index; i < split_index && j < state_count; ++j) {
      kernel[i][j] *= bias_factor;
    }
    kernel[i][i] = 1 - std::accumulate(kernel[i].begin(), kernel[i].end(), 0.0);
  }
  return kernel;
}

TEST(Rounding, NeverReturnsOppositeVerdict) {
  RandomInstances random{19};
  for (const FileFormat& format : list_formats()) {
    for (int trial = 0; trial < 40; ++trial) {
      Table weights(static_cast<std::size_t>(random.sample_integer(3, 5)));
      const double max_energy = random.sample_integer(1, 8);
      std::ranges::generate(
          weights, [&] { return std::vector{std::exp(-max_energy * random.sample_integer(1, 9'000) / 9'001)}; });
      const bool is_correct = trial % 2 == 0;
      const double bias_factor = is_correct ? 1 : 1 - std::pow(10, -random.sample_integer(1, 3)) * 5;
      const std::string target = format_table(weights, format.format_cell);
      const std::string kernel =
          format_table(draw_kernel(random, weights, static_cast<std::size_t>(random.sample_integer(1, 2)), bias_factor),
                       format.format_cell);
      const Verdict verdict = check_invariance(target, kernel);
      // A kernel whose written values balance exactly holds, regardless of the values before rounding.
      const bool holds_as_written =
          verdict.holds() && verdict.is_exact() && check_invariance(target, kernel, {.is_exact = true}).holds();
      ASSERT_TRUE(verdict.is_undecided() ? !format.is_precise : verdict.holds() == is_correct || holds_as_written)
          << format.name << ", fault " << bias_factor << ": " << verdict << '\n'
          << target << kernel;
    }
  }
}

TEST(Rounding, HoldsWithStatedToleranceInHighPrecisionFormats) {
  const double odds = std::exp(-0.7);
  const Table kernel{{1 - odds / 3, odds / 3, 0}, {1.0 / 3, (2 - odds) / 3, odds / 3}, {0, 1.0 / 3, 2.0 / 3}};
  for (const FileFormat& format : list_formats()) {
    const Verdict verdict = check_invariance(format_table({{1}, {odds}, {odds * odds}}, format.format_cell),
                                             format_table(kernel, format.format_cell));
    const bool is_coarse = format.name.starts_with("%.4");
    EXPECT_EQ(verdict.outcome(), is_coarse ? Verdict::Outcome::undecided : Verdict::Outcome::holds)
        << format.name << verdict;
    EXPECT_THAT(verdict.get_reason(), HasSubstr(is_coarse ? "--tolerance" : "relative tolerance of")) << format.name;
  }
}

TEST(Rounding, OptionsDecideLowPrecisionVerdict) {
  const std::string kernel = "0.8333,0.1667\n0.3333,0.6667\n";
  // 0.00005 / 0.1667 = 0.0003
  EXPECT_THAT(check_invariance("2\n1\n", kernel).get_reason(),
              testing::AllOf(HasSubstr("4 decimal places"), HasSubstr("--tolerance 0.0003 ")));
  EXPECT_THAT(check_invariance("2\n1\n", kernel, {.tolerance = 0.0003}), Holds());
  EXPECT_THAT(check_invariance("2\n1\n", kernel, {.is_exact = true}), Fails());
  EXPECT_THAT(check_invariance("2.01\n1\n", kernel, {.tolerance = 0.1}), Fails());
}

TEST(Rounding, TriesExactReadingFirst) {
  EXPECT_THAT(check_invariance("3333\n1667\n", "0.8333,0.1667\n0.3333,0.6667\n"), matchers::IsProved());
  EXPECT_THAT(check_invariance("500000000\n333333333\n", "0.666666667,0.333333333\n0.5,0.5\n"), matchers::IsProved());
  EXPECT_THAT(check_invariance("2\n1\n", "1,1e-20\n2e-20,1\n"), matchers::IsProved());
  EXPECT_THAT(check_invariance("2\n1\n", "0.833,0.167\n0.333,0.667\n"), Fails());
  EXPECT_THAT(check_invariance("1000001\n1000000\n", "0.5,0.5\n0.5,0.5\n"), Fails());
}

TEST(Rounding, ReadsSixDigitIntegersAsRoundedOnlyIfExactReadingFails) {
  // exp(12) and exp(12.5) in %g
  const std::string weights = "162755\n268337\n";
  const auto format_kernel = [](double odds) { return fmt::format("0.5,0.5\n{},{}\n", odds / 2, 1 - odds / 2); };
  EXPECT_THAT(check_invariance(weights, format_kernel(std::exp(-0.5))), Holds());
  EXPECT_THAT(check_invariance(weights, format_kernel(std::exp(-0.5)), {.is_exact = true}), Fails());
  EXPECT_THAT(check_invariance(weights, format_kernel(std::exp(-0.5001))), Fails());
  EXPECT_THAT(check_invariance(weights, format_kernel(162755.0 / 268337)).get_reason(),
              testing::Not(HasSubstr("t.csv")));
  const CheckReport count_report = check_rounded_files("246914\n123457\n", "0.75,0.25\n0.5,0.5\n");
  EXPECT_THAT(count_report.find("invariant")->verdict, matchers::IsProved());
  EXPECT_THAT(count_report.warnings, testing::IsEmpty());
  EXPECT_THAT(run_named_check("invariant", "target = [246915, 123457]\nkernel = [[0.75, 0.25], [0.5, 0.5]]"), Fails());
}

TEST(Rounding, RecognisesRoundedDoublesInLongFormat) {
  const auto check_kernel = [](double weight, double move_probability, double stay_probability) {
    return check_invariance(fmt::format("{}\n1\n", weight),
                            fmt::format("0.5,0.5\n{:.18e},{:.18e}\n", move_probability, stay_probability));
  };
  // exp(-0.5) / 2 = 0.30326533
  EXPECT_THAT(check_kernel(std::exp(-0.5), 0.303265, 1 - 0.303265), Holds());
  EXPECT_THAT(check_kernel(std::exp(-0.5), 0.303265, 0.696734), Holds());
  EXPECT_THAT(check_kernel(std::exp(-0.5), 0.303275, 0.696725), Fails());
  EXPECT_THAT(check_kernel(0.5, 0.250000001, 0.749999999), Fails());
}

TEST(Rounding, DoesNotRefuteByRecoveredFraction) {
  // The weight 0.333333333|4 rounds to the same digits as 1/3, and the kernel has enough digits to distinguish them.
  EXPECT_THAT(check_invariance("0.333333333\n1.000000000\n", "0.5,0.5\n0.166666666700001,0.833333333299999\n"),
              Holds());
}

TEST(Rounding, IsUndecidedWhereZeroMayJoinModes) {
  const std::string modes =
      "0.816060,0.183940,0.000000,0.000000\n0.500000,0.500000,0.000000,0.000000\n"
      "0.000000,0.000000,0.816060,0.183940\n0.000000,0.000000,0.500000,0.500000\n";
  const CheckReport report = check_rounded_files("2.718282\n1.000000\n2.718282\n1.000000\n", modes);
  EXPECT_THAT(report.find("invariant")->verdict, IsUndecided());
  EXPECT_THAT(report.find("invariant")->verdict.get_reason(), HasSubstr("may be a probability of up to 5e-07"));
  EXPECT_THAT(report.find("irreducible")->verdict, IsUndecided());
  EXPECT_THAT(
      check_invariance("0.309677\n0.395925\n0.294398\n", "0.666667,0.333333,0.0\n0.26072,0.73928,0.0\n0.0,0.0,1.0\n"),
      IsUndecided());
}

TEST(Rounding, ReportsZerosBetweenModesInLongFormats) {
  const Table weights{{1}, {0}, {1}};
  const Table kernel{{1, 0, 0}, {0.9, 0, 0.1}, {0, 0, 1}};
  const Formatter format_fixed = [](double value) { return fmt::format("{:.10f}", value); };
  EXPECT_THAT(check_rounded_files(format_table(weights, format_fixed), format_table(kernel, format_fixed)).warnings,
              testing::Contains(HasSubstr("a 0 may be a rounded positive number")));
  const Formatter format_float = [](double value) { return fmt::format("{:.18e}", static_cast<float>(value)); };
  EXPECT_THAT(check_invariance(format_table(weights, format_float), format_table(kernel, format_float)), IsUndecided());
  EXPECT_THAT(check_invariance("1\n0\n1\n", format_table(kernel, format_float)), Holds());
}

TEST(Rounding, IsUndecidedWhereRoundedZeroBreaksCandidate) {
  const auto check_candidate = [](const std::string& joint) {
    return check(read_files({{"joint", joint}})).find("candidate")->verdict;
  };
  EXPECT_THAT(check_candidate("0.912345,0.087655\n0.000000,0.000000\n"), IsUndecided());
  EXPECT_THAT(check_candidate("0.9,0.1\n0,0\n"), Fails());
}

TEST(Rounding, InfersPrecisionPerColumnOfRConsoleOutput) {
  // The first column has 9 decimal places because of its smallest entry, and the second has only 7.
  const std::string kernel = "            [,1]      [,2]\n[1,] 0.666666667 0.3333333\n[2,] 0.001234568 0.9987654\n";
  EXPECT_THAT(check_invariance("1\n270\n", kernel), Holds());
}

TEST(Rounding, AllowsRelativeErrorOfComputedDoubles) {
  const double odds = std::exp(-1.0);
  const auto check_with_error = [&](double relative_error) {
    const double reverse_probability = 0.5 * odds * (1 + relative_error);
    return check_invariance(fmt::format("{:.15g}\n1\n", odds),
                            fmt::format("0.5,0.5\n{:.15g},{:.15g}\n", reverse_probability, 1 - reverse_probability));
  };
  EXPECT_THAT(check_with_error(9e-13), Holds());
  EXPECT_FALSE(check_with_error(9e-13).is_exact());
  EXPECT_THAT(check_with_error(1e-11), Fails());
  EXPECT_THAT(check_invariance("15000\n1\n", "0.999966667,3.33333E-05\n0.5,0.5\n"), Holds());
}

/// Checks a Metropolis kernel on three states with a uniform proposal, computed in `Scalar` and saved in `format`.
template <class Scalar>
CheckReport check_metropolis_files(const std::vector<Scalar>& energies, const char* format, Scalar bias_factor) {
  Table weights;
  Table kernel(3, std::vector<double>(3));
  for (std::size_t i = 0; i < 3; ++i) {
    weights.push_back({std::exp(-energies[i])});
    for (std::size_t j = 0; j < 3; ++j) {
      kernel[i][j] =
          i == j ? 0 : std::min<Scalar>(1, std::exp(energies[i] - energies[j])) / 2 * (i == 0 ? bias_factor : 1);
    }
    kernel[i][i] = static_cast<Scalar>(1 - std::accumulate(kernel[i].begin(), kernel[i].end(), 0.0));
  }
  const Formatter format_cell = [&](double value) {
    return fmt::format(fmt::runtime(format), static_cast<Scalar>(value));
  };
  return check_rounded_files(format_table(weights, format_cell), format_table(kernel, format_cell));
}

TEST(Rounding, AllowsAbsoluteErrorOfUnderflow) {
  for (const char* format : {"{:.18e}", "{}", "{:g}"}) {
    for (const float bias_factor : {1.0F, 0.9F}) {
      for (const CheckReport& report : {check_metropolis_files<float>({0, 50, 97}, format, bias_factor),
                                        check_metropolis_files<float>({0, 55, 110}, format, bias_factor),
                                        check_metropolis_files<double>({0, 400, 730}, format, bias_factor),
                                        check_metropolis_files<double>({0, 400, 800}, format, bias_factor)}) {
        for (const char* name : {"invariant", "reversible"}) {
          EXPECT_EQ(report.find(name)->verdict.fails(), bias_factor < 1) << format << report.find(name)->verdict;
        }
      }
    }
  }
}

TEST(Rounding, AllowsAbsoluteErrorOfComplements) {
  for (const char* format : {"{:.18e}", "{}", "{:.15g}"}) {
    const Formatter format_cell = [&](double value) { return fmt::format(fmt::runtime(format), value); };
    const auto check_reversibility = [&](const Table& weights, const Table& kernel) {
      return check_rounded_files(format_table(weights, format_cell), format_table(kernel, format_cell))
          .find("reversible")
          ->verdict;
    };
    const auto check_complements = [&](double first_stay_probability, double second_stay_probability) {
      return check_reversibility({{2}, {1}}, {{first_stay_probability, 1 - first_stay_probability},
                                              {1 - second_stay_probability, second_stay_probability}});
    };
    EXPECT_THAT(check_complements(0.99999, 0.99998), Holds()) << format;
    EXPECT_THAT(check_complements(0.99999, 0.999980001), Fails()) << format;
    EXPECT_THAT(check_complements(1 - 1e-13, 1 - 2e-13), IsUndecided()) << format;
    const double small_probability = std::exp(-14.0);
    EXPECT_THAT(
        check_reversibility({{1 - small_probability}, {1 - (1 - small_probability)}},
                            {{1 - small_probability, small_probability}, {1 - small_probability, small_probability}}),
        Holds())
        << format;
    for (const double stay_probability : {0.7, 0.8}) {
      const double move_probability = stay_probability == 0.7 ? 0.3 : 0.2;
      EXPECT_THAT(check_reversibility({{1}, {1}, {1}},
                                      {{stay_probability, move_probability, 1 - stay_probability - move_probability},
                                       {move_probability, 1 - 2 * move_probability, move_probability},
                                       {0, move_probability, stay_probability}}),
                  Holds())
          << format;
    }
    EXPECT_THAT(check_reversibility({{1}, {1}}, {{1, std::exp(-46.0)}, {3 * std::exp(-46.0), 1}}), Fails()) << format;
    EXPECT_FALSE(check_reversibility({{1}, {1}}, {{1, 0x1p-54}, {0x1p-52, 1}}).holds()) << format;
  }
  EXPECT_THAT(get_input_error([] { check_invariance("1\n1\n", "1,-1e-20\n0,1\n"); }), HasSubstr("negative"));
}

TEST(Rounding, ValidatesRowSums) {
  EXPECT_THAT(get_input_error([] { check_rounded_files("1\n1\n", "0.5,0.5\n0.333,0.666\n"); }),
              HasSubstr("k.csv:2: row 2 sums to 999/1000"));
  EXPECT_THAT(get_input_error([] { check_rounded_files("1\n1\n", "0.5000,0.5000\n0.3333,0.6664\n"); }),
              HasSubstr("row 2 sums to 9997/10000"));
  EXPECT_THAT(run_named_check("invariant", "target = [1, 1]\nkernel = [[0.30000000000000004, 0.7], [0.7, 0.3]]"),
              matchers::IsProved());
  EXPECT_THAT(read_files({{"kernel", "0,0.3333,0.6666\n1,0,0\n1,0,0\n"}}).warnings,
              testing::Contains(HasSubstr("scaled to sum to 1")));
}

TEST(CommandLine, ReadsIntegersInDecimal) {
  const TemporaryDirectory directory;
  directory.write_file("m.toml", "kernel = [[0.5, 0.5], [0.25, 0.75]]");
  EXPECT_THAT(run_program(split_command_line("analyze m.toml --from x=0 --steps 010"), directory.get_path()).out,
              HasSubstr("distance after 10 "));
}

TEST(Rounding, RecoversSimpleFractionsWithWarning) {
  for (const char* format : {"{:.15g}", "{:.18e}", "{:.9f}", "{}"}) {
    const auto format_cell = [&](double value) { return fmt::format(fmt::runtime(format), value); };
    const CheckReport report =
        check_rounded_files(format_cell(3.0 / 10) + "\n" + format_cell(7.0 / 10) + "\n",
                            fmt::format("{},{}\n{},{}\n", format_cell(2.0 / 3), format_cell(1.0 / 3),
                                        format_cell(1.0 / 7), format_cell(6.0 / 7)));
    EXPECT_THAT(report.find("reversible")->verdict, Holds()) << format;
    EXPECT_TRUE(report.find("reversible")->verdict.is_exact()) << format;
    EXPECT_THAT(report.warnings, testing::Contains(HasSubstr("simple fractions")));
  }
}

TEST(Rounding, DoesNotMakeAPeriodicChainLazy) {
  EXPECT_THAT(check_rounded_files("1\n1\n1\n", "0,0.367879441171442,0.632120558828557\n1,0,0\n1,0,0\n")
                  .find("aperiodic")
                  ->verdict,
              Fails());
}

TEST(Rounding, AllowsSummationErrorOfLongNormalizedRow) {
  // Each small term is absorbed in the floating-point sum, so the normalized row sums to 1 + 1e-14.
  std::string row = "0.99999999999999989";
  for (int i = 0; i < 100; ++i) {
    row += ",1.0123456789012345e-16";
  }
  std::string text;
  for (int i = 0; i <= 100; ++i) {
    text += row + '\n';
  }
  const TemporaryDirectory directory;
  EXPECT_EQ(get_input_error([&] {
              parse_model("", "", {.files = {{"kernel", directory.write_file("kernel.csv", text)}}});
            }),
            "");
}

}  // namespace
}  // namespace hastings
