"""unique in order of first appearance, with a minimum count, and in the array API's forms."""

import itertools

import numpy as np
import pytest
from samples import SEED, arrays, same

import uniqd


def expected(a, axis=None, sorted=True, min_count=1):
    values, indices, inverse, counts = np.unique(a, True, True, True, axis)
    order = np.arange(len(counts)) if sorted else np.argsort(indices)
    order = order[counts[order] >= min_count]
    places = np.full(len(counts), -1)
    places[order] = np.arange(len(order))
    inverse = np.asarray(places[inverse]).reshape(a.shape if axis is None else -1)
    return values.take(order, axis or 0), indices[order], inverse, counts[order]


def test_any_order_and_minimum_count(kind):
    for rng, a in arrays(kind, kind.rounds):
        given, flags = kind.make(a), rng.integers(2, size=3).tolist()
        for options in {"sorted": False}, {"sorted": bool(rng.integers(2)), "min_count": 3}:
            wanted = tuple(itertools.compress(expected(a, **options), [1, *flags]))
            got = kind.fetch(uniqd.unique(given, *flags, **options))
            same(got if any(flags) else (got,), wanted)
        assert uniqd.count_distinct(given, min_count=3) == len(wanted[0])


@pytest.mark.parametrize("width", [1, 2, 3, 64, 131, 512])
def test_slices_of_any_width(kind, width):
    rng = np.random.default_rng(SEED)
    rows = np.zeros((30, width), "i8")
    rows[np.arange(30), rng.integers(width, size=30)] = rng.integers(-2, 3, 30)
    table = rows[rng.integers(30, size=70)]
    for axis, a in enumerate([table, table.T.copy()]):
        given = kind.make(a)
        for options in {}, {"sorted": False}, {"sorted": False, "min_count": 3}:
            got = uniqd.unique(given, True, True, True, dim=axis, **options)
            same(kind.fetch(got), expected(a, axis, **options))
        same(kind.fetch(uniqd.unique(given, dim=axis)), np.unique(a, axis=axis))


def test_rows_and_padding():
    a = np.array([[7, 2, 7, 5], [3, 3, 1, 1]])
    same(uniqd.unique(a, sorted=False, rows=1), ([7, 2, 5, 3, 1], [0, 3, 5]))
    same(uniqd.unique(a, min_count=2, rows=1), ([7, 1, 3], [0, 1, 3]))
    got = uniqd.unique(a, return_inverse=True, sorted=False, min_count=2, size=2)
    same(got, ([7, 3], [[0, -1, 0, -1], [1, 1, -1, -1]], 3))
    with pytest.raises(ValueError, match="min_count is -1"):
        uniqd.unique(a, min_count=-1)


def test_the_gradient_goes_to_the_first_appearance(torch_device):
    import torch

    leaf = torch.tensor([5.0, 1, 5, 3, 1], device=torch_device, requires_grad=True)
    values = uniqd.unique(leaf, sorted=False, min_count=2)
    (values * values).sum().backward()
    assert (values.tolist(), leaf.grad.tolist()) == ([5, 1], [10, 2, 0, 0, 0])


def test_the_array_apis_forms(kind):
    a = np.float32([[2, np.nan, -0.0], [np.nan, 0, 2]])
    given = kind.make(a)
    found = uniqd.unique_all(given)
    assert found._fields == np.unique_all(a)._fields
    values, indices, inverse, counts = kind.fetch(found)
    same(values, np.float32([0, 2, np.nan, np.nan]))
    same((indices, inverse, counts), ([2, 0, 1, 3], [[1, 2, 0], [3, 0, 1]], [2, 2, 1, 1]))
    same(kind.fetch(uniqd.unique_counts(given).counts), counts)
    same(kind.fetch(uniqd.unique_inverse(given).inverse_indices), inverse)
    same(kind.fetch(uniqd.unique_values(given, sorted=False)), np.float32([2, np.nan, 0, np.nan]))
    with pytest.raises(TypeError, match="no option 'size'"):
        uniqd.unique_values(given, size=2)


@pytest.mark.parametrize("width", [2, 3, 128, 129, 700])
def test_slices_that_lie_by_columns_or_by_rows(kind, width):
    rng = np.random.default_rng(SEED)
    pool = np.ones((width, 9), "i8")
    pool[rng.integers(width, size=9), np.arange(9)] = rng.integers(-2, 3, 9)
    columns = np.ascontiguousarray(pool[:, rng.integers(9, size=60)])
    for a, axis in (columns, 1), (columns.T.copy(), 0):
        expected = np.unique(a, True, True, True, axis)
        same(kind.fetch(uniqd.unique(kind.make(a), True, True, True, axis)), expected)
        padded, count = uniqd.unique(kind.make(a), axis=axis, size=10)
        same(kind.fetch(padded).take(range(count), axis), expected[0])


@pytest.mark.parametrize("is_sorted", [True, False])
def test_ragged_sequences_as_keys(kind, is_sorted):
    rng = np.random.default_rng(SEED)
    rows = [tuple(rng.integers(-1, 1, rng.integers(4)).tolist()) for _ in range(80)]
    keys = (sorted if is_sorted else list)(dict.fromkeys(rows))
    a, edges = (kind.make(np.array(sum(rows, ()))), kind.make(np.cumsum([0, *map(len, rows)])))
    got = uniqd.unique(a, True, True, True, offsets=edges, whole_rows=True, sorted=is_sorted)
    assert [each.tolist() for each in kind.fetch(got)] == [
        list(sum(keys, ())),
        [rows.index(key) for key in keys],
        [keys.index(row) for row in rows],
        [rows.count(key) for key in keys],
        np.cumsum([0, *map(len, keys)]).tolist(),
    ]
    assert uniqd.count_distinct(a, offsets=edges, whole_rows=True) == len(keys)
    with pytest.raises(ValueError, match="rows or offsets"):
        uniqd.unique(a, whole_rows=True)


def test_the_index_of_complex_nans_is_numpys_with_any_option():
    a = np.array([complex(np.nan, 1), complex(1, np.nan), 2])
    wanted = np.unique(a, return_index=True)[1].tolist()
    assert uniqd.unique(a, return_index=True, timeout=600)[1].tolist() == wanted
    for fill in 0, np.nan:
        _, indices, count = uniqd.unique(a, return_index=True, size=3, fill_value=fill)
        assert (indices.tolist(), count) == ([*wanted, -1], 2)
    assert uniqd.unique(a[2:], return_index=True, size=2, fill_value=np.nan)[1].tolist() == [0, -1]
    assert sorted(uniqd.unique(a, return_index=True, equal_nan=np.False_)[1]) == [0, 1, 2]
