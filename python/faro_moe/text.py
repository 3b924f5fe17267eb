"""Whole models on a text column."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from pyspark.resource import ResourceProfile
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import ArrayType, DoubleType, FloatType, IntegerType, StringType, StructField, StructType

from faro_moe import _driver

if TYPE_CHECKING:
    from faro_moe._rank import TextJob

_MAX_RANKS = 256


def embed(
    df: DataFrame,
    model: str | os.PathLike[str],
    input_col: str = "text",
    output_col: str = "embedding",
    pooling: str | None = None,
    ranks: int | None = None,
    *,
    prompt: str | None = None,
    prompt_name: str | None = None,
    tokens_col: str | None = None,
    max_length: int | None = None,
    batch_tokens: int | None = None,
    dtype: str | None = None,
    experts_dtype: str | None = None,
    compile: bool | None = None,
) -> DataFrame:
    """Adds each text's embedding as array<float>, with the checkpoint's own pooling, prompt and normalisation.

    The same rows come out, in no particular order. A null, an empty text or a text without tokens gives a null.

    Args:
        model: a folder that the driver and all executors see, or a Hub id.
        pooling: "mean" over all tokens, or the "last" token's. By default the checkpoint's own, or else "mean".
        ranks: how many tasks share the experts. By default one for each GPU, or without GPUs for each executor.
        prompt: a text to put before each, in place of the checkpoint's default prompt.
        prompt_name: the name of one of the checkpoint's prompts, such as "query".
        tokens_col: a further column, for the number of tokens that went into the result.
        max_length: longer texts are cut to this many tokens. By default the checkpoint's own limit.
        batch_tokens: the most tokens in one call of the model. A longer text gets a call of its own.
        dtype: "bf16", "fp16" or "fp32". By default that of the checkpoint.
        experts_dtype: "fp8" rounds the experts to FP8, which is faster and less exact.
        compile: whether to compile the model. By default it is compiled on a GPU, once the job has proved long.
    """
    if pooling not in (None, "mean", "last"):
        raise ValueError(f"pooling is {pooling!r}, but it must be 'mean' or 'last'")
    if not isinstance(prompt or "", str) or (prompt is not None and prompt_name is not None):
        raise ValueError("Give a text as prompt, or a name as prompt_name, and not both")
    chosen = {"mode": pooling, "prompt": prompt, "prompt_name": prompt_name}
    options = max_length, batch_tokens, dtype, experts_dtype, compile
    return _apply(df, model, input_col, output_col, chosen, ranks, tokens_col, *options)[0]


def score(
    df: DataFrame,
    model: str | os.PathLike[str],
    input_col: str = "text",
    output_col: str = "logprob",
    ranks: int | None = None,
    *,
    tokens_col: str | None = None,
    max_length: int | None = None,
    batch_tokens: int | None = None,
    dtype: str | None = None,
    experts_dtype: str | None = None,
    compile: bool | None = None,
) -> DataFrame:
    """Adds each text's log-probability as a double: the sum over all its tokens, the first after BOS or EOS.

    A text of more than `max_length` tokens is scored whole, in rolling windows. Everything else is as in `embed`.
    """
    options = max_length, batch_tokens, dtype, experts_dtype, compile
    return _apply(df, model, input_col, output_col, None, ranks, tokens_col, *options)[0]


def _apply(
    df: DataFrame,
    model: str | os.PathLike[str],
    input_col: str,
    output_col: str,
    embedding: dict[str, str | None] | None,
    ranks: int | None = None,
    tokens_col: str | None = None,
    max_length: int | None = None,
    batch_tokens: int | None = None,
    dtype: str | None = None,
    experts_dtype: str | None = None,
    compiles: bool | None = None,
) -> tuple[DataFrame, Any]:
    """Returns the rows, and the JVM's metrics that fill in as actions on them run."""
    faro = _driver.java_package(df)
    added = {"output_col": output_col} | ({} if tokens_col is None else {"tokens_col": tokens_col})
    text_index = _check_columns(df, input_col, added)
    for name, number in (("ranks", ranks), ("max_length", max_length), ("batch_tokens", batch_tokens)):
        if number is not None and (isinstance(number, bool) or not isinstance(number, int) or number < 1):
            raise ValueError(f"{name} is {number!r}, but it must be a whole number, 1 or more")
    if not isinstance(compiles, (bool, type(None))):
        raise ValueError(f"compile is {compiles!r}, but it must be True, False or None")
    # Columns travel under their positions, since Arrow's operator takes neither equal names nor all characters.
    names = [f"c{index}" for index in range(len(df.columns))]
    schema = StructType(
        [StructField(names[at], each.dataType, True, each.metadata) for at, each in enumerate(df.schema)]
    )
    schema.add("output", DoubleType() if embedding is None else ArrayType(FloatType()))
    schema.add("tokens", IntegerType()).add("report", StringType())

    spark = df.sparkSession.sparkContext._jsc.sc()
    job_type = _job_type()
    from faro_moe._plan import ModelPlan

    with _driver.python_errors():
        placement = faro.cluster.RankPlacement(spark, False)
        settings = dict(faro.cluster.RankSettings.of(spark))
    plan = ModelPlan.of(model, embedding, max_length, dtype, experts_dtype)
    job = job_type(plan, text_index, schema, settings, spark.isLocal(), _executor_cores(df), batch_tokens, compiles)
    most = min(plan.experts, _MAX_RANKS)
    if ranks is not None and ranks > most:
        raise ValueError(f"ranks is {ranks}, but with this model's {plan.experts} experts it must be at most {most}")
    try:
        with _driver.python_errors():
            ranks = placement.ranks(ranks or 0, plan.experts)
    except RuntimeError as too_many:
        raise ValueError(str(too_many)) from None
    profile = placement.profileFor(ranks)
    # Spark 3.5 takes no profile here.
    placed = (
        {"profile": ResourceProfile(profile.get())}
        if profile.isPresent() and not spark.version().startswith("3.")
        else {}
    )

    metrics = faro.cluster.ModelMetrics(spark)
    rows = df.toDF(*names).repartition(ranks).mapInArrow(job.run, schema, barrier=True, **placed)
    rows = DataFrame(metrics.takeReports(rows._jdf, "report"), df.sparkSession)
    rows = rows.drop("tokens") if tokens_col is None else rows
    # This shuffle lets Spark take only some partitions, as `limit` does, and run the ranks again after a failure.
    return rows.repartition(sql.xxhash64(names[text_index])).toDF(*df.columns, *added.values()), metrics


