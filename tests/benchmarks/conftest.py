import os
import time
import tracemalloc

import cv2
import numba
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

ROWS = {}


def best_time(work, budget=1.0):
    """Seconds for the quickest of the calls that fit in the budget, after one that warms up."""
    work()
    times = []
    while sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(work):
    """What Python and NumPy allocate at once."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6, 1)


def record(table, **row):
    ROWS.setdefault(table, []).append(row)


def compare(job, ours, count, peer_seconds, agreement):
    """Record a row, and return how many times faster than the peer ours is."""
    seconds = best_time(ours) / count
    times = {
        "ours (ms)": 1000 * seconds,
        "peer (ms)": 1000 * peer_seconds,
        "ratio": peer_seconds / seconds,
    }
    record("beside the peers", job=job, **times, MB=peak_megabytes(ours), agreement=agreement)
    return times["ratio"]


@pytest.fixture
def one_core(monkeypatch):
    """The peers that matter are single-threaded, so both sides get one core."""
    cores, threads = os.sched_getaffinity(0), cv2.getNumThreads()
    os.sched_setaffinity(0, {min(cores)})
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        yield
    os.sched_setaffinity(0, cores)
    cv2.setNumThreads(threads)


def pytest_terminal_summary(terminalreporter):
    for title, rows in ROWS.items():
        terminalreporter.write_sep("-", title)
        terminalreporter.write_line(
            pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4g}".format)
        )
