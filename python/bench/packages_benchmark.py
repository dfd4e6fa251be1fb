"""Checks the moves of other packages, and confirms each defect by simulation, for docs/python-packages.md."""

import sys
import time
from importlib.metadata import version
from pathlib import Path

from package_simulations import SIMULATIONS, estimate_second_moment

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from package_moves import PACKAGE_CHECKS  # type: ignore[import-not-found]


def print_verdicts() -> None:
    """Prints one row for each move."""
    print("| package | move | check | verdict | evidence | time (s) |\n|---|---|---|---|---|---|")
    for package, checks in PACKAGE_CHECKS.items():
        for move, run_check in checks.items():
            start_time = time.perf_counter()
            verdict = run_check()
            seconds = time.perf_counter() - start_time
            claim = run_check.func.__name__.removeprefix("check_").replace("_", " ").replace("hastings", "Hastings")
            outcome = verdict.outcome if verdict else f"**{verdict.outcome}**"
            print(
                f"| {package} {version(package)} | {move} | {claim} | {outcome} | {verdict.evidence} | {seconds:.2f} |",
                flush=True,
            )


def print_simulations() -> None:
    """Prints one row for each sampler."""
    print("\n| sampler | mean of x^2 | standard error |\n|---|---|---|")
    for name, sample_chain in SIMULATIONS.items():
        moment, standard_error = estimate_second_moment(sample_chain)
        print(f"| {name} | {moment:.3f} | {standard_error:.3f} |", flush=True)


if __name__ == "__main__":
    print_verdicts()
    print_simulations()
