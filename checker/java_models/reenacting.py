"""Forces the schedule of a Java trace on a real JVM, and compares what happens there."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from poolcheck.errors import UsageError
from poolcheck.frontends.java.findings import Agreed, Difference, LocatedAction, Reproduction
from poolcheck.frontends.java.tether import run_tethered
from poolcheck.frontends.jvm.gating import CLOCKS, gated_classes
from poolcheck.frontends.jvm.script import Script
from poolcheck.frontends.jvm.sites import Site, Sites, recorded_sites
from poolcheck.frontends.jvm.toolchain import EXPORTS
from poolcheck.frontends.python.translation import ModelTranslation
from poolcheck.ir.goals import NO_UNCAUGHT
from poolcheck.java_models.base import JavaModel
from poolcheck.java_models.pool import JavaPool
from poolcheck.results.trace import Trace

_DRIVER = Path(__file__).with_name("Reenactment.java")
_HASH_ORDERS = 12
"""How many JVMs to try, if the trace depends on the order of a hash table."""
_SECONDS = 120


def reenact(trace: Trace, translate: Callable[[], ModelTranslation]) -> Reproduction:
    token = recorded_sites.set(sites := Sites())
    try:
        translation = translate()
    finally:
        recorded_sites.reset(token)
    run = _Run(trace, translation, Script(translation.program, trace.schedule, sites))
    for each in (it for it in run.script.passages if not it.site.method.member):
        what = "a method reference does this, and a thread cannot be stopped there: write a lambda"
        return run.result(
            [], Difference(trace.scenario, each.thread, what, [], _located(each.site), None)
        )
    with TemporaryDirectory(prefix="poolcheck-") as folder:
        command, report = run.prepare(Path(folder))
        attempts = []
        for salt in range(_HASH_ORDERS if run.script.has_choices else 1):
            attempts.append(run.judge(_rows([*command, str(salt)], report)))
            if attempts[-1].difference is None:
                return attempts[-1]
    return max(attempts, key=lambda it: len(it.steps))


def _rows(command: list[str], report: Path) -> list[list[str]]:
    try:
        said = run_tethered(command, _SECONDS).stderr
    except subprocess.TimeoutExpired:
        said = f"It took over {_SECONDS} s."
    lines = report.read_text("utf-8").splitlines() if report.exists() else []
    if "done" not in lines:
        raise UsageError(
            f"the JVM ended in the middle of a run\n  {said[-2000:].strip() or 'It said nothing.'}"
        )
    return [line.split("\t") for line in lines]


def _located(site: Site) -> LocatedAction:
    op, position = site.op, site.method.position(site.op.line)
    subject = getattr(op.arguments[-1], "name", "an array cell")
    verb = (
        "calls"
        if op.name == "invoke"
        else "reads"
        if op.name.startswith(("get", "load"))
        else "writes"
    )
    action = "enters a monitor" if op.name == "monitor" else f"{verb} {subject}"
    return LocatedAction(action, *position[:4])


class _Run:
    def __init__(self, trace: Trace, translation: ModelTranslation, script: Script) -> None:
        model = translation.source.model
        assert isinstance(model, JavaModel)
        self._trace, self._translation, self._model, self.script = trace, translation, model, script
        self._path = model.entry.owner.loader.path
        before = model._guest.machine.sites_run
        clocks = [
            it for it in before if it.op.name == "invoke" and it.op.arguments[1].name in CLOCKS
        ]
        ordered = dict.fromkeys([*(it.site for it in script.passages), *script.gates, *clocks])
        self._sites = [site for site in ordered if site.method.member]

    def prepare(self, folder: Path) -> tuple[list[str], Path]:
        """Write what the JVM needs. Gives its command, and the file in which it will report."""
        numbers = {site: number for number, site in enumerate(self._sites)}
        waits = {it.site for it in self.script.passages if "waits" in it.cues}
        gated = {it.name: it.to_bytes() for it in gated_classes(numbers, waits)}
        for name, data in (self._path.compiled.classes | gated).items():
            file = (
                folder
                / ("base" if name.startswith(("java/", "jdk/", "sun/")) else "own")
                / f"{name}.class"
            )
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        rows: list[tuple[object, ...]] = [("option", *each) for each in self._options()]
        rows += [
            ("pass", it.thread, numbers[it.site], ",".join(it.cues), it.elapsed, it.value)
            for it in self.script.passages
        ]
        (folder / "script").write_text(
            "".join("\t".join(map(str, row)) + "\n" for row in rows), "utf-8"
        )
        support = self._path.jdk.support(_DRIVER, folder)
        (folder / "base").mkdir(exist_ok=True)
        return [
            *(self._path.jdk.tool("java"), "-ea", EXPORTS),
            f"--patch-module=java.base={support / 'base'}{os.pathsep}{folder / 'base'}",
            *("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xlog:disable"),
            *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),
            *("-XX:+UnlockExperimentalVMOptions", "-XX:hashCode=0", "-XX:ActiveProcessorCount=2"),
            *(
                "-cp",
                os.pathsep.join(
                    map(str, [support / "driver", folder / "own", *self._path.entries])
                ),
            ),
            *(_DRIVER.stem, str(folder / "script"), str(folder / "report")),
        ], folder / "report"

    def _options(self) -> Iterator[tuple[str, object]]:
        model, script = self._model, self.script
        call = next(op.arguments[1] for op in reversed(model.entry.body.ops) if op.name == "invoke")
        first = [it.site for it in script.passages if it.thread == model._guest.thread.name][:1]
        yield from (
            it
            for it in self._translation.scenario.plain().items()
            if it[0] not in ("classpath", "java-home")
        )
        yield from zip(
            ("class", "method", "descriptor"),
            (call.owner.replace("/", "."), *call[1:]),
            strict=True,
        )
        yield "skipped", sum(model._guest.machine.sites_run[site] for site in first)
        yield "ends", script.is_end
        if isinstance(model, JavaPool):
            yield "roles", ",".join(model.roles)
            yield "made at start", model.is_made_at_start
            yield "submitter names", ",".join(str(each.name) for each in model.clients)
            yield "submits with", model.submit_method.partition("(")[0]
            yield "closes with", model.shutdown_method.partition("(")[0]

    def judge(self, rows: list[list[str]]) -> Reproduction:
        def column(kind: str) -> list[str]:
            return [row[1] for row in rows if row[0] == kind]

        script, count = self.script, rows.count(["passed"])
        steps = [
            Agreed(it.thread, _located(it.site), _located(it.site))
            for it in script.passages[:count]
        ]
        thread, what, expected, found = "", "", None, None
        fates, last = column("fate"), self._trace.schedule[-1][0] if self._trace.schedule else ""
        for place in column("strays"):
            thread, expected = script.passages[count].thread, _located(script.passages[count].site)
            found = _located(self._sites[int(place)]) if place.isdigit() else None
            what = (
                "it does something else"
                if found
                else "it has ended"
                if place == "ended"
                else "it does not get there"
            )
        if not what and self._trace.property == NO_UNCAUGHT and last not in column("crash"):
            thread, what = last, "it does not end with an exception"
        if not what and script.is_end and (differing := set(script.left) ^ set(column("left"))):
            thread = min(differing)
            what = "it ends" if thread in script.left else "it does not end"
        if not what and script.is_end and fates != self._fates():
            what = f"the tasks end as {_spelled(fates)}, and not as {_spelled(self._fates())}"
        difference = (
            Difference(self._trace.scenario, thread, what, steps, expected, found) if what else None
        )
        return self.result(steps, difference, _spelled(fates) if script.is_end else "")

    def result(
        self, steps: list[Agreed], difference: Difference | None, outcome: str = ""
    ) -> Reproduction:
        subject = str(type(self._model).__doc__).rstrip(".")
        length = len(self.script.passages)
        return Reproduction(
            self._trace.property, subject, steps, outcome or None, difference, length, []
        )

    def _fates(self) -> list[str]:
        def listed(model: Any) -> str:
            counts = (task.fate_counts() for task in getattr(model, "tasks", ()))
            return "".join(
                "+".join(sorted(it for it, n in each.items() for _ in range(n))) + ","
                for each in counts
            )

        return self._translation.source.describe(self.script.state, listed).split(",")[:-1]


def _spelled(fates: list[str]) -> str:
    return ", ".join(fate or "never run" for fate in fates)
