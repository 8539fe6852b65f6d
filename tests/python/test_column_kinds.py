"""Columns of every library and type, with missing values, against plain Python."""

import collections
import datetime as dt
import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import SEED
from tables import MAKERS, NOON, POOLS, UTC_NOON, WORDS, B, Stream, ascending, drawn, listed

import uniqd
from uniqd._inputs import as_array


def type_of(array):
    return array.type if hasattr(array, "chunks") or isinstance(array, pa.Array) else array.dtype


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("library", MAKERS)
def test_every_operation(library, pool):
    rng, (type_, choices) = np.random.default_rng(SEED), POOLS[pool]
    for length, missing in (60, 1), (45, 0):
        values = drawn(rng, choices, length, missing)
        a, counter = MAKERS[library](values, type_), collections.Counter(values)
        found, firsts, inverse, counts = uniqd.unique(a, True, True, True)
        assert (type(found), type_of(found)) == (type(a), type_of(a))
        order = sorted(counter, key=ascending)
        assert listed(found) == order
        assert firsts.tolist() == [values.index(each) for each in order]
        assert inverse.tolist() == [order.index(each) for each in values]
        assert counts.tolist() == [counter[each] for each in order]
        assert listed(uniqd.unique(a, sorted=False)) == list(counter)
        assert uniqd.count_distinct(a) == len(counter)
        apart = len(counter.keys() - {None}) + counter[None]
        assert uniqd.count_distinct(a, equal_nan=False) == apart
        runs = [key for key, _ in itertools.groupby(values)]
        assert listed(uniqd.unique_consecutive(a, equal_nan=True)) == runs

        assert [uniqd.count(a, each) for each in [*choices, None]] == [
            counter[each] for each in [*choices, None]
        ]
        nonzero = [each for each in values if each not in (None, choices[0])]
        assert (uniqd.count_nonzero(a), listed(uniqd.select(a))) == (len(nonzero), nonzero)
        wanted = [choices[-1], None]
        assert uniqd.isin(a, wanted).tolist() == [each == choices[-1] for each in values]
        assert uniqd.isin(a, wanted, equal_nan=True).tolist() == [v in wanted for v in values]

        changed = [*values[:7], *drawn(rng, choices, 9, 1), *values[16:]]
        differ = [i for i in range(length) if values[i] != changed[i]]
        b = MAKERS["chunked"](changed, type_)
        assert uniqd.compare(a, b, equal_nan=True, return_index=True).indices.tolist() == differ
        assert uniqd.array_equal(a, a) is (None not in values)
        assert uniqd.array_equal(a, pa.array(values, type_), equal_nan=True)


@pytest.mark.parametrize("library", MAKERS)
@pytest.mark.parametrize("values", [[], [None, None]], ids=str)
def test_columns_with_no_values(library, values):
    for type_, _ in POOLS.values():
        a = MAKERS[library](values, type_)
        assert listed(uniqd.unique(a)) == values[:1]
        assert (uniqd.count_nonzero(a), uniqd.count(a, None)) == (0, len(values))


@pytest.mark.parametrize("pool", ["string", "string_view", "dictionary", "bool", "date"])
def test_chunks_that_several_threads_join(pool):
    type_, choices = POOLS[pool]
    values = drawn(np.random.default_rng(SEED), choices[:6], 150_001, 1)
    found, inverse = uniqd.unique(MAKERS["chunked"](values, type_), return_inverse=True)
    assert np.array(listed(found), object)[inverse].tolist() == values


@pytest.mark.parametrize("first_new", [0, 2**18 - 1, 2**18, 500_000, 600_000])
def test_new_texts_after_many_repeats(first_new):
    keys = np.arange(600_000)
    keys[:first_new] %= 100
    keys[-50_000:] = keys[-100_000:-50_000]
    texts = pa.array(keys).cast(pa.string())
    found, counts = uniqd.unique(texts, return_counts=True, sorted=False)
    expected = np.bincount(keys)
    assert len(found) == np.count_nonzero(expected)
    np.testing.assert_array_equal(counts, expected[found.cast(pa.int64()).to_numpy()])


