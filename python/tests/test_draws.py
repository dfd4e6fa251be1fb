"""Each traced draw must have the law, shape, dtype and parameter names of the library's own."""

import inspect
import random

import numpy as np
import pytest
from scipy import stats

from hastings import RealSpace, _core, check_hastings_ratio
from hastings._tracing.draws import Draws
from hastings._tracing.generators import CombinedGenerator

SAMPLE_SIZE = 2_000
MIN_P_VALUE = 1e-5
COVARIANCE = [[1, 0.8], [0.8, 2]]

# The method, and its arguments before `size`.
NUMPY_DRAWS = [
    ("uniform", (-1, 3)),
    ("normal", (1, 2)),
    ("lognormal", (1, 0.5)),
    ("exponential", (3,)),
    ("gamma", (2, 3)),
    ("beta", (2, 5)),
    ("standard_t", (1.5,)),
    ("standard_cauchy", ()),
    ("random", ()),
    ("standard_normal", ()),
    ("standard_exponential", ()),
    ("standard_gamma", (0.5,)),
    ("chisquare", (3,)),
    ("random_sample", ()),
    ("laplace", (1, 2)),
    ("logistic", (1, 2)),
    ("gumbel", (1, 2)),
    ("rayleigh", (3,)),
    ("weibull", (2.5,)),
    ("pareto", (3,)),
    ("triangular", (-1, 0, 3)),
    ("f", (2, 9)),
    ("power", (3,)),
    ("dirichlet", ([1, 2, 4],)),
    ("multivariate_normal", ([1, -1], COVARIANCE)),
    ("integers", (-1, 3)),
    ("randint", (-1, 3)),
    ("poisson", (2.5,)),
    ("binomial", (1, 0.3)),
    ("binomial", (5, 0.3)),
    ("geometric", (0.4,)),
    ("multinomial", (3, [0.2, 0.3, 0.5])),
    ("multinomial", (3, [0.2, 0.3, 0.1])),
    ("choice", ([1.5, 2, 7],)),
]

# Each expression makes one draw.
NUMPY_EXPRESSIONS = [
    "rng.rand(2, 1)",
    "rng.randn(2)",
    "rng.integers(1, 3, endpoint=True)",
    "rng.normal([[0], [5]], [1, 3])",
    "rng.choice(4, 2, replace=False)",
    "rng.choice(3, 2, replace=False, p=[0.7, 0.2, 0.1])",
    "rng.permutation([1.0, 2.0, 5.0])",
    "random.choices([1, 2, 5], [1, 2, 5])",
    "random.triangular(0, 4, 1)",
    "random.expovariate(3)",
    "random.gammavariate(2, 3)",
]
SCIPY_EXPRESSIONS = [
    "truncnorm(-1, 2, 1, 3)",
    "invgamma(3, scale=2)",
    "halfnorm(1, 2)",
    "halfcauchy()",
    "chi2(3)",
    "lognorm(0.5, scale=2)",
    "laplace(1, 2)",
    "geom(0.5, loc=-1)",
    "randint(1, 4)",
    "multivariate_normal([1, -1], COVARIANCE)",
    "multivariate_t([1, -1], COVARIANCE, 0.7)",
    "dirichlet([1, 2, 3])",
]


class SamplingFinished(BaseException):
    """Carries a sample out of the check."""


def draw_through_engine(draw):
    """Returns `draw(rng, stats, random)` from the first replay on floats, which makes the engine's draws."""

    def run_step(state, rng):
        # The check replaces the variables that a traced function names.
        libraries = stats, random
        if _core.is_symbolic():
            return state, 0
        raise SamplingFinished(draw(rng, *libraries))

    with pytest.raises(SamplingFinished) as finish:
        check_hastings_ratio(run_step, RealSpace())
    return finish.value.args[0]


def get_numpy_method(name):
    return getattr(np.random.default_rng(1), name, None) or getattr(np.random.RandomState(1), name)


def assert_same_law(sample, expected):
    assert (sample.shape, sample.dtype) == (expected.shape, expected.dtype)
    columns = [values.reshape(len(values), -1) for values in (sample, expected)]
    for weights in (*np.eye(columns[0].shape[1]), np.arange(columns[0].shape[1]) + 1):
        assert stats.ks_2samp(columns[0] @ weights, columns[1] @ weights, method="asymp").pvalue > MIN_P_VALUE


@pytest.mark.parametrize(("name", "arguments"), NUMPY_DRAWS)
def test_method_has_the_law_of_numpy(name, arguments):
    def draw(rng, *_):
        return getattr(rng, name)(*arguments, SAMPLE_SIZE), getattr(rng, name)(*arguments)

    sample, single = draw_through_engine(draw)
    assert_same_law(sample, get_numpy_method(name)(*arguments, SAMPLE_SIZE))
    expected = get_numpy_method(name)(*arguments)
    assert (np.shape(single), np.asarray(single).dtype) == (np.shape(expected), np.asarray(expected).dtype)


@pytest.mark.parametrize(
    "name", [name for name in vars(Draws) if hasattr(np.random.Generator, name) and name[0] != "_"]
)
def test_method_has_the_parameters_of_numpy(name):
    def list_parameters(method):
        return [(key, value.default) for key, value in inspect.signature(method).parameters.items()]

    parameters = list_parameters(getattr(Draws, name))
    assert parameters == list_parameters(getattr(np.random.Generator, name))[: len(parameters)]


@pytest.mark.parametrize(
    "expression",
    [f"[{expression} for _ in range(SAMPLE_SIZE)]" for expression in NUMPY_EXPRESSIONS]
    + [f"stats.{expression}.rvs(SAMPLE_SIZE, rng)" for expression in SCIPY_EXPRESSIONS],
)
def test_expression_has_the_law_of_the_library(expression):
    def draw(*sources):
        names = dict(zip(("rng", "stats", "random"), sources, strict=True))
        return np.array(eval(expression, globals() | names))

    expected = draw(CombinedGenerator(np.random.MT19937(1)), stats, random.Random(1))
    assert_same_law(draw_through_engine(draw), expected)
