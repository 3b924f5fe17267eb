"""embed and score against transformers alone. Its arguments are a folder for the models, and the tests to run."""

import json
import os
import shutil
import signal
import sys
import unittest
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from random import Random
from unittest import mock
from urllib.request import urlopen

import faro_moe
import torch
from faro_moe import text
from faro_moe._batching import group_by_length
from faro_moe._rank import TextJob
from pyspark import BarrierTaskContext
from pyspark.sql import SparkSession
from safetensors.torch import load_file, save_file
from tiny_models import save_model
from transformers import AutoModelForCausalLM, AutoTokenizer

FOLDER = Path(sys.argv.pop(1))
SPARK = SparkSession.builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", 7).getOrCreate()
RANDOM = Random(1)
TEXTS = [
    None,
    "",
    "a",
    "x" * 500,
    "Grüße 🙂",
    *("".join(RANDOM.choices("abc de", k=RANDOM.randint(2, 90))) for _ in range(35)),
]
NOTHING_CHOSEN = dict.fromkeys(["mode", "prompt", "prompt_name"])
ROWS = SPARK.createDataFrame(list(enumerate(TEXTS)), "id int, text string")


def model_of(family):
    return FOLDER / family if (FOLDER / family).exists() else save_model(FOLDER / family, family)


@torch.inference_mode()
def expected(family, output, texts):
    """Each text by itself."""
    model = AutoModelForCausalLM.from_pretrained(model_of(family), experts_implementation="eager")
    tokenizer = AutoTokenizer.from_pretrained(model_of(family))
    for each in texts:
        if not each:
            yield None
            continue
        ids = torch.tensor([tokenizer(each).input_ids[:128]])
        if output == "score":
            whole, total = torch.tensor([[0, *tokenizer(each).input_ids]]), 0
            for done in range(0, whole.shape[1] - 1, 128):
                window = whole[:, : done + 129][:, -129:]
                scores = model(window[:, :-1]).logits[0].log_softmax(1).gather(1, window[0, 1:, None])
                total += scores[-min(128, whole.shape[1] - 1 - done) :].double().sum().item()
            yield total
        else:
            states = model.model(ids).last_hidden_state[0]
            yield (states.mean(0) if output == "mean" else states[-1]).tolist()


