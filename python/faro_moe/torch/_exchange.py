"""Dispatch and combine on tensors."""

from __future__ import annotations

import atexit
import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from faro_moe.torch._group import Group
from faro_moe.torch._java import java_class, python_errors

_TYPES = {torch.bfloat16: "BF16", torch.float16: "FP16", torch.float32: "FP32"}


def refuse_gradients(*tensors: Tensor) -> None:
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        raise RuntimeError(
            "Faro is for inference, but a tensor needs a gradient. "
            "Run this under torch.inference_mode() or torch.no_grad()"
        )


class Batch:
    """The rows that a dispatch has brought to this rank. Its tensors are Faro's memory, and valid until its combine."""

    def __init__(self, exchange: Exchange, dispatched: Any, tokens: int) -> None:
        self._exchange = exchange
        self._dispatched = dispatched
        self._tokens = tokens

    def _in_flight(self) -> Any:
        if self._dispatched is None or self._exchange._context is None:
            raise RuntimeError("The batch has been combined already, or its exchange has been closed")
        return self._dispatched

    @cached_property
    def counts(self) -> list[int]:
        """The number of rows of each of this rank's experts. It waits for the dispatch."""
        with self._exchange._calling_java():
            return [int(count) for count in self._in_flight().counts()]

    @property
    def rows(self) -> Tensor:
        """One row for each token and chosen expert, grouped by expert. Experts write their outputs over them."""
        return self.buffer[: sum(self.counts)]

    @property
    def buffer(self) -> Tensor:
        """`rows` and the unused room after them, for kernels that take `offsets` and should not wait for the host."""
        exchange = self._exchange
        return exchange._view(self._in_flight().rows(), exchange.dtype).view(-1, exchange.hidden)

    @property
    def offsets(self) -> Tensor:
        """The first row of each of this rank's experts and then the number of rows, as int32 on the device."""
        return self._exchange._view(self._in_flight().deviceOffsets(), torch.int32)


class Exchange:
    """Dispatch and combine for layers of one shape. Work runs on PyTorch's current stream.

    All ranks open it, call it and close it together, in the same order.
    """

    def __init__(
        self,
        group: Group,
        *,
        experts: int,
        top_k: int,
        hidden: int,
        capacity: int,
        dtype: torch.dtype,
        batches_in_flight: int = 1,
    ) -> None:
        """`capacity` is the most tokens that a rank dispatches at once."""
        if dtype not in _TYPES:
            raise ValueError(f"The tokens are {dtype}, but Faro takes bfloat16, float16 or float32")
        self.group = group
        self.experts = experts
        self.top_k = top_k
        self.hidden = hidden
        self.capacity = capacity
        self.dtype = dtype
        self.own_experts = group.experts_of(experts)
        self._views: dict[int, Tensor] = {}
        element = java_class("io.faro.moe.ElementType").valueOf(_TYPES[dtype])
        with self._calling_java():
            config = java_class("io.faro.moe.MoeConfig").of(group.ranks, experts, top_k, hidden, capacity, element)
            self._context: Any = group._open_context(config.withBatchesInFlight(batches_in_flight))
        group._exchanges.append(self)
        # A peer may still be reading this rank's memory.
        atexit.register(self.close)

    @property
    def paths(self) -> list[str]:
        """How rows reach each rank, this one included: "direct", "ipc", "shm" or "verbs"."""
        return [str(path) for path in self._open().paths()]

    @property
    def ranks_on_this_gpu(self) -> list[int]:
        return [int(rank) for rank in self._open().ranksOnThisGpu()]

    def dispatch(self, tokens: Tensor, expert_ids: Tensor, weights: Tensor) -> Batch:
        """Sends `tokens` [count, hidden] to the ranks of their `expert_ids` [count, top_k]. An id of -1 skips a choice.

        Contiguous tokens are read where they are.
        """
        refuse_gradients(tokens, weights)
        count = len(tokens)
        self._check("tokens", tokens, (count, self.hidden), tokens.dtype == self.dtype, str(self.dtype))
        self._check(
            "expert_ids",
            expert_ids,
            (count, self.top_k),
            expert_ids.dtype in (torch.int32, torch.int64),
            "int32 or int64",
        )
        self._check("weights", weights, (count, self.top_k), weights.is_floating_point(), "a floating-point type")
        if expert_ids.dtype == torch.int64:
            expert_ids = expert_ids.clamp(-(2**31), 2**31 - 1).int()
        inputs = [each.contiguous() for each in (tokens, expert_ids, weights.float())]
        with self._calling_java():
            return Batch(self, self._open().dispatch(*map(self._wrap, inputs), count, self._stream()), count)

    def combine(self, batch: Batch, *, normalise: bool = False) -> Tensor:
        """Each token's weighted sum of its experts' outputs. `normalise` divides it by the sum of the weights."""
        output = torch.empty(batch._tokens, self.hidden, dtype=self.dtype, device=self.group.device)
        with self._calling_java():
            self._open().combine(batch._in_flight(), self._wrap(output), normalise, self._stream())
        batch._dispatched = None
        return output

    def any_rank(self, mine: bool) -> bool:
        """Whether any rank says true."""
        with python_errors():
            return bool(self._open().anyRank(bool(mine)))

    def _check(self, name: str, tensor: Tensor, shape: tuple[int, int], has_right_type: bool, right_type: str) -> None:
        if tensor.shape != shape or tensor.device != self.group.device or not has_right_type:
            raise ValueError(
                f"{name} is {list(tensor.shape)} of {tensor.dtype} on {tensor.device}, "
                f"but must be {list(shape)} of {right_type} on {self.group.device}"
            )

    def _open(self) -> Any:
        if self._context is None:
            raise RuntimeError("The exchange has been closed")
        return self._context

    @contextmanager
    def _calling_java(self) -> Iterator[None]:
        """Java makes the rank's GPU the thread's current one, so the caller's choice is put back afterwards."""
        device = self.group.device
        with torch.cuda.device(device) if device.type == "cuda" else nullcontext(), python_errors():
            yield

    def _wrap(self, tensor: Tensor) -> Any:
        return self._context.wrap(tensor.data_ptr(), tensor.nbytes)

    def _stream(self) -> Any:
        device = self.group.device
        return self._context.wrapStream(torch.cuda.current_stream(device).cuda_stream if device.type == "cuda" else 0)

    def _view(self, buffer: Any, dtype: torch.dtype) -> Tensor:
        address, size = int(buffer.address()), int(buffer.sizeBytes())
        if address not in self._views:
            # A tensor that is made in inference mode could not be written outside it.
            with torch.inference_mode(False):
                if self.group.device.type == "cuda":
                    memory = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
                    raw = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=memory), device=self.group.device)
                else:
                    raw = torch.frombuffer((ctypes.c_char * size).from_address(address), dtype=torch.uint8)
                self._views[address] = raw.view(dtype)
        return self._views[address]

    def close(self) -> None:
        """Waits for the other ranks, and frees the memory of all batches."""
        context, self._context = self._context, None
        if context is not None:
            atexit.unregister(self.close)
            self.group._exchanges.remove(self)
            self._views.clear()
            with self._calling_java():
                context.close()

    def __enter__(self) -> Exchange:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
