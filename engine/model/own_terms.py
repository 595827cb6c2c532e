"""The user's own things in a plain caption: whole, and spelt as they were listed."""

import regex

from engine.model.english import FUNCTION_WORDS


def completed(text: str, term: str) -> str:
    """The whole term in place of its first two words or more. A draft may stop short at "a falcon launch"."""
    words = term.split()
    for count in range(len(words), 1, -1):
        if mention := regex.search(_mention(" ".join(words[:count])), text):
            rest = text[mention.end() :]
            following = rest.replace(".", " ").split()[:1]
            goes_on = words[count - 1] in FUNCTION_WORDS or not FUNCTION_WORDS.issuperset(following)  # "a bird of prey"
            return text if count == len(words) or goes_on else text[: mention.start()] + term + rest
    return text


def respelt(text: str, term: str) -> str:
    return regex.sub(_mention(term), lambda _: term, text)


def _mention(words: str) -> str:
    return rf"(?i)(?<!\w){regex.escape(words)}(?=s?(?!\w))"
