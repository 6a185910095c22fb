"""Reading and assigning variables."""

import ast
import builtins
from types import FunctionType
from typing import Any

from poolcheck.frontends.translator.attributes import load_attribute, store_attribute
from poolcheck.frontends.translator.boxes import in_form
from poolcheck.frontends.translator.builder import Builder
from poolcheck.frontends.translator.construction import construct
from poolcheck.frontends.translator.facts import has_instant
from poolcheck.frontends.translator.values import FALSE, Refusal, Value
from poolcheck.ir.builder import UNASSIGNED, Unusable
from poolcheck.ir.ops import NULL
from poolcheck.language.standard.functions import Variable


def read_name(b: Builder, node: ast.Name) -> Value:
    name, function = node.id, b.frame.function
    value = b.variables.get((b.frame.number, name))
    if value is None and name in b.frame.source.local_names:
        value = UNASSIGNED
    if isinstance(value, Unusable):
        b.locate(node)
        b.facts.reform(function, name, value)
    if value is not None:
        return load_attribute(b, value, "value") if name in b.frame.shared else value
    if variable := _variable_of_setup(b, name):
        return load_attribute(b, variable, "value")
    if name == "NotImplemented" and function.__name__ == "__eq__":
        return FALSE
    cells = _cells(function)
    for namespace in (function.__globals__, vars(builtins)):
        if name in cells or name in namespace:
            return constant(
                b, cells[name].cell_contents if name in cells else namespace[name], name
            )
    b.locate(node)
    raise Refusal(f"`{name}` is not defined", f"For a field, write self.{name}; or import it.")


def constant(b: Builder, thing: object, name: str = "") -> Value:
    value = b.heap.lift(thing, name)
    if not b.frame.hidden:
        b.facts.time.note_numbers(value)
        if has_instant(value):
            raise Refusal(f"`{name}` is a reading of the clock", "Keep it in a field of the model.")
    return value


def assign_name(b: Builder, name: str, value: Value) -> None:
    frame = b.frame
    if name in frame.shared:
        store_attribute(b, b.held((frame.number, name)), "value", value)
    elif variable := _variable_of_setup(b, name):
        store_attribute(b, variable, "value", value)
    else:
        b.variables[frame.number, name] = in_form(b, value, b.facts.forms[frame.function, name])


def enter_scope(b: Builder, parameters: dict[str, Value], captured: dict[str, Value]) -> None:
    frame, forms = b.frame, b.facts.forms
    own = frame.source.shared_names
    b.variables.update({(frame.number, name): value for name, value in captured.items()})
    for name, value in parameters.items():
        b.variables[frame.number, name] = in_form(b, value, forms[frame.function, name])
    for name in sorted(own):
        with b.setting(site=(frame.source.tree, name), quiet=True):
            variable = construct(b, Variable, [parameters.get(name, NULL)], {}, label=name)
        b.variables[frame.number, name] = variable
    frame.shared |= own


def _cells(function: FunctionType) -> dict[str, Any]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def _variable_of_setup(b: Builder, name: str) -> Value | None:
    """The object for a variable that the function captured in `setup`, if that can change."""
    if not b.frame.function.__closure__ or (cell := _cells(b.frame.function).get(name)) is None:
        return None
    content = cell.cell_contents
    if name in b.frame.source.nonlocal_in_file or has_instant(b.heap.lift(content, name)):
        return b.heap.shared_variable(cell, name, content)
    return None
