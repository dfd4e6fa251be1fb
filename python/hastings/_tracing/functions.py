"""The stand-ins for the functions of NumPy, SciPy, math and time. Each calls the original outside a symbolic run."""

import functools
import inspect
import os
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import hastings._tracing.array_functions
import hastings._tracing.linalg
import hastings._tracing.scalar_attributes  # noqa: F401
from hastings import _core
from hastings._core import Symbolic
from hastings._tracing.arrays import Function, contains_symbolic, convert_to_traced, trace_argument, trace_result
from hastings._tracing.constants import is_short_binary
from hastings._tracing.float_types import read_symbolic, restore_float_type
from hastings._tracing.function_dispatch import call_array_function, get_function_key
from hastings._tracing.scalar_functions import MATH_FUNCTIONS, MATH_REDUCTIONS, call_on_constants

# Their results differ between calls.
_EXTERNAL_INPUTS = frozenset(
    id(getattr(time, name + suffix))
    for name in ("time", "monotonic", "perf_counter", "process_time", "thread_time")
    for suffix in ("", "_ns")
) | {id(os.urandom)}
_UFUNC_METHOD_NAMES = frozenset({"reduce", "accumulate", "outer"})


def make_function_stand_in(function: Function) -> object:
    """Returns `function` itself if it needs no stand-in."""
    package, name = get_function_key(function)
    if isinstance(function, np.ufunc):
        return _UfuncProxy(function)
    if id(function) in _EXTERNAL_INPUTS:
        return _wrap_function(function, _call_external_input)
    if package == "math":
        return _wrap_function(function, _call_math_function)
    if package.partition(".")[0] not in {"numpy", "scipy"} or inspect.ismethod(function):
        return function
    return _wrap_function(function, _call_from_iterator if name == "fromiter" else call_array_function)


def _wrap_function(
    function: Function, call_traced: Callable[[Function, tuple[Any, ...], Mapping[str, object]], object]
) -> Function:
    @functools.wraps(function, assigned=("__name__", "__doc__"), updated=())
    def call_function(*arguments: object, **options: object) -> object:
        arguments = tuple(map(restore_float_type, arguments))
        options = {key: restore_float_type(value) for key, value in options.items()}
        return call_traced(function, arguments, options) if _core.is_symbolic() else function(*arguments, **options)

    return call_function


def _call_external_input(function: Function, arguments: tuple[object, ...], options: Mapping[str, object]) -> object:
    _core.prevent_proof(f"{function.__name__} gives a different result on each call")
    return function(*arguments, **options)


def _call_from_iterator(function: Function, arguments: tuple[Any, ...], options: Mapping[str, object]) -> object:
    if len(arguments) > 2 or "count" in options or not arguments:
        return call_array_function(function, arguments, options)
    return call_array_function(function, (list(arguments[0]), *arguments[1:]), options)


def _call_math_function(function: Function, arguments: tuple[Any, ...], options: Mapping[str, object]) -> object:
    name = function.__name__
    if name in MATH_REDUCTIONS:
        arguments = tuple(map(list, arguments))
    if not contains_symbolic((*arguments, *options.values())) and not _is_exact_logarithm(name, arguments):
        return call_on_constants(function, arguments, options)
    if name in MATH_FUNCTIONS:
        return MATH_FUNCTIONS[name](*map(read_symbolic, arguments), **options)
    return MATH_REDUCTIONS.get(name, function)(*arguments, **options)


def _call_ufunc(function: Function, arguments: tuple[object, ...], options: Mapping[str, object]) -> object:
    """A ufunc dispatches on its operands' types, which does not cover a list or an array of symbolic scalars."""
    if not options and _is_exact_logarithm(function.__name__, arguments):
        return function(Symbolic(arguments[0]))
    operands = [_convert_operand(argument) for argument in arguments]
    result = function(*operands, **options)
    return result if "out" in options or any(result is operand for operand in operands) else trace_result(result, ())


def _is_exact_logarithm(name: str, arguments: tuple[Any, ...]) -> bool:
    """The prover cannot recover a rounded sum of logarithms, as in the log probability of a count."""
    return (
        name in {"log", "lgamma", "gammaln"}
        and len(arguments) == 1
        and type(arguments[0]) in {int, float, np.int64, np.float64}
        and 0 < arguments[0] < 2**53
        and is_short_binary(arguments[0])
        and _core.is_tracing()
    )


def _convert_operand(value: object) -> object:
    if type(value) is np.ndarray:
        return trace_argument(value)
    return convert_to_traced(value) if isinstance(value, list | tuple) and contains_symbolic(value) else value


class _UfuncProxy:
    def __init__(self, ufunc: np.ufunc) -> None:
        self._ufunc = ufunc
        self._call = _wrap_function(ufunc, _call_ufunc)

    def __call__(self, *arguments: object, **options: object) -> object:
        return self._call(*arguments, **options)

    def __getattr__(self, name: str) -> object:
        attribute = getattr(self._ufunc, name)
        return _wrap_function(attribute, _call_ufunc) if name in _UFUNC_METHOD_NAMES else attribute


class ConcatenatorProxy:
    """Stands for numpy.r_ or numpy.c_."""

    def __init__(self, concatenator: Any) -> None:
        self._concatenator = concatenator

    def __getitem__(self, key: object) -> object:
        return trace_result(self._concatenator[key], ())
