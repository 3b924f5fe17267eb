"""Times dispatch and combine in PyTorch eager, torch.compile and Triton, on one GPU.

Each input line is "tokens hidden top_k experts file", where the file holds the expert ids as int32.
Each answer is a line of JSON with microseconds by way and operation. Every result is checked.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from itertools import cycle

import torch
import triton
import triton.language as tl
from torch import Tensor

CALLS = 8
TURNS = 5
TUNINGS = [triton.Config({"BLOCK": block}, num_warps=warps) for block in (512, 1024, 2048) for warps in (2, 4, 8)]


def layout(ids: Tensor, experts: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's entry, each entry's row, and the offsets."""
    ordered, entries = torch.sort(ids.flatten(), stable=True)
    rows = torch.empty_like(entries).scatter_(0, entries, torch.arange(entries.numel(), device=ids.device))
    offsets = torch.searchsorted(ordered, torch.arange(experts + 1, device=ids.device, dtype=ids.dtype))
    return entries, rows.view_as(ids), offsets


def torch_dispatch(tokens: Tensor, ids: Tensor, experts: int) -> tuple[Tensor, Tensor, Tensor]:
    entries, rows, offsets = layout(ids, experts)
    return tokens.index_select(0, entries // ids.shape[1]), rows, offsets


def torch_combine(outputs: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    return (outputs[rows] * weights.unsqueeze(-1)).sum(1).to(outputs.dtype)


@triton.autotune(configs=TUNINGS, key=["count", "HIDDEN", "TOP_K"])
@triton.jit
def scatter(
    tokens: tl.tensor,
    rows: tl.tensor,
    out: tl.tensor,
    count: int,
    HIDDEN: tl.constexpr,
    TOP_K: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    token = tl.program_id(1).to(tl.int64)
    columns = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(tokens + token * HIDDEN + columns, columns < HIDDEN)
    for k in tl.static_range(TOP_K):
        tl.store(out + tl.load(rows + token * TOP_K + k) * HIDDEN + columns, values, columns < HIDDEN)


@triton.autotune(configs=TUNINGS, key=["count", "HIDDEN", "TOP_K"])
@triton.jit
def gather(
    outputs: tl.tensor,
    rows: tl.tensor,
    weights: tl.tensor,
    out: tl.tensor,
    count: int,
    HIDDEN: tl.constexpr,
    TOP_K: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    token = tl.program_id(1).to(tl.int64)
    columns = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros([BLOCK], tl.float32)
    for k in tl.static_range(TOP_K):
        row = tl.load(outputs + tl.load(rows + token * TOP_K + k) * HIDDEN + columns, columns < HIDDEN)
        total += tl.load(weights + token * TOP_K + k) * row.to(tl.float32)
    tl.store(out + token * HIDDEN + columns, total, columns < HIDDEN)


def grid(count: int, hidden: int) -> Callable[[dict[str, int]], tuple[int, int]]:
    return lambda tuning: (triton.cdiv(hidden, tuning["BLOCK"]), count)


def triton_dispatch(tokens: Tensor, ids: Tensor, experts: int) -> tuple[Tensor, Tensor, Tensor]:
    _, rows, offsets = layout(ids, experts)
    (count, top_k), hidden = ids.shape, tokens.shape[1]
    out = tokens.new_empty(count * top_k, hidden)
    scatter[grid(count, hidden)](tokens, rows, out, count, hidden, top_k)
    return out, rows, offsets


def triton_combine(outputs: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    (count, top_k), hidden = rows.shape, outputs.shape[1]
    out = outputs.new_empty(count, hidden)
    gather[grid(count, hidden)](outputs, rows, weights, out, count, hidden, top_k)
    return out


def device_microseconds(call: Callable[[], object], ballast: Tensor) -> float:
    """The calls queue up behind other work, so Python's own time does not count."""
    turns = []
    for _ in range(TURNS):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        for _ in range(20):
            ballast.zero_()
        call()
        start.record()
        for _ in range(CALLS):
            call()
        end.record()
        end.synchronize()
        turns.append(float(start.elapsed_time(end)) * 1000 / CALLS)
    return sorted(turns)[TURNS // 2]


def in_turn(combine: Callable[..., Tensor], outputs: Tensor, *routing: Tensor) -> Callable[[], Tensor]:
    """Each call reads another batch's rows, so that even a small batch is not in the cache."""
    batches = cycle([outputs.clone() for _ in range(CALLS)])
    return lambda: combine(next(batches), *routing)


def measure(count: int, hidden: int, top_k: int, experts: int, file: str) -> dict[str, dict[str, float]]:
    ids = torch.from_file(file, size=count * top_k, dtype=torch.int32).view(count, top_k).cuda()
    tokens = torch.randn(count, hidden, device="cuda", dtype=torch.bfloat16)
    weights = torch.rand(count, top_k, device="cuda")
    ballast = torch.empty(1 << 30, device="cuda", dtype=torch.uint8)
    torch.compiler.reset()
    ways = {
        "PyTorch eager": (torch_dispatch, torch_combine),
        "torch.compile": (torch.compile(torch_dispatch, dynamic=False), torch.compile(torch_combine, dynamic=False)),
        "Triton": (triton_dispatch, triton_combine),
    }
    expected = (tokens * weights.sum(1, keepdim=True)).to(tokens.dtype)
    results = {}
    for name, (dispatch, combine) in ways.items():
        outputs, rows, _ = dispatch(tokens, ids, experts)
        torch.testing.assert_close(combine(outputs, rows, weights), expected)
        results[name] = {
            "dispatch": device_microseconds(partial(dispatch, tokens, ids, experts), ballast),
            "combine": device_microseconds(partial(combine, outputs, rows, weights), ballast),
            "combine, batches in turn": device_microseconds(in_turn(combine, outputs, rows, weights), ballast),
        }
    return results


def main() -> None:
    for line in sys.stdin:
        count, hidden, top_k, experts, file = line.rstrip("\n").split(" ", 4)
        results = measure(int(count), int(hidden), int(top_k), int(experts), file)
        torch.cuda.empty_cache()
        print(json.dumps(results), flush=True)


if __name__ == "__main__":
    main()
