"""The experts implementation "faro" of `transformers`."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from faro_moe.torch import _operators
from faro_moe.torch._exchange import Batch, Exchange, refuse_gradients
from faro_moe.torch._group import Group, default_group, is_lone_process
from faro_moe.torch._networks import Networks

NAME = "faro"
_OLDEST_TRANSFORMERS = (5, 9)

_MAX_ROUND_TOKENS = 16_384
_MAX_BUFFER_BYTES = {"cuda": 2 << 30, "cpu": 256 << 20}

_SHARED_MODULES: WeakValueDictionary[int, Any] = WeakValueDictionary()


class _ModelExchange(Exchange):
    """One that a model has opened, and not the user."""


@dataclass(frozen=True)
class Share:
    """On an experts module that holds only its rank's experts, out of `experts` in all."""

    group: Group
    experts: int
    key: Tensor | None = None
    """Names the module to an operator. Unlike a number, a tensor lets all layers share their compiled code."""


def share_out(module: Any, group: Group, experts: int) -> None:
    _SHARED_MODULES[id(module)] = module
    module.faro_share = Share(group, experts, torch.tensor(id(module), device="cpu"))


def transformers_version() -> tuple[int, ...]:
    try:
        return tuple(map(int, version("transformers").split(".")[:2]))
    except PackageNotFoundError:
        raise ImportError("Whole models need transformers. Install it: pip install 'transformers>=5.9'") from None


def require_transformers() -> None:
    if transformers_version() < _OLDEST_TRANSFORMERS:
        installed = version("transformers")
        raise ImportError(f"transformers {installed} is too old for Faro. Upgrade it: pip install 'transformers>=5.9'")


def register() -> None:
    require_transformers()
    from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS

    ALL_EXPERTS_FUNCTIONS.register(NAME, forward)


def experts_modules(model: torch.nn.Module) -> dict[str, Any]:
    """Those that take an experts implementation, by name."""
    return {
        name: module
        for name, module in model.named_modules()
        if hasattr(module, "has_gate") and hasattr(module, "_apply_gate")
    }


def forward(module: Any, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
    refuse_gradients(hidden_states, top_k_weights, module.down_proj)
    share = getattr(module, "faro_share", None)
    networks = Networks(module)
    tokens = hidden_states.to(module.down_proj.dtype) if networks.down.scales is None else hidden_states
    if networks.run_at_once and (is_lone_process() if share is None else share.group.ranks == 1):
        outputs = _on_a_lone_gpu(networks, tokens, top_k_index, top_k_weights)
    elif share is None:
        outputs = _between_graphs(module, tokens, top_k_index, top_k_weights)
    else:
        outputs = _shared_experts(share.key, tokens, top_k_index, top_k_weights)
    return outputs.to(hidden_states.dtype)


def _on_a_lone_gpu(networks: Networks, tokens: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
    """No row leaves the GPU, so the experts read the tokens where they are."""
    experts, top_k = networks.down.weights.shape[0], ids.shape[1]
    capacity = _capacity("cuda", top_k * tokens.shape[1] * tokens.dtype.itemsize)
    if tokens.shape[0] > capacity:
        rounds = zip(tokens.split(capacity), ids.split(capacity), weights.split(capacity), strict=True)
        return torch.cat([_on_a_lone_gpu(networks, *part) for part in rounds])
    offsets, order = _operators.sort_choices(ids, experts)
    return _operators.combine(networks.at_once(tokens, offsets, order, top_k), ids, weights, experts)


@torch.library.custom_op("faro::shared_experts", mutates_args=())
def _shared_experts(key: Tensor, tokens: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
    return _through_an_exchange(_SHARED_MODULES[int(key)], tokens, ids, weights)


_shared_experts.register_fake(lambda key, tokens, ids, weights: tokens.new_empty(tokens.shape))


def _through_an_exchange(module: Any, tokens: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
    share = getattr(module, "faro_share", None) or Share(default_group(module.down_proj.device), len(module.down_proj))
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
    return outputs[0] if len(outputs) == 1 else torch.cat(outputs)


_between_graphs = torch.compiler.disable(_through_an_exchange)


def _capacity(device_type: str, bytes_of_a_token: int) -> int:
    return max(1, min(_MAX_ROUND_TOKENS, _MAX_BUFFER_BYTES[device_type] // bytes_of_a_token))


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
    capacity = _capacity(group.device.type, group.ranks * top_k * hidden * dtype.itemsize)
    return _ModelExchange(group, experts=share.experts, top_k=top_k, hidden=hidden, capacity=capacity, dtype=dtype)


def _run_experts(module: Any, exchange: Exchange, batch: Batch) -> None:
    own, rows = exchange.own_experts, batch.rows
    networks = Networks(module, None if hasattr(module, "faro_share") else own)
    if len(rows) == 0:
        return
    if networks.run_at_once:
        rows.copy_(networks.at_once(rows, batch.offsets))
    else:
        networks.one_by_one(rows, batch.counts)
