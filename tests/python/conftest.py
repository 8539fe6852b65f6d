"""Fixtures: private daemons, the places where jobs run, and the kinds of array."""

import os
import sys
from pathlib import Path

import pytest
from samples import KINDS

import uniqd

# uniqctl's tests have the code that starts a private daemon.
sys.path.append(str(Path(__file__).parents[1] / "cli"))
from support import private_daemon  # noqa: E402

# No test, and no process that one starts, may find the machine's own daemon.
os.environ["UNIQD_ADDRESS"] = "embedded"
os.environ.pop("UNIQD_ON", None)


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU")


@pytest.fixture(scope="session")
def first_daemon():
    with private_daemon() as private:
        yield private


@pytest.fixture(scope="module")
def second_daemon():
    with private_daemon() as private:
        yield private


@pytest.fixture(autouse=True)
def _embedded():
    uniqd.connect("embedded")


@pytest.fixture
def daemon(_embedded, first_daemon, monkeypatch):
    monkeypatch.setenv("UNIQD_ADDRESS", first_daemon.address("unix"))
    uniqd.connect()
    return first_daemon


@pytest.fixture
def own_daemon(_embedded):
    """One that the test may kill."""
    with private_daemon() as private:
        uniqd.connect(private.address("unix"))
        yield private


def need_gpu(request, library):
    give_up = pytest.fail if os.environ.get("UNIQD_REQUIRE_GPU") == "1" else pytest.skip
    request.getfixturevalue("daemon")
    if reason := uniqd.status().no_gpu_reason:
        give_up(f"no GPU: {reason}")
    try:
        __import__(library)
    except ImportError:
        give_up(f"{library} is not installed")


@pytest.fixture(
    params=[pytest.param(name, marks=[pytest.mark.gpu] * KINDS[name].on_gpu) for name in KINDS]
)
def kind(request):
    chosen = KINDS[request.param]
    if chosen.on_gpu:
        need_gpu(request, chosen.library)
    else:
        pytest.importorskip(chosen.library)
    if chosen.needs_daemon:
        uniqd.connect(request.getfixturevalue("daemon").address("unix"), on=chosen.on)
    return chosen


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def torch_device(request):
    if request.param == "cuda":
        need_gpu(request, "torch")
    pytest.importorskip("torch")
    return request.param


@pytest.fixture
def gpu_library(request):
    def load(name):
        need_gpu(request, name)
        return sys.modules[name]

    return load
