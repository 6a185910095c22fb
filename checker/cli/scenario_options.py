"""A command that also takes the options which its model declares."""

from itertools import pairwise
from typing import Any

import click

from poolcheck.cli.output_options import WritingCommand
from poolcheck.errors import UsageError
from poolcheck.frontends.python.catalog import find_model, is_java, registered
from poolcheck.language.model import Option, options_of
from poolcheck.report.catalog import metavar

_PREFIX = "scenario_"
_PLACES = {"--classpath", "--java-home"}


class _TakesModelOptions(click.Command):
    """Adds the model's options to the command.

    The callback receives `model`, a pair of the class and its name, and `options`, a dict of the
    model's options that were given.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["scenario_parameters"] = []
        name = self._model_among(args)
        if name is not None:
            ctx.meta["model"] = model, _ = find_model(name, _places_of_classes(args))
            own = {flag for parameter in self.get_params(ctx) for flag in parameter.opts}
            for flag, (_, option) in options_of(model).items():
                parameter = _parameter(flag, option)
                if option.paths and f"--{flag}" in own:
                    continue
                if taken := sorted(own.intersection([*parameter.opts, *parameter.secondary_opts])):
                    repair = 'Rename it, or give it another flag: option(..., flag="...").'
                    raise UsageError(
                        f"the model's option {taken[0]} is one of poolcheck's\n  {repair}"
                    )
                ctx.meta["scenario_parameters"].append(parameter)
        rest = super().parse_args(ctx, args)
        ctx.params["options"] = {
            key.removeprefix(_PREFIX): value
            for key in list(ctx.params)
            if key.startswith(_PREFIX) and (value := ctx.params.pop(key)) not in (None, ())
        }
        given = ctx.params["model"]
        ctx.params["model"] = (
            ctx.meta["model"] if given == name else find_model(given, _places_of_classes(args))
        )
        return rest

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*ctx.meta.get("scenario_parameters", ()), *super().get_params(ctx)]

    def _model_among(self, args: list[str]) -> str | None:
        """Guess which argument names the model, before the command line can be parsed.

        It is not yet known which of the model's options take a value, so a word after an unknown
        flag may be either. Prefer a word that follows no flag, then one that looks like a model.
        """
        with_value = {
            flag
            for parameter in self.params
            if isinstance(parameter, click.Option) and not parameter.is_flag
            for flag in parameter.opts
        }
        with_value |= _PLACES
        pairs = zip(["", *args], args, strict=False)
        words = [(before, it) for before, it in pairs if before not in with_value and it[:1] != "-"]
        free = [it for before, it in words if not before.startswith("-")]
        likely = [
            it
            for _, it in words
            if it in registered("models") or ".py" in it.lower() or is_java(it)
        ]
        return next(iter([*free, *likely, *(it for _, it in words)]), None)


class ScenarioCommand(WritingCommand, _TakesModelOptions):
    """A command that takes a model and its options, and may write files."""


def _places_of_classes(args: list[str]) -> dict[str, str]:
    """The options that are needed to find a Java class, and so before it can add its own."""
    pairs = [*pairwise(args), *(tuple(it.partition("=")[::2]) for it in args if "=" in it)]
    return {flag.removeprefix("--"): value for flag, value in pairs if flag in _PLACES}


def _parameter(flag: str, option: Option) -> click.Option:
    name = _PREFIX + flag.replace("-", "_")
    settings: dict[str, Any] = {"help": option.help}
    if isinstance(option.default, bool):
        return click.Option([f"--{flag}/--no-{flag}", name], default=None, **settings)
    return click.Option(
        [f"--{flag}", name], metavar=metavar(option), multiple=bool(option.each), **settings
    )
