"""How large the inputs of each of T5's linear layers tend to be, which rounding them to int8 must allow for."""

from functools import partial

import torch
from torch import Tensor, nn

from engine.model.network import Network
from engine.model.tokens import PAD, Vocabulary

HEAD = "head"
LENGTH = 16
TEXT = (
    "A brown dog runs across a field with a ball in its mouth. Two people are sitting at a table in a kitchen, and I "
    "can't wait to join them! plate pasta fork tomato basil bowl dinner napkin. A train waits at the old station, "
    "dreaming of the day that it will leave. New this week: a blue vase of flowers on a wooden shelf. #home "
    "Who would have thought that a child on a beach could be so happy? mountain lake forest boat cloud sunset hiker. "
    "A woman in a red coat rides a bicycle down a city street, as if nothing else mattered. What a terrible idea. "
    "There is a bird on a branch. We loved every minute of it, and we will be back next year."
)


@torch.no_grad()
def input_sizes(network: Network, vocabulary: Vocabulary) -> dict[str, Tensor]:
    """The root mean square of each input, by the name of the layer, as the network copies some text."""
    sizes: dict[str, Tensor] = {}

    def note(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        sizes[name] = inputs[0].flatten(0, -2).square().mean(0).sqrt()

    linears = [(name, layer) for name, layer in network.named_modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(partial(note, name)) for name, layer in linears]
    rows = torch.tensor(vocabulary.encode(TEXT, {})).unfold(0, LENGTH, LENGTH)
    whole = torch.ones_like(rows)
    network.style_extractor(network.embed(rows), whole)
    prefix = network.projector(network.projector.centre.expand(len(rows), 1, -1))
    content = torch.cat([prefix, network.embed(rows)], 1)
    memory = network.content_extractor(content, torch.ones(content.shape[:2])) + network.plain_style
    shifted = network.embed(nn.functional.pad(rows[:, :-1], (1, 0), value=PAD))
    states = network.generator(shifted, whole, memory, torch.ones(*rows.shape, memory.shape[1], dtype=torch.bool))
    note(HEAD, network, (states,))
    for hook in hooks:
        hook.remove()
    return sizes
