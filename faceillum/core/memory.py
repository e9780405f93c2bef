"""Sharing the machine's memory among threads, so that large photographs take turns."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import psutil

_SHARE = 0.7  # of the free memory: the rest is for other programs, and for a poor estimate


def _limits() -> Iterator[int]:
    """The most that this process may hold: by its machine, container or job, and Dask worker."""
    yield psutil.virtual_memory().total
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            group = Path(line.split(":", 2)[2].lstrip("/"))
            for level in (group, *group.parents):
                for file in (f"{level}/memory.max", f"memory/{level}/memory.limit_in_bytes"):
                    with contextlib.suppress(OSError, ValueError):  # the second for "max"
                        yield int(Path("/sys/fs/cgroup", file).read_text())
    if distributed := sys.modules.get("distributed"):
        with contextlib.suppress(ValueError):  # this is not a worker
            yield distributed.get_worker().memory_manager.memory_limit or sys.maxsize


def capacity() -> tuple[int, int]:
    """The bytes that this process could ever have, and those that are free for it now."""
    most = min(_limits())
    return most, min(psutil.virtual_memory().available, most - psutil.Process().memory_info().rss)


class _Budget:
    def __init__(self) -> None:
        self.change = threading.Condition()
        self.most = self.free = self.taken = 0

    def has_room(self, size: int) -> bool:
        if not self.taken:
            self.most, self.free = capacity()
        return not self.taken or self.taken + size <= _SHARE * self.free


_budget = _Budget()


@contextlib.contextmanager
def reserved(size: int) -> Iterator[None]:
    """Wait until `size` bytes fit beside what other threads have reserved, or they are done."""
    with _budget.change:
        _budget.change.wait_for(lambda: _budget.has_room(size))
        if size > _budget.most:
            needed, most = size / 1e9, _budget.most / 1e9
            raise MemoryError(f"it needs about {needed:.1f} GB, and there are {most:.1f} in all")
        _budget.taken += size
    try:
        yield
    finally:
        with _budget.change:
            _budget.taken -= size
            _budget.change.notify_all()
