"""The experts implementation "faro" of `transformers`."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from faro_moe.torch._exchange import Batch, Exchange, refuse_gradients
from faro_moe.torch._group import Group, default_group

NAME = "faro"
_OLDEST_TRANSFORMERS = (5, 9)

_MAX_ROUND_TOKENS = 16_384
_MAX_BUFFER_BYTES = {"cuda": 2 << 30, "cpu": 256 << 20}

# With fewer multiplications for each expert, launching its own kernels costs more than they gain.
_LEAST_WORK_FOR_CUBLAS = 1 << 30


class _ModelExchange(Exchange):
    """One that a model has opened, and not the user."""


@dataclass(frozen=True)
class Share:
    """On an experts module that holds only its rank's experts, out of `experts` in all."""

    group: Group
    experts: int


def require_transformers() -> None:
    try:
        installed = version("transformers")
    except PackageNotFoundError:
        raise ImportError("Whole models need transformers. Install it: pip install 'transformers>=5.9'") from None
    if tuple(map(int, installed.split(".")[:2])) < _OLDEST_TRANSFORMERS:
        raise ImportError(f"transformers {installed} is too old for Faro. Upgrade it: pip install 'transformers>=5.9'")


def register() -> None:
    require_transformers()
    from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS

    ALL_EXPERTS_FUNCTIONS.register(NAME, torch.compiler.disable(forward))


def experts_modules(model: torch.nn.Module) -> dict[str, Any]:
    """Those that take an experts implementation, by name."""
    return {
        name: module
        for name, module in model.named_modules()
        if hasattr(module, "has_gate") and hasattr(module, "_apply_gate")
    }


def forward(module: Any, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
    refuse_gradients(hidden_states, top_k_weights, module.down_proj)
    share = getattr(module, "faro_share", None) or Share(default_group(module.down_proj.device), len(module.down_proj))
    tokens = hidden_states.to(module.down_proj.dtype)
    # transformers marks a choice that is to be skipped with the number of experts.
    ids = top_k_index.int().masked_fill(top_k_index == share.experts, -1)
    exchange = _exchange_for(share, ids.shape[1], tokens.shape[1], tokens.dtype)
    outputs: list[Tensor] = []
    try:
        while not outputs or exchange.any_rank(len(outputs) * exchange.capacity < len(tokens)):
            part = slice(len(outputs) * exchange.capacity, (len(outputs) + 1) * exchange.capacity)
            batch = exchange.dispatch(tokens[part], ids[part], top_k_weights[part])
            _run_experts(module, exchange, batch)
            outputs.append(exchange.combine(batch))
    except BaseException:
        # The other ranks then fail at once, and the next call starts afresh.
        exchange.close()
        raise
    return (outputs[0] if len(outputs) == 1 else torch.cat(outputs)).to(hidden_states.dtype)


def _exchange_for(share: Share, top_k: int, hidden: int, dtype: torch.dtype) -> Exchange:
    """One serves all layers of a shape. It has room for all ranks' tokens choosing this rank."""
    group = share.group
    key = (share.experts, top_k, hidden, dtype)
    for exchange in group._exchanges:
        if (
            isinstance(exchange, _ModelExchange)
            and (exchange.experts, exchange.top_k, exchange.hidden, exchange.dtype) == key
        ):
            return exchange
    fitting = _MAX_BUFFER_BYTES[group.device.type] // (group.ranks * top_k * hidden * dtype.itemsize)
    capacity = max(1, min(_MAX_ROUND_TOKENS, fitting))
    return _ModelExchange(group, experts=share.experts, top_k=top_k, hidden=hidden, capacity=capacity, dtype=dtype)


def _run_experts(module: Any, exchange: Exchange, batch: Batch) -> None:
    own = exchange.own_experts
    held = slice(None) if hasattr(module, "faro_share") else slice(own.start, own.stop)
    first = "gate_up_proj" if module.has_gate else "up_proj"
    up, down = getattr(module, first)[held], module.down_proj[held]
    if not own:
        return
    can_group = (
        down.is_cuda
        and down.dtype == torch.bfloat16
        and hasattr(functional, "grouped_mm")
        and all(size % 8 == 0 for size in down.shape[1:])
    )
    # On a lone rank, asking for the number of rows would leave the GPU idle until the experts start.
    mean_rows = (sum(batch.counts) if exchange.group.ranks > 1 else batch._tokens * exchange.top_k) / len(own)
    suits_cublas = down.is_cuda and (not can_group or mean_rows * down[0].numel() >= _LEAST_WORK_FOR_CUBLAS)
    if suits_cublas and _is_plain(module, up, down) and exchange._run_gated_experts(batch, up, down):
        return

    rows = batch.rows
    if len(rows) == 0:
        return
    up_bias, down_bias = (
        getattr(module, f"{name}_bias")[held] if module.has_bias else None for name in (first, "down_proj")
    )
    activate = module._apply_gate if module.has_gate else module.act_fn
    if not module.is_transposed:
        up, down = up.mT, down.mT
    if can_group:
        ends = batch.offsets[1:]
        rows.copy_(_grouped_linear(activate(_grouped_linear(rows, up, up_bias, ends)), down, down_bias, ends))
        return
    for expert, part in enumerate(rows.split(batch.counts)):
        if len(part) > 0:
            inner = part @ up[expert] if up_bias is None else torch.addmm(up_bias[expert], part, up[expert])
            torch.mm(activate(inner), down[expert], out=part)
            if down_bias is not None:
                part += down_bias[expert]


def _is_plain(module: Any, up: Tensor, down: Tensor) -> bool:
    """Whether the experts are down(silu(gate x) * up x), laid out as Faro's own are."""
    return (
        module.has_gate
        and not (module.has_bias or module.is_transposed)
        and module._apply_gate.__name__ == "_default_apply_gate"
        and type(module.act_fn).__name__ in ("SiLU", "SiLUActivation")
        and up.is_contiguous()
        and down.is_contiguous()
    )


def _grouped_linear(rows: Tensor, weights: Tensor, bias: Tensor | None, ends: Tensor) -> Tensor:
    products = functional.grouped_mm(rows.contiguous(), weights, offs=ends)
    if bias is not None:
        products += bias[
            torch.bucketize(torch.arange(len(rows), device=rows.device, dtype=ends.dtype), ends, right=True)
        ]
    return products
