"""What the models of Java programs and of Java pools share."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, cast

from poolcheck.frontends.jvm.classes import Method
from poolcheck.frontends.jvm.guest import JavaGuest
from poolcheck.ir.goals import NO_DATA_RACE
from poolcheck.language.jdk.runtime import JavaScenario
from poolcheck.language.jdk.threads import ScenarioThread
from poolcheck.language.model import Model, Option
from poolcheck.language.properties import Property

_NO_RACE = (
    "No two threads can use a plain field, an array cell or a plain collection at once, if "
    "one writes."
)


class JavaModel(JavaScenario, Model, abstract=True):
    classpath = cast(
        str | None, Option(None, "The jars and class folders that it needs.", paths=True)
    )
    java_home = cast(
        str | None,
        Option(None, "The JDK. Default: $JAVA_HOME, or that of javac on the PATH.", paths=True),
    )

    entry: ClassVar[Method]
    """A static method that calls `main`, or makes the pool."""

    _built_in = (Property(NO_DATA_RACE, "always", meaning=_NO_RACE),)
    _guest: JavaGuest

    def begin(
        self, name: str, target: Callable[[], Any], arguments: Callable[[], Sequence[object]]
    ) -> None:
        """Run `entry` as far as one thread can.

        The guest's thread is to do the rest, in `target`.
        """
        self._guest = JavaGuest(
            self.entry, arguments, self, lambda: ScenarioThread(target, name=name)
        )
