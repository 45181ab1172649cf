"""A table's way from its source to a model's process."""

from functools import partial

from bv_mlflow.data.input_files import InputFiles
from bv_mlflow.models import wire
from bv_mlflow.options import TableOptions
from bv_mlflow.tracking.sources import read_table


def prepared(source, schema, test=None, **options):
    inputs = InputFiles(partial(read_table, None), source, test, TableOptions(target="y", **options))
    return inputs.with_pin([schema], None)


def as_sent(frame):
    return wire.loads(wire.dumps(frame))
