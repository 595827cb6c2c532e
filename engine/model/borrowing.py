"""Drafts from precedents: a thought that suited a like caption, in a like style, is tried on this one."""

import hashlib
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.model.clips import unit
from engine.model.concepts import ConceptTable
from engine.model.english import (
    ARTICLES,
    CHILDREN,
    FUNCTION_WORDS,
    NUMBERS,
    PEOPLE,
    content_stems,
    singular,
    word_set,
    words_of,
)
from engine.model.precedents import Precedent
from engine.model.trimming import phrases_of

SUBJECT_WEIGHT = 3.0
ANYTHING = 2  # the widest reach
SENSE_WEIGHT = 1.5
LUCK = 0.22
FEWEST_FOR_ACTION = 6  # words of a caption that can go straight on, as in "... to meet a friend"
_PERSONS = PEOPLE | word_set(
    "person bride groom couple family crowd friend player skier surfer skateboarder snowboarder rider cyclist worker "
    "chef musician dancer gymnast hiker runner farmer mother father grandmother grandfather"
)
_SEXES = (word_set("he him his himself man boy guy sir lad"), word_set("she her herself woman girl lady lass"))
_LANDMARKS = {
    "animal": "dog cat horse cow sheep bear monkey deer bird duck owl fish crab lizard snake frog spider beetle",
    "food": "food pizza cake bread soup salad sandwich fruit vegetables meat coffee wine plate bowl",
    "vehicle": "car bus truck train boat airplane motorcycle bicycle tractor",
    "place": "street building bridge tower village beach mountain lake field forest sky garden",
    "room": "room kitchen bathroom bedroom office shop couch bed",
    "plant": "flower flowers tree plant leaves mushroom",
    "screen": "screenshot website document chart map text sign poster painting",
    "object": "laptop phone camera machine clock lamp tool toy bag shoes hat shirt necklace vase mug guitar box ball",
}
_THEY = word_set("they them their they're these those")
_VERBS = word_set("is are there has sits stands holds plays rides walks runs poses pose stand sit play walk")
_MANY = word_set("and group couple pair herd flock crowd family people men women children two three four several")


class Topic(NamedTuple):
    """What a plain caption is about."""

    kind: tuple[bool, bool, bool]  # whether its subject is human, is plural, and whether a child is there
    realm: str
    sex: int | None
    stems: set[str]
    vector: np.ndarray


class Lender(NamedTuple):
    precedent: Precedent
    likeness: float  # to the examples
    topic: Topic
    needs: set[str]  # stems of its plain caption that its thought repeats
    sexes: set[int]  # that its thought speaks of


class Borrowed(NamedTuple):
    text: str
    promise: float  # from 0 to 1: that it makes sense and is in the style


def lenders(nearest: Sequence[tuple[Precedent, float]], table: ConceptTable) -> list[Lender]:
    topics = {plain: _topic(plain, table) for plain in {precedent.plain for precedent, _ in nearest}}
    found = []
    for precedent, likeness in nearest:
        topic, added = topics[precedent.plain], f"{precedent.opener} {precedent.tail}"
        words = words_of(added)
        if _runs_on(precedent) and not _has_article(precedent.plain):  # its opener may be an adjective
            continue
        if topic.kind[1] or _THEY.isdisjoint(words):
            found.append(Lender(precedent, likeness, topic, topic.stems & content_stems(added), _sexes(words)))
    return found


