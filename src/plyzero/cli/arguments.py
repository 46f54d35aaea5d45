"""Arguments that several commands take, and taking a command's options from its function."""

import inspect
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, UseAppendAction, arg

from envs_jax.inputs import PathLike
from envs_jax.registry import import_named

Pairs = Annotated[UseAppendAction[tuple[str, ...]], arg(metavar="KEY=VALUE")]
File = Annotated[Path | None, arg(metavar="FILE")]
Folder = Annotated[Path | None, arg(metavar="DIR")]
Whole = Annotated[int | None, arg(metavar="N")]
Agent = Annotated[Positional[str], arg(metavar="AGENT")]
Agents = Annotated[Positional[tuple[str, ...]], arg(metavar="AGENT...")]
Command = Callable[..., int | None]

_ON_THE_COMMAND_LINE = {
    PathLike: Annotated[str, arg(metavar="FILE")],
    PathLike | None: File,
    int | None: Whole,
    float | None: Annotated[float | None, arg(metavar="N")],
}


def options_of(function: str, **types: object) -> Callable[[Command], Command]:
    """Makes a command's `**options` stand for those of `module:function` that it does not name.

    They keep their defaults and their help. `types` gives some another type, or None to hide them.
    """

    def mark(command: Command) -> Command:
        vars(command).update(options_of=function, types={"progress": None} | types)
        return command

    return mark


def spelled_out(command: Command) -> Command:
    """The command with its whole signature and help, for tyro. This imports its function."""
    if not hasattr(command, "options_of"):
        return command
    function, types = import_named(vars(command)["options_of"]), vars(command)["types"]
    *own, _ = inspect.signature(command).parameters.values()
    parameters = {}
    for name, parameter in inspect.signature(function).parameters.items():
        kind = types.get(name, _ON_THE_COMMAND_LINE.get(parameter.annotation, parameter.annotation))
        if kind is not None:
            parameters[name] = parameter.replace(annotation=kind)
    parameters |= {parameter.name: parameter for parameter in own}

    def whole(**arguments: object) -> int | None:
        return command(**arguments)

    keywords = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters.values()]
    vars(whole)["__signature__"] = inspect.Signature(keywords)
    whole.__annotations__ = {p.name: p.annotation for p in keywords}
    (_, theirs), (summary, ours) = _help(function), _help(command)
    whole.__doc__ = summary + "\n\nArgs:" + textwrap.indent(theirs + ours, "  ")  # The later wins.
    return whole


def _help(function: Callable[..., object]) -> tuple[str, str]:
    """What a docstring has before `Args:`, and the entries under it."""
    summary, _, entries = str(inspect.getdoc(function)).partition("Args:")
    a_line_each = textwrap.dedent(entries.partition("\n\n")[0]).replace("\n  ", " ")
    return summary.strip(), a_line_each
