"""Runs one rank's model on batches of tokens."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy
import torch
from torch import Tensor

from faro_moe._batching import TokenBatch
from faro_moe._tokenising import NOT_SCORED, Sequence
from faro_moe.torch import Group
from faro_moe.torch._attention import pack_if_possible
from faro_moe.torch._experts import experts_modules

_LOGITS_AT_ONCE = {"cuda": 1 << 29, "cpu": 1 << 24}
_SECONDS_BEFORE_COMPILING = 30
"""About what compiling takes. A job that has not run so long may end before it would repay that."""


class ModelRunner:
    """Each call of the model is collective, so all ranks agree before each on whether there is one."""

    def __init__(self, model: Any, group: Group, pool: Callable[..., Tensor] | None, compiles: bool | None) -> None:
        """Without `pool` it scores. If `compiles` is None, it compiles on a GPU once the job has proved long."""
        self._model = model
        self._group = group
        self._pool = pool
        self._vocabulary = len(model.get_input_embeddings().weight)
        self.packs = pack_if_possible(model)
        _align_head(model.get_output_embeddings())
        self.is_compiled = False
        wanted = self.packs and (compiles or (compiles is None and group.device.type == "cuda"))
        self._seconds_to_compiling = (0 if compiles else _SECONDS_BEFORE_COMPILING) if wanted else float("inf")
        self._log_probabilities = _log_probabilities
        self._experts = {
            int((re.findall(r"\d+", name) or [index])[-1]): module
            for index, (name, module) in enumerate(experts_modules(model).items())
        }
        for module in self._experts.values():
            module.faro_load = torch.zeros(module.faro_share.experts, dtype=torch.int64, device=group.device)
            module.faro_is_token = None
            module.register_forward_pre_hook(_count_load)

    @torch.inference_mode()
    def run(self, batch: TokenBatch) -> Tensor:
        """A result for each sequence, which stays on the device."""
        if (highest := max(batch.ids.max(), batch.targets.max(initial=0))) >= self._vocabulary:
            raise ValueError(
                f"The tokenizer gives the id {highest}, but the model knows {self._vocabulary} tokens. "
                "Use the model's own tokenizer files"
            )
        self._agree(True)
        if self._seconds_to_compiling <= 0 and not self.is_compiled:
            self._compile()
        start = time.monotonic()
        outputs, positions, bounds = self._call(batch)
        if self._pool:
            results = self._pool(outputs.last_hidden_state[0], positions, bounds)
        else:
            each = self._score(outputs, self._upload(batch.targets))
            results = torch.segment_reduce(each.double(), "sum", offsets=bounds, unsafe=True)
        self._seconds_to_compiling -= time.monotonic() - start
        return results

    def serve_others(self) -> None:
        """Keeps this rank's experts available until no rank has a batch."""
        while self._agree(False):
            self.run_without_rows()

    @torch.inference_mode()
    def run_without_rows(self) -> None:
        self._call(TokenBatch.of([Sequence([0, 0])]))
        for module in self._experts.values():
            module.faro_load.zero_()

    @torch.inference_mode()
    def take_load(self) -> str:
        """How many tokens chose each expert since the last call, as `layer:count,count;...`."""
        load = {layer: module.faro_load.tolist() for layer, module in self._experts.items()}
        for module in self._experts.values():
            module.faro_load.zero_()
        return ";".join(f"{layer}:{','.join(map(str, counts))}" for layer, counts in load.items() if any(counts))

    def _agree(self, has_batch: bool) -> bool:
        return has_batch if self._group.ranks == 1 else self._group.any_rank(has_batch)

    def _compile(self) -> None:
        self.is_compiled = True
        # A layer that cannot be compiled then runs as it is, and keeps its place in the ranks' rounds.
        torch._dynamo.config.suppress_errors = True
        # Spark's worker may have compiled other models before.
        torch._dynamo.config.recompile_limit = max(64, torch._dynamo.config.recompile_limit)
        for layer in self._model.base_model.layers:
            layer.compile(dynamic=True)
        self._log_probabilities = torch.compile(_log_probabilities, dynamic=True)

    def _upload(self, array: Any) -> Tensor:
        tensor, device = torch.from_numpy(array), self._group.device
        return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor

    def _call(self, batch: TokenBatch) -> tuple[Any, Tensor, Tensor]:
        """The base model's outputs as one row without padding, each token's position, and the sequences' bounds."""
        host_bounds = numpy.concatenate([[0], batch.lengths.cumsum()]).astype(numpy.int32)
        places = numpy.arange(len(batch.ids)) - host_bounds[:-1].repeat(batch.lengths)
        ids, positions, bounds = map(self._upload, (batch.ids, places, host_bounds))
        common = {"use_cache": False, "output_router_logits": False, "return_dict": True}
        if self.packs:
            packing = {"position_ids": positions[None], "bounds": bounds, "host_bounds": torch.from_numpy(host_bounds)}
            return self._model.base_model(input_ids=ids[None], **packing, **common), positions, bounds
        mask = self._upload(numpy.arange(batch.lengths.max()) < batch.lengths[:, None])
        for module in self._experts.values():
            module.faro_is_token = mask.view(-1, 1)
        padded = ids[:1].expand(mask.shape).masked_scatter(mask, ids)
        outputs = self._model.base_model(input_ids=padded, attention_mask=mask.long(), **common)
        return replace(outputs, last_hidden_state=outputs.last_hidden_state[mask][None]), positions, bounds

    def _score(self, outputs: Any, targets: Tensor) -> Tensor:
        """Families scale or cap their logits, so the model's own code makes them, from a few states at a time."""
        base, parts = self._model.base_model, []
        step = max(1, _LOGITS_AT_ONCE[self._group.device.type] // self._vocabulary)
        try:
            for states, wanted in zip(outputs.last_hidden_state.split(step, 1), targets.split(step), strict=True):
                base.forward = lambda *_, states=states, **__: replace(outputs, last_hidden_state=states)
                logits = self._model(input_ids=wanted[None], output_router_logits=False, return_dict=True).logits
                parts.append(self._log_probabilities(logits[0], wanted))
        finally:
            del base.forward
        return torch.cat(parts)


def _count_load(module: Any, arguments: tuple[Tensor, ...]) -> None:
    """Neither padding nor a skipped choice counts."""
    is_token, experts = module.faro_is_token, module.faro_load.shape[0]
    if len(arguments) > 1 and (is_token is None or len(is_token) == len(arguments[1])):
        choices = arguments[1] if is_token is None else arguments[1].masked_fill(~is_token, experts)
        module.faro_load.add_((choices.reshape(-1, 1) == torch.arange(experts, device=choices.device)).sum(0))


def _log_probabilities(logits: Tensor, targets: Tensor) -> Tensor:
    """Compiled, this reads the logits once, and writes none of them."""
    chosen = logits.gather(1, targets.clamp(min=0)[:, None])[:, 0]
    return (chosen.float() - logits.float().logsumexp(1)).masked_fill(targets == NOT_SCORED, 0)


def _align_head(head: Any) -> None:
    """A GPU multiplies several times faster if the number of outputs is a multiple of 8."""
    if type(head) is torch.nn.Linear and head.bias is None and head.weight.is_cuda and head.out_features % 8:
        weights, outputs = torch.nn.functional.pad(head.weight, (0, 0, 0, -head.out_features % 64)), head.out_features
        head.forward = lambda states: torch.nn.functional.linear(states, weights)[..., :outputs]
