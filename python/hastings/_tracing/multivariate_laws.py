"""The multivariate normal, t and Dirichlet distributions of scipy.stats, with its conventions for shapes."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hastings import _core
from hastings._core import Distribution, Symbolic
from hastings._tracing.arrays import Scalar, UntracedArgumentsError, contains_symbolic, convert_to_traced
from hastings._tracing.draws import Size, draw_rows, make_exact
from hastings._tracing.generators import TracedGenerator
from hastings._tracing.linalg import factor_ldl

# SciPy treats a covariance as singular if the ratio of its eigenvalues is above about 4.5e9.
_MAX_CONDITION_NUMBER = 1e9


def _read_normal_parameters(mean: ArrayLike | None, cov: ArrayLike | None) -> tuple[NDArray[Any], NDArray[Any]]:
    matrix = np.asarray(1 if cov is None else getattr(cov, "covariance", cov))
    means = np.zeros(len(matrix) if matrix.ndim > 1 else 1) if mean is None else np.asarray(mean)
    if means.size == 1:
        return means.reshape(1), matrix.reshape(1, 1)
    if matrix.ndim < 2:
        matrix = np.diag(np.full(means.size, matrix) if matrix.ndim == 0 else matrix)
    if means.ndim != 1 or matrix.shape != (means.size, means.size):
        raise UntracedArgumentsError
    return means, matrix


def _compute_elliptical_log_density(
    x: ArrayLike,
    means: NDArray[Any],
    matrix: NDArray[Any],
    allow_singular: bool,
    compute_term: Callable[[Symbolic, list[Symbolic]], Symbolic],
) -> object:
    """With matrix = L D L^T, the scores D^-1/2 L^-1 (x - means) have a spherical law.

    `compute_term` gives the log density of a score, given the earlier ones.
    """
    may_be_singular = (
        allow_singular
        if contains_symbolic(matrix)
        else np.linalg.cond(matrix.astype(np.float64)) > _MAX_CONDITION_NUMBER
    )
    factors = factor_ldl(matrix)
    if factors is None or may_be_singular or 0 in factors[1]:
        raise UntracedArgumentsError
    points = convert_to_traced(x)
    deviations = (points.reshape(-1, 1) if points.ndim < 2 and means.size == 1 else points) - means

    def compute_log_density(deviation: list[Symbolic]) -> Symbolic:
        noise: list[Symbolic] = []
        scores: list[Symbolic] = []
        log_density = Symbolic(0)
        for value, row, variance in zip(deviation, *factors, strict=True):
            noise.append(value - sum(map(operator.mul, row, noise)))
            scale = Symbolic(variance).sqrt()
            log_density += compute_term(noise[-1] / scale, scores) - scale.log()
            scores.append(noise[-1] / scale)
        return log_density

    values = list(map(compute_log_density, deviations.reshape(-1, deviations.shape[-1]).tolist()))
    return convert_to_traced(values).reshape(deviations.shape[:-1]).squeeze()[()]


def compute_normal_log_density(
    x: ArrayLike, mean: ArrayLike | None = None, cov: ArrayLike | None = 1, allow_singular: bool = False
) -> object:
    """Stands for multivariate_normal.logpdf."""
    means, matrix = _read_normal_parameters(mean, cov)
    if not contains_symbolic((x, means, matrix)):
        return NotImplemented

    def compute_term(score: Symbolic, _earlier_scores: list[Symbolic]) -> Symbolic:
        return _core.compute_law_log_density(Distribution.normal, (0, 1), [score])

    return _compute_elliptical_log_density(x, means, matrix, allow_singular, compute_term)


def draw_normal(
    generator: TracedGenerator, /, mean: ArrayLike | None = None, cov: ArrayLike | None = 1, size: Size = 1
) -> object:
    """Stands for multivariate_normal.rvs, which keeps axes of length 1 only for a Covariance object."""
    values = generator.multivariate_normal(*_read_normal_parameters(mean, cov), size)
    return values if hasattr(cov, "covariance") else values.squeeze()[()]


def _compute_conditional_t_law(df: Scalar, earlier_scores: Sequence[Scalar]) -> tuple[Scalar, Scalar]:
    """Each coordinate of a spherical t vector has a t law given the earlier ones. Returns its df and its scale."""
    if not 0 < df < math.inf:
        raise UntracedArgumentsError
    conditional_df = make_exact(df) + len(earlier_scores)
    return conditional_df, ((df + sum(score * score for score in earlier_scores)) / conditional_df) ** 0.5


def compute_t_log_density(
    x: ArrayLike, loc: ArrayLike | None = None, shape: ArrayLike | None = 1, df: Scalar = 1
) -> object:
    """Stands for multivariate_t.logpdf, which permits a singular `shape`."""
    means, matrix = _read_normal_parameters(loc, shape)
    if not contains_symbolic((x, means, matrix, df)):
        return NotImplemented

    def compute_term(score: Symbolic, earlier_scores: list[Symbolic]) -> Symbolic:
        conditional_df, scale = _compute_conditional_t_law(df, earlier_scores)
        log_density = _core.compute_law_log_density(Distribution.student_t, (conditional_df,), [score / scale])
        return log_density - Symbolic(scale).log()

    return _compute_elliptical_log_density(x, means, matrix, True, compute_term)


def draw_t(
    generator: TracedGenerator,
    /,
    loc: ArrayLike | None = None,
    shape: ArrayLike | None = 1,
    df: Scalar = 1,
    size: Size = 1,
) -> object:
    """Stands for multivariate_t.rvs. The result determines these draws, unlike a normal vector and a chi-square."""
    means, matrix = _read_normal_parameters(loc, shape)
    factors = factor_ldl(matrix)
    if factors is None or size is None:
        raise UntracedArgumentsError

    def draw_row() -> list[Scalar]:
        scores: list[Scalar] = []
        for _ in means:
            conditional_df, scale = _compute_conditional_t_law(df, scores)
            scores.append(scale * generator.draw_law(Distribution.student_t, (conditional_df,), None))
        noise = [score * make_exact(variance) ** 0.5 for score, variance in zip(scores, factors[1], strict=True)]
        return [mean + sum(map(operator.mul, row, noise)) for mean, row in zip(means.tolist(), factors[0], strict=True)]

    return draw_rows(draw_row, len(means), size, float).squeeze()[()]


def compute_dirichlet_log_density(x: ArrayLike, alpha: ArrayLike) -> object:
    """SciPy raises ValueError outside the simplex, and accepts a point without its last coordinate."""
    if not contains_symbolic((x, alpha)):
        return NotImplemented
    if np.ndim(x) != 1 or np.ndim(alpha) != 1:
        raise UntracedArgumentsError
    point, concentrations = convert_to_traced(x).tolist(), convert_to_traced(alpha).tolist()
    if len(point) + 1 == len(concentrations):
        point.append(1 - sum(point))
    if len(point) != len(concentrations) or not (all(value > 0 for value in point) and abs(sum(point) - 1) < 1e-9):
        raise UntracedArgumentsError
    return _core.compute_law_log_density(Distribution.dirichlet, concentrations, point)


def draw_dirichlet(generator: TracedGenerator, /, alpha: ArrayLike, size: Size = 1) -> object:
    """Stands for dirichlet.rvs."""
    return generator.dirichlet(np.asarray(alpha), size)
