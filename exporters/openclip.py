"""Any open_clip encoder as ONNX graphs, traced from the library's own model. They stay in float."""

import importlib
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import onnx
import torch
from PIL import Image
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import Tensor, nn

from engine.errors import ModelError
from engine.model.bases import OPEN_CLIP
from engine.model.bundle import BaseModel
from engine.model.encoder import TOKENIZER_KEY, ImageEncoder, TextEncoder
from engine.values import Runtime
from exporters.builder import OPSET
from exporters.parity import SENTENCES, lowest_cosine, made_up_frames

UNTRAINED = "random"  # a revision for trying the path out where no weights can be had


class ImageTower(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.visual, settings = model.visual, model.visual.preprocess_cfg
        self.mean, self.spread = (nn.Parameter(torch.tensor(settings[key])[:, None, None]) for key in ("mean", "std"))

    def forward(self, frames: Tensor) -> Tensor:
        pixels = (frames.permute(0, 3, 1, 2).float() / 255 - self.mean) / self.spread
        return nn.functional.normalize(self.visual(pixels), dim=-1)


class TextTower(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model.encode_text(tokens, normalize=True)


def write_tower(part: str, encoder: BaseModel, draft: Path, runtime: Runtime) -> float:
    """Returns the graph's lowest cosine to open_clip's own results, which come by its preprocessing and tokenizer."""
    library, name = _library(), encoder.name.removeprefix(OPEN_CLIP)
    torch.manual_seed(0)
    try:
        pretrained = None if encoder.revision == UNTRAINED else encoder.revision
        model, _, preprocess = library.create_model_and_transforms(name, pretrained=pretrained)
        tokenizer = library.get_tokenizer(name) if part == "text" else None
    except Exception as error:  # open_clip's own errors, the hub's, and PyTorch's
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(f"open_clip can't load {name} with the weights '{encoder.revision}' ({cause}).") from error
    model.eval().requires_grad_(False)

    if tokenizer is None:
        frames = made_up_frames(np.atleast_1d(model.visual.preprocess_cfg["size"])[0])
        onnx.save(_traced(ImageTower(model), "frames", torch.from_numpy(frames)), draft)
        expected = model.encode_image(torch.stack([preprocess(Image.fromarray(frame)) for frame in frames]))
        return lowest_cosine(ImageEncoder(draft, runtime)(frames), expected.numpy())
    tokens = tokenizer([sentence.lower() for sentence in SENTENCES])
    graph = _traced(TextTower(model), "tokens", tokens[:2])
    graph.metadata_props.add(key=TOKENIZER_KEY, value=_portable(tokenizer).to_str())
    onnx.save(graph, draft)
    return lowest_cosine(TextEncoder(draft, runtime)(SENTENCES), model.encode_text(tokens).numpy())


def _library() -> ModuleType:
    try:
        return importlib.import_module("open_clip")
    except (ImportError, RuntimeError) as error:  # a torchvision that was built for another torch raises the second
        raise ModelError(
            f"This encoder needs open_clip, which does not load ({error}). Run `pip install 'stylecap[openclip]'`; "
            "docs/papers.md lists versions that work together."
        ) from error


def _traced(tower: nn.Module, name: str, example: Tensor) -> onnx.ModelProto:
    torch.backends.mha.set_fastpath_enabled(False)  # ONNX lacks its fused operator
    program = torch.onnx.export(
        tower.eval(),
        (example,),
        input_names=[name],
        output_names=["vectors"],
        dynamic_shapes=({0: torch.export.Dim.AUTO},),
        opset_version=OPSET,
        verbose=False,
    )
    assert program is not None
    if sum(value.const_value.nbytes for value in program.model.graph.initializers.values() if value.const_value) >= 2e9:
        raise ModelError("This encoder is over 2 GB, which one ONNX file can't hold. Choose a smaller one.")
    return program.model_proto


def _portable(theirs: Any) -> Tokenizer:
    """open_clip's tokenizer as a `tokenizers` one, so that the graph runs without open_clip."""
    if hasattr(theirs, "bpe_ranks"):
        merges = sorted(theirs.bpe_ranks, key=theirs.bpe_ranks.get)
        tokenizer = Tokenizer(models.BPE(theirs.encoder, merges, end_of_word_suffix="</w>"))
        words = pre_tokenizers.Split(Regex(theirs.pat.pattern), "removed", invert=True)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, pre_tokenizers.ByteLevel(False, use_regex=False)])
        ends = [("start", theirs.sot_token_id), ("end", theirs.eot_token_id)]
        tokenizer.post_processor = processors.TemplateProcessing(single="start $A end", special_tokens=ends)
        pad = 0
    else:
        tokenizer, pad = Tokenizer.from_str(theirs.tokenizer.backend_tokenizer.to_str()), theirs.tokenizer.pad_token_id
    if theirs.clean_fn("a.") == "a":
        steps = [normalizers.Replace(Regex(r"[!-/:-@\[-`{-~]"), ""), *filter(None, [tokenizer.normalizer])]
        tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.enable_padding(length=theirs.context_length, pad_id=pad)
    tokenizer.enable_truncation(theirs.context_length)
    return tokenizer
