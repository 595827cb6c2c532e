"""Ray's driver, in a child process: a commission in on standard input, pickled replies out on standard output.

Ray takes over SIGTERM, prints to both streams, and ends its process when it loses the cluster. In here, none of that
reaches the process that holds the locks and the unsaved rows.
"""

import os
import pickle
import secrets
import shutil
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple
from urllib.parse import urlsplit

from engine.batch.ray_pool import Pool, size_pool
from engine.batch.ray_worker import Worker
from engine.errors import ModelError, StylecapError, UsageError
from engine.values import Runtime

CONNECTED, FINISHED = "connected", "finished"  # the other replies are a pickled Outcome, or an error
STOP_SECONDS = 15

_KNOCK_SECONDS = 10
_RETRIES = 5  # a batch that kills every worker it is given to must stop the run in the end
_STORE_BYTES = 256 << 20  # only paths and rows pass through it; Ray would take a third of the memory
# Ray Data holds a whole dataset's blocks, so a library goes in rounds, each long enough to pay for loading the model.
_ROUND_PER_WORKER = 2000
_LONGEST_ROUND = 200_000

_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # On Linux too, this makes a new node take the loopback address, and not ask for the route to 8.8.8.8.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the working folder
}


class Commission(NamedTuple):
    address: str
    runtime: Runtime
    assignment: bytes
    batches: list[bytes]


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    commission = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        connect(commission.address)
        _send(replies, CONNECTED)
        for outcome in _outcomes(commission):
            _send(replies, outcome)
        _send(replies, FINISHED)
    except StylecapError as error:
        _send(replies, error)
    except Exception as error:
        _send(replies, _explained(StylecapError, "Ray gave up ({}). The same command goes on from here.", error))
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            if ray := sys.modules.get("ray"):
                ray.shutdown(wait_for_processes=True)
        finally:
            os._exit(0)


def connect(address: str) -> None:
    """Join the cluster at `address`, or start one that contacts nothing but loopback. Call it before importing Ray."""
    os.environ.update(_SETTINGS)
    if address not in ("", "auto"):
        _knock(address)
    if not address:
        os.environ.pop("RAY_REDIS_ADDRESS", None)
        os.environ["RAY_AUTH_MODE"] = "token"  # other users of this machine can reach loopback
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    try:
        import ray.data
    except ImportError as error:
        raise missing_ray(f"does not load: {error}") from error
    try:
        if address:
            ray.init(address, log_to_driver=False)
        else:
            _start_cluster()
    except Exception as error:
        message = "Can't join the Ray cluster ({})." if address else "Ray could not start ({})."
        raise _explained(UsageError if address else StylecapError, message, error) from error


def missing_ray(cause: str) -> ModelError:
    return ModelError(f"--ray needs Ray, which {cause}. Install it with: pip install 'stylecap[ray]'")


def _knock(address: str) -> None:
    """Ray itself would keep trying for many minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("give HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), _KNOCK_SECONDS).close()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"--ray {address}: no Ray cluster answers there ({cause}).") from error


def _start_cluster() -> None:
    from unittest import mock

    import ray
    from ray._private.node import Node

    # Even without a dashboard and with statistics off, the API server asks three clouds' metadata services where it
    # runs. No option leaves it out, and Ray Data does not need it.
    with mock.patch.object(Node, "start_api_server"):
        ray.init(
            "local",
            include_dashboard=False,
            num_gpus=None if shutil.which("nvidia-smi") else 0,  # Ray also counts GPUs that have no CUDA
            resources={"TPU": 0},  # on finding one, Ray asks Google's metadata service about it
            object_store_memory=_STORE_BYTES,
            log_to_driver=False,
        )


def _outcomes(commission: Commission) -> Iterator[bytes]:
    import ray

    batches = commission.batches
    while batches:
        pool = size_pool([node["Resources"] for node in ray.nodes() if node["Alive"]], commission.runtime)
        length = min(pool.workers * _ROUND_PER_WORKER, _LONGEST_ROUND)
        try:
            yield from _round(batches[:length], commission.assignment, pool)
        except ray.exceptions.RayActorError as error:
            message = "Ray's workers keep dying ({}). If memory is short, a larger --threads makes fewer of them."
            raise _explained(StylecapError, message, error) from error
        del batches[:length]


def _round(batches: list[bytes], assignment: bytes, pool: Pool) -> Iterator[bytes]:
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.execution_no_progress_timeout_s = -1  # a first download, or a busy cluster, may take any time
    context.max_consecutive_actor_init_deaths = _RETRIES
    dataset = ray.data.from_items(batches, override_num_blocks=len(batches)).map_batches(
        Worker,
        fn_constructor_args=(assignment, pool.threads, ray.get_runtime_context().get_node_id()),
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(size=min(pool.workers, len(batches))),
        num_cpus=pool.threads,
        num_gpus=pool.gpus,
        max_task_retries=_RETRIES,
    )
    for block in dataset.iter_batches(batch_size=None, prefetch_batches=0):
        yield from map(bytes, block["item"])


def _explained(kind: type[StylecapError], message: str, error: Exception) -> StylecapError:
    """Ray's messages run to many lines. Those that quote a traceback end with the cause; others begin with it."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    explained = kind(message.format(lines[-1 if 'File "' in str(error) else 0].strip().rstrip(".")))
    explained.add_note("".join(traceback.format_exception(error)))
    return explained


def _send(replies: BinaryIO, value: object) -> None:
    pickle.dump(value, replies)
    replies.flush()


def _stop_with_parent() -> None:
    """The pipe closes when the parent has had enough, or ends, however it ends."""
    with suppress(OSError):
        os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(STOP_SECONDS)
    os._exit(1)  # what Ray started ends with this process
