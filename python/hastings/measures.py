"""Exact measures that mix atoms with densities on polyhedra of any dimension.

Conditions, formulas and `coordinates` are strings in the syntax of model files, such as "0 < x <= 1/2, x' = x" and
["x", "k in 0..5"]. A primed name denotes the proposed state, and makes the result a JointMeasure.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from hastings import _core
from hastings._core import InputError, Verdict
from hastings._display import DisplayedValue, format_html_table
from hastings._matrices import MatrixLike, VectorLike, read_array
from hastings._validation import (
    Number,
    make_argument_error,
    prefix_errors,
    read_exact_number,
    read_text,
    read_texts,
    validate_type,
)
from hastings.amounts import Amount, convert_amount

Point: TypeAlias = "Number | Sequence[Point]"
Coordinates: TypeAlias = str | Sequence[str]
_PointT = TypeVar("_PointT", bound=Point)
_MAX_DISPLAYED_PIECE_COUNT = 20


class Measure(DisplayedValue):
    """An immutable sigma-finite measure. Measures can be added, scaled by a number, and compared with `==`.

    Construct one with `dirac`, `discrete`, `uniform`, `lebesgue` or `with_density`.
    """

    # Makes NumPy's scalars defer to __rmul__.
    __array_ufunc__ = None

    def __init__(self, handle: _core.Measure) -> None:
        if not isinstance(handle, _core.Measure):
            raise make_argument_error("a Measure", "constructed by a function such as uniform or discrete", handle)
        self._handle = handle

    @property
    def coordinate_names(self) -> list[str]:
        """The names of the coordinates, in the order of a point."""
        return self._handle.coordinates.names

    @property
    def total_mass(self) -> Amount:
        """The mass of the whole space."""
        return convert_amount(self._handle.compute_total_mass())

    @prefix_errors("mass")
    def mass(self, condition: str) -> Amount:
        """Returns the mass of the set on which `condition` holds."""
        return convert_amount(self._handle.restrict_to(read_text(condition, "condition")).compute_total_mass())

    @prefix_errors("compute_integral")
    def compute_integral(self, function: str) -> Amount:
        """Returns the integral of the formula `function`."""
        return convert_amount(self._handle.compute_integral(read_text(function, "function")))

    @prefix_errors("restrict")
    def restrict(self, condition: str) -> Self:
        """Returns the restriction to the set on which `condition` holds."""
        return type(self)(self._handle.restrict_to(read_text(condition, "condition")))

    def normalised(self) -> Self:
        """Returns the measure divided by its total mass, which must be rational."""
        return type(self)(self._handle.normalise_mass())

    def __add__(self, other: "Measure") -> Self:
        return type(self)(self._handle.add_measure(_read_measure(other, "the operand of +")))

    def __radd__(self, other: int) -> Self:
        # `sum` starts from 0.
        if not isinstance(other, int) or other != 0:
            raise make_argument_error("the operand of +", "a Measure", other)
        return self

    def __mul__(self, scale: Number) -> Self:
        number = read_exact_number(scale, "the scale of a measure")
        if number < 0:
            raise make_argument_error("the scale of a measure", "non-negative", scale)
        return type(self)(self._handle.scale_by(number))

    __rmul__ = __mul__

    def __truediv__(self, divisor: Number) -> Self:
        number = read_exact_number(divisor, "the divisor of a measure")
        if number <= 0:
            raise make_argument_error("the divisor of a measure", "positive", divisor)
        return self * (1 / number)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Measure):
            return NotImplemented
        return self.coordinate_names == other.coordinate_names and self._handle.is_equal(other._handle)

    __hash__ = None  # type: ignore[assignment]

    def __str__(self) -> str:
        return str(self._handle)

    def _repr_html_(self) -> str:
        pieces, is_truncated = self._handle.list_pieces(_MAX_DISPLAYED_PIECE_COUNT)
        rows = [
            [region or "everywhere", str(dimension), f"{'density' if dimension else 'mass'} {value}"]
            for region, dimension, value in pieces
        ]
        caption = f"{type(self).__name__} on ({', '.join(self.coordinate_names)})"
        return format_html_table(caption, ["set", "dimension", "value"], rows + [["..."] * 3] * is_truncated)


class JointMeasure(Measure):
    """A measure on the pairs (x, x') of a current and a proposed state."""


class Density(DisplayedValue):
    """A Radon-Nikodym derivative, defined at every point. Call it with the coordinates of a point."""

    def __init__(self, handle: _core.Density) -> None:
        self._handle = validate_type(handle, _core.Density, "handle")

    def __call__(self, *point: Point) -> Fraction:
        """Returns the exact value at `point`."""
        values = point[0] if len(point) == 1 else point
        return self._handle.evaluate_at(_read_point(self._handle.coordinates, values, "point", is_atom=False))

    def __str__(self) -> str:
        return str(self._handle)


class LebesgueDecomposition(NamedTuple):
    """measure = continuous + singular, where continuous = density * base and singular is singular to base."""

    density: Density
    continuous: Measure
    singular: Measure


class DiagonalSplit(NamedTuple):
    """The parts of a joint measure on x' = x and on x' != x."""

    diagonal: JointMeasure
    off_diagonal: JointMeasure


class CandidateParts(NamedTuple):
    """Chen's first marginal mu, staying probability rho(x), and density q(x, x') with respect to mu x mu."""

    marginal: Measure
    staying_probability: Density
    proposal_density: Density


def wrap_measure(handle: _core.Measure) -> Measure:
    """Returns a JointMeasure if `handle` is on pairs of states, and otherwise a Measure."""
    return JointMeasure(handle) if handle.coordinates.is_joint else Measure(handle)


def _read_measure(value: object, parameter: str) -> _core.Measure:
    return validate_type(value, Measure, parameter)._handle


def _read_joint(value: object) -> _core.Measure:
    return validate_type(value, JointMeasure, "joint")._handle


def _read_coordinates(coordinates: Coordinates, is_joint: bool) -> _core.Coordinates:
    declarations = read_texts(coordinates, "coordinates")
    with prefix_errors("coordinates"):
        return _core.Coordinates.parse(declarations, is_joint)


def _read_point(coordinates: _core.Coordinates, point: object, parameter: str, *, is_atom: bool) -> list[Fraction]:
    """Reads a number, a label, a sequence of them, or a pair of such sequences."""
    values = [point]
    for _ in range(3):
        values = [item for value in values for item in (value if _is_sequence(value) else [value])]  # type: ignore[attr-defined]
    names = coordinates.names
    if len(values) != len(names):
        raise make_argument_error(parameter, f"a value for each of ({', '.join(names)})", point)
    read_number = read_exact_number if is_atom else _read_argument
    return [
        coordinates.get_label_index(name, read_text(str(value), parameter))
        if coordinates.has_labels(index)
        else read_number(value, f"{name} of {parameter}")
        for index, (name, value) in enumerate(zip(names, values, strict=True))
    ]


def _read_argument(value: object, parameter: str) -> Fraction:
    """Reads a float as an atom's coordinate is read, so that both denote the same point, but accepts any float."""
    try:
        return read_exact_number(value, parameter)
    except InputError:
        return _core.read_rational(value, parameter)


def _is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _read_atoms(space: _core.Coordinates, masses: object) -> Iterator[tuple[list[Fraction], object]]:
    """Yields each point with its mass. The points of an array are its indices, and those of pandas are its labels."""
    items: Iterable[tuple[object, object]]
    if isinstance(masses, Mapping):
        items = masses.items()
    else:
        array = read_array(masses, 1 + space.is_joint, "masses")
        if not hasattr(masses, "axes"):
            if len(space.names) != array.ndim:
                raise make_argument_error("masses", "a mapping if there are several coordinates", masses)
            yield from ((list(map(Fraction, indices)), mass) for indices, mass in np.ndenumerate(array))
            return
        items = zip(itertools.product(*masses.axes), array.flat, strict=True)
    for point, mass in items:
        yield _read_point(space, point, "a key of masses", is_atom=True), mass


def _make_atoms(masses: object, coordinates: Coordinates, is_joint: bool) -> _core.Measure:
    space = _read_coordinates(coordinates, is_joint)
    atoms = []
    for coordinate_values, mass in _read_atoms(space, masses):
        entry_name = f"masses[{', '.join(map(_core.format_rational, coordinate_values))}]"
        number = read_exact_number(mass, entry_name)
        if number < 0:
            raise make_argument_error(entry_name, "non-negative", mass)
        atoms.append((coordinate_values, number))
    return _core.Measure.from_atoms(space, atoms)


@prefix_errors("dirac")
def dirac(point: Point, *, coordinates: Coordinates = "x") -> Measure:
    """Returns the unit mass at `point`."""
    space = _read_coordinates(coordinates, is_joint=False)
    return Measure(_core.Measure.from_atoms(space, [(_read_point(space, point, "point", is_atom=True), 1)]))


@prefix_errors("discrete")
def discrete(masses: Mapping[_PointT, Number] | VectorLike, *, coordinates: Coordinates = "x") -> Measure:
    """Returns atoms, from a mapping or a pandas Series of points to masses, or from the masses of 0, 1, 2, ...."""
    return Measure(_make_atoms(masses, coordinates, is_joint=False))


@prefix_errors("discrete_joint")
def discrete_joint(masses: "Mapping[_PointT, Number] | MatrixLike", *, coordinates: Coordinates = "x") -> JointMeasure:
    """Returns atoms, from a mapping of pairs (x, x') to masses, or a matrix or data frame with a row for each x."""
    return JointMeasure(_make_atoms(masses, coordinates, is_joint=True))


def _parse_condition(
    condition: object, coordinates: Coordinates, formula: str = ""
) -> tuple[_core.Coordinates, str | None]:
    text = None if condition is None else read_text(condition, "condition")
    return _read_coordinates(coordinates, is_joint="'" in f"{text}{formula}"), text


@prefix_errors("uniform")
def uniform(condition: str | None = None, *, coordinates: Coordinates = "x") -> Measure:
    """Returns the uniform probability measure on the set where `condition` holds, in that set's own dimension."""
    return wrap_measure(_core.Measure.make_uniform(*_parse_condition(condition, coordinates)))


@prefix_errors("lebesgue")
def lebesgue(condition: str | None = None, *, coordinates: Coordinates = "x") -> Measure:
    """Returns density 1 where `condition` holds. An integer or label coordinate carries counting measure."""
    return wrap_measure(_core.Measure.from_density(*_parse_condition(condition, coordinates), "1"))


@prefix_errors("with_density")
def with_density(condition: str | None, density: Number, *, coordinates: Coordinates = "x") -> Measure:
    """Returns the measure with the formula `density` with respect to `lebesgue(condition)`."""
    if isinstance(density, str):
        formula = read_text(density, "density")
    else:
        formula = _core.format_rational(read_exact_number(density, "density"))
    return wrap_measure(_core.Measure.from_density(*_parse_condition(condition, coordinates, formula), formula))


@prefix_errors("product")
def product(first: Measure, second: Measure) -> JointMeasure:
    """Returns first(dx) second(dx')."""
    return JointMeasure(_read_measure(first, "first").compute_product(_read_measure(second, "second")))


@prefix_errors("on_diagonal")
def on_diagonal(measure: Measure) -> JointMeasure:
    """Returns the image of `measure` under x -> (x, x)."""
    return JointMeasure(_read_measure(measure, "measure").embed_on_diagonal())


@prefix_errors("transpose")
def transpose(joint: Measure) -> JointMeasure:
    """Returns the image of a joint measure under (x, x') -> (x', x)."""
    return JointMeasure(_read_joint(joint).compute_transpose())


@prefix_errors("first_marginal")
def first_marginal(joint: Measure) -> Measure:
    """Returns the marginal of x. Raises UndecidableError if its density is not rational."""
    return Measure(_read_joint(joint).compute_first_marginal())


@prefix_errors("second_marginal")
def second_marginal(joint: Measure) -> Measure:
    """Returns the marginal of x', as a measure in x. Raises UndecidableError if its density is not rational."""
    return Measure(_read_joint(joint).compute_transpose().compute_first_marginal())


@prefix_errors("split_diagonal")
def split_diagonal(joint: Measure) -> DiagonalSplit:
    """Splits a joint measure into its parts on and off the diagonal."""
    return DiagonalSplit(*map(JointMeasure, _read_joint(joint).split_diagonal()))


@prefix_errors("total_variation")
def total_variation(first: Measure, second: Measure) -> Amount:
    """Returns half the L1 distance."""
    return convert_amount(_read_measure(first, "first").compute_total_variation(_read_measure(second, "second")))


@prefix_errors("decompose")
def decompose(measure: Measure, base: Measure) -> LebesgueDecomposition:
    """Returns the Lebesgue decomposition of `measure` with respect to `base`."""
    density, *parts = _read_measure(measure, "measure").compute_decomposition(_read_measure(base, "base"))
    return LebesgueDecomposition(Density(density), *map(wrap_measure, parts))


@prefix_errors("radon_nikodym")
def radon_nikodym(measure: Measure, base: Measure) -> Density:
    """Returns d`measure` / d`base`. Raises InputError, with a witness, unless `base` dominates `measure`."""
    return Density(_read_measure(measure, "measure").compute_derivative(_read_measure(base, "base")))


@prefix_errors("is_absolutely_continuous")
def is_absolutely_continuous(measure: Measure, base: Measure) -> Verdict:
    """Checks that every null set of `base` is a null set of `measure`."""
    return _read_measure(measure, "measure").is_absolutely_continuous(_read_measure(base, "base"))


@prefix_errors("is_symmetric")
def is_symmetric(joint: Measure) -> Verdict:
    """Checks that a joint measure equals its transpose."""
    return _read_joint(joint).is_symmetric()


@prefix_errors("is_candidate")
def is_candidate(joint: Measure) -> Verdict:
    """Checks that the square of the first marginal dominates the off-diagonal part (Chen 1997, Theorem 3.2)."""
    return _read_joint(joint).is_candidate()


@prefix_errors("candidate_parts")
def candidate_parts(joint: Measure) -> CandidateParts:
    """Returns the parts that determine a candidate. Any part that is singular to mu x mu is omitted."""
    marginal, *densities = _read_joint(joint).compute_candidate_parts()
    return CandidateParts(Measure(marginal), *map(Density, densities))


@prefix_errors("reference_exists")
def reference_exists(joint: Measure) -> Verdict:
    """Checks that mu x mu dominates the off-diagonal part, for some sigma-finite measure mu."""
    return _read_joint(joint).has_reference()


@prefix_errors("find_reference")
def find_reference(joint: Measure) -> Measure | None:
    """Returns a measure mu for which mu x mu dominates the off-diagonal part, if there is one."""
    handle = _read_joint(joint).find_reference()
    return None if handle is None else Measure(handle)
