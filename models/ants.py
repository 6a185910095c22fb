"""The Go library ants. It has no queue: a submitter waits for a worker."""

from __future__ import annotations

from poolcheck import Atomic, Channel, Condition, Lock, Thread, expect
from poolcheck.models.open_ended import OpenPool
from poolcheck.models.task import Task


class OverCapacity(OpenPool):
    """Before 2.11.4, a new worker is counted only after the lock is released (issue 374)."""

    submitters = 2
    expected = [expect("within-max")]

    lock: Lock
    idle: list[Worker]

    def setup(self) -> None:
        self.running = Atomic(0)
        self.freed = Condition(self.lock)
        super().setup()

    def execute(self, task: Task) -> None:
        self.retrieve_worker().tasks.send(task)

    def retrieve_worker(self) -> Worker:
        self.lock.acquire()
        while not self.idle:
            if self.running.get() < self.max:
                return self.start_worker_and_unlock()
            self.freed.wait()
        worker = self.idle.pop()
        self.lock.release()
        return worker

    def start_worker_and_unlock(self) -> Worker:
        self.lock.release()
        return self.start_worker()

    def start_worker(self) -> Worker:
        self.running.add(1)
        worker = Worker(self)
        worker.start()
        return worker

    def work(self, worker: Worker) -> None:
        while (task := worker.tasks.receive()) is not None:
            task.run()
            if self.running.get() > self.max:
                break
            with self.lock:
                self.idle.append(worker)
                self.freed.notify()
        self.running.add(-1)
        self.freed.notify()

    def worker_count(self) -> int:
        return self.running.get()


class OverCapacityFixed(OverCapacity):
    """ants 2.11.4: count and start the worker before unlocking."""

    expected = [expect(), expect(submitters=3, max=2)]

    def start_worker_and_unlock(self) -> Worker:
        worker = self.start_worker()
        self.lock.release()
        return worker


class Worker(Thread):
    daemon = True

    def __init__(self, pool: OverCapacity) -> None:
        self.pool = pool
        self.tasks: Channel[Task] = Channel(1)

    def run(self) -> None:
        self.pool.work(self)
