"""Unlabelled text, in which neighbouring sentences are taken to share a style."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from training.text_corpus import Corpus

PLAIN_SENTENCES = 1000  # as in the paper, so that E_s knows the factual style


@dataclass(frozen=True)
class Neighbours:
    before: str  # t_{i-1}, which shows the style
    sentence: str  # t_i


def documents(corpus: Corpus, split: str) -> list[list[str]]:
    """The corpus's documents, or else each style's text without its name; and plain captions."""
    texts = [[*style.sentences, *(rewrite.text for rewrite in style.rewrites)] for style in corpus.split(split)]
    if split == "train":
        texts = [*(corpus.documents or texts), corpus.some_plain(PLAIN_SENTENCES)]
    return [sentences for sentences in texts if len(sentences) > 1]


def draw(texts: Sequence[Sequence[str]], count: int, rng: random.Random) -> list[Neighbours]:
    """Pairs from different documents, so that each is a true negative for the others. There may be fewer."""
    chosen = rng.sample(texts, min(count, len(texts)))
    return [Neighbours(*text[at : at + 2]) for text in chosen for at in [rng.randrange(len(text) - 1)]]
