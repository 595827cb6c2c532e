import pytest
import torch

from engine.errors import UsageError
from engine.model.device import batch_size_for, resolve_device, thread_count
from engine.model.graphs import why_on_cpu
from engine.values import Runtime


def test_a_gpu_is_used_unless_the_cpu_is_asked_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [resolve_device(Runtime(device)) for device in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]


def test_without_a_gpu_auto_is_the_cpu_and_cuda_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert resolve_device(Runtime()) == "cpu"
    with pytest.raises(UsageError, match="Use --device cpu"):
        resolve_device(Runtime("cuda"))


def test_the_option_comes_before_the_environment(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (thread_count(Runtime(threads=5)), thread_count(Runtime())) == (5, 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "many")
    assert thread_count(Runtime()) >= 1


def test_a_gpu_gets_larger_batches_unless_a_size_is_given(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert batch_size_for(Runtime()) > batch_size_for(Runtime("cpu")) > batch_size_for(Runtime(batch_size=3)) == 3


def test_falling_back_is_explained_only_where_there_is_a_driver(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert why_on_cpu(Runtime()) is None
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert "can't use CUDA" in why_on_cpu(Runtime())
    assert why_on_cpu(Runtime("cpu")) is None
