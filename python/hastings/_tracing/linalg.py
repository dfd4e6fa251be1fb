"""Linear algebra on symbolic scalars. In exact arithmetic any non-zero pivot serves, so no magnitudes are compared."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hastings import _core
from hastings._core import Symbolic
from hastings._tracing.arrays import Function, Scalar, TracedArray, UntracedArgumentsError, convert_to_traced
from hastings._tracing.function_dispatch import ARRAY_FUNCTIONS, EXACT_FUNCTION_KEYS, FunctionKey
from hastings._tracing.scalar_functions import raise_as_on_floats


def factor_ldl(matrix: ArrayLike) -> tuple[list[list[Scalar]], list[Scalar]] | None:
    """Returns the rows of a unit lower triangular L, and D, with matrix = L D L^T.

    The result is None unless `matrix` is symmetric and positive semidefinite. It also runs on floats.
    """
    rows = (convert_to_traced(matrix) if _core.is_symbolic() else np.asarray(matrix, dtype=float)).tolist()
    lower: list[list[Scalar]] = []
    diagonal: list[Scalar] = []
    for i, row in enumerate(rows):
        lower.append([])
        remainder: Scalar = 0
        for j in range(i + 1):
            # A product such as A @ A.T may be asymmetric by rounding.
            if row[j] != rows[j][i] and not abs(row[j] - rows[j][i]) <= 1e-14 * (row[i] + rows[j][j]):
                return None
            remainder = row[j] - sum(lower[i][k] * lower[j][k] * diagonal[k] for k in range(j))
            if not remainder >= 0 if j == i else diagonal[j] == 0 and remainder != 0:
                return None
            lower[i].append(1 if j == i else 0 if diagonal[j] == 0 else remainder / diagonal[j])
        diagonal.append(remainder)
    return lower, diagonal


def _read_finite(values: ArrayLike) -> TracedArray:
    array = convert_to_traced(values)
    if not np.isfinite(array).all():
        raise UntracedArgumentsError
    return array


def _read_matrices(a: ArrayLike) -> TracedArray:
    """Accepts a stack of square matrices."""
    matrices = _read_finite(a)
    if matrices.ndim < 2 or matrices.size == 0 or matrices.shape[-1] != matrices.shape[-2]:
        raise UntracedArgumentsError
    return matrices


def _read_matrix(a: ArrayLike) -> TracedArray:
    if np.ndim(a) != 2:
        raise UntracedArgumentsError
    return _read_matrices(a)


def _map_matrices(function: Callable[..., object], *stacks: TracedArray) -> TracedArray:
    """Calls `function` on the last two axes, and broadcasts the others."""
    shape = np.broadcast_shapes(*(stack.shape[:-2] for stack in stacks))
    operands = [np.broadcast_to(stack, shape + stack.shape[-2:]) for stack in stacks]
    results = convert_to_traced([function(*(operand[index] for operand in operands)) for index in np.ndindex(shape)])
    return convert_to_traced(results.reshape(shape + results.shape[1:]))


def _eliminate(rows: list[list[Symbolic]]) -> Symbolic:
    """Reduces the leading square block of `rows` to the identity, unless it is singular. Returns its determinant."""
    determinant = Symbolic(1)
    for column in range(len(rows)):
        pivot_index = next((i for i in range(column, len(rows)) if rows[i][column] != 0), None)
        if pivot_index is None:
            return Symbolic(0)
        rows[column], rows[pivot_index] = rows[pivot_index], rows[column]
        pivot = rows[column][column]
        determinant *= pivot if pivot_index == column else -pivot
        rows[column] = [value / pivot for value in rows[column]]
        for i, row in enumerate(rows):
            if i != column:
                rows[i] = [value - row[column] * other for value, other in zip(row, rows[column], strict=True)]
    return determinant


def _solve_one_system(matrix: TracedArray, right_side: TracedArray) -> list[list[Symbolic]]:
    rows = [left + right for left, right in zip(matrix.tolist(), right_side.tolist(), strict=True)]
    if _eliminate(rows) == 0:
        raise_as_on_floats(np.linalg.LinAlgError("Singular matrix"))
    return [row[len(rows) :] for row in rows]


def _solve_system(a: ArrayLike, b: ArrayLike) -> TracedArray:
    right_side = _read_finite(b)
    if right_side.ndim == 1:
        return convert_to_traced(_solve_system(a, right_side[:, None])[..., 0])
    return _map_matrices(_solve_one_system, _read_matrices(a), right_side)


def _compute_inverse(a: ArrayLike, *, check_finite: bool = True) -> TracedArray:
    return _solve_system(a, np.eye(np.shape(a)[-1]))


def _compute_determinant(a: ArrayLike, *, check_finite: bool = True) -> Any:
    return _map_matrices(lambda matrix: _eliminate(matrix.tolist()), _read_matrices(a))[()]


def _compute_log_determinant(a: ArrayLike) -> object:
    determinant = _compute_determinant(a)
    return type(np.linalg.slogdet([[1.0]]))(np.sign(determinant), np.log(abs(determinant)))


def _symmetrize_lower(matrix: ArrayLike) -> TracedArray:
    return convert_to_traced(np.tril(matrix) + np.tril(matrix, -1).T)


def _factor_one_matrix(matrix: TracedArray, is_upper: bool) -> object:
    """Reads only one triangle, as LAPACK does."""
    factors = factor_ldl(_symmetrize_lower(matrix.T if is_upper else matrix))
    if factors is None or any(variance == 0 for variance in factors[1]):
        raise_as_on_floats(np.linalg.LinAlgError("Matrix is not positive definite"))
    lower = convert_to_traced([row + [0] * (len(matrix) - len(row)) for row in factors[0]])
    factor = lower * np.sqrt(convert_to_traced(factors[1]))
    return factor.T if is_upper else factor


def _compute_cholesky(a: ArrayLike, /, *, upper: bool = False) -> TracedArray:
    return _map_matrices(functools.partial(_factor_one_matrix, is_upper=upper), _read_matrices(a))


def _compute_norm(x: ArrayLike, ord: float | None = None, axis: int | None = None, keepdims: bool = False) -> object:  # noqa: A002
    """NumPy's own implementation covers the other orders."""
    if ord in {None, 0, 1, 2, np.inf, -np.inf} or isinstance(ord, str) or not isinstance(axis, int | None):
        return NotImplemented
    if ord is None or (axis is None and np.ndim(x) != 1):
        raise UntracedArgumentsError
    return (abs(convert_to_traced(x)) ** ord).sum(axis=axis, keepdims=keepdims) ** (1 / Symbolic(ord))


