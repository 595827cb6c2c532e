"""How a cluster is divided into workers."""

import pytest

from engine.batch.ray_pool import Pool, size_pool
from engine.errors import UsageError
from engine.values import Runtime


def node(cores, gigabytes=64, gpus=0):
    return {"CPU": float(cores), "memory": gigabytes * 1e9, "GPU": float(gpus)}


@pytest.mark.parametrize(
    ("nodes", "runtime", "pool"),
    [
        ([node(1)], Runtime(), Pool(1, 1)),
        ([node(0), node(16), node(5)], Runtime(), Pool(10, 2)),
        ([node(16, gigabytes=10)], Runtime(), Pool(4, 4)),
        ([node(4, gigabytes=1)], Runtime(), Pool(1, 4)),
        ([node(8)], Runtime(threads=1), Pool(8, 1)),
        ([node(8), node(4)], Runtime(threads=100), Pool(1, 8)),
        ([node(64), node(32, gpus=4)], Runtime(), Pool(4, 4, 1)),
        ([node(2, gpus=4)], Runtime("cuda"), Pool(2, 1, 1)),
        ([node(8, gpus=1)], Runtime("cpu"), Pool(4, 2)),
        ([node(0)], Runtime("cuda"), Pool(1, 2, 1)),
    ],
)
def test_workers_fit_the_cores_the_memory_and_the_gpus(nodes, runtime, pool):
    assert size_pool(nodes, runtime) == pool


def test_cuda_needs_a_gpu_in_the_cluster():
    with pytest.raises(UsageError, match="no GPU"):
        size_pool([node(8)], Runtime("cuda"))
