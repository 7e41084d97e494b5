import os
import time

from flicker.pipeline.pool import new_executor

HELD = []


def grow(megabytes):
    HELD.append(b"x" * (megabytes << 20))
    time.sleep(1.1 * bool(megabytes))  # loky looks at a worker's memory once a second
    return os.getpid()


def test_a_worker_that_holds_full_hd_segments_is_not_taken_for_a_leak():
    with new_executor(1) as executor:
        assert len({executor.submit(grow, size).result() for size in (0, 400, 0)}) == 1
