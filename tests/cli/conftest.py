"""Fixtures: a folder for each test, and one private daemon for all."""

import os

import numpy as np
import pytest

pytest.register_assert_rewrite("support")

from support import answer, private_daemon  # noqa: E402

DAEMON_ROUTES = [
    f"{transport}-{place}" for transport in ("unix", "ipc", "tcp") for place in ("cpu", "gpu")
]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save():
    def save_array(values, dtype=None, name="a.npy"):
        np.save(name, np.asarray(values, dtype))
        return name

    return save_array


@pytest.fixture(scope="session")
def daemon():
    with private_daemon() as private:
        yield private


@pytest.fixture(params=["embedded-caller", *DAEMON_ROUTES])
def ask(request):
    """answer(), by each transport and on each place, checking that the job ran there."""
    transport, place = request.param.split("-")
    settings = (
        {} if transport == "embedded" else request.getfixturevalue("daemon").settings(transport)
    )
    if place == "gpu" and (reason := answer("status", env=settings)["no_gpu_reason"]):
        give_up = pytest.fail if os.environ.get("UNIQD_REQUIRE_GPU") == "1" else pytest.skip
        give_up(f"no GPU: {reason}")

    def ask_there(*arguments):
        result = answer(*arguments, "--on", place, env=settings)
        assert result.pop("ran_on") == place
        return result

    return ask_there
