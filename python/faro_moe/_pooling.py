"""How a text's hidden states become its embedding, as a checkpoint of `sentence-transformers` says."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

# By the older keys of a pooling's configuration, in the order in which several are joined.
_MODES = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass(frozen=True)
class Pooling:
    modes: tuple[str, ...] = ("mean",)
    normalises: bool = False
    prompt: str = ""
    includes_prompt: bool = True
    max_length: int | None = None
    lowers_case: bool = False
    dimensions: int | None = None

    @classmethod
    def of(
        cls, model: str, revision: str | None, mode: str | None, prompt: str | None, prompt_name: str | None
    ) -> Pooling:
        """The checkpoint's own, but for what the user has chosen."""
        modules = _read(model, revision, "modules.json") or []
        kinds = [module["type"].rpartition(".")[2] for module in modules]
        if modules and (
            kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
            or modules[0]["path"]
            or not all(module["type"].startswith("sentence_transformers.") for module in modules)
        ):
            raise ValueError(
                f"{model} has the modules {[module['type'] for module in modules]}, and Faro runs only Transformer, "
                "Pooling and Normalize. To embed without the others, remove them from modules.json"
            )
        whole = _read(model, revision, "config_sentence_transformers.json") or {}
        prompts = whole.get("prompts") or {}
        name = prompt_name or whole.get("default_prompt_name")
        if name and name not in prompts:
            raise ValueError(
                f"{model} has no prompt named {name!r}. It has {sorted(prompts)}; or give the text as prompt"
            )
        found = cls(
            prompt=(prompts.get(name) or "") if prompt is None else prompt, dimensions=whole.get("truncate_dim")
        )
        if modules:
            pooling = _read(model, revision, f"{modules[1]['path']}/config.json") or {}
            transformer = _read(model, revision, "sentence_bert_config.json") or {}
            own = pooling.get("pooling_mode") or [each for key, each in _MODES.items() if pooling.get(key)] or "mean"
            found = replace(
                found,
                modes=(own,) if isinstance(own, str) else tuple(own),
                normalises="Normalize" in kinds,
                includes_prompt=pooling.get("include_prompt", True),
                max_length=transformer.get("max_seq_length"),
                lowers_case=transformer.get("do_lower_case", False),
            )
        if not set(found.modes) <= set(_MODES.values()):
            raise ValueError(f"{model} pools by {found.modes}, and Faro knows only {list(_MODES.values())}")
        return replace(found, modes=({"last": "lasttoken"}.get(mode, mode),)) if mode else found

    def apply(self, states: Tensor, positions: Tensor, bounds: Tensor, prompt_tokens: int) -> Tensor:
        """The states are those of texts that lie one after another, each between two `bounds`."""
        skipped = 0 if self.includes_prompt else prompt_tokens
        counts = (positions >= skipped)[:, None]

        def reduce(values: Tensor, how: str = "sum") -> Tensor:
            return torch.segment_reduce(values, how, offsets=bounds, unsafe=True)

        def pooled(mode: str) -> Tensor:
            if mode in ("cls", "lasttoken"):
                first, last = bounds[:-1], bounds[1:] - 1
                return states[last if mode == "lasttoken" else first + skipped * (first + skipped <= last)].float()
            if mode == "max":
                return reduce(states.float().masked_fill(~counts, -torch.inf), "max")
            weights = (counts * (positions[:, None] + 1) if mode == "weightedmean" else counts).float()
            total = reduce(weights).clamp(min=1e-9)
            return reduce(states * weights) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)

        joined = torch.cat([pooled(mode) for mode in self.modes], 1)
        return (torch.nn.functional.normalize(joined) if self.normalises else joined)[:, : self.dimensions]


def _read(model: str, revision: str | None, name: str) -> Any:
    from transformers.utils import cached_file

    file = cached_file(model, name, revision=revision, _raise_exceptions_for_missing_entries=False)
    try:
        return file and json.loads(Path(file).read_bytes())
    except ValueError as error:
        raise ValueError(f"{file} is not valid JSON: {error}") from None
