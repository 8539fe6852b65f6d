"""Jobs in the caller's CUDA stream. Those for CuPy also run on a simulation of it."""

import concurrent.futures
import ctypes
import os
import subprocess
import sys

import numpy as np
import pytest
from samples import KINDS, SEED

import uniqd

FIELDS = ["count", "index", "max_abs", "max_abs_index", "max_rel", "max_rel_index", "nans", "equal"]
FIELDS += ["finite", "max_ulps"]


class Torch:
    def __init__(self, torch):
        self.torch, self.make, self.take = torch, *KINDS["torch-cuda"][:2]

    def side_stream(self):
        return self.torch.cuda.stream(self.torch.cuda.Stream())

    def keep_busy(self):
        self.torch.cuda._sleep(20_000_000)

    def capture(self, function):
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph):
            results = function()
        return results, graph.replay

    def bytes_allocated_by(self, function):
        before = self.torch.cuda.memory_stats()["allocated_bytes.all.allocated"]
        function()
        return self.torch.cuda.memory_stats()["allocated_bytes.all.allocated"] - before


class Cupy:
    def __init__(self, cupy):
        self.cupy, self.make, self.take = cupy, *KINDS["cupy"][:2]

    def side_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def keep_busy(self):
        if hasattr(self.cupy, "RawKernel"):  # the simulation is always as late as it can be
            source = """extern "C" __global__ void spin() {
                for (long long start = clock64(); clock64() - start < 20000000;) {}
            }"""
            self.cupy.RawKernel(source, "spin")((1,), (1,), ())

    def capture(self, function):
        self.cupy.cuda.get_current_stream().synchronize()
        with self.side_stream() as stream:
            stream.begin_capture()
            try:
                results = function()
            finally:
                graph = stream.end_capture()
        return results, graph.launch

    def bytes_allocated_by(self, function):
        if hasattr(self.cupy, "allocated_bytes"):  # the simulation
            before = self.cupy.allocated_bytes
            function()
            return self.cupy.allocated_bytes - before
        pool = self.cupy.cuda.MemoryPool()
        with self.cupy.cuda.using_allocator(pool.malloc):
            function()
        assert pool.used_bytes() == 0
        return pool.total_bytes()


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.gpu) for name in ("torch", "cupy")])
def gpu(request, gpu_library):
    return {"torch": Torch, "cupy": Cupy}[request.param](gpu_library(request.param))


