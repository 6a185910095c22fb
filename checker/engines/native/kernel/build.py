"""Compiles the kernel with Numba, and writes its LLVM IR to standard output.

`loader` runs this once, in a separate process, and caches the machine code. Later runs never import
Numba, which takes longer to import than most searches take to finish.
"""

import sys

import numba

from poolcheck.engines.native.abi import DROPS_REFERENCE, Call
from poolcheck.engines.native.kernel.cycles import seek_cycle
from poolcheck.engines.native.kernel.edges import list_edges
from poolcheck.engines.native.kernel.expansion import expand, post
from poolcheck.engines.native.kernel.hardware import words
from poolcheck.engines.native.kernel.storage import insert, locate_all, reindex
from poolcheck.engines.native.kernel.successors import normalize
from poolcheck.engines.native.kernel.trap_search import check_trap, seek_trap
from poolcheck.engines.native.kernel.walking import walk


def kernel(call: int, subject: int, other: int, start: int, end: int) -> int:
    if call == Call.EXPAND:
        return expand(subject, words(other), start, end)
    if call == Call.INSERT:
        return insert(words(subject), start, end)
    if call == Call.REINDEX:
        return reindex(words(subject), start, end)
    if call == Call.WALK:
        return walk(subject, start, end)
    if call == Call.SEEK_CYCLE:
        return seek_cycle(subject, words(other), start, end)
    if call == Call.SEEK_TRAP:
        return seek_trap(subject, words(other), start, end)
    if call == Call.CHECK_TRAP:
        return check_trap(subject, words(other), start, end)
    if call == Call.LIST_EDGES:
        return list_edges(subject, words(other), start, end)
    if call == Call.LOCATE:
        return locate_all(words(subject), start, end)
    if call == Call.POST:
        return post(words(subject), words(other))
    normalize(words(subject), words(other), DROPS_REFERENCE)
    return 0


if __name__ == "__main__":
    signature = numba.int64(*[numba.int64] * 5)
    function = numba.cfunc(signature, _nrt=False, error_model="numpy")(kernel)
    sys.stdout.write(function.inspect_llvm().replace(function.native_name, "kernel"))
