"""pandas' columns and frames, from the memory behind them. Its own Arrow export would need PyArrow,
copy, and add the index as a column.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._array import Array
from ._arrow import import_arrow
from ._column import Column, if_any
from ._columnar import ColumnArray, Frame, column_of, distinct_names, from_column
from ._elements import element_of, with_zone
from ._host import ConvertedArray, NDArray, from_numpy
from ._objects import column_of_objects
from ._producers import arrow_column
from ._pyarrow import to_pyarrow


def is_pandas(a: Any, pd: Any) -> bool:
    return isinstance(a, pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray)


def _column(values: Any, pd: Any) -> Column:
    """Of an ExtensionArray that is not Arrow's."""
    if isinstance(values, pd.Categorical):
        return column_of(from_pandas(values.categories, pd)).indexed_by(values.codes)
    if isinstance(values.dtype, pd.DatetimeTZDtype):
        instants = values.tz_convert(None).to_numpy()
        return Column(len(values), with_zone(element_of(instants.dtype)), instants)
    arrays = pd.arrays
    if isinstance(values, arrays.IntegerArray | arrays.FloatingArray | arrays.BooleanArray):
        # The public to_numpy() and isna() copy.
        numbers, missing = values._data, if_any(values._mask)
        return Column(len(values), element_of(numbers.dtype), numbers, None, missing)
    if isinstance(values, arrays.SparseArray) and values.dtype.subtype.kind != "O":
        return column_of(from_numpy(values.to_dense()))
    missing = np.asarray(values.isna())
    is_text = isinstance(values.dtype, pd.StringDtype)
    return column_of_objects(np.asarray(values, object), missing, is_text=is_text)


def _from_values(a: Any, pd: Any, box: Callable[[Any], Any]) -> Array:
    """`box` makes the caller's kind from a NumPy array or an ExtensionArray of a's dtype."""
    dtype, values = a.dtype, getattr(a, "array", a)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        plain = from_numpy(a.to_numpy())
        return ConvertedArray(plain.native, plain.element, box)
    if isinstance(values, pd.arrays.ArrowExtensionArray):
        chunks = values.__arrow_array__()
        imported = import_arrow(chunks)
        if imported.names is not None:
            raise TypeError(f"uniqd does not take Arrow's type struct ({dtype}) in pandas")
        convert = functools.partial(to_pyarrow, sys.modules["pyarrow"], type_=chunks.type)
        return arrow_column(imported.columns[0], lambda c: box(pd.array(convert(c), dtype)))
    column = _column(values, pd)

    def take(indices: NDArray) -> Any:
        return box(values.take(indices))

    if isinstance(dtype, np.dtype):  # objects, which must stay so
        return ColumnArray(column, take)
    return from_column(column, take, lambda numbers: box(pd.array(numbers, dtype)))


def _from_frame(frame: Any, pd: Any) -> Array:
    columns = {}
    for name, (_, series) in zip(distinct_names(frame.columns), frame.items(), strict=True):
        try:
            columns[name] = from_pandas(series, pd)
        except (TypeError, ValueError) as error:
            error.args = (f"{error}, in the column {name!r}",)
            raise

    def take(indices: NDArray) -> Any:
        taken = pd.concat([each.take(indices) for each in columns.values()], axis=1)
        taken.columns = frame.columns
        return taken

    return Frame(columns, (len(frame),), take, is_table=True)


def from_pandas(a: Any, pd: Any) -> Array:
    """Labels are ignored, and results are numbered from 0."""
    if isinstance(a, pd.DataFrame):
        return _from_frame(a, pd)
    if isinstance(a, pd.MultiIndex):
        raise TypeError("uniqd does not take a MultiIndex; pass its to_frame()")
    if isinstance(a, pd.Series | pd.Index):
        kind = pd.Series if isinstance(a, pd.Series) else pd.Index
        return _from_values(a, pd, lambda v: kind(v, dtype=a.dtype, name=a.name, copy=False))
    return _from_values(a, pd, lambda values: values)
