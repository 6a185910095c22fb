"""Finds the code that a call runs: a method's bytecode, or a stand-in."""

from functools import lru_cache
from typing import TypeAlias

from poolcheck.frontends.jvm.classes import JavaType, Method, Unsupported
from poolcheck.frontends.jvm.classfile import (
    ABSTRACT,
    INTERFACE,
    NATIVE,
    PRIVATE,
    PROTECTED,
    PUBLIC,
    SYNTHETIC,
)
from poolcheck.frontends.jvm.descriptors import signature
from poolcheck.language.jdk.declarations import StandIn
from poolcheck.language.jdk.texts import plain_text, text_of_collection, text_of_map

Target: TypeAlias = Method | StandIn
_SHOW_THEIR_VALUE = ("java/util/Optional",)


@lru_cache(maxsize=8192)
def find(of: JavaType, wanted: str, descriptor: str = "") -> Target | None:
    """Look in the class, its superclasses and then its interfaces.

    `wanted` is a signature. Without a descriptor, any method with that signature will do.
    """
    name = wanted.partition("(")[0]
    for each in of.lineage[:1] if name == "<init>" else of.lineage:
        if each.stand_in and not {name, wanted}.isdisjoint(each.stand_in.inherits):
            continue
        if stand_in := each.stand_in_methods.get(wanted) or each.stand_in_methods.get(name):
            return stand_in
        if method := declared(each, wanted, descriptor):
            if wanted == "toString()" and each.is_jdk and each.name not in _SHOW_THEIR_VALUE:
                return _to_string(each)
            if not method.has(ABSTRACT):
                return method
    interfaces = (it for it in of.supertypes.values() if it.file and it.file.flags & INTERFACE)
    found = (declared(each, wanted, descriptor) for each in interfaces)
    defaults = [it for it in found if it and not it.has(ABSTRACT)]
    return max(defaults, key=lambda it: len(it.owner.supertypes), default=None)


def _to_string(of: JavaType) -> StandIn:
    if of.is_a("java/util/Collection"):
        return StandIn(text_of_collection)
    return StandIn(text_of_map if of.is_a("java/util/Map") else plain_text)


def declared(of: JavaType, wanted: str, descriptor: str = "") -> Method | None:
    name = wanted.partition("(")[0]
    if descriptor:
        return of.methods.get((name, descriptor))
    alike = [it for key, it in of.methods.items() if key[0] == name and signature(*key) == wanted]
    return min(alike, key=lambda it: it.has(SYNTHETIC), default=None)


def resolve(of: JavaType, wanted: str, descriptor: str = "") -> Target:
    target = find(of, wanted, descriptor)
    if target is None:
        if of.is_jdk:
            raise Unsupported(f"{of.simple_name}.{wanted} cannot be checked")
        raise Unsupported(f"{of.simple_name} has no method {wanted}", "Check --classpath.")
    if isinstance(target, Method) and target.has(NATIVE):
        raise Unsupported(f"{target} is native code")
    return target


@lru_cache(maxsize=8192)
def select(of: JavaType, named: JavaType, name: str, descriptor: str) -> Target:
    """For a virtual call on an object of class `of`, of what the code calls a method of `named`."""
    key = name, descriptor
    own = next((it.methods[key] for it in named.lineage if key in it.methods), None)
    if own and own.has(PRIVATE):
        of = own.owner
    elif own and not own.has(PUBLIC | PROTECTED) and not own.owner.stand_in:
        package = own.owner.name.rpartition("/")[0]
        of = next((it for it in of.lineage if it.name.rpartition("/")[0] == package), of)
    return resolve(of, signature(name, descriptor), descriptor)
