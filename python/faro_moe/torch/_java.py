"""Faro's Java classes, in a JVM inside this process."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import jpype

_JARS = ("faro.jar", "faro-moe.jar")

# The JVM leaves signals to Python, and holds only small objects.
_JVM_OPTIONS = ("-Xrs", "-Xmx512m", "-XX:MaxDirectMemorySize=64g", "-XX:+UseSerialGC")

jar_folders = [Path(__file__).parent.parent / "jars"]
"""Where the jars are looked for, after the folder that FARO_JARS names."""


def _find_jars() -> list[Path]:
    named = os.environ.get("FARO_JARS")
    folders = [Path(named).expanduser()] if named else jar_folders
    for folder in folders:
        if all((folder / name).is_file() for name in _JARS):
            return [(folder / name).resolve() for name in _JARS]
    raise FileNotFoundError(
        f"faro.jar and faro-moe.jar are not in {' or '.join(map(str, folders))}. "
        "Run ./faro build before you install the package, or set FARO_JARS to their folder"
    )


@cache
def _class_loader() -> Any:
    urls = [jar.as_uri() for jar in _find_jars()]
    if not jpype.isJVMStarted():
        try:
            jpype.startJVM(
                *_JVM_OPTIONS,
                "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
                "-Dslf4j.internal.verbosity=ERROR",
                interrupt=False,
            )
        except jpype.JVMNotFoundException as error:
            raise RuntimeError("faro_moe.torch needs Java 17 or newer. Install it, or set JAVA_HOME") from error
    if jpype.getJVMVersion()[0] < 17:
        raise RuntimeError(
            f"faro_moe.torch needs Java 17 or newer, but found Java {jpype.getJVMVersion()[0]}. Set JAVA_HOME"
        )
    # faro.jar has its own copy of the logging API, for use without Spark.
    urls.append(f"jar:{urls[0]}!/META-INF/faro/logging/")
    url = jpype.JClass("java.net.URL")
    return jpype.JClass("java.net.URLClassLoader")(url[:]([url(each) for each in urls]))


@cache
def java_class(name: str) -> Any:
    return jpype.JClass(name, loader=_class_loader())


@contextmanager
def python_errors() -> Iterator[None]:
    try:
        yield
    except jpype.JException as thrown:
        kinds = {
            "java.lang.IllegalArgumentException": ValueError,
            "java.lang.IllegalStateException": RuntimeError,
            "java.io.IOException": OSError,
        }
        for name, kind in kinds.items():
            if isinstance(thrown, java_class(name)):
                raise kind(str(thrown.getMessage())) from None
        raise
