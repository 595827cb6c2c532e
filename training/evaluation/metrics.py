"""Measures of captions. Shares are percentages."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from training.evaluation.results import Scored

COMMON = "the and with are for from its their his her into onto near while that this has have some"
STOP_WORDS = frozenset(COMMON.split())


def percent(shares: Iterable[float]) -> float:
    return 100 * fmean(shares)


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9']+", text.lower())


def for_coco_scorers(captions: Sequence[Scored]) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    """The references and the candidates, as pycocoevalcap's scorers take them."""
    references = {n: [" ".join(words(text)) for text in row.references] for n, row in enumerate(captions)}
    return references, {n: [" ".join(words(row.caption))] for n, row in enumerate(captions)}


def cider(captions: Sequence[Scored]) -> float:
    """CIDEr times 100, with document frequencies from these captions' references."""
    from pycocoevalcap.cider.cider import Cider

    return 100 * float(Cider().compute_score(*for_coco_scorers(captions))[0])


def bleu(captions: Sequence[Scored]) -> dict[str, float]:
    """BLEU-1, -3 and -4 of the whole set, times 100."""
    from pycocoevalcap.bleu.bleu import Bleu

    scores = Bleu(4).compute_score(*for_coco_scorers(captions), verbose=0)[0]
    return {f"bleu{n}": 100 * scores[n - 1] for n in (1, 3, 4)}


def names_subject(caption: str, label: str) -> bool:
    return words(label)[-1].rstrip("s") in {word.rstrip("s") for word in words(caption)}


def stems(text: str) -> set[str]:
    return {word.rstrip("s")[:4] for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in STOP_WORDS}


def kept(plain: str, caption: str) -> float:
    """The part of the plain caption's stems that the styled one holds, from 0 to 1."""
    wanted = stems(plain)
    return len(wanted & stems(caption)) / len(wanted) if wanted else 1.0


def trigrams(text: str) -> set[str]:
    run = words(text)
    return {" ".join(run[start : start + 3]) for start in range(len(run) - 2)}


def commonest_added_phrase(captions: Sequence[Scored]) -> tuple[str | None, float]:
    """The three words that most captions add to their plain one, and that share. The examples' refrains don't count."""
    added: Counter[str] = Counter()
    for row in captions:
        in_examples = Counter(phrase for example in row.examples for phrase in trigrams(example))
        added.update(phrase for phrase in trigrams(row.caption) - trigrams(row.plain) if in_examples[phrase] < 2)
    if not added:
        return None, 0.0
    phrase = max(sorted(added), key=added.__getitem__)
    return phrase, 100 * added[phrase] / len(captions)
