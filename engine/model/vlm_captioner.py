"""`--describer smolvlm`: SmolVLM says what a picture shows, and our networks do the rest."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch

from engine.model.clips import typical_frames
from engine.model.english import words_of
from engine.model.evidence import Evidence
from engine.model.vlm_wording import Answer, tidy_caption
from engine.values import Description, Style, Styled, Wording

if TYPE_CHECKING:
    from engine.model.captioner import Captioner

Ask = Callable[[np.ndarray], Answer]

ANSWER_COLUMNS = 256


class VlmCaptioner:
    """A clip is our encoder's vectors with the answer in further columns, so the cache keeps all the slow work."""

    def __init__(self, captioner: Captioner, load_vlm: Callable[[], Ask]) -> None:
        self._captioner, self._load_vlm = captioner, load_vlm

    @cached_property
    def _ask(self) -> Ask:
        return self._load_vlm()

    @property
    def lacks_mimic(self) -> bool:
        return self._captioner.lacks_mimic

    def encode(self, frames: np.ndarray) -> np.ndarray:
        vectors = self._captioner.encode(frames)
        return _with_answer(vectors, self._ask(frames[typical_frames(vectors, 1)[0]]))

    @torch.inference_mode()
    def describe(self, clips: Sequence[np.ndarray]) -> list[Description]:
        """Our own description gives the keywords, and stands in for an answer that can't be used."""
        descriptions = self._captioner.describe([own_vectors(clip) for clip in clips])
        return [self._answered(clip, ours) for clip, ours in zip(clips, descriptions, strict=True)]

    def restyle(self, plains: Sequence[str], style: Style | None, wording: Wording) -> list[Styled]:
        return self._captioner.restyle(plains, style, wording)

    def _answered(self, clip: np.ndarray, ours: Description) -> Description:
        answer = _answer_in(clip)
        if (plain := tidy_caption(answer.text)) is None:
            return ours
        look = self._captioner.describer.look(own_vectors(clip))
        return Description(plain, ours.keywords, _confidence(plain, answer.likelihood, look.evidence))


def own_vectors(clip: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(clip[:, :-ANSWER_COLUMNS])


def _with_answer(vectors: np.ndarray, answer: Answer) -> np.ndarray:
    """The likelihood, then the text's bytes, which float16 holds exactly."""
    text = answer.text.encode()[: ANSWER_COLUMNS - 1]
    columns = np.zeros((len(vectors), ANSWER_COLUMNS), vectors.dtype)
    columns[0, : len(text) + 1] = [answer.likelihood, *text]
    return np.hstack([vectors, columns])


def _answer_in(clip: np.ndarray) -> Answer:
    columns = clip[0, -ANSWER_COLUMNS:]
    return Answer(columns[1:].astype(np.uint8).tobytes().rstrip(b"\0").decode(errors="ignore"), float(columns[0]))


def _confidence(plain: str, likelihood: float, evidence: Evidence) -> float:
    """High when SmolVLM was sure of its tokens and our encoder sees what they name. It ranks; it is not calibrated."""
    supports = [support for word in words_of(plain) if (support := evidence.support(word)) is not None]
    odds = 2.0 * likelihood + 4.0 * sum(supports) / max(1, len(supports))
    return round(1 / (1 + math.exp(-odds)), 3)
