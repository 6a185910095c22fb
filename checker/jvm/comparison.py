"""Finds the first place where the JVM's log and the model's run part."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from poolcheck.ir.types import Ref
from poolcheck.jvm.operations import Operation, Value
from poolcheck.jvm.runs import Action, Run
from poolcheck.jvm.session import Deed, Log, Observed

_SCALARS = {"null": None, "true": 1, "false": 0}


@dataclass
class Mismatch:
    steps: int
    """How many agreed before it."""
    thread: str
    what: str
    afterwards: bool = False
    """It is about where the thread stands after those steps, not about a step that it took."""


class Comparison:
    def __init__(self, run: Run) -> None:
        self._run, self._vocabulary = run, run.stepper.vocabulary
        # Java's objects get the model's names as they first appear, and must keep them.
        self._objects: dict[tuple[str, str], str] = {}
        self._names: dict[str, str] = {}

    def first_mismatch(self, log: Log, outcome: str | None) -> Mismatch | None:
        """`outcome` is the model's, if its run came to an end."""
        run = self._run
        if found := _standing(0, "", run.enabled_at_first, False, log.steps[0]):
            return found
        for number, action in enumerate(run.actions):
            observed = log.steps[number + 1] if number + 1 < len(log.steps) else Observed()
            if not observed.skipped and (what := self._difference(action, observed)):
                return Mismatch(number, action.thread, what)
            if found := _standing(
                number + 1, action.thread, action.enabled, action.crashes, observed
            ):
                return found
        if outcome is not None:
            theirs = log.outcome or "an error"
            if any(a != b for a, b in zip(outcome.split("|"), theirs.split("|"), strict=False)):
                return Mismatch(
                    len(run.actions), "", f"the model ends in {outcome}, and the class in {theirs}"
                )
        return None

    def shown(self, deed: Deed) -> str:
        """In the model's names, as far as they are known."""
        holder, result = self._text(deed.holder), self._text(deed.result)
        arguments = ", ".join(map(self._text, deed.arguments))
        if deed.verb in ("read", "write"):
            return f"{deed.verb}s {deed.subject}" + (
                f" = {result or arguments}" if result or arguments else ""
            )
        verb, _, timed = deed.verb.partition(" ")
        subject = deed.subject if deed.subject not in ("", "this", "Thread") else holder
        call = f"{subject}.{verb}({', '.join(filter(None, (arguments, timed)))})"
        return call + (
            f" throws {result[1:]}" if result[:1] == "!" else f" -> {result}" if result else ""
        )

    def _difference(self, action: Action, observed: Observed) -> str:
        if (deed := observed.deed) is None:
            return (
                f"it blocks in {observed.stuck}"
                if observed.stuck
                else "the class cannot take this step"
            )
        if len(action.operations) != 1:
            return "the model does in one step what the class does in several"
        [operation], vocabulary = action.operations, self._vocabulary
        subject = vocabulary.java_object(operation)
        if deed.verb not in vocabulary.java_verbs(operation) or (
            deed.subject not in (subject, "Thread", "") or (deed.subject == "Thread" and subject)
        ):
            return "they do different things"
        if operation.holder and not self._is_named(deed.holder, operation.holder):
            return "they do it to different objects"
        decode = vocabulary.java.values.get(operation.name) or vocabulary.java.values.get(
            operation.subject
        )
        renamed = operation.name in vocabulary.java.calls or deed.verb == "drainTo"
        if not renamed and not self._same_arguments(operation, deed, decode):
            return "their arguments differ"
        if ("Interrupted" in action.cues) != (deed.result == "!InterruptedException"):
            return "only one of them is interrupted"
        if deed.result.startswith("!"):
            return "" if action.raises else "only the class throws"
        return "" if self._same_result(operation, deed, decode) else "their results differ"

    def _same_arguments(
        self, operation: Operation, deed: Deed, decode: Callable[[int], Any] | None
    ) -> bool:
        given = deed.arguments
        if "crement" in deed.verb:
            given = ["1" if "ncrement" in deed.verb else "-1"]
        if operation.name in ("spawn", "wait_until", "snapshot") or not (
            given and operation.arguments
        ):
            return True
        return self._same(operation.arguments, given, decode)

    def _same_result(
        self, operation: Operation, deed: Deed, decode: Callable[[int], Any] | None
    ) -> bool:
        ours, theirs = operation.result, deed.result
        if not ours or not theirs or operation.name in ("snapshot", "__iter__"):
            return True
        if (operation.name, deed.verb) == ("__len__", "isEmpty"):
            return (ours[0].datum == 0) == (theirs == "true")
        if operation.name == "add" and deed.verb.startswith("getAnd"):
            theirs = str(int(theirs) + int(operation.arguments[0].shown))
        return self._same(ours, [theirs], decode)

    def _same(
        self, ours: list[Value], tokens: list[str], decode: Callable[[int], Any] | None
    ) -> bool:
        theirs: list[Any] = []
        for token in tokens:
            if token[0] in "#=" or token in _SCALARS:
                theirs.append(_SCALARS.get(token, token))
            else:
                value = decode(int(token)) if decode else int(token)
                theirs += value if isinstance(value, tuple) else [value]
        return len(ours) == len(theirs) and all(map(self._same_value, ours, theirs))

    def _same_value(self, ours: Value, theirs: Any) -> bool:
        if not isinstance(theirs, str):
            return bool(ours.datum == theirs)
        if theirs[0] == "=":
            return ours.shown == theirs[1:]
        return isinstance(ours.datum, Ref) and self._is_named(theirs, ours.shown)

    def _is_named(self, token: str, name: str) -> bool:
        if token[:1] != "#":
            return False
        number, cls, given = token.split(":", 2)
        return (
            given in ("", name)
            and self._names.get(number, name) == name
            and self._objects.setdefault((name, cls), number) == number
            and self._names.setdefault(number, name) == name
        )

    def _text(self, token: str) -> str:
        if token[:1] != "#":
            return token.removeprefix("=")
        number, cls, given = token.split(":", 2)
        return given or self._names.get(number) or f"a {cls}"


def _standing(
    steps: int, mover: str, enabled: set[str], crashes: bool, observed: Observed
) -> Mismatch | None:
    if observed.stuck:
        return Mismatch(steps, mover, f"the class then blocks or spins in {observed.stuck}", True)
    if bool(observed.crash) != crashes:
        what = (
            f"only the class then throws {observed.crash}"
            if observed.crash
            else "only the model then raises"
        )
        return Mismatch(steps, mover, what, True)
    if differing := enabled ^ (observed.enabled or set()):
        thread = mover if mover in differing else min(differing)
        side = "model" if thread in enabled else "class"
        return Mismatch(
            steps, thread, f"only in the {side} can {thread or 'a new thread'} move", True
        )
    return None
