"""Write what captioning needs: a trained network's folder, or a copy of one with an adapted second pass."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Sequence
from pathlib import Path

from engine.atomic import write_atomic
from engine.model.bases import base_folder
from engine.model.bundle import MANIFEST, Architecture, Bundle, manifest_text
from engine.model.english import repeated_words
from engine.model.naming import Kinds
from engine.model.network import Network
from engine.model.packing import (
    ADAPTED,
    CONCEPTS,
    HEAD_TOKENS,
    KINDS,
    LEXICON,
    LINKS,
    NETWORK,
    PHRASES,
    PRECEDENTS,
    REALMS,
    STYLE_STEMS,
    WORD_CHANCES,
    load_network,
    pack_network,
)
from engine.model.phrases import PhraseBook
from engine.model.precedents import Precedents
from engine.model.tokens import Vocabulary
from engine.model.tuned.adapter import Adapter
from training.picture_data import PictureData
from training.recipe import Recipe
from training.style_space import find_precedents
from training.text_corpus import Corpus
from training.word_chances import fit_word_chances
from training.word_lists import head_tokens, phrase_book, style_stems


def write_trained(folder: Path, network: Network, recipe: Recipe, corpus: Corpus, data: PictureData) -> None:
    base = base_folder(recipe.architecture.generator)
    captions = [text for picture in (*data.train, *data.imagined, *data.text_only) for text in picture.captions]
    splits = {"train": data.train, "val": data.val, "text_only": data.text_only}
    ids = {name: sorted({picture.id for picture in pictures}) for name, pictures in splits.items()}
    chances = fit_word_chances(data.train, data.imagined, data.imaginer.leftovers)
    files = {
        NETWORK: pack_network(network, Network(recipe.architecture, base)),
        CONCEPTS: data.concepts.to_bytes(),
        WORD_CHANCES: chances.to_bytes(),
        STYLE_STEMS: _lines(sorted(style_stems(corpus))),
        LEXICON: _lines(data.lexicon),
        LINKS: data.links.to_bytes(),
        KINDS: Kinds(corpus.kinds).to_bytes(),
        REALMS: zlib.compress(json.dumps(corpus.realms).encode(), 9),
        PHRASES: phrase_book(corpus, recipe.text.hardest, Vocabulary(base)).to_bytes(),
        HEAD_TOKENS: json.dumps(head_tokens(corpus, captions, Vocabulary(base))).encode(),
        "recipe.toml": recipe.source.encode(),
        "photo_ids.json.gz": gzip.compress(json.dumps(ids).encode(), mtime=0),
    }
    if precedents := find_precedents(network, corpus, Vocabulary(base)):
        files[PRECEDENTS] = precedents.to_bytes()
    _write(folder, recipe.architecture, files)


def write_adapted(
    folder: Path,
    network: Network,
    start: Bundle,
    recipe: Recipe,
    sentences: Sequence[str],
    phrases: PhraseBook,
    precedents: Precedents | None,
) -> None:
    """The change is packed apart from `start`'s: added to it, so small a change would be lost in the rounding."""
    files = {name: start.file(name).read_bytes() for name in start.checksums}
    vocabulary = Vocabulary(base_folder(start.architecture.generator))
    tokens = {token for text in sentences for token in vocabulary.encode(text, {})}
    adapted = {
        NETWORK: pack_network(network, load_network(start)),
        LEXICON: _lines(sorted({*files[LEXICON].decode().split(), *repeated_words(sentences)})),
        HEAD_TOKENS: json.dumps(sorted({*json.loads(files[HEAD_TOKENS]), *tokens})).encode(),
        PHRASES: phrases.to_bytes(),
        "recipe.toml": recipe.source.encode(),
    }
    if precedents and PRECEDENTS in files:
        precedents += Precedents.read(start.file(PRECEDENTS))
    if precedents:
        adapted[PRECEDENTS] = precedents.to_bytes()
    if witness := Adapter.find(start.folder, "witness"):
        witness.copy_to(folder)
    _write(folder, start.architecture, files | {ADAPTED + name: content for name, content in adapted.items()})


def _lines(words: Sequence[str]) -> bytes:
    return "\n".join([*words, ""]).encode()


def _write(folder: Path, architecture: Architecture, files: dict[str, bytes]) -> None:
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    for name, content in (files | {MANIFEST: manifest_text(architecture, checksums).encode()}).items():
        write_atomic(folder / name, content)
