"""Reading and writing attributes: the operations that most steps consist of."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import cached_property, lru_cache, partial
from types import FunctionType, ModuleType

from poolcheck.frontends.translator.annotations import check_type, class_annotations
from poolcheck.frontends.translator.boxes import in_form, may_be_boxed, opened
from poolcheck.frontends.translator.builder import Builder, Construction
from poolcheck.frontends.translator.facts import MISSING, Attribute, class_member, names_of
from poolcheck.frontends.translator.flags import flag_attribute, may_be_flags
from poolcheck.frontends.translator.forms import common_types
from poolcheck.frontends.translator.heap import instance_attributes
from poolcheck.frontends.translator.publication import let_escape
from poolcheck.frontends.translator.scalars import each_kind, if_none, select
from poolcheck.frontends.translator.stand_ins import BUILT_IN, full_name
from poolcheck.frontends.translator.text import arguments_of, call_on_text
from poolcheck.frontends.translator.values import (
    SOME_TEXT,
    UNKNOWN,
    BoundMethod,
    BuiltInMethod,
    Mismatch,
    Pack,
    Refusal,
    Static,
    Value,
    describe,
    is_text,
    leaves,
    operand_of,
    with_leaves,
)
from poolcheck.ir import ops
from poolcheck.ir.builder import DeadEnd, Unusable, narrowed
from poolcheck.ir.ops import Const, Operand, Var
from poolcheck.ir.types import NONE, NOTHING, Field, Kind, Ref, reference
from poolcheck.language.core import marked
from poolcheck.language.intrinsics import Foreign
from poolcheck.language.locks import Lock
from poolcheck.language.standard.functions import Local
from poolcheck.language.threads import Thread


def with_attribute(b: Builder, owner: Value, name: str, use: Callable[[Value], Value]) -> Value:
    """Look the attribute up and pass it to `use`, on a separate path for each kind of object that
    the owner can be.
    """
    if may_be_boxed(b, owner):
        return opened(b, owner, lambda content: with_attribute(b, content, name, use))
    if not isinstance(owner, (Var, Const)):
        return use(_of_value(b, owner, name))

    def of_present(target: Operand) -> Value:
        if target.type.scalar:
            return use(_of_scalar(b, target, name))
        return each_kind(b, target, lambda instance, kind: use(_of_object(b, instance, kind, name)))

    return if_none(b, owner, lambda: b.throw(AttributeError, f"None has no {name}"), of_present)


def load_attribute(b: Builder, owner: Value, name: str) -> Value:
    return with_attribute(b, owner, name, lambda value: value)


def call_method(b: Builder, owner: Value, name: str, *arguments: Value) -> Value:
    return with_attribute(b, owner, name, lambda method: b.call(method, *arguments))


def store_attribute(b: Builder, owner: Value, name: str, value: Value) -> None:
    if may_be_boxed(b, owner):
        opened(b, owner, lambda content: store_attribute(b, content, name, value))
        return
    if not isinstance(owner, (Var, Const)) or owner.type.scalar:
        raise Refusal(
            f"an attribute of {describe(owner)} cannot be assigned",
            "Keep shared state in fields of the model or of its objects.",
        )
    if_none(
        b,
        owner,
        lambda: b.throw(AttributeError, f"None has no {name}"),
        lambda target: each_kind(
            b, target, lambda instance, kind: _store(b, instance, kind, name, value)
        ),
    )


def load(b: Builder, source: Field, owner: Operand, index: Operand | None = None) -> Operand:
    if source.type == NOTHING:
        b.end(ops.Fault(b.position, f"nothing was ever put in {source.kind.name}", ""))
        raise DeadEnd
    target = b.register(source.type)
    b.emit(ops.Load(target, source, owner, index, b.hidden, b.locking, bool(b.observer)))
    return narrowed(target, source.type)


def store(
    b: Builder, target: Field, owner: Operand, value: Operand, index: Operand | None = None
) -> None:
    if not (isinstance(owner, Var) and owner.number in b.fresh):
        let_escape(b, value)
    b.emit(ops.Store(target, owner, value, index, b.hidden, b.locking))


def bind(b: Builder, member: object, receiver: Value, cls: type) -> Value | None:
    """Apply Python's descriptor rules to a class member: bind a method, or call a property.

    None if the member is plain data.
    """
    if isinstance(member, FunctionType):
        return BoundMethod(member, receiver)
    if isinstance(member, (staticmethod, classmethod)):
        return b.heap.lift(member.__get__(None, cls))
    if type(member) is property and isinstance(member.fget, FunctionType):
        return b.call(BoundMethod(member.fget, receiver))
    if isinstance(member, (cached_property, property)):
        raise Refusal("this kind of property is not supported", "Use a plain @property.")
    return None


def _no_attribute(
    owner: str, name: str, known: list[str], repair: str = "", *, is_certain: bool = False
) -> Refusal:
    """If it `is_certain`, Python has no such attribute either."""
    close = get_close_matches(name, [each for each in known if not each.startswith("_")], 1, 0.75)
    repair = repair or "Give a field a first value in the class body, in __init__ or in setup."
    cause = f"{owner} has no attribute `{name}`"
    repair = f"Did you mean `{close[0]}`?" if close else repair
    return Mismatch(cause, repair, AttributeError if is_certain else None)


def _missing(b: Builder, kind: Kind, name: str) -> Refusal:
    cls = b.heap.classes[kind]
    if cls.__module__.startswith("poolcheck.language"):
        public = [each for each in dir(cls) if not each.startswith("_")]
        return _no_attribute(
            f"a model's {BUILT_IN.get(cls, cls).__name__}",
            name,
            public,
            f"It has {', '.join(public)}.",
        )
    known = [*dir(cls), *b.facts.attributes[kind]]
    known += [
        each for thing in b.heap.instances.get(kind, ()) for each in instance_attributes(thing)
    ]
    return _no_attribute(cls.__name__, name, known)


def _of_value(b: Builder, owner: Value, name: str) -> Value:
    if is_text(owner) and hasattr(str, name):
        return Static(BuiltInMethod(name, lambda *given: call_on_text(b, owner, name, given)))
    if isinstance(owner, Static) and not is_text(owner):
        return _of_static(b, owner, name)
    if name in ("__name__", "__qualname__"):
        return SOME_TEXT
    if isinstance(owner, Pack):
        if owner.tag == "super":
            return _of_super(b, owner, name)
        if owner.tag == "tuple" and owner.record:
            return _of_record(b, owner, name)
        if owner.tag == "exception" and name == "args":
            return arguments_of(b, owner)
        if owner.tag == "keywords" and name in ("items", "keys", "values"):
            keys = tuple(map(Static, owner.record))
            pairs = tuple(map(Pack, zip(keys, owner.items, strict=True)))
            found = Pack(pairs if name == "items" else keys if name == "keys" else owner.items)
            return Static(BuiltInMethod(name, lambda: found))
    raise _no_attribute(describe(owner), name, [], "It is no object with fields or methods.")


def _of_static(b: Builder, owner: Static, name: str) -> Value:
    if isinstance(owner.value, Foreign) and b.facts.guest:
        return Static(BuiltInMethod(name, partial(b.facts.guest.call, b, name)))
    is_logger = full_name(type(owner.value)).startswith("logging.")
    if not isinstance(owner.value, (type, ModuleType, FunctionType)) and not is_logger:
        if type(owner.value) is object and owner is not UNKNOWN:
            raise _no_attribute("an object()", name, [], "Test for it first.", is_certain=True)
        raise Refusal(
            f"{describe(owner)} cannot be used in a running model",
            "docs/language.md lists what a model can use of the standard library.",
        )
    if not hasattr(owner.value, name):
        raise _no_attribute(describe(owner), name, dir(owner.value))
    value = b.heap.lift(getattr(owner.value, name), name)
    if not b.frame.hidden:
        b.facts.time.note_numbers(value)
    return value


def _of_scalar(b: Builder, owner: Operand, name: str) -> Value:
    scalar = owner.type.scalar
    if may_be_flags(owner) and (found := flag_attribute(b, owner, name)):
        return found
    if scalar in b.heap.enums:
        members = b.heap.enums[scalar]
        cls = type(next(iter(members.values())))
        if name in ("value", "name"):
            cases = [(code, b.heap.lift(getattr(it, name))) for code, it in members.items()]
            return select(b, owner, cases)
        if isinstance(member := vars(cls).get(name), (FunctionType, property)):
            return bind(b, member, owner, cls) or owner
    raise _no_attribute(describe(owner), name, [])


def _of_record(b: Builder, owner: Pack, name: str) -> Value:
    if name in owner.record._fields:
        item: Value = owner.items[owner.record._fields.index(name)]
        return item
    if name == "_replace":

        def replaced(**changes: Value) -> Value:
            if unknown := changes.keys() - owner.record._fields:
                raise _no_attribute(describe(owner), min(unknown), list(owner.record._fields))
            pairs = zip(owner.record._fields, owner.items, strict=True)
            return Pack(tuple(changes.get(key, old) for key, old in pairs), record=owner.record)

        return Static(BuiltInMethod(name, replaced))
    if method := bind(b, vars(owner.record).get(name), owner, owner.record):
        return method
    raise _no_attribute(describe(owner), name, list(owner.record._fields))


def _of_super(b: Builder, owner: Pack, name: str) -> Value:
    below, receiver = owner.items
    assert isinstance(below, Static)
    target = operand_of(receiver, "the receiver of super()")
    cls = b.heap.classes[target.type.kinds[0]]
    rest = cls.__mro__[cls.__mro__.index(below.value) + 1 :]
    member = next((vars(base)[name] for base in rest if name in vars(base)), MISSING)
    if member is MISSING:
        raise _no_attribute("super()", name, dir(cls))
    return bind(b, member, target, cls) or b.heap.lift(member, name)


def construction_of(b: Builder, owner: Operand, kind: Kind) -> Construction | None:
    """The running construction of the owner, if its fields are still held in variables."""
    building = [each for each in b.unpublished if each.kind is kind and owner != b.thread]
    for each in building:
        if isinstance(owner, Var) and owner.number == each.target.number:
            return each
    if building:
        raise Refusal(
            f"a {kind.name} is used through another reference while one is being constructed",
            "Pass the constructor the values that it needs, or do this after it has returned.",
        )
    return None


@lru_cache(maxsize=512)
def _refuse_magic(cls: type) -> None:
    if marked(cls, "primitive"):
        return
    for hook in ("__getattr__", "__getattribute__", "__setattr__", "__del__"):
        method = class_member(cls, hook)
        if method is class_member(Thread, hook):
            continue
        if isinstance(method, FunctionType) and not method.__code__.co_filename.startswith("<"):
            raise Refusal(f"{cls.__name__} defines {hook}", "Use plain fields, or a @property.")


def _refuse_unwatchable(b: Builder, cls: type, name: str, function: object) -> None:
    for watch in b.facts.watches():
        if watch.function is not function and name in names_of(watch.function, cls):
            raise Refusal(
                f"a property watches `{name}`, which {cls.__name__} replaces by no plain method",
                "Override it with a plain method.",
            )


def _of_object(b: Builder, owner: Operand, kind: Kind, name: str) -> Value:
    cls = b.heap.classes[kind]
    _refuse_magic(cls)
    if cls is Local and not b.frame.hidden:
        return b.call(Static(Local.get), owner, Static(name))
    real = vars(cls).get("real")
    if (
        isinstance(real, type)
        and not b.frame.hidden
        and not hasattr(real, name)
        and hasattr(cls, name)
    ):
        raise _no_attribute(real.__name__, name, dir(real), "Use one of its own methods.")
    member = class_member(cls, name)
    shadowed = any(name in getattr(it, "__dict__", ()) for it in b.heap.instances.get(kind, ()))
    if shadowed or not isinstance(member, FunctionType):
        _refuse_unwatchable(b, cls, name, None if shadowed else getattr(member, "__func__", None))
    if not shadowed and (bound := bind(b, member, owner, cls)):
        return bound
    if building := construction_of(b, owner, kind):
        value = b.variables.get((building.number, name))
        if isinstance(value, Unusable):
            b.facts.reform(kind, name, value)
        if value is None and member is MISSING:
            raise _missing(b, kind, name)
        return value or b.heap.lift(member, name)
    attribute = b.facts.attribute(kind, name)
    if attribute is None:
        raise _missing(b, kind, name)
    return read(b, owner, attribute)


def read(b: Builder, owner: Operand, attribute: Attribute) -> Value:
    """Read an attribute. That is a step only if some code assigns the attribute."""
    if attribute.ghost:
        if not (b.observer or b.asserting):
            raise Refusal(
                f"`{attribute.name}` is a ghost field, so the algorithm cannot depend on it",
                "Read it in properties, asserts and ghost assignments only, or drop `Ghost`.",
            )
        b.facts.read_ghost(attribute.name)
    if attribute.fields and attribute.fields[0].mutable:
        b.step(ops.StepKind.READ, f"read {attribute.name}")
        return with_leaves(attribute.example, iter([load(b, it, owner) for it in attribute.fields]))
    if attribute.fields and attribute.fields[0].is_size:
        size = load(b, attribute.fields[0], owner)
        if attribute.never_zero and isinstance(size, Var):
            b.nonzero.add(size.number)
        return size
    if isinstance(owner, Const) and isinstance(owner.value, Ref) and attribute.values:
        return attribute.values[owner.value.slot]
    parts: list[Operand] = []
    for source, fixed in zip(attribute.fields, attribute.fixed, strict=True):
        if isinstance(fixed, Kind):
            parts.append(relative := b.register(reference(fixed)))
            b.emit(ops.Relative(relative, owner, fixed))
            if isinstance(owner, Var) and owner.number in b.fresh:
                b.fresh.add(relative.number)
        else:
            parts.append(fixed or load(b, source, owner))
    return with_leaves(attribute.example, iter(parts))


def _store(b: Builder, owner: Operand, kind: Kind, name: str, value: Value) -> None:
    cls = b.heap.classes[kind]
    _refuse_magic(cls)
    if cls is Local and not b.frame.hidden:
        b.call(Static(Local.set), owner, Static(name), value)
        return
    member = class_member(cls, name)
    if type(member) is property and isinstance(member.fset, FunctionType):
        b.call(BoundMethod(member.fset, owner), value)
        return
    frozen = getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
    if frozen or isinstance(member, (FunctionType, property, staticmethod, classmethod)):
        raise Refusal(f"`{name}` of {cls.__name__} cannot be assigned", "Use a plain field.")
    if not b.frame.hidden:
        if name.startswith("_") and any(
            name in vars(it) for it in (Thread, Lock) if issubclass(cls, it)
        ):
            raise Refusal(f"`{name}` is a field of poolcheck's own", "Give yours another name.")
        check_type(b.heap, value, class_annotations(cls).get(name, object), f"`{name}`")
    if building := construction_of(b, owner, kind):
        b.variables[building.number, name] = in_form(b, value, b.facts.forms[kind, name])
        return
    attribute = b.facts.attribute(kind, name)
    if attribute is None and any(each.kind is kind for each in b.constructions):
        raise Refusal(
            f"`{name}` gets its first value after other threads can see the object",
            "Store the object, or start its thread, at the end of the constructor.",
        )
    if attribute is None:
        raise _missing(b, kind, name)
    if not attribute.ghost and b.facts.is_ghost(name):
        raise Refusal(f"`{name}` is a ghost field in another class", "Rename one of the two.")
    if (not attribute.ghost or b.observer == "a property") and not b.is_own(kind):
        b.forbid_observer(f"assign to `{name}`")
    if issubclass(cls, Thread) and name == "name" and is_text(value):
        raise Refusal("a thread cannot be renamed", "Pass name= where it is created.")
    if issubclass(cls, Thread) and name == "daemon":
        with b.one_step(ops.StepKind.WRITE, "write daemon"):
            call_method(b, owner, "_before_setting_daemon")
            write(b, owner, attribute, value)
    else:
        write(b, owner, attribute, value)


def write(b: Builder, owner: Operand, attribute: Attribute, value: Value) -> None:
    b.facts.make_mutable(attribute)
    b.step(ops.StepKind.WRITE, f"write {attribute.name}")
    value = in_form(b, value, b.facts.forms[attribute.kind, attribute.name])
    if isinstance(mixed := common_types([attribute.any_value, value]), Unusable):
        b.facts.reform(attribute.kind, attribute.name, mixed)
    for target, leaf in zip(attribute.fields, leaves(value), strict=True):
        b.facts.widen(target, leaf.type)
        store(b, target, owner, leaf)


def is_none(value: Value) -> bool:
    return isinstance(value, Const) and value.type == NONE
