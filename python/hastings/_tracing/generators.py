"""The `rng` of a step, and the stand-ins for the other generators that a step may use."""

import functools
import math
import operator
import random
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from hastings import _core
from hastings._core import InputError
from hastings._tracing.arrays import UntracedArgumentsError
from hastings._tracing.draws import Draws, Size
from hastings._tracing.function_dispatch import call_on_floats

if TYPE_CHECKING:
    from _typeshed import SupportsLenAndGetItem

    _TypedAsGenerator = np.random.Generator
else:
    _TypedAsGenerator = object

Element = TypeVar("Element")
_Class = TypeVar("_Class", bound=type)

_LEGACY_NAMES = frozenset(
    name for name in dir(np.random.RandomState) if not name.startswith("_") and not hasattr(np.random.Generator, name)
)
_FALLBACK_BIT_GENERATOR = np.random.MT19937()


class CombinedGenerator(np.random.Generator):
    """NumPy's own draws, with the methods of both interfaces."""

    def __init__(self, bit_generator: np.random.BitGenerator) -> None:
        super().__init__(bit_generator)
        self._legacy_generator = np.random.RandomState(bit_generator)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Libraries accept a source by its type, and `isinstance` consults this as well."""
        return np.random.RandomState


def _forward_to_legacy_generator(name: str) -> property:
    return property(operator.attrgetter(f"_legacy_generator.{name}"))


for _name in _LEGACY_NAMES:
    setattr(CombinedGenerator, _name, _forward_to_legacy_generator(_name))


class TracedGenerator(_TypedAsGenerator):
    """Makes each draw through `source`. A call that Draws does not cover prevents a proof, and gets NumPy's result.

    A subclass also derives from one of NumPy's types, whose methods it replaces.
    `record_use` is called before each draw. NumPy's draws, which another thread also gets, use `bit_generator`.
    """

    def __init__(
        self,
        source: _core.DrawSource,
        record_use: Callable[[], None] = lambda: None,
        bit_generator: np.random.BitGenerator = _FALLBACK_BIT_GENERATOR,
    ) -> None:
        super().__init__(bit_generator)
        self._source = source
        self._draws = Draws(source)
        self._record_use = record_use

    def draw_law(self, distribution: _core.Distribution, parameters: tuple[object, ...], size: Size) -> Any:
        """Draws from one of the engine's laws, which NumPy may lack."""
        self._record_use()
        return self._draws.draw_real(distribution, parameters, size)

    def draw_index(self, weights: Iterable[object]) -> int:
        """The probabilities are proportional to `weights`."""
        self._record_use()
        return self._source.draw_choice(weights)

    def _get_untraced_attribute(self, name: str) -> Any:
        _core.prevent_proof(f"the random generator's {name} is not traced")
        return getattr(super(), name)


def _draw_into(output: Any, draw: Callable[..., object], options: dict[str, object]) -> object:
    if options.keys() != {"out"} or not output.flags.c_contiguous:
        raise UntracedArgumentsError
    output[...] = draw(size=output.shape)
    return output


def _make_traced_method(name: str) -> Callable[..., object]:
    method = getattr(Draws, name)

    @functools.wraps(method)
    def draw(self: TracedGenerator, *arguments: object, **options: object) -> object:
        self._record_use()
        try:
            if self._source.is_available():
                if (output := options.get("out")) is None:
                    return method(self._draws, *arguments, **options)
                return _draw_into(output, functools.partial(method, self._draws, *arguments), options)
        except (UntracedArgumentsError, TypeError, ValueError) as error:
            if isinstance(error, InputError) and self._source.has_script():
                raise
        _core.prevent_proof(f"the random generator's {name} is not traced with these arguments")
        return call_on_floats(getattr(super(TracedGenerator, self), name), arguments, options)

    return draw


def _replace_methods(cls: _Class) -> _Class:
    for name in dir(cls.__bases__[-1]):
        if not name.startswith("_") and hasattr(Draws, name):
            setattr(cls, name, _make_traced_method(name))
        elif not name.startswith("_") or name in {"__reduce__", "_bit_generator"}:
            setattr(cls, name, property(operator.methodcaller("_get_untraced_attribute", name)))
    return cls


@_replace_methods
class StepGenerator(TracedGenerator, CombinedGenerator):
    """The `rng` of a step."""


@_replace_methods
class GeneratorStandIn(TracedGenerator, np.random.Generator):
    """It has only the methods of its original, since code may test for the others."""


@_replace_methods
class RandomStateStandIn(TracedGenerator, np.random.RandomState):  # type: ignore[misc]
    """It has only the methods of its original, since code may test for the others."""


class ReplayGenerator(StepGenerator):
    """An `rng` that returns `draws`, such as those of a witness, in order. It raises InputError if none is left."""

    def __init__(self, draws: Iterable[float]) -> None:
        super().__init__(_core.DrawSource([float(draw) for draw in draws]))


class TracedRandom(random.Random):
    """Stands for a generator of the module `random`, whose other methods are defined in terms of these."""

    def __init__(self, generator: TracedGenerator) -> None:
        self._generator = generator

    def random(self) -> float:
        return self._generator.random()

    def _randbelow(self, n: int) -> int:
        return int(self._generator.integers(n))

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        return self._generator.normal(mu, abs(sigma))

    def normalvariate(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        return self.gauss(mu, sigma)

    def lognormvariate(self, mu: float, sigma: float) -> float:
        return self._generator.lognormal(mu, abs(sigma))

    def expovariate(self, lambd: float = 1.0) -> float:
        return self._generator.exponential() / lambd

    def gammavariate(self, alpha: float, beta: float) -> float:
        return self._generator.gamma(alpha, beta)

    def betavariate(self, alpha: float, beta: float) -> float:
        return self._generator.beta(alpha, beta)

    def triangular(self, low: float = 0.0, high: float = 1.0, mode: float | None = None) -> float:
        peak = (low + high) / 2 if mode is None else mode
        return (
            self._generator.triangular(low, peak, high)
            if low <= peak <= high and low < high
            else super().triangular(low, high, mode)
        )

    def choices(
        self,
        population: "SupportsLenAndGetItem[Element]",
        weights: Sequence[float | Fraction] | None = None,
        *,
        cum_weights: Sequence[float | Fraction] | None = None,
        k: int = 1,
    ) -> list[Element]:
        """The original converts the sum of the weights to a float."""
        values = [] if weights is None else list(weights)
        if (
            cum_weights is not None
            or len(values) != len(population)
            or not all(0 <= value < math.inf for value in values)
            or not any(values)
        ):
            return super().choices(population, None if weights is None else values, cum_weights=cum_weights, k=k)
        return [population[self._generator.draw_index(values)] for _ in range(k)]

    def getrandbits(self, k: int, /) -> int:
        return self._randbelow(2**k) if k < 63 else int.from_bytes(self._generator.bytes(k)) % 2**k

    def getstate(self) -> tuple[Any, ...]:
        _core.prevent_proof("the step reads the state of a random generator")
        return random.Random(0).getstate()
