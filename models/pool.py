"""The base class of pools: the scenario that drives one, and what properties may ask of it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

from poolcheck import (
    ANY,
    BlockingQueue,
    ExpectedError,
    JavaClass,
    JavaDriver,
    Model,
    Roster,
    Thread,
    atomic,
    maybe,
    maybe_again,
    option,
    primitive,
    remark,
    spawn,
    spuriously,
)
from poolcheck.models.java_hooks import HOOKS
from poolcheck.models.task import Task

MAX_TASKS = 32
_MOST_TROUBLES = 4

_JAVA_SIZES = ("core", "max", "queue")
"""The options that a Java pool's constructor takes, unless its `JavaClass` names others."""


class Close(Enum):
    """Who closes the pool in a scenario, and with which method: the values of `--close`."""

    NONE = auto()
    SHUTDOWN = auto()
    SHUTDOWN_NOW = auto()
    BOTH = auto()
    FROM_TASK = auto()


class Policy(Enum):
    """What happens to a rejected task, as in Java's four policies: the values of `--policy`."""

    ABORT = auto()
    CALLER_RUNS = auto()
    DISCARD = auto()
    DISCARD_OLDEST = auto()


class Fault(Enum):
    """A failure that the scenario may inject: the values of `--fault`."""

    FACTORY_NULL = auto()
    START_THROWS = auto()
    TASK_THROWS = auto()


class Rejected(ExpectedError):
    """The abort policy refused a task."""


class Resubmit(ExpectedError):
    """Tells `submit` to call `execute` again, after the discard-oldest policy has made room.

    Java's policy calls `execute` recursively, but the model language has no recursion.
    """


class StartFailed(ExpectedError):
    """Starting a thread failed, under `--fault start-throws`."""


@primitive
class PoolThread(Thread):
    """A pool's own thread. It may wait for work for ever, and the scenario's faults apply to it."""

    daemon = True

    def __init__(self, pool: Pool) -> None:
        self.keeps_early_interrupt = pool.sticky_interrupt
        self._may_fail = Fault.START_THROWS in pool.faults

    @atomic
    def start(self) -> None:
        if self._may_fail and maybe():
            raise StartFailed
        super().start()


class Submitter(Thread):
    """A thread of the scenario that submits tasks, and under caller-runs may run one."""


def _java_outcome(pool: Pool) -> str:
    """The outcome as PoolDriver.java reports it.

    The driver cannot tell a queued task from a lost one, so both are "pending".
    """
    fates = (
        [it for it, count in task.fate_counts().items() for _ in range(count)]
        for task in pool.tasks
    )
    seen = ",".join("+".join(each) or "pending" for each in fates)
    return f"{seen}|{'terminated' if pool.is_terminated() else 'not terminated'}"


