from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from typer.testing import CliRunner

from engine.styles.builtin import load_builtin
from engine.values import Style
from stylecap_cli import style as commands
from stylecap_cli.main import app
from training.evaluation import style_map

BUILT_IN = [load_builtin(name) for name in ("noir", "pirate", "news")]


def style_points(texts):
    """Each built-in style has an axis of its own, and any other text lies near pirate's."""
    axes = [next((n for n, style in enumerate(BUILT_IN) if text in style.examples), 1) for text in texts]
    points = np.eye(8)[axes] + np.random.default_rng(0).normal(0, 0.1, (len(texts), 8))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture
def style(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(commands, "builtin_styles", lambda: BUILT_IN)
    monkeypatch.setattr(commands, "load_captioner", lambda *_: SimpleNamespace(style_points=style_points))
    return lambda *arguments, input=None: CliRunner().invoke(app, ["style", *arguments], input=input)


def labels(path):
    return [node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_profiles_stand_among_the_built_in_styles(style, tmp_path):
    style("save", "mine", "-", input="Ahoy, a dog.")
    result = style("map", "-o", "map.svg")
    assert (result.exit_code, result.stdout) == (0, "")
    assert {"mine", "noir", "pirate", "news"} <= set(labels(tmp_path / "map.svg"))
    assert "Nearest to 'mine': pirate" in result.stderr


def test_named_styles_are_drawn_once_and_their_names_stay_text(style, tmp_path):
    (tmp_path / "$x_$ & 猫.txt").write_text("Ahoy, a dog.")
    assert style("map", "-o", "map.svg", "-s", "$x_$ & 猫.txt", "-s", "noir").exit_code == 0
    assert [labels(tmp_path / "map.svg").count(name) for name in ("$x_$ & 猫", "noir")] == [1, 1]


def test_a_png_needs_no_profile(style, tmp_path):
    assert style("map", "-o", "map.PNG", "-q").output == ""
    with Image.open(tmp_path / "map.PNG") as picture:
        assert picture.format == "PNG"


def test_a_large_profile_is_sampled():
    large = Style("large", tuple(map(str, range(1000))))
    assert len(style_map.cloud(large, True, style_points).points) == style_map.MOST_EXAMPLES


def test_labels_of_styles_in_one_spot_do_not_cover_each_other():
    figure = Figure(figsize=(12, 9))
    FigureCanvasAgg(figure)
    axes = figure.add_subplot()
    style_map.draw(axes, [style_map.Cloud(f"style {n}", n == 0, np.eye(2)) for n in range(6)], [np.eye(2)] * 6)
    boxes = [Text.get_window_extent(label) for label in axes.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 6


@pytest.mark.parametrize(
    ("output", "code", "cause"), [("map.jpg", 2, ".png or .svg"), ("no/map.png", 4, "Can't write")]
)
def test_unusable_outputs_are_refused(style, output, code, cause):
    result = style("map", "-o", output)
    assert (result.exit_code, cause in result.stderr) == (code, True)


def test_a_missing_extra_is_exit_3(style, monkeypatch):
    monkeypatch.setitem(style_map.PACKAGES, "not_installed", "some-package")
    result = style("map", "-o", "map.png")
    assert (result.exit_code, "pip install some-package" in result.stderr) == (3, True)
