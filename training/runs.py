"""A training run in its output folder: set up a stage, train it, and pack what captioning needs."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import filelock
import numpy as np
import torch

from engine.atomic import write_atomic
from engine.errors import BusyError, OutputError, UsageError
from engine.model.bases import base_folder
from engine.model.bundle import MANIFEST, SHIPPED, BaseModel, Bundle
from engine.model.concepts import ConceptTable
from engine.model.network import Network
from engine.model.packing import ADAPTED, CONCEPTS, NETWORK, load_network
from engine.model.tokens import Vocabulary
from engine.model.tuned.adapter import Adapter, Role
from engine.model.tuned.changes import Changes
from training import team
from training.adapt import adapt_job, own_precedents, own_rewrites
from training.adapters import Adapters
from training.checkpoint import load_tensors
from training.discriminator import Discriminator, discriminator_job
from training.loop import Job, Sitting, train
from training.mimic.coaching import coaching_job
from training.mimic.grades import load_sheets
from training.mimic.lessons import Lessons
from training.mimic.recipe import CoachingRecipe, MimicRecipe
from training.mimic.tuning import mimic_job
from training.photo_sets import PhotoSources
from training.picture_data import gather
from training.recipe import Recipe
from training.stage1 import stage1_job
from training.stage2 import stage2_job
from training.text_corpus import Corpus, load_corpus
from training.unlabelled_tasks import UnlabelledTasks
from training.vector_store import OutOfTime, VectorStore
from training.weights_folder import write_adapted, write_trained
from training.witness.recipe import WitnessRecipe
from training.witness.scenes import gather_scenes
from training.witness.tuning import witness_job
from training.word_lists import phrase_book

STAGE1_PREFIX = "model/"

Data = TypeVar("Data")


def run_stage1(recipe: Recipe, corpus: Corpus, sitting: Sitting, init: Path | None = None) -> bool:
    """Returns whether the stage is complete."""
    with _owning(sitting):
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
    with _owning(sitting):
        network = _first_network(recipe, init)
        if stage1.exists():
            _load_stage1(network, stage1)
        try:
            data = _in_time(lambda: gather(sources, corpus, recipe.pictures, VectorStore(recipe.architecture, sitting)))
            unlabelled = _unlabelled_tasks(recipe, corpus, sitting)
        except OutOfTime:
            return False
        job = stage2_job(network.to(sitting.device), _vocabulary(recipe), corpus, data, recipe, unlabelled)
        step = train(job, sitting)
        if not team.rank():
            write_trained(sitting.out, network, recipe, corpus, data)
        sitting.report(f"Packed the weights of step {step}: use them with --model {sitting.out}")
        if Adapter.find(sitting.out, "witness"):
            sitting.report("The folder's witness will describe, not these weights, unless you delete witness.json.")
        return step >= job.schedule.steps


def run_adapt(recipe: Recipe, corpus: Corpus, sentences: Sequence[str], sitting: Sitting, init: Path | None) -> bool:
    """Returns whether it is complete. Of the recipe's architecture, only what the weights may gain counts."""
    if not recipe.adapt:
        raise UsageError("The recipe has no [adapt] section. Copy the default recipe's.")
    start = _starting_weights(init, recipe)
    base = base_folder(start.architecture.generator, sitting.report)
    torch.manual_seed(recipe.seed)
    network, vocabulary = load_network(start), Vocabulary(base)
    things = ConceptTable.read(start.file(CONCEPTS)).things
    rewrites = own_rewrites(sentences, corpus, network, vocabulary, things, recipe.seed)
    sitting.report(f"{len(rewrites):,} of {len(sentences):,} sentences describe something, and will be learnt.")
    with _owning(sitting):
        _claim(sitting.out, [start.fingerprint, *sentences])
        job = adapt_job(network.to(sitting.device), vocabulary, rewrites, corpus, recipe, recipe.adapt)
        step = train(job, sitting)
        if not team.rank():
            write_adapted(
                sitting.out,
                network,
                start,
                recipe,
                sentences,
                phrase_book(corpus, recipe.text.hardest, vocabulary, rewrites),
                own_precedents(network, vocabulary, rewrites, corpus),
            )
        sitting.report(f"Packed the weights of step {step}: use them with --model {sitting.out} and your --style.")
        return step >= job.schedule.steps


def run_mimic(recipe: MimicRecipe, corpus: Corpus, sitting: Sitting, weights: Path | None) -> bool:
    """Returns whether it is complete. Unless the folder has weights of its own, it gets a copy of `weights`."""
    start, base = Bundle.open(weights), base_folder(recipe.base, sitting.report)
    lessons = Lessons(corpus, recipe.mix, recipe.targets)
    with _owning(sitting):
        return _tune("mimic", *mimic_job(base, lessons, recipe, sitting.device), recipe.base, start, sitting)


