"""The stored tensors that one rank needs."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from faro_moe.torch import _operators
from faro_moe.torch._experts import experts_modules, share_out
from faro_moe.torch._group import Group
from faro_moe.torch._networks import matrix_names, runs_fp8
from faro_moe.torch._stored import Stored, stored_tensors

_FLOATS = ("BF16", "F16", "F32", "F64")


@dataclass(frozen=True)
class _Rows:
    """Some rows of a tensor, which transformers reads by indexing it."""

    read: Callable[[Any], Tensor]
    rows: Any

    def __getitem__(self, everything: Any) -> Tensor:
        return self.read(self.rows)


def own_tensors(
    model: Any, files: list[str], conversions: list[Any], group: Group, device: torch.device
) -> dict[str, Any]:
    """Shrinks the model's experts to this rank's, and returns the stored tensors without the other ranks' parts."""
    from transformers.core_model_loading import WeightConverter, dot_natural_key, rename_source_key

    expected = model.state_dict()
    shared = _shrink_experts(model, group)
    blocks = tuple(name.rpartition(".")[0] + "." for name in experts_modules(model))
    conversions = copy.deepcopy(conversions)
    converters = [each for each in conversions if isinstance(each, WeightConverter)]
    renamings = [each for each in conversions if not isinstance(each, WeightConverter)]
    stored, only_shapes = stored_tensors(files, device), device.type == "meta"
    parts: dict[str, dict[str, Any]] = {}
    wanted: dict[str, Any] = {}
    key_of: dict[str, str] = {}
    for key in sorted(stored, key=dot_natural_key):
        file, shape, dtype = stored[key].file, stored[key].shape, stored[key].dtype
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
            raise ValueError(
                f"{key!r} in {file} is quantised to {dtype}, and has no scales that Faro knows. Use another checkpoint"
            )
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
        wanted[key] = torch.empty(shape, device="meta")[rows] if only_shapes else _Rows(stored[key].read, rows)
        parts.setdefault(target, {})[key] = rows
    if runs_fp8(device):
        wanted |= _keep_fp8(model, stored, parts)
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


def _keep_fp8(model: Any, stored: dict[str, Stored], parts: dict[str, dict[str, Any]]) -> dict[str, _Rows]:
    """Experts that are stored in FP8 stay so. `parts` has each parameter's keys and rows, a gate before its values."""
    kept = {}
    for prefix, module in experts_modules(model).items():
        names = matrix_names(module)
        sources = {name: parts.get(f"{prefix}.{name}", {}) for name in names}
        if (
            module.is_transposed
            or module.down_proj.dtype == torch.float32
            or any(size % 16 for name in names for size in getattr(module, name).shape[1:])
            or not all(keys and all(stored[key].read_fp8 for key in keys) for keys in sources.values())
        ):
            continue
        for name, keys in sources.items():
            scales = []
            for key, rows in keys.items():
                read, read_scales = stored[key].read_fp8, stored[key].read_scales
                assert read and read_scales
                kept[key] = _Rows(read, rows)
                scales.append(read_scales(rows).flatten(0, -2))
            empty = getattr(module, name).to(_operators.FP8)
            setattr(module, name, torch.nn.Parameter(empty, requires_grad=False))
            # As a buffer, transformers would fill it anew.
            setattr(module, f"{name}_scales", torch.cat(scales).view(len(empty), -1, scales[0].shape[1]))
    return kept
