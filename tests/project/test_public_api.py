"""The public names. A change to these lists changes what users may rely on."""

import ast
import re
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name

import pytest
from support.places import ROOT

import poolcheck

PUBLIC = {
    "poolcheck": """
        Answer Atomic BlockingQueue Cancelled Channel Claim Condition Event
        ExpectedError Fairness Future Ghost Interrupted JavaClass JavaDriver Lock Model
        ModelError PoolcheckError PythonCondition Question Rarity Result Semaphore
        Thread TimedOut Trace TransferQueue UsageError Verdict always at_end atomic
        check choose claims current_thread eventually expect finished in_flight leads_to
        maybe option primitive remark replay sometimes spawn spuriously state_graph
        step_graph steps taken wait_until ANY Roster maybe_again spawn_many
        DelayQueue Latch Mutex PriorityQueue ReadWriteLock park
    """,
    "poolcheck.models": "Close ElasticPool Fault OpenPool Policy Pool PoolThread Submitter Task",
    "poolcheck.testing": "assert_holds assert_violates",
    "poolcheck.strategies": "scenarios",
}
NAMES = [(module, name) for module, names in PUBLIC.items() for name in names.split()]


def imported_for_editors():
    """The module from which `poolcheck/__init__.py` tells static tools that each name comes."""
    tree = ast.parse(Path(poolcheck.__file__).read_text("utf-8"))
    [block] = [node for node in tree.body if isinstance(node, ast.If)]
    return {alias.name: node.module for node in block.body for alias in node.names}


def own_docstring(module, name):
    """The docstring at the definition, so neither an inherited nor a generated one counts."""
    value = getattr(import_module(module), name)
    home = imported_for_editors()[name] if module == "poolcheck" else value.__module__
    tree = ast.parse(Path(import_module(home).__file__).read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
            if docstring := ast.get_docstring(node):
                return docstring
    for node, following in pairwise(tree.body):
        if isinstance(node, ast.Assign | ast.AnnAssign) and re.match(
            rf"{name}\b", ast.unparse(node)
        ):
            if isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant):
                return following.value.value
    return None


@pytest.mark.parametrize("module", PUBLIC)
def test_the_public_names_are_exactly_these(module):
    assert sorted(import_module(module).__all__) == sorted(PUBLIC[module].split())


def test_editors_see_the_same_objects_as_programs():
    homes = imported_for_editors()
    assert sorted(homes) == sorted(PUBLIC["poolcheck"].split()) == sorted(dir(poolcheck))
    for name, home in homes.items():
        assert getattr(poolcheck, name) is getattr(import_module(home), name), name


def test_every_public_name_has_a_docstring_of_its_own():
    assert [f"{module}.{name}" for module, name in NAMES if not own_docstring(module, name)] == []


def test_every_import_path_in_the_manual_works():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    manual = "\n".join(page.read_text("utf-8") for page in pages)
    paths = set(re.findall(r"(?<![\w/])poolcheck(?:\.\w+)+", manual)) - {"poolcheck.xml"}
    for module, names in re.findall(r"from (poolcheck[\w.]*) import (\w+(?:, \w+)*)", manual):
        paths |= {f"{module}:{name}" for name in names.split(", ")}
    assert {"poolcheck.models.jdk6:Jdk6", "poolcheck.Verdict.VIOLATED"} <= paths
    for path in sorted(paths):
        resolve_name(path)
