"""Times whole models on GPU 0, beside transformers with every layer compiled."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from faro_moe.torch import _experts, _networks
from torch import Tensor
from transformers import AutoConfig, AutoModel

_SIZES = ("hidden_size", "num_attention_heads", "num_key_value_heads", "num_experts_per_tok", "num_hidden_layers")
# Mixtral has half of its layers, so that it fits a GPU of 80 GB.
SHAPES: dict[str, tuple[str, tuple[int, ...], dict[str, int]]] = {
    "OLMoE": ("olmoe", (2048, 16, 16, 8, 16), {"num_experts": 64, "intermediate_size": 1024}),
    "Qwen3": ("qwen3_moe", (2048, 32, 4, 8, 48), {"num_experts": 128, "moe_intermediate_size": 768, "head_dim": 128}),
    "Mixtral": ("mixtral", (4096, 32, 8, 2, 16), {"num_local_experts": 8, "intermediate_size": 14336}),
    "Granite": ("granitemoe", (1024, 16, 8, 8, 24), {"num_local_experts": 32, "intermediate_size": 512}),
}
LARGE, SMALL = (32, 512), (8, 128)
TURNS, SECONDS_OF_A_TURN = 5, 0.3
MAX_RELATIVE_ERROR = {"bf16": 0.02, "fp8": 0.1}


def make(shape: str, kind: Any = AutoModel, **changes: int) -> Any:
    family, sizes, experts = SHAPES[shape]
    torch.manual_seed(1)
    with torch.device("cuda"):
        config = AutoConfig.for_model(family, **dict(zip(_SIZES, sizes, strict=True)) | experts | changes)
        return kind.from_config(config, dtype=torch.bfloat16).eval()


def rate(call: Callable[[], object], tokens: int) -> float:
    calls, start = 0, time.perf_counter()
    while time.perf_counter() - start < SECONDS_OF_A_TURN:
        call()
        torch.cuda.synchronize()
        calls += 1
    return calls * tokens / (time.perf_counter() - start)


def ways_to_call(model: Any, implementation: str, ids: Tensor) -> list[Callable[[], object]]:
    """As it is, and as one CUDA graph. That reuses the layers' other arguments, whose making waits for the host."""

    def call() -> object:
        model.config._experts_implementation = implementation
        return model(ids, use_cache=False)

    arguments: dict[str, Any] = {}
    with model.rotary_emb.register_forward_hook(
        lambda module, inputs, angles: arguments.update(position_embeddings=angles)
    ):
        call()

    def layers() -> object:
        states = model.embed_tokens(ids)
        for layer in model.layers:
            states = layer(states, **arguments)
        return model.norm(states)

    layers()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        layers()

    def replay(read_by_the_graph: object = arguments) -> None:
        graph.replay()

    return [call, replay]


def rates(model: Any, implementations: dict[str, str], batch: tuple[int, int]) -> dict[str, float]:
    """That of the faster way for each."""
    ids = torch.randint(model.config.vocab_size, batch, device="cuda")
    ways = [(name, call) for name, each in implementations.items() for call in ways_to_call(model, each, ids)]
    turns = [[rate(call, ids.numel()) for _, call in ways] for _ in range(TURNS)]
    medians = [(name, statistics.median(taken)) for (name, _), *taken in zip(ways, *turns, strict=True)]
    return {name: max(median for way, median in medians if way == name) for name in implementations}


@torch.no_grad()
def measure(shape: str) -> dict[str, dict[str, float]]:
    """Tokens a second, by case and way."""
    model = make(shape)
    experts = list(_experts.experts_modules(model).values())
    config = model.config
    routing = torch.rand(2048, len(experts[0].down_proj), device="cuda").topk(config.num_experts_per_tok)
    sample = torch.randn(2048, config.hidden_size, device="cuda").bfloat16(), routing.indices, routing.values
    config._experts_implementation = "grouped_mm"
    expected = experts[0](*sample).float()

    def error(dtype: str) -> float:
        """Of one layer's worst token, since rounding changes the next layer's choices."""
        config._experts_implementation = "faro"
        worst = float(((experts[0](*sample) - expected).norm(dim=1) / expected.norm(dim=1)).max())
        if not worst < MAX_RELATIVE_ERROR[dtype]:
            sys.exit(f"An output of {shape} in {dtype} differs from grouped_mm's by {worst:.1%}")
        return worst

    torch.compiler.reset()
    torch._dynamo.config.recompile_limit = 32
    for layer in model.layers:
        layer.compile(dynamic=False)
    both = {"transformers": "grouped_mm", "Faro": "faro"}
    large, small = ({**rates(model, both, batch), "error": error("bf16")} for batch in (LARGE, SMALL))
    for module in experts:
        _networks.round_to_fp8(module)
    fp8 = large | rates(model, {"Faro": "faro"}, LARGE) | {"error": error("fp8")}
    return {f"{shape}, bf16, 32 x 512": large, f"{shape}, bf16, 8 x 128": small, f"{shape}, FP8 experts, 32 x 512": fp8}
