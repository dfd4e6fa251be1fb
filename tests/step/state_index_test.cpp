#include <hastings/detail/step/state_index.hpp>
#include <list>

#include "support.hpp"

namespace hastings {
namespace {

struct CollidingState {
  friend bool operator==(const CollidingState&, const CollidingState&) = default;
  int value;
};

}  // namespace
}  // namespace hastings

template <>
struct std::hash<hastings::CollidingState> {
  std::size_t operator()(const hastings::CollidingState& /*state*/) const { return 0; }
};

namespace hastings {
namespace {

template <class MakeState>
void expect_consecutive_ids(const MakeState& make_state) {
  constexpr int state_count = 300;
  StateIndex<decltype(make_state(0))> index;
  for (int id = 0; id < state_count; ++id) {
    ASSERT_EQ(index.find_id(make_state(id)), no_point);
    ASSERT_EQ(index.insert_state(make_state(id)), id);
  }
  for (int id = 0; id < state_count; ++id) {
    ASSERT_EQ(index.insert_state(make_state(id)), id);
  }
}

TEST(StateIndex, AssignsConsecutiveIdsToDistinctStates) {
  expect_consecutive_ids([](int id) { return id; });
  expect_consecutive_ids([](int id) { return CollidingState{id}; });
  expect_consecutive_ids([](int id) { return std::vector<std::int16_t>(static_cast<std::size_t>(id)); });
  expect_consecutive_ids([](int id) { return std::list{id / 7, id % 7}; });
  expect_consecutive_ids([](int id) { return std::pair{id / 7, id % 7}; });
}

}  // namespace
}  // namespace hastings
