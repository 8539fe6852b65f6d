"""select, unique, distinct and diff against NumPy, listed and saved."""

import fcntl
import os
import time
from pathlib import Path

import numpy as np
import pytest

from support import (
    TIMEOUT_S,
    answer,
    assert_archive_holds,
    distinct_of,
    error_of,
    listed,
    runs_of,
    start,
    statistics_near,
)

NAN = np.nan
EVERYTHING = ["--counts", "--first", "--inverse"]
RANDOM = np.random.default_rng(3)
KEYS = np.repeat(RANDOM.integers(-20, 20, 600), RANDOM.integers(1, 6, 600))[:1200].astype("i2")
CARRY = RANDOM.random(KEYS.size)


def test_select(ask, save):
    first = np.flatnonzero((KEYS % 3 == 0) & (KEYS > 4))
    question = ["select", save(KEYS), "--where", "x % 3 == 0 and x > 4"]
    columns = {"values": KEYS[first], "first": first, "carried": CARRY[first]}
    assert ask(*question, "--indices", "--carry", save(CARRY, name="b.npy")) == listed(columns)
    assert ask(*question, "--count") == {"count": first.size}


def test_unique_with_every_output(ask, save):
    runs = runs_of(KEYS, lambda a, b: a // 10 == b // 10, min_length=4)
    runs["carried"] = CARRY[runs["first"]]
    question = ["unique", save(KEYS), "--same", "a // 10 == b // 10", "--min-length", 4]
    outputs = [*EVERYTHING, "--carry", save(CARRY, name="b.npy")]
    assert ask(*question, *outputs) == listed(runs)
    count = {"count": runs["first"].size}
    assert ask(*question, "--count") == ask(*question, *outputs, "-o", "out.npz") == count
    assert_archive_holds("out.npz", runs)


@pytest.mark.parametrize("order", "CF")
def test_distinct_with_every_output(ask, save, order):
    grid = KEYS.reshape(30, 40)
    expected = listed(distinct_of(grid.ravel(order)))
    assert ask("distinct", save(grid), *EVERYTHING, "--order", order) == expected


@pytest.mark.parametrize(
    ("options", "values", "counts"),
    [
        ([], [-0.0, 8.0, "nan"], [2, 1, 2]),
        (["--nans", "unequal"], [-0.0, 8.0, "nan", "nan"], [2, 1, 1, 1]),
        (["--bitwise"], [-0.0, 0.0, 8.0, "nan"], [1, 1, 1, 2]),
    ],
)
def test_distinct_floats(save, options, values, counts):
    result = answer("distinct", save([NAN, -0.0, 8, NAN, 0.0]), "--counts", *options)
    assert repr((result["values"], result["counts"])) == repr((values, counts))


def test_a_limit_cuts_every_list_and_no_number(ask, save):
    whole = listed(distinct_of(KEYS))
    cut = {key: whole[key][:3] for key in ("values", "counts", "first", "inverse")}
    assert ask("distinct", save(KEYS), *EVERYTHING, "--limit", 3) == {
        **whole,
        **cut,
        "truncated": True,
    }


def top_of(columns, top):
    best = np.argsort(-columns["counts"], kind="stable")[:top]
    return {key: columns[key][best] for key in columns if key != "inverse"}


@pytest.mark.parametrize("top", [1, 7, 10**30])
@pytest.mark.parametrize(("command", "reference"), [("unique", runs_of), ("distinct", distinct_of)])
def test_top_breaks_ties_by_place(save, command, reference, top):
    whole = reference(KEYS)
    expected = {**listed(top_of(whole, top)), "count": whole["values"].size, "ran_on": "caller"}
    assert answer(command, save(KEYS), "--top", top, "--first") == expected


def test_top_of_more_runs_than_are_compacted_at_once(ask, save):
    lengths = np.repeat([1, 2, 3], [300_000, 300_000, 2])
    lengths[[5, 400_000]] = 4
    array = np.repeat(np.arange(lengths.size).astype("u1"), lengths)
    expected = top_of(runs_of(array), 5)
    expected["carried"] = expected["values"]
    result = ask("unique", save(array), "--top", 5, "--carry", "a.npy")
    assert result == {**listed(expected), "count": lengths.size}


def test_more_results_than_the_first_output_capacity(ask, save):
    array = np.arange(140_000, dtype="i4") // 2
    ask("unique", save(array), *EVERYTHING, "-o", "out.npz")
    assert_archive_holds("out.npz", runs_of(array))


def test_an_archive_of_empty_arrays(save):
    answer("distinct", save([], "f2"), *EVERYTHING, "-o", "out.npz")
    assert_archive_holds("out.npz", distinct_of(np.float16([])))


def test_carry_must_fit(save):
    save(np.zeros((2, 3)))
    assert "one length" in error_of("unique", "a.npy", "--carry", save([1], name="b.npy"))
    assert "one shape" in error_of(
        "select", "a.npy", "--carry", save(np.zeros((3, 2)), name="b.npy")
    )


def test_diff(ask, save):
    noisy = KEYS + np.where(CARRY > 0.9, CARRY, 1e-9)
    exact = np.where(KEYS, KEYS, 50)
    errors = np.abs(noisy - exact)
    differs = errors > 1e-6 + 0.05 * np.abs(exact)
    absolute, relative = errors * differs, errors * differs / np.abs(exact)
    first = np.flatnonzero(differs)
    summary = {
        "count": first.size,
        "equal": False,
        "index": first[0],
        "max_abs": absolute.max(),
        "max_abs_index": absolute.argmax(),
        "max_rel": relative.max(),
        "max_rel_index": relative.argmax(),
        "nans": 0,
        "max_ulps": None,
        **statistics_near(noisy, exact),
    }
    question = ["diff", save(noisy), save(exact, name="b.npy"), "--rtol", 0.05, "--atol", 1e-6]
    assert ask(*question) == summary == ask(*question, "-o", "out.npy")
    assert np.array_equal(np.load("out.npy"), first)
    assert ask(*question, "--indices") == {**summary, "first": list(first), "truncated": False}


# a, b, then count, index, max_abs, its index, max_rel, its index
DIFFERENCES = {
    "a copy": ([1, NAN], [1, NAN], [0, None, 0, None, 0, None]),
    "only a NaN": ([1, NAN], [1, 2], [1, 1, 0, None, 0, None]),
    "against zero": ([9, 1], [4, 0], [2, 0, 5, 0, "inf", 1]),
    "a prefix": ([1], [1, 2], [None, 1, None, None, None, None]),
    "another shape": ([[1, 2]], [1, 2], [None] * 6),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_diff_at_the_edges(save, name):
    a, b, expected = DIFFERENCES[name]
    result = answer("diff", save(a), save(b, name="b.npy"))
    keys = ["count", "index", "max_abs", "max_abs_index", "max_rel", "max_rel_index"]
    assert [result[key] for key in keys] == expected
    assert result["equal"] == (name == "a copy")


def test_differences_of_two_shapes_cannot_be_listed(save):
    assert "one shape" in error_of("diff", save([1]), save([1, 2], name="b.npy"), "-o", "out.npy")


def peak_bytes(measure, *arguments, **options):
    """Measured once it has saved its answer, while a full pipe keeps it from ending."""
    saved, deadline = Path(f"{arguments[0]}.npz"), time.monotonic() + TIMEOUT_S
    ours, theirs = os.pipe()
    os.write(theirs, bytes(fcntl.fcntl(theirs, fcntl.F_GETPIPE_SZ)))
    with start(*arguments, "-o", saved, stdout=theirs, **options) as process, open(ours, "rb"):
        os.close(theirs)
        while not saved.exists():
            assert process.poll() is None, process.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.01)
        status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(f"{measure}:")[1].split()[0]) * 1024


@pytest.mark.parametrize(("place", "measure"), [("caller", "VmHWM"), ("cpu", "VmPeak")])
@pytest.mark.parametrize("question", ["unique --top 3", "select --where x>1 --indices"])
def test_a_small_answer_takes_little_memory(daemon, save, question, place, measure):
    """An i64 for each element would take eight times the input. Capacity offered to a daemon
    counts whether or not it is written."""
    length = 32 << 20
    path = save(np.tile(np.uint8([0, 1]), length // 2))
    # A thread that happens to allocate would reserve 128 MiB for an arena of its own.
    settings = {**daemon.settings("unix"), "UNIQD_ON": place, "MALLOC_ARENA_MAX": "1"}
    baseline = peak_bytes(measure, "count", path, "--rows", env=settings)
    assert peak_bytes(measure, *question.split(), path, env=settings) - baseline < 3 * length
