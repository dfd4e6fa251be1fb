"""The committed type stub matches the extension module."""

import subprocess
import sys
from pathlib import Path

import hastings


def test_stub_equals_stubgen_output(tmp_path):
    package_directory = Path(hastings.__file__).parent
    generated_stub = tmp_path / "_core.pyi"
    options = ["--include-private", "--module", "hastings._core", "--output-file", generated_stub]
    options += ["--pattern-file", package_directory.parent / "stub_patterns.txt"]
    subprocess.run([sys.executable, "-m", "nanobind.stubgen", *options], cwd=package_directory.parent, check=True)
    assert (package_directory / "_core.pyi").read_text() == generated_stub.read_text(), "run `./run stub`"
