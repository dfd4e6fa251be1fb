"""Finds the mutable state that the user's code can reach: closures, defaults, attributes, containers and globals.

Globals are added when a function that names them is first entered, so only code that runs contributes them.
"""

import collections
import contextlib
import contextvars
import enum
import gc
import inspect
import io
import itertools
import logging
import operator
import random
import re
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from hastings._state_codec import StateCodec
from hastings._tracing import watches
from hastings._tracing.frames import is_user_class, is_user_file, is_user_module
from hastings._tracing.generators import TracedGenerator, TracedRandom
from hastings._tracing.memoization import MEMOIZED_FUNCTION_TYPE, CacheWatch
from hastings._tracing.outputs import ROOT_ID, Outputs
from hastings._tracing.watches import IMMUTABLE_TYPES, MISSING, Change, ContentWatch, NamespaceWatch, Watch

_MAX_OBJECT_COUNT = 200_000
_MAX_PATCHED_LIST_SIZE = 100
# The state of these does not affect a step, and some reach most of the process.
_IGNORED_TYPES = (
    *(logging.Filterer, io.IOBase, CodeType, enum.EnumType),
    *(np.ufunc, np.dtype, TracedGenerator, TracedRandom, StateCodec),
)
# Likewise for the objects of these packages, apart from the attributes that hold the user's.
_OPAQUE_PACKAGES = "scipy.stats.", "_pytest.", "pluggy."
_EXPOSED_ATTRIBUTES = "_random_state", "_dist", "dist", "args", "kwds", "mean", "alpha", "param"


