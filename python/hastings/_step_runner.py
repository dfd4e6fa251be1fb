"""Calls the user's step and log density on the flat states of the C++ engine."""

import abc
from collections.abc import Callable

import numpy as np

from hastings._core import InputError, StepProperty
from hastings._state_codec import FlatState, describe_value, read_elements
from hastings._tracing.arrays import Scalar
from hastings._tracing.frames import describe_function
from hastings.targets import Target


class StepRunner(abc.ABC):
    """_core.StepCheck calls `run_step` and `compute_log_density`. Each phase of a check has a subclass."""

    def __init__(
        self, step_property: StepProperty, step: Callable[..., object], target: Target, rng: np.random.Generator
    ) -> None:
        self._is_proposal = step_property == StepProperty.hastings_ratio
        self._step = step
        self._target = target
        self._rng = rng
        self._step_name = describe_function(step)
        self._state_subject = f"{self._step_name}: the {'proposed' if self._is_proposal else 'next'} state"

    @abc.abstractmethod
    def _call_function(
        self, function: Callable[..., object], arguments: tuple[object, ...], is_symbolic: bool
    ) -> object:
        """Returns `function(*arguments)`."""

    def run_step(self, flat_state: FlatState, is_symbolic: bool) -> tuple[FlatState, Scalar]:
        """Returns the next state and the log ratio, which is 0 for a whole step."""
        codec = self._target._codec
        result = self._call_function(self._step, (codec.build_state(flat_state, is_symbolic), self._rng), is_symbolic)
        if not self._is_proposal:
            return codec.flatten_state(result, self._state_subject), 0
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise InputError(
                f"{self._step_name}: a proposal must return (state, log_ratio), got {describe_value(result)}"
            )
        log_ratio = _read_number(result[1])
        if log_ratio is None:
            raise InputError(f"{self._step_name}: log_ratio must be a real number, got {describe_value(result[1])}")
        return codec.flatten_state(result[0], self._state_subject), log_ratio

    def compute_log_density(self, flat_state: FlatState, is_symbolic: bool) -> Scalar:
        """Evaluates the given density at a state of its space."""
        function = self._target.given_log_density
        assert function is not None
        result = self._call_function(function, (self._target._codec.build_state(flat_state, is_symbolic),), is_symbolic)
        log_density = _read_number(result)
        if log_density is None:
            raise InputError(
                f"{describe_function(function)}: a log density must return a real number, got {describe_value(result)}"
            )
        return log_density


def _read_number(value: object) -> Scalar | None:
    """Accepts an array with one element. A bool is more likely an acceptance flag than a logarithm."""
    if isinstance(value, float) or type(value) is int:
        return value
    elements = None if isinstance(value, bool | np.bool) else read_elements(value)
    return elements[1][0] if elements is not None and len(elements[1]) == 1 else None
