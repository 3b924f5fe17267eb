"""score against lm-eval, and embed against sentence-transformers, on trained weights. It takes a folder for them."""

import json
import shutil
import sys
import unittest
from pathlib import Path

import faro_moe
import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM
from pyspark.sql import SparkSession
from sentence_transformers import SentenceTransformer
from split_model import DENSE, save_split_model
from transformers import AutoTokenizer

FOLDER = Path(sys.argv.pop(1))
MODEL = save_split_model(FOLDER / "split")
SPARK = SparkSession.builder.getOrCreate()
TEXTS = [
    "Hello",
    "The capital of France is Paris.",
    "  Grüße aus KÖLN 🙂\n",
    "It was a bright day in April, and the fishing boats had left the harbour long before the town woke up. " * 3,
]
ROWS = SPARK.createDataFrame(list(enumerate([*TEXTS, "", None])), "id int, text string")


def variant(name, files, **tokenizer_options):
    """The same weights with another tokenizer, and further files."""
    folder = shutil.copytree(MODEL, FOLDER / name, copy_function=lambda old, new: Path(new).symlink_to(old))
    for file in folder.glob("token*"):
        file.unlink()
    AutoTokenizer.from_pretrained(MODEL, pad_token="<|endoftext|>", **tokenizer_options).save_pretrained(folder)
    for path, content in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(json.dumps(content))
    return folder


def modules(*kinds):
    return [
        {"idx": at, "name": str(at), "path": kind if at else "", "type": f"sentence_transformers.models.{kind}"}
        for at, kind in enumerate(("Transformer", *kinds))
    ]


class Trained(unittest.TestCase):
    def results(self, call, model, **options):
        *rows, empty, null = sorted(call(ROWS, model, tokens_col="tokens", **options).collect())
        self.assertEqual((empty[2:], null[2:]), ((None, 0), (None, None)))
        return torch.tensor([row[2] for row in rows]), [row.tokens for row in rows]

    def test_scores_are_lm_evals_of_the_dense_model_with_and_without_bos(self):
        requests = [Instance("loglikelihood_rolling", {}, (text,), 0) for text in TEXTS]
        for model, options, theirs in (
            (MODEL, {"ranks": 1}, {"pretrained": DENSE}),
            (variant("bos", {}, add_bos_token=True), {"ranks": 2, "max_length": 16}, {"max_length": 16}),
        ):
            peer = HFLM(**{"pretrained": str(model), **theirs}, add_bos_token=False, device="cpu", dtype="float32")
            scores, tokens = self.results(faro_moe.score, model, **options)
            torch.testing.assert_close(scores, torch.tensor(peer.loglikelihood_rolling(requests)), atol=2e-3, rtol=0)
            self.assertEqual(tokens, [len(peer.tok_encode(text)) for text in TEXTS])
            self.assertEqual(tokens[0], 1)

    def test_embeddings_are_those_of_sentence_transformers(self):
        older = {f"pooling_mode_{each}": True for each in ("lasttoken", "max_tokens", "weightedmean_tokens")}
        newer = {"pooling_mode": ["mean", "cls", "mean_sqrt_len_tokens"], "include_prompt": False}
        prompts = {"prompts": {"query": "Query: ", "document": "Text: "}, "default_prompt_name": "document"}
        for name, pooling, kinds, tokenizer, options, ranks in (
            ("older", {"pooling_mode_mean_tokens": False, **older}, ["Normalize"], {"add_eos_token": True}, {}, 1),
            ("newer", newer, [], {"add_bos_token": True}, {"prompt_name": "query"}, 2),
        ):
            files = {
                "modules.json": modules("Pooling", *kinds),
                "Pooling/config.json": {"word_embedding_dimension": 576, **pooling},
                "sentence_bert_config.json": {"max_seq_length": 24, "do_lower_case": name == "older"},
                "config_sentence_transformers.json": prompts,
            }
            model = variant(name, files, **tokenizer)
            expected = SentenceTransformer(str(model), device="cpu").encode(TEXTS, convert_to_tensor=True, **options)
            embeddings, tokens = self.results(faro_moe.embed, model, ranks=ranks, **options)
            torch.testing.assert_close(embeddings, expected, atol=1e-4 * float(expected.abs().max()), rtol=0)
            self.assertEqual(tokens[-1], 24)

    def test_a_module_that_faro_lacks_is_refused_by_name(self):
        with self.assertRaisesRegex(ValueError, "models.Dense"):
            faro_moe.embed(ROWS, variant("dense", {"modules.json": modules("Pooling", "Dense")}))


unittest.main(verbosity=2)