def borrow(plain: str, offered: Sequence[Lender], table: ConceptTable, count: int, seed: str) -> list[Borrowed]:
    """The most promising drafts, give or take some luck, which keeps a folder's captions apart."""
    if not (offered and plain.rstrip(".")[-1:].isalnum()):
        return []
    topic = _topic(plain, table)
    long_enough = len(plain.split()) >= FEWEST_FOR_ACTION
    has_verb = not _VERBS.isdisjoint(words_of(plain))  # "We saw a dog is running"
    promises: dict[str, float] = {}
    for precedent, likeness, own, needs, sexes in offered:
        fits = own.kind == topic.kind and needs <= topic.stems and sexes <= {topic.sex}
        fits = fits and (own.realm == topic.realm or precedent.reach == ANYTHING)
        fits = fits and not (_runs_on(precedent) and has_verb)
        if fits and (long_enough or not precedent.tail.startswith(" ")):
            text = precedent.around(plain)
            promise = _promise(likeness, float((own.vector * topic.vector).sum()), precedent.reach)
            promises[text] = max(promise, promises.get(text, 0.0))
    merits = {text: math.log(promise) + LUCK * _luck(seed + text) for text, promise in promises.items()}
    return [Borrowed(text, promises[text]) for text in sorted(merits, key=merits.__getitem__, reverse=True)[:count]]


def _luck(key: str) -> float:
    """Gumbel noise. It depends on no other draft, so that another processor's rounding seldom changes the choice."""
    bits = hashlib.blake2b(key.encode(errors="replace"), digest_size=4).digest()
    return -math.log(-math.log((int.from_bytes(bits) + 0.5) / 2**32))


def _runs_on(precedent: Precedent) -> bool:
    return precedent.opener.rstrip()[-1:].isalpha()


def _has_article(plain: str) -> bool:
    return words_of(plain)[0] in ARTICLES | NUMBERS


def _promise(likeness: float, kinship: float, reach: int) -> float:
    """Two logistic regressions, fitted to model-labelled drafts for val photos. `kinship` is of the plain captions."""
    sense, style = -1.3 + 2.1 * kinship + 1.1 * reach, -2.8 + 9.5 * likeness
    return 1 / ((1 + math.exp(-sense)) ** SENSE_WEIGHT * (1 + math.exp(-style)))


def _topic(plain: str, table: ConceptTable) -> Topic:
    words, phrases = words_of(plain), phrases_of(plain)
    subject = words_of(" ".join(phrases[0])) if phrases else []
    subject = subject[: next((at for at in range(2, len(subject)) if subject[at] in ("a", "an", "the")), None)]
    single = words[:1] in (["a"], ["an"]) or not any(singular(word) != word for word in subject)
    human = any(singular(word) in _PERSONS for word in subject)
    many = not single or not _MANY.isdisjoint(subject) or (human and words[len(subject) :][:1] == ["and"])
    sexes, meaning = _sexes(subject), _meaning(subject, table)
    return Topic(
        (human, many, any(singular(word) in CHILDREN | {"young"} for word in words)),
        "people" if human else _realm(meaning, table),
        sexes.pop() if len(sexes) == 1 else None,
        content_stems(plain),
        unit((SUBJECT_WEIGHT - 1) * meaning + _meaning(words, table)),
    )


def _realm(meaning: np.ndarray, table: ConceptTable) -> str:
    """The broad kind of thing, by the landmark that lies nearest to the subject."""
    realms, vectors = _landmarks(table)
    return realms[int(np.einsum("lv,v->l", vectors, meaning).argmax())] if realms else ""


@lru_cache(maxsize=4)
def _landmarks(table: ConceptTable) -> tuple[list[str], np.ndarray]:
    known = {word: realm for realm, words in _LANDMARKS.items() for word in words.split() if word in table.numbers}
    return list(known.values()), unit(table.vectors[[table.numbers[word] for word in known]])


def _sexes(words: Sequence[str]) -> set[int]:
    return {sex for sex, signs in enumerate(_SEXES) if not signs.isdisjoint(map(singular, words))}


def _meaning(words: Sequence[str], table: ConceptTable) -> np.ndarray:
    numbers = (
        table.numbers.get(word, table.numbers.get(singular(word))) for word in words if word not in FUNCTION_WORDS
    )
    return unit(unit(table.vectors[[number for number in numbers if number is not None]]).sum(0))
