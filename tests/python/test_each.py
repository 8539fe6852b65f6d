"""One job over many arrays, and the statistics of a comparison."""

import math
import pickle

import numpy as np
import pytest
from samples import SEED, arrays

import uniqd


def model(kind, count=12):
    """Arrays of every type and layout, and copies of which every other one is changed."""
    first = {f"w{i}": a for i, (_, a) in enumerate(arrays(kind, count))}
    second = {key: a.copy() for key, a in first.items()}
    for a in list(second.values())[::2]:
        a.reshape(-1)[::3] = 1
    return first, second


def made(kind, mapping, name):
    if kind.make.__name__ != "_as_named":
        return {key: kind.make(a) for key, a in mapping.items()}
    uniqd.put(name, mapping)
    return uniqd.get_members(name)


def statistics(found):
    return [found.mean_abs, found.rmse, found.rel_l2, found.cosine]


def test_many_arrays_give_what_each_gives_alone(kind):
    first, second = model(kind)
    a, b = made(kind, first, "first"), made(kind, second, "second")
    for call in (
        uniqd.count_nonzero,
        lambda x: uniqd.count(x, 7),
        lambda x: uniqd.count_if(x, "x>1"),
    ):
        expected = {key: call(x) for key, x in first.items()}
        counts = call(a)
        assert (counts, counts.total) == (expected, sum(expected.values()))
        assert call(uniqd.each(a[key] for key in first)) == list(expected.values())
    found = uniqd.compare(a, b, equal_nan=True)
    for key in first:
        alone = uniqd.compare(first[key], second[key], equal_nan=True)
        assert found[key] == alone
        assert statistics(found[key]) == pytest.approx(statistics(alone), nan_ok=True)
    assert found.total.count == sum(entry.count for entry in found.values()) > 0
    assert found.total.size == sum(x.size for x in first.values())
    assert list(found)[found.total.index] == next(k for k in found if not found[k].equal)
    assert uniqd.array_equal(a, first, equal_nan=True) is True
    assert uniqd.allclose(a, a, equal_nan=True) is True
    assert uniqd.array_equal(a, b, equal_nan=True) is uniqd.allclose(a, b, equal_nan=True) is False


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4", "c8"])
def test_statistics_match_numpys(dtype):
    rng = np.random.default_rng(SEED)
    b = (rng.normal(size=500) * 9).astype(dtype)
    a = (b + rng.normal(size=500)).astype(dtype)
    x, y = a.astype("c16"), b.astype("c16")
    gap, norm = abs(x - y), np.linalg.norm
    expected = [
        gap.mean(),
        norm(gap) / 500**0.5,
        norm(gap) / norm(y),
        np.vdot(x, y).real / norm(x) / norm(y),
    ]
    assert statistics(uniqd.compare(a, b, atol=99)) == pytest.approx(expected, 1e-6)
    parts = uniqd.compare(uniqd.each(np.split(a, [7, 7, 300])), np.split(b, [7, 7, 300]))
    assert statistics(parts.total) == pytest.approx(expected, 1e-6)
    assert (parts[1].finite, math.isnan(parts[1].rmse), parts[1].max_ulps) == (0, True, None)
    if a.dtype.kind == "f":
        assert parts.total.max_ulps > uniqd.compare(np.nextafter(b, b + 9), b).max_ulps == 1
    elif a.dtype.kind == "i":
        assert parts.total.max_ulps is None


def test_nested_mappings_have_dotted_keys():
    one = np.ones(2)
    nested = {"layers": [{"w": one}, {"w": 0 * one}], "betas": (0.9, 0, 1), 7: {0: 3}}
    assert uniqd.count_nonzero(nested) == {"layers.0.w": 2, "layers.1.w": 0, "betas": 2, "7.0": 1}
    assert uniqd.count_nonzero({7: one}) == {7: 2}
    assert uniqd.array_equal({"a": {"b": one}, 1: one}, {"1": one, "a.b": one})
    assert uniqd.allclose(nested, 0.5, atol=2.5)
    assert not uniqd.allclose(0.5, nested, atol=2)
    with pytest.raises(ValueError, match="both have the name 'a.b'"):
        uniqd.count_nonzero({"a": {"b": one}, "a.b": one})


