"""Makes a trained MoE model from a small dense one, for the demo and the tests."""

from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

DENSE = "HuggingFaceTB/SmolLM2-135M"
EXPERTS = 4
_SHARED = (
    "vocab_size hidden_size num_hidden_layers num_attention_heads num_key_value_heads max_position_embeddings "
    "rms_norm_eps rope_parameters tie_word_embeddings bos_token_id eos_token_id"
)


@torch.no_grad()
def save_split_model(folder: Path) -> Path:
    """Each feed-forward layer is cut into experts, and every token takes them all. So no result changes."""
    dense = AutoModelForCausalLM.from_pretrained(DENSE, dtype=torch.float32)
    config = AutoConfig.for_model(
        "mixtral",
        **{name: getattr(dense.config, name) for name in _SHARED.split()},
        intermediate_size=dense.config.intermediate_size // EXPERTS,
        num_local_experts=EXPERTS,
        num_experts_per_tok=EXPERTS,
    )
    model = AutoModelForCausalLM.from_config(config)
    model.load_state_dict(dense.state_dict(), strict=False)
    for whole, layer in zip(dense.model.layers, model.model.layers, strict=True):
        gates, values = (each.weight.unflatten(0, (EXPERTS, -1)) for each in (whole.mlp.gate_proj, whole.mlp.up_proj))
        layer.mlp.experts.gate_up_proj.copy_(torch.cat([gates, values], 1))
        # The router gives each expert an equal share.
        layer.mlp.gate.weight.zero_()
        layer.mlp.experts.down_proj.copy_(EXPERTS * torch.stack(whole.mlp.down_proj.weight.chunk(EXPERTS, 1)))
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(DENSE).save_pretrained(folder)
    return folder
