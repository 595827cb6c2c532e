"""How many workers a cluster gets, and what each of them may use."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from engine.errors import UsageError
from engine.model.device import MOST_THREADS
from engine.values import Runtime

THREADS = 2  # a captioner and its decoder; more workers gain more than more threads do
GPU_THREADS = 4
WORKER_BYTES = 2_500_000_000  # with the witness and the mimic, in int8

Node = Mapping[str, float]  # its resources, by Ray's names


class Pool(NamedTuple):
    workers: int
    threads: int
    gpus: int = 0  # for each worker


def size_pool(nodes: Sequence[Node], runtime: Runtime) -> Pool:
    """One worker for each GPU; without GPUs, as many as the cores and the memory hold."""
    nodes = [node for node in nodes if _cores(node)]
    if not nodes:  # a cluster that adds machines when it is asked for a worker
        return Pool(1, runtime.threads or THREADS, int(runtime.device == "cuda"))
    with_gpus = [node for node in nodes if _gpus(node)]
    if with_gpus and runtime.device != "cpu":
        share = max(1, min(GPU_THREADS, *(_cores(node) // _gpus(node) for node in with_gpus)))
        threads = _fitted(runtime.threads or share, with_gpus)
        return Pool(sum(min(_gpus(node), _cores(node) // threads) for node in with_gpus), threads, 1)
    if runtime.device == "cuda":
        raise UsageError("--device cuda: the Ray cluster has no GPU. Use --device cpu.")
    threads = _fitted(runtime.threads or min(MOST_THREADS, max(THREADS, *map(_threads_within_memory, nodes))), nodes)
    return Pool(sum(_cores(node) // threads for node in nodes), threads)


def _threads_within_memory(node: Node) -> int:
    """Ray places workers by their cores, so wider workers are how a node that is short of memory gets fewer."""
    return math.ceil(_cores(node) / max(1, node.get("memory", 0) // WORKER_BYTES))


def _fitted(threads: int, nodes: Sequence[Node]) -> int:
    """A worker that fits no node would be waited for without end."""
    return min(threads, max(map(_cores, nodes)))


def _cores(node: Node) -> int:
    return int(node.get("CPU", 0))


def _gpus(node: Node) -> int:
    return int(node.get("GPU", 0))
