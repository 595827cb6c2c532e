"""What the search is asked for in a round of restyling: its samples, borrowed drafts and rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from torch import Tensor

from engine.model.english import FUNCTION_WORDS, singular, stem, words_of
from engine.model.inference import encode_apart
from engine.model.lexicon import Lexicon
from engine.model.phrases import Phrasing, runs_of, slot_tokens
from engine.model.ranking import MOST_STRENGTH, RestyleSettings, merit
from engine.model.recheck import Candidate
from engine.model.rules import Draft, Guide, Rules, allowed_repeats
from engine.model.safety import unsafe_words
from engine.model.search import Plan, Request
from engine.model.tokens import Symbols
from engine.model.voice import Voice
from engine.model.writer import Writer
from engine.values import Wording


@dataclass(frozen=True)
class Drafter:
    writer: Writer
    settings: RestyleSettings
    extra_rounds = 3  # beyond those that the variants need, for captions with no passing candidate

    def drafts(
        self, plains: Sequence[str], children: Sequence[bool], voice: Voice, wording: Wording, attempt: int
    ) -> list[list[Draft]]:
        requests = self.requests(plains, children, voice, wording, attempt)
        return self.writer.searcher.search(requests, self.plan(voice, wording, attempt))

    def merit(self, candidate: Candidate, voice: Voice, strength: float) -> float:
        return merit(candidate, voice, strength, self.settings)

    def plan(self, voice: Voice, wording: Wording, attempt: int) -> Plan:
        settings, temperatures = self.settings, self.settings.temperatures
        if attempt or wording.seed:  # the greedy draft is the same every time
            temperatures = (min(max(temperatures) + 0.05 * attempt, 1.2),) * len(temperatures)
        if self._borrowings(voice, wording) and voice.is_familiar and not attempt:
            temperatures = temperatures[: settings.familiar_samples]
        bias = settings.example_bias + min(0.0, math.log(wording.strength or 1))
        return Plan(len(temperatures), temperatures, voice.examples, bias, settings.novelty_penalty)

    def _borrowings(self, voice: Voice, wording: Wording) -> int:
        return self.settings.borrowed + wording.variants - 1 if voice.lenders and self.settings.borrowed else 0

    def requests(
        self, plains: Sequence[str], children: Sequence[bool], voice: Voice, wording: Wording, attempt: int
    ) -> list[Request]:
        network, vocabulary = self.writer.network, self.writer.vocabulary
        style = network.push(voice.vector, self.settings.scale * min(wording.strength or 1, MOST_STRENGTH))
        symbols = [vocabulary.symbols([plain], voice.symbols) for plain in plains]
        tokens = [vocabulary.encode(plain, own) for plain, own in zip(plains, symbols, strict=True)]
        contents = encode_apart(network.content_extractor, [network.embed(row) for row in tokens])
        seeds = [f"{wording.seed} {attempt} {plain}" for plain in plains]
        return [
            Request(
                content + style + self._latent(content, voice, seed),
                row,
                replace(word_rules(self.writer, plain, child, voice, wording), symbols=vocabulary.spellings(own)),
                most_tokens=int(1.3 * len(row)) + voice.longest + 8,
                seed=seed,
                phrasing=self._phrasing(row, voice),
                tags=self._tags(plain, voice, own),
                guides=self._guides(plain, child, voice, wording, own, seed),
            )
            for plain, child, own, row, content, seed in zip(
                plains, children, symbols, tokens, contents, seeds, strict=True
            )
        ]

    def _guides(
        self, plain: str, child: bool, voice: Voice, wording: Wording, symbols: Symbols, seed: str
    ) -> list[Guide]:
        drafts = voice.lenders.borrow(plain, self._borrowings(voice, wording), seed, child) if voice.lenders else []
        return [Guide(self.writer.vocabulary.encode(text, symbols), likeness) for text, likeness in drafts]

    def _tags(self, plain: str, voice: Voice, symbols: Symbols) -> dict[str, list[int]]:
        """For each start of a hashtag of the caption's words, the tokens that go on spelling one."""
        tags: dict[str, list[int]] = {}
        if any("#" in text for text in voice.texts):
            for word in (word for word in words_of(plain) if word not in FUNCTION_WORDS):
                tokens = self.writer.vocabulary.encode(f"#{word}", symbols)[:-1]
                for at in range(1, len(tokens)):
                    tags.setdefault(self.writer.vocabulary.decode(tokens[:at], symbols), []).append(tokens[at])
        return tags

    def _phrasing(self, plain: list[int], voice: Voice) -> Phrasing | None:
        slots, book = slot_tokens(self.writer.vocabulary, plain), self.writer.phrases
        return Phrasing(book, slots, voice.runs | runs_of(plain, slots)) if book else None

    def _latent(self, content: Tensor, voice: Voice, seed: str) -> Tensor | float:
        """In weights with ADS-Cap's VAE, each round has its own latent style phrase."""
        network = self.writer.network
        if network.latent is None:
            return 0.0
        return network.latent.offset(network.latent.sample(content.mean(0), voice.vector, network.plain_style, seed))


def word_rules(writer: Writer, plain: str, child: bool, voice: Voice, wording: Wording) -> Rules:
    words = words_of(plain)
    tags = ["#" + first + second for first, second in pairwise(words) if FUNCTION_WORDS.isdisjoint((first, second))]
    avoided = {singular(word.lower()) for word in wording.avoid}
    banned = unsafe_words(plain, " ".join(voice.texts), child) | avoided
    subjects = frozenset(root for root in voice.subjects if not any(stem(word).startswith(root) for word in words))
    shown = words_of(" ".join(voice.texts))
    repeats = voice.repeats | allowed_repeats([plain])
    return Rules(
        writer.spell,
        Lexicon([*words, *tags], voice.lexicon),
        banned,
        repeats=repeats,
        banned_stems=subjects,
        given=Lexicon([*words, *tags, *(word for word in shown if stem(word) not in subjects)]),
    )
