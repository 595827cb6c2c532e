import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from engine.batch import table
from engine.outputs.gallery import read_gallery
from tests.library import csv_rows, jsonl, names, snapshot, text, write_jsonl

UPDATE = ("--if-exists", "update")


def save_as_excel(rows, encoding="cp1252", separator=";"):
    with Path("out.csv").open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=separator)
        writer.writeheader()
        for row in rows:
            scores = {name: row[name].replace(".", ",") for name in ("style_score", "confidence") if separator == ";"}
            writer.writerow(row | scores)
        file.write(separator * (len(rows[0]) - 1) + "\r\n")


@pytest.mark.parametrize(
    ("name", "read"),
    [("out.jsonl", jsonl), ("out.csv", csv_rows), ("out.html", lambda path: read_gallery(Path(path).read_bytes())[0])],
)
def test_a_rerun_adds_only_what_is_new_and_keeps_path_order(library, name, read):
    library.add("b.jpg", "d/e.jpg")
    library.run("-o", name, "-s", "warm.txt")
    written = Path(name).stat().st_mtime_ns
    library.run("-o", name, "-s", "warm.txt")
    assert not library.calls
    assert Path(name).stat().st_mtime_ns == written

    library.add("a.jpg")
    library.run("-o", name, "-s", "warm.txt", "-s", "cold.txt", "--batch-size", "1")
    assert (library.calls["decode"], library.calls["restyle"]) == (1, 4)
    assert [(row["file_name"], row["style"]) for row in read(name)] == [
        (f"photos/{file}.jpg", style) for file in ("a", "b", "d/e") for style in ("cold", "warm")
    ]


def test_a_gallery_keeps_its_thumbnails_and_gets_them_for_cached_files(library):
    library.add("a.jpg")
    library.run()
    library.run("-o", "out.html")
    assert (library.calls["decode"], library.calls["encode"]) == (1, 0)
    library.add("b.jpg")
    library.run("-o", "out.html", "--no-cache")
    thumbnails = read_gallery(Path("out.html").read_bytes())[1]
    assert list(thumbnails) == ["photos/a.jpg", "photos/b.jpg"]
    assert len(set(thumbnails.values())) == 2


def test_file_names_are_relative_to_the_table_however_the_files_are_reached(library):
    library.add("trip/a.jpg")
    Path("link").symlink_to("photos")
    Path("tables").mkdir()
    for folder in ("photos", "./photos/", str(Path("photos").resolve()), "link", "tables/../photos/trip"):
        library.run("-o", "photos/metadata.jsonl", "-o", "tables/out.jsonl", paths=[folder])
        assert names(jsonl("photos/metadata.jsonl")) == ["trip/a.jpg"]
        assert names(jsonl("tables/out.jsonl")) == ["../photos/trip/a.jpg"]
    assert "outside the folder" in library.run("-o", "tables/metadata.jsonl").stderr


def test_edited_cells_and_added_columns_are_kept(library):
    library.add("a.jpg", "b.jpg")
    library.run("-o", "out.jsonl")
    a, b = jsonl("out.jsonl")
    write_jsonl("out.jsonl", [b | {"keywords": ["Rex"], "stars": 5}, a | {"caption": "Mine."}])
    library.add("a.jpg", "b.jpg", "c.jpg")
    library.run("-o", "out.jsonl", *UPDATE)
    new_a, new_b, new_c = jsonl("out.jsonl")
    assert new_a == a | {"caption": "Mine.", "stars": None}
    assert (new_b["keywords"], new_b["stars"]) == (["Rex"], 5)
    assert new_b["caption"] == new_b["plain"] != b["plain"]
    assert list(new_a) == list(new_b) == list(new_c)


def test_if_exists_holds_for_tables_too(library):
    library.add("a.jpg")
    library.run("-o", "out.jsonl")
    [row] = jsonl("out.jsonl")
    assert "Skipped 1 caption" in library.run("-o", "out.jsonl", "--seed", "1").stderr
    write_jsonl("out.jsonl", [row | {"caption": "Mine."}])
    for mode, expected in [("append", "Mine. {}"), ("append", "Mine. {}"), ("replace", "{}")]:
        library.run("-o", "out.jsonl", "--if-exists", mode)
        assert jsonl("out.jsonl") == [row | {"caption": expected.format(row["plain"])}]


