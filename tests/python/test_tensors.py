"""Seeded properties against PyTorch and CuPy themselves, and what is special about their arrays."""

import numpy as np
import pytest
from samples import KINDS, arrays, same

import uniqd


def same_tensors(torch, got, expected):
    torch.testing.assert_close(got, expected, rtol=0, atol=0)


def test_against_torch(torch_device):
    import torch

    kind = KINDS[f"torch-{torch_device}"]._replace(types=["u1", "i4", "i8", "f2", "f4"])
    for rng, a in arrays(kind, 40, least_rank=1, nans=False):
        t = kind.make(a)
        t = t.bfloat16() if a.dtype == "f2" else t
        dim = int(rng.integers(a.ndim)) if a.size and rng.integers(2) else None
        flags = {"return_inverse": True, "return_counts": True, "dim": dim}
        # PyTorch sorts no bfloat16 on some devices, and float32 holds each exactly.
        wide = t.float() if t.dtype == torch.bfloat16 else t
        for name in "unique", "unique_consecutive":
            kept, *rest = getattr(torch, name)(wide, **flags)
            same_tensors(torch, getattr(uniqd, name)(t, **flags), (kept.to(t.dtype), *rest))
        counts = torch.as_tensor(uniqd.count_nonzero(t, dim=dim), device=torch_device)
        same_tensors(torch, counts, torch.count_nonzero(t, dim=dim))
        assert uniqd.array_equal(t, t.flip(0)) == torch.equal(t, t.flip(0))
        if t.is_floating_point():
            assert uniqd.allclose(t, t[:1], 0.5, 4) == torch.allclose(t, t[:1], 0.5, 4)


def test_special_tensors(torch_device, daemon):
    import torch

    t = torch.tensor([0.1, 0.1, 2], dtype=torch.bfloat16, device=torch_device, requires_grad=True)
    assert uniqd.count(t, 0.1) == 2
    assert uniqd.allclose(t[:2], 0.1, 0, 0)
    assert uniqd.count(torch._neg_view(t.detach()), -2) == 1
    uniqd.put("weights", {"w": t})
    uniqd.testing.assert_close(t, uniqd.get("weights:w"))
    with pytest.raises(AssertionError, match=r"at \(2,\): 4.0, expected 2.0"):
        uniqd.testing.assert_close(t * 2, uniqd.get("weights:w"))
    keys = torch.tensor([4, 4, 5], device=torch_device)
    assert uniqd.unique_consecutive(keys, out=keys).data_ptr() == keys.data_ptr()
    assert keys[:2].tolist() == [4, 5]
    for bad, word in (
        (keys.to_sparse(), "sparse"),
        (keys.cfloat(), "complex"),
        (keys.to("meta"), "meta"),
    ):
        with pytest.raises(TypeError, match=word):
            uniqd.count_nonzero(bad)


@pytest.mark.gpu
def test_against_cupy(gpu_library):
    cupy = gpu_library("cupy")
    for _, a in arrays(KINDS["cupy"]._replace(types=["f4"]), 12, least_rank=1, nans=False):
        if a.size:
            x = cupy.asarray(a)
            got, expected = (each.unique(x, return_counts=True) for each in (uniqd, cupy))
            same(KINDS["cupy"].fetch(got), KINDS["cupy"].fetch(expected))
            assert uniqd.count_nonzero(x) == int(cupy.count_nonzero(x))
            assert uniqd.array_equal(x, x[::-1]) == bool(cupy.array_equal(x, x[::-1]))


@pytest.mark.gpu
@pytest.mark.parametrize("call", [uniqd.count, lambda *a: uniqd.submit(uniqd.count, *a).result()])
def test_it_waits_for_torchs_stream(gpu_library, call):
    torch = gpu_library("torch")
    t = torch.zeros(1 << 20, dtype=torch.int32, device="cuda")
    assert call(t.fill_(1), 1) == t.numel()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        assert call(t.fill_(7), 7) == t.numel()


@pytest.mark.gpu
def test_it_waits_for_cupys_stream(gpu_library):
    cupy = gpu_library("cupy")
    source = """extern "C" __global__ void late(int *x, int value) {
        for (long long start = clock64(); clock64() - start < 200000000;) {}
        x[threadIdx.x] = value;
    }"""
    x = cupy.zeros(256, "i4")
    assert uniqd.count(x, 0) == 256
    with cupy.cuda.Stream(non_blocking=True):
        cupy.RawKernel(source, "late")((1,), (256,), (x, np.int32(7)))
        assert uniqd.count(x, 7) == 256
    assert uniqd.ran_on() == "gpu"
