"""The JDK 6 pool with one thing taken out, to show what each part is for."""

from poolcheck import expect
from poolcheck.models.jdk6 import RUNNING, SHUTDOWN, STOP, Jdk6
from poolcheck.models.task import Task


class _OtherRecheck(Jdk6, abstract=True):
    def execute(self, command: Task) -> None:
        if self.pool_size >= self.core or not self.add_if_under_core_pool_size(command):
            if self.run_state == RUNNING and self.queue.offer(command):
                if self.needs_recheck():
                    self.ensure_queued_task_handled(command)
            elif not self.add_if_under_maximum_pool_size(command):
                self.reject(command)

    def needs_recheck(self) -> bool:
        raise NotImplementedError


class NoRecheck(_OtherRecheck):
    """jdk6 with no recheck after queueing."""

    expected = [expect("no-orphan", "one-fate", "terminated-means-empty")]

    def needs_recheck(self) -> bool:
        return False


class RecheckStateOnly(_OtherRecheck):
    """jdk6 that rechecks only the run state after queueing."""

    expected = [
        expect("no-orphan", "one-fate", "accepted-runs", submitters=1, core=0, close="none"),
    ]

    def needs_recheck(self) -> bool:
        return self.run_state != RUNNING


class RecheckSizeOnly(_OtherRecheck):
    """jdk6 that rechecks only the pool size after queueing."""

    expected = [
        expect(
            "no-orphan",
            "one-fate",
            "terminated-means-empty",
            "stop-interrupts",
            close="shutdown-now",
        ),
    ]

    def needs_recheck(self) -> bool:
        return self.pool_size == 0


class NoRollback(Jdk6):
    """jdk6 whose recheck never removes the task."""

    expected = [expect("no-orphan", "one-fate", "terminated-means-empty")]

    def ensure_queued_task_handled(self, command: Task) -> None:
        thread = None
        with self.main_lock:
            state = self.run_state
            if state < STOP and self.pool_size < max(self.core, 1) and not self.queue.is_empty():
                thread = self.add_thread(None)
        if thread is not None:
            self.start(thread)


class NoCoreFloor(Jdk6):
    """jdk6 whose recheck compares with core, not with max(core, 1)."""

    expected = [
        expect("no-orphan", "one-fate", "accepted-runs", submitters=1, core=0, close="none"),
    ]

    def ensure_queued_task_handled(self, command: Task) -> None:
        reject = False
        thread = None
        with self.main_lock:
            state = self.run_state
            if state != RUNNING and self.queue.remove(command):
                reject = True
            elif state < STOP and self.pool_size < self.core and not self.queue.is_empty():
                thread = self.add_thread(None)
        if reject:
            self.reject(command)
        elif thread is not None:
            self.start(thread)


class _OtherLockedCheck(Jdk6, abstract=True):
    def add_if_under_core_pool_size(self, first_task: Task) -> bool:
        return self.add_if_under(self.core, first_task)

    def add_if_under_maximum_pool_size(self, first_task: Task) -> bool:
        return self.add_if_under(self.max, first_task)

    def add_if_under(self, bound: int, first_task: Task) -> bool:
        with self.main_lock:
            thread = self.add_thread(first_task) if self.may_add(bound) else None
        if thread is not None:
            self.start(thread)
        return thread is not None

    def may_add(self, bound: int) -> bool:
        raise NotImplementedError


class NoLockedSizeCheck(_OtherLockedCheck):
    """jdk6 that adds a thread without checking the size under the lock."""

    expected = [expect("within-max", "keeps-core")]

    def may_add(self, bound: int) -> bool:
        return self.run_state == RUNNING


class NoLockedStateCheck(_OtherLockedCheck):
    """jdk6 that adds a thread without checking the run state under the lock."""

    expected = [expect("no-run-after-termination")]

    def may_add(self, bound: int) -> bool:
        return self.pool_size < bound


class NoReplacement(Jdk6):
    """jdk6 whose last worker is not replaced when tasks are still queued."""

    expected = [expect("no-orphan", "one-fate", "accepted-runs", core=0, close="none")]

    def replace_last_worker(self) -> None:
        pass


class AlwaysExit(Jdk6):
    """jdk6 whose workers leave when they get no task, without the locked decision."""

    def worker_can_exit(self) -> bool:
        return True


class NoCascade(Jdk6):
    """jdk6 whose leaving workers interrupt nobody."""

    def pass_on_shutdown(self) -> None:
        pass


class NoInterrupt(Jdk6):
    """jdk6 whose shutdown interrupts nobody."""

    expected = [expect("terminates")]

    def shutdown(self) -> None:
        with self.main_lock:
            if self.run_state < SHUTDOWN:
                self.run_state = SHUTDOWN
            self.try_terminate()
