"""SigLIP and G through float32 transformers and `generate`: python -m benchmarks.plain_torch PHOTO_LIST EXAMPLES

It has our batch size, beams, number of samples and limits on length, caches keys and values, and encodes the examples
once. It leaves out the witness, the mimic, our word rules, our bias towards the examples and our further rounds, which
only saves it time.
"""

import copy
import sys

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoImageProcessor, SiglipVisionModel, T5ForConditionalGeneration
from transformers.modeling_outputs import BaseModelOutput

from benchmarks.baseline import caption_all, paged_in
from benchmarks.stages import read_lines, stage
from engine.model.bases import base_folder
from engine.model.bundle import Bundle
from engine.model.concepts import ConceptTable, concept_prompt
from engine.model.describer import MOST_TOKENS, DescribeSettings
from engine.model.device import BATCH_SIZES
from engine.model.english import as_sentence, content_stems
from engine.model.packing import CONCEPTS, load_network
from engine.model.ranking import RestyleSettings
from engine.model.search import CHOICES
from engine.model.t5 import stack_weights
from engine.model.tokens import Vocabulary


def copy_stack(ours: nn.Module, theirs: nn.Module, stack: str) -> None:
    weights = {f"{stack}.{name}": tensor for name, tensor in theirs.state_dict().items()}
    ours_by_name = ours.state_dict()
    for name, tensor in stack_weights(weights, stack).items():
        tensor.copy_(ours_by_name[name])


def padded(rows: list[Tensor]) -> tuple[Tensor, Tensor]:
    mask = pad_sequence([torch.ones(len(row), dtype=torch.long) for row in rows], batch_first=True)
    return pad_sequence(rows, batch_first=True), mask


def states_of(encoder: nn.Module, rows: list[Tensor]) -> list[Tensor]:
    embedded, mask = padded(rows)
    states = encoder(inputs_embeds=embedded, attention_mask=mask).last_hidden_state
    return [padded_states[: len(row)] for padded_states, row in zip(states, rows, strict=True)]


class PlainTorch:
    def __init__(self, bundle: Bundle, examples: list[str]) -> None:
        siglip, t5 = base_folder(bundle.architecture.encoder), base_folder(bundle.architecture.generator)
        self.processor = AutoImageProcessor.from_pretrained(siglip)
        self.siglip = paged_in(SiglipVisionModel.from_pretrained(siglip, dtype=torch.float32))
        self.t5 = paged_in(T5ForConditionalGeneration.from_pretrained(t5, dtype=torch.float32))
        self.style_extractor = copy.deepcopy(self.t5.encoder)
        self.network = network = load_network(bundle).eval().requires_grad_(False)
        copy_stack(network.style_extractor, self.style_extractor, "encoder")
        copy_stack(network.content_extractor, self.t5.encoder, "encoder")
        copy_stack(network.generator, self.t5.decoder, "decoder")
        del network.style_extractor, network.content_extractor, network.generator, network.head

        self.vocabulary, self.concepts = Vocabulary(t5), ConceptTable.read(bundle.file(CONCEPTS))
        self.concept_words, self.settings = bundle.architecture.concept_words, RestyleSettings()
        states = states_of(self.style_extractor, self._embed(examples))
        self.style = network.push(network.style_vector(states), self.settings.scale)
        self.point = nn.functional.normalize(self._points(states).mean(0), dim=0)
        self.examples, self.longest = torch.cat(states) + network.example_mark, max(map(len, states))

    @torch.inference_mode()
    def __call__(self, photos: list[Image.Image]) -> list[str]:
        return self.restyle(self.describe(self.encode(photos)))

    @stage("encode")
    def encode(self, photos: list[Image.Image]) -> Tensor:
        return nn.functional.normalize(self.siglip(**self.processor(photos, return_tensors="pt")).pooler_output, dim=-1)

    @stage("describe")
    def describe(self, vectors: Tensor) -> list[str]:
        seen = (self.concepts.best(self.concepts.scores(vector), self.concept_words) for vector in vectors.numpy())
        prefixes, prompts = self.network.projector(vectors[:, None]), self._embed(list(map(concept_prompt, seen)))
        states = states_of(self.t5.encoder, [torch.cat(parts) for parts in zip(prefixes, prompts, strict=True)])
        memories = [content + self.network.plain_style for content in states]
        beams = DescribeSettings().beams
        texts = self._generate(memories, num_beams=beams, early_stopping=beams > 1, max_new_tokens=MOST_TOKENS)
        return list(map(as_sentence, texts))

    @stage("restyle")
    def restyle(self, plains: list[str]) -> list[str]:
        states, temperatures = states_of(self.t5.encoder, self._embed(plains)), self.settings.temperatures
        samples = len(temperatures)
        texts = self._generate(
            [torch.cat([content + self.style, self.examples]) for content in states],
            do_sample=True,
            num_return_sequences=samples,
            temperature=max(sum(temperatures) / samples, 0.01),
            top_k=CHOICES,
            max_new_tokens=int(1.3 * max(map(len, states))) + self.longest + 8,
        )
        likeness = self._points(states_of(self.style_extractor, self._embed(texts))) @ self.point
        kept = torch.tensor([_kept(plains[at // samples], text) for at, text in enumerate(texts)])
        best = (self.settings.likeness * likeness + self.settings.kept * kept).view(-1, samples).argmax(1)
        return [texts[photo * samples + sample] for photo, sample in enumerate(best.tolist())]

    def _embed(self, texts: list[str]) -> list[Tensor]:
        return [self.network.embed(self.vocabulary.encode(text, {})) for text in texts]

    def _points(self, states: list[Tensor]) -> Tensor:
        return self.network.style_points(torch.stack([sentence.mean(0) for sentence in states]))

    def _generate(self, memories: list[Tensor], **options: object) -> list[str]:
        memory, mask = padded(memories)
        rows = self.t5.generate(encoder_outputs=BaseModelOutput(memory), attention_mask=mask, **options)
        return [self.vocabulary.decode(row, {}) for row in rows.tolist()]


def _kept(plain: str, text: str) -> float:
    content = content_stems(plain)
    return len(content & content_stems(text)) / max(1, len(content))


def main(photo_list: str, examples: str) -> None:
    caption_all(read_lines(photo_list), BATCH_SIZES["cpu"], PlainTorch(Bundle.open(), read_lines(examples)))


if __name__ == "__main__":
    main(*sys.argv[1:])
