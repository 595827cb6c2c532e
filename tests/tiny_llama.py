"""Language models small enough to tune in seconds."""

import json
import re
import shutil

import torch
from transformers import Idefics3Config, Idefics3ForConditionalGeneration, LlamaConfig, LlamaForCausalLM

from engine.model.bases import base_folder
from engine.model.describer_names import SMOLVLM
from training.mimic.recipe import COACHING, DEFAULT, load_mimic_recipe
from training.witness.recipe import DEFAULT as WITNESS_RECIPE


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
    return _shrunk_recipe(DEFAULT, folder / "llama", targets=2, steps=20, validate_every=10)


def make_coaching_recipe(folder):
    return _shrunk_recipe(COACHING, folder / "coaching", targets=2, steps=20, validate_every=10)


def _shrunk_recipe(recipe, base, **settings):
    settings |= {
        "base": f'{{ name = {json.dumps(str(base))}, revision = "local" }}',
        "rows": 1,
        "warmup_steps": 1,
        "decay_steps": 5,
        "new_layers_rate": 0.01,
    }
    text = recipe.read_text(encoding="utf-8")
    for name, value in settings.items():
        text = re.sub(rf"(?m)^{name} = .*", lambda _, line=f"{name} = {value}": line, text)
    base.with_suffix(".toml").write_text(text, encoding="utf-8")
    return base.with_suffix(".toml")


def make_witness_recipe(folder):
    """With a random SmolVLM."""
    torch.manual_seed(0)
    text = {"model_type": "llama", "vocab_size": 49280, "num_key_value_heads": 2, "initializer_range": 0.2}
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
    vision = sizes | {"image_size": 512, "patch_size": 16}
    config = Idefics3Config(text_config=text | sizes, vision_config=vision, scale_factor=4, pad_token_id=2)
    Idefics3ForConditionalGeneration(config).save_pretrained(folder / "vlm")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(base_folder(SMOLVLM) / name, folder / "vlm")
    return _shrunk_recipe(WITNESS_RECIPE, folder / "vlm", steps=60, validate_every=30)
