"""Turns a command line, and the config that it names, into Options."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, NoReturn

import tomli

from kmeans_spark.errors import InputError
from kmeans_spark.jobs import Job
from kmeans_spark.options import JOB_GROUPS, Options
from kmeans_spark.session import shipped_file


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


class _AddUp(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, value: Any, option: Any = None) -> None:
        before = getattr(namespace, self.dest) or type(value)()
        setattr(namespace, self.dest, before | value if isinstance(value, dict) else before + value)


def parse_options(name: str, job: Job, argv: Sequence[str]) -> Options:
    parser = _parser(name, job)
    given = _given(parser, argv)
    configured = _read_config(parser, given["config"]) if "config" in given else {}
    values = job.defaults | configured | given
    for key in ("input", "output", *job.required):
        if not values.get(key):
            spelling = "INPUT" if key == "input" else f"--{key}"
            raise InputError(f"{name} needs {spelling}; see kmeans-spark {name} --help")
    return Options(job=name, **values)


def _parser(name: str, job: Job) -> argparse.ArgumentParser:
    parser = Parser(prog=f"kmeans-spark {name}", description=job.summary, allow_abbrev=False)
    parser.add_argument("input", nargs="?", metavar="INPUT", help="a file, folder, glob, URI or table")
    for group in ("run", *JOB_GROUPS[name]):
        section = parser.add_argument_group(f"{group} options")
        for option in fields(Options):
            spec = dict(option.metadata)
            if spec.pop("group", None) == group:
                action: Any = "store" if "type" in spec else argparse.BooleanOptionalAction
                action = action if option.default_factory is MISSING else _AddUp
                section.add_argument("--" + option.name.replace("_", "-"), action=action, **spec)
    return parser


def _given(parser: argparse.ArgumentParser, argv: Sequence[str]) -> dict[str, Any]:
    return {key: value for key, value in vars(parser.parse_args(argv)).items() if value is not None}


def _read_config(parser: argparse.ArgumentParser, path: str) -> dict[str, Any]:
    """Each key goes through the command line's parser, so that both are checked alike."""
    try:
        config = tomli.loads(Path(shipped_file(path)).read_text(encoding="utf-8-sig"))
        values: dict[str, Any] = {}
        for key, value in config.items():
            values |= _config_entry(parser, key.replace("_", "-"), value)
        return values
    except (OSError, ValueError) as error:
        raise InputError(f"config {path}: {getattr(error, 'strerror', None) or error}") from error


def _config_entry(parser: argparse.ArgumentParser, key: str, value: Any) -> dict[str, Any]:
    if key == "input":
        return {"input": str(value)}
    if isinstance(value, bool):
        return _given(parser, [f"--{key}" if value else f"--no-{key}"])
    if isinstance(value, dict):  # a table, such as [derive]
        value = [f"{name}={entry}" for name, entry in value.items()]
    if isinstance(value, list) and key in ("conf", "derive", "weights", "names", "merge"):
        return _given(parser, [f"--{key}={entry}" for entry in value])
    if not isinstance(value, list):
        return _given(parser, [f"--{key}={value}"])
    [(name, parsed)] = _given(parser, [f"--{key}={','.join(map(str, value))}"]).items()
    if key == "text":
        return {name: parsed}
    if not isinstance(parsed, tuple):
        raise InputError(f"{key} takes one value, not a list")
    return {name: tuple(map(str, value))}  # as listed, since a column's name may hold a comma
