"""Runs one rank's model on batches of tokens."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import torch
from torch import Tensor

from faro_moe._batching import TokenBatch
from faro_moe.torch import Group
from faro_moe.torch._experts import experts_modules

_MAX_FP32_LOGITS = 1 << 26


class ModelRunner:
    """Each call of the model is collective, so all ranks agree before each on whether there is one."""

    def __init__(self, model: Any, group: Group, output: str) -> None:
        """`output` is "mean", "last" or "score"."""
        self._model = model
        self._group = group
        self._output = output
        self._vocabulary = len(model.get_input_embeddings().weight)
        self._is_token: Tensor | None = None
        self._load: dict[int, Tensor] = {}
        for index, (name, module) in enumerate(experts_modules(model).items()):
            layer = int((re.findall(r"\d+", name) or [index])[-1])
            module.register_forward_pre_hook(partial(self._count_load, layer))

    @torch.inference_mode()
    def run(self, batch: TokenBatch) -> Tensor:
        """A result for each text, which stays on the device."""
        if batch.ids.max() >= self._vocabulary:
            raise ValueError(
                f"The tokenizer gives the id {batch.ids.max()}, but the model knows {self._vocabulary} tokens. "
                "Use the model's own tokenizer files"
            )
        self._group.any_rank(True)
        ids, lengths = (self._upload(each) for each in (batch.ids, batch.lengths))
        self._is_token = mask = torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]
        padded = batch.lengths.min() < ids.shape[1]
        outputs = self._call(ids, mask.long() if padded else None)
        if self._output == "score":
            return _log_probabilities(outputs.logits, ids).masked_fill(~mask[:, 1:], 0).sum(1, dtype=torch.float64)
        states = outputs.last_hidden_state
        if self._output == "last":
            return states[torch.arange(len(ids), device=ids.device), lengths - 1].float()
        return states.masked_fill(~mask[..., None], 0).sum(1, dtype=torch.float32) / lengths[:, None]

    @torch.inference_mode()
    def serve_others(self) -> None:
        """Keeps this rank's experts available until no rank has a batch."""
        while self._group.any_rank(False):
            self.run_without_rows()

    @torch.inference_mode()
    def run_without_rows(self) -> None:
        self._is_token = None
        self._call(torch.zeros(1, 1, dtype=torch.int64, device=self._group.device), None)

    def take_load(self) -> str:
        """How many tokens chose each expert since the last call, as `layer:count,count;...`."""
        load, self._load = self._load, {}
        return ";".join(f"{layer}:{','.join(map(str, counts[:-1].tolist()))}" for layer, counts in load.items())

    def _upload(self, array: Any) -> Tensor:
        tensor = torch.from_numpy(array)
        return (
            tensor.pin_memory().to(self._group.device, non_blocking=True)
            if self._group.device.type == "cuda"
            else tensor
        )

    def _call(self, ids: Tensor, mask: Tensor | None) -> Any:
        return self._model(
            input_ids=ids, attention_mask=mask, use_cache=False, output_router_logits=False, return_dict=True
        )

    def _count_load(self, layer: int, module: Any, arguments: tuple[Tensor, ...]) -> None:
        """Padding does not count. The last place is for choices that are skipped."""
        if self._is_token is not None and len(arguments) > 1 and len(arguments[1]) == self._is_token.numel():
            choices = arguments[1]
            if layer not in self._load:
                self._load[layer] = torch.zeros(module.faro_share.experts + 1, dtype=torch.int64, device=choices.device)
            self._load[layer].index_add_(
                0, choices.flatten(), self._is_token.view(-1, 1).expand_as(choices).flatten().long()
            )


def _log_probabilities(logits: Tensor, ids: Tensor) -> Tensor:
    """Of each token after the first. Only a part of the logits is in fp32 at a time."""
    step = max(1, _MAX_FP32_LOGITS // logits.shape[2])
    totals = torch.cat([part.float().logsumexp(1) for part in logits.flatten(0, 1).split(step)]).view_as(ids)
    return logits[:, :-1].gather(2, ids[:, 1:, None]).squeeze(2).float() - totals[:, :-1]
