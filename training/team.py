"""Several processes that train one model, as `torchrun` starts them. Alone, none of this does anything."""

import contextlib
import os
from collections.abc import Iterator
from datetime import timedelta

import torch
from torch import distributed, nn

PATIENCE = timedelta(days=2)  # the others wait while the leader encodes the photos


def rank() -> int:
    """0 for the leader, which alone reports and saves."""
    return int(os.environ["RANK"]) if size() > 1 else 0


def size() -> int:
    return int(os.environ.get("WORLD_SIZE", "1")) if distributed.is_torchelastic_launched() else 1


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join the other processes, if `torchrun` started any, and take a GPU of our own."""
    if size() == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def anyone(vote: bool) -> bool:
    """Whether it holds for any process. All wait for each other here."""
    votes = torch.tensor(int(vote))
    if size() > 1:
        distributed.all_reduce(votes)
    return bool(votes)


@contextlib.contextmanager
def leader_first() -> Iterator[None]:
    """The leader does the work and saves it; the others then find it done."""
    if rank():
        anyone(True)
    try:
        yield
    finally:
        if not rank():
            anyone(True)


def average_gradients(model: nn.Module) -> None:
    """The losses call the network's parts directly, which `DistributedDataParallel` would not see."""
    if size() == 1:
        return
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
    flat = torch.cat([gradient.flatten() for gradient in gradients])
    distributed.all_reduce(flat)
    for parameter, part in zip(parameters, (flat / size()).split([p.numel() for p in parameters]), strict=True):
        parameter.grad = part.view_as(parameter)
