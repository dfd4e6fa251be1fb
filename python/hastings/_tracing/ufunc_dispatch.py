"""Applies a ufunc of NumPy or SciPy to traced operands, for the protocol `__array_ufunc__`."""

import functools
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from hastings import _core
from hastings._core import Symbolic
from hastings._tracing.arrays import (
    TracedArray,
    contains_symbolic,
    convert_to_floats,
    convert_to_traced,
    trace_result,
    view_as_traced,
)
from hastings._tracing.constants import needs_exact_result, require_constants
from hastings._tracing.numpy_scalar import NumpyScalar, convert_to_numpy_scalar
from hastings._tracing.scalar_functions import PREDICATES, UFUNCS

# NumPy's loops for object arrays apply Python's operators, which suffices for these.
_OBJECT_UFUNC_NAMES = frozenset({"add", "subtract", "multiply", "negative", "matmul", "vecdot", "matvec", "vecmat"})
_EXACT_UFUNC_NAMES = _OBJECT_UFUNC_NAMES - {"negative"} | {"divide", "reciprocal", "square", "power", "sqrt"}


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[object, ...], options: Mapping[str, Any]) -> object:
    """Calls `method` of `ufunc` on any mixture of traced and ordinary operands."""
    name = ufunc.__name__
    function = UFUNCS.get(name) or PREDICATES.get(name)
    outputs: tuple[NDArray[np.generic] | None, ...] = options.get("out", ())
    if contains_symbolic((inputs, outputs, options.get("initial"))):
        if function and method == "__call__" and not options and all(map(_core.is_scalar, inputs)):
            result = function(*map(Symbolic, inputs))
            return np.bool(result) if name in PREDICATES else NumpyScalar(result)
        dtypes = [options.get("dtype"), *(np.asarray(output).dtype for output in outputs if output is not None)]
        keeps_precision = all(
            dtype is None
            or np.dtype(dtype) in (np.float64, np.object_)
            or (name in PREDICATES and np.dtype(dtype) == np.bool)
            for dtype in dtypes
        )
        if keeps_precision and (function or name in _OBJECT_UFUNC_NAMES or _is_vectorized(ufunc)):
            return _apply_to_objects(ufunc, method, inputs, options)
        require_constants((inputs, outputs), f"{name} is not traced" + ("" if keeps_precision else " with that dtype"))

    float_inputs = convert_to_floats(inputs)
    float_options = {key: convert_to_floats(value) for key, value in options.items()}
    result = getattr(ufunc, method)(*float_inputs, **float_options)
    has_float_output = not all(np.asarray(output).dtype.hasobject for output in outputs)
    has_exact_method = name in _EXACT_UFUNC_NAMES and method != "reduceat" and not has_float_output
    if has_exact_method and needs_exact_result(result, inputs):
        return _apply_to_objects(ufunc, method, tuple(map(convert_to_traced, inputs)), options)
    if method == "at":
        np.asarray(inputs[0])[...] = float_inputs[0]
    for output, float_output in zip(outputs, float_options.get("out", ()), strict=True):
        if output is not None:
            np.asarray(output)[...] = float_output
    return outputs[0] if len(outputs) == 1 else trace_result(result, ())


def _is_vectorized(ufunc: np.ufunc) -> bool:
    """numpy.vectorize and numpy.frompyfunc call the user's function on objects."""
    return ufunc.nout == 1 and ufunc.__name__.endswith(" (vectorized)")


def _apply_to_objects(ufunc: np.ufunc, method: str, inputs: tuple[object, ...], options: Mapping[str, Any]) -> object:
    index_position = 1 if method in {"at", "reduceat"} else None
    operands: list[Any] = [
        value if position == index_position else np.asarray(value, dtype=object)
        for position, value in enumerate(inputs)
    ]
    object_options = {key: value for key, value in options.items() if key not in {"dtype", "casting"}}
    if method == "reduce" and options.get("where", True) is not True and ufunc.identity is not None:
        object_options.setdefault("initial", ufunc.identity)
    (output,) = options.get("out", (None,))
    if output is not None:
        object_options["out"] = np.asarray(output, dtype=object)
    result = getattr(_make_object_ufunc(ufunc), method)(*operands, **object_options)

    # Assigning a symbolic scalar to an array of floats prevents a proof.
    if method == "at":
        np.asarray(inputs[0])[...] = operands[0]
    elif output is not None:
        np.asarray(output)[...] = result
        return output
    elif ufunc.__name__ in PREDICATES:
        return np.asarray(result, dtype=bool)[()]
    elif _is_vectorized(ufunc):
        return view_as_traced(result)
    return result.view(TracedArray) if isinstance(result, np.ndarray) else convert_to_numpy_scalar(result)


def _make_object_ufunc(ufunc: np.ufunc) -> np.ufunc:
    name = ufunc.__name__
    return ufunc if name in _OBJECT_UFUNC_NAMES or _is_vectorized(ufunc) else _make_symbolic_ufunc(ufunc)


@functools.cache
def _make_symbolic_ufunc(ufunc: np.ufunc) -> np.ufunc:
    function = UFUNCS.get(ufunc.__name__) or PREDICATES[ufunc.__name__]

    def apply_function(*operands: object) -> object:
        return function(*[Symbolic(operand) if _core.is_scalar(operand) else operand for operand in operands])

    return cast("np.ufunc", np.frompyfunc(apply_function, ufunc.nin, 1, identity=ufunc.identity))
