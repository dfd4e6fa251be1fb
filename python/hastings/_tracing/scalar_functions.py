"""The elementwise functions of NumPy, scipy.special and math, on symbolic scalars."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NoReturn, TypeVar

from hastings import _core
from hastings._core import Symbolic

Result = TypeVar("Result")


def raise_as_on_floats(error: Exception) -> NoReturn:
    """Raises an exception that floats cause too, so that a handler for it does not prevent a proof."""
    raise error


def call_on_constants(
    function: Callable[..., Result], arguments: Sequence[object], options: Mapping[str, object]
) -> Result:
    """Calls a library's function. Unless it calls the user's code, its ValueError is the one that floats cause."""
    try:
        return function(*arguments, **options)
    except ValueError as error:
        is_plain = all(
            type(value) in {int, float} or hasattr(value, "dtype") for value in (*arguments, *options.values())
        )
        if is_plain and _core.is_symbolic():
            raise_as_on_floats(error.with_traceback(None))
        raise


def round_to_digits(x: Symbolic, digit_count: int) -> Symbolic:
    """Rounds a tie to even."""
    scale = Symbolic(10) ** operator.index(digit_count)
    return (x * scale).rint() / scale


def _compute_sign_bit(x: Symbolic) -> bool:
    if x == 0 or x.isnan():
        _core.prevent_proof("the sign bit of 0 or NaN is not traced")
    return x < 0


def _compute_entropy_term(x: Symbolic) -> Symbolic:
    return Symbolic(-math.inf) if x < 0 else -_compute_xlogy(x, x)


def _compute_rising_factorial(x: Symbolic, count: Symbolic) -> Symbolic:
    """SciPy takes limits at the poles."""
    if not (0 < x < math.inf and 0 < x + count < math.inf):
        _core.prevent_proof("poch and binom are traced only where their gamma functions have positive arguments")
    return ((x + count).gammaln() - x.gammaln()).exp()


def _select_maximum(a: Symbolic, b: Symbolic) -> Symbolic:
    return a if a.isnan() or a >= b else b


def _select_minimum(a: Symbolic, b: Symbolic) -> Symbolic:
    return a if a.isnan() or a <= b else b


def _compute_sign(x: Symbolic) -> Symbolic:
    return x if x.isnan() else Symbolic(1 if x > 0 else -1 if x < 0 else 0)


def _compute_xlogy(x: Symbolic, y: Symbolic) -> Symbolic:
    return Symbolic(0) if x == 0 and not y.isnan() else x * y.log()


def _compute_expit(x: Symbolic) -> Symbolic:
    return 1 / (1 + (-x).exp())


_METHOD_NAMES = (
    "exp exp2 expm1 log log2 log10 log1p sqrt cbrt fabs sin cos tan sinh cosh tanh arcsinh arccosh arctanh floor ceil "
    "trunc rint erf erfc gammaln gamma ndtr hypot fmod fmin fmax"
)

# Keyed by the name of the ufunc.
UFUNCS: dict[str, Callable[..., Symbolic]] = {name: getattr(Symbolic, name) for name in _METHOD_NAMES.split()} | {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "float_power": operator.pow,
    "negative": operator.neg,
    "positive": operator.pos,
    "conjugate": operator.pos,
    "absolute": operator.abs,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "sign": _compute_sign,
    "maximum": _select_maximum,
    "minimum": _select_minimum,
    "clip": lambda x, lower, upper: _select_minimum(_select_maximum(x, lower), upper),
    "logaddexp": lambda a, b: (a.exp() + b.exp()).log(),
    "expit": _compute_expit,
    "log_expit": lambda x: _compute_expit(x).log(),
    "logaddexp2": lambda a, b: (a.exp2() + b.exp2()).log2(),
    "copysign": lambda a, b: -abs(a) if _compute_sign_bit(b) else abs(a),
    "heaviside": lambda x, at_zero: x if x.isnan() else at_zero if x == 0 else Symbolic(x > 0),
    "ldexp": lambda x, exponent: x * exponent.exp2(),
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * math.pi / 180),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * 180 / math.pi),
    "logit": lambda p: p.log() - (1 - p).log(),
    "loggamma": lambda x: x.gammaln() if x > 0 else Symbolic(math.inf if x == 0 else math.nan),
    "poch": _compute_rising_factorial,
    "binom": lambda n, k: _compute_rising_factorial(n - k + 1, k) / _compute_rising_factorial(Symbolic(1), k),
    "erfcx": lambda x: (x * x).exp() * x.erfc() if x < math.inf else 1 / x,
    "exprel": lambda x: Symbolic(1) if x == 0 else x if x == math.inf else x.expm1() / x,
    "entr": _compute_entropy_term,
    "xlogy": _compute_xlogy,
    "xlog1py": lambda x, y: _compute_xlogy(x, 1 + y),
    "betaln": lambda a, b: a.gammaln() + b.gammaln() - (a + b).gammaln(),
    "beta": lambda a, b: a.gamma() * b.gamma() / (a + b).gamma(),
    "log_ndtr": lambda x: x.ndtr().log(),
}

PREDICATES: dict[str, Callable[..., bool]] = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "isnan": Symbolic.isnan,
    "isinf": Symbolic.isinf,
    "isfinite": Symbolic.isfinite,
    "signbit": _compute_sign_bit,
    "logical_not": operator.not_,
    "logical_and": lambda a, b: bool(a and b),
    "logical_or": lambda a, b: bool(a or b),
    "logical_xor": lambda a, b: bool(a) != bool(b),
}


def _add_domain_error(function: Callable[..., Symbolic]) -> Callable[..., Symbolic]:
    """Where NumPy gives NaN or a pole, math raises ValueError."""

    def call_in_domain(*arguments: Symbolic) -> Symbolic:
        result = function(*arguments)
        if (result.isnan() and not any(map(Symbolic.isnan, arguments))) or (
            result.isinf() and all(map(Symbolic.isfinite, arguments))
        ):
            raise_as_on_floats(ValueError("math domain error"))
        return result

    return call_in_domain


def _compute_log(x: Symbolic, base: Symbolic | None = None) -> Symbolic:
    compute_natural_log = _add_domain_error(Symbolic.log)
    return compute_natural_log(x) if base is None else compute_natural_log(x) / compute_natural_log(base)


def _compute_norm(*elements: Symbolic) -> Symbolic:
    if any(map(Symbolic.isinf, elements)):
        return Symbolic(math.inf)
    return sum((element * element for element in elements), Symbolic(0)).sqrt()


def _compute_distance(p: Iterable[object], q: Iterable[object], /) -> Symbolic:
    return _compute_norm(*(Symbolic(a) - Symbolic(b) for a, b in zip(p, q, strict=True)))


def _compute_sum(values: Iterable[object], /) -> Symbolic:
    terms = list(map(Symbolic, values))
    if any(term == math.inf for term in terms) and any(term == -math.inf for term in terms):
        raise_as_on_floats(ValueError("-inf + inf in fsum"))
    return sum(terms, Symbolic(0))


def _are_close(a: Symbolic, b: Symbolic, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    if rel_tol < 0 or abs_tol < 0:
        raise_as_on_floats(ValueError("tolerances must be non-negative"))
    if a == b or a.isinf() or b.isinf():
        return a == b
    distance = abs(a - b)
    return distance <= abs_tol or distance <= rel_tol * abs(a) or distance <= rel_tol * abs(b)


def _compute_remainder(a: Symbolic, b: Symbolic) -> Symbolic:
    return a if b.isinf() and a.isfinite() else a - (a / b).rint() * b


_MATH_ALIASES = {"asinh": "arcsinh", "acosh": "arccosh", "atanh": "arctanh", "lgamma": "gammaln", "pow": "power"}

# The functions of math whose positional arguments are scalars.
MATH_FUNCTIONS: dict[str, Callable[..., object]] = {
    **{name: _add_domain_error(UFUNCS[name]) for name in _METHOD_NAMES.split() if hasattr(math, name)},
    **{name: _add_domain_error(UFUNCS[ufunc_name]) for name, ufunc_name in _MATH_ALIASES.items()},
    **{name: PREDICATES[name] for name in ("isnan", "isinf", "isfinite")},
    **{name: UFUNCS[name] for name in ("copysign", "radians", "degrees", "ldexp")},
    "log": _compute_log,
    "hypot": _compute_norm,
    "isclose": _are_close,
    "remainder": _add_domain_error(_compute_remainder),
    "modf": lambda x: (Symbolic(0), x) if x.isinf() else (x - x.trunc(), x.trunc()),
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
}

# Those whose arguments are iterables.
MATH_REDUCTIONS: dict[str, Callable[..., Symbolic]] = {"fsum": _compute_sum, "dist": _compute_distance}
