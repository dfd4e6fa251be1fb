"""Puts the stand-ins into the user's variables for the duration of each call."""

import builtins
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, MappingProxyType
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from hastings import _core
from hastings._tracing.arrays import TracedArray
from hastings._tracing.frames import is_user_file
from hastings._tracing.replacements import GeneratorRouter, Replacements
from hastings._tracing.watches import MISSING, NamespaceWatch, watch_dict


class _Patch(NamedTuple):
    namespace: NamespaceWatch
    key: object
    # MISSING if the variable shadows a built-in name.
    original: object
    replacement: object


class Patches:
    """Holds one list of patches for floats, and one for symbolic scalars."""

    def __init__(self, generators: GeneratorRouter) -> None:
        self._replacements = Replacements(generators, is_symbolic=False), Replacements(generators, is_symbolic=True)
        self._patches: tuple[list[_Patch], list[_Patch]] = [], []
        self._applied_patches: list[_Patch] = []
        self._is_symbolic: bool | None = None
        self._is_import_patched = False

    def add_variable(self, namespace: NamespaceWatch, key: object, value: object) -> None:
        """Patches the variable if its `value` has a stand-in. During a call, that takes effect at once."""
        for is_symbolic in (False, True):
            replacement = self._replacements[is_symbolic].get_replacement(value)
            if replacement is value:
                continue
            # In a class, a Python function would bind `self`, which the original may not do.
            if isinstance(namespace.read(), MappingProxyType) and not isinstance(value, FunctionType):
                replacement = staticmethod(replacement) if isinstance(replacement, FunctionType) else replacement
            self._add_patch(_Patch(namespace, key, namespace.record.get(key, MISSING), replacement), is_symbolic)

    def get_function(self, function: Callable[..., object], is_symbolic: bool) -> Callable[..., object]:
        """Returns the stand-in for a function that no variable holds, such as `norm.logpdf` as a log density."""
        return cast("Callable[..., object]", self._replacements[is_symbolic].get_replacement(function))

    def add_output_array(self, namespace: NamespaceWatch, key: object, array: NDArray[np.float64]) -> None:
        """Gives the traced calls a copy of `array` that can hold symbolic scalars."""
        self._add_patch(_Patch(namespace, key, array, array.astype(object).view(TracedArray)), is_symbolic=True)

    def patch_imports(self, add_module: Callable[[str, object], None]) -> None:
        """Makes an import statement in a function return a stand-in, and pass its module to `add_module`."""
        if self._is_import_patched:
            return
        self._is_import_patched = True
        original_import = builtins.__import__

        def import_module(name: str, *arguments: Any, **options: Any) -> object:
            caller = sys._getframe(1).f_code
            if not (
                _core.is_running_step() and caller.co_flags & inspect.CO_OPTIMIZED and is_user_file(caller.co_filename)
            ):
                return original_import(name, *arguments, **options)
            # The code that initialises a module is not a part of the step.
            hook, is_symbolic = sys.gettrace(), self._is_symbolic
            assert is_symbolic is not None
            try:
                sys.settrace(None)
                self.remove()
                module = original_import(name, *arguments, **options)
                if is_symbolic:
                    add_module(name, module)
            finally:
                self.apply(is_symbolic)
                sys.settrace(hook)
            return self._replacements[is_symbolic].get_replacement(module)

        namespace = watch_dict("builtins", vars(builtins), has_items=False)
        for is_symbolic in (False, True):
            self._add_patch(_Patch(namespace, "__import__", original_import, import_module), is_symbolic)

    def apply(self, is_symbolic: bool) -> None:
        """Starts a call."""
        self._is_symbolic = is_symbolic
        for patch in self._patches[is_symbolic]:
            self._apply_patch(patch)

    def remove(self) -> None:
        """Ends a call. A variable that the user's code has assigned keeps its new value."""
        self._is_symbolic = None
        while self._applied_patches:
            namespace, key, original, replacement = self._applied_patches[-1]
            if namespace.read().get(key) is replacement:
                namespace.write(key, original)
            self._applied_patches.pop()

    def is_replacement(self, value: object) -> bool:
        """Whether `value` is in a variable because of a patch."""
        return any(value is patch.replacement for patch in self._applied_patches)

    def _add_patch(self, patch: _Patch, is_symbolic: bool) -> None:
        self._patches[is_symbolic].append(patch)
        if self._is_symbolic is is_symbolic:
            self._apply_patch(patch)

    def _apply_patch(self, patch: _Patch) -> None:
        # An interrupt may arrive between any two lines, so the patch is recorded first.
        if patch.namespace.read().get(patch.key, MISSING) is patch.original:
            self._applied_patches.append(patch)
            patch.namespace.write(patch.key, patch.replacement)
