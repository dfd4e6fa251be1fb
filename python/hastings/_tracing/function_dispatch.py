"""Calls a function of NumPy or SciPy on traced arguments, for `__array_function__` and the stand-ins."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from hastings._core import InputError
from hastings._tracing.arrays import (
    Function,
    TracedArray,
    UntracedArgumentsError,
    contains_symbolic,
    convert_to_floats,
    convert_to_traced,
    list_arrays,
    shares_memory,
    trace_argument,
    trace_result,
    view_as_traced,
)
from hastings._tracing.constants import needs_exact_result, require_constants
from hastings._tracing.scalar_functions import call_on_constants

# The package and the name of a function.
FunctionKey: TypeAlias = tuple[str, str]

ARRAY_FUNCTIONS: dict[FunctionKey, Function] = {}
# These are exact on small constants.
EXACT_FUNCTION_KEYS: set[FunctionKey] = {("numpy", name) for name in ("sum", "mean", "var", "std", "dot", "outer")}
# How a replacement or a library's function rejects arguments.
REJECTION_TYPES = (UntracedArgumentsError, TypeError, ValueError, AttributeError, LookupError)


def get_function_key(function: object) -> FunctionKey:
    """Returns the public package of a function of NumPy or SciPy, and its name."""
    parts = (getattr(function, "__module__", None) or "").split(".")[:2]
    return ".".join(part for part in parts if not part.startswith("_")), getattr(function, "__name__", "")


def call_array_function(function: Function, arguments: tuple[object, ...], options: Mapping[str, object]) -> object:
    """Calls a function of NumPy or SciPy on any mixture of traced and ordinary arguments."""
    key = get_function_key(function)
    if function is np.asarray and len(arguments) == 1 and not options and type(arguments[0]) is TracedArray:
        return arguments[0]
    values = (*arguments, *options.values())
    if not contains_symbolic(values):
        result = call_on_floats(function, arguments, options)
        if key in EXACT_FUNCTION_KEYS and "out" not in options and needs_exact_result(result, values):
            operands = [
                convert_to_traced(value) if isinstance(value, np.ndarray | list) else value for value in arguments
            ]
            with contextlib.suppress(*REJECTION_TYPES):
                return _call_on_objects(function, operands, options)
        return result
    try:
        return _call_on_objects(function, arguments, options)
    except (InputError, np.linalg.LinAlgError):
        raise
    except REJECTION_TYPES:
        require_constants(values, f"{'.'.join(key)} is not traced with these arguments")
    return call_on_floats(function, arguments, options)


def call_on_floats(function: Function, arguments: Sequence[object], options: Mapping[str, object]) -> Any:
    """Calls a function that is not traced. An argument that is not constant prevents a proof."""
    values = (*arguments, *options.values())
    float_values = convert_to_floats(values)
    float_options = dict(zip(options, float_values[len(arguments) :], strict=True))
    result = call_on_constants(function, float_values[: len(arguments)], float_options)
    pairs = list(zip(list_arrays(values), list_arrays(float_values), strict=True))
    for array, floats in pairs:
        if not np.asarray(array).dtype.hasobject or floats.dtype.hasobject:
            if result is floats:
                return array
        # `floats` is a copy, but a view or an update in place must refer to `array`.
        elif shares_memory(result, [floats]):
            return _call_on_objects(function, arguments, options)
        elif result is None and array.flags.writeable:
            np.copyto(np.asarray(array), floats, where=convert_to_floats(array) != floats)
    return trace_result(result, [floats for _, floats in pairs])


def _call_on_objects(function: Function, arguments: Sequence[object], options: Mapping[str, object]) -> object:
    traced_arguments = [trace_argument(argument) for argument in arguments]
    traced_options = {key: trace_argument(value, key == "dtype") for key, value in options.items()}
    replacement = ARRAY_FUNCTIONS.get(get_function_key(function))
    result = replacement(*traced_arguments, **traced_options) if replacement else NotImplemented
    if result is NotImplemented:
        result = getattr(function, "_implementation", function)(*traced_arguments, **traced_options)
    return view_as_traced(result)
