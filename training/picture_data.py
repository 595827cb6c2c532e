"""All that stage 2 learns pictures from, gathered and encoded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from engine.errors import UsageError
from engine.model.clips import unit
from engine.model.concepts import ConceptTable
from engine.model.english import as_sentence, words_of
from engine.model.links import Links
from training.imagined import Imaginer, WordGuesser
from training.official import Photo
from training.photo_sets import PhotoSources, find_files, read_captions, read_photos
from training.recipe import PictureMix
from training.text_corpus import Corpus
from training.vector_store import VectorStore, read_vectors, text_key
from training.word_lists import concept_table, is_fit, lexicon

MOST_WORDS = 20
TEXT_ONLY_TARGETS = 3
CALIBRATION_PHOTOS = 2000


@dataclass(frozen=True)
class Picture:
    id: str
    vector: np.ndarray
    captions: list[str]
    frames: np.ndarray | None = None  # of a real clip, whose `vector` is their mean


@dataclass(frozen=True)
class PictureData:
    train: list[Picture]
    val: list[Picture]
    imagined: list[Picture]  # the corpus's plain captions
    text_only: list[Picture]
    imaginer: Imaginer
    concepts: ConceptTable
    lexicon: list[str]
    links: Links


def gather(sources: PhotoSources, corpus: Corpus, mix: PictureMix, store: VectorStore) -> PictureData:
    photos = read_photos(sources, corpus)
    unpictured = [photo for photo in photos.values() if photo.split == "text_only"]
    unpictured += [photo for photo in read_captions(sources.text_only).values() if photo.id not in photos]
    photos = {id_: photo for id_, photo in photos.items() if photo.split in ("train", "val")}
    vectors = _photo_vectors(photos, sources, store)

    told = [text for photo in unpictured for text in photo.captions]
    unpictured.sort(key=lambda photo: (-min(len(photo.captions), 5), text_key(photo.id)))
    unpictured = [photo for photo in unpictured if photo.captions][: mix.text_only_photos]
    training = [photo for photo in photos.values() if photo.split == "train"]
    words = lexicon(corpus, (caption for photo in training + unpictured for caption in photo.captions))
    known = set(words)

    def pictures(split: str) -> list[Picture]:
        chosen = sorted(id_ for id_ in vectors if photos[id_].split == split)
        captions = {id_: photos[id_].captions + corpus.photo_captions.get(id_, []) for id_ in chosen}
        return [_picture(id_, vectors[id_], fit) for id_ in chosen if (fit := usable(captions[id_]))]

    train, val = pictures("train"), pictures("val")
    if len(train) < 2 or not val:
        raise UsageError(
            f"Stage 2 needs captioned photos, and found {len(train)} to train on and {len(val)} to validate on. "
            "Give --photos with a caption file beside each photo, or --captions with --photos or --vectors."
        )
    words = sorted(known | {word for picture in train if not sources.captions for word in _words(picture)})
    imaginer = _fit_imaginer(train, store)

    lines = [line.text for line in corpus.plain if is_fit(line.text)]
    imagined = [Picture(t, v, [t]) for t, v in zip(lines, imaginer.expected(store.texts(lines)), strict=True)]
    text_only = _text_only(unpictured, train, known)
    seen = np.stack([picture.vector for picture in train])
    concepts = concept_table(corpus, store, seen, [" ".join(picture.captions) for picture in train])
    ours = lines + [text for picture in train for text in corpus.photo_captions.get(picture.id, [])]
    links = Links.of(ours, told + [text for photo in training for text in photo.captions])
    return PictureData(train, val, imagined, text_only, imaginer, concepts, words, links)


def _picture(id_: str, frames: np.ndarray, captions: list[str]) -> Picture:
    return (
        Picture(id_, unit(frames.mean(0)), captions, frames) if len(frames) > 1 else Picture(id_, frames[0], captions)
    )


def _photo_vectors(photos: Mapping[str, Photo], sources: PhotoSources, store: VectorStore) -> dict[str, np.ndarray]:
    ready = read_vectors(sources.vectors, store.architecture.vector_size) if sources.vectors else {}
    files = find_files({id_: photo for id_, photo in photos.items() if id_ not in ready}, sources.folders)
    vectors = {id_: ready[id_][None] for id_ in photos if id_ in ready} | store.photos(files)
    if missing := len(photos) - len(vectors):
        store.sitting.report(f"{missing:,} of {len(photos):,} captioned photos have neither a file nor a vector.")
    return vectors


def _fit_imaginer(train: list[Picture], store: VectorStore) -> Imaginer:
    sample = sorted(train, key=lambda picture: text_key(picture.id))[:CALIBRATION_PHOTOS]
    texts = store.texts([picture.captions[0] for picture in sample])
    return Imaginer.fit(texts, np.stack([picture.vector for picture in sample]))


def _text_only(photos: list[Photo], train: list[Picture], known: set[str]) -> list[Picture]:
    """Each target's stand-in comes from its photo's other captions, which know the scene but not the wording."""
    if not photos:
        return []
    guesser = WordGuesser([picture.captions for picture in train], np.stack([picture.vector for picture in train]))
    pictures = []
    for photo in photos:
        captions = usable(photo.captions)
        for target in [text for text in captions if known.issuperset(words_of(text))][:TEXT_ONLY_TARGETS]:
            others = [text for text in captions if text != target] or captions
            pictures.append(Picture(photo.id, guesser.expected(others), [target]))
    return pictures


def usable(captions: Iterable[str]) -> list[str]:
    return [as_sentence(text) for text in captions if 0 < len(text.split()) <= MOST_WORDS and is_fit(text)]


def _words(picture: Picture) -> list[str]:
    return words_of(" ".join(picture.captions))
