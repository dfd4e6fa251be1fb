"""Tells the user's code from the libraries that the tracer adapts, and names its locations.

Every package is the user's code, except for the standard library, NumPy, SciPy, pandas, and tools that capture output.
"""

import functools
import inspect
import os
import site
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from types import FrameType, ModuleType, TracebackType

_LIBRARY_NAMES = "hastings", "numpy", "scipy", "pandas", "_pytest", "ipykernel"


@functools.cache
def _list_directories() -> tuple[tuple[str, ...], tuple[str, ...], str]:
    """Returns the prefixes of the adapted packages, of all installed packages, and of the standard library."""
    origins = [spec.origin for spec in map(find_spec, _LIBRARY_NAMES) if spec and spec.origin]
    return (
        tuple(f"{Path(origin).parent}{os.sep}" for origin in origins),
        tuple(site.getsitepackages([sys.prefix, sys.base_prefix])),
        sysconfig.get_path("stdlib") + os.sep,
    )


@functools.cache
def is_user_file(file_name: str) -> bool:
    """Compares paths, since a user's module may have the name of a standard one."""
    adapted_packages, installed_packages, standard_library = _list_directories()
    if file_name.startswith((*adapted_packages, "<frozen ")):
        return False
    return file_name.startswith(installed_packages) or not file_name.startswith(standard_library)


def is_user_module(module: ModuleType | None) -> bool:
    """A module that is unknown or has no file is the user's, unless it is built in."""
    namespace = vars(module) if module is not None else {}
    file_name = namespace.get("__file__")
    return is_user_file(file_name) if file_name else namespace.get("__name__") not in sys.builtin_module_names


def is_user_class(cls: type) -> bool:
    """Whether `cls` is defined in one of the user's modules."""
    return is_user_module(sys.modules.get(cls.__module__))


def format_location(file_name: str, line: int | None) -> str:
    """Returns "file:line", relative to the working directory if the file is inside it."""
    return f"{file_name.removeprefix(f'{Path.cwd()}{os.sep}')}:{line}"


def format_frame(frame: FrameType) -> str:
    """Returns the location of the line that `frame` is running."""
    return format_location(frame.f_code.co_filename, frame.f_lineno)


def describe_function(function: object) -> str:
    """Returns the location of a function's definition, or else its type."""
    while isinstance(function, functools.partial):
        function = function.func
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return format_location(code.co_filename, code.co_firstlineno) if inspect.iscode(code) else type(function).__name__


def list_traceback(traceback: TracebackType | None) -> list[TracebackType]:
    """Returns the entries from the outermost to the innermost."""
    entries = []
    while traceback is not None:
        entries.append(traceback)
        traceback = traceback.tb_next
    return entries


def describe_exception(error: BaseException) -> str:
    """Names the innermost line of the user's code through which `error` passed."""
    location = ""
    for entry in list_traceback(error.__traceback__):
        if is_user_file(file_name := entry.tb_frame.f_code.co_filename):
            location = format_location(file_name, entry.tb_lineno) + ": "
    first_line = str(error).partition("\n")[0]
    return f"{location}{type(error).__name__}: {first_line[:200]}"
