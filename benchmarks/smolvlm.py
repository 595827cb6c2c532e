"""The smallest VLM, given the examples in its prompt: python -m benchmarks.smolvlm PHOTO_LIST EXAMPLES"""

import sys

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.baseline import caption_all, paged_in
from benchmarks.prepare import smolvlm_folder
from benchmarks.stages import read_lines, stage

REQUEST = "Describe this photo in one sentence, in my writing style."
BATCH = 8
TILE = 512
MOST_TOKENS = 32  # the longest example has about half as many; with no limit it writes paragraphs


class SmolVlm:
    def __init__(self, examples: list[str]) -> None:
        folder = smolvlm_folder(download=False)
        self.processor = AutoProcessor.from_pretrained(folder, do_image_splitting=False, size={"longest_edge": TILE})
        self.model = paged_in(AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32))
        shown = "\n".join(["Examples of my writing style:", *examples, ""])
        content = [{"type": "text", "text": shown}, {"type": "image"}, {"type": "text", "text": REQUEST}]
        message = {"role": "user", "content": content}
        self.prompt = self.processor.apply_chat_template([message], add_generation_prompt=True)

    @torch.inference_mode()
    def __call__(self, photos: list[Image.Image]) -> list[str]:
        with stage("decode"):
            inputs = self.processor(
                text=[self.prompt] * len(photos), images=[[photo] for photo in photos], return_tensors="pt"
            )
        assert inputs.pixel_values.shape[1:] == (1, 3, TILE, TILE)
        with stage("generate"):
            tokens = self.model.generate(**inputs, do_sample=False, max_new_tokens=MOST_TOKENS)
        texts = self.processor.batch_decode(tokens[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        return [text.strip() for text in texts]


def main(photo_list: str, examples: str) -> None:
    captioner = SmolVlm(read_lines(examples))
    tower = captioner.model.model.vision_model
    tower.forward = stage("encode")(tower.forward)
    caption_all(read_lines(photo_list), BATCH, captioner)


if __name__ == "__main__":
    main(*sys.argv[1:])
