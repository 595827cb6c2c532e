"""Noticing examples that are not in English, the only language that the model writes."""

from collections.abc import Sequence

import regex

_ENGLISH = "the and of to is are with my you your this that it on at for from we our by just i"
# Common words of Spanish, French, German, Italian, Portuguese, Dutch, Swedish, Polish, Turkish and Indonesian.
_OTHER = (
    "el la los las un una y en con por que del su le les une et est des du dans sur avec au de der die das ein eine "
    "und ist mit auf im den dem il di che sul nel della um uma com na em não het een op zijn och ett på att är "
    "się nie jest bir ve ile için yang dan ini dengan"
)
_ENGLISH_WORDS, _OTHER_WORDS = frozenset(_ENGLISH.split()), frozenset(_OTHER.split())


def seems_english(examples: Sequence[str]) -> bool:
    """True unless the alphabet or the small words say otherwise. Bare nouns get the benefit of the doubt."""
    text = " ".join(examples[:200]).lower()
    letters = regex.findall(r"\p{L}", text)
    if len(regex.findall(r"\p{Latin}", text)) < len(letters) / 2:
        return False
    words = regex.findall(r"\p{L}+", text)
    english = sum(word in _ENGLISH_WORDS for word in words)
    foreign = sum(word in _OTHER_WORDS for word in words) + sum(not word.isascii() for word in words) / 2
    return foreign < 2 or foreign <= 1.5 * english
