import threading

import numpy as np
import pytest

from engine.model.encoding_queue import EncodingQueue


def test_waiting_clips_go_together_and_each_gets_its_own_vectors():
    started, go, calls = threading.Event(), threading.Event(), []

    def encode(frames):
        started.set()
        go.wait(30)
        calls.append(frames.tolist())
        return -frames

    queue = EncodingQueue(encode, together=8)
    first = queue.put(np.array([1]))
    started.wait(30)
    second, dropped, third = (queue.put(np.array(clip)) for clip in ([2, 3], [4], [5]))
    dropped.cancel()
    assert queue.is_busy
    go.set()
    assert [future.result(30).tolist() for future in (first, second, third)] == [[-1], [-2, -3], [-5]]
    assert (calls, queue.is_busy) == ([[1], [2, 3, 5]], False)


def test_an_error_reaches_its_clip_alone():
    go = threading.Event()
    queue = EncodingQueue(lambda frames: go.wait(30) and np.array([1 / n for n in frames.tolist()]), together=8)
    _, bad, good = (queue.put(np.array([number])) for number in (1, 0, 2))
    go.set()
    assert good.result(30).tolist() == [0.5]
    with pytest.raises(ZeroDivisionError):
        bad.result(30)
