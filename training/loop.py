"""The training loop of both stages: seeded, timed, resumable."""

import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm import tqdm

from engine.model.packing import PRETRAINED
from training import team
from training.checkpoint import load_checkpoint, save_checkpoint
from training.recipe import Schedule

SAVE_SECONDS = 240


class Dice(random.Random):
    """A step's chance, which also knows how many steps all the processes have taken before it."""

    def __init__(self, key: str, turn: int) -> None:
        super().__init__(f"{key} {turn}")
        self._key, self._turn = key, turn

    def in_turn(self, count: int) -> int:
        """A number under `count`. None comes again until all have come."""
        rounds, place = divmod(self._turn, count)
        return random.Random(f"{self._key} round {rounds}").sample(range(count), count)[place]


@dataclass(frozen=True)
class Job:
    """What a stage hands to the loop."""

    name: str
    model: nn.Module
    schedule: Schedule
    seed: int
    losses: Callable[[Dice], Iterator[tuple[str, Tensor]]]  # one step's weighted losses, by name
    validate: Callable[[], dict[str, float]]


@dataclass(frozen=True)
class Sitting:
    """Where and for how long to train, and who hears of it."""

    out: Path
    deadline: float | None  # on time.monotonic()
    device: torch.device
    report: Callable[[str], None]
    progress: bool = False

    def is_over(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline


def autocast(device: torch.device) -> torch.autocast:
    """bfloat16 only where the hardware has it: emulated, it is slower than float32."""
    native = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def make_optimizer(model: nn.Module, schedule: Schedule) -> torch.optim.AdamW:
    """T5's tensors differ a hundredfold in size, so each pretrained one gets a rate in proportion, as in Adafactor."""
    groups = []
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            pretrained = any(part in name for part in PRETRAINED)
            size = float(parameter.detach().square().mean().sqrt()) if schedule.relative else 1.0
            rate = schedule.learning_rate * size if pretrained else schedule.new_layers_rate
            groups.append({"params": [parameter], "name": name, "peak": rate})
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True)


def train(job: Job, sitting: Sitting) -> int:
    """Train until the schedule ends or time is up, and return the step reached. A step's number seeds its data."""
    schedule, path = job.schedule, sitting.out / f"{job.name}.safetensors"
    optimizer = make_optimizer(job.model, schedule)
    step = 0
    if path.exists():
        step = load_checkpoint(path, job.model, optimizer)
        sitting.report(f"Resuming {job.name} from step {step} of {schedule.steps}.")
    saved, history = time.monotonic(), dict[str, list[float]]()
    with tqdm(desc=job.name, initial=step, total=schedule.steps, unit="step", disable=not sitting.progress) as bar:
        last = step >= schedule.steps
        while not last:
            for name, value in _step(job, optimizer, step, sitting.device).items():
                history.setdefault(name, []).append(value)
            step += 1
            bar.update()
            last = team.anyone(step == schedule.steps or sitting.is_over())
            if team.rank():
                continue
            if last or time.monotonic() - saved >= SAVE_SECONDS:
                save_checkpoint(path, job.model, optimizer, step)
                saved = time.monotonic()
            if last or step % schedule.validate_every == 0:
                with torch.no_grad(), autocast(sitting.device):
                    losses = {name: sum(values) / len(values) for name, values in history.items()} | job.validate()
                history.clear()
                with tqdm.external_write_mode():
                    figures = ", ".join(f"{name} {value:.3f}" for name, value in losses.items())
                    sitting.report(f"Step {step} of {schedule.steps}: {figures}")
    return step


def _step(job: Job, optimizer: torch.optim.AdamW, step: int, device: torch.device) -> dict[str, float]:
    rng = Dice(f"{job.seed} {job.name}", step * team.size() + team.rank())
    torch.manual_seed(rng.getrandbits(32))
    with autocast(device):
        losses = dict(job.losses(rng))
    torch.stack(list(losses.values())).sum().backward()
    team.average_gradients(job.model)
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * job.schedule.scale(step)
    nn.utils.clip_grad_norm_(job.model.parameters(), 1.0, foreach=True)
    optimizer.step()
    optimizer.zero_grad()
    return {name: loss.item() for name, loss in losses.items()}
