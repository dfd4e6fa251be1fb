// The two phases of `check`: budgets on the optional parts, and the timeout.
#include <hastings/detail/exact/limits.hpp>
#include <hastings/detail/testing/model_check.hpp>
#include <hastings/io/readers.hpp>
#include <limits>

#include "check/check_runner.hpp"
#include "exact/work_budget.hpp"
#include "support.hpp"

namespace hastings {
namespace {

using Seconds = std::chrono::duration<double>;

/// The window is truncated at the ends, so its factor is not 1 there.
constexpr const char* truncated_window_model = R"(
target = [{ on = "0 < x < 1", density = 1 }]
move = [{ to = "x - 1/4 < x' < x + 1/4, 0 < x' < 1", factor = 1 }])";

constexpr const char* gaussian_walk_model = R"toml(
target = [{ log_density = "-x^2/2" }]
move = [{ draw = { z = "normal(0, 1)" }, to = "x' = x + z" }])toml";

/// Runs checks that each charge more than any budget, except for `factor`, which has `factor_verdict` at no cost.
CheckReport run_expensive_checks(const Verdict& factor_verdict, const CheckOptions& options) {
  const Model model = parse_model(truncated_window_model);
  CheckRunner runner{model, options};
  runner.declare_check("factor", true);
  runner.declare_check("invariant", true);
  runner.declare_check("irreducible", false);
  const CheckRunner::Decider decide = [&](const std::string& name) {
    charge_work(name == "factor" ? 0 : 1e6 * work_per_second);
    return name == "factor" ? factor_verdict : Verdict::make_proved();
  };
  return runner.run_phases([&] { runner.decide_required_checks(decide); },
                           [&] {
                             runner.set_budget(work_per_second);
                             runner.decide_within_budget({"invariant"}, decide);
                             runner.decide_within_budget({"irreducible"}, decide);
                           });
}

TEST(BoundedWork, OptionalCheckBeyondItsBudgetIsNotComputed) {
  const CheckReport report = run_expensive_checks(Verdict::make_proved(), {});
  EXPECT_EQ(report.outcome(), Verdict::Outcome::holds);
  EXPECT_THAT(report.find("irreducible")->verdict, IsUndecided());
  EXPECT_THAT(report.find("irreducible")->verdict.get_reason(),
              testing::AllOf(testing::StartsWith("not computed"), HasSubstr("--full")));
}

TEST(BoundedWork, RequiredCheckIsBoundedAfterAFailure) {
  const CheckReport report = run_expensive_checks(Verdict::make_refuted("incorrect"), {});
  EXPECT_EQ(report.outcome(), Verdict::Outcome::fails);
  EXPECT_THAT(report.find("invariant")->verdict, IsUndecided());
}

TEST(BoundedWork, FullAndNamedChecksAreUnbounded) {
  for (const CheckOptions& options :
       {CheckOptions{.is_full = true}, CheckOptions{.required_checks = {"irreducible", "invariant"}}}) {
    const CheckReport report = run_expensive_checks(Verdict::make_refuted("incorrect"), options);
    EXPECT_THAT(report.find("invariant")->verdict, Holds());
    EXPECT_THAT(report.find("irreducible")->verdict, Holds());
  }
}

TEST(BoundedWork, OmittedSectionsDoNotStarveLaterOnes) {
  const Model model = parse_model(truncated_window_model);
  CheckRunner runner{model, {}};
  bool has_last_section = false;
  const CheckReport report =
      runner.run_phases([] {},
                        [&] {
                          runner.set_budget(work_per_second);
                          for (const std::string name : {"first", "second"}) {
                            runner.add_section(name, [] {
                              while (true) {
                                charge_work(1e6);
                              }
                            });
                          }
                          runner.add_section("third", [] { limits::branches.throw_input_error(); });
                          runner.add_section("fourth", [&] {
                            charge_work(1e7);
                            has_last_section = true;
                          });
                        });
  EXPECT_TRUE(has_last_section);
  EXPECT_THAT(report.warnings,
              testing::ElementsAre(testing::StartsWith("third is not computed"), testing::EndsWith(": first, second")));
}

TEST(BoundedWork, RequiredVerdictsPrecedeTheOptionalStages) {
  std::vector<std::string> events;
  check(parse_model(truncated_window_model), {.on_stage = [&](const std::string& stage) { events.push_back(stage); },
                                              .on_required_checks =
                                                  [&](const std::vector<Check>& checks) {
                                                    EXPECT_THAT(checks.at(0).verdict, Fails());
                                                    events.push_back("decided " + checks.at(0).name);
                                                  }});
  ASSERT_GT(events.size(), 2U);
  EXPECT_EQ(events[0], "factors");
  EXPECT_EQ(events[1], "decided factor");
}

TEST(CheckTimeout, LeavesUnfinishedChecksUndecided) {
  for (const char* text : {truncated_window_model, gaussian_walk_model}) {
    const CheckReport report =
        check(parse_model(text),
              {.timeout = Seconds{2}, .start_time = std::chrono::steady_clock::now() - std::chrono::hours{1}});
    EXPECT_EQ(report.outcome(), Verdict::Outcome::undecided);
    for (const Check& entry : report.checks) {
      EXPECT_THAT(entry.verdict.get_reason(), HasSubstr("timeout of 2 s")) << entry.name;
    }
  }
}

TEST(CheckTimeout, PartialReportsKeepFinishedVerdicts) {
  std::vector<Verdict::Outcome> outcomes;
  check(parse_model(truncated_window_model), {.timeout = Seconds{1e9}, .on_progress = [&](const CheckReport& report) {
                                                outcomes.push_back(report.outcome());
                                              }});
  ASSERT_GT(outcomes.size(), 2U);
  EXPECT_EQ(outcomes.front(), Verdict::Outcome::undecided);
  EXPECT_THAT(std::vector(outcomes.begin() + 1, outcomes.end()), testing::Each(Verdict::Outcome::fails));
}

TEST(CheckTimeout, MustBePositive) {
  const Model model = parse_model(gaussian_walk_model);
  for (const double seconds : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_THAT(get_input_error([&] { check(model, {.timeout = Seconds{seconds}}); }),
                HasSubstr("timeout must be positive"));
  }
  for (const std::string seconds : {"0", "-1", "nan", "soon"}) {
    const ProgramResult result = run_program({"check", "model.toml", "--timeout=" + seconds});
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_THAT(result.err, HasSubstr("--timeout: expected a positive number of seconds"));
  }
}

TEST(CheckTimeout, EndsACommandAsUndecided) {
  const TemporaryDirectory directory;
  const std::string path = directory.write_file("model.toml", truncated_window_model).string();
  for (const std::string command : {"check", "kernel", "analyze", "compare"}) {
    const ProgramResult result = run_program({command, path, "--timeout", "1e-12"});
    EXPECT_EQ(result.exit_code, 3) << command;
    EXPECT_EQ(result.out, "UNDECIDED not finished within the timeout of 1e-12 s\n") << command;
  }
}

TEST(CheckOptions, BracedListsStillNameRequiredChecks) {
  const Model model = parse_model(gaussian_walk_model);
  EXPECT_FALSE(check(model, {}).find("aperiodic")->is_required);
  EXPECT_TRUE(check(model, {"aperiodic"}).find("aperiodic")->is_required);
  EXPECT_TRUE(check(model, {"irreducible", "aperiodic"}).find("aperiodic")->is_required);
}

}  // namespace
}  // namespace hastings
