"""The papers' losses that the default recipe leaves off."""

import dataclasses
import random
import re

import numpy as np
import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from engine.model.bases import base_folder
from engine.model.network import Network
from engine.model.tokens import Vocabulary
from tests.tiny_training import COLOURS, ENDINGS, THINGS, make_corpus, make_recipe, real_t5, write_rows
from training.groups import Group, Sample
from training.loop import Sitting
from training.losses import object_words_loss, run, sample_losses
from training.neighbours import documents, draw
from training.recipe import load_recipe
from training.runs import run_stage1
from training.text_corpus import load_corpus
from training.unlabelled_tasks import style_loss

UNLABELLED = """
[unlabelled]
pairs = 4
denoising_weight = 0.33
back_translation_weight = 0.33
style_weight = 0.33
discriminator = {{ name = '{bert}', revision = "local" }}

[unlabelled.schedule]
steps = 60
warmup_steps = 2
decay_steps = 10
learning_rate = 0.01
new_layers_rate = 0.01
validate_every = 20
"""


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    words = re.findall(r"\w+", " ".join(["a", *COLOURS, *THINGS, *ENDINGS.values()]).lower())
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder / "bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(tokens), initializer_range=0.2, **sizes)).save_pretrained(folder / "bert")
    path = make_recipe(folder)
    path.write_text(path.read_text() + UNLABELLED.format(bert=folder / "bert"))
    return load_recipe(str(path))


@pytest.fixture
def network(recipe):
    torch.manual_seed(0)
    return Network(recipe.architecture, base_folder(recipe.architecture.generator))


def test_pairs_are_neighbours_from_different_documents(tmp_path):
    folder = make_corpus(tmp_path / "corpus")
    write_rows(folder / "documents.jsonl", [{"sentences": ["One.", "Two."]}, {"sentences": ["Alone."]}])
    texts = documents(load_corpus(folder), "train")
    pairs = [dataclasses.astuple(pair) for pair in draw(texts, 9, random.Random(0))]
    assert len(pairs) == 2
    assert ("One.", "Two.") in pairs
    (folder / "documents.jsonl").unlink()
    texts = documents(load_corpus(folder), "train")
    assert len(texts) == 3
    assert not any(ENDINGS["unsure"] in sentence for text in texts for sentence in text)


def test_stage1_learns_from_unlabelled_text_alone(recipe, tmp_path):
    schedule = dataclasses.replace(recipe.stage1.schedule, steps=12, decay_steps=2, validate_every=4)
    recipe = dataclasses.replace(recipe, stage1=dataclasses.replace(recipe.stage1, text_rows=0, schedule=schedule))
    said = []
    sitting = Sitting(tmp_path / "run", None, torch.device("cpu"), said.append)
    assert run_stage1(recipe, load_corpus(make_corpus(tmp_path / "corpus")), sitting)
    for name, share in [(r"\d: contrastive", 0.6), ("denoising", 0.95), ("back-translation", 0.95)]:
        values = [float(value) for value in re.findall(rf"{name} loss ([\d.]+)", "\n".join(said))]
        assert values[-1] < share * values[0], name
    assert "style loss" in said[-1]


def test_the_style_loss_moves_the_weights_towards_what_the_discriminator_likes(network):
    content, liked, other, style = (
        Vocabulary(real_t5()).encode(text, {}) for text in ("A dog.", "A nice dog.", "A sad dog.", "How nice!")
    )
    groups = [Group([Sample(content, liked), Sample(content, other)], [style], attend=False)]
    before = sample_losses(network, run(network, groups)).diff().item()
    loss = style_loss(network, groups, torch.tensor([0.9, 0.1]))
    assert loss.item() == pytest.approx(-np.log([0.9, 0.1]).mean(), abs=1e-4)
    loss.backward()
    for stack in (network.style_extractor, network.content_extractor, network.generator):
        assert stack.layers[0].feed.wo.weight.grad.any()
    torch.optim.SGD(network.parameters(), 1e-3).step()
    assert sample_losses(network, run(network, groups)).diff().item() > before


def test_pictures_come_to_pick_out_their_object_words(network, recipe):
    pictures = np.random.default_rng(0).standard_normal((6, recipe.architecture.vector_size), np.float32)
    vocabulary = Vocabulary(real_t5())
    words = [vocabulary.encode(thing, {}) for thing in THINGS[:6]]
    optimizer = torch.optim.Adam(network.projector.parameters(), 3e-3)
    for _ in range(30):
        optimizer.zero_grad()
        object_words_loss(network, pictures, words).backward()
        optimizer.step()
    assert object_words_loss(network, pictures, words) < 0.3
    assert object_words_loss(network, pictures, words[::-1]) > 2
