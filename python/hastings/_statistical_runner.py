"""Runs the user's code for the statistical tests: on floats and NumPy's own draws, with nothing replaced."""

import contextlib
import math
import random
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING

import numpy as np

from hastings._core import InputError, StepProperty
from hastings._step_runner import StepRunner
from hastings._tracing.generators import CombinedGenerator
from hastings.targets import Target

if TYPE_CHECKING:
    from _typeshed import TraceFunction

_INITIAL_MEASUREMENT_COUNT = 16
_MEASUREMENT_PERIOD = 128


class _CostEstimate:
    """The mean number of trace events in a sample of one function's calls."""

    def __init__(self) -> None:
        self._call_count = 0
        self._measurement_count = 0
        self._event_count = 0

    def call_function(self, function: Callable[..., object], arguments: tuple[object, ...]) -> object:
        self._call_count += 1
        if self._call_count > _INITIAL_MEASUREMENT_COUNT and self._call_count % _MEASUREMENT_PERIOD:
            return function(*arguments)
        self._measurement_count += 1
        previous_hook = sys.gettrace()
        try:
            sys.settrace(self._count_event)
            return function(*arguments)
        finally:
            sys.settrace(previous_hook)

    def get_call_cost(self) -> int:
        return self._event_count // max(self._measurement_count, 1)

    def _count_event(self, _frame: FrameType, _event: str, _argument: object) -> "TraceFunction":
        self._event_count += 1
        return self._count_event


class StatisticalRunner(StepRunner):
    """The engine makes fewer draws of a costly step. It reads `cost`, an estimate of the lines and calls so far.

    Such an event takes about 20 times as long as the engine's unit, so the tests take seconds, and keep most of their
    power.
    """

    def __init__(self, step_property: StepProperty, step: Callable[..., object], target: Target, seed: int) -> None:
        super().__init__(step_property, step, target, CombinedGenerator(np.random.MT19937(seed)))
        self.cost = 0
        self._step_estimate = _CostEstimate()
        self._density_estimate = _CostEstimate()
        self._is_in_call = False
        self._has_evaluated_density = False

    def _call_function(
        self, function: Callable[..., object], arguments: tuple[object, ...], is_symbolic: bool
    ) -> object:
        if self._is_in_call:
            return function(*arguments)
        estimate = self._step_estimate if function is self._step else self._density_estimate
        try:
            self._is_in_call = True
            result = estimate.call_function(function, arguments)
            self._has_evaluated_density |= function is not self._step
            return result
        except (ArithmeticError, ValueError) as error:
            # Fitting a given density evaluates it far from its mass, where math.exp overflows and math.log gets 0.
            if function is self._step or not self._has_evaluated_density or isinstance(error, InputError):
                raise
            return math.nan
        finally:
            self._is_in_call = False
            self.cost += estimate.get_call_cost()


@contextlib.contextmanager
def seed_global_generators(seed: int) -> Iterator[None]:
    """Makes a test of code that uses `numpy.random` or `random` repeatable, and then restores their states."""
    numpy_state, random_state = np.random.get_state(legacy=False), random.getstate()
    try:
        random.seed(seed)
        np.random.seed(random.getrandbits(32))
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(random_state)
