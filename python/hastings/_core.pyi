from collections.abc import Iterable, Mapping, Sequence
import decimal
import enum
import fractions
from typing import Annotated, Literal

import numpy
from numpy.typing import NDArray


class InputError(ValueError):
    """Invalid input, or input that exceeds a documented limit."""

class UndecidableError(ArithmeticError):
    """The input is valid, but the result has no exact form or no proof."""

class Witness:
    """
    Where a claim fails. A state is a flat list of coordinates: floats for an input of user code, and otherwise fractions.
    """

    @property
    def state(self) -> list[fractions.Fraction] | list[float]:
        """The current state."""

    @property
    def next_state(self) -> list[fractions.Fraction] | list[float] | None:
        """The next state; None if the witness is a single state."""

    @property
    def draws(self) -> list[float]:
        """The random draws that take user code from `state` to `next_state`."""

    @property
    def reverse_draws(self) -> list[float]:
        """The draws with which the reverse move would return to `state`."""

    def __repr__(self) -> str: ...

class Verdict:
    """
    The result of a check. It is true only if it holds, and its repr is the explanation.
    """

    @property
    def outcome(self) -> Literal['holds', 'fails', 'undecided']:
        """Whether the claim holds."""

    @property
    def evidence(self) -> Literal['exact', 'tolerance', 'statistical']:
        """The kind of evidence for the outcome."""

    @property
    def reason(self) -> str:
        """The reason for the outcome, for display; it may be empty."""

    @property
    def cause(self) -> str | None:
        """
        The likely cause of a failure, such as 'missing_jacobian'; None if it is unknown.
        """

    @property
    def tolerance(self) -> float | None:
        """The relative tolerance of the comparison, if the check states one."""

    @property
    def witness(self) -> Witness | None:
        """Where the claim fails, if that is known."""

    @property
    def quantity(self) -> str | None:
        """
        What `actual` and `expected` measure: 'factor', 'log_factor', 'flow_ratio', 'density_change' or 'frequency'.
        """

    @property
    def actual(self) -> fractions.Fraction | float | None:
        """The value of `quantity` at the witness."""

    @property
    def expected(self) -> fractions.Fraction | float | None:
        """The correct value of `quantity` at the witness."""

    def __bool__(self) -> bool: ...

    def __copy__(self) -> Verdict: ...

    def __deepcopy__(self, arg: object, /) -> Verdict: ...

    def __repr__(self) -> str: ...

    def _repr_html_(self) -> str: ...

class Distribution(enum.Enum):
    """The continuous draws, with the parameters of the C++ sources."""

    uniform = 0

    normal = 1

    truncated_normal = 2

    lognormal = 3

    exponential = 4

    gamma = 5

    beta = 6

    student_t = 7

    cauchy = 8

    dirichlet = 9

class DrawSource:
    """Returns `script` in order, or else the draws of the running check."""

    def __init__(self, script: Sequence[float] | None = None) -> None: ...

    def has_script(self) -> bool: ...

    def is_available(self) -> bool: ...

    def draw_real(self, distribution: Distribution, parameters: Iterable[object], /) -> Symbolic | float: ...

    def draw_dirichlet(self, concentrations: Iterable[object], /) -> list[Symbolic | float]: ...

    def draw_integer(self, first: int, last: int, /) -> int: ...

    def draw_choice(self, weights: Iterable[object], /) -> int: ...

    def draw_poisson(self, mean: object, /) -> int: ...

class BlockKind(enum.Enum):
    reals = 0

    integers = 1

    simplex = 2

    ordered = 3

class StateBlock:
    """Consecutive coordinates. The bounds are open, except for integers."""

    def __init__(self, kind: BlockKind, size: int, lower: fractions.Fraction | decimal.Decimal | float | str | None, upper: fractions.Fraction | decimal.Decimal | float | str | None) -> None: ...

class StateSpace:
    """The disjoint union of products of blocks."""

    def __init__(self, components: Sequence[Sequence[StateBlock]]) -> None: ...

    def contains(self, state: tuple[int | None, Sequence[int], Iterable[object]]) -> bool: ...

class ParameterBase:
    def __init__(self, name: str, lower: fractions.Fraction | decimal.Decimal | float | str | None, upper: fractions.Fraction | decimal.Decimal | float | str | None) -> None: ...

    @property
    def name(self) -> str: ...

    def get_value(self) -> Symbolic | float: ...

def is_running_step() -> bool:
    """Whether a check is running a step or a log density on this thread."""

def compute_log_density(state: tuple[int | None, list[int], list[Symbolic | float]], /) -> Symbolic | float: ...

