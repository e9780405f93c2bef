import pytest

from faceillum.core import memory

GROUPS = {
    "0::/job": {"job/memory.max": 4000, "job/memory.current": 3700, "memory.max": "max"},
    "4:memory:/job": {
        "memory/job/memory.limit_in_bytes": 4000,
        "memory/job/memory.usage_in_bytes": 3700,
    },
}


@pytest.mark.parametrize("group", GROUPS)
def test_what_others_hold_in_the_container_is_not_free_but_its_cache_is(
    tmp_path, monkeypatch, group
):
    for name, content in GROUPS[group].items():
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{content}\n")
        stat = "anon 9\nactive_file 50\ninactive_file 150\ntotal_inactive_file 200\n"
        file.with_name("memory.stat").write_text(stat)
    (tmp_path / "cgroup").write_text(group)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "cgroup")
    assert memory.capacity() == (4000, 500)
