"""Thread and ThreadLocal."""

from typing import Any

from poolcheck.language import clock
from poolcheck.language.core import Interrupted, atomic, guard, primitive, remark
from poolcheck.language.intrinsics import note, noted
from poolcheck.language.jdk.declarations import java, replaces, stands_for
from poolcheck.language.jdk.objects import JavaObject, Throwable
from poolcheck.language.jdk.runtime import jvm
from poolcheck.language.jdk.waiting import FOR_EVER, NOBODY, begin_wait, is_held, of_milliseconds
from poolcheck.language.threads import Thread, current_thread, end_wait

_THREAD, _STATE = "java.lang.Thread", "java.lang.Thread$State"


@stands_for(_THREAD)
class JavaThread(JavaObject, Thread):
    extends = _THREAD

    _runnable: Any = None
    _handler: Any = None
    _is_daemon = False
    """As Java sees it. `daemon` is as the checker does."""
    _has_left = False

    def enter_monitor(self) -> None:
        """`start`, `join` and its end use a thread's monitor. That shows if other code does."""
        note(self, "monitor is used")
        super().enter_monitor()

    def exit_monitor(self) -> None:
        note(self, "monitor is used")
        super().exit_monitor()

    def _is_monitor_free(self) -> bool:
        return not noted(self, "monitor is used") or self._is_free()

    @java("<init>()", "<init>(String)")
    def with_name(self, *name: object) -> None:
        self.in_group(None, None, *name)

    @java("<init>(ThreadGroup,String)")
    def with_group_and_name(self, group: object, name: object) -> None:
        self.in_group(group, None, name)

    @java("<init>(Runnable)", "<init>(Runnable,String)")
    def with_target(self, runnable: object, *name: object) -> None:
        self.in_group(None, runnable, *name)

    @java(
        *(
            f"<init>(ThreadGroup,Runnable{it})"
            for it in ("", ",String", ",String,long", ",String,long,boolean")
        )
    )
    def in_group(self, group: object, runnable: object, *name_and_rest: object) -> None:
        creator: Any = current_thread()
        self._runnable, self._is_daemon = runnable, creator._is_daemon
        self.daemon = jvm.scenario().threads_may_wait or self._is_daemon
        self.keeps_early_interrupt = jvm.scenario().keeps_early_interrupts()
        if name_and_rest:
            self.set_name(name_and_rest[0])

    def run(self) -> None:
        try:
            self.body()
        except Throwable as thrown:
            handler = self._handler or jvm.scenario().default_handler
            if handler is None:
                raise
            jvm.invoke(handler, "uncaughtException(Thread,Throwable)", self, thrown)
        finally:
            self.on_end()
            if noted(self, "monitor is used"):
                with atomic():
                    guard(self._is_free())
                    self._has_left, self._waiting = True, NOBODY
                    remark("ends, and notifies all that wait on it")

    def body(self) -> None:
        jvm.invoke(self, "run()")

    def on_end(self) -> None:
        jvm.scenario().on_end()

    @java("run()")
    def run_target(self) -> None:
        if current_thread() is not self and self._started:
            jvm.doubt("`run` is called on a thread that has started, and may have dropped its task")
        if self._runnable is not None:
            jvm.invoke(self._runnable, "run()")

    @java("start()")
    @atomic
    def start_thread(self) -> None:
        jvm.needs_threads()
        guard(self._is_monitor_free())
        if self._started:
            jvm.throw("java.lang.IllegalThreadStateException")
        jvm.scenario().on_start()
        self.start()

    @java("interrupt()")
    def send_interrupt(self) -> None:
        self.interrupt()

    @java("isInterrupted()")
    def has_interrupt(self) -> bool:
        return self.is_interrupted()

    @java("isAlive()")
    @atomic
    def is_running(self) -> bool:
        if noted(self, "monitor is used"):
            return self._started and not self._has_left
        return self.is_alive()

    @java("getState()")
    def state(self) -> Any:
        # The JDK only ever asks whether a thread that it has just made is new.
        return (
            jvm.at_once(self._read_state, True)
            if jvm.is_called_by_jdk()
            else self._read_state(False)
        )

    @atomic
    def _read_state(self, is_rough: bool) -> Any:
        if not self._started:
            return jvm.static(_STATE, "NEW")
        if is_rough:
            return jvm.static(_STATE, "RUNNABLE")
        if self.is_running():
            jvm.refuse("the state of a thread that is alive")
        return jvm.static(_STATE, "TERMINATED")

    @java("join()", "join(long)")
    def await_end(self, milliseconds: int = 0) -> None:
        if milliseconds == 0:
            self._await_end(None)
        else:
            self._await_end(of_milliseconds(milliseconds))

    def _await_end(self, nanos: int | None) -> None:
        if noted(self, "monitor is used"):
            self.enter_monitor()
            try:
                while self.is_running():
                    is_in_time, nanos = self._wait_on(self, nanos)
                    if not is_in_time:
                        break
            finally:
                self.exit_monitor()
            return
        wait = begin_wait(nanos, parks=False)
        with atomic():
            if self.is_alive():
                wait.until(False)
            else:  # Unlike other waits, this one ignores an interrupt if it need not wait.
                end_wait(wait.timed)

    @java("isDaemon()")
    def is_daemon(self) -> bool:
        return self._is_daemon

    @java("setDaemon(boolean)")
    @atomic
    def set_daemon(self, on: bool) -> None:
        if self._started:
            jvm.throw("java.lang.IllegalThreadStateException")
        if on != self._is_daemon:
            self._is_daemon = on
            if not jvm.scenario().threads_may_wait:
                self.daemon = on

    @java("setUncaughtExceptionHandler")
    def set_handler(self, handler: object) -> None:
        self._handler = handler

    @java("getUncaughtExceptionHandler()")
    def handler(self) -> Any:
        return self._handler or self.group()

    @java("setName(String)")
    def set_name(self, name: object) -> None:
        if name is None:
            jvm.throw("java.lang.NullPointerException")
        jvm.name_thread(self, name)

    @java("getName()")
    def get_name(self) -> Any:
        return jvm.some_text()

    @java("getId()", "threadId()")
    def identifier(self) -> Any:
        return jvm.unknown("a thread's id")

    @java("getPriority()")
    def priority(self) -> Any:
        return 5 if jvm.is_called_by_jdk() else jvm.unknown("a thread's priority")

    @java("getThreadGroup()", "getContextClassLoader()")
    def group(self) -> Any:
        return jvm.unknown("a thread group or a class loader")

    @java("setPriority(int)")
    def set_priority(self, priority: int) -> None:
        if priority < 1 or priority > 10:
            jvm.throw("java.lang.IllegalArgumentException")

    @java("setContextClassLoader(ClassLoader)", "checkAccess()")
    def ignore(self, *setting: object) -> None:
        pass


