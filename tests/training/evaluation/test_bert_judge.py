import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from engine.errors import ModelError
from training.evaluation.bert_judge import BertTrainer

NOUNS = ("dog", "cat", "car", "hat", "cow", "cup")


def test_a_tiny_random_bert_learns_the_style_and_leaves_the_callers_seed_alone(tmp_path):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "lovely", "awful", *NOUNS]
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(tmp_path)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(tokens), initializer_range=0.2, **sizes)).save_pretrained(tmp_path)
    moods = {"lovely": "positive", "awful": "other", "": "other"}
    labelled = tuple((f"A {mood} {noun}", label) for noun in NOUNS[:5] for mood, label in moods.items())
    state = torch.get_rng_state()
    judge = BertTrainer(tmp_path, epochs=30, batch_size=8, learning_rate=0.02)(labelled)
    assert judge([f"A {mood} cup" for mood in moods] * 3) == list(moods.values()) * 3
    assert torch.equal(torch.get_rng_state(), state)


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="does not hold a BERT"):
        BertTrainer(tmp_path).load()