def compute_gradient(state: tuple[int | None, list[int], list[Symbolic | float]], /) -> list[Symbolic | float]: ...

def call_function(name: str, arguments: Iterable[object], /) -> Symbolic | float: ...

class Symbolic:
    """A real number as a function of the state and the draws."""

    def __init__(self, value: object | None) -> None: ...

    def __add__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __radd__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __sub__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __rsub__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __mul__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __rmul__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __truediv__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __rtruediv__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __pow__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __rpow__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __floordiv__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __rfloordiv__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __mod__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __rmod__(self, other: Symbolic | float, /) -> Symbolic: ...

    def __eq__(self, other: object, /) -> bool: ...

    def __ne__(self, other: object, /) -> bool: ...

    def __lt__(self, other: Symbolic | float, /) -> bool: ...

    def __le__(self, other: Symbolic | float, /) -> bool: ...

    def __gt__(self, other: Symbolic | float, /) -> bool: ...

    def __ge__(self, other: Symbolic | float, /) -> bool: ...

    def __neg__(self) -> Symbolic: ...

    def __pos__(self) -> Symbolic: ...

    def __abs__(self) -> Symbolic: ...

    def __bool__(self) -> bool: ...

    def __float__(self) -> float: ...

    def __int__(self) -> int: ...

    def __trunc__(self) -> int: ...

    def __floor__(self) -> int: ...

    def __ceil__(self) -> int: ...

    def __hash__(self) -> int: ...

    def __repr__(self) -> str: ...

    def exp(self) -> Symbolic: ...

    def exp2(self) -> Symbolic: ...

    def expm1(self) -> Symbolic: ...

    def log(self) -> Symbolic: ...

    def log2(self) -> Symbolic: ...

    def log10(self) -> Symbolic: ...

    def log1p(self) -> Symbolic: ...

    def sqrt(self) -> Symbolic: ...

    def cbrt(self) -> Symbolic: ...

    def fabs(self) -> Symbolic: ...

    def sin(self) -> Symbolic: ...

    def cos(self) -> Symbolic: ...

    def tan(self) -> Symbolic: ...

    def sinh(self) -> Symbolic: ...

    def cosh(self) -> Symbolic: ...

    def tanh(self) -> Symbolic: ...

    def arcsinh(self) -> Symbolic: ...

    def arccosh(self) -> Symbolic: ...

    def arctanh(self) -> Symbolic: ...

    def floor(self) -> Symbolic: ...

    def ceil(self) -> Symbolic: ...

    def trunc(self) -> Symbolic: ...

    def rint(self) -> Symbolic: ...

    def erf(self) -> Symbolic: ...

    def erfc(self) -> Symbolic: ...

    def gammaln(self) -> Symbolic: ...

    def gamma(self) -> Symbolic: ...

    def ndtr(self) -> Symbolic: ...

    def hypot(self, other: Symbolic | float, /) -> Symbolic: ...

    def fmod(self, other: Symbolic | float, /) -> Symbolic: ...

    def copysign(self, other: Symbolic | float, /) -> Symbolic: ...

    def fmin(self, other: Symbolic | float, /) -> Symbolic: ...

    def fmax(self, other: Symbolic | float, /) -> Symbolic: ...

    def isnan(self) -> bool: ...

    def isinf(self) -> bool: ...

    def isfinite(self) -> bool: ...

def is_scalar(value: object | None) -> bool:
    """Whether `value` is a real number, a Symbolic or a parameter."""

def is_constant(value: Symbolic) -> bool:
    """
    Whether `value` can be converted to a float without preventing a proof.
    """

def is_symbolic() -> bool:
    """Whether the draws and the target have symbolic values on this thread."""

def is_tracing() -> bool:
    """
    Whether this thread has a symbolic run that is not stopped. A stopped run finishes on doubles.
    """

def prevent_proof(reason: str) -> None:
    """
    Stops this thread's symbolic run, if it has one. The user's location precedes `reason`.
    """

def compute_law_log_density(distribution: Distribution, parameters: Iterable[object], values: Iterable[object]) -> Symbolic:
    """
    The log density of a continuous draw. `values` has one element, unless the law is Dirichlet.
    """

class FloatRangeError(Exception):
    pass

class StepProperty(enum.Enum):
    hastings_ratio = 0

    detailed_balance = 1

    invariance = 2

class StepCheck:
    """The timeout counts from construction."""

    def __init__(self, step_property: StepProperty, space: StateSpace, has_log_density: bool, timeout: float, max_path_count: int, draw_count: int, seed: int, false_alarm_rate: float) -> None: ...

    def attempt_proof(self, runner: object) -> Verdict: ...

    def run_tests(self, runner: object, missing_proof: str) -> Verdict: ...

    def interrupt_user_code(self) -> None: ...

