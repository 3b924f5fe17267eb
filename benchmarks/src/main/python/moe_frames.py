"""Times embed and score on a DataFrame on GPU 0, beside a pandas UDF around compiled transformers."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import faro_moe
import moe_shapes
import pandas
import torch
from faro_moe._batching import group_by_length
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import pandas_udf
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

# So that no checkpoint has more than 15 GB. Each shape gets as many rows as take about ten seconds.
LAYERS = {"OLMoE": 16, "Qwen3": 12, "Mixtral": 4, "Granite": 24}
VOCABULARY = {"OLMoE": 50_304, "Qwen3": 151_936, "Mixtral": 32_000, "Granite": 49_155}
ROWS = {"OLMoE": 12_000, "Qwen3": 15_000, "Mixtral": 12_000, "Granite": 27_000}
BATCH_TOKENS, MOST_LOGITS = 16_384, 1 << 30


def save(shape: str, folder: Path) -> None:
    """Each number is a token."""
    changes = {
        "num_hidden_layers": LAYERS[shape],
        "vocab_size": VOCABULARY[shape],
        "eos_token_id": 0,
        "pad_token_id": 0,
    }
    moe_shapes.make(shape, AutoModelForCausalLM, **changes).save_pretrained(folder, max_shard_size="5GB")
    torch.cuda.empty_cache()
    tokenizer = Tokenizer(models.WordLevel({f"w{number}": number for number in range(VOCABULARY[shape])}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)


def texts(spark: SparkSession, shape: str, rows: int) -> DataFrame:
    """The logarithm of a text's length is spread evenly, from 8 to 1,024 tokens."""
    length = "int(8 * pow(128, pmod(hash(id), 1000) / 1000))"
    words = f"transform(sequence(1, {length}), at -> concat('w', pmod(hash(id, at), {VOCABULARY[shape]})))"
    table = spark.range(rows, numPartitions=1).selectExpr(f"{length} as length", f"array_join({words}, ' ') as text")
    return table.localCheckpoint()


@torch.inference_mode()
def peers_results(model: Any, tokenizer: Any, column: pandas.Series) -> pandas.Series:
    """Batches have texts of similar length, and their results stay on the GPU until the end."""
    scores = model is not model.base_model
    tokens = [[0] * scores + ids for ids in tokenizer(column.tolist(), return_attention_mask=False).input_ids]
    most = min(BATCH_TOKENS, MOST_LOGITS // model.config.vocab_size) if scores else BATCH_TOKENS
    batches, results = group_by_length([len(ids) for ids in tokens], most, True), []
    for batch in batches:
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(tokens[at]) for at in batch], True, -1).cuda()
        # Padding on the right needs no attention mask, which would take a slower kernel.
        outputs, mask = model(ids.clamp(min=0), use_cache=False), ids >= 0
        if scores:
            logits, targets = outputs.logits[:, :-1].flatten(0, 1).float(), ids[:, 1:].flatten()
            losses = torch.nn.functional.cross_entropy(logits, targets, ignore_index=-1, reduction="none")
            results.append(-losses.view(len(ids), -1).sum(1).double())
        else:
            results.append(
                (outputs.last_hidden_state * mask[..., None]).sum(1, dtype=torch.float32) / mask.sum(1, True)
            )
    ordered = pandas.Series(list(torch.cat(results).cpu().numpy()), [at for batch in batches for at in batch])
    return ordered.sort_index()


def peer(folder: str, scores: bool, columns: Iterator[pandas.Series]) -> Iterator[pandas.Series]:
    kind = AutoModelForCausalLM if scores else AutoModel
    model = kind.from_pretrained(folder, experts_implementation="grouped_mm", device_map="cuda")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    torch._dynamo.config.recompile_limit = 64
    # cuDNN's attention makes a plan for each new shape, which would take longer than the batch.
    torch.backends.cuda.enable_cudnn_sdp(False)
    for layer in model.base_model.layers:
        layer.compile(dynamic=True)
    for column in columns:
        yield peers_results(model, tokenizer, column)


def on_peer(table: DataFrame, folder: str, scores: bool) -> DataFrame:
    def run(columns: Iterator[pandas.Series]) -> Iterator[pandas.Series]:
        return peer(folder, scores, columns)

    return table.withColumn("result", pandas_udf(run, "double" if scores else "array<float>")("text"))


def measure(
    spark: SparkSession, shape: str, folder: Path, calls: tuple[str, ...] = ("embed", "score")
) -> dict[str, dict[str, float]]:
    """Tokens a second. A small job's time is taken off a large one's, which leaves out loading and compiling."""
    save(shape, folder)
    small, large = texts(spark, shape, 500), texts(spark, shape, 500 + ROWS[shape])
    tokens = large.groupBy().sum("length").first()[0] - small.groupBy().sum("length").first()[0]

    def seconds(way: str, scores: bool, table: DataFrame) -> float:
        call = faro_moe.score if scores else faro_moe.embed
        rows = call(table, folder, ranks=1, compile=True) if way == "Faro" else on_peer(table, str(folder), scores)
        start = time.perf_counter()
        rows.write.format("noop").mode("append").save()
        return time.perf_counter() - start

    rates: dict[str, dict[str, float]] = {}
    for name in calls:
        for way in ("Faro", "transformers"):
            # The first job fills the compiler's cache.
            taken = [seconds(way, name == "score", table) for table in (small, small, large)]
            rates.setdefault(f"{shape}, {name} on a DataFrame", {})[way] = tokens / (taken[2] - taken[1])
            print(shape, name, way, tokens, "tokens, seconds:", taken, file=sys.stderr, flush=True)
    return rates
