"""Columns as lists of Python's values, in each library's kind of array, and back."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

B = 2**53
NOON = dt.datetime(2024, 6, 1, 12)
UTC_NOON = NOON.replace(tzinfo=dt.UTC)
WORDS = ["", "a", "a\0", "Zürich", "twelve bytes", "thirteen byte", "long " * 300]

#: Arrow's type, and values of it. The first is the zero, if there is one.
POOLS = {
    "i8": (pa.int8(), [0, -128, 5, 127]),
    "i64": (pa.int64(), [0, B, B + 1, -1]),
    "u64": (pa.uint64(), [0, 2**64 - 1, 2**64 - 2]),
    "f32": (pa.float32(), [0.0, -1.5, float("inf")]),
    "bool": (pa.bool_(), [False, True]),
    "string": (pa.string(), WORDS),
    "large_string": (pa.large_string(), WORDS),
    "string_view": (pa.string_view(), WORDS),
    "binary": (pa.binary(), [b"", b"\0", b"\xff\xfe", b"x" * 40]),
    "dictionary": (pa.dictionary(pa.int8(), pa.string()), WORDS),
    "dictionary_of_numbers": (pa.dictionary(pa.int16(), pa.int64()), [0, B + 1, B, -4]),
    "date": (pa.date32(), [dt.date(1970, 1, 1), dt.date(1969, 7, 20), dt.date(2024, 12, 31)]),
    "time": (pa.timestamp("us"), [dt.datetime(1970, 1, 1), NOON, NOON.replace(hour=8)]),
    "zoned": (pa.timestamp("ms", "UTC"), [UTC_NOON.replace(1970, 1, 1, 0), UTC_NOON]),
    "duration": (pa.duration("ms"), [dt.timedelta(0), dt.timedelta(hours=-3), dt.timedelta(2)]),
}


def drawn(rng, pool, length, missing):
    pool = pool + [None] * missing
    return [pool[i] for i in rng.integers(0, len(pool), length)]


def in_chunks(values, type_):
    """Each starts inside a byte of bits, and has a dictionary of its own."""
    edges = [0, 0, len(values) // 3, len(values) - 1, len(values)] if values else []
    parts = (values[start:end] for start, end in zip(edges, edges[1:], strict=False))
    return pa.chunked_array([pa.array([None] * 3 + part, type_)[3:] for part in parts], type_)


class Stream:
    """Offers nothing but Arrow's stream, and that only once."""

    def __init__(self, data):
        self._data = data

    def __arrow_c_stream__(self, requested_schema=None):
        return vars(self).pop("_data").__arrow_c_stream__(requested_schema)


def in_pandas(values, type_):
    """With pandas' own types, which need no PyArrow."""
    if pa.types.is_dictionary(type_):
        return pd.Series(pd.Categorical(pd.array(values, object)), name="v")
    if pa.types.is_temporal(type_) and type_ != pa.date32():
        return pa.array(values, type_).to_pandas()
    dtypes = {"int8": "Int8", "int64": "Int64", "uint64": "UInt64", "float": "Float32"}
    dtypes |= {"bool": "boolean", "string": "string[python]", "large_string": "str"}
    return pd.Series(values, dtype=dtypes.get(str(type_), object), name="v")


def in_numpy(values, type_):
    if "string" in str(type_):
        return np.array(values, np.dtypes.StringDType(na_object=None))
    if not pa.types.is_primitive(type_) or getattr(type_, "tz", None):
        return np.array(values, object)
    if pa.types.is_temporal(type_):
        return pa.array(values, type_).to_numpy(zero_copy_only=False)
    filled = [1 if each is None else each for each in values]
    return np.ma.array(filled, type_.to_pandas_dtype(), mask=[each is None for each in values])


MAKERS = {
    "pyarrow": pa.array,
    "sliced": lambda values, type_: pa.array([None] * 8 + values + [None], type_)[8:-1],
    "chunked": in_chunks,
    "polars": lambda values, type_: pl.Series("v", pa.array(values, type_)),
    "pandas": in_pandas,
    "pandas_arrow": lambda *args: pd.Series(pd.arrays.ArrowExtensionArray(in_chunks(*args))),
    "numpy": in_numpy,
}


def listed(array):
    if isinstance(array, pa.Array | pa.ChunkedArray):
        array.validate(full=True)
        return array.to_pylist()
    if isinstance(array, pd.Series):
        return [None if pd.isna(each) else each for each in array.array]
    return array.to_list() if isinstance(array, pl.Series) else array.tolist()


def ascending(value):
    """A key for sorted(): text by its bytes, rows by their fields, and missing last."""
    if isinstance(value, tuple):
        return [ascending(each) for each in value]
    return value is None, value.encode() if isinstance(value, str) else value
