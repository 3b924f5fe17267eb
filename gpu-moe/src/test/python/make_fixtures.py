"""Saves a tiny, untrained model of each family, with what `transformers` computes for one MoE block.

usage: make_fixtures.py FOLDER

The weights are random. The models differ in type, sharding and tensor layout, so that all of those get tested.
"""

import sys
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file

LAYER = 1
TOKENS = 41
COMMON = {
    "vocab_size": 8,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 8,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "intermediate_size": 16,
    "num_experts_per_tok": 2,
}
QWEN = {"num_experts": 5, "moe_intermediate_size": 8, "mlp_only_layers": [0]}
MODELS = {
    "mixtral": (torch.float32, {"num_local_experts": 4}, {"max_shard_size": "30KB"}),
    "qwen2_moe": (torch.bfloat16, {**QWEN, "shared_expert_intermediate_size": 24, "norm_topk_prob": False}, {}),
    "qwen3_moe": (torch.float16, {**QWEN, "head_dim": 8, "norm_topk_prob": True}, {"save_original_format": False}),
    "olmoe": (torch.bfloat16, {"num_experts": 7, "num_experts_per_tok": 3}, {}),
    "granitemoe": (torch.bfloat16, {"num_local_experts": 5}, {}),
}


def save(family, folder):
    dtype, shape, layout = MODELS[family]
    torch.manual_seed(len(family))
    config = transformers.AutoConfig.for_model(family, **{**COMMON, **shape})
    model = transformers.AutoModelForCausalLM.from_config(config)
    for parameter in model.parameters():
        # Exact in all three types, so that only the arithmetic differs between them.
        parameter.data = (torch.randn_like(parameter) * 16).round() / 64
    model.to(dtype).save_pretrained(folder, **layout)
    (folder / "generation_config.json").unlink(missing_ok=True)

    loaded = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, experts_implementation="eager"
    )
    layer = loaded.model.layers[LAYER]
    block = layer.mlp if hasattr(layer, "mlp") else layer.block_sparse_moe
    routing = []
    block.experts.register_forward_pre_hook(lambda _, arguments: routing.extend(arguments[1:3]))
    tokens = (torch.randn(1, TOKENS, COMMON["hidden_size"]) * 32).round() / 32
    with torch.no_grad():
        output = block(tokens)
    expected = {"input": tokens[0], "output": output[0], "experts": routing[0], "weights": routing[1]}
    save_file(
        {name: tensor.float().contiguous() for name, tensor in expected.items()},
        folder / "expected.safetensors",
        {"transformers": transformers.__version__, "torch": torch.__version__},
    )


for name in MODELS:
    save(name, Path(sys.argv[1], name))
