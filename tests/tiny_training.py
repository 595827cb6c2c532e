"""A recipe, a corpus and photos small enough to train on in seconds."""

import json
import re
import shutil
from pathlib import Path

import torch
from PIL import Image
from transformers import T5Config, T5ForConditionalGeneration

from engine.model.bases import base_folder
from tests.tiny_siglip import IMAGE_SIZE, VECTOR_SIZE, make_tiny_siglip
from training.recipe import load_recipe

COLOURS = {"red": (220, 20, 20), "green": (20, 200, 20), "blue": (20, 20, 220)}
THINGS = ["dog", "cat", "boat", "house", "tree", "car", "bird", "chair", "cup", "hat", "book", "fish"]
ENDINGS = {"glad": "How nice!", "sad": "What a pity.", "unsure": "What a nice pity!"}


def real_t5() -> Path:
    return base_folder(load_recipe("default").architecture.generator)


def make_tiny_t5(folder: Path, feed_forward: str = "gated-gelu") -> T5ForConditionalGeneration:
    """Random weights, with the real tokenizer."""
    torch.manual_seed(0)
    config = T5Config(
        d_model=64,
        d_kv=16,
        d_ff=64,
        num_layers=2,
        num_heads=2,
        feed_forward_proj=feed_forward,
        decoder_start_token_id=0,
    )
    model = T5ForConditionalGeneration(config).eval()
    model.save_pretrained(folder)
    shutil.copy(real_t5() / "tokenizer.json", folder)
    return model


def make_recipe(folder: Path) -> Path:
    make_tiny_t5(folder / "t5")
    make_tiny_siglip(folder / "siglip")
    settings = {
        "encoder": f'{{ name = {json.dumps(str(folder / "siglip"))}, revision = "local" }}',
        "generator": f'{{ name = {json.dumps(str(folder / "t5"))}, revision = "local" }}',
        "image_size": IMAGE_SIZE,
        "vector_size": VECTOR_SIZE,
        "concept_words": 2,
        "imagined": 0.1,
        "text_rows": 1,
        "picture_rows": 2,
        "style_layers": 1,
        "steps": 60,
        "warmup_steps": 2,
        "decay_steps": 20,
        "learning_rate": 0.05,
        "new_layers_rate": 0.003,
        "validate_every": 20,
    }
    text = load_recipe("default").source.replace("[stage2]\n", "[stage2]\nobject_words_weight = 0.1\n")
    for key, value in settings.items():
        text = re.sub(rf"(?m)^{key} = .*$", lambda _, line=f"{key} = {value}": line, text)
    (folder / "tiny.toml").write_text(text)
    return folder / "tiny.toml"


def write_rows(path: Path, rows) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def make_corpus(folder: Path) -> Path:
    folder.mkdir()
    plain = [{"text": f"A {colour} {thing}.", "concepts": [colour, thing]} for colour in COLOURS for thing in THINGS]
    write_rows(folder / "plain.jsonl", plain)
    write_rows(
        folder / "styles.jsonl",
        (
            {"name": name, "split": "val" if name == "unsure" else "train", "sentences": [end]}
            for name, end in ENDINGS.items()
        ),
    )
    write_rows(
        folder / "rewrites.jsonl",
        (
            {"style": name, "plain": p["text"], "text": f"{p['text']} {end}"}
            for name, end in ENDINGS.items()
            for p in plain
        ),
    )
    return folder


def make_photos(folder: Path) -> Path:
    folder.mkdir()
    for colour, rgb in COLOURS.items():
        for shade in range(7):
            Image.new("RGB", (40, 40), tuple(value + 4 * shade for value in rgb)).save(folder / f"{colour}{shade}.png")
            (folder / f"{colour}{shade}.txt").write_text(f"A {colour} square.\n")
    return folder
