"""A JVM that forces schedules on the class under test; `Director.java` is the other end."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from poolcheck.errors import UsageError
from poolcheck.frontends.java.instrument import Site
from poolcheck.frontends.java.runs import Run
from poolcheck.frontends.java.subject import ClassUnderTest
from poolcheck.frontends.jvm.toolchain import EXPORTS, Jdk
from poolcheck.language.java import JavaClass, JavaDriver

_KILL_AFTER_SECONDS = 60
"""A backstop only: the JVM detects a stuck thread by itself, much sooner."""


class JavaOperation(NamedTuple):
    """An operation as the JVM reports it."""

    site: Site | None
    subject: str
    holder: str
    target: str
    """The object that is called; empty for a read or a write."""
    verb: str
    result: str
    arguments: list[str]


class JavaFailure(NamedTuple):
    """An exception or a hang, with the innermost stack frame that is in the class under test."""

    what: str
    site: Site | None


class OutOfTurn(NamedTuple):
    """An operation that the JVM could not schedule as a step of its own.

    `why` is "inside" if it happened in the middle of another operation, and "overtaken" if the
    constructor did it in a race with a thread that it had started.
    """

    why: str
    thread: str
    java_op: JavaOperation


@dataclass
class ObservedStep:
    """What the JVM did for one step of the model."""

    java_op: JavaOperation | None = None
    skipped: bool = False
    enabled: set[str] = field(default_factory=set)
    alive: set[str] = field(default_factory=set)
    crash: JavaFailure | None = None
    stuck: JavaFailure | None = None
    out_of_turn: OutOfTurn | None = None


@dataclass
class Log:
    steps: list[ObservedStep] = field(default_factory=lambda: [ObservedStep()])
    """The first entry describes the threads after setup, and each later one a step."""
    outcome: str | None = None
    error: JavaFailure | None = None
    """Why there is no outcome."""
    pending: dict[str, JavaOperation] = field(default_factory=dict)


class Session:
    def __init__(
        self, subject: ClassUnderTest, java: JavaClass, jvm: subprocess.Popen[str], errors: Path
    ) -> None:
        self.subject, self._java, self._jvm, self._errors = subject, java, jvm, errors
        lines = [_line("site", it.kind, *it.target, it.within, it.method) for it in subject.sites]
        lines.append(_line("classes", *(name.replace("/", ".") for name in subject.classes)))
        self._unsent = [*lines, _line("ignored", *java.ignored)]

    def force(self, run: Run, options: Mapping[str, Any], steps: int | None = None) -> Log:
        vocabulary = run.stepper.vocabulary
        settings = {**options, "sizes": " ".join(self._java.sizes or ())}
        lines, self._unsent = self._unsent, []
        lines.append(_line("fields", *map(vocabulary.java_field, vocabulary.fields)))
        lines.append(_line("objects", *vocabulary.objects))
        pairs = _words(f"{name}={value}" for name, value in settings.items())
        lines.append(_line("start", _words(run.threads), _words(run.members), pairs))
        for it in run.actions[:steps]:
            lists = ([it.thread], it.cues, it.picks, it.new_threads, it.new_members)
            skippable = vocabulary.java_object(it.operations[0]) if it.repeats else ""
            lines.append(_line("step", *map(_words, lists), skippable))
        return self._read(self._exchange("".join([*lines, _line("go", self.subject.name)])))

    def _exchange(self, script: str) -> list[list[str]]:
        assert self._jvm.stdin and self._jvm.stdout
        watchdog = Timer(_KILL_AFTER_SECONDS, self._jvm.kill)
        watchdog.start()
        try:
            with suppress(BrokenPipeError):
                self._jvm.stdin.write(script)
                self._jvm.stdin.flush()
            reply: list[list[str]] = []
            for line in self._jvm.stdout:
                if line == "end\n":
                    return reply
                reply.append(line.removesuffix("\n").split("\t"))
        finally:
            watchdog.cancel()
        said = self._errors.read_text("utf-8", "replace")[-2000:].strip()
        raise UsageError(f"the JVM ended in the middle of a run\n  {said or 'It said nothing.'}")

    def _read(self, reply: list[list[str]]) -> Log:
        log = Log()
        for kind, *columns in reply:
            latest = log.steps[-1]
            match kind:
                case "step":
                    log.steps.append(ObservedStep())
                case "did":
                    latest.java_op = self._operation(columns)
                case "skipped":
                    latest.skipped = True
                case "enabled" | "alive":
                    setattr(latest, kind, set(map(unquote, columns)))
                case "crash":
                    latest.crash = self._failure(*columns)
                case "stuck":
                    latest.stuck = self._failure("blocks or spins", *columns)
                case "inside" | "overtaken" if not latest.out_of_turn:
                    latest.out_of_turn = OutOfTurn(
                        kind, unquote(columns[0]), self._operation(columns[1:])
                    )
                case "stray":
                    raise UsageError(
                        f"{self.subject.title} has a thread that cannot be paused: {columns[0]}\n"
                        "  Start threads with Thread.start, not with a Timer or an executor."
                    )
                case "outcome":
                    log.outcome = columns[0]
                case "next":
                    log.pending[unquote(columns[0])] = self._operation(columns[1:])
                case "error":
                    log.error = self._failure(*columns)
        if log.error and not any(kind == "enabled" for kind, *_ in reply):
            what, site = log.error
            where = f" in {site.method} ({site.file}:{site.line})" if site else ""
            raise UsageError(
                f"{self.subject.title} cannot be set up: {what}{where}\n"
                "  The manual's page on the JVM says what the class needs."
            )
        return log

    def _failure(self, what: str, cls: str, method: str = "", line: str = "") -> JavaFailure:
        return JavaFailure(what, self.subject.site_at(cls, method, int(line)) if cls else None)

    def _operation(self, columns: list[str]) -> JavaOperation:
        site, subject, holder, target, verb, result, *arguments = columns
        place = self.subject.sites[int(site)] if int(site) >= 0 else None
        return JavaOperation(place, subject, holder, target, verb, result, arguments)


@contextmanager
def open_session(
    jdk: Jdk, java: JavaClass, driver: JavaDriver, source: Path | None, classpath: str | None
) -> Iterator[Session]:
    with TemporaryDirectory(prefix="poolcheck-") as folder:
        scratch = Path(folder)
        subject = ClassUnderTest(jdk, java.name, source, classpath, scratch)
        support = jdk.support(driver.source, scratch)
        command: list[str | Path] = [
            jdk.tool("java"),
            f"--patch-module=java.base={support / 'base'}{os.pathsep}{subject.base}",
            "-Xbootclasspath/a:"
            + os.pathsep.join(map(str, [subject.others, *subject.path.entries])),
            EXPORTS,
            *("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xss2m"),
            *("-Xlog:disable", "-XX:+DisplayVMOutputToStderr"),
            *("-cp", support / "driver", "poolcheck.Director", driver.source.stem),
        ]
        errors, pipe = scratch / "errors", subprocess.PIPE
        with errors.open("w") as sink:
            jvm = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=sink, encoding="utf-8")
        try:
            yield Session(subject, java, jvm, errors)
        finally:
            jvm.kill()
            with suppress(BrokenPipeError):
                jvm.communicate()


def _line(*columns: str) -> str:
    return "\t".join(columns) + "\n"


def _words(words: Iterable[str]) -> str:
    return ",".join(quote(word, safe=" =") for word in words)
