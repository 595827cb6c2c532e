"""What a suite returns."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Score:
    """One line of a suite's table. `phrase` is the commonest added phrase, whose share is the figure `phrase_share`."""

    name: str
    count: int
    figures: dict[str, float]
    phrase: str | None = None


@dataclass(frozen=True)
class Scored:
    """A caption that was scored, with what it was held against."""

    part: str  # the name of its Score
    id: str
    style: str
    plain: str
    caption: str
    references: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    passed: bool | None = None  # the judge's verdict, or whether the subject was named
    picture: str | None = None  # the photo's or clip's path


@dataclass(frozen=True)
class Result:
    scores: list[Score]
    captions: list[Scored] = field(repr=False)
    notes: list[str] = field(default_factory=list)  # what a reader of the figures must know
    failures: list[str] = field(default_factory=list)  # files that were left out, each with its cause
    style_text: dict[str, list[str]] = field(default_factory=dict, repr=False)  # by line: people's text in its style

    def __getitem__(self, name: str) -> dict[str, float]:
        """The figures of one line: `result["positive"]["gm1"]`."""
        return {score.name: score.figures for score in self.scores}[name]
