"""A traced function must give the value, shape, type and exception that the original gives on floats."""

import copy
import math
import warnings

import numpy as np
import pytest
from scipy import linalg, special, stats

from hastings import RealSpace, _core, check_hastings_ratio
from hastings._tracing.arrays import convert_to_traced

NAMESPACE = {"copy": copy, "math": math, "np": np, "linalg": linalg, "special": special, "stats": stats}
ARGUMENTS = {
    "s": 0.75,
    "t": -1.5,
    "x": [0.5, -1.25, 2.0],
    "p": [0.25, 0.125, 0.625],
    "w": [math.nan, math.inf, -math.inf, 0.0, 1.5],
    "A": [[2, 0.5, 0.25], [0.5, 1, 0.125], [0.25, 0.125, 3]],
    "B": [[1, 2, 0], [0.5, -1, 3]],
}

# " | " separates cases, and "; " separates the statements of one.
TRACED_CASES = """
y = np.empty(3); y[:] = x; y | np.full(3, s) | np.zeros_like(x, dtype=int) | np.array([[s, 1], [0, t]], dtype=float)
y = np.asarray(x, dtype=float); y[0] = 1; x | y = np.array(x); y[0] = 1; x | y = x[1:]; y *= 2; x | np.asarray(x) is x
y = np.zeros(4); np.reshape(y, (2, 2))[0, 0] = s; y | y = np.eye(3); np.fill_diagonal(y, 2); y | x.astype(int)
y = np.zeros(4); np.ascontiguousarray(y[::2])[0] = s; y | y = np.zeros(3); np.cumsum(np.ones(3), out=y); y
np.float64(x)[0] = 1; x | y = np.zeros(3); np.float64(y)[0] = s; y
np.add.at(x, [0, 0], s); x | x[x < 0] *= -1; x | np.divide(x, p, out=np.zeros(3), where=x > 0) | 1 / np.zeros(3)[0]
~(x[0] > 0) | (x[0] > 0) + (x[2] > 0) | (s > 0) + (t < 0) | ~(x.sum() > 0) | x[0] - [1, 2] | x[0].astype(int)
isinstance(x[0], np.floating) | isinstance(s, float) | isinstance(s, np.floating) | x.dtype == float | x == None
np.where(x > 0, x, 0) | np.clip(w, 0, 1) | np.sort(B, axis=0) | np.argsort(x) | np.max(w) | np.median(x) | np.nanmax(w)
np.insert(x, 1, s) | np.delete(x, 1) | np.append(x, s) | np.roll(x, 1) | np.diff(x, prepend=0) | np.r_[0, s, x]
np.cumsum(x) | np.sum(x, where=x > 0) | np.cov(B) | np.cov(A, rowvar=False, ddof=0) | np.cov(x) | np.outer(x, p)
np.einsum("i,ij,j", x, A, x) | np.tensordot(A, x, 1) | x.dot(p) | B.mean(0) | x.var(ddof=1) | np.std(x) | np.triu(A)
np.average(x, weights=p) | np.isclose(w, w) | np.round(x, 1) | np.searchsorted([0, 1], x) | np.isin(x, [0.5])
np.nan_to_num(w) | np.nan_to_num(w, nan=-1, posinf=2) | np.isneginf(w) | np.interp(x, [0, 1, 1.5], [1, 3, 2])
np.fromiter((2 * v for v in x), float) | np.vectorize(math.exp)(x) | np.logaddexp.reduce([s, t]) | np.exp([s, t])
np.sign(w) | np.log(w) | np.sqrt(x) | np.tanh(w) | np.arcsinh(w) | np.cbrt(w) | np.logaddexp(w, w) | np.fmin(w, 0)
np.heaviside(w, 0.5) | np.degrees(x) | np.copysign(2, x) | np.ldexp(x, 2) | x % -1 | x % np.inf | x // np.inf | 2**x
np.linalg.norm(x, 3) | np.linalg.norm(B, axis=1) | np.linalg.solve([A, 2 * A], x) | np.linalg.solve(0 * A, x)
np.linalg.inv(np.stack([A, -A])) | np.linalg.det(A) | np.linalg.slogdet(-A) | np.linalg.matrix_power(A, -2)
np.linalg.cholesky(A + np.triu(A, 1)) | np.linalg.cholesky(A, upper=True) | np.linalg.cholesky(-A) | np.linalg.inv(B)
linalg.solve(A + np.triu(A, 1) / 2, x, assume_a="pos") | linalg.solve(np.triu(A), x, transposed=True) | linalg.inv(A)
linalg.cholesky(A) | linalg.cho_factor(A, lower=True) | linalg.cho_solve(linalg.cho_factor(A), x) | linalg.det(A)
linalg.solve_triangular(A, x, "T", True, True) | linalg.norm(x) | np.linalg.inv([[3, 1], [1, 2]]) | np.ones(3) / 3
math.log(t) | math.log(s, 2) | math.log(3) | math.pow(t, 0.5) | math.floor(w[1]) | math.fsum(w[1:3]) | math.dist(x, p)
math.isclose(s, s + 0.01, abs_tol=0.1) | math.remainder(t, 1.25) | math.modf(t) | math.gamma(t) | math.exp(x)
special.gammaln(p) | special.loggamma(x) | special.betaln(p, 2) | special.logsumexp(w[2:]) | special.logsumexp(x, b=p)
special.expit(w) | special.logit(w) | special.log_ndtr(w) | special.xlogy(w, w) | special.softmax(B, 1)
special.entr(w) | special.log_softmax(x) | special.binom(s + 3, 2) | special.poch(s, 0.5)
special.erfcx(x) | special.exprel(w)
min(x) | round(t) | round(s, 1) | int(t) | float(x[0]) | sorted(x) | divmod(2, s) | copy.deepcopy(x) | f"{s:.2f}" != ""
stats.norm.logpdf(w, s, 2) | stats.norm.pdf(x, 0, x) | stats.norm.logsf(x, loc=s) | stats.norm(s, 2).logcdf([[s], [t]])
stats.lognorm.logpdf(w, s) | stats.expon.logpdf(w, scale=s) | stats.gamma.logpdf(x, s, scale=2) | stats.chi2.pdf(x, 3)
stats.invgamma.logpdf(w, 2) | stats.beta.logpdf(x, 2, s) | stats.t.logpdf(x, 3, s, 2) | stats.cauchy.logpdf(x, s, 2)
stats.uniform.logpdf(x, t, 2) | stats.truncnorm.logpdf(x, -1, s) | stats.truncnorm.cdf(x, -1, np.inf)
stats.expon.ppf(p, scale=s)
stats.halfnorm.logpdf(w) | stats.laplace.logpdf(x, s) | stats.logistic.sf(x) | stats.weibull_min.logpdf(x, 2)
stats.poisson.logpmf([-1, 0, 2, 2.5], s) | stats.poisson.cdf(2, s) | stats.binom.sf(1, 4, s) | stats.bernoulli.pmf(1, s)
stats.multivariate_normal.logpdf(x, p, A) | stats.multivariate_normal.pdf(B, cov=A) | stats.multivariate_normal.pdf(x)
stats.multivariate_t.logpdf(B, p, np.eye(3) + 0.5, s) | stats.multivariate_t(t, 2, df=3).pdf(x)
stats.multivariate_normal(p, p).logpdf(x) | stats.dirichlet.logpdf(p, [1, 2, s]) | stats.dirichlet(p).pdf(p[:2])
"""

