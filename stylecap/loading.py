"""Get a captioner ready: download and export on first use, then load. Importing this module imports no torch."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import ModelError
from engine.model.bases import Report, base_folder, optional_base, silent
from engine.model.bundle import Bundle
from engine.model.describer_names import SMOLVLM, DescriberName
from engine.model.device import resolve_device
from engine.model.graphs import Graphs, why_on_cpu
from engine.model.tuned.adapter import Adapter
from engine.values import Runtime

if TYPE_CHECKING:
    from engine.model.captioner import Captioner
    from engine.model.vlm_captioner import Ask, VlmCaptioner


def load_captioner(
    model: Path | None,
    runtime: Runtime,
    report: Report = silent,
    pictures: bool = True,
    vocabulary: Sequence[str] = (),
    describer: DescriberName = DescriberName.builtin,
) -> Captioner:
    """`model` is a weights folder, or None for the shipped one.

    With `pictures` false, the image encoder is neither downloaded nor exported, and `encode` must not be called.
    """
    bundle, graphs = fetch_models(model, runtime, report, pictures, describer)
    if reason := why_on_cpu(runtime):
        report(reason)
    from engine.model.captioner import Captioner
    from stylecap.term_vectors import term_vectors

    vectors = term_vectors(vocabulary, bundle.architecture.encoder, runtime, report) if vocabulary else None
    captioner = Captioner(bundle, graphs, runtime, report, pictures, describer.witness(bundle, runtime.fast))
    if vectors is not None:
        captioner.describer.look_for(vocabulary, vectors)
    return captioner


def load_smolvlm_captioner(
    model: Path | None, runtime: Runtime, report: Report = silent, vocabulary: Sequence[str] = ()
) -> VlmCaptioner:
    """SmolVLM is downloaded now, and read when the first picture needs it."""
    device = resolve_device(runtime)
    folder = fetch_smolvlm(report)
    from engine.model.vlm_captioner import VlmCaptioner

    captioner = load_captioner(model, runtime, report, vocabulary=vocabulary, describer=DescriberName.smolvlm)
    return VlmCaptioner(captioner, partial(_read_smolvlm, folder, device))


def fetch_tuned(model: Path | None, report: Report = silent) -> None:
    """Captioning would go on without the witness's base, and fetch the mimic's only when a style first needs it."""
    for adapter in Adapter.all_in(Bundle.open(model).folder):
        base_folder(adapter.base, report)


def fetch_smolvlm(report: Report = silent) -> Path:
    try:
        return base_folder(SMOLVLM, report)
    except ModelError as error:
        raise ModelError(str(error).replace("--download", "--download --describer smolvlm")) from error


def _read_smolvlm(folder: Path, device: str) -> Ask:
    from engine.model.smolvlm import SmolVLM

    return SmolVLM(folder, device)


def fetch_models(
    model: Path | None,
    runtime: Runtime,
    report: Report = silent,
    pictures: bool = True,
    describer: DescriberName = DescriberName.builtin,
) -> tuple[Bundle, Graphs]:
    """Do all that needs the network, or takes long the first time, but for the mimic."""
    from exporters.first_use import captioning_graphs, ensure, eye_file

    bundle = Bundle.open(model)
    resolve_device(runtime)  # refuse an unusable device before any download
    base_folder(bundle.architecture.generator, report)
    image, projector = captioning_graphs(bundle, runtime)
    ensure([image, projector] if pictures else [projector], runtime, report)
    witness = describer.witness(bundle, runtime.fast) if pictures else None
    if not (witness and optional_base(witness.base, report, "more captions have a wrong detail")):
        return bundle, Graphs(image.path, projector.path)
    eye = eye_file(witness.base, runtime)
    ensure([eye], runtime, report)
    return bundle, Graphs(image.path, projector.path, eye.path)
