"""State that outlives a call prevents a proof. Most faults here would first matter after 10^9 calls."""

import array
import collections
import contextvars
import dataclasses
import functools
import itertools
import logging
import sys
import types
import weakref

import numpy as np
import pandas as pd
import pytest
from assertions import assert_no_proof, assert_proved

from hastings import RealSpace, Target, check_hastings_ratio

call_count = 0
settings = types.ModuleType("settings")
settings.call_count = 0


def check_on_line(propose, **options):
    return check_hastings_ratio(propose, RealSpace(), draw_count=1, **options)


def make_late_fault(count_call):
    return lambda x, rng: (x + rng.normal(count_call() > 1e9), 0)


def count_in_global():
    global call_count  # noqa: PLW0603
    call_count += 1  # prevents a proof
    return call_count


def count_in_module():
    settings.call_count += 1  # prevents a proof
    return settings.call_count


def count_in_default(calls=[]):  # noqa: B006
    calls.append(None)  # prevents a proof
    return len(calls)


def count_in_function_attribute():
    count_in_function_attribute.total = getattr(count_in_function_attribute, "total", 0) + 1  # prevents a proof
    return count_in_function_attribute.total


def make_closure_counter():
    total = 0

    def count_call():
        nonlocal total
        total += 1  # prevents a proof
        return total

    return count_call


def count_in_item(items):
    items[0] += 1  # prevents a proof
    return items[0]


@dataclasses.dataclass(slots=True)
class SlotCounter:
    total: int = 0

    def count_call(self):
        self.total += 1  # prevents a proof
        return self.total


class ClassCounter:
    total = 0

    def count_call(self):
        type(self).total += 1  # prevents a proof
        return self.total


@pytest.mark.parametrize(
    "count_call",
    [
        count_in_global,
        count_in_module,
        count_in_default,
        count_in_function_attribute,
        make_closure_counter(),
        SlotCounter().count_call,
        ClassCounter().count_call,
    ],
)
def test_counter_prevents_proof_at_its_line(count_call):
    assert_no_proof(check_on_line(make_late_fault(count_call)), "the step modifies", count_call)


@pytest.mark.parametrize(
    "items", [[0], {0: 0}, collections.Counter(), collections.deque([0]), np.zeros(1), array.array("d", [0])]
)
def test_counter_in_container_prevents_proof(items):
    verdict = check_on_line(make_late_fault(functools.partial(count_in_item, items)))
    assert_no_proof(verdict, "the step modifies", count_in_item)


def test_iterator_prevents_proof():
    assert_no_proof(check_on_line(make_late_fault(itertools.cycle([0]).__next__)), "iterator")


def test_change_on_improbable_path_prevents_proof():
    signs = [1]

    def propose_state(x, rng):
        if x > 1e6:
            signs[0] = -signs[0]  # prevents a proof
        return x + rng.normal(), 0

    assert_no_proof(check_on_line(propose_state), "modifies signs", propose_state)


def test_change_in_log_density_prevents_proof():
    points = []

    def compute_log_density(x):
        points.append(x)  # prevents a proof
        return -x * x

    verdict = check_hastings_ratio(
        lambda x, rng: (x + rng.normal(), 0), Target(RealSpace(), compute_log_density), draw_count=1
    )
    assert_no_proof(verdict, "modifies points", compute_log_density)
    assert {type(point) for point in points} == {float}


def test_change_only_on_floats_prevents_proof():
    points = []

    def propose_state(x, rng):
        if type(x).__name__ == "float":
            points.append(x)
        return x + rng.normal(), 0

    assert_no_proof(check_on_line(propose_state), "modifies points")


class RecordingSampler:
    def __init__(self):
        self.history = ["start"]
        self.step_count = 0

    def propose_state(self, x, rng):
        self.history.append(x)
        self.step_count += 1
        return x + rng.normal(), 0


def test_listed_outputs_permit_proof_and_are_stated():
    sampler = RecordingSampler()
    assert_no_proof(check_on_line(sampler.propose_state, output_only=["step_count"]), "modifies self.history")
    verdict = check_on_line(sampler.propose_state, output_only=[sampler.history, "step_count"])
    assert_proved(verdict)
    assert "later steps do not depend on self.history, self.step_count" in repr(verdict)
    assert sampler.history[0] == "start"
    assert {type(state) for state in sampler.history[1:]} == {float}


def test_proof_leaves_outputs_unchanged():
    chain, sampler = np.zeros(3), RecordingSampler()

    def propose_state(x, rng):
        chain[0] = x
        return sampler.propose_state(x, rng)

    assert_proved(check_on_line(propose_state, output_only=[chain, sampler]))
    assert (chain.tolist(), sampler.history, sampler.step_count) == ([0, 0, 0], ["start"], 0)


def test_output_exempts_no_input_that_it_refers_to():
    counter = SlotCounter()
    monitor = [counter]
    propose_state = make_late_fault(lambda: len(monitor) + counter.count_call())
    assert_no_proof(check_on_line(propose_state, output_only=[monitor]), "the step modifies")


