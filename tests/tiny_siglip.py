"""A SigLIP with random weights, small enough to export in a test: 32-pixel pictures and 32-number vectors."""

import string
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast, SiglipConfig, SiglipModel

from engine.model.bundle import BaseModel

IMAGE_SIZE = 32
VECTOR_SIZE = 32


def make_tiny_siglip(folder: Path) -> BaseModel:
    """Save the model and a letter-by-letter tokenizer in `folder`."""
    tokens = ["<pad>", "</s>", "<unk>", "▁", *string.ascii_lowercase, *string.digits]
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, [], unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 1)])
    special = {"eos_token": "</s>", "pad_token": "</s>", "unk_token": "<unk>"}
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=64, **special).save_pretrained(folder)

    tower = {"hidden_size": VECTOR_SIZE, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = SiglipConfig(
        text_config=tower | {"vocab_size": len(tokens), "bos_token_id": None, "eos_token_id": 1},
        vision_config=tower | {"image_size": IMAGE_SIZE, "patch_size": 8},
    )
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = SiglipModel(config)
        for parameter in model.parameters():
            if parameter.dim() == 1:  # biases and norms start as 0 and 1, which would hide a graph that mixes them up
                parameter += torch.randn_like(parameter) * 0.1
    model.save_pretrained(folder)
    return BaseModel(str(folder), "local")
