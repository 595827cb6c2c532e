import pytest

from engine.errors import OutputError, UsageError
from engine.styles.examples import read_examples
from engine.styles.profiles import load_profile, profile_names, remove_profile, save_profile
from engine.values import Style

# Users keep and share such files: every later version must read this one.
VERSION_1 = """{
  "format": "stylecap-profile",
  "format_version": 1,
  "examples": [
    "🌿 A café at dawn. Nobody is there yet.",
    "- \\"Kept as it is\\""
  ]
}
"""
EXAMPLES = ("🌿 A café at dawn. Nobody is there yet.", '- "Kept as it is"')


@pytest.mark.parametrize("name", ["mine.json", "mine.txt"])
def test_a_version_1_profile_is_read(tmp_path, name):
    (tmp_path / name).write_text(VERSION_1, encoding="utf-8")
    assert read_examples(tmp_path / name) == EXAMPLES


@pytest.mark.parametrize("name", ["mine", "Café shop v1.2", "मेरी"])
def test_save_load_remove(name):
    assert save_profile(name, EXAMPLES).read_text(encoding="utf-8") == VERSION_1
    assert load_profile(name) == Style(name, EXAMPLES)
    remove_profile(name)
    assert profile_names() == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(": 1", ": 2", "newer stylecap"), (": 1", ': "one"', "damaged"), ('"examples"', '"other"', "damaged")],
)
def test_an_unusable_profile_names_the_cause(tmp_path, old, new, cause):
    (tmp_path / "mine.json").write_text(VERSION_1.replace(old, new), encoding="utf-8")
    with pytest.raises(UsageError, match=cause):
        read_examples(tmp_path / "mine.json")


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden", "a:1+b:2", "plain", "NUL", "x" * 61, "MINE"])
def test_unusable_names(name):
    save_profile("mine", EXAMPLES)
    with pytest.raises(UsageError):
        save_profile(name, EXAMPLES, force=True)
    assert profile_names() == ["mine"]


def test_an_unwritable_folder_is_an_output_error(home):
    (home / "styles").write_text("in the way")
    with pytest.raises(OutputError):
        save_profile("mine", EXAMPLES)
