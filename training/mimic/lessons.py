"""What the mimic trains on: a style's examples, and some rewrites that each see those examples alone."""

import random
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from engine.model.mimic.prompt import END, answer, opening, question
from training.augment import Augmenter, untidy
from training.learnable import learnable_rewrites
from training.mimic.recipe import Mix
from training.text_corpus import Corpus

EXAMPLE_COUNTS = (1, 2, 3, 4, 5, 5, 5, 5, 5, 6)
FEW_REWRITES = 15  # a style with no more than these mostly shows its loose sentences, and keeps them all as targets
NO_TARGET = -1


class Lesson(NamedTuple):
    examples: Sequence[str]
    pairs: Sequence[tuple[str, str]]  # a plain caption and its rewrite


class Row(NamedTuple):
    tokens: Tensor
    positions: Tensor
    sees: Tensor  # (tokens, tokens)
    targets: Tensor  # the next token, within a rewrite


class Lessons:
    def __init__(self, corpus: Corpus, mix: Mix, targets: int) -> None:
        self.mix, self.targets, self.augmenter = mix, targets, Augmenter(corpus)
        self.styles, self._val = corpus.split("train"), corpus.split("val")
        self._learnable = learnable_rewrites(self.styles, mix.hardest)
        self._cumulative = list(accumulate(mix.families.get(style.family, 1.0) for style in self.styles))

    def draw(self, rng: random.Random) -> Lesson:
        style, count = rng.choices(self.styles, cum_weights=self._cumulative)[0], rng.choice(EXAMPLE_COUNTS)
        few = len(style.rewrites) <= FEW_REWRITES
        learnable = style.rewrites if few else self._learnable[style.name]
        loose = len(style.sentences) >= count and rng.random() < (1 - self.mix.loose if few else self.mix.loose)
        pool = style.sentences if loose else [rewrite.text for rewrite in style.rewrites]
        examples = rng.sample(pool, count if loose else min(count, len(pool) // 2))
        unshown = [rewrite for rewrite in learnable if rewrite.text not in examples] or learnable
        pairs = [(rewrite.plain, rewrite.text) for rewrite in rng.sample(unshown, min(len(unshown), self.targets))]
        if rng.random() < self.mix.habits:
            habit = self.augmenter.habits(rng)
            examples, pairs = list(map(habit, examples)), [(plain, habit(text)) for plain, text in pairs]
        if len(examples) > 2 and rng.random() < self.mix.untidy:
            examples = [untidy(text, rng) if at % 2 else text for at, text in enumerate(examples)]
        return Lesson(examples, pairs)

    def validation(self) -> list[Lesson]:
        """Every fourth of the styles that training never sees, from five examples each."""
        lessons = []
        for style in self._val[::4]:
            count = min(5, len(style.rewrites) // 2)
            pairs = [(rewrite.plain, rewrite.text) for rewrite in style.rewrites[count : count + self.targets]]
            lessons.append(Lesson([rewrite.text for rewrite in style.rewrites[:count]], pairs))
        return lessons


def row_of(lesson: Lesson, tokenizer: Tokenizer, device: torch.device) -> Row:
    def encode(text: str) -> list[int]:
        return tokenizer.encode(text, add_special_tokens=False).ids

    tokens = encode(opening(lesson.examples))
    start = len(tokens)
    positions, owners, targets = list(range(start)), [0] * start, [NO_TARGET] * start
    for number, (plain, text) in enumerate(lesson.pairs, 1):
        asked, answered = encode(question(plain)), encode(answer(text))
        tokens += asked + answered
        positions += range(start, start + len(asked + answered))
        owners += [number] * len(asked + answered)
        targets += [NO_TARGET] * (len(asked) - 1) + answered + encode(END)
    flat, placed, owned, wanted = (torch.tensor(part, device=device) for part in (tokens, positions, owners, targets))
    return Row(flat, placed, ((owned[:, None] == owned) | (owned == 0)).tril(), wanted)
