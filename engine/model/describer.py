"""The first pass: from a picture's vectors to its plain caption."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from engine.model.clips import steady_frames, unit
from engine.model.concepts import concept_prompt
from engine.model.english import FUNCTION_WORDS, as_sentence, singular, word_set, words_of
from engine.model.evidence import Evidence
from engine.model.hedging import Hedged, hedge
from engine.model.inference import encode_apart
from engine.model.lexicon import Lexicon
from engine.model.links import last_link
from engine.model.mending import mended
from engine.model.naming import NAMING_RISK, named
from engine.model.own_terms import completed, respelt
from engine.model.risk import word_risk
from engine.model.rules import Draft, Rules
from engine.model.safety import OFFENSIVE, PERSONAL
from engine.model.search import Plan, Request
from engine.model.witness.glimpses import glimpses_in
from engine.model.witness.search import Sight, Witness
from engine.model.word_chances import WordChances
from engine.model.writer import Writer
from engine.values import Description

MOST_TOKENS = 32
KEYWORDS = 5
MEDIUM = word_set("photo photograph picture image")  # "a black and white photo of" is mostly filler, and often false
NO_SCENE = word_set("screenshot logo icon blank")  # one sentence tells little of these, and may misread them
NO_SCENE_FLOOR, NO_SCENE_PENALTY = 0.45, 20.0
FREE_OVERLAP = 0.3  # things that merely go together overlap about this much


@dataclass(frozen=True)
class DescribeSettings:
    """Tuned on the val splits."""

    beams: int = 4
    word_reward: float = 0.9  # against beam search's liking for short captions
    support_reward: float = 0.5  # for a word of the picture's best concept
    chance_reward: float = 3.0  # for a word that every caption of such a photo would use
    claim_penalty: float = 1.0  # for any word but a function word
    final_merit: float = 1.5  # merit's weight among finished drafts; in the search, so much would buy word salad
    doubt_penalty: float = 0.5  # for a word that the picture does not support at all
    rival_penalty: float = 0.6  # for a word whose support an earlier word explains
    support_floor: float = 0.4  # the support at which a word neither earns nor costs
    subject_reward: float = 4.0  # for a rare word of a concept that stands out; G alone would call a pelican a bird
    risk_penalty: float = 4.0  # for a word that is sure to be false
    restating_penalty: float = 3.0
    link_penalty: float = 2.0  # for a word that no training caption has after the common word before it
    most_risk: float = 0.22  # a finished caption loses the words and phrases that are riskier
    trust: float = 0.0  # see `word_risk`


FAST_DESCRIBING = DescribeSettings(beams=3)
WITNESS_DESCRIBING = DescribeSettings(beams=3, word_reward=0.7, subject_reward=5.0, most_risk=0.145, trust=0.7)


@dataclass(frozen=True)
class Look:
    """What the encoder's vectors say of a picture."""

    frames: np.ndarray  # the steady ones
    concepts: list[str]
    evidence: Evidence


@dataclass(frozen=True)
class Reading(Look):
    """A picture as E_c has read it."""

    states: Tensor
    prompt: list[int]


