"""The stand-ins for the distributions of scipy.stats, frozen or not. SciPy is neither imported nor modified."""

import functools
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, TypeAlias, cast

import numpy as np

from hastings import _core
from hastings._tracing import multivariate_laws
from hastings._tracing.arrays import Function, contains_symbolic
from hastings._tracing.function_dispatch import REJECTION_TYPES, call_on_floats
from hastings._tracing.generators import TracedGenerator
from hastings._tracing.univariate_laws import Family, draw_univariate, evaluate_univariate

Replace: TypeAlias = Callable[[object], object]

_GLOBAL_GENERATOR = np.random.mtrand._rand
_DENSITY_NAMES = frozenset(prefix + name for prefix in ("", "log") for name in ("pdf", "pmf", "cdf", "sf")) | {"ppf"}
_GENERATOR_NAMES = frozenset({"random_state", "_random_state"})
# The log density, the draw, and the names of the parameters.
_MULTIVARIATE_LAWS: dict[str, tuple[Function, Function, tuple[str, ...]]] = {
    "multivariate_normal_gen": (
        multivariate_laws.compute_normal_log_density,
        multivariate_laws.draw_normal,
        ("mean", "cov"),
    ),
    "multivariate_t_gen": (multivariate_laws.compute_t_log_density, multivariate_laws.draw_t, ("loc", "shape", "df")),
    "dirichlet_gen": (
        multivariate_laws.compute_dirichlet_log_density,
        multivariate_laws.draw_dirichlet,
        ("alpha",),
    ),
}


def make_distribution_stand_in(value: Any, replace: Replace) -> object:
    """Returns `value` itself unless it is one of SciPy's own distributions. `replace` gives a generator's stand-in."""
    if _is_family(value):
        return _FamilyProxy(value, replace)
    if not type(value).__module__.startswith("scipy.stats.") or not type(value).__name__.endswith("_frozen"):
        return value
    family = getattr(value, "dist", None) or getattr(value, "_dist", None)
    return (
        _FrozenProxy(_FamilyProxy(family, replace), lambda: value, *_read_parameters(value))
        if _is_family(family)
        else value
    )


def _is_family(value: object) -> bool:
    cls = type(value)
    if not cls.__module__.startswith("scipy.stats.") or not cls.__name__.endswith("_gen"):
        return False
    return cls.__name__ in _MULTIVARIATE_LAWS or hasattr(value, "_parse_args")


def _read_parameters(frozen: Any) -> tuple[tuple[object, ...], Mapping[str, object]]:
    if hasattr(frozen, "kwds"):
        return frozen.args, frozen.kwds
    if hasattr(frozen, "alpha"):
        return (frozen.alpha,), {}
    if hasattr(frozen, "df"):
        return (frozen.loc, frozen.shape, frozen.df), {}
    # The public attribute `cov` does not tell whether the user passed a Covariance object.
    return (frozen.mean, frozen.cov if type(frozen.cov_object).__name__ == "CovViaPSD" else frozen.cov_object), {}


class _Proxy:
    """Forwards what it does not trace to `_get_original()`."""

    _get_original: Callable[[], Any]

    def __getattr__(self, name: str) -> object:
        value = getattr(self._get_original(), name)
        return functools.partial(_call_untraced, value) if callable(value) else value

    def __setattr__(self, name: str, value: object) -> None:
        _core.prevent_proof(f"the step sets the attribute {name} of a distribution")
        if not _core.is_symbolic():
            setattr(self._get_original(), name, value)

    def __copy__(self) -> "_Proxy":
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def __deepcopy__(self, _memo: object) -> "_Proxy":
        _core.prevent_proof("the step copies a distribution with its random generator")
        return self


def _call_untraced(function: Function, /, *arguments: object, **options: object) -> object:
    return call_on_floats(function, arguments, options)


