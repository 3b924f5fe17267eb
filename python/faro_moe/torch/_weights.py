"""The stored tensors that one rank needs."""

from __future__ import annotations

import copy
import re
from dataclasses import dataclass
from threading import Lock
from typing import Any

import torch
from torch import Tensor

from faro_moe.torch._experts import experts_modules, share_out
from faro_moe.torch._group import Group

_FLOATS = ("BF16", "F16", "F32", "F64")
_MAX_MAPPED_BYTES = 256 << 20


class _OpenFiles:
    """Files stay open from tensor to tensor. Their mapped pages count as memory, so now and then all are let go."""

    def __init__(self) -> None:
        self._opened: dict[str, Any] = {}
        self._bytes_read = 0
        self._lock = Lock()

    def read(self, file: str, key: str, rows: Any) -> Tensor:
        from safetensors import safe_open

        with self._lock:
            if file not in self._opened:
                self._opened[file] = safe_open(file, framework="pt")
            mapped = self._opened[file].get_slice(key)[rows]
            self._bytes_read += mapped.nbytes
            if self._bytes_read > _MAX_MAPPED_BYTES:
                self._opened, self._bytes_read = {}, 0
        return mapped.clone()


@dataclass(frozen=True)
class _StoredTensor:
    """Some rows of a tensor, which transformers reads by indexing it."""

    files: _OpenFiles
    file: str
    key: str
    rows: Any

    def __getitem__(self, everything: Any) -> Tensor:
        return self.files.read(self.file, self.key, self.rows)


def own_tensors(
    model: Any, files: list[str], conversions: list[Any], group: Group, only_shapes: bool
) -> dict[str, Any]:
    """Shrinks the model's experts to this rank's, and returns the stored tensors without the other ranks' parts."""
    from transformers.core_model_loading import WeightConverter, dot_natural_key, rename_source_key

    expected = model.state_dict()
    shared = _shrink_experts(model, group)
    blocks = tuple(name.rpartition(".")[0] + "." for name in experts_modules(model))
    conversions = copy.deepcopy(conversions)
    converters = [each for each in conversions if isinstance(each, WeightConverter)]
    renamings = [each for each in conversions if not isinstance(each, WeightConverter)]
    stored = _headers(files)
    opened = _OpenFiles()
    wanted: dict[str, Any] = {}
    key_of: dict[str, str] = {}
    for key in sorted(stored, key=dot_natural_key):
        file, shape, dtype = stored[key]
        target = rename_source_key(key, renamings, converters, model.base_model_prefix, expected)[0]
        if target not in expected and key in expected:
            target = key
        if target not in expected:
            ignored = any(re.search(pattern, target) for pattern in model._keys_to_ignore_on_load_unexpected or [])
            if target.startswith(blocks) and not ignored:
                raise ValueError(
                    f"{file} has the tensor {key!r}, which this model's MoE block would leave out. "
                    "Check that config.json belongs to it, and that it is not quantised"
                )
        elif expected[target].is_floating_point() and dtype not in _FLOATS:
            raise ValueError(f"{key!r} in {file} is quantised to {dtype}. Use a checkpoint in bf16, fp16 or fp32")
        key_of[target] = key
        rows: Any = ...
        if target in shared:
            experts = shared[target]
            own = group.experts_of(experts)
            if len(shape) < expected[target].ndim:
                if int(re.findall(r"\.(\d+)\.", key)[-1]) % experts not in own:
                    continue
            elif shape[0] == experts:
                rows = slice(own.start, own.stop)
        wanted[key] = torch.empty(shape, device="meta")[rows] if only_shapes else _StoredTensor(opened, file, key, rows)
    # transformers compares tied weights that are both stored, which older versions cannot do without their values.
    for copy_name, original in model.all_tied_weights_keys.items():
        if only_shapes and copy_name in key_of and original in key_of:
            del wanted[key_of[copy_name]]
    return wanted


def _shrink_experts(model: Any, group: Group) -> dict[str, int]:
    """Returns the number of all ranks' experts, by the name of each parameter that is shared out."""
    shared = {}
    for prefix, module in experts_modules(model).items():
        experts = len(module.down_proj)
        if experts < group.ranks:
            raise ValueError(f"There are {group.ranks} ranks, but a layer has only {experts} experts. Use fewer ranks")
        share_out(module, group, experts)
        for name, whole in list(module.named_parameters(recurse=False)):
            setattr(module, name, torch.nn.Parameter(whole.new_empty(len(group.experts_of(experts)), *whole.shape[1:])))
            shared[f"{prefix}.{name}"] = experts
    return shared


def _headers(files: list[str]) -> dict[str, tuple[str, list[int], str]]:
    """Each tensor's file, shape and type."""
    from safetensors import SafetensorError, safe_open

    headers = {}
    for file in files:
        try:
            with safe_open(file, framework="pt") as opened:
                for key in list(opened.keys()):
                    tensor = opened.get_slice(key)
                    headers[key] = (file, tensor.get_shape(), tensor.get_dtype())
        except SafetensorError as error:
            raise OSError(
                f"{file} is damaged ({error}). Download or copy it again; in a Git clone, run git lfs pull"
            ) from None
    return headers