class Describer:
    def __init__(
        self, writer: Writer, project: Callable[[np.ndarray], np.ndarray], chances: WordChances, concept_words: int
    ) -> None:
        self.writer, self.project, self.chances, self.concept_words = writer, project, chances, concept_words
        self.settings = DescribeSettings()
        self.witness: Callable[[], Witness] | None = None  # loads it
        self.concepts, self.lexicon, self.terms = writer.concepts, writer.lexicon, dict[str, str]()
        self._vector_size = writer.concepts.vectors.shape[1]

    def look_for(self, terms: Sequence[str], text_vectors: np.ndarray) -> None:
        """Add the user's own things to the concepts, and their words to those that a caption may use."""
        self.concepts = self.writer.concepts.with_terms(terms, text_vectors)
        self.lexicon = Lexicon(words_of(" ".join(terms)), self.writer.lexicon)
        self.terms = {term.lower(): term for term in terms}

    def __call__(self, clips: Sequence[np.ndarray]) -> list[Description]:
        """G describes the clips that have no glimpses, and those of which the witness writes nothing usable."""
        described = self._by_witness(clips)
        rest = iter(self._by_generator([clip for clip, done in zip(clips, described, strict=True) if not done]))
        return [done or next(rest) for done in described]

    def _by_witness(self, clips: Sequence[np.ndarray]) -> list[Description | None]:
        described: list[Description | None] = [None] * len(clips)
        settings, glimpses = WITNESS_DESCRIBING, [glimpses_in(clip, self._vector_size) for clip in clips]
        looks = {number: self.look(clip) for number, clip in enumerate(clips) if len(glimpses[number])}
        if not (looks and self.witness):
            return described
        sights = [Sight(glimpses[n], look.concepts, self._rules(look, settings)) for n, look in looks.items()]
        for (number, look), drafts in zip(looks.items(), self.witness().drafts(sights, settings.beams), strict=True):
            done, own = self._conclude(drafts, look, settings), self.terms.get(look.concepts[0], "")
            if drafts and own.lower() in done.plain.lower():  # G is better at copying a name that neither knows
                described[number] = done
        return described

    def _by_generator(self, clips: Sequence[np.ndarray]) -> list[Description]:
        readings, plain, settings = self.read(clips), self.writer.network.plain_style, self.settings
        requests = [Request(r.states + plain, r.prompt, self._rules(r, settings), MOST_TOKENS) for r in readings]
        found = self.writer.searcher.search(requests, Plan(settings.beams))
        for number, request in enumerate(requests):
            if not found[number]:  # every beam began on a wanted word, and could not finish it
                retry = replace(request, rules=replace(request.rules, wanted={}))
                [found[number]] = self.writer.searcher.search([retry], Plan(settings.beams))
        return [self._conclude(drafts, reading, settings) for drafts, reading in zip(found, readings, strict=True)]

    def look(self, clip: np.ndarray) -> Look:
        frames = steady_frames(clip[:, : self._vector_size].astype(np.float32))
        evidence = Evidence(self.concepts, self.chances, unit(frames.mean(0)), self.writer.realms)
        return Look(frames, self.concepts.best(evidence.scores, max(self.concept_words, KEYWORDS)), evidence)

    def read(self, clips: Sequence[np.ndarray]) -> list[Reading]:
        writer, network, looks = self.writer, self.writer.network, [self.look(clip) for clip in clips]
        texts = (concept_prompt(look.concepts[: self.concept_words]) for look in looks)
        prompts = [writer.vocabulary.encode(text, writer.vocabulary.symbols([text])) for text in texts]
        inputs = [
            torch.cat([torch.from_numpy(self.project(look.frames)).to(network.head.device), network.embed(prompt)])
            for look, prompt in zip(looks, prompts, strict=True)
        ]
        states = encode_apart(network.content_extractor, inputs)
        return [
            Reading(look.frames, look.concepts, look.evidence, own, prompt)
            for look, own, prompt in zip(looks, states, prompts, strict=True)
        ]

    def _rules(self, look: Look, settings: DescribeSettings) -> Rules:
        evidence = look.evidence

        def merit(word: str, before: Sequence[str]) -> float:
            earned, support = settings.word_reward, evidence.support(word)
            if word not in FUNCTION_WORDS:
                earned += settings.chance_reward * evidence.chance(word) - settings.claim_penalty
                risk = word_risk(evidence, word, before, trust=settings.trust)
                earned -= settings.risk_penalty * (risk - settings.most_risk)
                earned -= settings.restating_penalty * bool(before and evidence.restates(word, before[-1]))
                earned -= settings.link_penalty * self._is_new_link(word, before, evidence)
            if support is None:
                return earned
            earned -= settings.rival_penalty * max(0.0, evidence.borrowed(word, before) - FREE_OVERLAP)
            margin = support - settings.support_floor
            if margin < 0:
                return earned + settings.doubt_penalty * margin / settings.support_floor
            return earned + settings.support_reward * margin / (1 - settings.support_floor)

        banned = OFFENSIVE | PERSONAL | (MEDIUM - set(map(singular, words_of(" ".join(look.concepts)))))
        own = " ".join(concept for concept in look.concepts if concept in self.terms)
        banned -= set(map(singular, words_of(own)))  # a blue tit, an African elephant
        vocabulary = self.writer.vocabulary
        spellings = vocabulary.spellings(vocabulary.symbols([concept_prompt(look.concepts)]))
        wanted = {word: settings.subject_reward * clear for word, clear in evidence.rare_subject().items()}
        return Rules(self.writer.spell, self.lexicon, banned, spellings, word_uses=1, merit=merit, wanted=wanted)

    def _is_new_link(self, word: str, before: Sequence[str], evidence: Evidence) -> bool:
        """A rare word has few known links, so a new one counts only if it heaps nouns up, like "pelican bird"."""
        links, link, table = self.writer.links, last_link(before), evidence.table
        if not (links and link) or links.has([*link, singular(word)]):
            return False
        if before[-1] not in FUNCTION_WORDS and singular(word) in table.things and word not in evidence.subject:
            return f"{before[-1]} {singular(word)}" not in table.numbers and f"{before[-1]} {word}" not in table.numbers
        return bool(evidence.chance(link[0])) and word not in evidence.subject

    def _conclude(self, drafts: list[Draft], look: Look, settings: DescribeSettings) -> Description:
        evidence, concepts = look.evidence, look.concepts
        keywords = tuple(self.terms.get(concept, concept) for concept in concepts[:KEYWORDS])
        if not drafts:
            return Description(as_sentence(keywords[0]), keywords, 0.0)
        best = max(drafts, key=lambda draft: draft.likelihood + settings.final_merit * draft.merit)
        hedged = hedge(best, evidence, settings.most_risk, settings.trust)
        text = mended(hedged.text, evidence.table, self.writer.links)
        if (specific := named(text, evidence, self.writer.kinds)) != text:
            text, hedged = specific, hedged._replace(risks=[*hedged.risks, NAMING_RISK])
        if concepts[0] in self.terms:
            text = completed(text, concepts[0])
        for term in (self.terms[concept] for concept in concepts if concept in self.terms):
            text = respelt(text, term)
        return Description(as_sentence(text), keywords, _confidence(hedged, evidence))


def _confidence(hedged: Hedged, evidence: Evidence) -> float:
    """The chance that no word is false. It is lowered for what is no photo of a scene."""
    excess = max(evidence.support(word) or 0.0 for word in NO_SCENE) - NO_SCENE_FLOOR
    return round(hedged.truth * math.exp(-NO_SCENE_PENALTY * max(0.0, excess)), 3)
