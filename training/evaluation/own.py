"""The suite on a user's own photos and clips, against the captions that they wrote."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import UsageError
from engine.values import Wording
from training.evaluation.data import EvalData
from training.evaluation.metrics import cider, commonest_added_phrase, kept, percent, words
from training.evaluation.results import Result, Score, Scored

if TYPE_CHECKING:
    from engine.model.captioner import Captioner

FEW_PHOTOS = 20


def own(captioner: Captioner, data: EvalData, split: str, wording: Wording) -> Result:
    """One line for the plain captions, and one for each of `data.styles`."""
    result = Result([], [])
    references = _references(data, split, result.notes)
    plains = data.describe_readable(captioner, list(references), result.failures.append)
    if not plains:
        raise UsageError(f"None of the captioned files can be read. {result.failures[0]}")
    for style in (None, *data.styles):
        name, examples = (style.name, style.examples) if style else ("plain", ())
        worded = data.restyle(captioner, list(plains.values()), style, wording)
        captions = [
            Scored(name, str(path), name, plain, styled.caption, references[path], examples, picture=str(path))
            for (path, plain), styled in zip(plains.items(), worded, strict=True)
        ]
        figures, phrase = {"cider": cider(captions)}, None
        if style:
            figures["kept"] = percent(kept(row.plain, row.caption) for row in captions)
            phrase, figures["phrase_share"] = commonest_added_phrase(captions)
        result.scores.append(Score(name, len(captions), figures, phrase))
        result.captions.extend(captions)
        if percent(row.caption in row.references for row in captions) > 50:
            result.notes.append(f"Most {name} captions equal their references. Did stylecap write those?")
    if len(plains) < FEW_PHOTOS:
        result.notes.append(f"CIDEr weighs words by their rarity here, and means little under {FEW_PHOTOS} photos.")
    return result


def _references(data: EvalData, split: str, notes: list[str]) -> dict[Path, tuple[str, ...]]:
    from training.photo_sets import find_files, read_captions, read_folders

    folder = data.path("")
    try:
        photos = read_captions(data.annotations) if data.annotations else read_folders([folder])
    except OSError as error:
        raise UsageError(f"Can't read {error.filename}: {error.strerror}.") from error
    photos = {name: photo for name, photo in photos.items() if photo.split in (None, split)}
    files = find_files(photos, [folder])
    references: dict[Path, tuple[str, ...]] = {}
    for name, path in files.items():
        if texts := tuple(text.strip() for text in photos[name].captions if isinstance(text, str) and words(text)):
            exact = folder / (photos[name].file_name or "")  # a subfolder may hold a namesake
            path = exact if exact.is_file() else path
            references[path] = tuple(dict.fromkeys(references.get(path, ()) + texts))
    if not references:
        raise UsageError(
            f"No photo in {folder} has a reference caption (--split {split}). Put a .txt or .caption file beside "
            "each, or a metadata.jsonl in the folder, or give --annotations FILE."
        )
    if absent := len(photos) - len(files):
        notes.append(f"The captions name photos that are not in {folder}: {absent:,} of {len(photos):,}.")
    return dict(sorted(references.items()))
