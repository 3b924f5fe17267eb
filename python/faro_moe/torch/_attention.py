"""Causal attention over texts that are packed into one row, each of which sees only itself."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

_NAME = "faro_packed"
# In these, tokens meet only in attention, and that has no mask but a window. The tests cover each.
_FAMILIES = ("deepseek_v3", "gpt_oss", "granitemoe", "mixtral", "olmoe", "qwen2_moe", "qwen3_moe")
_MAX_FLASH_HEAD = 256
_QUERIES_AT_ONCE = 512


def pack_if_possible(model: Any) -> bool:
    """If so, the model from now on needs `position_ids`, and the texts' `bounds` also as `host_bounds`."""
    from transformers import AttentionInterface

    config = model.config
    rope = getattr(config, "rope_parameters", None) or {}
    if (
        config.model_type not in _FAMILIES
        or not getattr(config, "is_causal", True)
        or rope.get("rope_type") == "longrope"
    ):
        return False
    layers = model.base_model.layers
    kinds = getattr(config, "layer_types", None) or ["sliding_attention"] * len(layers)
    has_window = config.model_type in ("gpt_oss", "mixtral", "qwen2_moe", "qwen3_moe")
    for layer, kind in zip(layers, kinds, strict=True):
        layer.self_attn.faro_window = (has_window and kind == "sliding_attention" and config.sliding_window) or 0
    AttentionInterface.register(_NAME, _forward)
    config._attn_implementation = _NAME
    return True


def _forward(module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: None, **given: Any) -> Any:
    heads = (each[0].transpose(0, 1) for each in (query, key, value))
    bounds = given["bounds"], given["host_bounds"]
    return _attend(*heads, *bounds, given.get("s_aux"), given["scaling"], module.faro_window)[None], None


@torch.library.custom_op("faro::packed_attention", mutates_args=())
def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bounds: Tensor,
    host_bounds: Tensor,
    sinks: Tensor | None,
    scale: float,
    window: int,
) -> Tensor:
    """The first three are [tokens, heads, width]. A window of 0 is none, and a sink is a key whose value is zero."""
    width = query.shape[2]
    if not (
        query.is_cuda and query.dtype.itemsize == 2 and width % 8 == 0 and value.shape[2] <= width <= _MAX_FLASH_HEAD
    ):
        texts = [slice(*each) for each in pairwise(host_bounds.tolist())]
        return torch.cat([_one_text(query[at], key[at], value[at], sinks, scale, window) for at in texts]).contiguous()
    longest = int(host_bounds.diff().max())
    wide = value if value.shape[2] == width else pad(value, (0, width - value.shape[2]))
    query, key, wide = (each if each.stride(2) == 1 else each.contiguous() for each in (query, key, wide))
    within = {"window_size_left": window - 1, "window_size_right": 0} if 0 < window < longest else {}
    outputs, totals, *_ = torch.ops.aten._flash_attention_forward(
        query, key, wide, bounds, bounds, longest, longest, 0.0, True, False, scale=scale, **within
    )
    if sinks is not None:
        outputs = (outputs * torch.sigmoid(totals - sinks[:, None]).T[..., None]).to(query.dtype)
    result: Tensor = outputs[..., : value.shape[2]].contiguous()
    return result


_attend.register_fake(lambda query, key, value, *rest: query.new_empty(*query.shape[:2], value.shape[2]))


def _one_text(query: Tensor, key: Tensor, value: Tensor, sinks: Tensor | None, scale: float, window: int) -> Tensor:
    length = len(query)
    query, key, value = (each.transpose(0, 1)[None] for each in (query, key, value))
    if sinks is None and not 0 < window < length:
        whole = scaled_dot_product_attention(query, key, value, is_causal=True, scale=scale, enable_gqa=True)
        return whole[0].transpose(0, 1)
    parts = []
    for start in range(0, length, _QUERIES_AT_ONCE):
        end, first = min(start + _QUERIES_AT_ONCE, length), max(0, start - (window or length))
        distance = torch.arange(start, end)[:, None] - torch.arange(first, end)
        bias = torch.where((distance >= 0) & (distance < (window or length)), 0.0, -torch.inf).to(query)
        keys, values = key[:, :, first:end], value[:, :, first:end]
        if sinks is not None:
            keys, values = pad(keys, (0, 0, 0, 1)), pad(values, (0, 0, 0, 1))
            bias = torch.cat(
                [bias.expand(len(sinks), -1, -1), sinks.to(bias)[:, None, None].expand(-1, end - start, 1)], 2
            )
        parts.append(
            scaled_dot_product_attention(query[:, :, start:end], keys, values, bias, scale=scale, enable_gqa=True)
        )
    return torch.cat(parts, 2)[0].transpose(0, 1)
