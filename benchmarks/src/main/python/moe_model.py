"""Times whole models on GPU 0: four shapes in PyTorch beside transformers, and then one on a DataFrame.

usage: moe_model.py

It prints its figures as one line of JSON, in tokens a second, and needs 14 GB of temporary files.
"""

import gc
import json
import sys
import tempfile
import time
from pathlib import Path

import local_spark
import moe_shapes
import torch
from faro_moe import text
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

TEXTS, LENGTH = moe_shapes.LARGE
ROWS = 8192


def on_spark(folder: Path) -> dict[str, dict[str, float]]:
    """Each text is random numbers, and each number a token."""
    model = moe_shapes.make("OLMoE")
    model.save_pretrained(folder, max_shard_size="5GB")
    vocabulary = model.config.vocab_size
    del model
    torch.cuda.empty_cache()
    tokenizer = Tokenizer(models.WordLevel({str(number): number for number in range(vocabulary)}, "0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    spark = local_spark.start(2, "cuda")
    words = f"transform(sequence(1, {LENGTH}), at -> string(pmod(hash(id, at), {vocabulary})))"
    table = spark.range(ROWS).selectExpr("id", f"array_join({words}, ' ') as text").localCheckpoint()
    rates = {}
    # The first run starts the Python workers.
    for ranks, rows in ((2, table.limit(2 * TEXTS)), (1, table), (2, table)):
        embedded, metrics = text._apply(rows, folder, "text", "embedding", "mean", ranks)
        start = time.perf_counter()
        embedded.write.format("noop").mode("append").save()
        loading = metrics.openMs() / 1000 / ranks
        rate = metrics.tokens() / (time.perf_counter() - start - loading)
        rates[f"OLMoE, embed after loading, ranks={ranks}"] = {"Faro": rate}
        print(f"{metrics.tokens()} tokens, after {loading:.1f} s of loading", file=sys.stderr)
    spark.stop()
    return rates


if __name__ == "__main__":
    figures: dict[str, dict[str, float]] = {}
    for shape in moe_shapes.SHAPES:
        figures |= moe_shapes.measure(shape)
        torch.compiler.reset()
        gc.collect()
        torch.cuda.empty_cache()
    with tempfile.TemporaryDirectory() as temporary:
        print(json.dumps(figures | on_spark(Path(temporary))), flush=True)
