import subprocess
import sys

import pytest
from PIL import Image

import stylecap
from tests.echo_captioner import EchoCaptioner

WOW = stylecap.Style("wow", ("Wow!",))


@pytest.fixture
def captioner():
    return stylecap.StyleCaptioner(EchoCaptioner(), image_size=8, batch_size=2)


@pytest.fixture
def photos(tmp_path):
    for grey in (100, 110, 120):
        Image.new("L", (8, 8), grey).save(tmp_path / f"{grey}.png")
    return tmp_path


def test_importing_is_light():
    code = "import sys, stylecap, stylecap.loading; print({'torch', 'numpy', 'PIL', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_folder_is_captioned_in_order(captioner, photos):
    results = list(captioner.caption(photos, WOW))
    assert [result.path for result in results] == [str(photos / f"{grey}.png") for grey in (100, 110, 120)]
    plain = "Grey number 120 in 1 frames"
    assert results[2] == stylecap.Caption(
        results[2].path, "image", "wow", f"{plain} Wow!", plain, (), ("grey",), 0.25, 0.5
    )


def test_a_bad_file_raises_unless_it_is_handed_over(captioner, photos):
    (photos / "105.jpg").write_text("not a photo")
    with pytest.raises(stylecap.MediaError, match=r"105\.jpg"):
        list(captioner.caption([photos]))
    failed = []
    results = list(captioner.caption(str(photos), on_error=lambda path, error: failed.append(path)))
    assert ([result.style for result in results], failed) == (["plain"] * 3, [str(photos / "105.jpg")])


def test_a_missing_path_is_refused_at_the_call(captioner, tmp_path):
    with pytest.raises(stylecap.UsageError):
        captioner.caption(tmp_path / "nowhere")


def test_a_style_is_a_file_a_name_or_sentences(captioner, tmp_path):
    (tmp_path / "mine.txt").write_text("What a day!\n")
    assert captioner.restyle("A dog.", tmp_path / "mine.txt")[0].caption == "A dog. What a day!"
    assert captioner.restyle(["A dog."], stylecap.Style("one", "What a day!"))[0].caption == "A dog. What a day!"
    assert captioner.restyle(["A dog."], "romantic")[0].caption.endswith(stylecap.load_style("romantic").examples[0])


@pytest.mark.parametrize(
    ("sentence", "style", "wording"),
    [
        (" ", WOW, {}),
        ("A dog.", stylecap.Style("empty", ("",)), {}),
        ("A dog.", "no-such-style", {}),
        ("A dog.", WOW, {"strength": float("nan")}),
        ("A dog.", WOW, {"variants": 0}),
        ("A dog.", WOW, {"avoid": "dog"}),
    ],
)
def test_unusable_arguments_are_refused(captioner, sentence, style, wording):
    with pytest.raises(stylecap.UsageError):
        captioner.restyle([sentence], style, stylecap.Wording(**wording))


def test_load_refuses_a_wrong_device_or_folder(tmp_path):
    with pytest.raises(stylecap.UsageError, match="'gpu'"):
        stylecap.load(device="gpu")
    with pytest.raises(stylecap.ModelError, match="not a weights folder"):
        stylecap.load(tmp_path)
