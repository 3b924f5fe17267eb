"""Builds the wheel: for pip, as its build backend, and for ./faro build, as a script.

It needs only Python's own library, so the build works without a package index, and gives the same bytes each time.
"""

from __future__ import annotations

import base64
import hashlib
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

_PACKAGES = Path(__file__).resolve().parent
_ROOT = _PACKAGES.parent
_DIST = _ROOT / "target" / "dist"
_JARS = ("faro.jar", "faro-moe.jar")
_BUILD_TOOLS = (
    "The build needs a JDK (17 or newer), Maven, gcc, g++ and the RDMA headers: "
    "sudo apt-get install openjdk-17-jdk-headless maven gcc g++ libibverbs-dev librdmacm-dev"
)

_VERSION = ElementTree.parse(_ROOT / "pom.xml").findtext("{*}properties/{*}revision")

# PySpark must be the cluster's own version, so pip keeps any that Faro supports.
_METADATA = f"""Metadata-Version: 2.1
Name: faro-spark
Version: {_VERSION}
Summary: A faster shuffle and faster joins for Apache Spark, and Mixture-of-Experts models across its executors
License: Apache-2.0
Requires-Python: >=3.9
Requires-Dist: numpy
Requires-Dist: py4j
Requires-Dist: pyspark>=3.5
Provides-Extra: torch
Requires-Dist: jpype1>=1.5; extra == "torch"
Requires-Dist: safetensors; extra == "torch"
Requires-Dist: torch>=2.4; extra == "torch"
Requires-Dist: triton; extra == "torch" and platform_machine == "x86_64"
Provides-Extra: models
Requires-Dist: faro-spark[torch]; extra == "models"
Requires-Dist: pandas; extra == "models"
Requires-Dist: pyarrow; extra == "models"
Requires-Dist: tokenizers; extra == "models"
Requires-Dist: transformers>=5.9,<5.18; extra == "models"
"""


def _built_jars() -> list[Path]:
    """A fresh clone, such as pip makes of a git URL, is built first."""
    # In the checkout, this folder is a link to the build's output.
    jars = [_PACKAGES / "faro" / "jars" / name for name in _JARS]
    if not all(jar.is_file() for jar in jars):
        if shutil.which("mvn") is None:
            sys.exit(f"faro: the wheel needs Faro's jars, and Maven is not here to build them. {_BUILD_TOOLS}")
        maven = ["mvn", "-B", "-q", "-DskipTests", "-Dmaven.javadoc.skip", "-pl", "tools", "-am", "package"]
        if subprocess.run(maven, cwd=_ROOT).returncode != 0:
            sys.exit(f"faro: Maven could not build the jars, for the reason above. {_BUILD_TOOLS}")
    return jars


def _write(folder: str, files: dict[str, bytes]) -> str:
    stem = f"faro_spark-{_VERSION}"
    info = {
        "METADATA": _METADATA.encode(),
        "WHEEL": b"Wheel-Version: 1.0\nGenerator: faro\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": b"[console_scripts]\nfaro = faro.__main__:main\n",
    }
    info |= {file.name: file.read_bytes() for file in _ROOT.glob("LICENSE")}
    files = files | {f"{stem}.dist-info/{name}": content for name, content in info.items()}
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()

    wheel = Path(folder, f"{stem}-py3-none-any.whl")
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel.name


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    sources = sorted([*_PACKAGES.glob("faro*/**/*.py"), *_PACKAGES.glob("faro*/py.typed")])
    files = {source.relative_to(_PACKAGES).as_posix(): source.read_bytes() for source in sources}
    return _write(wheel_directory, files | {f"faro/jars/{jar.name}": jar.read_bytes() for jar in _built_jars()})


def build_editable(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    _built_jars()
    return _write(wheel_directory, {"faro_spark.pth": f"{_PACKAGES}\n".encode()})


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    sys.exit("faro: there is no source package. Build the wheel, or install from a git URL")


if __name__ == "__main__":
    for older in _DIST.glob("faro_spark-*.whl"):
        older.unlink()
    print(_DIST / build_wheel(str(_DIST)))
