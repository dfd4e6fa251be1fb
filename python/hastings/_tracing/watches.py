"""Records the contents of one mutable object, to detect and undo changes to it."""

import abc
import enum
import functools
import operator
import pickle
import random
from array import ArrayType
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from hastings import _core
from hastings._tracing.frames import is_user_class
from hastings._tracing.generators import TracedGenerator

MISSING = object()
IMMUTABLE_TYPES = frozenset(
    {type(None), bool, int, float, complex, str, bytes, range, np.bool, np.int64, np.float64, np.float32}
)


_MAX_SMALL_SIZE = 10_000
_MAX_CONSTANT_DEPTH = 8


@dataclass(frozen=True)
class Change:
    """A variable or an object that differs from its record."""

    name: str
    # The id of the object that has changed.
    owner_id: int
    value: object
    undo: Callable[[], object]


class Watch(abc.ABC):
    """`name` is the expression by which the user's code reaches the object.

    A costly one is compared at the end of an attempt, and not after each path.
    """

    is_costly = False
    owner_id = 0

    def __init__(self, name: str) -> None:
        self.name = name

    @abc.abstractmethod
    def find_changes(self) -> Iterator[Change]:
        """Compares the object with its record."""


class NamespaceWatch(Watch):
    """Variables, attributes or the items of a dict. `write(key, MISSING)` deletes one."""

    def __init__(
        self,
        name: str,
        read: Callable[[], Mapping[Any, object]],
        write: Callable[[Any, object], object],
        has_items: bool = False,
    ) -> None:
        super().__init__(name)
        self.read = read
        self.write = write
        self._has_items = has_items

        self.record = dict(read())
        self.is_costly = len(self.record) > _MAX_SMALL_SIZE

    def format_name(self, key: object) -> str:
        """Returns the expression for one entry."""
        return f"{self.name}[{key!r}]" if self._has_items else f"{self.name}.{key}".removeprefix(".")

    def is_ignored(self, key: object) -> bool:
        """The interpreter itself adds special names, such as __warningregistry__."""
        is_special = isinstance(key, str) and key.startswith("__") and key.endswith("__")
        return is_special and not self._has_items

    def find_changes(self) -> Iterator[Change]:
        """Compares each entry by identity, or by value if it is immutable."""
        current = self.read()
        if _have_same_objects(current.values(), self.record.values()) and _have_same_objects(current, self.record):
            return
        for key in {**self.record, **current}:
            old, new = self.record.get(key, MISSING), current.get(key, MISSING)
            is_equal = old is new or (type(old) is type(new) and type(old) in IMMUTABLE_TYPES and old == new)
            if not is_equal and not self.is_ignored(key):
                yield Change(self.format_name(key), self.owner_id, new, functools.partial(self.write, key, old))
        if self._has_items and [key for key in current if key in self.record] != list(self.record):
            yield Change(self.name, self.owner_id, list(current), self._restore_order)

    def _restore_order(self) -> None:
        for key, value in self.record.items():
            self.write(key, MISSING)
            self.write(key, value)


class ContentWatch(Watch):
    """An object whose contents are read and written as a whole."""

    def __init__(
        self,
        name: str,
        read: Callable[[], Any],
        write: Callable[[Any], object],
        are_equal: Callable[[Any, Any], bool] = operator.eq,
        is_costly: bool = False,
    ) -> None:
        super().__init__(name)
        self.is_costly = is_costly
        self._read = read
        self._write = write
        self._are_equal = are_equal
        self._record = read()

    def find_changes(self) -> Iterator[Change]:
        """Reports the object as a whole."""
        if not self._are_equal(current := self._read(), self._record):
            yield Change(self.name, self.owner_id, current, functools.partial(self._write, self._record))


def watch_dict(name: str, items: dict[Any, object], has_items: bool) -> NamespaceWatch:
    """`has_items` is false if `items` is the namespace of a module or an object."""

    def write_item(key: object, value: object) -> None:
        if value is MISSING:
            items.pop(key, None)
        else:
            items[key] = value

    return NamespaceWatch(name, lambda: items, write_item, has_items)


def watch_collection(name: str, collection: Any) -> ContentWatch:
    """Watches a list, a deque or a set."""

    def write_elements(elements: list[object]) -> None:
        collection.clear()
        (collection.update if isinstance(collection, set) else collection.extend)(elements)

    return ContentWatch(
        name, lambda: list(collection), write_elements, _have_same_objects, len(collection) > _MAX_SMALL_SIZE
    )


def watch_array(name: str, array: np.ndarray[Any, Any]) -> ContentWatch:
    """Compares bytes, so a NaN equals itself, and objects are compared by identity. A resize is not undone."""
    return ContentWatch(
        name,
        array.copy,
        lambda record: np.copyto(array, record) if record.shape == array.shape and array.flags.writeable else None,
        lambda a, b: a.tobytes() == b.tobytes(),
        is_costly=array.size > _MAX_SMALL_SIZE,
    )


