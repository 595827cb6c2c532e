"""Plain captions in, rows out, a batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from engine.outputs.rows import PLAIN, Affixes, Row, make_row
from engine.values import Style, Wording

if TYPE_CHECKING:
    from engine.model.captioner import Captioner

Line = list[Row]  # what becomes of one line of input: a row for each style


@dataclass(frozen=True)
class Restyler:
    """`load` is called for each batch that holds a caption, so input without any needs no model."""

    load: Callable[[], Captioner]
    styles: Sequence[Style]
    wording: Wording
    affixes: Affixes

    @property
    def names(self) -> list[str]:
        return [style.name for style in self.styles] or [PLAIN]

    def batches(self, plains: Iterable[str], size: int) -> Iterator[list[Line]]:
        """Reads no further than the batch that it is working on. A blank line gives rows with an empty caption."""
        remaining = iter(plains)
        while batch := list(islice(remaining, size)):
            styles: Sequence[Style | None] = self.styles or [None]
            columns = [self._rows(batch, name, style) for name, style in zip(self.names, styles, strict=True)]
            yield [list(line) for line in zip(*columns, strict=True)]

    def _rows(self, batch: list[str], name: str, style: Style | None) -> list[Row]:
        distinct = list(dict.fromkeys(filter(None, batch)))
        results = self.load().restyle(distinct, style, self.wording) if distinct else []
        styled = dict(zip(distinct, results, strict=True))
        return [make_row(name, plain, styled[plain], self.affixes) if plain else Row(name, "", "") for plain in batch]