@pytest.mark.parametrize(
    ("encoding", "separator"), [("cp1252", ";"), ("cp1252", ","), ("utf-8-sig", ";"), ("utf-16", "\t")]
)
def test_a_table_survives_excel(library, encoding, separator):
    Path("warm.txt").write_text("so lovely 🌹\n")
    library.add("café.jpg", "犬.jpg", "猫.jpg", "zebra.jpg")
    options = ("-o", "out.csv", "-s", "warm.txt")
    library.run(*options)
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbffile_name,")
    rows = [row | {"notes": f"=LEN(D{number})"} for number, row in enumerate(csv_rows("out.csv"))]
    rows[0]["caption"] = "Müller’s café; mine"
    save_as_excel(rows[::-1], encoding, separator)
    library.run(*options, "--prune")
    assert not library.calls

    library.add("new.jpg", "zebra.jpg")
    library.run(*options, "--seed", "2", *UPDATE)
    merged = {row["file_name"]: row for row in csv_rows("out.csv", separator)}
    assert list(merged) == [f"photos/{name}.jpg" for name in ("café", "new", "zebra", "犬", "猫")]
    assert all(merged[row["file_name"]]["notes"] == row["notes"] for row in rows)
    assert merged.pop("photos/café.jpg")["caption"] == "Müller’s café; mine"
    assert all(row["caption"] == row["plain"] + ", so lovely 🌹 (2)" for row in merged.values())
    assert merged["photos/zebra.jpg"]["confidence"].replace(",", ".") != rows[1]["confidence"]
    assert {row["style_score"] for row in merged.values()} == {"0,75" if separator == ";" else "0.75"}


def test_an_edit_stays_with_its_picture_when_excel_has_sorted_the_rows_and_lost_their_names(library):
    library.add("犬.jpg", "猫.jpg")
    library.run("-o", "out.csv")
    dog, cat = csv_rows("out.csv")
    save_as_excel([cat | {"caption": "My cat."}, dog])
    library.add("new.jpg")
    library.run("-o", "out.csv")
    captions = {row["file_name"]: row["caption"] for row in csv_rows("out.csv", ";")}
    assert (captions["photos/犬.jpg"], captions["photos/猫.jpg"]) == (dog["caption"], "My cat.")


def test_odd_rows_and_columns_of_a_persons_are_kept(library):
    library.add("a.jpg", "b.jpg")
    lines = ["caption,style,file_name,,x,x", "one,plain,photos/a.jpg,1,2,3,4", "two,plain,photos/a.jpg", "a note,,"]
    Path("out.csv").write_text("sep=,\n" + "\n".join(lines))
    library.run("-o", "out.csv", "--prune", "--if-exists", "append")
    header, note, one, two, new = csv.reader(text("out.csv").removeprefix("\ufeff").splitlines())
    assert header[:7] == ["caption", "style", "file_name", "", "x", "x", ""]
    assert (note[0], one[0][:10], one[3:7], two[0], new[2]) == (
        "a note",
        "one a view",
        list("1234"),
        "two",
        "photos/b.jpg",
    )


def test_formulas_are_escaped_except_in_metadata_csv(library):
    library.add("=1+1.jpg")
    for _ in range(2):
        library.run("-o", "photos/out.csv", "-o", "photos/metadata.csv", "--prefix", "@me", *UPDATE, "--prune")
        [escaped], [bare] = csv_rows("photos/out.csv"), csv_rows("photos/metadata.csv")
        assert (escaped["file_name"], escaped["caption"]) == ("'=1+1.jpg", f"'@me {bare['plain']}")
        assert (bare["file_name"], bare["caption"]) == ("=1+1.jpg", f"@me {bare['plain']}")
    assert not library.calls
    assert text("photos/metadata.csv").startswith("file_name")


def test_rows_stay_until_prune_which_drops_only_those_of_files_that_are_gone(library):
    library.add("a.jpg", "b.png", "old/c.jpg", "old/d.jpg")
    library.run("-o", "out.jsonl")
    Path("photos/old/c.jpg").unlink()
    library.run("-o", "out.jsonl")
    assert len(jsonl("out.jsonl")) == 4
    for choice in (
        ["--include", "*.png"],
        ["--exclude", "*"],
        ["--shard", "1/9"],
        ["-s", "warm.txt", "--include", "x"],
    ):
        library.run("-o", "out.jsonl", "--prune", *choice)
        assert names(jsonl("out.jsonl")) == ["photos/a.jpg", "photos/b.png", "photos/old/d.jpg"]
    shutil.rmtree("photos/old")
    assert "Dropped 1 row" in library.run("-o", "out.jsonl", "--prune", paths=["photos/a.jpg"]).stderr
    assert names(jsonl("out.jsonl")) == ["photos/a.jpg", "photos/b.png"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("out.csv", b"month,rent\nMay,900\n"),
        ("out.csv", b'file_name,style,caption\na.jpg,plain,"never closed\n'),
        ("out.csv", b"\xef\xbb\xbffile_name,style,caption\na.jpg,plain,caf\xe9\n"),
        ("out.csv", "file_name,style,caption\na.jpg,plain,犬。\n".encode("cp932")),
        ("out.jsonl", b'{"file_name": "a.jpg", "text": "from another tool"}\n'),
        ("out.jsonl", b"\xff\x00 not JSON"),
        ("out.html", b"<h1>My home page</h1>"),
    ],
)
def test_another_kind_of_file_is_exit_2_without_overwrite(library, name, content):
    library.add("a.jpg")
    Path(name).write_bytes(content)
    before = snapshot()
    assert "--overwrite" in library.run("-o", name, "--sidecar", "txt", code=2).stderr
    assert snapshot() == before
    library.run("-o", name, "--overwrite")
    assert "Nothing new" in library.run("-o", name).stderr


