"""When unsure, say less: a plain caption less its doubtful words and phrases, and how likely the rest is true."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import regex

from engine.model.english import ARTICLES, COLORS, FUNCTION_WORDS, singular, word_set, words_of
from engine.model.evidence import Evidence
from engine.model.risk import word_risk
from engine.model.rules import Draft
from engine.model.trimming import closed, rejoined, shortenings

BARE = 0.2  # the extra risk that is worth taking to say more than "A dog."
SURE = 0.72  # the share that a sex or an age needs of the chances of all the words for people
_MALE, _FEMALE = word_set("man men boy guy"), word_set("woman women girl lady")
_YOUNG, _GROWN = word_set("boy girl child children kid baby"), word_set("man men woman women guy lady")
_SEXED = {"man": 1, "woman": 1, "boy": 1, "girl": 1, "men": 2, "women": 2, "boys": 2, "girls": 2}  # by number
_PAIR = regex.compile(r"an? (?:man|woman) and (?:an? )?(?:man|woman)\b")
_PLACES = word_set("on in near next under beside with")  # "A dog on a couch" needs no verb
_BE = word_set("is are that")
_ADJECTIVES = COLORS | word_set(
    "wooden metal stone brick plastic leather ceramic dark pale bright striped spotted small large tall long old "
    "round empty snowy grassy rocky sandy dry calm cloudy sunny busy smiling fluffy"
)
_NO_THINGS = word_set("background day haired")  # "on a background" says nothing
_COUNTS = word_set("two three four five six")
_NOUNS = word_set(
    "building ceiling painting drawing carving railing ring swing wing string spring king evening morning wedding "
    "frosting icing topping dressing pudding dumpling clothing living dining parking shopping cutting duckling earring"
)
_POSTURES = word_set("sits sit stands stand lies lie rests rest walks walk plays play runs run")


class Word(NamedTuple):
    text: str  # as written, with its punctuation
    risk: float

    @property
    def bare(self) -> str:
        return " ".join(words_of(self.text))


class Hedged(NamedTuple):
    text: str
    risks: list[float]

    @property
    def truth(self) -> float:
        return math.prod(1 - risk for risk in self.risks)


def hedge(draft: Draft, evidence: Evidence, most_risk: float, trust: float = 0.0) -> Hedged:
    """A word is worth saying by as much as its risk is under `most_risk`."""
    words = _neutral(_one_party(_words(draft, evidence, trust), most_risk), evidence)
    words = _without_doubts(words, evidence, most_risk)
    texts = [word.text for word in words]
    whole = " ".join(texts)
    verbs = [at for at in range(len(words) - 1, 1, -1) if _opens_action(words, at)]
    forms = [whole, *shortenings(whole), *(closed(texts[:at], whole) for at in verbs)]
    hedged = (Hedged(form, [word.risk for word in words[: len(form.split())] if word.risk]) for form in forms)
    return max(hedged, key=lambda form: sum(most_risk - risk for risk in form.risks) + BARE * (len(form.risks) > 1))


def _words(draft: Draft, evidence: Evidence, trust: float) -> list[Word]:
    units = draft.units
    risks = {
        unit: word_risk(evidence, unit, units[:at], surprise, trust)
        for at, (unit, surprise) in enumerate(zip(units, draft.surprises, strict=True))
    }
    return [Word(text, max((risks.get(w, 0.0) for w in words_of(text)), default=0.0)) for text in draft.text.split()]


def _one_party(words: list[Word], most_risk: float) -> list[Word]:
    """Says "people" for a doubtful "a man and a woman"."""
    opening = _PAIR.match(" ".join(word.bare for word in words))
    if not opening:
        return words
    count = len(opening[0].split())
    risks = [word.risk for word in words[:count]]
    if 1 - math.prod(1 - risk for risk in risks) <= most_risk or not words[count - 1].text.isalpha():
        return words
    return [Word("People", max(risks) / 2), *words[count:]]


def _neutral(words: list[Word], evidence: Evidence) -> list[Word]:
    """Says "a person" or "a child" where the caption names one party and the picture leaves the sex or age open."""
    people = [at for at, word in enumerate(words) if word.bare in _SEXED]
    if len(people) != 1 or any(word.bare in ("his", "her", "person", "people", "child") for word in words):
        return words
    word = words[people[0]]

    def is_sure(one: frozenset[str], other: frozenset[str]) -> bool:
        own, rival = (one, other) if word.bare.removesuffix("s") in one else (other, one)
        chances = [sum(map(evidence.chance, group)) for group in (own, rival)]
        return chances[0] >= SURE * sum(chances)

    young, sure_of_age = word.bare.removesuffix("s") in _YOUNG, is_sure(_YOUNG, _GROWN)
    if is_sure(_MALE, _FEMALE) and (sure_of_age or word.bare in ("girl", "girls")):
        return words
    vague = (("child", "children") if young and sure_of_age else ("person", "people"))[_SEXED[word.bare] - 1]
    before = words[: people[0]]
    if young and not sure_of_age:  # "young" keeps up the guard on what is said beside a child
        before = [*(w for w in before if w.bare not in ("little", "young", "small")), Word("young", 0.0)]
    return [*before, Word(word.text.lower().replace(word.bare, vague), word.risk / 2), *words[people[0] + 1 :]]


def _without_doubts(words: list[Word], evidence: Evidence, most_risk: float) -> list[Word]:
    """Drops the doubtful adjectives, counts and verbs that the sentence can do without."""
    kept: list[Word] = []
    for at, word in enumerate(words):
        last, following = kept[-1].bare if kept else "", words[at + 1].bare if at + 1 < len(words) else "the"
        if word.risk > most_risk and word.text.isalpha():
            is_adjective = word.bare in _ADJECTIVES and (not at or last in ARTICLES or last in _COUNTS)
            is_adjective = is_adjective and (word.bare in COLORS or singular(following) in evidence.nouns)
            is_idle = is_adjective or (word.bare in _COUNTS and last != "of")
            is_name = f"{word.bare} {singular(following)}" in evidence.table.numbers and word.bare in evidence.subject
            if is_idle and not is_name and following not in FUNCTION_WORDS | COLORS and following not in _NO_THINGS:
                if kept:
                    kept[-1] = kept[-1]._replace(text=rejoined([kept[-1].text], [following])[0])
                continue
            if following in _PLACES and (word.bare in _POSTURES or _opens_action(words, at)) and len(kept) > 1:
                while len(kept) > 1 and kept[-1].bare in _BE:
                    kept.pop()
                continue
        kept.append(word)
    return kept


def _opens_action(words: Sequence[Word], at: int) -> bool:
    """Whether the word is a participle after its subject, not a noun like "a tall building"."""
    if at < 2 or not words[at].bare.endswith("ing") or words[at].bare in _NOUNS:
        return False
    return words[at - 1].bare in _BE or words[at - 1].bare not in FUNCTION_WORDS | COLORS
