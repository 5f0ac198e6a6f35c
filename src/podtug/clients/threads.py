"""Waits for many servers at once."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_SIGNAL_CHECK = 0.2  # seconds: a Ctrl-C that lands on another thread wakes no wait


def in_parallel(work: Callable[[T], R], items: Iterable[T], at_once: int) -> Generator[R, None, None]:
    """The results, in order. After an error or Ctrl-C, nothing more is started and nothing is waited for.

    A ThreadPoolExecutor would hold up the exit until each silent server had timed out.
    """
    jobs = [(item, Future[R]()) for item in items]
    waiting = deque(jobs)

    def serve() -> None:
        while True:
            try:
                item, result = waiting.popleft()
            except IndexError:
                return
            try:
                result.set_result(work(item))
            except BaseException as error:
                result.set_exception(error)

    try:
        for _ in jobs[:at_once]:
            threading.Thread(target=serve, daemon=True).start()
        for _, result in jobs:
            while not result.done():
                wait([result], _SIGNAL_CHECK)
            yield result.result()
    finally:
        waiting.clear()
