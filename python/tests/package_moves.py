"""Adapters from `(state, rng)` to the unmodified moves of other packages, for the tests and for the benchmark.

Each returns a check with its step and its target bound, which takes only options.
"""

import contextlib
import io
import tempfile
from functools import partial

import emcee
import numpy as np
import pints
from dynesty import internal_samplers
from emcee.moves import DEMove, DESnookerMove, GaussianMove, KDEMove, MHMove, StretchMove, WalkMove
from PTMCMCSampler import PTMCMCSampler, nutsjump

from hastings import RealSpace, Target, UnknownFunction, check_detailed_balance, check_hastings_ratio, check_invariance

PLANE = Target(RealSpace(2))
VARIANCES = np.array([1.0, 4.0])
COVARIANCE = np.array([[1.0, 0.5], [0.5, 1.25]])
WALKER_LOG_DENSITY = UnknownFunction("walker_log_density")


def compute_normal_log_density(x):
    """The density of a walker for an ensemble move that needs the statistical tests, and so exact draws."""
    return -x @ x / 2


def make_ensemble_target(walker_count, log_density):
    return Target(RealSpace((walker_count, 2)), lambda walkers: sum(map(log_density, walkers)))


def adapt_emcee_proposal(move, complement_size):
    """The proposal for one walker, given the complementary ensemble."""
    move.setup(np.zeros((1, 2)))

    def propose_state(walkers, rng):
        proposed, log_ratios = move.get_proposal(walkers[:1], np.split(walkers[1:], move.nsplits - 1), rng)
        return np.concatenate([proposed, walkers[1:]]), log_ratios[0]

    return partial(check_hastings_ratio, propose_state, RealSpace((1 + complement_size, 2)))


def adapt_emcee_step(move, check=check_detailed_balance, walker_count=1, step_count=1, log_density=WALKER_LOG_DENSITY):
    """The step is `step_count` calls of the `propose` method of `move`, which includes the accept/reject decision."""

    def compute_log_densities(walkers):
        return np.array([log_density(x) for x in walkers]), None

    def run_step(walkers, rng):
        model = emcee.model.Model(None, compute_log_densities, map, rng)
        state = emcee.State(walkers, log_prob=compute_log_densities(walkers)[0])
        for _ in range(step_count):
            state, _ = move.propose(model, state)
        return state.coords

    return partial(check, run_step, make_ensemble_target(walker_count, log_density))


def propose_autoregression(walkers, rng):
    """A proposal function for MHMove that is reversible for the standard normal law."""
    proposed = walkers / 2 + np.sqrt(0.75) * rng.randn(*walkers.shape)
    return proposed, np.sum(proposed**2 - walkers**2, axis=1) / 2


def run_pints_iteration(sampler, evaluate_points):
    """The first reply initialises `sampler`. A reply of None means that the iteration needs another evaluation."""
    sampler.tell(evaluate_points(sampler.ask()))
    while (reply := sampler.tell(evaluate_points(sampler.ask()))) is None:
        pass
    return reply[0]


def adapt_pints_chain(sampler_class, configure_sampler=lambda sampler: None):
    """The step is the first iteration of a new sampler, which precedes any adaptation."""

    def run_step(x, _):
        sampler = sampler_class(x, VARIANCES)
        configure_sampler(sampler)
        if sampler.needs_sensitivities():
            return run_pints_iteration(sampler, lambda y: (PLANE.log_density(y), PLANE.gradient(y)))
        return run_pints_iteration(sampler, PLANE.log_density)

    return partial(check_detailed_balance, run_step, PLANE)


def adapt_pints_ensemble(sampler_class, check, log_density, configure_sampler=lambda sampler: None):
    def run_step(chains, _):
        sampler = sampler_class(len(chains), chains, VARIANCES)
        configure_sampler(sampler)
        return run_pints_iteration(sampler, lambda points: [log_density(x) for x in points])

    return partial(check, run_step, make_ensemble_target(3, log_density))


def adapt_ptmcmc_jump(method_name):
    """The covariance and the history for differential evolution are fixed."""
    with tempfile.TemporaryDirectory() as directory:
        sampler = PTMCMCSampler.PTSampler(2, None, None, COVARIANCE.copy(), outDir=directory)
        sampler.initialize(1, burn=3)
    sampler._DEbuffer[:] = [[0, 0], [1, 0.5], [-0.25, 2]]
    return partial(check_hastings_ratio, lambda x, _: getattr(sampler, method_name)(x, 1, 1.0), PLANE)


def adapt_ptmcmc_gradient_jump(jump_class, **options):
    """The target is the likelihood, under a flat prior."""
    with contextlib.redirect_stdout(io.StringIO()):
        jump = jump_class(
            lambda x: (PLANE.log_density(x), PLANE.gradient(x)), lambda x: (0, 0), np.diag(VARIANCES), **options
        )
    return partial(check_hastings_ratio, lambda x, _: jump(x, 1, 1.0), PLANE, output_only=["iter"])


def compute_saddle_log_likelihood(u):
    return (u[0] - 0.5) ** 2 - (u[1] - 0.5) ** 2


