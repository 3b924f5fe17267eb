"""Loads a model of `transformers` with only one rank's experts."""

from __future__ import annotations

import copy
import dataclasses
import os
import re
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from faro_moe.torch._experts import NAME, Share, experts_modules, require_transformers
from faro_moe.torch._group import Group, default_group

_MAX_EXPERTS = 1024


def load_model(
    model: str | os.PathLike[str], group: Group | None = None, *, auto_class: Any = None, **options: Any
) -> Any:
    """Loads a folder or a Hub id onto the group's device, without the experts of other ranks.

    All ranks then call the model equally often. The default group is `Group.from_torchrun()`, and the default class is
    `AutoModelForCausalLM`. Other options go to `from_pretrained`.
    """
    group = group or default_group(None)
    return ModelSource.resolve(model, auto_class, options).load(group, group.device)


@dataclass(frozen=True)
class ModelSource:
    """A model that Faro can run, known from its configuration alone."""

    name: str
    config: Any
    model_class: Any
    options: dict[str, Any]
    experts: int
    """Of the layer that has the fewest."""

    @classmethod
    def resolve(cls, model: str | os.PathLike[str], auto_class: Any, options: dict[str, Any]) -> ModelSource:
        require_transformers()
        from transformers import AutoConfig, AutoModelForCausalLM

        name = _folder_or_hub_id(model)
        hub = {
            key: options[key]
            for key in ("revision", "token", "cache_dir", "subfolder", "local_files_only")
            if key in options
        }
        config = AutoConfig.from_pretrained(name, trust_remote_code=False, **hub)
        if getattr(config, "quantization_config", None) or getattr(
            config.get_text_config(), "quantization_config", None
        ):
            raise ValueError(f"{name} is a quantised model. Use a checkpoint in bf16, fp16 or fp32")
        auto_class = auto_class or AutoModelForCausalLM
        if type(config) not in auto_class._model_mapping:
            raise ValueError(
                f"{name} has the model_type {config.model_type!r}, for which transformers has no {auto_class.__name__}"
            )
        # Of a model for text and images, a class for text alone takes only that part of the configuration.
        own = (
            config.get_text_config()
            if auto_class._model_mapping[type(config)].config_class is type(config.get_text_config())
            else config
        )
        with torch.device("meta"):
            skeleton = auto_class.from_config(copy.deepcopy(own))
        counts = [len(module.down_proj) for module in experts_modules(skeleton).values()]
        if not counts:
            raise ValueError(
                f"{name} has the model_type {config.model_type!r}, "
                "which has no experts that use the experts interface of transformers"
            )
        if max(counts) > _MAX_EXPERTS:
            raise ValueError(f"{name} has {max(counts)} experts in a layer, and Faro's limit is {_MAX_EXPERTS}")
        return cls(name, own, type(skeleton), options, min(counts))

    def load(self, group: Group, device: torch.device) -> Any:
        """On the device "meta" it checks the files' headers, and reads no weight."""
        base = self.model_class

        # transformers has no public way to load a part of a tensor, so a subclass steps in where the files are read.
        def load_files(
            model: Any, state_dict: Any, files: list[str], load_config: Any, *more: Any, **named: Any
        ) -> Any:
            model.__class__ = base
            wanted = _own_tensors(model, files, load_config.weight_mapping or [], group, device.type == "meta")
            return base._load_pretrained_model(
                model, wanted, None, dataclasses.replace(load_config, device_map={"": device}), *more, **named
            )

        partial = type(
            base.__name__, (base,), {"_load_pretrained_model": staticmethod(load_files), "__module__": base.__module__}
        )
        model, report = partial.from_pretrained(  # type: ignore[attr-defined]
            self.name,
            config=self.config,
            experts_implementation=NAME,
            use_safetensors=True,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            **self.options,
        )
        lacking = sorted(report["missing_keys"]) + sorted(name for name, *_ in report["mismatched_keys"])
        if lacking:
            raise ValueError(
                f"{self.name} has no weights of the right shape for {', '.join(lacking[:3])}. "
                "Check that the checkpoint is whole, and that config.json belongs to it"
            )
        return model.to(device).requires_grad_(False)


