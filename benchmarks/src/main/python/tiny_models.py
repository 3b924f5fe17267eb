"""Makes small, untrained models with a tokenizer, for the tests."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers
from torch.nn.functional import max_pool2d
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

SMALL = {
    "vocab_size": 256,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_experts_per_tok": 2,
    "max_position_embeddings": 128,
    "pad_token_id": None,
    "bos_token_id": None,
    "eos_token_id": 0,
}
NARROW = {"moe_intermediate_size": 16}
WINDOWED = {"use_sliding_window": True, "sliding_window": 20, "max_window_layers": 1}
LATENT = {
    "kv_lora_rank": 8,
    "q_lora_rank": 8,
    "qk_rope_head_dim": 4,
    "qk_nope_head_dim": 4,
    "v_head_dim": 8,
    "num_key_value_heads": 4,
}
FAMILIES: dict[str, dict[str, Any]] = {
    "olmoe": {"num_experts": 7},
    "mixtral": {"num_local_experts": 4, "sliding_window": 24},
    "granitemoe": {"num_local_experts": 4, "logits_scaling": 3.0, "attention_multiplier": 0.2},
    "qwen2_moe": {
        **NARROW,
        "num_experts": 5,
        "shared_expert_intermediate_size": 24,
        "mlp_only_layers": [0],
        **WINDOWED,
    },
    "qwen3_moe": {**NARROW, "num_experts": 8, "head_dim": 8, "tie_word_embeddings": True, **WINDOWED},
    # Its experts have biases and a gate of their own, and are stored transposed, all in one tensor.
    "gpt_oss": {"num_local_experts": 5, "head_dim": 8, "sliding_window": 16},
    "deepseek_v3": {
        **NARROW,
        **LATENT,
        "n_routed_experts": 8,
        "n_group": 2,
        "topk_group": 1,
        "first_k_dense_replace": 1,
    },
}


def quantise(folder: Path, method: str) -> Path:
    """Rewrites a model with its matrices in FP8 blocks, or gpt-oss with random experts in MXFP4."""
    for file in folder.glob("*.safetensors"):
        tensors = load_file(file)
        for key, whole in list(tensors.items()):
            if method == "fp8" and key.endswith("_proj.weight"):
                scales = max_pool2d(whole.abs()[None].float(), 128, ceil_mode=True)[0]
                scales *= (1 + torch.rand_like(scales)) / 448
                spread = scales.kron(torch.ones(128, 128))[: whole.shape[0], : whole.shape[1]]
                tensors |= {key: (whole / spread).to(torch.float8_e4m3fn), f"{key}_scale_inv": scales}
            elif method == "mxfp4" and key.endswith("_proj"):
                groups = len(whole), whole.shape[2], tensors.pop(key).shape[1] // 32
                tensors[f"{key}_blocks"] = torch.randint(256, (*groups, 16), dtype=torch.uint8)
                tensors[f"{key}_scales"] = torch.randint(121, 124, groups, dtype=torch.uint8)
        save_file({key: each.clone() for key, each in tensors.items()}, file, {"format": "pt"})
    config = json.loads((folder / "config.json").read_text())
    blocks = {"weight_block_size": [128, 128]} if method == "fp8" else {}
    (folder / "config.json").write_text(
        json.dumps(config | {"quantization_config": {"quant_method": method, **blocks}})
    )
    return folder


def save_tokenizer(folder: Path) -> None:
    """One token for each byte."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: number for number, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)


def save_model(folder: Path, family: str, shard_size: str = "200KB", **changes: Any) -> Path:
    torch.manual_seed(1)
    model = AutoModelForCausalLM.from_config(
        AutoConfig.for_model(family, **{**SMALL, **FAMILIES.get(family, {}), **changes})
    )
    # The default weights are so small that experts would hardly change the result.
    for name, parameter in model.named_parameters():
        if parameter.ndim > 1 or "bias" in name:
            torch.nn.init.normal_(parameter, std=0.2)
    model.save_pretrained(folder, max_shard_size=shard_size)
    save_tokenizer(folder)
    return folder
