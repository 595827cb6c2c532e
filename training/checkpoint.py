"""Checkpoints: the weights, the optimiser and the step, in one safetensors file."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from engine.errors import ModelError, OutputError, UsageError


def save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    """A kill leaves either the old file or the new one."""
    partial = path.with_name(path.name + ".partial")
    try:
        save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, partial)
        partial.replace(path)
    except (OSError, SafetensorError) as error:
        partial.unlink(missing_ok=True)
        raise OutputError(f"Can't write {path}: {error}") from error


def load_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return {name: tensor.clone() for name, tensor in load_file(path).items()}
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{path} is damaged ({error}). Delete it to make it afresh.") from error


def save_checkpoint(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, step: int) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()} | {"step": torch.tensor(step)}
    for group in optimizer.param_groups:
        state = optimizer.state.get(group["params"][0], {})
        tensors |= {f"optimizer/{group['name']}/{key}": value for key, value in state.items()}
    save_tensors(path, tensors)


def load_checkpoint(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    tensors = load_tensors(path)
    try:
        model.load_state_dict(_under("model/", tensors))
    except RuntimeError as error:
        raise UsageError(f"{path} was trained with another architecture or corpus. Choose a new --out.") from error
    for group in optimizer.param_groups:
        parameter = group["params"][0]
        if state := _under(f"optimizer/{group['name']}/", tensors):
            optimizer.state[parameter] = {key: value.to(parameter.device) for key, value in state.items()}
    return int(tensors["step"])


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
