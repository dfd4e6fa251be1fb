"""Validation of users' arguments. Each error is an InputError that names the parameter and its value."""

import numbers
import os
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias, TypeVar

import numpy as np

from hastings import _core
from hastings._core import InputError

Number: TypeAlias = Fraction | Decimal | float | str | np.integer | np.floating
FilePath: TypeAlias = str | os.PathLike[str]
_T = TypeVar("_T")


def make_argument_error(parameter: str, requirement: str, value: object) -> InputError:
    """Returns the error "`parameter` must be `requirement`, got `value`"."""
    try:
        text = reprlib.repr(value)
    except ValueError:  # Python limits the digits of an integer's repr.
        text = "a number with too many digits"
    return InputError(f"{parameter} must be {requirement}, got {text}")


@contextmanager
def prefix_errors(subject: str) -> Iterator[None]:
    """Prefixes `subject`, such as a function or a parameter, to each InputError. It is also a decorator."""
    try:
        yield
    except InputError as error:
        error.args = (f"{subject}: {str(error).removeprefix(f'{subject}: ')}",)
        raise


def validate_type(value: object, expected_type: type[_T], parameter: str) -> _T:
    """Returns `value` if it is an instance of `expected_type`."""
    if not isinstance(value, expected_type):
        raise make_argument_error(parameter, f"a {expected_type.__name__}", value)
    return value


def read_text(value: object, parameter: str) -> str:
    """Returns a string that can be encoded in UTF-8."""
    return validate_type(value, str, parameter).encode(errors="backslashreplace").decode()


def read_texts(values: object, parameter: str) -> list[str]:
    """Reads one string or a sequence of strings."""
    if isinstance(values, str):
        return [read_text(values, parameter)]
    if not isinstance(values, list | tuple):
        raise make_argument_error(parameter, "a string or a list of strings", values)
    return [read_text(value, f"{parameter}[{index}]") for index, value in enumerate(values)]


def read_path(value: object, parameter: str) -> bytes:
    """Returns a path in the encoding of the file system."""
    try:
        path = os.fsencode(value) if isinstance(value, str | os.PathLike) else None
    except UnicodeError:
        path = None
    if not path or b"\0" in path:
        raise make_argument_error(parameter, "the path of a file", value)
    return path


def read_count(value: object, parameter: str, min_value: int = 0, max_value: int = 2**63 - 1) -> int:
    """Returns an integer in [min_value, max_value]."""
    if not isinstance(value, numbers.Integral) or not min_value <= int(value) <= max_value:
        raise make_argument_error(parameter, f"an integer from {min_value} to {max_value}", value)
    return int(value)


def read_tolerance(value: object) -> float:
    """Returns a relative tolerance in [0, 1)."""
    tolerance = _core.read_rational(value, "tolerance")
    if not 0 <= tolerance < 1:
        raise make_argument_error("tolerance", "at least 0 and less than 1", value)
    return float(tolerance)


def read_exact_number(value: object, parameter: str) -> Fraction:
    """Reads a number of an exact measure, where a rounding error could change a verdict.

    A float must be a short decimal, or within a relative 1e-12 of a simple fraction: 1 - 0.7 is 3/10.
    """
    number = _core.read_rational(value, parameter)
    if not isinstance(value, float | np.floating) or Fraction(f"{float(number):.12g}") == number:
        return number
    fraction = _core.find_simple_fraction(number)
    if fraction is None:
        raise make_argument_error(parameter, "a Fraction, a string, or a float that is not rounded", value)
    return fraction


def format_formula(value: object, parameter: str) -> str:
    """Returns a formula, given as a string or a number, in the syntax of model files."""
    if isinstance(value, str):
        return read_text(value, parameter)
    return _core.format_rational(_core.read_rational(value, parameter))