DEFAULT_TIMEOUT: float = 60.0

DEFAULT_MAX_PATH_COUNT: int = 10000

DEFAULT_DRAW_COUNT: int = 200000

DEFAULT_SEED: int = 1

DEFAULT_FALSE_ALARM_RATE: float = 1e-06

class Amount:
    """A number that is exact, within bounds, infinite or unknown."""

    @property
    def is_exact(self) -> bool: ...

    @property
    def is_finite(self) -> bool: ...

    @property
    def lower(self) -> fractions.Fraction: ...

    @property
    def upper(self) -> fractions.Fraction: ...

    def __float__(self) -> float: ...

def read_rational(value: object, parameter: str) -> fractions.Fraction:
    """Read a number, or raise an InputError that names `parameter`."""

def format_rational(value: fractions.Fraction | decimal.Decimal | float | str) -> str:
    """Like str, without Python's limit on digits."""

def find_simple_fraction(value: fractions.Fraction | decimal.Decimal | float | str) -> fractions.Fraction | None:
    """
    The simple fraction within a relative 1e-12 of `value`, if there is one.
    """

class Coordinates:
    """The named coordinates of S or S x S."""

    @staticmethod
    def parse(declarations: Sequence[str], is_joint: bool) -> Coordinates: ...

    @property
    def is_joint(self) -> bool: ...

    @property
    def names(self) -> list[str]: ...

    @property
    def finite_indices(self) -> list[int]: ...

    def has_labels(self, index: int) -> bool: ...

    def get_label_index(self, name: str, label: str) -> fractions.Fraction: ...

class Density:
    """A function that is defined at every point."""

    @property
    def coordinates(self) -> Coordinates: ...

    def evaluate_at(self, point: Sequence[fractions.Fraction | decimal.Decimal | float | str]) -> fractions.Fraction: ...

    def __str__(self) -> str: ...

class Measure:
    """An exact measure on S or S x S."""

    @staticmethod
    def from_atoms(coordinates: Coordinates, atoms: Sequence[tuple[Sequence[fractions.Fraction | decimal.Decimal | float | str], fractions.Fraction | decimal.Decimal | float | str]]) -> Measure: ...

    @staticmethod
    def make_uniform(coordinates: Coordinates, condition: str | None) -> Measure: ...

    @staticmethod
    def from_density(coordinates: Coordinates, condition: str | None, density: str) -> Measure: ...

    @property
    def coordinates(self) -> Coordinates: ...

    def add_measure(self, other: Measure) -> Measure: ...

    def scale_by(self, scale: fractions.Fraction | decimal.Decimal | float | str) -> Measure: ...

    def normalise_mass(self) -> Measure: ...

    def restrict_to(self, condition: str) -> Measure: ...

    def compute_total_mass(self) -> Amount: ...

    def compute_integral(self, function: str) -> Amount: ...

    def is_equal(self, other: Measure) -> bool: ...

    def compute_total_variation(self, other: Measure) -> Amount: ...

    def is_absolutely_continuous(self, base: Measure) -> Verdict: ...

    def compute_derivative(self, base: Measure) -> Density: ...

    def compute_decomposition(self, base: Measure) -> tuple[Density, Measure, Measure]: ...

    def list_pieces(self, max_count: int) -> tuple[list[tuple[str, int, str]], bool]:
        """
        The region, dimension and value of each piece, and whether the list is truncated.
        """

    def __str__(self) -> str: ...

    def compute_product(self, second: Measure) -> Measure: ...

    def embed_on_diagonal(self) -> Measure: ...

    def compute_transpose(self) -> Measure: ...

    def compute_first_marginal(self) -> Measure: ...

    def split_diagonal(self) -> tuple[Measure, Measure]: ...

    def is_symmetric(self) -> Verdict: ...

    def is_candidate(self) -> Verdict: ...

    def compute_candidate_parts(self) -> tuple[Measure, Density, Density]: ...

    def has_reference(self) -> Verdict: ...

    def find_reference(self) -> Measure | None: ...

