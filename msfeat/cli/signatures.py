"""A command from the signature of its function. Typer does the same, but takes 0.15 s longer to start."""

import inspect
from collections.abc import Callable
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, get_args, get_origin

import click


class Option:
    """Click's settings for a parameter. Without `flags`, the option has the parameter's name."""

    def __init__(self, *flags: str, **settings: Any) -> None:
        self.flags, self.settings = flags, settings


class Argument(Option):
    """A parameter that is given by its place."""


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    hint, name, required = parameter.annotation, parameter.name, parameter.default is parameter.empty
    hint, given = get_args(hint) if get_origin(hint) is Annotated else (hint, Option())
    hint = get_args(hint)[0] if isinstance(hint, UnionType) else hint
    many = get_origin(hint) is list
    hint = get_args(hint)[0] if many else hint
    settings: dict[str, Any] = {"type": click.Path(path_type=Path) if hint is Path else hint, "required": required}
    settings["callback"] = (lambda _, __, values: list(values) or None) if many else None
    if isinstance(given, Argument):
        return click.Argument([name], nargs=-1 if many else 1, **settings | given.settings)
    if not required and parameter.default is not None:
        settings |= {"default": parameter.default, "show_default": True}
    flags = given.flags or ["--" + name.replace("_", "-")]
    return click.Option([*flags, name], multiple=many, is_flag=hint is bool or None, **settings | given.settings)


def command(function: Callable[..., None]) -> click.Command:
    """Each parameter is an option, unless its annotation holds an `Argument`."""
    parameters = list(map(_parameter, inspect.signature(function).parameters.values()))
    return click.Command(function.__name__, callback=function, params=parameters, help=function.__doc__)
