"""Which rewrites are fit to be targets. A small model that imitates wit it can't follow writes nonsense."""

import math
from collections import Counter
from collections.abc import Sequence

from engine.model.english import content_stems
from training.text_corpus import CorpusStyle, Rewrite


def learnable_rewrites(styles: Sequence[CorpusStyle], hardest: float) -> dict[str, list[Rewrite]]:
    """By style: its simple rewrites if it has any, or else all but the `hardest` share. The rest serve as examples."""
    added = {r: content_stems(r.text) - content_stems(r.plain) for style in styles for r in style.rewrites}
    uses = Counter(root for roots in added.values() for root in roots)
    targets = {}
    for style in styles:
        habits = Counter(root for rewrite in style.rewrites for root in added[rewrite])
        surprise = {
            rewrite: math.fsum(math.log(len(added) / uses[root]) / habits[root] ** 2 for root in added[rewrite])
            for rewrite in style.rewrites
        }
        easiest = sorted(surprise, key=surprise.__getitem__)[: math.ceil((1 - hardest) * len(surprise))]
        targets[style.name] = [rewrite for rewrite in style.rewrites if rewrite.simple] or easiest
    return targets
