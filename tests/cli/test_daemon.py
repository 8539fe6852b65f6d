"""Choosing a daemon and a place, asking after them, and keeping arrays there."""

import os
import signal
import stat
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from support import (
    TIMEOUT_S,
    answer,
    by_name,
    error_of,
    on_terminal,
    plain,
    private_daemon,
    run,
    save_safetensors,
    start,
)


@pytest.mark.parametrize("transport", ["unix", "ipc", "tcp"])
def test_status_and_ping_show_the_address(daemon, transport):
    settings, address = daemon.settings(transport), daemon.address(transport)
    status = answer("status", env=settings)
    assert (status["address"], status["pid"]) == (address, daemon.process.pid)
    assert "cpu" in [device["place"] for device in status["devices"]]
    assert answer("ping", env=settings)["address"] == address
    for command in ("status", "ping"):
        assert plain(command, env=settings).startswith(f"address\t{address}\n")
        assert address in on_terminal(command, env=settings)


def test_options_overrule_the_environment(daemon, save):
    settings = {**daemon.settings("unix"), "UNIQD_ON": "cpu"}
    path = save([1])
    assert "ran on the daemon's CPU" in on_terminal("count", path, env=settings)
    assert answer("count", path, "--on", "auto", env=settings)["ran_on"] == "caller"
    assert answer("status", "--address", "embedded", env=settings)["address"] == "embedded"


def test_tcp_needs_the_token(daemon):
    address = daemon.address("tcp")
    assert "token" in error_of("ping", "--address", address).lower()
    assert "token" in error_of("ping", "--address", address, env={"UNIQD_TOKEN": "0" * 32})


def test_what_cannot_be_had_is_no_fallback(save):
    path = save([1])
    assert "absent.sock" in error_of("count", path, "--address", "unix://absent.sock")
    assert "gpu" in error_of("count", path, "--on", "gpu").lower()
    assert "gpu" in error_of("equal", path, save([[1]], name="b.npy"), "--on", "gpu").lower()
    assert "embedded" in error_of("ping")


def test_info_needs_no_daemon(save):
    assert answer("info", save([1], ">u2"), "--address", "unix://absent.sock") == {
        "type": "u16",
        "shape": [1],
        "count": 1,
        "bytes": 2,
        "order": "C",
        "byte_order": "big",
    }


@pytest.fixture(params=["unix", "ipc", "tcp"])
def there(daemon, request):
    """Options that reach the daemon, which is left with no names."""
    options = {"env": daemon.settings(request.param)}
    yield options
    for entry in answer("ls", **options)["arrays"]:
        plain("rm", entry["name"], **options)


