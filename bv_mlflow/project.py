"""What `MLproject` runs: turns MLflow's `--key value` pairs into the command line's arguments."""

import shlex
import sys
from collections.abc import Sequence

import click

from . import cli

POSITIONAL = ("model_uri", "model_uris", "model_name")
NO_FILE = "/dev/null"
"""The default of a path in MLproject, since MLflow cannot leave one out."""
SWITCH_WORDS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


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
        if not value or value == NO_FILE:
            continue
        if key in POSITIONAL:
            translated += shlex.split(value) if key == "model_uris" else [value]
        elif flag in switches:
            if value.lower() not in SWITCH_WORDS:
                raise click.UsageError(f"-P {key} takes true or false, not {value!r}.")
            translated += [flag] if SWITCH_WORDS[value.lower()] else switches[flag].secondary_opts
        else:
            translated.append(f"{flag}={value}")
    return translated


if __name__ == "__main__":
    try:
        given = arguments(sys.argv[1], sys.argv[2:])
    except click.UsageError as error:
        error.show()
        sys.exit(error.exit_code)
    cli.main(given)
