"""Arrow's producers as arrays, whose elements go back in the caller's kind.

Polars and PyArrow get their own. Any other, such as DuckDB, gets PyArrow's if that is installed,
and else NumPy's.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from ._array import Array
from ._arrow import Imported, import_arrow
from ._column import Column
from ._columnar import Frame, distinct_names, from_column
from ._host import NDArray
from ._pyarrow import to_pyarrow


class _ToPyArrow:
    def __init__(self, producer: Any, imported: Imported) -> None:
        self._producer, self._imported = producer, imported

    @functools.cached_property
    def _pyarrow(self) -> Any:
        try:
            return importlib.import_module("pyarrow")
        except ImportError:
            return None

    @functools.cached_property
    def _type(self) -> Any:
        return self._pyarrow.field(self._imported).type

    def _boxed(self, array: Any) -> Any:
        pa = self._pyarrow
        return array if hasattr(self._producer, "__arrow_c_array__") else pa.chunked_array([array])

    def column(self, column: Column, index: int | None) -> Any:
        """`index` is its place in a frame."""
        if not self._pyarrow:
            return column.numpy()
        if index is None:
            return self._boxed(to_pyarrow(self._pyarrow, column, self._type))
        return to_pyarrow(self._pyarrow, column, self._type[index].type)

    def frame(self, parts: dict[Any, Any]) -> Any:
        pa, producer = self._pyarrow, self._producer
        if not pa:
            return parts
        arrays, fields = list(parts.values()), list(self._type)
        fields = [field.with_type(each.type) for field, each in zip(fields, arrays, strict=True)]
        if isinstance(producer, pa.Array | pa.ChunkedArray):
            return self._boxed(pa.StructArray.from_arrays(arrays, fields=fields))
        kind = pa.RecordBatch if isinstance(producer, pa.RecordBatch) else pa.Table
        return kind.from_arrays(arrays, schema=pa.schema(fields))


def arrow_column(column: Column, give: Callable[[Column], Any]) -> Array:
    """`give` makes the caller's kind of array from a column of that type."""
    return from_column(
        column,
        lambda indices: give(column.take(indices)),
        lambda values: give(Column(len(values), column.element, values)),
    )


def _from_any(producer: Any) -> Array:
    imported = import_arrow(producer)
    results = _ToPyArrow(producer, imported)
    if imported.names is None:
        return arrow_column(imported.columns[0], functools.partial(results.column, index=None))
    named = zip(distinct_names(imported.names), imported.columns, strict=True)
    columns = {
        name: arrow_column(column, functools.partial(results.column, index=index))
        for index, (name, column) in enumerate(named)
    }

    def take(indices: NDArray) -> Any:
        return results.frame({name: each.take(indices) for name, each in columns.items()})

    return Frame(columns, (imported.length,), take, is_table=True)


def _from_polars(a: Any, polars: Any) -> Array:
    """By column, since a frame would first copy its columns into chunks of the same lengths."""
    if isinstance(a, polars.Series) and a.dtype != polars.Struct:
        (column,) = import_arrow(a).columns
        return from_column(column, a.gather, lambda values: polars.Series(a.name, values))
    frame = a.struct.unnest() if isinstance(a, polars.Series) else a
    if frame is not a and a.null_count():
        raise TypeError("uniqd does not take a struct where a whole row may be null")
    for name, dtype in frame.schema.items():
        if dtype == polars.Struct:
            raise TypeError(f"uniqd does not take Arrow's type struct, in the column {name!r}")
    columns = {each.name: _from_polars(each, polars) for each in frame.get_columns()}
    return Frame(columns, (len(a),), a.__getitem__, is_table=True)


def from_producer(a: Any) -> Array:
    polars = sys.modules.get("polars")
    if polars and isinstance(a, polars.Series | polars.DataFrame):
        return _from_polars(a, polars)
    return _from_any(a)
