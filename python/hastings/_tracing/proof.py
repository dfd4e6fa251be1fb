"""Runs the user's code for the prover, and prevents a proof if the trace may not describe the code on floats."""

import contextlib
import dis
import random
import sys
from collections.abc import Callable, Collection
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from hastings import _core
from hastings._core import InputError, StepProperty, Verdict
from hastings._step_runner import StepRunner
from hastings._tracing.frames import describe_exception, format_frame, is_user_file
from hastings._tracing.mutations import MutationLog, describe_mutation
from hastings._tracing.outputs import Outputs
from hastings._tracing.patches import Patches
from hastings._tracing.replacements import GeneratorRouter
from hastings._tracing.snapshot import Snapshot
from hastings._tracing.untraceable import diagnose_library_call, may_be_caused_by_tracing, may_read_clock
from hastings._tracing.watches import NamespaceWatch, Watch
from hastings.targets import Target

if TYPE_CHECKING:
    from _typeshed import TraceFunction

_IMPORT_OPCODE = dis.opmap["IMPORT_NAME"]


def attempt_proof(
    check: _core.StepCheck,
    step_property: StepProperty,
    step: Callable[..., object],
    target: Target,
    outputs: Collection[object],
) -> Verdict | str:
    """Returns a proof, a certified counterexample, or the reason why there is neither.

    A step may initialise state with constants on its first call. The first attempt traces each path as a first call,
    and its runs on floats initialise that state. The second covers the later calls, which must change nothing. All
    changes are undone at the end.
    """
    generators = GeneratorRouter()
    with contextlib.ExitStack() as stack:
        first = _ProofRunner(step_property, step, target, outputs, generators, earlier_changes=None)
        stack.callback(first.undo_changes)
        result = first.run_prover(check)
        if first.mutations.is_initialization and (isinstance(result, str) or not first.mutations.has_changed_state()):
            return result
        second = _ProofRunner(step_property, step, target, outputs, generators, first.mutations.names)
        stack.callback(second.undo_changes)
        later_result = second.run_prover(check)
    if isinstance(later_result, str) or (isinstance(result, Verdict) and result.outcome == later_result.outcome):
        return later_result
    return result if isinstance(result, str) else "the first call and the later ones have different verdicts"


