"""A language model small enough to tune in seconds."""

import json
import re
import shutil

import torch
from transformers import LlamaConfig, LlamaForCausalLM

from engine.model.bases import base_folder
from training.mimic.recipe import DEFAULT, load_mimic_recipe


def real_llama():
    return base_folder(load_mimic_recipe().base)


def make_tiny_llama(folder):
    """Random weights, with the real tokenizer."""
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=49152,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.2,
        tie_word_embeddings=True,
    )
    model = LlamaForCausalLM(config).eval().requires_grad_(False)
    for name, gains in model.named_parameters():
        if "norm" in name:
            gains.uniform_(0.5, 1.5)
    model.save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(real_llama() / name, folder)
    return model


def make_mimic_recipe(folder):
    make_tiny_llama(folder / "llama")
    settings = {
        "base": f'{{ name = {json.dumps(str(folder / "llama"))}, revision = "local" }}',
        "rows": 1,
        "targets": 2,
        "steps": 20,
        "warmup_steps": 1,
        "decay_steps": 5,
        "new_layers_rate": 0.01,
        "validate_every": 10,
    }
    text = DEFAULT.read_text(encoding="utf-8")
    for name, value in settings.items():
        text = re.sub(rf"(?m)^{name} = .*", lambda _, line=f"{name} = {value}": line, text)
    (folder / "mimic.toml").write_text(text, encoding="utf-8")
    return folder / "mimic.toml"
