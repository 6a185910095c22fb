"""Runs SPIN and poolcheck on the same scenarios of the JDK 6 pool, and prints their ratios.

    python benchmarks/against_spin.py [--repeat N] [--reach MINUTES [--jobs N]]

It needs `spin` and `gcc` on the PATH, about 5 GB of memory, and a quiet machine.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

FOUR = tuple(
    f"--property={name}"
    for name in ("one-fate", "terminates", "within-max", "no-run-after-termination")
)
"""The properties that the SPIN model checks."""
PROMELA = Path(__file__).with_name("jdk6.pml")


class Scenario(NamedTuple):
    submitters: int
    core: int
    most: int
    queue: int
    close: str = "shutdown"

    def __str__(self) -> str:
        return f"{self.submitters}x1 {self.core}/{self.most}/{self.queue} {self.close}"


SCENARIOS = {Scenario(3, 1, 2, 1, "both"): 22, Scenario(4, 1, 2, 2): 24, Scenario(4, 2, 3, 1): 26}
"""The scenarios to compare, each with the log2 of the hash table size that suits SPIN."""


class Run(NamedTuple):
    cpu: float
    """CPU seconds of the whole process. For SPIN: generating, compiling and searching."""
    wall: float
    memory: int
    states: int = 0
    search: float = 0.0
    """Seconds spent searching, as the tool itself reports them."""


def timed(command: list[str], folder: str) -> tuple[Run, str]:
    began = time.perf_counter()
    settings = os.environ | {"POOLCHECK_CACHE": folder}
    with subprocess.Popen(
        command, cwd=folder, env=settings, stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1, 3):
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(usage.ru_utime + usage.ru_stime, time.perf_counter() - began, peak), output


def spin(scenario: Scenario) -> Run:
    names = ("SUBMITTERS", "CORE", "MAX", "QCAP", "CLOSER")
    values = (*scenario[:4], {"shutdown": 1, "both": 3}[scenario.close])
    defines = [f"-D{name}={value}" for name, value in zip(names, values, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(PROMELA, folder)
        generate, _ = timed(["spin", *defines, "-a", PROMELA.name], folder)
        build, _ = timed(["gcc", "-O2", "-DSAFETY", "-w", "-o", "pan", "pan.c"], folder)
        search, output = timed(["./pan", "-n", f"-w{SCENARIOS[scenario]}"], folder)
    stored = re.search(r"(\S+) states, stored", output)
    if not stored or "errors: 0" not in output or "Search not completed" in output:
        sys.exit(f"SPIN did not verify {scenario}:\n{output}")
    parts = (generate, build, search)
    cpu, wall = sum(it.cpu for it in parts), sum(it.wall for it in parts)
    return Run(cpu, wall, search.memory, int(float(stored[1])), search.cpu)


def poolcheck(scenario: Scenario, *more: str, model: str = "jdk6", jobs: int = 1) -> Run | None:
    """Time one check, starting with an empty model cache. None if a limit stopped it."""
    flags = ("--submitters", "--core", "--max", "--queue", "--close")
    command = [sys.executable, "-m", "poolcheck", "check", model, "--json", f"--jobs={jobs}", *more]
    command += [f"{flag}={value}" for flag, value in zip(flags, scenario, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        run, output = timed(command, folder)
    result = json.loads(output)
    if not result["complete"]:
        print(f"{scenario}: stopped at {result['states']:,} states, as {result['limit']}")
        return None
    return run._replace(states=result["states"], search=result["seconds"]["search"])


def median(title: str, repeat: int, measure: Callable[[], Run | None]) -> Run:
    runs = [measure() or sys.exit("a limit stopped the benchmark") for _ in range(repeat)]
    return show(title, sorted(runs, key=lambda run: run.wall)[repeat // 2])


def show(title: str, run: Run) -> Run:
    print(
        f"{title:58}{run.states:>13,}{run.cpu:>8.2f}{run.wall:>8.2f}{run.search:>9.2f}"
        f"{run.memory / 2**20:>8.0f}",
        flush=True,
    )
    return run


def compare(repeat: int) -> None:
    def ours(
        scenario: Scenario, *more: str, model: str = "jdk6", jobs: int = 1, times: int = repeat
    ) -> Run:
        words = " ".join(more).replace(" ".join(FOUR), "four properties") or "defaults"
        title = f"{model:5} {scenario}, {words}" + f", {jobs} jobs" * (jobs > 1)
        return median(title, times, lambda: poolcheck(scenario, *more, model=model, jobs=jobs))

    _, second, third = SCENARIOS
    peer = {rung: show(f"SPIN  {rung}, four properties", spin(rung)) for rung in SCENARIOS}
    defaults = {rung: ours(rung) for rung in SCENARIOS}
    four = {rung: ours(rung, *FOUR) for rung in SCENARIOS}
    beside_rung_3 = {
        "no-orphan alone": ours(third, "--property=no-orphan"),
        "jdk17 with the defaults": ours(Scenario(3, 1, 2, 1), model="jdk17"),
        "ten submitters": ours(Scenario(10, 1, 2, 1), *FOUR, times=1),
    }
    plain = ours(second, *FOUR, "--no-reduce", times=1)
    seven = [ours(Scenario(7, 1, 2, 1), *FOUR, jobs=jobs, times=1) for jobs in (1, 2)]

    print("\nSPIN's CPU time over poolcheck's")
    for number, rung in enumerate(SCENARIOS, 1):
        ratios = (peer[rung].cpu / runs[rung].cpu for runs in (defaults, four))
        print("  Rung {}: {:.1f} with the defaults, {:.1f} with the four".format(number, *ratios))
    for title, run in beside_rung_3.items():
        print(f"  Rung 3 over {title}: {peer[third].cpu / run.cpu:.2f}")
    print("\nRates")
    for tool, run in (("SPIN", peer[second]), ("poolcheck --no-reduce", plain)):
        rate = run.states / run.search
        print(
            f"  Rung 2, {tool}: {rate / 1e6:.2f} million states a second "
            f"({rate * peer[second].search / peer[second].states:.1f} times SPIN's), "
            f"{run.memory / run.states:.1f} bytes a state"
        )
    print(f"  One job over two: wall time {seven[0].wall / seven[1].wall:.2f}")


def reach(minutes: float, jobs: int) -> None:
    """Report the largest number of submitters that can be verified in the given time."""
    for submitters in range(10, 17):
        scenario = Scenario(submitters, 1, 2, 1)
        if (run := poolcheck(scenario, *FOUR, f"--timeout={60 * minutes}", jobs=jobs)) is None:
            return
        show(f"poolcheck {scenario} --jobs {jobs}", run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeat", type=int, default=3, help="runs of poolcheck per row; the median counts"
    )
    parser.add_argument(
        "--reach", type=float, metavar="MINUTES", help="instead, see how far this gets"
    )
    parser.add_argument("--jobs", type=int, default=1, help="cores to use with --reach")
    arguments = parser.parse_args()
    if not arguments.reach and not (shutil.which("spin") and shutil.which("gcc")):
        sys.exit("This needs spin and gcc; on Debian: apt-get install spin gcc")
    poolcheck(Scenario(1, 1, 1, 1))  # The search loop is compiled once per installation.
    print(f"{'':58}{'states':>13}{'CPU s':>8}{'wall s':>8}{'search s':>9}{'MB':>8}")
    if arguments.reach:
        reach(arguments.reach, arguments.jobs)
    else:
        compare(arguments.repeat)


if __name__ == "__main__":
    main()
