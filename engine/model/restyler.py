"""The second pass: from a plain caption to one in the style."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise

import regex
from torch import Tensor

from engine.model.borrowing import borrow
from engine.model.english import FUNCTION_WORDS, singular, stem, tidy_spacing, words_of
from engine.model.habits import typed
from engine.model.inference import encode_apart
from engine.model.lexicon import Lexicon
from engine.model.phrases import Phrasing, runs_of, slot_tokens
from engine.model.recheck import Candidate, likenesses, recheck, style_score
from engine.model.rules import Guide, Rules, allowed_repeats
from engine.model.safety import unsafe_words
from engine.model.search import Plan, Request
from engine.model.tokens import Symbols
from engine.model.trimming import mentions, shorten, shortenings, without, word_count
from engine.model.voice import Voice, learn_voice
from engine.model.writer import Writer
from engine.values import Style, Styled, Wording

EXTRA_ROUNDS = 3  # beyond those that the variants need, for captions with no passing candidate
MOST_STRENGTH = 4.0  # past this the sentences fall apart
# Variants of a plain caption are rewrites in the voice of other plain captions.
PLAIN_EXAMPLES = (
    "A bicycle leans against a wall.",
    "Two people are walking along a path.",
    "There is a bowl of soup on a table.",
    "A view of a harbor with several boats.",
    "A cat resting on a windowsill.",
)
PLAIN_STYLE = Style("plain", PLAIN_EXAMPLES)
MOST_MISSED = 0.3  # of the examples' habits, by a borrowed draft
ENOUGH_LIKENESS = 0.5  # in a familiar style, more than this is mostly pet words strung together
MOST_IMPROVISED = 3  # past this, further words add little risk


@dataclass(frozen=True)
class RestyleSettings:
    """Tuned on the val splits, and on model-labelled drafts for val photos."""

    temperatures: tuple[float, ...] = (0.0, 0.7, 0.7, 0.8, 0.8)
    familiar_samples: int = 2  # how many of those a style with no originality gets, since they seldom win there
    borrowed: int = 2  # drafts from precedents
    scale: float = 1.0  # λ at strength 1
    example_bias: float = 1.0
    novelty_penalty: float = 2.0
    word_uses: int = 2
    least_kept: float = 0.6
    # The weights of a candidate's measures in its merit.
    fluency: float = 1.5
    kept: float = 1.2
    likeness: float = 5.0
    echo: float = 0.7
    invented: float = 0.7
    parrots: float = 1.5
    missed: float = 2.0
    novelty: float = 0.05
    improvised: float = 0.7
    promise: float = 5.5
    borrowing: float = -1.0
    originality: float = 12.0


FAST_RESTYLING = RestyleSettings(temperatures=(0.0, 0.7, 0.8), familiar_samples=1, borrowed=1)


class Restyler:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.settings = writer, RestyleSettings()
        self.voice = lru_cache(maxsize=32)(partial(learn_voice, writer))

    def __call__(self, plains: Sequence[str], style: Style | None, wording: Wording) -> list[Styled]:
        plains = [without(tidy_spacing(plain), wording.avoid) for plain in plains]
        limited = [shorten(plain, wording.max_words) if wording.max_words else plain for plain in plains]
        if style is None and wording.variants == 1:
            return [Styled(text, (), 1.0) for text in limited]
        voice = self.voice(style or PLAIN_STYLE)
        unstyled = style is None or wording.strength == 0
        ranked: list[list[Candidate]] = [[] for _ in plains]
        if not unstyled:
            ranked = self._candidates(plains, voice, wording)
        elif wording.variants > 1:  # G would copy a whole plain caption, but words a gappy one anew
            gappy = [regex.sub(r"(?i)^(?:an?|the) |\b(?:is|are) ", "", plain) for plain in plains]
            found = self._candidates(gappy, replace(self.voice(PLAIN_STYLE), lenders=[]), wording)
            ranked = [[c for c in each if c.kept == 1 and not c.invented] for each in found]

        results = []
        for plain, candidates in zip(limited, ranked, strict=True):
            texts = [candidate.text for candidate in candidates]
            texts = [plain, *texts, *shortenings(plain)] if unstyled else [*texts, plain, *shortenings(plain)]
            texts = list(dict.fromkeys(texts))[: wording.variants]
            if style is None:
                score = 1.0
            elif candidates and not unstyled:
                score = candidates[0].style_score
            else:
                score = style_score(likenesses(self.writer, voice, texts[:1])[0])
            results.append(Styled(texts[0], tuple(texts) if wording.variants > 1 else (), score))
        return results

    def _candidates(self, plains: Sequence[str], voice: Voice, wording: Wording) -> list[list[Candidate]]:
        """The passing candidates, best first. Captions with too few get further, freer rounds."""
        passed: list[dict[str, Candidate]] = [{} for _ in plains]
        sources, rank = list(plains), partial(self._merit, voice=voice, strength=min(wording.strength, MOST_STRENGTH))
        per_round = 1 if self.writer.network.latent else None
        workable = [i for i, plain in enumerate(plains) if words_of(plain) and self._can_spell(plain, voice)]
        for attempt in range(wording.variants + EXTRA_ROUNDS):
            wanting = [i for i in workable if len(passed[i]) < wording.variants]
            if not wanting:
                break
            texts = [sources[i] for i in wanting]
            found = self.writer.searcher.search(
                self._requests(texts, voice, wording, attempt), self._plan(voice, wording, attempt)
            )
            for i, candidates in zip(wanting, recheck(self.writer, voice, texts, found), strict=True):
                fresh = [c for c in candidates if self._passes(c, wording) and c.text not in passed[i]]
                passed[i] |= {c.text: c for c in sorted(fresh, key=rank, reverse=True)[:per_round]}
                if wording.max_words and candidates and not passed[i]:
                    excess = min(word_count(candidate.text) for candidate in candidates) - wording.max_words
                    sources[i] = shorten(sources[i], max(2, word_count(sources[i]) - max(0, excess)))
        return [sorted(candidates.values(), key=rank, reverse=True) for candidates in passed]

    def _can_spell(self, plain: str, voice: Voice) -> bool:
        return self.writer.vocabulary.covers(plain, self.writer.vocabulary.symbols([plain], voice.symbols))

    def _passes(self, candidate: Candidate, wording: Wording) -> bool:
        fits = wording.max_words is None or word_count(candidate.text) <= wording.max_words
        true = candidate.kept >= self.settings.least_kept and not candidate.misplaced
        in_form = candidate.promise is None or candidate.missed < MOST_MISSED
        return fits and true and in_form and not mentions(candidate.text, wording.avoid)

    def _merit(self, candidate: Candidate, voice: Voice, strength: float) -> float:
        weights, likeness = self.settings, min(candidate.likeness, ENOUGH_LIKENESS + 2 * voice.originality)
        style = weights.likeness * likeness + weights.echo * candidate.echo - weights.missed * candidate.missed
        truth = weights.kept * candidate.kept - weights.invented * candidate.invented
        sense = weights.fluency * candidate.fluency - weights.novelty * candidate.novelty
        if candidate.promise is None:
            sense -= weights.improvised * min(MOST_IMPROVISED, max(0, candidate.improvised - 1))
        else:
            sense += weights.borrowing + weights.promise * candidate.promise - weights.originality * voice.originality
        return strength * style + truth + sense - weights.parrots * candidate.parrots

    def _plan(self, voice: Voice, wording: Wording, attempt: int) -> Plan:
        settings, temperatures = self.settings, self.settings.temperatures
        if attempt or wording.seed:  # the greedy draft is the same every time
            temperatures = (min(max(temperatures) + 0.05 * attempt, 1.2),) * len(temperatures)
        borrowed = self._borrowings(voice, wording)
        if borrowed and not (voice.originality or attempt):
            temperatures = temperatures[: settings.familiar_samples]
        bias = settings.example_bias + min(0.0, math.log(wording.strength or 1))
        return Plan(len(temperatures) + borrowed, temperatures, voice.examples, bias, settings.novelty_penalty)

    def _borrowings(self, voice: Voice, wording: Wording) -> int:
        return self.settings.borrowed + wording.variants - 1 if voice.lenders and self.settings.borrowed else 0

    def _requests(self, plains: Sequence[str], voice: Voice, wording: Wording, attempt: int) -> list[Request]:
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
                self._rules(plain, voice, wording, vocabulary.spellings(own)),
                most_tokens=int(1.3 * len(row)) + voice.longest + 8,
                seed=seed,
                phrasing=self._phrasing(row, voice),
                tags=self._tags(plain, voice, own),
                guides=self._guides(plain, voice, wording, own, seed),
            )
            for plain, own, row, content, seed in zip(plains, symbols, tokens, contents, seeds, strict=True)
        ]

    def _guides(self, plain: str, voice: Voice, wording: Wording, symbols: Symbols, seed: str) -> list[Guide]:
        drafts = borrow(plain, voice.lenders, self.writer.concepts, self._borrowings(voice, wording), seed)
        return [
            Guide(self.writer.vocabulary.encode(typed(text, voice.habits), symbols), promise)
            for text, promise in drafts
        ]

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
        return book and Phrasing(book, slots, voice.runs | runs_of(plain, slots))

    def _latent(self, content: Tensor, voice: Voice, seed: str) -> Tensor | float:
        """In weights with ADS-Cap's VAE, each round has its own latent style phrase."""
        network = self.writer.network
        if network.latent is None:
            return 0.0
        return network.latent.offset(network.latent.sample(content.mean(0), voice.vector, network.plain_style, seed))

    def _rules(self, plain: str, voice: Voice, wording: Wording, spellings: dict[int, str]) -> Rules:
        words = words_of(plain)
        tags = ["#" + first + second for first, second in pairwise(words) if FUNCTION_WORDS.isdisjoint((first, second))]
        avoided = {singular(word.lower()) for word in wording.avoid}
        banned = unsafe_words(plain, " ".join(voice.texts)) | avoided
        subjects = frozenset(root for root in voice.subjects if not any(stem(word).startswith(root) for word in words))
        shown = words_of(" ".join(voice.texts))
        repeats = voice.repeats | allowed_repeats([plain])
        return Rules(
            self.writer.spell,
            Lexicon([*words, *tags], voice.lexicon),
            banned,
            spellings,
            repeats,
            self.settings.word_uses,
            banned_stems=subjects,
            given=Lexicon([*words, *tags, *(word for word in shown if stem(word) not in subjects)]),
        )
