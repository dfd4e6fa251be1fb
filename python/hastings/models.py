"""Model files, and their checks, analyses, samples and audits."""

import csv
import io
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hastings import _core
from hastings._core import Verdict
from hastings._display import DisplayedValue
from hastings._matrices import VectorLike, read_array
from hastings._validation import (
    FilePath,
    Number,
    format_formula,
    make_argument_error,
    prefix_errors,
    read_count,
    read_path,
    read_text,
    read_texts,
    read_tolerance,
    validate_type,
)
from hastings.amounts import Amount, convert_amount
from hastings.measures import Measure, wrap_measure

State: TypeAlias = str | Mapping[str, Number]
_STATISTIC_NAMES = ("lp", "acceptance_rate")


class Report(DisplayedValue):
    """The verdicts of several checks. It is true only if every required check holds; its repr is the explanation."""

    outcome: Literal["holds", "fails", "undecided"]
    """The most severe outcome of the required checks."""
    verdicts: dict[str, Verdict]
    """The verdict of each check that applies, by name."""
    warnings: list[str]
    """Diagnostics that do not affect the outcome."""

    def __init__(self, summary: _core.ReportSummary) -> None:
        self.outcome = summary.outcome
        self.verdicts = dict(summary.list_verdicts())
        self.warnings = summary.warnings
        self._text = summary.text

    def __bool__(self) -> bool:
        return self.outcome == "holds"

    def __str__(self) -> str:
        return self._text


class Samples(Report):
    """The draws of a run, as arrays of shape (chain, draw): `arviz.from_dict(posterior=samples.draws)`.

    Its outcome is that of the run's checks, so it is undecided, and false, after `check=False`.
    """

    draws: dict[str, NDArray[np.float64 | np.int64]]
    """The values of each coordinate. A label is its index in the declared list."""
    sample_stats: dict[str, NDArray[np.float64]]
    """The log density "lp" and the acceptance probability "acceptance_rate", under ArviZ's names."""

    def __init__(
        self, summary: _core.ReportSummary, coordinates: _core.Coordinates, table: NDArray[np.float64]
    ) -> None:
        super().__init__(summary)
        if not self.verdicts:
            self.outcome = "undecided"
        self.sample_stats = dict(zip(_STATISTIC_NAMES, table, strict=False))
        self.draws = {
            name: column.astype(np.int64) if index in coordinates.finite_indices else column
            for index, (name, column) in enumerate(zip(coordinates.names, table[len(_STATISTIC_NAMES) :], strict=True))
        }


class Analysis(DisplayedValue):
    """The stationary law of a model's chain, and its rate of convergence."""

    closed_class_count: int
    period: int
    move_rate: Amount
    """The stationary probability of leaving the current state."""
    spectral_gap: Amount | None
    """None unless the chain is reversible."""
    mean: Amount | None
    """The stationary mean of the function. It and the next two are None if no function was given."""
    variance: Amount | None
    asymptotic_variance: Amount | None
    distances: list[Amount]
    """The total variation from the stationary law after 0, 1, ... steps from the start state."""
    warnings: list[str]

    def __init__(self, handle: _core.Analysis) -> None:
        self._handle = handle
        self._summary = handle.make_summary()
        gap, moments = handle.spectral_gap, handle.moments
        self.closed_class_count = handle.closed_class_count
        self.period = handle.period
        self.move_rate = convert_amount(handle.move_rate)
        self.spectral_gap = None if gap is None else convert_amount(gap)
        self.mean = None if moments is None else convert_amount(moments.mean)
        self.variance = None if moments is None else convert_amount(moments.variance)
        self.asymptotic_variance = None if moments is None else convert_amount(moments.asymptotic_variance)
        self.distances = [convert_amount(distance) for distance in handle.distances]
        self.warnings = self._summary.warnings

    @property
    def stationary_law(self) -> Measure:
        """The exact law. Raises UndecidableError if it was computed numerically."""
        return Measure(self._handle.compute_stationary_law())

    def __str__(self) -> str:
        return self._summary.text


