"""What can make the plain caption. Importing this imports no torch."""

from enum import StrEnum

from engine.model.bundle import BaseModel, Bundle
from engine.model.tuned.adapter import Adapter

SMOLVLM = BaseModel("HuggingFaceTB/SmolVLM-256M-Instruct", "d039ab0d4b9311b617e8ffec1d06c8464364aeb3")
SMOLVLM_TILE = 512
EYE_SIZE = 384  # of the witness. A whole tile costs twice as much, and at 320 it starts to see things.


class DescriberName(StrEnum):
    builtin = "builtin"
    smolvlm = "smolvlm"

    def witness(self, bundle: Bundle, fast: bool) -> Adapter | None:
        """None where G or the untuned SmolVLM describes."""
        return None if fast or self is DescriberName.smolvlm else Adapter.find(bundle.folder, "witness")

    def image_size(self, bundle: Bundle, fast: bool) -> int:
        """The side of the square that pictures are decoded to."""
        if self is DescriberName.smolvlm:
            return SMOLVLM_TILE
        return EYE_SIZE if self.witness(bundle, fast) else bundle.architecture.image_size
