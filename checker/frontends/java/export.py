"""Turns a trace into one Java file that reproduces it, and tries the file before offering it."""

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from poolcheck.errors import UsageError
from poolcheck.frontends.java.conformance import declarations, reproduce, session_for
from poolcheck.frontends.java.export_source import Script, java_source, scripts_of
from poolcheck.frontends.java.gates_search import CannotForce, GateRoute, RouteSearch
from poolcheck.frontends.java.tether import run_tethered
from poolcheck.frontends.jvm.toolchain import Jdk
from poolcheck.frontends.python.translation import ModelTranslation
from poolcheck.language.java import JavaDriver
from poolcheck.language.model import Model
from poolcheck.results.trace import Trace

_KILL_AFTER_SECONDS = 60
"""A backstop only: the generated program has its own, much shorter timeout."""
_REPRODUCED, _NOT_REPRODUCED = "Reproduced: ", "Not reproduced: "


@dataclass
class Reproducer:
    property: str
    source: str
    script: Script
    loop: Script
    same_schedule: bool
    observed: str


@dataclass
class Export:
    file: Path
    jdk: str
    reproducer: Reproducer | None = None
    refusals: dict[str, str] = field(default_factory=dict)
    """For each property whose trace could not be exported, the reason."""
    untried: list[str] = field(default_factory=list)


def export_first(
    traces: Sequence[Trace], translate: Callable[[Trace], ModelTranslation], jdk: Jdk, file: Path
) -> Export:
    """Generate the Java source for the first of the traces that the class's hooks can force."""
    export = Export(file, jdk.version)
    for place, trace in enumerate(traces):
        try:
            export.reproducer = reproducer(translate(trace), trace, jdk)
        except CannotForce as why:
            export.refusals[trace.property] = str(why)
            continue
        export.untried = [it.property for it in traces[place + 1 :]]
        break
    return export


def reproducer(translation: ModelTranslation, trace: Trace, jdk: Jdk) -> Reproducer:
    hooks = _hooks_of(translation.scenario.model, translation.scenario.name)
    search = RouteSearch(translation, trace, hooks)
    route = search.find()
    source = java_source(translation, trace, route, hooks)
    observed = _run(source, jdk)
    _compare_inside(translation, trace, route, jdk)
    scripts = scripts_of(route, hooks)
    return Reproducer(trace.property, source, *scripts, search.is_the_trace(route), observed)


def _hooks_of(model: type[Model], name: str) -> JavaDriver.Hooks:
    java, driver = declarations(model, name)
    if driver.hooks is None:
        raise CannotForce(f"the Java driver of {name} declares no hooks")
    if not java.name:
        raise CannotForce(f"{name} does not describe a class of today's JDK")
    if java.name != driver.hooks.subject:
        raise CannotForce(
            f"{java.name} does not take all the hooks that {driver.hooks.subject} does "
            f"({driver.hooks.described}). `replay --jvm` needs none"
        )
    return driver.hooks


def _run(source: str, jdk: Jdk) -> str:
    """Run the generated Java program, and return the observation that it prints."""
    with TemporaryDirectory(prefix="poolcheck-") as folder:
        file = Path(folder, "Reproducer.java")
        file.write_text(source, encoding="ascii")
        command = [jdk.tool("java"), "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", str(file)]
        try:
            done = run_tethered(command, _KILL_AFTER_SECONDS)
        except subprocess.TimeoutExpired:
            raise CannotForce(f"the file did not end in {_KILL_AFTER_SECONDS} seconds") from None
    for line in done.stdout.splitlines():
        if line.startswith(_REPRODUCED) and not done.returncode:
            return line.removeprefix(_REPRODUCED)
        if line.startswith(_NOT_REPRODUCED):
            seen = line.removeprefix(_NOT_REPRODUCED)
            raise CannotForce(
                f"the class of JDK {jdk.version} does not do as the model does: {seen}"
            )
    raise UsageError(f"java failed while trying the file:\n{done.stdout}{done.stderr}".rstrip())


def _compare_inside(
    translation: ModelTranslation, trace: Trace, route: GateRoute, jdk: Jdk
) -> None:
    """Check the route operation by operation on the instrumented class.

    The generated program sees only the hooks. A model can go wrong between them and still produce
    the same hook events as a correct class, which would be a false reproduction.
    """
    scenario = translation.scenario
    routed = replace(trace, schedule=route.schedule, loop_turn=route.loop_turn)
    with session_for(scenario.model, scenario.name, jdk, None) as session:
        difference = reproduce(translation, routed, session).difference
    if difference:
        raise CannotForce(
            f"the class of JDK {jdk.version} follows the script, but between the hooks it does not "
            f"do as the model does: {difference.what}. `poolcheck conform` shows where they differ"
        )
