"""Runs a user's model file."""

import hashlib
import importlib.util
import linecache
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from platform import python_version
from types import ModuleType

from poolcheck.errors import ModelError, Problem, UsageError
from poolcheck.frontends.python.packages import is_package, package_root
from poolcheck.frontends.python.scenario import python_error
from poolcheck.ir.position import Position

MAX_FILE_BYTES = 1 << 20


@dataclass
class _LoadedFile:
    """What loading a file added to the import system. It is undone before the next is loaded."""

    folder: Path
    root: Path | None = None
    """The folder of its top-level package."""
    package: str = ""
    """The name of that package in `sys.modules`, unless it had been imported already."""
    added_to_path: list[str] = field(default_factory=list)
    neighbours: dict[str, ModuleType] = field(default_factory=dict)
    """The modules that it imported from its own folder or package."""


_last = _LoadedFile(Path())


def load_file(path: Path) -> ModuleType:
    """Execute the file as a new module, under a unique name so that it shadows no other module."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path}: larger than 1 MB\n  A model is a short Python file.")
        text = importlib.util.decode_source(path.read_bytes())
        code = compile(text, str(path), "exec", dont_inherit=True)
    except OSError as error:
        raise UsageError(f"{path}: cannot read it: {error.strerror}\n  Check the path.") from None
    except SyntaxError as error:
        position = Position(str(path), error.lineno or 1, "", (error.text or "").strip())
        is_encoding = any(word in error.msg for word in ("encoding", "decode", "null bytes"))
        repair = (
            "Save the file as UTF-8."
            if is_encoding
            else f"Correct the syntax, for Python {python_version()}."
        )
        raise ModelError(Problem(position, f"not valid Python: {error.msg}", repair)) from None
    except ValueError as error:
        raise UsageError(f"{path}: not a Python file: {error}\n  Save it as UTF-8 text.") from None
    except (RecursionError, MemoryError):
        repair = "Split its longest expression or chain of `elif`s."
        raise UsageError(f"{path}: nested too deeply for Python to compile\n  {repair}") from None
    module = ModuleType(f"poolcheck_model_{_digest(path.resolve())}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    lines = [f"{line}\n" for line in text.split("\n")]
    linecache.cache[str(path)] = (len(text), None, lines, str(path))

    module.__package__ = _prepare_imports(path.resolve(), text)
    known, writes_bytecode = set(sys.modules), sys.dont_write_bytecode
    # Write no .pyc files for its imports: Python would keep using one after an edit that is made
    # within the same second and leaves the file's size unchanged.
    sys.dont_write_bytecode = True
    try:
        exec(code, vars(module))
    except (Exception, SystemExit) as error:
        raise python_error(error, "loading the file") from None
    finally:
        sys.dont_write_bytecode = writes_bytecode
        _note_neighbours(known)
    return module


def is_users_module(name: str, loaded: ModuleType) -> bool:
    """Whether this names the file that was loaded last, or a module from its folder or package."""
    return name == loaded.__name__ or name in _last.neighbours


def imported_files(known: set[str]) -> tuple[Path, list[Path]]:
    """The files that the last loaded file needs from its folder or package, and a folder above all.

    Modules that it has imported since it was loaded count too, unless their names are in `known`.
    """
    _note_neighbours(known)
    files = [getattr(module, "__file__", None) for module in _last.neighbours.values()]
    if _last.root is None:
        return _last.folder, [Path(file) for file in files if file]
    folders = [_last.folder, *_last.folder.parents]
    packages = [each for each in folders if each.is_relative_to(_last.root) and is_package(each)]
    files += [folder / "__init__.py" for folder in packages]
    return _last.root.parent, [Path(file) for file in files if file]


def _note_neighbours(known: set[str]) -> None:
    folder = _last.folder
    for name in set(sys.modules) - known:
        file, top = getattr(sys.modules[name], "__file__", None), name.partition(".")[0]
        if top == _last.package or (
            file and (Path(file) == folder / f"{top}.py" or folder / top in Path(file).parents)
        ):
            _last.neighbours[name] = sys.modules[name]


def _prepare_imports(file: Path, text: str) -> str:
    """Let the file import from its folder and its package. Returns its `__package__`."""
    _forget_last_file()
    _last.folder, _last.root = file.parent, package_root(file, text)
    _add_to_path(file.parent)
    if _last.root is None:
        return ""
    return ".".join([_importable_name(_last.root), *file.parent.relative_to(_last.root).parts])


def _forget_last_file() -> None:
    """Undo the last load. Its imports may have been edited, or share names with the next file's."""
    _note_neighbours({name for name in sys.modules if name.partition(".")[0] != _last.package})
    while _last.neighbours:
        name, module = _last.neighbours.popitem()
        sys.modules.pop(name, None)
        linecache.cache.pop(getattr(module, "__file__", None) or "", None)
    sys.path[:] = [folder for folder in sys.path if folder not in _last.added_to_path]
    _last.added_to_path, _last.package = [], ""
    importlib.invalidate_caches()


def _add_to_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # Last, so that a queue.py there does not replace Python's.
        _last.added_to_path.append(str(folder))


def _importable_name(root: Path) -> str:
    """A name that imports the package in this folder: its own, unless another module has that."""
    has_own_name = is_package(root) and root.name.isidentifier()
    if has_own_name:
        _add_to_path(root.parent)
        with suppress(ValueError):
            spec = importlib.util.find_spec(root.name)
            if spec and spec.origin and Path(spec.origin).resolve().parent == root:
                _last.package = "" if root.name in sys.modules else root.name
                return root.name
    _last.package = f"poolcheck_folder_{_digest(root)}"
    alias = ModuleSpec(_last.package, None, is_package=True)
    alias.submodule_search_locations = [str(root.parent if has_own_name else root)]
    sys.modules[alias.name] = importlib.util.module_from_spec(alias)
    return f"{alias.name}.{root.name}" if has_own_name else alias.name


def _digest(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:12]
