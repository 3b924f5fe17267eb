"""Times a whole model of OLMoE-1B-7B's shape on GPU 0: in PyTorch beside transformers, and then on a DataFrame.

usage: moe_model.py

It prints its figures as one line of JSON, in tokens a second, and needs 14 GB of temporary files.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import faro_moe.torch  # noqa: F401
import local_spark
import torch
from faro_moe import text
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import Tensor
from transformers import AutoModel, OlmoeConfig, PreTrainedTokenizerFast
from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS

CONFIG = OlmoeConfig(
    vocab_size=50_304,
    hidden_size=2048,
    intermediate_size=1024,
    num_hidden_layers=16,
    num_attention_heads=16,
    num_key_value_heads=16,
    num_experts=64,
    num_experts_per_tok=8,
    max_position_embeddings=4096,
)
TEXTS, LENGTH = 32, 512
CALLS, TURNS = 8, 5
ROWS = 8192
WAYS = {"faro": "Faro", "grouped_mm": "grouped_mm", "compiled": "grouped_mm, experts under torch.compile"}
MAX_RELATIVE_ERROR = 0.02


def rate(model: Any, ids: Tensor) -> float:
    model(ids, use_cache=False)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        model(ids, use_cache=False)
    torch.cuda.synchronize()
    return float(CALLS * ids.numel() / (time.perf_counter() - start))


def check_experts(model: Any) -> None:
    """Of one layer, since rounding changes the next layer's choices."""
    tokens = torch.randn(TEXTS, LENGTH, CONFIG.hidden_size, device="cuda", dtype=torch.bfloat16)
    outputs = {}
    for way in ("faro", "grouped_mm"):
        model.config._experts_implementation = way
        outputs[way] = model.layers[0].mlp(tokens).float()
    error = float(((outputs["faro"] - outputs["grouped_mm"]).norm(dim=2) / outputs["grouped_mm"].norm(dim=2)).max())
    if not error < MAX_RELATIVE_ERROR:
        sys.exit(f"An output differs from grouped_mm's by {error:.1%}")


def in_pytorch(folder: Path) -> dict[str, float]:
    torch.manual_seed(1)
    with torch.device("cuda"):
        model = AutoModel.from_config(CONFIG, dtype=torch.bfloat16).eval()
    model.save_pretrained(folder, max_shard_size="5GB")
    ALL_EXPERTS_FUNCTIONS.register("compiled", torch.compile(ALL_EXPERTS_FUNCTIONS["grouped_mm"]))
    ids = torch.randint(CONFIG.vocab_size, (TEXTS, LENGTH), device="cuda")
    rates: dict[str, list[float]] = {way: [] for way in WAYS}
    with torch.inference_mode():
        check_experts(model)
        for _ in range(TURNS):
            for way in WAYS:
                model.config._experts_implementation = way
                rates[way].append(rate(model, ids))
    return {WAYS[way]: statistics.median(turns) for way, turns in rates.items()}


def on_spark(folder: Path) -> dict[str, float]:
    """Each text is random numbers, and each number a token."""
    tokenizer = Tokenizer(models.WordLevel({str(number): number for number in range(CONFIG.vocab_size)}, "0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    spark = local_spark.start(2, "cuda")
    words = f"transform(sequence(1, {LENGTH}), at -> string(pmod(hash(id, at), {CONFIG.vocab_size})))"
    table = spark.range(ROWS).selectExpr("id", f"array_join({words}, ' ') as text").localCheckpoint()
    rates = {}
    # The first run starts the Python workers.
    for ranks, rows in ((2, table.limit(2 * TEXTS)), (1, table), (2, table)):
        embedded, metrics = text._apply(rows, folder, "text", "embedding", "mean", ranks)
        start = time.perf_counter()
        embedded.write.format("noop").mode("append").save()
        loading = metrics.openMs() / 1000 / ranks
        rates[f"embed after loading, ranks={ranks}"] = metrics.tokens() / (time.perf_counter() - start - loading)
        print(f"{metrics.tokens()} tokens, after {loading:.1f} s of loading", file=sys.stderr)
    spark.stop()
    return rates


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        figures = in_pytorch(Path(temporary))
        torch.cuda.empty_cache()
        print(json.dumps(figures | on_spark(Path(temporary))), flush=True)