def test_an_array_is_put_used_fetched_and_removed(there, save):
    array = np.asfortranarray(np.arange(6000, dtype=">i4").reshape(60, 100) // 7)
    assert answer("put", "grid", save(array), **there) == {
        "name": "grid",
        "members": 1,
        "bytes": 24000,
    }
    (entry,) = answer("ls", **there)["arrays"]
    assert (entry["name"], entry["public"]) == ("grid", False)
    for name in ("@grid", f"@{entry['owner']}/grid", f"@{os.getuid()}/grid"):
        assert answer("equal", name, "a.npy", **there)["equal"]
    assert answer("unique", "@grid:3", **there)["values"] == array[:, 3].tolist()
    assert answer("find", "@grid", "--value", 15, "--order", "F", **there)["index"] == 5 * 60 + 1
    assert "is 15, at index 105, position (1, 5)" in on_terminal(
        "find", "@grid", "--where", "x > 14", **there
    )
    answer("get", "grid", "-o", "out.npy", **there)
    assert np.array_equal(np.load("out.npy"), array)
    assert plain("rm", "@grid", **there) == ""
    assert there["env"]["UNIQD_ADDRESS"] in error_of("count", "@grid", **there)


def test_a_checkpoint_is_put_whole_or_not_at_all(there):
    tensors = {
        "m.w": ("BF16", np.array([[0x3F80, 0x7FC0]], "u2")),
        "m.step": np.array(7),
        "m.none": np.zeros(0),
    }
    save_safetensors("a.safetensors", tensors)
    answer("put", "golden", "a.safetensors", "--strip-prefix", "m.", "--public", **there)
    np.savez("bad.npz", w=[1], wide=np.ones(1, np.longdouble))
    assert "long doubles" in error_of("put", "golden", "bad.npz", **there)
    assert by_name(answer("count", "@golden", "--value", "nan", **there), "count") == {
        "w": 1,
        "step": 0,
        "none": 0,
    }
    assert answer("unique", "@golden:step", **there)["values"] == [7]
    assert "did you mean 'step'" in error_of("count", "@golden:stpe", **there)
    answer("get", "golden", "-o", "out.safetensors", **there)
    for copy in ("@golden", "out.safetensors"):
        assert answer("diff", "a.safetensors", copy, "--strip-prefix", "m.", **there)["equal"]
    answer("get", "golden", "-o", "out.npz", **there)
    with np.load("out.npz") as archive:
        np.testing.assert_array_equal(archive["w"], [[1, np.nan]])
        assert archive["step"].shape == ()
    assert "yes" in on_terminal("ls", **there)


def test_records_keep_their_names_and_times(there, save):
    array = np.array(
        [(1.5, "2020-01-02", 1), (2, "NaT", 2)], [("x", "f4"), ("day", "M8[D]"), ("n", "u1")]
    )
    answer("put", "days", save(array), **there)
    assert answer("unique", "@days:day", **there)["values"] == ["2020-01-02", None]
    assert answer("count", "@days:x", "--value", 1.5, **there)["count"] == 1
    answer("get", "days", "-o", "out.npy", **there)
    assert (np.load("out.npy").dtype, np.load("out.npy").tobytes()) == (
        array.dtype,
        array.tobytes(),
    )


def test_a_table_keeps_its_text(there):
    cities = ["Oslo", "Århus", "", "Oslo"]
    rows = "".join(f"{city},{n},2020-01-0{n}\n" for n, city in enumerate(cities, 1))
    Path("a.csv").write_text(f"city,n,day\n{rows}", "utf-8")
    Path("b.csv").write_text(f"city,n,day\n{rows.replace('Århus', 'Aarhus')}", "utf-8")
    answer("put", "table", "a.csv", **there)
    assert by_name(answer("info", "@table", **there), "type")["city"] == "text"
    assert answer("distinct", "@table:city", **there)["values"] == ["Oslo", "Århus", None]
    assert answer("count", "@table:city", "--value", "Oslo", **there)["count"] == 2
    assert answer("equal", "a.csv", "@table", **there)["equal"]
    assert by_name(answer("diff", "b.csv", "@table", **there), "index")["city"] == 1
    assert b"as empty text" in run("get", "table", "-o", "out.npz", **there).stderr
    with np.load("out.npz") as archive:
        assert archive["city"].tolist() == cities

    for columns in ("city", "n,city,day"):
        answer("put", "part", f"a.csv:{columns}", **there)
        assert answer("equal", "@part", f"a.csv:{columns}", **there)["equal"]
    assert answer("unique", "@part:city", **there)["values"] == [city or None for city in cities]


def test_what_outgrows_the_quota_runs_in_the_caller(save):
    values = np.arange(6 << 20, dtype="i4")
    save(values)
    values[-2] = 0
    save(values, name="b.npy")
    with private_daemon("--limit", "user_host_memory=20M") as daemon:
        there = {"env": daemon.settings("unix")}
        answer("put", "a", "a.npy", **there)
        found = answer("diff", "b.npy", "@a", "--indices", **there)
        assert (found["first"], found["ran_on"]) == ([values.size - 2], "caller")
        answer("select", "@a", "-o", "out.npy", **there)
        assert np.array_equal(np.load("out.npy"), np.arange(1, values.size))
        assert "user_host_memory" in error_of("select", "@a", "--on", "cpu", **there)
        np.savez("parts.npz", *np.split(values, 6))  # each fits, but not all together
        counted = answer("count", "parts.npz", "--on", "cpu", **there)
        assert counted["count"] == np.count_nonzero(values)


def test_admin_commands(there, save):
    answer("put", "a", save(range(1000)), **there)
    own = answer("status", **there)["users"][0]
    assert (own["uid"], own["names"]) == (os.getuid(), 1)
    assert own["disk_bytes"] >= 8000
    assert f"uid {os.getuid()}" in on_terminal("status", **there)
    assert answer("ps", **there)["jobs"] == []
    assert "99999" in error_of("cancel", 99999, **there)


def jobs_once(condition, there):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition(jobs := answer("ps", **there)["jobs"]):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return jobs


@pytest.mark.parametrize("how", ["cancel", "Ctrl-C"])
def test_a_running_job_is_listed_and_stopped(there, save, how):
    answer("put", "a", save(np.zeros(32 << 20, "u1")), **there)
    slow = " + ".join(f"{n} // (x + {n})" for n in range(1, 200)) + " == 0"
    with start("count", "@a", "--where", slow, "--on", "cpu", **there) as process:
        (job,) = jobs_once(bool, there)
        assert (job["operation"], job["uid"]) == ("count", os.getuid())
        if how == "cancel":
            plain("cancel", job["id"], **there)
        else:
            process.send_signal(signal.SIGINT)
        output, message = process.communicate(timeout=TIMEOUT_S)
    assert (output, process.returncode) == (b"", 2 if how == "cancel" else -signal.SIGINT)
    assert (b"cancel" in message) == (how == "cancel")
    jobs_once(lambda jobs: not jobs, there)


@pytest.mark.parametrize("arguments", ["count @a", "put a a.npy", "ls", "rm a", "get a -o b.npy"])
def test_embedded_has_no_names(save, arguments):
    save([1])
    assert "embedded" in error_of(*arguments.split())


@pytest.mark.skipif(os.path.lexists("/run/uniqd/uniqd.sock"), reason="a system daemon is installed")
@pytest.mark.parametrize("state", ["stopped", "stale socket"])
def test_a_failed_daemon_fails_only_what_needs_it(save, state):
    save([1, 0, 2])
    with private_daemon() as daemon, tempfile.TemporaryDirectory(prefix="uniqd-") as home:
        found = Path(home, "uniqd/uniqd.sock")
        found.parent.mkdir()
        searching = {"env": {"UNIQD_ADDRESS": "", "XDG_RUNTIME_DIR": home}}
        if state == "stopped":
            found.symlink_to(daemon.address("unix").removeprefix("unix://"))
        else:
            os.mknod(found, stat.S_IFSOCK | 0o600)
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            for arguments in ("count", "count --on caller", "distinct", "select"):
                result = answer(*arguments.split(), "a.npy", **searching)
                assert (result["count"], result["ran_on"]) == (
                    2 + (arguments == "distinct"),
                    "caller",
                )
            needs = ["ls", "ps", "status", "ping", "metrics", "rm a", "cancel 1", "put a a.npy"]
            needs += ["count @a", "count a.npy --on cpu"]
            for process in [start(*arguments.split(), **searching) for arguments in needs]:
                output, message = process.communicate(timeout=TIMEOUT_S)
                assert (process.returncode, output) == (2, b""), process.args
                assert message.decode().count(str(found)) == 1, message
        finally:
            daemon.process.send_signal(signal.SIGCONT)
