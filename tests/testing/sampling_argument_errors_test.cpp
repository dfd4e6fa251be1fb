#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "support.hpp"

namespace hastings {
namespace {

TEST(SamplingArgumentErrors, NameFunctionParameterAndValue) {
  const Sampler sampler{parse_model(R"(coordinates = ["k in 0..1"]
    target = [1, 4]
    move = [{ to = "k' = 1 - k" }])")};
  const AuxiliaryMove identity_move{.map = [](const Extended& point) { return point; },
                                    .log_factor = [](const Extended& /*point*/) { return 0.0; }};
  const auto draw_state = [](Random& random) { return Reals{random.normal()}; };
  const std::vector<std::pair<std::function<void()>, std::string>> cases{
      {[] { Random{1}.draw_index(0); }, "Random::draw_index: count must be positive, got 0"},
      {[&] { Chain(sampler, Random{1}).step(3); }, "Chain::step: step_index must be below the sweep length 1, got 3"},
      {[] {
         summarize({{1, 2}, {1}});
       },
       "summarize: chains[1] must have the length of chains[0] = 2, got 1"},
      {[&] { check_map(identity_move, AuxiliaryMove{}, draw_state); },
       "check_map: reverse.map must be set, got an empty function"},
      {[&] { check_map(identity_move, draw_state, {.points = 0}); },
       "check_map: options.points must be positive, got 0"},
      {[&] { check_map(identity_move, draw_state, {.tolerance = -1}); },
       "check_map: options.tolerance must be positive, got -1"},
      {[&] { matches_kernel(sampler, Sweep{}, sampler.get_target_draws()); },
       "matches_kernel: exact_sweep must have the sampler's sweep length 1, got 0"},
  };
  for (const auto& [action, expected_message] : cases) {
    EXPECT_EQ(get_input_error(action), expected_message);
  }
}

}  // namespace
}  // namespace hastings
