"""Frames: their different rows, and counts and comparisons by column."""

import collections

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import SEED
from tables import POOLS, B, Stream, ascending, drawn, in_chunks

import uniqd

FRAMES = {
    "pyarrow": lambda table: table,
    "batch": lambda table: table.combine_chunks().to_batches()[0],
    "stream": Stream,
    "polars": pl.DataFrame,
    "pandas": lambda table: table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get),
}


@pytest.fixture(params=FRAMES)
def make(request):
    return lambda columns: FRAMES[request.param](pa.table(columns))


def rows_of(frame):
    table = pa.Table.from_pandas(frame) if isinstance(frame, pd.DataFrame) else pa.table(frame)
    return [tuple(row.values()) for row in table.to_pylist()]


def test_different_and_duplicate_rows(make):
    rng, names = np.random.default_rng(SEED), ["i64", "string", "dictionary", "bool", "zoned"]
    lists = {name: drawn(rng, POOLS[name][1][1:3], 200, 1) for name in names}
    columns = {name: in_chunks(lists[name], POOLS[name][0]) for name in names}
    counter = collections.Counter(zip(*lists.values(), strict=True))
    frame = make(columns)
    rows = uniqd.unique(frame, axis=0)
    assert type(rows) is (pa.Table if isinstance(frame, Stream) else type(frame))
    assert rows_of(rows) == sorted(counter, key=ascending)
    rows, counts = uniqd.unique(
        make(columns), axis=0, return_counts=True, min_count=2, sorted=False
    )
    repeated = [(row, count) for row, count in counter.items() if count > 1]
    assert list(zip(rows_of(rows), counts, strict=True)) == repeated
    assert uniqd.count_distinct(make(columns)) == len(counter)
    assert uniqd.count(make(columns), isin=[repeated[0][0]], equal_nan=True) == repeated[0][1]


def test_columns_pair_by_name_and_only_floats_take_a_tolerance(make):
    a = {"id": [B + 1, B], "w": [0.5, 1.0], "s": ["a", "b"], "n": [1, 2]}
    b = {"s": ["a", "c"], "w": [0.5, 1.000001], "id": [B, B], "n": ["1", "2"], "more": [1, 1]}
    found = uniqd.compare(make(a), pl.DataFrame(b), rtol=1e-5)
    assert [found[name].count for name in ("id", "w", "s")] == [1, 0, 1]
    assert (found.count, found.total.index, found["s"].index) == (2, 0, 1)
    assert (found["n"].unpaired, found["more"].unpaired) == ("types int64 and text", "only in b")
    assert uniqd.array_equal(make(a), make(dict(reversed(a.items()))))
    assert uniqd.array_equal({name: np.array(v) for name, v in a.items()}, make(a))
    assert uniqd.allclose(make(a), make(a | {"w": b["w"]}))
    assert not uniqd.allclose(make(a), make(a | {"id": b["id"]}))
    assert uniqd.mismatch(make(a), make({"s": b["s"]} | a | {"s": b["s"]})) == 1
    uniqd.testing.assert_close(make(a), make(a))
    with pytest.raises(TypeError, match="pair by name.*to_numpy"):
        uniqd.array_equal(make(a), np.ones((2, 4)))
    with pytest.raises(AssertionError, match="In the column 'id': 1 of 2"):
        uniqd.testing.assert_allclose(make(a), make(a | {"id": b["id"]}))


def test_counts_go_by_column_unless_an_expression_names_one(make):
    columns = {"n": [1, None, 0], "city": ["Oslo", "x.n", None]}
    assert dict(uniqd.count_nonzero(make(columns))) == {"n": 1, "city": 2}
    assert dict(uniqd.count(make(columns), None)) == {"n": 1, "city": 1}
    assert dict(uniqd.count(make(columns), 1)) == {"n": 1, "city": 0}
    assert dict(uniqd.count(make(columns), "Oslo")) == {"n": 0, "city": 1}
    assert uniqd.count_if(make({"city": columns["city"]}), "x == 'x.n'").total == 1
    assert uniqd.count_if(make(columns), "x.n >= 0 and x.city == 'Oslo'") == 1
    assert rows_of(uniqd.select(make(columns), "isnull(x.n)")) == [(None, "x.n")]
    with pytest.raises(uniqd.InvalidError, match=r"In \['city'\]"):
        uniqd.count_if(make(columns), "x > 0")
    with pytest.raises(TypeError, match="axis=0"):
        uniqd.unique(make(columns))
    with pytest.raises(TypeError, match="no rows or axis"):
        uniqd.count_nonzero(make(columns), axis=0)


