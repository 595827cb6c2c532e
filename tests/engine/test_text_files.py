import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.text_files import decode_text, is_binary, split_lines, tidy

TEXT = "We’d share a crème brûlée at the café — “just one”.\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "mac-roman"]
)
def test_common_encodings(encoding):
    assert decode_text(TEXT.encode(encoding)) == TEXT


@pytest.mark.parametrize("text", ["café", "It’s 20° and £5…", "Señor Müller’s naïve façade", "“¡Olé!”…”"])
def test_a_few_accents_are_read_as_windows_1252(text):
    assert decode_text(text.encode("cp1252")) == text


def test_another_alphabet_is_detected():
    text = "Собака бежит по берегу моря, а солнце медленно садится за горизонт. Дети играют в песке."
    assert decode_text(text.encode("cp1251")) == text


def test_lines_added_in_another_encoding():
    assert decode_text(TEXT.encode() + TEXT.encode("cp1252")) == TEXT * 2


@given(st.binary())
def test_any_bytes_give_text_that_can_be_written(data):
    text = decode_text(data)
    assert text.encode().decode() == text


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n", "\u2028"])
def test_line_ends(end):
    assert split_lines(f"a{end}{end}b{end}") == split_lines(f"a{end}{end}b") == ["a", "", "b"]


def test_binary_is_told_from_text():
    assert is_binary(decode_text(bytes(range(256))))
    assert not is_binary(TEXT + "\x00" * 100)


def test_tidy_keeps_joined_emoji():
    assert tidy("\ufeff cafe\u0301\xa0\u200b\tfor 👩‍👩‍👧 ") == "café for 👩‍👩‍👧"
