"""Times the proof of each move in python/tests/moves.py against a NumPy simulation that could detect a bias of 0.01.

docs/performance.md states the method. Exits with status 1 if the median speed-up is below 20.
"""

import math
import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hastings import check_hastings_ratio
from hastings.targets import State

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from moves import MOVES, Model  # type: ignore[import-not-found]

Array = NDArray[np.float64]

BIAS = 0.01
FALSE_ALARM_RATE = 1e-6
POWER = 0.99
MIN_SPEED_UP = 20
TIMED_STEP_COUNT = 2000
REPETITION_COUNT = 5
SCALE = 0.5

# The sample size at which a two-sided z-test distinguishes a probability of 1/2 + BIAS from 1/2.
_normal_quantile = statistics.NormalDist().inv_cdf
STEP_COUNT = math.ceil(((_normal_quantile(1 - FALSE_ALARM_RATE / 2) + _normal_quantile(POWER)) / (2 * BIAS)) ** 2)

rng = np.random.default_rng(1)


class SimpleTarget(NamedTuple):
    """A law with exact draws. `function` is the value of the move's UnknownFunction."""

    draw_state: Callable[[], State]
    log_density: Callable[[State], float]
    function: Callable[[State], float] = lambda x: x * x / 2


def make_normal_target(dimension: int) -> SimpleTarget:
    """Returns the standard normal law."""
    return SimpleTarget(lambda: rng.standard_normal(dimension), lambda x: -(x @ x) / 2)


def make_half_normal_target(dimension: int) -> SimpleTarget:
    """Returns the standard normal law on the positive orthant, for a move that stays inside it."""
    return SimpleTarget(lambda: abs(rng.standard_normal(dimension)), lambda x: -(x @ x) / 2)


def make_simplex_target(dimension: int) -> SimpleTarget:
    """Returns the uniform law."""
    return SimpleTarget(lambda: rng.dirichlet(np.ones(dimension)), lambda x: 0 if x.min() > 0 else -math.inf)


def draw_normal_gamma_state() -> tuple[float, float]:
    """Draw a precision from Gamma(2, 1), and a normal variable with that precision."""
    precision = rng.gamma(2)
    return rng.normal(0, precision**-0.5), precision


NORMAL = SimpleTarget(rng.standard_normal, lambda x: -x * x / 2)
EXPONENTIAL = SimpleTarget(rng.exponential, lambda x: -x)
UNIFORM = SimpleTarget(rng.random, lambda _: 0)

SIMPLE_TARGETS = {
    "gaussian_walk": make_normal_target(3),
    "gaussian_walk_100": make_normal_target(100),
    "asymmetric_increment": NORMAL,
    "log_normal_walk": EXPONENTIAL,
    "logit_walk": UNIFORM,
    "joint_scale": make_half_normal_target(3),
    "state_dependent_variance": NORMAL,
    "gamma_proposal": SimpleTarget(lambda: 0.25 + rng.exponential(), lambda x: -x if x > 0.25 else -math.inf),
    "rejection_loop": EXPONENTIAL,
    "reflection": EXPONENTIAL,
    "reflection_20": make_half_normal_target(20),
    "dirichlet_proposal": make_simplex_target(3),
    "simplex_exchange_20": make_simplex_target(20),
    "proposal_from_prior": UNIFORM,
    "birth_and_death": SimpleTarget(
        lambda: rng.standard_normal(rng.integers(1, 3)), lambda x: -(x @ x + len(x) * math.log(2 * math.pi)) / 2
    ),
    "split_and_merge": SimpleTarget(lambda: rng.exponential(size=rng.integers(1, 3)), lambda x: -x.sum()),
    "langevin": make_normal_target(3),
    "leapfrog_10": make_normal_target(10),
    "acceptance_rule": NORMAL,
    "integer_walk": SimpleTarget(lambda: int(rng.integers(5)), lambda k: 0 if k < 5 else -math.inf),
    "delayed_acceptance": NORMAL._replace(function=lambda x: -x * x / 4),
    "crank_nicolson": SimpleTarget(lambda: rng.normal(0, 0.5**0.5, 2), lambda x: -(x @ x), lambda x: -(x @ x) / 2),
    "replica_exchange": SimpleTarget(lambda: rng.normal(0, [0.5**0.5, 0.8**0.5]), lambda x: -(x * x) @ [1, 0.625]),
    "gibbs_precision": SimpleTarget(draw_normal_gamma_state, MOVES["gibbs_precision"].target.given_log_density),
    "cached_sweep": make_normal_target(3),
    "multiple_try": NORMAL,
}


def time_calls(function: Callable[[], object]) -> list[float]:
    """Returns the seconds of each repetition."""
    return timeit.repeat(function, number=1, repeat=REPETITION_COUNT)


