"""Sharing the machine's memory among threads, so that large photographs take turns."""

import contextlib
import re
import sys
import threading
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import psutil

_SHARE = 0.7  # of the free memory: the rest is for other programs, and for a poor estimate
_CGROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# In cgroups 2 and 1: the folder, the files of the limit and of its use, and the cache in that use.
_ACCOUNTS = [
    ("", "memory.max", "memory.current", "(?:in)?active_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_(?:in)?active_file"),
]


def _limits() -> Iterator[tuple[int, int]]:
    """The bytes in all and free: of the machine, each container or job, and a Dask worker."""
    yield psutil.virtual_memory().total, psutil.virtual_memory().available
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []:
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for level, (top, limit, use, cache) in product((group, *group.parents), _ACCOUNTS):
            with contextlib.suppress(OSError, ValueError):  # the second for "max"
                folder = _CGROUPS / top / level
                most, used = (int((folder / name).read_text()) for name in (limit, use))
                cached = re.findall(rf"(?m)^{cache} (\d+)", (folder / "memory.stat").read_text())
                yield most, most - used + sum(map(int, cached))
    if distributed := sys.modules.get("distributed"):
        with contextlib.suppress(ValueError):  # this is not a worker
            most = distributed.get_worker().memory_manager.memory_limit or sys.maxsize
            yield most, most - psutil.Process().memory_info().rss


def capacity() -> tuple[int, int]:
    """The bytes that this process could ever have, and those that are free for it now."""
    most, free = map(min, zip(*_limits()))
    return most, free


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
