"""The densities, tuning parameters and functions that a verdict covers."""

import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hastings import _core
from hastings._core import InputError
from hastings._state_codec import FlatState, StateCodec, describe_value, read_elements
from hastings._tracing.arrays import Scalar
from hastings._validation import make_argument_error, prefix_errors
from hastings.spaces import Bound, SpaceLike, list_layouts, read_bounds

# A float, an int, an array or a nested tuple of them. The space fixes which, so no static type can.
State: TypeAlias = Any

checked_target: ContextVar["Target | None"] = ContextVar("checked_target", default=None)


class Target:
    """Every positive density on `space`, or else exp(`log_density`(state)) up to a constant.

    `log_density` is called only inside `space`, and may use a Parameter or an UnknownFunction. The density is 0 where
    it returns -inf or NaN.
    """

    @prefix_errors("Target")
    def __init__(self, space: SpaceLike, log_density: Callable[[State], float] | None = None) -> None:
        if log_density is not None and not callable(log_density):
            raise make_argument_error("log_density", "callable or None", log_density)
        self.space = space
        self.given_log_density = log_density
        self._codec = StateCodec(list_layouts("space", space))

    def log_density(self, state: State) -> float:
        """Returns -inf outside the space. Only a given density has values outside the target's check."""
        flat_state = self._codec.flatten_state(state, "Target.log_density: state")
        if self._is_checked():
            return cast("float", _core.compute_log_density(flat_state))
        if self.given_log_density is None:
            raise self._make_unchecked_error("log_density")
        return self.given_log_density(state) if self._codec.space.contains(flat_state) else -math.inf

    def gradient(self, state: State) -> State:
        """Returns an arbitrary vector field, even for a given density. Its integer coordinates are 0."""
        if not self._is_checked():
            raise self._make_unchecked_error("gradient")
        component, integers, reals = self._codec.flatten_state(state, "Target.gradient: state")
        if component is None:
            raise InputError(f"Target.gradient: state must have a shape of the space, got {describe_value(state)}")
        gradient: FlatState = component, [0] * len(integers), _core.compute_gradient((component, integers, reals))
        return self._codec.build_state(gradient, _core.is_symbolic())

    def _is_checked(self) -> bool:
        other = checked_target.get() if _core.is_running_step() else None
        return other is self or (
            other is not None
            and self.given_log_density is not None
            and other.given_log_density == self.given_log_density
            and other._codec.layouts == self._codec.layouts
        )

    def _make_unchecked_error(self, method: str) -> InputError:
        return InputError(
            f"Target.{method}: {self!r} has values only while a check runs the step on this thread, with this same "
            "object as its target; use an UnknownFunction for a second density"
        )

    def __deepcopy__(self, memo: object) -> "Target":
        return self

    def __repr__(self) -> str:
        return f"Target({self.space!r}{'' if self.given_log_density is None else f', {self.given_log_density!r}'})"


def _forward_operator(function: Callable[..., object], is_reflected: bool = False) -> Callable[..., Any]:
    def apply_operator(self: "Parameter", *operands: object) -> object:
        return function(*operands, self.get_value()) if is_reflected else function(self.get_value(), *operands)

    return apply_operator


class Parameter(_core.ParameterBase):
    """A number between the open bounds. The verdict covers every value.

    It has a value only while a check runs a step or a log density, and there it acts as a float.
    """

    @prefix_errors("Parameter")
    def __init__(self, name: str, lower: Bound = None, upper: Bound = None) -> None:
        super().__init__(_read_name(name), *read_bounds(lower, upper))
        self._bounds = lower, upper

    __add__, __radd__ = _forward_operator(operator.add), _forward_operator(operator.add, True)
    __sub__, __rsub__ = _forward_operator(operator.sub), _forward_operator(operator.sub, True)
    __mul__, __rmul__ = _forward_operator(operator.mul), _forward_operator(operator.mul, True)
    __pow__, __rpow__ = _forward_operator(operator.pow), _forward_operator(operator.pow, True)
    __mod__, __rmod__ = _forward_operator(operator.mod), _forward_operator(operator.mod, True)
    __truediv__, __rtruediv__ = _forward_operator(operator.truediv), _forward_operator(operator.truediv, True)
    __floordiv__, __rfloordiv__ = _forward_operator(operator.floordiv), _forward_operator(operator.floordiv, True)
    __lt__, __le__ = _forward_operator(operator.lt), _forward_operator(operator.le)
    __gt__, __ge__ = _forward_operator(operator.gt), _forward_operator(operator.ge)
    __neg__, __pos__ = _forward_operator(operator.neg), _forward_operator(operator.pos)
    __abs__, __round__ = _forward_operator(abs), _forward_operator(round)
    __float__, __int__ = _forward_operator(float), _forward_operator(int)
    __floor__, __ceil__ = _forward_operator(math.floor), _forward_operator(math.ceil)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Code that tells a scalar from an array by `isinstance` must take the branch for a float."""
        return float if _core.is_running_step() else type(self)

    def __eq__(self, other: object) -> bool:
        return self.get_value() == other if _core.is_running_step() else self is other

    def __bool__(self) -> bool:
        return self != 0

    __hash__ = object.__hash__

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[np.generic]:
        return np.array(self.get_value(), dtype=dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> object:
        values = [value.get_value() if isinstance(value, Parameter) else value for value in inputs]
        return getattr(ufunc, method)(*values, **options)

    def __reduce__(self) -> tuple[type["Parameter"], tuple[str, Bound, Bound]]:
        return Parameter, (self.name, *self._bounds)

    def __repr__(self) -> str:
        return f"Parameter({self.name!r}, {self._bounds[0]!r}, {self._bounds[1]!r})"


class UnknownFunction:
    """A function from numbers, arrays and tuples to one float. The verdict covers every function.

    It has values only while a check runs a step or a log density.
    """

    @prefix_errors("UnknownFunction")
    def __init__(self, name: str) -> None:
        self.name = _read_name(name)

    def __call__(self, *arguments: State) -> float:
        """Returns one float for all of `arguments`; it does not act elementwise."""
        if not _core.is_running_step():
            raise InputError(
                f"UnknownFunction: {self.name!r} has values only while a check runs a step or a log density"
            )
        elements: list[Scalar] = []
        shapes: list[tuple[int, ...]] = []
        self._append_argument(arguments, elements, shapes)
        # The shapes distinguish f([a], [b, c]) from f([a, b], [c]).
        if any(shapes) and (len(shapes) > 1 or len(shapes[0]) > 1):
            elements += [size for shape in shapes for size in (len(shape), *shape)]
        return cast("float", _core.call_function(self.name, elements))

    def _append_argument(self, argument: object, elements: list[Scalar], shapes: list[tuple[int, ...]]) -> None:
        if isinstance(argument, tuple):
            for part in argument:
                self._append_argument(part, elements, shapes)
        elif value := read_elements(argument):
            shapes.append(value[0])
            elements += value[1]
        else:
            raise InputError(
                f"UnknownFunction: an argument of {self.name!r} must be a number, an array or a tuple, "
                f"got {describe_value(argument)}"
            )

    def __repr__(self) -> str:
        return f"UnknownFunction({self.name!r})"


def _read_name(name: object) -> str:
    if not isinstance(name, str) or not name or not name.isprintable():
        raise make_argument_error("name", "a non-empty printable string", name)
    return name
