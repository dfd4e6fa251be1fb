// Adapts a C++ step on a user-defined state type to IndexedStep.
#pragma once

#include <hastings/detail/step/state_index.hpp>
#include <hastings/detail/step/transition_enumeration.hpp>
#include <hastings/step/branches.hpp>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hastings {

template <Enumerable State, class Step>
class TypedStep final : public IndexedStep {
 public:
  /// `states[i]` gets the id i. Throws InputError if two of them are equal.
  TypedStep(Step step, const std::vector<State>& states) : step_{std::move(step)} {
    for (const State& state : states) {
      const std::size_t index = index_.get_states().size();
      if (const PointId id = index_.insert_state(state); id != index) {
        throw InputError{"enumerate: target.states[" + std::to_string(index) +
                         "] is listed twice: " + format_state(id)};
      }
    }
  }

  PointId run_step(PointId from, BranchEnumerator& enumerator) override {
    State state = get_states()[from];
    Branches random{enumerator};
    using Result = decltype(step_(state, random));
    static_assert(std::is_void_v<Result> || std::is_same_v<Result, bool>,
                  "step must modify its state in place, and return void or bool (whether it accepted)");
    step_(state, random);
    if (state == get_states()[from]) {
      return from;
    }
    return enumerator.get_trace().is_truncated() ? index_.find_id(state) : index_.insert_state(state);
  }
  [[nodiscard]] std::size_t get_state_count() const override { return get_states().size(); }
  [[nodiscard]] std::string format_state(PointId id) const override {
    const std::string text = format_user_state<State>(get_states()[id]);
    return text.empty() ? "#" + std::to_string(id) : text;
  }
  [[nodiscard]] const std::vector<State>& get_states() const { return index_.get_states(); }

 private:
  Step step_;
  StateIndex<State> index_;
};

}  // namespace hastings
