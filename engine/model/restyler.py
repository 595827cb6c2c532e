"""The second pass: from a plain caption to one in the style."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import regex

from engine.model.drafting import Drafter
from engine.model.english import tidy_spacing, words_of
from engine.model.mimic.drafting import WITH_CRITIC, MimicDrafter, MimicSettings, needs_mimic
from engine.model.mimic.sampling import Mimic
from engine.model.ranking import MOST_STRENGTH, RestyleSettings
from engine.model.recheck import Candidate, best_few, likenesses, recheck, style_score
from engine.model.safety import shows_child
from engine.model.trimming import mentions, shorten, shortenings, without, word_count
from engine.model.voice import Voice, learn_voice
from engine.model.writer import Writer
from engine.values import Style, Styled, Wording

# Variants of a plain caption are rewrites in the voice of other plain captions.
PLAIN_EXAMPLES = (
    "A bicycle leans against a wall.",
    "Two people are walking along a path.",
    "There is a bowl of soup on a table.",
    "A view of a harbor with several boats.",
    "A cat resting on a windowsill.",
)
PLAIN_STYLE = Style("plain", PLAIN_EXAMPLES)


class Restyler:
    def __init__(self, writer: Writer, mimic: Callable[[], Mimic | None]) -> None:
        """`mimic` is called only for a style that needs it."""
        self.writer, self.mimic = writer, mimic
        self.settings = RestyleSettings()
        self.voice = lru_cache(maxsize=32)(partial(learn_voice, writer))

    def __call__(self, plains: Sequence[str], style: Style | None, wording: Wording) -> list[Styled]:
        children = [shows_child(plain) for plain in plains]  # before --avoid or --max-words can hide one
        plains = [without(tidy_spacing(plain), wording.avoid) for plain in plains]
        limited = [shorten(plain, wording.max_words) if wording.max_words else plain for plain in plains]
        if style is None and wording.variants == 1:
            return [Styled(text, (), 1.0) for text in limited]
        voice = self.voice(style or PLAIN_STYLE)
        unstyled = style is None or wording.strength == 0
        ranked: list[list[Candidate]] = [[] for _ in plains]
        if not unstyled:
            ranked = self._styled(plains, children, voice, wording)
        elif wording.variants > 1:  # G would copy a whole plain caption, but words a gappy one anew
            gappy = [regex.sub(r"(?i)^(?:an?|the) |\b(?:is|are) ", "", plain) for plain in plains]
            plain_voice = replace(self.voice(PLAIN_STYLE), lenders=None)
            ranked = self._candidates(
                Drafter(self.writer, self.settings), gappy, children, plain_voice, wording, whole=True
            )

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

    def _styled(
        self, plains: Sequence[str], children: Sequence[bool], voice: Voice, wording: Wording
    ) -> list[list[Candidate]]:
        """The mimic's candidates, if the style needs it; then G's, for the captions that still have too few."""
        drafters: list[Drafter | MimicDrafter] = [Drafter(self.writer, self.settings)]
        if needs_mimic(voice) and (mimic := self.mimic()):
            drafters.insert(0, MimicDrafter(self.writer, mimic, WITH_CRITIC if mimic.critic else MimicSettings()))
        ranked: list[list[Candidate]] = [[] for _ in plains]
        for drafter in drafters:
            wanting = [i for i, candidates in enumerate(ranked) if len(candidates) < wording.variants]
            found = self._candidates(
                drafter, [plains[i] for i in wanting], [children[i] for i in wanting], voice, wording
            )
            for i, candidates in zip(wanting, found, strict=True):
                ranked[i] += candidates
        return ranked

    def _candidates(
        self,
        drafter: Drafter | MimicDrafter,
        plains: Sequence[str],
        children: Sequence[bool],
        voice: Voice,
        wording: Wording,
        whole: bool = False,
    ) -> list[list[Candidate]]:
        """The best passing candidates, in order. Captions with too few get further, freer rounds.

        With `whole`, a candidate must name just the things that its plain caption does.
        """
        passed: list[dict[str, Candidate]] = [{} for _ in plains]
        sources, rank = list(plains), partial(drafter.merit, voice=voice, strength=min(wording.strength, MOST_STRENGTH))
        per_round = 1 if self.writer.network.latent else wording.variants
        workable = [i for i, plain in enumerate(plains) if words_of(plain) and self._can_spell(plain, voice)]
        for attempt in range(wording.variants + drafter.extra_rounds):
            wanting = [i for i in workable if len(passed[i]) < wording.variants]
            if not wanting:
                break
            texts = [sources[i] for i in wanting]
            found = drafter.drafts(texts, [children[i] for i in wanting], voice, wording, attempt)
            checked = dict(zip(wanting, recheck(self.writer, voice, texts, found), strict=True))
            fresh = [[c for c in checked[i] if self._passes(c, wording) and c.text not in passed[i]] for i in wanting]
            fresh = [_own_words_first(group) for group in fresh]
            if whole:
                fresh = [[c for c in group if c.kept == 1 and not c.invented] for group in fresh]
            for i, best in zip(wanting, best_few(self.writer, voice, fresh, rank, per_round), strict=True):
                candidates = checked[i]
                passed[i] |= {candidate.text: candidate for candidate in best}
                if wording.max_words and candidates and not passed[i]:
                    excess = min(word_count(candidate.text) for candidate in candidates) - wording.max_words
                    sources[i] = shorten(sources[i], max(2, word_count(sources[i]) - max(0, excess)))
        return [sorted(candidates.values(), key=rank, reverse=True) for candidates in passed]

    def _can_spell(self, plain: str, voice: Voice) -> bool:
        return self.writer.vocabulary.covers(plain, self.writer.vocabulary.symbols([plain], voice.symbols))

    def _passes(self, candidate: Candidate, wording: Wording) -> bool:
        fits = wording.max_words is None or word_count(candidate.text) <= wording.max_words
        true = candidate.kept >= self.settings.least_kept and not candidate.misplaced
        return fits and true and not mentions(candidate.text, wording.avoid)


def _own_words_first(candidates: list[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if not candidate.parrots] or candidates
