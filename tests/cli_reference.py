"""Writes docs/cli.md from the commands' own help. Run as `python -m tests.cli_reference`."""

from pathlib import Path

import typer

from stylecap_cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "cli.md"
INTRODUCTION = """# Command line

This page is the `--help` of every command. To regenerate it, run `python -m tests.cli_reference`; a test fails
when it is out of date. [Outputs and reruns](outputs.md) has the result fields and exit codes.

`stylecap --install-completion` sets up tab completion for bash, zsh, fish or PowerShell.
"""


def sections(command, name, parent=None):
    command.rich_markup_mode = None
    context = command.context_class(command, parent, name, terminal_width=120, **command.context_settings)
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from sections(child, child_name, context)


def reference():
    return INTRODUCTION + "".join(sections(typer.main.get_command(app), "stylecap"))


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
