import json

from hypothesis import example, given
from hypothesis import strategies as st

from engine.outputs.csv_file import CsvFile
from engine.outputs.rows import FIELDS, RESTYLE_FIELDS, Affixes, Row, csv_cells, json_line, make_row, text_lines
from engine.values import Styled

PIECES = [
    "=",
    "+",
    "-",
    "@",
    "'",
    " ",
    "\t",
    "\r",
    "\n",
    "\\",
    "x",
    "e9",
    "5c",
    "\udce9",
    '"',
    ",",
    ";",
    "犬",
    "\u2028",
]
NAMES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


@given(name=NAMES, for_spreadsheets=st.booleans())
@example(name="\\xe9\udce9\\x5c", for_spreadsheets=True)
@example(name="''=1", for_spreadsheets=True)
def test_any_name_comes_back_from_csv(tmp_path_factory, name, for_spreadsheets):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    with path.open("wb") as file:
        CsvFile(for_spreadsheets).write(file, list(FIELDS), [Row("plain", "a", "a", file_name=name).as_dict()])
    assert [row["file_name"] for row in CsvFile(for_spreadsheets).read(path)] == [name]


@given(NAMES)
def test_no_cell_starts_a_formula(text):
    cells = csv_cells({"file_name": text, "caption": text})
    assert not any(cell.lstrip(" ").startswith(("=", "+", "-", "@")) or cell[0] in "\t\r" for cell in cells.values())


@given(NAMES)
def test_any_name_is_one_line_of_json_or_text(name):
    row = Row("plain", "a dog", "a dog", file_name=name)
    [line] = json_line(row.as_dict()).encode().decode().splitlines()
    assert json.loads(line)["file_name"] == name
    [line] = text_lines(row).splitlines()
    assert line.split("\t")[1:] == ["a dog"]


def test_a_restyled_row_has_no_file():
    row = make_row("warm", "a dog", Styled("a dear dog", (), 0.123456), Affixes("ohwx ", ""))
    assert tuple(row.as_dict()) == RESTYLE_FIELDS
    assert (text_lines(row), row.style_score) == ("ohwx a dear dog\n", 0.123)
