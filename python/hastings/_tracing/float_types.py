"""The stand-ins for `float` and `numpy.float64`, whose constructors would convert a symbolic scalar."""

import functools

import numpy as np

from hastings import _core
from hastings._core import Symbolic
from hastings._tracing.arrays import TracedArray, contains_symbolic, convert_to_floats
from hastings._tracing.function_dispatch import call_array_function
from hastings._tracing.numpy_scalar import NumpyScalar


class _FloatType(type):
    original: type

    def __call__(cls, *arguments: object) -> object:
        if len(arguments) != 1 or not (contains_symbolic(value := arguments[0]) or type(value) is TracedArray):
            return cls.original(*arguments)
        if cls.original is np.float64:
            is_array = np.ndim(value) > 0  # type: ignore[arg-type]
            return call_array_function(np.asarray, arguments, {}) if is_array else NumpyScalar(read_symbolic(value))
        return read_symbolic(value)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.original)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return issubclass(subclass, cls.original)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.original or other is (Symbolic if cls.original is float else NumpyScalar)

    def __hash__(cls) -> int:
        return hash(cls.original)

    def __getattr__(cls, name: str) -> object:
        return getattr(cls.original, name)


@functools.cache
def make_float_type(original: type) -> type:
    """`original` is `float` or `numpy.float64`."""
    # NumPy reads the attribute `dtype` of a type that it does not know.
    return _FloatType(original.__name__, (), {"original": original, "dtype": np.dtype(np.float64)})


def restore_float_type(value: object) -> object:
    """Returns the original type of a stand-in, and any other `value` as it is."""
    return value.original if isinstance(value, _FloatType) else value


def read_symbolic(value: object) -> Symbolic:
    """Accepts the numbers that `float` accepts. For anything else, `float` raises its exception."""
    scalar = value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value
    return Symbolic(scalar if _core.is_scalar(scalar) else float(convert_to_floats(scalar)))
