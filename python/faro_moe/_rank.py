"""A barrier task that runs a model over its share of the rows."""

from __future__ import annotations

import gc
import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
import pyarrow
import torch
from pyspark import BarrierTaskContext, SparkFiles
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from faro_moe._batching import Batcher, Window
from faro_moe._runner import ModelRunner
from faro_moe.torch import Exchange, Group, Options, _java
from faro_moe.torch._experts import experts_modules, require_transformers
from faro_moe.torch._loading import ModelSource

_TYPES = {None: "auto", "bf16": "bfloat16", "fp16": "float16", "fp32": "float32"}
_BATCH_TOKENS = {"cuda": 16_384, "cpu": 2048}
_MAX_LOGITS = 1 << 29
_MAX_LOGITS_OF_A_TEXT = 1 << 32
_NO_LIMIT = 1 << 30
_PEERS_ERROR_FIRST_SECONDS = 3


@dataclass(frozen=True)
class TextJob:
    """What the driver has checked, and every rank gets."""

    model: str
    revision: str | None
    dtype: str
    experts: int
    output: str
    text_index: int
    schema: StructType
    settings: dict[str, Any]
    is_local: bool
    max_length: int
    batch_tokens: int | None

    @classmethod
    def plan(
        cls,
        model: str | os.PathLike[str],
        output: str,
        text_index: int,
        schema: StructType,
        settings: dict[str, Any],
        is_local: bool,
        max_length: int | None,
        batch_tokens: int | None,
        dtype: str | None,
    ) -> TextJob:
        """Refuses a bad model without reading a weight."""
        if dtype not in _TYPES:
            raise ValueError(f"dtype is {dtype!r}, but it must be 'bf16', 'fp16' or 'fp32'")
        source = _source(model, output, {})
        # All ranks get the same files, even if the Hub's change meanwhile.
        revision = source.commit
        tokenizer = _tokenizer(source.name, revision)
        if os.path.isdir(source.name):
            source.load(Group(device="cpu"), torch.device("meta"))
        positions = getattr(source.config.get_text_config(), "max_position_embeddings", None) or _NO_LIMIT
        if max_length is not None and max_length > positions:
            raise ValueError(f"max_length is {max_length}, but the model takes at most {positions} tokens")
        fitting = _MAX_LOGITS_OF_A_TEXT // len(tokenizer) if output == "score" else _NO_LIMIT
        max_length = max_length or int(min(positions, tokenizer.model_max_length, fitting))
        return cls(
            source.name,
            revision,
            _TYPES[dtype],
            source.experts,
            output,
            text_index,
            schema,
            settings,
            is_local,
            max_length,
            batch_tokens,
        )

    def run(self, source: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        task = BarrierTaskContext.get()
        _java.jar_folders[:] = [Path(SparkFiles.getRootDirectory()), Path.cwd(), _java.jar_folders[-1]]
        options = Options(**{name: value for name, value in self.settings.items() if name != "backend"})
        try:
            with Group(
                task.partitionId(),
                len(task.getTaskInfos()),
                task.allGather if len(task.getTaskInfos()) > 1 else None,
                device=self._device(task),
                options=options,
            ) as group:
                yield from self._results(group, source)
        except OSError:
            # Spark reports the first task that fails, which should be the rank with the cause and not its peers.
            time.sleep(_PEERS_ERROR_FIRST_SECONDS)
            raise
        finally:
            # Spark keeps the worker for other tasks.
            gc.collect()
            torch.cuda.empty_cache()

    def _device(self, task: BarrierTaskContext) -> str:
        gpus = task.resources().get("gpu")
        with _java.python_errors():
            gpu = _java.java_class("io.faro.moe.backend.DeviceChoice").of(
                self.settings["backend"],
                gpus.addresses[0] if gpus else None,
                self.is_local,
                task.partitionId(),
                lambda: torch.cuda.device_count() if torch.cuda.is_available() else 0,
            )
        return "cpu" if gpu < 0 else f"cuda:{gpu}"

    def _results(self, group: Group, source: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        start = time.monotonic()
        if group.device.type == "cuda":
            torch.cuda.set_device(group.device)
        options = {"dtype": self.dtype, "revision": self.revision or "main"}
        model = _source(self.model, self.output, options).load(group, group.device)
        runner = ModelRunner(model, group, self.output)
        # This opens the exchanges. The ranks meet for that through Spark, which waits however long one of them loads.
        runner.run_without_rows()
        batch_tokens = _BATCH_TOKENS[group.device.type]
        if self.output == "score":
            batch_tokens = min(batch_tokens, _MAX_LOGITS // len(model.get_input_embeddings().weight))
        rope = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
        boundary = rope.get("original_max_position_embeddings", 0) if rope.get("rope_type") == "longrope" else 0
        tokenizer = _tokenizer(self.model, self.revision)
        batcher = Batcher(tokenizer, self.text_index, self.max_length, self.batch_tokens or batch_tokens, boundary)
        opening = {"rank": _describe(group, model), "openMs": round(1000 * (time.monotonic() - start))}
        print(f"faro_moe: {opening['rank']}", file=sys.stderr)

        schema = None
        for window in batcher.windows(source):
            columns = [
                *window.rows.columns,
                self._outputs(window, runner),
                pyarrow.nulls(len(window.rows), pyarrow.string()),
            ]
            results = pyarrow.RecordBatch.from_arrays(columns, self.schema.names)
            schema = results.schema
            tokens = sum(int(batch.lengths.sum()) for batch in window.batches)
            yield _report(schema, {"tokens": tokens, "cutTexts": window.cut_texts, "load": runner.take_load()})
            # The results push the small report out of the worker's buffer.
            yield results
        runner.serve_others()
        yield _report(schema or to_arrow_schema(self.schema), opening)

    def _outputs(self, window: Window, runner: ModelRunner) -> pyarrow.Array:
        kind = (
            pyarrow.float64() if self.output == "score" else pyarrow.list_(pyarrow.field("element", pyarrow.float32()))
        )
        if not window.batches:
            return pyarrow.nulls(len(window.rows), kind)
        values = torch.cat([runner.run(batch) for batch in window.batches]).cpu().numpy()
        if self.output == "score":
            by_length = pyarrow.array(values)
        else:
            by_length = pyarrow.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]).cast(kind)
        places = numpy.full(len(window.rows), -1)
        places[[position for batch in window.batches for position in batch.positions]] = numpy.arange(len(values))
        return by_length.take(pyarrow.array(places, mask=places < 0))


def _source(model: str | os.PathLike[str], output: str, options: dict[str, Any]) -> ModelSource:
    require_transformers()
    from transformers import AutoModel

    return ModelSource.resolve(model, None if output == "score" else AutoModel, options)


def _tokenizer(model: str, revision: str | None) -> Any:
    from transformers import AutoTokenizer

    advice = f"{model} has no tokenizer that transformers can load. Put the model's tokenizer files beside its weights"
    try:
        tokenizer = AutoTokenizer.from_pretrained(
            model, revision=revision or "main", trust_remote_code=False, truncation_side="right"
        )
    except (OSError, ValueError, TypeError) as error:
        raise ValueError(advice) from error
    # Without its files, some tokenizers load with nothing but their special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ValueError(advice)
    return tokenizer


def _describe(group: Group, model: Any) -> str:
    # A lone GPU needs none.
    exchange = next((each for each in group._exchanges if isinstance(each, Exchange)), None)
    paths, neighbours = (exchange.paths, exchange.ranks_on_this_gpu) if exchange else (["direct"], [])
    device = f"{group.device} ({torch.cuda.get_device_name(group.device)})" if group.device.type == "cuda" else "cpu"
    held = sum(each.nbytes for module in experts_modules(model).values() for each in module.parameters())
    sharing = f", on the same GPU as the ranks {neighbours}" if neighbours else ""
    return f"rank {group.rank}: {device}, paths [{', '.join(paths)}], {held} bytes of experts{sharing}"


def _report(schema: pyarrow.Schema, fields: dict[str, Any]) -> pyarrow.RecordBatch:
    """A row that the JVM takes out again, and adds to its accumulators."""
    nulls = [pyarrow.nulls(1, kind) for kind in schema.types[:-1]]
    return pyarrow.RecordBatch.from_arrays(
        [*nulls, pyarrow.array([json.dumps(fields)], schema.types[-1])], schema.names
    )
