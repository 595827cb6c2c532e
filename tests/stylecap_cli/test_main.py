import os
import subprocess
import sys
from importlib.metadata import version

from typer.testing import CliRunner

from stylecap_cli import console
from stylecap_cli.main import app
from tests.cli_reference import PAGE, reference


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, encoding="utf-8", check=True)


def test_the_reference_page_is_the_help():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run `python -m tests.cli_reference`."


def test_version():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"stylecap {version('stylecap')}\n"


def test_help_imports_no_torch():
    result = python("-X", "importtime", "-m", "stylecap_cli", "caption", "--help")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--sidecar" in result.stdout
    assert "typer" in imported
    assert not {"torch", "onnxruntime", "transformers"} & imported


def test_the_shell_completes_an_options_values():
    typed = {"_STYLECAP_COMPLETE": "complete_bash", "COMP_WORDS": "stylecap caption --sidecar x", "COMP_CWORD": "3"}
    assert python("-m", "stylecap_cli", **typed).stdout.split() == ["xmp"]


def test_a_log_gets_an_occasional_line_of_progress_and_no_terminal_codes(monkeypatch, capsys):
    class Clock:
        monotonic = iter(range(0, 100, 10)).__next__

    monkeypatch.setattr(console, "time", Clock)
    monkeypatch.setattr(console, "volume", console.Volume())
    with console.progress(100) as advance:
        for _ in range(4):
            advance(20)
    console.warn("a\x1b[2J\udce9.jpg")
    assert capsys.readouterr() == ("", "Captioning 60/100, 2.0/s, 20 s left\nwarning: a\\x1b[2J\\xe9.jpg\n")
