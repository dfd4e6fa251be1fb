// Integer ids and text representations for states of a user-defined type.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/detail/measure/atom_table.hpp>
#include <map>
#include <memory>
#include <ranges>
#include <sstream>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace hastings {

template <class State>
concept HasStdHash = requires(const State& state) {
  std::hash<State>{}(state);
};
template <class State>
concept RangeOfHashable = std::ranges::range<State> && HasStdHash<std::ranges::range_value_t<State>>;
template <class State>
concept HasLess = requires(const State& state) {
  state < state;
};  // NOLINT(misc-redundant-expression)
/// Equality must distinguish any two states from which the step behaves differently.
template <class State>
concept Enumerable = std::copyable<State> && std::equality_comparable<State> &&
    (HasStdHash<State> || RangeOfHashable<State> || HasLess<State>);

/// Formats `state` with operator<<, or else element by element. Returns an empty string if neither applies.
template <class State>
std::string format_user_state(const State& state) {
  std::ostringstream stream;
  if constexpr (std::is_integral_v<State>) {
    stream << +state;
  } else if constexpr (requires { stream << state; }) {
    stream << state;
  } else if constexpr (std::is_enum_v<State>) {
    stream << +static_cast<std::underlying_type_t<State>>(state);
  } else if constexpr (std::ranges::range<State> || requires { std::tuple_size<State>::value; }) {
    const auto append_element = [&](const auto& element) {
      stream << (stream.tellp() == 0 ? "(" : ", ") << format_user_state(element);
    };
    if constexpr (std::ranges::range<State>) {
      for (const std::ranges::range_value_t<State>& element : state) {
        append_element(element);
      }
    } else {
      std::apply([&](const auto&... elements) { (append_element(elements), ...); }, state);
    }
    stream << (stream.tellp() == 0 ? "()" : ")");
  }
  return stream.str();
}

/// The high bits of the result depend on all bits of the state's hash or elements.
template <class State>
std::uint64_t compute_state_hash(const State& state) {
  std::uint64_t hash = 0;
  const auto mix_word = [&](std::uint64_t word) { hash = ((hash ^ hash >> 32U) + 1 + word) * 0x9e3779b97f4a7c15U; };
  if constexpr (HasStdHash<State>) {
    mix_word(std::hash<State>{}(state));
  } else {
    using ElementType = std::ranges::range_value_t<State>;
    auto element = std::ranges::begin(state);
    const auto end = std::ranges::end(state);
    if constexpr (std::ranges::contiguous_range<const State> && std::ranges::common_range<const State> &&
                  std::integral<ElementType> && sizeof(ElementType) < sizeof(hash)) {
      for (constexpr std::ptrdiff_t stride = sizeof(hash) / sizeof(ElementType); end - element >= stride;
           element += stride) {
        std::uint64_t word = 0;
        std::memcpy(&word, std::to_address(element), sizeof(word));
        mix_word(word);
      }
    }
    for (; element != end; ++element) {
      mix_word(std::hash<ElementType>{}(*element));
    }
  }
  mix_word(0);
  return hash;
}

/// Assigns the ids 0, 1, ... to states, in order of insertion.
template <Enumerable State>
class StateIndex {
 public:
  /// Returns the id of `state`, which is inserted if it is new. Throws InputError if that exceeds limits::states.
  PointId insert_state(const State& state) {
    if (const PointId id = find_id(state); id != no_point) {
      return id;
    }
    limits::states.validate_count(states_.size() + 1);
    const auto id = static_cast<PointId>(states_.size());
    states_.push_back(state);
    if constexpr (is_hashable) {
      if (2 * states_.size() > ids_.size()) {
        ids_.assign(4 * states_.size(), empty_slot);
        for (PointId existing_id = 0; existing_id < id; ++existing_id) {
          insert_slot(existing_id);
        }
      }
      insert_slot(id);
    } else {
      ids_.emplace(state, id);
    }
    return id;
  }
  /// Returns `no_point` if `state` has no id.
  [[nodiscard]] PointId find_id(const State& state) const {
    if constexpr (is_hashable) {
      if (ids_.empty()) {
        return no_point;
      }
      const std::uint64_t hash = compute_state_hash(state);
      for (std::size_t index = get_first_index(hash); ids_[index] != empty_slot; index = get_next_index(index)) {
        if (const PointId id = ids_[index] ^ get_tag(hash); id <= id_mask && states_[id] == state) {
          return id;
        }
      }
      return no_point;
    } else {
      const auto entry = ids_.find(state);
      return entry == ids_.end() ? no_point : entry->second;
    }
  }
  [[nodiscard]] const std::vector<State>& get_states() const { return states_; }

 private:
  static constexpr bool is_hashable = HasStdHash<State> || RangeOfHashable<State>;

  /// An id in the bits of `id_mask`, and a tag from its state's hash in the others.
  using Slot = std::uint32_t;
  static constexpr Slot id_mask = 0xff'ffff;
  static constexpr Slot empty_slot = ~Slot{0};
  static_assert(limits::states.max_count < id_mask);

  static Slot get_tag(std::uint64_t hash) { return static_cast<Slot>(hash) & ~id_mask; }
  [[nodiscard]] std::size_t get_first_index(std::uint64_t hash) const { return (hash >> 32U) * ids_.size() >> 32U; }
  [[nodiscard]] std::size_t get_next_index(std::size_t index) const { return index + 1 == ids_.size() ? 0 : index + 1; }
  void insert_slot(PointId id) {
    const std::uint64_t hash = compute_state_hash<State>(states_[id]);
    std::size_t index = get_first_index(hash);
    while (ids_[index] != empty_slot) {
      index = get_next_index(index);
    }
    ids_[index] = get_tag(hash) | id;
  }

  /// A hash table with linear probing, which is at most half full; or a map, for states that only have `<`.
  std::conditional_t<is_hashable, std::vector<Slot>, std::map<State, PointId>> ids_;
  std::vector<State> states_;
};

}  // namespace hastings
