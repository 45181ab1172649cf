"""Messages as bytes, between processes whose NumPy and pandas may differ and cannot read each other's pickles."""

from __future__ import annotations

import io
import pickle
from collections.abc import Sequence
from dataclasses import is_dataclass
from typing import Any

import cloudpickle
import numpy as np

from . import messages
from .parts import is_a


def dumps(message: Any, portable: bool = True) -> list[Any]:
    """A header, and the arrays' own memory. Tables of any type can be sent where both sides have the same libraries."""
    header, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
    pickler = _PortablePickler if portable else cloudpickle.CloudPickler
    pickler(header, protocol=5, buffer_callback=buffers.append).dump(message)
    return [header.getvalue(), *(np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers)]


def dumps_whole(message: Any) -> bytes:
    """As one frame, for a file."""
    whole = io.BytesIO()
    _PortablePickler(whole, protocol=5).dump(message)
    return whole.getvalue()


def loads(frames: Sequence[Any]) -> Any:
    """For what the driver sent."""
    return pickle.loads(frames[0], buffers=frames[1:])


def loads_data(frames: Sequence[Any]) -> Any:
    """For what a model's process sent. Only data is accepted, so none of a model's code runs in the driver."""
    return _DataUnpickler(io.BytesIO(frames[0]), buffers=frames[1:]).load()


def send(connection: Any, frames: Sequence[Any]) -> None:
    connection.send_bytes(str(len(frames)).encode())
    for frame in frames:
        connection.send_bytes(frame)


def receive(connection: Any) -> list[bytes]:
    return [connection.recv_bytes() for _ in range(int(connection.recv_bytes()))]


class _PortablePickler(cloudpickle.CloudPickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, np.generic):
            return _itself, (thing.item(),)
        if isinstance(thing, np.ndarray) and thing.dtype == object:
            return _objects, (thing.ravel().tolist(), thing.shape)
        if isinstance(thing, np.ndarray):
            memory = np.ascontiguousarray(thing).reshape(-1).view(np.uint8)
            return _array, (pickle.PickleBuffer(memory), thing.dtype.str, thing.shape)  # type: ignore[arg-type]
        if is_a(thing, "DataFrame", package="pandas"):
            return _frame, _taken_apart(thing)
        if is_a(thing, "Series", package="pandas"):
            return _series, _taken_apart(thing.to_frame())
        return super().reducer_override(thing)


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        is_message = module == messages.__name__ and is_dataclass(vars(messages).get(name))
        if is_message or (module == __name__ and name in ("_itself", "_objects", "_array")):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def _itself(value: Any) -> Any:
    return value


def _objects(values: list[Any], shape: tuple[int, ...]) -> Any:
    return np.fromiter(values, object, len(values)).reshape(shape)


def _array(memory: Any, dtype: str, shape: tuple[int, ...]) -> Any:
    return np.frombuffer(memory, dtype).reshape(shape)


def _taken_apart(frame: Any) -> tuple[Any, ...]:
    """An Arrow stream, and by position the columns that would not come back from Arrow as they are."""
    own = {at: parts for at, (_, column) in enumerate(frame.items()) if (parts := _beyond_arrow(column))}
    if own:
        frame = frame.copy(deep=False)
        for at in own:
            frame.isetitem(at, np.zeros(len(frame), bool))
    return _to_arrow(frame), own


def _beyond_arrow(column: Any) -> tuple[Any, ...]:
    """The values, and the name of their type; or the codes, the categories and whether those are ordered."""
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        is_plain = not isinstance(dtype.categories, pd.IntervalIndex)
        return () if is_plain else (column.cat.codes.to_numpy(), list(dtype.categories), dtype.ordered)
    if dtype.name == "object":
        values = column.to_numpy()
        is_plain = pd.api.types.infer_dtype(values) == "string" and None not in values[column.isna()].tolist()
        return () if is_plain else (values, "object")
    if isinstance(column.array, (pd.arrays.BooleanArray, pd.arrays.IntegerArray)) and column.hasnans:
        return column.to_numpy(object, na_value=None), dtype.name
    return ()


def _to_arrow(frame: Any) -> pickle.PickleBuffer:
    import pyarrow as pa

    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    sink = pa.BufferOutputStream(pa.system_memory_pool())  # Arrow's own pool would keep the memory
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return pickle.PickleBuffer(sink.getvalue())


def _frame(stream: Any, own: dict[int, tuple[Any, ...]]) -> Any:
    """With the conventions of this process's own pandas, which are those that the model was trained with."""
    import pandas as pd
    import pyarrow as pa

    frame = pa.ipc.open_stream(pa.py_buffer(stream)).read_all().replace_schema_metadata().to_pandas(split_blocks=True)
    own_dates = pd.to_datetime(["2000-01-01"]).dtype
    for name, column in frame.items():
        if column.dtype == object:
            frame[name] = column.where(column.notna(), np.nan)  # Arrow gives None
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
            frame[name] = column.astype(own_dates)
    for at, (values, *kind) in own.items():
        column = pd.Series(values, dtype=kind[0]) if len(kind) == 1 else pd.Categorical.from_codes(values, *kind)
        frame.isetitem(at, column)
    return frame


def _series(stream: Any, own: dict[int, tuple[Any, ...]]) -> Any:
    return _frame(stream, own).iloc[:, 0]