# The functions of scipy.linalg, whose flags `overwrite_a` and `overwrite_b` are not traced.


def _solve_structured_system(
    a: ArrayLike,
    b: ArrayLike,
    lower: bool = False,
    *,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> TracedArray:
    matrix = _read_matrix(a)
    if assume_a in {"pos", "positive definite"}:
        _compute_cholesky(matrix, upper=not lower)
    elif assume_a not in {None, "gen", "general", "sym", "symmetric"}:
        raise UntracedArgumentsError
    if assume_a not in {None, "gen", "general"}:
        matrix = _symmetrize_lower(matrix if lower else matrix.T)
    return _solve_system(matrix.T if transposed else matrix, b)


def _solve_triangular_system(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    *,
    check_finite: bool = True,
) -> TracedArray:
    matrix = (np.tril if lower else np.triu)(_read_matrix(a))
    if unit_diagonal:
        np.fill_diagonal(matrix, 1)
    is_transposed = {0: False, "N": False, 1: True, "T": True, 2: True, "C": True}[trans]
    return _solve_system(matrix.T if is_transposed else matrix, b)


def _compute_scipy_cholesky(a: ArrayLike, lower: bool = False, *, check_finite: bool = True) -> TracedArray:
    return _compute_cholesky(a, upper=not lower)


def _compute_cholesky_in_triangle(a: ArrayLike, lower: bool = False, *, check_finite: bool = True) -> object:
    """The other triangle keeps the elements of `a`."""
    matrix = _read_matrix(a)
    return _compute_cholesky(matrix, upper=not lower) + (np.triu(matrix, 1) if lower else np.tril(matrix, -1)), lower


def _solve_factored_system(c_and_lower: tuple[ArrayLike, bool], b: ArrayLike, *, check_finite: bool = True) -> object:
    factor, is_lower = c_and_lower
    intermediate = _solve_triangular_system(factor, b, int(not is_lower), is_lower)
    return _solve_triangular_system(factor, intermediate, int(is_lower), is_lower)


def _compute_scipy_norm(a: ArrayLike, *arguments: Any, check_finite: bool = True, **options: Any) -> object:
    return np.linalg.norm(_read_finite(a), *arguments, **options)


_EXACT_FUNCTIONS: dict[FunctionKey, Function] = {
    ("numpy.linalg", "solve"): _solve_system,
    ("numpy.linalg", "inv"): _compute_inverse,
    ("numpy.linalg", "det"): _compute_determinant,
    ("numpy.linalg", "slogdet"): _compute_log_determinant,
    ("numpy.linalg", "cholesky"): _compute_cholesky,
    ("scipy.linalg", "solve"): _solve_structured_system,
    ("scipy.linalg", "solve_triangular"): _solve_triangular_system,
    ("scipy.linalg", "inv"): _compute_inverse,
    ("scipy.linalg", "det"): _compute_determinant,
    ("scipy.linalg", "cholesky"): _compute_scipy_cholesky,
    ("scipy.linalg", "cho_factor"): _compute_cholesky_in_triangle,
    ("scipy.linalg", "cho_solve"): _solve_factored_system,
}
EXACT_FUNCTION_KEYS.update(_EXACT_FUNCTIONS)
ARRAY_FUNCTIONS.update(
    _EXACT_FUNCTIONS | {("numpy.linalg", "norm"): _compute_norm, ("scipy.linalg", "norm"): _compute_scipy_norm}
)
