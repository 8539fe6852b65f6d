"""Sorted distinct of keys that start alike, against a plain sort."""

import collections

import numpy as np
import pyarrow as pa
import pytest
from samples import SEED
from tables import ascending

import uniqd


def check(array, keys, order=None, least=1, **options):
    """The keys are the array's, as Python's values."""
    _, firsts, counts = uniqd.unique(
        array, return_index=True, return_counts=True, min_count=least, **options
    )
    counter = collections.Counter(keys)
    wanted = [key for key in sorted(counter, key=order) if counter[key] >= least]
    assert len(wanted) > 1
    assert [keys[i] for i in firsts.tolist()] == wanted
    assert counts.tolist() == [counter[key] for key in wanted]


def mostly_alike(shape, dtype):
    rng = np.random.default_rng(SEED)
    rare = rng.choice([-100, -1, 0, 2, 100], shape)
    return np.where(rng.random(shape) < 3 / shape[1], rare, 1).astype(dtype)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f4", "i8", "f8"])
@pytest.mark.parametrize("shape", [(3000, 9), (300, 700)])
def test_whole_rows(dtype, shape):
    rows = mostly_alike(shape, dtype)
    check(rows, list(map(tuple, rows.tolist())), axis=0)


def test_records_of_mixed_widths():
    types = ["i8", "i1", "f8", "i2", "f4", "i8", "u1", "i4"]
    records = np.rec.fromarrays(mostly_alike((150_000, len(types)), "i8").T, formats=types)
    records["f0"] = 1
    check(records.view(np.ndarray), records.tolist())


def test_rows_that_look_alike_keep_their_order():
    rows = np.ones((500, 6))
    rows[:, 2] = np.nan
    rows[:, 5] = np.arange(500) % 3
    _, firsts = uniqd.unique(rows, axis=0, return_index=True, equal_nan=False)
    assert firsts.tolist() == np.argsort(rows[:, 5], kind="stable").tolist()


def test_texts_that_start_one_another():
    texts = [fill * length for length in range(600, -1, -1) for fill in "a\0"] + [None, "a\0"]
    check(pa.array(texts), texts, ascending)


@pytest.mark.parametrize(("length", "least"), [(3000, 1), (3000, 2), (90_000, 1)])
def test_frames(length, least):
    rng = np.random.default_rng(SEED)
    pools = [
        (pa.int64(), [-(2**60), 1, 2, None]),
        (pa.string(), ["", "a", "a\0", "x" * 7, "x" * 8, "x" * 700, "x" * 700 + "a", None]),
        (pa.bool_(), [True, False, None]),
        (pa.float32(), [-1.5, 0.0, float("inf"), None]),
        (pa.large_string(), [f"https://example.org/{i}" for i in range(length // 100)]),
        (pa.int8(), [-1, 1]),
    ]
    lists = [[pool[i] for i in rng.integers(len(pool), size=length)] for _, pool in pools]
    columns = [pa.array(each, kind) for each, (kind, _) in zip(lists, pools, strict=True)]
    check(
        pa.table(columns, list("abcdef")), list(zip(*lists, strict=True)), ascending, least, axis=0
    )
