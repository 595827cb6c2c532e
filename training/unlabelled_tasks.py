"""FS-StyleCap's three losses on unlabelled text (eq. 1 to 4). G gets the style vector alone, as in the paper."""

import random
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from engine.model.network import Network, encode_packed
from engine.model.stepper import Stepper
from engine.model.t5 import BLOCKED
from engine.model.tokens import END, PAD, Vocabulary
from training.augment import corrupted
from training.groups import Group, Sample
from training.losses import generation_loss, run, sample_losses
from training.neighbours import documents, draw
from training.recipe import Unlabelled
from training.text_corpus import Corpus

TRANSFERS = 2  # sampled for each sentence; each is the other's baseline
EXTRA_TOKENS = 16

Likeness = Callable[[Sequence[str], Sequence[str]], Tensor]


class UnlabelledTasks:
    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, settings: Unlabelled, likeness: Likeness | None) -> None:
        self.vocabulary, self.settings, self.likeness = vocabulary, settings, likeness
        self.documents = documents(corpus, "train")

    def losses(self, network: Network, rng: random.Random) -> Iterator[tuple[str, Tensor]]:
        settings, pairs = self.settings, draw(self.documents, self.settings.pairs, rng)
        targets, styles = self._encode([p.sentence for p in pairs]), self._encode([p.before for p in pairs])
        noisy = self._encode([corrupted(pair.sentence, rng) for pair in pairs])

        def reconstruction(contents: Sequence[list[int]]) -> Tensor:
            return generation_loss(network, run(network, _groups(contents, [[target] for target in targets], styles)))

        if settings.denoising_weight:
            yield "denoising loss", settings.denoising_weight * reconstruction(noisy)
        if not (settings.back_translation_weight or self.likeness):
            return
        strangers = [pair.before for pair in (*pairs[1:], pairs[0])]  # t_j
        transfers = transfer(network, noisy, self._encode(strangers))
        torch.clear_autocast_cache()  # casts that were made without gradients must not serve the losses
        if settings.back_translation_weight:
            back = reconstruction([tries[0] for tries in transfers])
            yield "back-translation loss", settings.back_translation_weight * back
        if self.likeness:
            texts = [self.vocabulary.decode(tokens, {}) for tries in transfers for tokens in tries]
            with torch.no_grad():
                likeness = self.likeness(texts, [text for text in strangers for _ in range(TRANSFERS)])
            groups = _groups(noisy, transfers, self._encode(strangers))
            yield "style loss", settings.style_weight * style_loss(network, groups, likeness)

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.vocabulary.encode(text, {}) for text in texts]


def _groups(
    contents: Sequence[list[int]], targets: Sequence[Sequence[list[int]]], styles: Sequence[list[int]]
) -> list[Group]:
    return [
        Group([Sample(content, target) for target in own], [style], attend=False)
        for content, own, style in zip(contents, targets, styles, strict=True)
    ]


@torch.no_grad()
def transfer(network: Network, contents: Sequence[list[int]], styles: Sequence[list[int]]) -> list[list[list[int]]]:
    """t′: each content sampled from G in its style, TRANSFERS times."""
    states = encode_packed(network.content_extractor, [network.embed(tokens) for tokens in contents])
    shown = encode_packed(network.style_extractor, [network.embed(tokens) for tokens in styles])
    memories = [content + network.style_vector([style]) for content, style in zip(states, shown, strict=True)]
    longest = max(map(len, contents))
    stepper = Stepper(network, memories, longest, None, 0.0, TRANSFERS)
    steps: list[Tensor] = []
    while len(steps) < longest + EXTRA_TOKENS and not (steps and (torch.stack(steps) == END).any(0).all()):
        distinct, places = stepper.states()
        logits = (distinct @ network.head.T).float()[torch.tensor(places)]
        logits[..., PAD] = BLOCKED
        steps.append(torch.distributions.Categorical(logits=logits).sample())
        stepper.advance([list(range(TRANSFERS))] * len(contents), steps[-1].tolist())
    return [
        [row[: row.index(END) + 1] if END in row else row for row in tries] for tries in torch.stack(steps, -1).tolist()
    ]


def style_loss(network: Network, groups: Sequence[Group], likeness: Tensor) -> Tensor:
    """L_style (eq. 3): −log D(t′, t_j). No gradient passes through sampled text, so it comes by REINFORCE."""
    costs = -likeness.log().view(len(groups), -1)
    advantages = costs - costs.mean(1, keepdim=True)
    log_likelihoods = -sample_losses(network, run(network, groups))
    surrogate = (advantages.flatten() * log_likelihoods).mean() * costs.shape[1] / (costs.shape[1] - 1)
    return costs.mean() + surrogate - surrogate.detach()
