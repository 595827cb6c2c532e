"""Choose between the CPU and a CUDA GPU, and how many threads and captions at once."""

import ctypes
import os
import sys
import warnings
from typing import Literal

from engine.errors import UsageError
from engine.values import Runtime

BATCH_SIZES = {"cpu": 32, "cuda": 128}
MOST_THREADS = 16  # one small picture at a time gains little from more


def resolve_device(runtime: Runtime) -> Literal["cpu", "cuda"]:
    if runtime.device == "cpu":
        return "cpu"
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a CUDA build of PyTorch warns where the driver is old or missing
        if torch.cuda.is_available():
            return "cuda"
    if runtime.device == "cuda":
        raise UsageError(f"--device cuda: {lack_of_cuda()}. Use --device cpu.")
    return "cpu"


def lack_of_cuda() -> str:
    import torch

    cause = "it finds no NVIDIA GPU with a working driver" if torch.version.cuda else "it was built without CUDA"
    return f"PyTorch {torch.__version__} can't use CUDA ({cause})"


def release_freed_memory() -> None:
    """glibc would keep the 100 MB that reading a graph leaves behind."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def batch_size_for(runtime: Runtime) -> int:
    return runtime.batch_size or BATCH_SIZES[resolve_device(runtime)]


def thread_count(runtime: Runtime) -> int:
    """--threads, or else OMP_NUM_THREADS, which PyTorch obeys too, or else the cores that this process may use."""
    if runtime.threads:
        return runtime.threads
    if (setting := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(setting):
        return int(setting)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)
