"""A checkpoint's tensors, also those in FP8 with scales and in MXFP4, which are read only when they are needed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any

import torch
from torch import Tensor

from faro_moe.torch._operators import SCALE_BLOCK

_MAX_MAPPED_BYTES = 256 << 20
_MXFP4_BLOCK = 32


@dataclass(frozen=True)
class Stored:
    """Each function takes an index into the first dimension."""

    file: str
    shape: list[int]
    dtype: str
    read: Callable[[Any], Tensor]
    read_fp8: Callable[[Any], Tensor] | None = None
    read_scales: Callable[[Any], Tensor] | None = None
    """For `read_fp8`, with one for each row and block of columns."""


def take_quantisation(name: str, config: Any) -> None:
    """Removes it from the configuration, so that transformers makes plain layers. Refuses what Faro cannot read."""
    found: dict[str, Any] = {}
    for each in (config, config.get_text_config()):
        found = vars(each).pop("quantization_config", None) or found
    method, block = found.get("quant_method"), found.get("weight_block_size")
    if found and not (method == "mxfp4" or (method == "fp8" and list(block or ()) == [SCALE_BLOCK] * 2)):
        raise ValueError(
            f"{name} is quantised by {method!r}{f' in blocks of {block}' if block else ''}. "
            f"Use a checkpoint in bf16, fp16, fp32, MXFP4, or FP8 in blocks of {SCALE_BLOCK} x {SCALE_BLOCK}"
        )
    if found:
        config.dtype = config.dtype or torch.bfloat16


def stored_tensors(files: list[str], device: torch.device) -> dict[str, Stored]:
    """A quantised tensor stands under its plain name, and is expanded on the device."""
    tensors = _headers(files)
    for key in list(tensors):
        if key.endswith("_scale_inv") and (plain := key.removesuffix("_scale_inv")) in tensors:
            tensors[plain] = _fp8(plain, tensors[plain], tensors.pop(key), device)
        elif key.endswith("_blocks") and f"{(plain := key.removesuffix('_blocks'))}_scales" in tensors:
            tensors[plain] = _mxfp4(plain, tensors.pop(key), tensors.pop(f"{plain}_scales"), device)
    return tensors


def _fp8(key: str, values: Stored, scales: Stored, device: torch.device) -> Stored:
    blocks = [-(-size // SCALE_BLOCK) for size in values.shape[-2:]]
    if values.dtype != "F8_E4M3" or scales.shape != values.shape[:-2] + blocks:
        raise ValueError(
            f"{key!r} in {values.file} is {values.dtype} {values.shape} with scales of {scales.shape}, "
            f"and Faro reads only F8_E4M3 in blocks of {SCALE_BLOCK} x {SCALE_BLOCK}. Use another checkpoint"
        )

    def read_scales(rows: Any) -> Tensor:
        return scales.read(rows).float().to(device).repeat_interleave(SCALE_BLOCK, -2)[..., : values.shape[-2], :]

    def read(rows: Any) -> Tensor:
        spread = read_scales(rows).repeat_interleave(SCALE_BLOCK, -1)[..., : values.shape[-1]]
        return values.read(rows).to(device).float() * spread

    return Stored(values.file, values.shape, "F32", read, values.read, read_scales)


def _mxfp4(key: str, blocks: Stored, scales: Stored, device: torch.device) -> Stored:
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    if blocks.shape != [*scales.shape, _MXFP4_BLOCK // 2] or len(scales.shape) != 3:
        raise ValueError(f"{key!r} in {blocks.file} has blocks of {blocks.shape}, which is not MXFP4 as gpt-oss has it")

    def read(rows: Any) -> Tensor:
        expanded: Tensor = convert_moe_packed_tensors(blocks.read(rows).to(device), scales.read(rows).to(device))
        return expanded

    experts, outputs, groups = scales.shape
    return Stored(blocks.file, [experts, groups * _MXFP4_BLOCK, outputs], "BF16", read)


class _OpenFiles:
    """Files stay open from tensor to tensor. Their mapped pages count as memory, so now and then all are let go."""

    def __init__(self) -> None:
        self._opened: dict[str, Any] = {}
        self._bytes_read = 0
        self._lock = Lock()

    def read(self, file: str, key: str, rows: Any) -> Tensor:
        from safetensors import safe_open

        with self._lock:
            if file not in self._opened:
                self._opened[file] = safe_open(file, framework="pt")
            mapped = self._opened[file].get_slice(key)[rows]
            self._bytes_read += mapped.nbytes
            if self._bytes_read > _MAX_MAPPED_BYTES:
                self._opened, self._bytes_read = {}, 0
        return mapped.clone()


def _headers(files: list[str]) -> dict[str, Stored]:
    from safetensors import SafetensorError, safe_open

    headers, reader = {}, _OpenFiles()
    for file in files:
        try:
            with safe_open(file, framework="pt") as opened:
                for key in list(opened.keys()):
                    tensor = opened.get_slice(key)
                    headers[key] = Stored(file, tensor.get_shape(), tensor.get_dtype(), partial(reader.read, file, key))
        except SafetensorError as error:
            raise OSError(
                f"{file} is damaged ({error}). Download or copy it again; in a Git clone, run git lfs pull"
            ) from None
    return headers
