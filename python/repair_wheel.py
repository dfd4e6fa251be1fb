"""Makes a manylinux wheel: bundles the shared libraries with auditwheel, and adds the licences of all third-party code.

The licences come from the Debian packages that installed the libraries.
"""

import argparse
import hashlib
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

COMMON_LICENSE_DIRECTORY = Path("/usr/share/common-licenses")

# The SPDX identifier of the library in each Debian source package. A bundled library that is absent here is an error.
# Of GMP's two alternative licences this uses the LGPL.
LICENSE_IDENTIFIERS = {
    "eigen3": "MPL-2.0",
    "flint": "LGPL-2.1-or-later",
    "flint-arb": "LGPL-2.1-or-later",
    "fmtlib": "MIT",
    "gf2x": "GPL-2.0-or-later",
    "gmp": "LGPL-3.0-or-later",
    "libcsv": "LGPL-2.1-or-later",
    "mpfr4": "LGPL-3.0-or-later",
    "nlohmann-json3": "MIT",
    "ntl": "LGPL-2.1-or-later",
    "tomlplusplus": "MIT",
    "z3": "MIT",
}
FLINT_3_LICENSE_IDENTIFIER = "LGPL-3.0-or-later"

# The common licences that an identifier needs. Some copyright files omit the reference. LGPL-3 extends GPL-3.
COMMON_LICENSE_NAMES = {
    "GPL-2.0-or-later": ["GPL-2"],
    "LGPL-2.1-or-later": ["LGPL-2.1"],
    "LGPL-3.0-or-later": ["LGPL-3", "GPL-3"],
}

# Boost's licence sets no condition on object code.
HEADER_ONLY_PACKAGES = ["libeigen3-dev", "nlohmann-json3-dev"]

NOTICE_HEADER = """\
Hastings' own code is under the MIT licence in LICENSE. This wheel also contains the third-party code listed below.
The directory of each entry has its copyright notice, and common-licenses/ has the licences that those refer to.

If an entry is under the GPL, then so is the distribution of this wheel as a whole. Whoever distributes the wheel must
also provide the source code of the entries under the GPL, LGPL or MPL: `apt-get source PACKAGE=VERSION` downloads it.
auditwheel has changed only the names and search paths of the shared libraries.

"""


@dataclass(frozen=True)
class Component:
    """Third-party code in the wheel."""

    name: str
    origin: str
    license_identifier: str
    copyright_text: str


def run_command(*arguments: str | Path) -> str:
    """Returns the standard output of a command. Its PATH includes this environment's scripts, for patchelf."""
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    return subprocess.check_output(arguments, env=os.environ | {"PATH": search_path}, text=True)


def find_debian_package(library: Path) -> str:
    """Returns the package that installed the original of `library`, whose name auditwheel extended by a hash."""
    prefix, digest, suffix = re.split(r"-([0-9a-f]{8})(?=\.so)", library.name)
    for line in run_command("dpkg-query", "--search", f"*/{prefix}{suffix}").splitlines():
        package, path = line.split(": ")
        if hashlib.sha256(Path(path).read_bytes()).hexdigest().startswith(digest):
            return package
    raise LookupError(f"find_debian_package: library {library.name} differs from the file that Debian installed")


def read_debian_component(name: str, package: str) -> Component:
    """Returns the component `name`, which the Debian binary package `package` installed."""
    fields = run_command("dpkg-query", "--show", "--showformat=${Package} ${source:Package} ${source:Version}", package)
    binary_package, source_package, version = fields.split()
    if source_package not in LICENSE_IDENTIFIERS:
        raise LookupError(
            f"read_debian_component: add {source_package!r}, the source of {name}, to LICENSE_IDENTIFIERS"
        )
    is_flint_3 = source_package == "flint" and not version.startswith("2.")
    return Component(
        name,
        f"Debian source package {source_package}={version}",
        FLINT_3_LICENSE_IDENTIFIER if is_flint_3 else LICENSE_IDENTIFIERS[source_package],
        Path("/usr/share/doc", binary_package, "copyright").read_text(encoding="utf-8"),
    )


def read_nanobind_components() -> list[Component]:
    """Returns nanobind and its hash table, which are linked statically."""
    nanobind = importlib.metadata.distribution("nanobind")
    texts = {
        file.name: file.read_text(encoding="utf-8")
        for file in nanobind.files or []
        if file.name in {"LICENSE", "robin_map.h"}
    }
    return [
        Component("nanobind", "Python package nanobind", "BSD-3-Clause", texts["LICENSE"]),
        Component("robin-map", "Python package nanobind", "MIT", "".join(texts["robin_map.h"].partition("*/\n")[:2])),
    ]


def list_components(wheel_directory: Path) -> list[Component]:
    """Returns the shared libraries in an unpacked wheel, and the code that is compiled into its extension module."""
    libraries = sorted((wheel_directory / "hastings.libs").iterdir())
    return [
        *(read_debian_component(library.name, find_debian_package(library)) for library in libraries),
        *(read_debian_component(package, package) for package in HEADER_ONLY_PACKAGES),
        *read_nanobind_components(),
    ]


def collect_license_texts(components: list[Component]) -> dict[str, str]:
    """Returns the text of each licence file, by its path in the wheel's licence directory."""
    texts = {"NOTICE": NOTICE_HEADER}
    for component in components:
        texts["NOTICE"] += f"{component.name}: {component.license_identifier}, from {component.origin}\n"
        texts[f"{component.name}/copyright"] = component.copyright_text
        referenced_names = re.findall(r"common-licenses/([\w.-]*\w)", component.copyright_text)
        for name in [*referenced_names, *COMMON_LICENSE_NAMES.get(component.license_identifier, [])]:
            texts[f"common-licenses/{name}"] = (COMMON_LICENSE_DIRECTORY / name).read_text(encoding="utf-8")
    return texts


def add_licenses(wheel_directory: Path) -> None:
    """Writes the licence files into an unpacked wheel, and declares them in its metadata."""
    (metadata_file,) = wheel_directory.glob("*.dist-info/METADATA")
    components = list_components(wheel_directory)
    texts = collect_license_texts(components)
    for relative_path, text in texts.items():
        license_file = metadata_file.parent / "licenses" / relative_path
        license_file.parent.mkdir(exist_ok=True)
        license_file.write_text(text, encoding="utf-8")

    def extend_license_fields(expression_field: re.Match[str]) -> str:
        identifiers = {expression_field[1], *(component.license_identifier for component in components)}
        file_fields = "".join(f"\nLicense-File: {relative_path}" for relative_path in sorted(texts))
        return f"License-Expression: {' AND '.join(sorted(identifiers))}{file_fields}"

    metadata = metadata_file.read_text(encoding="utf-8")
    metadata = re.sub(r"(?m)^License-Expression: (.*)$", extend_license_fields, metadata, count=1)
    metadata_file.write_text(metadata, encoding="utf-8")


def repair_wheel(wheel: Path, output_directory: Path) -> None:
    """Writes the manylinux version of `wheel` to `output_directory`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work_directory:
        run_command(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", work_directory, wheel)
        (repaired_wheel,) = Path(work_directory).glob("*.whl")
        wheel_directory = Path(work_directory, "unpacked")
        shutil.unpack_archive(repaired_wheel, wheel_directory, "zip")
        add_licenses(wheel_directory)
        print(
            run_command(sys.executable, "-m", "wheel", "pack", "--dest-dir", output_directory, wheel_directory), end=""
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("output_directory", type=Path)
    repair_wheel(**vars(parser.parse_args()))
