"""Proofs and counterexamples for moves that use the traced libraries in their usual ways."""

import copy
import functools
import math
import random
import subprocess
import sys

import numpy as np
import pytest
from scipy import linalg, special, stats
from scipy.stats import multivariate_normal, norm

from hastings import (
    IntegerSpace,
    Parameter,
    RealSpace,
    SimplexSpace,
    Target,
    check_detailed_balance,
    check_hastings_ratio,
)

DATA = np.random.default_rng(1).normal(size=(12, 2))
COVARIANCE = np.cov(DATA.T)
MEAN = np.array([0.5, -1])
SCALE = Parameter("scale", lower=0)
COMPONENTS = (norm(0, 1), norm(1, 2))
FROZEN_T = stats.multivariate_t(MEAN, COVARIANCE, df=3)
OWN_GAMMA = stats.gamma(2, scale=3)
OWN_GAMMA.random_state = np.random.default_rng(1)
compute_normal_log_density = norm.logpdf
compute_wide_log_density = functools.partial(norm.logpdf, scale=2)

# The space, and the proposal's distribution as a function of the state.
DISTRIBUTIONS = {
    "norm": (RealSpace(), lambda x: norm(x / 2, SCALE)),
    "lognorm": (RealSpace(lower=0), lambda x: stats.lognorm(0.3, scale=x)),
    "gamma": (RealSpace(lower=0), lambda x: stats.gamma(a=4 * x, scale=0.25)),
    "invgamma": (RealSpace(lower=0), lambda x: stats.invgamma(3, scale=x)),
    "beta": (RealSpace(lower=0, upper=1), lambda x: stats.beta(4 * x, 4 * (1 - x))),
    "t": (RealSpace(), lambda x: stats.t(3, x / 2)),
    "laplace": (RealSpace(), lambda x: stats.laplace(x / 2)),
    "truncnorm": (RealSpace(lower=0), lambda x: stats.truncnorm(-2 * x, np.inf, x, 0.5)),
    "multivariate_normal": (RealSpace(2), lambda x: multivariate_normal(x / 2, COVARIANCE)),
    "multivariate_t": (RealSpace(2), lambda x: stats.multivariate_t(x / 2, COVARIANCE, df=4)),
    "frozen_multivariate_t": (RealSpace(2), lambda _: FROZEN_T),
    "global_seed": (RealSpace(2), lambda x: multivariate_normal(x / 2, seed=np.random)),
    "copy": (RealSpace(), lambda _: copy.copy(COMPONENTS[1])),
    "binom": (IntegerSpace(0, 3), lambda k: stats.binom(3, (k + 1) / 8)),
    "frozen_in_tuple": (RealSpace(), lambda _: COMPONENTS[1]),
    "own_generator": (RealSpace(lower=0), lambda _: OWN_GAMMA),
}


def propose_in_copy_of_global(x, rng):
    y = MEAN.copy()
    y += rng.normal(size=2)
    return y, np.sum((y - MEAN) ** 2 - (x - MEAN) ** 2) / 2


def propose_with_captured_methods(x, rng):
    y = norm.rvs(x / 2, 2, random_state=rng)
    return y, compute_normal_log_density(x, y / 2, 2) - compute_wide_log_density(y, x / 2)


def propose_with_cholesky_factor(x, rng):
    factor = linalg.cholesky(COVARIANCE, lower=True)
    y = x / 2 + factor @ rng.normal(size=2)
    precision = np.linalg.inv(COVARIANCE)
    return y, ((y - x / 2) @ precision @ (y - x / 2) - (x - y / 2) @ precision @ (x - y / 2)) / 2


def propose_with_negated_comparison(x, rng):
    y = x * np.exp(rng.normal(size=2))
    return y, math.nan if ~(y[0] > 0) else np.log(y / x).sum()


def propose_with_dirichlet(x, rng):
    y = stats.dirichlet.rvs(10 * x, random_state=rng)[0]
    return y, stats.dirichlet.logpdf(x, 10 * y) - stats.dirichlet(10 * x).logpdf(y)


def propose_with_positional_generator(x, rng):
    y = multivariate_normal.rvs(x / 2, 1, 1, rng)
    return y, multivariate_normal.logpdf(x, y / 2) - multivariate_normal.logpdf(y, x / 2)


def propose_with_poisson(k, rng):
    def compute_log_probability(count, mean):
        return count * math.log(mean) - mean - special.gammaln(count + 1)

    proposed = rng.poisson(k + 1)
    return proposed, compute_log_probability(k, proposed + 1) - compute_log_probability(proposed, k + 1)


