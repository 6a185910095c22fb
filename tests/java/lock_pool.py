"""The model of demo/LockPool.java. The names agree, so it declares nothing."""

from poolcheck import Condition, Lock
from poolcheck.models import Pool, PoolThread, Task


class LockPool(Pool):
    size: int = 0
    closed: bool = False
    lock: Lock

    def setup(self) -> None:
        self.idle = Condition(self.lock)
        super().setup()

    def execute(self, task: Task) -> None:
        if self.closed or not self.queue.offer(task):
            self.reject(task)
        elif self.size < self.max:
            self.add_worker()

    def add_worker(self) -> None:
        with self.lock:
            before = self.size
            if before < self.max:
                self.size = before + 1
                Worker(self).start()

    def leave(self) -> None:
        with self.lock:
            self.size -= 1
            if not self.queue.is_empty():
                self.add_worker()
            self.idle.notify_all()

    def shutdown(self) -> None:
        self.closed = True
        with self.lock:
            while self.size > 0:
                self.idle.wait()

    def worker_count(self) -> int:
        return self.size

    def is_shutdown(self) -> bool:
        return self.closed

    def is_terminated(self) -> bool:
        return self.closed and self.size == 0


class Worker(PoolThread):
    def __init__(self, pool: LockPool) -> None:
        super().__init__(pool)
        self.pool = pool

    def run(self) -> None:
        while (task := self.pool.queue.poll()) is not None:
            task.run()
        self.pool.leave()
