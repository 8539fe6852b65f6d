"""uniqd's operations on Dask arrays. Each worker runs its chunks on its own machine's daemon.

The functions take the arguments of their namesakes, and answer for the whole array in C order.
They are lazy. A search or a Comparison comes back as a Delayed, and all else as a Dask array.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

try:
    import dask.array as da
    from dask.array.utils import meta_from_array
    from dask.delayed import Delayed, delayed
except ImportError as error:
    raise ImportError("uniqd.dask needs Dask: pip install 'uniqd[dask]'") from error

import uniqd

from . import _merge
from ._array_api import standard_options
from ._inputs import as_pair
from ._options import non_negative

__all__ = [
    "adjacent_find",
    "allclose",
    "array_equal",
    "bincount",
    "compare",
    "count",
    "count_distinct",
    "count_if",
    "count_nonzero",
    "count_runs",
    "find",
    "find_if",
    "isin",
    "mismatch",
    "select",
    "unique",
    "unique_all",
    "unique_consecutive",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]

_FAN_IN = 8
_UNSUPPORTED = (
    "whole_rows",
    "rows",
    "offsets",
    "axis",
    "dim",
    "out",
    "carry",
    "carry_out",
    "limit",
    "size",
)

# Chunks


def _delayed(function: Callable[..., Any], *args: Any) -> Any:
    return delayed(function, pure=False)(*args)


class _Answer(Delayed):
    """dask.compute returns its results grouped by their optimizers, so this has the arrays'."""

    __slots__ = ()
    __dask_optimize__ = vars(da.Array)["__dask_optimize__"]

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)  # type: ignore[no-untyped-call]
        return _answer(value) if hasattr(uniqd.Comparison, name) else value


def _answer(value: Any) -> Any:
    (layer,) = value.__dask_layers__()
    return _Answer(value.key, value.dask, layer=layer)  # type: ignore[no-untyped-call]


def _as_dask(a: Any) -> Any:
    # Dask would take bytes for one string, and drops a mask when it broadcasts.
    array = da.asarray(np.frombuffer(a, np.uint8) if type(a) is bytes else a)
    if isinstance(meta_from_array(array), np.ma.MaskedArray):
        raise TypeError("uniqd.dask does not take masked arrays; pass a.compute() to uniqd itself")
    return array


