import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from stylecap_cli.main import app
from stylecap_cli.style import PREVIEW_CAPTIONS
from tests.fake_restyler import FakeRestyler


@pytest.fixture(autouse=True)
def examples(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("- A dog naps.\n- A cat waits.\n")


def style(*arguments, input=None):
    return CliRunner().invoke(app, ["style", *arguments], input=input)


def test_save_list_show_remove():
    saved = style("save", "mine", "a.txt", "-", "-q", input="A cat waits.\nA cow stares.\n")
    assert (saved.exit_code, saved.output) == (0, "")
    listed = style("list").stdout.splitlines()
    assert (listed[0], len(listed)) == ("mine\tsaved\t3\tA dog naps.", 24)
    assert style("show", "mine").stdout == "A dog naps.\nA cat waits.\nA cow stares.\n"
    assert style("remove", "mine").exit_code == 0
    assert style("show", "mine").exit_code == 2


def test_replacing_needs_force():
    style("save", "mine", "a.txt")
    refused = style("save", "mine", "-", input="New.")
    assert refused.exit_code == 2
    assert "--force" in refused.stderr
    assert style("save", "mine", "missing.txt", "--force").exit_code == 2
    assert style("show", "mine").stdout == "A dog naps.\nA cat waits.\n"
    style("save", "mine", "-", "--force", input="New.")
    assert style("show", "mine").stdout == "New.\n"


def test_a_shared_profile_works_as_a_file():
    Path("shared.json").write_text(style("show", "instagram", "--format", "json").stdout, encoding="utf-8")
    style("save", "copy", "shared.json")
    assert style("show", "shared.json").stdout == style("show", "copy").stdout == style("show", "instagram").stdout


def test_save_warns_about_another_language():
    assert "English" not in style("save", "mine", "a.txt").stderr
    result = style("save", "mio", "-", input="Un perro corre por la playa.")
    assert result.exit_code == 0
    assert "do not seem to be English" in result.stderr


def test_a_built_in_can_be_hidden_but_not_removed():
    assert "built in" in style("remove", "noir").stderr
    assert "now means this profile" in style("save", "noir", "a.txt").stderr
    assert style("remove", "noir").exit_code == 0
    assert len(style("show", "noir").stdout.splitlines()) == 8


def test_a_damaged_profile_is_reported_and_can_be_removed(home):
    style("save", "mine", "a.txt")
    (home / "styles" / "mine.json").write_text('{"format": ')
    result = style("list")
    assert (result.exit_code, len(result.stdout.splitlines())) == (0, 23)
    assert "mine.json" in result.stderr
    assert style("remove", "mine").exit_code == 0


def test_preview(monkeypatch):
    model = FakeRestyler(monkeypatch)
    result = style("preview", "a.txt", "--strength", "2")
    assert result.stdout.splitlines() == [f"{plain} <a>" for plain in PREVIEW_CAPTIONS]
    assert model.calls[0][2].strength == 2


def test_list_imports_no_torch():
    command = [sys.executable, "-X", "importtime", "-c", "from stylecap_cli.main import main; main()", "style", "list"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "romantic" in result.stdout
    assert "torch" not in {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


@pytest.mark.parametrize(
    ("text", "warnings"),
    [
        ("A dog naps on a sofa.\nTwo cats sit by a window.\n", ["plain captions"]),
        ("Un perro duerme en la playa.\nDos gatos miran por la ventana.\n", ["English"]),
        ("What a dog!\nI love this cat.\n", []),
    ],
)
def test_save_warns_of_examples_that_may_not_work(text, warnings):
    result = style("save", "mine", "-", input=text)
    assert result.exit_code == 0
    assert [words for words in ("plain captions", "English") if words in result.stderr] == warnings
