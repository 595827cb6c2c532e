"""Every suite by name."""

from collections.abc import Mapping
from importlib.util import find_spec

from engine.errors import ModelError
from training.evaluation.diversity import diversity
from training.evaluation.own import own
from training.evaluation.plain import coco, flickr, msvd, wild
from training.evaluation.review import review
from training.evaluation.styled import flickrstyle, senticap
from training.evaluation.unseen import unseen

SUITES = {
    suite.__name__: suite for suite in (coco, flickr, wild, msvd, senticap, flickrstyle, unseen, diversity, review, own)
}
PACKAGES = {"pycocoevalcap": "pycocoevalcap", "sklearn": "scikit-learn"}


def require_packages(packages: Mapping[str, str] = PACKAGES, job: str = "Scoring") -> None:
    """Fail before minutes of captioning, not after them."""
    if missing := [package for module, package in packages.items() if find_spec(module) is None]:
        raise ModelError(f"{job} needs the `eval` extra. Get it with: pip install {' '.join(missing)}")
