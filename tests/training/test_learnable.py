import dataclasses

import torch

from engine.model.network import Network, encode_packed
from engine.model.tokens import Vocabulary
from tests.tiny_training import make_recipe
from training.learnable import learnable_rewrites
from training.recipe import load_recipe
from training.style_space import fit_style_space
from training.text_corpus import Corpus, CorpusStyle, Rewrite

THINGS = ["dog", "cat", "boat", "tree", "cake", "lamp", "horse", "train"]


def style(name, tail, things=THINGS):
    return CorpusStyle(name, "train", [], [Rewrite(f"A {thing}.", f"A {thing}{tail}") for thing in things])


def test_the_cleverest_rewrites_are_no_targets():
    fond = style("fond", ", so lovely.", THINGS[:3])
    clever = Rewrite("A bee.", "A bee, quoting obscure philosophers.")
    fond.rewrites.insert(0, clever)
    assert learnable_rewrites([fond], 0.25)["fond"] == fond.rewrites[1:]
    assert clever in learnable_rewrites([fond], 0)["fond"]


def test_simple_rewrites_are_a_styles_only_targets():
    fond, simple = style("fond", ", so lovely."), Rewrite("A bee.", "A sweet bee.", simple=True)
    fond.rewrites.append(simple)
    assert learnable_rewrites([fond], 0.25)["fond"] == [simple]


@torch.no_grad()
def test_a_new_sentence_gets_the_offset_of_the_voice_that_it_resembles(tmp_path):
    architecture = dataclasses.replace(load_recipe(str(make_recipe(tmp_path))).architecture, familiar_voices=3)
    base = tmp_path / architecture.generator.name
    network, vocabulary = Network(architecture, base), Vocabulary(base)
    tails = [", so very lovely to see.", "? Never, what a waste of money!"]
    fit_style_space(network, Corpus([style(tail, tail) for tail in tails], [], {}), vocabulary)
    network.familiar.offsets.normal_()
    for offset, tail in zip(network.familiar.offsets, tails, strict=False):
        states = encode_packed(network.style_extractor, [network.embed(vocabulary.encode(f"A bee{tail}", {}))])
        torch.testing.assert_close(network.style_vector(states) - states[0].mean(0), offset, atol=0.05, rtol=0)
