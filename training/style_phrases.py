"""ADS-Cap's style phrase extractor: which words of a sentence carry its style."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.model.english import FUNCTION_WORDS, singular, words_of
from engine.model.network import Network
from engine.model.tokens import Vocabulary
from engine.model.trimming import closed, phrases_of, rejoined

STEPS = 150
BATCH = 128
MOST_WORDS = 48
STRONG = 0.5  # of the sentence's highest attention


def added_words(text: str, plain: str) -> str:
    """The style phrase of a sentence whose plain caption is known."""
    known = set(words_of(plain))
    return " ".join(word for word in text.split() if not (words_of(word) and known.issuperset(words_of(word))))


class AttentiveClassifier(nn.Module):
    """Tells styled sentences from plain ones by attending to their words' T5 embeddings."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.vote = nn.Linear(width, 1)

    def forward(self, words: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Each sentence's logit, and its attention. A word draws attention by speaking for the style."""
        votes = self.vote(words)[..., 0]
        attention = votes.masked_fill(~real, -1e9).softmax(-1)
        return (attention * votes).sum(-1), attention


def style_intensities(
    network: Network, vocabulary: Vocabulary, styled: Sequence[str], plain: Sequence[str]
) -> list[list[float]]:
    """For each styled sentence, the attention that a classifier trained on these two sets gives each word."""
    sentences = [text.split()[:MOST_WORDS] for text in (*styled, *plain)]
    numbers = {word: n for n, word in enumerate(sorted({word for words in sentences for word in words}), 1)}
    pieces = (vocabulary.encode(" ".join(words_of(word)) or word, {}) for word in numbers)
    table = torch.stack([network.embed(row[:-1] or row).mean(0) for row in ([0], *pieces)]).cpu()
    table = functional.layer_norm(table, table.shape[1:])
    rows = nn.utils.rnn.pad_sequence([torch.tensor([numbers[word] for word in words]) for words in sentences], True)

    classifier = AttentiveClassifier(table.shape[1])
    optimizer = torch.optim.AdamW(classifier.parameters(), 0.01, weight_decay=0.5)
    labels = torch.tensor([1.0, 0.0]).repeat_interleave(BATCH)
    for _ in range(STEPS):
        batch = rows[
            torch.cat([torch.randint(len(styled), (BATCH,)), len(styled) + torch.randint(len(plain), (BATCH,))])
        ]
        functional.binary_cross_entropy_with_logits(classifier(table[batch], batch > 0)[0], labels).backward()
        optimizer.step()
        optimizer.zero_grad()
    with torch.no_grad():
        parts = rows[: len(styled)].split(BATCH)
        attention = torch.cat([classifier(table[part], part > 0)[1] for part in parts]).tolist()
    return [row[: len(words)] for row, words in zip(attention, sentences, strict=False)]


def without_style(text: str, intensities: Sequence[float], things: frozenset[str]) -> str | None:
    """The sentence less its style phrase, or None if no object word is left to describe.

    A strong word before a thing goes alone, like an adjective.
    Any other takes its phrase along, unless that phrase names the first thing.
    """
    least, kept, position = STRONG * max(intensities), list[str](), 0
    for phrase in phrases_of(" ".join(text.split()[: len(intensities)])):
        is_thing = [_names_a_thing(word, things) for word in phrase]
        strong = [at for at, thing in enumerate(is_thing) if intensities[position + at] >= least and not thing]
        position += len(phrase)
        loose = [at for at in strong if not any(is_thing[at + 1 : at + 3]) or phrase[at].lower() in FUNCTION_WORDS]
        has_subject = any(_names_a_thing(word, things) for word in kept)
        if loose and (has_subject or not any(is_thing)):
            continue
        end = next((at for at in loose if any(is_thing[:at])), len(phrase))
        for at, word in enumerate(phrase[:end]):
            if at not in strong:
                kept = rejoined(kept, [word]) if at - 1 in strong else [*kept, word]
    return closed(kept, "A.") if any(_names_a_thing(word, things) for word in kept) else None


def _names_a_thing(word: str, things: frozenset[str]) -> bool:
    return any(singular(part) in things for part in words_of(word) if part not in FUNCTION_WORDS)
