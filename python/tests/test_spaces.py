"""Spaces, targets and options: the states that a step receives, and the errors for bad input."""

import math
import re

import numpy as np
import pytest
from assertions import assert_proved, assert_refuted

from hastings import (
    InputError,
    IntegerSpace,
    OrderedSpace,
    Parameter,
    RealSpace,
    ReplayGenerator,
    SimplexSpace,
    Target,
    UnionSpace,
    UnknownFunction,
    check_detailed_balance,
    check_hastings_ratio,
)


def propose_walk(x, rng):
    return x + rng.normal(), 0


def test_state_has_nesting_shapes_and_types_of_space():
    def run_step(state, rng):
        scalar, (count, matrix), spins, empty = state
        assert isinstance(scalar, float)
        assert type(count) is int
        assert (matrix.shape, matrix.dtype, spins.shape, spins.dtype) == ((2, 3), np.float64, (2,), np.int64)
        assert empty.shape == (0,)
        return state

    space = RealSpace(), (IntegerSpace(1, 2), RealSpace((2, 3))), IntegerSpace(0, 1, 2), RealSpace(0)
    assert_proved(check_detailed_balance(run_step, space))


def test_bounds_apply_to_each_coordinate():
    def make_reflection(index):
        def propose_state(x, rng):
            x[index] = abs(x[index] + rng.normal())
            return x, 0

        return propose_state

    space = RealSpace(2, lower=[0, -np.inf])
    assert_proved(check_hastings_ratio(make_reflection(0), space))
    assert_refuted(check_hastings_ratio(make_reflection(1), space))


@pytest.mark.parametrize(("lower", "upper"), [(0.1, 0.7), (0, 2 * math.pi), (-math.pi, math.pi)])
def test_rounded_bounds_equal_constants_of_step(lower, upper):
    def make_wrapped_walk(max_step):
        return lambda x, rng: (lower + (x + rng.uniform(-0.3, max_step) - lower) % (upper - lower), 0)

    space = RealSpace(lower=lower, upper=upper)
    verdict = check_hastings_ratio(make_wrapped_walk(0.3), space)
    assert verdict
    assert verdict.evidence != "statistical"
    assert_refuted(check_hastings_ratio(make_wrapped_walk(0.2), space))


def test_nearly_equal_bounds_do_not_give_empty_space():
    space = RealSpace(lower=1 - 1e-15, upper=1)
    verdict = check_hastings_ratio(lambda x, rng: (x + 1e-15 * rng.normal(0.5, 1), 0), space, draw_count=1)
    assert not verdict


def test_ordered_space_bounds_window_between_neighbours():
    def make_redraw(upper):
        return lambda x, rng: ([x[0], rng.uniform(x[0], upper(x)), x[2]], 0)

    assert_proved(check_hastings_ratio(make_redraw(lambda x: x[2]), OrderedSpace(3, 0, 1)))
    assert_refuted(check_hastings_ratio(make_redraw(lambda x: (x[0] + x[2]) / 2), OrderedSpace(3, 0, 1)))


@pytest.mark.parametrize(("log_ratio", "outcome"), [(math.log(2), "holds"), (0, "fails")])
def test_union_selects_component_by_integer(log_ratio, outcome):
    def propose_state(state, rng):
        model, x = state
        return ((1, 2 * x), log_ratio) if model == 0 else ((0, x / 2), -log_ratio)

    space = UnionSpace((IntegerSpace(0, 0), RealSpace(lower=0, upper=1)), (IntegerSpace(1, 1), RealSpace((), 0, 2)))
    assert check_hastings_ratio(propose_state, space).outcome == outcome


def test_birth_beyond_union_is_rejected():
    def propose_state(x, rng):
        return (np.append(x, rng.random()) if rng.integers(2) else x[:-1]), 0

    assert_proved(check_hastings_ratio(propose_state, UnionSpace(*(RealSpace(size, 0, 1) for size in range(3)))))


def test_witness_replays_in_step():
    def propose_state(x, rng):
        return x * np.exp(rng.normal(size=2)), 0

    verdict = check_hastings_ratio(propose_state, RealSpace(2, lower=0))
    state = np.array(verdict.witness.state)
    next_state, _ = propose_state(state, ReplayGenerator(verdict.witness.draws))
    assert next_state == pytest.approx(verdict.witness.next_state)
    assert verdict.expected == pytest.approx(np.log(next_state / state).sum())
    with pytest.raises(InputError, match="draws has 1 element"):
        propose_state(state, ReplayGenerator([0.5]))


