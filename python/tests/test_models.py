import _thread
import copy
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import hastings
from hastings import InputError, parse_model

TWO_STATES = """
parameters = { w = 2 }
coordinates = ["sky in {rain, sun}"]
target = [1, "w"]
proposal = [["1/2", "1/2"], ["1/2", "1/2"]]
"""
SCALE_MOVE = """
target = [{ on = "1 < x < 3", density = "x" }]
move = [{ name = "<b>", from = "x > 0", to = "x/2 < x' < 2*x", factor = "FACTOR" }]
"""
CORRECT_MODEL = parse_model(SCALE_MOVE.replace("FACTOR", "x/x'"))


def test_file_is_read_with_parameters_and_relative_paths(tmp_path):
    (tmp_path / "proposal.csv").write_text("0,1\n1,0\n")
    path = tmp_path / "model.toml"
    path.write_text('parameters = { w = 2 }\ntarget = [1, "w"]\nproposal = "proposal.csv"')
    assert hastings.read_model(path, {"w": Fraction(1, 3)}).target.total_mass == Fraction(4, 3)
    assert hastings.read_model(str(path), rule="barker").analyze().move_rate == Fraction(4, 9)


def test_report_has_verdicts_and_escapes_names():
    assert CORRECT_MODEL.check(require="irreducible")
    report = parse_model(SCALE_MOVE.replace("FACTOR", "x'/x")).check()
    assert (bool(report), report.outcome) == (False, "fails")
    assert report.verdicts["factor"].cause == "inverted_factor"
    for value in (report, report.verdicts["factor"]):
        assert "<b>" in repr(value)
        assert "<b>" not in value._repr_html_()


def test_analysis_has_the_closed_forms():
    model = parse_model(TWO_STATES)
    analysis = model.analyze("sky = sun", start={"sky": "rain"}, steps=2)
    assert analysis.stationary_law == model.target / 3
    assert (analysis.mean, analysis.variance) == (Fraction(2, 3), Fraction(2, 9))
    # The second eigenvalue is 1/4.
    assert analysis.spectral_gap == pytest.approx(3 / 4)
    assert analysis.asymptotic_variance == Fraction(2, 9) * Fraction(5, 3)
    assert analysis.distances == [Fraction(2, 3) / 4**step for step in range(3)]


def test_arviz_accepts_the_draws():
    with warnings.catch_warnings(action="ignore"):
        import arviz

    samples = CORRECT_MODEL.sample(2000, chains=3)
    data = arviz.from_dict(posterior=samples.draws, sample_stats=samples.sample_stats)
    assert samples
    assert dict(data.posterior.sizes) == {"chain": 3, "draw": 2000}
    summary = arviz.summary(data, round_to="none").loc["x"]
    assert abs(summary["mean"] - 13 / 6) < 4 * summary["mcse_mean"]
    assert np.ptp(samples.sample_stats["lp"] - np.log(samples.draws["x"])) < 1e-12


def test_warmup_and_thinning_select_from_the_same_chain():
    model = parse_model(TWO_STATES)
    full = model.sample(64, seed=5, start="sky = rain", check=False)
    thinned = model.sample(20, warmup=4, thin=3, seed=5, start="sky = rain", check=False)
    assert full.draws["sky"].dtype == np.int64
    assert full.outcome == "undecided"
    np.testing.assert_array_equal(thinned.draws["sky"], full.draws["sky"][:, 6::3])


def test_sampling_releases_the_gil_and_is_interruptible():
    timer = threading.Timer(0.1, _thread.interrupt_main)
    start_time = time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        CORRECT_MODEL.sample(1, warmup=10**9, check=False)
    assert time.monotonic() - start_time < 5


def start_long_analysis(on_interrupt):
    """Returns a process that has had time to enter an analysis of many minutes, which never polls for signals."""
    script = f"""
import hastings, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
model = hastings.parse_model('''
coordinates = ["k in 0..3000"]
target = [{{ on = "k >= 0", density = "1 + k" }}]
move = [{{ to = "k - 20 <= k' <= k + 20" }}]
''')
try:
    print("started", flush=True)
    model.analyze(start="k = 0", steps=100_000)
except KeyboardInterrupt:
    {on_interrupt}
"""
    process = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "started\n"
    time.sleep(0.3)
    return process


