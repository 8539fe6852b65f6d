"""uniqd.dask gives the answers for the whole array, however it is cut and wherever it runs."""

import numpy as np
import pytest
from samples import SEED, same, values

import uniqd

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

import dask.array as da  # noqa: E402

import uniqd.dask  # noqa: E402


def cut(rng, a):
    """At random, with empty chunks too."""
    edges = [np.sort(np.r_[0, rng.integers(n + 1, size=4 - a.ndim), n]) for n in a.shape]
    return da.from_array(a, tuple(tuple(np.diff(each).tolist()) for each in edges))


def calls(module, a, b, **on):
    near = {"same": "abs(a - b) <= $0", "parameters": [1]}
    every = {"return_index": True, "return_inverse": True, "return_counts": True}
    return [
        module.count_nonzero(a, **on),
        module.count_nonzero(a, 0, **on),
        module.count(a, 1, rows=1, **on),
        module.count_if(a, "x > $0", 1, **on),
        module.find(a, 7, **on),
        module.find_if(a, "x > 1", rows=1, **on),
        module.select(a, "x > 0", return_index=True, **on),
        module.array_equal(a, b, True, **on),
        module.allclose(a, b[:1], 0, 9, **on),
        module.mismatch(a, b, equal_nan=True, **on),
        module.compare(a, b, return_index=True, **on),
        module.adjacent_find(a, **on),
        module.count_runs(a, **near, **on),
        module.count_runs(a, min_length=3, **on),
        module.unique_consecutive(a, **every, **on),
        module.unique_consecutive(a, min_length=4, **every, **near, **on),
        module.unique(a, **every, **on),
        module.unique(a, return_counts=True, equal_nan=False, **on),
        module.unique(a, **every, sorted=False, **on),
        module.unique(a, True, True, min_count=3, **on),
        tuple(module.unique_all(a, **on)),
        tuple(module.unique_inverse(a, sorted=False, **on)),
        module.count_distinct(a, **on),
        module.count_distinct(a, min_count=3, **on),
        module.isin(a, {1, 7}, invert=True, **on),
        module.isin(a, b[:2], **on),
        module.count(a, isin=range(2), **on),
        module.find(a, notin=[0, 1], **on),
        module.select(a, isin=np.array([2, 7]), **on),
    ]


def check(rng, a, **on):
    b = a.copy()
    b.flat[rng.integers(a.size, size=2)] = 1
    lazy = calls(uniqd.dask, cut(rng, a), cut(rng, b), **on)
    for each, expected in zip(lazy, calls(uniqd, a, b), strict=True):
        (got,) = dask.compute(each)
        if isinstance(got, uniqd.Comparison):
            same(got.indices, expected.indices)
            for name in "mean_abs", "rmse", "rel_l2", "cosine":
                assert getattr(got, name) == pytest.approx(getattr(expected, name), nan_ok=True)
            got.indices = expected.indices = None
            assert got == expected
            continue
        same(got, expected)


@pytest.mark.parametrize("shape", [(1,), (9,), (40,), (7, 3), (3, 2, 4)], ids=str)
def test_any_chunks(shape):
    rng = np.random.default_rng(SEED)
    with dask.config.set(scheduler="synchronous"):
        for dtype in "?", "i2", "f4":
            check(rng, values(rng, shape, dtype))


def test_a_run_through_many_chunks_of_unknown_length():
    a = da.from_array(np.array([1, 5, 0, 0, 5, 5, 0, 5, 5, 2]), 2)
    kept, lengths = uniqd.dask.unique_consecutive(uniqd.dask.select(a), return_counts=True)
    same(dask.compute(kept, lengths), (np.array([1, 5, 2]), np.array([1, 5, 1])))
    assert uniqd.dask.select(kept, 2, return_index=True)[1].compute().tolist() == [2]
    assert uniqd.dask.mismatch(a, a[:7]).compute() == 7
    assert not uniqd.dask.array_equal(a, a[:7]).compute()
    assert uniqd.dask.isin(a[:3], kept).compute().tolist() == [True, True, False]
    with pytest.raises(TypeError, match="computed first"):
        uniqd.dask.count(a, isin=kept)
    with pytest.raises(TypeError, match="takes no offsets"):
        uniqd.dask.count(a, 1, offsets=[0, 10])
    with pytest.raises(ValueError, match="min_length is -1"):
        uniqd.dask.unique_consecutive(a, min_length=-1)


