"""Jetty's QueuedThreadPool. Its minimum number of threads is `core`."""

from poolcheck import Atomic, expect, in_flight, maybe, spawn
from poolcheck.models.open_ended import OpenPool
from poolcheck.models.task import Task


class NoIdleThread(OpenPool):
    """In 9.4.16 growth is left to workers, and the last spare one may retire (issue 3550)."""

    tasks_each, max, capacity, waiters = 2, 2, None, 1
    expected = [expect("no-starvation", "one-fate", "accepted-runs")]

    def setup(self) -> None:
        super().setup()
        self.threads, self.idle = Atomic(0), Atomic(0)

    def execute(self, task: Task) -> None:
        if not self.queue.offer(task):
            self.reject(task)
        elif self.needed_after_submit():
            self.start_thread()

    def needed_after_submit(self) -> bool:
        return self.threads.get() == 0

    def start_thread(self) -> None:
        while (threads := self.threads.get()) < self.max:
            if self.threads.compare_and_set(threads, threads + 1):
                spawn(self.work, name="worker", daemon=True)
                return

    def work(self) -> None:
        job = self.queue.poll()
        if job is not None and self.idle.get() == 0:
            self.start_thread()
        while job is not None or (job := self.await_job()) is not None:
            job.run()
            job = self.queue.poll()
        self.retire()

    def await_job(self) -> Task | None:
        self.idle.add(1)
        while not (self.threads.get() > self.core and self.idle_timeout_has_passed()):
            if (job := self.queue.poll(timed=True)) is not None:
                if self.idle.add(-1) == 0:
                    self.start_thread()
                return job
        self.idle.add(-1)
        return None

    def idle_timeout_has_passed(self) -> bool:
        return maybe()

    def retire(self) -> None:
        if self.threads.add(-1) < self.core or self.needed_after_retiring():
            self.start_thread()

    def needed_after_retiring(self) -> bool:
        return False

    def worker_count(self) -> int:
        return self.threads.get()

    def is_adjusting(self) -> bool:
        return in_flight(self.retire) > 0


class NoIdleThreadFixed(NoIdleThread):
    """Jetty 9.4.18: a submitter, and a retiring worker, start a thread if jobs are queued."""

    expected = [expect(), expect(submitters=2, tasks=1)]

    def needed_after_submit(self) -> bool:
        return not self.queue.is_empty() and self.idle.get() == 0

    def needed_after_retiring(self) -> bool:
        return not self.queue.is_empty()
