import pytest

from engine.errors import UsageError
from engine.outputs.xmp import merge_xmp
from engine.styles.examples import read_examples


def test_each_sidecar_is_one_example(tmp_path):
    files = {
        "a.txt": "A café at dawn. Nobody is\r\nthere yet.".encode("cp1252"),
        "b.JPG.xmp": merge_xmp(None, "A bridge in fog.", "", ""),
        "c.jpg.xmp": b"<broken",
        "d.txt": b"x" * 200_000,
        "notes.txt": b"Buy more film.",
        "._a.txt": b"Resource fork.",
        "trip/e.caption": b"A quiet lane.",
        "@eaDir/a.txt": b"Thumbnail data.",
    } | dict.fromkeys(["a.jpg", "b.JPG", "c.jpg", "d.png"], b"")
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    warnings = []
    examples = read_examples(tmp_path, warn=warnings.append)
    assert examples == ("A café at dawn. Nobody is there yet.", "A bridge in fog.", "A quiet lane.")
    assert len(warnings) == 2
    assert "c.jpg.xmp" in warnings[0]
    assert "larger than" in warnings[1]


def test_a_folder_without_captions_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no captions"):
        read_examples(tmp_path)
