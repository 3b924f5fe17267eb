"""Mixture-of-Experts models on PySpark DataFrames. Start Spark with --jars faro.jar,faro-moe.jar.

`faro_moe.torch` has the same exchange for PyTorch alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faro_moe.stage import MoeResult, MoeStage
    from faro_moe.text import embed, score

__all__ = ["MoeResult", "MoeStage", "embed", "score"]

_MODULES = {"MoeResult": "stage", "MoeStage": "stage", "embed": "text", "score": "text"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `faro_moe.torch` needs no PySpark, and `MoeStage` no PyTorch."""
    if name not in _MODULES:
        raise AttributeError(f"module 'faro_moe' has no attribute {name!r}")
    return getattr(import_module(f"faro_moe.{_MODULES[name]}"), name)
