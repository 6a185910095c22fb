"""A Java pool, driven by the usual scenario.

Nothing is known of its fields. Its properties rest on its public methods, on the threads that it
starts, and on what becomes of the tasks.
"""

from collections.abc import Callable
from typing import Any, ClassVar

from poolcheck.frontends.translator.heap import GUEST_PREFIX
from poolcheck.ir.position import Position
from poolcheck.java_models.base import JavaModel
from poolcheck.java_models.parts import JavaSubmitter, JavaTask, StartFailure
from poolcheck.language.core import Ghost, atomic, guard, maybe, started_in_setup
from poolcheck.language.crowds import ANY
from poolcheck.language.jdk.iterators import elements
from poolcheck.language.jdk.lists import Sequence
from poolcheck.language.jdk.objects import Throwable
from poolcheck.language.jdk.runtime import Unanswered, jvm
from poolcheck.language.jdk.threads import ScenarioThread
from poolcheck.language.properties import Property, always, at_end, in_flight
from poolcheck.models.pool import Fault, Policy, Pool, Submitter
from poolcheck.models.task import Task

_REJECTIONS = ("java.util.concurrent.RejectedExecutionException", "java.lang.IllegalStateException")


class JavaPool(JavaModel, Pool, abstract=True):
    """A subclass says how the pool is made, and which methods submit to it and close it."""

    arguments: ClassVar[Callable[[Any], list[object]]]
    """Takes the model, and gives what `entry` is to be called with."""
    roles: ClassVar[tuple[str, ...]]
    """What each of those arguments is for."""
    has_policy: ClassVar[bool] = False
    has_factory: ClassVar[bool] = False
    submit_method: ClassVar[str] = "execute(Runnable)"
    may_refuse: ClassVar[bool] = False
    """Whether that method says no by returning false."""
    shutdown_method: ClassVar[str] = "shutdown()"
    start_of: ClassVar[Callable[[type], Position | None]]
    """Gives the line of the pool that a scenario's thread comes to first."""

    sticky_interrupt = True
    threads_may_wait = True

    pool: Any = None
    is_made_at_start = False
    work_queue: Any = None
    """The pool's queue, if the scenario made it."""
    live_threads: Ghost[int] = 0
    has_reached_core: Ghost[bool] = False
    is_closing: Ghost[bool] = False
    is_stopping: Ghost[bool] = False

    def setup(self) -> None:
        if self.policy is not Policy.ABORT and not self.has_policy:
            raise ValueError("the pool takes no RejectedExecutionHandler\n  Leave out --policy.")
        if Fault.FACTORY_NULL in self.faults and not self.has_factory:
            raise ValueError("the pool takes no ThreadFactory\n  Leave out --fault factory-null.")
        super().setup()
        for thread in started_in_setup.get():
            thread.__class__ = JavaSubmitter if isinstance(thread, Submitter) else ScenarioThread
        self.begin("creator", self.create, lambda: type(self).arguments(self))
        guest = self._guest
        guest.queries, guest.starts = [_QUERIES], type(self).start_of
        if guest.paused or guest.result is None:
            guest.thread.start()
        else:
            with guest.machine.running():
                self._adopt(guest.result)
            self.is_made_at_start = True
        for thing in guest.machine.statics.made() if self.submitters is ANY else ():
            if isinstance(thing, Sequence) and type(thing).__name__ != "ArrayList":
                thing.forget_order()
        # An object is named after the first attribute that holds it.
        names = {f"{GUEST_PREFIX}pool": guest.result, f"{GUEST_PREFIX}queue": self.work_queue}
        self.__dict__ = names | vars(self)

    def create(self) -> None:
        self._adopt(jvm.resume())

    def _adopt(self, pool: Any) -> None:
        if pool is None:
            jvm.refuse("a factory that returns null")
        if self.core_timeout:
            jvm.invoke(pool, "allowCoreThreadTimeOut(boolean)", True)
        self.pool = pool

    def _made(self) -> Any:
        if self.is_made_at_start:
            return self.pool
        with atomic():
            guard((pool := self.pool) is not None)
            return pool

    def new_task(self, name: str) -> Task:
        return JavaTask(name)

    def new_submitter(self, target: Callable[[], None]) -> Submitter:
        return JavaSubmitter(target)

    # What the scenario calls

    def execute(self, task: Any, /) -> None:
        try:
            if not jvm.invoke(self._made(), self.submit_method, task) and self.may_refuse:
                self.reject(task)
        except Throwable as thrown:
            if not any(jvm.is_instance(thrown, each) for each in _REJECTIONS):
                raise
            self.reject(task)
        task.accepted = True

    def shutdown(self) -> None:
        pool = self._made()
        self.is_closing = True
        jvm.invoke(pool, self.shutdown_method)

    def shutdown_now(self) -> None:
        pool = self._made()
        self.is_closing = True
        self.is_stopping = True
        if (drained := jvm.invoke(pool, "shutdownNow()")) is not None:
            with atomic():
                for task in elements(drained):
                    if not isinstance(task, JavaTask):
                        jvm.refuse("a shutdownNow that returns something other than the tasks")
                    self.hand_back(task)

    def remove(self, task: Task, /) -> bool:
        return bool(jvm.invoke(self._made(), "remove(Runnable)", task))

    def reject(self, task: Any) -> None:
        if not isinstance(task, JavaTask):
            jvm.refuse("rejecting something other than a task")
        super().reject(task)

    @atomic
    def discard_oldest(self) -> Task | None:
        task: Task | None = jvm.invoke(self.work_queue, "poll()")
        if task is not None:
            task.discards += 1
        return task

    # What the pool's threads call

    def keeps_early_interrupts(self) -> bool:
        return self.sticky_interrupt

    def on_start(self) -> None:
        if Fault.START_THROWS in self.faults and maybe():
            raise StartFailure
        self.live_threads += 1
        self.has_reached_core = self.has_reached_core or self.live_threads >= self.core

    def on_end(self) -> None:
        self.live_threads -= 1

    # Queries

    def _ask(self, method: str) -> Any:
        """None if the pool has no such method, or it would have to wait for a lock."""
        pool = self.pool
        try:
            return (
                jvm.invoke(pool, method)
                if pool is not None and jvm.has_method(pool, method)
                else None
            )
        except Unanswered:
            return None

    def _has(self, method: str) -> bool:
        return (pool := self.pool) is not None and jvm.has_method(pool, method)

    def worker_count(self) -> int:
        return self.live_threads

    def is_shutdown(self) -> bool:
        answer = self._ask("isShutdown()")
        if answer is None and not jvm.is_observing():
            jvm.refuse("--policy for a pool without isShutdown")
        return bool(answer) if answer is not None else self._is_closing()

    def _is_closing(self) -> bool:
        return jvm.is_observing() and self.is_closing

    def is_terminated(self) -> bool:
        return bool(self._ask("isTerminated()"))

    def is_stopped(self) -> bool:
        return self.is_stopping if self._has("shutdownNow()") else self.is_closing

    def is_adjusting(self) -> bool:
        return (
            in_flight(self.shutdown) > 0
            or in_flight(self.shutdown_now) > 0
            or in_flight(self.withdraw) > 0
        )

    def is_queued(self, task: Any) -> bool:
        if self.work_queue is None:
            return bool(task.accepted and task.fates() == 0)
        return any(each is task for each in self.work_queue._listed())

    def has_queued_tasks(self) -> bool:
        if self.work_queue is not None:
            return not self.work_queue.is_empty()
        return any(self.is_queued(task) for task in self.tasks)

    def has_work_left(self) -> bool:
        return any(task.fates() == 0 for task in self.tasks) or (
            self.is_closing and self._has("isTerminated()") and not self.is_terminated()
        )

    def outcome(self) -> str:
        with self._guest.machine.running(observing=True):
            return super().outcome()

    def describe_failure(self, has_ended: bool) -> str:
        with self._guest.machine.running(observing=True):
            return super().describe_failure(has_ended)

    @at_end
    def terminates(self) -> bool:
        """In the end a closed pool has no thread left, and says that it is terminated."""
        says_so = self.is_terminated() or not self._has("isTerminated()")
        return not self.is_closing or (says_so and self.live_threads == 0)

    @always
    def terminated_means_empty(self) -> bool:
        """A terminated pool has no task left, unless a call of it is in flight."""
        is_busy = in_flight(self.submit) > 0 or self.is_adjusting()
        return is_busy or not (self.is_terminated() and self.has_queued_tasks())

    @always
    def within_max(self) -> bool:
        """No more than --max of the pool's threads run tasks at once."""
        return in_flight(JavaTask.run_on_worker) <= self.max

    @always
    def keeps_core(self) -> bool:
        """Once it has had its core size, a running pool keeps that many threads between calls."""
        if in_flight(self.submit) > 0 or self.is_closing or not self.has_reached_core:
            return True
        may_fail = Fault.START_THROWS in self.faults or Fault.FACTORY_NULL in self.faults
        core = self._ask("getCorePoolSize()")
        if may_fail or core is None or self._ask("allowsCoreThreadTimeOut()"):
            return True
        return bool(self.live_threads >= min(core, self.core))


def _queries(model: JavaPool) -> bool:
    return model.is_terminated() == model.is_shutdown()


_QUERIES = Property("outcome", "always", _queries)
