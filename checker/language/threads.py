"""Threads, each with an interrupt flag."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVarTuple

from poolcheck.ir import tags
from poolcheck.language.core import (
    Interrupted,
    atomic,
    guard,
    maybe,
    only_in_threads,
    primitive,
    remark,
    spuriously,
    started_in_setup,
)
from poolcheck.language.intrinsics import frozen
from poolcheck.language.properties import finished

Arguments = TypeVarTuple("Arguments")


acting_in_setup: ContextVar[Thread] = ContextVar("acting_in_setup")
"""The thread whose first steps `setup` is taking for it, if any."""

ON_THE_CLOCK: Any = 2
"""In place of True for `timed`: the wait has a timeout, and `start_wait` has set the clock to it.
"""


def current_thread() -> Thread:
    """The thread that runs this code."""
    if started_in_setup.get(None) is None:
        only_in_threads("current_thread")
    return acting_in_setup.get(_SETUP)


def the_clock() -> Any:
    """The model's `clock.Clock`. A model has one only if this is reached."""
    only_in_threads("the_clock")


def keeps_time() -> bool:
    """False if durations cannot matter, as any timeout may end at any moment and none is read."""
    return False


def timeout_bound() -> Any:
    """The scenario's `clock.TimeoutBound`, or None."""


def launch(thread: Thread) -> None:
    """Make the thread runnable. This is the intrinsic behind `Thread.start`."""
    started = started_in_setup.get(None)
    if started is None:
        only_in_threads("start")
    if thread._target is None and type(thread).run is Thread.run:
        raise TypeError("the thread has nothing to run: pass a method without calling it")
    started.append(thread)


@primitive
class Thread:
    """A thread of the model.

    Give it a target, or subclass it and override `run`; then call `start`.
    """

    name: str | None = None
    """What traces call the thread. The default is the name of its target or of its class."""
    daemon: bool = False
    """A daemon may be left waiting for work at the end without that being a deadlock."""
    keeps_early_interrupt: bool = True
    """Whether an interrupt sent before `start` is remembered."""

    _target: Callable[..., object] | None = None
    _args: tuple[Any, ...] = ()
    _kwargs: Any = None
    _started: bool = False
    _interrupted: bool = False
    _permit: bool = False
    # What the clock knows of the thread's timed wait.
    _patience: float = 0.0
    _wait_length: int = 0
    _may_hurry: bool = False

    def __init__(
        self,
        target: Callable[..., object] | None = None,
        args: Iterable[Any] = (),
        *,
        kwargs: Mapping[str, Any] | None = None,
        name: str | None = None,
        daemon: bool | None = None,
    ) -> None:
        self._target = target
        self._args = frozen(args)
        if kwargs is not None:
            self._kwargs = frozen(kwargs)
        if name is not None:
            self.name = name
        if daemon is not None:
            self.daemon = daemon

    # Hidden from type checkers, which take `__setattr__` to mean that any attribute is allowed.
    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> None:
            """This runs in `setup` only. For a thread's code, the compiler adds the same check."""
            if name == "daemon":
                self._before_setting_daemon()
            super().__setattr__(name, value)

    def _before_setting_daemon(self) -> None:
        assert not self._started, "daemon was assigned after the thread had started"

    def run(self) -> None:
        """The thread's code. By default it calls the target with its arguments."""
        assert self._target is not None, "a thread needs a target or a run method"
        self._target(*self._args, **(self._kwargs or _NO_KEYWORDS))

    @atomic
    def start(self) -> None:
        """Let the thread run. An assertion fails if it was already started."""
        assert not self._started, "the thread was started twice"
        self._started = True
        launch(self)

    @atomic
    def interrupt(self) -> None:
        """Set the thread's interrupt flag, which makes its blocking calls raise Interrupted."""
        if self.keeps_early_interrupt or self._started:
            self._interrupted = True
        else:
            remark("lost, as the thread has not started", notable=True)

    @atomic
    def is_interrupted(self) -> bool:
        """Whether the thread's interrupt flag is set. The flag is left as it is."""
        return self._interrupted

    @staticmethod
    @atomic
    def interrupted() -> bool:
        """Clear the current thread's interrupt flag, and return whether it was set."""
        thread = current_thread()
        if not thread._interrupted:
            return False
        thread._interrupted = False
        return True

    @atomic
    def is_alive(self) -> bool:
        """Whether the thread has started and not yet ended."""
        return self._started and not finished(self._main)

    def join(self, timeout: float | None = None, *, timed: bool = False) -> bool:
        """Wait for the thread to end. False if a timed wait expired first."""
        timed = start_wait(timeout, timed)
        with atomic():
            return wait_until(not self.is_alive(), timed=timed, interruptible=True)

    @atomic
    def unpark(self) -> None:
        """End the thread's `park`, or else its next one. Permits do not add up."""
        self._permit = True

    def _main(self) -> None:
        self.run()


_NO_KEYWORDS = frozen({})
_SETUP = Thread(name="setup")


@primitive
def start_wait(timeout: float | None, timed: bool = False) -> Any:
    """The value of `timed` for the `wait_until` that has to follow, in a later step."""
    if timeout is None:
        return timed
    if not keeps_time():
        return True
    the_clock().start_wait(timeout, False)
    return ON_THE_CLOCK


@primitive
def end_wait(timed: bool) -> None:
    """For a wait that ends without a call of `wait_until`."""
    if timed == ON_THE_CLOCK:
        the_clock().end_wait(False)


@primitive
def wait_until(
    condition: object,
    /,
    *,
    timed: int = False,
    timeout: float | None = None,
    interruptible: bool = False,
) -> bool:
    """Block until the condition is true, or return False if a timed wait expires first.

    The condition is evaluated in one step. Inside an atomic block, the whole block waits.
    An interruptible wait may raise Interrupted if the flag is set, and must if the condition is
    false: whether a wait that need not block looks at the flag varies between real libraries.
    """
    # The translator turns a timeout into `timed`, with a call of `start_wait`.
    if timed == ON_THE_CLOCK:
        is_cut_short = condition or (interruptible and current_thread()._interrupted)
        the_clock().end_wait(not is_cut_short)
    if interruptible and current_thread()._interrupted:
        if not (condition or timed) or maybe():
            current_thread()._interrupted = False
            raise Interrupted
        # The wait ignores the interrupt. That is allowed only if the condition is true: an
        # interrupted wait never times out.
        guard(condition)
    elif timed and not condition:
        if timed != ON_THE_CLOCK and timeout_bound() is not None:
            timeout_bound().admit_timeout()
        remark("timed out", tag=tags.TIMED_OUT)
        return False
    guard(condition)
    return True


@primitive
def park(timeout: float | None = None, *, timed: bool = False) -> None:
    """Wait for `unpark`, as in Java: an interrupt ends it too, and it may end for no reason."""
    timed = start_wait(timeout, timed)
    with atomic():
        thread = current_thread()
        if not thread._permit and not thread._interrupted and maybe():
            spuriously()
            end_wait(timed)
            remark("wakes spuriously", notable=True, tag=tags.SPURIOUS_WAKE_UP)
        else:
            wait_until(thread._permit or thread._interrupted, timed=timed)
            thread._permit = False


@primitive
def spawn(
    target: Callable[[*Arguments], object],
    *args: *Arguments,
    name: str | None = None,
    daemon: bool = False,
) -> Thread:
    """Create a thread that calls `target(*args)`, and start it."""
    thread = Thread(target, args, name=name, daemon=daemon)
    thread.start()
    return thread
