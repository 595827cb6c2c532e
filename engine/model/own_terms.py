"""The user's own things in a plain caption: whole, and spelt as they were listed."""

import regex


def completed(text: str, term: str) -> str:
    """The whole term in place of its first two words or more. A draft may stop short at "a falcon launch"."""
    words = term.split()
    for count in range(len(words), 1, -1):
        if mention := regex.search(_mention(" ".join(words[:count])), text):
            is_whole = count == len(words)
            return text if is_whole else text[: mention.start()] + term + text[mention.end() :]
    return text


def respelt(text: str, term: str) -> str:
    return regex.sub(_mention(term), lambda _: term, text)


def _mention(words: str) -> str:
    return rf"(?i)(?<!\w){regex.escape(words)}(?=s?(?!\w))"