def _executor_cores(df: DataFrame) -> int | None:
    context = df.sparkSession.sparkContext
    conf = context.getConf()
    if conf.contains("spark.executorEnv.OMP_NUM_THREADS"):
        return 0
    if context._jsc.sc().isLocal():
        return int(
            context._jsc.sc().maxNumConcurrentTasks(context._jsc.sc().resourceProfileManager().defaultResourceProfile())
        )
    cores = conf.get("spark.executor.cores", None if context.master.startswith("spark://") else "1")
    return None if cores is None else int(cores)


def _job_type() -> type[TextJob]:
    try:
        from faro_moe._rank import TextJob
    except ModuleNotFoundError as missing:
        raise ImportError(
            f"embed and score need the module {missing.name}. "
            "Install this package with its extra: pip install 'faro-spark[models]', or in a checkout './python[models]'"
        ) from None
    return TextJob


def _check_columns(df: DataFrame, input_col: str, added: dict[str, str]) -> int:
    """Returns the position of the text."""
    if df.isStreaming:
        raise ValueError("embed and score take no streaming DataFrame. Call them inside foreachBatch")
    if not all(isinstance(name, str) for name in (input_col, *added.values())):
        raise TypeError("input_col, output_col and tokens_col must be the names of columns")
    exact = df.sparkSession.conf.get("spark.sql.caseSensitive").strip().lower() == "true"

    def positions(name: str) -> list[int]:
        return [
            index for index, own in enumerate(df.columns) if own == name or (not exact and own.lower() == name.lower())
        ]

    found = positions(input_col)
    if len(found) != 1:
        raise ValueError(
            f"There are {len(found)} columns named {input_col!r} among {df.columns}. "
            "Set input_col to the one with the texts"
        )
    if not isinstance(df.schema[found[0]].dataType, StringType):
        raise ValueError(
            f"The column {input_col!r} is {df.schema[found[0]].dataType.simpleString()}, but it must be string"
        )
    for argument, name in added.items():
        if positions(name) or (argument == "tokens_col" and name.lower() == added["output_col"].lower()):
            raise ValueError(f"There is a column {name!r} already. Set {argument} to another name")
    for each in df.schema:
        try:
            to_arrow_type(each.dataType)
        except TypeError:
            raise ValueError(
                f"The column {each.name!r} is {each.dataType.simpleString()}, which Arrow cannot carry. "
                "Cast it or drop it"
            ) from None
    return found[0]
