import json
from pathlib import Path

import pytest

import training
from engine.errors import UsageError
from engine.styles.builtin import builtin_styles, load_builtin
from engine.styles.profiles import save_profile
from engine.styles.resolve import resolve_style, resolve_styles


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_flagship_styles_are_built_in():
    lines = (Path(training.__file__).parent / "corpus" / "styles.jsonl").read_text(encoding="utf-8").splitlines()
    flagship = {style["name"] for style in map(json.loads, lines) if style["family"] == "flagship"}
    assert {style.name: len(style.examples) for style in builtin_styles()} == dict.fromkeys(flagship, 8)


def test_file_before_profile_before_built_in():
    assert resolve_style("noir") == load_builtin("noir")
    save_profile("noir", ["From the profile."])
    assert resolve_style("noir").examples == ("From the profile.",)
    Path("noir").write_text("From the file.")
    assert resolve_style("noir").examples == ("From the file.",)
    assert resolve_style("profile:noir").examples == ("From the profile.",)


def test_a_folder_does_not_hide_a_name():
    Path("news").mkdir()
    Path("news/a.txt").write_text("From the folder.")
    assert resolve_style("news") == load_builtin("news")
    assert resolve_style("./news").examples == ("From the folder.",)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("romantik", "romantic"), ("NOIR", "noir"), ("profile:mien", "mine"), ("vioce.txt", "voice.txt")],
)
def test_a_mistyped_name_suggests_the_nearest(typed, meant):
    save_profile("mine", ["A dog."])
    Path("voice.txt").write_text("A dog.")
    with pytest.raises(UsageError, match=f"Did you mean '{meant}'"):
        resolve_style(typed)


@pytest.mark.parametrize("typed", ["", "zzz", "x" * 5000, "~nobody-at-all/a.txt"], ids=len)
def test_nothing_near_suggests_nothing(typed):
    with pytest.raises(UsageError, match="There is no file") as refusal:
        resolve_style(typed)
    assert "Did you mean" not in str(refusal.value)


def test_rows_must_be_told_apart_by_the_name():
    Path("noir.txt").write_text("A dog.")
    Path("plain.txt").write_text("A dog.")
    with pytest.raises(UsageError, match="Two styles are named 'noir'"):
        resolve_styles(["noir", "noir.txt"])
    with pytest.raises(UsageError, match=r"Rename plain\.txt"):
        resolve_styles(["plain.txt"])
