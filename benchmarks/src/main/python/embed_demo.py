"""Embeds and scores some sentences on two ranks, with a small trained model.

usage: embed_demo.py cpu|cuda
"""

import sys
import tempfile
from pathlib import Path

import faro_moe
import local_spark
import torch
from split_model import DENSE, EXPERTS, save_split_model

SENTENCES = [
    "The lighthouse guides ships past the rocks.",
    "A beacon on the coast warns sailors of the reef.",
    "Quarterly revenue rose by four percent.",
    "The company's profits grew last year.",
    "Stir the onions until they are soft.",
    "Fry the garlic gently in olive oil.",
]
CLAIMS = [f"The capital of France is {city}." for city in ("Berlin", "Paris", "butter")]


def main(backend: str, folder: Path) -> None:
    if backend == "cuda" and not torch.cuda.is_available():
        print("This Python's PyTorch is for the CPU alone. To embed on the GPU, give --python one with CUDA.")
        backend = "cpu"
    model = save_split_model(folder)
    spark = local_spark.start(2, backend)
    sentences, claims = (
        spark.createDataFrame([(text,) for text in each], "text string") for each in (SENTENCES, CLAIMS)
    )
    embeddings = dict(faro_moe.embed(sentences, model, ranks=2).collect())
    scores = dict(faro_moe.score(claims, model, ranks=2).collect())
    spark.stop()

    print(f"{DENSE}, cut into {EXPERTS} experts in each layer and shared between two ranks on {backend}.\n")
    vectors = torch.tensor([embeddings[each] for each in SENTENCES])
    # A language model's states have much in common, which would hide their differences.
    vectors = torch.nn.functional.normalize(vectors - vectors.mean(0))
    nearest = (vectors @ vectors.T).fill_diagonal_(-1).argmax(1)
    print(f"{'Sentence':50} Its nearest neighbour")
    for sentence, other in zip(SENTENCES, nearest, strict=True):
        print(f"{sentence:50} {SENTENCES[other]}")
    print(f"\n{'Sentence':50} Its log-probability")
    for claim in sorted(CLAIMS, key=scores.__getitem__, reverse=True):
        print(f"{claim:50} {scores[claim]:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