def propose_with_standard_library(k, _rng):
    (proposed,) = random.choices(range(4), weights=[1, 2, 3, 4])
    return proposed, math.log((k + 1) / (proposed + 1))


PROPOSALS = [
    (propose_in_copy_of_global, RealSpace(2)),
    (propose_with_captured_methods, RealSpace()),
    (propose_with_cholesky_factor, RealSpace(2)),
    (propose_with_negated_comparison, RealSpace(2, lower=0)),
    (propose_with_dirichlet, SimplexSpace(3)),
    (propose_with_positional_generator, RealSpace(2)),
    (propose_with_poisson, IntegerSpace(0, 6)),
    (propose_with_standard_library, IntegerSpace(0, 3)),
]


def assert_only_correct_ratio_is_proved(propose, space):
    def propose_with_half_ratio(state, rng):
        proposed, log_ratio = propose(state, rng)
        return proposed, log_ratio / 2

    for function, expected_outcome in ((propose, "holds"), (propose_with_half_ratio, "fails")):
        verdict = check_hastings_ratio(function, space, draw_count=1)
        assert verdict.outcome == expected_outcome, verdict
        assert verdict.evidence != "statistical", verdict


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_ratio_of_scipy_densities_is_decided(name):
    space, make_distribution = DISTRIBUTIONS[name]

    def propose(x, _rng):
        y = make_distribution(x).rvs()
        method_name = "logpmf" if isinstance(space, IntegerSpace) else "logpdf"
        return y, getattr(make_distribution(y), method_name)(x) - getattr(make_distribution(x), method_name)(y)

    assert_only_correct_ratio_is_proved(propose, space)


@pytest.mark.parametrize(("propose", "space"), PROPOSALS)
def test_idiom_is_decided(propose, space):
    assert_only_correct_ratio_is_proved(propose, space)


def test_conjugate_update_with_statistics_of_data_is_proved():
    def run_step(_precision, rng):
        return rng.gamma(DATA.size / 2 + 1, 2 / np.sum(DATA**2))

    target = Target(RealSpace(lower=0), lambda precision: np.sum(np.log(precision) - precision * DATA * DATA) / 2)
    verdict = check_detailed_balance(run_step, target, draw_count=1)
    assert (verdict.outcome, verdict.evidence) == ("holds", "exact"), verdict


@pytest.mark.parametrize(
    "draw_increment",
    [
        lambda rng: np.arctan(rng.normal()),
        lambda rng: norm.ppf(rng.random()),
        lambda rng: rng.vonmises(0, 1),
        lambda rng: np.linalg.eigvalsh([[rng.normal()]])[0],
        lambda rng: (rng.normal() * (1 + 1j)).real,
    ],
)
def test_untraced_call_is_located(draw_increment):
    verdict = check_hastings_ratio(lambda x, rng: (x + draw_increment(rng), 0), RealSpace(), draw_count=1)
    assert f"test_idioms.py:{draw_increment.__code__.co_firstlineno}:" in repr(verdict)


def draw_with_changed_keyword():
    distribution = norm(loc=0)
    distribution.kwds["loc"] = 0.5
    return distribution.rvs()


def draw_with_seeded_family():
    distribution = norm()
    distribution.dist.random_state = np.random.default_rng(1)
    return distribution.rvs()


@pytest.mark.parametrize(
    "draw_increment",
    [
        lambda: norm.rvs(random_state=np.random.default_rng(1)),
        lambda: COMPONENTS[0].rvs(random_state=np.random.default_rng(1)),
        lambda: multivariate_normal(0, 1, seed=np.random.default_rng(1)).rvs(),
        lambda: norm.random_state.seed(1) or norm.rvs(),
        lambda: norm().random_state.seed(1) or norm.rvs(),
        lambda: norm.rvs() + isinstance(COMPONENTS[0], stats.distributions.rv_frozen),
        draw_with_changed_keyword,
        draw_with_seeded_family,
    ],
)
def test_asymmetric_increment_from_scipy_is_not_proved(draw_increment):
    verdict = check_hastings_ratio(lambda x, _rng: (x + draw_increment(), 0), RealSpace(), draw_count=1)
    assert verdict.outcome != "holds", verdict


def test_last_multinomial_outcome_has_the_remaining_probability():
    def propose(k, rng):
        return k + (-1, 1, 1)[rng.multinomial(1, [0.5 - 4e-9, 0.5 - 4e-9, 0]).argmax()], 0

    assert check_hastings_ratio(propose, IntegerSpace(0, 2), draw_count=1).outcome != "holds"


def test_import_does_not_load_scipy():
    subprocess.run([sys.executable, "-c", "import sys, hastings; assert 'scipy' not in sys.modules"], check=True)
