"""Low-rank adapters on a frozen language model. On x86 its products are int8 both ways, which saves a third."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, scaled_dot_product_attention

from engine.model.bundle import BaseModel
from engine.model.linears import ByteLinear, Levels, has_int8
from engine.model.tuned.adapter import Role
from engine.model.tuned.changes import write_adapter
from engine.model.tuned.llama import HEAD, Checkpoint, Linear, Llama, States

GAIN = 2.0  # of an adapter's output
CALIBRATION_ROWS = 3
NO_TARGET = -1


class Row(NamedTuple):
    tokens: Tensor
    positions: Tensor
    sees: Tensor  # (tokens, tokens)
    targets: Tensor  # the next token, within an answer
    pictures: Tensor | None = None


class Branch(NamedTuple):
    """Tokens that see only their ancestors, and the branches that go on from them."""

    asked: Sequence[int]
    answer: Sequence[int] = ()  # what is learnt; its last token is not read
    branches: Sequence["Branch"] = ()


def row_from(root: Branch, device: torch.device, pictures: Tensor | None = None) -> Row:
    tokens: list[int] = []
    positions: list[int] = []
    targets: list[int] = []
    spans = []

    def add(branch: Branch, position: int) -> None:
        start, own = len(tokens), [*branch.asked, *branch.answer[:-1]]
        tokens.extend(own)
        positions.extend(range(position, position + len(own)))
        targets.extend([NO_TARGET] * (len(own) - len(branch.answer)) + [*branch.answer])
        for child in branch.branches:
            add(child, position + len(own))
        spans.append((start, start + len(own), len(tokens)))

    add(root, 0)
    sees = torch.zeros(len(tokens), len(tokens), dtype=torch.bool, device=device)
    for start, end, descendants_end in spans:
        sees[start:descendants_end, start:end] = True
    flat, placed, wanted = (torch.tensor(part, device=device) for part in (tokens, positions, targets))
    return Row(flat, placed, sees.tril(), wanted, pictures)


class _Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, onward: Linear, back: Linear) -> Tensor:
        context.back = back
        return onward(x)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.back(gradients[0].contiguous()), None, None


class Adapters(nn.Module):
    """What training changes, and the typical sizes of each matrix's inputs, which int8 needs."""

    def __init__(self, checkpoint: Checkpoint, rank: int, layers: int, rows: list[Row]) -> None:
        """The top `layers` are tuned, on the device of the `rows`, which should be typical ones."""
        super().__init__()
        self.device = device = rows[0].tokens.device
        matrices = {name: checkpoint.matrix(name).to(device) for name in checkpoint.names}
        self.sizes = _input_sizes(checkpoint, matrices, rows)
        self.tuned = checkpoint.names[:-1][-4 * layers :]
        shapes = [matrices[name].shape for name in self.tuned]
        self.downs = nn.ParameterList(torch.randn(rank, ins) / (3 * ins) ** 0.5 for _, ins in shapes).to(device)
        self.ups = nn.ParameterList(torch.zeros(outs, rank) for outs, _ in shapes).to(device)
        self.llama = Llama(checkpoint, lambda name: self._linear(name, matrices.pop(name)), device.type)

    def pack(self, folder: Path, role: Role, base: BaseModel, critic: np.ndarray | None = None) -> None:
        parts = zip(self.tuned, self.ups, self.downs, strict=True)
        factors = {name: (GAIN * up.numpy(force=True).T, down.numpy(force=True)) for name, up, down in parts}
        sizes = {name: own.numpy() for name, own in self.sizes.items()}
        write_adapter(folder, role, base, factors, sizes, critic)

    def mean_loss(self, rows: Sequence[Row]) -> Tensor:
        return torch.stack([self.loss(row) for row in rows]).mean()

    def loss(self, row: Row) -> Tensor:
        with torch.autocast(self.device.type, enabled=self.device.type == "cuda"):
            wanted = row.targets != NO_TARGET
            return cross_entropy(
                self.llama.linears[HEAD](row_states(self.llama, row).last[wanted]), row.targets[wanted]
            )

    def _linear(self, name: str, matrix: Tensor) -> Linear:
        frozen = self._frozen(name, matrix)
        if name not in self.tuned:
            return frozen
        up, down = (part[self.tuned.index(name)] for part in (self.ups, self.downs))
        return lambda x: torch.addmm(frozen(x), x @ down.T, up.T, alpha=GAIN)

    def _frozen(self, name: str, matrix: Tensor) -> Linear:
        if not (matrix.is_cpu and has_int8()):
            return lambda x: x @ matrix.T
        onward = ByteLinear(Levels.of(matrix, self.sizes[name]))
        if name == HEAD:  # rounding its gradient would drop all the unlikely tokens
            return lambda x: _Int8Product.apply(x, onward, lambda gradient: gradient @ matrix)
        if name not in self.tuned:
            return onward
        back = ByteLinear(Levels.of(matrix.T.contiguous(), torch.ones(len(matrix))))
        return lambda x: _Int8Product.apply(x, onward, back)


def row_states(llama: Llama, row: Row) -> States:
    def attend(layer: int, *parts: Tensor) -> Tensor:
        queries, keys, values = (part.transpose(0, 1)[None] for part in parts)
        return scaled_dot_product_attention(queries, keys, values, row.sees, enable_gqa=True)[0].transpose(0, 1)

    return llama.states(row.tokens, row.positions, attend, row.pictures)


@torch.no_grad()
def _input_sizes(checkpoint: Checkpoint, matrices: dict[str, Tensor], rows: list[Row]) -> dict[str, Tensor]:
    squares = dict.fromkeys(matrices, torch.tensor(0.0))

    def watched(name: str) -> Linear:
        def linear(x: Tensor) -> Tensor:
            squares[name] = squares[name] + x[1:].square().mean(0).cpu()  # a first token's are huge, and its own
            return x @ matrices[name].T

        return linear

    llama = Llama(checkpoint, watched, matrices[HEAD].device.type)
    for row in rows:
        llama.linears[HEAD](row_states(llama, row).last)
    return {name: (total / len(rows)).sqrt() for name, total in squares.items()}
