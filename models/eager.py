"""Pools that make the JDK's add threads before it queues, by a queue that pretends to be full.

Each then queues a task that the JDK's pool rejects, which bypasses the recheck after queueing.
"""

from poolcheck import Atomic, TransferQueue, expect
from poolcheck.models.jdk17 import TIDYING, Jdk17
from poolcheck.models.pool import Close
from poolcheck.models.task import Task


class _Eager(Jdk17, abstract=True):
    max = 2
    capacity: int | None = None

    def reject(self, task: Task) -> None:
        if self.is_shutdown() or not self.queue.offer(task):
            self.give_up(task)

    def give_up(self, task: Task) -> None:
        super().reject(task)

    def size_unlocked(self) -> int:
        return 0 if self.ctl.get().state >= TIDYING else len(self.workers)


class Tomcat(_Eager):
    """Tomcat's executor and TaskQueue, which compare the tasks submitted with the pool's size."""

    expected = [
        expect(close="none"),
        expect("no-orphan", "one-fate", "accepted-runs", core=0, max=1, close="none"),
    ]

    def setup(self) -> None:
        super().setup()
        self.submitted = Atomic(0)
        self.prestart(self.core)

    def execute(self, command: Task) -> None:
        self.submitted.add(1)
        super().execute(command)

    def offer(self, command: Task) -> bool:
        if self.size_unlocked() == self.max:
            return self.queue.offer(command)
        if self.submitted.get() <= self.size_unlocked():
            return self.queue.offer(command)
        return self.size_unlocked() >= self.max and self.queue.offer(command)

    def reject(self, task: Task) -> None:
        if self.is_shutdown():
            self.give_up(task)
        elif not self.queue.offer(task):
            self.submitted.add(-1)
            self.give_up(task)

    def run_task(self, task: Task) -> None:
        try:
            task.run()
        finally:
            self.submitted.add(-1)


class Dubbo(_Eager):
    """Dubbo's EagerThreadPoolExecutor, which compares the busy workers with the pool's size."""

    expected = [
        expect(close="none"),
        expect("no-orphan", "one-fate", "accepted-runs", core=0, max=1, close="none"),
    ]

    def offer(self, command: Task) -> bool:
        with self.main_lock:
            size = self.size_unlocked()
        with self.main_lock:
            active = sum(worker.lock.is_locked() for worker in self.workers)
        return (active < size or size >= self.max) and self.queue.offer(command)


class Elasticsearch(_Eager):
    """Elasticsearch's scaling executor, which forces a task into the queue of an empty pool."""

    submitters = 1
    tasks_each = 2
    core = 0
    max = 1
    close = Close.NONE
    core_timeout = True
    expected = [expect("no-orphan", "one-fate", "accepted-runs")]

    def setup(self) -> None:
        super().setup()
        self.queue = self.transfers = TransferQueue[Task]()

    def offer(self, command: Task) -> bool:
        if self.transfers.try_transfer(command):
            return True
        return self.max == self.core and self.queue.offer(command)


class ElasticsearchFixed(Elasticsearch):
    """With an ordinary queue for one thread, and otherwise a probe after forcing a task in."""

    expected = [expect(), expect(tasks=3, max=2)]

    def offer(self, command: Task) -> bool:
        return self.queue.offer(command) if self.max == 1 else super().offer(command)

    def reject(self, task: Task) -> None:
        super().reject(task)
        if self.worker_count() == 0:
            self.add_worker(None, core=False)