class _FamilyProxy(_Proxy):
    _family: Family
    _replace: Replace

    def __init__(self, family: Family, replace: Replace) -> None:
        vars(self).update(_family=family, _replace=replace, _get_original=lambda: family)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._family)

    def __getattr__(self, name: str) -> object:
        if name in _DENSITY_NAMES and hasattr(self._family, name):
            return functools.partial(self._evaluate_density, name)
        if name in _GENERATOR_NAMES and _core.is_running_step():
            return self._replace(self._family.random_state)
        return super().__getattr__(name)

    def __call__(self, *arguments: object, **options: object) -> object:
        family = self._family
        if not _core.is_running_step():
            return family(*arguments, **options)
        seed = None
        if (law := _MULTIVARIATE_LAWS.get(type(family).__name__)) is None:
            family._parse_args(*arguments, **options)
        else:
            seed = options.pop("seed", None)
            names = law[2]
            is_seeded = seed is not None and not isinstance(self._resolve_generator(seed), TracedGenerator)
            if is_seeded or len(arguments) > len(names) or not options.keys() <= {*names, "allow_singular"}:
                _core.prevent_proof(f"{_get_family_name(family)} is not traced with these arguments")
                return call_on_floats(family, arguments, options | ({"seed": seed} if is_seeded else {}))
            if not contains_symbolic((arguments, tuple(options.values()))):
                frozen = make_distribution_stand_in(call_on_floats(family, arguments, options), self._replace)
                vars(frozen)["_default_generator"] = seed
                return frozen
            # SciPy factors the covariance at once, so a later change to it has no effect.
            options = dict(zip(names, arguments, strict=False)) | options
            arguments = ()
            for name in options.keys() & {"cov", "shape"}:
                if options[name] is not None and not hasattr(options[name], "covariance"):
                    options[name] = np.array(options[name])
        # A new frozen distribution uses the global generator. SciPy takes a millisecond to construct one.
        frozen = _FrozenProxy(self, lambda: call_on_floats(family, arguments, options), arguments, options)
        vars(frozen)["_default_generator"] = self._replace(_GLOBAL_GENERATOR) if seed is None else seed
        return frozen

    freeze = __call__

    def rvs(self, *arguments: object, random_state: object = None, **options: object) -> object:
        family = self._family
        law = _MULTIVARIATE_LAWS.get(type(family).__name__)
        # After its parameters, a multivariate family accepts `size` and `random_state` by position.
        if law and len(arguments) == len(law[2]) + 2:
            arguments, random_state = arguments[:-1], arguments[-1]
        generator = self._resolve_generator(random_state)
        if isinstance(generator, TracedGenerator):
            draw = law[1] if law else functools.partial(draw_univariate, family)
            result = self._call_traced("rvs", draw, (generator, *arguments), options)
            if result is not NotImplemented:
                return result
        _core.prevent_proof(f"{_get_family_name(family)}.rvs is not traced with the random_state {generator!r}")
        return call_on_floats(family.rvs, arguments, options | {"random_state": generator})

    def _resolve_generator(self, random_state: object) -> object:
        """A generator from a variable is already a stand-in. Any other gets none, as the step may have seeded it."""
        if isinstance(random_state, ModuleType) and random_state.__name__ == "numpy.random":
            return self._replace(_GLOBAL_GENERATOR) if _core.is_running_step() else _GLOBAL_GENERATOR
        return self.random_state if random_state is None else random_state

    def _evaluate_density(self, name: str, /, *arguments: object, **options: object) -> object:
        family = self._family
        result: Any = NotImplemented
        if _core.is_symbolic() and _core.is_tracing():
            if (law := _MULTIVARIATE_LAWS.get(type(family).__name__)) is None:
                result = self._call_traced(name, evaluate_univariate, (family, name, *arguments), options)
            elif name.endswith("pdf"):
                result = self._call_traced(name, law[0], arguments, options)
                result = np.exp(result) if name == "pdf" and result is not NotImplemented else result
        return call_on_floats(getattr(family, name), arguments, options) if result is NotImplemented else result

    def _call_traced(
        self, name: str, function: Function, arguments: tuple[object, ...], options: Mapping[str, object]
    ) -> object:
        """Returns NotImplemented if SciPy's own method must handle the call, or reject it."""
        family = self._family
        # A few families override the public method, so the hooks do not define it.
        owner = next(cls for cls in type(family).__mro__ if name in vars(cls))
        if owner.__name__ in {"rv_generic", "rv_continuous", "rv_discrete", *_MULTIVARIATE_LAWS}:
            try:
                return function(*arguments, **options)
            except _core.InputError:
                raise
            except REJECTION_TYPES:
                pass
        _core.prevent_proof(f"{_get_family_name(family)}.{name} is not traced with these arguments")
        return NotImplemented


class _FrozenProxy(_Proxy):
    _family: _FamilyProxy
    _arguments: tuple[object, ...]
    _options: Mapping[str, object]
    # None unless the step has made the distribution.
    _default_generator: object

    def __init__(
        self,
        family: _FamilyProxy,
        get_original: Callable[[], object],
        arguments: tuple[object, ...],
        options: Mapping[str, object],
    ) -> None:
        vars(self).update(
            _family=family, _get_original=get_original, _arguments=arguments, _options=options, _default_generator=None
        )

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        family = self._family._family
        if type(family).__name__ in _MULTIVARIATE_LAWS:
            module_name, class_name = type(family).__module__, type(family).__name__.replace("_gen", "_frozen")
        else:
            module_name = "scipy.stats._distn_infrastructure"
            class_name = "rv_discrete_frozen" if hasattr(family, "logpmf") else "rv_continuous_frozen"
        return cast("type", getattr(sys.modules[module_name], class_name))

    def __getattr__(self, name: str) -> object:
        # `_get_original` may return a temporary, on which a change to these attributes would be lost.
        if name in _GENERATOR_NAMES:
            return self._family._resolve_generator(self._default_generator)
        if name in {"dist", "args", "kwds"} and type(self._family._family).__name__ not in _MULTIVARIATE_LAWS:
            return {"dist": self._family, "args": self._arguments, "kwds": self._options}[name]
        if name not in _DENSITY_NAMES:
            return super().__getattr__(name)
        method: Any = getattr(self._family, name)

        def evaluate_density(*points: object, **named_points: object) -> object:
            is_multivariate = type(self._family._family).__name__ in _MULTIVARIATE_LAWS
            if is_multivariate and not contains_symbolic((points, self._arguments, tuple(self._options.values()))):
                return call_on_floats(getattr(self._get_original(), name), points, named_points)
            (point,) = (*points, *named_points.values())
            return method(point, *self._arguments, **self._options)

        return evaluate_density

    def __setattr__(self, name: str, value: object) -> None:
        if name == "random_state" and self._default_generator is not None and isinstance(value, TracedGenerator):
            vars(self).update(_default_generator=value)
        else:
            super().__setattr__(name, value)

    def rvs(self, *arguments: object, **options: object) -> object:
        parameters = {key: value for key, value in self._options.items() if key != "allow_singular"}
        options = dict(zip(("size", "random_state"), arguments, strict=False), **options)
        if options.get("random_state") is None:
            options["random_state"] = self._default_generator
        return self._family.rvs(*self._arguments, **parameters, **options)


def _get_family_name(family: Family) -> str:
    return "scipy.stats." + type(family).__name__.removesuffix("_gen")
