"""Works out how to start a class: by its `main`, a `create` method or a constructor."""

from collections.abc import Callable
from typing import Any

from poolcheck.frontends.jvm.body import Item, Uninitialized
from poolcheck.frontends.jvm.bytecode import Code
from poolcheck.frontends.jvm.classes import JavaType, Method
from poolcheck.frontends.jvm.classfile import ABSTRACT, PRIVATE, STATIC, Reference
from poolcheck.frontends.jvm.descriptors import (
    class_in,
    descriptor_of,
    is_reference,
    simple_name,
    split,
)
from poolcheck.frontends.jvm.linking import declared
from poolcheck.frontends.jvm.made_methods import loads, static_method
from poolcheck.java_models.parts import Factory, Handler, JavaSubmitter
from poolcheck.java_models.pool import JavaPool
from poolcheck.java_models.program import JavaProgram
from poolcheck.language.jdk.numbers import Int, Long
from poolcheck.language.jdk.runtime import jvm
from poolcheck.language.jdk.threads import ScenarioThread
from poolcheck.models.pool import Close

_CONCURRENT = "java.util.concurrent"
_SUBMITTING = ("execute(Runnable)", "submit(Runnable)")
_CLOSING = ("shutdown()", "close()")
_SIZES = {
    "queue": ("queue", "capacity", "backlog"),
    "core": ("core", "min"),
    "max": ("max", "thread", "worker", "size"),
}
"""For each size, the words that tell that a constructor's parameter is that one."""
_KEEP_ALIVE_SECONDS = 60


def model_class(of: JavaType) -> tuple[type, dict[str, Any]] | None:
    """The base class and the attributes of a model for the class, if it can be started."""
    if (create := declared(of, "create(int,int,int)")) and create.has(STATIC):
        made = split(create.descriptor)[1]
        if is_reference(made):
            return _pool(of.loader.named(class_in(made)), create, ["core", "max", "queue"])
    mains = (it for name in ("main(String[])", "main()") if (it := _method(of, name)))
    if main := next(mains, None):
        return JavaProgram, {"entry": _entry(of, main)}
    if of.file and not of.file.flags & ABSTRACT and any(_method(of, it) for it in _SUBMITTING):
        constructors = (
            it for it in of.methods.values() if it.name == "<init>" and not it.has(PRIVATE)
        )
        understood = [(it, roles) for it in constructors if (roles := _roles(it)) is not None]
        if understood:
            return _pool(of, *max(understood, key=lambda it: len(it[1])))
    return None


def _method(of: JavaType, signature: str) -> Method | None:
    return next((it for each in of.supertypes.values() if (it := declared(each, signature))), None)


def _first_line(method: Method) -> int:
    return method.body.ops[0].line if method.member and "Code" in method.member.attributes else 0


def _entry(of: JavaType, method: Method) -> Method:
    call = Reference(of.name, method.name, method.descriptor)
    parameters, result = split(method.descriptor)
    new: list[Item] = [("new", Uninitialized(of.name)), ("shuffle", 1, [0, 0])]
    if method.name == "<init>":
        items, result = (
            [*new, *loads(parameters), ("invoke", "special", call)],
            descriptor_of(of.name),
        )
    elif method.name == "create":
        items = [*loads(parameters), ("invoke", "static", call)]
    else:
        items = (
            []
            if method.has(STATIC)
            else [*new, ("invoke", "special", Reference(of.name, "<init>", "()V"))]
        )
        items += [it for each in parameters for it in (("number", Int(0)), ("new_array", each))]
        items.append(("invoke", "static" if method.has(STATIC) else "virtual", call))
        parameters = ()
    descriptor = f"({''.join(parameters)}){result}"
    return static_method(
        method.owner, method.name, descriptor, [*items, ("return", result)], _first_line(method)
    )


def _roles(constructor: Method) -> list[str] | None:
    """What each parameter is for, or None if one is not understood."""
    types = [*map(simple_name, split(constructor.descriptor)[0])]
    if types[:5] == ["int", "int", "long", "TimeUnit", "BlockingQueue"]:
        roles, types = ["core", "max", "long", "TimeUnit", "BlockingQueue"], types[5:]
    elif types.count("int") == 1 == len(types):
        roles, types = ["core" if constructor.owner.is_jdk else "max"], []
    else:
        assert constructor.member and constructor.owner.file
        names = Code(constructor.owner.file, constructor.member.attributes["Code"]).variables_at(0)
        roles = []
        while types[:1] == ["int"]:
            name, types = names.get(len(roles) + 1, "").lower(), types[1:]
            roles += [size for size, words in _SIZES.items() if any(it in name for it in words)][
                :1
            ] or ["?"]
    if "?" in roles or len(set(roles)) < len(roles):
        return None
    return roles + types if set(types) <= {"ThreadFactory", "RejectedExecutionHandler"} else None


def _pool(of: JavaType, maker: Method, roles: list[str]) -> tuple[type, dict[str, Any]]:
    submitting = next((it for it in _SUBMITTING if _method(of, it)), _SUBMITTING[0])
    closing = next((it for it in _CLOSING if _method(of, it)), None)
    submit, close = _method(of, submitting), closing and _method(of, closing)
    entry = _entry(maker.owner, maker)
    places = {JavaSubmitter: submit, ScenarioThread: close}
    return JavaPool, {
        "entry": entry,
        "arguments": _arguments(maker, roles),
        "roles": tuple(roles),
        "has_policy": "RejectedExecutionHandler" in roles and "BlockingQueue" in roles,
        "has_factory": "ThreadFactory" in roles,
        "submit_method": submitting,
        "may_refuse": bool(submit and submit.descriptor.endswith("Z")),
        "shutdown_method": closing or _CLOSING[0],
        "close": Close.SHUTDOWN if closing else Close.NONE,
        "waived": () if "max" in roles else ("within-max",),
        "start_of": {
            cls: it.position(line) for cls, it in places.items() if it and (line := _first_line(it))
        }.get,
    }


def _arguments(maker: Method, roles: list[str]) -> Callable[[JavaPool], list[object]]:
    def argument(model: JavaPool, role: str, descriptor: str) -> object:
        capacity = model.capacity
        match role:
            case "core" | "max":
                return Int(getattr(model, role))
            case "queue":
                return Int(
                    capacity
                    if capacity is not None
                    else -1
                    if maker.name == "create"
                    else 2**31 - 1
                )
            case "long":
                return Long(_KEEP_ALIVE_SECONDS)
            case "TimeUnit":
                return jvm.static(f"{_CONCURRENT}.TimeUnit", "SECONDS")
            case "BlockingQueue":
                cls = _CONCURRENT + (
                    ".SynchronousQueue" if capacity == 0 else ".LinkedBlockingQueue"
                )
                model.work_queue = (
                    jvm.create(cls, "<init>(int)", capacity)
                    if capacity
                    else jvm.create(cls, "<init>()")
                )
                return model.work_queue
            case "ThreadFactory":
                return Factory()
        return type("Handler", (Handler,), {}, interface=class_in(descriptor))()

    types = split(maker.descriptor)[0]
    return lambda model: [argument(model, *each) for each in zip(roles, types, strict=True)]
