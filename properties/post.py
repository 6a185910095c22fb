"""The claims of a blog post on JDK 6's ThreadPoolExecutor, and the checks that decide each."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any

from poolcheck import Answer, Claim, Model, Question, Rarity
from poolcheck.models.jdk6 import Jdk6
from poolcheck.models.jdk6_mutants import (
    NoRecheck,
    NoReplacement,
    RecheckSizeOnly,
    RecheckStateOnly,
)
from poolcheck.properties import admission, pools


def ask(
    about: Callable[..., bool],
    scenario: str,
    variant: type[Model] | None = None,
    *,
    fails: bool = False,
    rarity: bool = False,
) -> Question:
    """A question about the scenario with this label.

    A label reads "SUBMITTERSxTASKS CORE/MAX/QUEUE", then any keys of `_OPTIONS_BY_WORD`. In place
    of the first word, "any" asks for a proof.
    """
    callers, sizes, *words = scenario.split()
    options: dict[str, Any] = {"close": "none"}
    options |= zip(("submitters", "tasks"), callers.split("x"), strict=False)
    options |= zip(("core", "max", "queue"), sizes.split("/"), strict=True)
    for word in words:
        options |= _OPTIONS_BY_WORD[word]
    return Question(about, scenario, options, variant, fails, rarity)


_OPTIONS_BY_WORD: dict[str, dict[str, Any]] = {
    "shutdown": {"close": "shutdown"},
    "both": {"close": "both"},
    "remove": {"remove": 1},
    "equal": {"equal-tasks": True},
    "factory-null": {"fault": "factory-null"},
}

SMALLEST = "1x1 0/1/1 shutdown"
CONTENDED = "2x2 2/2/1 shutdown"
NO_CORE = "2x2 0/1/1 shutdown"
BOTH_WAYS = "2x1 0/1/1 both"
GROWING = "3x1 1/2/1 shutdown"
ONE_CORE = "1x2 1/1/1 shutdown"
OPEN = "2x1 1/1/1"
ALONE = "1x1 0/1/1"
PROVED = [f"any {sizes} shutdown" for sizes in ("0/1/1", "1/1/1", "1/1/unbounded")]
FOR_ANY_NUMBER = (
    "That is proved for any number of submitters and tasks, in pools of one thread (core 0 or 1 "
    "with a queue of 1, and core 1 with an unbounded queue)."
)

RARE = 0.01
"""A situation is called rare if its probability is below this."""


def how_rare(setting: str, rarity: Rarity) -> str:
    verdict = "rare" if rarity.probability < RARE else "not rare"
    return f"{setting} it is {verdict}. {rarity}"


def same_but_for_bound(model: type[Jdk6]) -> bool:
    """Whether the two add-if-under methods have the same source, apart from `core` and `max`."""

    def body(method: Callable[..., bool]) -> str:
        [function] = ast.parse(textwrap.dedent(inspect.getsource(method))).body
        assert isinstance(function, ast.FunctionDef)
        code = function.body[1:] if ast.get_docstring(function) else function.body
        return "\n".join(map(ast.unparse, code))

    under_core = body(model.add_if_under_core_pool_size)
    return under_core.replace("self.core", "self.max") == body(model.add_if_under_maximum_pool_size)


LEGEND = "2x1 1/2/1 is 2 submitters of 1 task, core 1, max 2, queue 1; `any` is any number of both."
BACKGROUND = (
    "A blog post explains how JDK 6's ThreadPoolExecutor admits a task. After `execute` has queued "
    "one, it looks at the pool again. If the pool has been shut down or has no thread, it runs "
    '"the recheck" (ensureQueuedTaskHandled), which can take the task back and reject it, or add a '
    'thread. "The window" is a recheck that finds the pool in state SHUTDOWN and the task gone '
    "from the queue. The post says that this hardly ever happens, and does no harm."
)
claim = partial(Claim, legend=LEGEND, background=BACKGROUND, author="the post")

CLAIMS = (
    claim(
        "window",
        "The window can occur: the recheck finds the pool shut down and the task gone.",
        Jdk6,
        Answer.TRUE,
        [ask(admission.window, SMALLEST)],
        headlines={
            Answer.TRUE: "The post's window can occur: a pool can be shut down just after a task "
            "is queued, with the task gone from the queue by the time its submitter looks again.",
            Answer.FALSE: "The window cannot occur in the scenario that was checked.",
        },
        figures=[
            (ask(admission.window, SMALLEST, rarity=True), partial(how_rare, "With core 0"), ""),
            (ask(admission.window, ONE_CORE, rarity=True), partial(how_rare, "With core 1"), ""),
            (
                ask(admission.window, SMALLEST),
                "Those odds are for a scheduler that picks a thread at random at every step, with "
                "shutdown racing execute. They describe that scheduler, not production traffic.",
                "",
            ),
        ],
    ),
    claim(
        "harmless",
        "The window does no harm.",
        Jdk6,
        Answer.TRUE,
        [ask(admission.window_is_harmless, it) for it in (CONTENDED, BOTH_WAYS, *PROVED)],
        headlines={
            Answer.TRUE: "It does no harm: of tasks that are not equal to each other, none is lost "
            "or run twice, and the pool terminates.",
            Answer.FALSE: "The window does harm: after it, a task can be lost or the pool can fail "
            "to terminate.",
        },
        remarks=[
            (ask(admission.window_is_harmless, PROVED[-1]), FOR_ANY_NUMBER, ""),
            (
                ask(admission.window_is_harmless, NO_CORE, NoReplacement, fails=True),
                "The reason is in code that the post does not show: the last worker to leave "
                "starts another if tasks are queued.",
                "",
            ),
            (
                ask(admission.window_is_harmless, "2x1 0/1/2 shutdown equal", fails=True),
                "It assumes distinct tasks: of two that are equal, the wrong one can be "
                "taken back.",
                "",
            ),
        ],
    ),
    claim(
        "no-orphan",
        "A queued task is never left with no worker.",
        Jdk6,
        Answer.TRUE,
        [ask(pools.no_orphan, it) for it in (CONTENDED, BOTH_WAYS, *PROVED)],
        headlines={
            Answer.TRUE: "No task is ever orphaned, or left in the queue with no thread to run it, "
            "as long as threads can be created.",
            Answer.FALSE: "A task can be orphaned: left in the queue with no thread to run it.",
        },
        remarks=[
            (ask(pools.no_orphan, PROVED[-1]), FOR_ANY_NUMBER, ""),
            (
                ask(pools.no_orphan, f"{ALONE} factory-null", fails=True),
                "It assumes that the thread factory returns a thread.",
                "",
            ),
        ],
    ),
    claim(
        "two-ways",
        "In the window, the task is gone because a worker took it or shutdownNow drained it.",
        Jdk6,
        Answer.FALSE,
        [
            ask(admission.window_has_two_causes, it)
            for it in (f"{SMALLEST} remove", "2x1 0/1/2 shutdown equal")
        ],
        remarks=[
            (
                ask(admission.window_by_drain, BOTH_WAYS),
                "",
                "shutdownNow never is, as it takes the pool on from SHUTDOWN to STOP.",
            ),
            (
                ask(admission.window_has_two_causes, f"{SMALLEST} remove", fails=True),
                "Another thread's call of remove() can be the cause.",
                "",
            ),
            (
                ask(admission.window_has_two_causes, "2x1 0/1/2 shutdown equal", fails=True),
                "So can another submitter, taking back a task that is equal.",
                "",
            ),
        ],
    ),
    claim(
        "second-branch",
        "In the window, the recheck takes its second branch, which adds a thread.",
        Jdk6,
        Answer.FALSE,
        [ask(admission.window_adds_thread, SMALLEST)],
        remarks=[
            (
                ask(admission.window_adds_thread, SMALLEST, fails=True),
                "It may do nothing at all.",
                "",
            ),
            (ask(admission.window_can_add_thread, CONTENDED), "It adds one only in some runs.", ""),
        ],
    ),
    claim(
        "below-core",
        "With fewer threads than the core size, a new thread takes the task.",
        Jdk6,
        Answer.ONLY_IF,
        [ask(admission.below_core_adds, OPEN)],
        [ask(admission.below_core_adds_if_rechecked, it) for it in (OPEN, GROWING)],
        "the size is still below core, and the pool running, under the pool's lock",
    ),
    claim(
        "at-core",
        "At the core size or above, the task is first offered to the queue.",
        Jdk6,
        Answer.ONLY_IF,
        [ask(admission.at_core_queues, GROWING)],
        [ask(admission.at_core_queues_if_running, GROWING)],
        "the pool has not been shut down",
    ),
    claim(
        "recheck-needed",
        "The second look after queueing is needed, both at the state and at the number of threads.",
        Jdk6,
        Answer.TRUE,
        [
            ask(pools.no_orphan, ALONE, NoRecheck, fails=True),
            ask(pools.no_orphan, ALONE, RecheckStateOnly, fails=True),
            ask(pools.one_fate, BOTH_WAYS, RecheckSizeOnly, fails=True),
        ],
        remarks=[
            (
                ask(pools.no_orphan, ALONE, NoRecheck, fails=True),
                "Without it, a task can be orphaned.",
                "",
            )
        ],
    ),
    claim(
        "two-cases",
        "The recheck either rejects the task or adds a thread.",
        Jdk6,
        Answer.FALSE,
        [ask(admission.recheck_acts, BOTH_WAYS)],
        remarks=[
            (
                ask(admission.idle_recheck_running, BOTH_WAYS),
                "It can do nothing in a running pool.",
                "",
            ),
            (
                ask(admission.idle_recheck_shut_down, BOTH_WAYS),
                "It can do nothing after shutdown.",
                "",
            ),
            (
                ask(admission.idle_recheck_stopped, BOTH_WAYS),
                "It can do nothing after shutdownNow.",
                "",
            ),
        ],
    ),
    claim(
        "rollback",
        "If the pool is shut down and the task still queued, the recheck rejects it.",
        Jdk6,
        Answer.TRUE,
        [
            ask(it, BOTH_WAYS)
            for it in (admission.closed_recheck_rejects, admission.recheck_can_reject)
        ],
    ),
    claim(
        "no-threads",
        "If a running pool has no thread, the recheck adds one.",
        Jdk6,
        Answer.ONLY_IF,
        [ask(admission.running_pool_gets_thread, it) for it in (ALONE, f"{ALONE} factory-null")],
        [ask(admission.running_pool_gets_thread, ALONE)],
        "the thread factory succeeds",
    ),
    claim(
        "same-methods",
        "The two methods that add a thread differ only in their bound: the core size or "
        "the maximum.",
        Jdk6,
        Answer.TRUE,
        [same_but_for_bound],
    ),
    claim(
        "queue-full",
        "With the queue full, a thread is added if the pool is below its maximum. If not, the task "
        "is rejected.",
        Jdk6,
        Answer.ONLY_IF,
        [ask(admission.overflow_adds_or_rejects, GROWING)],
        [ask(admission.overflow_adds_if_running, GROWING)],
        "the pool has not been shut down",
    ),
)
