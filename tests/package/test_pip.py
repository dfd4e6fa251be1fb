"""Installs the Python package outside the checkout: from a git repository, and as the repaired wheel of that build."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from packaging.metadata import Metadata

SOURCE_DIRECTORY = Path(__file__).parents[2]


def run_command(*arguments, cwd=None, expected_status=0, **variables):
    """Returns the standard output and error of a command, run with the additional environment `variables`."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    result = subprocess.run(
        arguments, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    assert result.returncode == expected_status, result.stdout
    return result.stdout


def create_virtual_environment(directory):
    """Returns the new environment's interpreter."""
    run_command(sys.executable, "-m", "venv", directory)
    return directory / "bin/python"


def get_library_name(path):
    """Returns `libz3` for both `libz3.so.4` and auditwheel's `libz3-0123abcd.so.4`."""
    return re.sub(r"(-[0-9a-f]{8})?\.so.*", "", Path(path).name)


def list_bundled_libraries(wheel):
    libraries = [path.name for path in zipfile.Path(wheel, "hastings.libs/").iterdir()]
    assert {"libflint", "libgmp"} <= set(map(get_library_name, libraries))
    return libraries


@pytest.fixture(scope="module")
def work_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pip")
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="module")
def git_url(work_directory):
    """The URL of a commit that has the checkout's files, including uncommitted changes."""
    repository = work_directory / "repository"
    run_command("git", "init", repository)
    run_command("git", "--git-dir", repository / ".git", "--work-tree", ".", "add", ".", cwd=SOURCE_DIRECTORY)
    settings = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    run_command("git", *settings, "commit", "-m", "copy", cwd=repository)
    return f"git+{repository.as_uri()}@{run_command('git', 'rev-parse', 'HEAD', cwd=repository).strip()}"


@pytest.fixture(scope="module")
def git_interpreter(work_directory, git_url):
    interpreter = create_virtual_environment(work_directory / "git_environment")
    run_command(interpreter, "-m", "pip", "install", "--cache-dir", work_directory / "cache", git_url)
    return interpreter


@pytest.fixture(scope="module")
def source_wheel(work_directory, git_interpreter):
    """The wheel that pip built for `git_interpreter`. pip caches it because the URL names a commit."""
    (wheel,) = work_directory.glob("cache/wheels/**/hastings-*.whl")
    return wheel


@pytest.fixture(scope="module")
def repaired_wheel(work_directory, source_wheel):
    run_command(sys.executable, SOURCE_DIRECTORY / "python/repair_wheel.py", source_wheel, work_directory / "dist")
    (wheel,) = work_directory.glob("dist/hastings-*manylinux*.whl")
    return wheel


@pytest.fixture(scope="module")
def wheel_interpreter(work_directory, repaired_wheel):
    interpreter = create_virtual_environment(work_directory / "wheel_environment")
    run_command(interpreter, "-m", "pip", "install", repaired_wheel)
    return interpreter


def test_build_error_names_every_missing_package(git_url, tmp_path):
    # CMake searches only below an empty directory.
    options = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")]
    options += [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", f"-DPython_INCLUDE_DIR={tmp_path}"]
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", git_url]
    output = run_command(*command, cwd=tmp_path, expected_status=1, CMAKE_ARGS=" ".join(options))
    expected_packages = {"libboost-dev", "libcsv-dev", "libeigen3-dev", "libflint-arb-dev", "libflint-dev"}
    expected_packages |= {"libfmt-dev", "libgmp-dev", "libtomlplusplus-dev", "libz3-dev", "nlohmann-json3-dev"}
    assert set(re.findall(r"[\w-]+-dev\b", output)) == {*expected_packages, "python3-dev"}, output


@pytest.mark.parametrize("interpreter_fixture", ["git_interpreter", "wheel_interpreter"])
def test_readme_example_runs(interpreter_fixture, request, tmp_path):
    example = re.search(r"(?ms)^```python\n(.*?)^```", (SOURCE_DIRECTORY / "README.md").read_text(encoding="utf-8"))
    assert example, "README.md has no python block"
    (tmp_path / "example.py").write_text(example[1], encoding="utf-8")
    run_command(request.getfixturevalue(interpreter_fixture), "example.py", cwd=tmp_path)


def test_wheel_contains_only_the_package(source_wheel):
    package_directory = SOURCE_DIRECTORY / "python/hastings"
    expected_files = {str(path.relative_to(package_directory.parent)) for path in package_directory.rglob("*.py")}
    expected_files |= {
        f"hastings/_core{sysconfig.get_config_var('EXT_SUFFIX')}",
        "hastings/_core.pyi",
        "hastings/py.typed",
    }
    with zipfile.ZipFile(source_wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected_files


def test_wheel_loads_no_bundled_library_from_the_system(repaired_wheel, wheel_interpreter, tmp_path):
    script = "import hastings._core; print(open('/proc/self/maps').read())"
    loaded_paths = {
        Path(path) for path in re.findall(r"/.*", run_command(wheel_interpreter, "-c", script, cwd=tmp_path))
    }
    for library in list_bundled_libraries(repaired_wheel):
        directories = {path.parent.name for path in loaded_paths if get_library_name(path) == get_library_name(library)}
        assert directories == {"hastings.libs"}, library


def test_wheel_has_the_license_of_each_bundled_library(repaired_wheel):
    (dist_info,) = (path for path in zipfile.Path(repaired_wheel).iterdir() if path.name.endswith(".dist-info"))
    metadata = Metadata.from_email((dist_info / "METADATA").read_bytes())
    texts = {name: (dist_info / "licenses" / name).read_text(encoding="utf-8") for name in metadata.license_files}
    for library in list_bundled_libraries(repaired_wheel):
        assert "Copyright" in texts[f"{library}/copyright"]
        identifier = re.search(rf"(?m)^{re.escape(library)}: (\S+),", texts["NOTICE"])[1]
        assert identifier in metadata.license_expression.split(" AND ")
        if identifier.endswith("-or-later"):
            name = identifier.removesuffix("-or-later").removesuffix(".0")
            assert "GENERAL PUBLIC LICENSE" in texts[f"common-licenses/{name}"]
        else:
            assert "Permission is hereby granted" in texts[f"{library}/copyright"]


def test_import_error_names_the_missing_package(source_wheel, git_interpreter, tmp_path):
    shutil.unpack_archive(source_wheel, tmp_path, "zip")
    (module,) = tmp_path.glob("hastings/_core*.so")
    run_command(Path(sysconfig.get_path("scripts"), "patchelf"), "--add-needed", "libz3.so.0", module)
    assert "libz3-dev" in run_command(git_interpreter, "-c", "import hastings", cwd=tmp_path, expected_status=1)