def test_one_chunk_is_read_in_place():
    a = pa.array(["ab", None, "c"] * 8)[8:]
    (child,) = as_array(a).view().children
    validity, offsets, data = (each.address for each in a.buffers())
    found = child.missing.address, child.offsets.address, child.values.address
    assert found == (validity + 1, offsets + 8 * 4, data)
    series = pd.Series([1, None], dtype="Int64")
    assert as_array(series).view().children[0].values.address == series.array._data.ctypes.data


def test_missing_is_not_nan():
    a = pl.Series([1.0, None, np.nan])
    assert (uniqd.count_distinct(a), uniqd.count(a, None), uniqd.count_nonzero(a)) == (3, 1, 2)
    assert uniqd.count(a, np.nan, equal_nan=True) == 2
    assert uniqd.count_if(a, "x != 1") == 1


def test_a_dictionary_may_repeat_entries_and_hold_nulls():
    a = pa.DictionaryArray.from_arrays([3, 0, 1, 2, None], ["b", None, "b", "a", "unused"])
    values, counts = uniqd.unique(a, return_counts=True)
    assert (listed(values), counts.tolist()) == (["a", "b", None], [1, 2, 2])
    assert uniqd.count_if(a, "x != 'a' or isnull(x)") == 4
    outside = pa.DictionaryArray.from_arrays(pa.array([7]), pa.array(["a"]), safe=False)
    with pytest.raises(ValueError, match="outside its dictionary"):
        uniqd.unique(outside)


def test_any_other_producer_is_read_once_and_gets_pyarrow_or_numpy(monkeypatch):
    data = pa.chunked_array([["b", None], ["a", "b"]])
    assert uniqd.unique(Stream(data)).to_pylist() == ["a", "b", None]
    assert uniqd.count(Stream(data), "b") == 2
    assert uniqd.array_equal(Stream(data), Stream(data), equal_nan=True)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert uniqd.unique(Stream(data)).tolist() == ["a", "b", None]


def test_a_stream_that_fails():
    def batches():
        yield pa.record_batch({"a": [1]})
        raise RuntimeError("the disk is gone")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches())
    with pytest.raises(OSError, match="the disk is gone"):
        uniqd.count_distinct(reader)


@pytest.mark.parametrize(
    ("a", "name"),
    [
        (pa.array([1], pa.decimal128(5, 2)), "decimal"),
        (pa.array([[1]]), "list"),
        (pa.array([dt.time(1)]), "time of day"),
        (pa.array([{"a": 1}, None]), "struct"),
        (pa.array([b"0" * 16], pa.uuid()), "arrow.uuid"),
        (pa.table({"tags": [[1]]}), "list, in the column 'tags'"),
        (pl.DataFrame({"at": [{"a": 1}]}), "struct, in the column 'at'"),
        (pd.Series(pd.period_range("2024", periods=2)), "Period"),
        (pd.Series([1, "a"]), "numbers and str"),
        ([1, "1"], "numbers and str"),
        ([NOON, UTC_NOON], "zone"),
        ([np.ma.array([1, 2], mask=[0, 1])], "missing values"),
        ([pl.Series([B + 1, None])], "missing values"),
    ],
)
def test_other_types_are_refused_by_name(a, name):
    with pytest.raises(TypeError, match=name):
        uniqd.count_distinct(a)


def test_lists_and_objects_keep_their_values():
    assert uniqd.count([B + 1, None, B, B + 1], B + 1) == 2
    assert uniqd.unique([[2**64 - 1, 1], [2**64 - 2, 1]]).tolist() == [1, 2**64 - 2, 2**64 - 1]
    assert uniqd.count_distinct(["a", "a\0"]) == 2
    assert uniqd.count(np.array(["a", np.nan, None, pd.NA], object), None) == 3
    assert uniqd.count(pd.Series([B + 1, np.nan, B], dtype=object), B) == 1
    for rounded in [B + 1, 0.5], [2**63 + 1, -1], [2**70 + 1]:
        with pytest.raises(ValueError, match="would round"):
            uniqd.count_distinct(rounded)


