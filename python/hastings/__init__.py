"""Decides whether a Metropolis-Hastings sampler is correct."""

try:
    from hastings import _core  # noqa: F401
except ImportError as error:
    # The dynamic loader's message is "libz3.so.4: cannot open shared object file: ...".
    if "cannot open shared object file" in error.msg:
        error.add_note(f"Hastings needs this shared library (on Debian: {error.msg.partition('.so')[0]}-dev).")
    raise

from hastings._core import InputError, UndecidableError, Verdict, Witness
from hastings._tracing.generators import ReplayGenerator
from hastings.amounts import Approximation
from hastings.checks import CheckOptions, check_detailed_balance, check_hastings_ratio, check_invariance
from hastings.kernels import (
    Kernel,
    asymptotic_variance,
    hastings_kernel,
    is_invariant,
    is_reversible,
    spectral_gap,
    stationary_law,
)
from hastings.measures import (
    Density,
    JointMeasure,
    Measure,
    candidate_parts,
    decompose,
    dirac,
    discrete,
    discrete_joint,
    find_reference,
    first_marginal,
    is_absolutely_continuous,
    is_candidate,
    is_symmetric,
    lebesgue,
    on_diagonal,
    product,
    radon_nikodym,
    reference_exists,
    second_marginal,
    split_diagonal,
    total_variation,
    transpose,
    uniform,
    with_density,
)
from hastings.models import Analysis, Model, Report, Samples, parse_model, read_model
from hastings.spaces import IntegerSpace, OrderedSpace, RealSpace, SimplexSpace, UnionSpace
from hastings.targets import Parameter, Target, UnknownFunction

__all__ = [
    "Analysis",
    "Approximation",
    "CheckOptions",
    "Density",
    "InputError",
    "IntegerSpace",
    "JointMeasure",
    "Kernel",
    "Measure",
    "Model",
    "OrderedSpace",
    "Parameter",
    "RealSpace",
    "ReplayGenerator",
    "Report",
    "Samples",
    "SimplexSpace",
    "Target",
    "UndecidableError",
    "UnionSpace",
    "UnknownFunction",
    "Verdict",
    "Witness",
    "asymptotic_variance",
    "candidate_parts",
    "check_detailed_balance",
    "check_hastings_ratio",
    "check_invariance",
    "decompose",
    "dirac",
    "discrete",
    "discrete_joint",
    "find_reference",
    "first_marginal",
    "hastings_kernel",
    "is_absolutely_continuous",
    "is_candidate",
    "is_invariant",
    "is_reversible",
    "is_symmetric",
    "lebesgue",
    "on_diagonal",
    "parse_model",
    "product",
    "radon_nikodym",
    "read_model",
    "reference_exists",
    "second_marginal",
    "spectral_gap",
    "split_diagonal",
    "stationary_law",
    "total_variation",
    "transpose",
    "uniform",
    "with_density",
]
