"""Writes the word list of `engine.styles.plainness`. Run as `python -m training.telling_words`."""

from collections import Counter

from engine.model.english import ARTICLES, COLORS, NUMBERS, PREPOSITIONS, singular, words_of
from engine.styles.plainness import TELLING_WORDS
from training.text_corpus import Corpus, load_corpus

FEWEST_USES = 4
RATIO = 3.0
# Rewrites add these often, but so does anyone who words a plain caption in a way of their own.
GRAMMAR = (
    "and while as that which who is are has have there some it its his her their each other another very this them "
    "him be being"
)


def telling_words(corpus: Corpus) -> list[str]:
    """The singulars that rewrites add over RATIO times as often as plain captions use them."""
    captions = [line.text for line in corpus.plain]
    captions += [text for texts in corpus.photo_captions.values() for text in texts]
    rewrites = [rewrite for style in corpus.split("train") for rewrite in style.rewrites]
    plain = Counter(word for text in captions for word in _words(text))
    added = Counter(word for rewrite in rewrites for word in _words(rewrite.text) - _words(rewrite.plain))
    scale = RATIO * len(rewrites) / len(captions)
    telling = {word for word, uses in added.items() if uses >= FEWEST_USES and uses > scale * plain[word]}
    return sorted(telling - _words(" ".join([GRAMMAR, *ARTICLES, *PREPOSITIONS, *NUMBERS, *COLORS])))


def _words(text: str) -> set[str]:
    return set(map(singular, words_of(text)))


if __name__ == "__main__":
    TELLING_WORDS.write_text("\n".join(telling_words(load_corpus())) + "\n", encoding="utf-8")
