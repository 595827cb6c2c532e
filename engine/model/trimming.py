"""Making a caption say less: dropping whole phrases, so that what is left still reads."""

from collections.abc import Sequence

import regex

from engine.model.english import (
    ARTICLES,
    CONJUNCTIONS,
    FUNCTION_WORDS,
    NUMBERS,
    PEOPLE,
    PREPOSITIONS,
    singular,
    word_set,
    words_of,
)

_LINKS = (PREPOSITIONS | CONJUNCTIONS) - {"of"}
_VOWEL_SOUND = regex.compile(r"(?i)(?!uni|uk|ut[ei]|us[eb]|eu|ewe|one\b)[aeiou]|hour|heir|suv\b|x-")
_NEED_MORE = (FUNCTION_WORDS - {"it", "them", "other", "up", "down", "outside"}) | NUMBERS | {"front", "top", "close"}
_STUCK_OUT = word_set("tongue tongues arms sticking hanging")
# Verbs that make no sense once their place or object is gone.
_HANGING = word_set(
    "holding holds hold wearing wears wear filled full covered topped surrounded made lined decorated dressed "
    "sits sit stands stand rests rest resting lies lie lying laying leans leaning hangs hang hanging placed set "
    "displayed arranged attached mounted stacked seen shown showing shows using uses carrying carries looking looks "
    "sitting standing parked riding perched poses posing tied"
)


def word_count(text: str) -> int:
    return len(text.split())


def mentions(text: str, phrases: Sequence[str]) -> bool:
    """Whether the text holds one of the words, phrases or signs, in any case, singular or plural."""
    said = f" {_key(text)} "
    return any(f" {_key(phrase)} " in said if _key(phrase) else phrase in text for phrase in phrases)


def _key(text: str) -> str:
    return " ".join(singular(word.lstrip("#@")) for word in words_of(text))


def _bare(word: str) -> str:
    return " ".join(words_of(word))


def phrases_of(text: str) -> list[list[str]]:
    phrases: list[list[str]] = []
    for word in text.split():
        last = phrases[-1][-1] if phrases else "."
        opens = _bare(word) in _LINKS and not (_bare(word) == "out" and _bare(last) in _STUCK_OUT)
        if last[-1] in ".,;!?" or (opens and _bare(last) not in FUNCTION_WORDS):
            phrases.append([])
        phrases[-1].append(word)
    return phrases


def closed(words: list[str], like: str) -> str:
    """The words, less any that wait for more, ending and beginning as `like` does."""
    while len(words) > 1 and (_bare(words[-1]) in _NEED_MORE or _bare(words[-1]) in _HANGING):
        words = words[:-1]
    text = " ".join(words).rstrip(",;:")
    text = text[:1].upper() + text[1:] if like[:1].isupper() else text
    return text + like[-1] if like[-1] in ".!" and text[-1:].isalnum() else text


def shortenings(text: str) -> list[str]:
    """The text without its last phrase, its last two, and so on."""
    phrases = phrases_of(text)
    cuts = ([word for phrase in phrases[:count] for word in phrase] for count in range(len(phrases) - 1, 0, -1))
    return list(dict.fromkeys(closed(words, text) for words in cuts))


def shorten(text: str, most: int) -> str:
    if word_count(text) <= most:
        return text
    forms = [text, *shortenings(text)]
    if fitting := next((form for form in forms if word_count(form) <= most), None):
        return fitting
    words = forms[-1].split()
    kernel = [word for word in words if _bare(word) not in ARTICLES] or words
    if len(kernel) > most:
        kernel = kernel[: next((at for at in range(1, len(kernel)) if _bare(kernel[at]).endswith("ing")), None)]
    return closed(kernel[-most:], text)  # English puts the noun after what describes it


def without(text: str, avoid: Sequence[str]) -> str:
    """The text with no avoided word: an adjective goes, an object takes its phrase along, a subject turns vague."""
    if not mentions(text, avoid):
        return text
    kept: list[str] = []
    for number, phrase in enumerate(phrases_of(text)):
        while span := _first_mention(phrase, avoid):
            start, end = span
            follower = _bare(phrase[end]) if end < len(phrase) else ""
            if follower and follower not in FUNCTION_WORDS and not follower.endswith(("ing", "s", "ed")):
                phrase = rejoined(phrase[:start], phrase[end:])
            elif number:
                phrase = []
            elif not follower and start > 1 and _bare(phrase[start]).endswith("ing"):
                phrase = phrase[:start]
            else:
                vague = "someone" if singular(_bare(phrase[end - 1])) in PEOPLE | {"person"} else "something"
                phrase = [vague] * (not mentions(vague, avoid)) + phrase[end:]
        kept += phrase
    while span := _first_mention(kept, avoid):
        kept = kept[: span[0]] + kept[span[1] :]
    return closed(kept, text) if kept else "…"


def rejoined(before: list[str], after: list[str]) -> list[str]:
    """Both parts, with "a" or "an" chosen anew where they meet."""
    if before and before[-1].lower() in ("a", "an"):
        before = [*before[:-1], before[-1][0] + "n" * bool(_VOWEL_SOUND.match(after[0]))]
    return before + after


def _first_mention(words: list[str], avoid: Sequence[str]) -> tuple[int, int] | None:
    for end in range(1, len(words) + 1):
        if mentions(" ".join(words[:end]), avoid):
            return max(start for start in range(end) if mentions(" ".join(words[start:end]), avoid)), end
    return None
