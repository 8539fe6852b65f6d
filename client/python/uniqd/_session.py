"""The process's connection, and what can be asked about the daemon behind it."""

import functools
from typing import NamedTuple

from . import _core
from ._view import Client, Place

#: None until the first job or connect().
connected: Client | None = None


def connect(
    address: str | None = None,
    *,
    token: str | None = None,
    on: Place | None = None,
    timeout: float | None = None,
) -> None:
    """Chooses the daemon and the defaults for this process. The first job does so by itself.

    `address` is unix://PATH, ipc://PATH, [tls+]tcp://HOST:PORT or "embedded"; by default it is
    $UNIQD_ADDRESS, or else found by a search. Resident and named arrays keep the connection that
    they came from.
    """
    global connected
    connected = _core.connect(address, token, on, timeout)


def current() -> Client:
    global connected
    if connected is None:
        found = _core.connect(None, None, None, None)
        connected = connected or found  # another thread may have connected meanwhile
    return connected


@functools.cache
def _side_client(address: str) -> Client:
    return _core.connect(address, None, None, None)


def client_at(wanted: str) -> Client:
    if connected is not None and _core.address(connected) == wanted:
        return connected
    return _side_client(wanted)


def address() -> str:
    """The daemon's address, or "embedded"."""
    return _core.address(current())


def ran_on() -> Place | None:
    """Where this thread's latest job ran: "stream", "caller", or the daemon's "gpu" or "cpu"."""
    return _core.ran_on()


def forget_device_memory() -> None:
    """Makes the daemon close the small CUDA allocations that it keeps open after a job."""
    if connected is not None:
        _core.forget_device_memory(connected)


def ping() -> None:
    """Makes one round trip to the daemon."""
    _core.ping(current())


class Device(NamedTuple):
    place: Place
    gpu: int
    name: str
    memory_used: int
    memory_limit: int
    memory_cached: int
    memory_pinned: int
    jobs_queued: int
    jobs_done: int
    is_released: bool  #: an idle GPU that has given its context back
    is_shared: bool  #: a GPU on which other programs are busy


class Quota(NamedTuple):
    used: int
    limit: int | None


class Status(NamedTuple):
    address: str
    version: str
    pid: int
    no_gpu_reason: str
    devices: list[Device]
    quotas: dict[str, Quota]


def status() -> Status:
    """The daemon's devices, and the caller's use of its quotas."""
    version, pid, reason, devices, quotas = _core.report(current())
    used = {name: Quota(*quota) for name, quota in quotas.items()}
    return Status(address(), version, pid, reason, [Device(*each) for each in devices], used)


class JobEntry(NamedTuple):
    id: int
    operation: str
    uid: int
    pid: int
    place: Place
    state: str
    seconds: float
    done: int
    total: int


def jobs() -> list[JobEntry]:
    """The jobs that all the user's processes have in the daemon, oldest first."""
    return [JobEntry(*each) for each in _core.list_jobs(current())]


def cancel_job(id: int) -> None:
    """Cancels one of `jobs()`, and returns when it has ended."""
    _core.cancel_job(current(), id)