def test_a_scalar_on_either_side():
    a = da.from_array(np.float32([0.1, 0.1, 0.1, 3]), 2)
    assert uniqd.dask.allclose(0.1, a[:3], 0, 0).compute()
    assert uniqd.dask.array_equal(a[0], 0.1).compute()
    assert uniqd.dask.mismatch(0.1, a).compute() == 3
    assert uniqd.dask.compare(a, np.int8(3)).compute().count == 3


def test_answers_of_both_kinds_come_back_in_order():
    a = da.from_array(np.array([4, 0, 5, 5, 7, 7, 7]), 2)
    module = uniqd.dask
    lazy = [
        module.count(a, 7),
        module.find(a, 0),
        module.count_runs(a),
        module.compare(a, 7).count,
        a.sum(),
        module.mismatch(a, a[:6]),
        module.count_nonzero(a),
        module.adjacent_find(a),
    ]
    assert dask.compute(*lazy) == (3, 1, 4, 4, 35, 6, 6, 2)


def test_arrays_mean_what_they_do_without_dask():
    assert uniqd.dask.count_nonzero(b"\1\0\2").compute() == 2
    masked = da.ma.masked_equal(da.from_array(np.array([1, 2]), 1), 2)
    with pytest.raises(TypeError, match="masked"):
        uniqd.dask.allclose(np.array([[1, 2]] * 2), masked)
    dates = da.from_array(np.array([1_700_000_000] * 2, "M8[s]"), 1)
    assert not uniqd.dask.allclose(dates, dates + np.timedelta64(4, "h")).compute()
    found = uniqd.dask.compare(dates, dates + np.timedelta64(4, "h")).compute()
    assert found.max_abs == 14400
    assert np.isnan([found.rel_l2, found.cosine]).all()


def test_a_cluster_of_processes_and_two_daemons(first_daemon, second_daemon):
    def jobs_done():
        return sum(device.jobs_done for device in uniqd.status().devices)

    addresses = [each.address("unix") for each in (first_daemon, second_daemon, second_daemon)]
    loopback = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    workers = {
        number: {
            "cls": distributed.Nanny,
            "options": {"nthreads": 1, "env": {"UNIQD_ADDRESS": address}, **loopback},
        }
        for number, address in enumerate(addresses)
    }
    scheduler = {"cls": distributed.Scheduler, "options": loopback}
    with distributed.SpecCluster(workers, scheduler) as cluster, cluster.get_client() as client:
        client.wait_for_workers(3)
        assert sorted(client.run(uniqd.address).values()) == sorted(addresses)
        before = client.run(jobs_done)
        rng = np.random.default_rng(SEED)
        check(rng, np.repeat(values(rng, 300, "i4"), 50), on="cpu")
        after = client.run(jobs_done)
        assert all(after[worker] > before[worker] for worker in before)


def test_bincount():
    a = np.random.default_rng(SEED).integers(0, 40, 100)
    chunked = da.from_array(a, ((0, *[5] * 20),))
    for minlength in 0, 60:
        counts = uniqd.dask.bincount(chunked, minlength=minlength).compute(scheduler="sync")
        same(counts, np.bincount(a, minlength=minlength))
    for name in "weights", "rows", "offsets", "size":
        with pytest.raises(TypeError, match=f"bincount takes no {name}"):
            uniqd.dask.bincount(chunked, **{name: 1})
    with pytest.raises(ValueError, match="one axis"):
        uniqd.dask.bincount(a.reshape(10, 10))
