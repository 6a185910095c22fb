"""Stores the fields of a new object, which are variables until other threads can see it."""

from poolcheck.frontends.translator.boxes import in_form
from poolcheck.frontends.translator.builder import PUBLISHED, Builder, Construction
from poolcheck.frontends.translator.facts import MISSING, class_member
from poolcheck.frontends.translator.forms import common_types
from poolcheck.frontends.translator.heap import GUEST_PREFIX
from poolcheck.frontends.translator.values import Refusal, Value, leaves
from poolcheck.ir import ops
from poolcheck.ir.builder import Unusable
from poolcheck.ir.ops import NULL, Const, Operand
from poolcheck.ir.types import Kind


def let_escape(b: Builder, value: Operand) -> None:
    """Call it before other threads can get at the value, which may lead to unfinished objects."""
    if not b.fresh:
        return
    families = {b.registers[number].kinds[0].family for number in b.fresh}
    kinds = list(value.type.kinds)
    for kind in kinds:
        parts = b.heap.boxes[kind].parts if kind in b.heap.boxes else ()
        kinds += [it for part in parts for it in part.type.kinds if it not in kinds]
    if any(kind.family in families for kind in kinds):
        for building in reversed(b.unpublished):
            publish(b, building)
            b.variables[building.number, PUBLISHED] = NULL
        b.fresh.clear()


def publish(b: Builder, building: Construction) -> None:
    kind, facts = building.kind, b.facts
    keys = [key for key in b.variables if key[0] == building.number]
    assigned = {str(key[1]): b.variables.pop(key) for key in keys}
    for name, value in assigned.items():
        if isinstance(value, Unusable):
            facts.reform(kind, name, value)
        _initialize(b, building, name, value)
    facts.rely((kind, "attributes"))
    for name, attribute in list(facts.attributes[kind].items()):
        if name not in assigned and not any(each.array for each in attribute.fields):
            default = attribute.default or class_member(b.heap.classes[kind], name)
            if default is MISSING:
                raise Refusal(f"this {kind.name} gets no `{name}`", "Assign it in __init__.")
            _initialize(b, building, name, attribute.default or b.heap.lift(default, name))


def _initialize(b: Builder, building: Construction, name: str, value: Value) -> None:
    kind, facts = building.kind, b.facts
    value = in_form(b, value, facts.forms[kind, name])
    fixed = [_fixed(b, kind, leaf) for leaf in leaves(value)]
    attribute = facts.attributes[kind].get(name)
    if attribute is None:
        attribute = facts.declare(kind, name, value)
        attribute.fixed = list(fixed)
        facts.settle_mutability(attribute)
        facts.revise((kind, name))
    if isinstance(mixed := common_types([attribute.any_value, value]), Unusable):
        facts.reform(kind, name, mixed)
    for place, leaf in enumerate(leaves(value)):
        facts.widen(attribute.fields[place], leaf.type)
        if attribute.fixed[place] not in (None, fixed[place]):
            attribute.fixed[place] = None
            facts.revise((kind, name))
        if isinstance(part := fixed[place], Kind) and part.parent is kind:
            part.name = name.removeprefix(GUEST_PREFIX).strip("_")
    facts.rely((kind, name))
    if attribute.ghost and facts.is_ghost(name) and not facts.ghost_matters(name):
        return
    for target, known, leaf in zip(attribute.fields, attribute.fixed, leaves(value), strict=True):
        if known is None:
            b.emit(ops.Store(target, building.target, leaf, hidden=True, constructing=True))


def _fixed(b: Builder, owner: Kind, leaf: Operand) -> Const | Kind | None:
    """What the field can be replaced by: a constant, the kind of a part in the same family, or None
    if it has to be stored.
    """
    if isinstance(leaf, Const):
        return leaf
    if leaf.number in b.fresh and leaf.type.kinds[0].family is owner.family:
        return leaf.type.kinds[0] if _one_of_family(b, owner) else None
    return None


def _one_of_family(b: Builder, owner: Kind) -> bool:
    """Whether the owner is in the family of the outermost object under construction.

    Only then are all new objects of its family sure to share one slot.
    """
    return owner.family is b.unpublished[0].kind.family
