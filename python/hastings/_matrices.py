"""Converts array-likes and SciPy's sparse matrices to the library's matrices."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hastings import _core
from hastings._core import InputError
from hastings._validation import Number, make_argument_error, prefix_errors

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray, spmatrix

VectorLike: TypeAlias = ArrayLike | Sequence[Number]
MatrixLike: TypeAlias = "ArrayLike | Sequence[Sequence[Number]] | sparray | spmatrix"


def read_array(value: object, dimension_count: int, parameter: str) -> NDArray[np.generic]:
    """Returns a non-empty array. The elements of a list retain their types."""
    requirement = f"a non-empty {dimension_count}-dimensional array of numbers"
    try:
        array = np.asarray(value, dtype=None if hasattr(value, "__array__") else object)
    except ValueError:
        raise make_argument_error(parameter, requirement, value) from None
    if array.ndim == 0 or np.ma.is_masked(value):
        raise make_argument_error(parameter, requirement, value)
    if array.ndim != dimension_count or array.size == 0:
        raise InputError(f"{parameter} must be {requirement}, got shape {array.shape}")
    return array


def read_vector(value: object, length: int, parameter: str) -> NDArray[np.generic]:
    """Returns an array with one entry for each of `length` states."""
    array = read_array(value, 1, parameter)
    if len(array) != length:
        raise InputError(f"{parameter} must have {length} entries, one for each state, got {len(array)}")
    return array


def convert_vector(value: object, length: int, parameter: str) -> _core.Matrix:
    """Returns `value` as a column."""
    array = read_vector(value, length, parameter)
    matrix = _core.Matrix(length, 1)
    _set_entries(matrix, (np.arange(length),), array, parameter)
    return matrix


def convert_square_matrix(value: object, parameter: str) -> _core.Matrix:
    """Converts a dense or sparse matrix."""
    # SciPy is optional, and a sparse matrix implies that it has been imported.
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value):
        matrix = _make_square_matrix(value.shape, parameter)  # type: ignore[attr-defined]
        entries = _to_canonical_csr(value, parameter).tocoo(copy=False)
        _set_entries(matrix, (entries.row, entries.col), entries.data, parameter)
        return matrix
    array = read_array(value, 2, parameter)
    matrix = _make_square_matrix(array.shape, parameter)
    indices = np.nonzero(array if array.dtype.kind in "biuf" else np.ones(array.shape, dtype=bool))
    _set_entries(matrix, indices, array[indices], parameter)
    return matrix


def _make_square_matrix(shape: tuple[int, ...], parameter: str) -> _core.Matrix:
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] == 0:
        raise InputError(f"{parameter} must be a non-empty square matrix, got shape {shape}")
    with prefix_errors(parameter):
        return _core.Matrix(*shape)


def _to_canonical_csr(value: object, parameter: str) -> "csr_array[np.float64]":
    """Sum duplicates as SciPy does, without modifying `value`."""
    from scipy.sparse import csr_array

    try:
        # SciPy's conversions do not validate indices. Copying does so for the formats without `check_format`.
        if value.format == "csr":  # type: ignore[attr-defined]
            source = csr_array((value.data, value.indices, value.indptr), value.shape)  # type: ignore[attr-defined]
        else:
            source = value.copy()  # type: ignore[attr-defined]
            if hasattr(source, "check_format"):
                source.check_format(full_check=True)
        matrix: csr_array[np.float64] = source.tocsr()
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"{parameter} must be a valid sparse matrix: {error}") from None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _set_entries(
    matrix: _core.Matrix, indices: Sequence[NDArray[np.integer]], values: NDArray[np.generic], parameter: str
) -> None:
    """Set the entries at `indices`, which has the rows and, unless `matrix` is a column, the columns."""

    def format_entry(index: int | np.integer) -> str:
        return f"{parameter}[{', '.join(str(axis[index]) for axis in indices)}]"

    # The limit on the size of a matrix is below 2^31.
    axes = [np.ascontiguousarray(axis, dtype=np.int32).view(np.uint32) for axis in indices]
    rows, columns = axes if len(axes) > 1 else (axes[0], np.zeros_like(axes[0]))
    if np.can_cast(values.dtype, np.int64):
        matrix.set_integers(rows, columns, np.ascontiguousarray(values, dtype=np.int64))
        return
    is_single_precision = values.dtype.type is np.float32
    if values.dtype.kind in "uOUT":
        elements = values.tolist()
        float_types = {type(element) for element in elements if isinstance(element, float | np.floating)}
        for index, element in enumerate(elements):
            if type(element) not in float_types:
                elements[index] = _core.read_rational(element, format_entry(index))
        if not float_types:
            matrix.set_fractions(rows, columns, elements)
            return
        # One float makes the whole array rounded.
        is_single_precision = np.float32 in float_types
        try:
            values = np.array(elements, dtype=np.float64)
        except OverflowError:
            raise make_argument_error(parameter, "in the range of floats if it has one", max(elements)) from None
    elif values.dtype.type not in (np.float32, np.float64):
        raise InputError(f"{parameter} must have integer, float32, float64 or Fraction entries, got {values.dtype}")
    floats = np.ascontiguousarray(values, dtype=np.float64)
    if not (is_finite := np.isfinite(floats)).all():
        invalid_index = np.argmin(is_finite)
        raise make_argument_error(format_entry(invalid_index), "a finite number", float(floats[invalid_index]))
    matrix.set_floats(rows, columns, floats, is_single_precision)
