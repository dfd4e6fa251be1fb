// A FlatState is the Python tuple (component or None, integers, reals).
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "scalars.hpp"

namespace hastings::python {

using StateArgument =
    std::tuple<std::optional<std::size_t>, std::vector<std::int64_t>, nb::typed<nb::iterable, nb::object>>;

/// The caller guarantees that the numbers of coordinates are those of the component.
template <class Scalar>
FlatState<Scalar> read_state(const StateArgument& state) {
  const auto& [component, integers, reals] = state;
  return {component, integers, read_scalars<Scalar>(reals)};
}

template <class Scalar>
nb::tuple make_state_tuple(const FlatState<Scalar>& state) {
  return nb::make_tuple(state.component, state.integers, state.reals);
}

}  // namespace hastings::python
