"""Markov kernels on the states 0, ..., n - 1, from NumPy arrays, nested lists and SciPy's sparse matrices.

Integers, Fractions and strings are exact. An array with floats has a relative error of 1e-12, or 2^-20 for float32,
unless its entries are exactly simple fractions, such as 0.25.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hastings import _core
from hastings._core import UndecidableError, Verdict
from hastings._display import DisplayedValue, format_html_table
from hastings._matrices import MatrixLike, VectorLike, convert_square_matrix, convert_vector, read_vector
from hastings._validation import Number, format_formula, prefix_errors, read_text, read_tolerance
from hastings.amounts import Amount, convert_amount

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MAX_DISPLAYED_STATE_COUNT = 10
_DEFAULT_TOLERANCE = 1e-5


class Kernel(DisplayedValue):
    """An immutable transition matrix. Row i is the law of the next state, given the state i.

    Every function that takes a kernel also takes the matrix itself; a Kernel converts it only once.
    """

    _handle: _core.Kernel

    def __init__(self, matrix: MatrixLike) -> None:
        with prefix_errors("Kernel"):
            self._handle = _read_kernel(matrix, "matrix")

    @property
    def state_count(self) -> int:
        """The number of rows."""
        return self._handle.state_count

    @property
    def relative_error(self) -> float:
        """A bound on the relative error of each transition; 0 if the kernel is exact."""
        return self._handle.relative_error

    def to_array(self, *, exact: bool = False) -> NDArray[Any]:
        """Returns the dense matrix, of floats or, if `exact`, of Fractions."""
        return _to_dense_array(self._handle.list_entries(self.state_count), (self.state_count,) * 2, exact)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.to_array(), dtype=dtype)

    def to_sparse(self) -> "csr_array[np.float64]":
        """Returns the matrix of floats in SciPy's CSR format."""
        from scipy.sparse import csr_array

        entries = self._handle.list_entries(self.state_count)
        indices = (entries.get_rows(), entries.get_columns())
        return csr_array((entries.to_floats(), indices), shape=(self.state_count, self.state_count))

    def _format_corner(self) -> tuple[str, list[list[str]]]:
        """Returns a caption, and the cells of the first rows and columns."""
        size = min(self.state_count, _MAX_DISPLAYED_STATE_COUNT)
        cells = [["0"] * size for _ in range(size)]
        entries = self._handle.list_entries(size)
        for row, column, value in zip(entries.get_rows(), entries.get_columns(), entries.to_fractions(), strict=True):
            if column < size:
                cells[row][column] = str(value) if value.denominator < 10**6 else f"{float(value):.6g}"
        caption = f"Kernel on {self.state_count} states"
        if self.relative_error > 0:
            caption += f", relative error {self.relative_error:.2g}"
        return caption + (f" (the first {size} are shown)" if size < self.state_count else ""), cells

    def __str__(self) -> str:
        caption, cells = self._format_corner()
        width = max(len(cell) for row in cells for cell in row)
        return "\n".join([caption, *("".join(cell.rjust(width + 2) for cell in row) for row in cells)])

    def _repr_html_(self) -> str:
        caption, cells = self._format_corner()
        header = ["from \\ to", *map(str, range(len(cells)))]
        return format_html_table(caption, header, ([str(state), *row] for state, row in enumerate(cells)))


KernelLike: TypeAlias = "Kernel | MatrixLike"


def _read_kernel(value: object, parameter: str) -> _core.Kernel:
    if isinstance(value, Kernel):
        return value._handle
    matrix = convert_square_matrix(value, parameter)
    with prefix_errors(parameter):
        return _core.Kernel.from_matrix(matrix)


def _to_dense_array(entries: _core.MatrixEntries, shape: tuple[int, ...], is_exact: bool) -> NDArray[Any]:
    if is_exact and not entries.is_exact:
        raise UndecidableError("exact=True requires a kernel without rounded floats, and a result of feasible size")
    array = np.full(shape, Fraction(0), dtype=object) if is_exact else np.zeros(shape)
    indices = (entries.get_rows(), entries.get_columns())[: len(shape)]
    array[indices] = entries.to_fractions() if is_exact else entries.to_floats()
    return array


@prefix_errors("hastings_kernel")
def hastings_kernel(
    target: VectorLike,
    proposal: KernelLike,
    rule: str = "metropolis",
    rule_parameter: Number | Sequence[str] | None = None,
) -> Kernel:
    """Returns the Metropolis-Hastings kernel of `proposal` for the unnormalised weights `target`.

    `rule` is an acceptance rule of model files. "metropolis" and "barker" have no `rule_parameter`; that of "delayed"
    is a list of formulas in x, and that of any other rule is one formula in x and x'.
    """
    handle = _read_kernel(proposal, "proposal")
    parameters = rule_parameter if isinstance(rule_parameter, list | tuple) else [rule_parameter]
    formulas = [] if rule_parameter is None else [format_formula(value, "rule_parameter") for value in parameters]
    weights = convert_vector(target, handle.state_count, "target")
    kernel = Kernel.__new__(Kernel)
    kernel._handle = handle.add_accept_step(weights, read_text(rule, "rule"), formulas)
    return kernel


@prefix_errors("is_reversible")
def is_reversible(kernel: KernelLike, target: VectorLike, *, tolerance: float = _DEFAULT_TOLERANCE) -> Verdict:
    """Checks detailed balance for the unnormalised weights `target`.

    The verdict is undecided if the flows balance only within a rounding error that exceeds `tolerance`.
    """
    handle = _read_kernel(kernel, "kernel")
    return handle.is_reversible(convert_vector(target, handle.state_count, "target"), read_tolerance(tolerance))


@prefix_errors("is_invariant")
def is_invariant(kernel: KernelLike, target: VectorLike, *, tolerance: float = _DEFAULT_TOLERANCE) -> Verdict:
    """Checks that one step leaves `target` invariant. The arguments are those of `is_reversible`."""
    handle = _read_kernel(kernel, "kernel")
    return handle.is_invariant(convert_vector(target, handle.state_count, "target"), read_tolerance(tolerance))


@prefix_errors("stationary_law")
def stationary_law(kernel: KernelLike, *, exact: bool = False) -> NDArray[Any]:
    """Returns the stationary probabilities, as floats or, if `exact`, as Fractions. They must be unique."""
    handle = _read_kernel(kernel, "kernel")
    return _to_dense_array(handle.compute_stationary_law(bool(exact)), (handle.state_count,), exact)


@prefix_errors("spectral_gap")
def spectral_gap(kernel: KernelLike) -> Amount:
    """Returns 1 minus the second largest eigenvalue of a reversible kernel on its only closed class, with bounds."""
    return convert_amount(_read_kernel(kernel, "kernel").compute_spectral_gap())


@prefix_errors("asymptotic_variance")
def asymptotic_variance(kernel: KernelLike, values: VectorLike) -> Amount:
    """Returns the limit of n Var(mean of `values[state]` over n steps) in the stationary chain."""
    handle = _read_kernel(kernel, "kernel")
    elements = list(read_vector(values, handle.state_count, "values"))
    fractions = [_core.read_rational(value, f"values[{index}]") for index, value in enumerate(elements)]
    return convert_amount(handle.compute_asymptotic_variance(fractions))