def time_simulation(name: str) -> float:
    """Times the move's own function on TIMED_STEP_COUNT exact draws, and scales the result to STEP_COUNT."""
    move, target = MOVES[name], SIMPLE_TARGETS[name]
    model = Model(target.log_density, np.negative, SCALE, SCALE, target.function)
    function, variant, log_density = move.function, move.correct_variants[0], target.log_density
    states = [target.draw_state() for _ in range(TIMED_STEP_COUNT)]

    def run_whole_steps() -> list[State]:
        return [function(state, rng, variant, model) for state in states]

    def run_metropolis_hastings_steps() -> list[State]:
        next_states = []
        for state in states:
            proposed, log_ratio = function(state, rng, variant, model)
            is_accepted = math.log(rng.random()) < log_density(proposed) - log_density(state) + log_ratio
            next_states.append(proposed if is_accepted else state)
        return next_states

    run_steps = run_metropolis_hastings_steps if move.check is check_hastings_ratio else run_whole_steps
    return min(time_calls(run_steps)) * STEP_COUNT / TIMED_STEP_COUNT


def compute_squared_norms(x: Array) -> Array:
    """Returns one value for each row."""
    return np.asarray(np.einsum("ij,ij->i", x, x))


# These return the proposed states and their log acceptance ratios, with the target's term.


def propose_gaussian_batch(x: Array) -> tuple[Array, Array]:
    """Vectorise the Gaussian random walk."""
    y = x + SCALE * rng.standard_normal(x.shape)
    return y, (compute_squared_norms(x) - compute_squared_norms(y)) / 2


def propose_log_normal_batch(x: Array) -> tuple[Array, Array]:
    """Vectorise the log-normal random walk."""
    increments = rng.normal(0, 0.5, x.shape)
    y = x * np.exp(increments)
    return y, (increments + x - y)[:, 0]


def propose_langevin_batch(x: Array) -> tuple[Array, Array]:
    """Vectorise the Langevin proposal, for the gradient -x."""
    noise = math.sqrt(2 * SCALE) * rng.standard_normal(x.shape)
    y = (1 - SCALE) * x + noise
    log_ratios = (compute_squared_norms(noise) - compute_squared_norms(x - (1 - SCALE) * y)) / (4 * SCALE)
    return y, log_ratios + (compute_squared_norms(x) - compute_squared_norms(y)) / 2


def propose_leapfrog_batch(x: Array) -> tuple[Array, Array]:
    """Vectorise the leapfrog proposal, for the gradient -x."""
    start = rng.standard_normal(x.shape)
    y, p = x.copy(), start - 0.25 * x
    for index in range(5):
        y += 0.5 * p
        p -= (0.5 if index < 4 else 0.25) * y
    initial_energies = compute_squared_norms(x) + compute_squared_norms(start)
    return y, (initial_energies - compute_squared_norms(y) - compute_squared_norms(p)) / 2


BATCH_PROPOSALS = {
    "gaussian_walk": propose_gaussian_batch,
    "gaussian_walk_100": propose_gaussian_batch,
    "log_normal_walk": propose_log_normal_batch,
    "langevin": propose_langevin_batch,
    "leapfrog_10": propose_leapfrog_batch,
}


def time_vectorised_simulation(name: str) -> float:
    """Times all STEP_COUNT steps, in batches that fit in the cache."""
    states = np.array([SIMPLE_TARGETS[name].draw_state() for _ in range(STEP_COUNT)]).reshape(STEP_COUNT, -1)

    def run_batch(x: Array) -> Array:
        y, log_ratios = BATCH_PROPOSALS[name](x)
        return np.where((rng.standard_exponential(len(x)) > -log_ratios)[:, None], y, x)

    batches = np.array_split(states, math.ceil(states.size / 16_384))
    return min(time_calls(lambda: [run_batch(batch) for batch in batches]))


def time_proof(name: str) -> list[float]:
    """Times the whole check of the move's first correct variant, with default options."""
    move = MOVES[name]

    def prove_move(variant: object) -> None:
        verdict = move.check_variant(variant)
        if not verdict or verdict.evidence == "statistical":
            sys.exit(f"{name}: expected a proof, got {verdict}")

    return time_calls(partial(prove_move, move.correct_variants[0]))


def run_benchmark() -> int:
    """Prints a Markdown table and the medians, and returns the exit status."""
    print("| move | proof (ms) | simulation (ms) | speed-up | vectorised (ms) | speed-up |\n|---|---|---|---|---|---|")
    speed_ups, first_call_speed_ups = [], []
    for name in SIMPLE_TARGETS:
        proof_times, simulation_time = time_proof(name), time_simulation(name)
        proof_time = min(proof_times)
        speed_ups.append(simulation_time / proof_time)
        first_call_speed_ups.append(simulation_time / proof_times[0])
        cells = [
            f"`{name}`",
            f"{1e3 * proof_time:.1f}",
            f"{1e3 * simulation_time:,.0f}",
            f"{speed_ups[-1]:.1f}",
            "",
            "",
        ]
        if name in BATCH_PROPOSALS:
            vectorised_time = time_vectorised_simulation(name)
            cells[-2:] = f"{1e3 * vectorised_time:.1f}", f"{vectorised_time / proof_time:.1f}"
        print(f"| {' | '.join(cells)} |", flush=True)
    median = statistics.median(speed_ups)
    print(
        f"\nMedian speed-up over {len(speed_ups)} moves, against {STEP_COUNT:,} steps: {median:.0f} "
        f"({statistics.median(first_call_speed_ups):.0f} for the first call of each check)"
    )
    return int(median < MIN_SPEED_UP)


if __name__ == "__main__":
    sys.exit(run_benchmark())
