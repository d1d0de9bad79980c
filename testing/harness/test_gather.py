import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from zeek_muster.capture.gather import Gathering, write_gathered


def scattered(count):
    random = np.random.default_rng(1)
    memory = random.integers(0, 256, 1 << 16, np.uint8)
    starts, sizes = random.integers(0, 60000, count), random.choice([0, 1, 70, 1500], count)
    spans = np.stack([starts + memory.ctypes.data, sizes], axis=1).astype(np.uintp)
    expected = b"".join(memory[at : at + size].tobytes() for at, size in zip(starts, sizes))
    return Gathering(spans, [memory]), expected


def test_writes_that_signals_cut_short_are_taken_up_again():
    gathering, expected = scattered(5000)
    reading, writing = os.pipe()
    writer, received, signals = threading.get_ident(), bytearray(), []

    def read_slowly():
        while part := os.read(reading, 50000):
            received.extend(part)
            time.sleep(0.002)
            signal.pthread_kill(writer, signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, lambda *_: signals.append(1))
    reader = threading.Thread(target=read_slowly)
    reader.start()
    try:
        write_gathered(writing, gathering)
    finally:
        os.close(writing)
        reader.join()
        os.close(reading)
        signal.signal(signal.SIGUSR1, before)
    assert received == expected and len(signals) > 10


def test_a_full_disk_is_an_error():
    with Path("/dev/full").open("wb") as full, pytest.raises(OSError, match="No space"):
        write_gathered(full.fileno(), scattered(10)[0])