@pytest.mark.parametrize(
    ("output", "ledger_lost"), [("-o=out.csv", False), ("-o=out.csv", True), ("--sidecar=xmp", False)]
)
def test_a_folder_that_had_media_and_is_now_empty_is_exit_2(library, home, output, ledger_lost):
    output = output.split("=")
    library.add("a.jpg")
    library.run(*output)
    shutil.rmtree("photos")
    Path("photos").mkdir()
    if ledger_lost:
        shutil.rmtree(home / "state")
    before = snapshot()
    assert "mounted" in library.run(*output, code=2).stderr
    assert snapshot() == before
    library.run(*output, "--overwrite")
    library.run(*output)


def test_the_rows_of_an_unmounted_drive_are_never_pruned(library, monkeypatch):
    library.add("here/a.jpg", "nas/b.jpg")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: path.endswith("nas"))
        library.run("-o", "out.jsonl")
    Path("photos/nas/b.jpg").unlink()
    assert "nas had photos" in library.run("-o", "out.jsonl", "--prune", code=2).stderr
    Path("photos/nas").rmdir()
    library.run("-o", "out.jsonl", "--prune", paths=["photos/here"])
    assert len(jsonl("out.jsonl")) == 2


@pytest.mark.parametrize("option", ["-o", "--errors"])
@pytest.mark.parametrize("name", ["missing/out.csv", "folder.csv", "warm.txt/out.csv"])
def test_an_unwritable_output_is_exit_4_before_any_work(library, option, name):
    library.add("a.jpg")
    Path("folder.csv").mkdir()
    assert f"Can't write {name}" in library.run(option, name, code=4).stderr
    assert not library.calls


def test_rows_are_saved_as_the_run_goes_around_edits_made_meanwhile(library, monkeypatch):
    library.add("a.jpg", "b.jpg")
    monkeypatch.setattr(table, "PAUSE_PER_SAVE", 0)
    describe = library.captioner.describe

    def editing(clips):
        if Path("out.jsonl").exists():
            write_jsonl("out.jsonl", [row | {"caption": "Mine.", "seen": True} for row in jsonl("out.jsonl")])
        return describe(clips)

    monkeypatch.setattr(library.captioner, "describe", editing)
    library.run("-o", "out.jsonl", "--batch-size", "1", "--overwrite")
    assert [(row["caption"] == "Mine.", row["seen"]) for row in jsonl("out.jsonl")] == [(True, True), (False, None)]


def test_saves_grow_rarer_as_they_grow_dearer(library, monkeypatch):
    library.add(*(f"{number}.jpg" for number in range(40)))
    clock, rows_written, merge = [0.0], [], table.Table._merge_into_file

    def merging(self):
        merge(self)
        rows_written.append(len(jsonl("out.jsonl")))
        clock[0] += rows_written[-1] / 20

    class Time:
        @staticmethod
        def monotonic():
            return clock[0] + library.calls["encode"]

    monkeypatch.setattr(table.Table, "_merge_into_file", merging)
    monkeypatch.setattr(table, "time", Time)
    library.run("-o", "out.jsonl", "--batch-size", "1")
    assert len(rows_written) > 3
    assert sum(rows_written) < 4 * 40


def test_saves_that_memory_forces_grow_rarer_too(library, monkeypatch):
    library.add(*(f"{number}.jpg" for number in range(40)))
    monkeypatch.setattr(table, "PAUSE_PER_SAVE", 10**6)
    monkeypatch.setattr(table, "MAX_WAITING_ROWS", 2)
    monkeypatch.setattr(table, "WAITING_SHARE", 0.5)
    lengths, merge = [], table.Table._merge_into_file
    monkeypatch.setattr(
        table.Table, "_merge_into_file", lambda self: merge(self) or lengths.append(len(jsonl("out.jsonl")))
    )
    library.run("-o", "out.jsonl", "--batch-size", "1")
    assert lengths == [1, 3, 5, 8, 12, 18, 27, 40]


def test_the_datasets_library_loads_the_folder(library, tmp_path):
    library.add("a b.png", "trip/犬.png")
    library.run("-o", "photos/metadata.jsonl", "-s", "warm.txt")
    shutil.copytree("photos", "copy", ignore=shutil.ignore_patterns("*.jsonl"))
    library.run("-o", "copy/metadata.csv", "-s", "warm.txt", "--variants", "2", paths=["copy"])
    program = """import datasets, json
for folder in ("photos", "copy"):
    rows = datasets.load_dataset("imagefolder", data_dir=folder, split="train")
    print(json.dumps([[row["image"].size, row["caption"]] for row in rows]))"""
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf"), "USE_TORCH": "0"}
    loaded = subprocess.run([sys.executable, "-c", program], env=os.environ | offline, capture_output=True, text=True)
    expected = [[[24, 16], row["caption"]] for row in jsonl("photos/metadata.jsonl")]
    assert list(map(json.loads, loaded.stdout.splitlines())) == [expected, expected], loaded.stderr
