import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import UsageError
from engine.styles.plain_lines import plain_lines


def read(data):
    return list(plain_lines(io.BufferedReader(io.BytesIO(data)), "input"))


@given(
    st.lists(st.sampled_from(["A café. It’s shut.", "2 dogs", "a cat", ""]), max_size=6),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
)
def test_one_caption_for_each_line(lines, end, encoding):
    lines = ["A dog.", *lines]
    assert read("".join(line + end for line in lines).encode(encoding)) == lines


def test_bullets_numbers_and_quotes_go():
    assert read(b'- A dog.\n2. A cat.\n"A cow, lying."') == ["A dog.", "A cat.", "A cow, lying."]


def test_the_output_of_caption_can_be_piped_in():
    assert read(b"trip/a b.JPG\t\x1b[32mA dog.\x1b[0m\n") == ["A dog."]


def test_a_late_accent_is_read_rightly():
    assert read(("A dog.\n" * 2000 + "A café.").encode("cp1252"))[-1] == "A café."


@pytest.mark.parametrize("length", [1001, 7999, 8000, 50_000])
def test_an_overlong_line_keeps_its_place(length):
    assert read(b"A dog.\n" + b"x" * length + b"\nA cat.") == ["A dog.", None, "A cat."]


@pytest.mark.parametrize(("data", "kind"), [(bytes(range(256)), "binary"), (b'{"caption": "A dog."}\n', "JSON")])
def test_other_kinds_of_file_are_refused(data, kind):
    with pytest.raises(UsageError, match=kind):
        read(data)
