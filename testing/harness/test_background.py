"""Ctrl-C ends background work, whenever it comes."""

import subprocess
import sys

INTERRUPT_AT_EACH_CALL = """
import signal, sys, time
from zeek_muster.background import run_in_background

def is_interrupted_at(moment):
    calls = 0

    def count(frame, event, _):
        nonlocal calls
        if event == "c_return" and frame.f_code.co_filename.endswith("threading.py"):
            calls += 1
            if calls == moment:
                signal.raise_signal(signal.SIGINT)

    sys.setprofile(count)
    try:
        run_in_background([lambda: time.sleep(0.001)] * 20, threads=1, in_flight=2)
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False

# A background job inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)
print(sum(map(is_interrupted_at, range(1, 61))))
"""


def test_ctrl_c_inside_the_thread_pool():
    command = [sys.executable, "-c", INTERRUPT_AT_EACH_CALL]
    assert subprocess.check_output(command, text=True, timeout=60) == "60\n"