@pytest.mark.parametrize("is_caught", [False, True])
def test_sigint_ends_a_long_analysis_without_a_crash(is_caught):
    with start_long_analysis("print(hastings.dirac(0).total_mass, flush=True)" if is_caught else "raise") as process:
        watchdog = threading.Timer(10, process.kill)
        watchdog.start()
        process.send_signal(signal.SIGINT)
        if is_caught:
            assert process.stdout.readline() == "1\n"
        process.wait()
        watchdog.cancel()
    assert process.returncode == (0 if is_caught else -signal.SIGINT)


def test_other_threads_can_call_the_library():
    with ThreadPoolExecutor(2) as executor:
        assert all(executor.map(hastings.Model.check, [CORRECT_MODEL] * 2))


def test_analysis_from_a_start_state_ignores_later_changes_to_a_matrix_file(tmp_path):
    (tmp_path / "kernel.csv").write_text("1/2,1/2\n1/2,1/2\n")
    (tmp_path / "model.toml").write_text('kernel = "kernel.csv"')
    model = hastings.read_model(tmp_path / "model.toml")
    (tmp_path / "kernel.csv").write_text("3/4,1/4\n1/4,3/4\n")
    assert model.analyze(start="x = 0", steps=1).distances == [Fraction(1, 2), 0]


def test_analysis_from_a_start_state_rejects_a_changed_target_file(tmp_path):
    (tmp_path / "target.csv").write_text("1\n2\n")
    (tmp_path / "model.toml").write_text(
        """coordinates = ["x in 0..1"]\ntarget = "target.csv"\nmove = [{ to = "x' = 1 - x" }]"""
    )
    model = hastings.read_model(tmp_path / "model.toml")
    assert model.analyze(start="x = 0").distances == [Fraction(2, 3)]
    (tmp_path / "target.csv").write_text("2\n1\n")
    with pytest.raises(InputError, match="has changed since the model was read"):
        model.analyze(start="x = 0")


def test_hints_name_parameters_instead_of_options(tmp_path):
    (tmp_path / "kernel.csv").write_text("0.3333,0.6667\n0.3333,0.6667\n")
    (tmp_path / "model.toml").write_text('target = [1, 2]\nkernel = "kernel.csv"')
    report = hastings.read_model(tmp_path / "model.toml").check()
    verdict = report.verdicts["invariant"]
    for text in (repr(report), repr(verdict), verdict.reason, verdict._repr_html_()):
        assert "exact=True" in text
        assert "--" not in text


def test_verdicts_can_be_copied():
    verdicts = copy.deepcopy(CORRECT_MODEL.check().verdicts)
    assert copy.copy(verdicts["factor"]).outcome == "holds"


def test_audit_reads_columns_and_files(tmp_path):
    rng = np.random.default_rng(1)
    current = rng.uniform(1, 3, 500)
    proposed = rng.uniform(current / 2, 2 * current)
    log = {"x": current, "x'": proposed, "log_factor": np.log(current / proposed)}
    assert CORRECT_MODEL.audit(log)
    np.savetxt(tmp_path / "log.csv", np.column_stack(list(log.values())), delimiter=",", header=",".join(log))
    assert CORRECT_MODEL.audit(tmp_path / "log.csv")
    log["log_factor"] *= -1
    assert CORRECT_MODEL.audit(log).verdicts["factor"].cause == "inverted_factor"
    assert CORRECT_MODEL.audit(log, check_factor=False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hastings.read_model("missing\udcff.toml"), "cannot read missing"),
        (lambda: hastings.read_model("a\0b"), "path must be the path of a file"),
        (lambda: parse_model(None), "text must be a str, got None"),
        (lambda: parse_model(TWO_STATES, {"w": None}), r"parameters\['w'\] must be a finite number, got None"),
        (lambda: parse_model(TWO_STATES, {"v": 1}), 'parameters: the model has no parameter "v"'),
        (lambda: parse_model(TWO_STATES, rule="other"), "^parse_model: rule: unknown rule"),
        (lambda: CORRECT_MODEL.audit({"x": [2], "x'": [2.5]}), "check_factor=False"),
        (lambda: CORRECT_MODEL.check(require=3), "require must be"),
        (lambda: CORRECT_MODEL.analyze(steps=2), "start must be a state"),
        (lambda: CORRECT_MODEL.sample(-1), "draws must be an integer from 1 .* got -1"),
        (lambda: CORRECT_MODEL.sample(10**17), "must fit in memory"),
        (lambda: CORRECT_MODEL.sample(start={"x": 5}), "outside the target's support"),
        (lambda: CORRECT_MODEL.audit({"x": [1], "x'": [1, 2]}), "columns of equal length"),
    ],
)
def test_invalid_input_names_the_parameter(call, message):
    with pytest.raises(InputError, match=message):
        call()
