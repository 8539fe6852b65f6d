"""What is taken, what is refused, and the answers that differ from NumPy's on purpose."""

import array
import ctypes
import gc
import sys
import types

import numpy as np
import pytest
from samples import same

import uniqd

NESTED = np.dtype([("id", "u1"), ("at", [("day", "M8[D]"), ("xy", ">f4", 2)]), ("tag", "U2")], True)


class OnlyDLPack:
    def __init__(self, a):
        self.a = a

    def __dlpack_device__(self):
        return (1, 0)

    def __dlpack__(self, **options):
        return self.a.__dlpack__(**options)


class OldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.a.__dlpack__()


class WithoutMemory(OnlyDLPack):
    def __dlpack__(self, stream=None):
        capsule, pointer = self.a.__dlpack__(), ctypes.pythonapi["PyCapsule_GetPointer"]
        pointer.restype = ctypes.POINTER(ctypes.c_void_p)
        pointer(ctypes.py_object(capsule), b"dltensor")[0] = None
        return capsule


class OnAnotherDevice(OnlyDLPack):
    def __dlpack_device__(self):
        return (8, 0)


@pytest.mark.parametrize(
    "given",
    [
        [3, 3, 1],
        b"\3\3\1",
        bytearray(b"\3\3\1"),
        memoryview(b"\3\0\3\0\1")[::2],
        array.array("d", [3, 3, 1]),
        np.frombuffer(b"\0" + np.int32([3, 3, 1]).tobytes(), "i4", offset=1),
        np.array([3, 3, 1], np.longlong),
        OnlyDLPack(np.array([1, 0, 3, 0, 3])[::-2]),
        OldDLPack(np.array([3, 3, 1])),
    ],
    ids=lambda given: type(given).__name__,
)
def test_any_buffer_or_dlpack_producer(given):
    assert uniqd.count(given, 3) == 2
    assert uniqd.unique_consecutive(given).tolist() == [3, 1]


@pytest.mark.parametrize("wrap", [OnlyDLPack, OldDLPack, lambda a: a])
def test_a_job_lets_go_of_its_arrays(wrap):
    a = np.arange(5)
    before = sys.getrefcount(a)
    uniqd.unique(wrap(a))
    with pytest.raises(uniqd.InvalidError):
        uniqd.count_if(wrap(a), "x >")
    gc.collect()
    assert sys.getrefcount(a) == before


def test_jobs_leave_the_references_to_none_as_they_were():
    """Python 3.11 counts them, whichever version's headers built the module."""
    gc.collect()
    before = sys.getrefcount(None)
    for _ in range(2000):
        uniqd.find(A, 9)
    assert abs(sys.getrefcount(None) - before) < 500


