"""Faro's dispatch and combine on PyTorch tensors, for inference.

Importing this registers "faro" as an experts implementation of `transformers`, if that is installed.
"""

import warnings
from importlib.util import find_spec

from faro_moe.torch._exchange import Batch, Exchange
from faro_moe.torch._experts import register as _register
from faro_moe.torch._group import Group, Options
from faro_moe.torch._loading import load_model

__all__ = ["Batch", "Exchange", "Group", "Options", "load_model"]

if find_spec("transformers") is not None:
    try:
        _register()
    except ImportError as too_old:
        warnings.warn(str(too_old), stacklevel=2)
