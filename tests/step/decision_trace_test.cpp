#include <hastings/detail/step/decision_trace.hpp>

#include "support.hpp"

namespace hastings {
namespace {

std::uint64_t take_decision(DecisionTrace& trace, const Decision& decision) {
  if (trace.is_replaying()) {
    return trace.replay_decision(decision);
  }
  trace.record_decision(decision, trace.select_option(decision));
  return trace.get_last_option();
}

TEST(DecisionTrace, VisitsEachLeafOnceInDepthFirstOrder) {
  DecisionTrace trace;
  std::vector<std::vector<std::uint64_t>> leaves;
  do {
    if (const std::uint64_t option = take_decision(trace, Decision::make_choice(3)); option != 1) {
      take_decision(trace, Decision::make_choice(1 + option));
    }
    leaves.push_back(trace.get_options());
    trace.finish_run();
  } while (trace.advance_last_decision());
  EXPECT_EQ(leaves, (std::vector<std::vector<std::uint64_t>>{{0, 0}, {1}, {2, 0}, {2, 1}, {2, 2}}));
}

TEST(DecisionTrace, ThrowsIfAReplayedRunDiffersOrEndsEarly) {
  const auto get_error_message = [](const std::optional<Decision>& replayed) {
    DecisionTrace trace;
    take_decision(trace, Decision::make_choice(2, 7));
    trace.finish_run();
    trace.advance_last_decision();
    return get_input_error([&] {
      if (replayed) {
        take_decision(trace, *replayed);
      }
      trace.finish_run();
    });
  };
  EXPECT_EQ(get_error_message(Decision::make_choice(2, 7)), "");
  for (const std::optional<Decision>& replayed : std::vector<std::optional<Decision>>{
           Decision::make_choice(2, 8), Decision::make_choice(3, 7), Decision::make_integer(7, 8), std::nullopt}) {
    EXPECT_THAT(get_error_message(replayed), HasSubstr("depends on more than its state"));
  }
}

TEST(DecisionTrace, FormatsTheOutcomesThatScriptIt) {
  DecisionTrace trace;
  trace.start_search({.scripted_outcomes = {{-1, 0, 2}}});
  EXPECT_EQ(take_decision(trace, Decision::make_integer(static_cast<std::uint64_t>(-2), 2)), 1U);
  EXPECT_EQ(take_decision(trace, Decision::make_comparison(0.25)), 1U);
  EXPECT_EQ(take_decision(trace, Decision::make_choice(3)), 2U);
  EXPECT_EQ(trace.format_replay(), "Branches::replaying({-1, 0, 2}): integer(-2, 2) = -1, uniform > 0.25, choice = 2");
  EXPECT_THAT(get_input_error([&] { take_decision(trace, Decision::make_choice(2)); }),
              HasSubstr("outcomes must have at least 4 elements, got 3"));
}

TEST(DecisionTrace, RepeatsTheLastPeriodOfAPrefix) {
  DecisionTrace trace;
  trace.start_search({.prefix = {3, 1, 2}, .period = 2});
  for (int index = 0; index < 6; ++index) {
    take_decision(trace, Decision::make_choice(4));
  }
  EXPECT_THAT(trace.get_options(), ::testing::ElementsAre(3, 1, 2, 1, 2, 1));
  EXPECT_THAT(get_input_error([&] { trace.start_search({.period = 1}); }), HasSubstr("period must be at most"));
}

}  // namespace
}  // namespace hastings
