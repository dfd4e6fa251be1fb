"""However a check ends, it leaves the interpreter as it found it."""

import builtins
import contextlib
import math
import random
import signal
import subprocess
import sys
import threading
from math import exp
from pathlib import Path

import numpy as np
import pytest
from assertions import assert_proved

import hastings
from hastings import InputError, RealSpace, check_hastings_ratio


def read_interpreter_state():
    return (
        dict(globals()),
        math.log,
        np.zeros,
        builtins.__import__,
        sys.gettrace(),
        np.geterr(),
        random.getstate(),
        repr(np.random.get_state()),
        threading.active_count(),
    )


def loop_forever():
    while True:
        with contextlib.suppress(Exception):
            while True:
                pass


def raise_error(error):
    raise error


@pytest.mark.parametrize(
    ("finish_step", "error_type", "outcome"),
    [
        (lambda: None, None, "holds"),
        (lambda: np.random.vonmises(0, 1), None, "undecided"),
        (loop_forever, None, "undecided"),
        (lambda: raise_error(OSError()), OSError, None),
        (lambda: raise_error(KeyboardInterrupt()), KeyboardInterrupt, None),
    ],
)
def test_check_restores_interpreter_state(finish_step, error_type, outcome):
    def propose_state(x, rng):
        import os

        y = float(x) * exp(np.random.normal() + random.gauss(0, os.cpu_count()))
        finish_step()
        return y, math.log(y / x)

    initial_state = read_interpreter_state()
    timeout = 0.1 if finish_step is loop_forever else 60
    with pytest.raises(error_type) if error_type else contextlib.nullcontext():
        assert check_hastings_ratio(propose_state, RealSpace(lower=0), draw_count=1, timeout=timeout).outcome == outcome
    assert read_interpreter_state() == initial_state
    assert_proved(check_hastings_ratio(lambda x, rng: (x + rng.normal(), 0), RealSpace()))


def test_timeout_ends_loop_in_statistical_tests():
    def propose_state(x, rng):
        if type(x).__name__ == "float":
            loop_forever()
        return math.frexp(x)[0], 0

    assert "timeout of 0.2 s" in repr(check_hastings_ratio(propose_state, RealSpace(), timeout=0.2))


@pytest.mark.parametrize(
    "step",
    [
        "lambda x, rng: (x + rng.vonmises(0, 1, 4), 0)",  # in the statistical tests
        "lambda x, rng: (x + rng.normal(size=4), (1 + x.sum()) ** 4000)",  # in the prover
    ],
)
def test_interrupt_signal_raises_keyboard_interrupt(step):
    script = f"""
import hastings
def propose_state(x, rng):
    print(flush=True)
    return ({step})(x, rng)
hastings.check_hastings_ratio(propose_state, hastings.RealSpace(4), draw_count=10**7, max_path_count=10**9, timeout=600)
"""
    directory = Path(hastings.__file__).parents[1]
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            process.stdout.readline()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        finally:
            process.kill()


def test_checks_on_several_threads_are_independent():
    verdicts = {}

    def run_check(drift):
        verdicts[drift] = check_hastings_ratio(lambda x, rng: (x + np.random.normal(drift), 0), RealSpace()).outcome

    threads = [threading.Thread(target=run_check, args=[drift]) for drift in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert verdicts == {0: "holds", 1: "fails", 2: "fails"}


def test_nested_check_is_rejected():
    def propose_state(x, rng):
        return x, check_hastings_ratio(propose_state, RealSpace())

    with pytest.raises(InputError, match="must not start another check"):
        check_hastings_ratio(propose_state, RealSpace())
