"""Turns texts into the sequences that the model runs on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

NOT_SCORED = -100


class Sequence(NamedTuple):
    ids: list[int]
    targets: list[int] | None = None
    """For a score, the token that follows each, or `NOT_SCORED`."""


class Tokens(NamedTuple):
    """Of one text."""

    sequences: list[Sequence]
    used: int
    was_cut: bool = False


@dataclass(frozen=True)
class ForEmbedding:
    """The prompt and the text, with the tokenizer's special tokens, cut as the tokenizer cuts."""

    tokenizer: Any
    max_length: int
    prompt: str

    def __call__(self, texts: list[str]) -> list[Tokens]:
        found = []
        # One token more shows whether a text is too long. Only the tokenizer knows which special tokens a cut keeps.
        for text, ids in zip(texts, self._encode(texts, self.max_length + 1), strict=True):
            kept = ids if len(ids) <= self.max_length else self._encode([text], self.max_length)[0][: self.max_length]
            found.append(Tokens([Sequence(kept)] if kept else [], len(kept), len(kept) < len(ids)))
        return found

    def prompt_tokens(self) -> int:
        ids = self._encode([""], self.max_length)[0] if self.prompt else []
        return len(ids) - (bool(ids) and ids[-1] in self.tokenizer.all_special_ids)

    def _encode(self, texts: list[str], max_length: int) -> list[list[int]]:
        prompted = [self.prompt + text for text in texts]
        return list(
            self.tokenizer(prompted, truncation=True, max_length=max_length, return_attention_mask=False).input_ids
        )


@dataclass(frozen=True)
class ForScoring:
    """Each of a text's own tokens is scored once, the first after the prefix token."""

    tokenizer: Any
    max_length: int
    prefix: int

    def __call__(self, texts: list[str]) -> list[Tokens]:
        encoded = self.tokenizer(texts, add_special_tokens=False, return_attention_mask=False, verbose=False)
        return [Tokens(self._rolling(ids), len(ids)) for ids in encoded.input_ids]

    def _rolling(self, ids: list[int]) -> list[Sequence]:
        """The last sequence reaches back into the one before it, for as much context as fits."""
        inputs, sequences = [self.prefix, *ids], []
        for scored in range(0, len(ids), self.max_length):
            end = min(scored + self.max_length, len(ids))
            start = max(0, end - self.max_length)
            sequences.append(Sequence(inputs[start:end], [NOT_SCORED] * (scored - start) + ids[scored:end]))
        return sequences


def load_tokenizer(model: str, revision: str | None, lowers_case: bool = False) -> Any:
    from tokenizers import normalizers
    from transformers import AutoTokenizer

    advice = f"{model} has no tokenizer that transformers can load. Put the model's tokenizer files beside its weights"
    try:
        tokenizer = AutoTokenizer.from_pretrained(model, revision=revision or "main", trust_remote_code=False)
    except (OSError, ValueError, TypeError) as error:
        raise ValueError(advice) from error
    # Without its files, some tokenizers load with nothing but their special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ValueError(advice)
    if lowers_case:
        backend = tokenizer.backend_tokenizer
        backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [backend.normalizer])])
    return tokenizer


def prefix_token(model: str, tokenizer: Any, config: Any) -> int:
    for each in (tokenizer, config):
        for name in ("bos_token_id", "eos_token_id"):
            if isinstance(token := getattr(each, name, None), int):
                return token
    raise ValueError(
        f"{model} has no BOS or EOS token, after which a text's first token could be scored. "
        "Name one as bos_token in tokenizer_config.json"
    )
