"""faro_moe.torch against PyTorch and transformers alone. torchrun starts it with a folder for the models."""

import sys
import unittest
from pathlib import Path
from unittest import mock

import torch
from faro_moe.torch import Exchange, Group, _experts, load_model
from tiny_models import FAMILIES, save_model
from transformers import AutoModelForCausalLM

if _experts.transformers_version() <= (5, 9):
    del FAMILIES["granitemoe"]  # Its experts do not use the interface there.

FOLDER = Path(sys.argv.pop(1))
GROUP = Group.from_torchrun()
REMOTE = "ipc" if GROUP.device.type == "cuda" else "shm"


def token_ids():
    """Each rank has other tokens, and another number of them."""
    generator = torch.Generator().manual_seed(GROUP.rank)
    return torch.randint(256, (1 + GROUP.rank, 19), generator=generator).to(GROUP.device)


def alone(family, **options):
    model = AutoModelForCausalLM.from_pretrained(FOLDER / family, experts_implementation="eager", **options)
    return model.to(GROUP.device)


def experts_bytes(model):
    return sum(each.nbytes for module in _experts.experts_modules(model).values() for each in module.parameters())


class Ranks(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        for family in FAMILIES if GROUP.rank == 0 else []:
            save_model(FOLDER / family, family)
        GROUP.any_rank(True)

    def tearDown(self):
        GROUP.close()

    def test_dispatch_and_combine_work_in_place_on_the_current_stream(self):
        torch.manual_seed(GROUP.rank)
        count = 11 * (2 - GROUP.rank % 3)
        stream = torch.cuda.Stream() if GROUP.device.type == "cuda" else None
        with (
            torch.cuda.stream(stream),
            Exchange(GROUP, experts=7, top_k=3, hidden=24, capacity=22, dtype=torch.float32) as exchange,
        ):
            tokens, weights = torch.randn(count, 24).to(GROUP.device), torch.rand(count, 3).to(GROUP.device)
            ids = torch.randint(-1, 7, (count, 3)).to(GROUP.device)
            batch = exchange.dispatch(tokens, ids, weights)
            self.assertEqual(batch.offsets.diff().tolist(), batch.counts)
            for expert, rows in zip(exchange.own_experts, batch.rows.split(batch.counts), strict=True):
                rows *= expert + 1
            torch.testing.assert_close(exchange.combine(batch), tokens * (weights * (ids + 1)).sum(1, keepdim=True))
            self.assertEqual(
                exchange.paths, ["direct" if rank == GROUP.rank else REMOTE for rank in range(GROUP.ranks)]
            )

            with self.assertRaisesRegex(RuntimeError, "combined already"):
                exchange.combine(batch)
            with self.assertRaisesRegex(RuntimeError, "for inference"):
                exchange.dispatch(tokens.clone().requires_grad_(), ids, weights)
            with self.assertRaisesRegex(ValueError, "must be .* of torch.float32"):
                exchange.dispatch(tokens.half(), ids, weights)
            with self.assertRaisesRegex(ValueError, "the capacity is 22"):
                exchange.dispatch(*(each.new_zeros(23, each.shape[1]) for each in (tokens, ids, weights)))

    def test_every_family_matches_with_only_its_own_experts(self):
        for family in FAMILIES:
            with self.subTest(family), torch.inference_mode():
                whole, model = alone(family), load_model(FOLDER / family, GROUP)
                torch.testing.assert_close(model(token_ids()).logits, whole(token_ids()).logits, atol=1e-3, rtol=0)
                exchange = GROUP._exchanges[-1]
                self.assertEqual(
                    experts_bytes(model) * exchange.experts, experts_bytes(whole) * len(exchange.own_experts)
                )
                self.assertEqual(exchange.paths.count(REMOTE), GROUP.ranks - 1)
                GROUP.close()

    def test_more_tokens_than_a_round_takes(self):
        with mock.patch.object(_experts, "_MAX_ROUND_TOKENS", 8), torch.no_grad():
            logits = load_model(FOLDER / "olmoe", GROUP)(token_ids()).logits
            torch.testing.assert_close(logits, alone("olmoe")(token_ids()).logits, atol=1e-3, rtol=0)
        self.assertEqual(GROUP._exchanges[0].capacity, 8)

    def test_bf16_experts_match(self):
        """One layer's, since rounding would change the next layer's choices."""
        for family in ("olmoe", "gpt_oss"):
            models = load_model(FOLDER / family, GROUP, dtype="bfloat16"), alone(family, dtype="bfloat16").float()
            ours, theirs = (model.model.layers[0].mlp.experts for model in models)
            tokens, weights = torch.randn(50, 32).bfloat16().to(GROUP.device), torch.rand(50, 2).to(GROUP.device)
            ids = torch.rand(50, 5).topk(2).indices.to(GROUP.device)
            with torch.no_grad():
                torch.testing.assert_close(
                    ours(tokens, ids, weights).float(), theirs(tokens.float(), ids, weights), atol=0.15, rtol=0.03
                )

    def test_all_layers_share_one_compiled_graph(self):
        graphs = []

        def record(graph, inputs):
            graphs.append(graph.code)
            return graph

        model = load_model(FOLDER / "olmoe", GROUP)
        for layer in model.model.layers:
            layer.mlp.compile(backend=record, fullgraph=True)
        with torch.no_grad():
            torch.testing.assert_close(model(token_ids()).logits, alone("olmoe")(token_ids()).logits, atol=1e-3, rtol=0)
        self.assertEqual(["faro.shared_experts" in code for code in graphs], [True])

    def test_the_name_alone_selects_it_and_gradients_are_refused(self):
        model = AutoModelForCausalLM.from_pretrained(FOLDER / "mixtral", experts_implementation="faro").to(GROUP.device)
        with self.assertRaisesRegex(RuntimeError, "for inference"):
            model(token_ids())
        with torch.no_grad():
            torch.testing.assert_close(
                model(token_ids()).logits, alone("mixtral")(token_ids()).logits, atol=1e-3, rtol=0
            )

    def test_an_old_transformers_is_named(self):
        with (
            mock.patch.object(_experts, "version", lambda name: "5.8.1"),
            self.assertRaisesRegex(ImportError, "5.8.1 is too old"),
        ):
            load_model(FOLDER / "olmoe", GROUP)

    def test_spark_is_not_imported(self):
        self.assertNotIn("pyspark", sys.modules)


unittest.main()
