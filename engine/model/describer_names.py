"""What can make the plain caption. Importing this imports no torch."""

from enum import StrEnum

from engine.model.bundle import Architecture, BaseModel

SMOLVLM = BaseModel("HuggingFaceTB/SmolVLM-256M-Instruct", "d039ab0d4b9311b617e8ffec1d06c8464364aeb3")
SMOLVLM_TILE = 512


class DescriberName(StrEnum):
    builtin = "builtin"
    smolvlm = "smolvlm"

    def image_size(self, architecture: Architecture) -> int:
        """The side of the square that pictures are decoded to."""
        return SMOLVLM_TILE if self is DescriberName.smolvlm else architecture.image_size
