"""Packing, compiling and quantised checkpoints, on the CPU or a GPU. It takes a folder for the models."""

import sys
import unittest
from pathlib import Path
from random import Random
from unittest import mock

import torch
from faro_moe import _runner
from faro_moe._batching import TokenBatch
from faro_moe._tokenising import Sequence
from faro_moe.torch import Group, _attention, load_model
from safetensors.torch import load_file, save_file
from tiny_models import FAMILIES, quantise, save_model
from transformers import AutoModelForCausalLM, Mxfp4Config

FOLDER = Path(sys.argv.pop(1))
RANDOM = Random(1)
ON_GPU = torch.cuda.is_available()


def sequences(*lengths):
    texts = [RANDOM.choices(range(256), k=length + 1) for length in lengths]
    return [Sequence(ids[:-1], ids[1:]) for ids in texts]


def alone(model, texts):
    logits = [model(torch.tensor([text.ids])).logits[0].float() for text in texts]
    scores = [
        each.log_softmax(1)[range(len(each)), text.targets].sum() for each, text in zip(logits, texts, strict=True)
    ]
    return torch.stack(scores).double()


class Packed(unittest.TestCase):
    def setUp(self):
        self.enterContext(torch.no_grad())
        self.group = self.enterContext(Group())

    def test_in_every_packed_family_a_text_ignores_its_neighbours(self):
        self.assertEqual(sorted(FAMILIES), list(_attention._FAMILIES))
        self.enterContext(mock.patch.object(_attention, "_QUERIES_AT_ONCE", 50))
        self.enterContext(mock.patch.dict(_runner._LOGITS_AT_ONCE, cpu=256 * 70, cuda=256 * 70))
        for family in FAMILIES:
            with self.subTest(family):
                folder = save_model(FOLDER / family, family)
                runner = _runner.ModelRunner(load_model(folder, self.group), self.group, None, False)
                self.assertTrue(runner.packs)
                texts = sequences(1, 128, 17, 2, 60)
                expected = alone(AutoModelForCausalLM.from_pretrained(folder), texts)
                for order in ([0, 1, 2, 3, 4], [4, 2, 0], [2]):
                    actual = runner.run(TokenBatch.of([texts[at] for at in order])).cpu()
                    torch.testing.assert_close(actual, expected[order], atol=1e-3, rtol=0)

    def test_compiled_layers_serve_batches_of_any_size(self):
        folder = save_model(FOLDER / "compiled", "olmoe", num_hidden_layers=3, vocab_size=259)
        plain, compiled = (
            _runner.ModelRunner(load_model(folder, self.group), self.group, None, each) for each in (None, True)
        )
        graphs = []
        for lengths in ((40, 9, 3), (100, 50), (7,) * 9):
            texts = sequences(*lengths)
            expected = alone(AutoModelForCausalLM.from_pretrained(folder), texts)
            for runner in (plain, compiled):
                torch.testing.assert_close(runner.run(TokenBatch.of(texts)).cpu(), expected, atol=1e-3, rtol=0)
            graphs.append(torch._dynamo.utils.counters["stats"]["unique_graphs"])
        self.assertEqual(graphs, [2, 2, 2])
        self.assertFalse(plain.is_compiled)
        self.assertEqual(compiled.take_load(), plain.take_load())

    @unittest.skipUnless(ON_GPU, "The flash kernel needs a GPU")
    def test_the_flash_kernel_matches_with_windows_sinks_and_narrow_values(self):
        bounds = torch.tensor([0, 1, 700, 733, 1500], dtype=torch.int32)
        for window, has_sinks, widths in ((0, False, (128, 128)), (128, True, (64, 64)), (0, False, (192, 128))):
            shapes = (8, widths[0]), (2, widths[0]), (2, widths[1])
            heads = [torch.randn(1500, *shape).bfloat16().cuda() for shape in shapes]
            rest = bounds.cuda(), bounds, 3 * torch.randn(8).cuda() if has_sinks else None, 0.1, window
            with mock.patch.object(_attention, "_one_text", None):
                actual = _attention._attend(*heads, *rest)
            expected = _attention._attend(*(each.float() for each in heads), *rest)
            torch.testing.assert_close(actual.float(), expected, atol=0.02, rtol=0.02)

    def test_fp8_blocks_give_the_weights_that_they_stand_for(self):
        sizes = {"hidden_size": 272, "moe_intermediate_size": 144, "num_experts": 11}
        folder = quantise(save_model(FOLDER / "fp8", "qwen3_moe", "1GB", **sizes), "fp8")
        plain = save_model(FOLDER / "expanded", "qwen3_moe", "1GB", **sizes)
        tensors = load_file(folder / "model.safetensors")
        for key in [key for key in tensors if f"{key}_scale_inv" in tensors]:
            spread = tensors.pop(f"{key}_scale_inv").kron(torch.ones(128, 128))
            tensors[key] = tensors[key].float() * spread[: tensors[key].shape[0], : tensors[key].shape[1]]
        save_file(tensors, plain / "model.safetensors", {"format": "pt"})
        theirs = AutoModelForCausalLM.from_pretrained(plain).to(self.group.device)
        torch.testing.assert_close(load_model(folder, self.group).state_dict(), theirs.state_dict(), atol=0, rtol=0)

        experts = load_model(folder, self.group, dtype="bfloat16").model.layers[1].mlp.experts
        self.assertEqual(experts.down_proj.dtype, torch.float8_e4m3fn if ON_GPU else torch.bfloat16)
        with self.group.device:
            tokens, choices = torch.randn(300, 272).bfloat16(), torch.rand(300, 11).topk(2)
        expected = theirs.model.layers[1].mlp.experts(tokens.float(), choices.indices, choices.values)
        error = (experts(tokens, choices.indices, choices.values) - expected).norm(dim=1) / expected.norm(dim=1)
        print(f"The worst error of an FP8 checkpoint's layer is {error.max():.1%}")
        self.assertLess(error.max(), 0.1 if ON_GPU else 0.02)

    def test_mxfp4_gives_the_weights_that_transformers_expands(self):
        folder = quantise(save_model(FOLDER / "mxfp4", "gpt_oss", "1GB", hidden_size=64, intermediate_size=96), "mxfp4")
        expanding = {"quantization_config": Mxfp4Config(dequantize=True), "dtype": "bfloat16"}
        theirs = AutoModelForCausalLM.from_pretrained(folder, **expanding).to(self.group.device)
        ours = load_model(folder, self.group, dtype="bfloat16")
        torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=0, rtol=0)


unittest.main(verbosity=2)
