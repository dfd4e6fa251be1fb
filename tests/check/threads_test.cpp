#include <future>
#include <sstream>

#include "support.hpp"

namespace hastings {
namespace {

/// The numbers in this model exceed a machine word, so they exercise FLINT's allocator.
constexpr std::string_view correct_model_text = R"(
  target = [{ on = "x = 0", mass = "3^50" }, { on = "0 < x < 1", density = "3^50" }]
  move = [{ to = "0 < x' < 1", probability = "1/2" }, { to = "x' = 0", probability = "1/2" }])";
constexpr std::string_view incorrect_model_text = R"(
  target = [{ on = "1 < x < 2", density = "x + 7^40" }]
  move = [{ to = "x/2 < x' < 2*x", factor = 1 }])";

void expect_reference_results(const Model& correct_model, const Model& incorrect_model) {
  EXPECT_EQ(check(correct_model).outcome(), Verdict::Outcome::holds);
  const CheckReport report = check(incorrect_model);
  EXPECT_THAT(report.find("factor")->verdict, Fails());
  std::ostringstream out;
  write_json(out, report);
  // Every proposal is accepted. Only the jump from the atom to itself does not move.
  EXPECT_EQ(analyze(correct_model).move_rate, Rational(3, 4));
  EXPECT_EQ(sample(correct_model, {.run = {.steps = 500, .chains = 2}}).outcome(), Verdict::Outcome::holds);
}

TEST(Threads, CheckSeparateAndSharedModelsConcurrently) {
  const Model correct_model = parse_model(correct_model_text);
  const Model incorrect_model = parse_model(incorrect_model_text);
  std::vector<std::future<void>> futures;
  for (int pair_index = 0; pair_index < 2; ++pair_index) {
    futures.push_back(
        std::async(std::launch::async, [&] { expect_reference_results(correct_model, incorrect_model); }));
    futures.push_back(std::async(std::launch::async, [] {
      expect_reference_results(parse_model(correct_model_text), parse_model(incorrect_model_text));
    }));
  }
  for (std::future<void>& thread : futures) {
    thread.get();
  }
}

}  // namespace
}  // namespace hastings
