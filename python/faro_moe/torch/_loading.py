"""Loads a model of `transformers` with only one rank's experts."""

from __future__ import annotations

import copy
import dataclasses
import os
import re
from dataclasses import dataclass
from typing import Any

import torch

from faro_moe.torch._experts import NAME, experts_modules, require_transformers, transformers_version
from faro_moe.torch._group import Group, default_group
from faro_moe.torch._networks import round_to_fp8
from faro_moe.torch._stored import take_quantisation
from faro_moe.torch._weights import own_tensors

_MAX_EXPERTS = 1024
_MAX_TOP_K = 32


def load_model(
    model: str | os.PathLike[str],
    group: Group | None = None,
    *,
    auto_class: Any = None,
    experts_dtype: str | None = None,
    **options: Any,
) -> Any:
    """Loads a folder or a Hub id onto the group's device, without the experts of other ranks.

    All ranks then call the model equally often. The default group is `Group.from_torchrun()`, and the default class is
    `AutoModelForCausalLM`. With `experts_dtype="fp8"` the experts are rounded to FP8, and run in it. Other options go
    to `from_pretrained`.
    """
    group = group or default_group(None)
    return ModelSource.resolve(model, auto_class, experts_dtype, options).load(group, group.device)


@dataclass(frozen=True)
class ModelSource:
    """A model that Faro can run, known from its configuration alone."""

    name: str
    config: Any
    model_class: Any
    options: dict[str, Any]
    commit: str | None
    """Of a model of the Hub."""
    experts: int
    """Of the layer that has the fewest."""
    drops_head: bool
    """Whether only the base model of `model_class` is wanted."""
    experts_dtype: str | None

    @classmethod
    def resolve(
        cls, model: str | os.PathLike[str], auto_class: Any, experts_dtype: str | None, options: dict[str, Any]
    ) -> ModelSource:
        if experts_dtype not in (None, "fp8"):
            raise ValueError(f"experts_dtype is {experts_dtype!r}, but it must be 'fp8' or None")
        require_transformers()
        from transformers import AutoConfig, AutoModel

        name = _folder_or_hub_id(model)
        hub = {
            key: options[key]
            for key in ("revision", "token", "cache_dir", "subfolder", "local_files_only")
            if key in options
        }
        config = AutoConfig.from_pretrained(name, trust_remote_code=False, **hub)
        text = config.get_text_config()
        take_quantisation(name, config)
        if text.model_type == "deepseek_v2" and transformers_version() < (5, 15):
            raise ValueError(
                f"{name} is a DeepSeek-V2, which gives wrong results before transformers 5.15. Upgrade that"
            )
        # Some families' names of weights are converted rightly only for the class that saved them.
        drops_head = auto_class is AutoModel and any(
            each.endswith("ForCausalLM") for each in config.architectures or []
        )
        model_class = _class_for(name, config, None if drops_head else auto_class)
        # Of a model for text and images, a class for text alone takes only that part of the configuration.
        own = text if model_class.config_class is type(text) else config
        with torch.device("meta"):
            counts = [
                len(module.down_proj)
                for module in experts_modules(model_class._from_config(copy.deepcopy(own))).values()
            ]
        if not counts:
            raise ValueError(
                f"{name} has the model_type {config.model_type!r}, "
                "which has no experts that use the experts interface of transformers"
            )
        top_k = getattr(text, "num_experts_per_tok", None)
        if max(counts) > _MAX_EXPERTS or (isinstance(top_k, int) and top_k > _MAX_TOP_K):
            raise ValueError(
                f"{name} chooses {top_k} of {max(counts)} experts, and Faro's limit is {_MAX_TOP_K} of {_MAX_EXPERTS}"
            )
        return cls(
            name,
            own,
            model_class,
            options,
            getattr(config, "_commit_hash", None),
            min(counts),
            drops_head,
            experts_dtype,
        )

    def load(self, group: Group, device: torch.device) -> Any:
        """On the device "meta" it checks the files' headers, and reads no weight."""
        base = self.model_class

        def on_device(load_config: Any) -> Any:
            return dataclasses.replace(load_config, device_map={"": device})

        # transformers has no public way to load a part of a tensor, so a subclass steps in where the files are read.
        def load_files(model: Any, state_dict: Any, files: list[str], load_config: Any) -> Any:
            model.__class__ = base
            wanted = own_tensors(model, files, load_config.weight_mapping or [], group, device)
            return base._load_pretrained_model(model, wanted, None, on_device(load_config))

        def finish(model: Any, load_config: Any, report: Any) -> Any:
            return base._finalize_model_loading(model, on_device(load_config), report)

        steps = {"_load_pretrained_model": staticmethod(load_files), "_finalize_model_loading": staticmethod(finish)}
        partial: Any = type(base.__name__, (base,), {**steps, "__module__": base.__module__})
        model, report = partial.from_pretrained(
            self.name,
            config=self.config,
            experts_implementation=NAME,
            use_safetensors=True,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            **self.options,
        )
        lacking = sorted(report["missing_keys"]) + sorted(name for name, *_ in report["mismatched_keys"])
        if self.drops_head:
            lacking = [name for name in lacking if name.startswith(f"{model.base_model_prefix}.")]
            model = model.base_model
        if lacking:
            raise ValueError(
                f"{self.name} has no weights of the right shape for {', '.join(lacking[:3])}. "
                "Check that the checkpoint is whole, and that config.json belongs to it"
            )
        for module in experts_modules(model).values() if self.experts_dtype and device.type != "meta" else ():
            round_to_fp8(module)
        return model.requires_grad_(False)


def _class_for(name: str, config: Any, auto_class: Any) -> Any:
    """Without an `auto_class`, one that predicts the next token."""
    import transformers

    for each in (
        [auto_class] if auto_class else [transformers.AutoModelForCausalLM, transformers.AutoModelForImageTextToText]
    ):
        if type(config) in each._model_mapping:
            return each._model_mapping[type(config)]
    for saved_by in [] if auto_class else config.architectures or []:
        if saved_by.endswith("ForCausalLM") and hasattr(transformers, saved_by):
            return getattr(transformers, saved_by)
    wanted = auto_class.__name__ if auto_class else "class that predicts tokens"
    raise ValueError(f"{name} has the model_type {config.model_type!r}, for which transformers has no {wanted}")


def _folder_or_hub_id(model: str | os.PathLike[str]) -> str:
    name = os.path.expanduser(os.fspath(model))
    if os.path.isdir(name):
        if not os.path.isfile(os.path.join(name, "config.json")):
            raise FileNotFoundError(f"{name} has no config.json. Name the folder of a Hugging Face checkpoint")
        return os.path.abspath(name)
    if isinstance(model, str) and re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
        return name
    raise FileNotFoundError(f"There is no such folder: {name}. Name a local or mounted folder, or a model of the Hub")
