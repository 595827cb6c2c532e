"""What the witness trains on: each photo's glimpse, tags and captions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.errors import UsageError
from engine.model.bases import base_folder
from engine.model.bundle import Bundle
from engine.model.clips import unit
from engine.model.concepts import ConceptTable
from engine.model.describer_names import EYE_SIZE
from engine.model.encoder import ImageEncoder
from engine.model.packing import CONCEPTS
from engine.model.witness.prompt import TAGS
from exporters.eye import glimpse_size
from exporters.first_use import ensure, eye_file
from training import team
from training.loop import Sitting
from training.photo_sets import PhotoSources, find_files, read_photos
from training.picture_data import usable
from training.text_corpus import Corpus
from training.vector_store import VectorStore, text_key
from training.witness.recipe import WitnessRecipe

MOST_VAL = 120


class Scene(NamedTuple):
    glimpse: np.ndarray
    concepts: Sequence[str]
    captions: Sequence[str]


class GlimpseStore(VectorStore):
    """Its architecture's encoder is the witness's base. Of a clip it keeps one frame."""

    name, frames = "glimpses", 1

    @cached_property
    def _image_encoder(self) -> ImageEncoder:
        eye = eye_file(self.architecture.encoder, self.runtime)
        ensure([eye], self.runtime, self.sitting.report)
        return ImageEncoder(eye.path, self.runtime)


def targets(captions: Sequence[str], most_words: int) -> list[str]:
    """The witness stops at a full stop, so a caption may have only the one."""
    return [text for text in usable(captions) if len(text.split()) <= most_words and "." not in text[:-1]]


def gather_scenes(
    sources: PhotoSources, corpus: Corpus, recipe: WitnessRecipe, weights: Bundle, sitting: Sitting
) -> tuple[list[Scene], list[Scene]]:
    """Those to train on, and those to validate on."""
    photos = {id_: photo for id_, photo in read_photos(sources, corpus).items() if photo.split in ("train", "val")}
    captions = {
        id_: targets(photo.captions + corpus.photo_captions.get(id_, []), recipe.most_words)
        for id_, photo in photos.items()
    }
    files = find_files({id_: photo for id_, photo in photos.items() if captions[id_]}, sources.folders)
    drawn = recipe.schedule.steps * recipe.rows * recipe.photos * team.size()
    files = {  # encoding is the slow part, so it is kept to as many as training can use
        id_: files[id_]
        for split, most in (("train", drawn), ("val", MOST_VAL))
        for id_ in sorted((id_ for id_ in files if photos[id_].split == split), key=text_key)[:most]
    }
    size = glimpse_size(base_folder(recipe.base))
    eye = replace(weights.architecture, encoder=recipe.base, image_size=EYE_SIZE, vector_size=size)
    vectors = VectorStore(weights.architecture, sitting).photos(files)
    glimpses = GlimpseStore(eye, sitting).photos({id_: files[id_] for id_ in vectors})
    table = ConceptTable.read(weights.file(CONCEPTS))

    def scenes(split: str) -> list[Scene]:
        return [
            Scene(glimpses[id_][0], table.best(table.scores(unit(vectors[id_].mean(0))), TAGS), captions[id_])
            for id_ in sorted(glimpses)
            if photos[id_].split == split
        ]

    train, val = scenes("train"), scenes("val")
    if not (train and val):
        raise UsageError(
            f"The witness needs photos with captions of at most {recipe.most_words} words, and found {len(train)} to "
            f"train on and {len(val)} to validate on. Give --photos with a caption file beside each, or --captions too."
        )
    return train, val
