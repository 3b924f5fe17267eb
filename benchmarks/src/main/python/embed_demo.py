"""Embeds some sentences on two ranks, with a small model that it makes itself.

usage: embed_demo.py cpu|cuda
"""

import sys
import tempfile
from pathlib import Path

import faro_moe
import local_spark
import torch
from tiny_models import save_model
from transformers import AutoModel, AutoTokenizer

SENTENCES = [
    "The lighthouse guides ships past the rocks.",
    "The lighthouse guides boats past the rocks.",
    "Quarterly revenue rose by 4%.",
    "Der Leuchtturm steht am Hafen.",
]
TOLERANCE = 1e-3


def main(backend: str, folder: Path) -> None:
    if backend == "cuda" and not torch.cuda.is_available():
        print("This Python's PyTorch is for the CPU alone. To embed on the GPU, give --python one with CUDA.")
        backend = "cpu"
    model = save_model(folder, "olmoe")
    spark = local_spark.start(2, backend)
    table = spark.createDataFrame([(each,) for each in SENTENCES], "text string")
    embeddings = dict(faro_moe.embed(table, model, ranks=2).collect())
    spark.stop()

    print(f"A small OLMoE model with 7 experts in each layer, shared between two ranks on {backend}.")
    print("Its weights are untrained, so the numbers say nothing about meaning.\n")
    whole, tokenizer = AutoModel.from_pretrained(model), AutoTokenizer.from_pretrained(model)
    error = 0.0
    for sentence in SENTENCES:
        print(f"{sentence:45} [{', '.join(f'{value:5.2f}' for value in embeddings[sentence][:4])}, ...]")
        with torch.inference_mode():
            alone = whole(torch.tensor([tokenizer(sentence).input_ids])).last_hidden_state[0].mean(0)
        error = max(error, float((torch.tensor(embeddings[sentence]) - alone).abs().max()))
    if not error < TOLERANCE:
        sys.exit(f"The embeddings differ from those of transformers by {error:.1e}")
    print(f"\nAll {len(SENTENCES)} embeddings match transformers, to within {error:.1e}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