def watch_buffer(name: str, buffer: Any) -> ContentWatch:
    """Watches a bytearray, an array.array or a ctypes object."""

    def write_bytes(data: bytes) -> None:
        if isinstance(buffer, bytearray | ArrayType):
            del buffer[:]
            (buffer.extend if isinstance(buffer, bytearray) else buffer.frombytes)(data)
        else:
            memoryview(buffer).cast("B")[:] = data

    return ContentWatch(name, lambda: memoryview(buffer).tobytes(), write_bytes)


def watch_data_frame(name: str, frame: Any) -> ContentWatch:
    """Watches an object of pandas by value, since reading it changes its private state."""
    cls = type(frame)
    return ContentWatch(name, frame.copy, lambda record: cls.__init__(frame, record.copy()), cls.equals, is_costly=True)


def watch_generator(name: str, generator: np.random.BitGenerator | random.Random) -> ContentWatch:
    """A generator never returns to a state, so one comparison at the end suffices."""
    if isinstance(generator, random.Random):
        return ContentWatch(name, generator.getstate, generator.setstate, is_costly=True)
    return ContentWatch(
        name,
        lambda: generator.state,
        functools.partial(setattr, generator, "state"),
        lambda a, b: pickle.dumps(a) == pickle.dumps(b),
        is_costly=True,
    )


def watch_storage(name: str, locations: dict[str, tuple[Any, object]]) -> NamespaceWatch:
    """Watches slots or closure cells. Each location is a descriptor and its owner, and may be empty."""

    def read_values() -> dict[str, object]:
        values = {}
        for key, (descriptor, owner) in locations.items():
            try:
                values[key] = descriptor.__get__(owner)
            except (AttributeError, ValueError):
                continue
        return values

    def write_value(key: str, value: object) -> None:
        descriptor, owner = locations[key]
        if value is MISSING:
            descriptor.__delete__(owner)
        else:
            descriptor.__set__(owner, value)

    return NamespaceWatch(name, read_values, write_value)


def watch_class(cls: type) -> NamespaceWatch:
    """Bypasses the methods of a metaclass."""

    def write_attribute(key: str, value: object) -> None:
        if value is MISSING:
            type.__delattr__(cls, key)
        else:
            type.__setattr__(cls, key, value)

    return NamespaceWatch(cls.__name__, lambda: vars(cls), write_attribute)


def watch_defaults(function: FunctionType) -> NamespaceWatch:
    """Watches the defaults of the positional parameters."""
    code = function.__code__
    names = code.co_varnames[code.co_argcount - len(function.__defaults__ or ()) : code.co_argcount]

    def read_defaults() -> dict[str, object]:
        return dict(zip(names, function.__defaults__ or (), strict=False))

    def write_default(key: str, value: object) -> None:
        function.__defaults__ = tuple((read_defaults() | {key: value}).values())

    return NamespaceWatch("", read_defaults, write_default)


def freeze_constant(value: object, depth: int = 0) -> Hashable:
    """Returns a key that is equal for equal constants, traced or not. For anything else, the key equals no other."""
    if isinstance(value, _core.Symbolic):
        # An exact constant and its counterpart on floats differ by rounding.
        return _round_constants(float(value)) if _core.is_constant(value) else object()
    if type(value) in {float, np.float64}:
        return _round_constants(value)
    if type(value) in IMMUTABLE_TYPES or isinstance(value, enum.Enum):
        return repr(value)
    if isinstance(value, TracedGenerator | type):
        return id(value)
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufO":
        array = np.asarray(value)
        if not array.dtype.hasobject or all(
            _core.is_scalar(item) and _core.is_constant(_core.Symbolic(item)) for item in array.flat
        ):
            return array.shape, _round_constants(array)
    parts = list_parts(value)
    if parts is None or depth == _MAX_CONSTANT_DEPTH:
        return object()
    return type(value), *(freeze_constant(part, depth + 1) for part in parts)


def _round_constants(values: object) -> bytes:
    """Keeps 32 significant bits, and drops the sign of 0."""
    mantissas, exponents = np.frexp(np.asarray(values).astype(np.float64))
    return bytes((np.ldexp(np.rint(mantissas * 2**32), exponents - 32) + 0.0).tobytes())


def contains_traced_value(value: object, depth: int = 0) -> bool:
    """Whether `value` holds something that must not outlive the proof."""
    return type(value).__module__.startswith(("hastings._core", "hastings._tracing")) or (
        depth < _MAX_CONSTANT_DEPTH and any(contains_traced_value(part, depth + 1) for part in list_parts(value) or ())
    )


def list_parts(value: object) -> Sequence[object] | None:
    """Returns the elements of a container, or the attributes of one of the user's objects."""
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, np.ndarray):
        return np.asarray(value).ravel().tolist() if np.asarray(value).dtype.hasobject else None
    is_plain_object = is_user_class(type(value)) and hasattr(value, "__dict__") and not isinstance(value, type)
    return list_parts(vars(value)) if is_plain_object else None


def _have_same_objects(first: Any, second: Any) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))
