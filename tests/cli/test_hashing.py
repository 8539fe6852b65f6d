"""Sets (isin, --in and --not-in), and distinct's --unsorted and --min-count."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import (
    answer,
    by_name,
    distinct_of,
    error_of,
    first_true,
    listed,
    on_terminal,
    plain,
    run,
    save_safetensors,
)

GRID = np.random.default_rng(1).integers(0, 90, (12, 25)) * 1_000_003
KEYS = np.random.default_rng(2).integers(0, 90, (4, 10)) * 1_000_003


def write(name, text):
    Path(name).write_text(text)
    return name


def mask_of(*arguments, **options):
    return answer("isin", *arguments, **options)["mask"]


@pytest.mark.parametrize("invert", [False, True])
def test_each_command_agrees_with_numpy(ask, save, invert):
    a, b = save(np.asfortranarray(GRID), ">i8"), save(np.asfortranarray(KEYS), ">u4", "b.npy")
    grid = np.isin(GRID, KEYS, invert=invert)
    mask, option = grid.ravel(), "--not-in" if invert else "--in"
    assert ask("count", a, option, b) == {"count": mask.sum()}
    assert ask("find", a, option, b) == {"index": first_true(mask)}
    assert ask("select", a, option, b, "--first") == listed(
        {"values": GRID.ravel()[mask], "first": np.flatnonzero(mask)}
    )
    assert ask("isin", a, b, *["--invert"] * invert) == {
        "count": mask.sum(),
        "truncated": False,
        "mask": mask.tolist(),
    }
    assert ask("count", a, option, b, "--rows")["count"] == grid.sum(1).tolist()
    assert ask("find", a, option, b, "--rows")["index"] == [first_true(row) for row in grid]
    assert ask("select", a, option, b, "--rows")["offsets"] == [0, *grid.sum(1).cumsum()]


def test_the_forms_of_a_mask(save):
    a, b = save([[1, 2], [3, 4]]), save([2, 9], name="b.npy")
    assert plain("isin", a, b) == "false\ntrue\nfalse\nfalse\n"
    assert mask_of(a, b, "--order", "F") == [False, False, True, False]
    assert plain("isin", a, b, "--count", "--invert") == "3\n"
    cut = answer("isin", a, b, "--limit", 1)
    assert (cut["count"], cut["truncated"], cut["mask"]) == (1, True, [False])
    assert plain("isin", a, b, "-o", "mask.npy") == "1\n"
    saved = np.load("mask.npy")
    assert (saved.dtype, saved.tolist()) == (bool, [False, True, False, False])
    assert on_terminal("isin", a, b, "--limit", 2).splitlines() == [
        "1 of 4 (25.00%) is in b.npy (ran in the caller).",
        "  index   mask",
        "      0  false",
        "      1   true",
        "2 more not shown; use --limit N, a pipe or -o FILE.",
    ]
    assert "that is not in b.npy is 1, at index 0" in on_terminal("find", a, "--not-in", b)


def test_empty_arrays(save):
    a, empty = save([1, 2]), save([], "i8", "empty.npy")
    assert mask_of(a, empty) == [False, False]
    assert mask_of(empty, a) == []
    assert plain("count", a, "--not-in", empty) == "2\n"
    assert plain("find", a, "--in", empty, status=1) == ""


def test_a_table_with_no_rows_is_of_any_kind():
    write("a.csv", "name,day\nx,2024-01-01\ny,\n")
    write("b.csv", "name,day\n")
    for columns in ("name", "day", "name,day"):
        assert mask_of(f"a.csv:{columns}", f"b.csv:{columns}") == [False, False]
        assert plain("select", f"b.csv:{columns}", "--not-in", f"a.csv:{columns}") == ""


def test_a_set_in_each_format(save):
    a, keys = save([5, 6, 7, 8]), np.array([8, 6], "i2")
    np.savez_compressed("b.npz", keys=keys, more=[5])
    keys.astype(">i2").tofile("b.bin")
    for b in (
        ["b.npz:keys"],
        [save_safetensors("b.safetensors", {"keys": keys})],
        [write("b.csv", "name,id\nx,8\ny,6\n") + ":id"],
        [save([[5, 8], [7, 6]], name="b.npy") + ":1"],
        ["b.bin", "--dtype", ">i2"],
    ):
        assert plain("select", a, "--in", *b) == "6\n8\n"
    assert plain("select", a, "--in", "-", input=b"8\n6\n") == "6\n8\n"
    assert "b.npz:" in error_of("count", a, "--in", "b.npz")


def test_a_named_set(daemon, save):
    env = daemon.settings("unix")
    np.savez("a.npz", low=[1, 2, 3], high=[3, 4])
    plain("put", "keys", save([3, 2], name="b.npy"), env=env)
    plain("put", "words", write("b.csv", "word,n\nb,1\n") + ":word", env=env)
    assert mask_of("a.npz:low", "@keys", env=env) == [False, True, True]
    assert mask_of("@keys", "a.npz:high", env=env) == [True, False]
    assert mask_of(write("a.csv", "w,n\na,1\nb,2\n") + ":w", "@words", env=env) == [False, True]
    members = answer("count", "a.npz", "--in", "@keys", env=env)
    assert by_name(members, "count") == {"low": 2, "high": 1}
    for name in ("keys", "words"):
        plain("rm", name, env=env)


def test_exact_values_and_nans(save):
    a = save([np.nan, -0.0, 2.0**53, 0.5])
    assert mask_of(a, save([0, 2**53 + 1], name="b.npy")) == [False, True, False, False]
    assert "one type" in error_of("count", a, "--in", "b.npy", "--bitwise")
    b = save([np.nan, 0.0], name="b.npy")
    assert mask_of(a, b) == [False, True, False, False]
    assert plain("count", a, "--in", b, "--nans", "equal") == "2\n"
    assert plain("select", a, "--in", b, "--bitwise") == "nan\n"


def test_text_and_records(save):
    write("a.csv", "from,to,n\nJFK,LAX,1\nEWR,SFO,2\nLAX,JFK,3\n")
    write("b.csv", "x,y,n\nLAX,JFK,3\nBOS,SFO,2.5\n")
    assert mask_of("a.csv:to", "b.csv:y") == [False, True, True]
    assert plain("select", "a.csv:from,to", "--in", "b.csv:x,y") == "LAX\tJFK\n"
    assert plain("count", "a.csv:to,n", "--not-in", "b.csv:y,n") == "2\n"
    assert b"'n' is text, as in the other table" in run("isin", "a.csv:to", "b.csv:n").stderr
    assert "has text where a.npy has numbers" in error_of("isin", "a.csv:to", save([3]))
    assert "has 2 fields" in error_of("isin", "a.csv:from,to", "b.csv:x")
    assert mask_of("a.csv:to", save(["JFK"])) == [False, False, True]


def test_a_list_of_words_beside_a_table_with_a_header():
    a, b = write("a.csv", "from,n\nJFK,1\nLAX,2\nBOS,3\n") + ":from", write("b.txt", "JFK\nBOS\n")
    assert "may be a header or data" in error_of("select", a, "--in", b)
    assert plain("select", a, "--in", b, "--header", "no") == "JFK\nBOS\n"
    assert plain("select", a, "--in", b, "--header", "yes") == "BOS\n"
    assert "not asked for by name" in error_of("count", a, "--header", "no")


def test_times(save):
    a = save(["2024-01-01", "2024-01-02", "NaT"], "M8[D]")
    b = save(["2024-01-01T00:00:01", "2024-01-02T00:00:00", "NaT"], ">M8[s]", "b.npy")
    assert mask_of(a, b) == [False, True, False]
    assert mask_of(a, b, "--nans", "equal") == [False, True, True]
    assert "datetimes where b.npy has numbers" in error_of("isin", a, save([19723], name="b.npy"))
    assert "has timedeltas" in error_of("count", a, "--in", save([19723], "m8[D]", "b.npy"))


def test_each_member_meets_the_set_as_it_was_given(save):
    write("a.csv", "from,n,to\nAAA,1,ZZZ\nLAX,2,LAX\nBOS,3,SFO\n")
    b = write("b.csv", "code,n\nLAX,1\nSFO,2\n") + ":code"
    result = answer("count", "a.csv", "--in", b)
    assert (result["count"], by_name(result, "count")) == (3, {"from": 1, "n": None, "to": 2})
    done = run("count", "a.csv", "--not-in", b, "--json")
    assert (done.returncode, json.loads(done.stdout)["count"]) == (2, None)
    assert b"has numbers where" in done.stderr

    days = np.array(["2024-01-01", "3000-01-01"], "M8[D]")
    np.savez("a.npz", seconds=np.array(["NaT", "2024-01-01"], "M8[s]"), days=days)
    result = answer("count", "a.npz", "--in", save(days, ">M8[D]", "b.npy"))
    assert by_name(result, "count") == {"seconds": 1, "days": 2}


def hashed(flat, unsorted, min_count):
    columns = distinct_of(flat)
    inverse = columns.pop("inverse")
    order = np.argsort(columns["first" if unsorted else "values"])
    order = order[columns["counts"][order] >= min_count]
    places = np.full(len(columns["values"]), -1)
    places[order] = np.arange(order.size)
    return {key: column[order] for key, column in columns.items()} | {"inverse": places[inverse]}


@pytest.mark.parametrize(("unsorted", "min_count"), [(True, 0), (False, 4), (True, 4)])
def test_distinct(ask, save, unsorted, min_count):
    command = ["distinct", save(np.asfortranarray(GRID)), "--min-count", min_count]
    command += ["--unsorted"] * unsorted
    want = hashed(GRID.ravel(), unsorted, min_count)
    assert ask(*command, "--counts", "--first", "--inverse") == listed(want)
    assert ask(*command)["values"] == want["values"].tolist()
    assert ask(*command, "--count") == {"count": want["values"].size}
    rows = [hashed(row, unsorted, min_count // 2)["values"] for row in GRID]
    command[3] = min_count // 2
    assert ask(*command, "--rows")["values"] == np.concatenate(rows).tolist()


def test_distinct_of_a_table():
    write("a.csv", "word,n\nz,3\nb,1\nz,3\na,2\nb,3\n")
    assert plain("distinct", "a.csv:word", "--unsorted", "--top", 2) == "z\t2\nb\t2\n"
    assert plain("distinct", "a.csv:word,n", "--min-count", 2) == "z\t3\n"
    assert by_name(answer("distinct", "a.csv", "--min-count", 2), "count") == {"word": 2, "n": 1}
    assert on_terminal("distinct", "a.csv:n", "--min-count", 2).startswith(
        "1 distinct value with a count of 2 or more in 5 elements"
    )
