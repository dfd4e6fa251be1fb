"""Gives TracedArray NumPy's two dispatch protocols, and replaces the methods that bypass them."""

from collections.abc import Mapping, Sequence

import numpy as np

from hastings import _core
from hastings._tracing.arrays import Function, TracedArray, convert_to_floats, exclude_nan, list_arrays, trace_result
from hastings._tracing.function_dispatch import call_array_function
from hastings._tracing.numpy_scalar import convert_to_numpy_scalar
from hastings._tracing.ufunc_dispatch import apply_ufunc


def _dispatch_ufunc(_self: object, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> object:
    return apply_ufunc(ufunc, method, inputs, options)


def _dispatch_function(
    _self: object, function: Function, _types: object, arguments: Sequence[object], options: Mapping[str, object]
) -> object:
    return call_array_function(function, tuple(arguments), options)


DISPATCH_METHODS = {"__array_ufunc__": _dispatch_ufunc, "__array_function__": _dispatch_function}


def _make_memory_property(name: str) -> property:
    def get_float_attribute(self: TracedArray) -> object:
        if np.asarray(self).dtype.hasobject:
            _core.prevent_proof(f"ndarray.{name} uses the memory of an array of symbolic scalars")
        return getattr(convert_to_floats(self), name)

    return property(get_float_attribute)


def _make_copying_method(name: str) -> Function:
    def copy_elements(self: TracedArray, *arguments: object, **options: object) -> object:
        array = getattr(np.asarray(self), name)(*arguments, **options)
        if not isinstance(array, np.ndarray):
            return convert_to_numpy_scalar(array)
        return (
            array.view(TracedArray)
            if array.dtype.hasobject
            else trace_result(array, list(list_arrays(tuple(options.values()))))
        )

    return copy_elements


def _make_ordering_method(name: str) -> Function:
    def order_elements(self: TracedArray, *arguments: object, **options: object) -> object:
        exclude_nan(name, self, *(arguments[:1] if name == "searchsorted" else ()))
        return getattr(np.asarray(self), name)(*arguments, **options)

    return order_elements


def _make_dispatching_method(function: Function) -> Function:
    def call_function(*arguments: object, **options: object) -> object:
        return call_array_function(function, arguments, options)

    return call_function


for _name, _method in DISPATCH_METHODS.items():
    setattr(TracedArray, _name, _method)
# The memory of an object array holds pointers.
for _name in ("tobytes", "tofile", "data", "ctypes", "byteswap", "dumps"):
    setattr(TracedArray, _name, _make_memory_property(_name))
for _name in ("copy", "__copy__", "__deepcopy__", "flatten", "repeat", "take"):
    setattr(TracedArray, _name, _make_copying_method(_name))
for _name in ("sort", "argsort", "partition", "argpartition", "argmax", "argmin", "searchsorted"):
    setattr(TracedArray, _name, _make_ordering_method(_name))
for _name in ("dot", "round"):
    setattr(TracedArray, _name, _make_dispatching_method(getattr(np, _name)))