def test_output_exempts_no_other_variable_of_its_name():
    items = [0]
    other_counter = (lambda items: lambda: count_in_item(items))([0])
    propose_state = make_late_fault(lambda: 0 * count_in_item(items) + other_counter())
    assert_no_proof(check_on_line(propose_state, output_only=[items]), "modifies items")


def test_output_name_exempts_no_other_reference_to_its_object():
    sampler = types.SimpleNamespace(counts=[0])
    sampler.last_counts = sampler.counts
    propose_state = make_late_fault(lambda: count_in_item(sampler.counts))
    assert_no_proof(check_on_line(propose_state, output_only=["last_counts"]), "modifies sampler.counts")


def test_order_of_dict_is_state():
    drifts = collections.OrderedDict.fromkeys(range(1000), 0)

    def rotate_drifts():
        drifts.move_to_end(key := next(iter(drifts)))
        return key

    assert_no_proof(check_on_line(make_late_fault(rotate_drifts)), "modifies drifts")


def test_proof_restores_data_frame_buffer_and_order_of_dict():
    frame, numbers, items = pd.DataFrame({"x": [1.0, 2.0]}), array.array("i", [1]), {"a": 1, "b": 2}

    def propose_state(x, rng):
        frame.loc[0, "x"] = 3.0
        numbers.append(2)
        items.pop("a", None)
        return x + rng.normal(), 0

    assert_proved(check_on_line(propose_state, output_only=[frame, numbers, items]))
    assert (frame["x"].tolist(), numbers.tolist(), list(items)) == ([1, 2], [1], ["a", "b"])


def make_hidden_counters():
    get_counter = functools.cache(SlotCounter)
    get_bounded_counter = functools.lru_cache(SlotCounter)
    dispatcher = functools.singledispatch(len)
    dispatcher.register(int, lambda _, count_call=make_closure_counter(): count_call())  # noqa: B008
    variable = contextvars.ContextVar("counter", default=SlotCounter())  # noqa: B039
    settings.counter = SlotCounter()
    reference = weakref.ref(count_in_default)
    name = "counter".lower()
    return [
        lambda: get_counter().count_call(),
        lambda: get_bounded_counter().count_call(),
        lambda: dispatcher(0),
        lambda: variable.get().count_call(),
        lambda: getattr(settings, name).count_call(),
        lambda: reference()(),
        itertools.count().__next__,
    ]


@pytest.mark.parametrize("count_call", make_hidden_counters())
def test_counter_behind_library_object_prevents_proof(count_call):
    assert_no_proof(check_on_line(make_late_fault(count_call)), "the step modifies")


def test_saturating_counter_is_not_initialization():
    counts = [0]

    def propose_state(x, rng):
        counts[0] = min(counts[0] + 1, 20)
        return x + rng.normal(1 < counts[0] < 20 and x > 1e6), 0

    assert_no_proof(check_on_line(propose_state), "modifies counts")


def test_lazily_created_generator_does_not_outlive_proof():
    generators = {}

    def propose_state(x, rng):
        if not generators:
            generators["rng"] = np.random.default_rng()
        return x + generators["rng"].normal(), 0

    assert_proved(check_on_line(propose_state))
    assert not generators


class LazySampler:
    def __init__(self, compute_drift):
        self.compute_drift = compute_drift
        self.drift = None

    def propose_state(self, x, rng):
        if self.drift is None:
            self.drift = self.compute_drift(x, rng)
        return x + rng.normal(self.drift), 0


def test_initialization_with_constant_permits_proof():
    verdict = check_on_line(LazySampler(lambda x, rng: np.zeros(1)[0]).propose_state)
    assert_proved(verdict)
    assert "only the first call sets self.drift" in repr(verdict)


@pytest.mark.parametrize(
    "compute_drift", [lambda x, rng: 1e-9 * x, lambda x, rng: int(x > 1e6), lambda x, rng: rng.choice([-1, 1])]
)
def test_initialization_from_state_or_draw_prevents_proof(compute_drift):
    assert_no_proof(check_on_line(LazySampler(compute_drift).propose_state), "modifies self.drift")


def test_memoized_function_keeps_no_traced_array():
    @functools.cache
    def get_matrix(size):
        return np.eye(size)

    earlier_matrix = get_matrix(3)
    assert_proved(check_hastings_ratio(lambda x, rng: (x + get_matrix(2) @ rng.normal(size=2), 0), RealSpace(2)))
    assert type(get_matrix(2)) is np.ndarray
    assert get_matrix(3) is earlier_matrix


def test_logging_and_printing_permit_proof(caplog):
    logger = logging.getLogger("sampler")

    def propose_state(x, rng):
        logger.warning("from %s", x)
        print(f"from {x:.3f}", file=sys.stderr)
        return x + rng.normal(), 0

    assert_proved(check_on_line(propose_state))
    assert caplog.records
