import os
import subprocess
import sys

import hastings

TESTS = """
from hastings import is_reversible

def test_call():
    unrelated = is_reversible([[0, 1], [1, 0]], [1, 7])
    assert is_reversible([[0, 1], [1, 0]], [2, 1])

def test_variable():
    verdict = is_reversible([[0, 1], [1, 0]], [3, 1])
    assert verdict
"""


def test_failed_assertion_shows_the_whole_explanation(tmp_path):
    (tmp_path / "test_example.py").write_text(TESTS)
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", "pytest", "-p", "hastings._pytest_plugin"]
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False).stdout
    lines = [line.removeprefix("E").strip() for line in output.splitlines()]
    for target, is_shown in [([2, 1], True), ([3, 1], True), ([1, 7], False)]:
        explanation = repr(hastings.is_reversible([[0, 1], [1, 0]], target))
        assert all(line.strip() in lines for line in explanation.splitlines()) == is_shown