def run_coaching(recipe: CoachingRecipe, text: Path, sitting: Sitting, weights: Path | None) -> bool:
    """As `run_mimic`, going on from the mimic of `weights`, with the corpus in the folder `text`."""
    start, corpus = Bundle.open(weights), load_corpus(text)
    if not (mimic := Adapter.find(start.folder, "mimic")):
        raise UsageError(f"{start.folder} has no mimic to coach. Make one with: stylecap train mimic")
    if sitting.out.resolve() == start.folder.resolve():
        raise UsageError("Coaching compares with the mimic that it starts from, so --out must be another folder.")
    sheets, lessons = load_sheets(text, corpus), Lessons(corpus, recipe.mix, recipe.targets)
    base = base_folder(mimic.base, sitting.report)
    with _owning(sitting):
        job, adapters = coaching_job(base, Changes.of(mimic), sheets, lessons, recipe, sitting.device)

        def finish() -> np.ndarray:
            adapters.ease(recipe.kept)
            return adapters.packed_critic()

        return _tune("mimic", job, adapters, mimic.base, start, sitting, finish)


def run_witness(
    recipe: WitnessRecipe, corpus: Corpus, sources: PhotoSources, sitting: Sitting, weights: Path | None
) -> bool:
    """As `run_mimic`. The tags come from the concepts of the weights that it will be used with."""
    start = Bundle.open(sitting.out if (sitting.out / MANIFEST).exists() else weights)
    base = base_folder(recipe.base, sitting.report)
    with _owning(sitting):
        try:
            scenes = _in_time(lambda: gather_scenes(sources, corpus, recipe, start, sitting))
        except OutOfTime:
            return False
        return _tune("witness", *witness_job(base, *scenes, recipe, sitting.device), recipe.base, start, sitting)


def _tune(
    role: Role,
    job: Job,
    adapters: Adapters,
    base: BaseModel,
    start: Bundle,
    sitting: Sitting,
    finish: Callable[[], np.ndarray | None] = lambda: None,
) -> bool:
    """`finish` is the last work of a complete run, and returns its critic."""
    step = train(job, sitting)
    if not team.rank():
        if not (sitting.out / MANIFEST).exists():
            for adapter in Adapter.all_in(start.folder):
                adapter.copy_to(sitting.out)
            for path in [*map(start.file, start.checksums), start.folder / MANIFEST]:
                write_atomic(sitting.out / path.name, path.read_bytes())
        adapters.pack(sitting.out, role, base, finish() if step >= job.schedule.steps else None)
    sitting.report(f"Packed the {role} of step {step}: use it with --model {sitting.out}")
    return step >= job.schedule.steps


def _in_time(gathering: Callable[[], Data]) -> Data:
    """If any process runs out of time, all do."""
    data = None
    with team.leader_first(), contextlib.suppress(OutOfTime):
        data = gathering()
    if team.anyone(data is None) or data is None:
        raise OutOfTime
    return data


def _starting_weights(folder: Path | None, recipe: Recipe) -> Bundle:
    """The weights to go on from. If they have no VAE or no familiar voices, they gain the recipe's."""
    bundle = Bundle.open(folder)
    if ADAPTED + NETWORK in bundle.checksums:
        raise UsageError(f"Training can't go on from {folder}, which is adapted. Give the weights it was made from.")
    size = bundle.architecture.latent_size or recipe.architecture.latent_size
    voices = bundle.architecture.familiar_voices or recipe.architecture.familiar_voices
    return replace(bundle, architecture=replace(bundle.architecture, latent_size=size, familiar_voices=voices))


def _claim(out: Path, sources: Sequence[str]) -> None:
    """An adaptation may write only to a new folder, or to its own."""
    mark, digest = out / "adapt.sha256", hashlib.sha256("\n".join(sources).encode()).hexdigest().encode()
    if mark.read_bytes() != digest if mark.exists() else any(out.glob("*.safetensors")):
        raise UsageError(f"{out} holds other weights, or a run on other sentences. Choose a new --out.")
    if not team.rank():
        write_atomic(mark, digest)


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
    bundle = _starting_weights(init, recipe)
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
def _owning(sitting: Sitting) -> Iterator[None]:
    out = sitting.out
    try:
        out.mkdir(parents=True, exist_ok=True)
        with team.joined(sitting.device), filelock.FileLock(out / f".lock{team.rank() or ''}", timeout=0):
            yield
    except filelock.Timeout as error:
        raise BusyError(f"Another run is training in {out}.") from error
    except OSError as error:
        raise OutputError(f"Can't write to {out}: {error.strerror}.") from error
