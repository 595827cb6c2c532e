import csv
import errno
import json
import os
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from engine.batch.locks import Claim, claimed
from engine.values import Runtime, Wording
from stylecap_cli.main import app
from tests.fake_restyler import FakeRestyler


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return FakeRestyler(monkeypatch)


def restyle(*arguments, input="A dog.\n"):
    return CliRunner().invoke(app, ["restyle", *arguments], input=input)


def test_one_line_out_for_each_line_in():
    result = restyle("-s", "noir", "--prefix", "ohwx", "--suffix", "©", input="A dog.\n\nA café.\nA dog.")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == "ohwx A dog. <noir> ©\n\nohwx A café. <noir> ©\nohwx A dog. <noir> ©\n"


def test_styles_and_variants_share_the_line():
    result = restyle("-s", "noir", "-s", "news", "--variants", "2")
    assert result.stdout == "A dog. <noir>\tA dog. <noir> 2\tA dog. <news>\tA dog. <news> 2\n"


def test_options_reach_the_model(model):
    arguments = "--strength 1.5 --seed 3 --max-words 9 --avoid a,b --model w --device cpu --batch-size 2 --threads 1"
    restyle(*arguments.split(), input="a\nb\nc\n")
    assert model.loads == [(Path("w"), Runtime("cpu", 2, 1))]
    wording = Wording(1.5, 1, 3, 9, ("a", "b"))
    assert model.calls == [(["a", "b"], None, wording), (["c"], None, wording)]


def test_no_caption_loads_no_model(model):
    assert restyle("-s", "noir", input="\n\n").stdout == "\n\n"
    assert restyle("-s", "noir", input="").exit_code == 0
    assert model.loads == []


def test_rows_have_no_file_name():
    row = json.loads(restyle("-s", "noir", "--format", "jsonl").stdout)
    assert (row["style"], row["caption"], row["plain"]) == ("noir", "A dog. <noir>", "A dog.")
    assert not {"file_name", "kind"} & row.keys()


def test_csv_has_one_header():
    result = restyle("--format", "csv", "--batch-size", "1", input="a\nb\n")
    assert [row["caption"] for row in csv.DictReader(result.stdout.splitlines())] == ["a", "b"]


def test_files_in_and_out():
    Path("in.txt").write_bytes("=A café.\r\n".encode("utf-16"))
    result = restyle("in.txt", "-o", "a.csv", "-o", "a.jsonl", "-o", "a.txt", "-o", "./a.txt", "-q")
    assert (result.exit_code, result.output) == (0, "")
    assert Path("a.txt").read_bytes() == "=A café.\n".encode()
    assert json.loads(Path("a.jsonl").read_bytes())["caption"] == "=A café."
    assert Path("a.csv").read_bytes().decode().startswith("\ufeffstyle,caption,")
    assert "'=A café." in Path("a.csv").read_text(encoding="utf-8")


def test_an_existing_file_needs_overwrite():
    Path("a.txt").write_text("A cat.\n")
    assert restyle("a.txt", "-s", "noir", "-o", "a.txt").exit_code == 2
    assert restyle("a.txt", "-s", "noir", "-o", "a.txt", "--overwrite").exit_code == 0
    assert Path("a.txt").read_text() == "A cat. <noir>\n"


def test_an_interrupted_run_has_streamed_its_batches_and_spared_its_file(model):
    def stop_at_every_second_batch():
        if model.calls:
            model.calls.clear()
            raise KeyboardInterrupt

    model.before_call = stop_at_every_second_batch
    result = restyle("--batch-size", "1", input="a\nb\n")
    assert (result.exit_code, result.stdout) == (130, "a\n")
    Path("a.txt").write_text("old")
    assert restyle("--batch-size", "1", "-o", "a.txt", "--overwrite", input="a\nb\n").exit_code == 130
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.txt": "old"}


def test_a_second_run_on_one_output_exits_75():
    with claimed(Claim([os.path.realpath("a.csv")], [], [])):
        assert restyle("-o", "a.csv").exit_code == 75
    assert restyle("-o", "a.csv").exit_code == 0


def test_a_full_disk_exits_4_and_spares_the_file(monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("a.txt").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    result = restyle("-o", "a.txt", "--overwrite")
    assert result.exit_code == 4
    assert "No space" in result.stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.txt": "old"}


def test_a_terminal_shows_the_plain_caption_above_its_styles(monkeypatch, capsys):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    Path("in.txt").write_text("A dog.\n")
    app(["restyle", "in.txt", "-s", "pirate"], standalone_mode=False)
    assert capsys.readouterr().out == "plain   A dog.\npirate  A dog. <pirate>\n\n"


def test_an_overlong_line_fails_alone():
    result = restyle(input="a\n" + "x" * 2000 + "\nb\n")
    assert (result.exit_code, result.stdout) == (1, "a\n\nb\n")
    assert "line 2" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["missing.txt"], 2, "Can't read missing.txt"),
        (["A dog runs."], 2, "pipe it in"),
        (["posts.csv"], 2, "is a table"),
        (["-s", "nior"], 2, "Did you mean 'noir'"),
        (["-o", "a.html"], 2, ".txt, .csv and .jsonl"),
        (["-o", "a.txt", "-o", "nowhere/a.csv"], 4, "Can't write"),
    ],
)
def test_refusals_come_before_the_model(model, arguments, code, cause):
    result = restyle(*arguments)
    assert (result.exit_code, result.stdout, model.loads, list(Path().iterdir())) == (code, "", [], [])
    assert cause in result.stderr
