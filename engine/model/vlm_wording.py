"""From a vision-language model's words to a caption: one short sentence, with no filler and no unsafe word."""

from dataclasses import dataclass

import regex

from engine.model.english import FUNCTION_WORDS, PEOPLE, as_sentence, with_fitting_articles, words_of
from engine.model.safety import OFFENSIVE, PERSONAL, holds

MOST_WORDS = 18

_END = regex.compile(r"(?<!\b(?:\p{Lu}|Mr|Mrs|Ms|Dr|St|Mt|\d+))[.!?]|(?<=\d)[.!?](?=\s)|(?<=\S\s*)\n")
_FILLER = regex.compile(
    r"(?i)^(?:(?:in )?(?:the|this) (?:image|photo|picture)(?: (?:shows|depicts|features|is of|is))?,? "
    r"|(?:we|i) can see |there (?:is|are) |an? (?:image|photo|photograph|picture) of )+"
)
_ASIDE = regex.compile(r"(?i)\s*[,;:]? (?:and )?(?:in (?:the|this) (?:image|photo|picture)(?=\W*$))")
_SECOND_SENTENCE = regex.compile(r"(?i)[;(]|,? and (?:it|there|they|he|she) |, (?:it|there|they|he|she|this|the) ")
_CLAUSE = regex.compile(r",| (?=(?:and|with|while|that|which|who|in|on|at|near|next|from)\b)")

_PERSON = "|".join(sorted(PEOPLE | {"person", "couple", "family", "male", "female"}))
# Harmless before a thing, but a guess before a person.
_ORIGIN = "black|white|brown|indian|chinese|japanese|korean|mexican|american|blind|(?:dark|light|fair)-skinned"
_GUESS = regex.compile(
    rf"(?i)\b(?:(?:south |east )?(?:{'|'.join(sorted(PERSONAL))})(?:[ -]american)? "
    rf"(?!(?:{'|'.join(sorted(FUNCTION_WORDS))})\b)(?!\w+ing\b)"
    rf"|(?<!\b(?:in|wearing|black and) )(?:{_ORIGIN}) (?=(?:young |old |little )?(?:{_PERSON})s?\b(?!')))"
)


@dataclass(frozen=True)
class Answer:
    text: str
    likelihood: float  # the mean log probability of its tokens


def has_ended(text: str) -> bool:
    return bool(_END.search(text))


def tidy_caption(text: str) -> str | None:
    """None when nothing true to the safety rules is left."""
    end = _END.search(text)
    sentence = _FILLER.sub("", " ".join(text[: end.start() if end else None].split()))
    sentence, *dropped = _SECOND_SENTENCE.split(sentence, maxsplit=1)
    sentence = _shortened(_ASIDE.sub("", sentence), is_whole=bool(end or dropped))
    sentence = _without_guesses(sentence)
    if holds(sentence, OFFENSIVE | PERSONAL) or set(words_of(sentence)) <= FUNCTION_WORDS:
        return None
    return as_sentence(sentence)


def _shortened(sentence: str, is_whole: bool) -> str:
    """Cut before a clause, if it is too long or was broken off. A quotation is kept whole or not at all."""
    if not is_whole or len(sentence.split()) > MOST_WORDS:
        starts = (sentence[: found.start()] for found in _CLAUSE.finditer(sentence))
        fitting = [start for start in starts if len(start.split()) <= MOST_WORDS and start.count('"') % 2 == 0]
        sentence = fitting[-1] if fitting else " ".join(sentence.split()[:MOST_WORDS])
        words = sentence.split()
        while words and words[-1].lower() in FUNCTION_WORDS:
            words.pop()
        sentence = " ".join(words)
    return sentence.rstrip(" ,:") + '"' * (sentence.count('"') % 2)


def _without_guesses(sentence: str) -> str:
    """Turns "an Asian woman" into "a woman"."""
    marked = _GUESS.sub("\0", sentence)
    if marked == sentence:
        return sentence
    marked = regex.sub(r"(?i)\b(a)n (?=\0)", r"\1 ", marked)
    return with_fitting_articles(as_sentence(marked.replace("\0", "")))
