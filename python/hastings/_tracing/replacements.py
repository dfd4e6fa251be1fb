"""The values that stand for library functions, modules and generators in the user's variables during a proof.

NumPy, SciPy and the standard library are not modified, so their own code keeps its meaning. Each stand-in behaves as
the original does on other threads and after the check.
"""

import functools
import inspect
import operator
import random
from types import ModuleType
from typing import Any

import numpy as np

from hastings import _core
from hastings._tracing.arrays import Function, TracedArray
from hastings._tracing.distributions import make_distribution_stand_in
from hastings._tracing.float_types import make_float_type
from hastings._tracing.frames import is_user_module
from hastings._tracing.function_dispatch import get_function_key
from hastings._tracing.functions import ConcatenatorProxy, make_function_stand_in
from hastings._tracing.generators import GeneratorStandIn, RandomStateStandIn, StepGenerator, TracedRandom

_ADAPTED_PACKAGES = frozenset({"numpy", "scipy", "math", "random", "time", "os"})
_RANDOM_MODULES = frozenset({"numpy", "numpy.random", "random", "scipy", "scipy.stats"})
_GENERATOR_TYPES = (np.random.Generator, np.random.RandomState, random.Random)
# A larger array is taken for data.
_MAX_VIEW_SIZE = 1_000


class Replacements:
    """The stand-ins for one scalar type. On floats, only the generators need one."""

    def __init__(self, generators: "GeneratorRouter", is_symbolic: bool) -> None:
        self._generators = generators
        self._is_symbolic = is_symbolic
        # Keyed by id. Each entry keeps its key's object alive.
        self._cache: dict[int, tuple[object, object]] = {}

    def get_replacement(self, value: object) -> object:
        """Returns `value` itself if it needs no stand-in."""
        if value is np.r_ or value is np.c_:
            return ConcatenatorProxy(value) if self._is_symbolic else value
        is_candidate = callable(value) or isinstance(value, (ModuleType, tuple, np.ndarray, *_GENERATOR_TYPES))
        if not is_candidate and not type(value).__module__.startswith("scipy.stats."):
            return value
        if id(value) not in self._cache:
            self._cache[id(value)] = value, self._make_replacement(value)
        return self._cache[id(value)][1]

    def _make_replacement(self, value: Any) -> object:
        if isinstance(value, ModuleType):
            name = value.__name__
            is_adapted = name.partition(".")[0] in _ADAPTED_PACKAGES if self._is_symbolic else name in _RANDOM_MODULES
            return _ModuleProxy(value, self) if is_adapted and not is_user_module(value) else value
        if isinstance(value, _GENERATOR_TYPES):
            return self._generators.get_stand_in(value)
        if isinstance(value, type):
            return make_float_type(value) if self._is_symbolic and (value is float or value is np.float64) else value
        if type(value) is np.ndarray:
            is_viewed = self._is_symbolic and value.dtype == np.float64 and value.size <= _MAX_VIEW_SIZE
            return value.view(TracedArray) if is_viewed else value
        if type(value) is tuple:
            items = tuple(map(self.get_replacement, value))
            return value if all(map(operator.is_, items, value)) else items
        if type(value) is functools.partial:
            parts = (value.func, value.args, tuple(value.keywords.values()))
            replaced_parts: Any = self.get_replacement(parts)
            function, arguments, options = replaced_parts
            keywords = dict(zip(value.keywords, options, strict=True))
            return value if replaced_parts is parts else functools.partial(function, *arguments, **keywords)
        if not isinstance(value, np.ufunc) and not inspect.isroutine(value):
            return make_distribution_stand_in(value, self.get_replacement)
        owner = getattr(value, "__self__", None)
        if isinstance(owner, _GENERATOR_TYPES) or type(owner).__module__.startswith("scipy.stats."):
            stand_in = self.get_replacement(owner)
            return value if stand_in is owner else _make_routed_method(value, stand_in)
        package, name = get_function_key(value)
        if package == "numpy.random":
            return self._replace_random_function(value, name)
        return make_function_stand_in(value) if self._is_symbolic else value

    def _replace_random_function(self, function: Function, name: str) -> object:
        def call_function(*arguments: object, **options: object) -> object:
            if name in {"sample", "ranf"} and _core.is_running_step():
                return self.get_replacement(np.random.random_sample)(*arguments, **options)  # type: ignore[operator]
            is_unseeded = all(argument is None for argument in (*arguments, *options.values()))
            if name == "default_rng" and is_unseeded and _core.is_running_step():
                return self._generators.unseeded_generator
            if name != "default_rng":
                _core.prevent_proof(f"numpy.random.{name} is not traced")
            return function(*arguments, **options)

        return call_function


class GeneratorRouter:
    """Sends the draws of the user's own generators to the engine."""

    def __init__(self) -> None:
        self.step_generator = StepGenerator(_core.DrawSource())
        self.unseeded_generator = GeneratorStandIn(_core.DrawSource())
        self._stand_ins: dict[int, tuple[object, object]] = {}
        self._first_streams: dict[str, object] = {}

    def get_stand_in(self, generator: np.random.Generator | np.random.RandomState | random.Random) -> object:
        """A subclass may draw differently, so it is returned as it is."""
        if type(generator) not in _GENERATOR_TYPES:
            return generator
        if id(generator) not in self._stand_ins:
            stand_in: object
            if isinstance(generator, random.Random):
                record_use = functools.partial(self._record_use, "random", generator)
                stand_in = TracedRandom(GeneratorStandIn(_core.DrawSource(), record_use))
            else:
                stream = generator._bit_generator  # type: ignore[union-attr]
                cls = GeneratorStandIn if isinstance(generator, np.random.Generator) else RandomStateStandIn
                stand_in = cls(_core.DrawSource(), functools.partial(self._record_use, "numpy", stream), stream)
            self._stand_ins[id(generator)] = generator, stand_in
        return self._stand_ins[id(generator)][1]

    def _record_use(self, library: str, stream: object) -> None:
        if self._first_streams.setdefault(library, stream) is not stream:
            _core.prevent_proof("the step draws from two generators besides rng, which may have the same seed")


def _make_routed_method(method: Function, stand_in: object) -> Function:
    def call_method(*arguments: object, **options: object) -> object:
        return (getattr(stand_in, method.__name__) if _core.is_running_step() else method)(*arguments, **options)

    return call_method


class _ModuleProxy(ModuleType):
    def __init__(self, module: ModuleType, replacements: Replacements) -> None:
        super().__init__(module.__name__)
        self.__module = module
        self.__replacements = replacements

    def __getattr__(self, name: str) -> object:
        value = self.__replacements.get_replacement(getattr(self.__module, name))
        setattr(self, name, value)
        return value
