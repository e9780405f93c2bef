import os
import threading
import time

import joblib
import pytest

from faceillum.core import memory, parallel
from faceillum.core.parallel import each, stream, use_scheduler


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)


def test_results_come_in_order_and_few_are_held(four_cores):
    begun = []
    results = stream(lambda item: begun.append(item) or item**2, range(100))
    assert next(results) == 0
    time.sleep(0.05)
    assert len(begun) <= 16 and list(results) == [item**2 for item in range(1, 100)]


def test_out_of_order_a_slow_item_holds_none_back(four_cores):
    others_seen = threading.Event()
    results = stream(lambda item: item or others_seen.wait(10), range(40), in_order=False)
    assert {next(results) for _ in range(39)} == set(range(1, 40))
    others_seen.set()
    assert list(results) == [True]


def test_work_within_work_starts_no_threads(four_cores):
    threads = each(lambda _: set(each(lambda _: threading.get_ident(), range(9))), range(2))
    assert [len(own) for own in threads] == [1, 1]


@pytest.mark.parametrize(("size", "at_once"), [(30, 2), (90, 1)])
def test_large_work_takes_turns(four_cores, monkeypatch, size, at_once):
    monkeypatch.setattr(memory, "capacity", lambda: (200, 100))
    running, company = [], threading.Barrier(at_once)

    def work(item):
        with memory.reserved(size):
            running.append(item)
            company.wait(10)
            time.sleep(0.01)
            count = len(running)
            running.remove(item)
        return count

    assert max(each(work, range(8))) == at_once
    with pytest.raises(MemoryError, match="it needs about"), memory.reserved(201):
        pass


@pytest.mark.slow
def test_one_worker_is_used_and_then_let_go(monkeypatch):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        use_scheduler(cluster.scheduler_address)
        there = each(lambda _: os.getpid(), range(9))
        assert os.getpid() not in there and len(set(there)) == 1
        assert set(each(lambda _: os.getpid(), range(3), local=True)) == {os.getpid()}
        assert sorted(stream(abs, range(-9, 0), in_order=False)) == list(range(1, 10))
        cluster.scale(0)
        while parallel._cluster.nthreads():
            time.sleep(0.05)
        monkeypatch.setattr(parallel, "_PATIENCE", 0.2)
        with pytest.raises(ValueError, match="has no workers"):
            each(abs, range(3))
    use_scheduler(None)
    assert set(each(lambda _: os.getpid(), range(3))) == {os.getpid()}
    assert parallel._cluster is None
