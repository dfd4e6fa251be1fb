#include <algorithm>
#include <cmath>
#include <csignal>
#include <thread>

#include "command_line.hpp"
#include "support.hpp"

namespace hastings {
namespace {

namespace fs = std::filesystem;

class SampleCommand : public ::testing::Test {
 protected:
  SampleCommand() {
    directory.write_file("model.toml", R"(target = [{ on = "x = 0", mass = 1 }, { on = "0 < x < 1", density = "x" }]
                                  move = [{ to = "x' = 0", probability = "1/2" }, { to = "0 < x' < 1", probability = "1/2" }])");
  }
  [[nodiscard]] ProgramResult run_sample(const std::string& options) const {
    return run_program(split_command_line("sample model.toml --no-check " + options), directory.get_path());
  }
  [[nodiscard]] std::string read_output(const std::string& file) const {
    return read_file_text(directory.get_path() / file);
  }
  [[nodiscard]] std::vector<std::string> read_lines(const std::string& file) const {
    std::vector<std::string> output_lines;
    std::istringstream stream{read_output(file)};
    for (std::string line; std::getline(stream, line);) {
      output_lines.push_back(line);
    }
    return output_lines;
  }

  TemporaryDirectory directory;
};

TEST_F(SampleCommand, ProducesSameDrawsForAnyThreadOrJobCount) {
  EXPECT_EQ(run_sample("--chains 3 --threads 1 --output one --json").out,
            run_sample("--chains 3 --threads 3 --output three --json").out);
  ASSERT_EQ(run_sample("--chains 1 --first-chain 3 --output job").exit_code, 0);
  ASSERT_EQ(run_sample("--chains 1 --first-chain 3 --seed 2 --output other").exit_code, 0);
  EXPECT_EQ(read_output("one/chain-3.csv"), read_output("three/chain-3.csv"));
  EXPECT_EQ(read_output("one/chain-3.csv"), read_output("job/chain-3.csv"));
  EXPECT_NE(read_output("one/chain-3.csv"), read_output("one/chain-2.csv"));
  EXPECT_NE(read_output("one/chain-3.csv"), read_output("other/chain-3.csv"));
}

TEST_F(SampleCommand, WarmupAndThinningSelectSubsequence) {
  ASSERT_EQ(run_sample("--chains 1 --steps 30 --output all").exit_code, 0);
  ASSERT_EQ(run_sample("--chains 1 --steps 20 --warmup 7 --thin 6 --output some").exit_code, 0);
  const std::vector<std::string> all_lines = read_lines("all/chain-1.csv");
  ASSERT_EQ(all_lines.size(), 31);
  EXPECT_THAT(read_lines("some/chain-1.csv"),
              ::testing::ElementsAre("lp__,accept_stat__,x", all_lines[13], all_lines[19], all_lines[25]));
}

TEST_F(SampleCommand, OverwritesOnlyWithOverwriteOption) {
  fs::create_directory(directory.get_path() / "draws");
  directory.write_file("draws/chain-4.csv", "mine");
  const ProgramResult rejected_run = run_sample("--output draws");
  EXPECT_EQ(rejected_run.exit_code, 2);
  EXPECT_THAT(rejected_run.err, HasSubstr("chain-4.csv: the file exists"));
  EXPECT_EQ(read_output("draws/chain-4.csv"), "mine");
  EXPECT_FALSE(fs::exists(directory.get_path() / "draws/chain-1.csv"));
  EXPECT_EQ(run_sample("--output draws --overwrite --start x=2").exit_code, 2);
  EXPECT_EQ(read_output("draws/chain-4.csv"), "mine");
  EXPECT_EQ(run_sample("--output draws --overwrite --steps 5").exit_code, 0);
  EXPECT_EQ(read_lines("draws/chain-4.csv").size(), 6);
}

TEST_F(SampleCommand, ReportsInvalidOption) {
  for (const auto& [options, expected_message] :
       std::map<std::string, std::string>{{"--steps 0", "steps: must be at least 1"},
                                          {"--steps -5", "--steps: expected an integer"},
                                          {"--seed 1.5", "--seed: expected an integer"},
                                          {"--steps 5 --thin 6", "thin: must be at most steps = 5, got 6"},
                                          {"--chains 1e6", "10000 chains"},
                                          {"--output model.toml", "cannot write the draws"}}) {
    const ProgramResult result = run_sample(options);
    EXPECT_EQ(result.exit_code, 2) << options;
    EXPECT_THAT(result.err, HasSubstr(expected_message));
  }
}

TEST_F(SampleCommand, LeavesWholeRowsAfterSigintOrSigterm) {
  for (const int signal_number : {SIGINT, SIGTERM}) {
    fs::remove_all(directory.get_path() / "draws");
    const std::jthread sender{[signal_number, file = directory.get_path() / "draws/chain-1.csv"] {
      while (!fs::exists(file) || fs::file_size(file) < 1000) {
        std::this_thread::yield();
      }
      std::raise(signal_number);
    }};
    EXPECT_EQ(run_sample("--chains 1 --steps 1e12 --output draws").exit_code, 130);
    EXPECT_THAT(read_output("draws/chain-1.csv"), ::testing::EndsWith("\n"));
    EXPECT_TRUE(std::ranges::all_of(read_lines("draws/chain-1.csv"),
                                    [](const std::string& line) { return std::ranges::count(line, ',') == 2; }));
  }
}

TEST_F(SampleCommand, ShowsProgressOnlyOnATerminal) {
  const auto run_until_interrupted = [&](program::Terminal terminal) {
    const std::jthread interrupt_thread{[] {
      std::this_thread::sleep_for(std::chrono::milliseconds{1'600});
      std::raise(SIGINT);
    }};
    std::ostringstream out;
    std::ostringstream err;
    program::run_command_line(
        {"sample", (directory.get_path() / "model.toml").string(), "--no-check", "--steps", "1e15", "--chains", "1"},
        out, err, terminal);
    return err.str();
  };
  EXPECT_EQ(run_until_interrupted(program::Terminal::no), "interrupted\n");
  EXPECT_THAT(run_until_interrupted(program::Terminal::yes),
              ::testing::AllOf(HasSubstr("\rsampling ["), ::testing::EndsWith("\r\x1b[Kinterrupted\n")));
}

TEST_F(SampleCommand, EscapesLabelsInCsvComments) {
  directory.write_file("target.csv", "\"a,=1+1\",1\nb,0\n");
  directory.write_file("kernel.csv", ",\"a,=1+1\",b\n\"a,=1+1\",1,0\nb,1,0\n");
  ASSERT_EQ(run_program(split_command_line("sample --target target.csv --kernel kernel.csv --steps 1 --output ."),
                        directory.get_path())
                .exit_code,
            0);
  EXPECT_THAT(read_lines("chain-1.csv"),
              ::testing::ElementsAre("# x 0: a\\x2c=1+1", "# x 1: b", "lp__,accept_stat__,x", "0,0,0"));
}

TEST(RunChains, AcceptsAStopRequestOnlyWhileChainsRun) {
  InterruptFlag interrupt;
  EXPECT_FALSE(interrupt.request_stop());
  const auto run_until_stopped = [&](ChainRun& run) { run.warm_up([&] { EXPECT_TRUE(interrupt.request_stop()); }); };
  EXPECT_THROW(run_chains({.warmup = std::uint64_t{1} << 60U, .chains = 1, .interrupt = &interrupt}, run_until_stopped),
               Interrupted);
  EXPECT_FALSE(interrupt.request_stop());
  const auto throw_error = [](ChainRun& /*run*/) { throw InputError{"invalid chain"}; };
  EXPECT_THROW(run_chains({.interrupt = &interrupt}, throw_error), InputError);
  EXPECT_FALSE(interrupt.request_stop());
}

TEST(RunChains, SummarizesAllDrawsWhenStorageIsThinned) {
  // The draws are independent, 10^9 + U(0, 1), so the Monte Carlo standard error is sd / sqrt(n).
  constexpr std::uint64_t step_count = 1'500'001;
  const RunSummary summary = run_chains({.steps = step_count, .chains = 2}, [](ChainRun& run) {
    Random random = run.random();
    double value = 0;
    run.record([&] { value = 1e9 + random.uniform(); }, [&] { return Draw{{&value, 1}}; });
  });
  const double expected_mcse = std::sqrt(1.0 / 12 / 2 / step_count);
  EXPECT_EQ(summary.stride, 3);
  EXPECT_NEAR(summary.values[0].mean, 1e9 + 0.5, 5 * expected_mcse);
  EXPECT_NEAR(summary.values[0].sd, std::sqrt(1.0 / 12), 4e-4);
  EXPECT_NEAR(summary.values[0].mcse, expected_mcse, expected_mcse / 20);
  EXPECT_NEAR(summary.values[0].ess_bulk, 2 * step_count, step_count / 10.0);
}

TEST(RunChains, StopsAllChainsWhenOneThrows) {
  EXPECT_EQ(get_input_error([] {
              run_chains({.warmup = std::uint64_t{1} << 60U, .chains = 2, .threads = 2}, [](ChainRun& run) {
                run.warm_up([&] {
                  if (run.get_chain_number() == 2) {
                    throw InputError{"mine"};
                  }
                });
              });
            }),
            "mine");
}

}  // namespace
}  // namespace hastings
