"""FS-StyleCap's own inference: from the picture's content vectors and the style vector straight to a caption."""

from collections.abc import Sequence

from engine.model.describer import MOST_TOKENS, Reading
from engine.model.english import as_sentence
from engine.model.rules import Rules
from engine.model.safety import unsafe_words
from engine.model.search import Plan, Request
from engine.model.voice import Voice
from engine.model.writer import Writer

BEAMS = 3


def caption_in_one_pass(writer: Writer, readings: Sequence[Reading], voice: Voice, scale: float) -> list[str]:
    """`scale` is the paper's λ. With no plain caption to check against, there is no recheck."""
    style, symbols = writer.network.push(voice.vector, scale), writer.vocabulary.spellings(voice.symbols)
    requests = []
    for reading in readings:
        banned = unsafe_words(" ".join(reading.concepts), " ".join(voice.texts))
        rules = Rules(writer.spell, voice.lexicon, banned, symbols, voice.repeats)
        requests.append(Request(reading.states + style, reading.prompt, rules, MOST_TOKENS + voice.longest))
    found = writer.searcher.search(requests, Plan(BEAMS, examples=voice.examples))
    return [
        max(drafts, key=lambda draft: draft.likelihood / draft.tokens).text.strip()
        if drafts
        else as_sentence(reading.concepts[0])
        for drafts, reading in zip(found, readings, strict=True)
    ]