class Model(DisplayedValue):
    """A target, a proposal and an acceptance rule. Construct one with `read_model` or `parse_model`."""

    def __init__(self, handle: _core.Model) -> None:
        if not isinstance(handle, _core.Model):
            raise make_argument_error("a Model", "constructed by read_model or parse_model", handle)
        self._handle = handle

    @property
    def target(self) -> Measure | None:
        """The unnormalised target, if the model has one. Raises UndecidableError if it has no exact form."""
        handle = self._handle.target
        return None if handle is None else wrap_measure(handle)

    @property
    def joint(self) -> Measure | None:
        """The JointMeasure whose conditional law is the proposal, if the model has one."""
        handle = self._handle.joint
        return None if handle is None else wrap_measure(handle)

    @prefix_errors("check")
    def check(self, *, require: str | Sequence[str] = (), timeout: float | None = None, full: bool = False) -> Report:
        """Runs every check that applies. `require` names further checks that must hold, such as "irreducible".

        The optional checks, the extent of a failure and the listings get a bounded amount of work, unless `full`.
        After `timeout` seconds, the unfinished checks are undecided.
        """
        timeout_seconds = None if timeout is None else _read_timeout(timeout)
        is_full = validate_type(full, bool, "full")
        return Report(self._handle.run_checks(read_texts(require, "require"), timeout_seconds, is_full))

    @prefix_errors("analyze")
    def analyze(self, function: str | None = None, *, start: State | None = None, steps: int = 0) -> Analysis:
        """Computes the stationary law and the spectral gap.

        `function` is a formula or a condition, whose moments are then computed. `start` is a state, as in "x = 1/4" or
        {"x": 0.25}, from which the distance to stationarity is computed for `steps` steps.
        """
        step_count = read_count(steps, "steps")
        if step_count > 0 and start is None:
            raise make_argument_error("start", f"a state if steps is {step_count}", start)
        formula = None if function is None else read_text(function, "function")
        return Analysis(self._handle.run_analysis(formula, _format_state(start), step_count))

    @prefix_errors("sample")
    def sample(
        self,
        draws: int = 1000,
        *,
        chains: int = 4,
        warmup: int = 0,
        thin: int = 1,
        seed: int = 1,
        start: State | None = None,
        check: bool = True,
    ) -> Samples:
        """Runs chains in parallel, each for `warmup` + `draws` * `thin` steps.

        A chain starts at `start`, or at a draw from the target. If `check`, the model is checked too, and the sampler
        is tested against its exact kernel, if it has one; a model that fails is still sampled.
        """
        draw_count, chain_count = read_count(draws, "draws", 1), read_count(chains, "chains", 1)
        thinning = read_count(thin, "thin", 1, (2**63 - 1) // draw_count)
        warmup_count, seed_value = read_count(warmup, "warmup"), read_count(seed, "seed", 0, 2**64 - 1)
        summary, table = self._handle.run_chains(
            chain_count, draw_count, warmup_count, thinning, seed_value, _format_state(start), bool(check)
        )
        return Samples(summary, self._handle.coordinates, table)

    @prefix_errors("audit")
    def audit(
        self,
        log: FilePath | Mapping[str, VectorLike],
        *,
        tolerance: float = 1e-9,
        check_factor: bool = True,
        partial: bool = False,
    ) -> Report:
        """Tests a sampler's logged proposals against the model's moves.

        `log` is a CSV file, or a mapping or data frame with the same columns: each coordinate, each primed coordinate,
        "log_factor" and optionally "move". `partial` allows a log of only some of the moves.
        """
        is_file = isinstance(log, str | os.PathLike)
        text, file = (None, read_path(log, "log")) if is_file else (_format_log(log), b"log")
        return Report(self._handle.run_audit(text, file, read_tolerance(tolerance), bool(check_factor), bool(partial)))

    def __str__(self) -> str:
        return str(self._handle)


def _format_formulas(values: object, parameter: str) -> dict[str, str]:
    if not isinstance(values, Mapping):
        raise make_argument_error(parameter, "a mapping of names to values", values)
    return {
        read_text(name, f"a key of {parameter}"): format_formula(value, f"{parameter}[{name!r}]")
        for name, value in values.items()
    }


def _read_timeout(timeout: object) -> float:
    """Returns a positive number of seconds."""
    if isinstance(timeout, bool) or not isinstance(timeout, numbers.Real) or not float(timeout) > 0:
        raise make_argument_error("timeout", "a positive number of seconds, or None", timeout)
    return float(timeout)


def _format_state(state: State | None) -> str | None:
    if state is None:
        return None
    if isinstance(state, str):
        return read_text(state, "start")
    return ", ".join(f"{name} = {value}" for name, value in _format_formulas(state, "start").items())


def _format_log(log: object) -> str:
    """Writes columns as CSV, whose reader validates them."""
    if not hasattr(log, "items"):
        raise make_argument_error("log", "a path or a mapping of column names to arrays", log)
    columns = {str(name): read_array(column, 1, f"log[{name!r}]") for name, column in log.items()}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) != 1:
        raise make_argument_error("log", "columns of equal length", lengths)
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(columns)
    for row in zip(*columns.values(), strict=True):
        # The reader would treat a short decimal as rounded.
        writer.writerow(f"{value:.17e}" if isinstance(value, float) else value for value in row)
    return read_text(output.getvalue(), "log")


def _load_model(
    text: str | None, file: bytes, parameters: object, rule: object, exact: bool, tolerance: float
) -> Model:
    formulas = {} if parameters is None else _format_formulas(parameters, "parameters")
    rule_name = "" if rule is None else read_text(rule, "rule")
    return Model(_core.Model.load_file(text, file, formulas, rule_name, bool(exact), read_tolerance(tolerance)))


@prefix_errors("read_model")
def read_model(
    path: FilePath,
    parameters: Mapping[str, Number] | None = None,
    *,
    rule: str | None = None,
    exact: bool = False,
    tolerance: float = 1e-5,
) -> Model:
    """Reads a model file. `parameters` and `rule` override those of the file; `parameters` also sets its symbols.

    `exact` takes the numbers of matrix files as written; otherwise `tolerance` is the coarsest relative rounding with
    which a verdict can hold.
    """
    return _load_model(None, read_path(path, "path"), parameters, rule, exact, tolerance)


@prefix_errors("parse_model")
def parse_model(
    text: str,
    parameters: Mapping[str, Number] | None = None,
    *,
    rule: str | None = None,
    exact: bool = False,
    tolerance: float = 1e-5,
) -> Model:
    """Parses the text of a model, as `read_model` does. Paths in it are relative to the working directory."""
    return _load_model(read_text(text, "text"), b"model.toml", parameters, rule, exact, tolerance)
