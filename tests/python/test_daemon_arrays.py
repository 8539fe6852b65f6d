"""Shared, resident and named arrays, and losing the daemon."""

import gc
import os
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest
from samples import same
from support import answer, private_daemon

import uniqd

A = np.arange(24).reshape(4, 6) // 2


def test_a_shared_array_is_numpys_and_lasts_as_long_as_a_view(daemon):
    def mappings():
        with open("/proc/self/maps") as maps:
            return maps.read().count("memfd:")

    uniqd.ping()
    gc.collect()
    shared = uniqd.shared_zeros((4, 6), "i8")
    assert type(shared) is np.ndarray
    shared[...] = A
    row = shared[1]
    del shared
    assert uniqd.unique_consecutive(row, out=row, on="cpu").tolist() == [3, 4, 5]
    assert uniqd.ran_on() == "cpu"
    before = mappings()
    del row
    assert mappings() == before - 1


def test_views_of_a_resident_array(daemon):
    resident = uniqd.upload(A)
    for pick in [
        lambda a: a[1:3],
        lambda a: a[-1][::-2],
        lambda a: a[2][3],
        lambda a: a[4:],
        lambda a: a.reshape(-1)[20:2:-3].reshape(2, 3),
    ]:
        same(np.asarray(pick(resident)), np.asarray(pick(A)))
    with pytest.raises(IndexError, match="step"):
        resident[::2]
    resident[0].write(np.full(6, 9))
    assert uniqd.count(resident, 9) == 8


def test_a_jobs_output_stays_in_the_daemon(daemon):
    with uniqd.resident_zeros(24, int) as output:
        kept = uniqd.unique_consecutive(uniqd.upload(A), out=output)
        assert isinstance(kept, uniqd.ResidentArray)
        assert uniqd.array_equal(kept, np.arange(12))
    with pytest.raises(uniqd.HandleError):
        uniqd.count_nonzero(kept)


def test_a_resident_array_is_freed_with_its_last_view(daemon):
    view = uniqd.upload(A)[1]
    borrowed = pickle.loads(pickle.dumps(view))
    assert uniqd.count(borrowed, 3) == 2
    del view
    with pytest.raises(uniqd.HandleError):
        uniqd.count(borrowed, 3)


def test_arrays_keep_their_connection(daemon):
    there = uniqd.upload(A)
    uniqd.connect("embedded")
    assert uniqd.array_equal(A, there)
    with pytest.raises(ValueError, match="two connections"):
        uniqd.array_equal(there, uniqd.upload(A))
    with pytest.raises(TypeError, match="no daemon"):
        pickle.dumps(uniqd.upload(A))


def test_named_arrays(daemon):
    uniqd.put("model", {"w": A.T, "b": np.float32(2)}, public=True)
    follower, fixed = uniqd.get("model:w"), uniqd.get("model:w", fix_version=True)
    same(follower.numpy(), A.T)
    assert {name: a.shape for name, a in uniqd.get_members("model").items()} == {
        "w": (6, 4),
        "b": (),
    }
    assert [(e.members, e.public) for e in uniqd.names() if e.name == "model"] == [(2, True)]
    with pytest.raises(uniqd.NotFoundError, match="'w', 'b'"):
        uniqd.get("model")
    with pytest.raises(uniqd.InvalidError, match="read-only"):
        uniqd.select(A, out=follower)
    with pytest.raises(TypeError, match="objects"):
        uniqd.put("model", {"w": A, "bad": object()})
    with pytest.raises(uniqd.InvalidError):
        uniqd.put("model", {"w": A, "line\nbreak": A})
    assert uniqd.count(fixed, 0) == 2
    uniqd.put("model", {"w": A.T * 0})
    assert uniqd.count(follower, 0) == 24
    with pytest.raises(uniqd.ChangedError):
        uniqd.count(fixed, 0)
    uniqd.remove("model")
    with pytest.raises(uniqd.NotFoundError, match="model"):
        uniqd.count(follower, 0)


def test_uniqctl_and_python_read_each_others_names(daemon, tmp_path):
    a = np.array([("2024-01-31", 1.5), ("2024-02-29", 2)], [("day", "M8[D]"), ("level", "f8")])
    np.save(tmp_path / "a.npy", a)
    answer("put", "from-shell", tmp_path / "a.npy", env=daemon.settings("unix"))
    same(uniqd.get("from-shell").numpy(), a)
    uniqd.put("from-python", a)
    answer("get", "from-python", "-o", tmp_path / "b.npy", env=daemon.settings("unix"))
    same(np.load(tmp_path / "b.npy"), a)


def test_status_and_jobs(daemon):
    status = uniqd.status()
    assert (status.pid, status.address) == (daemon.process.pid, daemon.address("unix"))
    assert "cpu" in [device.place for device in status.devices]
    assert all(
        each.is_released is each.is_shared is False
        for each in status.devices
        if each.place == "cpu"
    )
    assert status.quotas["connections"].used >= 1
    assert uniqd.jobs() == []
    with pytest.raises(uniqd.NotFoundError):
        uniqd.cancel_job(2**40)


def test_a_token_names_the_user_over_tcp(daemon):
    settings = daemon.settings("tcp")
    with pytest.raises(uniqd.DeniedError):
        uniqd.connect(settings["UNIQD_ADDRESS"], token="wrong")
    uniqd.connect(settings["UNIQD_ADDRESS"], token=settings["UNIQD_TOKEN"])
    assert uniqd.count(uniqd.upload(A), 3) == 2


def test_losing_the_daemon(own_daemon):
    resident, shared = uniqd.upload(A), uniqd.share(A)
    own_daemon.process.kill()
    own_daemon.process.wait()
    with pytest.raises(ConnectionError):
        uniqd.count(resident, 3)
    assert uniqd.count(shared, 3, on="caller") == 2


def test_a_listing_says_when_it_leaves_out_the_systems_daemon(daemon, monkeypatch, recwarn):
    uniqd.names()
    assert not recwarn
    monkeypatch.setattr(uniqd._core, "hidden_address", lambda client: "unix:///elsewhere")
    with pytest.warns(UserWarning, match="unix:///elsewhere"):
        uniqd.names()


@pytest.mark.skipif(
    os.path.lexists("/run/uniqd"), reason="the search could find the system's daemon"
)
def test_the_search_outlasts_a_dead_daemon_and_finds_the_next(monkeypatch):
    with tempfile.TemporaryDirectory(prefix="uniqd-") as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        monkeypatch.delenv("UNIQD_ADDRESS")
        monkeypatch.setattr(uniqd._session, "connected", None)
        link = Path(folder, "uniqd")
        for _ in range(2):
            assert uniqd.count([1, 2, 1], 1) == 2
            with pytest.raises(ConnectionError):
                uniqd.names()
            with pytest.raises(TypeError, match="cannot leave its process"):
                pickle.dumps(uniqd.upload(A))
            with private_daemon() as private:
                link.unlink(missing_ok=True)
                link.symlink_to(Path(private.address("unix").removeprefix("unix://")).parent)
                assert uniqd.status().pid == private.process.pid
                assert uniqd.count(pickle.loads(pickle.dumps(kept := uniqd.upload(A))), 3) == 2
                kept.free()
                private.process.kill()
                private.process.wait()
                assert uniqd.count([1, 2, 1], 1) == 2