def _folder_or_hub_id(model: str | os.PathLike[str]) -> str:
    name = os.path.expanduser(os.fspath(model))
    if os.path.isdir(name):
        if not os.path.isfile(os.path.join(name, "config.json")):
            raise FileNotFoundError(f"{name} has no config.json. Name the folder of a Hugging Face checkpoint")
        return os.path.abspath(name)
    if isinstance(model, str) and re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        return name
    raise FileNotFoundError(f"There is no such folder: {name}. Name a local or mounted folder, or a model of the Hub")


@dataclass(frozen=True)
class _StoredTensor:
    """Some rows of a tensor in a file. The file is mapped only while they are copied, so its pages do not pile up."""

    file: str
    key: str
    rows: slice | None

    def __getitem__(self, everything: Any) -> Tensor:
        from safetensors import safe_open

        with safe_open(self.file, framework="pt") as opened:
            return opened.get_slice(self.key)[self.rows or everything].clone()


def _own_tensors(
    model: Any, files: list[str], conversions: list[Any], group: Group, only_shapes: bool
) -> dict[str, Any]:
    """Shrinks the model's experts to this rank's, and returns the stored tensors that it still needs."""
    from transformers.core_model_loading import WeightConverter, dot_natural_key, rename_source_key

    expected = model.state_dict()
    shared = _shrink_experts(model, group)
    conversions = copy.deepcopy(conversions)
    converters = [each for each in conversions if isinstance(each, WeightConverter)]
    renamings = [each for each in conversions if not isinstance(each, WeightConverter)]
    stored = _shapes(files)
    wanted: dict[str, Any] = {}
    for key in sorted(stored, key=dot_natural_key):
        file, shape = stored[key]
        target = rename_source_key(key, renamings, converters, model.base_model_prefix, expected)[0]
        if target not in expected:
            target = rename_source_key(key, [], [], model.base_model_prefix, expected)[0]
        rows = None
        if target in shared:
            experts = shared[target]
            own = group.experts_of(experts)
            if len(shape) == expected[target].ndim:
                # With another number of experts in the file, the whole tensor then has the wrong shape.
                rows = slice(own.start, own.stop) if shape[0] == experts else None
            elif int(re.findall(r"\.(\d+)\.", key)[-1]) % experts not in own:
                continue
        elif target not in expected:
            continue
        wanted[key] = torch.empty(shape, device="meta")[rows or ...] if only_shapes else _StoredTensor(file, key, rows)
    return wanted


def _shrink_experts(model: Any, group: Group) -> dict[str, int]:
    """Returns the number of all ranks' experts, by the name of each parameter that is shared out."""
    shared = {}
    for prefix, module in experts_modules(model).items():
        experts = len(module.down_proj)
        if experts < group.ranks:
            raise ValueError(f"There are {group.ranks} ranks, but a layer has only {experts} experts. Use fewer ranks")
        module.faro_share = Share(group, experts)
        for name, whole in list(module.named_parameters(recurse=False)):
            setattr(module, name, torch.nn.Parameter(whole.new_empty(len(group.experts_of(experts)), *whole.shape[1:])))
            shared[f"{prefix}.{name}"] = experts
    return shared


def _shapes(files: list[str]) -> dict[str, tuple[str, list[int]]]:
    """Each tensor's file and shape."""
    from safetensors import SafetensorError, safe_open

    shapes = {}
    for file in files:
        try:
            with safe_open(file, framework="pt") as opened:
                keys = opened.keys()
                shapes.update({key: (file, opened.get_slice(key).get_shape()) for key in keys})
        except SafetensorError as error:
            raise OSError(
                f"{file} is damaged ({error}). Download or copy it again; in a Git clone, run git lfs pull"
            ) from None
    return shapes
