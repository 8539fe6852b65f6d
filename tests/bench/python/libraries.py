"""NumPy, pandas, PyTorch and CuPy as peers, each with the fastest spelling known for each call."""

from __future__ import annotations

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

from job import ERRORS, Answer, Array, Arrays, Call, Implementation, Job

# Up to here, a call for each row is faster than one sort of them all.
FEW_ROWS = 16

# Their records are the rows or the columns of a matrix.
SLICE_CALLS = ("FACTORIZE_ROWS", "FACTORIZE_COLUMNS")

# More than this in a library's cache of GPU memory could starve the other implementations.
MOST_CACHED_BYTES = 12 << 30


class NumPy(Implementation):
    """The other libraries share its calls, and replace the steps that they spell otherwise."""

    module = "numpy"

    def __init__(self, ordinal: int = -1) -> None:
        self.xp: Any = importlib.import_module(self.module)
        self.version = str(self.xp.__version__)

    @classmethod
    def has(cls, job: Job) -> bool:
        has_type = job.input.type != "bf16" or cls.module == "torch"
        has_width = job.input.width == 1 or job.call in ("EQUAL", *SLICE_CALLS)
        return super().has(job) and has_type and has_width

    def take(self, job: Job, role: str, numbers: Array) -> Array:
        return self.adopt(job, role, numbers)[:: job.arrays[role].step]

    # Steps

    def adopt(self, job: Job, role: str, numbers: Array) -> Array:
        return numbers

    def how_many(self, mask: Array) -> int:
        return int(self.xp.count_nonzero(mask))

    def argmax(self, a: Array) -> int:
        return int(a.argmax())

    def first(self, mask: Array, otherwise: int) -> Answer:
        index = self.argmax(mask)
        return Answer(index if index or mask[0] else otherwise)

    def places(self, mask: Array) -> Array:
        return self.xp.flatnonzero(mask)

    def kept(self, a: Array, mask: Array) -> Array:
        return a.compress(mask)

    def real(self, a: Array) -> Array:
        return a if a.dtype.kind == "f" and a.itemsize >= 4 else a.astype("f4")

    def numbers(self, values: list[int]) -> Array:
        return self.xp.asarray(values, dtype=self.xp.int64)

    def sorted_rows(self, rows: Array) -> Array:
        return self.xp.sort(rows, axis=1)

    def starts(self, a: Array) -> Array:
        """A mask of the first of each run along the last axis."""
        mask = self.xp.empty_like(a, dtype=bool)
        mask[..., 0] = True
        self.xp.not_equal(a[..., 1:], a[..., :-1], out=mask[..., 1:])
        return mask

    def lengths(self, starts: Array, end: int) -> Array:
        return self.xp.diff(starts, append=self.numbers([end]))

    def offsets(self, lengths: Array) -> Array:
        return self.xp.concatenate([self.numbers([0]), lengths.cumsum(0)])

    @staticmethod
    def compacted(output: Array, **others: Array) -> Answer:
        return Answer(len(output), {"output": output, **others})

    @staticmethod
    def masked(mask: Array) -> Answer:
        """No library counts the true ones, so the number is the mask's length."""
        return Answer(len(mask), {"mask": mask})

    @staticmethod
    def multiples(job: Job, x: Array) -> Array:
        return (x % job.divisor == 0) & (x > job.above)

    # Calls on each element

    def copy(self, job: Job, x: Array) -> Answer:
        return self.compacted(x.copy())

    def count(self, job: Job, x: Array) -> Answer:
        return Answer(self.how_many(x if job.input.type == "bool" else x == job.value))

    count_strided = count

    def count_nonzero(self, job: Job, x: Array) -> Answer:
        return Answer(self.how_many(x))

    def count_if(self, job: Job, x: Array) -> Answer:
        return Answer(self.how_many(x > job.value))

    def count_multiples(self, job: Job, x: Array) -> Answer:
        return Answer(self.how_many(self.multiples(job, x)))

    def count_rows(self, job: Job, x: Array) -> Answer:
        hits = x.reshape(-1, job.row_length) == job.value
        few = len(hits) <= FEW_ROWS
        counts = self.numbers([self.how_many(row) for row in hits]) if few else hits.sum(1)
        return Answer(int(counts.sum()), {"row_counts": counts})

    def find(self, job: Job, x: Array) -> Answer:
        return self.first(x == job.value, len(x))

    def select(self, job: Job, x: Array) -> Answer:
        return self.compacted(self.kept(x, x > job.value))

    def select_multiples(self, job: Job, x: Array) -> Answer:
        return self.compacted(self.kept(x, self.multiples(job, x)))

    # Calls on two arrays

    def equal(self, job: Job, a: Array, b: Array) -> Answer:
        return Answer(int(bool((a == b).all())))

    def equal_wider(self, job: Job, a: Array, b: Array) -> Answer:
        return NumPy.equal(self, job, a, b)

    def allclose(self, job: Job, a: Array, b: Array) -> Answer:
        return Answer(int(bool(self.xp.allclose(a, b, rtol=job.rtol, atol=job.atol))))

    def mismatch(self, job: Job, a: Array, b: Array) -> Answer:
        return self.first(a != b, len(a))

    def differences(self, a: Array, b: Array, differs: Array) -> Answer:
        n, count = len(a), self.how_many(differs)
        if not count:
            return Answer(0, errors={"index": n, "max_abs_index": n, "max_rel_index": n})
        places = self.places(differs) if count < n else range(n)
        if count < n:
            a, b = a[places], b[places]
        reference = self.real(b)
        error = abs(self.real(a) - reference)
        found: dict[str, float] = {"index": int(places[0])}
        for name, errors in (("max_abs", error), ("max_rel", error / abs(reference))):
            at = self.argmax(errors)
            found |= {name: float(errors[at]), f"{name}_index": int(places[at])}
        return Answer(count, errors=found)

    def diff(self, job: Job, a: Array, b: Array) -> Answer:
        return self.differences(a, b, a != b)

    def diff_far(self, job: Job, a: Array, b: Array) -> Answer:
        return self.differences(a, b, abs(a - b) > job.atol + job.rtol * abs(b))

    def isin(self, job: Job, x: Array, keys: Array) -> Answer:
        return self.masked(self.xp.isin(x, keys))

    # Calls on neighbours

    def adjacent_find(self, job: Job, x: Array) -> Answer:
        return self.first(x[1:] == x[:-1], len(x))

    def unique_count(self, job: Job, x: Array) -> Answer:
        return Answer(self.how_many(x[1:] != x[:-1]) + 1)

    def unique_copy(self, job: Job, x: Array) -> Answer:
        return self.compacted(self.kept(x, self.starts(x)))

    def unique_in_place(self, job: Job, x: Array) -> Answer:
        """It is let off the copy back."""
        return self.unique_copy(job, x)

    def unique_tens(self, job: Job, x: Array) -> Answer:
        return self.compacted(self.kept(x, self.starts(x // 10)))

    def first_indices(self, job: Job, x: Array) -> Answer:
        starts = self.places(self.starts(x))
        return self.compacted(x[starts], indices=starts)

    def by_key(self, job: Job, x: Array, carry: Array) -> Answer:
        starts = self.places(self.starts(x))
        return self.compacted(x[starts], carried=carry[starts])

    def run_lengths(self, job: Job, x: Array) -> Answer:
        starts = self.places(self.starts(x))
        return self.compacted(x[starts], counts=self.lengths(starts, len(x)))

    def long_runs(self, job: Job, x: Array) -> Answer:
        runs = self.run_lengths(job, x).outputs
        long = self.places(runs["counts"] >= job.min_length)
        return self.compacted(runs["output"][long], counts=runs["counts"][long])

    def unique_inverse(self, job: Job, x: Array) -> Answer:
        starts = self.starts(x)
        return self.compacted(self.kept(x, starts), inverse=starts.cumsum(0) - 1)

    # Distinct

    def bincount(self, job: Job, x: Array) -> Answer:
        counts = self.xp.bincount(x)
        return Answer(len(counts), {"counts": counts})

    def distinct_count(self, job: Job, x: Array) -> Answer:
        return Answer(len(self.xp.unique(x)))

    def distinct(self, job: Job, x: Array) -> Answer:
        values, counts = self.xp.unique(x, return_counts=True)
        return self.compacted(values, counts=counts)

    def distinct_inverse(self, job: Job, x: Array) -> Answer:
        values, inverse, counts = self.xp.unique(x, return_inverse=True, return_counts=True)
        return self.compacted(values, counts=counts, inverse=inverse)

    def factorize(self, job: Job, x: Array) -> Answer:
        values, inverse = self.xp.unique(x, return_inverse=True)
        return self.compacted(values, inverse=inverse)

    # Compaction by rows

    def row_by_row(self, call: Callable[[Job, Array], Answer], job: Job, rows: Array) -> Answer:
        answers = [call(job, row) for row in rows]
        outputs = {
            role: self.xp.concatenate([each.outputs[role] for each in answers])
            for role in answers[0].outputs
        }
        offsets = self.offsets(self.numbers([each.number for each in answers]))
        return self.compacted(**outputs, output_offsets=offsets)

    def runs_in_rows(self, rows: Array) -> tuple[Array, Arrays]:
        """Where each run starts in the flattened rows, and unique's outputs."""
        mask = self.starts(rows)
        starts = self.places(mask.reshape(-1))
        offsets = self.offsets(mask.sum(1))
        return starts, {"output": rows.reshape(-1)[starts], "output_offsets": offsets}

    def unique_rows(self, job: Job, x: Array) -> Answer:
        rows = x.reshape(-1, job.row_length)
        if len(rows) <= FEW_ROWS:
            return self.row_by_row(self.unique_copy, job, rows)
        return self.compacted(**self.runs_in_rows(rows)[1])

    def distinct_rows(self, job: Job, x: Array) -> Answer:
        rows = x.reshape(-1, job.row_length)
        if len(rows) <= FEW_ROWS:
            return self.row_by_row(self.distinct, job, rows)
        starts, outputs = self.runs_in_rows(self.sorted_rows(rows))
        return self.compacted(**outputs, counts=self.lengths(starts, len(x)))


class Pandas(NumPy):
    """Its hash tables. For the other calls it would hand the work to NumPy."""

    def __init__(self, ordinal: int) -> None:
        super().__init__()
        self.pd: Any = importlib.import_module("pandas")
        self.version = self.pd.__version__

    @classmethod
    def has(cls, job: Job) -> bool:
        return super().has(job) and is_distinct_of_long_rows(job)

    def distinct_count(self, job: Job, x: Array) -> Answer:
        return Answer(len(self.pd.unique(x)))

    def distinct(self, job: Job, x: Array) -> Answer:
        counts = self.pd.Series(x, copy=False).value_counts(sort=False).sort_index()
        return self.compacted(counts.index.to_numpy(), counts=counts.to_numpy())

    def distinct_inverse(self, job: Job, x: Array) -> Answer:
        inverse, values = self.pd.factorize(x, sort=True)
        return self.compacted(values, counts=self.xp.bincount(inverse), inverse=inverse)


class OnGpu(NumPy):
    is_pinned = False

    def pin(self, memory: Array) -> None:
        """Copies are several times slower without this, but none is timed."""
        if not OnGpu.is_pinned:
            self.register(memory.ctypes.data, memory.nbytes)
        OnGpu.is_pinned = True

    def register(self, address: int, size: int) -> None:
        raise NotImplementedError

    def small_kernel(self) -> Callable[[], object]:
        """What launches one, in the fastest way that the library has."""
        raise NotImplementedError

    def stream_wait(self) -> Callable[[], object]:
        raise NotImplementedError

    def capture(self, call: Call) -> tuple[Callable[[], object], Answer]:
        """What replays the call as a graph, and where each replay leaves its answer."""
        raise NotImplementedError

    def kept(self, a: Array, mask: Array) -> Array:
        return a[mask]

    def differences(self, a: Array, b: Array, differs: Array) -> Answer:
        """With fewer waits for the GPU."""
        places = self.places(differs)
        if len(places) in (0, len(a)):
            return super().differences(a, b, differs)
        reference = self.real(b[places])
        error = abs(self.real(a[places]) - reference)
        relative = error / abs(reference)
        largest = places[self.xp.stack([error.argmax(), relative.argmax()])]
        index, abs_index, rel_index = self.xp.concatenate([places[:1], largest]).tolist()
        max_abs, max_rel = self.xp.stack([error.max(), relative.max()]).tolist()
        found = (index, max_abs, abs_index, max_rel, rel_index)
        return Answer(len(places), errors=dict(zip(ERRORS, found, strict=True)))


class CuPy(OnGpu):
    module = "cupy"

    def __init__(self, ordinal: int) -> None:
        super().__init__()
        if ordinal < 0:
            raise RuntimeError("this build of the benchmark has no CUDA")
        self.device = self.xp.cuda.Device(ordinal)
        self.device.use()

    def register(self, address: int, size: int) -> None:
        self.xp.cuda.runtime.hostRegister(address, size, 0)

    def adopt(self, job: Job, role: str, numbers: Array) -> Array:
        array = self.xp.empty(numbers.shape, numbers.dtype)
        array.set(numbers)
        return array

    def give(self, output: Array, numbers: Array) -> None:
        self.xp.ascontiguousarray(output, numbers.dtype).get(out=numbers)

    def wait(self) -> None:
        self.device.synchronize()

    def small_kernel(self) -> Callable[[], object]:
        number = self.xp.zeros(1, "f4")
        return functools.partial(self.xp.negative, number, number)

    def stream_wait(self) -> Callable[[], object]:
        return functools.partial(self.xp.cuda.get_current_stream().synchronize)

    def release_cache(self) -> None:
        pool = self.xp.get_default_memory_pool()
        if pool.total_bytes() > MOST_CACHED_BYTES:
            pool.free_all_blocks()


class PyTorch(OnGpu):
    module = "torch"

    def __init__(self, ordinal: int) -> None:
        super().__init__()
        self.on_gpu = ordinal >= 0
        self.device = self.xp.device(f"cuda:{ordinal}" if self.on_gpu else "cpu")
        self.xp.zeros(1, device=self.device)  # fails here if PyTorch cannot use the device
        if self.on_gpu:
            self.xp.cuda.set_device(self.device)

    def register(self, address: int, size: int) -> None:
        status = int(self.xp.cuda.cudart().cudaHostRegister(address, size, 0)) if self.on_gpu else 0
        if status:
            raise RuntimeError(f"cannot pin the arrays: CUDA error {status}")

    def adopt(self, job: Job, role: str, numbers: Array) -> Array:
        tensor = self.xp.from_numpy(numbers).to(self.device, copy=True)
        if job.call in SLICE_CALLS:
            rows = tensor.view(-1, job.input.width)
            return rows if job.call == "FACTORIZE_ROWS" else rows.T.contiguous()
        return tensor.view(self.xp.bfloat16) if job.arrays[role].type == "bf16" else tensor

    def give(self, output: Array, numbers: Array) -> None:
        tensor, output = self.xp.from_numpy(numbers), output.reshape(-1)
        is_bf16 = output.dtype == self.xp.bfloat16
        tensor.copy_(output.view(tensor.dtype) if is_bf16 else output.to(tensor.dtype))

    def wait(self) -> None:
        if self.on_gpu:
            self.xp.cuda.synchronize()

    def small_kernel(self) -> Callable[[], object]:
        return functools.partial(self.xp.zeros(1, device=self.device).neg_)

    def stream_wait(self) -> Callable[[], object]:
        return self.xp.cuda.current_stream().synchronize if self.on_gpu else self.wait

    def capture(self, call: Call) -> tuple[Callable[[], object], Answer]:
        graph = self.xp.cuda.CUDAGraph()
        with self.xp.cuda.graph(graph):
            answer = call()
        return graph.replay, answer

    def release_cache(self) -> None:
        if self.on_gpu and self.xp.cuda.memory_reserved() > MOST_CACHED_BYTES:
            self.xp.cuda.empty_cache()

    def how_many(self, mask: Array) -> int:
        """count_nonzero() would first compare a mask with 0."""
        return int(mask.sum() if mask.dtype == self.xp.bool else self.xp.count_nonzero(mask))

    def argmax(self, a: Array) -> int:
        return int((a.view(self.xp.uint8) if a.dtype == self.xp.bool else a).argmax())

    def places(self, mask: Array) -> Array:
        return mask.nonzero().view(-1)

    def real(self, a: Array) -> Array:
        return a if a.dtype == self.xp.float64 else a.float()

    def numbers(self, values: list[int]) -> Array:
        return self.xp.tensor(values, device=self.device)

    def sorted_rows(self, rows: Array) -> Array:
        return rows.sort(dim=1).values

    def copy(self, job: Job, x: Array) -> Answer:
        return self.compacted(x.clone())

    def equal(self, job: Job, a: Array, b: Array) -> Answer:
        return Answer(int(self.xp.equal(a, b)))

    def unique_copy(self, job: Job, x: Array) -> Answer:
        return self.compacted(self.xp.unique_consecutive(x))

    def run_lengths(self, job: Job, x: Array) -> Answer:
        values, counts = self.xp.unique_consecutive(x, return_counts=True)
        return self.compacted(values, counts=counts)

    def unique_inverse(self, job: Job, x: Array) -> Answer:
        values, inverse = self.xp.unique_consecutive(x, return_inverse=True)
        return self.compacted(values, inverse=inverse)

    def factorize_rows(self, job: Job, x: Array) -> Answer:
        values, inverse = self.xp.unique(x, return_inverse=True, dim=0)
        return self.compacted(values, inverse=inverse)

    def factorize_columns(self, job: Job, x: Array) -> Answer:
        values, inverse = self.xp.unique(x, return_inverse=True, dim=1)
        return self.compacted(values.T, inverse=inverse)

    # Calls that do not wait

    def enqueue_count(self, job: Job, x: Array) -> Answer:
        return Answer((x == job.value).sum())

    def enqueue_select(self, job: Job, x: Array) -> Answer:
        """It is let off the padding."""
        mask = x > job.value
        return Answer(mask.sum(), {"output": x[mask.nonzero_static(size=job.size).view(-1)]})

    def enqueue_factorize(self, job: Job, x: Array) -> Answer:
        """The steps of torch.unique, which itself waits. It is let off the padding."""
        keys, order = x.sort()
        places = self.xp.zeros_like(order)
        self.xp.cumsum(keys[1:] != keys[:-1], 0, out=places[1:])
        values = self.xp.empty_like(x).scatter_(0, places, keys)
        inverse = self.xp.empty_like(order).scatter_(0, order, places)
        return Answer(places[-1] + 1, {"output": values, "inverse": inverse})

    def enqueue_equal(self, job: Job, a: Array, b: Array) -> Answer:
        return Answer((a == b).all())

    def enqueue_allclose(self, job: Job, a: Array, b: Array) -> Answer:
        return Answer(self.xp.isclose(a, b, job.rtol, job.atol).all())


class PyTorchNonzero(PyTorch):
    """Lists the hits. A sum of a mask first widens it to 64 bits, which can take longer."""

    @classmethod
    def has(cls, job: Job) -> bool:
        return super().has(job) and job.method in ("count", "count_if", "count_multiples", "find")

    def how_many(self, mask: Array) -> int:
        return len(mask.nonzero())

    def first(self, mask: Array, otherwise: int) -> Answer:
        places = mask.nonzero()
        return Answer(int(places[0]) if len(places) else otherwise)


def is_distinct_of_long_rows(job: Job) -> bool:
    row_count = math.ceil(job.input.length / (job.row_length or job.input.length))
    return job.call.startswith("DISTINCT") and row_count <= FEW_ROWS


class Bincount(NumPy):
    """Goes before a library among a class's bases, to make a peer that counts in bins."""

    @classmethod
    def has(cls, job: Job) -> bool:
        has_bins = job.input.type[0] in "iu" and 0 < job.dense_keys <= job.input.length
        return has_bins and is_distinct_of_long_rows(job)

    def distinct_count(self, job: Job, x: Array) -> Answer:
        return Answer(self.how_many(self.xp.bincount(x)))

    def listed(self, bins: Array, **others: Array) -> Answer:
        values = self.places(bins)
        return self.compacted(values, counts=bins[values], **others)

    def distinct(self, job: Job, x: Array) -> Answer:
        return self.listed(self.xp.bincount(x))

    def distinct_inverse(self, job: Job, x: Array) -> Answer:
        bins = self.xp.bincount(x)
        return self.listed(bins, inverse=((bins > 0).cumsum(0) - 1)[x])


class CuPyBincount(Bincount, CuPy):
    pass


class PyTorchBincount(Bincount, PyTorch):
    pass
