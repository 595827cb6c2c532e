import pytest
import torch

from engine.errors import UsageError
from engine.model.device import resolve_device, thread_count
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
