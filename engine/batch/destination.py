"""What sidecars and tables have in common: deciding, with the ledger, whether a slot needs a caption."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from engine.batch.cache import Cache
from engine.batch.ledger import Entry, Ledger, Settled, Slot
from engine.batch.request import Request
from engine.errors import MediaError
from engine.media.find import Found
from engine.outputs.existing import Existing, IfExists, Recipe, Verdict, holds, judge
from engine.outputs.rows import Row

_SETTLE_AT_ONCE = 2000


@dataclass
class Result:
    """A captioned file."""

    found: Found
    content: str
    rows: dict[str, Row] = field(default_factory=dict)  # by style
    thumbnail: bytes | None = None
    is_stopgap: bool = False  # a model was missing, so `update` should write it again


class Destination(Protocol):
    wants_thumbnails: bool

    def survey(self, files: Sequence[Found]) -> Iterator[tuple[Found, str | MediaError]]:
        """Each file with a style that is wanted for it here, or with the reason why it can't be served."""

    def write(self, result: Result, style: str) -> None:
        """Raises MediaError if this file fails, and OutputError if the run has to stop."""


class Bookkeeper:
    """Works out whose a text is, and keeps the verdict so that the next run need not."""

    def __init__(self, request: Request, ledger: Ledger, cache: Cache) -> None:
        self.request = request
        self.ledger = ledger
        self.kept: Counter[int] = Counter()
        self._cache = cache
        self._unsettled: list[Settled] = []
        self._moved: list[tuple[Slot, Entry]] = []
        self._how = {style: ":".join((*recipe, request.if_exists.value)) for style, recipe in request.recipes.items()}

    def stamp(self, found: Found, style: str, state: object) -> str:
        """All that a verdict rests on. `state` changes whenever the text in the slot does."""
        return f"{found.size}:{found.mtime_ns}:{self._how[style]}:{state}"

    def stands(self, earlier: tuple[bytes, int] | None, stamp: str) -> bool:
        """Whether an earlier verdict, which is never to write, still holds."""
        if earlier is None or earlier[0] != stamp.encode():
            return False
        self.kept[earlier[1]] += 1
        return True

    def content_of(self, found: Found) -> Callable[[], str]:
        def content() -> str:
            try:
                return self._cache.content(found.path)
            except OSError as error:
                raise MediaError(f"can't be read ({error.strerror})", permanent=False) from error

        return content

    def recognise(
        self, slot: Slot, shown: Existing, content: Callable[[], str], partner: str | None = None
    ) -> tuple[Existing, Entry | None]:
        """Add what the ledger knows to what the file shows. `partner` is a picture that shares the sidecar."""
        text, entries = shown.text, self.ledger.entries(slot)
        if not text.strip():
            return Existing(), entries[0] if entries else None
        entry = next((entry for entry in entries if entry.text == text), None)
        if entry is None and (entry := self.ledger.moved_entry(text, content)):
            self._moved.append((slot, entry))
        entry = entry or next((entry for entry in entries if entry.ours and holds(text, entry.ours)), None)
        if entry is None and shown.ours is None and (entry := self._moved_and_edited(text, content)):
            self._moved.append((slot, entry))
        if entry is None:
            return shown, entries[0] if entries else None
        if not _is_intact(entry, text):
            return Existing(text, edited=True), entry
        changed = entry.picture != partner and entry.content != content()
        return Existing(text, entry.ours, False, Recipe(entry.asked, entry.maker), changed), entry

    def needs_caption(self, slot: Slot, existing: Existing, style: str, stamp: str) -> bool:
        verdict = judge(existing, self.request.recipes[style], self.request.if_exists)
        if verdict is not Verdict.WRITE:
            self.kept[verdict] += 1
            self._unsettled.append(Settled(slot, stamp, verdict))
        if len(self._unsettled) >= _SETTLE_AT_ONCE:
            self.flush()
        return verdict is Verdict.WRITE

    def entry(self, result: Result, style: str, text: str, ours: str, cells: str = "") -> Entry:
        picture = os.path.basename(result.found.path)  # noqa: PTH119
        asked, maker = self.request.recipes[style]
        return Entry(text, ours, picture, result.content, asked, "stopgap" if result.is_stopgap else maker, cells)

    def written(self, slot: Slot, stamp: str, result: Result, ours: str) -> Settled:
        """The verdict on a fresh caption. A stopgap's has no stamp, so the next run judges it again."""
        return Settled(slot, "" if result.is_stopgap else stamp, Verdict.CURRENT if ours else Verdict.THEIRS)

    def flush(self) -> None:
        if not self.request.dry_run:
            self.ledger.intend(self._moved)
            self.ledger.settle(self._unsettled)
        self._moved, self._unsettled = [], []

    def _moved_and_edited(self, text: str, content: Callable[[], str]) -> Entry | None:
        """Our words for this picture inside a person's. It costs a read of the picture, so only a joining run asks."""
        if self.request.if_exists not in (IfExists.prepend, IfExists.append):
            return None
        held = [entry for entry in self.ledger.entries_for(content()) if entry.ours and holds(text, entry.ours)]
        return max(held, key=lambda entry: len(entry.ours), default=None)


def _is_intact(entry: Entry, text: str) -> bool:
    """Beside a person's own text, our part stays ours while it is whole and at its end of the line."""
    if not entry.ours or entry.text == entry.ours:
        return text == entry.ours
    if entry.text.startswith(entry.ours) and text.startswith(entry.ours + " "):
        return True
    return text == entry.text or (entry.text.endswith(entry.ours) and text.endswith(" " + entry.ours))
