"""Turns a settings dataclass into flags, ALTQUERY_* variables and keys of a TOML file."""

import tomllib
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeAlias, get_args, get_origin, get_type_hints

import click

from altquery.parse.files import read_text

Command: TypeAlias = Callable[..., Any]

PATH = click.Path(path_type=Path)


def flag(name: str, description: str, *, parameter: str = "", **details: Any) -> Callable[[Command], Command]:
    variable = f"ALTQUERY_{name.upper().replace('-', '_')}"
    names = [f"--{name}", parameter] if parameter else [f"--{name}"]
    shown = details.get("default") != ""  # or `--config FILE --help` would print the file's secrets
    return click.option(
        *names, help=description, envvar=variable, show_envvar=True, show_default=shown, **details
    )


json_option = flag("json", "Print JSON instead of tables.", parameter="as_json", is_flag=True)
tenant_option = flag("tenant", "For a bundle that keeps tenants apart.", default="")


def settings(parameter: str, kind: Any, only: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Gives the command an instance of the dataclass `kind`, from a flag for each field, or `only` some."""
    hints = get_type_hints(kind)
    offered = [field for field in fields(kind) if not only or field.name in only]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_instance(**values: Any) -> Any:
            instance = kind(**{field.name: values.pop(field.name) for field in offered})
            return command(**values, **{parameter: instance})

        decorated: Command = with_instance
        for field in reversed(offered):
            details = _details(hints[field.name], field.metadata["min"], field.metadata["max"])
            name = field.name.replace("_", "-")
            decorated = flag(name, field.metadata["help"], default=field.default, **details)(decorated)
        return decorated

    return decorate


def _details(hint: Any, least: float | None, most: float | None) -> dict[str, Any]:
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Literal:
        return {"type": click.Choice(inner)}
    if origin in (tuple, UnionType):
        return _details(inner[0], least, most) | {"multiple": origin is tuple}
    if hint is bool:
        return {"is_flag": True}
    if hint in (int, float):
        return {"type": (click.IntRange if hint is int else click.FloatRange)(least, most)}  # type: ignore[arg-type]
    return {"type": PATH if hint is Path else hint}


def config_option(command: click.Command) -> click.Command:
    description = "TOML file of options. Keys under [command] apply to that command alone."
    details: dict[str, Any] = {
        "type": PATH,
        "is_eager": True,
        "expose_value": False,
        "callback": _load_config,
    }
    flag("config", description, **details)(command)
    return command


def _load_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if not path:
        return
    try:
        config = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise click.BadParameter(f"{path} is not TOML: {error}") from error
    commands = getattr(context.find_root().command, "commands", {})
    keys = {name: _keys(command) for name, command in commands.items()}
    shared = {key: value for key, value in config.items() if not isinstance(value, dict)}
    unknown = [key for key in shared if not any(_plain(key) in known for known in keys.values())]
    for table in config.keys() - shared:
        unknown += [f"{table}.{key}" for key in config[table] if _plain(key) not in keys.get(table, {})]
    if unknown:
        raise click.BadParameter(f"{path} has keys that are no options: {', '.join(unknown)}")
    own, section = _keys(context.command), config.get(context.command.name or "")
    context.default_map = {
        option.name: [value] if option.multiple and not isinstance(value, list) else value
        for key, value in (shared | (section if isinstance(section, dict) else {})).items()
        if (option := own.get(_plain(key))) and option.name
    }


def _keys(command: click.Command) -> dict[str, click.Parameter]:
    return {_plain(option.opts[0]): option for option in command.params if isinstance(option, click.Option)}


def _plain(key: str) -> str:
    return key.lstrip("-").replace("-", "_")
