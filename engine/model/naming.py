"""Calling the subject by its own name. G knows "a dog" far better than "a saluki", even where the picture is clear."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.model.english import ARTICLES, COLORS, FUNCTION_WORDS, NUMBERS, singular, word_set, words_of
from engine.model.evidence import Evidence
from engine.model.trimming import rejoined

# How far the best concept must lead the next, as a cosine.
LEAD, LEAD_FOR_SEVERAL = 0.012, 0.025
NAMING_RISK = 0.15
_PERSONS = word_set("man woman person")
_HARMLESS = ARTICLES | NUMBERS | COLORS | word_set("small large little big close-up of")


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
    if not general or lead < LEAD or said.issuperset(map(singular, words_of(name))):
        return text
    at = next((at for at, word in enumerate(words) if word.lower() not in _HARMLESS), None)
    if at is None:
        return text
    subject, before, after = words[at].lower(), words[:at], words[at + 1 :]
    if subject in _PERSONS:  # "A surfer surfing" would be no gain
        return _joined(before, name, after) if "person" in general and not after else text
    if singular(subject) in general and _ends_phrase(after) and said.isdisjoint(words_of(name)[:-1]):
        if singular(subject) == subject:
            return _joined(before, name, after)
        return _joined(before, f"{name}s", after) if lead >= LEAD_FOR_SEVERAL and name[-1] not in "fhsxyz" else text
    return text


def _ends_phrase(after: Sequence[str]) -> bool:
    """Whether the word before these is no modifier, as it is in "a dog collar"."""
    return not after or after[0] in FUNCTION_WORDS or after[0].endswith(("ing", "ed", "s"))


def _joined(before: list[str], name: str, after: list[str]) -> str:
    own = set(name.split())
    return " ".join(rejoined([word for word in before if word.lower() not in own], [name, *after]))
