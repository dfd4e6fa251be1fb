"""The three checks of code. Each tries a proof, then a certified counterexample, then statistical tests."""

import contextlib
import numbers
import threading
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypedDict, Unpack

import numpy as np

from hastings import _core
from hastings._core import InputError, StepProperty, Verdict
from hastings._statistical_runner import StatisticalRunner, seed_global_generators
from hastings._tracing.proof import attempt_proof
from hastings._validation import make_argument_error, prefix_errors, read_count
from hastings.spaces import SpaceLike, StateSpace
from hastings.targets import State, Target, checked_target

# A check replaces variables in the user's modules, and seeds the global generators.
_check_lock = threading.Lock()


class CheckOptions(TypedDict, total=False):
    """The keyword arguments of a check.

    Attributes:
        timeout: Seconds for the whole check, which is then undecided. The default is 60.
        max_path_count: A step with more paths gets the statistical tests. The default is 10,000.
        draw_count: Exact draws in the first round of those tests; a costly step gets fewer. The default is 200,000.
        false_alarm_rate: Bounds the probability that those tests fail a correct step. The default is 1e-6.
        seed: Seeds the search for a counterexample, and the tests. The default is 1.
        output_only: State that the step modifies, but whose value does not affect it, such as a counter or a history.
            Each element is an object, or the name of a variable or an attribute.
    """

    timeout: float
    max_path_count: int
    draw_count: int
    false_alarm_rate: float
    seed: int
    output_only: Collection[object]


def check_hastings_ratio(
    propose: Callable[[State, np.random.Generator], tuple[State, float]],
    target: Target | SpaceLike,
    **options: Unpack[CheckOptions],
) -> Verdict:
    """Decides whether Metropolis-Hastings with `propose` is reversible for every density on the target's support.

    `propose(state, rng)` returns the proposed state and log q(state | proposed) - log q(proposed | state), including
    any Jacobian. It may modify `state`. `rng` has the methods of NumPy's Generator and RandomState. A space as `target`
    means Target(space). CheckOptions describes `options`.
    """
    return _run_check(StepProperty.hastings_ratio, propose, target, options)


def check_detailed_balance(
    step: Callable[[State, np.random.Generator], State], target: Target | SpaceLike, **options: Unpack[CheckOptions]
) -> Verdict:
    """Decides whether `step`, which includes the accept/reject decision, is reversible for `target`.

    `step(state, rng)` returns the next state. The other arguments are those of `check_hastings_ratio`.
    """
    return _run_check(StepProperty.detailed_balance, step, target, options)


def check_invariance(
    step: Callable[[State, np.random.Generator], State], target: Target | SpaceLike, **options: Unpack[CheckOptions]
) -> Verdict:
    """Decides whether `step`, a whole step or a sweep, leaves `target` invariant.

    `step(state, rng)` returns the next state. The other arguments are those of `check_hastings_ratio`.
    """
    return _run_check(StepProperty.invariance, step, target, options)


def _run_check(step_property: StepProperty, step: object, target: object, options: CheckOptions) -> Verdict:
    with prefix_errors(f"check_{step_property.name}"):
        if not callable(step):
            raise make_argument_error("the first argument", "a function of (state, rng)", step)
        if isinstance(target, StateSpace | tuple):
            target = Target(target)
        if not isinstance(target, Target):
            raise make_argument_error("target", "a Target or a space", target)
        if _core.is_running_step():
            raise InputError("a step must not start another check")
        settings = _read_options(options)

    with _check_lock, _suppress_floating_point_warnings():
        check = _core.StepCheck(
            step_property,
            target._codec.space,
            target.given_log_density is not None,
            settings["timeout"],
            settings["max_path_count"],
            settings["draw_count"],
            settings["seed"],
            settings["false_alarm_rate"],
        )
        token = checked_target.set(target)
        try:
            with _interrupt_after_timeout(check, settings["timeout"]), seed_global_generators(settings["seed"]):
                proof = attempt_proof(check, step_property, step, target, settings["output_only"])
                if isinstance(proof, Verdict):
                    return proof
                return check.run_tests(StatisticalRunner(step_property, step, target, settings["seed"]), proof)
        finally:
            checked_target.reset(token)


def _read_options(options: CheckOptions) -> CheckOptions:
    defaults = CheckOptions(
        timeout=_core.DEFAULT_TIMEOUT,
        max_path_count=_core.DEFAULT_MAX_PATH_COUNT,
        draw_count=_core.DEFAULT_DRAW_COUNT,
        false_alarm_rate=_core.DEFAULT_FALSE_ALARM_RATE,
        seed=_core.DEFAULT_SEED,
        output_only=(),
    )
    if unknown_names := options.keys() - defaults.keys():
        raise make_argument_error("an option", f"one of {', '.join(defaults)}", min(unknown_names))
    settings = defaults | options
    timeout, rate, outputs = settings["timeout"], settings["false_alarm_rate"], settings["output_only"]
    if not (isinstance(timeout, numbers.Real) and timeout >= 0):
        raise make_argument_error("timeout", "a non-negative number of seconds", timeout)
    if not (isinstance(rate, numbers.Real) and 0 < rate < 1):
        raise make_argument_error("false_alarm_rate", "in (0, 1)", rate)
    if not isinstance(outputs, list | tuple) or any(isinstance(output, numbers.Number | None) for output in outputs):
        raise make_argument_error("output_only", "a list of mutable objects, or of names as strings", outputs)
    return CheckOptions(
        timeout=float(timeout),
        max_path_count=read_count(settings["max_path_count"], "max_path_count", 0, 10**12),
        draw_count=read_count(settings["draw_count"], "draw_count", 1, 10**9),
        false_alarm_rate=float(rate),
        seed=read_count(settings["seed"], "seed", 0, 2**64 - 1),
        output_only=outputs,
    )


def _suppress_floating_point_warnings() -> np.errstate:
    """A check tries extreme states. Any other mode, such as "raise", is a part of the step's behaviour."""
    modes: dict[str, Any] = {category: "ignore" for category, mode in np.geterr().items() if mode == "warn"}
    return np.errstate(**modes)


@contextlib.contextmanager
def _interrupt_after_timeout(check: _core.StepCheck, timeout: float) -> Iterator[None]:
    """The engine reads the clock only between calls, so another thread must end an infinite loop in Python."""
    is_finished = threading.Event()

    def interrupt_repeatedly() -> None:
        delay = min(timeout, threading.TIMEOUT_MAX)
        while not is_finished.wait(delay):
            check.interrupt_user_code()
            delay = 0.05

    thread = threading.Thread(target=interrupt_repeatedly, name="hastings timeout", daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_finished.set()
        thread.join()
