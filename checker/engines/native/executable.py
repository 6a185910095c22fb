"""Compiles a program to machine code for the current bounds.

The same code serves with and without reductions, which are switched on at run time.
"""

import time
from collections.abc import Callable
from functools import cached_property

from poolcheck.analysis.footprints import Footprints
from poolcheck.analysis.movers import mobility
from poolcheck.analysis.ranges import Ranges
from poolcheck.analysis.symmetry import Group, symmetric_groups
from poolcheck.engines.limits import Limits
from poolcheck.engines.native import jit
from poolcheck.engines.native.assembly import assemble_within
from poolcheck.engines.native.bounds import Bounds
from poolcheck.engines.native.cache import cache_folder, entry_name, read_entry, write_entry
from poolcheck.engines.native.codegen import generate
from poolcheck.engines.native.layout import Layout
from poolcheck.engines.native.symmetry_code import Bundles, generate_symmetry
from poolcheck.ir.program import Program
from poolcheck.ir.types import Ref


class Compiler:
    """Holds the analyses of a program, and compiles it again whenever a bound has been widened."""

    def __init__(self, program: Program, limits: Limits) -> None:
        started = time.perf_counter()
        self.program = program
        self.limits = limits
        self.bounds = Bounds()
        self.ranges = limits.imposed_on(lambda: Ranges(program))
        self.footprints = limits.imposed_on(lambda: Footprints(program))
        self.movers = limits.imposed_on(lambda: mobility(program, self.footprints))
        self.seconds = time.perf_counter() - started
        self._current: Executable | None = None

    @cached_property
    def groups(self) -> list[Group]:
        return self.limits.imposed_on(lambda: symmetric_groups(self.program))

    def executable(self) -> "Executable":
        if self._current is None or self._current.revision != self.bounds.revision:
            self._current = Executable(self)
        return self._current


class Compilers:
    """Lets the engines of one check share a program's analyses, bounds and machine code."""

    def __init__(self) -> None:
        self._by_program: dict[Program, Compiler] = {}

    def of(self, program: Program, limits: Limits) -> Compiler:
        if program not in self._by_program:
            self._by_program[program] = Compiler(program, limits)
        return self._by_program[program]

    @property
    def seconds(self) -> float:
        return sum(compiler.seconds for compiler in self._by_program.values())


class Executable:
    """A program's layout for the current bounds, and the machine code that works on it."""

    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self.revision = compiler.bounds.revision
        self.code = MachineCode(compiler, self._generate)

    def _generate(self) -> str:
        compiler = self.compiler
        self.layout = Layout(compiler.program, compiler.ranges, compiler.bounds)
        self.module = generate(self.layout, compiler.movers)
        return self.module.text()

    @cached_property
    def bundles(self) -> Bundles:
        """Those of the initial state, and the slots of each family of objects made at run time."""
        layout, kinds = self.layout, self.layout.program.kinds
        slots: list[Group] = [
            [
                tuple(Ref(kind, slot) for kind in kinds if kind.family is family)
                for slot in range(layout.counts[family])
            ]
            for family in layout.families
        ]
        return Bundles([*self.compiler.groups, *slots])

    @cached_property
    def symmetry_code(self) -> "MachineCode":
        bundles = self.bundles
        return MachineCode(self.compiler, lambda: generate_symmetry(self.layout, bundles))


class MachineCode:
    """One loaded module. It starts unoptimized, unless optimized code is cached.

    A search that turns out to be long calls `optimize`.
    """

    def __init__(self, compiler: Compiler, generate_text: Callable[[], str]) -> None:
        started = time.perf_counter()
        self._compiler = compiler
        self._text = compiler.limits.imposed_on(generate_text)
        self._libraries: list[jit.Library] = []
        self.optimized = self._load(optimize=True, build=False)
        if not self.optimized:
            self._load(optimize=False, build=True)
        compiler.seconds += time.perf_counter() - started

    @property
    def size(self) -> int:
        return len(self._text)

    def address(self, symbol: str) -> int:
        return self._libraries[-1].address(symbol)

    def optimize(self) -> None:
        started = time.perf_counter()
        self.optimized = self._load(optimize=True, build=True)
        self._compiler.seconds += time.perf_counter() - started

    def _load(self, *, optimize: bool, build: bool) -> bool:
        folders = [cache_folder() / "models"]
        name = entry_name(jit.target_name(), str(optimize), self._text)
        code = read_entry(folders, name)
        if code is None:
            if not build:
                return False
            code = assemble_within(self._compiler.limits, self._text, optimize=optimize)
            write_entry(folders, name, code)
        self._libraries.append(jit.Library(code))
        return True