# On an object array, each would silently give another result.
REJECTED_CASES = """
np.sort(w) | w.argmax() | np.searchsorted([0, 1], w) | special.softmax(w[1:]) | np.copysign(1, -w[3])
"""


class EvaluationFinished(BaseException):
    """Carries a result out of the check, which restores every variable that a step assigns."""


def split_cases(text):
    return [case for line in text.strip().splitlines() for case in line.split(" | ")]


def compile_case(case):
    *statements, expression = case.split("; ")
    namespace = dict(NAMESPACE)
    source = f"def evaluate({', '.join(ARGUMENTS)}): {'; '.join([*statements, f'return {expression}'])}"
    exec(compile(source, "case.py", "exec"), namespace)
    return namespace["evaluate"]


def describe_result(value):
    """Returns the types and shapes in `value`, and its numbers."""
    if isinstance(value, list | tuple):
        parts = [describe_result(item) for item in value]
        return [structure for structure, _ in parts], [number for _, numbers in parts for number in numbers]
    array = np.asarray(value)
    # During a trace, `float` has a stand-in that keeps a symbolic scalar.
    numbers = [element.__float__() for element in array.ravel().tolist()]
    return (isinstance(value, np.ndarray), array.dtype.kind, array.shape), numbers


def evaluate_case(function, convert):
    try:
        return describe_result(function(*(convert(value) for value in ARGUMENTS.values())))
    except (ArithmeticError, TypeError, ValueError) as error:
        return type(error).__name__, []


def trace_case(function):
    """Returns the result on symbolic constants, and whether a proof is still possible."""

    def run_step(_state, _rng):
        result = evaluate_case(
            function, lambda value: convert_to_traced(value) if isinstance(value, list) else _core.Symbolic(value)
        )
        raise EvaluationFinished(result, _core.is_symbolic() and _core.is_tracing())

    with pytest.raises(EvaluationFinished) as finish:
        check_hastings_ratio(run_step, RealSpace())
    return finish.value.args


@pytest.mark.parametrize("case", split_cases(TRACED_CASES))
def test_traced_result_equals_that_on_floats(case):
    function = compile_case(case)
    with warnings.catch_warnings(action="ignore"):
        expected = evaluate_case(function, lambda value: np.array(value, float) if isinstance(value, list) else value)
        (structure, numbers), is_tracing = trace_case(function)
    assert is_tracing
    assert structure == expected[0]
    np.testing.assert_allclose(numbers, expected[1], rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("case", split_cases(REJECTED_CASES))
def test_function_that_would_differ_prevents_a_proof(case):
    def run_step(state, _rng):
        function(**{**ARGUMENTS, "w": convert_to_traced(ARGUMENTS["w"]) + np.array([0, 0, 0, 0, 1]) * state})
        raise EvaluationFinished(_core.is_tracing())

    function = compile_case(case)
    with pytest.raises(EvaluationFinished, match="False"):
        check_hastings_ratio(run_step, RealSpace())
