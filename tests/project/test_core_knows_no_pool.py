"""The checker imports bundled models and properties only for the models that they are about."""

import os
import subprocess
import sys
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import get_type_hints

from support.tiny import tiny

from poolcheck import Answer, Claim, JavaClass, Model
from poolcheck.commands.claims import Judgement
from poolcheck.language.properties import declared
from poolcheck.models import Pool
from poolcheck.report.claims import format_claims

INLINE_POOL = """
from poolcheck.models import OpenPool

class Inline(OpenPool):
    def execute(self, task):
        task.run()

    def worker_count(self):
        return 0
"""

CHECK = """
import sys
from poolcheck.cli.main import run
run(["check", *sys.argv[1:]])
print(*sys.modules, file=sys.stderr)
"""


def check_in_a_new_process(*arguments, **environment):
    """The output of `poolcheck check`, and the modules that it imported."""
    command = [sys.executable, "-c", CHECK, *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )
    return done.stdout, done.stderr.split()


def test_a_plain_model_imports_nothing_bundled(model_file, tmp_path):
    model = model_file(tiny("assert self.x == 1"))
    files = ["--save-trace", tmp_path / "t.json", "--html", tmp_path / "t.html"]
    output, modules = check_in_a_new_process(model, *files)
    assert "assertions is violated" in output
    unwanted = ("poolcheck.models", "poolcheck.properties", "msgspec")
    assert [it for it in modules if it.startswith(unwanted)] == []


def test_a_pool_gets_the_pool_properties_without_importing_jdk6(model_file):
    output, modules = check_in_a_new_process(model_file(INLINE_POOL))
    assert "one-fate" in output
    assert "poolcheck.properties.pools" in modules and "poolcheck.models.jdk6" not in modules


def test_properties_that_a_package_registers_apply_to_their_subject(model_file, tmp_path):
    (info := tmp_path / "site" / "acme-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[poolcheck.properties]\nacme.rules = acme_rules\n")
    model_file(
        """
        from poolcheck.models import Pool

        @always
        def about_any_model(model: Model):
            return False

        @always
        def about_pools(pool: Pool):
            return False
        """,
        "site/acme_rules.py",
    )
    for source, is_pool in ((tiny("self.x = 1"), False), (INLINE_POOL, True)):
        output, _ = check_in_a_new_process(model_file(source), PYTHONPATH=str(info.parent))
        assert "about-any-model is violated" in output
        assert ("about-pools is violated" in output) == is_pool


def test_properties_that_are_registered_for_a_class_are_about_that_class():
    """Otherwise a misnamed entry would leave its properties out without any error."""
    entries = entry_points(group="poolcheck.properties_by_model")
    assert len(entries) >= 2
    for entry in entries:
        cls = resolve_name(entry.name)
        assert f"{cls.__module__}.{cls.__qualname__}" == entry.name
        for function in filter(declared, vars(entry.load()).values()):
            subject = get_type_hints(function)[function.__code__.co_varnames[0]]
            assert issubclass(subject, cls) or function.__module__ != entry.module


def test_only_a_pool_has_default_sizes():
    class Plain(Model):
        java = JavaClass(ignored=["calls"])

    class Defaulted(Pool):
        java = JavaClass(ignored=["calls"])

    class Sizeless(Pool):
        java = JavaClass(sizes=[])

    assert Plain.java.sizes is None and Sizeless.java.sizes == []
    assert Defaulted.java == JavaClass(ignored=["calls"], sizes=("core", "max", "queue"))


def test_the_legend_of_scenarios_comes_from_the_claims():
    claim = Claim("safe", "It is safe.", Model, Answer.TRUE, [], legend="2r is 2 readers.")
    text = format_claims(
        [Judgement(claim, Answer.TRUE, [], ["2r"])] * 2, "", details=True, full=False
    )
    assert text.count("The scenario 2r is 2 readers.") == 1 and "post" not in text
