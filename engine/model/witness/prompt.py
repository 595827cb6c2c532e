"""The tokens that the witness reads and writes, in SmolVLM's chat format."""

from collections.abc import Sequence

from engine.model.tuned.llama import PICTURE
from engine.model.tuned.pieces import Pieces

TAGS = 6
MOST_TAG_TOKENS = 22
MOST_QUESTION = 64


class Prompt:
    def __init__(self, pieces: Pieces) -> None:
        self._encode, special = pieces.encode, pieces.special
        self._edge = special("<fake_token_around_image>")
        self.opening = [special("<|im_start|>"), *self._encode("User:"), self._edge, special("<global-img>")]
        self._turn = [special("<end_of_utterance>"), *self._encode("\nAssistant")]
        [self.cue], [self.end] = self._encode(":"), self._encode(".")

    def question(self, picture_tokens: int, concepts: Sequence[str]) -> list[int]:
        """The cue follows it. SigLIP knows far more names than SmolVLM does, so its concepts come along as tags."""
        tags = self._encode("Tags: " + ", ".join(concepts[:TAGS]))[:MOST_TAG_TOKENS]
        return [*[PICTURE] * picture_tokens, self._edge, *tags, *self._turn]

    def answer(self, caption: str) -> list[int]:
        return [*self._encode(" " + caption.rstrip(".")), self.end]