class Snapshot:
    """`visit_variable(namespace, key, value)` is called once for each variable that is reached."""

    def __init__(self, outputs: Outputs, visit_variable: Callable[[NamespaceWatch, object, object], None]) -> None:
        self._outputs = outputs
        self._visit_variable = visit_variable
        self.watches: list[Watch] = []
        self.caches: list[CacheWatch] = []
        # The id of each object that cannot be watched, with the reason.
        self._unwatched_objects: list[tuple[int, str]] = []
        # Keyed by id. The values keep the objects alive.
        self._visited_objects: dict[int, object] = {}
        self._owner_id = ROOT_ID
        self._module_namespaces: dict[int, tuple[NamespaceWatch, set[str]]] = {}
        self._modules: list[ModuleType] = []
        self._names: set[str] = set()
        self._pending: collections.deque[tuple[str, object]] = collections.deque()

    def add_object(self, name: str, value: object) -> None:
        """Watches `value` and everything that it refers to."""
        self._add_reference(name, value)
        self._visit_pending_objects()

    def add_code(self, code: CodeType, global_variables: dict[str, object]) -> None:
        """Watches the globals that `code` names, and the attributes of those names in each module that was reached."""
        self._names.update(code.co_names)
        self._visit_module_variables("", global_variables, code.co_names, "globals" in code.co_names)
        self._visit_pending_objects()
        has_computed_names = not {"getattr", "vars", "__dict__"}.isdisjoint(code.co_names)
        for module in self._modules:
            self._visit_module_variables(module.__name__, vars(module), code.co_names, has_computed_names)
        self._visit_pending_objects()

    def find_changes(self, includes_costly: bool = True) -> list[Change]:
        """Includes the changes to outputs."""
        selected_watches = (watch for watch in self.watches if includes_costly or not watch.is_costly)
        return [change for watch in selected_watches for change in watch.find_changes()]

    def find_unwatched_state(self) -> str | None:
        """Returns the reason why some state that is not an output may change unnoticed."""
        return next((text for key, text in self._unwatched_objects if self._outputs.is_input(key)), None)

    def undo_changes(self, changes: Iterable[Change]) -> None:
        """Leaves a change that another thread may have made, since no code of the step names it."""
        has_other_threads = threading.active_count() > 2  # The check has one for its timeout.
        for change in changes:
            is_named = not self._names.isdisjoint(re.findall(r"\w+", change.name.partition("[")[0])[-1:])
            if not has_other_threads or is_named or watches.contains_traced_value(change.value):
                change.undo()
        for cache in self.caches:
            cache.remove_traced_entries()

    def _add_reference(self, name: str, value: object) -> None:
        """The object that is being visited refers to `value`."""
        if type(value) in weakref.ProxyTypes or isinstance(value, weakref.ref):
            value = _get_referent(value)
        if _is_immutable(value) or isinstance(value, _IGNORED_TYPES):
            return
        if id(value) not in self._visited_objects:
            if len(self._visited_objects) == _MAX_OBJECT_COUNT:
                reason = f"the step can reach more than {_MAX_OBJECT_COUNT} objects, such as {name}"
                self._unwatched_objects[:1] = [(ROOT_ID, reason)]
                return
            self._visited_objects[id(value)] = value
            self._pending.append((name, value))
        self._outputs.add_reference(self._owner_id, name, value)

    def _add_watch(self, watch: Watch) -> None:
        watch.owner_id = self._owner_id
        self.watches.append(watch)

    def _visit_pending_objects(self) -> None:
        while self._pending:
            name, value = self._pending.popleft()
            self._owner_id = ROOT_ID if isinstance(value, ModuleType) else id(value)
            self._visit_object(name, value)
        self._owner_id = ROOT_ID

    def _visit_object(self, name: str, value: Any) -> None:
        if isinstance(value, ModuleType):
            if is_user_module(value):
                self._modules.append(value)
                self._visit_module_variables(value.__name__, vars(value), self._names)
        elif isinstance(value, type):
            if is_user_class(value):
                self._add_namespace(watches.watch_class(value))
                for base in value.__bases__:
                    self._add_reference(base.__name__, base)
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, MethodType):
            self._add_reference(name, value.__self__)
            self._add_reference(name, value.__func__)
        elif isinstance(value, MEMOIZED_FUNCTION_TYPE):
            self.caches.append(CacheWatch(value))
            for entry in (value.__wrapped__, *self.caches[-1].list_entries()):
                self._add_reference(f"{name}()", entry)
        elif str(type(value).__module__).partition(".")[0] == "pandas":
            if hasattr(type(value), "equals"):
                self._add_watch(watches.watch_data_frame(name, value))
        elif str(type(value).__module__).startswith(_OPAQUE_PACKAGES):
            for key in _EXPOSED_ATTRIBUTES:
                self._add_reference(f"{name}.{key}", getattr(value, "__dict__", {}).get(key))
        else:
            attribute_ids = self._visit_attributes(name, value)
            if isinstance(value, dict | list | tuple | set | collections.deque | np.ndarray):
                self._visit_container(name, value)
            else:
                self._visit_hidden_state(name, value, attribute_ids)

    def _visit_container(self, name: str, container: Any) -> None:
        if isinstance(container, dict):
            self._add_namespace(watches.watch_dict(name, container, has_items=True))
            return
        elements = container
        if isinstance(container, np.ndarray):
            array = np.asarray(container)
            # A read-only view changes with its base.
            if array.flags.writeable or (isinstance(container.base, np.ndarray) and container.base.flags.writeable):
                self._add_watch(watches.watch_array(name, array))
            elements = array.ravel() if array.dtype == np.object_ else ()
        elif not isinstance(container, tuple):
            self._add_watch(watches.watch_collection(name, container))
        if IMMUTABLE_TYPES.issuperset(map(type, elements)):
            return
        for index, element in enumerate(elements):
            self._add_reference(f"{name}[{index}]", element)
        # A list of functions or generators needs stand-ins too.
        if isinstance(container, list) and len(container) <= _MAX_PATCHED_LIST_SIZE:
            items = NamespaceWatch(name, lambda: dict(enumerate(container)), container.__setitem__, has_items=True)
            for index, element in enumerate(container):
                self._visit_variable(items, index, element)

    def _visit_hidden_state(self, name: str, value: Any, attribute_ids: set[int]) -> None:
        """Covers what a type that is implemented in C stores outside its attributes."""
        if isinstance(value, np.random.BitGenerator | random.Random):
            if not isinstance(value, random.SystemRandom):
                self._add_watch(watches.watch_generator(name, value))
        elif isinstance(value, contextvars.ContextVar):
            self._add_watch(ContentWatch(name, lambda: value.get(MISSING), lambda _: None, operator.is_))
            with contextlib.suppress(LookupError):
                self._add_reference(name, value.get())
        elif isinstance(value, itertools.count):
            self._add_watch(ContentWatch(name, value.__repr__, lambda _: None))
        elif isinstance(value, Iterator) and not is_user_class(type(value)):
            reason = f"the step can reach the iterator {name}, whose state cannot be compared"
            self._unwatched_objects.append((id(value), reason))
        elif inspect.isroutine(value):
            # A compiled function also refers to all globals of its module.
            for key in ("__self__", "__func__"):
                self._add_reference(name, getattr(value, key, None))
        elif _has_writable_buffer(value):
            self._add_watch(watches.watch_buffer(name, value))
        else:
            for referent in gc.get_referents(value):
                if id(referent) not in attribute_ids:
                    self._add_reference(name, referent)

    def _visit_attributes(self, name: str, value: object) -> set[int]:
        """Returns the ids of the attributes."""
        cls = type(value)
        self._add_reference(cls.__name__, cls)
        namespaces = []
        if isinstance(attributes := getattr(value, "__dict__", None), dict):
            self._visited_objects[id(attributes)] = attributes
            namespaces.append(watches.watch_dict(name, attributes, has_items=False))
        slots = {
            key: (slot, value)
            for base in cls.__mro__
            if "__slots__" in vars(base)
            for key, slot in vars(base).items()
            if isinstance(slot, MemberDescriptorType)
        }
        if slots:
            namespaces.append(watches.watch_storage(name, slots))
        for namespace in namespaces:
            self._add_namespace(namespace)
        return {id(attribute) for namespace in namespaces for attribute in namespace.record.values()}

    def _visit_function(self, function: FunctionType) -> None:
        """A library's function may be a decorator that holds the user's, as those of functools do."""
        code = function.__code__
        if not is_user_file(code.co_filename):
            for wrapped in (getattr(function, "__wrapped__", None), *getattr(function, "registry", {}).values()):
                self._add_reference(function.__name__, wrapped)
            return
        if function.__closure__:
            descriptor = vars(CellType)["cell_contents"]
            cells = zip(code.co_freevars, function.__closure__, strict=True)
            self._add_namespace(watches.watch_storage("", {key: (descriptor, cell) for key, cell in cells}))
        self._add_namespace(watches.watch_dict(function.__name__, vars(function), has_items=False))
        if function.__defaults__:
            self._add_namespace(watches.watch_defaults(function))
        if function.__kwdefaults__:
            self._add_namespace(watches.watch_dict("", function.__kwdefaults__, has_items=False))

    def _add_namespace(self, namespace: NamespaceWatch) -> None:
        self._add_watch(namespace)
        for key, value in namespace.record.items():
            if not _is_immutable(value) and (not namespace.is_ignored(key) or callable(value)):
                self._add_variable(namespace, key, value)

    def _add_variable(self, namespace: NamespaceWatch, key: object, value: object) -> None:
        self._add_reference(namespace.format_name(key), value)
        self._visit_variable(namespace, key, value)

    def _visit_module_variables(
        self, name: str, variables: dict[str, object], keys: Collection[str], has_computed_names: bool = False
    ) -> None:
        if id(variables) not in self._module_namespaces:
            self._module_namespaces[id(variables)] = watches.watch_dict(name, variables, has_items=False), set()
            self._add_watch(self._module_namespaces[id(variables)][0])
        namespace, visited_keys = self._module_namespaces[id(variables)]
        if has_computed_names:
            keys = [*keys, *(key for key, value in namespace.record.items() if not isinstance(value, ModuleType))]
        for key in keys:
            # A global named `float` can shadow the built-in one.
            value = namespace.record.get(key, float if key == "float" else MISSING)
            if value is not MISSING and key not in visited_keys and not namespace.is_ignored(key):
                visited_keys.add(key)
                self._add_variable(namespace, key, value)


def _is_immutable(value: object) -> bool:
    return type(value) in IMMUTABLE_TYPES or (type(value) is tuple and IMMUTABLE_TYPES.issuperset(map(type, value)))


def _has_writable_buffer(value: Any) -> bool:
    """Covers bytearray, array.array and ctypes."""
    with contextlib.suppress(TypeError, ValueError), memoryview(value) as view:
        return not view.readonly
    return False


def _get_referent(reference: Any) -> object:
    """Returns None if the weak reference or proxy is dead."""
    with contextlib.suppress(ReferenceError):
        return reference() if type(reference) not in weakref.ProxyTypes else reference.__repr__.__self__
    return None
