"""Made-up habits laid over a corpus style, so that the network learns to copy from examples, not to recall styles."""

import random
import re
import string
from collections import Counter
from collections.abc import Callable, Sequence

from training.text_corpus import Corpus, CorpusStyle, Rewrite

Habit = Callable[[str], str]
_WORD = re.compile(r"[A-Za-z]{4,}")
_SYMBOLS = "😀🌸🚀🍀🎈🐾🌊🍰★→~♥"  # which ones hardly matters: each reaches the network as a random spare token
_ACCENTS = str.maketrans("aeinou", "ãēíñøú")


class Augmenter:
    def __init__(self, corpus: Corpus) -> None:
        styles = corpus.split("train")
        sentences = [sentence for style in styles for sentence in style.sentences]
        clauses = {clause for sentence in sentences for clause in re.split(r"(?<=[.!?]) ", sentence)}
        self.clauses = sorted(clause for clause in clauses if 1 <= clause.count(" ") <= 5) or ["See you soon!"]
        self.words = sorted({w.lower() for s in styles for rewrite in s.rewrites for w in _WORD.findall(rewrite.text)})
        self.nouns = sorted({c.lower() for caption in corpus.plain for c in caption.concepts if _is_singular(c)})
        self._noun_set = set(self.nouns)
        self._pet_words = {style.name: _pet_words(style) for style in styles}

    def habits(self, rng: random.Random) -> Habit:
        """One to three habits, to be applied alike to a style's examples and to its targets."""
        makers = [self._opener, self._sign_off, self._sign_off, self._hashtags, self._emoji, self._casing]
        chosen = [make(rng) for make in makers if rng.random() < 0.22] or [rng.choice(makers)(rng)]

        def apply(text: str) -> str:
            for habit in chosen[-3:]:
                text = habit(text)
            return text

        return apply

    def renamed(self, style: CorpusStyle, rng: random.Random) -> Habit:
        """The style with one or two of its recurring words exchanged for others."""
        pets = self._pet_words.get(style.name, [])
        swaps = {word: rng.choice(self.words) for word in rng.sample(pets, min(len(pets), rng.randint(1, 2)))}
        return lambda text: _WORD.sub(lambda m: _cased(swaps.get(m[0].lower(), m[0]), m[0]), text)

    def other_subject(self, rewrite: Rewrite, rng: random.Random) -> Rewrite:
        """The rewrite with one noun exchanged on both sides, which teaches copying rare and accented words."""
        shared = [w for w in _WORD.findall(rewrite.plain) if w in self._noun_set and w in _WORD.findall(rewrite.text)]
        if not shared:
            return rewrite
        old, new = rng.choice(shared), rng.choice(self.nouns)
        if (old[0] in "aeiou") != (new[0] in "aeiou"):
            return rewrite
        new = _accented(new, rng) if rng.random() < 0.15 else new
        plain, text = (re.sub(rf"\b{old}\b", lambda _: new, text) for text in (rewrite.plain, rewrite.text))
        return Rewrite(plain, text)

    def _name(self, rng: random.Random) -> str:
        name = " ".join(word.capitalize() for word in rng.sample(self.words, rng.randint(1, 2)))
        return _accented(name, rng) if rng.random() < 0.25 else name

    def _opener(self, rng: random.Random) -> Habit:
        name = self._name(rng)
        forms = [f"{name}:", f"{name.upper()} |", f"[{name}]", f"New at {name}:", f"{name} {rng.choice(_SYMBOLS)}"]
        opener = rng.choice(self.clauses if rng.random() < 0.5 else forms)
        return lambda text: f"{opener} {text}"

    def _sign_off(self, rng: random.Random) -> Habit:
        name = self._name(rng)
        handle = name.lower().replace(" ", rng.choice(["", "_"]))
        forms = [f"- {name}", f"({name})", f"Love, {name}", f"@{handle}", f"{handle}.com", f"© {name}", f"| {name}"]
        sign_off = rng.choice(self.clauses if rng.random() < 0.5 else forms)
        return lambda text: f"{text} {sign_off}"

    def _hashtags(self, rng: random.Random) -> Habit:
        tags = " ".join("#" + self._name(rng).replace(" ", "") for _ in range(rng.randint(1, 3)))
        tags = tags.lower() if rng.random() < 0.7 else tags
        return lambda text: f"{text} {tags}"

    def _emoji(self, rng: random.Random) -> Habit:
        marks = rng.sample(_SYMBOLS, rng.randint(1, 3))
        form = rng.choice(
            ["{text} {marks}", "{text} {marks}", "{bare} {marks}", "{marks} {text}", "{marks} {bare} {marks}"]
        )
        varied = rng.random() < 0.3
        return lambda text: form.format(
            text=text, bare=text.rstrip("."), marks=rng.choice(marks) if varied else "".join(marks)
        )

    def _casing(self, rng: random.Random) -> Habit:
        habits: list[Habit] = [str.lower, lambda t: t.lower().rstrip("."), lambda t: t.rstrip("."), string.capwords]
        return rng.choice([*habits, *habits[:3], str.upper])


def untidy(text: str, rng: random.Random) -> str:
    """A slip that one example may have and no caption should."""
    words = text.split()
    at = rng.randrange(len(words))
    if len(words[at]) > 4 and words[at].isalpha() and rng.random() < 0.4:
        cut = rng.randrange(1, len(words[at]))
        return " ".join([*words[:at], words[at][:cut] + words[at][cut + 1 :], *words[at + 1 :]])
    return rng.choice([text.rstrip("."), text[0].lower() + text[1:]])


def corrupted(text: str, rng: random.Random) -> str:
    """FS-StyleCap's noise: each word is dropped with some probability."""
    rate = rng.uniform(0.1, 0.35)
    return " ".join(word for word in text.split() if rng.random() > rate) or text


def _pet_words(style: CorpusStyle) -> Sequence[str]:
    counts = Counter(
        word
        for rewrite in style.rewrites
        for word in set(_WORD.findall(rewrite.text.lower())) - set(_WORD.findall(rewrite.plain.lower()))
    )
    return sorted(word for word, count in counts.items() if count >= 0.7 * len(style.rewrites))


def _is_singular(concept: str) -> bool:
    return concept.replace(" ", "").isalpha() and not concept.endswith(("s", "ing", "ed"))


def _cased(word: str, like: str) -> str:
    if word == like:
        return word
    return word.upper() if like.isupper() else word.capitalize() if like[0].isupper() else word


def _accented(text: str, rng: random.Random) -> str:
    at = rng.randrange(len(text))
    return text[:at] + text[at].translate(_ACCENTS) + text[at + 1 :]