class _ProofRunner(StepRunner):
    """One attempt. With `earlier_changes`, it permits no initialisation, and finds the line that changes one."""

    def __init__(
        self,
        step_property: StepProperty,
        step: Callable[..., object],
        target: Target,
        outputs: Collection[object],
        generators: GeneratorRouter,
        earlier_changes: Collection[str] | None,
    ) -> None:
        super().__init__(step_property, step, target, generators.step_generator)
        self._earlier_changes = earlier_changes or ()
        self._patches = Patches(generators)
        self._outputs = Outputs(outputs)
        self._snapshot = Snapshot(self._outputs, self._patch_variable)
        self._visited_code: dict[tuple[int, int], CodeType] = {}
        self._is_in_call = False
        self._has_run_on_floats = False
        self._handled_exception: tuple[str, str] | None = None
        self._range_errors: list[str] = []
        self._previous_location = ""
        self._reported_location = ""
        self._has_located_failure = False
        self.mutations = MutationLog(self._snapshot, self._outputs, permits_initialization=earlier_changes is None)

    def run_prover(self, check: _core.StepCheck) -> Verdict | str:
        verdict = check.attempt_proof(self)
        self._patches.remove()
        self.mutations.record_remaining_changes()
        if verdict.outcome == "undecided":
            return verdict.reason if self._has_located_failure else f"{self._step_name}: {verdict.reason}"
        violation = self.mutations.find_violation()
        return f"{self._step_name}: {violation}" if violation else verdict

    def undo_changes(self) -> None:
        """An interrupt may also have ended a call before its patches were removed."""
        self._patches.remove()
        self._snapshot.undo_changes(self._snapshot.find_changes())

    def list_assumptions(self) -> list[str]:
        """The engine adds these to a proof or a counterexample."""
        return [
            text.format(", ".join(sorted(names)))
            for names, text in (
                (self._outputs.names, "later steps do not depend on {}"),
                (self._earlier_changes, "only the first call sets {}"),
                (self._range_errors, "no overflow or underflow, although one run on floats raised an exception: {}"),
            )
            if names
        ]

    def get_location(self) -> str:
        """Returns the innermost line of the user's code that is running, or else that of the step's definition."""
        self._has_located_failure = True
        frame = sys._getframe() if self._is_in_call and not self._reported_location else None
        while frame and frame.f_code is not _ProofRunner._call_outermost.__code__:
            if is_user_file(frame.f_code.co_filename):
                return format_frame(frame)
            frame = frame.f_back
        return self._reported_location or self._step_name

    def _prevent_proof_at(self, location: str, reason: str) -> None:
        self._reported_location = location
        _core.prevent_proof(reason)
        self._reported_location = ""

    def _patch_variable(self, namespace: NamespaceWatch, key: object, value: object) -> None:
        is_float_array = type(value) is np.ndarray and value.dtype == np.float64
        if is_float_array and not self._outputs.is_input(id(value)):
            self._patches.add_output_array(namespace, key, cast("NDArray[np.float64]", value))
        else:
            self._patches.add_variable(namespace, key, value)

    def describe_exception(self, error: BaseException) -> str:
        """The engine calls this if a traced call has raised `error`."""
        self._has_located_failure = True
        return describe_exception(error)

    def _call_function(
        self, function: Callable[..., object], arguments: tuple[object, ...], is_symbolic: bool
    ) -> object:
        if self._is_in_call:
            return function(*arguments)
        if not is_symbolic:
            self._has_run_on_floats = True
            try:
                return self._call_outermost(function, arguments, None)
            except (ArithmeticError, ValueError) as error:
                # The prover selects extreme points too. If no trace has failed, real arithmetic raises nothing.
                if self._has_located_failure or isinstance(error, InputError):
                    raise
                self._range_errors[:] = [describe_exception(error)]
                raise _core.FloatRangeError from error
        self._start_symbolic_call()
        try:
            result = self._call_outermost(function, arguments, self._trace_call)
        finally:
            self.mutations.undo_traced_call(is_step=function is self._step)
            if reason := self.mutations.find_violation():
                _core.prevent_proof(reason)
        if self._handled_exception:
            self._prevent_proof_at(*self._handled_exception)
        return result

    def _call_outermost(
        self, function: Callable[..., object], arguments: tuple[object, ...], hook: "TraceFunction | None"
    ) -> object:
        previous_hook = sys.gettrace()
        try:
            self._is_in_call = True
            self._patches.apply(is_symbolic=hook is not None)
            function = self._patches.get_function(function, is_symbolic=hook is not None)
            if hook is None:
                return function(*arguments)
            sys.settrace(hook)
            result = function(*arguments)
            if sys.gettrace() is not hook:
                _core.prevent_proof("the step replaces the interpreter's trace function")
            return result
        finally:
            if hook is not None:
                sys.settrace(previous_hook)
            self._is_in_call = False
            self._patches.remove()

    def _start_symbolic_call(self) -> None:
        self._handled_exception = None
        if self._has_run_on_floats:
            self._has_run_on_floats = False
            self._snapshot.undo_changes(self.mutations.record_remaining_changes())
        if not self._snapshot.watches:
            self._snapshot.add_object("the state of numpy.random", np.random.random)
            self._snapshot.add_object("the state of random", random.random)
            self._snapshot.add_object("self", self._step)
            self._snapshot.add_object("self", self._target)

    def _trace_call(self, frame: FrameType, _event: str, _argument: object) -> "TraceFunction | None":
        code = frame.f_code
        if not is_user_file(code.co_filename):
            if reason := diagnose_library_call(code):
                _core.prevent_proof(reason)
            return None
        if (key := (id(code), id(frame.f_globals))) not in self._visited_code:
            self._visited_code[key] = code
            self._snapshot.add_code(code, frame.f_globals)
            if _IMPORT_OPCODE in code.co_code[::2]:
                self._patches.patch_imports(self._snapshot.add_object)
            if may_read_clock(code):
                _core.prevent_proof("the step may read the clock")
        frame.f_trace_lines = bool(self._earlier_changes)
        return self._trace_user_frame

    def _trace_user_frame(self, frame: FrameType, event: str, argument: Any) -> "TraceFunction":
        if event == "exception":
            _, error, traceback = argument
            if not self._handled_exception and may_be_caused_by_tracing(error, traceback):
                reason = f"the step handles an exception that floats may not cause: {type(error).__name__}"
                self._handled_exception = format_frame(frame), reason
        elif self._earlier_changes and _core.is_tracing():
            self._locate_mutation(frame)
        return self._trace_user_frame

    def _locate_mutation(self, frame: FrameType) -> None:
        names = [
            change.name
            for watch in filter(self._is_suspect, self._snapshot.watches)
            for change in watch.find_changes()
            if change.name in self._earlier_changes and not self._patches.is_replacement(change.value)
        ]
        if names:
            self._prevent_proof_at(self._previous_location, describe_mutation(names))
        self._previous_location = format_frame(frame)

    def _is_suspect(self, watch: Watch) -> bool:
        return any(name.startswith(watch.name) for name in self._earlier_changes)
