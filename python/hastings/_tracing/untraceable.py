"""Recognises the calls and the exceptions after which a trace may not describe the code on floats."""

import dis
import re
from types import CodeType, TracebackType

from hastings._tracing.frames import is_user_class, is_user_file, list_traceback
from hastings._tracing.scalar_functions import raise_as_on_floats

# Functions of the standard library, by qualified name. Every unseeded generator calls SystemRandom.
_SEEDING_CALLS = frozenset({"Random.seed", "Random.setstate", "SystemRandom.random", "SystemRandom.getrandbits"})
_THREAD_CALLS = frozenset({"Thread.start", "Condition.wait", "Future.result", "Queue.get"})
_PROCESS_CALLS = frozenset({"ApplyResult.get", "_ConnectionBase.recv", "Popen.__init__"})
# The methods of a class that is implemented in C can have no stand-in.
_CLOCK_METHOD_NAMES = frozenset({"now", "utcnow", "today"})
# How a library rejects a symbolic scalar.
_REJECTION_TYPES = (TypeError, ValueError, AttributeError, NotImplementedError, RecursionError)
# Code tells a scalar from an array by these errors.
_SHAPE_PROBE_PATTERN = re.compile(r"has no len|is not iterable|arrays can be converted to Python scalars")
_RAISE_OPCODE = dis.opmap["RAISE_VARARGS"]


def diagnose_library_call(code: CodeType) -> str | None:
    """Returns the reason why entering `code` prevents a proof, if it does."""
    name = code.co_qualname
    if name in _SEEDING_CALLS:
        return "the step seeds a random generator, or reads the system's entropy"
    if name in _THREAD_CALLS or name in _PROCESS_CALLS:
        return "the step depends on another thread or process"
    return "the step imports a module through importlib" if name == "import_module" else None


def may_read_clock(code: CodeType) -> bool:
    """Covers the module datetime. The functions of `time` have stand-ins."""
    return "datetime" in code.co_names and not _CLOCK_METHOD_NAMES.isdisjoint(code.co_names)


def may_be_caused_by_tracing(error: BaseException, traceback: TracebackType) -> bool:
    """False for the user's own `raise`, and for the exceptions that floats cause too."""
    origin = list_traceback(traceback)[-1]
    code = origin.tb_frame.f_code
    return isinstance(error, _REJECTION_TYPES) and not (
        (is_user_file(code.co_filename) and code.co_code[origin.tb_lasti] == _RAISE_OPCODE)
        or code is raise_as_on_floats.__code__
        or (isinstance(error, AttributeError) and is_user_class(type(error.obj)))
        or (isinstance(error, TypeError) and _SHAPE_PROBE_PATTERN.search(str(error)))
    )
