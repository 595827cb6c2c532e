import io

import pytest

from engine.errors import UsageError
from engine.styles.examples import read_stream

A, B = "A dog runs home, at last.", "Two cats share a sunny step."


def read(text, name="posts.csv", column=None):
    return read_stream(io.BytesIO(text.encode()), name, column)


@pytest.mark.parametrize(
    "text",
    [
        f'id,Caption\n1,"{A}"\n2,{B}\n3,\n',
        f"sep=;\nid;text\n1;{A}\n;\n2;{B}\n",
        f'Posts,,\nExported on Monday by the shop,,\n,,\nid,words,likes\n1,"{A}",3\n2,{B},4\n',
        f'id, caption\n1, "{A}"\nid, caption\n2, {B}\n',
        f'caption,plain\n"{A}",A dog runs along.\n{B},Two cats sit down.\n',
        f'caption\n"{A.replace(", ", "," + chr(10))}"\n{B}\n',
        f"caption\n{A}\n{B}\n",
        f"{A}\n{B}\n",
        f'"{A}"\n{B}\n',
        f'a.jpg,"{A}"\nb.jpg,{B}\n',
    ],
)
def test_csv_as_people_save_it(text):
    assert read(text) == (A, B)


def test_an_unclear_column_must_be_named():
    text = f'mine,theirs\n"{A}",{B}\n'
    with pytest.raises(UsageError, match=r"'mine', 'theirs'.*--column"):
        read(text)
    assert read(text, column="Theirs") == read(text, column="2") == (B,)
    with pytest.raises(UsageError, match="no column 'ours'"):
        read(text, column="ours")


def test_column_is_ignored_by_a_text_file():
    assert read(f"{A}\n{B}", "mine.txt", column="caption") == (A, B)


def test_an_escaped_formula_is_restored():
    assert read("id,caption\n1,'@ana took this one\n") == ("@ana took this one",)


def test_json_with_a_fence_and_a_comment():
    assert read(f'```json\n// mine\n{{"text": "{A}"}}\n```', "posts.jsonl") == (A,)


def test_nested_json_with_gaps():
    text = f'{{"media": [{{"uri": "a.jpg", "title": "{A}"}}]}}\n\n{{"media": null}}\n{{"media": [{{"title": "{B}"}}]}}'
    assert read(text, "posts.jsonl") == read(text, "posts.jsonl", "title") == (A, B)


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (f"id,caption\n1,{B}\n2,{A}\n", "a.csv", "line 3 has 3 cells"),
        (f'id,caption\n1,"{A}\n2,{B}\n', "a.csv", "line 2 or below is never closed"),
        ("file,caption\na.jpg,\n", "a.csv", "none of its columns holds sentences"),
        ("id,caption\n", "a.csv", "no example sentences"),
        (f'{{"text": "{A}"}}\n{{"text": oops}}\n', "a.jsonl", "line 2 is not valid JSON"),
        ("[" * 90_000, "a.json", "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_damage_is_named(text, name, cause):
    with pytest.raises(UsageError, match=cause):
        read(text, name)
