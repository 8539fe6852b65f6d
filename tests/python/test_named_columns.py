"""Named arrays of text, times and missing values mean the same to Python and to uniqctl."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from samples import SEED
from support import run as uniqctl
from tables import MAKERS, POOLS, B, drawn, listed

import uniqd


@pytest.fixture
def ask(daemon):
    def answer(*words):
        done = uniqctl(*words, "--address", daemon.address("unix"), "--json")
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout or "null")

    return answer


@pytest.mark.parametrize("pool", POOLS)
def test_a_stored_column_gives_the_same_answers(daemon, pool):
    type_, choices = POOLS[pool]
    values = drawn(np.random.default_rng(SEED), choices, 50, 1)
    a = MAKERS["sliced"](values, type_)
    uniqd.put("column", a)
    named = uniqd.get("column")
    assert uniqd.array_equal(named, a, equal_nan=True)
    assert uniqd.array_equal(named[3:20], a[3:20], equal_nan=True)
    assert uniqd.count(named, choices[1]) == values.count(choices[1])
    counts = uniqd.unique(a, return_counts=True)[1]
    assert uniqd.unique(named, return_counts=True)[1].tolist() == counts.tolist()
    if pool != "zoned":  # NumPy's times have none
        assert listed(named.numpy()) == values


def test_a_few_values_of_long_stored_text(daemon):
    uniqd.put("cities", pa.array(["Oslo", None, "Bath"] * 20_000))
    assert uniqd.unique(uniqd.get("cities")).tolist() == ["Bath", "Oslo", None]


CSV = f"city,day,id\nOslo,2024-01-02,{B + 1}\n,,\nBath,,{B}\nOslo,2024-01-02,{B + 1}\n"


@pytest.mark.parametrize("writer", ["uniqctl", "python"])
def test_uniqctl_and_python_agree_on_a_stored_table(ask, tmp_path, writer):
    (path := tmp_path / "t.csv").write_text(CSV)
    frame = pl.read_csv(path, try_parse_dates=True)
    if writer == "python":
        uniqd.put("t", frame)
    else:
        ask("put", "t", path)
    table = uniqd.get_members("t")
    assert uniqd.array_equal(table, frame, equal_nan=True)
    assert ask("equal", "@t", path, "--nans", "equal")["equal"]
    for name, column in table.items():
        assert ask("unique", f"@t:{name}", "--count")["count"] == uniqd.count_runs(column) == 4
        assert column.numpy().tolist() == frame[name].to_list()
        counts = uniqd.unique(column, return_counts=True)[1]
        assert ask("distinct", f"@t:{name}", "--counts")["counts"] == counts.tolist()
    assert ask("count", "@t:city", "--value", "Oslo")["count"] == 2
    assert uniqd.count(table["day"], np.datetime64("2024-01-02")) == 2
    rows = uniqd.unique(table, axis=0, min_count=2)
    assert (rows["city"].tolist(), rows["id"].tolist()) == (["Oslo"], [B + 1])
    assert uniqd.count_if(table, "x.city == 'Oslo' and x.id > 0") == 2
    assert dict(uniqd.count(table, None)) == {"city": 1, "day": 2, "id": 1}
    uniqd.testing.assert_array_equal(table, frame)


@pytest.mark.parametrize("writer", ["uniqctl", "python", "copied"])
def test_only_the_floats_of_a_stored_table_take_a_tolerance(ask, tmp_path, writer):
    for name, row in ("a", "1000,0.5"), ("b", "1001,0.5001"):
        (path := tmp_path / "t.csv").write_text(f"id,w\n{row}\n")
        if writer == "python":
            uniqd.put(name, pl.read_csv(path))
        else:
            ask("put", name, path)
        if writer == "copied":
            uniqd.put(name, uniqd.get_members(name))
    a, b = uniqd.get_members("a"), uniqd.get_members("b")
    assert ask("diff", "@a", "@b", "--rtol", "0.01")["count"] == 1
    for other in b, dict(b):
        found = uniqd.compare(a, other, rtol=0.01)
        assert (found["id"].count, found["w"].count) == (1, 0)
    for assertion in uniqd.testing.assert_close, uniqd.testing.assert_allclose:
        with pytest.raises(AssertionError, match="In the column 'id'"):
            assertion(a, b, rtol=0.01, atol=0)
        assertion(a, {name: column.numpy() for name, column in a.items()})


def test_fixed_width_strings_are_stored_as_text(ask):
    a = np.array([b"Oslo", b"Bath", b"Oslo", b"Ur"])
    uniqd.put("s", a)
    assert ask("count", "@s", "--value", "Ur")["count"] == 1
    fetched = uniqd.get("s").numpy()
    assert (fetched.dtype.kind, fetched.tolist()) == ("T", ["Oslo", "Bath", "Oslo", "Ur"])
    assert uniqd.array_equal(uniqd.get("s"), a)


@pytest.mark.parametrize("writer", ["uniqctl", "python"])
def test_uniqctl_and_python_agree_on_nat(ask, tmp_path, writer):
    days = np.array(["2024-01-02", "NaT", "NaT", "2024-01-01"], "M8[D]")
    np.save(path := tmp_path / "days.npy", days)
    if writer == "python":
        uniqd.put("days", days)
    else:
        ask("put", "days", path)
    named = uniqd.get("days")
    assert ask("unique", "@days", "--count")["count"] == uniqd.count_runs(named) == 4
    assert ask("distinct", "@days")["values"] == ["2024-01-01", "2024-01-02", None]
    assert uniqd.unique(named).tolist() == days[[3, 0, 1]].tolist()


def test_records_of_strings_times_and_opaque_bytes(daemon):
    dtype = [("city", "U4"), ("at", "M8[s]"), ("tag", "V3")]
    a = np.array([("Oslo", "2024", b"abc"), ("Ur", "NaT", b"xyz")], dtype)
    for given in a, a[["at", "tag"]]:
        uniqd.put("r", given)
        assert uniqd.array_equal(uniqd.get("r"), given, equal_nan=True)
        assert uniqd.mismatch(uniqd.get("r"), given[[0, 0]], equal_nan=True) == 1
        assert uniqd.count_if(uniqd.get("r"), "isnull(x.at)") == 1
