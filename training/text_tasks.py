"""Groups for the text tasks: rewriting a plain caption in a style, and denoising reconstruction."""

import random
from collections.abc import Iterator, Sequence
from itertools import accumulate

from engine.model.tokens import Symbols, Vocabulary
from training.augment import Augmenter, Habit, corrupted, untidy
from training.groups import Group, Sample, fill_row
from training.learnable import learnable_rewrites
from training.recipe import TextMix
from training.style_phrases import added_words
from training.text_corpus import Corpus, CorpusStyle, Rewrite

EXAMPLE_COUNTS = (1, 2, 3, 4, 5, 5, 5, 5, 6, 8)
MOST_TARGETS = 14
MANY_SENTENCES, MOST_LOOSE = 40, 0.75  # a style with so many loose remarks is there to teach reading them


class TextTasks:
    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, mix: TextMix) -> None:
        self.vocabulary, self.mix = vocabulary, mix
        self.augmenter = Augmenter(corpus)
        self.plain = CorpusStyle("plain", "train", [], [Rewrite(line.text, line.text) for line in corpus.plain])
        self.styles = [self.plain, *corpus.split("train")]
        self._val = corpus.split("val")
        self._targets = {"plain": self.plain.rewrites} | learnable_rewrites(self.styles[1:], mix.hardest)
        weights = [self._weight(style) for style in self.styles[1:]]
        self._cumulative = list(accumulate([sum(weights) * mix.plain, *weights]))

    def group(self, rng: random.Random) -> Group:
        style = rng.choices(self.styles, cum_weights=self._cumulative)[0]
        count = min(rng.choice(EXAMPLE_COUNTS), len(style.rewrites) // 2)
        shown, learnable = rng.sample(style.rewrites, count), self._targets[style.name]
        targets = [r for r in rng.sample(learnable, min(len(learnable), count + MOST_TARGETS)) if r not in shown]
        examples = [rewrite.text for rewrite in shown]
        loose = max(self.mix.loose, MOST_LOOSE * (len(style.sentences) >= MANY_SENTENCES))
        if style.sentences and rng.random() < loose:
            examples = rng.sample(style.sentences, min(count, len(style.sentences)))

        attend = rng.random() >= self.mix.vector_only
        habit = self._habit(style, rng) if attend else None
        pairs = [self._pair(rewrite, habit, rng) for rewrite in targets or learnable]
        examples = [habit(example) for example in examples] if habit else examples
        if count > 2 and rng.random() < self.mix.untidy:
            slips = rng.sample(range(len(examples)), len(examples) // 2)
            examples = [untidy(text, rng) if i in slips else text for i, text in enumerate(examples)]

        order = rng.sample(self.vocabulary.stand_ins, len(self.vocabulary.stand_ins))
        symbols = self.vocabulary.symbols(examples, order=order)
        tokens = [self.vocabulary.encode(example, symbols) for example in examples]
        return Group(fill_row(self._samples(pairs, symbols, order)), tokens, attend, None if habit else style.name)

    def validation(self) -> list[Group]:
        """Styles that training never sees, from five examples each."""
        groups = []
        for style in self._val:
            count = min(5, len(style.rewrites) // 2)
            examples = [rewrite.text for rewrite in style.rewrites[:count]]
            symbols = self.vocabulary.symbols(examples)
            samples = self._samples([(r.plain, r.text) for r in style.rewrites[count:]], symbols)
            groups.append(Group(fill_row(samples), [self.vocabulary.encode(text, symbols) for text in examples]))
        return groups

    def _weight(self, style: CorpusStyle) -> float:
        simple = sum(rewrite.simple for rewrite in style.rewrites)
        if not simple:
            return len(style.rewrites) ** self.mix.size_exponent
        return self.mix.simple_weight * (simple + len(style.sentences)) ** self.mix.size_exponent

    def _habit(self, style: CorpusStyle, rng: random.Random) -> Habit | None:
        if rng.random() < (0.7 if style is self.plain else self.mix.habits):
            return self.augmenter.habits(rng)
        return self.augmenter.renamed(style, rng) if rng.random() < self.mix.renamed else None

    def _pair(self, rewrite: Rewrite, habit: Habit | None, rng: random.Random) -> tuple[str, str]:
        if rng.random() < self.mix.other_subject:
            rewrite = self.augmenter.other_subject(rewrite, rng)
        content = corrupted(rewrite.text, rng) if rng.random() < self.mix.denoising else rewrite.plain
        return content, habit(rewrite.text) if habit else rewrite.text

    def _samples(self, pairs: list[tuple[str, str]], symbols: Symbols, order: Sequence[str] = ()) -> Iterator[Sample]:
        """A target's symbol that is in no input can't be copied, so `encode` leaves it out."""
        for content, target in pairs:
            own = self.vocabulary.symbols([content], symbols, order)
            tokens = (self.vocabulary.encode(text, own) for text in (content, target, added_words(target, content)))
            yield Sample(next(tokens), next(tokens), phrase=next(tokens))
