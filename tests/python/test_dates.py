"""A date's distance from 1970 is no magnitude, so a relative tolerance leaves it out."""

import numpy as np
import pytest
from samples import KINDS, SEED, first, same

import uniqd

NOON = np.array(["2024-06-01T12:00:00"] * 2, "M8[s]")
LATER = NOON + np.array([0, 4], "m8[h]")
RECORD = np.dtype([("level", "f8"), ("at", [("times", "M8[s]", 2)]), ("took", "m8[s]")])


@pytest.fixture(params=["numpy", "resident", "named"])
def make(request, daemon):
    return KINDS[request.param].make


def test_dates_take_only_an_absolute_tolerance(make):
    a, b = make(LATER), make(NOON)
    assert uniqd.allclose(a, a)
    assert not uniqd.allclose(a, b)
    assert not uniqd.allclose(a, NOON[0])
    assert [uniqd.allclose(a, b, 0.5, atol) for atol in (14399, 14400)] == [False, True]
    assert uniqd.mismatch(a, b, rtol=1e-5) == 1
    found = uniqd.compare(a, b, rtol=1e-5)
    assert (found.count, found.max_abs, found.max_rel_index) == (1, 14400, None)
    with pytest.raises(AssertionError, match="1 of 2.*rtol 0,"):
        uniqd.testing.assert_close(a, b, rtol=1e-5, atol=0)
    with pytest.raises(uniqd.InvalidError, match="negative"):
        uniqd.allclose(a, b, rtol=-1)


def test_a_duration_is_a_magnitude(make):
    assert uniqd.allclose(make(np.array([1001], "m8[s]")), np.array([1000], "m8[s]"), rtol=0.01)


@pytest.mark.parametrize("rows", [{}, {"rows": 1}, {"offsets": [0, 4, 4, 12]}], ids=str)
def test_the_other_fields_of_a_record_keep_theirs(make, rows):
    rng = np.random.default_rng(SEED)
    edges = rows.get("offsets", [0, 3, 6, 9, 12] if rows else [0, 12])
    for chance in 0, 0.05, 0.1, 0.1, 0.3:
        a, b = np.zeros((2, 4, 3), RECORD)
        b["level"], b["at"]["times"], b["took"] = 1000, NOON, 1000
        level, late = (rng.random((2, 4, 3)) < chance) * rng.integers(100, 900, (2, 4, 3))
        a["level"], a["at"]["times"], a["took"] = 1001 + level, NOON, 1001
        a["at"]["times"][..., 1] += (late + 2).astype("m8[s]")
        differs = (level + late).ravel() > 0
        parts = np.split(differs, edges[1:-1])
        x, y, options = make(a), make(b), {"rtol": 0.01, "atol": 2, **rows}
        found = uniqd.compare(x, y, return_index=True, limit=3, **options)
        assert (found.count, found.index) == (differs.sum(), first(differs))
        same(found.indices, np.concatenate([np.flatnonzero(part) for part in parts])[:3])
        if differs.any():
            errors = np.maximum(level + 1, late + 2)
            assert (found.max_abs, found.max_abs_index) == (errors.max(), errors.argmax())
        if not rows:
            assert uniqd.allclose(x, y, **options) is not bool(differs.any())
            assert uniqd.mismatch(x, y, **options) == first(differs)
            continue
        firsts = np.array([part.argmax() if part.any() else len(part) for part in parts])
        counts = np.array([part.sum() for part in parts])
        same(uniqd.allclose(x, y, **options), counts == 0)
        same((uniqd.mismatch(x, y, **options), found.row_indices), (firsts, firsts))
        same((found.row_counts, found.offsets), (counts, np.r_[0, counts.cumsum()]))
        plain = uniqd.compare(
            differs.reshape(4, 3), False * differs.reshape(4, 3), return_index=True, limit=3, **rows
        )
        same(found.offsets, plain.offsets)


def test_a_date_in_an_expression_is_never_a_subtraction():
    days = np.array(["2024-01-01", "2024-12-31"], "M8[D]")
    with pytest.raises(uniqd.InvalidError, match="date"):
        uniqd.count_if(days, "x >= 2024-12-31")
    last = np.datetime64("2024-12-31").astype(days.dtype).view("i8")
    assert uniqd.count_if(days, "x >= $0", last) == 1


def test_dates_among_many_arrays_take_no_relative_tolerance():
    found = uniqd.compare({"at": LATER, "w": [1.0]}, {"at": NOON, "w": [1.001]}, rtol=0.01)
    assert (found["at"].count, found["w"].count) == (1, 0)


def test_a_list_of_times_in_several_units_keeps_their_values():
    near, far, fine = (
        np.datetime64("2000-01-01"),
        np.datetime64("9999-01-01"),
        np.datetime64(1, "ns"),
    )
    assert uniqd.find([np.datetime64("NaT", "s"), fine, near], near) == 2
    for times in [far, fine], [[fine], [far]], [np.array([near, far]), np.array([fine, fine])]:
        for given in times, np.array([far, fine], object):
            with pytest.raises(ValueError, match="9999-01-01 does not fit"):
                uniqd.unique(given)
    with pytest.raises(TypeError, match="mix kinds"):
        uniqd.unique([np.timedelta64(1, "D"), 5])
