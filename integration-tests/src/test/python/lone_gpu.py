"""Faro's kernels on one GPU, against PyTorch and transformers in fp32. It takes a folder for the models."""

import sys
import unittest
from pathlib import Path
from unittest import mock

import torch
from faro_moe.torch import Group, _experts, _operators, load_model
from tiny_models import FAMILIES, save_model
from transformers import AutoModelForCausalLM

FOLDER = Path(sys.argv.pop(1))
FP8 = torch.float8_e4m3fn


def error(actual, expected):
    """That of the worst row."""
    return float(((actual.float() - expected).norm(dim=-1) / expected.norm(dim=-1).clamp(min=1e-6)).max())


def choices(tokens, experts, top_k):
    return torch.rand(tokens, experts).topk(top_k).indices, torch.rand(tokens, top_k)


def experts_of(model):
    return list(_experts.experts_modules(model).values())[-1]


class LoneGpu(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        for family in FAMILIES:
            save_model(FOLDER / family, family)

    def setUp(self):
        torch.manual_seed(7)
        self.enterContext(torch.no_grad())
        self.group = self.enterContext(Group())

    def load(self, family, **options):
        return load_model(FOLDER / family, self.group, **{"dtype": "bfloat16", **options})

    def test_choices_are_grouped_by_expert_and_others_are_skipped(self):
        for tokens, experts in ((0, 3), (1, 1), (700, 7), (20_000, 1024)):
            ids = torch.randint(-1, experts + 1, (tokens, 3), device="cuda")
            offsets, order = _operators.sort_choices(ids, experts)
            chosen = ids[(ids >= 0) & (ids < experts)]
            self.assertEqual(offsets.diff().tolist(), chosen.bincount(minlength=experts).tolist())
            self.assertEqual(ids.flatten()[order[: len(chosen)]].tolist(), sorted(chosen.tolist()))
            self.assertEqual(len(order[: len(chosen)].unique()), len(chosen))

    def test_every_form_of_weights_and_uneven_sizes(self):
        for form, width, depth in (
            ("plain", 8, 24),
            ("gated", 264, 4104),
            ("gated", 4200, 72),
            ("transposed", 2880, 200),
            ("rows", 272, 400),
            ("gated blocks", 384, 400),
            ("blocks", 400, 384),
        ):
            with self.subTest(form), torch.device("cuda"):
                is_gated, is_transposed = "gated" in form, form == "transposed"
                inputs, ids = torch.randn(333, depth).bfloat16(), choices(333, 5, 2)[0]
                ids[ids == 3] = 0
                weights = (torch.randn(5, width * (1 + is_gated), depth) / depth**0.5).bfloat16()
                exact, scales, biases = weights.float(), None, torch.randn(weights.shape[:2]).bfloat16()
                if form == "rows":
                    weights, scales = _operators.quantise_rows(weights)
                    scales = scales[..., None]
                    exact = weights.float() * scales
                elif "blocks" in form:
                    weights = (100 * weights).to(FP8)
                    scales = torch.rand(5, -(-weights.shape[1] // 128), -(-depth // 128)) / 50
                    spread = scales.repeat_interleave(128, 1).repeat_interleave(128, 2)
                    exact = weights.float() * spread[:, : weights.shape[1], :depth]
                expected = (torch.einsum("td,eod->teo", inputs.float(), exact) + biases)[
                    torch.arange(333)[:, None], ids
                ]
                if is_gated:
                    expected = torch.nn.functional.silu(expected[..., :width]) * expected[..., width:]
                stored = weights.mT.contiguous() if is_transposed else weights
                offsets, order = _operators.sort_choices(ids, 5)
                for rows, sources, top_k in ((inputs, order, 2), (inputs[order // 2], None, 1)):
                    actual = _operators.grouped_linear(
                        rows, stored, scales, biases, offsets, sources, order, top_k, is_gated, is_transposed
                    )
                    self.assertLess(error(actual, expected.flatten(0, 1)), 0.005 if scales is None else 0.06)

    def test_every_family_matches_without_an_exchange(self):
        for family in FAMILIES:
            whole = AutoModelForCausalLM.from_pretrained(FOLDER / family, experts_implementation="eager")
            theirs = experts_of(whole.cuda())
            for options, limit in (({}, 0.03), ({"dtype": "float16"}, 0.004), ({"experts_dtype": "fp8"}, 0.3)):
                ours = experts_of(self.load(family, **options))
                with self.subTest(family, **options), torch.device("cuda"):
                    tokens = torch.randn(150, 32).to(torch.float16 if "dtype" in options else torch.bfloat16)
                    ids, weights = choices(150, len(ours.down_proj), 2)
                    self.assertLess(error(ours(tokens, ids, weights), theirs(tokens.float(), ids, weights)), limit)
                    self.assertEqual(ours.down_proj.dtype == FP8, "experts_dtype" in options)
                    self.assertEqual(self.group._exchanges, [])

    def test_a_token_has_the_same_bits_in_any_batch_and_a_skipped_choice_counts_for_nothing(self):
        experts = experts_of(self.load("olmoe"))
        with torch.device("cuda"):
            tokens, (ids, weights) = torch.randn(999, 32).bfloat16(), choices(999, 7, 2)
        ids[5], weights[5] = 7, torch.nan
        whole = experts(tokens, ids, weights)
        self.assertEqual(whole[5].count_nonzero(), 0)
        with mock.patch.object(_experts, "_MAX_ROUND_TOKENS", 100):
            self.assertTrue(torch.equal(experts(tokens, ids, weights), whole))
        self.assertEqual(len(experts(tokens[:0], ids[:0], weights[:0])), 0)

    def test_rows_beyond_two_billion_values(self):
        with torch.device("cuda"):
            tokens, weights = torch.randn(38_000, 64).bfloat16(), torch.randn(8, 7168, 64).bfloat16()
            ids, shares = choices(38_000, 8, 8)
        offsets, order = _operators.sort_choices(ids, 8)
        rows = _operators.grouped_linear(tokens, weights, None, None, offsets, order, order, 8, False, False)
        expected = shares[-1] @ (weights[ids[-1]].float() @ tokens[-1].float())
        self.assertLess(error(_operators.combine(rows, ids, shares, 8)[-1], expected), 0.01)

    def test_it_compiles_into_one_graph_and_replays_as_a_cuda_graph(self):
        for family in ("olmoe", "gpt_oss"):
            experts = experts_of(self.load(family))
            compiled = torch.compile(experts, fullgraph=True, mode="reduce-overhead")
            for _ in range(4):
                with torch.device("cuda"):
                    inputs = torch.randn(64, 32).bfloat16(), *choices(64, 5, 2)
                self.assertLess(error(compiled(*inputs), experts(*inputs).float()), 0.02)
        self.assertEqual(torch._dynamo.utils.counters["inductor"]["cudagraph_skips"], 0)


unittest.main()