class Matrix:
    """
    A sparse matrix. Set its entries once; a function that takes it consumes them.
    """

    def __init__(self, row_count: int, column_count: int) -> None: ...

    def set_floats(self, rows: Annotated[NDArray[numpy.uint32], dict(shape=(None,), order='C', device='cpu', writable=False)], columns: Annotated[NDArray[numpy.uint32], dict(shape=(None,), order='C', device='cpu', writable=False)], values: Annotated[NDArray[numpy.float64], dict(shape=(None,), order='C', device='cpu', writable=False)], is_single_precision: bool) -> None: ...

    def set_integers(self, rows: Annotated[NDArray[numpy.uint32], dict(shape=(None,), order='C', device='cpu', writable=False)], columns: Annotated[NDArray[numpy.uint32], dict(shape=(None,), order='C', device='cpu', writable=False)], values: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)]) -> None: ...

    def set_fractions(self, rows: Annotated[NDArray[numpy.uint32], dict(shape=(None,), order='C', device='cpu', writable=False)], columns: Annotated[NDArray[numpy.uint32], dict(shape=(None,), order='C', device='cpu', writable=False)], values: Sequence[fractions.Fraction | decimal.Decimal | float | str]) -> None: ...

class MatrixEntries:
    """The non-zero entries of a matrix or a column."""

    @property
    def is_exact(self) -> bool: ...

    def get_rows(self) -> Annotated[NDArray[numpy.int64], dict(shape=(None,))]: ...

    def get_columns(self) -> Annotated[NDArray[numpy.int64], dict(shape=(None,))]: ...

    def to_floats(self) -> Annotated[NDArray[numpy.float64], dict(shape=(None,))]: ...

    def to_fractions(self) -> list[fractions.Fraction]: ...

class Kernel:
    """A Markov kernel on the states 0, ..., n - 1."""

    @staticmethod
    def from_matrix(matrix: Matrix) -> Kernel: ...

    @property
    def state_count(self) -> int: ...

    @property
    def relative_error(self) -> float: ...

    def list_entries(self, row_count: int) -> MatrixEntries: ...

    def add_accept_step(self, target: Matrix, rule: str, formulas: Sequence[str]) -> Kernel: ...

    def is_reversible(self, target: Matrix, tolerance: float) -> Verdict: ...

    def is_invariant(self, target: Matrix, tolerance: float) -> Verdict: ...

    def compute_stationary_law(self, is_exact: bool) -> MatrixEntries: ...

    def compute_spectral_gap(self) -> Amount: ...

    def compute_asymptotic_variance(self, values: Sequence[fractions.Fraction | decimal.Decimal | float | str]) -> Amount: ...

class ReportSummary:
    """The text, warnings and verdicts of a report."""

    @property
    def text(self) -> str: ...

    @property
    def warnings(self) -> list[str]: ...

    @property
    def outcome(self) -> Literal['holds', 'fails', 'undecided']: ...

    def list_verdicts(self) -> list[tuple[str, Verdict]]: ...

class Moments:
    """The moments of a function under the stationary law."""

    @property
    def mean(self) -> Amount: ...

    @property
    def variance(self) -> Amount: ...

    @property
    def asymptotic_variance(self) -> Amount: ...

    @property
    def efficiency(self) -> Amount: ...

class Analysis:
    """The stationary law of a chain, and its rate of convergence."""

    @property
    def closed_class_count(self) -> int: ...

    @property
    def period(self) -> int: ...

    @property
    def move_rate(self) -> Amount: ...

    @property
    def spectral_gap(self) -> Amount | None: ...

    @property
    def moments(self) -> Moments | None: ...

    @property
    def distances(self) -> list[Amount]: ...

    def compute_stationary_law(self) -> Measure: ...

    def make_summary(self) -> ReportSummary: ...

class Model:
    """A parsed model file."""

    @staticmethod
    def load_file(text: str | None, file: bytes, parameters: Mapping[str, str], rule: str, is_exact: bool, tolerance: float) -> Model:
        """Parse `text`, or the contents of `file` if it is None."""

    @property
    def coordinates(self) -> Coordinates: ...

    @property
    def target(self) -> Measure | None: ...

    @property
    def joint(self) -> Measure | None: ...

    def run_checks(self, required_checks: Sequence[str], timeout_seconds: float | None, is_full: bool) -> ReportSummary: ...

    def run_analysis(self, function: str | None, start: str | None, step_count: int) -> Analysis: ...

    def run_chains(self, chain_count: int, draw_count: int, warmup: int, thin: int, seed: int, start: str | None, is_checked: bool) -> tuple[ReportSummary, Annotated[NDArray[numpy.float64], dict(shape=(None, None, None))]]:
        """
        The summary, and the draws by column, chain and draw. The columns are lp, acceptance and the coordinates.
        """

    def run_audit(self, text: str | None, file: bytes, tolerance: float, checks_factor: bool, is_partial: bool) -> ReportSummary:
        """Audit the log `text`, or the contents of `file` if it is None."""

    def __str__(self) -> str: ...
