"""Text in jobs and in answers. How tables are read is in test_tables.py."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from support import (
    answer,
    by_name,
    distinct_of,
    error_of,
    listed,
    on_terminal,
    plain,
    run,
    runs_of,
)

WORDS = ["", "a", "a\0b", "ab", "it's \\", "é", "東京", "😀", "b" * 1500]


@pytest.fixture(autouse=True)
def tables(own_folder):
    Path("a.csv").write_text('city,n\nOslo,1\nOslo,1\n東京,2\n,3\n"Bern\x1b",4\n')
    Path("b.csv").write_text('city,n\nOslo,1.0\nAarau,1\n東京,2\n,3\n"Bern\x1b",4\n')


def words(shape, seed=1):
    return np.random.default_rng(seed).choice(WORDS, shape)


def test_text_is_sought_sorted_and_compared_as_text(ask):
    assert ask("distinct", "a.csv:city")["values"] == ["Bern\x1b", "Oslo", "東京", None]
    assert ask("count", "a.csv:city", "--value", "Oslo")["count"] == 2
    assert ask("count", "a.csv:city", "--value", "Rome")["count"] == 0
    assert ask("find", "a.csv:city", "--value", "")["index"] == 3
    assert ask("count", "a.csv:city")["count"] == 4
    assert ask("select", "b.csv:city", "--not-in", "a.csv:city")["values"] == ["Aarau", None]
    result = ask("diff", "a.csv:city", "b.csv:city")
    assert (result["count"], result["index"], result["max_abs"]) == (1, 1, None)
    assert ask("diff", "a.csv:city,n", "b.csv:city,n", "--atol", 9)["count"] == 1
    assert by_name(ask("diff", "a.csv", "b.csv"), "status") == {"city": "different", "n": "equal"}


def test_text_is_printed_and_saved_as_text():
    assert plain("select", "a.csv:n", "--value", 4, "--carry", "a.csv:city") == "4\tBern\\x1b\n"
    lines = on_terminal("unique", "a.csv:city", "--first").splitlines()
    assert lines[2:5] == ["  Oslo          0", "  東京          2", "  missing       3"]
    where = ("--where", "x.n != 3")
    assert plain("select", "a.csv:n,city", *where, "-o", "out.npy", "--limit", 1) == "1\tOslo\n"
    assert np.load("out.npy").tolist() == [(1, "Oslo"), (1, "Oslo"), (2, "東京"), (4, "Bern\x1b")]


@pytest.mark.parametrize(
    ("where", "first"),
    [
        ("x.city == 'Oslo' or x.n == 3", [0, 1, 3]),
        ("x.city != 'Oslo'", [2, 4]),
        ("x.city in ('東京', '2024-01-01') and x.n > 1", [2]),
        ("isnull(x.city)", [3]),
        ("x.city and x.n > 2", [4]),
    ],
)
def test_text_in_expressions(where, first):
    assert answer("select", "a.csv:city,n", "--where", where, "--first")["first"] == first


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("x.city == Oslo", "unknown name"),
        ("x.größe > 1", """x['name'] == 'text' (column 5, at "öße > 1")"""),
    ],
)
def test_text_that_lacks_its_quotes(where, cause):
    assert cause in error_of("count", "a.csv:city,n", "--where", where)


def test_only_a_question_that_needs_a_number_stops():
    assert answer("adjacent-find", "a.csv:city", "--same", "a != b")["index"] == 1
    for arguments in (
        "count a.csv:city --where x>1",
        "count a.csv:city,n --where x.city>1",
        "count a.csv:n,city --where x[1]>1",
        "adjacent-find a.csv:city --same a>b",
        "count a.csv:city,n",
        "equal a.csv:city b.csv:city --atol 1",
    ):
        assert "holds text" in error_of(*arguments.split())
    assert "is text" in error_of("bincount", "a.csv:city")
    np.save("n.npy", np.arange(5))
    assert "has text where" in error_of("equal", "a.csv:city", "n.npy")
    assert answer("count", "a.csv", "--where", "x == 'Oslo'")["count"] == 2
    assert answer("count", "a.csv", "--where", "x > 1")["count"] == 3


def test_a_number_that_is_sought_in_text_gets_a_note(save):
    done = run("count", save(["01", "02"]), "--value", 1)
    assert (done.stdout, b"it is text" in done.stderr) == (b"0\n", True)
    assert plain("count", "a.npy", "--value", "01") == "1\n"


@pytest.mark.parametrize("stored", "CF")
@pytest.mark.parametrize("byte_order", "<>")
def test_numpys_strings(save, byte_order, stored):
    array = words((7, 9))
    save(np.array(array, array.dtype.newbyteorder(byte_order), order=stored))
    flat, everything = array.ravel(), ("--counts", "--first", "--inverse")
    for command, expected in (("distinct", distinct_of(flat)), ("unique", runs_of(flat))):
        assert answer(command, "a.npy", *everything) == {**listed(expected), "ran_on": "caller"}
    for word in filter(lambda word: "\0" not in word, WORDS):
        assert answer("count", "a.npy", "--value", word)["count"] == np.sum(array == word)
    assert answer("equal", "a.npy", save(array, name="b.npy"))["equal"]
    answer("distinct", "a.npy", "-o", "out.npy")
    assert np.load("out.npy").dtype == array.dtype
    assert np.array_equal(np.load("out.npy"), np.unique(array))


def test_byte_strings_stay_bytes(save):
    array = np.array([b"\xff", b"", b"a\0b", b"\xff"], "S5")
    assert plain("distinct", save(array), "-o", "out.npy", "--limit", 3) == "\na\\x00b\n\\xff\n"
    assert np.load("out.npy").dtype == array.dtype
    assert np.array_equal(np.load("out.npy"), np.unique(array))


def test_strings_in_records_and_archives(save):
    records = np.array(
        [("b", [1, 2], "2020"), ("a", [3, 4], "NaT"), ("b", [1, 2], "2020")],
        [("name", "U2"), ("at", ">i2", (2,)), ("year", "M8[Y]")],
    )
    assert answer("distinct", save(records))["values"] == [
        ["a", [3, 4], None],
        ["b", [1, 2], "2020"],
    ]
    finer = records.astype([("name", "U9"), ("at", "i8", (2,)), ("year", "M8[s]")])
    assert answer("equal", "a.npy", save(finer, name="b.npy"))["equal"]
    np.savez("a.npz", names=["x", "y"], n=[1, 2])
    np.savez("b.npz", names=["x", "longer"], n=[1, 2])
    assert by_name(answer("diff", "a.npz", "b.npz"), "count") == {"names": 1, "n": 0}
    assert answer("unique", "a.npz:n,names")["values"] == [[1, "x"], [2, "y"]]


def test_rows_of_text(save):
    array = words((6, 2), seed=4)[[0, 1, 0, 2, 3, 1]]
    result = answer("distinct", save(array), "--rows")
    assert result["values"] == [word for row in array for word in np.unique(row)]
    whole = answer("distinct", "a.npy", "--whole-rows")["values"]
    assert list(map(tuple, whole)) == sorted(set(map(tuple, array.tolist())))


@pytest.mark.parametrize("kinds", [50, 9_000_000])
def test_ties_for_the_top_go_by_the_text(save, kinds):
    array = np.random.default_rng(2).integers(0, kinds, 600_000).astype("S7")
    ranked = sorted(Counter(array.astype("U").tolist()).items(), key=lambda it: (-it[1], it[0]))
    result = answer("distinct", save(array), "--top", 30)
    assert list(zip(result["values"], result["counts"], strict=True)) == ranked[:30]
    assert result["count"] == len(ranked)


def test_texts_differ_where_only_the_edge_between_them_has_moved():
    cells = ["ab", "c"] * 500
    changed = [*cells[:300], "a", "bc", *cells[302:700], "ax", *cells[701:]]
    for name, each in (("a.csv", cells), ("b.csv", changed)):
        Path(name).write_text("x\n" + "\n".join(each) + "\n")
    assert answer("diff", "a.csv:x", "b.csv:x", "--first")["first"] == [300, 301, 700]