@primitive
class ScenarioThread(JavaThread):
    """One of the model's own threads, which has a Python target."""

    def body(self) -> None:
        Thread.run(self)

    def on_end(self) -> None:
        pass


@replaces(_THREAD, "currentThread()")
def current() -> Any:
    return current_thread()


@replaces(_THREAD, "interrupted()")
def interrupted() -> bool:
    return Thread.interrupted()


@replaces(_THREAD, "holdsLock(Object)")
@atomic
def holds_lock(monitor: JavaObject | None) -> bool:
    if monitor is None:
        jvm.throw("java.lang.NullPointerException")
    return is_held(monitor)


@replaces(_THREAD, "yield()", "onSpinWait()", "dumpStack()")
def give_way() -> None:
    pass


@replaces(_THREAD, "sleep(long)", "sleep(long,int)")
def sleep(milliseconds: int, nanos: int = 0) -> None:
    jvm.needs_threads()
    if nanos < 0 or nanos > 999_999:
        jvm.throw("java.lang.IllegalArgumentException")
    if (
        length := jvm.calculate("add64", of_milliseconds(milliseconds), nanos)
    ) <= FOR_EVER and length >= 0:
        clock.sleep(jvm.seconds(length))
    else:
        wait = begin_wait(parks=False)
        with atomic():
            wait.until(False)


