"""Assertions on the outcome and the evidence of a verdict."""

import inspect


def assert_proved(verdict):
    assert (verdict.outcome, verdict.evidence) == ("holds", "exact"), verdict


def assert_refuted(verdict):
    assert verdict.outcome == "fails", verdict
    assert verdict.evidence != "statistical", verdict


def assert_no_proof(verdict, reason, function=None):
    """The `no proof` line has `reason`, and names the line of `function` that ends with `# prevents a proof`."""
    assert verdict.evidence == "statistical", verdict
    explanation = repr(verdict).splitlines()[1]
    assert reason in explanation, verdict
    if function is not None:
        lines, first_line = inspect.getsourcelines(function)
        (offset,) = (index for index, line in enumerate(lines) if line.endswith("# prevents a proof\n"))
        assert f"{inspect.getmodulename(inspect.getfile(function))}.py:{first_line + offset}:" in explanation, verdict