def test_more_columns_than_a_zip_holds_and_names_that_repeat():
    numbers = np.zeros((4, 300), int)
    numbers[1, 299] = numbers[2, 0] = -1
    frame = pd.DataFrame(numbers, index=list("abcd"), columns=["v"] * 300)
    rows, counts = uniqd.unique(frame, axis=0, return_counts=True)
    assert rows.equals(frame.iloc[[2, 1, 0]].reset_index(drop=True))
    assert counts.tolist() == [1, 1, 2]
    assert list(uniqd.count_nonzero(frame))[:2] == ["v", "v.1"]


def test_a_frame_is_refused_among_many_arrays(make):
    """As one array of rows, its ids would take the tolerance."""
    with pytest.raises(TypeError, match=r"In \['t'\]: a frame is many arrays"):
        uniqd.allclose(*({"t": make({"id": [n], "w": [1.0]})} for n in (B, B + 1)))
    with pytest.raises(TypeError, match="a frame is many arrays"):
        uniqd.count_nonzero(uniqd.each([make({"id": [1], "w": [0.0]})]))
    assert uniqd.count_if({"t": make({"id": [1], "w": [0.0]})}, "x.id > x.w").total == 1


def test_a_nested_frame_matches_what_put_made_of_it(daemon, make):
    uniqd.put("report", {"t": make({"id": [B], "s": ["a"]}), "n": 1})
    golden = uniqd.get_members("report")
    uniqd.testing.assert_close({"t": make({"id": [B], "s": ["a"]}), "n": 1}, golden)
    with pytest.raises(AssertionError, match=r"In \['t'\]: In the column 'id'"):
        uniqd.testing.assert_allclose(golden, {"t": make({"id": [B + 1], "s": ["a"]}), "n": 1})
    uniqd.remove("report")


@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
def test_dates_have_no_relative_errors(kind):
    a, b = (kind({"t": np.array([n], "M8[s]"), "w": np.array([n + 7.0])}) for n in (2, 1))
    found = uniqd.compare(a, b)
    for dates in found["t"], uniqd.compare(a["t"], b["t"]):
        assert (dates.max_abs, dates.max_rel, dates.max_rel_index) == (1, 0, None)
        assert np.isnan([dates.rel_l2, dates.cosine]).all()
    total = found.total
    assert (total.count, total.max_rel, total.max_rel_index) == (2, 1 / 8, 1)
    assert (total.rel_l2, found.ranked()) == (pytest.approx(1 / 8), ["w", "t"])
    assert uniqd.compare(uniqd.each([a["t"], a["w"]]), uniqd.each([b["t"], a["w"]])).count == 1


def test_every_other_row_of_a_frame():
    numbers = pd.array([1, 0, None, 0, 1, 0, None], "Int64")
    rows = uniqd.unique(pd.DataFrame({"n": numbers, "s": "a"})[::2], axis=0, sorted=False)
    assert rows_of(rows) == [(1, "a"), (None, "a")]


def test_duckdb():
    duckdb = pytest.importorskip("duckdb")
    relation = duckdb.sql("select i % 2 n, (['a', null])[i % 2 + 1] s from range(5) t(i)")
    rows, counts = uniqd.unique(relation, axis=0, return_counts=True)
    assert (rows_of(rows), counts.tolist()) == ([(0, "a"), (1, None)], [3, 2])


@pytest.mark.parametrize("on", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_a_frame_in_the_daemon(daemon, gpu_library, on):
    if on == "gpu":
        gpu_library("numpy")
    rng, names = np.random.default_rng(SEED), ["i64", "string_view", "bool", "date"]
    lists = {name: drawn(rng, POOLS[name][1], 3000, 1) for name in names}
    frame = pa.table({name: pa.array(lists[name], POOLS[name][0]) for name in names})
    counter = collections.Counter(zip(*lists.values(), strict=True))
    rows, counts = uniqd.unique(frame, axis=0, return_counts=True, sorted=False, on=on)
    assert uniqd.ran_on() == on
    assert list(zip(rows_of(rows), counts, strict=True)) == list(counter.items())
