"""Replaces the functions of NumPy and SciPy whose own implementations fail or differ on object arrays."""

import functools
import math
import sys
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from hastings._core import Symbolic
from hastings._tracing.arrays import (
    Scalar,
    TracedArray,
    UntracedArgumentsError,
    convert_to_traced,
    exclude_nan,
    make_traced_array,
)
from hastings._tracing.function_dispatch import ARRAY_FUNCTIONS
from hastings._tracing.scalar_functions import round_to_digits

Axis: TypeAlias = int | tuple[int, ...] | None


def _map_elements(function: Callable[[Symbolic], Scalar], values: ArrayLike) -> TracedArray:
    array = convert_to_traced(values)
    return make_traced_array(list(map(function, array.flat)), array.shape)


def _make_empty_like(prototype: ArrayLike, *arguments: object, **options: object) -> object:
    """NumPy would fill an object array with None."""
    array = np.empty_like(np.asarray(prototype), *arguments, **options)  # type: ignore[call-overload]
    if array.dtype.hasobject:
        array.fill(math.nan)
    return array


def _replace_non_finite(
    x: ArrayLike, copy: bool = True, nan: Scalar = 0.0, posinf: Scalar | None = None, neginf: Scalar | None = None
) -> object:
    def replace_element(value: Symbolic) -> Scalar:
        if value.isinf():
            replacement = posinf if value > 0 else neginf
            return (1 if value > 0 else -1) * sys.float_info.max if replacement is None else replacement
        return nan if value.isnan() else value

    if any(np.ndim(replacement) for replacement in (nan, posinf, neginf)):  # type: ignore[arg-type]
        raise UntracedArgumentsError
    result = _map_elements(replace_element, x)
    if not copy and isinstance(x, np.ndarray):
        x[...] = result
        result = x.view(TracedArray)
    return result[()] if result.ndim == 0 else result


def _round_elements(a: ArrayLike, decimals: int = 0) -> object:
    return _map_elements(functools.partial(round_to_digits, digit_count=decimals), a)[()]


def _compute_covariance(
    m: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None
) -> object:
    blocks = [convert_to_traced(block) for block in (m, y) if block is not None]
    if not all(block.ndim in {1, 2} and block.size > 1 and 1 not in block.shape for block in blocks):
        raise UntracedArgumentsError
    rows = np.vstack([block if rowvar else block.T for block in blocks])
    deviations = rows - rows.mean(axis=1, keepdims=True)
    divisor = max(rows.shape[1] - ((not bias) if ddof is None else ddof), 0)
    return (deviations @ deviations.T / divisor).squeeze()


def _interpolate(x: ArrayLike, xp: ArrayLike, fp: ArrayLike) -> object:
    knots, values = convert_to_traced(xp), convert_to_traced(fp)
    if knots.ndim != 1 or knots.shape != values.shape or not np.isfinite(np.append(knots, values)).all():
        raise UntracedArgumentsError

    def interpolate_element(point: Symbolic) -> Scalar:
        if not (np.diff(knots) > 0).all():
            raise UntracedArgumentsError
        index = int(knots.searchsorted(np.asarray(point), side="right"))
        if index in {0, len(knots)}:
            return Symbolic(values[max(index - 1, 0)])
        fraction = (point - knots[index - 1]) / (knots[index] - knots[index - 1])
        return Symbolic(values[index - 1] + fraction * (values[index] - values[index - 1]))

    return _map_elements(interpolate_element, x)[()]


def _compute_log_sum_exp(a: ArrayLike, axis: Axis = None, b: ArrayLike | None = None, keepdims: bool = False) -> object:
    terms = np.exp(np.atleast_1d(convert_to_traced(a)))
    if b is not None:
        terms = np.where(np.equal(b, 0), 0, terms * b)
    return np.log(terms.sum(axis=axis, keepdims=keepdims))


def _compute_exponentials(x: ArrayLike) -> TracedArray:
    """SciPy's softmax functions subtract the maximum, which gives NaN if it is infinite."""
    array = convert_to_traced(x)
    if array.ndim == 0 or not (array < math.inf).all():
        raise UntracedArgumentsError
    return np.exp(array).view(TracedArray)


def _compute_softmax(x: ArrayLike, axis: Axis = None) -> object:
    weights = _compute_exponentials(x)
    return weights / weights.sum(axis=axis, keepdims=True)


def _compute_log_softmax(x: ArrayLike, axis: Axis = None) -> object:
    return x - np.log(_compute_exponentials(x).sum(axis=axis, keepdims=True))


def _check_search(a: ArrayLike, v: ArrayLike, *_arguments: object, **_options: object) -> object:
    """NumPy's own implementation follows, which may bypass the methods of TracedArray."""
    exclude_nan("searchsorted", a, v)
    return NotImplemented


def _check_keys(keys: ArrayLike, *_arguments: object, **_options: object) -> object:
    exclude_nan("a sorting function", keys)
    return NotImplemented


ARRAY_FUNCTIONS.update(
    {
        ("numpy", "empty_like"): _make_empty_like,
        ("numpy", "isscalar"): lambda element: not isinstance(element, np.ndarray) and np.isscalar(element),
        ("numpy", "fromiter"): np.array,
        ("numpy", "isposinf"): lambda x: np.equal(x, math.inf),
        ("numpy", "isneginf"): lambda x: np.equal(x, -math.inf),
        ("numpy", "nan_to_num"): _replace_non_finite,
        ("numpy", "round"): _round_elements,
        ("numpy", "around"): _round_elements,
        ("numpy", "cov"): _compute_covariance,
        ("numpy", "interp"): _interpolate,
        ("numpy", "searchsorted"): _check_search,
        ("numpy", "digitize"): _check_search,
        **{
            ("numpy", name): _check_keys
            for name in (
                *("sort", "argsort", "lexsort", "partition", "argpartition", "argmax", "argmin", "median", "unique"),
                *("histogram", "nanmedian"),
            )
        },
        ("scipy.special", "logsumexp"): _compute_log_sum_exp,
        ("scipy.special", "log_softmax"): _compute_log_softmax,
        ("scipy.special", "softmax"): _compute_softmax,
    }
)
