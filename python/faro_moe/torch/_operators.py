"""The kernels as operators of PyTorch. None waits for the host, so `torch.compile` and CUDA graphs go through them."""

from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.library import custom_op

FP8 = torch.float8_e4m3fn
SCALE_BLOCK = 128
"""Block scales change along a weight's row after so many values."""

_CHOICES_OF_A_PROGRAM = 512
_STEP_BYTES = 128
_ALIGNMENT_BYTES = 16
_SHARED_BYTES_FOR_WIDE_TILES = 200 << 10
_LEAST_DEPTH_FOR_WIDE_TILES = 4096
_LEAST_WIDTH_FOR_A_COPY = 8192
"""Rows that are read this often load more quickly if they lie side by side."""


def _has_triton() -> bool:
    if find_spec("triton") is None:
        return False
    import triton

    return tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 4)


HAVE_KERNELS = _has_triton()
if HAVE_KERNELS:
    import triton
    from triton.tools.tensor_descriptor import TensorDescriptor

    from faro_moe.torch import _kernels


def can_multiply(weights: Tensor) -> bool:
    """Whether `grouped_linear` takes these weights."""
    return bool(
        HAVE_KERNELS
        and weights.is_cuda
        and weights.dtype in (torch.bfloat16, torch.float16, FP8)
        and weights.is_contiguous()
        and all(size * weights.dtype.itemsize % _ALIGNMENT_BYTES == 0 for size in weights.shape[1:])
    )


def _sorted_like(ids: Tensor, experts: int) -> tuple[Tensor, Tensor]:
    return ids.new_empty(experts + 1, dtype=torch.int32), ids.new_empty(ids.numel(), dtype=torch.int32)


@custom_op("faro::sort_choices", mutates_args=(), device_types="cuda")
def sort_choices(ids: Tensor, experts: int) -> tuple[Tensor, Tensor]:
    """Each expert's first row and then the number of rows, and the choice that each row is. Other ids are skipped."""
    offsets, order = _sorted_like(ids, experts)
    counters = offsets.new_zeros(experts * _kernels.COUNTER_STRIDE.value)
    inputs = ids.contiguous(), counters, torch.empty_like(order)
    grid = (max(1, triton.cdiv(len(order), _CHOICES_OF_A_PROGRAM)),)
    with torch.cuda.device(ids.device):
        _kernels.count_choices[grid](*inputs, len(order), experts, _CHOICES_OF_A_PROGRAM)
        _kernels.order_choices[grid](
            *inputs, offsets, order, len(order), experts, triton.next_power_of_2(experts), _CHOICES_OF_A_PROGRAM
        )
    return offsets, order


