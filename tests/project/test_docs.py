"""Runs the manual's examples.

A Python block that starts with `# NAME.py` is that file, and so is a Java one. In a console block
each `$` line is run, and what follows it must be its output, where `...` stands for any lines.
"""

import re
import runpy
import shlex
import sys
from inspect import signature
from pathlib import Path

import pytest
from support.places import ROOT

import poolcheck
from poolcheck import testing

FIXTURES = {name: getattr(testing, name) for name in testing.__all__}
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
SLOW_PAGES = ("claims.md", "time.md")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(it, id=it.name, marks=[pytest.mark.thorough] * (it.name in SLOW_PAGES))
        for it in PAGES
        if blocks(it, "(?:python|console)")
    ],
)
def test_examples(page, tmp_path, monkeypatch, cli, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    names = [re.match(r"# (\w+\.py)\n", code)[1] for code in blocks(page, "python")]
    for name, code in zip(names, blocks(page, "python"), strict=True):
        Path(name).write_text(code, encoding="utf-8")
    for code in blocks(page, "java") if page.name == "java.md" else ():
        request.getfixturevalue("jdk")
        Path(re.match(r"// (\w+\.java)\n", code)[1]).write_text(code, encoding="utf-8")
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$\n].*\n|\n)*)", block, re.M):
            _, output, errors = cli(*shlex.split(command)[1:])
            lines = [
                r"(?:.*\n)*" if it == "..." else re.escape(it) + r"\n" for it in shown.splitlines()
            ]
            assert re.fullmatch("".join(lines), output), f"{command}\n{output}{errors}"
    for name in [it for it in names if page.name != "run.md"]:  # Those scripts are meant to hang.
        for key, value in runpy.run_path(name).items():
            if key.startswith("test_"):
                value(**{it: FIXTURES[it] for it in signature(value).parameters})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in poolcheck.__all__ if not re.search(rf"[`@.]{name}\b", manual)] == []
