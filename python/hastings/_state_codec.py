"""Converts between users' states and the flat states of the C++ engine."""

import math
import reprlib
from collections.abc import Iterator
from itertools import islice
from typing import TypeAlias

import numpy as np

from hastings import _core
from hastings._core import InputError
from hastings._tracing.arrays import Scalar, make_traced_array
from hastings.spaces import MAX_INTEGER, Field, Layout, describe_layout, list_fields

# The index of the component (None if the state has the shape of none), the integers and the reals.
FlatState: TypeAlias = tuple[int | None, list[int], list[Scalar]]
Shapes: TypeAlias = tuple[tuple[int, ...], ...]
# The shape and the elements of one field's value.
FieldValue: TypeAlias = tuple[tuple[int, ...], list[Scalar]]


class StateCodec:
    """The conversions for one space, whose components are `layouts`."""

    def __init__(self, layouts: tuple[Layout, ...]) -> None:
        self.layouts = layouts
        self._fields = [list_fields(layout) for layout in layouts]
        self.space = _core.StateSpace(
            [
                [_core.StateBlock(*block) for field in fields for block in field.blocks if block.size > 0]
                for fields in self._fields
            ]
        )
        # Components with the same nesting and numbers of axes share a pattern.
        self._components: dict[Layout, dict[Shapes, list[int]]] = {}
        for index, (layout, fields) in enumerate(zip(layouts, self._fields, strict=True)):
            shapes = tuple(field.shape for field in fields)
            self._components.setdefault(_make_pattern(layout), {}).setdefault(shapes, []).append(index)
        self._patterns = list(self._components.items())
        # The statistical tests convert millions of states, most often of a space with one real field.
        is_one_real_field = len(layouts) == 1 and isinstance(layouts[0], Field) and layouts[0].integer_range is None
        self._real_shape = self._fields[0][0].shape if is_one_real_field else None

    def build_state(self, flat_state: FlatState, is_symbolic: bool) -> object:
        """Returns a new state, which the user's code may modify."""
        component, integers, reals = flat_state
        if self._real_shape is not None and not is_symbolic:
            return np.array(reals).reshape(self._real_shape) if self._real_shape else reals[0]
        assert component is not None
        return _build_value(self.layouts[component], iter(integers), iter(reals), is_symbolic)

    def flatten_state(self, state: object, subject: str) -> FlatState:
        """In a union, an array of another length is outside the space. Any other mismatch raises InputError."""
        if type(state) is np.ndarray and state.shape == self._real_shape and state.dtype == np.float64:
            return 0, [], state.ravel().tolist()
        if isinstance(state, float) and self._real_shape == ():
            return 0, [], [state]
        outside_state: FlatState | None = None
        for pattern, components in self._patterns:
            values: list[FieldValue] = []
            if not _split_state(pattern, state, values):
                continue
            if indices := components.get(tuple([shape for shape, _ in values])):
                return self._flatten_values(indices, values, subject)
            if len(self.layouts) > 1:
                outside_state = None, [], [element for _, elements in values for element in elements]
        if outside_state is not None:
            return outside_state
        expected = " or ".join(islice(dict.fromkeys(map(describe_layout, self.layouts)), 4))
        raise InputError(f"{subject} must be {expected}, got {describe_value(state)}")

    def _flatten_values(self, indices: list[int], values: list[FieldValue], subject: str) -> FlatState:
        """Selects the component whose ranges contain the integers, or else the last."""
        for index in indices:
            flat_state: FlatState = index, [], []
            is_in_range = True
            for field, (_, elements) in zip(self._fields[index], values, strict=True):
                if field.integer_range is None:
                    flat_state[2].extend(elements)
                else:
                    integers = [_convert_to_integer(element, subject) for element in elements]
                    is_in_range = is_in_range and all(map(field.integer_range.__contains__, integers))
                    flat_state[1].extend(integers)
            if is_in_range:
                break
        return flat_state


def read_elements(value: object) -> FieldValue | None:
    """Returns None unless `value` is a real number, or an array or a nested sequence of them."""
    if isinstance(value, float | int):  # including Symbolic
        return (), [value]
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    elements: list[Scalar] = array.ravel().tolist()
    is_real = array.dtype.kind in "biuf" or (array.dtype.kind == "O" and all(map(_core.is_scalar, elements)))
    return (array.shape, elements) if is_real else None


def describe_value(value: object) -> str:
    """Gives the shapes in `value`, for an error message."""
    if isinstance(value, tuple):
        return f"a tuple ({', '.join(map(describe_value, value[:8]))})"
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return f"an array of shape {value.shape}"
    return reprlib.repr(value)


def _make_pattern(layout: Layout) -> Layout:
    return Field((0,) * len(layout.shape), ()) if isinstance(layout, Field) else tuple(map(_make_pattern, layout))


def _split_state(pattern: Layout, state: object, values: list[FieldValue]) -> bool:
    if isinstance(pattern, Field):
        value = read_elements(state)
        if value is None or len(value[0]) != len(pattern.shape):
            return False
        values.append(value)
        return True
    return (
        isinstance(state, tuple | list)
        and len(state) == len(pattern)
        and all(_split_state(part, item, values) for part, item in zip(pattern, state, strict=True))
    )


def _build_value(layout: Layout, integers: Iterator[int], reals: Iterator[Scalar], is_symbolic: bool) -> object:
    if not isinstance(layout, Field):
        return tuple([_build_value(part, integers, reals, is_symbolic) for part in layout])
    is_integer = layout.integer_range is not None
    source = integers if is_integer else reals
    if not layout.shape:
        return next(source)
    elements = list(islice(source, math.prod(layout.shape)))
    if is_symbolic and not is_integer:
        return make_traced_array(elements, layout.shape)
    return np.array(elements, dtype=np.int64 if is_integer else np.float64).reshape(layout.shape)


def _convert_to_integer(value: Scalar, subject: str) -> int:
    if type(value) is not int and not (-math.inf < value < math.inf and value == math.floor(value)):
        raise InputError(f"{subject} must have an integer for each coordinate of an IntegerSpace, got {value!r}")
    return max(-2 * MAX_INTEGER, min(int(value), 2 * MAX_INTEGER))
