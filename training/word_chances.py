"""Fit the regression from a photo's vector to the words of its captions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from engine.model.english import FUNCTION_WORDS, singular, words_of
from engine.model.word_chances import WordChances

MOST_WORDS = 1100
RANK = 160
STEPS, BATCH, RATE, DECAY = 1200, 256, 3e-3, 0.1
NOISE = 1.0  # relative to the spread of the photos
CAPTION_EXPONENT = 1.5  # a photo with more captions shows its words' chances better, and is drawn more often


def fit_word_chances(vectors: np.ndarray, captions: Sequence[Sequence[str]]) -> WordChances:
    said = [Counter(word for text in texts for word in _content_words(text)) for texts in captions]
    words = [word for word, _ in Counter(word for uses in said for word in uses).most_common(MOST_WORDS)]
    columns, shares = {word: column for column, word in enumerate(words)}, np.zeros((len(said), len(words)), np.float32)
    for row, (uses, texts) in enumerate(zip(said, captions, strict=True)):
        for word in uses.keys() & columns.keys():
            shares[row, columns[word]] = uses[word] / len(texts)

    centre = vectors.mean(0)
    spread = max(float((vectors - centre).std()), 1e-6)
    inputs, targets = torch.from_numpy((vectors - centre) / spread), torch.from_numpy(shares)
    weights = torch.tensor([len(texts) ** CAPTION_EXPONENT for texts in captions])
    generator = torch.Generator().manual_seed(0)
    down, up = (
        (torch.randn(rows, width, generator=generator) * (3 * width) ** -0.5).requires_grad_()
        for rows, width in ((RANK, inputs.shape[1]), (len(words), RANK))
    )
    bias = targets.mean(0).logit(1e-6).requires_grad_()
    optimizer = torch.optim.AdamW([down, up, bias], RATE, weight_decay=DECAY)
    for step in range(STEPS):
        optimizer.param_groups[0]["lr"] = RATE * (1 - step / STEPS)
        batch = torch.multinomial(weights, min(BATCH, len(weights)), replacement=True, generator=generator)
        noisy = inputs[batch] + NOISE * torch.randn(len(batch), inputs.shape[1], generator=generator)
        functional.binary_cross_entropy_with_logits(
            noisy @ down.T @ up.T + bias, targets[batch], reduction="sum"
        ).backward()
        optimizer.step()
        optimizer.zero_grad()
    return WordChances(words, down.detach().numpy() / spread, up.detach().numpy(), centre, bias.detach().numpy())


def _content_words(text: str) -> list[str]:
    return list(dict.fromkeys(singular(word) for word in words_of(text) if word not in FUNCTION_WORDS))
