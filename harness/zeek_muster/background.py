"""Runs jobs on other threads while the main thread prepares the next ones."""

from __future__ import annotations

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """A KeyboardInterrupt inside the pool's own code can leave a lock held, and hang the pool."""
    deferred: list[int] = []
    handlers = {
        number: signal.signal(number, lambda received, _: deferred.append(received))
        for number in STOP_SIGNALS
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for received in deferred:
            signal.raise_signal(received)


def run_in_background(jobs: Iterable[Callable[[], None]], threads: int, in_flight: int) -> None:
    """Asks for the next job only while at most `in_flight` are unfinished."""
    with ThreadPoolExecutor(threads) as pool:
        unfinished: deque[Future[None]] = deque()
        for job in jobs:
            with _signals_deferred():
                unfinished.append(pool.submit(job))
                if len(unfinished) > in_flight:
                    unfinished.popleft().result()
        with _signals_deferred():
            for future in unfinished:
                future.result()
