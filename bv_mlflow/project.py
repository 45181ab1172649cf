"""What `MLproject` runs: turns MLflow's `--key value` pairs into the command line's arguments."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from . import cli

POSITIONAL = ("model_uri", "model_uris")
PATHS = ("data", "test_data", "policy")


def arguments(name: str, pairs: Sequence[str]) -> list[str]:
    switches = {
        flag: option
        for option in cli.commands.commands[name].params
        if isinstance(option, click.Option) and option.is_flag
        for flag in option.opts
    }
    translated = [name]
    for key, value in zip(pairs[::2], pairs[1::2], strict=True):
        key = key.removeprefix("--")
        flag = "--" + key.replace("_", "-")
        if not value or (key in PATHS and _is_empty_folder(Path(value))):
            continue
        if key in POSITIONAL:
            translated += shlex.split(value) if key == "model_uris" else [value]
        elif flag in switches:
            translated += [flag] if value.lower() in ("true", "1", "yes") else switches[flag].secondary_opts
        else:
            translated.append(f"{flag}={value}")
    return translated


def _is_empty_folder(path: Path) -> bool:
    """What MLflow passes for a path that was left out."""
    return path.is_dir() and not any(path.iterdir())


if __name__ == "__main__":
    cli.main(arguments(sys.argv[1], sys.argv[2:]))
