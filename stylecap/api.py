"""The public Python interface. It returns values, and keeps no cache and writes no captions."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from engine.errors import MediaError, UsageError
from engine.model.bases import Report, silent
from engine.model.bundle import Bundle
from engine.model.describer_names import DescriberName
from engine.model.device import batch_size_for
from engine.values import Kind, Runtime, Style, Styled, Wording
from stylecap.loading import load_captioner, load_smolvlm_captioner

if TYPE_CHECKING:
    import numpy as np

    from engine.batch.request import Captioner

PathName = str | os.PathLike[str]
OnError = Callable[[str, MediaError], None]

DEFAULT_WORDING = Wording()
MOST_FRAMES = 20


@dataclass(frozen=True)
class Caption:
    """One file's result. The fields are those of a row of `stylecap caption`."""

    path: str
    kind: Kind
    style: str
    caption: str
    plain: str
    variants: tuple[str, ...]
    keywords: tuple[str, ...]
    style_score: float
    confidence: float


def load(
    model: PathName | None = None,
    *,
    describer: Literal["builtin", "smolvlm"] = "builtin",
    fast: bool = False,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    batch_size: int | None = None,
    threads: int | None = None,
    vocabulary: PathName | Sequence[str] = (),
    report: Report = silent,
) -> StyleCaptioner:
    """Load the shipped weights, or those in `model`. `report` hears of downloads and exports.

    They come with the first call, but for the mimic's, which waits until a style needs it.
    """
    if device not in ("auto", "cpu", "cuda"):
        raise UsageError(f"device must be 'auto', 'cpu' or 'cuda', not {device!r}.")
    if describer not in tuple(DescriberName):
        raise UsageError(f"describer must be 'builtin' or 'smolvlm', not {describer!r}.")
    if any(number is not None and number < 1 for number in (batch_size, threads)):
        raise UsageError("batch_size and threads must be at least 1.")
    folder = None if model is None else Path(model)
    runtime = Runtime(device, batch_size, threads, fast)
    loader = load_smolvlm_captioner if describer == DescriberName.smolvlm else load_captioner
    captioner = loader(folder, runtime, report, vocabulary=_terms(vocabulary))
    size = DescriberName(describer).image_size(Bundle.open(folder), fast)
    return StyleCaptioner(captioner, size, batch_size_for(runtime))


def load_style(style: PathName, column: str | None = None) -> Style:
    """A file of example sentences, a saved profile or a built-in name, looked for in that order."""
    from engine.styles.resolve import resolve_styles

    return resolve_styles([os.fspath(style)], column)[0]


class StyleCaptioner:
    """Loaded weights, as `load` returns them."""

    def __init__(self, captioner: Captioner, image_size: int, batch_size: int) -> None:
        self._captioner = captioner
        self._image_size = image_size
        self._batch_size = batch_size

    def caption(
        self,
        paths: PathName | Iterable[PathName],
        style: Style | PathName | None = None,
        wording: Wording = DEFAULT_WORDING,
        *,
        frames: int = 8,
        on_error: OnError | None = None,
    ) -> Iterator[Caption]:
        """Yield a caption for each photo and video in the files and folders named, in path order.

        A file that can't be read raises MediaError, unless `on_error(path, error)` is there to take it.
        """
        from engine.media.find import find_media

        if not 1 <= frames <= MOST_FRAMES:
            raise UsageError(f"frames must be from 1 to {MOST_FRAMES}.")
        voice = _checked(style, wording)
        listing = find_media([os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)])
        on_error = on_error or _raise
        for path, cause in listing.failures:
            on_error(path, MediaError(cause, permanent=False))
        return self._captions(self._encoded([found.path for found in listing.files], frames, on_error), voice, wording)

    def restyle(
        self, sentences: str | Iterable[str], style: Style | PathName | None, wording: Wording = DEFAULT_WORDING
    ) -> list[Styled]:
        """Reword plain captions in a style: one result for each sentence."""
        plains = [sentences] if isinstance(sentences, str) else list(sentences)
        if not all(plain.strip() for plain in plains):
            raise UsageError("An empty sentence can't be restyled.")
        return self._captioner.restyle(plains, _checked(style, wording), wording)

    def _encoded(self, paths: Sequence[str], frames: int, on_error: OnError) -> Iterator[tuple[str, Kind, np.ndarray]]:
        from engine.media.isolation import Decoder

        with Decoder(self._image_size, frames) as decoder:
            for path, media in decoder.decode_all(paths):
                if isinstance(media, MediaError):
                    on_error(path, media)
                else:
                    yield path, media.kind, self._captioner.encode(media.frames)

    def _captions(
        self, encoded: Iterator[tuple[str, Kind, np.ndarray]], style: Style | None, wording: Wording
    ) -> Iterator[Caption]:
        while batch := list(islice(encoded, self._batch_size)):
            descriptions = self._captioner.describe([clip for _, _, clip in batch])
            worded = self._captioner.restyle([description.plain for description in descriptions], style, wording)
            for (path, kind, _), description, styled in zip(batch, descriptions, worded, strict=True):
                yield Caption(
                    path=path,
                    kind=kind,
                    style=style.name if style else "plain",
                    caption=styled.caption,
                    plain=description.plain,
                    variants=styled.variants,
                    keywords=description.keywords,
                    style_score=styled.style_score,
                    confidence=description.confidence,
                )


def _terms(vocabulary: PathName | Sequence[str]) -> tuple[str, ...]:
    from engine.styles.vocabulary import read_vocabulary, usable_terms

    if isinstance(vocabulary, str | os.PathLike):
        return read_vocabulary(Path(vocabulary))
    return usable_terms(vocabulary, "vocabulary") if vocabulary else ()


def _checked(style: Style | PathName | None, wording: Wording) -> Style | None:
    """The style to use, once it and the wording are known to make sense."""
    too_short = wording.max_words is not None and wording.max_words < 1
    if not 0 <= wording.strength < float("inf") or wording.variants < 1 or too_short:
        raise UsageError("strength must be 0 or more, and variants and max_words at least 1.")
    if isinstance(wording.avoid, str):
        raise UsageError("avoid must be a tuple of words, not one string.")
    if style is None:
        return None
    if not isinstance(style, Style):
        return load_style(style)
    examples = [style.examples] if isinstance(style.examples, str) else style.examples
    if not (kept := tuple(example.strip() for example in examples if example.strip())):
        raise UsageError(f"The style {style.name!r} has no example sentences.")
    return Style(style.name, kept, style.blend)


def _raise(path: str, error: MediaError) -> None:
    raise MediaError(f"{path}: {error}", error.permanent) from error
