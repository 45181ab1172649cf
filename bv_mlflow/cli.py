"""The command line: a thin layer over the Python functions, which it imports only when one is called."""

import atexit
import contextlib
import gc
import inspect
import json
import logging
import os
import shlex
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import Field
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click

import bv_mlflow

from .errors import Error, redact
from .options import DECLARED
from .values import assignments

GATE_EXIT_CODES = {"rejected": 3, "could not judge": 4}
INTERRUPTED = 130
QUIET_LIBRARIES = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_LOGGING_LEVEL": "ERROR"}
REPEATED_FLAGS = {"slices": "--slice", "params": "--params", "scoring": "--scoring"}
Decorator = Callable[[Any], Any]

log = logging.getLogger("bv_mlflow")


def _flags(function: Callable[..., Any]) -> list[Decorator]:
    """A flag for each option that the Python function takes. Progress is set by --quiet instead."""
    names = [name for name in inspect.signature(function).parameters if name in DECLARED and name != "progress"]
    return [_flag(DECLARED[name]) for name in names]


def _flag(option: Field[Any]) -> Decorator:
    flag, text = option.name.replace("_", "-"), option.metadata["description"]
    if option.name in REPEATED_FLAGS:
        return click.option(REPEATED_FLAGS[option.name], option.name, multiple=True, help=text)
    if option.type is bool:
        return click.option(f"--{flag}/--no-{flag}", default=option.default, help=text)

    # Where an option has several types, the first is the one that can be typed.
    kind: Any = get_args(option.type)[0] if get_origin(option.type) in (Union, UnionType) else option.type
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind))
    return click.option(
        f"--{flag}", type=kind, default=option.default, show_default=option.default is not None, help=text
    )


FILES = [
    click.option("--data", metavar="FILE", help="Training rows: CSV, TSV, Parquet or JSON Lines, or an artifact URI."),
    click.option("--test-data", metavar="FILE", help="Test rows to pin (default: cut from --data)."),
]
OUTPUT = [
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
    click.option("--quiet", "-q", is_flag=True, help="No progress."),
    click.option("--verbose", "-v", is_flag=True, help="More detail, and tracebacks."),
]


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(bv_mlflow.__version__, prog_name="bv-mlflow")
def commands() -> None:
    """Bias², variance and underfit/overfit advice for models in the MLflow registry.

    MLflow's own settings, such as MLFLOW_TRACKING_URI, choose the store.

    Exit codes: 0 done or passed, 1 could not finish, 2 bad input, 3 rejected, 4 could not judge.
    """


def command(*parameters: Decorator) -> Decorator:
    """The function gives the results or texts to print, and their JSON form."""

    def register(function: Callable[..., tuple[Sequence[Any], dict[str, Any]]]) -> None:
        def call(as_json: bool, quiet: bool, verbose: bool, **options: Any) -> None:
            log.setLevel(logging.DEBUG if verbose else logging.WARNING if quiet else logging.INFO)
            if "workers" in options:
                options["progress"] = not quiet
            if "params" in options:
                options["params"] = {k: v for text in options["params"] for k, v in assignments(text).items()}
            with contextlib.redirect_stdout(sys.stderr):  # models print too
                results, summary = function(**options)
            if as_json:
                click.echo(json.dumps(summary))
            else:
                _print(results)
            if code := summary.get("exit_code") or GATE_EXIT_CODES.get(summary.get("outcome", "")):
                sys.exit(code)

        for parameter in reversed([*parameters, *OUTPUT]):
            call = parameter(call)
        commands.command(function.__name__, help=function.__doc__)(call)

    return register


def _print(results: Sequence[Any]) -> None:
    from .report import terminal

    for at, result in enumerate(results):
        if at > 0:
            click.echo()
        if isinstance(result, str):
            click.echo(result)
        else:
            terminal.show(result)


@command(click.argument("model_uri"), *FILES, *_flags(bv_mlflow.run))
def run(**options: Any) -> Any:
    """Analyse a model, and log the result to MLflow."""
    analysis = bv_mlflow.run(**options)
    return [analysis], analysis.summary()


@command(
    click.argument("model_uri"),
    *FILES,
    click.option("--remedy", type=int, metavar="N", help="Its number in the report (default: the first to fit)."),
    *_flags(bv_mlflow.apply),
)
def apply(**options: Any) -> Any:
    """Fit a remedy on the training rows, and register it as a new version."""
    applied = bv_mlflow.apply(**options)
    return [applied], applied.summary()