def sample(seed, length=6000):
    """Two arrays of 20 rows that differ here and there, and offsets for them."""
    rng = np.random.default_rng([SEED, seed])
    a = np.repeat(rng.integers(0, 9, length // 2), 2).astype("f4").reshape(20, -1)
    b = a + (rng.random(a.shape) < 0.01 * (seed % 2)).astype("f4")
    return a, b, np.sort([0, *rng.integers(length, size=5), length])


# Each takes a sample's arrays, and options. Listings take `size` too.
REDUCTIONS = {
    "count": lambda a, b, edges, **o: uniqd.count(a, 3, **o),
    "count_if": lambda a, b, edges, **o: uniqd.count_if(a, "x * x > $0", 9, **o),
    "by axis": lambda a, b, edges, **o: uniqd.count_nonzero(a, 1, **o),
    "by offsets": lambda a, b, edges, **o: uniqd.count(a, 3, offsets=edges, **o),
    "find": lambda a, b, edges, **o: uniqd.find(b, 9, **o),
    "array_equal": lambda a, b, edges, **o: uniqd.array_equal(a, b, **o),
    "allclose": lambda a, b, edges, **o: uniqd.allclose(a, b, **o),
    "with a scalar": lambda a, b, edges, **o: uniqd.mismatch(a, 0.0, atol=7, **o),
    "compare": lambda a, b, edges, **o: uniqd.compare(a, b, **o),
    "count_runs": lambda a, b, edges, **o: uniqd.count_runs(b, **o),
    "adjacent_find": lambda a, b, edges, **o: uniqd.adjacent_find(b, **o),
    "count in": lambda a, b, edges, **o: uniqd.count(a, isin=b[0, :3], **o),
    "find not in": lambda a, b, edges, **o: uniqd.find(b, notin=range(8), **o),
    "isin": lambda a, b, edges, **o: uniqd.isin(a, b[0, :3], **o),
    "isin a list": lambda a, b, edges, **o: uniqd.isin(a, [1, 4.5, 7], invert=True, **o),
    "count_distinct": lambda a, b, edges, **o: uniqd.count_distinct(b, **o),
}
LISTINGS = {
    "select": lambda a, b, edges, **o: uniqd.select(a, 3, carry=b, return_index=True, **o),
    "select none": lambda a, b, edges, **o: uniqd.select(a, 77, **o),
    "runs": lambda a, b, edges, **o: uniqd.unique_consecutive(b, True, True, **o),
    "long runs": lambda a, b, edges, **o: uniqd.unique_consecutive(a, True, min_length=4, **o),
    "unique": lambda a, b, edges, **o: uniqd.unique(b, True, True, True, **o),
    "select in": lambda a, b, edges, **o: uniqd.select(a, isin=b[0, :3], return_index=True, **o),
    "unsorted": lambda a, b, edges, **o: uniqd.unique(b, True, True, True, sorted=False, **o),
    "frequent": lambda a, b, edges, **o: uniqd.unique(b, True, True, True, min_count=99, **o),
    "unique rows": lambda a, b, edges, **o: uniqd.unique(a, offsets=edges, **o),
}


def run_all(arrays, **options):
    size = {"size": 700} if "wait" in options else {}
    results = {name: call(*arrays, **options) for name, call in REDUCTIONS.items()}
    return results | {name: call(*arrays, **options, **size) for name, call in LISTINGS.items()}


def as_lists(result, take=lambda a: a, none=None):
    if isinstance(result, uniqd.Comparison):
        result = tuple(getattr(result, field) for field in FIELDS)
    if isinstance(result, tuple):
        return [as_lists(each, take, none) for each in result]
    if result is None or isinstance(result, int | float):
        return none if result is None else result
    return take(result).tolist()


def check(gpu, results, host, *, wait=True):
    expected = run_all(host) if wait else run_all(host, wait=True)
    none = None if wait else host[0].size
    wrong = [
        n for n in results if as_lists(results[n], gpu.take) != as_lists(expected[n], none=none)
    ]
    assert wrong == []


@pytest.mark.parametrize("has_daemon", [True, False])
def test_every_operation(gpu, has_daemon):
    if not has_daemon:
        uniqd.connect("embedded")
    for seed in 0, 1:
        host = sample(seed)
        arrays = [gpu.make(each) for each in host]
        results = run_all(arrays)
        assert uniqd.ran_on() == results["compare"].ran_on == "stream"
        check(gpu, results, host)
        results = run_all(arrays, wait=False)
        assert gpu.take(results["count"]).shape == gpu.take(results["compare"].max_abs).shape == ()
        check(gpu, results, host, wait=False)


def test_a_large_listing(gpu):
    host = np.arange(3 << 20) // 100_000
    values, counts = uniqd.unique_consecutive(gpu.make(host), return_counts=True)
    assert (gpu.take(values).tolist(), gpu.take(counts).sum()) == (list(range(32)), host.size)


def test_host_arrays_may_join_a_job_that_waits(gpu):
    host, _, edges = sample(0)
    a = gpu.make(host)
    assert (uniqd.array_equal(host, a), uniqd.ran_on()) == (True, "stream")
    assert as_lists(uniqd.count(a, 3, offsets=edges), gpu.take) == as_lists(
        uniqd.count(host, 3, offsets=edges)
    )


def test_what_would_wait_is_refused(gpu):
    host = np.float32([1, 2, 3])
    a = gpu.make(host)
    for call, words in [
        (lambda **o: uniqd.allclose(a, host, **o), "other is in host memory"),
        (lambda **o: uniqd.count(a, 1, offsets=[0, 3], **o), "offsets is in host memory"),
        (lambda **o: uniqd.array_equal(a, a[:2], **o), "one shape"),
        (lambda **o: uniqd.mismatch(a, a[:2], **o), "one length"),
        (lambda **o: uniqd.count(a, a[0], **o), "number in CUDA memory"),
        (lambda **o: uniqd.count(a, 1, on="caller", **o), "not caller"),
        (lambda **o: uniqd.count(a, 1, timeout=1, **o), "timeout"),
        (lambda **o: uniqd.select(a, out=a, size=3, **o), "in place"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            call(wait=False)
    bad = uniqd.select(a, offsets=gpu.make(np.int64([0, 4])), size=2, wait=False)
    assert as_lists(bad, gpu.take) == [[0, 0], [0, 0], -1]
    assert as_lists(uniqd.count(a[:0], 1, wait=False), gpu.take) == 0


def on_a_busy_side_stream(gpu, seed):
    host = sample(seed)
    with gpu.side_stream():
        sources = [gpu.make(each) for each in host]
        for wait in True, False:
            arrays = [gpu.make(np.zeros_like(each)) for each in host]
            gpu.keep_busy()
            for array, source in zip(arrays, sources, strict=True):
                array[...] = source
            check(gpu, run_all(arrays, **({} if wait else {"wait": False})), host, wait=wait)


def test_a_job_comes_after_the_work_in_its_stream(gpu):
    on_a_busy_side_stream(gpu, 1)


def test_many_threads(gpu):
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda seed: on_a_busy_side_stream(gpu, seed), range(12)))


def test_a_graph_replays_with_changed_inputs(gpu):
    arrays = [gpu.make(each) for each in sample(0)]
    run_all(arrays, wait=False)
    results, replay = gpu.capture(lambda: run_all(arrays, wait=False))
    for seed in 1, 2, 3:
        host = sample(seed)
        for array, values in zip(arrays, host, strict=True):
            array[...] = gpu.make(values)
        replay()
        check(gpu, results, host, wait=False)


def test_isin_does_not_wait_unless_it_must(gpu):
    a, b = gpu.make(np.int64([1, 2, 3, 4])), gpu.make(np.int64([2, 3]))

    def masks():
        return uniqd.isin(a, b), uniqd.isin(a[::2], b), uniqd.isin(a, {1, 4}), uniqd.isin(2, b)

    masks()
    results, replay = gpu.capture(masks)
    b[...] = 1
    replay()
    assert as_lists(results, gpu.take) == [[1, 0, 0, 0], [1, 0], [1, 0, 0, 1], False]
    assert as_lists(uniqd.isin(a, range(3, 99)), gpu.take) == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="set is in host memory"):
        uniqd.isin(a, range(3, 99), wait=False)


def test_a_call_that_waits_leaves_a_capture_valid(gpu):
    a = gpu.make(np.float32([1, 1, 2]))

    def captured():
        for call in uniqd.count_nonzero, uniqd.select, uniqd.unique:
            with pytest.raises(uniqd.InvalidError, match="captur"):
                call(a)
        return uniqd.count(a, 1, wait=False)

    count, replay = gpu.capture(captured)
    replay()
    assert gpu.take(count) == 2


@pytest.mark.gpu
def test_a_graph_writes_nothing_that_went_back_to_cupys_pool(gpu_library):
    gpu = Cupy(gpu_library("cupy"))
    a = gpu.make(np.float32([[1, 1], [2, 0]]))
    calls = [
        lambda: uniqd.count_nonzero(a, 0, wait=False),
        lambda: uniqd.count(a[:, :0], 1, rows=1, wait=False),
        lambda: uniqd.array_equal(a, 1, rows=1, wait=False),
    ]

    def captured():
        with pytest.raises(ValueError, match="along an axis"):
            uniqd.unique(a, axis=0, size=2, wait=False)
        return [call() for call in calls], [gpu.cupy.ndarray(3, "i8") for _ in range(8)]

    expected = [as_lists(call(), gpu.take) for call in calls]
    (results, later), replay = gpu.capture(captured)
    for each in later:
        each[...] = 7
    replay()
    assert [as_lists(each, gpu.take) for each in results] == expected == [[2, 1], [0, 0], [1, 0]]
    assert [as_lists(each, gpu.take) for each in later] == [[7] * 3] * 8


def test_scratch_comes_from_the_library(gpu):
    host = np.random.default_rng(SEED).integers(1 << 60, size=200_000)
    a = gpu.make(host)

    def count():
        assert gpu.take(uniqd.count_distinct(a, wait=False)) == len(np.unique(host))

    assert gpu.bytes_allocated_by(count) >= host.nbytes


def test_the_context_is_left_alone(gpu):
    driver, a = ctypes.CDLL("libcuda.so.1"), gpu.make(np.float32([1, 1, 2]))

    def current():
        context = ctypes.c_void_p()
        assert not driver.cuCtxGetCurrent(ctypes.byref(context))
        return context.value

    before = current()
    assert (uniqd.count(a, 1), gpu.take(uniqd.unique(a)).tolist(), current()) == (2, [1, 2], before)


@pytest.mark.gpu
def test_the_daemon_still_takes_tensors(gpu_library):
    torch = gpu_library("torch")
    t = torch.tensor([4, 4, 5], device="cuda")
    assert (uniqd.unique_consecutive(t, on="gpu").tolist(), uniqd.ran_on()) == ([4, 5], "gpu")
    assert uniqd.array_equal(t, uniqd.upload(t))
    assert uniqd.ran_on() in ("gpu", "cpu")  # the latter while other programs are busy on the card
    values = uniqd.select(t)
    values.record_stream(torch.cuda.Stream())
    assert values.untyped_storage().nbytes() == 24


@pytest.mark.gpu
@pytest.mark.parametrize("run", [2, 64])
def test_a_large_result_holds_no_stale_bytes_and_at_most_thrice_its_own(gpu_library, run):
    torch = gpu_library("torch")
    t = torch.arange(1 << 23, device="cuda") // run
    freed = [torch.full_like(t, -1) for _ in range(2)]
    del freed
    wanted = torch.unique_consecutive(t, return_counts=True)
    for got, want in zip(uniqd.unique_consecutive(t, return_counts=True), wanted, strict=True):
        whole = got.new_empty(0).set_(got.untyped_storage())
        assert torch.equal(got, want)
        assert len(whole) <= 3 * len(got)
        assert not whole[len(got) :].any()


OTHER_ALLOCATORS = """
import os, numpy as np, pytest, torch, uniqd, warnings
from test_stream import *

warnings.filterwarnings("error", "a job on CUDA memory")
gpu = Torch(torch)
on_a_busy_side_stream(gpu, 1)
test_a_large_listing(gpu)
test_a_graph_replays_with_changed_inputs(gpu)
t = torch.ones(3, device="cuda")
if not os.fork():
    with pytest.raises(uniqd.Error, match="fork"):
        uniqd.count(t, 1, on="stream")
    os._exit(uniqd.count(np.ones(3), 1, on="cpu"))
assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
"""


@pytest.mark.gpu
def test_torchs_other_allocators_and_a_fork(gpu_library):
    gpu_library("torch")
    paths = os.pathsep.join([os.path.dirname(__file__), *sys.path])
    children = {
        setting: subprocess.Popen(
            [sys.executable, "-Bc", OTHER_ALLOCATORS],
            env=os.environ | {"PYTORCH_CUDA_ALLOC_CONF": setting, "PYTHONPATH": paths},
        )
        for setting in ("expandable_segments:True", "backend:cudaMallocAsync")
    }
    assert [setting for setting, child in children.items() if child.wait()] == []


@pytest.mark.parametrize("width", [2, 300])
def test_columns_and_wide_slices_without_waiting(gpu, width):
    a = np.random.default_rng(SEED).integers(2, size=(width, 6))[:, [0, 1, 2, 1, 3, 4, 5, 0]].copy()
    got = uniqd.unique(gpu.make(a), True, True, True, axis=1, size=7, wait=False)
    expected = uniqd.unique(a, True, True, True, axis=1, size=7)
    assert as_lists(got, gpu.take) == as_lists(expected)


def test_many_arrays_in_a_graph(gpu):
    def model(seed):
        a, b, edges = sample(seed)
        return {"a": a, "b": {"turned": b.T, "edges": edges, "none": a[:0]}}

    def on_gpu(tree):
        return {k: on_gpu(v) if isinstance(v, dict) else gpu.make(v) for k, v in tree.items()}

    def step(a, b, **options):
        counts = uniqd.count_if(a, "x > 3", **options)
        return counts, uniqd.allclose(a, b, **options), uniqd.compare(a, b, **options)

    a, b = on_gpu(model(1)), on_gpu(model(3))
    counts, is_close, expected = step(model(1), model(3))
    assert step(a, b) == (counts, is_close, expected)
    assert uniqd.ran_on() == "stream"
    (vector, truth, found), replay = gpu.capture(lambda: step(a, b, wait=False))
    replay()
    assert (gpu.take(vector).tolist(), gpu.take(truth)) == (list(counts.values()), is_close)
    for got, wanted in (found.total, expected.total), (found["a"], expected["a"]):
        assert as_lists(got, gpu.take) == as_lists(wanted)
        for name in "mean_abs", "rmse", "rel_l2", "cosine":
            assert gpu.take(getattr(got, name)) == pytest.approx(getattr(wanted, name))
    assert found.ranked() == expected.ranked()
    assert len(str(found).splitlines()) == 6
    uniqd.testing.assert_close(a, model(1))


def test_host_arrays_load_no_gpu_library():
    program = """
import sys, numpy, uniqd
assert uniqd.count([1, 1], 1) == 2 and uniqd.unique([2, 1], size=1)[1] == 2
assert not {"torch", "cupy", "jax"} & sys.modules.keys()
maps = open("/proc/self/maps").read()
assert not [name for name in ("libcuda", "libuniqd-cuda", "libnvrtc") if name in maps]
sys.modules["torch"] = type(sys)("torch")  # as while another thread imports it
assert uniqd.count(numpy.ones(2), 1) == 2
"""
    subprocess.run([sys.executable, "-Bc", program], check=True)
