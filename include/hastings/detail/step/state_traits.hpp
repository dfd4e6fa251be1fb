// The C++ types of states, and their conversion to and from FlatState.
//
// A state is a field or a std::tuple of states. A field is a real, an int, or a contiguous container of either.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <hastings/detail/step/state_space.hpp>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <vector>

namespace hastings::detail {

/// The primary template describes a single number. eigen.hpp adds a specialization.
template <class Field>
struct FieldTraits {
  using Element = Field;
  template <class Other>
  using Rebind = Other;
  static constexpr std::optional<std::size_t> fixed_size = 1;
};
template <class Number>
struct FieldTraits<std::vector<Number>> {
  using Element = Number;
  template <class Other>
  using Rebind = std::vector<Other>;
  static constexpr std::optional<std::size_t> fixed_size{};
};
template <class Number, std::size_t Size>
struct FieldTraits<std::array<Number, Size>> {
  using Element = Number;
  template <class Other>
  using Rebind = std::array<Other, Size>;
  static constexpr std::optional<std::size_t> fixed_size = Size;
};

template <class Field>
concept IntegerField = std::same_as < typename FieldTraits<std::remove_cvref_t<Field>>::Element,
int > ;

/// `State` has doubles as its reals.
template <class State>
struct StateTraits {
  static_assert(IntegerField<State> || std::same_as<typename FieldTraits<State>::Element, double>,
                "a state must be a double, an int, a std::vector, std::array or Eigen column vector of either (include "
                "<hastings/eigen.hpp>), or a std::tuple of states");
  template <class Scalar>
  using Rebind = std::conditional_t<IntegerField<State>, State, typename FieldTraits<State>::template Rebind<Scalar>>;
};
template <class... States>
struct StateTraits<std::tuple<States...>> {
  template <class Scalar>
  using Rebind = std::tuple<typename StateTraits<States>::template Rebind<Scalar>...>;
};

/// `State` with `Scalar` for double.
template <class State, class Scalar>
using RebindState = typename StateTraits<State>::template Rebind<Scalar>;

template <class State>
inline constexpr bool is_tuple = false;
template <class... States>
inline constexpr bool is_tuple<std::tuple<States...>> = true;

template <class State>
inline constexpr std::size_t field_count = 1;
template <class... States>
inline constexpr std::size_t field_count<std::tuple<States...>> = (field_count<States> + ... + 0);

template <class State>
void visit_fields(State& state, const auto& visit_field) {
  if constexpr (is_tuple<std::remove_const_t<State>>) {
    std::apply([&](auto&... parts) { (detail::visit_fields(parts, visit_field), ...); }, state);
  } else {
    visit_field(state);
  }
}

auto get_elements(auto& field) {
  if constexpr (requires { field.data(); }) {
    return std::span{field.data(), static_cast<std::size_t>(field.size())};
  } else {
    return std::span{&field, 1};
  }
}

/// The components of a space, each with one block for each field of the state. A block may be empty.
using StateLayout = std::vector<StateComponent>;

/// The component whose blocks have `field_sizes`. If there are several, the one whose ranges contain `integers`, or
/// else the first.
std::optional<std::size_t> find_component(const StateLayout& layout, std::span<const std::size_t> field_sizes,
                                          std::span<const std::int64_t> integers);

/// Overwrites `flat`, and reuses its storage.
template <class State, class Scalar>
void flatten_state(const StateLayout& layout, const State& state, FlatState<Scalar>& flat) {
  std::array<std::size_t, field_count<State>> field_sizes{};
  std::size_t field_index = 0;
  flat.integers.clear();
  flat.reals.clear();
  detail::visit_fields(state, [&]<class Field>(const Field& field) {
    const auto elements = detail::get_elements(field);
    field_sizes[field_index++] = elements.size();
    if constexpr (IntegerField<Field>) {
      flat.integers.insert(flat.integers.end(), elements.data(), elements.data() + elements.size());
    } else {
      flat.reals.insert(flat.reals.end(), elements.data(), elements.data() + elements.size());
    }
  });
  flat.component = find_component(layout, field_sizes, flat.integers);
}

/// Copies the coordinates of `flat` into `state`, which has their shape.
template <class State, class Scalar>
void assign_coordinates(const FlatState<Scalar>& flat, State& state) {
  std::size_t integer_index = 0;
  std::size_t real_index = 0;
  detail::visit_fields(state, [&]<class Field>(Field& field) {
    for (auto& element : detail::get_elements(field)) {
      if constexpr (IntegerField<Field>) {
        element = static_cast<int>(flat.integers[integer_index++]);
      } else {
        element = flat.reals[real_index++];
      }
    }
  });
}

/// `flat` must have a component.
template <class State, class Scalar>
State unflatten_state(const StateLayout& layout, const FlatState<Scalar>& flat) {
  State state{};
  const StateBlock* block = layout.at(flat.component.value()).data();
  detail::visit_fields(state, [&]<class Field>([[maybe_unused]] Field& field) {
    if constexpr (!FieldTraits<Field>::fixed_size) {
      field.resize(static_cast<decltype(field.size())>(block->size));
    }
    ++block;
  });
  detail::assign_coordinates(flat, state);
  return state;
}

}  // namespace hastings::detail
