"""The unmodified moves of other packages. python/bench/package_simulations.py confirms each failure independently."""

import pytest
from moves import CERTIFIED
from package_moves import PACKAGE_CHECKS


@pytest.mark.parametrize(
    ("package", "move"),
    [
        ("emcee", "`StretchMove`"),
        ("emcee", "`DEMove`"),
        ("emcee", "`GaussianMove`, matrix"),
        ("emcee", "`GaussianMove`, sequential mode"),
        ("emcee", "`GaussianMove`, diagonal, 2 walkers"),
        ("pints", "`MALAMCMC`"),
        ("pints", "`HamiltonianMCMC`, 3 leapfrog steps"),
        ("pints", "`EmceeHammerMCMC`, 3 chains"),
        ("PTMCMCSampler", "`covarianceJumpProposalSCAM`"),
    ],
)
def test_correct_move_is_proved(package, move):
    verdict = PACKAGE_CHECKS[package][move]()
    assert (verdict.outcome, verdict.evidence) == ("holds", "exact"), verdict


def test_emcee_snooker_has_no_reverse_move():
    """emcee 3.1.6 divides the direction by the square root of its norm."""
    verdict = PACKAGE_CHECKS["emcee"]["`DESnookerMove`"]()
    assert (verdict.outcome, verdict.evidence) == ("fails", "exact"), verdict
    assert verdict.expected == -float("inf")


def test_ptmcmc_langevin_ratio_omits_division_by_variance():
    """The proposal's variance is 2.4^2 / dimension."""
    verdict = PACKAGE_CHECKS["PTMCMCSampler"]["`MALAJump`"]()
    assert verdict.outcome == "fails", verdict
    assert verdict.evidence in CERTIFIED
    assert verdict.actual / verdict.expected == pytest.approx(2.4**2 / 2)
