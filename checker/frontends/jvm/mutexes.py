"""Tells from its bytecode whether a synchronizer is a plain mutex, which needs no waiting line."""

from itertools import pairwise

from poolcheck.frontends.jvm.body import Op
from poolcheck.frontends.jvm.classes import JavaType, Method
from poolcheck.frontends.jvm.classfile import ABSTRACT, NATIVE
from poolcheck.frontends.jvm.linking import Target, resolve

_IN_ONE_UPDATE = {"compareAndSetState", "setExclusiveOwnerThread", "currentThread"}
_CHANGES_STATE = {"setState", "compareAndSetState"}
_ON_REGISTERS = {"number", "load", "store", "branch", "goto", "return", "invoke"}


def is_plain_mutex(of: JavaType) -> bool:
    taking, giving = (_ops_of(resolve(of, f"try{it}(int)")) for it in ("Acquire", "Release"))
    return _is_one_fixed_update(taking) and _always_wakes(giving) and not _changes_elsewhere(of)


def _is_one_fixed_update(taking: list[Op]) -> bool:
    calls = _calls(taking)
    return (
        {op.name for op in taking} <= _ON_REGISTERS
        and {*calls} <= _IN_ONE_UPDATE
        and calls.count("compareAndSetState") == 1
        and all(op[:2] != ("load", (1, "I")) for op in taking)  # That is its argument.
    )


def _always_wakes(giving: list[Op]) -> bool:
    results = (before for before, op in pairwise(giving) if op.name == "return")
    return all(it[:2] == ("number", (1,)) for it in results)


def _changes_elsewhere(of: JavaType) -> bool:
    own = (it for each in of.lineage if not each.stand_in for it in each.methods.values())
    others = (it for it in own if it.name not in ("<init>", "tryAcquire", "tryRelease"))
    return any(_CHANGES_STATE.intersection(_calls(_ops_of(it))) for it in others)


def _ops_of(target: Target) -> list[Op]:
    if isinstance(target, Method) and not target.has(ABSTRACT | NATIVE):
        return target.body.ops
    return []


def _calls(ops: list[Op]) -> list[str]:
    return [op.arguments[1].name for op in ops if op.name == "invoke"]
