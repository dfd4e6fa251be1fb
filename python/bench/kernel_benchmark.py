"""Times checks of kernels through Python, against the same checks in C++ and a floating-point check in SciPy.

The sparse kernels have 10^6 states and 10^7 transitions, and the dense one has 2,000 states. Python and C++ start from
the same matrix of doubles, in SciPy and in Eigen, and include its conversion and validation. SciPy's check validates
nothing and has no error bounds. tests/bench/eigen_bench.cpp has the C++ side. Each time is the minimum of three runs.
"""

import argparse
import json
import subprocess
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import hastings

STATE_COUNT = 1_000_000
DENSE_STATE_COUNT = 2000
OFFSETS = np.array([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5])
TOLERANCE = 4e-12

Floats: TypeAlias = NDArray[np.float64]


class Case(NamedTuple):
    """Two implementations of one check, and the result that both must return."""

    check_with_hastings: Callable[[], object]
    check_with_scipy: Callable[[], object]
    should_hold: bool = True


def hash_weights(count: int, max_weight: int) -> Floats:
    """Returns integers in [1, max_weight], by multiplicative hashing."""
    return (1 + np.arange(count) * 2_654_435_761 % 4_294_967_291 % max_weight).astype(np.float64)


def list_neighbours() -> NDArray[np.int32]:
    """Returns the ten nearest neighbours of each state on a ring."""
    return np.asarray((np.arange(STATE_COUNT)[:, None] + OFFSETS) % STATE_COUNT, dtype=np.int32)


def make_ring_matrix(entries: Floats, *, has_diagonal: bool) -> sparse.csr_array:
    """Returns the matrix with `entries[state, k]` at the kth neighbour. A diagonal completes each row's sum to 1."""
    rows = np.repeat(np.arange(STATE_COUNT, dtype=np.int32), len(OFFSETS))
    matrix = sparse.csr_array((entries.ravel(), (rows, list_neighbours().ravel())))
    return matrix + sparse.diags_array(1 - entries.sum(axis=1), format="csr") if has_diagonal else matrix


def check_scipy_reversibility(kernel: sparse.csr_array, target: Floats) -> bool:
    """Compare each flow with its reverse, within a relative tolerance."""
    flow = sparse.diags_array(target) @ kernel
    return bool((flow - (1 + TOLERANCE) * flow.T).max() <= 0)


def check_scipy_invariance(kernel: sparse.csr_array, target: Floats) -> bool:
    """Compare the target with its image at each state, which is weaker than comparing them on each set of states."""
    return bool(np.allclose(target @ kernel, target, rtol=TOLERANCE, atol=0))


def make_accept_step_case(proposal: sparse.csr_array, target: Floats) -> Case:
    """Returns the case that builds the Metropolis kernel of `proposal` and checks its reversibility."""

    def check_with_scipy() -> bool:
        flow = sparse.diags_array(target) @ proposal
        return check_scipy_reversibility(sparse.diags_array(1 / target) @ flow.minimum(flow.T), target)

    return Case(lambda: hastings.is_reversible(hastings.hastings_kernel(target, proposal), target), check_with_scipy)


def make_exact_proposal_case() -> Case:
    """Use multiples of 1/1024 and integers, which are exact."""
    weights = hash_weights(STATE_COUNT * len(OFFSETS), 100).reshape(STATE_COUNT, -1)
    return make_accept_step_case(make_ring_matrix(weights / 1024, has_diagonal=True), hash_weights(STATE_COUNT, 1000))


def make_rounded_proposal_case(exponent: float) -> Case:
    """Use normalised powers of integers: rounded simple fractions if `exponent` is 1."""
    weights = hash_weights(STATE_COUNT * len(OFFSETS), 100).reshape(STATE_COUNT, -1) ** exponent
    proposal = make_ring_matrix(weights / weights.sum(axis=1, keepdims=True), has_diagonal=False)
    return make_accept_step_case(proposal, hash_weights(STATE_COUNT, 1000) ** exponent)


def make_sparse_kernel_case(*, checks_reversibility: bool, should_hold: bool) -> Case:
    """Use a Metropolis matrix with irrational entries. Unless `should_hold`, the check is for another target."""
    weights = np.sqrt(hash_weights(STATE_COUNT, 1000))
    kernel = make_ring_matrix(np.minimum(1, weights[list_neighbours()] / weights[:, None]) / 16, has_diagonal=True)
    target = weights if should_hold else weights + 1
    return Case(
        partial(hastings.is_reversible if checks_reversibility else hastings.is_invariant, kernel, target),
        partial(check_scipy_reversibility if checks_reversibility else check_scipy_invariance, kernel, target),
        should_hold,
    )


def make_dense_kernel_case() -> Case:
    """Use a dense Metropolis matrix with irrational entries."""
    target = np.sqrt(hash_weights(DENSE_STATE_COUNT, 1000))
    kernel = np.minimum(1, target / target[:, None]) / DENSE_STATE_COUNT
    np.fill_diagonal(kernel, 0)
    np.fill_diagonal(kernel, 1 - kernel.sum(axis=1))

    def check_with_numpy() -> bool:
        flow = target[:, None] * kernel
        return bool((flow <= (1 + TOLERANCE) * flow.T).all())

    return Case(partial(hastings.is_reversible, kernel, target), check_with_numpy)


CASE_FACTORIES: dict[str, Callable[[], Case]] = {
    "exact_proposal": make_exact_proposal_case,
    "fraction_proposal": partial(make_rounded_proposal_case, 1),
    "irrational_proposal": partial(make_rounded_proposal_case, 0.5),
    "reversibility_holds": partial(make_sparse_kernel_case, checks_reversibility=True, should_hold=True),
    "reversibility_fails": partial(make_sparse_kernel_case, checks_reversibility=True, should_hold=False),
    "invariance_holds": partial(make_sparse_kernel_case, checks_reversibility=False, should_hold=True),
    "invariance_fails": partial(make_sparse_kernel_case, checks_reversibility=False, should_hold=False),
    "dense_reversibility": make_dense_kernel_case,
}


def time_check(check: Callable[[], object], should_hold: bool) -> float:
    """Returns the minimum time of `check` in seconds."""

    def run_check() -> None:
        assert bool(check()) == should_hold

    return min(timeit.repeat(run_check, repeat=3, number=1))


def time_baseline(executable: Path, name: str) -> float:
    """Runs the C++ benchmark `name`, and returns its time in seconds."""
    command = [str(executable), f"--benchmark_filter=^eigen/{name}/", "--benchmark_format=json"]
    return float(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["benchmarks"][0]["s"])


def print_times() -> None:
    """Prints the times of each case in seconds, and their ratios."""
    parser = argparse.ArgumentParser(description=__doc__)
    default_executable = Path(__file__).parents[2] / "build/tests/hastings_bench"
    parser.add_argument("executable", nargs="?", type=Path, default=default_executable, help="the C++ benchmarks")
    executable = parser.parse_args().executable
    print(f"{'':<20}", *(f"{title:>12}" for title in ("Python", "C++", "SciPy", "Python/C++", "Python/SciPy")))
    for name, make_case in CASE_FACTORIES.items():
        case = make_case()
        python_seconds = time_check(case.check_with_hastings, case.should_hold)
        baselines = [time_baseline(executable, name), time_check(case.check_with_scipy, case.should_hold)]
        columns = [python_seconds, *baselines, *(python_seconds / seconds for seconds in baselines)]
        print(f"{name:<20}", *(f"{value:12.2f}" for value in columns), flush=True)


if __name__ == "__main__":
    print_times()
