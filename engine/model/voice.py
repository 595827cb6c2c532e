"""A style as the network holds it: worked out once from its examples, and used for every caption."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from engine.model.borrowing import Lenders
from engine.model.english import FUNCTION_WORDS, WORD, repeated_words, stem, tidy_spacing, words_of
from engine.model.habits import habits_of
from engine.model.inference import encode_apart
from engine.model.lexicon import Lexicon
from engine.model.phrases import Run, runs_of
from engine.model.rules import allowed_repeats
from engine.model.stepper import Examples, memory_of
from engine.model.tokens import Symbols
from engine.model.writer import Writer
from engine.values import Style

MOST_WEIGHED = 200  # examples that make the style vector; more would not move it
MOST_READ = 8  # examples whose tokens G attends to
MOST_LENDERS = 1000
FAMILIAR_RANK, FAMILIARITY, CLOSE = 21, 0.4, 0.5
LONE_COHESION = 0.3  # assumed of a single example
MOST_EXAMPLE_WORDS = 40
MOST_EXAMPLE_TOKENS = 96


@dataclass(frozen=True)
class Voice:
    texts: tuple[str, ...]  # the examples that G reads
    vector: Tensor  # s_tgt
    point: Tensor  # where the examples lie in the style space
    examples: Examples | None
    longest: int  # in tokens
    symbols: Symbols
    lexicon: Lexicon
    subjects: frozenset[str]  # stems that belong to one example's picture, not to the style
    repeats: dict[tuple[str, ...], int]
    runs: frozenset[Run]
    lenders: Lenders | None
    habits: frozenset[str]
    originality: float  # how much more the examples resemble one another than any precedents; 0 if they don't
    familiarity: float  # the likeness that many precedents reach

    @property
    def is_familiar(self) -> bool:
        return self.familiarity >= CLOSE and not self.originality


def style_states(writer: Writer, texts: Sequence[str], symbols: Symbols) -> list[Tensor]:
    vocabulary, network = writer.vocabulary, writer.network
    tokens = [vocabulary.encode(text, vocabulary.symbols([text], symbols)) for text in texts]
    return encode_apart(network.style_extractor, [network.embed(_ends(row, MOST_EXAMPLE_TOKENS)) for row in tokens])


def style_points(writer: Writer, states: Sequence[Tensor]) -> list[Tensor]:
    return [writer.network.style_points(sentence.mean(0)) for sentence in states]


def learn_voice(writer: Writer, style: Style) -> Voice:
    """Each style of a blend has its share of the vector, and of the examples that G reads."""
    network, vocabulary = writer.network, writer.vocabulary
    texts, read, vectors, points, cohesion = [], [], [], [], 0.0
    for part, share in style.blend or [(style, 1.0)]:
        spread = part.examples[:: -(-len(part.examples) // MOST_WEIGHED)]
        own = list(dict.fromkeys(" ".join(_ends(tidy_spacing(text).split(), MOST_EXAMPLE_WORDS)) for text in spread))
        weighed = style_states(writer, own, {})
        own_points = torch.stack(style_points(writer, weighed))
        centre = normalize(own_points.mean(0), dim=0)
        typical = (own_points @ centre).argsort(descending=True, stable=True)[: max(1, round(share * MOST_READ))]
        read += [own[i] for i in sorted(typical.tolist())]
        texts += own
        cohesion += share * _cohesion(own_points)
        vectors.append(share * network.style_vector(weighed))
        points.append(share * centre)

    symbols = vocabulary.symbols(read, order=vocabulary.stand_ins[:-12])  # some are left for each caption's own
    states = style_states(writer, read, symbols)
    memory = (torch.cat(states) + network.example_mark)[None]
    tokens = frozenset(token for text in read for token in vocabulary.encode(text, symbols))
    examples = Examples([memory_of(layer.cross, memory) for layer in network.generator.blocks], tokens)
    point = normalize(torch.stack(points).sum(0), dim=0)
    nearest = writer.precedents.nearest(point.cpu().numpy(), MOST_LENDERS) if writer.precedents else []
    habits, subjects = habits_of(read), _subjects(writer, read, texts)
    familiarity = nearest[:FAMILIAR_RANK][-1][1] if nearest else 0.0
    originality = max(0.0, cohesion - FAMILIARITY * familiarity)
    return Voice(
        texts=tuple(read),
        vector=torch.stack(vectors).sum(0),
        point=point,
        examples=examples if network.reads_examples else None,
        longest=max(map(len, states)),
        symbols=symbols,
        lexicon=Lexicon(_own_words(read, texts), writer.lexicon),
        subjects=subjects,
        repeats=allowed_repeats(read),
        runs=frozenset(run for text in read for run in runs_of(vocabulary.encode(text, symbols), ())),
        lenders=Lenders(nearest, writer.realms, habits, subjects),
        habits=habits,
        originality=originality,
        familiarity=familiarity,
    )


def _cohesion(points: Tensor) -> float:
    """The mean cosine between two of the examples."""
    count = len(points)
    return (count * float(points.mean(0).square().sum()) - 1) / (count - 1) if count > 1 else LONE_COHESION


def _ends(parts: list, most: int) -> list:
    """Of a long example, the opening and the close, where habits show."""
    return parts if len(parts) <= most else parts[: most // 2] + parts[-(most // 2) :]


def _own_words(read: Sequence[str], texts: Sequence[str]) -> set[str]:
    """Words that the examples add to the lexicon. One that a single example of several holds may be a typo."""
    repeated = repeated_words(texts)
    words = {word for text in read for word in words_of(text)}
    return {word for word in words if word in repeated or len(texts) < 3 or word[0] in "#@" or not word.isascii()}


def _subjects(writer: Writer, read: Sequence[str], texts: Sequence[str]) -> frozenset[str]:
    uses = Counter(word for text in texts for word in set(map(stem, words_of(text))))
    # With a single example, a name in a sign-off can be told from a subject only by its capital.
    written = {word for text in read for word in WORD.findall(text) if len(texts) > 1 or word.islower()}
    words = {stem(word.lower()) for word in written if word.lower() not in FUNCTION_WORDS}
    # Among very few examples, a word that one alone uses may well be a habit; then only known things are subjects.
    suspects = words - writer.style_stems if len(texts) > 2 else words & writer.concepts.thing_stems
    return frozenset(word for word in suspects if uses[word] <= max(1, len(texts) // 10))
