"""Properties as the engines see them, with nothing left of the language they were written in."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from poolcheck.ir.program import Routine

ASSERTIONS = "assertions"
NO_UNCAUGHT = "no-uncaught-exception"
NO_DEADLOCK = "no-deadlock"
PROGRESS = "progress"
NO_DATA_RACE = "no-data-race"
NO_MISSED_WAKE_UP = "no-missed-wake-up"
MISSED_WAKE_UP_MEANING = "No run sits out a timeout of over a minute that another does without."

BUILT_IN_MEANINGS = {
    ASSERTIONS: "No assert fails.",
    NO_UNCAUGHT: "No thread ends with an unexpected exception.",
    NO_DEADLOCK: "No thread waits for ever, except a daemon, and that not for a lock.",
}
"""The properties that every program has, each with its description for the user."""

Form: TypeAlias = Literal["always", "at_end", "sometimes", "eventually", "leads_to", "progress"]
"""What a property claims, by the name of its decorator."""

LIVENESS_FORMS = ("eventually", "leads_to", "progress")
PROVABLE_FORMS = ("always", "at_end")
"""Those that can be proved for any number of threads."""

Moment: TypeAlias = Literal["state", "end", "step", "mark"]
"""Where a goal can be hit: in any state, in an end state, or inside a thread's step.

A "mark" is evaluated in every state too, but hitting it is no finding. It labels the states in
which a liveness property is triggered, or satisfied.
"""


class Fairness(Enum):
    """What is assumed of the scheduler in a run that never ends."""

    WEAK = auto()
    """A thread that stays able to move eventually moves."""
    STRONG = auto()
    """A thread that is able to move infinitely often eventually moves.

    An example is a thread that waits for a lock which others keep taking and releasing.
    """
    NONE = auto()
    """The scheduler may pass over any thread for ever."""


class Trigger(NamedTuple):
    """The condition of a `leads_to` property."""

    goal: str
    """The name of the goal that marks the states in which it is true."""
    label: str
    """The name of the user's `when=` function, for messages."""


@dataclass(frozen=True)
class Goal:
    """Something that a search looks for: a violation, or a state that `sometimes` asks about.

    A goal is "hit" when an `ops.Hit` with its name runs.
    """

    name: str
    moment: Moment
    routine: Routine | None = None
    """The code that evaluates the goal in a state.

    None if the goal is built into the engines, or if its `Hit` is part of a thread's own code.
    """
    form: Form = "always"
    meaning: str = ""
    """A sentence that tells the user what the property claims."""
    watched: str = ""
    """For a `before=` or `after=` property, the name of the method that it watches."""
    trigger: Trigger | None = None

    @property
    def is_liveness(self) -> bool:
        return self.form in LIVENESS_FORMS
