import random

from engine.model.tokens import Vocabulary
from tests.tiny_training import real_t5
from training.recipe import load_recipe
from training.text_corpus import load_corpus
from training.text_tasks import TextTasks


def test_training_draws_no_held_out_style_and_can_copy_every_symbol():
    corpus, vocabulary = load_corpus(), Vocabulary(real_t5())
    tasks = TextTasks(corpus, vocabulary, load_recipe("default").text)
    held_out = {style.name for style in corpus.styles if style.split != "train"}
    assert len(held_out) == 71
    assert not held_out & {style.name for style in tasks.styles}

    rng, spare, copied = random.Random(0), set(vocabulary.spare_ids), 0
    for group in (tasks.group(rng) for _ in range(300)):
        shown = {token for row in (*group.examples, *(sample.content for sample in group.samples)) for token in row}
        used = {token for sample in group.samples for token in sample.target} & spare
        assert used <= shown
        copied += len(used)
    assert copied > 10
