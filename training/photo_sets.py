"""Captioned photos for stage 2, from the data sets' own files, JSON Lines, or a folder with sidecars."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.errors import UsageError
from engine.media.find import find_media
from engine.text_files import decode_text
from training.official import MALFORMED, Photo, read_annotations
from training.text_corpus import Corpus, read_rows, read_unzipped
from training.vector_store import text_key

VAL_SHARE, MOST_VAL = 20, 200


@dataclass(frozen=True)
class PhotoSources:
    """What `stylecap train stage2` or `witness` was given."""

    captions: Sequence[Path] = ()
    folders: Sequence[Path] = ()
    vectors: Path | None = None
    text_only: Sequence[Path] = ()
    ids: Path | None = None


def read_photos(sources: PhotoSources, corpus: Corpus) -> dict[str, Photo]:
    """Each with its split."""
    photos = read_captions(sources.captions) if sources.captions else read_folders(sources.folders)
    if sources.ids:  # some of the listed photos are captioned by the corpus alone
        photos = {id_: Photo(id_) for id_ in corpus.photo_captions} | photos
    assign_splits(photos, sources.ids)
    return photos


def read_captions(paths: Sequence[Path]) -> dict[str, Photo]:
    photos: dict[str, Photo] = {}
    for path in paths:
        try:
            for photo in read_annotations(path) if path.suffix == ".json" else map(_row, read_rows(path)):
                known = photos.setdefault(photo.id, photo)
                known.captions += photo.captions if known is not photo else []
        except MALFORMED as error:
            raise UsageError(
                f"{path} is neither a COCO, Karpathy or MSR-VTT caption file, nor JSON Lines with `id` or `file_name`, "
                f"and `captions` or `caption` ({type(error).__name__}: {error})."
            ) from error
    return photos


def _row(row: dict) -> Photo:
    captions = row["captions"] if "captions" in row else [row.get("caption") or row["text"]]
    return Photo(str(row.get("id") or row["file_name"]), row.get("split"), list(captions), row.get("file_name"))


def find_files(photos: Mapping[str, Photo], folders: Sequence[Path]) -> dict[str, Path]:
    """Each photo's file: by its `file_name`, or else by the id that a file's name ends in, as COCO's do."""
    named: dict[str, Path] = {}
    exact: dict[str, Path] = {}
    for folder in folders:
        for found in find_media([str(folder)]).files:
            path = Path(found.path)
            named |= dict.fromkeys((path.stem.rpartition("_")[2], path.stem, path.name), path)
            exact.setdefault(path.relative_to(folder).as_posix(), path)
    named |= exact
    files = {id_: named.get(photo.file_name or id_) or named.get(id_) for id_, photo in photos.items()}
    return {id_: path for id_, path in files.items() if path}


def read_folders(folders: Sequence[Path]) -> dict[str, Photo]:
    """Photos captioned by a folder's metadata.jsonl, or by a text file beside each, one caption to a line."""
    photos = read_captions([folder / "metadata.jsonl" for folder in folders if (folder / "metadata.jsonl").exists()])
    for folder in folders:
        for found in find_media([str(folder)]).files:
            path = Path(found.path)
            sidecars = [Path(stem + kind) for stem in (found.path, os.fspath(path.with_suffix(""))) for kind in _KINDS]
            if sidecar := next((sidecar for sidecar in sidecars if sidecar.is_file()), None):
                name = path.relative_to(folder).as_posix()
                lines = [line for line in decode_text(sidecar.read_bytes()).splitlines() if line.strip()]
                photos.setdefault(name, Photo(name, captions=lines, file_name=name))
    return photos


_KINDS = (".txt", ".caption")


def assign_splits(photos: Mapping[str, Photo], ids: Path | None) -> None:
    """Splits come from the `ids` file, else from the captions' own, else a few photos are held out by their ids."""
    if ids:
        try:
            splits = {id_: split for split, listed in json.loads(read_unzipped(ids)).items() for id_ in listed}
        except (*MALFORMED, EOFError) as error:
            raise UsageError(f"{ids} is not the photo_ids.json.gz of a weights folder: {error}") from error
        for photo in photos.values():
            photo.split = splits.get(photo.id, "unused")
        return
    unsplit = sorted((photo for photo in photos.values() if photo.split is None), key=lambda photo: text_key(photo.id))
    has_val = any(photo.split == "val" for photo in photos.values())
    held_out = 0 if has_val else min(MOST_VAL, max(1, len(unsplit) // VAL_SHARE))
    for number, photo in enumerate(unsplit):
        photo.split = "val" if number < held_out else "train"