# Nested sampling needs the uniform law where the likelihood exceeds a threshold. This region has two components.
LOG_LIKELIHOOD_THRESHOLD = 1 / 64
CONSTRAINED_PRIOR = Target(
    RealSpace(2, lower=0, upper=1),
    lambda u: 0 if compute_saddle_log_likelihood(u) > LOG_LIKELIHOOD_THRESHOLD else -np.inf,
)


def adapt_dynesty_walk(periodic_indices):
    def run_step(u, rng):
        options = {"walks": 1, "periodic": periodic_indices}
        return internal_samplers.generic_random_walk(
            u, LOG_LIKELIHOOD_THRESHOLD, COVARIANCE, 0.25, np.copy, compute_saddle_log_likelihood, rng, options
        ).u

    return partial(check_detailed_balance, run_step, CONSTRAINED_PRIOR)


def adapt_dynesty_slice(uses_doubling):
    def run_step(u, rng):
        direction = np.array([0.25, 0.125])
        return internal_samplers.generic_slice_step(
            u, direction, None, LOG_LIKELIHOOD_THRESHOLD, compute_saddle_log_likelihood, np.copy, uses_doubling, [], rng
        )[0]

    return partial(check_detailed_balance, run_step, CONSTRAINED_PRIOR)


PACKAGE_CHECKS = {
    "emcee": {
        "`StretchMove`": adapt_emcee_proposal(StretchMove(), 2),
        "`WalkMove`": adapt_emcee_proposal(WalkMove(), 3),
        "`KDEMove`": adapt_emcee_proposal(KDEMove(), 4),
        "`DEMove`": adapt_emcee_proposal(DEMove(), 2),
        "`DESnookerMove`": adapt_emcee_proposal(DESnookerMove(), 3),
        "`MHMove`, autoregressive proposal": adapt_emcee_step(MHMove(propose_autoregression)),
        "`GaussianMove`, scalar": adapt_emcee_step(GaussianMove(0.25)),
        "`GaussianMove`, diagonal": adapt_emcee_step(GaussianMove(VARIANCES)),
        "`GaussianMove`, matrix": adapt_emcee_step(GaussianMove(COVARIANCE)),
        "`GaussianMove`, random mode with a factor": adapt_emcee_step(GaussianMove(VARIANCES, "random", factor=2)),
        "`GaussianMove`, sequential mode": adapt_emcee_step(
            GaussianMove(VARIANCES, "sequential"), check_invariance, step_count=2
        ),
        "`GaussianMove`, diagonal, 2 walkers": adapt_emcee_step(
            GaussianMove(VARIANCES), check_invariance, walker_count=2
        ),
        "`GaussianMove`, matrix, 2 walkers": adapt_emcee_step(
            GaussianMove(COVARIANCE), check_invariance, walker_count=2, log_density=compute_normal_log_density
        ),
    },
    "pints": {
        "`MetropolisRandomWalkMCMC`": adapt_pints_chain(pints.MetropolisRandomWalkMCMC),
        "`HaarioBardenetACMC`": adapt_pints_chain(pints.HaarioBardenetACMC),
        "`DramACMC`, default scales": adapt_pints_chain(pints.DramACMC),
        "`DramACMC`, scales 4 and 4": adapt_pints_chain(
            pints.DramACMC, lambda sampler: sampler.set_sigma_scale([4, 4])
        ),
        "`MALAMCMC`": adapt_pints_chain(pints.MALAMCMC),
        "`HamiltonianMCMC`, 3 leapfrog steps": adapt_pints_chain(
            pints.HamiltonianMCMC, lambda sampler: sampler.set_leapfrog_steps(3)
        ),
        "`EmceeHammerMCMC`, 3 chains": adapt_pints_ensemble(
            pints.EmceeHammerMCMC, check_detailed_balance, WALKER_LOG_DENSITY
        ),
        # Relative scaling would make the noise depend on the initial state.
        "`DifferentialEvolutionMCMC`, 3 chains": adapt_pints_ensemble(
            pints.DifferentialEvolutionMCMC,
            check_invariance,
            compute_normal_log_density,
            lambda sampler: sampler.set_relative_scaling(False),
        ),
    },
    "PTMCMCSampler": {
        "`covarianceJumpProposalSCAM`": adapt_ptmcmc_jump("covarianceJumpProposalSCAM"),
        "`covarianceJumpProposalAM`": adapt_ptmcmc_jump("covarianceJumpProposalAM"),
        "`DEJump`": adapt_ptmcmc_jump("DEJump"),
        "`MALAJump`": adapt_ptmcmc_gradient_jump(nutsjump.MALAJump),
        "`HMCJump`": adapt_ptmcmc_gradient_jump(nutsjump.HMCJump, nminsteps=2, nmaxsteps=4),
    },
    "dynesty": {
        "`generic_random_walk`": adapt_dynesty_walk(None),
        "`generic_random_walk`, periodic": adapt_dynesty_walk([0]),
        "`generic_slice_step`, stepping out": adapt_dynesty_slice(uses_doubling=False),
        "`generic_slice_step`, doubling": adapt_dynesty_slice(uses_doubling=True),
    },
}