@command(
    click.argument("model_uri"),
    *FILES,
    click.option("--against", metavar="RIVAL", help="An alias, version, stage or URI to beat, besides the champion."),
    click.option("--policy", metavar="FILE", help="Limits, in YAML."),
    click.option("--promote", metavar="ALIAS", help="On a pass, move this alias to the version."),
    click.option("--pending", is_flag=True, help="MODEL_URI is a name: gate each newer version not yet gated."),
    click.option("--report-dir", type=Path, metavar="DIR", help="Also write the reports and summary.md here."),
    *_flags(bv_mlflow.gate),
)
def gate(model_uri: str, pending: bool, report_dir: Path | None, **options: Any) -> Any:
    """Judge a version against the champion, and promote it if it passes."""
    if report_dir:
        _make_folder(report_dir)
    failure = None
    try:
        gated = bv_mlflow.gate_pending(model_uri, **options) if pending else [bv_mlflow.gate(model_uri, **options)]
    except Error as error:
        if not error.done:
            raise
        click.echo(f"Error: {error}", err=True)  # a promotion beside it must still reach the next step
        gated, failure = list(error.done), error

    from .report import pipeline

    if report_dir:
        pipeline.write_reports(gated, report_dir)
    summary = pipeline.pending_summary(model_uri, gated, failure) if pending else gated[0].summary()
    return gated if gated else [pipeline.NONE_WAITING], summary


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.BadParameter(f"{error.strerror}. Name another folder.", param_hint="--report-dir") from None


@command(
    click.argument("model_uris", nargs=-1),
    *FILES,
    click.option("--experiment", metavar="NAME", help="Compare this experiment's runs, in place of MODEL_URIS."),
    click.option("--parent", metavar="RUN_ID", help="Compare the runs that are nested in this one."),
    click.option("--filter", metavar="TEXT", help="Choose among those runs, as in MLflow's search box."),
    click.option("--base", metavar="MODEL_URI", help="The model to set a run's params on (default: its parent's)."),
    click.option("--ignore-param", "ignore_params", multiple=True, help="A param that has no effect. Repeatable."),
    *_flags(bv_mlflow.compare),
)
def compare(**options: Any) -> Any:
    """Rank two or more versions, or the runs of a search, in one report."""
    comparison = bv_mlflow.compare(**options)
    return [comparison], comparison.summary()


@command(
    click.argument("model_uri"),
    *FILES,
    click.option("--param", metavar="NAME=V1,V2,...", required=True, help="The hyperparameter and its values."),
    *_flags(bv_mlflow.sweep),
)
def sweep(**options: Any) -> Any:
    """Trace bias² and variance along one hyperparameter."""
    result = bv_mlflow.sweep(**options)
    return [result], result.summary()


@command(click.argument("model_name"))
def history(model_name: str) -> Any:
    """Show all the versions of a model, from stored results alone."""
    result = bv_mlflow.history(model_name)
    return [result], result.summary()


@command(
    click.argument("model_name"),
    *FILES,
    click.option("--train-out", metavar="FILE", help="Where to write the rows of --data that remain."),
    click.option("--replace", is_flag=True, help="Change the pin. The old one stays readable."),
    *_flags(bv_mlflow.pin),
)
def pin(**options: Any) -> Any:
    """Pin a test set to a model's name, best before any training."""
    info, name, train_out = bv_mlflow.pin(**options), options["model_name"], options["train_out"]
    target = ", ".join(info.roles.target)
    text = f"{name!r} is pinned to {info.n_rows:,} test rows with target {target} (hash {info.hash})."
    summary = {"run_id": info.run_id, "model": name, "test_set": info.hash, "n_test": info.n_rows}
    if train_out:
        text += f"\nTrain on {train_out}."
    return [text], summary


@command(
    click.option("--folder", default="bv-demo", show_default=True, help="For the demo's store."),
    *_flags(bv_mlflow.demo),
)
def demo(**options: Any) -> Any:
    """Run, apply and gate on real data, in a store of the demo's own."""
    result = bv_mlflow.demo(**options)
    ui = shlex.join([sys.executable, "-m", "mlflow", "ui", "--backend-store-uri", result.tracking_uri])
    summary: dict[str, Any] = {
        "tracking_uri": result.tracking_uri,
        "ui": ui,
        "runs_url": result.runs_url,
        "model_url": result.model_url,
        "analyses": [a.summary() for a in result.analyses],
    }
    *before, promoted = result.analyses
    summary["applied"] = result.applied.summary()
    links = f"Start MLflow's UI:\n  {ui}\nThe runs: {result.runs_url}\nThe model: {result.model_url}"
    return [*before, result.applied, promoted, links], summary


def main(arguments: Sequence[str] | None = None) -> None:
    for name, value in QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    # Imports make millions of lasting objects, and looking for garbage among them took a fifth of a small job.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log.addHandler(logging.StreamHandler())
    log.propagate = False
    try:
        commands.main(arguments, "bv-mlflow", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        click.echo("Stopped. The same command resumes from the refits that are done.", err=True)
        sys.exit(INTERRUPTED)
    except Exception as error:
        log.debug(redact(traceback.format_exc()))
        message = (
            str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}. Add --verbose to see where."
        )
        click.echo(f"Error: {redact(message)}", err=True)
        sys.exit(error.exit_code if isinstance(error, Error) else 1)
