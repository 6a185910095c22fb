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

    source: Path
    """Its class implements `poolcheck.Driver`."""
    outcome: Callable[[Any], str]
    """What that class's `outcome` should give for the model, in parts with `|` between them."""
