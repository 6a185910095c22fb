"""The model of GatePool.java."""

from poolcheck import Atomic, Event, Interrupted, JavaClass, Lock, Semaphore, Thread, wait_until
from poolcheck.models import Pool, Task


class GatePool(Pool):
    java = JavaClass(fields={"lock": "seen"}, scenarios=[{}, {"close": "shutdown-now"}])
    opened: Event
    lock: Lock
    threads: list[Thread]
    seen: list[Task]

    def setup(self) -> None:
        self.permits, self.started = Semaphore(self.core), Atomic(0)
        super().setup()

    def execute(self, task: Task) -> None:
        self.started.add(1)
        thread = Thread(self.work, (task,), name="worker")
        self.threads.append(thread)
        thread.start()

    def work(self, task: Task) -> None:
        try:
            self.opened.wait()
            if not self.permits.acquire(timed=True):
                self.permits.acquire()
            task.run()
            self.permits.release()
            with self.lock:
                self.seen.append(task)
                for each in self.seen:
                    if each is not task:
                        wait_until(False, timed=True, interruptible=True)
        except Interrupted:
            pass

    def shutdown(self) -> None:
        if not self.opened.is_set():
            self.opened.set()
        for thread in list(self.threads):
            thread.join()

    def shutdown_now(self) -> None:
        if self.threads:
            self.threads[0].interrupt()
        self.opened.set()

    def worker_count(self) -> int:
        return 0

    def is_shutdown(self) -> bool:
        return False

    def is_terminated(self) -> bool:
        return False
