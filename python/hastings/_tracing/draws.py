"""The methods of NumPy's Generator and RandomState, in terms of the draws of the C++ engine."""

import math
import operator
from collections.abc import Callable, Iterable, MutableSequence, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hastings import _core
from hastings._core import Distribution, Symbolic
from hastings._tracing.arrays import Scalar, UntracedArgumentsError, make_traced_array
from hastings._tracing.linalg import factor_ldl
from hastings._tracing.numpy_scalar import NumpyScalar

Values: TypeAlias = Scalar | ArrayLike
# A number or an array. The shapes of the parameters and `size` determine which.
Sample: TypeAlias = Any
Size: TypeAlias = int | Sequence[int] | None

_MAX_TRIAL_COUNT = 200


class Draws:
    """A parameter is a number, or an array that broadcasts to `size`."""

    def __init__(self, source: _core.DrawSource) -> None:
        self._source = source

    def _draw_each(
        self, draw: Callable[..., Scalar], parameters: tuple[object, ...], size: Size, dtype: DTypeLike = np.float64
    ) -> Sample:
        if size is None and all(map(_core.is_scalar, parameters)):
            return draw(*parameters)
        arrays = [np.asarray(parameter) for parameter in parameters]
        shape = np.broadcast_shapes(*(array.shape for array in arrays)) if size is None else np.broadcast_shapes(size)
        columns = [
            [array.item()] * math.prod(shape) if array.ndim == 0 else np.broadcast_to(array, shape).ravel().tolist()
            for array in arrays
        ]
        values = list(map(draw, *columns))
        return values[0] if size is None and not shape else _make_array(values, shape, dtype)

    def draw_real(self, distribution: Distribution, parameters: tuple[object, ...], size: Size) -> Sample:
        return self._draw_each(lambda *values: self._source.draw_real(distribution, values), parameters, size)

    def uniform(self, low: Values = 0.0, high: Values = 1.0, size: Size = None) -> Sample:
        return self.draw_real(Distribution.uniform, (low, high), size)

    def normal(self, loc: Values = 0.0, scale: Values = 1.0, size: Size = None) -> Sample:
        def draw_normal(mean: Scalar, sd: Scalar) -> Scalar:
            return mean + 0.0 if sd == 0 else self._source.draw_real(Distribution.normal, (mean, sd))

        return self._draw_each(draw_normal, (loc, scale), size)

    def lognormal(self, mean: Values = 0.0, sigma: Values = 1.0, size: Size = None) -> Sample:
        return self.draw_real(Distribution.lognormal, (mean, sigma), size)

    def exponential(self, scale: Values = 1.0, size: Size = None) -> Sample:
        return self.draw_real(Distribution.exponential, (scale,), size)

    def gamma(self, shape: Values, scale: Values = 1.0, size: Size = None) -> Sample:
        return self.draw_real(Distribution.gamma, (shape, scale), size)

    def beta(self, a: Values, b: Values, size: Size = None) -> Sample:
        return self.draw_real(Distribution.beta, (a, b), size)

    def standard_t(self, df: Values, size: Size = None) -> Sample:
        return self.draw_real(Distribution.student_t, (df,), size)

    def standard_cauchy(self, size: Size = None) -> Sample:
        return self.draw_real(Distribution.cauchy, (0, 1), size)

    def random(self, size: Size = None, dtype: DTypeLike = np.float64) -> Sample:
        return self.uniform(0, 1, _require_float64(size, dtype))

    def standard_normal(self, size: Size = None, dtype: DTypeLike = np.float64) -> Sample:
        return self.draw_real(Distribution.normal, (0, 1), _require_float64(size, dtype))

    def standard_exponential(self, size: Size = None, dtype: DTypeLike = np.float64) -> Sample:
        return self.exponential(1, _require_float64(size, dtype))

    def standard_gamma(self, shape: Values, size: Size = None, dtype: DTypeLike = np.float64) -> Sample:
        return self.gamma(shape, 1, _require_float64(size, dtype))

    def chisquare(self, df: Values, size: Size = None) -> Sample:
        return self._draw_each(lambda count: self.gamma(count / 2, 2), (df,), size)

    def random_sample(self, size: Size = None) -> Sample:
        return self.random(size)

    def rand(self, *shape: int) -> Sample:
        return self.random(shape or None)

    def randn(self, *shape: int) -> Sample:
        return self.standard_normal(shape or None)

    # Transformations of the draws above. Each validates its parameters through those of a draw.

    def laplace(self, loc: Values = 0.0, scale: Values = 1.0, size: Size = None) -> Sample:
        return self._draw_each(
            lambda mean, width: mean + (2 * self._source.draw_integer(0, 1) - 1) * self.exponential(width),
            (loc, scale),
            size,
        )

    def logistic(self, loc: Values = 0.0, scale: Values = 1.0, size: Size = None) -> Sample:
        def draw_logistic(location: Scalar, width: Scalar) -> Sample:
            value = self.uniform(0, width)
            return location + width * np.log(value / (width - value))

        return self._draw_each(draw_logistic, (loc, scale), size)

    def gumbel(self, loc: Values = 0.0, scale: Values = 1.0, size: Size = None) -> Sample:
        return self._draw_each(
            lambda mode, width: mode - width * np.log(self.exponential(width) / width), (loc, scale), size
        )

    def rayleigh(self, scale: Values = 1.0, size: Size = None) -> Sample:
        return self._draw_each(lambda mode: np.sqrt(2 * mode * self.exponential(mode)), (scale,), size)

    def weibull(self, a: Values, size: Size = None) -> Sample:
        return self._draw_each(lambda shape: (self.exponential(shape) / shape) ** (1 / make_exact(shape)), (a,), size)

    def pareto(self, a: Values, size: Size = None) -> Sample:
        return self._draw_each(lambda shape: np.expm1(self.exponential(1 / make_exact(shape))), (a,), size)

    def triangular(self, left: Values, mode: Values, right: Values, size: Size = None) -> Sample:
        def draw_triangular(lower: Scalar, peak: Scalar, upper: Scalar) -> Sample:
            if not (lower <= peak <= upper and lower < upper):
                raise UntracedArgumentsError
            center = make_exact(peak)
            end = upper if self._source.draw_choice((center - lower, upper - center)) else lower
            return center + (end - center) * self.beta(1, 2)

        return self._draw_each(draw_triangular, (left, mode, right), size)

    def f(self, dfnum: Values, dfden: Values, size: Size = None) -> Sample:
        def draw_ratio(first: Scalar, second: Scalar) -> Sample:
            value = self.beta(first / 2, second / 2)
            return value * second / ((1 - value) * first)

        return self._draw_each(draw_ratio, (dfnum, dfden), size)

    def power(self, a: Values, size: Size = None) -> Sample:
        return self.beta(a, 1, size)

    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> Sample:
        concentrations = _read_vector(alpha)
        return draw_rows(lambda: self._source.draw_dirichlet(concentrations), len(concentrations), size, float)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Sample:
        """Draws independent normals with the variances D in cov = L D L^T, which every `method` agrees with in law."""
        means = _read_vector(mean)
        factors = factor_ldl(cov) if np.shape(cov) == (len(means), len(means)) else None
        if factors is None:
            raise UntracedArgumentsError
        lower, variances = factors

        def draw_row() -> list[Scalar]:
            noise = [self.normal(0, make_exact(variance) ** 0.5) for variance in variances]
            return [center + sum(map(operator.mul, row, noise)) for center, row in zip(means, lower, strict=True)]

        return draw_rows(draw_row, len(means), size, float)

    # Each outcome of a discrete draw is a path.

    def integers(
        self,
        low: Values,
        high: Values | None = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Sample:
        def draw_integer(first: int, stop: int) -> int:
            return self._source.draw_integer(int(first), int(stop) - (not endpoint))

        values = self._draw_each(draw_integer, (0, low) if high is None else (low, high), size, dtype)
        return values if isinstance(values, np.ndarray) or dtype is int else np.dtype(dtype).type(values)

    def randint(self, low: Values, high: Values | None = None, size: Size = None, dtype: DTypeLike = int) -> Sample:
        return self.integers(low, high, size, dtype)

    def poisson(self, lam: Values = 1.0, size: Size = None) -> Sample:
        return self._draw_each(self._source.draw_poisson, (lam,), size, np.int64)

    def binomial(self, n: Values, p: Values, size: Size = None) -> Sample:
        def draw_binomial(trial_count: int, probability: Scalar) -> int:
            if not (0 <= operator.index(trial_count) <= _MAX_TRIAL_COUNT and 0 <= probability <= 1):
                raise UntracedArgumentsError
            if trial_count == 1:
                return int(self.random() < probability)
            success = make_exact(probability)
            return self._source.draw_choice(
                math.comb(trial_count, count) * success**count * (1 - success) ** (trial_count - count)
                for count in range(trial_count + 1)
            )

        return self._draw_each(draw_binomial, (n, p), size, np.int64)

    def geometric(self, p: Values, size: Size = None) -> Sample:
        def draw_geometric(probability: Scalar) -> int:
            if not 1 / _MAX_TRIAL_COUNT <= probability <= 1:
                raise UntracedArgumentsError
            count = 1
            while self._source.draw_choice((probability, 1 - make_exact(probability))):
                count += 1
            return count

        return self._draw_each(draw_geometric, (p,), size, np.int64)

    def multinomial(self, n: int, pvals: ArrayLike, size: Size = None) -> Sample:
        weights = _read_vector(pvals)
        if not (0 <= operator.index(n) <= _MAX_TRIAL_COUNT and 0 <= weights[-1] <= 1):
            raise UntracedArgumentsError
        # NumPy gives the last outcome the remaining probability, and does not normalise `pvals`.
        remainder = 1 - sum(map(make_exact, weights[:-1]))
        if not -1e-14 < remainder - weights[-1] < 1e-14:
            weights[-1] = remainder

        def draw_row() -> list[int]:
            indices = [self._source.draw_choice(weights) for _ in range(n)]
            return [indices.count(index) for index in range(len(weights))]

        return draw_rows(draw_row, len(weights), size, np.int64)

    def choice(
        self, a: Any, size: Size = None, replace: bool = True, p: ArrayLike | None = None, axis: int = 0
    ) -> Sample:
        population = None if np.ndim(a) == 0 else np.array(a)
        count = operator.index(a) if population is None else population.shape[axis]
        weights = None if p is None else _read_vector(p)
        # NumPy normalises `p` only if its sum is close to 1.
        if weights is not None and not (len(weights) == count and -1e-8 < sum(weights) - 1 < 1e-8):
            raise UntracedArgumentsError
        drawn_indices: list[int] = []

        def draw_index(_: int) -> int:
            if weights is not None:
                index = self._source.draw_choice(weights)
                weights[index] = weights[index] if replace else 0
                return index
            index = self._source.draw_integer(0, count - 1 - len(drawn_indices))
            if not replace:
                for drawn_index in sorted(drawn_indices):
                    index += index >= drawn_index
                drawn_indices.append(index)
            return index

        indices = self._draw_each(draw_index, (0,), size, np.int64)
        return indices if population is None else _trace_values(population.take(indices, axis=axis))

    def permutation(self, x: Any, axis: int = 0) -> Sample:
        count = operator.index(x) if np.ndim(x) == 0 else np.shape(x)[axis]
        return self.choice(x, count, replace=False, axis=axis)

    def shuffle(self, x: MutableSequence[Any], axis: int = 0) -> None:
        if isinstance(x, np.ndarray):
            x[...] = self.permutation(x, axis)
        else:
            x[:] = [x[index] for index in self.permutation(len(x), axis)]


def draw_rows(draw_row: Callable[[], Iterable[Scalar]], length: int, size: Size, dtype: DTypeLike) -> Sample:
    """Returns an array of shape `(*size, length)`."""
    shape = () if size is None else np.broadcast_shapes(size)
    return _make_array([value for _ in range(math.prod(shape)) for value in draw_row()], (*shape, length), dtype)


def _make_array(values: Sequence[object], shape: tuple[int, ...], dtype: DTypeLike) -> Any:
    is_traced = _core.is_symbolic() and np.dtype(dtype) == np.float64
    return make_traced_array(values, shape) if is_traced else np.array(values, dtype).reshape(shape)


def _trace_values(values: Any) -> Any:
    if isinstance(values, np.ndarray) and (values.dtype == np.float64 or values.dtype.hasobject):
        elements = values.ravel().tolist()
        if all(map(_core.is_scalar, elements)):
            return _make_array(elements, values.shape, np.float64)
    return NumpyScalar(values) if type(values) is Symbolic else values


def make_exact(value: Scalar) -> Scalar:
    """While tracing, arithmetic on the result is not rounded."""
    return Symbolic(value) if _core.is_symbolic() else float(value)


def _require_float64(size: Size, dtype: DTypeLike) -> Size:
    if dtype is not np.float64 and np.dtype(dtype) != np.float64:
        raise UntracedArgumentsError
    return size


def _read_vector(values: ArrayLike) -> list[Scalar]:
    array = np.asarray(values)
    if array.ndim != 1 or array.size == 0:
        raise UntracedArgumentsError
    elements: list[Scalar] = array.tolist()
    return elements
