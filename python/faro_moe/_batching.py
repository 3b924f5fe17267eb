"""Cuts a rank's rows into windows, and a window's sequences into batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

import numpy
import pyarrow
import pyarrow.compute

from faro_moe._tokenising import Sequence, Tokens

_WINDOW_ROWS = 8192
_WINDOW_TEXT_BYTES_FOR_A_BATCH_TOKEN = 128

_In = TypeVar("_In")
_Out = TypeVar("_Out")


@dataclass(frozen=True)
class TokenBatch:
    """Sequences that lie one after another, without padding."""

    lengths: Any
    ids: Any
    targets: Any

    @classmethod
    def of(cls, sequences: list[Sequence]) -> TokenBatch:
        return cls(
            numpy.array([len(each.ids) for each in sequences]),
            numpy.fromiter(chain.from_iterable(each.ids for each in sequences), numpy.int64),
            numpy.fromiter(chain.from_iterable(each.targets or () for each in sequences), numpy.int64),
        )


@dataclass(frozen=True)
class Window:
    """Rows that are held together, which bounds a rank's memory."""

    rows: pyarrow.RecordBatch
    batches: list[TokenBatch]
    row_of_sequence: Any
    """In the order of the batches."""
    tokens_of_row: Any
    cut_texts: int


def one_ahead(work: Callable[[_In], _Out], items: Iterable[_In]) -> Iterator[_Out]:
    """A thread works on the next item while the caller has this one's result."""
    with ThreadPoolExecutor(1) as thread:
        ahead: Future[_Out] | None = None
        for item in items:
            ready, ahead = ahead, thread.submit(work, item)
            if ready is not None:
                if ready.exception():
                    ahead.cancel()
                yield ready.result()
        if ahead is not None:
            yield ahead.result()


def group_by_length(lengths: list[int], batch_tokens: int, is_padded: bool, boundary: int = 0) -> list[list[int]]:
    """The positions of each batch, longest first."""
    batches: list[list[int]] = []
    taken = longest = 0
    for position in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        length = lengths[position]
        taken += longest if is_padded else length
        if not batches or taken > batch_tokens or length <= boundary < longest:
            batches.append([])
            taken = longest = length
        batches[-1].append(position)
    return batches


@dataclass(frozen=True)
class Batcher:
    tokenise: Callable[[list[str]], list[Tokens]]
    text_index: int
    batch_tokens: int
    is_padded: bool
    boundary: int
    """Some models encode positions otherwise in a batch longer than this, so no batch has texts of both sides."""

    def windows(self, source: Iterable[pyarrow.RecordBatch]) -> Iterator[Window]:
        return one_ahead(self._window, chain.from_iterable(map(self._split, source)))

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
        stored = rows.column(self.text_index).cast(pyarrow.large_binary()).to_pylist()
        texts = {row: raw.decode(errors="replace") for row, raw in enumerate(stored) if raw}
        tokens = dict(zip(texts, self.tokenise(list(texts.values())) if texts else [], strict=True))
        sequences = [(row, each) for row, found in tokens.items() for each in found.sequences]
        groups = group_by_length(
            [len(each.ids) for _, each in sequences], self.batch_tokens, self.is_padded, self.boundary
        )
        return Window(
            rows,
            [TokenBatch.of([sequences[at][1] for at in group]) for group in groups],
            numpy.array([sequences[at][0] for group in groups for at in group], dtype=numpy.int64),
            numpy.array([tokens[row].used if row in tokens else 0 for row in range(len(rows))], dtype=numpy.int32),
            sum(found.was_cut for found in tokens.values()),
        )
