"""The Java objects that a scenario gives to a pool: tasks, a thread factory and a policy."""

from typing import Any

from poolcheck.language.core import ExpectedError, Ghost, primitive
from poolcheck.language.jdk.declarations import java
from poolcheck.language.jdk.objects import JavaObject, Throwable
from poolcheck.language.jdk.runtime import jvm
from poolcheck.language.jdk.threads import ScenarioThread
from poolcheck.language.threads import current_thread
from poolcheck.models.pool import Submitter
from poolcheck.models.task import Task, TaskFailed


@primitive
class JavaSubmitter(ScenarioThread, Submitter):
    _label = "submitter"


@primitive
class TaskFailure(Throwable, ExpectedError):
    """What a task throws, under `--fault task-throws`."""


@primitive
class StartFailure(Throwable, ExpectedError):
    """What `Thread.start` throws, under `--fault start-throws`."""

    extends = "java.lang.OutOfMemoryError"


class JavaTask(JavaObject, Task):
    _label = "task"
    implements = ("java.lang.Runnable",)

    accepted: Ghost[bool] = False
    """Whether `execute` has returned without rejecting it."""

    @java("run()")
    def run_in_java(self) -> None:
        try:
            if isinstance(current_thread(), ScenarioThread):
                self.run()
            else:
                JavaTask.run_on_worker(self)
        except TaskFailed:
            raise TaskFailure from None

    def run_on_worker(self) -> None:
        self.run()

    @java("equals(Object)")
    def equals(self, other: object) -> bool:
        return self == other


@primitive
class Factory(JavaObject):
    implements = ("java.util.concurrent.ThreadFactory",)

    @java("newThread(Runnable)")
    def new_thread(self, runnable: object) -> Any:
        if jvm.scenario().factory_fails():
            return None
        return jvm.create("java.lang.Thread", "<init>(Runnable)", runnable)


@primitive
class Handler(JavaObject):
    """Applies `--policy`, and counts what becomes of the task."""

    def __init_subclass__(cls, *, interface: str) -> None:
        cls.implements = (interface,)

    @java("rejectedExecution")
    def reject(self, task: object, pool: object) -> None:
        jvm.scenario().reject(task)
