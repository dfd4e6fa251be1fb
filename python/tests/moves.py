"""Standard moves with their correct and faulty variants, for the tests and for the benchmark of proofs.

Each function takes `(state, rng, variant, model)`. `MOVES` lists them with the evidence that a check must reach.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammaln, ndtr

from hastings import (
    IntegerSpace,
    Parameter,
    RealSpace,
    SimplexSpace,
    Target,
    UnionSpace,
    UnknownFunction,
    check_detailed_balance,
    check_hastings_ratio,
    check_invariance,
)

# The acceptable values of Verdict.evidence.
EXACT = ("exact",)
CERTIFIED = ("exact", "tolerance")
ANY_EVIDENCE = ("exact", "tolerance", "statistical")

SCALE = Parameter("scale", lower=0)
FRACTION = Parameter("fraction", lower=0, upper=1)
UNKNOWN_FUNCTION = UnknownFunction("f")


@dataclass(frozen=True)
class Model:
    """What a move reads besides its state. It is symbolic in a check, and concrete in a simulation."""

    log_density: Callable
    gradient: Callable
    scale: object = SCALE
    fraction: object = FRACTION
    function: Callable = UNKNOWN_FUNCTION


@dataclass(frozen=True)
class Move:
    """`check` holds with `holds_evidence` on a correct variant, and fails with `fails_evidence` on a faulty one."""

    function: Callable
    check: Callable
    target: Target
    correct_variants: list = field(default_factory=lambda: [None])
    faulty_variants: list = field(default_factory=list)
    holds_evidence: tuple = EXACT
    fails_evidence: tuple = CERTIFIED

    def make_step(self, variant, model=None):
        """Returns a function of `(state, rng)`. The default `model` is symbolic."""
        function, model = self.function, model or Model(self.target.log_density, self.target.gradient)
        return lambda state, rng: function(state, rng, variant, model)

    def check_variant(self, variant, **options):
        return self.check(self.make_step(variant), self.target, **options)


def propose_gaussian_walk(x, rng, _, model):
    return x + model.scale * rng.standard_normal(3), 0


def propose_fixed_scale_walk(x, rng, *_):
    return x + 0.5 * rng.standard_normal(len(x)), 0


def propose_asymmetric_increment(x, rng, coefficient, _):
    increment = rng.normal(0.25, 1)
    return x + increment, coefficient * increment


def propose_log_normal_walk(x, rng, power, _):
    y = x * np.exp(rng.normal(0, 0.5))
    return y, power * np.log(y / x)


def propose_logit_walk(p, rng, compute_log_derivative, _):
    q = 1 / (1 + np.exp(-np.log(p / (1 - p)) - rng.normal()))
    return q, compute_log_derivative(q) - compute_log_derivative(p)


def propose_joint_scale(x, rng, exponent, _):
    c = rng.uniform(0.5, 2)
    return c * x, exponent * np.log(c)


def propose_state_dependent_variance(x, rng, has_normalizer, _):
    def compute_log_q(a, b):
        return -((b - a) ** 2) / (2 * (1 + a * a)) - has_normalizer * np.log(1 + a * a) / 2

    y = rng.normal(x, np.sqrt(1 + x * x))
    return y, compute_log_q(y, x) - compute_log_q(x, y)


def propose_gamma(x, rng, has_normalizer, _):
    def compute_log_q(a, b):
        return (4 * a - 1) * np.log(b) - 4 * b + has_normalizer * (4 * a * np.log(4.0) - gammaln(4 * a))

    y = rng.gamma(4 * x, 0.25)
    return y, compute_log_q(y, x) - compute_log_q(x, y)


def propose_by_rejection(x, rng, has_correction, _):
    while (y := rng.normal(x, 1)) <= 0:
        pass
    return y, has_correction * np.log(ndtr(x) / ndtr(y))


def propose_reflection(x, rng, mean, _):
    return abs(x + rng.normal(mean, 1)), 0


def propose_vector_reflection(x, rng, *_):
    return abs(x + rng.standard_normal(len(x))), 0


def propose_dirichlet(x, rng, has_normalizer, _):
    def compute_log_q(a, b):
        return np.sum(8 * a * np.log(b)) - has_normalizer * sum(gammaln(1 + 8 * part) for part in a)

    y = rng.dirichlet(1 + 8 * x)
    return y, compute_log_q(y, x) - compute_log_q(x, y)


def propose_simplex_exchange(x, rng, *_):
    source, destination = rng.choice(len(x), size=2, replace=False)
    delta = rng.uniform(0, 0.125)
    y = x.copy()
    y[source] -= delta
    y[destination] += delta
    return y, 0


def propose_from_prior(x, rng, sign, _):
    y = rng.beta(2, 2)
    return y, sign * np.log(y * (1 - y) / (x * (1 - x)))


def propose_birth_or_death(x, rng, constant, _):
    if len(x) == 1:
        u = rng.normal()
        return np.append(x, u), u * u / 2 + constant
    return x[:1], -x[1] * x[1] / 2 - constant


def propose_split_or_merge(h, rng, power, _):
    """Preserves the geometric mean."""

    def compute_log_jacobian(a, b):
        return power * np.log(a + b) - np.log(a * b) / 2

    if len(h) == 2:
        return np.array([np.sqrt(h[0] * h[1])]), -compute_log_jacobian(*h)
    u = rng.random()
    parts = np.array([h[0] * np.sqrt(u / (1 - u)), h[0] * np.sqrt((1 - u) / u)])
    return parts, compute_log_jacobian(*parts)


def propose_langevin(x, rng, is_gradient_stale, model):
    h = model.scale
    y = x + h * model.gradient(x) + np.sqrt(2 * h) * rng.standard_normal(3)
    forward = y - x - h * model.gradient(x)
    reverse = x - y - h * model.gradient(x if is_gradient_stale else y)
    return y, (forward @ forward - reverse @ reverse) / (4 * h)


def propose_leapfrog(x, rng, final_step_size, model):
    start = rng.standard_normal(10)
    p = start + 0.25 * model.gradient(x)
    for index in range(5):
        x = x + 0.5 * p
        p = p + (0.5 if index < 4 else final_step_size) * model.gradient(x)
    return x, (start @ start - p @ p) / 2


def run_metropolis_step(x, rng, is_accepted, model):
    y = x + rng.normal()
    return y if is_accepted(rng.random(), model.log_density(y) - model.log_density(x)) else x


def run_integer_walk(k, rng, has_correction, model):
    j = 1 if k == 0 else k + (1 if rng.random() < 0.5 else -1)
    factor = (1 + (j == 0)) / (1 + (k == 0)) if has_correction else 1
    return j if rng.random() < factor * np.exp(model.log_density(j) - model.log_density(k)) else k


def run_delayed_acceptance(x, rng, has_correction, model):
    y = x + rng.normal()
    surrogate_log_ratio = model.function(y) - model.function(x)
    if np.log(rng.random()) >= surrogate_log_ratio:
        return x
    log_ratio = model.log_density(y) - model.log_density(x) - has_correction * surrogate_log_ratio
    return y if np.log(rng.random()) < log_ratio else x


def run_crank_nicolson_step(x, rng, includes_prior, model):
    """`model.function` is the log likelihood."""
    compute_score = model.log_density if includes_prior else model.function
    y = np.sqrt(1 - model.fraction**2) * x + model.fraction * rng.standard_normal(2)
    return y if np.log(rng.random()) < compute_score(y) - compute_score(x) else x


def run_replica_exchange(x, rng, sign, model):
    """`model.function` is the energy."""
    return x[::-1] if np.log(rng.random()) < sign * 0.75 * (model.function(x[0]) - model.function(x[1])) else x


def run_gibbs_update(state, rng, compute_scale, _):
    return state[0], rng.gamma(2.5, compute_scale(1 + state[0] ** 2 / 2))


def run_cached_sweep(x, rng, updates_cache, model):
    log_current = model.log_density(x)
    for index in range(len(x)):
        y = x.copy()
        y[index] += rng.normal()
        log_proposed = model.log_density(y)
        if np.log(rng.random()) < log_proposed - log_current:
            x, log_current = y, log_proposed if updates_cache else log_current
    return x


def run_sweep(x, rng, _, model):
    for index in range(len(x)):
        y = x.copy()
        y[index] += rng.normal()
        if np.log(rng.random()) < model.log_density(y) - model.log_density(x):
            x = y
    return x


def run_multiple_try_step(x, rng, includes_current, model):
    candidates = x + rng.standard_normal(2)
    weights = np.exp([model.log_density(y) for y in candidates])
    y = candidates[rng.choice(2, p=weights / weights.sum())]
    references = [y + rng.normal(), x if includes_current else y + rng.normal()]
    return y if rng.random() < weights.sum() / sum(np.exp(model.log_density(z)) for z in references) else x


def run_elliptical_slice_step(x, rng, center, _):
    """The prior is N(1, 1) and the log likelihood is -x^2/2."""
    auxiliary, threshold = rng.normal(1, 1), -x * x / 2 - rng.exponential()
    angle = rng.uniform(0, 2 * np.pi)
    lower, upper = angle - 2 * np.pi, angle
    while True:
        y = center + (x - center) * np.cos(angle) + (auxiliary - center) * np.sin(angle)
        if -y * y / 2 > threshold:
            return y
        lower, upper = (angle, upper) if angle < 0 else (lower, angle)
        angle = rng.uniform(lower, upper)


REAL_LINE = Target(RealSpace())
HALF_LINE = Target(RealSpace(lower=0))
UNIT_INTERVAL = Target(RealSpace(lower=0, upper=1))

MOVES = {
    "gaussian_walk": Move(propose_gaussian_walk, check_hastings_ratio, Target(RealSpace(3))),
    "gaussian_walk_100": Move(propose_fixed_scale_walk, check_hastings_ratio, Target(RealSpace(100))),
    "asymmetric_increment": Move(propose_asymmetric_increment, check_hastings_ratio, REAL_LINE, [-0.5], [0]),
    "log_normal_walk": Move(propose_log_normal_walk, check_hastings_ratio, HALF_LINE, [1], [0, -1]),
    "logit_walk": Move(
        propose_logit_walk, check_hastings_ratio, UNIT_INTERVAL, [lambda p: np.log(p) + np.log1p(-p)], [np.log]
    ),
    "joint_scale": Move(propose_joint_scale, check_hastings_ratio, Target(RealSpace(3, lower=0)), [1], [3]),
    "state_dependent_variance": Move(propose_state_dependent_variance, check_hastings_ratio, REAL_LINE, [1], [0]),
    "gamma_proposal": Move(
        propose_gamma, check_hastings_ratio, Target(RealSpace(lower=0.25)), [1], [0], holds_evidence=CERTIFIED
    ),
    "rejection_loop": Move(propose_by_rejection, check_hastings_ratio, HALF_LINE, [1], [0], ANY_EVIDENCE, ANY_EVIDENCE),
    "reflection": Move(propose_reflection, check_hastings_ratio, HALF_LINE, [0], [0.5]),
    "reflection_20": Move(propose_vector_reflection, check_hastings_ratio, Target(RealSpace(20, lower=0))),
    "dirichlet_proposal": Move(propose_dirichlet, check_hastings_ratio, Target(SimplexSpace(3)), [1], [0]),
    "simplex_exchange_20": Move(propose_simplex_exchange, check_hastings_ratio, Target(SimplexSpace(20))),
    "proposal_from_prior": Move(propose_from_prior, check_hastings_ratio, UNIT_INTERVAL, [-1], [1]),
    "birth_and_death": Move(
        propose_birth_or_death,
        check_hastings_ratio,
        Target(UnionSpace(RealSpace(1), RealSpace(2))),
        correct_variants=[0.5 * np.log(2 * np.pi)],
        faulty_variants=[0],
        holds_evidence=CERTIFIED,
    ),
    "split_and_merge": Move(
        propose_split_or_merge,
        check_hastings_ratio,
        Target(UnionSpace(RealSpace(1, lower=0), RealSpace(2, lower=0))),
        correct_variants=[2],
        faulty_variants=[1],
    ),
    "langevin": Move(propose_langevin, check_hastings_ratio, Target(RealSpace(3)), [False], [True]),
    "leapfrog_10": Move(propose_leapfrog, check_hastings_ratio, Target(RealSpace(10)), [0.25], [0.5]),
    "acceptance_rule": Move(
        run_metropolis_step,
        check_detailed_balance,
        REAL_LINE,
        correct_variants=[
            lambda u, log_r: np.log(u) < log_r,
            lambda u, log_r: log_r >= 0 or u < np.exp(log_r),
            lambda u, log_r: u < min(1, np.exp(log_r)),
            lambda u, log_r: u < 1 / (1 + np.exp(-log_r)),
        ],
        faulty_variants=[lambda u, log_r: u < log_r, lambda u, log_r: np.log(u) > log_r],
    ),
    "integer_walk": Move(run_integer_walk, check_detailed_balance, Target(IntegerSpace(0, 4)), [True], [False]),
    "delayed_acceptance": Move(run_delayed_acceptance, check_detailed_balance, REAL_LINE, [1], [0]),
    "crank_nicolson": Move(
        run_crank_nicolson_step,
        check_detailed_balance,
        Target(RealSpace(2), lambda x: UNKNOWN_FUNCTION(x) - x @ x / 2),
        correct_variants=[False],
        faulty_variants=[True],
    ),
    "replica_exchange": Move(
        run_replica_exchange,
        check_detailed_balance,
        Target(RealSpace(2), lambda x: -UNKNOWN_FUNCTION(x[0]) - UNKNOWN_FUNCTION(x[1]) / 4 - x @ x / 2),
        correct_variants=[1],
        faulty_variants=[-1],
    ),
    "gibbs_precision": Move(
        run_gibbs_update,
        check_detailed_balance,
        Target((RealSpace(), RealSpace(lower=0)), lambda s: 1.5 * np.log(s[1]) - s[1] * (1 + s[0] ** 2 / 2)),
        correct_variants=[lambda rate: 1 / rate],
        faulty_variants=[lambda rate: rate],
    ),
    "cached_sweep": Move(
        run_cached_sweep, check_invariance, Target(RealSpace(3)), [True], [False], fails_evidence=ANY_EVIDENCE
    ),
    "sweep_20": Move(run_sweep, check_invariance, Target(RealSpace(20)), holds_evidence=ANY_EVIDENCE),
    "multiple_try": Move(
        run_multiple_try_step, check_detailed_balance, REAL_LINE, [True], [False], ANY_EVIDENCE, ANY_EVIDENCE
    ),
    "elliptical_slice": Move(
        run_elliptical_slice_step,
        check_invariance,
        Target(RealSpace(), lambda x: -((x - 1) ** 2) / 2 - x * x / 2),
        correct_variants=[1],
        faulty_variants=[0],
        holds_evidence=ANY_EVIDENCE,
        fails_evidence=ANY_EVIDENCE,
    ),
}
