"""The univariate distributions of scipy.stats on symbolic scalars, through the engine's laws or SciPy's hooks."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from hastings import _core
from hastings._core import Distribution, Symbolic
from hastings._tracing.arrays import UntracedArgumentsError, contains_symbolic, convert_to_traced, make_traced_array
from hastings._tracing.generators import TracedGenerator

# An rv_continuous or an rv_discrete. SciPy is optional, and its hooks have no types.
Family: TypeAlias = Any

# The law for loc = 0 and scale = 1 as a function of the shape parameters, keyed by the name of SciPy's class.
_STANDARD_LAWS: dict[str, Callable[..., tuple[Distribution, tuple[object, ...]]]] = {
    "norm_gen": lambda: (Distribution.normal, (0, 1)),
    "lognorm_gen": lambda s: (Distribution.lognormal, (0, s)),
    "truncnorm_gen": lambda a, b: (Distribution.truncated_normal, (0, 1, a, b)),
    "halfnorm_gen": lambda: (Distribution.truncated_normal, (0, 1, 0, math.inf)),
    "expon_gen": lambda: (Distribution.exponential, (1,)),
    "gamma_gen": lambda a: (Distribution.gamma, (a, 1)),
    "chi2_gen": lambda df: (Distribution.gamma, (df / 2, 2)),
    "beta_gen": lambda a, b: (Distribution.beta, (a, b)),
    "t_gen": lambda df: (Distribution.student_t, (df,)),
    "cauchy_gen": lambda: (Distribution.cauchy, (0, 1)),
    "uniform_gen": lambda: (Distribution.uniform, (0, 1)),
}

# SciPy draws these by inversion or by a helper function that is not traced.
_STANDARD_DRAWS: dict[str, Callable[..., object]] = {
    "invgamma_gen": lambda generator, size, a: 1 / generator.standard_gamma(a, size),
    "halfcauchy_gen": lambda generator, size: abs(generator.standard_cauchy(size)),
    "randint_gen": lambda generator, size, low, high: generator.integers(low, high, size),
    "geom_gen": lambda generator, size, p: generator.geometric(p, size),
}

# A rounded value of these would not cancel the exact probability of a draw.
_EXACT_CONSTANT_FAMILIES = frozenset({"norm_gen", "poisson_gen", "binom_gen", "bernoulli_gen", "geom_gen"})
_MAX_EXACT_CONSTANT_COUNT = 64
_MAX_SUMMAND_COUNT = 200


def _is_discrete(family: Family) -> bool:
    return hasattr(family, "logpmf")


def _call_hook(hook: Callable[..., object], *arguments: Symbolic) -> Symbolic:
    """SciPy passes one-dimensional arrays."""
    return Symbolic(np.asarray(hook(*(make_traced_array([argument], (1,)) for argument in arguments))).item())


def _compute_log_density(family: Family, x: Symbolic, *shapes: Symbolic) -> Symbolic:
    lower, upper = family._get_support(*shapes)
    if not family._support_mask(x, *shapes) or (_is_discrete(family) and not family._nonzero(x, *shapes)):
        return Symbolic(-math.inf)
    if (get_law := _STANDARD_LAWS.get(type(family).__name__)) and lower < x < upper:
        return _core.compute_law_log_density(*get_law(*shapes), [x])
    return _call_hook(family._logpmf if _is_discrete(family) else family._logpdf, x, *shapes)


def _compute_cdf(family: Family, x: Symbolic, *shapes: Symbolic) -> Symbolic:
    lower, upper = family._get_support(*shapes)
    if x >= upper:
        return Symbolic(1)
    if x < lower or (x == lower and not _is_discrete(family)):
        return Symbolic(0)
    if _is_discrete(family):
        if not x - lower < _MAX_SUMMAND_COUNT:
            raise UntracedArgumentsError
        values = map(Symbolic, range(math.ceil(lower), math.floor(x) + 1))
        return sum((_compute_log_density(family, value, *shapes).exp() for value in values), Symbolic(0))
    if type(family).__name__ == "truncnorm_gen":
        return (x.ndtr() - shapes[0].ndtr()) / (shapes[1].ndtr() - shapes[0].ndtr())
    return _call_hook(family._cdf, x, *shapes)


def _evaluate_element(
    family: Family, name: str, x: Symbolic, loc: Symbolic, scale: Symbolic, *shapes: Symbolic
) -> Symbolic:
    if name == "ppf":
        if not (0 < x < 1 and scale > 0 and family._argcheck(*shapes)) or _is_discrete(family):
            raise UntracedArgumentsError
        return loc + scale * _call_hook(family._ppf, x, *shapes)
    if x.isnan() or not (scale > 0 and family._argcheck(*shapes)) or (score := (x - loc) / scale).isnan():
        return Symbolic(math.nan)
    if name.endswith(("pdf", "pmf")):
        log_density = _compute_log_density(family, score, *shapes) - scale.log()
        return log_density if name.startswith("log") else log_density.exp()
    cdf = _compute_cdf(family, score, *shapes)
    probability = cdf if name.endswith("cdf") else 1 - cdf
    return probability.log() if name.startswith("log") else probability


def evaluate_univariate(family: Family, name: str, /, *arguments: object, **options: object) -> object:
    """Stands for the method `name`: pdf, pmf, cdf, sf, the logarithm of one of them, or ppf."""
    point_name = "q" if name == "ppf" else "k" if _is_discrete(family) else "x"
    points, *parameters = (options.pop(point_name), *arguments) if point_name in options else arguments
    shapes, loc, scale = family._parse_args(*parameters, **options)
    operands = (points, loc, scale, *shapes)
    elements = np.broadcast(*(np.asarray(operand) for operand in operands))
    is_exact = (
        name != "ppf"
        and type(family).__name__ in _EXACT_CONSTANT_FAMILIES
        and elements.size <= _MAX_EXACT_CONSTANT_COUNT
    )
    if not is_exact and not contains_symbolic(operands):
        return NotImplemented
    values = [_evaluate_element(family, name, *map(Symbolic, element)) for element in elements]
    return make_traced_array(values, elements.shape)[()]


def draw_univariate(family: Family, generator: TracedGenerator, /, *arguments: object, **options: object) -> object:
    """Stands for `rvs`, on both scalar types."""
    shapes, loc, scale, size = family._parse_args_rvs(*arguments, **options)
    if not (np.all(family._argcheck(*shapes)) and np.all(scale > 0)):
        raise UntracedArgumentsError
    shapes = [convert_to_traced(shape) if contains_symbolic(shape) else shape for shape in shapes]
    name = type(family).__name__
    if name in _STANDARD_LAWS:
        values = generator.draw_law(*_STANDARD_LAWS[name](*shapes), size)
    elif name in _STANDARD_DRAWS:
        values = _STANDARD_DRAWS[name](generator, size, *shapes)
    else:
        values = family._rvs(*shapes, size=size, random_state=generator)
    values = values * scale + loc
    if not _is_discrete(family):
        return values
    return values.astype(np.int64) if size else int(values)
