"""The supports on which steps are checked."""

import itertools
import math
import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from hastings._core import BlockKind, InputError
from hastings._validation import make_argument_error, prefix_errors, read_count

MAX_COORDINATE_COUNT = 10_000
MAX_COMPONENT_COUNT = 10_000
MAX_INTEGER = 2**53  # A witness stores integers as doubles.

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Bound: TypeAlias = float | Fraction | None


class Block(NamedTuple):
    """Consecutive coordinates with one constraint. An infinite bound is None."""

    kind: BlockKind
    size: int
    lower: Fraction | None
    upper: Fraction | None


@dataclass(frozen=True)
class Field:
    """A scalar or an array in a state."""

    shape: tuple[int, ...]
    blocks: tuple[Block, ...]
    integer_range: range | None = None


# A field or a tuple of layouts: the states of one component of a union.
Layout: TypeAlias = "Field | tuple[Layout, ...]"


class StateSpace:
    """The base of the spaces. A tuple of spaces is their product."""

    def __init__(self, layouts: tuple[Layout, ...], *arguments: object) -> None:
        self._layouts = layouts
        self._arguments = arguments

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._arguments))})"


SpaceLike: TypeAlias = StateSpace | tuple["SpaceLike", ...]


class RealSpace(StateSpace):
    """A float, or an array of `shape`. The bounds are open, and broadcast to `shape`."""

    @prefix_errors("RealSpace")
    def __init__(self, shape: Shape = (), lower: Bound | ArrayLike = None, upper: Bound | ArrayLike = None) -> None:
        sizes = _read_shape(shape)
        pairs = zip(_broadcast_bound("lower", lower, sizes), _broadcast_bound("upper", upper, sizes), strict=True)
        blocks = tuple(
            Block(BlockKind.reals, len(list(group)), *read_bounds(*pair)) for pair, group in itertools.groupby(pairs)
        )
        super().__init__((Field(sizes, blocks),), shape, lower, upper)


class IntegerSpace(StateSpace):
    """An int from `first` to `last` inclusive, or an array of them with `shape`."""

    @prefix_errors("IntegerSpace")
    def __init__(self, first: SupportsIndex, last: SupportsIndex, shape: Shape = ()) -> None:
        lower = read_count(first, "first", -MAX_INTEGER, MAX_INTEGER)
        upper = read_count(last, "last", lower, MAX_INTEGER)
        sizes = _read_shape(shape)
        block = Block(BlockKind.integers, math.prod(sizes), Fraction(lower), Fraction(upper))
        super().__init__((Field(sizes, (block,), range(lower, upper + 1)),), first, last, shape)


class SimplexSpace(StateSpace):
    """An array of `count` positive floats with sum 1."""

    @prefix_errors("SimplexSpace")
    def __init__(self, count: SupportsIndex) -> None:
        size = read_count(count, "count", 1, MAX_COORDINATE_COUNT)
        super().__init__((Field((size,), (Block(BlockKind.simplex, size, None, None),)),), count)


class OrderedSpace(StateSpace):
    """An array of `count` increasing floats between the open bounds."""

    @prefix_errors("OrderedSpace")
    def __init__(self, count: SupportsIndex, lower: Bound = None, upper: Bound = None) -> None:
        size = read_count(count, "count", 0, MAX_COORDINATE_COUNT)
        block = Block(BlockKind.ordered, size, *read_bounds(lower, upper))
        super().__init__((Field((size,), (block,)),), count, lower, upper)


class UnionSpace(StateSpace):
    """The disjoint union of `parts`. Any two differ in a shape, or have disjoint ranges for an integer."""

    @prefix_errors("UnionSpace")
    def __init__(self, *parts: SpaceLike) -> None:
        if not parts:
            raise InputError("parts must have at least 1 element, got 0")
        layouts: list[Layout] = []
        layouts_by_shape: dict[str, list[tuple[int, Layout]]] = {}
        for index, part in enumerate(parts):
            for layout in list_layouts(f"parts[{index}]", part):
                similar_layouts = layouts_by_shape.setdefault(describe_layout(layout), [])
                for other_index, other in similar_layouts:
                    if other_index != index and not _have_disjoint_integers(layout, other):
                        raise InputError(
                            f"parts[{other_index}] and parts[{index}] must differ in a shape, or have "
                            f"disjoint ranges for an integer, got {parts[other_index]!r} and {part!r}"
                        )
                similar_layouts.append((index, layout))
                layouts.append(layout)
        super().__init__(tuple(layouts), *parts)


def list_layouts(parameter: str, space: object) -> tuple[Layout, ...]:
    """Returns the components of a space or of a tuple of spaces."""
    if isinstance(space, StateSpace):
        return space._layouts
    if not isinstance(space, tuple):
        raise make_argument_error(parameter, "a space such as RealSpace(3), or a tuple of spaces", space)
    factors = [list_layouts(f"{parameter}[{index}]", factor) for index, factor in enumerate(space)]
    if (count := math.prod(map(len, factors))) > MAX_COMPONENT_COUNT:
        raise InputError(f"{parameter} must have at most {MAX_COMPONENT_COUNT} components, got {count}")
    return tuple(itertools.product(*factors))


def list_fields(layout: Layout) -> list[Field]:
    """Returns the leaves of `layout`, in order."""
    return [layout] if isinstance(layout, Field) else [field for part in layout for field in list_fields(part)]


def describe_layout(layout: Layout) -> str:
    """Returns the nesting and the shapes of `layout`, as text."""
    if isinstance(layout, Field):
        return f"an array of shape {layout.shape}" if layout.shape else "a number"
    return f"a tuple ({', '.join(map(describe_layout, layout))})"


def read_bounds(lower: object, upper: object) -> tuple[Fraction | None, Fraction | None]:
    """Validates open bounds. A float is read exactly, as it is in the traced code."""

    def read_bound(parameter: str, value: object, infinity: float) -> Fraction | None:
        if value is None or (isinstance(value, numbers.Real) and value == infinity):
            return None
        if isinstance(value, numbers.Rational):
            return Fraction(int(value.numerator), int(value.denominator))
        if isinstance(value, numbers.Real) and math.isfinite(value):
            return Fraction(float(value))
        raise make_argument_error(parameter, f"a finite number, {infinity} or None", value)

    bounds = read_bound("lower", lower, -math.inf), read_bound("upper", upper, math.inf)
    if bounds[0] is not None and bounds[1] is not None and bounds[1] <= bounds[0]:
        raise InputError(f"upper must be greater than lower = {lower}, got {upper}")
    return bounds


def _read_shape(shape: Shape) -> tuple[int, ...]:
    sizes = tuple(
        read_count(size, "shape", 0, MAX_COORDINATE_COUNT)
        for size in (shape if isinstance(shape, tuple | list) else (shape,))
    )
    if math.prod(sizes) > MAX_COORDINATE_COUNT:
        raise InputError(f"shape must have at most {MAX_COORDINATE_COUNT} elements, got {shape}")
    return sizes


def _broadcast_bound(parameter: str, bound: object, shape: tuple[int, ...]) -> Iterator[object]:
    try:
        return np.broadcast_to(np.array(bound, dtype=object), shape).flat
    except ValueError:
        raise make_argument_error(parameter, f"broadcastable to shape {shape}", bound) from None


def _have_disjoint_integers(first: Layout, second: Layout) -> bool:
    return any(
        a.integer_range is not None
        and b.integer_range is not None
        and 0 not in a.shape
        and (a.integer_range.stop <= b.integer_range.start or b.integer_range.stop <= a.integer_range.start)
        for a, b in zip(list_fields(first), list_fields(second), strict=True)
    )
