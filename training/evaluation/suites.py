"""Every suite by name."""

from importlib.util import find_spec

from engine.errors import ModelError
from training.evaluation.plain import coco, flickr, msvd, wild
from training.evaluation.styled import flickrstyle, senticap
from training.evaluation.unseen import unseen

SUITES = {suite.__name__: suite for suite in (coco, flickr, wild, msvd, senticap, flickrstyle, unseen)}
PACKAGES = {"pycocoevalcap": "pycocoevalcap", "sklearn": "scikit-learn"}


def require_packages() -> None:
    """Fail before minutes of captioning, not after them."""
    if missing := [package for module, package in PACKAGES.items() if find_spec(module) is None]:
        raise ModelError(f"Scoring needs the `eval` extra. Get it with: pip install {' '.join(missing)}")
