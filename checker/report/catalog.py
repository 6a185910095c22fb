"""Models with their options and properties, as text and as JSON."""

from typing import Any

from poolcheck.language.model import Model, Option, options_of
from poolcheck.report.result import JSON_FORMAT
from poolcheck.report.trace import paragraph
from poolcheck.scenario import Scenario, choices_of
from poolcheck.selection import properties_of


def metavar(option: Option) -> str:
    if isinstance(option.default, bool):
        return ""
    return "|".join(choices_of(option)) or (f"N|{option.none}" if option.none else "N")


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
    """Models that have the same options and properties are listed together."""
    groups: dict[str, list[str]] = {}
    for name, model in models.items():
        groups.setdefault(repr((model["options"], model["properties"])), []).append(name)
    sections = []
    for names in groups.values():
        options, properties = models[names[0]]["options"], models[names[0]]["properties"]
        sections += [
            _section("Models", {name: models[name]["summary"] for name in names}),
            _section(
                "Options", {f"--{flag} {it['values']}": _help(it) for flag, it in options.items()}
            ),
        ]
        for title, default in (("Properties", True), ("Further properties, for --property", False)):
            chosen = {
                name: it["meaning"] for name, it in properties.items() if it["default"] == default
            }
            sections.append(_section(title, chosen))
    return "\n\n".join(filter(None, sections))


def _help(option: dict[str, Any]) -> str:
    default = option["default"]
    unset = default is None or default is False or default == []
    return str(option["help"]) if unset else f"{option['help']} Default: {default}."


def _section(title: str, entries: dict[str, str]) -> str:
    lines = [
        paragraph(text, f"  {name:28} ") or f"  {name}"
        if len(name) <= 28
        else f"  {name}\n{paragraph(text, ' ' * 31)}"
        for name, text in entries.items()
    ]
    return "\n".join([f"{title}:", *lines]) if lines else ""
