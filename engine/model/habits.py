"""What nearly all of a style's examples do: their fixed words, their signs and their way of typing."""

from collections import Counter
from collections.abc import Sequence

import regex

from engine.model.english import FUNCTION_WORDS, words_of

MOSTLY = 0.75
LOWER, UNSTOPPED, SHOUTED, TITLED, EMOJI = "<lower>", "<no stop>", "<upper>", "<title>", "<emoji>"
_SIGN = regex.compile(r"[^\w\s.,'’\p{So}\p{M}]")


def marks_of(text: str) -> set[str]:
    ways = {
        LOWER: text[:1].islower(),
        UNSTOPPED: text[-1:].isalnum(),
        SHOUTED: text.isupper(),
        TITLED: not any(word[0].islower() for word in text.split() if len(word) > 4),
        EMOJI: bool(regex.search(r"\p{So}", text)),
    }
    return {way for way, has in ways.items() if has} | set(_SIGN.findall(text)) | set(words_of(text)) - FUNCTION_WORDS


def habits_of(examples: Sequence[str]) -> frozenset[str]:
    """The words of a single example are its subject, for all that one can tell."""
    uses = Counter(mark for text in examples for mark in marks_of(text))
    habits = frozenset(mark for mark, count in uses.items() if count >= MOSTLY * len(examples))
    return habits if len(examples) > 1 else habits - set(words_of(" ".join(examples)))


def missed(text: str, habits: frozenset[str]) -> float:
    """The share of the habits that the text lacks."""
    return len(habits - marks_of(text)) / max(1, len(habits))


def typed(text: str, habits: frozenset[str]) -> str:
    """The text with the examples' casing and ending."""
    if LOWER in habits:
        text = regex.sub(r"(?<=^|[.!?] )(?!I\b)\p{Lu}(?!\p{Lu})", lambda letter: letter[0].lower(), text)
    return text.rstrip(".") if UNSTOPPED in habits else text
