"""The ranks that share a model's experts."""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import jpype
import torch

from faro_moe.torch._java import java_class, python_errors


class _OpenExchange(Protocol):
    def any_rank(self, mine: bool) -> bool: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Options:
    """How a rank waits for its peers and reaches them. The `spark.faro.*` settings of the same names say more."""

    timeout: float = 600
    """The most seconds that one wait for a peer or for the device takes."""
    transport_only: bool = False
    transports: str = "shm,verbs"
    shm_folder: str = "/dev/shm"
    interface: str = ""
    traffic_class: int = -1
    port: int = 0
    completion_threads: int = 1
    ack_timeout: float = 0.25
    """In seconds."""
    seal: str = "auto"

    def _to_java(self) -> Any:
        millis = java_class("java.time.Duration").ofMillis
        return (
            java_class("io.faro.moe.MoeOptions")
            .DEFAULTS.withTimeout(millis(round(1000 * self.timeout)))
            .withTransportOnly(self.transport_only)
            .withTransports(java_class("java.util.ArrayList")(self.transports.split(",")))
            .withShmFolder(java_class("java.io.File")(self.shm_folder).toPath())
            .withRdma(self.interface, self.traffic_class)
            .withRdmaPort(self.port, self.completion_threads)
            .withAckTimeout(millis(round(1000 * self.ack_timeout)))
            .withSealing(self.seal)
            # PyTorch allocates and loads kernels at any time, and both would wait for a resident kernel.
            .withLowLatency(java_class("io.faro.moe.LowLatency").OFF)
        )


class Group:
    """This process as one rank, on one device. `Group()` is a lone rank. One thread uses it at a time.

    `all_gather` takes this rank's text, waits for all ranks, and returns their texts by rank. It is used only while an
    exchange opens. Reading the texts is not enough to connect, but whoever can change them can.
    """

    def __init__(
        self,
        rank: int = 0,
        ranks: int = 1,
        all_gather: Callable[[str], Sequence[str]] | None = None,
        *,
        device: torch.device | str | None = None,
        options: Options | None = None,
    ) -> None:
        if not 0 <= rank < ranks or (ranks > 1 and all_gather is None):
            raise ValueError(f"Got rank {rank} of {ranks}. Ranks count from 0, and several of them need all_gather")
        self.rank = rank
        self.ranks = ranks
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        if self.device.type not in ("cpu", "cuda"):
            raise ValueError(f"The device is {self.device}, but Faro runs on cpu or cuda")
        if self.device.type == "cuda" and not torch.cuda.is_available():
            raise RuntimeError(
                f"The rank is to run on {self.device}, but PyTorch {torch.__version__} sees no GPU. "
                "Install its build for CUDA, or use the CPU"
            )
        if self.device.type == "cuda" and self.device.index is None:
            self.device = torch.device("cuda", torch.cuda.current_device())
        _require_access(self.device)
        self.options = options or Options()
        self._all_gather = all_gather or (lambda text: [text])
        self._exchanges: list[_OpenExchange] = []

    @classmethod
    def from_torchrun(cls, *, device: torch.device | str | None = None, options: Options | None = None) -> Group:
        """The processes of `torch.distributed`, which is started if need be. Outside torchrun it is a lone rank."""
        distributed = torch.distributed
        if device is None and torch.cuda.is_available():
            device = f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % torch.cuda.device_count()}"
            if "LOCAL_RANK" in os.environ:
                torch.cuda.set_device(device)
        if not distributed.is_initialized():
            if is_lone_process():
                return cls(device=device, options=options)
            distributed.init_process_group("gloo")
            atexit.register(lambda: distributed.is_initialized() and distributed.destroy_process_group())

        def all_gather(text: str) -> list[str]:
            texts = [""] * distributed.get_world_size()
            distributed.all_gather_object(texts, text)
            return texts

        return cls(distributed.get_rank(), distributed.get_world_size(), all_gather, device=device, options=options)

    def experts_of(self, experts: int) -> range:
        """This rank's share of so many experts. If they do not divide evenly, the first ranks get one more."""
        if self.ranks == 1:
            return range(experts)  # Spark's driver asks, and has no use for a JVM.
        with python_errors():
            any_type = java_class("io.faro.moe.ElementType").FP32
            config = java_class("io.faro.moe.MoeConfig").of(self.ranks, experts, 1, 1, 1, any_type)
        first = int(config.firstExpert(self.rank))
        return range(first, first + int(config.expertsOf(self.rank)))

    def any_rank(self, mine: bool) -> bool:
        """Whether any rank says true, such as that it has another batch. All ranks call it together."""
        if self._exchanges:
            return self._exchanges[0].any_rank(mine)
        return str(True) in self._all_gather(str(bool(mine)))

    def _open_context(self, config: Any) -> Any:
        failures: list[BaseException] = []

        def all_gather(text: Any) -> Any:
            try:
                return java_class("java.util.ArrayList")(list(self._all_gather(str(text))))
            except BaseException as failure:
                failures.append(failure)
                raise java_class("java.io.IOException")(str(failure)) from None

        device = java_class("io.faro.moe.Device")
        rendezvous = jpype.JProxy(
            java_class("io.faro.moe.Rendezvous"), dict={"rank": lambda: self.rank, "allGather": all_gather}
        )
        try:
            with python_errors():
                return java_class("io.faro.moe.MoeContext").open(
                    config,
                    device.cuda(self.device.index) if self.device.type == "cuda" else device.cpu(),
                    rendezvous,
                    self.options._to_java(),
                )
        except OSError:
            if failures:
                raise failures[0] from None
            raise

    def close(self) -> None:
        """Closes the group's exchanges. All ranks call it together."""
        for exchange in list(self._exchanges):
            exchange.close()

    def __enter__(self) -> Group:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def _require_access(device: torch.device) -> None:
    try:
        torch.zeros(1, device=device)
    except RuntimeError as error:
        if "busy or unavailable" not in str(error):
            raise
        raise RuntimeError(
            f"{device} refuses this process, as a GPU in exclusive-process mode does when another has it. "
            "Give each rank a GPU of its own, or run nvidia-smi -c DEFAULT"
        ) from None


@torch.compiler.assume_constant_result
def is_lone_process() -> bool:
    distributed = torch.distributed
    return int(distributed.get_world_size() if distributed.is_initialized() else os.environ.get("WORLD_SIZE", 1)) == 1


@cache
def default_group(device: torch.device | None) -> Group:
    return Group.from_torchrun(device=device)
