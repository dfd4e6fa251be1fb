"""Decides how a function of constants is computed during a trace.

Most constants are computed by the original function on floats. Arithmetic and linear algebra on small arrays are exact,
since the prover cannot recover a rounded statistic of data or a rounded Cholesky factor.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hastings import _core
from hastings._tracing.arrays import contains_symbolic, convert_to_floats, convert_to_traced, list_arrays

_MAX_EXACT_CONSTANT_SIZE = 128


def require_constants(value: object, reason: str) -> None:
    """Prevents a proof with `reason` unless each number in `value` is constant."""
    if type(value) is list or type(value) is tuple:
        for item in value:
            require_constants(item, reason)
    elif contains_symbolic(value) and not all(map(_core.is_constant, np.asarray(convert_to_traced(value)).flat)):
        _core.prevent_proof(reason)


def needs_exact_result(result: object, operands: Sequence[object]) -> bool:
    """Whether `result` is finite and may be rounded, and it and its constant `operands` are small."""
    parts = [np.asarray(convert_to_floats(part)) for part in (result if isinstance(result, tuple) else (result,))]
    floats = np.concatenate([part.ravel() for part in parts])
    arrays = [
        floats,
        *(np.asarray(operand) for operand in operands if isinstance(operand, list)),
        *list_arrays(tuple(operands)),
    ]
    return bool(
        _core.is_tracing()
        and floats.dtype == np.float64
        and all(array.size <= _MAX_EXACT_CONSTANT_SIZE and array.dtype != np.float32 for array in arrays)
        and np.isfinite(floats).all()
        and not is_short_binary(floats)
    )


def is_short_binary(values: ArrayLike) -> bool:
    """Whether every value has at most 24 significant bits, so that it is unlikely to be rounded."""
    return not np.any(np.frexp(values)[0] * 2**24 % 1)
