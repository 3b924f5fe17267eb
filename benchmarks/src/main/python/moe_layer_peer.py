"""Times an OLMoE-shaped MoE block of `transformers` on one GPU, with each implementation of its experts.

usage: moe_layer_peer.py FOLDER TOKENS CALLS

It saves the block's random weights in FOLDER, with an input and the output in fp32 arithmetic.
Then it answers each input line with a line of JSON: milliseconds by implementation.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from transformers import OlmoeConfig
from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS
from transformers.models.olmoe.modeling_olmoe import OlmoeSparseMoeBlock


def milliseconds(block: Callable[[Tensor], Tensor], tokens: Tensor, calls: int) -> float:
    block(tokens)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        block(tokens)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1000 / calls


def main(folder: Path, count: int, calls: int) -> None:
    torch.set_grad_enabled(False)
    torch.manual_seed(1)
    config = OlmoeConfig(hidden_size=2048, intermediate_size=1024, num_experts=64, num_experts_per_tok=8)
    config._experts_implementation = "eager"
    with torch.device("cuda"):
        block = OlmoeSparseMoeBlock(config).bfloat16()
        tokens = torch.randn(1, count, config.hidden_size).bfloat16()
    for parameter in block.parameters():
        parameter.normal_(0, 0.02)
    config.save_pretrained(folder)
    weights = {f"model.layers.0.mlp.{name}": tensor for name, tensor in block.state_dict().items()}
    save_file(weights, folder / "model.safetensors")
    save_file({"input": tokens[0], "output": block.float()(tokens.float())[0]}, folder / "expected.safetensors")
    block.bfloat16()

    names = ["eager", *ALL_EXPERTS_FUNCTIONS.keys()]
    compiled = torch.compile(block)
    for _ in sys.stdin:
        times = {}
        for name in list(names):
            config._experts_implementation = name
            try:
                times[name] = milliseconds(block, tokens, calls)
            except (ImportError, torch.OutOfMemoryError) as failure:
                print(f"Leaving out {name}: {str(failure)[:70]}", file=sys.stderr)
                names.remove(name)
        fastest = min(times, key=times.__getitem__)
        config._experts_implementation = fastest
        times[f"{fastest} under torch.compile"] = milliseconds(compiled, tokens, calls)
        print(json.dumps(times), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
