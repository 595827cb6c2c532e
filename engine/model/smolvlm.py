"""SmolVLM's first sentence about one picture."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers import Idefics3ForConditionalGeneration
from transformers.utils import logging

from engine.errors import ModelError
from engine.model.vlm_wording import Answer, has_ended

# What the model's own processor makes of one unsplit picture; that class needs torchvision.
PICTURE = "<fake_token_around_image><global-img>" + "<image>" * 64 + "<fake_token_around_image>"
QUESTION = "Write a short caption for this photo."
OPENING = " A photo of"  # said for it, so that its own words start at the subject
PROMPT = f"<|im_start|>User:{PICTURE}{QUESTION}<end_of_utterance>\nAssistant:{OPENING}"
MOST_TOKENS = 36


class SmolVLM:
    """Greedy, and one picture at a time, so that an answer depends on nothing else in the run."""

    def __init__(self, folder: Path, device: str) -> None:
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            with _quietly():
                network = Idefics3ForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
        except Exception as error:  # safetensors and tokenizers have no common error of their own
            cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
            raise ModelError(
                f"SmolVLM in {folder} is damaged ({cause}). Delete it, and it will be downloaded again."
            ) from error
        self._network: Any = network.eval()
        self._network.to(device)
        self._prompt = torch.tensor([self._tokenizer.encode(PROMPT, add_special_tokens=False).ids], device=device)
        self._end = self._tokenizer.token_to_id("<end_of_utterance>")

    @torch.inference_mode()
    def __call__(self, frame: np.ndarray) -> Answer:
        """`frame` is uint8 RGB (512, 512, 3)."""
        pixels = torch.tensor(frame, device=self._prompt.device).permute(2, 0, 1)[None, None] / 127.5 - 1
        with _quietly():
            output = self._network.generate(
                input_ids=self._prompt,
                attention_mask=torch.ones_like(self._prompt),
                pixel_values=pixels,
                do_sample=False,
                max_new_tokens=MOST_TOKENS,
                stopping_criteria=[self._has_ended],
                output_logits=True,
                return_dict_in_generate=True,
            )
        likelihood = torch.cat(output.logits).log_softmax(-1).amax(-1).mean()
        stop = "\n" if output.sequences[0, -1] == self._end else ""
        return Answer(self._said(output.sequences) + stop, float(likelihood))

    def _said(self, tokens: Tensor) -> str:
        return self._tokenizer.decode(tokens[0, self._prompt.shape[1] :].tolist())

    def _has_ended(self, tokens: Tensor, *_: object, **__: object) -> Tensor:
        return torch.tensor([has_ended(self._said(tokens))], device=tokens.device)


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the library's progress bar and advice, which would break `-q`."""
    verbosity, had_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bar:
            logging.enable_progress_bar()
