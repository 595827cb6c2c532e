"""The slips of grammar that G learnt from people's captions, or that the search rewards, put right."""

import regex

from engine.model.concepts import ConceptTable
from engine.model.english import COLORS, FUNCTION_WORDS, PREPOSITIONS, singular, with_fitting_articles, words_of
from engine.model.links import Links, opening_noun
from engine.model.trimming import rejoined

# "A bus that is on a road"
_FILLER = regex.compile(
    r"(?<=^(?:[\w-]+ ){1,4})that (?:is|are) (?=(?:\w+ing|\w\w+ed|\L<links>) )(?!.*\b(?:is|are)\b)", links=PREPOSITIONS
)
_COMPOUND = regex.compile(r"\b[Aa]n? (\w+ \w+s)\b(?= (\w+)|[.,]|$)")  # "a train tracks"
_BARE_COLOUR = regex.compile(r"(?<= (?:in|wearing) )an? (?=\L<colours>\.?\s*$)", colours=COLORS)  # "in a pink"
_NO_NOUN = regex.compile(  # "next to a red"
    r" (?:next to|in front of|on top of|\L<links>|and) an? \L<colours>(?=\.?\s*$)",
    links=PREPOSITIONS,
    colours=COLORS - {"orange"},
)
_BARE_OBJECT = regex.compile(r"(?<=\b(?:close.up of|holding|wearing) )\w+(?= \L<links> |\.|$)", links=PREPOSITIONS)
# What hedging leaves when it drops a colour, or the end of a list.
_IDLE = regex.compile(r" (?:in a (?:shirt|top)|with a head|under a sky)(?=\.|\s*$| (?:is|on|in|at|near|\w+ing)\b)")
_CUT_LIST = regex.compile(r"(?<= (?:with|of) .*), (?=(?:an? \w+(?: \w+)?|\w+s)\.?\s*$)")


def mended(text: str, table: ConceptTable, links: Links | None) -> str:
    def plural(match: regex.Match[str]) -> str:
        name, following = match[1], match[2]
        is_plural = (
            name in table.numbers and singular(name) != name and not name.endswith(("us", "is", "lens", "pyrenees"))
        )
        return name if is_plural and following in {None, *FUNCTION_WORDS} else match[0]

    def with_article(match: regex.Match[str]) -> str:
        lacks = links and links.needs_article(match[0])
        return " ".join(rejoined(["a"], [match[0]])) if lacks else match[0]

    text = _CUT_LIST.sub(" and ", _IDLE.sub("", text))
    text = _COMPOUND.sub(plural, _FILLER.sub("", _NO_NOUN.sub("", _BARE_COLOUR.sub("", text))))
    text = with_fitting_articles(_BARE_OBJECT.sub(with_article, text))
    if links and (noun := opening_noun(words_of(text))) and links.needs_article(noun):
        return " ".join(rejoined(["A"], [text if text[:2].isupper() else text[0].lower() + text[1:]]))
    return text
