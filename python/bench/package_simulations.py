"""Confirms each reported defect with the package's own sampler. This file does not use Hastings.

The target is a standard normal law, so the mean of x^2 over coordinates and iterations should be 1. Each run starts
from exact draws, and the standard error comes from independent runs.
"""

import contextlib
import io
import tempfile
from collections.abc import Callable
from functools import partial

import emcee
import numpy as np
import pints
from emcee.moves import DEMove, DESnookerMove, GaussianMove, Move, StretchMove
from numpy.typing import NDArray
from PTMCMCSampler.PTMCMCSampler import PTSampler

Array = NDArray[np.float64]

RUN_COUNT = 20


def compute_log_density(x: Array) -> float:
    """Returns the log density of the standard normal law, up to a constant."""
    return -float(x @ x) / 2


class NormalLogPdf(pints.LogPDF):  # type: ignore[misc]
    """The standard normal law on the line, for PINTS."""

    __call__ = staticmethod(compute_log_density)

    def n_parameters(self) -> int:
        """Returns the dimension."""
        return 1


def sample_emcee(*moves: Move) -> Array:
    """Runs 8 walkers in 2 dimensions, with an equal mixture of `moves`."""
    # The sampler copies the state of numpy.random, so these draws must precede its construction.
    starts = np.random.standard_normal((8, 2))
    sampler = emcee.EnsembleSampler(*starts.shape, compute_log_density, moves=moves)
    sampler.run_mcmc(starts, 1500)
    return np.asarray(sampler.get_chain())


def make_pints_controller(method: type, chain_count: int, iteration_count: int) -> pints.MCMCController:
    """Set up chains on the line. The first of their iterations returns the initial states."""
    starts = np.random.standard_normal((chain_count, 1))
    controller = pints.MCMCController(NormalLogPdf(), chain_count, starts, sigma0=[1.0], method=method)
    controller.set_log_to_screen(False)
    controller.set_max_iterations(iteration_count)
    return controller


def sample_pints_ensemble(method: type, chain_count: int) -> Array:
    """Runs interacting chains with the default settings."""
    return np.asarray(make_pints_controller(method, chain_count, 3000).run())


def sample_pints_first_iteration(method: type, scales: list[float] | None = None) -> Array:
    """Runs independent chains for one iteration, which precedes any adaptation. `scales` are those of DRAM."""
    controller = make_pints_controller(method, 4000, 2)
    if scales:
        for sampler in controller.samplers():
            sampler.set_sigma_scale(scales)
    return np.asarray(controller.run()[:, 1])


def sample_ptmcmc(jump_name: str) -> Array:
    """Runs one chain in 2 dimensions, with only the named jump and no adaptation."""
    iteration_count = 5000
    weights = {f"{name}weight": int(name == jump_name) for name in ("SCAM", "AM", "DE", "NUTS", "MALA", "HMC")}
    with tempfile.TemporaryDirectory() as directory, contextlib.redirect_stdout(io.StringIO()):
        sampler = PTSampler(
            2,
            compute_log_density,
            lambda _: 0.0,
            np.eye(2),
            logl_grad=lambda x: (compute_log_density(x), -x),
            logp_grad=lambda x: (0.0, np.zeros_like(x)),
            outDir=directory,
            seed=np.random.randint(2**31),
        )
        sampler.sample(np.random.standard_normal(2), iteration_count, covUpdate=iteration_count, thin=1, **weights)
        return np.loadtxt(f"{directory}/chain_1.txt", usecols=(0, 1))


SIMULATIONS: dict[str, Callable[[], Array]] = {
    "emcee `DESnookerMove`": partial(sample_emcee, DESnookerMove()),
    "control: `DEMove`": partial(sample_emcee, DEMove()),
    "emcee `GaussianMove(np.eye(2))` and `StretchMove`": partial(sample_emcee, GaussianMove(np.eye(2)), StretchMove()),
    "control: `GaussianMove(np.ones(2))` and `StretchMove`": partial(
        sample_emcee, GaussianMove(np.ones(2)), StretchMove()
    ),
    "PINTS `DifferentialEvolutionMCMC`, 3 chains": partial(sample_pints_ensemble, pints.DifferentialEvolutionMCMC, 3),
    "the same with 10 chains": partial(sample_pints_ensemble, pints.DifferentialEvolutionMCMC, 10),
    "control: `EmceeHammerMCMC`, 3 chains": partial(sample_pints_ensemble, pints.EmceeHammerMCMC, 3),
    "PINTS `DramACMC`, scales 4 and 4, one iteration": partial(sample_pints_first_iteration, pints.DramACMC, [4, 4]),
    "the same with the default scales": partial(sample_pints_first_iteration, pints.DramACMC),
    "control: `HaarioBardenetACMC`, one iteration": partial(sample_pints_first_iteration, pints.HaarioBardenetACMC),
    "PTMCMCSampler `HMCJump`": partial(sample_ptmcmc, "HMC"),
    "PTMCMCSampler `MALAJump`": partial(sample_ptmcmc, "MALA"),
    "control: `covarianceJumpProposalAM`": partial(sample_ptmcmc, "AM"),
}


def estimate_second_moment(sample_chain: Callable[[], Array]) -> tuple[float, float]:
    """Returns the estimate and its standard error."""
    moments = []
    for seed in range(RUN_COUNT):
        np.random.seed(seed)
        moments.append(np.mean(sample_chain() ** 2))
    return float(np.mean(moments)), float(np.std(moments, ddof=1) / np.sqrt(RUN_COUNT))