def sleep_for_any_time(length: object) -> None:
    """If nothing else has a duration, a sleep is no more than a chance for other threads to run."""
    jvm.needs_threads()
    with atomic():
        if jvm.depends_on_time():
            jvm.inexact("a sleep has a random length, and other code depends on the time")
        if Thread.interrupted():
            raise Interrupted


@replaces(_THREAD, "sleep(Duration)")
def sleep_for(duration: object) -> None:
    sleep(jvm.invoke(duration, "toMillis()"))


@replaces(_THREAD, "setDefaultUncaughtExceptionHandler")
def set_default_handler(handler: object) -> None:
    jvm.scenario().default_handler = handler


@primitive
class ThreadBuilder(JavaObject):
    implements = (
        "java.lang.Thread$Builder$OfPlatform",
        "java.lang.Thread$Builder$OfVirtual",
        "java.util.concurrent.ThreadFactory",
    )

    def __init__(self, is_daemon: bool | None) -> None:
        self._is_daemon = is_daemon

    @java("name", "priority", "stackSize", "factory()")
    def ignore(self, *setting: object) -> Any:
        return self

    @java("daemon()", "daemon(boolean)")
    def daemon(self, on: bool = True) -> Any:
        self._is_daemon = on
        return self

    @java("unstarted(Runnable)", "newThread(Runnable)")
    def unstarted(self, runnable: object) -> Any:
        thread = jvm.create(_THREAD, "<init>(Runnable)", runnable)
        if (on := self._is_daemon) is not None:
            thread.set_daemon(on)
        return thread

    @java("start(Runnable)")
    def start(self, runnable: object) -> Any:
        thread = self.unstarted(runnable)
        thread.start_thread()
        return thread


@replaces(_THREAD, "ofPlatform()")
def of_platform() -> Any:
    return ThreadBuilder(None)


@replaces(_THREAD, "ofVirtual()")
def of_virtual() -> Any:
    return ThreadBuilder(True)


@replaces(_THREAD, "startVirtualThread(Runnable)")
def start_virtual(runnable: object) -> Any:
    return ThreadBuilder(True).start(runnable)


@stands_for("jdk.internal.vm.SharedThreadContainer")
class ThreadContainer(JavaObject):
    extends = "jdk.internal.vm.SharedThreadContainer"

    @java("start(Thread)")
    def start(self, thread: JavaThread) -> None:
        thread.start_thread()

    @java("close()")
    def close(self) -> None:
        pass


@replaces("jdk.internal.vm.SharedThreadContainer", "create")
def new_container(*details: object) -> Any:
    return ThreadContainer()


@primitive
class JdkAccess(JavaObject):
    """The JDK's own way to the private parts of java.lang."""

    implements = ("jdk.internal.access.JavaLangAccess",)

    @java("start(Thread,ThreadContainer)")
    def start(self, thread: JavaThread, container: object) -> None:
        thread.start_thread()


@replaces("jdk.internal.access.SharedSecrets", "getJavaLangAccess()")
def jdk_access() -> Any:
    return JdkAccess()


@stands_for("java.lang.ThreadLocal")
class ThreadLocal(JavaObject):
    @java("<init>()")
    def initialize(self) -> None:
        if jvm.is_instance(self, "java.lang.InheritableThreadLocal"):
            jvm.refuse("InheritableThreadLocal")
        self._values: dict[Thread, Any] = {}

    @java("get()")
    def get(self) -> Any:
        with atomic():
            if current_thread() in self._values:
                return self._values[current_thread()]
        value = jvm.invoke(self, "initialValue()")
        self.set(value)
        return value

    @java("set(Object)")
    @atomic
    def set(self, value: object) -> None:
        self._values[current_thread()] = value

    @java("remove()")
    @atomic
    def remove(self) -> None:
        self._values.pop(current_thread(), None)
