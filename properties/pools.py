"""What a thread pool is expected to guarantee."""

from poolcheck import always, at_end, current_thread, finished, in_flight
from poolcheck.models import Close, ElasticPool, Pool, Submitter, Task


@always
def no_orphan(pool: Pool) -> bool:
    """A task is never queued with no worker, unless an execute is in flight or the pool is
    adjusting itself."""
    return queue_always_served(pool) or in_flight(pool.submit) > 0 or pool.is_adjusting()


@always(default=False)
def queue_always_served(pool: Pool) -> bool:
    """A task is never queued with no worker, even for a moment."""
    return not pool.has_queued_tasks() or pool.worker_count() > 0


@at_end
def one_fate(pool: Pool) -> bool:
    """In the end each task has exactly one fate, and none is still queued."""
    return not pool.has_queued_tasks() and all(task.fates() == 1 for task in pool.tasks)


@at_end
def accepted_runs(pool: Pool) -> bool:
    """A task that was accepted before the pool closed is in the end run, drained or removed."""
    return all(task.runs + task.drains + task.removals > 0 for task in pool.tasks if task.promised)


@at_end
def terminates(pool: Pool) -> bool:
    """In the end the pool is at rest and, if it was closed, terminated with no worker left."""
    closed = pool.close is not Close.NONE and (
        pool.close is not Close.FROM_TASK or finished(pool.shutdown)
    )
    return not pool.is_adjusting() and (
        not closed or (pool.is_terminated() and not pool.has_threads())
    )


@always
def within_max(pool: Pool) -> bool:
    """The pool never has more workers than its maximum."""
    return pool.worker_count() <= pool.max


@always(before=Task.work)
def no_run_after_termination(pool: Pool) -> bool:
    """No task runs once the pool has terminated."""
    return not pool.is_terminated()


@always
def terminated_means_empty(pool: Pool) -> bool:
    """A terminated pool's queue is empty, unless an execute is in flight."""
    return not (pool.is_terminated() and pool.has_queued_tasks()) or in_flight(pool.submit) > 0


@always(before=Task.work)
def no_stray_interrupt(pool: Pool) -> bool:
    """A running task is interrupted only once the pool has been stopped."""
    return not current_thread().is_interrupted() or pool.is_stopped()


@always(after=Pool.discard_oldest)
def no_discard_after_shutdown(pool: Pool, result: Task | None) -> bool:
    """The discard-oldest policy drops no queued task once the pool is shut down."""
    return result is None or not pool.is_shutdown()


@always(before=Task.work)
def stop_interrupts(pool: Pool) -> bool:
    """A task that a worker runs after shutdown_now has returned is interrupted."""
    thread = current_thread()
    on_worker = not isinstance(thread, Submitter)
    return not (on_worker and finished(pool.shutdown_now)) or thread.is_interrupted()


@always(after=ElasticPool.unregister)
def keeps_core(pool: ElasticPool, result: bool | None) -> bool:
    """While running, and without core timeout, no worker's exit leaves fewer than core."""
    excused = result is False or pool.core_timeout or pool.is_shutdown()
    return excused or pool.worker_count() >= pool.core


@at_end
def no_starvation(pool: Pool) -> bool:
    """No task stays queued behind tasks that wait, while the pool could still add a worker."""
    stalled = any(task.waiting for task in pool.tasks) and pool.has_queued_tasks()
    return not stalled or pool.worker_count() >= pool.max
