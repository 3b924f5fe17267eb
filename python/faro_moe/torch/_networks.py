"""Runs the experts of a `transformers` module on rows that are grouped by expert."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor

from faro_moe.torch import _operators


class Linear(NamedTuple):
    """One matrix of each expert."""

    weights: Tensor
    scales: Tensor | None
    biases: Tensor | None


class Networks:
    """Some experts of one layer."""

    def __init__(self, module: Any, held: range | None = None) -> None:
        self._module = module
        self.up, self.down = (_linear(module, name, held) for name in matrix_names(module))

    @property
    def run_at_once(self) -> bool:
        return _operators.can_multiply(self.up.weights) and _operators.can_multiply(self.down.weights)

    def at_once(self, inputs: Tensor, offsets: Tensor, order: Tensor | None = None, top_k: int = 1) -> Tensor:
        """With the `order` of their choices, the inputs are tokens, and the result has a row for each choice."""
        module = self._module
        is_fused = (
            module.has_gate
            and not module.is_transposed
            and type(module)._apply_gate.__name__ == "_default_apply_gate"
            and type(module.act_fn).__name__ in ("SiLU", "SiLUActivation")
        )
        inner = _operators.grouped_linear(inputs, *self.up, offsets, order, None, top_k, is_fused, module.is_transposed)
        inner = inner if is_fused else self._activate(inner)
        return _operators.grouped_linear(inner, *self.down, offsets, None, order, 1, False, module.is_transposed)

    def one_by_one(self, rows: Tensor, counts: list[int]) -> None:
        """Writes the outputs over the rows."""
        for expert, part in enumerate(rows.split(counts)):
            if len(part) > 0:
                part.copy_(self._multiply(self._activate(self._multiply(part, self.up, expert)), self.down, expert))

    def _activate(self, inner: Tensor) -> Tensor:
        return self._module._apply_gate(inner) if self._module.has_gate else self._module.act_fn(inner)

    def _multiply(self, rows: Tensor, linear: Linear, expert: int) -> Tensor:
        weights = linear.weights[expert]
        biases = None if linear.biases is None else linear.biases[expert]
        return torch.nn.functional.linear(rows, weights.mT if self._module.is_transposed else weights, biases)


def matrix_names(module: Any) -> tuple[str, str]:
    return "gate_up_proj" if module.has_gate else "up_proj", "down_proj"


def _linear(module: Any, name: str, held: range | None) -> Linear:
    biases = getattr(module, f"{name}_bias") if module.has_bias else None
    parts = getattr(module, name), getattr(module, f"{name}_scales", None), biases
    return Linear(*(part if part is None or held is None else part[held.start : held.stop] for part in parts))


def runs_fp8(device: torch.device) -> bool:
    return _operators.HAVE_KERNELS and device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 9)


def round_to_fp8(module: Any) -> None:
    """Replaces a module's weights by FP8, with a scale for each output."""
    device = module.down_proj.device
    if module.down_proj.dtype == _operators.FP8:
        return
    if not runs_fp8(device):
        raise ValueError(
            "Experts in FP8 need Triton 3.4 and a GPU of compute capability 8.9 or later, "
            f"and this rank is on {device}. Leave experts_dtype out"
        )
    for name in matrix_names(module):
        stored = getattr(module, name)
        weights, scales = _operators.quantise_rows(stored.mT if module.is_transposed else stored)
        if not _operators.can_multiply(weights):
            raise ValueError(
                f"Experts in FP8 need sizes that are multiples of 16, and these are {list(stored.shape[1:])}. "
                "Leave experts_dtype out"
            )
        setattr(module, name, torch.nn.Parameter(weights, requires_grad=False))
        module.register_buffer(f"{name}_scales", scales[..., None])
    module.is_transposed = False
