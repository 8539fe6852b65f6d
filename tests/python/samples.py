"""Seeded arrays of every type and layout, and the kinds of array that they can be given as."""

import itertools
import os
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import uniqd

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
SEED = int(os.environ.get("UNIQD_TEST_SEED", 8))
_names = itertools.count()


def values(rng, shape, dtype, nans=True):
    """Few different values, in runs, with the type's extremes among them."""
    dtype = np.dtype(dtype)
    value_pool = [0, 0, 1, 2, 7]
    if dtype.kind == "f":
        value_pool += [-1.5, np.inf, 0.1] + [np.nan] * nans
    elif dtype.kind != "b":
        value_pool += [np.iinfo(dtype).min, np.iinfo(dtype).max]
    size = int(np.prod(shape))
    picks = np.repeat(rng.integers(len(value_pool), size=size), rng.integers(1, 4, size))[:size]
    return np.array(value_pool, dtype)[picks].reshape(shape)


def rearranged(rng, a):
    """The same elements in other memory: transposed, strided, backwards or read-only."""
    layout = rng.integers(5) if a.ndim else 0
    if layout == 1:
        return np.asfortranarray(a)
    if layout == 2:
        return np.repeat(a, 2, axis=-1)[..., ::2]
    if layout == 3:
        return a[::-1].copy()[::-1]
    if layout == 4:
        a = a.copy()
        a.flags.writeable = False
    return a


def arrays(kind, rounds, least_rank=0, nans=True):
    rng = np.random.default_rng(SEED)
    for dtype in itertools.islice(itertools.cycle(kind.types), rounds):
        rank = rng.integers(least_rank, 4)
        lengths = [0, 1, 2, 3, 3, 5, 5, 9] + [700, 5000] * int(rank == 1)
        yield rng, rearranged(rng, values(rng, rng.choice(lengths, rank), dtype, nans))


def same(got, expected):
    if isinstance(expected, tuple):
        assert isinstance(got, tuple)
        for pair in zip(got, expected, strict=True):
            same(*pair)
    else:
        np.testing.assert_array_equal(got, expected, strict=isinstance(expected, np.ndarray))


def runs(flat):
    """The values, starts, inverse and lengths of the runs, by NumPy."""
    is_start = np.ones(len(flat), bool)
    is_start[1:] = (flat[1:] != flat[:-1]).any(axis=tuple(range(1, flat.ndim)))
    starts = np.flatnonzero(is_start)
    return flat[starts], starts, np.cumsum(is_start) - 1, np.diff(starts, append=len(flat))


def first(mask):
    return next(iter(np.flatnonzero(mask).tolist()), None)


def _as_named(a):
    name = f"sample-{next(_names) % 4}"
    uniqd.put(name, a)
    return uniqd.get(name)


def _as_tensor(a, device):
    """Keeps the strides, where PyTorch can."""
    torch = sys.modules["torch"]
    host = torch.from_numpy(a.copy(order="K"))
    if a.ndim and not (a.flags.c_contiguous or a.flags.f_contiguous):
        return torch.from_numpy(np.repeat(a, 2, axis=-1)).to(device)[..., ::2]
    return host.to(device)


def _from_tensor(tensor, device):
    assert isinstance(tensor, sys.modules["torch"].Tensor)
    assert tensor.device.type == device
    return tensor.cpu().numpy()


def _as_cupy(a):
    cupy = sys.modules["cupy"]
    if a.ndim and a.strides[0] < 0:
        return cupy.asarray(a[::-1].copy())[::-1]
    return cupy.asarray(a)


def _from_cupy(array):
    assert isinstance(array, sys.modules["cupy"].ndarray)
    return array.get()


def _from_numpy(array):
    assert isinstance(array, np.ndarray | np.generic)
    return array


class Kind(NamedTuple):
    make: Callable = lambda a: a
    take: Callable = _from_numpy
    library: str = "numpy"
    needs_daemon: bool = True
    on: str | None = None
    on_gpu: bool = False
    rounds: int = 24
    types: list[str] = TYPES

    def fetch(self, result):
        """As NumPy's, having checked that each array is of this kind."""
        if isinstance(result, tuple):
            return tuple(map(self.fetch, result))
        return result if result is None or isinstance(result, int) else self.take(result)


def _torch(device, **more):
    types = [each for each in TYPES if each not in ("u2", "u4", "u8")]  # it cannot index those
    make, take = (lambda a: _as_tensor(a, device)), (lambda t: _from_tensor(t, device))
    return Kind(make, take, "torch", types=types, **more)


KINDS = {
    "numpy": Kind(needs_daemon=False, rounds=240),
    "numpy-in-daemon": Kind(on="cpu"),
    "shared": Kind(uniqd.share, on="cpu"),
    "resident": Kind(uniqd.upload),
    "named": Kind(_as_named, rounds=12),
    "torch-cpu": _torch("cpu", needs_daemon=False, rounds=72),
    "torch-cuda": _torch("cuda", on_gpu=True, rounds=36),
    # CuPy compiles a kernel for each type that it copies, so it gets few.
    "cupy": Kind(_as_cupy, _from_cupy, "cupy", on_gpu=True, types=["u1", "i8", "f4"]),
}
