import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from engine.errors import ModelError
from engine.model.bundle import Architecture, BaseModel, Bundle
from engine.values import Runtime
from exporters import first_use
from exporters.first_use import captioning_graphs, ensure_image_encoder
from exporters.precision import cpu_precision
from exporters.store import GraphFile

CPU = Runtime("cpu", threads=1)
# Stands in for the child, and is killed with the graph written but not yet in its place.
KILLED_CHILD = "import os, exporters.store as s; s.GraphFile.publish = lambda *_: os.kill(os.getpid(), 9); "


def test_after_a_kill_two_runs_at_once_export_once_and_leave_nothing_over(encoder, monkeypatch, capfd):
    graph = GraphFile("image", encoder, cpu_precision())
    with monkeypatch.context() as patch:
        patch.setattr(first_use, "CHILD", KILLED_CHILD + first_use.CHILD)
        with pytest.raises(ModelError, match="export failed"):
            ensure_image_encoder(encoder, CPU)
    assert [path.suffix for path in graph.path.parent.iterdir()] == [".part"]

    said = []
    with ThreadPoolExecutor() as pool:
        paths = set(pool.map(lambda _: ensure_image_encoder(encoder, CPU, said.append), range(2)))
    assert paths == {graph.path}
    assert sum(message.startswith("Exporting") for message in said) == 1
    assert set(graph.path.parent.iterdir()) == {graph.path, graph.record}
    assert capfd.readouterr() == ("", "")

    monkeypatch.delattr(subprocess, "Popen")
    assert ensure_image_encoder(encoder, CPU) == graph.path


@pytest.mark.parametrize("damage", ["graph", "record", "no graph", "no record"])
def test_a_damaged_graph_is_made_again(encoder, monkeypatch, damage):
    graph = GraphFile("image", encoder, cpu_precision())
    with graph.draft() as draft:
        draft.write_bytes(b"weights")
        graph.publish(draft, 1.0)
    assert graph.is_whole()
    path = graph.path if damage.endswith("graph") else graph.record
    if damage.startswith("no"):
        path.unlink()
    else:
        path.write_bytes(b"weighty")
    jobs = []
    monkeypatch.setattr(first_use, "_run_child", lambda job, report: jobs.append(job.graphs))
    ensure_image_encoder(encoder, CPU)
    assert jobs == [(graph,)]


def test_a_models_folder_that_cannot_be_made_is_explained(encoder, models):
    models.write_text("a file")
    with pytest.raises(ModelError, match="set STYLECAP_MODELS"):
        ensure_image_encoder(encoder, CPU)


def test_weights_share_their_encoders_graph_but_not_their_projectors(tmp_path):
    base = BaseModel("someone/encoder", "1")
    one = Bundle(tmp_path, Architecture(base, base), {"weights": "a"})
    retrained = replace(one, checksums={"weights": "b"})
    upgraded = replace(one, architecture=Architecture(replace(base, revision="2"), base))
    images, projectors = zip(
        *([graph.path for graph in captioning_graphs(bundle, CPU)] for bundle in (one, retrained, upgraded)),
        strict=True,
    )
    assert images[0] == images[1] != images[2]
    assert len(set(projectors)) == 3
