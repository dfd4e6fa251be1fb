"""Shows the whole explanation of a verdict in a failed assertion, where pytest abbreviates its repr."""

import re

import pytest

from hastings._core import Verdict
from hastings.models import Report


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> None:
    """Adds each verdict or report that the failed statement evaluated as a note of the AssertionError."""
    if call.excinfo is None or not isinstance(call.excinfo.value, AssertionError):
        return
    entry = call.excinfo.traceback[-1]
    variables = {name: value for name, value in entry.locals.items() if issubclass(type(value), Verdict | Report)}
    if not variables:
        return
    identifiers = re.findall(r"\w+", str(entry.getsource() and entry.statement))
    # pytest stores the intermediate values of an assertion in variables named @py_assert0, @py_assert1, ...
    verdicts = (value for name, value in variables.items() if name.startswith("@py_assert") or name in identifiers)
    for verdict in dict.fromkeys(verdicts):
        call.excinfo.value.add_note(f"\n{verdict!r}")
