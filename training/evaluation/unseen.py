"""The suite on the corpus's held-out styles, which training never sees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.values import Style, Wording
from training.evaluation.data import EvalData, Row, read_rows
from training.evaluation.judges import Judge, character_judge
from training.evaluation.metrics import commonest_added_phrase, kept, percent, stems
from training.evaluation.results import Result, Score, Scored

if TYPE_CHECKING:
    from engine.model.captioner import Captioner

EXAMPLES = slice(0, 5)
FOR_JUDGE = slice(5, 25)
SCORED = slice(25, 40)


@dataclass(frozen=True)
class HeldOutStyle:
    name: str
    sentences: Sequence[str]  # in the style, but of no picture
    rewrites: Sequence[Row]

    def leaks(self, plain: str, caption: str) -> bool:
        """Whether `caption` took one of the examples' subjects, other than a word that the style itself adds."""
        subjects = {stem for row in self.rewrites[EXAMPLES] for stem in stems(row["plain"])}
        its_own = {stem for row in self.rewrites for stem in stems(row["text"]) - stems(row["plain"])}
        return bool((stems(caption) - stems(plain)) & (subjects - its_own))


def unseen(captioner: Captioner, data: EvalData, split: str, wording: Wording) -> Result:
    styles = held_out_styles(data, split)
    judge = character_judge(tuple((row["text"], s.name) for s in styles.values() for row in s.rewrites[FOR_JUDGE]))
    result = Result([], [])
    for part in ("unseen", "loose"):
        captions = []
        with data.progress(len(styles), f"Styles ({part})") as advance:
            for style in styles.values():
                captions += _captions(part, captioner, style, judge, wording)
                advance(1)
        result.scores.append(_score(part, captions, styles))
        result.captions.extend(captions)
    return result


def held_out_styles(data: EvalData, split: str) -> dict[str, HeldOutStyle]:
    styles = [row for row in read_rows(data.corpus / "styles.jsonl", "name", "split") if row["split"] == split]
    rewrites: dict[str, list[Row]] = {}
    for row in read_rows(data.corpus / "rewrites.jsonl", "style", "plain", "text"):
        rewrites.setdefault(row["style"], []).append(row)
    return {row["name"]: HeldOutStyle(row["name"], row["sentences"], rewrites[row["name"]]) for row in styles}


def _captions(part: str, captioner: Captioner, style: HeldOutStyle, judge: Judge, wording: Wording) -> list[Scored]:
    examples = tuple((style.sentences if part == "loose" else [row["text"] for row in style.rewrites])[EXAMPLES])
    rows = style.rewrites[SCORED]
    worded = captioner.restyle([row["plain"] for row in rows], Style(style.name, examples), wording)
    texts = [styled.caption for styled in worded]
    return [
        Scored(part, f"{style.name}/{n}", style.name, row["plain"], text, (row["text"],), examples, said == style.name)
        for n, (row, text, said) in enumerate(zip(rows, texts, judge(texts), strict=True), SCORED.start)
    ]


def _score(part: str, captions: Sequence[Scored], styles: Mapping[str, HeldOutStyle]) -> Score:
    figures = {
        "match": percent(bool(row.passed) for row in captions),
        "kept": percent(kept(row.plain, row.caption) for row in captions),
    }
    if part == "unseen":  # loose examples describe no picture, so they have no subjects to leak
        figures["leak"] = percent(styles[row.style].leaks(row.plain, row.caption) for row in captions)
    phrase, figures["phrase_share"] = commonest_added_phrase(captions)
    return Score(part, len(captions), figures, phrase)
