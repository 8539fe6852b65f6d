"""uniqd.Set, a process's own and shared."""

import gc
import multiprocessing
import pickle

import numpy as np
import pytest
from samples import SEED, arrays, same

import uniqd


@pytest.fixture(params=["own", "shared"])
def make(request):
    if request.param == "shared":
        request.getfixturevalue("daemon")
    return lambda dtype: uniqd.Set(dtype, shared=request.param == "shared")


@pytest.mark.parametrize("shared", [False, True])
def test_add_agrees_with_a_dict(kind, shared, request):
    if shared and uniqd.address() == "embedded":
        request.getfixturevalue("daemon")
    sets = {}
    for _, a in arrays(kind, 24):
        keys, model = sets.setdefault(a.dtype, (uniqd.Set(a.dtype, shared=shared), {}))
        expected = np.zeros(a.shape, bool)
        for index, value in np.ndenumerate(a):
            key = "nan" if value != value else value
            expected[index] = key not in model
            model.setdefault(key, value)
        same(kind.fetch(keys.add(kind.make(a))), expected)
        assert len(keys) == len(model)
        same(keys.values(), np.array(list(model.values()), a.dtype))
        same(kind.fetch(uniqd.isin(kind.make(a), keys)), np.asarray(a == a))


@pytest.mark.parametrize(
    ("dtype", "present", "absent"),
    [
        ("u1", [0, 7.0, np.int64(255)], [1, -1, 256, 0.5, np.nan, 2**70]),
        ("f4", [np.nan, 0.0, np.float32(0.1)], [0.1, np.inf]),
        ("U3", ["a", "abc"], ["ab", "abcd"]),
        ("i4,f4", [(1, 2.5)], [(1, 2.0), (1.5, 2.5), (2**40, 2.5)]),
    ],
)
def test_in(make, dtype, present, absent):
    keys = make(dtype)
    assert not any(key in keys for key in present)
    keys.add(np.array(present, dtype))
    assert all(key in keys for key in present)
    assert not any(key in keys for key in absent)
    with pytest.raises(TypeError, match="one key"):
        keys.__contains__(present)


def test_it_stands_as_a_set_in_any_call(make):
    keys, a = make("f4"), np.array([1, np.nan, 2.5, 7])
    assert not keys
    assert not uniqd.isin(a, keys).any()
    keys.add([np.nan, 7, 2.5])
    assert uniqd.isin(a, keys).tolist() == [False, False, True, True]
    assert uniqd.isin(np.float32(a), keys, invert=True, equal_nan=True).tolist() == [1, 0, 0, 0]
    assert uniqd.count(np.arange(9), isin=keys) == 1
    assert uniqd.select(np.arange(6, 9), notin=keys).tolist() == [6, 8]


@pytest.mark.parametrize(
    ("dtype", "held", "not_held"),
    [
        ("u8", np.int8([1, 2]), np.int8([3, -1])),
        ("u8", [[2**64 - 1], [1.0]], [3, 2**64]),
        ("i8", np.array([1.0, -(2.0**63)]), np.array([3, 2.0**63])),
        ("i8", [2**53 + 1, 1.0], [3, 0.5]),
        ("i4", range(2), np.array([3, np.nan])),
        ("f8", np.int64([2**53, 1]), np.int64([3, 2**53 + 1])),
        ("f4", np.array([np.inf, 0.5]), np.array([3, 0.1])),
        ("?", [0, 1], 2),
        ("U2", ["a", "bc"], ["d", "efg"]),
        ("M8[D]", np.array([0, 24], "M8[h]"), np.array([48, 49], "M8[h]")),
        ("u1,f4", [(1, 2), (1, 2.5)], np.array([(3, 3), (256, 3)], "i8,f8")),
    ],
)
def test_keys_are_converted_exactly_or_refused(make, dtype, held, not_held):
    keys = make(dtype)
    assert keys.add(held).all()
    with pytest.raises(ValueError, match="cannot hold"):
        keys.add(not_held)
    same(keys.values(), np.array(held, dtype).reshape(-1))


