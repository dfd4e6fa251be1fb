"""Standard moves, written with NumPy, reach the evidence that their C++ versions do."""

import numpy as np
import pytest
from moves import MOVES

from hastings import RealSpace, Target, check_detailed_balance


@pytest.mark.parametrize("name", MOVES)
def test_correct_variants_hold(name):
    move = MOVES[name]
    for variant in move.correct_variants:
        verdict = move.check_variant(variant, draw_count=8_000)
        assert verdict, verdict
        assert verdict.evidence in move.holds_evidence, verdict


@pytest.mark.parametrize("name", [name for name, move in MOVES.items() if move.faulty_variants])
def test_faulty_variants_fail(name):
    move = MOVES[name]
    for variant in move.faulty_variants:
        verdict = move.check_variant(variant)
        assert not verdict, verdict
        assert verdict.outcome == "fails", verdict
        assert verdict.evidence in move.fails_evidence, verdict


@pytest.mark.parametrize("jitter", [1e-6, 1e-10])
def test_rounding_of_ill_conditioned_inverse_is_not_refuted(jitter):
    times = np.linspace(0, 1, 4)
    covariance = np.exp(-((times[:, None] - times) ** 2) / 50) + jitter * np.eye(4)
    factor, precision = np.linalg.cholesky(covariance), np.linalg.inv(covariance)
    target = Target(RealSpace(4), lambda x: -x @ precision @ x / 2)
    verdict = check_detailed_balance(lambda x, rng: 0.6 * x + 0.8 * factor @ rng.normal(size=4), target, draw_count=1)
    assert verdict.outcome != "fails", verdict
