"""With rows, each command answers as it would for every row by itself."""

from itertools import pairwise

import numpy as np
import pytest

from support import answer, assert_archive_holds, distinct_of, error_of, first_true, runs_of

RANDOM = np.random.default_rng(4)
A = RANDOM.integers(0, 6, (4, 3, 5)).astype("u1")
B = np.where(RANDOM.random(A.shape) < 0.15, 9, A).astype("f4")
RAGGED = [0, 0, 7, 8, 8, 31, 60, 60]
ROWS = {"--rows": range(0, 61, 5), "--rows=1": range(0, 61, 15), "--offsets=rows.npy": RAGGED}


@pytest.fixture(autouse=True)
def files(save):
    save(np.asfortranarray(A))
    save(B, name="b.npy")
    save(RAGGED, ">u4", "rows.npy")


def split(array, rows):
    return [array.ravel()[start:end] for start, end in pairwise(ROWS[rows])]


def joined(answers):
    """The columns of each row's answer, as those of one."""
    counts = np.array([len(each["first"]) for each in answers])
    columns = {key: np.concatenate([each[key] for each in answers]) for key in answers[0]}
    return {**columns, "count": counts, "offsets": np.append(0, np.cumsum(counts))}


@pytest.mark.parametrize("rows", ROWS)
def test_an_answer_for_each_row(ask, rows):
    parts, differing = split(A, rows), split(A != B, rows)
    assert ask("count", "a.npy", rows) == {"count": [np.count_nonzero(row) for row in parts]}
    hits = [first_true(row == 5) for row in parts]
    assert ask("find", "a.npy", rows, "--value", 5) == {"index": hits}
    pairs = [first_true(row[1:] == row[:-1]) for row in parts]
    assert ask("adjacent-find", "a.npy", rows) == {"index": pairs}
    verdicts = {
        "equal": [not row.any() for row in differing],
        "index": list(map(first_true, differing)),
    }
    assert ask("equal", "a.npy", "b.npy", rows) == verdicts
    expected = joined([{"first": np.flatnonzero(row)} for row in differing])
    result = ask("diff", "a.npy", "b.npy", rows, "--indices")
    assert {key: result[key] for key in verdicts} == verdicts
    assert {key: result[key] for key in expected} == {key: list(expected[key]) for key in expected}


@pytest.mark.parametrize("rows", ["--rows", "--offsets=rows.npy"])
@pytest.mark.parametrize(("command", "reference"), [("unique", runs_of), ("distinct", distinct_of)])
def test_compaction_by_rows(ask, command, reference, rows):
    expected = joined([reference(row) for row in split(A, rows)])
    saved = ask(command, "a.npy", rows, "--counts", "--first", "--inverse", "-o", "out.npz")
    assert saved == ask(command, "a.npy", rows, "--count") == {"count": list(expected["count"])}
    assert_archive_holds("out.npz", expected)


def test_a_limit_leaves_the_rows_whole(ask):
    counts = np.count_nonzero(A.reshape(4, -1), axis=1)
    assert ask("select", "a.npy", "--rows=1", "--limit", 2) == {
        "count": list(counts),
        "offsets": [0, *np.cumsum(counts)],
        "values": list(A[A != 0][:2]),
        "truncated": True,
    }


def test_the_top_of_each_row(save):
    save([[1, 2, 2, 3, 3], [4, 4, 4, 4, 4], [7, 6, 5, 5, 5]])
    for command, values in {"unique": [2, 3, 4, 5, 7], "distinct": [2, 3, 4, 5, 6]}.items():
        result = answer(command, "a.npy", "--rows", "--top", 2)
        assert (result["values"], result["counts"]) == (values, [2, 2, 5, 3, 1])
        assert (result["count"], result["offsets"]) == ([3, 1, 3], [0, 2, 3, 5])


def test_saving_the_answer_of_each_row(save):
    answer("find", save([[0, 1], [0, 0]]), "--rows", "-o", "out.npy")
    assert np.load("out.npy").tolist() == [1, -1]


@pytest.mark.parametrize(
    ("shape", "rows"), [((3, 0), 3), ((0, 3), 0), ((0, 0), 0), ((0,), 1), ((), 1)]
)
def test_empty_rows_and_no_rows(ask, save, shape, rows):
    assert ask("count", save(np.zeros(shape)), "--rows") == {"count": [0] * rows}
    assert ask("find", "a.npy", "--rows") == {"index": [None] * rows}


@pytest.mark.parametrize(
    "offsets", [[1, 60], [0, 59], [0, 61], [0, 9, 8, 60], [0, -1, 60], [0.0, 60], [[0, 60]], []]
)
def test_bad_offsets(save, offsets):
    assert "offsets" in error_of("count", "a.npy", "--offsets", save(offsets, name="bad.npy"))


def test_rows_need_one_shape_and_a_bounded_number(save):
    assert "one shape" in error_of("equal", "a.npy", save(A.ravel(), name="b.npy"), "--rows")
    assert "more than memory holds" in error_of("count", save(np.zeros((2**50, 0))), "--rows")
