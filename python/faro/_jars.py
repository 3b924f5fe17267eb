"""Where Faro's jars are."""

from __future__ import annotations

import email
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path

NAMES = ("faro.jar", "faro-moe.jar")
OWN_FOLDER = Path(__file__).parent / "jars"


def find(folders: Sequence[Path] = (OWN_FOLDER,)) -> list[Path]:
    """Both jars, from the folder that FARO_JARS names, or else from the first of these that has them."""
    named = os.environ.get("FARO_JARS")
    searched = [Path(named).expanduser()] if named else folders
    for folder in searched:
        if all((folder / name).is_file() for name in NAMES):
            return [(folder / name).resolve() for name in NAMES]
    raise FileNotFoundError(
        f"faro.jar and faro-moe.jar are not in {' or '.join(map(str, searched))}. "
        "Install the wheel that ./faro build makes, which needs Maven, or set FARO_JARS to their folder"
    )


def version() -> str:
    with zipfile.ZipFile(find()[0]) as jar:
        return email.message_from_bytes(jar.read("META-INF/MANIFEST.MF"))["Implementation-Version"]