class DyingJob(TextJob):
    def _outputs(self, window, runner):
        task = BarrierTaskContext.get()
        if task.partitionId() == 1 and not (FOLDER / "died").exists():
            (FOLDER / "died").touch()
            last = runner._model.layers[-1]
            last.register_forward_pre_hook(lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        return super()._outputs(window, runner)


class Texts(unittest.TestCase):
    def assert_matches(self, rows, family, output, texts=TEXTS):
        rows = sorted(rows, key=lambda row: row[0])
        self.assertEqual([row[1] for row in rows], texts)
        for row, wanted in zip(rows, expected(family, output, texts), strict=True):
            torch.testing.assert_close(row[-1], wanted, atol=1e-3, rtol=0)

    def test_embed_with_uneven_experts_and_its_metrics(self):
        rows, metrics = text._apply(
            ROWS, model_of("olmoe"), "TEXT", "embedding", NOTHING_CHOSEN, ranks=3, batch_tokens=200
        )
        self.assert_matches(rows.collect(), "olmoe", "mean")
        tokens = sum(min(128, len(each.encode())) for each in TEXTS if each)
        self.assertEqual((metrics.tokens(), metrics.cutTexts()), (tokens, 1))
        for layer, load in enumerate(metrics.layerLoad().split(";")):
            self.assertRegex(load, rf"^{layer}:\d+(,\d+){{6}}$")
            self.assertEqual(sum(map(int, load[2:].split(","))), 2 * tokens)
        for line, experts in zip(metrics.ranks().toArray(), (3, 2, 2), strict=True):
            self.assertRegex(line, rf"(shm|ipc).*, {experts * 2 * 3 * 32 * 48 * 4} bytes of experts")
        with urlopen(f"{SPARK.sparkContext.uiWebUrl}/faro/") as tab:
            self.assertIn("MoE tokens for each layer and expert", tab.read().decode())

    def test_score_on_a_lone_rank(self):
        self.assert_matches(faro_moe.score(ROWS, str(model_of("gpt_oss")), ranks=1).collect(), "gpt_oss", "score")

    def test_a_family_that_is_not_packed_is_padded(self):
        save_model(FOLDER / "phimoe", "phimoe", num_local_experts=3)
        self.assert_matches(faro_moe.score(ROWS, FOLDER / "phimoe", ranks=2).collect(), "phimoe", "score")

    def test_a_rank_without_rows_serves_its_experts_and_other_columns_pass(self):
        others = (datetime(2020, 1, 2, 3, 4), Decimal("1.50"), {"k": [1]}, (1, None), bytearray(b"z"))
        schema = (
            "id int, text string, `a.b` timestamp, id decimal(5,2), m map<string,array<int>>, "
            "s struct<p:int not null,q:string>, b binary"
        )
        one = SPARK.createDataFrame([(0, "just one", *others)], schema)
        result = faro_moe.embed(one, model_of("qwen2_moe"), pooling="last", ranks=2)
        self.assertEqual(result.columns, [*one.columns, "embedding"])
        rows = result.take(5)
        self.assert_matches(rows, "qwen2_moe", "last", ["just one"])
        self.assertEqual(rows[0][:-1], tuple(one.first()))

    def test_no_rows(self):
        """The model's tied weights are both in its files."""
        tied = changed_config(tie_word_embeddings=True)
        self.assertEqual(faro_moe.embed(ROWS.where("id < 0"), tied).collect(), [])

    def test_a_rank_that_dies_costs_one_retry(self):
        with mock.patch.object(text, "_job_type", lambda: DyingJob):
            self.assert_matches(faro_moe.embed(ROWS, model_of("mixtral"), ranks=2).collect(), "mixtral", "mean")
        self.assertTrue((FOLDER / "died").exists())

    def test_bad_arguments_are_refused_before_any_job(self):
        SPARK.sparkContext.setJobGroup("refusals", "")
        for kind, message, arguments in [
            (ValueError, "0 columns named 'body'", {"input_col": "body"}),
            (ValueError, "'id' is int, but it must be string", {"input_col": "id"}),
            (ValueError, "a column 'ID' already", {"output_col": "ID"}),
            (ValueError, "'mean' or 'last'", {"pooling": "max"}),
            (ValueError, "ranks is 0", {"ranks": 0}),
            (ValueError, "7 experts it must be at most 7", {"ranks": 8}),
            (ValueError, "needs 4 tasks at once", {"ranks": 4}),
            (ValueError, "at most 128 tokens", {"max_length": 129}),
            (ValueError, "dtype is 'int8'", {"dtype": "int8"}),
            (FileNotFoundError, "no such folder: /", {"model": "~/absent"}),
            (FileNotFoundError, "has no config.json", {"model": FOLDER}),
            (OSError, "huggingface.co", {"model": "absent/model"}),
            (ValueError, "'llama', which has no experts", {"model": model_of("llama")}),
            (ValueError, "quantised by 'awq'", {"model": changed_config(quantization_config={"quant_method": "awq"})}),
            (ValueError, "no prompt named 'query'", {"prompt_name": "query"}),
            (ValueError, "Set tokens_col", {"tokens_col": "Embedding"}),
            (ValueError, "experts_dtype is 'int4'", {"experts_dtype": "int4"}),
            (
                ValueError,
                "no weights of the right shape for model.layers.2",
                {"model": changed_config(num_hidden_layers=3)},
            ),
            (ValueError, "no weights of the right shape .*experts", {"model": changed_config(intermediate_size=8)}),
            (ValueError, "quantised to F8_E4M3", {"model": changed_files("*.safetensors", quantise)}),
            (ValueError, "gate.bias', which this", {"model": changed_files("*.safetensors", add_router_bias)}),
            (ValueError, "has no tokenizer", {"model": changed_files("token*", Path.unlink)}),
            (OSError, "is damaged", {"model": changed_files("*.safetensors", lambda file: os.truncate(file, 999))}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                faro_moe.embed(ROWS, **{"model": model_of("olmoe"), **arguments})
        self.assertEqual(SPARK.sparkContext.statusTracker().getJobIdsForGroup("refusals"), [])
        SPARK.sparkContext.setJobGroup("others", "")

    def test_batches_hold_each_text_once_within_their_size(self):
        for _ in range(200):
            lengths = [RANDOM.randint(1, 60) for _ in range(RANDOM.randint(0, 40))]
            is_padded = RANDOM.random() < 0.5
            batches = group_by_length(lengths, 50, is_padded, boundary=9)
            self.assertEqual(sorted(sum(batches, [])), list(range(len(lengths))))
            for batch in ([lengths[at] for at in each] for each in batches):
                self.assertEqual(len({length > 9 for length in batch}), 1)
                self.assertTrue(len(batch) == 1 or (len(batch) * max(batch) if is_padded else sum(batch)) <= 50)


def changed_files(pattern, change):
    folder = shutil.copytree(model_of("olmoe"), FOLDER / f"changed-{RANDOM.random()}")
    for file in folder.glob(pattern):
        change(file)
    return folder


def quantise(file):
    save_file({name: each.to(torch.float8_e4m3fn) for name, each in load_file(file).items()}, file)


def add_router_bias(file):
    save_file(
        {name: each.clone() for name, each in load_file(file).items()}
        | {"model.layers.0.mlp.gate.bias": torch.ones(7)},
        file,
    )


def changed_config(**changes):
    return changed_files(
        "config.json", lambda file: file.write_text(json.dumps(json.loads(file.read_text()) | changes))
    )


unittest.main(verbosity=2)