def test_lists_of_strings(make):
    words = make("U5")
    assert words.add([]).shape == make("M8[D]").add([]).shape == (0,)
    assert words.add([["a"], ["hello"]]).tolist() == [[True], [True]]
    assert uniqd.isin([["b", "a"]], words).tolist() == [[False, True]]
    with pytest.raises(TypeError, match="cannot mix"):
        words.add(["b", 1])
    assert len(words) == 2


def test_bad_arguments():
    with pytest.raises(uniqd.UnavailableError, match="needs a daemon"):
        uniqd.Set("i8", shared=True)
    with pytest.raises(ValueError, match="place 'gpu'"):
        uniqd.Set("i8", on="gpu")
    with pytest.raises(ValueError, match="place 'caller'"):
        uniqd.Set("i8", shared=True, on="caller")
    with pytest.raises(TypeError, match="one element"):
        uniqd.Set("3i8")
    with pytest.raises(TypeError, match="cannot compare"):
        uniqd.Set("i8").add(np.array(["1"]))
    with pytest.raises(TypeError, match="cannot compare"):
        uniqd.isin(np.array([1], "M8[h]"), uniqd.Set("M8[D]"))


def test_an_own_set_stays_in_its_process():
    keys = uniqd.Set("i8")
    keys.add([1, 2])
    with pytest.raises(TypeError, match="shared=True"):
        pickle.dumps(keys)

    def use():
        for call in (lambda: keys.add([3]), lambda: len(keys), lambda: uniqd.isin([1], keys)):
            with pytest.raises(uniqd.HandleError, match="after a fork"):
                call()

    child = multiprocessing.get_context("fork").Process(target=use)
    child.start()
    child.join()
    assert child.exitcode == 0
    assert keys.values().tolist() == [1, 2]


def _new_keys(keys, batch):
    return batch[keys.add(batch)]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_each_key_is_new_to_one_process(daemon, method):
    batches = np.random.default_rng(SEED).integers(50_000, size=(32, 4000))
    keys = uniqd.Set("i8", shared=True)
    with multiprocessing.get_context(method).Pool(4) as pool:
        new = pool.starmap(_new_keys, [(keys, batch) for batch in batches], chunksize=1)
    same(np.sort(np.concatenate(new)), np.unique(batches))
    same(np.sort(keys.values()), np.unique(batches))


def test_a_shared_set_is_charged_while_its_creator_holds_it(own_daemon):
    def used():
        quotas = uniqd.status().quotas
        return quotas["host_bytes"].used + quotas["gpu_bytes"].used

    before = used()
    keys = uniqd.Set("i8", shared=True)
    for start in range(0, 100_000, 1000):
        keys.add(np.arange(start, start + 1000))
    reference = pickle.loads(pickle.dumps(keys))
    reference.free()
    assert used() > before + 8 * len(reference)
    del keys
    gc.collect()
    assert used() == before
    with pytest.raises(uniqd.HandleError):
        len(reference)


@pytest.mark.gpu
@pytest.mark.parametrize("on", ["gpu", "cpu"])
def test_a_shared_set_of_cuda_tensors(gpu_library, on, recwarn):
    torch = gpu_library("torch")
    ids = np.random.default_rng(SEED).integers(50_000, size=(2, 100_000))
    is_new = np.zeros(ids.size, bool)
    is_new[np.unique(ids, return_index=True)[1]] = True
    with uniqd.Set("i8", shared=True, on=on) as keys, torch.cuda.stream(torch.cuda.Stream()):
        for batch, expected in zip(
            torch.from_numpy(ids).cuda(), is_new.reshape(2, -1), strict=True
        ):
            torch.cuda._sleep(20_000_000)  # the daemon must wait for the keys to be written
            mask = keys.add(batch * 3)
            assert mask.is_cuda
            same(mask.cpu().numpy(), expected)
        same(keys.values(), ids.ravel()[is_new] * 3)
        probes = torch.arange(1000, device="cuda")
        same(uniqd.isin(probes, keys).cpu().numpy(), np.isin(np.arange(1000), ids * 3))
