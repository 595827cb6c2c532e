"""A weights folder: its manifest of format version, base models, sizes and checksums. Imports no torch."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from engine.errors import ModelError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SHIPPED = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class BaseModel:
    """A pretrained model on the Hugging Face hub, at a pinned revision, or a local folder."""

    name: str
    revision: str


@dataclass(frozen=True)
class Architecture:
    """All that is needed to build the network before its weights are loaded."""

    encoder: BaseModel
    generator: BaseModel
    image_size: int = 224
    vector_size: int = 768
    prefix_length: int = 4
    projector_layers: int = 1
    concept_words: int = 10
    reads_examples: bool = True  # whether G attends to the examples' tokens, or has only their style vector
    latent_size: int = 0  # of ADS-Cap's VAE; 0 for none
    familiar_voices: int = 0  # how many of the corpus's largest styles lend to those that resemble them

    @classmethod
    def from_dict(cls, fields: dict) -> "Architecture":
        bases: dict = {role: BaseModel(**fields[role]) for role in ("encoder", "generator")}
        return cls(**fields | bases)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damaged(path: Path) -> ModelError:
    return ModelError(f"{path} is missing or damaged. Copy the weights again, or reinstall stylecap.")


def verified(path: Path, expected: str) -> Path:
    if not path.is_file() or checksum(path) != expected:
        raise damaged(path)
    return path


@dataclass(frozen=True)
class Bundle:
    folder: Path
    architecture: Architecture
    checksums: dict[str, str]

    @classmethod
    def open(cls, folder: Path | None = None) -> "Bundle":
        """Read the manifest of `folder`, or of the shipped weights. `file` checks the rest as it hands them out."""
        folder = folder or SHIPPED
        try:
            manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
            if manifest["format_version"] > FORMAT_VERSION:
                raise ModelError(
                    f"The weights in {folder} were made by a newer stylecap. Upgrade stylecap to use them."
                )
            return cls(folder, Architecture.from_dict(manifest["architecture"]), dict(manifest["checksums"]))
        except OSError as error:
            raise ModelError(
                f"{folder} is not a weights folder ({MANIFEST}: {error.strerror}). "
                "Give the --out folder of `stylecap train stage2`, or leave --model out."
            ) from error
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"{folder / MANIFEST} is damaged. Copy the weights again, or reinstall stylecap."
            ) from error

    @property
    def fingerprint(self) -> str:
        """Changes whenever the weights do."""
        identity = json.dumps([asdict(self.architecture), self.checksums], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:16]

    def file(self, name: str) -> Path:
        """The path of one of the bundle's files, once its checksum is known to match."""
        if name not in self.checksums:
            raise ModelError(f"The weights in {self.folder} lack {name}. Finish them with `stylecap train stage2`.")
        return verified(self.folder / name, self.checksums[name])


def manifest_text(architecture: Architecture, checksums: dict[str, str]) -> str:
    manifest = {"format_version": FORMAT_VERSION, "architecture": asdict(architecture), "checksums": checksums}
    return json.dumps(manifest, indent=2) + "\n"
