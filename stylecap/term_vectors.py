"""The text vectors of a user's vocabulary, kept beside the graphs: the text tower is too slow to ask every night."""

import contextlib
import hashlib
import io
import json
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from engine.atomic import write_atomic
from engine.folders import models_dir
from engine.model.bases import Report
from engine.model.bundle import BaseModel
from engine.model.concepts import CONCEPT_TEXT
from engine.model.encoder import TextEncoder
from engine.values import Runtime
from exporters.first_use import encoder_precision, ensure_text_encoder


def term_vectors(terms: Sequence[str], encoder: BaseModel, runtime: Runtime, report: Report) -> np.ndarray:
    identity = json.dumps([encoder.name, encoder.revision, encoder_precision(runtime)])
    path = models_dir() / f"terms-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.npz"
    known, texts = _read(path), [CONCEPT_TEXT.format(term.lower()) for term in terms]
    if missing := [text for text in texts if text not in known]:
        tower = TextEncoder(ensure_text_encoder(encoder, runtime, report), runtime)
        report(f"Learning {len(missing):,} of the vocabulary's {len(terms):,} names (first use only)...")
        known |= zip(missing, tower(missing).astype(np.float16), strict=True)
        buffer = io.BytesIO()
        np.savez(buffer, texts=list(known), vectors=np.stack(list(known.values())))
        with contextlib.suppress(OSError):  # only time is lost
            write_atomic(path, buffer.getvalue())
    return np.stack([known[text] for text in texts]).astype(np.float32)


def _read(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return dict(zip(map(str, stored["texts"]), stored["vectors"], strict=True))
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return {}
