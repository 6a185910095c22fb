"""The model of MonitorPool.java."""

from collections import deque
from enum import Enum, auto

from poolcheck import Condition, Interrupted, JavaClass, Lock, spawn
from poolcheck.models import Pool, Task


class Phase(Enum):
    RUNNING = auto()
    DRAINING = auto()
    STOPPED = auto()


class MonitorPool(Pool):
    java = JavaClass(
        fields={"lock": "this", "changed": "this"},
        sizes=["max", "queue"],
        scenarios=[{"max": 2}, {"close": "shutdown-now", "sleeper": 1}],
    )

    phase: Phase = Phase.RUNNING
    lock: Lock
    backlog: deque[Task]

    def setup(self) -> None:
        self.changed = Condition(self.lock, spurious=True)
        self.live = self.max
        self.workers = tuple(spawn(self.work, name="worker", daemon=True) for _ in range(self.max))
        super().setup()

    def execute(self, task: Task) -> None:
        with self.lock:
            if self.phase is not Phase.RUNNING or self.is_full():
                self.reject(task)
            else:
                self.backlog.append(task)
                self.changed.notify()

    def is_full(self) -> bool:
        return self.capacity is not None and len(self.backlog) >= self.capacity

    def next(self) -> Task | None:
        with self.changed:
            while (phase := self.phase) is not Phase.STOPPED:
                if self.backlog:
                    return self.backlog.popleft()
                if phase is Phase.DRAINING:
                    break
                self.changed.wait()
            return None

    def work(self) -> None:
        try:
            while (task := self.next()) is not None:
                task.run()
        except Interrupted:
            pass
        finally:
            with self.lock:
                self.live -= 1

    def shutdown(self) -> None:
        with self.lock:
            if self.phase is Phase.RUNNING:
                self.phase = Phase.DRAINING
            self.changed.notify_all()

    def shutdown_now(self) -> None:
        with self.lock:
            self.phase = Phase.STOPPED
            while self.backlog:
                self.hand_back(self.backlog.popleft())
        for worker in self.workers:
            worker.interrupt()

    def worker_count(self) -> int:
        return self.live

    def is_shutdown(self) -> bool:
        return self.phase is not Phase.RUNNING

    def is_terminated(self) -> bool:
        return self.live == 0

    def is_queued(self, task: Task) -> bool:
        return task in self.backlog

    def has_queued_tasks(self) -> bool:
        return len(self.backlog) > 0
