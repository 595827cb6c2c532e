"""FS-StyleCap's t-SNE picture of style vectors (its figure 4), with the user's styles among the built-in ones."""

from __future__ import annotations

import io
import random
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.values import Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation
    from matplotlib.transforms import Bbox

PACKAGES = {"matplotlib": "matplotlib", "sklearn": "scikit-learn"}
MOST_EXAMPLES = 24  # of one style, so that a large profile does not take over the picture
PERPLEXITY = 12  # a little above a built-in style's number of examples
LONGEST_NAME = 28
# Names stay text, and an SVG is the same every time.
SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "stylecap", "text.parse_math": False, "text.usetex": False}
# Dark enough to read as text on white. Seven colours and four marks give 28 pairs.
COLOURS = ("#1f77b4", "#2e8b57", "#8856b8", "#8c564b", "#0f8f9e", "#8a8a12", "#666666")
MARKS = "osD^"
OWN_COLOURS = ("#d62728", "#e66a00", "#d6249f", "#000000")
# Where a label may stand, in points from its style's centre.
OFFSETS = list(product(range(-90, 91, 18), range(-72, 73, 9)))


@dataclass(frozen=True)
class Cloud:
    """A style's examples, as unit vectors."""

    name: str
    own: bool
    points: np.ndarray  # (examples, size)


def cloud(style: Style, own: bool, style_points: Callable[[Sequence[str]], np.ndarray]) -> Cloud:
    examples = random.Random(0).sample(style.examples, min(len(style.examples), MOST_EXAMPLES))
    return Cloud(style.name, own, style_points(examples))


def nearest(to: Cloud, clouds: Sequence[Cloud], count: int = 3) -> list[str]:
    """The built-in styles whose mean vectors are closest by cosine. Distances in the picture can't tell this."""
    means = {other.name: other.points.mean(axis=0) for other in clouds if not other.own}
    centre = to.points.mean(axis=0)
    return sorted(means, key=lambda name: -float(centre @ means[name] / np.linalg.norm(means[name])))[:count]


def lay_out(clouds: Sequence[Cloud], seed: int = 0) -> list[np.ndarray]:
    """Each cloud's places in the plane, (examples, 2)."""
    from sklearn.manifold import TSNE

    points = np.concatenate([each.points for each in clouds])
    tsne = TSNE(perplexity=min(PERPLEXITY, len(points) - 1), metric="cosine", init="random", random_state=seed % 2**32)
    return np.split(tsne.fit_transform(points), np.cumsum([len(each.points) for each in clouds])[:-1])


def render(clouds: Sequence[Cloud], places: Sequence[np.ndarray], kind: str) -> bytes:
    """`kind` is png or svg."""
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name may hold any character
        figure = Figure(figsize=(12, 9), dpi=130)
        FigureCanvasAgg(figure)
        figure.suptitle("Style vectors of the examples (t-SNE)", fontsize=15)
        yours = " Stars are yours." if any(each.own for each in clouds) else ""
        caption = f"One mark for each example.{yours} Neighbours are alike; long distances mean little."
        figure.text(0.5, 0.015, caption, ha="center", fontsize=10, color="#444444")
        axes = figure.add_axes((0.02, 0.05, 0.96, 0.89), xticks=[], yticks=[])
        draw(axes, clouds, places)
        picture = io.BytesIO()
        figure.savefig(picture, format=kind, facecolor="white", metadata={"Date": None} if kind == "svg" else None)
    return picture.getvalue()


def draw(axes: Axes, clouds: Sequence[Cloud], places: Sequence[np.ndarray]) -> None:
    """Marks, a faint line from each to its style's most central one, and there a label."""
    labels = []
    for number, (each, at) in enumerate(sorted(zip(clouds, places, strict=True), key=lambda pair: not pair[0].own)):
        palette = OWN_COLOURS if each.own else COLOURS
        colour = palette[number % len(palette)]
        centre = at[np.linalg.norm(at[:, None] - at[None], axis=2).sum(axis=1).argmin()]
        axes.plot(*np.stack([np.broadcast_to(centre, at.shape), at]).transpose(2, 0, 1), c=colour, lw=0.6, alpha=0.2)
        mark, size = ("*", 170) if each.own else (MARKS[number % len(MARKS)], 26)
        axes.scatter(
            at[:, 0], at[:, 1], size, colour, marker=mark, edgecolors="white", linewidths=0.4, zorder=3 + each.own
        )
        labels.append(_label(axes, each, centre, colour))
    axes.margins(0.08)
    axes.autoscale_view()
    marks = axes.transData.transform(np.concatenate(places))
    taken: list[Bbox] = []
    for label in labels:
        taken.append(_place(label, axes.get_window_extent(), taken, marks))


def _label(axes: Axes, each: Cloud, centre: np.ndarray, colour: str) -> Annotation:
    name = each.name if len(each.name) <= LONGEST_NAME else textwrap.wrap(each.name, LONGEST_NAME)[0] + "…"
    return axes.annotate(
        "".join(character if character.isprintable() else "?" for character in name),
        (centre[0], centre[1]),
        (0, 0),
        textcoords="offset points",
        ha="center",
        va="center",
        color="white" if each.own else colour,
        fontsize=13 if each.own else 10.5,
        fontweight="bold" if each.own else "normal",
        bbox={"boxstyle": "round,pad=0.2", "fc": colour if each.own else "white", "ec": "none", "alpha": 0.85},
        arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.8, "shrinkA": 0},
        zorder=5 + each.own,
    )


def _place(label: Annotation, frame: Bbox, taken: Sequence[Bbox], marks: np.ndarray) -> Bbox:
    """Move a label to the nearest spot inside the frame where it covers no label, and the fewest marks."""
    from matplotlib.text import Text

    label.get_window_extent()  # fixes where the offset is measured from
    pixels = label.figure.dpi / 72
    start = Text.get_window_extent(label).padded(4 * pixels)

    def box(offset: tuple[int, int]) -> Bbox:
        return start.translated(offset[0] * pixels, offset[1] * pixels)

    def cost(offset: tuple[int, int]) -> float:
        low, high = box(offset).get_points()
        outside = not (frame.contains(*low) and frame.contains(*high))
        covered = ((marks > low) & (marks < high)).all(axis=1).sum()
        return 100 * (outside + box(offset).count_overlaps(taken)) + covered + np.hypot(offset[0] / 2, offset[1]) / 20

    best = min(OFFSETS, key=cost)
    label.xyann = best
    return box(best)