def test_given_density_has_values_outside_check():
    target = Target(SimplexSpace(2), lambda x: x[0])
    assert target.log_density([0.25, 0.75]) == 0.25
    assert target.log_density([0.25, 0.5]) == -math.inf


def test_unknown_function_distinguishes_partitions_of_its_arguments():
    function = UnknownFunction("f")

    def make_proposal(split):
        return lambda x, rng: (x + rng.normal(size=3), function(x[:1], x[1:]) - function(x[:split], x[split:]))

    assert_proved(check_hastings_ratio(make_proposal(1), RealSpace(3)))
    assert_refuted(check_hastings_ratio(make_proposal(2), RealSpace(3)))


def test_second_unknown_target_is_not_taken_for_checked_one():
    surrogate = Target(RealSpace())
    with pytest.raises(InputError, match="use an UnknownFunction"):
        check_hastings_ratio(lambda x, rng: (x, surrogate.log_density(x)), Target(RealSpace()))


def test_parameter_passes_as_float():
    scale = Parameter("scale", lower=0)
    assert_refuted(
        check_hastings_ratio(lambda x, rng: (x + rng.normal(isinstance(scale, float), scale), 0), RealSpace())
    )


@pytest.mark.parametrize(
    ("make_call", "message"),
    [
        (lambda: RealSpace(-1), "RealSpace: shape must be an integer from 0 to 10000, got -1"),
        (lambda: RealSpace(2, 1.5, 1), "upper must be greater than lower = 1.5, got 1"),
        (lambda: RealSpace(0.5), "shape must be an integer"),
        (lambda: RealSpace((1000, 1000)), "shape must have at most 10000 elements"),
        (lambda: RealSpace(lower=math.nan), "lower must be a finite number, -inf or None, got nan"),
        (lambda: RealSpace(2, lower=[0, 0, 0]), "lower must be broadcastable to shape (2,)"),
        (lambda: IntegerSpace(3, 2), "IntegerSpace: last must be an integer from 3"),
        (lambda: SimplexSpace(0), "SimplexSpace: count must be an integer from 1"),
        (lambda: UnionSpace(RealSpace(2), SimplexSpace(2)), "parts[0] and parts[1] must differ in a shape"),
        (lambda: UnionSpace(IntegerSpace(0, 1), IntegerSpace(1, 2)), "have disjoint ranges"),
        (lambda: Target((RealSpace(), 3)), "Target: space[1] must be a space"),
        (lambda: Target(RealSpace(), 3), "log_density must be callable or None, got 3"),
        (lambda: Target(RealSpace()).log_density(0), "has values only while a check"),
        (lambda: Parameter("h", 1, 0), "Parameter: upper must be greater"),
        (lambda: 2 * Parameter("h"), '"h" has a value only while a check'),
        (lambda: UnknownFunction("f")(1), "'f' has values only while a check"),
        (lambda: check_hastings_ratio(RealSpace(), propose_walk), "the first argument must be a function"),
        (lambda: check_hastings_ratio(propose_walk, RealSpace), "target must be a Target or a space"),
        (lambda: check_hastings_ratio(propose_walk, RealSpace(), timeout=-1), "timeout must be a non-negative"),
        (lambda: check_hastings_ratio(propose_walk, RealSpace(), draws=1), "an option must be one of timeout"),
        (lambda: check_hastings_ratio(lambda x, rng: x, RealSpace(2)), "must return (state, log_ratio), got an array"),
        (lambda: check_hastings_ratio(lambda x, rng: (x, True), RealSpace()), "log_ratio must be a real number"),
        (lambda: check_hastings_ratio(lambda x, rng: (x, x), RealSpace(2)), "log_ratio must be a real number"),
        (
            lambda: check_hastings_ratio(lambda x, rng: (x[1:], 0), RealSpace(2)),
            "shape (2,), got an array of shape (1,)",
        ),
        (lambda: check_detailed_balance(lambda x, rng: None, RealSpace()), "next state must be a number, got None"),
        (lambda: check_detailed_balance(lambda k, rng: k / 2, IntegerSpace(0, 2)), "must have an integer"),
        (lambda: check_hastings_ratio(propose_walk, Target(RealSpace(), str)), "must return a real number"),
    ],
)
def test_bad_input_raises_value_error_with_its_cause(make_call, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        make_call()
