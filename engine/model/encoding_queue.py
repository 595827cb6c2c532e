"""The image encoder on a thread of its own, so that it works while the text networks do."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np


class EncodingQueue:
    """Up to `together` waiting clips go to `encode` as one array of frames, which suits a GPU."""

    def __init__(self, encode: Callable[[np.ndarray], np.ndarray], together: int) -> None:
        self._encode, self._together = encode, together
        self._waiting: deque[tuple[np.ndarray, Future[np.ndarray]]] = deque()
        self._thread = ThreadPoolExecutor(1, "stylecap-encoder")

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def put(self, frames: np.ndarray) -> Future[np.ndarray]:
        future: Future[np.ndarray] = Future()
        self._waiting.append((frames, future))
        self._thread.submit(self._work)
        return future

    def _work(self) -> None:
        taken = [self._waiting.popleft() for _ in range(min(self._together, len(self._waiting)))]
        if taken := [(frames, future) for frames, future in taken if future.set_running_or_notify_cancel()]:
            self._answer(taken)

    def _answer(self, taken: list[tuple[np.ndarray, Future[np.ndarray]]]) -> None:
        try:
            vectors = self._encode(np.concatenate([frames for frames, _ in taken]))
        except Exception as error:
            if len(taken) == 1:
                taken[0][1].set_exception(error)
            else:
                for clip in taken:
                    self._answer([clip])
            return
        ends = np.cumsum([len(frames) for frames, _ in taken])
        for (_, future), own in zip(taken, np.split(vectors, ends[:-1]), strict=True):
            future.set_result(own)
