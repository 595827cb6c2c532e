"""The training text: plain captions, styles and their rewrites, as JSON Lines files in one folder."""

import gzip
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from engine.errors import UsageError
from training.official import read_personality_captions

PACKAGED = Path(__file__).parent / "corpus"


@dataclass(frozen=True)
class Rewrite:
    plain: str
    text: str
    photo: str | None = None
    simple: bool = False  # written for a small model to learn
    suits: str = ""  # the other subjects that its thought may be lent to, as a Precedent has them


@dataclass(frozen=True)
class CorpusStyle:
    name: str
    split: str
    sentences: list[str]  # in the style, but describing no picture
    rewrites: list[Rewrite] = field(default_factory=list)
    family: str = ""


@dataclass(frozen=True)
class PlainCaption:
    text: str
    concepts: list[str]


@dataclass(frozen=True)
class Corpus:
    styles: list[CorpusStyle]
    plain: list[PlainCaption]
    photo_captions: dict[str, list[str]]
    documents: list[list[str]] = field(default_factory=list)  # unlabelled: each is sentences of one writer, in order
    kinds: dict[str, list[str]] = field(default_factory=dict)  # the everyday words for a concept
    realms: dict[str, str] = field(default_factory=dict)  # of nouns

    def some_plain(self, count: int) -> list[str]:
        """About so many plain captions, spread over all topics."""
        return [line.text for line in self.plain[:: max(1, len(self.plain) // count)]]

    def split(self, name: str) -> list[CorpusStyle]:
        return [style for style in self.styles if style.split == name]


def read_unzipped(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def read_rows(path: Path) -> Iterator[dict]:
    """The objects of a JSON Lines file, which may be gzipped."""
    try:
        data = read_unzipped(path)
    except (OSError, EOFError) as error:
        raise UsageError(f"Can't read {path}: {error}") from error
    for number, line in enumerate(data.splitlines(), 1):
        if line.strip():
            try:
                yield json.loads(line)
            except ValueError as error:
                raise UsageError(f"{path}, line {number}, is not JSON: {error}") from error


def load_corpus(folder: Path = PACKAGED, personality: Sequence[Path] = ()) -> Corpus:
    """Every file of each kind that the corpus's README lists, in name order."""

    def rows(kind: str) -> Iterator[dict]:
        for path in sorted(folder.glob(f"{kind}*.jsonl")):
            yield from read_rows(path)

    try:
        styles = {
            r["name"]: CorpusStyle(r["name"], r["split"], r.get("sentences", []), family=r.get("family", ""))
            for r in rows("styles")
        }
        for row in rows("rewrites"):
            rewrite = Rewrite(
                row["plain"], row["text"], row.get("photo"), row.get("simple", False), row.get("suits", "")
            )
            styles[row["style"]].rewrites.append(rewrite)
        plain = [PlainCaption(row["text"], row.get("concepts", [])) for row in rows("plain")]
        photo_captions: dict[str, list[str]] = {}
        for row in rows("photo_captions"):
            photo_captions.setdefault(row["photo"], []).extend(row["captions"])
        documents = [row["sentences"] for row in rows("documents")]
        documents += [document for path in personality for document in read_personality_captions(path)]
        kinds = {row["concept"]: row["kinds"] for row in rows("kinds")}
        realms = {noun: row["realm"] for row in rows("realms") for noun in row["nouns"]}
    except KeyError as error:
        raise UsageError(f"The corpus in {folder} lacks the field or style {error}.") from error
    written = [style for style in styles.values() if len(style.rewrites) > 1]
    corpus = Corpus(written, plain, photo_captions, documents, kinds, realms)
    if not (corpus.plain and corpus.split("train") and corpus.split("val")):
        raise UsageError(f"{folder} needs plain.jsonl, and styles.jsonl and rewrites.jsonl with train and val styles.")
    return corpus
