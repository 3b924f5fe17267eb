"""Cuts a rank's rows into windows, and a window's texts into batches of similar length."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy
import pyarrow
import pyarrow.compute

_WINDOW_ROWS = 8192
_WINDOW_TEXT_BYTES_FOR_A_BATCH_TOKEN = 128


@dataclass(frozen=True)
class TokenBatch:
    positions: list[int]
    """Of its texts, in their window."""
    ids: Any
    """[texts, longest], padded on the right."""
    lengths: Any


@dataclass(frozen=True)
class Window:
    """Rows that are held together, which bounds a rank's memory."""

    rows: pyarrow.RecordBatch
    batches: list[TokenBatch]
    cut_texts: int


def group_by_length(lengths: list[int], batch_tokens: int, boundary: int = 0) -> list[list[int]]:
    """The positions of each batch, longest first. Texts without tokens are in none."""
    batches: list[list[int]] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        if lengths[position] == 0:
            break
        longest = lengths[batches[-1][0]] if batches else 0
        if not batches or (len(batches[-1]) + 1) * longest > batch_tokens or lengths[position] <= boundary < longest:
            batches.append([])
        batches[-1].append(position)
    return batches


@dataclass(frozen=True)
class Batcher:
    tokenizer: Any
    text_index: int
    max_length: int
    batch_tokens: int
    boundary: int
    """Some models encode positions otherwise in a batch longer than this, so no batch has texts of both sides."""

    def windows(self, source: Iterable[pyarrow.RecordBatch]) -> Iterator[Window]:
        """A thread tokenises the next window while the caller runs the model on this one."""
        with ThreadPoolExecutor(1) as thread:
            ahead: Future[Window] | None = None
            for rows in source:
                for part in self._split(rows):
                    ready, ahead = ahead, thread.submit(self._window, part)
                    if ready is not None:
                        yield ready.result()
            if ahead is not None:
                yield ahead.result()

    def _split(self, rows: pyarrow.RecordBatch) -> Iterator[pyarrow.RecordBatch]:
        sizes = pyarrow.compute.binary_length(rows.column(self.text_index)).fill_null(0).to_numpy()
        ends = numpy.cumsum(sizes)
        most_bytes = _WINDOW_TEXT_BYTES_FOR_A_BATCH_TOKEN * self.batch_tokens
        first = 0
        while first < len(rows):
            fitting = int(numpy.searchsorted(ends, ends[first] - sizes[first] + most_bytes)) - first
            count = max(1, min(fitting, _WINDOW_ROWS))
            yield rows.slice(first, count)
            first += count

    def _window(self, rows: pyarrow.RecordBatch) -> Window:
        # A Spark string can hold any bytes.
        texts = [
            (raw or b"").decode(errors="replace")
            for raw in rows.column(self.text_index).cast(pyarrow.large_binary()).to_pylist()
        ]
        # One token more shows whether a text is too long. Only the tokenizer knows which special tokens a cut keeps.
        tokens = [
            ids if text else [] for text, ids in zip(texts, self._tokenise(texts, self.max_length + 1), strict=True)
        ]
        cut = [position for position, ids in enumerate(tokens) if len(ids) > self.max_length]
        for position in cut:
            tokens[position] = self._tokenise([texts[position]], self.max_length)[0][: self.max_length]
        lengths = [len(ids) for ids in tokens]
        batches = []
        for positions in group_by_length(lengths, self.batch_tokens, self.boundary):
            padded = numpy.full((len(positions), lengths[positions[0]]), tokens[positions[0]][0], dtype=numpy.int64)
            for row, position in enumerate(positions):
                padded[row, : lengths[position]] = tokens[position]
            batches.append(TokenBatch(positions, padded, numpy.array([lengths[position] for position in positions])))
        return Window(rows, batches, len(cut))

    def _tokenise(self, texts: list[str], max_length: int) -> list[list[int]]:
        return list(
            self.tokenizer(texts, truncation=True, max_length=max_length, return_attention_mask=False)["input_ids"]
        )
