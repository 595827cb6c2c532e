import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.outputs.naming import RelativeNames, Stems, stem

PARTS = st.sampled_from(["a", "A", "b", "é", "e\u0301", "a.jpg", "a.png", "a.jpg.png", "a b", "\udce9"])
NAMES = st.builds("{}{}".format, PARTS, st.sampled_from([".jpg", ".JPG", ".jpeg", ".png", ".CR2", ".nef", ".mov", ""]))
FOLDERS = st.lists(NAMES, unique=True, max_size=8)


@settings(max_examples=300)
@given(FOLDERS)
def test_only_a_raw_and_its_jpeg_ever_share_a_sidecar(names):
    stems = Stems.among(names)
    for one in names:
        for other in names:
            if one != other and stems.base(one) == stems.base(other):
                assert stems.partners[one] == other
                assert sorted(name.lower().endswith(("cr2", "nef")) for name in (one, other)) == [False, True]


@given(FOLDERS, st.randoms())
def test_the_order_of_the_files_changes_no_name(names, random):
    assert Stems.among(random.sample(names, len(names))) == Stems.among(names)


@given(FOLDERS, st.text(min_size=1).map("z{}.jpg".format))
def test_a_picture_with_a_stem_of_its_own_keeps_it_and_disturbs_no_other(names, lone):
    stems = Stems.among([*names, lone])
    assert stems.base(lone) == stem(lone) == lone[:-4]
    assert stems == Stems.among(names)


@pytest.mark.parametrize(
    ("names", "bases"),
    [
        (["a.CR2", "a.JPG"], ["a", "a"]),
        (["a.CR2", "a.jpg", "a.png"], ["a.CR2", "a.jpg", "a.png"]),
        (["a.heic", "a.mov"], ["a.heic", "a.mov"]),
        (["A.jpg", "a.png"], ["A.jpg", "a.png"]),
        (["a.jpg", "a.jpg.png"], ["a", "a.jpg.png"]),
        (["scan"], ["scan"]),
    ],
)
def test_sidecar_names(names, bases):
    assert list(map(Stems.among(names).base, names)) == bases


def test_folders_sidecars_and_hidden_files_are_no_pictures(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a.png").mkdir()
    for name in ("a.jpg", "a.txt", "a.xmp", "._a.jpg"):
        (tmp_path / name).touch()
    assert Stems.in_folder(str(tmp_path), ["a.jpg"]).base("a.jpg") == "a"


def test_a_linked_folder_inside_the_tables_own_keeps_its_name(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "drive").mkdir()
    (tmp_path / "set" / "more").symlink_to(tmp_path / "drive")
    names = RelativeNames(str(tmp_path / "set" / "metadata.jsonl"))
    assert names.name(f"{tmp_path}/set/more/a.jpg") == "more/a.jpg"
    assert names.name(f"{tmp_path}/set/more/../a.jpg") == "../a.jpg"
    assert names.path("../a.jpg") == os.path.realpath(tmp_path / "a.jpg")
