"""What `embed` or `score` is to do, checked on the driver before any job."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import torch

from faro_moe._pooling import Pooling
from faro_moe._tokenising import ForEmbedding, ForScoring, load_tokenizer, prefix_token
from faro_moe.torch import Group
from faro_moe.torch._experts import require_transformers
from faro_moe.torch._loading import ModelSource

_TYPES = {None: "auto", "bf16": "bfloat16", "fp16": "float16", "fp32": "float32"}
_NO_LIMIT = 1 << 30


@dataclass(frozen=True)
class ModelPlan:
    model: str
    revision: str | None
    """So that all ranks get the same files, even if the Hub's change meanwhile."""
    dtype: str
    experts_dtype: str | None
    experts: int
    max_length: int
    pooling: Pooling | None
    """None for a score."""
    prefix: int

    @classmethod
    def of(
        cls,
        model: str | os.PathLike[str],
        embedding: dict[str, str | None] | None,
        max_length: int | None = None,
        dtype: str | None = None,
        experts_dtype: str | None = None,
    ) -> ModelPlan:
        """Refuses a bad model without reading a weight. `embedding` has the user's choices for `Pooling.of`."""
        if dtype not in _TYPES:
            raise ValueError(f"dtype is {dtype!r}, but it must be 'bf16', 'fp16' or 'fp32'")
        source = _source(model, embedding is not None, experts_dtype, {})
        config = source.config.get_text_config()
        pooling = None if embedding is None else Pooling.of(source.name, source.commit, **embedding)
        tokenizer = load_tokenizer(source.name, source.commit)
        if os.path.isdir(source.name):
            source.load(Group(device="cpu"), torch.device("meta"))
        positions = getattr(config, "max_position_embeddings", None)
        if max_length and positions and max_length > positions:
            raise ValueError(f"max_length is {max_length}, but the model takes at most {positions} tokens")
        if pooling:
            usual = min(pooling.max_length or tokenizer.model_max_length, positions or _NO_LIMIT)
        else:
            usual = positions or min(tokenizer.model_max_length, _NO_LIMIT)
        prefix = 0 if pooling else prefix_token(source.name, tokenizer, config)
        return cls(
            source.name,
            source.commit,
            _TYPES[dtype],
            experts_dtype,
            source.experts,
            max_length or int(usual),
            pooling,
            prefix,
        )

    def load(self, group: Group) -> Any:
        options = {"dtype": self.dtype, "revision": self.revision or "main"}
        return _source(self.model, self.pooling is not None, self.experts_dtype, options).load(group, group.device)

    def tokeniser(self) -> ForEmbedding | ForScoring:
        tokenizer = load_tokenizer(self.model, self.revision, bool(self.pooling and self.pooling.lowers_case))
        if self.pooling:
            return ForEmbedding(tokenizer, self.max_length, self.pooling.prompt)
        return ForScoring(tokenizer, self.max_length, self.prefix)


def _source(
    model: str | os.PathLike[str], embeds: bool, experts_dtype: str | None, options: dict[str, Any]
) -> ModelSource:
    require_transformers()
    from transformers import AutoModel

    return ModelSource.resolve(model, AutoModel if embeds else None, experts_dtype, options)
