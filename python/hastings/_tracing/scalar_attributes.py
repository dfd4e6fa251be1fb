"""Gives Symbolic the attributes of Python's and NumPy's floats, and NumPy's two dispatch protocols."""

import numbers
import sys

import numpy as np

from hastings._core import Symbolic
from hastings._tracing.array_attributes import DISPATCH_METHODS
from hastings._tracing.arrays import make_traced_array
from hastings._tracing.frames import is_user_file
from hastings._tracing.scalar_functions import round_to_digits


def _get_attribute(self: Symbolic, name: str) -> object:
    """A NumPy scalar has the attributes of an array. NumPy's own functions would cast to a `dtype`."""
    if name.startswith("_") or (name == "dtype" and not is_user_file(sys._getframe(1).f_code.co_filename)):
        raise AttributeError(name)
    if name == "dtype":
        return np.dtype(np.float64)
    if name == "is_integer":
        return lambda: self.isfinite() and bool(self == self.floor())
    attribute = getattr(make_traced_array([self], ()), name)
    if not callable(attribute):
        return _unwrap_scalar(attribute)
    return lambda *arguments, **options: _unwrap_scalar(attribute(*arguments, **options))


def _unwrap_scalar(value: object) -> object:
    return value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value


def _round_scalar(self: Symbolic, digit_count: int | None = None) -> Symbolic | int:
    return int(self.rint()) if digit_count is None else type(self)(round_to_digits(self, digit_count))


for _name, _attribute in {
    **DISPATCH_METHODS,
    "__getattr__": _get_attribute,
    "__round__": _round_scalar,
    "__divmod__": lambda self, other: (self // other, self % other),
    "__rdivmod__": lambda self, other: (other // self, other % self),
    "__copy__": lambda self: self,
    "__deepcopy__": lambda self, _memo: self,
    "copy": lambda self: self,
    "conjugate": lambda self: self,
    "real": property(lambda self: self),
    "imag": 0.0,
}.items():
    setattr(Symbolic, _name, _attribute)
numbers.Real.register(Symbolic)
