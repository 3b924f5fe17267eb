"""One MoE layer on a vector column."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, fields
from typing import Any

from pyspark.ml import Transformer
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import DataFrame

from faro_moe import _driver

_FORMAT = 1


class MoeResult:
    """A stage's rows, and metrics that fill in as actions on them run."""

    def __init__(self, rows: DataFrame, metrics: Any) -> None:
        self.rows = rows
        self._metrics = metrics

    def load_per_expert(self) -> list[int]:
        return list(self._metrics.loadPerExpert())

    def ranks(self) -> list[str]:
        """A line for each rank, with its back end and its paths."""
        return list(self._metrics.ranks().toArray())


@dataclass(eq=False)
class MoeStage(Transformer, MLReadable, MLWritable):  # type: ignore[misc]
    """Applies one MoE layer of a Hugging Face checkpoint to a vector column.

    The same rows come out, in no particular order, with the output vector in the input's type.
    """

    model: str
    """A folder on any Hadoop file system."""
    layer: int
    input_col: str = "features"
    output_col: str = "output"
    choices: tuple[str, str] | None = None
    """The names of two more columns, for the chosen experts and their weights."""
    routing: tuple[str, str] | None = None
    """The columns with your own choice of experts and weights."""
    experts: Any = field(default=None, repr=False)
    """A JVM object that implements io.faro.moe.Experts.Factory, in place of the model's routed experts."""
    ranks: int | None = None
    batch_rows: int | None = None
    dtype: str | None = None
    """bf16, fp16 or fp32 on the device. By default the type of the model's weights."""

    def __post_init__(self) -> None:
        super().__init__()
        if self.dtype not in (None, "bf16", "fp16", "fp32"):
            raise ValueError(f"dtype is {self.dtype!r}, but it must be 'bf16', 'fp16' or 'fp32'")
        for name, pair in (("choices", self.choices), ("routing", self.routing)):
            if pair is not None and (isinstance(pair, str) or len(pair) != 2):
                raise ValueError(f"{name} is {pair!r}, but it must be two column names: the experts and the weights")

    def apply(self, dataset: DataFrame) -> MoeResult:
        """Like transform, with the metrics."""
        faro = _driver.java_package(dataset)
        folder = str(self.model)
        if folder.startswith("~"):
            folder = "file:" + os.path.expanduser(folder)
        stage = faro.spark.MoeStage.ofModel(folder, self.layer).withColumns(self.input_col, self.output_col)
        if self.choices is not None:
            stage = stage.withChoices(*self.choices)
        if self.routing is not None:
            stage = stage.withRouting(*self.routing)
        if self.experts is not None:
            stage = stage.withExperts(self.experts)
        if self.ranks is not None:
            stage = stage.withRanks(self.ranks)
        if self.batch_rows is not None:
            stage = stage.withBatchRows(self.batch_rows)
        if self.dtype is not None:
            stage = stage.withType(faro.ElementType.valueOf(self.dtype.upper()))
        with _driver.python_errors():
            result = stage.apply(dataset._jdf)
        return MoeResult(DataFrame(result.rows(), dataset.sparkSession), result.metrics())

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.apply(dataset).rows

    def write(self) -> MLWriter:
        """Saves the settings and the model's path, and not its weights."""
        if self.experts is not None:
            raise ValueError("A stage with experts of your own cannot be saved. Set experts after loading it")
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader:
        return _Reader(cls)


class _Writer(MLWriter):  # type: ignore[misc]
    def __init__(self, stage: MoeStage) -> None:
        super().__init__()
        self._stage = stage

    def saveImpl(self, path: str) -> None:
        settings = {each.name: getattr(self._stage, each.name) for each in fields(MoeStage)}
        saved = {"format": _FORMAT, "settings": {**settings, "model": str(self._stage.model)}}
        DefaultParamsWriter.saveMetadata(self._stage, path, self.sc, extraMetadata={"faro": saved})


class _Reader(MLReader):  # type: ignore[misc]
    def __init__(self, kind: type[MoeStage]) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> MoeStage:
        metadata = DefaultParamsReader.loadMetadata(path, self.sc)
        saved = metadata.get("faro", {})
        if saved.get("format") != _FORMAT:
            raise ValueError(f"{path} holds no MoeStage of format {_FORMAT}. If a newer Faro saved it, upgrade")
        settings: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in saved["settings"].items()
        }
        stage = self._kind(**settings)
        stage._resetUid(metadata["uid"])
        return stage
