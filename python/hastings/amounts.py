"""Numerical results: a Fraction if exact, and otherwise a float."""

from fractions import Fraction
from typing import TypeAlias

from hastings import _core

Amount: TypeAlias = Fraction | float


class Approximation(float):
    """An estimate of a number that lies in [`lower`, `upper`]."""

    lower: Fraction
    upper: Fraction


def convert_amount(amount: _core.Amount) -> Amount:
    """Returns a Fraction, an Approximation, infinity, or NaN if no bounds are known."""
    if amount.is_exact:
        return amount.lower
    if not amount.is_finite:
        return float(amount)
    result = Approximation(amount)
    result.lower, result.upper = amount.lower, amount.upper
    return result
