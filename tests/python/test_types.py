"""The 8-bit floats and complex numbers, in each library."""

import numpy as np
import pytest
from samples import SEED, same

import uniqd
from uniqd import _narrow

ml_dtypes = pytest.importorskip("ml_dtypes")
FP8 = ["float8_e4m3fn", "float8_e5m2"]


def every_pattern(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    return np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)


@pytest.mark.parametrize(("type_", "name"), _narrow.NAMES.items())
def test_narrow_floats_are_read_and_rounded_as_ml_dtypes_does(type_, name):
    patterns = every_pattern(name)
    wide = patterns.astype("f4")
    same(_narrow.values(type_), wide)
    finite = np.unique(wide[np.isfinite(wide)]).astype("f8")[-600:]
    beyond = finite[-1] + (finite[-1] - finite[-2]) * np.array([0.25, 0.5, 0.75])
    for value in np.concatenate([finite, (finite[1:] + finite[:-1]) / 2, beyond]).tolist():
        expected, got = float(patterns.dtype.type(value)), _narrow.nearest(value, type_)
        assert got == expected or not (np.isfinite(got) or np.isfinite(expected))


@pytest.mark.parametrize("name", FP8)
def test_every_pattern_of_fp8(name, daemon):
    a = every_pattern(name)
    wide = a.astype("f4")
    uniqd.put("fp8", a)
    for given in a, uniqd.upload(a), uniqd.get("fp8"):
        assert given.dtype == a.dtype
        assert uniqd.count_nonzero(given) == 254
        assert uniqd.count_if(given, "isfinite(x)") == np.isfinite(wide).sum()
        assert uniqd.array_equal(given, wide, equal_nan=True)
        same(uniqd.unique(given).astype("f4"), np.unique(wide))
        assert uniqd.compare(given, 0.3).count == 255
        assert uniqd.count(given, isin=[1.5, 0.3]) == 1
    assert uniqd.select(a, 2, size=2, fill_value=-3)[0].astype("f4").tolist() == [2, -3]


@pytest.mark.parametrize("dtype", ["c8", "c16", ">c8"])
def test_complex_numbers(dtype):
    parts = np.random.default_rng(SEED).integers(-2, 3, (2, 50, 4))
    a = (parts[0] + 1j * parts[1]).astype(dtype)
    assert uniqd.count_nonzero(a) == np.count_nonzero(a)
    same(uniqd.unique(a, return_counts=True), np.unique(a, return_counts=True))
    same(uniqd.isin(a, [1j, 2, 0.1j]), np.isin(a, [1j, 2]))
    assert uniqd.count(a, 1 - 1j) == (a == 1 - 1j).sum()
    assert uniqd.compare(a, 1j).count == (a != 1j).sum()
    assert uniqd.compare(a + (3 + 4j), a).max_abs == 5
    assert uniqd.allclose(a + (3 + 4j), a, 0, 5)
    assert not uniqd.allclose(a + (3 + 4j), a, 0, 4.9)
    assert uniqd.count(a.real, 1j) == 0


@pytest.mark.parametrize("name", [*FP8, "complex64", "complex128"])
def test_tensors(name, torch_device):
    torch = pytest.importorskip("torch")
    t = torch.tensor([2, 0, 0.5, 2], device=torch_device).to(getattr(torch, name))
    values = uniqd.unique(t)
    assert values.dtype == t.dtype
    assert values.to(torch.complex64).tolist() == [0, 0.5, 2]
    assert uniqd.count(t[::3], 2) == 2


def test_a_conjugate_that_is_still_to_be_taken(torch_device):
    t = pytest.importorskip("torch").tensor([1j, 2], device=torch_device)
    assert uniqd.compare(t.conj(), t).count == 1
    assert uniqd.count_nonzero({"t": t}).total == 2
    assert not uniqd.array_equal({"t": t.conj()}, {"t": t})


@pytest.mark.parametrize(
    "name", ["float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu", "float4_e2m1fn", "int4"]
)
def test_other_narrow_types_are_refused_by_name(name):
    with pytest.raises(TypeError, match=name):
        uniqd.count_nonzero(np.ones(2, getattr(ml_dtypes, name)))