def quantise_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The rows in FP8, and the factor for each that gives its values back."""
    outputs, scales = rows.new_empty(rows.shape, dtype=FP8), rows.new_empty(rows.shape[:-1], dtype=torch.float32)
    columns = triton.next_power_of_2(rows.shape[-1])
    together = max(1, 4096 // columns)
    with torch.cuda.device(rows.device):
        _kernels.quantise_rows[(triton.cdiv(scales.numel(), together),)](
            rows.contiguous(),
            outputs,
            scales,
            scales.numel(),
            rows.shape[-1],
            together,
            columns,
            num_warps=min(16, together * columns // 1024),
        )
    return outputs, scales


class _Tiling(NamedTuple):
    rows: int
    columns: int
    warps: int
    programs: int


@cache
def _tiling(device: torch.device, wants_wide: bool, has_block_scales: bool) -> _Tiling:
    """Two narrow tiles share a multiprocessor, so that one multiplies while the other writes."""
    gpu = torch.cuda.get_device_properties(device)
    processors = gpu.multi_processor_count
    if gpu.shared_memory_per_multiprocessor < _SHARED_BYTES_FOR_WIDE_TILES or has_block_scales:
        return _Tiling(64, 128, 4, 2 * processors)
    return _Tiling(128, 256, 8, processors) if wants_wide else _Tiling(128, 128, 4, 2 * processors)


def _outputs_like(
    inputs: Tensor,
    weights: Tensor,
    scales: Tensor | None,
    biases: Tensor | None,
    offsets: Tensor,
    sources: Tensor | None,
    targets: Tensor | None,
    top_k: int,
    is_gated: bool,
    is_transposed: bool,
) -> Tensor:
    return inputs.new_empty(inputs.shape[0] * top_k, weights.shape[2 if is_transposed else 1] // (1 + is_gated))


@custom_op("faro::grouped_linear", mutates_args=(), device_types="cuda")
def grouped_linear(
    inputs: Tensor,
    weights: Tensor,
    scales: Tensor | None,
    biases: Tensor | None,
    offsets: Tensor,
    sources: Tensor | None,
    targets: Tensor | None,
    top_k: int,
    is_gated: bool,
    is_transposed: bool,
) -> Tensor:
    """Multiplies the rows between two `offsets` by the `weights` [experts, out, in] of their expert.

    Args:
        scales: for weights in FP8, [experts, out, 1], or one for each block. The inputs are then rounded to FP8 too.
        sources: the choice that each row is, if `inputs` has tokens with `top_k` choices each. Otherwise `top_k` is 1.
        targets: the row to which each is written.
        is_gated: whether to return silu(gate) * value, for weights that have the gates in their first half.
        is_transposed: whether the weights are [experts, in, out]. Those cannot be gated.
    """
    arguments = scales, biases, offsets, sources, targets, top_k, is_gated, is_transposed
    outputs = _outputs_like(inputs, weights, *arguments)
    if len(outputs) == 0:
        return outputs
    if sources is not None and weights.shape[2 if is_transposed else 1] >= _LEAST_WIDTH_FOR_A_COPY:
        # The sources after the last offset may be anything.
        inputs, sources = inputs[(sources // top_k).clamp(0, len(inputs) - 1)], None
    rows, row_scales = (inputs.contiguous(), None) if scales is None else quantise_rows(inputs)
    width, depth, parts = outputs.shape[1], rows.shape[1], 1 + is_gated
    has_block_scales = scales is not None and scales.shape[2] > 1
    tile = _tiling(
        rows.device, sources is not None or is_gated or depth >= _LEAST_DEPTH_FOR_WIDE_TILES, has_block_scales
    )
    step = _STEP_BYTES // rows.dtype.itemsize
    described: Any = TensorDescriptor.from_tensor
    with torch.cuda.device(rows.device):
        _kernels.grouped_linear[(tile.programs,)](
            described(rows, [tile.rows, step]) if sources is None else rows,
            row_scales,
            described(weights, [1, step, tile.columns])
            if is_transposed
            else described(weights.view(-1, width, depth), [parts, tile.columns // parts, step]),
            scales,
            biases,
            outputs,
            offsets,
            sources,
            targets,
            len(weights),
            WIDTH=width,
            DEPTH=depth,
            TOP_K=top_k,
            EXPERTS=triton.next_power_of_2(len(weights)),
            IS_GATED=is_gated,
            IS_TRANSPOSED=is_transposed,
            SCALE_ROWS=1 if scales is None or scales.shape[1] == parts * width else SCALE_BLOCK,
            HAS_BLOCK_SCALES=has_block_scales,
            ROWS=tile.rows,
            COLUMNS=tile.columns,
            STEP=step,
            num_warps=tile.warps,
            num_stages=3,
        )
    return outputs


def _combined_like(rows: Tensor, ids: Tensor, weights: Tensor, experts: int) -> Tensor:
    return rows.new_empty(ids.shape[0], rows.shape[1])


@custom_op("faro::combine", mutates_args=(), device_types="cuda")
def combine(rows: Tensor, ids: Tensor, weights: Tensor, experts: int) -> Tensor:
    """Each token's weighted sum, from one row for each choice."""
    outputs = _combined_like(rows, ids, weights, experts)
    columns = 1024
    with torch.cuda.device(rows.device):
        _kernels.combine[(len(ids), triton.cdiv(rows.shape[1], columns))](
            rows, ids.contiguous(), weights.contiguous(), outputs, experts, rows.shape[1], ids.shape[1], columns
        )
    return outputs


sort_choices.register_fake(_sorted_like)
grouped_linear.register_fake(_outputs_like)
combine.register_fake(_combined_like)