def test_a_memory_mapped_file(tmp_path):
    a = np.asfortranarray(np.arange(12).reshape(3, 4) // 2)
    np.save(tmp_path / "a.npy", a)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    same(uniqd.unique(mapped, True, True, True), np.unique(a, True, True, True))


@pytest.mark.parametrize("dtype", [">i4", ">f8", "M8[s]", "m8[D]", "S3", "U2", NESTED], ids=str)
def test_other_dtypes_come_back_as_they_are(dtype, daemon):
    a = np.array([12, 12, 3, 40, 3]).astype(dtype)
    same(uniqd.unique(a, True, True, True), np.unique(a, True, True, True))
    same(uniqd.unique_consecutive(a), a[[0, 2, 3, 4]])
    uniqd.put("typed", a)
    assert uniqd.mismatch(uniqd.get("typed"), a[[0, 1, 2, 2, 4]]) == 3
    assert uniqd.array_equal(uniqd.get("typed").numpy(), a)


def test_fields_in_expressions_and_padding_ignored():
    a = np.array([1, 5, 5]).astype(NESTED.newbyteorder("="))
    a.view("u1").reshape(3, -1)[2, 1] = 0xAA
    assert uniqd.count_if(a, 'x.id == 5 and x["at.xy"][1] > 2') == 2
    assert uniqd.count_distinct(a) == 2


@pytest.mark.parametrize(
    ("given", "word"),
    [
        (np.array([1, {}]), "objects of the type dict"),
        (np.array([(1, {})], [("ok", "i4"), ("bad", "O")]), "objects of the type dict"),
        (np.array([1j], np.clongdouble), "complex256"),
        (np.array([1], np.longdouble), "float128"),
        (OnAnotherDevice(np.ones(1)), "device type 8"),
        (None, "objects of the type NoneType"),
        (types.SimpleNamespace(__cuda_array_interface__={}), "only __cuda_array_interface__"),
        (WithoutMemory(np.ones(3)), "pointer is null"),
    ],
)
def test_refused_by_name(given, word):
    for call in uniqd.count_nonzero, uniqd.unique, lambda a: uniqd.array_equal([1], a):
        with pytest.raises((TypeError, ValueError), match=word):
            call(given)


A = np.arange(6).reshape(2, 3)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: uniqd.count_if(A, "x / 2 == 1"), uniqd.InvalidError, "//"),
        (lambda: uniqd.count_if(A, "x\0 > 1"), ValueError, "null"),
        (lambda: uniqd.count_if(A, "x", *range(65)), uniqd.LimitError, "65"),
        (lambda: uniqd.count(A, "1"), TypeError, "str in int64"),
        (lambda: uniqd.count_if(A, "x > $0", np.ma.masked), TypeError, "masked"),
        (lambda: uniqd.count(A, np.array(1, "M8[ns]")), TypeError, "array's units"),
        (lambda: uniqd.select(A, out=OldDLPack(A.copy())), ValueError, "immutable"),
        (lambda: uniqd.put("a", {"w": A, "lr": object()}), TypeError, r"\['lr'\].*object"),
        (lambda: uniqd.count_if(A, "x > $0", 1j), TypeError, "not complex"),
        (lambda: uniqd.count(A, -(2**63) - 1), OverflowError, "exactly"),
        (lambda: uniqd.count(A, 1, axis=0), TypeError, "'axis'.*rows="),
        (lambda: uniqd.array_equal(A, A.T, equal_nans=True), TypeError, "'equal_nans'"),
        (lambda: uniqd.select(A, A > 1), TypeError, "expression.*carry=a"),
        (lambda: uniqd.find(A, lambda x: x > 1), TypeError, "expression"),
        (lambda: uniqd.count(A, 1, rows=3), ValueError, "from 0 to 2"),
        (lambda: uniqd.count(A, 1, rows=1, offsets=[0, 6]), ValueError, "not both"),
        (lambda: uniqd.count(A, 1, offsets=[0, 7]), uniqd.InvalidError, "offset"),
        (lambda: uniqd.count(A, 1, on="tpu"), ValueError, "'tpu'"),
        (lambda: uniqd.count(A, 1, on="gpu"), uniqd.UnavailableError, "needs a daemon"),
        (lambda: uniqd.count(A, 1, timeout=0), ValueError, "timeout"),
        (lambda: uniqd.count_nonzero(A, 2), np.exceptions.AxisError, "axis 2"),
        (lambda: uniqd.unique(A, axis=0, rows=1), ValueError, "no rows"),
        (lambda: uniqd.unique(A, bitwise=True, equal_nan=True), ValueError, "bitwise"),
        (lambda: uniqd.allclose(A, A.T), ValueError, "broadcast"),
        (lambda: uniqd.allclose(A, A, rtol=-1), uniqd.InvalidError, "negative"),
        (lambda: uniqd.allclose(["a"], ["b"], atol=1), TypeError, "tolerance"),
        (lambda: uniqd.compare(A, A.T), ValueError, "shapes"),
        (lambda: bool(uniqd.compare(A, A)), TypeError, r"\.equal"),
        (lambda: uniqd.array_equal(A.astype("M8[s]"), A.astype("m8[s]")), TypeError, "convert"),
        (lambda: uniqd.select(A, out=[0] * 6), TypeError, "list"),
        (lambda: uniqd.select(A * 1.0, out=[2.0**60, 1] * 3), TypeError, "list"),
        (lambda: uniqd.cancel_job(2**64 + 1), OverflowError, "too big"),
        (lambda: uniqd.select(A, out=np.zeros(6)), TypeError, "float64"),
        (lambda: uniqd.select(A, out=np.zeros((2, 3), int).T), ValueError, "contiguous"),
        (lambda: uniqd.select(b"12", out=b"34"), ValueError, "writable"),
        (lambda: uniqd.get("a"), uniqd.UnavailableError, "needs a daemon"),
    ],
)
def test_errors_name_the_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_where_the_answer_is_not_numpys():
    assert not uniqd.array_equal(np.int64([2**53 + 1]), np.float64([2**53]))
    assert not uniqd.allclose(np.int64([2**60 + 50]), np.int64([2**60]), 0, 2)
    assert uniqd.count(np.float32([0.1]), np.float64(0.1)) == 1
    assert uniqd.allclose(np.float32([0.1]), 0.1, 0, 0)
    assert not uniqd.allclose(np.float16([np.inf]), 1e6)
    assert len(uniqd.unique(np.array([[3, np.nan], [3, np.nan]]), axis=0)) == 1
    assert np.signbit(uniqd.unique(np.array([-0.0, 0.0, 0.0]))).all()
    assert uniqd.count_runs(np.uint8([4, 1, 128, 0]).view(bool)) == 2


