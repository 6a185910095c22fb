"""Declares which Java class a model describes, and how their names correspond."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class JavaClass:
    """A field or method of the model is looked for in camelCase, unless it is named here."""

    name: str = ""
    """One of the JDK's classes. Without it, `--source` has to be given."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """The class's name for a field of the model; "this" for an object that is its own lock."""
    calls: Mapping[str, str] = field(default_factory=dict)
    """The call that a primitive of the model's own stands for: "method" or "field.method"."""
    values: Mapping[str, Callable[[int], Any]] = field(default_factory=dict)
    """For a field or a call of the model, turns the class's number into the model's value."""
    ignored: Sequence[str] = ()
    """What the comparison leaves out, as the class names it: "field" or "field.method"."""
    sizes: Sequence[str] = ("core", "max", "queue")
    """The options that the constructor's `int` parameters get, in order."""
    scenarios: Sequence[Mapping[str, Any]] = ({},)
    """What `conform` runs when it is given no options."""


@dataclass(frozen=True)
class JavaDriver:
    """Plays a model's scenario in Java."""

    @dataclass(frozen=True)
    class Hooks:
        """Where plain Java can hold a thread, and the file that does so for `--export-java`."""

        subject: str
        """The class that has these hooks."""
        described: str
        """What they are, in words."""
        calls: Mapping[str, str]
        """The event that the file reports for "method", "field.method" or "field.method timed".
        It reads `name(...)`, and may show {object}, {argument}, {result} and {interrupted}."""
        entries: Mapping[str, str]
        """The event on entering a method of the model."""
        factory: str
        """The event on creating a {thread}."""
        faults: Mapping[str, str]
        """The event that makes the file inject a fault, by the fault's exception or remark."""
        source: Callable[[Any, bool], str]
        """The file for a model, and for whether the script loops. It has $comment, $script, $loop
        and $outcome left to fill."""
        outcome: Callable[[Any], str]
        """What the file should observe of the model in the end."""

    source: Path
    """Its class implements `poolcheck.Driver`."""
    outcome: Callable[[Any], str]
    """What that class's `outcome` should give for the model, in parts with `|` between them.
    Those after the first are also compared before a run has ended."""
    hooks: Hooks | None = None
