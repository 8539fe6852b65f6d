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
        (keys.to(torch.float8_e4m3fnuz), "float8_e4m3fnuz"),
        (keys.to("meta"), "meta"),
    ):
        with pytest.raises(TypeError, match=word):
            uniqd.count_nonzero(bad)


def test_a_subclass_is_read_only_if_its_values_are_its_memory(torch_device):
    import torch
    from torch._subclasses import FakeTensorMode

    class Tagged(torch.Tensor):
        pass

    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
            raise NotImplementedError

    t = torch.tensor([0.0, 1, 1, 2], device=torch_device)
    for plain in t.as_subclass(Tagged), torch.nn.Parameter(t):
        assert uniqd.unique(plain[1:]).tolist() == [1, 2]
    wrapped = torch.Tensor._make_wrapper_subclass(Wrapper, (2,), (1,), 2, device=t.device)
    for wrapper in wrapped, FakeTensorMode().from_tensor(t)[2:]:
        for call in uniqd.count_nonzero, uniqd.upload, lambda a: uniqd.select(t, out=a):
            with pytest.raises(TypeError, match=type(wrapper).__name__):
                call(wrapper)
    with FakeTensorMode(allow_non_fake_inputs=True), pytest.raises(TypeError, match="FakeTensor"):
        uniqd.unique(t)


def test_a_dtensor_is_refused_by_name():
    torch = pytest.importorskip("torch")
    from torch.distributed.tensor import DeviceMesh, DTensor
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
    try:
        dtensor = DTensor.from_local(torch.arange(8.0), DeviceMesh("cpu", [0]))
        with pytest.raises(TypeError, match="DTensor.*full_tensor"):
            uniqd.count_nonzero(dtensor[2:])
        assert uniqd.count_nonzero(dtensor[2:].full_tensor()) == 6
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.parametrize("kept_bytes", [0, 44])
def test_a_tensor_without_its_memory_is_refused(torch_device, kept_bytes):
    import torch

    t = torch.ones(3, 4, device=torch_device)
    views = t, t[2:], t[:, 3], t[1:, 1:], t.T, torch._neg_view(t)
    t.untyped_storage().resize_(kept_bytes)  # as FSDP frees a parameter
    for view in views:
        for call in uniqd.count_nonzero, uniqd.unique, lambda a: uniqd.unique(a, dim=0):
            with pytest.raises(ValueError, match="no memory"):
                call(view)


@pytest.mark.filterwarnings("ignore")
def test_other_tensors_that_are_not_their_memory():
    torch = pytest.importorskip("torch")
    t = torch.tensor([[0.0, 1], [2, 3]])
    for bad, word in [
        (torch.nested.nested_tensor(list(t)), "nested"),
        (torch.nested.nested_tensor(list(t), layout=torch.jagged), "Nested"),
        (torch.masked.masked_tensor(t, t > 0), "Masked"),
        (t.to_sparse_csr(), "sparse"),
        (torch.quantize_per_tensor(t, 0.1, 3, torch.quint8), "quint8"),
        (torch._efficientzerotensor(4), "no memory"),
    ]:
        with pytest.raises((TypeError, ValueError), match=word):
            uniqd.count_nonzero(bad)
    for transform in torch.func.vmap, torch.func.grad, torch.func.functionalize:
        for call in (lambda x: uniqd.select(x[1:]).sum()), (lambda x: x + uniqd.count(x[1:], 1)):
            with pytest.raises(TypeError, match="torch.func"):
                transform(call)(t)
    assert uniqd.select(torch.complex(t, t).conj().imag).tolist() == [-1, -2, -3]


@pytest.mark.filterwarnings("ignore")
def test_a_trace_is_refused_and_compiling_works():
    torch = pytest.importorskip("torch")
    from torch.fx.experimental.proxy_tensor import make_fx

    def doubled(x):
        return uniqd.select(x + 1) * 2

    t = torch.tensor([-1.0, 1, 2])
    for trace in (
        lambda: torch.jit.trace(doubled, t),
        lambda: torch.jit.trace(lambda x: x * uniqd.count(x, 1), t),
        lambda: make_fx(doubled)(t),
        lambda: make_fx(lambda x: x * uniqd.count(x, 1))(t),
    ):
        with pytest.raises(RuntimeError, match="trace"):
            trace()
    compiled = torch.compile(doubled, backend="eager")
    assert (compiled(t).tolist(), compiled(t + 1).tolist()) == ([4, 6], [2, 6, 8])


@pytest.mark.filterwarnings("ignore")
def test_plain_tensors_take_the_hot_path(torch_device, monkeypatch):
    import torch

    if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        pytest.skip("this PyTorch has no DLPack exchange API")
    t = torch.tensor([[0.0, 1], [1, 2]], device=torch_device)
    assert uniqd.count(t, 1) == 2
    monkeypatch.delattr(uniqd._job.Job, "run")
    for a in t, torch.nn.Parameter(t), t[None, :, None]:
        assert (uniqd.count_nonzero(a), uniqd.find(a, 2), uniqd.allclose(a, a)) == (3, 3, True)
        assert uniqd.compare(a, a * 2).max_abs_index == 3
    assert [a.tolist() for a in uniqd.select(t > 0, carry=t)] == [[True] * 3, [1, 1, 2]]
    for function in uniqd.unique, uniqd.unique_consecutive:
        results = function(t, return_inverse=True, return_counts=True)
        assert [a.tolist() for a in results] == [[0, 1, 2], [[0, 1], [1, 2]], [1, 2, 1]]
        assert [a.untyped_storage().nbytes() for a in results] == [12, 32, 24]


@pytest.mark.gpu
def test_a_deleted_tensor_makes_room_for_a_larger_one(gpu_library):
    torch = gpu_library("torch")
    torch.cuda.empty_cache()
    size = int(torch.cuda.mem_get_info()[0] * 0.6)
    try:
        t = torch.ones(size, dtype=torch.uint8, device="cuda")
        assert uniqd.count(t[: 1 << 20], 1, on="gpu") == 1 << 20
        del t
        assert len(torch.empty(size + (64 << 20), dtype=torch.uint8, device="cuda")) > size
    finally:
        torch.cuda.empty_cache()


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
    assert uniqd.ran_on() == "stream"