def test_masked_arrays_of_several_axes():
    a = np.ma.masked_equal([[1, 7, 0], [1, 7, 0], [7, 2, 3]], 7)
    assert uniqd.count_nonzero(a, axis=0).tolist() == [2, 1, 1]
    assert uniqd.count_nonzero(a.T) == 4
    assert uniqd.unique(a, axis=0).tolist() == [[1, None, 0], [None, 2, 3]]
    values, offsets = uniqd.unique(a, rows=1)
    assert (values.tolist(), offsets.tolist()) == ([0, 1, None] * 2 + [2, 3, None], [0, 3, 6, 9])
    assert uniqd.allclose(a[:2], a[0], equal_nan=True)
    assert uniqd.select(np.eye(3), carry=a)[1].tolist() == [1, None, 3]
    records = np.ma.array([(1, 2.0), (1, 3.0)], "i4,f8", mask=[(0, 1), (0, 1)])
    assert uniqd.unique(records).tolist() == [(1, None)]
    for refused in {"size": 4}, {"out": np.empty(9, int)}, {"rows": 1, "whole_rows": True}:
        with pytest.raises(TypeError, match="takes no out, size or whole_rows"):
            uniqd.unique(a, **refused)
    with pytest.raises(TypeError, match="upload takes no missing"):
        uniqd.upload(a)


def test_what_converts_to_a_masked_array():
    import dask.array as da

    masked = np.ma.array([1, 7, 1, 0], mask=[0, 1, 0, 0])

    class Variable:  # as netCDF4's
        def __array__(self, dtype=None, copy=None):
            return masked

    assert uniqd.count_nonzero(Variable()) == 2
    assert uniqd.count_nonzero(da.from_array(masked, chunks=2)) == 2


@pytest.mark.parametrize("dtype", ["U1500", ">U20", "S2000", "S20", "T"])
def test_numpy_strings(dtype):
    words = ["Oslo", "", "Zurich", "Oslo", "x" * 20, "Bath"]
    a = np.array(words, dtype).reshape(2, 3)
    found = uniqd.unique(a.T)
    assert (found.dtype, found.tolist()) == (a.dtype, np.unique(a).tolist())
    assert (uniqd.count(a, "Oslo"), uniqd.count_if(a, "x in ('Oslo', 'Bath')")) == (2, 3)
    assert uniqd.find(a, b"Zurich") == 2
    assert uniqd.array_equal(a, np.reshape(words, (2, 3)))
    assert uniqd.mismatch(a.ravel(), pa.array(words[:4] + ["x" * 21, "Bath"])) == 4
    assert not uniqd.array_equal(a, np.zeros((2, 3)))


def test_strings_in_records_and_a_missing_value_that_is_text():
    a = np.array([("Oslo", 1), ("Bath", 1), ("Oslo", 2)], [("city", "U4"), ("n", "i4")])
    assert uniqd.select(a, "x.city == 'Oslo' and x.n > 1").tolist() == [("Oslo", 2)]
    assert uniqd.array_equal(a, a.astype([("city", "U900"), ("n", "i8")]))
    nulls = np.array([None, "?"], np.dtypes.StringDType(na_object=None))
    assert uniqd.count(nulls.astype(np.dtypes.StringDType(na_object="?")), "?") == 2


