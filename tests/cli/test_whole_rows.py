"""distinct --whole-rows: each row is one value, however wide."""

from pathlib import Path

import numpy as np
import pytest

from support import answer, assert_archive_holds, error_of, listed, on_terminal, plain

EVERYTHING = ["--whole-rows", "--counts", "--first", "--inverse"]


def distinct_rows(rows):
    found = np.unique(rows, True, True, True, axis=0)
    columns = dict(zip(("values", "first", "inverse", "counts"), found, strict=True))
    return columns | {"inverse": columns["inverse"].ravel()}


@pytest.mark.parametrize("width", [1, 3, 700])  # the last is past the limit of a record
def test_rows_as_in_numpy(ask, save, width):
    rng = np.random.default_rng(width)
    rows = rng.integers(-1, 2, (9, width))[rng.integers(0, 9, 40)].astype("f4")
    assert ask("distinct", save(np.asfortranarray(rows)), *EVERYTHING) == listed(
        distinct_rows(rows)
    )


def test_saved_rows_keep_their_axes(save):
    images = np.arange(24, dtype="u1").reshape(4, 2, 3)[[3, 0, 3, 1]]
    plain("distinct", save(images), *EVERYTHING, "--rows=1", "-o", "out.npz")
    assert_archive_holds("out.npz", distinct_rows(images))
    plain("distinct", "a.npy", "--whole-rows", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.unique(images.reshape(-1, 3), axis=0))


def test_choosing_and_showing_rows(save):
    save(np.array([5, 1, 5, 2, 2, 5])[:, None] + np.arange(10))
    options = ["distinct", "a.npy", "--whole-rows"]
    assert plain(*options, "--count") == "3\n"
    assert [row[0] for row in answer(*options, "--unsorted", "--min-count", 2)["values"]] == [5, 2]
    assert plain(*options, "--limit", 1).split() == [str(i) for i in range(1, 11)]
    top = answer(*options, "--top", 2, "--first")
    assert (top["counts"], top["first"], top["values"][1][0]) == ([3, 2], [0, 3], 2)
    shown = on_terminal(*options, "--top", 1)
    assert shown.startswith("3 distinct rows in 6 rows; the commonest")
    assert "[5, 6, 7, 8, 9, 10, 11, 12, and 2 more]" in shown
    assert "contradicts --order F" in error_of(*options, "--order", "F")


def test_ragged_rows_of_text(save):
    Path("a.csv").write_text("word\nb\na\nb\nb\na\n")
    options = ["distinct", "a.csv:word", "--whole-rows", "--offsets", save([0, 2, 2, 3, 5])]
    result = answer(*options, "--counts")
    assert (result["values"], result["counts"]) == ([[], ["b"], ["b", "a"]], [1, 1, 2])
    plain(*options, "-o", "out.npz")
    expected = {"values": np.array(["b", "b", "a"]), "offsets": np.array([0, 0, 1, 3])}
    assert_archive_holds("out.npz", expected)
    assert "has 2 (values, offsets)" in error_of(*options, "-o", "out.npy")


@pytest.mark.parametrize(("shape", "values"), [((0, 3), []), ((3, 0), [[]])])
def test_no_elements(save, shape, values):
    assert answer("distinct", save(np.zeros(shape)), "--whole-rows")["values"] == values


def test_rows_of_a_named_field(daemon, save):
    settings = daemon.settings("unix")
    records = np.zeros((3, 2), [("id", "i2"), ("x", "f8")])
    records["x"] = [[3, 4], [1, 2], [3, 4]]
    answer("put", "rows", save(records), env=settings)
    for source in ("a.npy:x", "@rows:x"):
        assert answer("distinct", source, "--whole-rows", env=settings)["values"] == [
            [1, 2],
            [3, 4],
        ]
    answer("rm", "rows", env=settings)
