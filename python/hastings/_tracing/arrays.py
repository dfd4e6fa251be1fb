"""Arrays of symbolic scalars, and the conversions between them and arrays of floats."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from hastings import _core
from hastings._core import ParameterBase, Symbolic
from hastings._tracing.frames import is_user_file
from hastings._tracing.numpy_scalar import NumpyScalar, convert_to_numpy_scalar

Scalar: TypeAlias = Symbolic | float
# A function of NumPy or SciPy. The types of its arguments determine that of its result.
Function: TypeAlias = Callable[..., Any]

# A new float array becomes a TracedArray, so that the step can assign to it. A larger one is taken for data.
_MAX_BUFFER_SIZE = 20_000


class UntracedArgumentsError(Exception):
    """The library's own function must handle the call, or reject it."""


class TracedArray(np.ndarray[Any, np.dtype[Any]]):
    """Stands for a float64 array. Its elements are symbolic scalars or numbers.

    A view of the user's own array keeps its memory and dtype, but each array that is computed from it holds objects.
    The module `array_attributes` adds the other methods, and NumPy's two dispatch protocols.
    """

    def __getitem__(self, key: Any) -> Any:
        array = np.asarray(self)
        item = array[key]
        if not isinstance(item, np.ndarray):
            return convert_to_numpy_scalar(item)
        return item.view(TracedArray) if array.dtype.hasobject else trace_result(item, [array])

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's own functions allocate their results with this dtype, so only the user's code sees float64."""
        dtype = np.asarray(self).dtype
        is_user_caller = is_user_file(sys._getframe(1).f_code.co_filename)
        return np.dtype(np.float64) if dtype.hasobject and is_user_caller else dtype

    def astype(self, dtype: Any, *arguments: Any, **options: Any) -> Any:
        """A conversion to float64 keeps the symbolic scalars."""
        array = np.asarray(self)
        if array.dtype.hasobject and np.dtype(dtype) in (np.float64, np.object_):
            return array.astype(object, *arguments, **options).view(TracedArray)
        return trace_result(array.astype(dtype, *arguments, **options), [array])


def make_traced_array(elements: Sequence[object], shape: tuple[int, ...]) -> TracedArray:
    """Returns a new array with `elements` in row-major order."""
    return np.fromiter(elements, object, len(elements)).reshape(shape).view(TracedArray)


def convert_to_traced(value: object) -> TracedArray:
    """Returns a new array whose elements are all Symbolic, so that they have its methods and exact arithmetic."""
    array = np.asarray(value, dtype=object)
    return make_traced_array([Symbolic(element) for element in array.flat], array.shape)


def convert_to_floats(value: Any) -> Any:
    """Replaces the traced numbers and arrays in nested lists and tuples. One that is not constant prevents a proof."""
    if type(value) is list or type(value) is tuple:
        return type(value)(map(convert_to_floats, value))
    if type(value) is TracedArray or (type(value) is np.ndarray and contains_symbolic(value)):
        array = np.asarray(value)
        return array.astype(np.float64) if array.dtype.hasobject else array
    return float(value) if _is_symbolic_type(type(value)) else value


def contains_symbolic(value: object) -> bool:
    """Whether `value` is or contains a Symbolic or a Parameter."""
    if isinstance(value, np.ndarray):
        array = np.asarray(value)
        return array.dtype.hasobject and any(map(_is_symbolic_type, set(map(type, array.flat))))
    if type(value) is list or type(value) is tuple:
        return any(map(contains_symbolic, value))
    return _is_symbolic_type(type(value))


def _is_symbolic_type(cls: type) -> bool:
    return cls is Symbolic or cls is NumpyScalar or issubclass(cls, ParameterBase)


def exclude_nan(function_name: str, *arrays: object) -> None:
    """NumPy orders NaN last in a float array, but arbitrarily in an object array."""
    for array in map(np.asarray, arrays):
        if array.dtype.hasobject and any(Symbolic(element).isnan() for element in array.flat):
            _core.prevent_proof(f"an argument of {function_name} may be NaN")


def list_arrays(value: object) -> Iterator[NDArray[Any]]:
    """Yields the arrays in nested lists and tuples."""
    if isinstance(value, np.ndarray):
        yield value
    elif type(value) is list or type(value) is tuple:
        for item in value:
            yield from list_arrays(item)


def shares_memory(value: object, arrays: Sequence[NDArray[Any]]) -> bool:
    """Whether an array in `value` may overlap one of `arrays`."""
    return any(np.may_share_memory(np.asarray(first), second) for first in list_arrays(value) for second in arrays)


def trace_result(result: object, inputs: Sequence[NDArray[Any]]) -> object:
    """Converts a new float64 array to objects. A view of one of `inputs`, or of other memory, stays a view."""
    if type(result) is not np.ndarray or result.dtype != np.float64:
        return view_as_traced(result) if contains_symbolic(result) else result
    if result.size > _MAX_BUFFER_SIZE or not _core.is_symbolic():
        return result
    is_new = result.base is None or (type(result.base) is np.ndarray and result.base.base is None)
    if is_new and not shares_memory(result, inputs) and _core.is_tracing():
        return result.astype(object).view(TracedArray)
    return result.view(TracedArray)


def trace_argument(value: object, is_dtype: bool = False) -> object:
    """Returns symbolic scalars in a form that dispatches to this module, and replaces the dtype float64."""
    if isinstance(value, ParameterBase):
        return value.get_value()
    if isinstance(value, type | np.dtype) or (is_dtype and value is not None):
        return object if np.dtype(cast("type", value)) == np.float64 else value
    if isinstance(value, list | tuple) and all(map(_core.is_scalar, value)) and contains_symbolic(value):
        return convert_to_traced(value)
    return value.view(TracedArray) if type(value) is np.ndarray and contains_symbolic(value) else value


def view_as_traced(result: object) -> object:
    """Gives the traced types to the object arrays and symbolic scalars in the `result` of a NumPy function."""
    if type(result) is list or type(result) is tuple:
        return type(result)(map(view_as_traced, result))
    if type(result) is np.ndarray and result.dtype == np.object_ and all(map(_core.is_scalar, result.flat)):
        return result.view(TracedArray)
    return NumpyScalar(result) if type(result) is Symbolic else result