def test_times_of_other_units_and_zones():
    days = np.array(["2024-06-01", "NaT", "2024-06-02"], "M8[D]")
    assert uniqd.array_equal(days, pl.Series(days.astype("M8[ns]")), equal_nan=True)
    assert [uniqd.count(days, v) for v in (NOON, NOON.date(), np.datetime64("NaT"))] == [0, 1, 1]
    assert uniqd.count_if(days, "x > $0", dt.date(2024, 6, 1)) == 1
    with pytest.raises(ValueError, match="no whole number"):
        uniqd.count_if(days, "x > $0", NOON)
    with pytest.raises(ValueError, match="cannot hold"):
        uniqd.array_equal(np.array(["9999"], "M8[D]"), np.array(["2000"], "M8[ns]"))
    zoned = pd.Series([UTC_NOON])
    assert uniqd.array_equal(zoned, zoned.dt.tz_convert(dt.timezone(dt.timedelta(hours=2))))
    for naive in pd.Series([NOON]), NOON:
        with pytest.raises(TypeError, match="with a zone"):
            uniqd.compare(zoned, naive)
    with pytest.raises(TypeError, match="with a zone"):
        uniqd.count(zoned, NOON)
    with pytest.raises(TypeError, match="cannot compare .* with a zone"):
        uniqd.Set("M8[us]").add(zoned)


@pytest.mark.parametrize("value", ["a", b"a", NOON, UTC_NOON, dt.timedelta(1), 7])
@pytest.mark.parametrize(
    "untyped", [pa.nulls(2), pl.Series([None] * 2), pd.Series([None] * 2), [None] * 2]
)
def test_a_column_with_no_values_takes_the_type_of_the_other(untyped, value):
    typed, empty = pa.array([value, None]), pd.Series([], dtype=object)
    assert uniqd.array_equal(untyped, typed.take([1, 1]), equal_nan=True)
    assert uniqd.compare(typed, untyped, equal_nan=True).count == 1
    assert uniqd.count(untyped, value) == uniqd.count(empty, value) == 0
    assert uniqd.count(untyped, isin=[value]) == uniqd.count(typed, isin=empty) == 0
    assert uniqd.count(untyped, isin=[value, None], equal_nan=True) == 2
    assert listed(uniqd.select(untyped, notin=typed)) == [None, None]
    assert uniqd.isin(typed, untyped, equal_nan=True).tolist() == [False, True]
    frames = pd.DataFrame({"c": [None, None]}), pa.table({"c": typed})
    assert uniqd.compare(*frames, equal_nan=True)["c"].count == 1
    assert uniqd.mismatch(*frames, equal_nan=True) == 0


@pytest.mark.parametrize("value", ["a", NOON])
def test_a_set_of_one_nan_is_missing_beside_text_and_times(value):
    assert uniqd.isin(pd.Series([value, None]), [np.nan], equal_nan=True).tolist() == [False, True]


def test_bytes_under_a_null_do_not_make_text_binary():
    buffers = pa.array([True, False]).buffers()[1:] + pa.array([b"a", b"\xff"]).buffers()[1:]
    column = pa.Array.from_buffers(pa.string(), 2, buffers)
    assert as_array(column).numpy().tolist() == ["a", None]


def test_refusals_name_their_cause():
    with pytest.raises(ValueError, match="does not fit"):
        uniqd.unique([dt.timedelta.max, dt.timedelta(0)])
    with pytest.raises(TypeError, match="to_frame"):
        uniqd.unique(pd.MultiIndex.from_tuples([(1, 2)]))
    with pytest.raises(TypeError, match="not a frame"):
        uniqd.bincount(pd.DataFrame({"n": [1]}))
    arrays = {"a": np.ones(1), "b": np.ones(2)}
    for many in arrays.values(), iter(arrays.values()), list(arrays.values()):
        with pytest.raises((TypeError, ValueError), match=r"uniqd\.each"):
            uniqd.count_nonzero(many)


def test_no_library_is_needed():
    program = f"""
import sys, numpy, uniqd
assert uniqd.count_distinct(numpy.array({WORDS!r}, "T")) == {len(WORDS)}
assert not sys.modules.keys() & {{"pandas", "polars", "pyarrow", "numpy.ma"}}
sys.modules["pyarrow"] = None
import pandas
frame = pandas.DataFrame({{"s": ["a", "a"], "n": pandas.array([None, None], "Int64")}})
assert uniqd.unique(frame, axis=0).equals(frame[:1])
"""
    subprocess.run([sys.executable, "-c", program], check=True)