def test_count_nonzero_with_no_axes():
    for options in {"axis": 0}, {"axis": -1, "keepdims": True}, {"keepdims": True}:
        assert repr(uniqd.count_nonzero(3, **options)) == repr(np.count_nonzero(3, **options))
    same(uniqd.count_nonzero(A, axis=()), np.count_nonzero(A, axis=()))
    assert uniqd.count_nonzero(A, dim=()) == 5  # as PyTorch


def test_parameters_may_be_an_array():
    assert uniqd.count_runs(A, same="b - a > $0", parameters=np.array([0])) == 1
    assert uniqd.count_runs(A, same="$0 < a < $1", parameters=np.array([0, 3])) == 4


def test_options():
    a = np.array([np.nan, np.nan, -0.0, 0.0, 0.5, 9])
    assert (uniqd.count(a, np.nan), uniqd.count(a, np.nan, equal_nan=True)) == (0, 2)
    assert [uniqd.count_runs(a, **o) for o in ({}, {"equal_nan": True}, {"bitwise": True})] == [
        5,
        4,
        5,
    ]
    assert uniqd.count_runs(a, same="abs(a - b) < $0", parameters=[1]) == 4
    assert uniqd.count_distinct(a, bitwise=True) == 5
    assert uniqd.count(np.uint64([2**64 - 1]), 2**64 - 1) == 1
    assert uniqd.mismatch([1, 2], [1, 2, 3]) == 2
    found = uniqd.compare([1, 5, np.nan, 30], [1, 1, 1, 20], return_index=True, limit=2)
    assert (found.count, found.nans, found.indices.tolist(), found.ran_on) == (
        3,
        1,
        [1, 2],
        "caller",
    )
    assert (found.max_abs, found.max_abs_index, found.max_rel, found.max_rel_index) == (10, 3, 4, 1)


def test_in_place_and_too_small_an_output():
    keys, carry = np.array([4, 4, 5, 5, 4]), np.arange(5.0)
    kept, carried = uniqd.unique_consecutive(keys, carry=carry, out=keys, carry_out=carry)
    assert (keys[:3].tolist(), carry[:3].tolist()) == ([4, 5, 4], [0, 2, 4])
    assert (kept.base is keys, carried.base is carry, len(kept)) == (True, True, 3)
    out = np.zeros(2, int)
    with pytest.raises(uniqd.OutputFullError) as full:
        uniqd.select(A, out=out)
    assert (full.value.needed, out.tolist()) == (5, [1, 2])


def test_outputs_that_outgrow_their_first_capacity(daemon):
    a = (np.arange(2_000_000) % 251).astype("u1")
    kept, counts = uniqd.unique_consecutive(uniqd.upload(a), return_counts=True)
    same((kept, counts), (a, np.ones(a.size, int)))
