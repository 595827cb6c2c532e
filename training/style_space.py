"""What is measured from E_s once it is frozen: the plain style's vector, and the space in which styles are compared."""

from collections.abc import Sequence

import torch
from torch import Tensor

from engine.model.network import Network, encode_packed
from engine.model.tokens import Vocabulary
from training.loop import autocast
from training.text_corpus import Corpus

PLAIN_SENTENCES = 200
SENTENCES_A_STYLE = 6
SHRINKAGE = 0.05
BATCH = 100


@torch.no_grad()
def fit_plain_style(network: Network, corpus: Corpus, vocabulary: Vocabulary) -> None:
    plain = corpus.some_plain(PLAIN_SENTENCES)
    network.plain_style.copy_(_style_vectors(network, vocabulary, plain).mean(0))


@torch.no_grad()
def fit_style_space(network: Network, corpus: Corpus, vocabulary: Vocabulary) -> None:
    """Linear discriminant analysis: keep the directions in which styles differ, not sentences within a style."""
    styles = [[rewrite.text for rewrite in style.rewrites[:SENTENCES_A_STYLE]] for style in corpus.split("train")]
    vectors = _style_vectors(network, vocabulary, [text for texts in styles for text in texts]).cpu().double()
    groups = vectors.split([len(texts) for texts in styles])
    within = torch.cat([group - group.mean(0) for group in groups]).T.cov()
    within += SHRINKAGE * within.diagonal().mean() * torch.eye(len(within))
    whitening = torch.linalg.inv(torch.linalg.cholesky(within))
    centre = vectors.mean(0)
    means = (torch.stack([group.mean(0) for group in groups]) - centre) @ whitening.T
    directions = torch.linalg.eigh(means.T @ means).eigenvectors.flip(1)[:, : network.style_head.out_features]
    weight = directions.T @ whitening
    network.style_head.weight.zero_()[: len(weight)] = weight
    network.style_head.bias.zero_()[: len(weight)] = -weight @ centre


def _style_vectors(network: Network, vocabulary: Vocabulary, texts: Sequence[str]) -> Tensor:
    vectors = []
    for start in range(0, len(texts), BATCH):
        tokens = [vocabulary.encode(text, vocabulary.symbols([text])) for text in texts[start : start + BATCH]]
        with autocast(network.head.device):
            states = encode_packed(network.style_extractor, [network.embed(sentence) for sentence in tokens])
        vectors += [sentence.mean(0) for sentence in states]
    return torch.stack(vectors)
