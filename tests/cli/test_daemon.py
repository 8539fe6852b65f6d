"""Choosing a daemon and a place, and asking after them."""

import pytest

from support import answer, on_terminal, plain, trouble


@pytest.mark.parametrize("way", ["unix", "ipc", "tcp"])
def test_status_and_ping_show_the_address(daemon, way):
    settings, address = daemon.settings(way), daemon.address(way)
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
    assert "token" in trouble("ping", "--address", address).lower()
    assert "token" in trouble("ping", "--address", address, env={"UNIQD_TOKEN": "0" * 32})


def test_what_cannot_be_had_is_no_fallback(save):
    path = save([1])
    assert "absent.sock" in trouble("count", path, "--address", "unix://absent.sock")
    assert "gpu" in trouble("count", path, "--on", "gpu").lower()
    assert "gpu" in trouble("equal", path, save([[1]], name="b.npy"), "--on", "gpu").lower()
    assert "embedded" in trouble("ping")


def test_info_needs_no_daemon(save):
    assert answer("info", save([1], ">u2"), "--address", "unix://absent.sock") == {
        "type": "u16",
        "shape": [1],
        "count": 1,
        "bytes": 2,
        "order": "C",
        "byte_order": "big",
    }