class Pool(Model, abstract=True):
    """The base class of thread pools. It supplies the scenario, its options and the properties.

    A subclass writes the algorithm (`execute`, `shutdown`, `shutdown_now`) and the queries that
    properties use (`worker_count`, `is_shutdown`, `is_terminated`).
    """

    java = JavaClass(sizes=_JAVA_SIZES)
    java_driver = JavaDriver(Path(__file__).with_name("PoolDriver.java"), _java_outcome, HOOKS)

    submitters: int = option(2, "Threads that submit tasks.", least=1, most=16, unlimited=True)
    tasks_each: int = option(
        1, "Tasks that each submits.", flag="tasks", least=1, most=16, unlimited="submitters"
    )
    core: int = option(1, "The core pool size.", most=16)
    max: int = option(1, "The maximum pool size.", least=1, most=16)
    capacity: int | None = option(
        1, "The queue's capacity; 0 is hand-off.", flag="queue", none="unbounded"
    )
    close: Close = option(Close.SHUTDOWN, "Who closes the pool, and how.")
    policy: Policy = option(Policy.ABORT, "What happens to a rejected task.")
    core_timeout: bool = option(False, "Core threads may time out.")
    sticky_interrupt: bool = option(False, "An interrupt sent before start is kept, as on JVM 17.")
    faults: tuple[Fault, ...] = option((), "What may go wrong.", flag="fault", each=Fault)
    equal_tasks: bool = option(False, "Tasks 1 and 2 are distinct objects that are equal.")
    removed: int | None = option(
        None, "Another thread removes this task.", flag="remove", least=1, most=MAX_TASKS
    )
    waiters: int | None = option(
        None, "This many tasks wait for the last one to run.", least=1, most=MAX_TASKS
    )
    sleeper: int | None = option(
        None, "This task waits to be interrupted.", least=1, most=MAX_TASKS
    )

    assumed_stall = None
    """Submitters stand for callers that come when they like, so any timeout can end at any moment.
    """

    queue: BlockingQueue[Task]
    clients: tuple[Submitter, ...]
    tasks: tuple[Task, ...]
    roster: Roster[Task] | None = None
    """With `--submitters any`, this is what `tasks` holds."""

    def __init_subclass__(cls, *, abstract: bool = False) -> None:
        super().__init_subclass__(abstract=abstract)
        if isinstance(cls.java, JavaClass) and cls.java.sizes is None:
            cls.java = replace(cls.java, sizes=_JAVA_SIZES)

    # The algorithm, which a subclass defines.

    def execute(self, task: Task, /) -> None:
        raise NotImplementedError("Define execute(self, task) in your pool.")

    def shutdown(self) -> None:
        raise NotImplementedError("Define shutdown(self) in your pool, or pass --close none.")

    def shutdown_now(self) -> None:
        raise NotImplementedError(
            "Define shutdown_now(self) in your pool, or pass --close none, shutdown or from-task."
        )

    def remove(self, task: Task, /) -> bool:
        return self.queue.remove(task)

    # Queries that properties use. A subclass must define the first three.

    def worker_count(self) -> int:
        raise NotImplementedError("Define worker_count(self) in your pool.")

    def is_shutdown(self) -> bool:
        raise NotImplementedError("Define is_shutdown(self) in your pool.")

    def is_terminated(self) -> bool:
        raise NotImplementedError("Define is_terminated(self) in your pool.")

    def is_stopped(self) -> bool:
        """Whether shutdown_now has taken effect, so that running tasks may be interrupted."""
        return self.is_shutdown()

    def is_adjusting(self) -> bool:
        """Whether the pool is in the middle of a change, and may briefly lack a worker."""
        return False

    def has_threads(self) -> bool:
        return self.worker_count() > 0

    def is_queued(self, task: Task) -> bool:
        return self.queue.holds(task)

    def has_queued_tasks(self) -> bool:
        return not self.queue.is_empty()

    def has_work_left(self) -> bool:
        unsettled = self.has_queued_tasks() or any(task.fates() == 0 for task in self.tasks)
        return unsettled or (self.is_shutdown() and not self.is_terminated())

    def state_name(self) -> str:
        return (
            "TERMINATED"
            if self.is_terminated()
            else "SHUTDOWN"
            if self.is_shutdown()
            else "RUNNING"
        )

    # Helpers for a subclass's algorithm to call.

    @primitive
    def factory_fails(self) -> bool:
        if Fault.FACTORY_NULL in self.faults and maybe():
            remark("the thread factory returns nothing", notable=True, tag="factory-returns-null")
            return True
        return False

    def reject(self, task: Task) -> None:
        """Apply the rejection policy."""
        if self.policy is Policy.CALLER_RUNS and not self.is_shutdown():
            task.run()
        elif self.policy is Policy.DISCARD_OLDEST and not self.is_shutdown():
            self.discard_oldest()
            raise Resubmit
        else:
            self.refuse(task)
            if self.policy is Policy.ABORT:
                raise Rejected

    def refuse(self, task: Task) -> None:
        """Count a task as rejected, whatever the policy."""
        task.rejections += 1
        remark("rejects {}", task)

    @atomic
    def discard_oldest(self) -> Task | None:
        if (task := self.queue.poll()) is not None:
            task.discards += 1
        return task

    def hand_back(self, task: Task) -> None:
        """Count a task among those that shutdown_now returns."""
        task.drains += 1
        remark("hands back {}", task)

    # The scenario: the tasks, and the threads that submit them and close the pool.

    def setup(self) -> None:
        if self.core > self.max:
            raise ValueError(
                f"--core {self.core} is above --max {self.max}\n"
                f"  Give --core at most {self.max}, or --max at least {self.core}."
            )
        self.queue = BlockingQueue(self.capacity)
        if self.submitters is ANY:
            self._await_submitters()
        else:
            self._start_submitters()
        if self.close in (Close.SHUTDOWN, Close.BOTH):
            spawn(self.shutdown, name="closer")
        if self.close in (Close.SHUTDOWN_NOW, Close.BOTH):
            spawn(self.shutdown_now, name="stopper" if self.close is Close.BOTH else "closer")
        if self.removed:
            spawn(self.withdraw, self.tasks[self.removed - 1], name="remover")

    def _start_submitters(self) -> None:
        total = self.submitters * self.tasks_each
        self._refuse_clashing_options(total)
        self.tasks = tuple(self.new_task(f"task-{number + 1}") for number in range(total))
        self._configure_tasks()
        shares = [
            self.tasks[n * self.tasks_each :][: self.tasks_each] for n in range(self.submitters)
        ]
        self.clients = tuple(
            Submitter(self.submit_each, (share,), name=f"submitter-{number}")
            for number, share in enumerate(shares, 1)
        )
        for client in self.clients:
            client.start()

    def _await_submitters(self) -> None:
        single_out = (self.equal_tasks, self.removed, self.waiters, self.sleeper)
        if any(single_out) or self.close is Close.FROM_TASK:
            raise ValueError("an option singles out some of the tasks")
        if type(self).submit_each is not Pool.submit_each:
            raise ValueError("the model has a submit_each of its own")
        self.roster = Roster()
        vars(self).update(tasks=self.roster, clients=ANY)
        spawn(self.admit_submitters, name="arrivals", daemon=True)

    def _refuse_clashing_options(self, total: int) -> None:
        sizes = f"--submitters {self.submitters} with --tasks {self.tasks_each}"
        supply = f"{sizes} makes {'only one task' if total == 1 else f'{total} tasks'}"
        more = "raise --submitters or --tasks"
        if total > MAX_TASKS:
            raise ValueError(
                f"{supply}\n  Keep their product to {MAX_TASKS} at most; races need only a few."
            )
        if self.equal_tasks and total < 2:
            raise ValueError(
                f"--equal-tasks needs two tasks, and {supply}\n  Leave it out, or {more}."
            )
        for flag, given, most, fault in (
            ("--remove", self.removed, total, "names no task"),
            ("--sleeper", self.sleeper, total, "names no task"),
            ("--waiters", self.waiters, total - 1, "leaves no task to wait for"),
        ):
            if given and given > most:
                allowed = f"Give {flag} at most {most}" if most else "Leave it out"
                raise ValueError(f"{flag} {given} {fault}: {supply}\n  {allowed}, or {more}.")

    def validate_setup(self) -> None:
        """Refuse a subclass that has replaced `tasks` or `clients`, or never created them.

        Many properties say "for every task", so they would hold vacuously of an empty list.
        """
        for name, cls in (("tasks", Task), ("clients", Submitter)):
            own: Any = vars(self).get(name)
            fits = type(own) in (tuple, list) and all(isinstance(it, cls) for it in own)
            if self.submitters is ANY:
                fits = own is (ANY if cls is Submitter else self.roster) is not None
            if not fits or (self.submitters is not ANY and self.tasks_each and not own):
                raise TypeError(
                    f"`{name}` belongs to the scenario: call super().setup(), "
                    "and give a field of your own another name"
                )

    def new_task(self, name: str) -> Task:
        """Override this to use a subclass of Task."""
        return Task(name)

    def _configure_tasks(self) -> None:
        for number, task in enumerate(self.tasks, 1):
            task.may_fail = Fault.TASK_THROWS in self.faults
            task.sleeps = number == self.sleeper
            if self.close is Close.FROM_TASK and number == 1:
                task.closes = self
            if 0 < len(self.tasks) - number <= (self.waiters or 0):
                task.awaits = self.tasks[-1]
            if self.equal_tasks and number <= 2:
                task.twin = self.tasks[2 - number]

    def admit_submitters(self) -> None:
        """Another may come at any time, but none has to."""
        assert self.roster is not None
        while True:
            with atomic():
                spuriously()
                self.roster.expect(self.fresh_task())
                self.new_submitter(self.submit_any_number).start()

    def new_submitter(self, target: Callable[[], None]) -> Submitter:
        return Submitter(target)

    def submit_any_number(self) -> None:
        assert self.roster is not None
        while True:
            with atomic():
                self.roster.enrol(task := self.fresh_task())
            self.submit_each((task,))
            if not maybe_again():
                return

    def fresh_task(self) -> Task:
        task = self.new_task("task")
        if Fault.TASK_THROWS in self.faults:
            task.may_fail = True
        return task

    def submit_each(self, tasks: tuple[Task, ...]) -> None:
        for task in tasks:
            try:
                self.submit(task)
            except ExpectedError:
                pass

    def submit(self, task: Task) -> None:
        """Call `execute`, retrying for discard-oldest, and record whether the task was accepted."""
        while True:
            try:
                self.execute(task)
                break
            except Resubmit:
                pass
        task.promised = task.rejections == 0 and not self.is_shutdown()

    def withdraw(self, task: Task) -> None:
        if self.remove(task):
            task.removals += 1

    def outcome(self) -> str:
        return f"{','.join(map(self.fate_of, self.tasks))}|{self.state_name()}"

    def describe_failure(self, has_ended: bool) -> str:
        troubles = [it for task in self.tasks if (it := self._trouble_of(task, has_ended))]
        sentences = troubles[:_MOST_TROUBLES]
        with suppress(Exception):  # These queries may use what only a thread can.
            workers = self.worker_count()
            size = f"{workers} worker{'s' * (workers != 1)} (core {self.core}, max {self.max})"
            sentences.append(f"The pool is {self.state_name()}, with {size}.")
        return " ".join(sentences)

    def _trouble_of(self, task: Task, has_ended: bool) -> str:
        if task.fates() > 1:
            fates = (it for it, count in task.fate_counts().items() for _ in range(count))
            return f"{task.name} is {' and '.join(fates)}."
        if self.is_queued(task):
            is_stranded = has_ended or not self.has_threads()
            return f"{task.name} is {'stranded' if is_stranded else 'still'} in the queue."
        if task.waiting:
            until = f"{task.awaits.name} has run" if task.awaits else "it is interrupted"
            return f"{task.name} keeps its thread busy until {until}."
        return f"{task.name} is neither run nor rejected." if has_ended and not task.fates() else ""

    def fate_of(self, task: Task) -> str:
        counts = task.fate_counts() | {"stuck": self.is_queued(task)}
        return "+".join(fate for fate, count in counts.items() if count) or "lost"


class ElasticPool(Pool, abstract=True):
    """A pool whose workers leave while it runs, and which is meant to keep its core size."""

    def unregister(self, leaving: Any, /) -> bool | None:
        """Take a leaving worker off the count, or return False if that has to be tried again."""
        raise NotImplementedError("Define unregister(self, leaving) in your pool.")
