"""Code whose trace could differ from its runs on floats gets the statistical tests, and the verdict names its line."""

import concurrent.futures
import copy
import math
import random
import time

import numpy as np
import pytest
from assertions import assert_no_proof, assert_proved, assert_refuted

from hastings import RealSpace, Target, check_detailed_balance, check_hastings_ratio

FIRST_GENERATOR, SECOND_GENERATOR = np.random.default_rng(0), np.random.default_rng(0)


def compute_with_swallowed_conversion(x, rng):
    try:
        return math.frexp(x)[1]  # prevents a proof
    except Exception:
        return 0


def compute_with_handled_rejection(x, rng):
    try:
        return np.asarray(x).view(np.int64)  # prevents a proof
    except TypeError:
        return 0


def compute_with_clock(x, rng):
    return time.perf_counter()  # prevents a proof


def compute_with_entropy(x, rng):
    return np.random.RandomState().random()  # prevents a proof


def compute_with_reseeding(x, rng):
    np.random.seed(0)  # prevents a proof
    return np.random.random()


def compute_with_copied_generator(x, rng):
    return copy.deepcopy(rng).random()  # prevents a proof


def compute_with_equal_streams(x, rng):
    return FIRST_GENERATOR.random() - SECOND_GENERATOR.random()  # prevents a proof


def compute_on_other_thread(x, rng):
    with concurrent.futures.ThreadPoolExecutor(1) as executor:
        return executor.submit(rng.random).result()  # prevents a proof


@pytest.mark.parametrize("compute_value", [value for name, value in globals().items() if name.startswith("compute_")])
def test_untraceable_operation_is_located(compute_value):
    def propose_state(x, rng):
        return x + rng.normal(compute_value(x, rng) > 1e30), 0

    assert_no_proof(check_hastings_ratio(propose_state, RealSpace(), draw_count=1), "", compute_value)


@pytest.mark.parametrize(("power", "outcome"), [(1, "holds"), (0, "fails")])
def test_statistical_tests_decide_code_on_float_memory(power, outcome):
    def propose_state(x, rng):
        y = np.frombuffer((x * np.exp(rng.normal(size=2))).tobytes())  # prevents a proof
        return y, power * np.log(y / x).sum()

    verdict = check_hastings_ratio(propose_state, RealSpace(2, lower=0), draw_count=8_000)
    assert verdict.outcome == outcome
    assert_no_proof(verdict, "tobytes", propose_state)


def test_statistical_tests_repeat_for_global_generators():
    def propose_state(x, rng):
        return x + np.random.vonmises(0.5, 1) + math.atan(random.random()), 0

    first, second = (check_hastings_ratio(propose_state, RealSpace(), draw_count=4_000) for _ in range(2))
    assert first.outcome == "fails"
    assert repr(first) == repr(second)


@pytest.mark.parametrize(
    "draw_normal",
    [
        lambda mean: np.random.normal(mean),
        lambda mean: random.gauss(mean, 1),
        lambda mean: FIRST_GENERATOR.normal(mean),
        lambda mean: np.random.default_rng().normal(mean),
    ],
)
def test_draws_of_other_generators_are_traced(draw_normal):
    assert_proved(check_hastings_ratio(lambda x, rng: (x + draw_normal(0), 0), RealSpace()))
    assert_refuted(check_hastings_ratio(lambda x, rng: (x + draw_normal(0.25), 0), RealSpace()))


def test_generator_stand_in_has_interface_of_its_original():
    legacy_generator = np.random.RandomState(0)

    def propose_state(x, rng):
        is_modern = hasattr(legacy_generator, "integers") or isinstance(legacy_generator, np.random.Generator)
        is_legacy = hasattr(FIRST_GENERATOR, "randint") or isinstance(FIRST_GENERATOR, np.random.RandomState)
        return x + legacy_generator.normal(is_modern or is_legacy), 0

    assert_proved(check_hastings_ratio(propose_state, RealSpace()))


def test_overflow_at_extreme_point_does_not_end_check():
    def compute_log_density(x):
        return x - math.exp(x)

    def run_step(x, rng):
        y = x + 10 * rng.normal()
        return y if y < 700 and math.log(rng.random()) < compute_log_density(y) - compute_log_density(x) else x

    target = Target(RealSpace(), compute_log_density)
    assert check_detailed_balance(run_step, target, draw_count=4_000)


def test_symbolic_scalar_passes_as_float():
    assert_refuted(check_hastings_ratio(lambda x, rng: (x + rng.normal(isinstance(x, float)), 0), RealSpace()))


def test_dispatch_on_exact_type_prevents_proof():
    verdict = check_hastings_ratio(
        lambda x, rng: (x + rng.normal(type(x).__name__ == "float"), 0), RealSpace(), draw_count=1
    )
    assert_no_proof(verdict, "other results")


def test_handled_domain_error_is_traced():
    def propose_state(x, rng):
        y = x + rng.normal()
        try:
            math.log(y)
        except ValueError:
            return x, 0
        return y, 0

    assert_proved(check_hastings_ratio(propose_state, RealSpace(lower=0)))


def test_floating_point_errors_are_raised_as_in_production():
    def run_step(x, rng):
        y = x + rng.normal()
        try:
            return y if rng.random() < min(1, np.exp(np.log(y) - y - np.log(x) + x)) else x
        except FloatingPointError:
            return x

    with np.errstate(invalid="raise"):
        assert check_detailed_balance(run_step, Target(RealSpace(lower=0), lambda x: np.log(x) - x), draw_count=4_000)


def test_functions_in_classes_defaults_and_lists_are_traced():
    functions = [math.log]

    class Sampler:
        draw_normal = random.gauss

        def propose_state(self, x, rng, exp=math.exp):
            y = x * exp(self.draw_normal(0, 1))
            return y, functions[0](y / x)

    assert_proved(check_hastings_ratio(Sampler().propose_state, RealSpace(lower=0)))


def test_import_inside_step_is_traced():
    def propose_state(x, rng):
        from math import exp, log

        y = x * exp(rng.normal())
        return y, log(y / x)

    assert_proved(check_hastings_ratio(propose_state, RealSpace(lower=0)))


def test_exception_on_improbable_path_reaches_caller():
    with pytest.raises(KeyError):
        check_hastings_ratio(lambda x, rng: (x + rng.normal(), {False: 0}[x > 1e6]), RealSpace())
