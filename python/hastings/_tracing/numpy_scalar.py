"""The symbolic counterpart of numpy.float64. Symbolic itself stands for Python's float.

The two types differ in their comparisons: `~` and `+` are logical on a numpy.bool, but arithmetic on a bool.
"""

from collections.abc import Callable

import numpy as np

from hastings._core import Symbolic


class NumpyScalar(Symbolic):
    """An element of an array, or the result of a NumPy function."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` consults this as well."""
        return np.float64


def convert_to_numpy_scalar(value: object) -> object:
    """Converts an element of an object array. Anything but a real number is returned as it is."""
    if type(value) is Symbolic:
        return NumpyScalar(value)
    return np.float64(value) if type(value) is float or type(value) is int or type(value) is bool else value


def _make_operator(name: str, convert: Callable[[Symbolic], object]) -> Callable[..., object]:
    method = getattr(Symbolic, name)

    def apply_operator(self: NumpyScalar, *operands: object) -> object:
        result = method(self, *operands)
        if result is not NotImplemented:
            return convert(result)
        if isinstance(operands[0], list | tuple) and not name.endswith("mul__"):
            return getattr(self.reshape(1), name)(*operands)  # type: ignore[attr-defined]
        return NotImplemented

    return apply_operator


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    for _prefix in ("", "r"):
        setattr(NumpyScalar, f"__{_prefix}{_name}__", _make_operator(f"__{_prefix}{_name}__", NumpyScalar))
for _name in ("__neg__", "__abs__"):
    setattr(NumpyScalar, _name, _make_operator(_name, NumpyScalar))
for _name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"):
    setattr(NumpyScalar, _name, _make_operator(_name, np.bool))
