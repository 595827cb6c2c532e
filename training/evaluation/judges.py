"""Classifiers that say which style a caption is in. Only scoring uses them; the product never does."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

Labelled = tuple[tuple[str, str], ...]  # (text, label)
Classifier = Callable[[Sequence[str]], list[str]]
JudgeTrainer = Callable[[Labelled], Classifier]


class Judge:
    """Logistic regression on sublinear TF-IDF."""

    def __init__(self, labelled: Sequence[tuple[str, str]], **features: Any) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        regression = LogisticRegression(C=10, class_weight="balanced", max_iter=1000)
        self._model = make_pipeline(TfidfVectorizer(sublinear_tf=True, **features), regression)
        self._model.fit([text for text, _ in labelled], [label for _, label in labelled])

    def __call__(self, texts: Sequence[str]) -> list[str]:
        return [str(label) for label in self._model.predict(texts)]


@lru_cache(maxsize=8)
def word_judge(labelled: Labelled) -> Judge:
    """Reads words and word pairs. A tuning loop trains each judge only once."""
    return Judge(labelled, ngram_range=(1, 2))


@lru_cache(maxsize=2)
def character_judge(labelled: Labelled) -> Judge:
    """Reads runs of 2 to 5 characters as they are written, so it sees capitals, punctuation and emoji."""
    return Judge(labelled, analyzer="char", ngram_range=(2, 5), lowercase=False, min_df=2)
