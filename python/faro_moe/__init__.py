"""Faro's Mixture-of-Experts stage for PySpark. Start Spark with --jars faro.jar,faro-moe.jar."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from pyspark.ml import Transformer
from pyspark.sql import DataFrame

__all__ = ["MoeResult", "MoeStage"]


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
class MoeStage(Transformer):  # type: ignore[misc]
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
        if type(dataset).__module__.startswith("pyspark.sql.connect"):
            raise TypeError("The MoE stage needs a classic Spark session, not Spark Connect")
        faro = dataset.sparkSession._jvm.io.faro.moe
        if type(faro.spark.MoeStage).__name__ == "JavaPackage":
            raise RuntimeError("Spark does not have Faro's classes. Start it with --jars faro.jar,faro-moe.jar")
        stage = faro.spark.MoeStage.ofModel(str(self.model), self.layer).withColumns(self.input_col, self.output_col)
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
        result = stage.apply(dataset._jdf)
        return MoeResult(DataFrame(result.rows(), dataset.sparkSession), result.metrics())

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.apply(dataset).rows
