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
    "That is proved for any number of submitters and tasks, in a pool of one thread: with core 0 "
    "or 1 and a queue of 1, and with core 1 and an unbounded queue."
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


LEGEND = "2x1 1/2/1 is 2 submitters of 1 task, core 1, max 2, queue 1; any is any number of both."
claim = partial(Claim, legend=LEGEND)

CLAIMS = (
    claim(
        "window",
        "The window can occur: the recheck sees SHUTDOWN, and the task has left the queue.",
        Jdk6,
        Answer.TRUE,
        [ask(admission.window, SMALLEST)],
        remarks=[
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
        "In the window, no harm results.",
        Jdk6,
        Answer.TRUE,
        [ask(admission.window_is_harmless, it) for it in (CONTENDED, BOTH_WAYS, *PROVED)],
        remarks=[
            (ask(admission.window_is_harmless, PROVED[-1]), FOR_ANY_NUMBER, ""),
            (
                ask(admission.window_is_harmless, NO_CORE, NoReplacement, fails=True),
                "That rests on the last worker replacing itself, which the post does not show.",
                "",
            ),
            (
                ask(admission.window_is_harmless, "2x1 0/1/2 shutdown equal", fails=True),
                "It fails if two tasks are equal.",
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
        remarks=[
            (ask(pools.no_orphan, PROVED[-1]), FOR_ANY_NUMBER, ""),
            (
                ask(pools.no_orphan, f"{ALONE} factory-null", fails=True),
                "It fails if the thread factory returns no thread.",
                "",
            ),
        ],
    ),
    claim(
        "two-ways",
        "There, either a worker took the task or shutdownNow drained it.",
        Jdk6,
        Answer.FALSE,
        [
            ask(admission.window_has_two_causes, it)
            for it in (f"{SMALLEST} remove", "2x1 0/1/2 shutdown equal")
        ],
        remarks=[
            (ask(admission.window_by_drain, BOTH_WAYS), "", "A drain never does it."),
            (
                ask(admission.window_has_two_causes, f"{SMALLEST} remove", fails=True),
                "remove() is a third way.",
                "",
            ),
            (
                ask(admission.window_has_two_causes, "2x1 0/1/2 shutdown equal", fails=True),
                "Rolling back an equal task is a fourth.",
                "",
            ),
        ],
    ),
    claim(
        "second-branch",
        "There, the recheck takes its second branch.",
        Jdk6,
        Answer.FALSE,
        [ask(admission.window_adds_thread, SMALLEST)],
        remarks=[
            (
                ask(admission.window_adds_thread, SMALLEST, fails=True),
                "Neither branch need act.",
                "",
            ),
            (ask(admission.window_can_add_thread, CONTENDED), "It can add a thread.", ""),
        ],
    ),
    claim(
        "below-core",
        "Below core, a new thread takes the task.",
        Jdk6,
        Answer.ONLY_IF,
        [ask(admission.below_core_adds, OPEN)],
        [ask(admission.below_core_adds_if_rechecked, it) for it in (OPEN, GROWING)],
        "the locked check agrees",
    ),
    claim(
        "at-core",
        "At core or above, the task is queued first.",
        Jdk6,
        Answer.ONLY_IF,
        [ask(admission.at_core_queues, GROWING)],
        [ask(admission.at_core_queues_if_running, GROWING)],
        "the pool is RUNNING",
    ),
    claim(
        "recheck-needed",
        "The recheck after queueing is needed, and so is each half of it.",
        Jdk6,
        Answer.TRUE,
        [
            ask(pools.no_orphan, ALONE, NoRecheck, fails=True),
            ask(pools.no_orphan, ALONE, RecheckStateOnly, fails=True),
            ask(pools.one_fate, BOTH_WAYS, RecheckSizeOnly, fails=True),
        ],
    ),
    claim(
        "two-cases",
        "The recheck has two cases: reject, or add a thread.",
        Jdk6,
        Answer.FALSE,
        [ask(admission.recheck_acts, BOTH_WAYS)],
        remarks=[
            (ask(admission.recheck_acts, BOTH_WAYS, fails=True), "It may also do nothing:", ""),
            (ask(admission.idle_recheck_running, BOTH_WAYS), "in RUNNING;", ""),
            (ask(admission.idle_recheck_shut_down, BOTH_WAYS), "in SHUTDOWN;", ""),
            (ask(admission.idle_recheck_stopped, BOTH_WAYS), "in STOP.", ""),
        ],
    ),
    claim(
        "rollback",
        "Not RUNNING and still queued: the task is rejected.",
        Jdk6,
        Answer.TRUE,
        [
            ask(it, BOTH_WAYS)
            for it in (admission.closed_recheck_rejects, admission.recheck_can_reject)
        ],
    ),
    claim(
        "no-threads",
        "RUNNING with no threads: one is added.",
        Jdk6,
        Answer.ONLY_IF,
        [ask(admission.running_pool_gets_thread, it) for it in (ALONE, f"{ALONE} factory-null")],
        [ask(admission.running_pool_gets_thread, ALONE)],
        "the thread factory succeeds",
    ),
    claim(
        "same-methods",
        "The two add-if-under methods differ only in their bound.",
        Jdk6,
        Answer.TRUE,
        [same_but_for_bound],
    ),
    claim(
        "queue-full",
        "With the queue full, a thread starts below max, and otherwise the task is rejected.",
        Jdk6,
        Answer.ONLY_IF,
        [ask(admission.overflow_adds_or_rejects, GROWING)],
        [ask(admission.overflow_adds_if_running, GROWING)],
        "the pool is RUNNING",
    ),
)