def test_what_has_no_counterpart_is_a_difference():
    one = np.ones(4, "f4")
    a = {"same": one, "gone": one, "shape": one, "less": one * 1.25, "more": one * 2}
    b = {"new": one, "more": one, "less": one, "shape": one[:1], "same": one}
    found = uniqd.compare(a, b)
    assert found.ranked() == ["gone", "shape", "new", "more", "less", "same"]
    assert [found[key].equal for key in ("same", "gone", "shape", "new")] == [True] + [False] * 3
    assert (found.total.index, found.total.max_abs_index, found.total.count) == (1, 4, 8)
    assert str(found).splitlines() == [
        "       differ  of  share  nans  max_abs  mean_abs  rel_l2     cosine   max_ulps",
        "same        0   4     0%     0        0         0       0          1          0",
        "gone   only in a",
        "shape  shapes (4,) and (1,)",
        "less        4   4   100%     0     0.25      0.25    0.25          1  2,097,152",
        "more        4   4   100%     0        1         1       1          1  8,388,608",
        "new    only in b",
        "total       8  12  66.7%     0        1     0.417   0.595  0.9578415  8,388,608",
    ]
    for other in {}, {"same": one[:1]}, {"same": one, "new": one}:
        assert not uniqd.compare({"same": one}, other).equal
        assert (
            uniqd.allclose({"same": one}, other) is uniqd.array_equal(other, {"same": one}) is False
        )
    assert [entry.unpaired for entry in uniqd.compare(uniqd.each([one]), [one, one])] == [
        None,
        "only in b",
    ]
    with pytest.raises(TypeError, match=r"\.equal"):
        bool(found)


def test_counts_are_true_if_any_is_and_a_cut_table_keeps_the_largest():
    counts = uniqd.count_nonzero({f"w\x1b{i}": np.arange(i) for i in range(1, 31)})
    lines = repr(counts).splitlines()
    assert lines[1].split() == [r"'w\x1b30'", "29", "30", "96.7%"]
    assert [line.split() for line in lines[-2:]] == [
        ["(10", "more)"],
        ["total", "435", "465", "93.5%"],
    ]
    assert len(counts.table().splitlines()) == 32
    assert counts
    assert pickle.loads(pickle.dumps(counts)) == counts
    for none in {}, {"a": np.zeros(3)}, uniqd.each([]), uniqd.each([np.zeros(0)]):
        assert not uniqd.count_nonzero(none)
        assert uniqd.array_equal(none, none)
        assert "total" in repr(uniqd.compare(none, none))


def test_records_and_views_beside_plain_arrays():
    records = np.array([(1, 2.0), (0, 0.0)], "i4,f8")
    a = {
        "records": records,
        "text": np.array(["ab"]),
        "turned": np.eye(3)[:2].T,
        "plain": np.ones(1),
    }
    assert uniqd.count_nonzero(a) == {"records": 1, "text": 1, "turned": 2, "plain": 1}
    assert uniqd.compare(a, a | {"turned": np.zeros((3, 2))})["turned"].count == 2


A = {"w": np.ones(3)}
DATES = {"w": np.ones(3, "M8[D]")}


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: uniqd.count_nonzero({"a": {"b": None}}), TypeError, r"In \['a.b'\].*NoneType"),
        (lambda: uniqd.count_nonzero(A, axis=0), TypeError, "one array here"),
        (lambda: uniqd.count(A, isin=[1]), TypeError, "one array here"),
        (lambda: uniqd.unique(uniqd.each([[1], [2]])), TypeError, "one array here"),
        (lambda: uniqd.compare(A, A, return_index=True), TypeError, "one pair"),
        (lambda: uniqd.count(A, 1, rows=True), TypeError, "no rows"),
        (lambda: uniqd.count(A, 1, size=1), TypeError, "no option 'size'"),
        (lambda: uniqd.count(A, 1, wait=False), ValueError, "CUDA arrays"),
        (lambda: uniqd.count({}, 1, wait=False), ValueError, "CUDA arrays"),
        (lambda: uniqd.compare(A, {}, wait=False), ValueError, "same keys"),
        (lambda: uniqd.compare(A, A["w"]), TypeError, "dict with ndarray"),
        (lambda: uniqd.compare(A, DATES), TypeError, r"In \['w'\]: cannot compare"),
        (lambda: uniqd.each(A), TypeError, "values"),
        (lambda: uniqd.count(uniqd.each([A["w"]] * 65537), 1), uniqd.LimitError, "65536"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_tensors_whose_memory_does_not_hold_their_values(torch_device):
    torch = pytest.importorskip("torch")
    t = torch.ones(4, device=torch_device)
    negated = torch.complex(t, t).conj().imag[:1]
    assert uniqd.count(uniqd.each([t, negated, torch.nn.Parameter(-t), t[:0]]), -1) == [0, 1, 4, 0]
    freed = t.clone()
    freed.untyped_storage().resize_(4)
    with pytest.raises(ValueError, match=r"In \['b'\].*no memory"):
        uniqd.count_nonzero({"a": t, "b": freed})
