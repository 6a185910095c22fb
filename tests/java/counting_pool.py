"""The model of CountingPool.java."""

from poolcheck import Atomic
from poolcheck.models import Task
from poolcheck.models.jdk17 import Jdk17


class CountingPool(Jdk17):
    def setup(self) -> None:
        self.submitted = Atomic(0)
        super().setup()
        self.prestart(1)

    def execute(self, task: Task) -> None:
        self.submitted.add(1)
        super().execute(task)
