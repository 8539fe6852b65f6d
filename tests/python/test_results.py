"""A result holds only memory that was written for it, and has a type that means its values."""

import subprocess
import sys

import numpy as np
import pytest

import uniqd


def held_bytes(result):
    if hasattr(result, "untyped_storage"):
        return result.untyped_storage().nbytes()
    while result.base is not None:
        result = result.base
    return result.nbytes


@pytest.mark.parametrize("length", [0, 600, 100_000])
def test_no_result_holds_more_than_its_elements(kind, length):
    a = np.repeat(np.arange(10), length // 10)
    x, pairs = kind.make(a), kind.make(a.reshape(-1, 2))
    for result in [
        *uniqd.unique(x, True, True, True),
        *uniqd.unique(pairs, True, True, True, axis=0),
        *uniqd.unique_consecutive(x, True, True, return_index=True, carry=x),
        *uniqd.select(x, 3, return_index=True),
        *uniqd.select(pairs, 3, rows=1),
        uniqd.select(x, 11),
        uniqd.select(x),
        uniqd.compare(x, 3, return_index=True).indices,
        uniqd.compare(x, 3, return_index=True, limit=5).indices,
    ]:
        assert held_bytes(result) == result.nbytes


@pytest.mark.parametrize("order", "<>")
def test_the_padding_of_records_holds_nothing_stale(order):
    a = np.zeros((4, 4), np.dtype([("tag", "u1"), ("id", f"{order}i8")], align=True))
    a["id"] = np.arange(16).reshape(4, 4)
    for call in uniqd.unique, lambda a: uniqd.unique(a, axis=1), lambda a: uniqd.upload(a).numpy():
        freed = [np.full(a.nbytes, 255, "u1") for _ in range(8)]
        del freed
        assert 255 not in call(a.T).view("V16").tobytes()


def test_bfloat16_comes_back_as_numbers(daemon):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    a = np.array([1.5, -2, 1.5], bfloat16)
    records = np.array([(1.5, [1, 2])], [("one", bfloat16), ("two", bfloat16, 2)])
    uniqd.put("halves", {"a": a, "records": records})
    assert uniqd.bfloat16 == bfloat16
    for got in uniqd.get("halves:a").numpy(), uniqd.share(a), uniqd.select(uniqd.get("halves:a")):
        assert got.astype("f4").tolist() == [1.5, -2, 1.5]
    assert uniqd.get("halves:records").numpy()["two"].astype("f4").tolist() == [[1, 2]]


def test_a_bfloat16_tensor_comes_back_as_numbers(torch_device):
    import torch

    pytest.importorskip("ml_dtypes")
    t = torch.tensor([1.5], dtype=torch.bfloat16, device=torch_device)
    assert uniqd.upload(t).numpy().astype("f4").tolist() == uniqd.share(t).tolist() == [1.5]


def test_without_ml_dtypes_bfloat16_casts_to_no_number():
    program = """
import sys
sys.modules["ml_dtypes"] = None
import numpy as np, pytest, uniqd
a = uniqd.upload(np.uint16([0x3FC0]).view(uniqd.bfloat16))
assert uniqd.count(a, 1.5) == 1
with pytest.raises(TypeError, match="needs ml_dtypes"):
    a.numpy().astype("f4")
"""
    subprocess.run([sys.executable, "-Bc", program], check=True)


def test_comparisons_are_equal_wherever_they_ran(daemon):
    assert uniqd.compare([1, 2], [1, 3], on="cpu") == uniqd.compare([1, 2], [1, 3], on="caller")
