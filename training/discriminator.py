"""FS-StyleCap's style discriminator D: a BERT-like encoder that learns, by contrast, how alike two styles are."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from training.loop import Job
from training.losses import contrastive_loss
from training.neighbours import Neighbours, documents, draw
from training.recipe import Unlabelled
from training.text_corpus import Corpus

MOST_TOKENS = 64


class Discriminator(nn.Module):
    def __init__(self, base: Path) -> None:
        from transformers import AutoModel, AutoTokenizer

        super().__init__()
        self.tokenizer, self.encoder = AutoTokenizer.from_pretrained(base), AutoModel.from_pretrained(base)

    def forward(self, texts: Sequence[str]) -> Tensor:
        """The unit state of each text's first token."""
        batch = self.tokenizer(list(texts), padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt")
        return normalize(self.encoder(**batch.to(self.encoder.device)).last_hidden_state[:, 0].float(), dim=-1)

    def likeness(self, texts: Sequence[str], others: Sequence[str]) -> Tensor:
        """D(a, b), from 0 to 1."""
        return ((1 + (self(texts) * self(others)).sum(-1)) / 2).clamp(min=1e-6)

    def loss(self, pairs: Sequence[Neighbours]) -> Tensor:
        return contrastive_loss(self([pair.before for pair in pairs]), self([pair.sentence for pair in pairs]))


def discriminator_job(discriminator: Discriminator, corpus: Corpus, settings: Unlabelled, seed: int) -> Job:
    texts, held_out = documents(corpus, "train"), draw(documents(corpus, "val"), settings.pairs, random.Random(seed))

    def losses(rng: random.Random) -> Iterator[tuple[str, Tensor]]:
        yield "contrastive loss", discriminator.loss(draw(texts, settings.pairs, rng))

    @torch.no_grad()
    def validate() -> dict[str, float]:
        return {"validation contrastive loss": discriminator.loss(held_out).item()}

    return Job("discriminator", discriminator, settings.schedule, seed, losses, validate)
