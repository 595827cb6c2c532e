"""The reader as a whole: however the examples are saved, it gives those of the clean file."""

import csv
import io
import json
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import UsageError
from engine.styles import limits
from engine.styles.examples import read_examples, read_stream

ROOT = Path(__file__).parents[3]
CLEAN = (
    "A couple walks along the shore at sunset, wishing the evening would never end.",
    "Two cups of café crème wait by the window, as close as sweethearts.",
    "Dr. Lee’s old dog rests on the porch, his heart full of devotion!",
)


def read(content, name="style.txt", column=None):
    return read_stream(io.BytesIO(content.encode() if isinstance(content, str) else content), name, column)


words = st.sampled_from(["dog", "café", "it's", "we’d", "sea,", "runs", "3.5", "well-worn", "(so)", "tea;", "&", "£5"])
sentences = st.builds(
    lambda first, middle, end: " ".join([first, "old", "red", *middle, "here"]) + end,
    st.sampled_from(["A", "Two", "Every", "Émile"]),
    st.lists(words, max_size=12),
    st.sampled_from(".!?"),
)
posts = st.builds(
    lambda start, body, end: start + " ".join(body) + end,
    st.sampled_from(["", "🌿 ", "#new ", "NEW: ", "@ana ", "[photo] ", "✔️ ", "2 ", "*sigh* "]),
    st.lists(sentences, min_size=1, max_size=3),
    st.sampled_from(["", " 👩‍👩‍👧", " #a #b", ' "Yes," I said.']),
)
MARKERS = ["", "- ", "* ", "•\t", "  – ", "{}. ", "{}) ", "({}) ", "{}.\t", "{} - ", "{}: "]


@given(
    st.lists(posts, min_size=2, max_size=6, unique=True),
    st.sampled_from(MARKERS),
    st.sampled_from(["{}", '"{}"', "“{}”", '"{}",', "{}  "]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\r\n \r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"]),
)
def test_any_typed_list_gives_its_examples_whole(examples, marker, quotes, end, encoding):
    text = end.join(marker.format(number) + quotes.format(line) for number, line in enumerate(examples, 1))
    assert read(text.encode(encoding)) == tuple(examples)


@given(st.lists(sentences, min_size=1, max_size=6, unique=True), st.sampled_from(["utf-8", "cp1252"]))
def test_any_paragraph_gives_its_sentences(examples, encoding):
    assert read("  ".join(examples).encode(encoding)) == tuple(examples)


@given(st.lists(posts, min_size=1, max_size=5, unique=True), st.sampled_from(",;\t|"), st.integers(0, 2))
def test_any_table_gives_its_column(examples, separator, position):
    def row(cell, *others):
        return [*others[:position], cell, *others[position:]]

    table = io.StringIO()
    csv.writer(table, delimiter=separator).writerows(
        [row("Words", "id", "file"), *(row(example, "1,5", "a b.jpg") for example in examples)]
    )
    records = "\n".join(json.dumps({"id": 1, "file": "a.jpg", "words": example}) for example in examples)
    assert read(table.getvalue(), "posts.csv") == read(records, "posts.jsonl") == tuple(examples)


@given(
    st.binary() | st.text() | st.text(alphabet="ab A1.,;\"“'\n\t-#{}[]:🌿"),
    st.sampled_from(["a.txt", "a.csv", "a.jsonl"]),
)
def test_anything_gives_tidy_examples_or_a_message(content, name):
    try:
        examples = read(content, name)
    except UsageError as error:
        assert name in str(error)
    else:
        assert examples
        assert all(example and example == " ".join(example.split()) for example in examples)


@pytest.mark.parametrize(
    "text",
    [
        "My examples:\n\n" + "\n".join(CLEAN),
        "# Romantic\n\n" + "\n---\n".join(CLEAN),
        "\n".join(f"{letter}) {line}" for letter, line in zip("abc", CLEAN, strict=True)),
        "\n".join(CLEAN + CLEAN),
        " ".join(CLEAN),
        ", ".join(f'"{line}"' for line in CLEAN),
        textwrap.fill(" ".join(CLEAN), 50),
        "\n".join(textwrap.fill(line, 50, initial_indent="- ", subsequent_indent="  ") for line in CLEAN),
        json.dumps(CLEAN, indent=2),
        "\n".join(f"trip/a.jpg\t\x1b[32m{line}\x1b[0m" for line in CLEAN),
        "id\tcaption\n" + "\n".join(f"7\t{line}" for line in CLEAN),
    ],
)
def test_ways_to_type_the_same_examples(text):
    assert read(text) == CLEAN


@pytest.mark.parametrize(
    "lines",
    [
        ["Arr! The treasure be as good as ours. Heave ho!"],
        ["🌿 Just in: a mug for you. It is made for slow mornings. #mug"],
        ["I found a very good dog. He found my sandwich first. #dog #lunch"],
        ['"Yellow bananas!" called the seller, "green bananas!"', "'Tis the dogs' day"],
        ["3 - 1 at half time", "2024. What a year", "-5 degrees and still smiling", "1.5 litres of joy"],
        ["Honestly the best thing that i have seen all week", "ok but why", "so that happened."],
    ],
)
def test_what_belongs_to_the_voice_stays(lines):
    assert read("\n".join(lines)) == tuple(lines)


def test_quotes_keep_a_lone_example_whole():
    assert read(f'"{" ".join(CLEAN)}"') == (" ".join(CLEAN),)


def test_a_house_format_marks_its_own_examples():
    posts = ("🌿 A mug. Get yours. #mug", "🌿 A bowl. #bowl")
    assert read(" ".join(posts)) == read("\n\n".join(post.replace(" #", "\n#") for post in posts)) == posts


@pytest.mark.parametrize(
    "path", [*ROOT.glob("examples/*.txt"), *ROOT.glob("engine/styles/builtin/*.txt")], ids=lambda path: path.stem
)
def test_shipped_files_are_read_line_for_line(path):
    assert read_examples(path) == tuple(path.read_text(encoding="utf-8").splitlines())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n\n- \n", "no example sentences"),
        (b"PK\x03\x04 word/document.xml", "Word"),
        (r"{\rtf1\ansi A dog.}", "RTF"),
        (bytes(range(256)), "binary"),
        ("\n" * (limits.MAX_ROWS + 1), "100,000 lines"),
        ("word " * 500, "longer than 2,200"),
        ("word " * 50_000, "a line is longer"),
        ("\n".join(f"Dog {number}." for number in range(limits.MAX_EXAMPLES + 1)), "10,000 examples"),
    ],
    ids=lambda value: value if len(value) < 25 else "content",
)
def test_refusals_name_the_cause(content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.txt").open("w+b") as file:
        file.truncate(3 * limits.MAX_BYTES)
        with pytest.raises(UsageError, match="20 MB"):
            read_stream(file, "huge.txt")
        assert file.tell() == limits.MAX_BYTES + 1


def test_one_overlong_example_is_left_out_with_a_warning():
    warnings = []
    text = "\n".join([*CLEAN, "Word " * 500])
    assert read_stream(io.BytesIO(text.encode()), "a.txt", warn=warnings.append) == CLEAN
    assert "left out 1" in warnings[0]
