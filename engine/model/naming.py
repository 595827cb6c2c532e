"""Calling the subject by its own name. G knows "a dog" far better than "a saluki", even where the picture is clear."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.model.english import ARTICLES, CHILDREN, COLORS, FUNCTION_WORDS, NUMBERS, singular, word_set, words_of
from engine.model.evidence import Evidence
from engine.model.safety import PERSONAL, holds
from engine.model.trimming import rejoined

# How far the best concept must lead the next, as a cosine.
LEAD, LEAD_FOR_SEVERAL = 0.012, 0.025
NAMING_RISK = 0.15
_PERSONS = word_set("man woman person")
_IRREGULAR = ("goose", "mouse", "man", "deer", "sheep", "knife")
_LOOKS = word_set("small large little big close-up of fluffy furry shaggy spotted striped long haired long-haired")
_HARMLESS = ARTICLES | NUMBERS | COLORS | _LOOKS


@dataclass(frozen=True)
class Kinds:
    """For each concept that is a singular noun, the everyday words for it: a macaw is a bird, and a parrot."""

    of: Mapping[str, Sequence[str]]

    @classmethod
    def from_bytes(cls, data: bytes) -> "Kinds":
        return cls(json.loads(zlib.decompress(data)))

    def to_bytes(self) -> bytes:
        return zlib.compress(json.dumps(self.of, sort_keys=True).encode(), 9)


def named(text: str, evidence: Evidence, kinds: Kinds) -> str:
    """The caption with the best concept in place of its subject, if that concept stands out and is a sort of it."""
    (name, lead), words = evidence.leader, text.rstrip(". ").split()
    general, said = set(kinds.of.get(name, ())), set(map(singular, words_of(text)))
    at = next((at for at, word in enumerate(words) if word.lower() not in _HARMLESS), None)
    if (
        at is None
        or not general
        or lead < LEAD
        or holds(name, PERSONAL)
        or said.issuperset(map(singular, words_of(name)))
    ):
        return text
    subject, before, after = words[at].lower(), words[:at], words[at + 1 :]
    if subject in _PERSONS:  # "A surfer surfing" would be no gain
        return _joined(before, name, after) if "person" in general and not after else text
    if singular(subject) not in general or subject in CHILDREN or not said.isdisjoint(words_of(name)[:-1]):
        return text
    if after and (not _ends_noun(after[0]) or f"{subject} {after[0]}" in evidence.table.numbers):  # "a dog bed"
        return text
    if singular(subject) != subject:
        has_plain_plural = name[-1] not in "fhosxyz" and not name.endswith(_IRREGULAR)
        return _joined(before, f"{name}s", after) if lead >= LEAD_FOR_SEVERAL and has_plain_plural else text
    return text if ARTICLES.isdisjoint(map(str.lower, before)) else _joined(before, name, after)


def _ends_noun(following: str) -> bool:
    return following in FUNCTION_WORDS - {"of"} or following.endswith(("ing", "ed", "s"))


def _joined(before: list[str], name: str, after: list[str]) -> str:
    """A name implies its colour better than G guesses it."""
    dropped = COLORS | set(name.split())
    return " ".join(rejoined([word for word in before if word.lower() not in dropped], [name, *after]))
