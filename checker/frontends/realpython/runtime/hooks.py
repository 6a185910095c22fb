"""The list of what rewritten code calls."""

from functools import partial
from typing import Any

from poolcheck.frontends.realpython.rewriting.compiling import HOOKS
from poolcheck.frontends.realpython.runtime import (
    calls,
    failures,
    iteration,
    loops,
    native,
    operations,
    variables,
)
from poolcheck.frontends.realpython.runtime.lifetimes import LIFETIMES
from poolcheck.frontends.realpython.runtime.standins.clock import sleep_until_idle


def _order_of_ids(function: Any) -> Any:
    return LIFETIMES.order_of if function is id else function


def install() -> None:
    vars(HOOKS).update(
        # Variables
        read=variables.read,
        write=variables.write,
        raised=variables.raised,
        open_dict=variables.open_dict,
        exposed=variables.exposed,
        replace_dict=variables.replace_dict,
        read_global=variables.read_global,
        write_global=variables.write_global,
        global_target=variables.global_target,
        read_cell=variables.read_cell,
        write_cell=variables.write_cell,
        cell_target=variables.cell_target,
        new_cells=variables.new_cells,
        bind_cells=variables.bind_cells,
        # Containers and operators
        created=operations.created,
        tested=operations.tested,
        compared=operations.compared,
        chained=operations.chained,
        formatted=operations.formatted,
        matched=operations.matched,
        guard_failed=operations.guard_failed,
        operate=operations.operate,
        indexed=operations.indexed,
        updated_item=operations.UpdatedItem,
        updated_attribute=operations.UpdatedAttribute,
        entered=operations.entered,
        iterated=iteration.iterated,
        iterated_and_unpacked=partial(iteration.iterated, unpacks=True),
        unpacked=iteration.unpacked,
        hashed=calls.hashed,
        delegated=iteration.delegated,
        # Calls
        call=calls.call,
        method=calls.method,
        in_racy_call=False,
        called_back=native.called_back,
        born=LIFETIMES.born,
        order_of_ids=_order_of_ids,
        # Control flow
        loop_begins=loops.loop_begins,
        round_begins=loops.round_begins,
        sleep_until_idle=sleep_until_idle,
        failed=failures.failed,
    )