def _bound(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Callable[..., Any]:
    """The function of a chunk or two. Dask would search arguments for its own keys."""
    for name in _UNSUPPORTED:
        if kwargs.get(name) is not None:
            raise TypeError(f"uniqd.dask.{function.__name__} takes no {name}")
    if any(isinstance(kwargs.get(name), da.Array) for name in ("isin", "notin")):
        raise TypeError(f"the set of uniqd.dask.{function.__name__} must be computed first")
    return functools.partial(_merge.call, function, args, kwargs)


def _beside(a: Any, b: Any) -> Any:
    """`a` as a Dask array. A number gets the type that it would have beside a chunk of `b`."""
    if type(a) in (int, float, complex):
        a = as_pair(a, np.empty(0, _as_dask(b).dtype))[0].native
    return _as_dask(a)


def _like(a: Any, b: Any) -> list[Any]:
    """Both with the same chunks. Only a scalar is broadcast."""
    first = _beside(a, b)
    if isinstance(b, int | float | complex):
        return [first, b]
    second = _as_dask(b)
    if not first.ndim or not second.ndim:
        first, second = da.broadcast_arrays(first, second)
    if first.shape != second.shape or any(np.isnan(first.shape)):
        raise ValueError(f"the shapes {first.shape} and {second.shape} differ, or are unknown")
    return [first, second.rechunk(first.chunks)]


def _whole_after(axes: int, arrays: Sequence[Any]) -> list[Any]:
    """Leaves only the leading axes cut."""
    first = arrays[0]
    if all(count == 1 for count in first.numblocks[axes:]):
        return list(arrays)
    cut = first.rechunk({axis: "auto" if axis < axes else -1 for axis in range(first.ndim)})
    first = first.rechunk({axis: -1 for axis in range(axes, first.ndim)})
    # "auto" merges small chunks too, which would leave workers idle.
    chunks = cut.chunks if cut.npartitions > first.npartitions else first.chunks
    return [each.rechunk(chunks) if isinstance(each, da.Array) else each for each in arrays]


def _chunks(*arrays: Any) -> list[tuple[Any, ...]]:
    count = arrays[0].npartitions
    columns = [
        each.to_delayed().ravel() if isinstance(each, da.Array) else [each] * count
        for each in arrays
    ]
    return list(zip(*columns, strict=True))


def _flat_chunks(*arrays: Any) -> list[tuple[Any, ...]]:
    """Chunks that follow one another in C order."""
    return _chunks(*_whole_after(1, arrays))


def _tree_reduced(merge: Callable[..., Any], parts: Sequence[Any]) -> Any:
    while len(parts) > 1:
        parts = [_delayed(merge, parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    return parts[0]


def _concatenated(parts: Sequence[Any], item: int, dtype: Any) -> Any:
    parts = [da.from_delayed(part[item], (np.nan,), dtype) for part in parts]
    return da.concatenate(parts)


def _scalar(value: Any, dtype: Any = np.int64) -> Any:
    return da.from_delayed(_delayed(dtype, value), (), dtype)


def _one_or_all(results: Sequence[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def _by_rows(call: Callable[..., Any], rows: int, arrays: Sequence[Any], dtype: Any) -> Any:
    rank = arrays[0].ndim
    axes = rank - 1 if rows is True else rows
    if not 1 <= axes <= rank:
        raise ValueError(f"rows is {rows}, not True or a number of axes from 1 to {rank}")
    return da.map_blocks(
        functools.partial(call, rows=axes),
        *_whole_after(axes, arrays),
        drop_axis=range(axes, rank),
        meta=np.empty((0,) * axes, dtype),
    )


# Counts, bools and searches


def _total(call: Callable[..., Any], rows: int | None, *arrays: Any) -> Any:
    if rows is not None:
        return _by_rows(call, rows, arrays, np.int64)
    return _scalar(_delayed(sum, [_delayed(call, *chunk) for chunk in _chunks(*arrays)]))


def _all(call: Callable[..., Any], rows: int | None, *arrays: Any) -> Any:
    if rows is not None:
        return _by_rows(call, rows, arrays, bool)
    return _scalar(_delayed(all, [_delayed(call, *chunk) for chunk in _chunks(*arrays)]), np.bool_)


def _first(call: Callable[..., Any], rows: int | None, *arrays: Any) -> Any:
    if rows is not None:
        return _by_rows(call, rows, arrays, np.int64)
    parts = [_delayed(_merge.with_size, call, *chunk) for chunk in _flat_chunks(*arrays)]
    return _answer(_delayed(_merge.first_hit, parts))


def count_nonzero(
    a: Any, axis: Any = None, *, keepdims: bool = False, rows: int | None = None, **options: Any
) -> Any:
    a, call = _as_dask(a), _bound(uniqd.count_nonzero, **options)
    if axis is None and not keepdims:
        return _total(call, rows, a)
    call = functools.partial(call, rows=rows)
    return da.reduction(
        a, call, np.sum, axis=axis, keepdims=keepdims, dtype=np.int64, meta=np.empty(0, np.int64)
    )


def count(a: Any, value: Any = ..., *, rows: int | None = None, **options: Any) -> Any:
    return _total(_bound(uniqd.count, value, **options), rows, _as_dask(a))


def count_if(a: Any, expr: str, *parameters: Any, rows: int | None = None, **options: Any) -> Any:
    return _total(_bound(uniqd.count_if, expr, *parameters, **options), rows, _as_dask(a))


def find(
    a: Any, where: Any = None, *parameters: Any, rows: int | None = None, **options: Any
) -> Any:
    return _first(_bound(uniqd.find, where, *parameters, **options), rows, _as_dask(a))


def find_if(a: Any, expr: str, *parameters: Any, rows: int | None = None, **options: Any) -> Any:
    return _first(_bound(uniqd.find_if, expr, *parameters, **options), rows, _as_dask(a))


def array_equal(
    a1: Any, a2: Any, equal_nan: bool = False, *, rows: int | None = None, **options: Any
) -> Any:
    a1, a2 = _beside(a1, a2), _beside(a2, a1)
    if a1.shape != a2.shape and rows is None and not any(np.isnan(a1.shape + a2.shape)):
        return _scalar(False, np.bool_)
    return _all(_bound(uniqd.array_equal, equal_nan, **options), rows, *_like(a1, a2))


def allclose(a: Any, b: Any, *tolerance: Any, rows: int | None = None, **options: Any) -> Any:
    if not isinstance(b, int | float | complex):
        a, b = da.broadcast_arrays(_beside(a, b), _as_dask(b))
    return _all(_bound(uniqd.allclose, *tolerance, **options), rows, *_like(a, b))


def mismatch(a: Any, b: Any, *, rows: int | None = None, **options: Any) -> Any:
    call = _bound(uniqd.mismatch, **options)
    if rows is None and np.ndim(a) == np.ndim(b) == 1 and len(a) != len(b):
        shorter = min(len(a), len(b))
        hit = _first(call, None, *_like(a[:shorter], b[:shorter]))
        return _answer(_delayed(_merge.hit_or, hit, shorter))
    return _first(call, rows, *_like(a, b))


def compare(a: Any, b: Any, **options: Any) -> Any:
    call = _bound(uniqd.compare, **options)
    pair = _like(a, b)
    parts = [_delayed(call, *chunk) for chunk in _flat_chunks(*pair)]
    return _answer(_delayed(_merge.comparison, parts, pair[0].dtype.kind == "M"))


def _starts(chunks: Sequence[tuple[Any, ...]], a: Any) -> Any:
    """Each one's flat index, without reading it if the lengths are known."""
    if any(np.isnan(a.shape)):
        return _delayed(_merge.starts, [_delayed(np.size, *chunk) for chunk in chunks])
    lengths = _whole_after(1, [a])[0].chunks[0] if a.ndim else (1,)
    return _merge.starts([length * int(np.prod(a.shape[1:])) for length in lengths])


def select(
    a: Any, where: Any = None, *parameters: Any, return_index: bool = False, **options: Any
) -> Any:
    a, call = _as_dask(a), _bound(uniqd.select, where, *parameters, **options)
    chunks = _flat_chunks(a)
    if not return_index:
        return _concatenated([[_delayed(call, *chunk)] for chunk in chunks], 0, a.dtype)
    starts = _starts(chunks, a)
    parts = [_delayed(_merge.selected, call, *chunk, starts[i]) for i, chunk in enumerate(chunks)]
    return _concatenated(parts, 0, a.dtype), _concatenated(parts, 1, np.int64)


def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    **options: Any,
) -> Any:
    """The set must fit in one worker's memory."""
    a = _as_dask(element)
    meta = np.empty((0,) * a.ndim, bool)
    if not isinstance(test_elements, da.Array):
        return a.map_blocks(_bound(uniqd.isin, test_elements, invert=invert, **options), meta=meta)
    call, members = _bound(uniqd.isin, invert=invert, **options), _as_dask(test_elements)
    axes = tuple(range(a.ndim + members.ndim))
    own, joined = axes[: a.ndim], axes[a.ndim :]
    return da.blockwise(
        call, own, a, own, members, joined, concatenate=True, align_arrays=False, meta=meta
    )


# Runs


def adjacent_find(a: Any, *, rows: int | None = None, **options: Any) -> Any:
    a, call = _as_dask(a), _bound(uniqd.adjacent_find, **options)
    if rows is not None:
        return _by_rows(call, rows, [a], np.int64)
    parts = [_delayed(_merge.with_edges, call, *chunk) for chunk in _flat_chunks(a)]
    return _answer(_delayed(_merge.first_pair, call, parts))


def _runs(a: Any, min_length: int, options: dict[str, Any], inverse: bool) -> tuple[Any, Any]:
    """Each chunk's own runs, and the boundaries between them."""
    min_length = non_negative(min_length, "min_length")
    call = _bound(uniqd.unique_consecutive, inverse, **options)
    runs = [_delayed(_merge.runs_of, call, *chunk) for chunk in _flat_chunks(a)]
    edges = [_delayed(_merge.edge_runs, each, min_length) for each in runs]
    return runs, _delayed(
        _merge.boundaries, _bound(uniqd.adjacent_find, **options), edges, min_length
    )


def count_runs(a: Any, *, min_length: int = 1, rows: int | None = None, **options: Any) -> Any:
    a, call = _as_dask(a), _bound(uniqd.count_runs, min_length=min_length, **options)
    if rows is not None:
        return _by_rows(call, rows, [a], np.int64)
    if min_length > 1:
        return _scalar(_runs(a, min_length, options, False)[1][-1].runs_before)
    parts = [_delayed(_merge.with_edges, call, *chunk) for chunk in _flat_chunks(a)]
    return _scalar(_delayed(_merge.run_count, _bound(uniqd.adjacent_find, **options), parts))


def _inverse(parts: Sequence[Any], a: Any) -> Any:
    if not a.ndim:
        return da.from_delayed(parts[0], (), np.int64)
    lengths = _whole_after(1, [a])[0].chunks[0]
    shaped = zip(parts, lengths, strict=True)
    return da.concatenate([da.from_delayed(p, (n, *a.shape[1:]), np.int64) for p, n in shaped])


def unique_consecutive(
    input: Any,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    return_index: bool = False,
    min_length: int = 1,
    **options: Any,
) -> Any:
    """A run that crosses the edges of chunks is one run."""
    a = _as_dask(input)
    runs, boundaries = _runs(a, min_length, options, return_inverse)
    parts = [
        _delayed(_merge.stitched, each, boundaries[i], min_length) for i, each in enumerate(runs)
    ]
    results = [_concatenated(parts, 0, a.dtype)]
    if return_index:
        results.append(_concatenated(parts, 1, np.int64))
    if return_inverse:
        results.append(_inverse([part[3] for part in parts], a))
    if return_counts:
        results.append(_concatenated(parts, 2, np.int64))
    return _one_or_all(results)


# Distinct values


def _value_counts(
    a: Any, call: Callable[..., Any], index: bool, counts: bool, min_count: int
) -> Any:
    drops_rare = non_negative(min_count, "min_count") > 1
    counts = counts or drops_rare
    parts = [
        _delayed(_merge.value_counts, call, *chunk, index, counts) for chunk in _flat_chunks(a)
    ]
    whole = _tree_reduced(functools.partial(_merge.merged, call), parts)
    return _delayed(_merge.frequent, whole, min_count) if drops_rare else whole


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    min_count: int = 1,
    **options: Any,
) -> Any:
    """The different values must fit in one worker's memory."""
    a, call = _as_dask(ar), _bound(uniqd.unique, **options)
    has_lone_nans = return_inverse and options.get("equal_nan") not in (None, True)
    distinct = _value_counts(a, call, return_index or has_lone_nans, return_counts, min_count)
    results = [_concatenated([distinct], 0, a.dtype)]
    if return_index:
        results.append(_concatenated([distinct], 1, np.int64))
    if return_inverse:
        call, chunks = _bound(uniqd.unique, **options | {"sorted": False}), _flat_chunks(a)
        places = [_delayed(_merge.places, call, distinct[0], *chunk) for chunk in chunks]
        if has_lone_nans:
            starts = _starts(chunks, a)
            places = [
                _delayed(_merge.with_firsts, each, distinct[1], starts[i])
                for i, each in enumerate(places)
            ]
        results.append(_inverse(places, a))
    if return_counts:
        results.append(_concatenated([distinct], 2, np.int64))
    return _one_or_all(results)


def unique_all(x: Any, /, *, sorted: bool = True, **options: Any) -> uniqd.UniqueAllResult:
    arrays = unique(x, True, True, True, sorted=sorted, **standard_options(options))
    return uniqd.UniqueAllResult(*arrays)


def unique_counts(x: Any, /, *, sorted: bool = True, **options: Any) -> uniqd.UniqueCountsResult:
    arrays = unique(x, return_counts=True, sorted=sorted, **standard_options(options))
    return uniqd.UniqueCountsResult(*arrays)


def unique_inverse(x: Any, /, *, sorted: bool = True, **options: Any) -> uniqd.UniqueInverseResult:
    arrays = unique(x, return_inverse=True, sorted=sorted, **standard_options(options))
    return uniqd.UniqueInverseResult(*arrays)


def unique_values(x: Any, /, *, sorted: bool = True, **options: Any) -> Any:
    return unique(x, sorted=sorted, **standard_options(options))


def count_distinct(a: Any, *, min_count: int = 1, rows: int | None = None, **options: Any) -> Any:
    if rows is not None:
        call = _bound(uniqd.count_distinct, min_count=min_count, **options)
        return _by_rows(call, rows, [_as_dask(a)], np.int64)
    distinct = _value_counts(_as_dask(a), _bound(uniqd.unique, **options), False, False, min_count)
    return _scalar(_delayed(len, distinct[0]))


def bincount(x: Any, weights: Any = None, minlength: int = 0, **options: Any) -> Any:
    if weights is not None:
        raise TypeError("uniqd.dask.bincount takes no weights")
    call = _bound(uniqd.bincount, minlength=non_negative(minlength, "minlength"), **options)
    a = _as_dask(x)
    if a.ndim != 1:
        raise ValueError(f"x has the shape {a.shape}; give one axis")
    parts = [_delayed(call, *chunk) for chunk in _chunks(a)]
    return da.from_delayed(_tree_reduced(_merge.summed_bins, parts), (np.nan,), np.int64)
