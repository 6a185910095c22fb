"""Limits cover all of a check, and keep to what the machine really allows."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support.tiny import tiny

import poolcheck
from poolcheck.engines import limits
from poolcheck.engines import resources as machine
from poolcheck.engines.native import assembly

DOUBLING = "".join(f"def f{n}(self):\n    self.f{n + 1}(); self.f{n + 1}()\n" for n in range(30))
ENDLESS = {
    "inlining": tiny("self.f0()", members=f"{DOUBLING}def f30(self):\n    pass"),
    "setup": tiny("pass", setup="while True: pass"),
    "lines": tiny(*["self.x = (self.x + 1) % 3\n" * 5000] * 2),
}


def run_poolcheck(*arguments, ulimit="-c 0"):
    command = ["sh", "-c", f'ulimit {ulimit}; exec "$@"', "sh", sys.executable, "-m", "poolcheck"]
    done = subprocess.run([*command, *arguments, "--json"], capture_output=True, timeout=120)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("name", ENDLESS)
def test_the_time_limit_covers_translation(name, model_file):
    status, found = run_poolcheck("check", model_file(ENDLESS[name]), "--timeout=0.5")
    assert (status, found["states"]) == (3, 0) and "time limit" in found["limit"]


def test_the_time_limit_works_outside_the_main_thread(model_file):
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(poolcheck.check, model_file(ENDLESS["setup"]), timeout=0.1).result()
    assert result.verdict == "inconclusive" and "time limit" in result.limit


def test_the_memory_limit_covers_translation(model_file):
    setup = "kept = []\nwhile len(kept) < 2000:\n    kept.append(b'x' * 2**19); time.sleep(0.002)"
    path = model_file(tiny("pass", setup=setup, before="import time"))
    status, found = run_poolcheck("check", path, "--max-memory=200M")
    assert status == 3 and "memory limit of 200M" in found["limit"]


def test_calls_that_multiply_are_refused_with_no_limit_given(model_file, cli, monkeypatch):
    monkeypatch.setattr("poolcheck.frontends.translator.inlining.MAX_CALLS", 2000)
    status, _, errors = cli("steps", model_file(ENDLESS["inlining"]))
    assert status == 2 and "too large" in errors


def test_a_large_module_is_compiled_where_it_can_be_stopped(model_file, monkeypatch, tmp_path):
    monkeypatch.setenv("POOLCHECK_CACHE", str(tmp_path))
    monkeypatch.setattr(assembly, "_MOST_IN_PROCESS", {False: 0, True: 0})
    assert poolcheck.check(model_file(tiny("self.x = 1", "assert self.x"))).violated
    children = psutil.Process().children()
    with pytest.raises(limits.LimitReached, match="time limit"):
        assembly.assemble_within(limits.Limits(timeout=1e-9), ";" * 10**8, optimize=True)
    assert psutil.Process().children() == children


@pytest.mark.parametrize("ulimit", ["-d 3000000", "-v 3000000"])
def test_a_check_keeps_within_ulimit(ulimit, model_file):
    status, found = run_poolcheck(
        "check", model_file(tiny("self.x = 1", "assert self.x")), ulimit=ulimit
    )
    assert status == 1 and found["properties"]["assertions"]["minimal"]


@pytest.mark.parametrize(
    ("entry", "files", "cores"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}, 2),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("3:cpu,cpuacct:/a", {"cpu,cpuacct/cpu.cfs_quota_us": "300000"}, 3),
        ("3:cpu,cpuacct:/a", {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, 8),
    ],
)
def test_a_containers_cpu_quota_limits_the_jobs(entry, files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(8), raising=False)
    files = {"cgroup": entry, "cpu,cpuacct/cpu.cfs_period_us": "100000", **files}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert machine.available_cores(tmp_path, tmp_path) == cores


def test_a_long_chain_of_elifs(model_file, tmp_path, cli):
    chain = "if n == 0: pass\n" + "".join(f"elif n == {n}: pass\n" for n in range(1, 300))
    assert cli("check", model_file(tiny("self.x = 1", f"n = self.x\n{chain}")))[0] == 0
    script = tmp_path / "script.py"
    script.write_text(f"import threading\nthreading.Thread(target=int).start()\nn = 7\n{chain}")
    assert cli("run", script)[0] == 0
