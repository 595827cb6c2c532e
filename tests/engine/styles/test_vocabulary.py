import pytest

from engine.errors import UsageError
from engine.styles.vocabulary import read_vocabulary

TERMS = ("Aurora lamp", "crème brûlée", "Eurasian jay")


@pytest.mark.parametrize(
    "data",
    [
        "Aurora lamp\ncrème brûlée\nEurasian jay\n".encode(),
        "Birds:\r\n- Eurasian jay\r\n\r\n# shop\r\n- Aurora  lamp,\r\n- crème brûlée\r\n- aurora LAMP".encode("cp1252"),
        '1. "Eurasian jay"\n2. "crème brûlée"\n3. "Aurora lamp"\n'.encode("utf-16"),
    ],
)
def test_a_list_reads_the_same_however_it_was_typed(tmp_path, data):
    (tmp_path / "things.txt").write_bytes(data)
    assert read_vocabulary(tmp_path / "things.txt") == TERMS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "names 0 things"),
        ("jay, wren, robin", "its own line"),
        ("A jay sits on a branch in the sun.", "its own line"),
        ('["jay", "wren"]', "JSON"),
        ("\n".join(f"thing {number}" for number in range(5001)), "5,001"),
    ],
    ids=["empty", "commas", "sentence", "json", "long"],
)
def test_what_is_no_list_of_things_is_refused(tmp_path, text, message):
    (tmp_path / "things.txt").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_vocabulary(tmp_path / "things.txt")
