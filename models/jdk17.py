"""ThreadPoolExecutor as in JDK 7 to 17: the run state and the worker count in one atomic word."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from poolcheck import (
    Atomic,
    Condition,
    Interrupted,
    JavaClass,
    Lock,
    Thread,
    atomic,
    expect,
    in_flight,
    primitive,
    wait_until,
)
from poolcheck.models.java_scenarios import EXECUTOR_SCENARIOS
from poolcheck.models.pool import ElasticPool, PoolThread
from poolcheck.models.task import Task


class RunState(IntEnum):
    RUNNING = 0
    SHUTDOWN = 1
    STOP = 2
    TIDYING = 3
    TERMINATED = 4


RUNNING, SHUTDOWN, STOP, TIDYING, TERMINATED = RunState


class Control(NamedTuple):
    state: RunState
    workers: int


def unpacked(ctl: int) -> Control:
    return Control(RunState((ctl >> 29) + 1), ctl % 2**29)


class Jdk17(ElasticPool):
    """ThreadPoolExecutor of JDK 17."""

    expected = [
        expect(submitters=1, core=0),
        expect("no-orphan", "one-fate", "accepted-runs", "terminates"),
        expect(submitters=1, tasks=2, close="shutdown-now", fault="task-throws"),
        expect(submitters=1, tasks=2, max=2, queue=0, close="none"),
        expect(
            "no-discard-after-shutdown",
            "accepted-runs",
            submitters=1,
            tasks=2,
            core=0,
            policy="discard-oldest",
        ),
        expect(
            "one-fate", "accepted-runs", submitters=1, tasks=2, core=0, queue=2, equal_tasks=True
        ),
    ]

    java = JavaClass(
        "java.util.concurrent.ThreadPoolExecutor",
        fields={"queue": "workQueue", "lock": "this"},
        calls={
            "decrement_worker_count": "ctl.addAndGet",
            "lock": "acquire",
            "try_lock": "compareAndSetState",
            "unlock": "release",
            "has_started": "getState",
        },
        values={
            "ctl": unpacked,
            "decrement_worker_count": unpacked,
            "has_started": lambda state: state >= 0,
        },
        ignored=[
            "completedTasks",
            "completedTaskCount",
            "largestPoolSize",
            "workers.size",
            "Thread.getState",
        ],
        scenarios=EXECUTOR_SCENARIOS,
    )

    main_lock: Lock
    workers: set[Worker]

    def setup(self) -> None:
        self.ctl = Atomic(Control(RUNNING, 0))
        self.termination = Condition(self.main_lock)
        super().setup()

    def prestart(self, count: int) -> None:
        """For `setup`: begin with idle workers."""
        self.ctl.set(Control(RUNNING, count))
        for _ in range(count):
            self.workers.add(worker := Worker(self, None))
            Thread.start(worker)

    def execute(self, command: Task) -> None:
        c = self.ctl.get()
        if c.workers < self.core:
            if self.add_worker(command, core=True):
                return
            c = self.ctl.get()
        if c.state == RUNNING and self.offer(command):
            self.recheck(command)
        elif not self.add_worker(command, core=False):
            self.reject(command)

    def offer(self, command: Task) -> bool:
        return self.queue.offer(command)

    def recheck(self, command: Task) -> None:
        c = self.ctl.get()
        if c.state != RUNNING and self.remove(command):
            self.reject(command)
        elif c.workers == 0:
            self.add_worker(None, core=False)

    def remove(self, task: Task) -> bool:
        removed = self.queue.remove(task)
        self.try_terminate()
        return removed

    def add_worker(self, first_task: Task | None, *, core: bool) -> bool:
        if not self.reserve_worker(first_task is not None, self.core if core else self.max):
            return False
        worker, started = Worker(self, first_task), False
        try:
            if not self.factory_fails():
                with self.main_lock:
                    state = self.ctl.get().state
                    added = state == RUNNING or (state < STOP and first_task is None)
                    if added:
                        self.workers.add(worker)
                if added:
                    worker.start()
                    started = True
        finally:
            if not started:
                self.add_worker_failed(worker)
        return started

    def reserve_worker(self, has_task: bool, bound: int) -> bool:
        """The CAS loop with which addWorker begins."""
        while True:
            c = self.ctl.get()
            if c.state >= SHUTDOWN and (c.state >= STOP or has_task or self.queue.is_empty()):
                return False
            if c.workers >= bound:
                return False
            if self.ctl.compare_and_set(c, Control(c.state, c.workers + 1)):
                return True

    def add_worker_failed(self, worker: Worker) -> None:
        with self.main_lock:
            self.workers.discard(worker)
            self.decrement_worker_count()
            self.try_terminate()

    @primitive
    @atomic
    def decrement_worker_count(self) -> Control:
        c = self.ctl.get()
        self.ctl.set(Control(c.state, c.workers - 1))
        return self.ctl.get()

    def run_worker(self, worker: Worker) -> None:
        task = worker.first_task
        worker.first_task = None
        worker.lock.unlock()
        abrupt = True
        try:
            while task is not None or (task := self.get_task()) is not None:
                worker.lock.lock()
                self.settle_interrupt(worker)
                try:
                    self.run_task(task)
                finally:
                    task = None
                    worker.lock.unlock()
            abrupt = False
        finally:
            self.process_worker_exit(worker, abrupt)

    def settle_interrupt(self, worker: Worker) -> None:
        stopped = self.is_stopped() or (Thread.interrupted() and self.is_stopped())
        if stopped and not worker.is_interrupted():
            worker.interrupt()

    def run_task(self, task: Task) -> None:
        task.run()

    def get_task(self) -> Task | None:
        timed_out = False
        while True:
            c = self.ctl.get()
            if c.state >= SHUTDOWN and (c.state >= STOP or self.queue.is_empty()):
                self.decrement_worker_count()
                return None
            timed = self.core_timeout or c.workers > self.core
            surplus = c.workers > self.max or (timed and timed_out)
            if surplus and (c.workers > 1 or self.queue.is_empty()):
                if self.unregister(c):
                    return None
                continue
            try:
                task = self.queue.poll(timed=True) if timed else self.queue.take()
                if task is not None:
                    return task
                timed_out = True
            except Interrupted:
                timed_out = False

    @atomic
    def unregister(self, c: Control) -> bool:
        return self.ctl.compare_and_set(c, Control(c.state, c.workers - 1))

    def process_worker_exit(self, worker: Worker, abrupt: bool) -> None:
        if abrupt:
            self.decrement_worker_count()
        with self.main_lock:
            self.workers.discard(worker)
        self.try_terminate()
        c = self.ctl.get()
        if c.state < STOP:
            if not abrupt:
                least = 0 if self.core_timeout else self.core
                if least == 0 and not self.queue.is_empty():
                    least = 1
                if self.has_enough_workers(c.workers, least):
                    return
            self.add_worker(None, core=False)

    def has_enough_workers(self, count: int, least: int) -> bool:
        return count >= least

    def try_terminate(self) -> None:
        while True:
            c = self.ctl.get()
            if c.state == RUNNING or c.state >= TIDYING:
                return
            if c.state < STOP and not self.queue.is_empty():
                return
            if c.workers != 0:
                self.interrupt_idle_workers(only_one=True)
                return
            with self.main_lock:
                if self.ctl.compare_and_set(c, Control(TIDYING, 0)):
                    self.ctl.set(Control(TERMINATED, 0))
                    self.termination.notify_all()
                    return

    def interrupt_idle_workers(self, *, only_one: bool) -> None:
        with self.main_lock:
            for worker in self.workers:
                if not worker.is_interrupted() and worker.lock.try_lock():
                    worker.interrupt()
                    worker.lock.unlock()
                if only_one:
                    break

    def advance_run_state(self, target: RunState) -> None:
        while True:
            c = self.ctl.get()
            if c.state >= target or self.ctl.compare_and_set(c, Control(target, c.workers)):
                return

    def shutdown(self) -> None:
        with self.main_lock:
            self.advance_run_state(SHUTDOWN)
            self.interrupt_idle_workers(only_one=False)
            self.on_shutdown()
        self.try_terminate()

    def on_shutdown(self) -> None:
        """A hook for the scheduled executor."""

    def shutdown_now(self) -> None:
        with self.main_lock:
            self.advance_run_state(STOP)
            for worker in self.workers:
                self.interrupt_if_started(worker)
            self.drain_queue()
        self.try_terminate()

    def interrupt_if_started(self, worker: Worker) -> None:
        if worker.lock.has_started() and not worker.is_interrupted():
            worker.interrupt()

    def drain_queue(self) -> None:
        with atomic():
            while (task := self.queue.poll()) is not None:
                self.hand_back(task)
        if not self.queue.is_empty():
            for task in self.queue.snapshot():
                if self.queue.remove(task):
                    self.hand_back(task)

    # Queries that properties use.

    def worker_count(self) -> int:
        return self.ctl.get().workers

    def is_shutdown(self) -> bool:
        return self.ctl.get().state >= SHUTDOWN

    def is_stopped(self) -> bool:
        return self.ctl.get().state >= STOP

    def is_terminated(self) -> bool:
        return self.ctl.get().state == TERMINATED

    def is_adjusting(self) -> bool:
        """A leaving worker is off the count before it decides whether to replace itself."""
        leaving = len(self.workers) > self.worker_count() or in_flight(self.process_worker_exit) > 0
        return leaving or self.main_lock.locked()

    def has_threads(self) -> bool:
        return self.worker_count() > 0 or len(self.workers) > 0

    def state_name(self) -> str:
        return self.ctl.get().state.name


class Jdk17Fixed(Jdk17):
    """jdk17, where a failed attempt to add a worker cannot strand a queued task.

    While the attempt was counted as a worker, others saw no need to start one.
    """

    expected = [expect(), expect(close="both", core=0)]

    def add_worker(self, first_task: Task | None, *, core: bool) -> bool:
        if super().add_worker(first_task, core=core):
            return True
        if first_task is not None and self.is_shutdown():
            super().add_worker(None, core=False)
        return False


class NoRecheck(Jdk17):
    """jdk17 with no recheck after queueing."""

    expected = [
        expect("no-orphan", "one-fate", "accepted-runs", submitters=1, core=0, close="none"),
    ]

    def recheck(self, command: Task) -> None:
        pass


@primitive
class WorkerLock:
    """Not re-entrant, and held from the start so that a new worker is not interrupted."""

    state: int = -1

    @atomic
    def lock(self) -> None:
        wait_until(self.state == 0)
        self.state = 1

    @atomic
    def try_lock(self) -> bool:
        if self.state != 0:
            return False
        self.state = 1
        return True

    @atomic
    def unlock(self) -> None:
        self.state = 0

    @atomic
    def has_started(self) -> bool:
        return self.state >= 0

    @atomic
    def is_locked(self) -> bool:
        return self.state != 0


class Worker(PoolThread):
    def __init__(self, pool: Jdk17, first_task: Task | None) -> None:
        super().__init__(pool)
        self.pool = pool
        self.first_task = first_task
        self.lock = WorkerLock()

    def run(self) -> None:
        self.pool.run_worker(self)
