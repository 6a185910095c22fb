"""Models with their options and properties, as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from poolcheck.frontends.python.scenario import Scenario, choices_of
from poolcheck.frontends.python.selection import properties_of
from poolcheck.language.model import Model, Option, options_of
from poolcheck.report.result import JSON_FORMAT
from poolcheck.report.trace import paragraph


def metavar(option: Option) -> str:
    if isinstance(option.default, bool):
        return ""
    if option.paths:
        return "PATH"
    words = ["N", option.none, "any" if option.unlimited is True else None]
    return "|".join(choices_of(option) or filter(None, words))


def describe_model(name: str, model: type[Model]) -> dict[str, Any]:
    defaults = Scenario.of(model, name, {}).plain()
    waived = {each.replace("_", "-") for each in model.waived}
    return {
        "summary": " ".join((model.__doc__ or "").split("\n\n")[0].split()),
        "options": {
            flag: {"values": metavar(option), "default": defaults[flag], "help": option.help}
            for flag, (_, option) in options_of(model).items()
        },
        "properties": {
            each.name: {
                "meaning": each.meaning,
                "default": each.default and each.name not in waived,
            }
            for each in properties_of(model).values()
        },
    }


def catalog_json(models: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {"format": JSON_FORMAT, "models": models}


def format_catalog(models: dict[str, dict[str, Any]]) -> str:
    """List models, options and properties.

    An option or property that several models share is listed once. If few models have it, the entry
    names them.
    """

    def entries(part: str) -> Iterator[tuple[str, dict[str, Any], str]]:
        for key in dict.fromkeys(key for model in models.values() for key in model[part]):
            owners = [name for name, model in models.items() if key in model[part]]
            first = models[owners[0]][part][key]
            scope = f" (For {_family(owners)}.)" if len(owners) <= len(models) // 10 else ""
            yield key, first, scope

    options = {
        f"--{flag} {option['values']}": (
            option["help"] + scope + (_default(option) if len(models) == 1 else "")
        )
        for flag, option, scope in entries("options")
    }
    sections = [
        _section("Models", {name: model["summary"] for name, model in models.items()}),
        _section("Options", options),
    ]
    for title, default in (("Properties", True), ("Further properties, for --property", False)):
        chosen = {
            name: entry["meaning"] + scope
            for name, entry, scope in entries("properties")
            if entry["default"] == default
        }
        sections.append(_section(title, chosen))
    if len(models) > 1:
        sections.append("`poolcheck list MODEL` shows which apply to one model, and its defaults.")
    return "\n\n".join(filter(None, sections))


def _family(names: list[str]) -> str:
    return names[0] + (" and its variants" if len(names) > 1 else "")


def _default(option: dict[str, Any]) -> str:
    default = option["default"]
    return "" if default is None or default is False or default == [] else f" Default: {default}."


def _section(title: str, entries: dict[str, str]) -> str:
    lines = [
        paragraph(text, f"  {name:28} ") or f"  {name}"
        if len(name) <= 28
        else f"  {name}\n{paragraph(text, ' ' * 31)}"
        for name, text in entries.items()
    ]
    return "\n".join([f"{title}:", *lines]) if lines else ""
