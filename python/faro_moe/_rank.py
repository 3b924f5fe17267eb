"""A barrier task that runs a model over its share of the rows."""

from __future__ import annotations

import gc
import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import pyarrow
import torch
from pyspark import BarrierTaskContext, SparkFiles
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from faro_moe._batching import Batcher, Window, one_ahead
from faro_moe._plan import ModelPlan
from faro_moe._runner import ModelRunner
from faro_moe._tokenising import ForEmbedding
from faro_moe.torch import Exchange, Group, Options, _java
from faro_moe.torch._experts import experts_modules

_BATCH_TOKENS = {"cuda": 16_384, "cpu": 2048}
_PEERS_ERROR_FIRST_SECONDS = 3


@dataclass(frozen=True)
class TextJob:
    """What the driver has checked, and every rank gets."""

    plan: ModelPlan
    text_index: int
    schema: StructType
    settings: dict[str, Any]
    is_local: bool
    executor_cores: int | None
    """None if an executor has all of its host's, and 0 if the user has set the number of threads."""
    batch_tokens: int | None
    compiles: bool | None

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
                if group.device.type == "cpu" and self.executor_cores != 0:
                    torch.set_num_threads(self._cores(task))
                yield from self._results(group, source)
        except OSError:
            # Spark reports the first task that fails, which should be the rank with the cause and not its peers.
            time.sleep(_PEERS_ERROR_FIRST_SECONDS)
            raise
        finally:
            # Spark keeps the worker for other tasks.
            gc.collect()
            torch.cuda.empty_cache()

    def _cores(self, task: BarrierTaskContext) -> int:
        """Spark allows PyTorch one thread for each task. The ranks on an executor share all its cores."""
        addresses = [each.address for each in task.getTaskInfos()]
        cores = min(self.executor_cores or sys.maxsize, len(os.sched_getaffinity(0)))
        return max(1, cores // addresses.count(addresses[task.partitionId()]))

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
        model, tokenise, pool = self.plan.load(group), self.plan.tokeniser(), None
        if self.plan.pooling and isinstance(tokenise, ForEmbedding):
            pool = partial(self.plan.pooling.apply, prompt_tokens=tokenise.prompt_tokens())
        runner = ModelRunner(model, group, pool, self.compiles)
        # This opens the exchanges. The ranks meet for that through Spark, which waits however long one of them loads.
        runner.run_without_rows()
        rope = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
        boundary = rope.get("original_max_position_embeddings", 0) if rope.get("rope_type") == "longrope" else 0
        batch_tokens = self.batch_tokens or _BATCH_TOKENS[group.device.type]
        batcher = Batcher(tokenise, self.text_index, batch_tokens, not runner.packs, boundary)
        opening = {"rank": _describe(group, model), "openMs": round(1000 * (time.monotonic() - start))}
        print(f"faro_moe: {opening['rank']}", file=sys.stderr)

        def finish(window: Window) -> tuple[pyarrow.RecordBatch, dict[str, Any]]:
            if group.device.type == "cuda":
                torch.cuda.set_device(group.device)
            is_null = window.rows.column(self.text_index).is_null().to_numpy(zero_copy_only=False)
            added = self._outputs(window, runner), pyarrow.array(window.tokens_of_row, mask=is_null)
            columns = [*window.rows.columns, *added, pyarrow.nulls(len(window.rows), pyarrow.string())]
            done = {"tokens": int(window.tokens_of_row.sum()), "cutTexts": window.cut_texts, "load": runner.take_load()}
            return pyarrow.RecordBatch.from_arrays(columns, self.schema.names), done

        schema = None
        for results, done in one_ahead(finish, batcher.windows(source)):
            schema = results.schema
            yield _report(schema, done)
            # The results push the small report out of the worker's buffer.
            yield results
        runner.serve_others()
        opening["rank"] = f"{opening['rank']}{', compiled' if runner.is_compiled else ''}"
        yield _report(schema or to_arrow_schema(self.schema), opening)

    def _outputs(self, window: Window, runner: ModelRunner) -> pyarrow.Array:
        kind = pyarrow.list_(pyarrow.field("element", pyarrow.float32())) if self.plan.pooling else pyarrow.float64()
        if not window.batches:
            return pyarrow.nulls(len(window.rows), kind)
        values = torch.cat([runner.run(batch) for batch in window.batches]).cpu().numpy()
        is_null = window.tokens_of_row == 0
        if not self.plan.pooling:
            return pyarrow.array(numpy.bincount(window.row_of_sequence, values, len(window.rows)), mask=is_null)
        places = numpy.zeros(len(window.rows), dtype=numpy.int64)
        places[window.row_of_sequence] = numpy.arange(len(values))
        by_length = pyarrow.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]).cast(kind)
        return by_length.take(pyarrow.array(places, mask=is_null))


def _describe(group: Group, model: Any) -> str:
    # A lone GPU needs none.
    exchange = next((each for each in group._exchanges if isinstance(each, Exchange)), None)
    paths, neighbours = (exchange.paths, exchange.ranks_on_this_gpu) if exchange else (["direct"], [])
    device = (
        f"{group.device} ({torch.cuda.get_device_name(group.device)})"
        if group.device.type == "cuda"
        else f"cpu with {torch.get_num_threads()} threads"
    )
    held = sum(each.nbytes for module in experts_modules(model).values() for each in module.parameters())
    sharing = f", on the same GPU as the ranks {neighbours}" if neighbours else ""
    return f"rank {group.rank}: {device}, paths [{', '.join(paths)}], {held} bytes of experts{sharing}"


def _report(schema: pyarrow.Schema, fields: dict[str, Any]) -> pyarrow.RecordBatch:
    """A row that the JVM takes out again, and adds to its accumulators."""
    nulls = [pyarrow.nulls(1, kind) for kind in schema.types[:-1]]
    return pyarrow.RecordBatch.from_arrays(
        [*nulls, pyarrow.array([json.dumps(fields)], schema.types[-1])], schema.names
    )
