import numpy as np
import pytest

from hastings import InputError, UndecidableError, parse_model

# The target is Gamma(3, 1), and the correct factor is x'/x.
LOG_NORMAL_WALK = """
symbols = { s = "s > 0" }
target = [{ on = "x > 0", log_density = "2*log(x) - x" }]
move = [{ draw = { z = "normal(0, s)" }, to = "x' = x*exp(z)", log_factor = "LOG_FACTOR" }]
"""
CORRECT_WALK = LOG_NORMAL_WALK.replace("LOG_FACTOR", "z")


def test_check_covers_every_symbol_value_and_shows_the_factor():
    assert parse_model(CORRECT_WALK).check().verdicts["factor"].evidence == "exact"
    report = parse_model(LOG_NORMAL_WALK.replace("LOG_FACTOR", "0")).check()
    assert report.outcome == "fails"
    assert "x'/x  on x > 0, x' > 0" in str(report)


def test_sample_and_analyze_require_symbol_values():
    model = parse_model(CORRECT_WALK)
    for run in (model.sample, model.analyze):
        with pytest.raises(InputError, match="needs a value for each symbol, as in parameters: s=1"):
            run()
    with pytest.raises(InputError, match="parameters gives -1"):
        parse_model(CORRECT_WALK, {"s": -1})


def test_sample_and_analyze_have_the_moments_of_the_target():
    model = parse_model(CORRECT_WALK, {"s": 1})
    assert model.sample(20_000).draws["x"].mean() == pytest.approx(3, abs=0.1)
    analysis = model.analyze("log(x)")
    # The digamma function at 3.
    assert analysis.mean == pytest.approx(1.5 - np.euler_gamma, abs=1e-3)
    with pytest.raises(UndecidableError):
        _ = analysis.stationary_law


def test_audit_detects_a_missing_jacobian():
    model = parse_model(CORRECT_WALK, {"s": 1})
    rng = np.random.default_rng(1)
    current, increments = rng.gamma(3, size=500), rng.normal(size=500)
    log = {"x": current, "x'": current * np.exp(increments)}
    assert model.audit({**log, "log_factor": increments})
    assert model.audit({**log, "log_factor": np.zeros(500)}).outcome == "fails"


def test_model_shows_its_formulas_and_has_no_exact_target():
    model = parse_model(CORRECT_WALK)
    assert "symbol: s in (0, inf)" in repr(model)
    assert "draw: z = normal(0, s)" in repr(model)
    assert model.joint is None
    with pytest.raises(UndecidableError, match="no exact measure"):
        _ = model.target
