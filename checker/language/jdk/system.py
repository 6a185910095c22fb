"""Clocks, random numbers, system properties and the like."""

from typing import Any

from poolcheck.language.core import atomic, maybe, primitive
from poolcheck.language.intrinsics import any_below
from poolcheck.language.jdk.declarations import java, replaces, stands_for
from poolcheck.language.jdk.objects import JavaObject
from poolcheck.language.jdk.runtime import jvm

_SYSTEM = "java.lang.System"
MOST_RANDOM = 16
"""Each random number below so large a bound is tried."""


@replaces(_SYSTEM, "currentTimeMillis()")
def milliseconds() -> int:
    return jvm.read_clock("milliseconds")


@replaces(_SYSTEM, "nanoTime()")
def nanoseconds() -> int:
    return jvm.read_clock("nanoseconds")


@replaces(_SYSTEM, "identityHashCode")
def identity_hash_code(value: object) -> Any:
    return jvm.unknown("an identity hash code")


@replaces(_SYSTEM, "getProperty", "getenv(String)")
def get_property(key: object, default: object = None) -> Any:
    jvm.assume("System properties and environment variables are taken to be unset.")
    return default


@replaces(_SYSTEM, "getSecurityManager()", "gc()")
@replaces("java.lang.ref.Reference", "reachabilityFence")
@replaces("java.security.AccessController", "getContext()")
@replaces("jdk.internal.misc.CDS", "initializeFromArchive")
def nothing(*arguments: object) -> None:
    pass


@replaces(
    "java.security.AccessController",
    "doPrivileged(PrivilegedAction)",
    "doPrivileged(PrivilegedAction,AccessControlContext)",
)
def do_privileged(action: object, *context: object) -> Any:
    return jvm.invoke(action, "run()")


@replaces("jdk.internal.misc.CDS", "getRandomSeedForDumping()")
def seed() -> int:
    return 1


@replaces(_SYSTEM, "exit(int)")
@atomic
def exit_jvm(status: int) -> None:
    jvm.needs_threads()
    if status != 0:
        raise AssertionError("the exit status is not 0")
    jvm.scenario().has_exited = True


@primitive
class Runtime(JavaObject):
    extends = "java.lang.Runtime"

    @java("addShutdownHook(Thread)")
    def add_hook(self, hook: object) -> None:
        jvm.refuse("a shutdown hook")

    @java("availableProcessors()")
    def processors(self) -> int:
        jvm.assume("availableProcessors() is taken to be 2.")
        return 2


@replaces("java.lang.Runtime", "getRuntime()")
def get_runtime() -> Any:
    return Runtime()


@primitive
class Cleaner(JavaObject):
    """The garbage collector never runs, so an action runs only if `clean` is called."""

    extends = "java.lang.ref.Cleaner"

    @java("register(Object,Runnable)")
    def register(self, watched: object, action: object) -> Any:
        return Cleanable(action)


@primitive
class Cleanable(JavaObject):
    implements = ("java.lang.ref.Cleaner$Cleanable",)

    def __init__(self, action: object) -> None:
        self._action, self._has_run = action, False

    @java("clean()")
    def clean(self) -> None:
        with atomic():
            has_run, self._has_run = self._has_run, True
        if not has_run:
            jvm.invoke(self._action, "run()")


@replaces("java.lang.ref.Cleaner", "create")
@replaces("jdk.internal.ref.CleanerFactory", "cleaner()")
def new_cleaner(*threads: object) -> Any:
    return Cleaner()


@stands_for("java.util.Random")
class Random(JavaObject):
    """Whatever its seed, it can give any number."""

    extends = "java.util.concurrent.ThreadLocalRandom"
    may_be_overridden = False

    @java("<init>")
    def initialize(self, *seed: int) -> None:
        pass

    @java("nextBoolean()")
    @atomic
    def next_boolean(self) -> bool:
        return maybe()

    @java("nextInt(int)", "nextInt(int,int)")
    @atomic
    def next_int(self, *bounds: int) -> Any:
        low = bounds[0] if len(bounds) == 2 else 0
        if bounds[-1] <= low:
            jvm.throw("java.lang.IllegalArgumentException")
        return (
            self.next_number()
            if bounds[-1] - low > MOST_RANDOM
            else low + any_below(bounds[-1] - low)
        )

    @java("nextInt()", "nextLong", "nextDouble", "nextFloat", "nextGaussian")
    def next_number(self, *bounds: object) -> Any:
        return jvm.unknown("a random number from a large range")


@replaces("java.util.concurrent.ThreadLocalRandom", "current()")
def current_random() -> Any:
    return Random()


@replaces("java.time.Instant", "now()")
@replaces("java.time.LocalTime", "now()")
@replaces("java.time.LocalDate", "now()")
@replaces("java.time.LocalDateTime", "now()")
@replaces("java.time.ZonedDateTime", "now()")
def some_time() -> Any:
    return jvm.unknown("a time from java.time; use nanoTime or currentTimeMillis")


@replaces("java.util.UUID", "randomUUID()")
def some_identifier() -> Any:
    return jvm.unknown("a random UUID")


@replaces("java.lang.Math", "random()", "sqrt", "pow", "log", "exp", "ceil", "floor", "round")
def some_real(*arguments: object) -> Any:
    return jvm.unknown("a float or a double")
