"""A training run in its output folder: set up a stage, train it, and pack what captioning needs."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import filelock
import torch

from engine.atomic import write_atomic
from engine.errors import BusyError, OutputError, UsageError
from engine.model.bases import base_folder
from engine.model.bundle import MANIFEST, SHIPPED, Bundle, manifest_text
from engine.model.network import Network
from engine.model.packing import CONCEPTS, HEAD_TOKENS, LEXICON, NETWORK, load_network, pack_network
from engine.model.tokens import Vocabulary
from training.checkpoint import load_tensors
from training.discriminator import Discriminator, discriminator_job
from training.loop import Sitting, train
from training.photo_sets import PhotoSources
from training.picture_data import PictureData, gather
from training.recipe import Recipe
from training.stage1 import stage1_job
from training.stage2 import stage2_job
from training.text_corpus import Corpus
from training.unlabelled_tasks import UnlabelledTasks
from training.vector_store import OutOfTime, VectorStore
from training.word_lists import head_tokens

STAGE1_PREFIX = "model/"


def run_stage1(recipe: Recipe, corpus: Corpus, sitting: Sitting, init: Path | None = None) -> bool:
    """Returns whether the stage is complete."""
    with _owning(sitting.out):
        try:
            unlabelled = _unlabelled_tasks(recipe, corpus, sitting)
        except OutOfTime:
            return False
        network = _first_network(recipe, init).to(sitting.device)
        job = stage1_job(network, _vocabulary(recipe), corpus, recipe, unlabelled)
        return train(job, sitting) >= job.schedule.steps


def run_stage2(
    recipe: Recipe, corpus: Corpus, sources: PhotoSources, sitting: Sitting, init: Path | None = None
) -> bool:
    """Returns whether the stage is complete. Once it has trained at all, the folder holds weights for `--model`."""
    stage1 = sitting.out / "stage1.safetensors"
    if not (init or stage1.exists() or (sitting.out / "stage2.safetensors").exists()):
        raise UsageError(
            f"{sitting.out} holds no stage 1. Run `stylecap train stage1 --out {sitting.out}` first, "
            f"or go on from trained weights with --init {SHIPPED}."
        )
    with _owning(sitting.out):
        network = _first_network(recipe, init)
        if stage1.exists():
            _load_stage1(network, stage1)
        try:
            data = gather(sources, corpus, recipe.pictures, VectorStore(recipe.architecture, sitting))
            unlabelled = _unlabelled_tasks(recipe, corpus, sitting)
        except OutOfTime:
            return False
        job = stage2_job(network.to(sitting.device), _vocabulary(recipe), corpus, data, recipe, unlabelled)
        step = train(job, sitting)
        write_bundle(sitting.out, network, recipe, corpus, data)
        sitting.report(f"Packed the weights of step {step}: use them with --model {sitting.out}")
        return step >= job.schedule.steps


def write_bundle(folder: Path, network: Network, recipe: Recipe, corpus: Corpus, data: PictureData) -> None:
    captions = [text for picture in (*data.train, *data.imagined, *data.text_only) for text in picture.captions]
    splits = {"train": data.train, "val": data.val, "text_only": data.text_only}
    files = {
        NETWORK: pack_network(network, _first_network(recipe, None)),
        CONCEPTS: data.concepts.to_bytes(),
        LEXICON: "\n".join([*data.lexicon, ""]).encode(),
        HEAD_TOKENS: json.dumps(head_tokens(corpus, captions, _vocabulary(recipe))).encode(),
        "recipe.toml": recipe.source.encode(),
        "photo_ids.json": json.dumps(
            {name: sorted({p.id for p in pictures}) for name, pictures in splits.items()}
        ).encode(),
    }
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    for name, content in (files | {MANIFEST: manifest_text(recipe.architecture, checksums).encode()}).items():
        write_atomic(folder / name, content)


def _unlabelled_tasks(recipe: Recipe, corpus: Corpus, sitting: Sitting) -> UnlabelledTasks | None:
    """The style loss needs the discriminator, which is trained first, and once."""
    if not (settings := recipe.unlabelled):
        return None
    likeness = None
    if settings.style_weight:
        torch.manual_seed(recipe.seed)
        discriminator = Discriminator(base_folder(settings.discriminator, sitting.report)).to(sitting.device)
        if train(discriminator_job(discriminator, corpus, settings, recipe.seed), sitting) < settings.schedule.steps:
            raise OutOfTime
        likeness = discriminator.likeness
    return UnlabelledTasks(corpus, _vocabulary(recipe), settings, likeness)


def _vocabulary(recipe: Recipe) -> Vocabulary:
    return Vocabulary(base_folder(recipe.architecture.generator))


def _first_network(recipe: Recipe, init: Path | None) -> Network:
    torch.manual_seed(recipe.seed)
    if init is None:
        return Network(recipe.architecture, base_folder(recipe.architecture.generator))
    bundle = Bundle.open(init)
    if bundle.architecture != recipe.architecture:
        raise UsageError(f"The weights in {init} have another architecture than the recipe. Use their recipe.toml.")
    return load_network(bundle)


def _load_stage1(network: Network, path: Path) -> None:
    tensors = load_tensors(path)
    try:
        network.load_state_dict({name: tensors[STAGE1_PREFIX + name] for name in network.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise UsageError(f"{path} was trained with another architecture than the recipe's.") from error


@contextlib.contextmanager
def _owning(out: Path) -> Iterator[None]:
    try:
        out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(out / ".lock", timeout=0):
            yield
    except filelock.Timeout as error:
        raise BusyError(f"Another run is training in {out}.") from error
    except OSError as error:
        raise OutputError(f"Can't write to {out}: {error.strerror}.") from error
