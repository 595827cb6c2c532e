"""What the mimic trains on: a style's examples, and some rewrites that each see those examples alone."""

import random
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch

from engine.model.mimic.prompt import END, answer, opening, question
from engine.model.tuned.pieces import Pieces
from training.adapters import Branch, Row, row_from
from training.augment import Augmenter, untidy
from training.learnable import learnable_rewrites
from training.mimic.recipe import Mix
from training.text_corpus import Corpus

EXAMPLE_COUNTS = (1, 2, 3, 4, 5, 5, 5, 5, 5, 6)
FEW_REWRITES = 15  # a style with no more than these mostly shows its loose sentences, and keeps them all as targets


class Lesson(NamedTuple):
    examples: Sequence[str]
    pairs: Sequence[tuple[str, str]]  # a plain caption and its rewrite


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


def row_of(lesson: Lesson, pieces: Pieces, device: torch.device) -> Row:
    encode = pieces.encode
    rewrites = [Branch(encode(question(plain)), encode(answer(text)) + encode(END)) for plain, text in lesson.pairs]
    return row_from(Branch(encode(opening(lesson.examples)), branches=rewrites), device)
