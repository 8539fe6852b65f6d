"""Threads, futures, Ctrl-C and worker processes."""

import asyncio
import concurrent.futures
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import uniqd

A = np.arange(1 << 22, dtype="i4") // 4


@pytest.fixture(params=["caller", "daemon"])
def endless(request):
    """An array that takes no memory, and hours to count."""
    if request.param == "caller":
        return np.broadcast_to(np.uint8(1), 1 << 46)
    request.getfixturevalue("daemon")
    one = uniqd.upload(np.uint8([1]), on="cpu")
    one._view, one._shape = one._view._replace(length=1 << 46, stride=0), (1 << 46,)
    return one


def slow_count(a, **options):
    return uniqd.count_if(a, "x % 3 == 1", **options)


def with_ctrl_c(after_seconds, call):
    threading.Timer(after_seconds, os.kill, (os.getpid(), signal.SIGINT)).start()
    call()


def test_ctrl_c_from_a_thread_that_needs_the_gil(endless):
    with pytest.raises(KeyboardInterrupt):
        with_ctrl_c(0.1, lambda: slow_count(endless, timeout=60))
    assert slow_count(endless[:5]) == 5
    assert uniqd.address() == "embedded" or uniqd.jobs() == []


def test_a_deadline(endless):
    with pytest.raises(TimeoutError):
        slow_count(endless, timeout=0.02)


def test_cancelling_a_running_future(endless):
    future = uniqd.submit(slow_count, endless, timeout=60)
    with pytest.raises(TimeoutError):
        future.result(0.1)
    assert future.cancel()
    assert concurrent.futures.wait([future], 0).done == {future}
    assert uniqd.address() == "embedded" or uniqd.jobs() == []


@pytest.mark.parametrize("endless", ["daemon"], indirect=True)
def test_cancelling_a_job_by_its_id(endless):
    future = uniqd.submit(slow_count, endless, timeout=60)
    while not (jobs := uniqd.jobs()) and not future.done():
        time.sleep(0.01)
    assert (jobs[0].operation, jobs[0].pid) == ("count", os.getpid())
    uniqd.cancel_job(jobs[0].id)
    with pytest.raises(uniqd.CancelledError):
        future.result()


def test_await(endless):
    async def main():
        counts = [uniqd.submit(uniqd.count, A, value) for value in (0, -1)]
        assert await asyncio.gather(*counts) == [4, 0]
        assert (counts[0].ran_on, counts[0].cancel()) == ("caller", False)
        with pytest.raises(uniqd.InvalidError):
            await uniqd.submit(uniqd.count_if, A, "x >")
        slow = uniqd.submit(slow_count, endless, timeout=60)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(slow, 0.05)
        assert slow.cancelled()

    asyncio.run(main())


@pytest.mark.parametrize("method", ["await", "wrap_future", "cancel"])
def test_cancelling_leaves_the_event_loop_running(method):
    """The call cannot stop until the loop lets it, as a sort cannot until it ends."""
    started, may_end = threading.Event(), threading.Event()
    was_let = []

    def uninterruptible():
        started.set()
        was_let.append(may_end.wait(20))
        return uniqd.count(A, 0)

    def let_end_once_cancelled(future):
        then = (may_end.set,) if future._cancel_requested else (let_end_once_cancelled, future)
        asyncio.get_running_loop().call_later(0.05, *then)

    async def main():
        future = uniqd.submit(uninterruptible)
        started.wait()
        if method == "await":
            let_end_once_cancelled(future)
        if method == "cancel":
            assert future.cancel()
        else:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(
                    future if method == "await" else asyncio.wrap_future(future), 0.01
                )
        assert future.done() == (method == "await")
        may_end.set()
        with pytest.raises(asyncio.CancelledError):
            await future
        assert (was_let, future.cancelled()) == ([True], True)

    asyncio.run(main())


def test_cancelling_stops_a_call_of_many_short_jobs():
    started = threading.Event()

    def many():
        for _ in range(10**7):
            uniqd.count(A[:4], 0)
            started.set()

    future = uniqd.submit(many)
    started.wait()
    assert future.cancel()


def test_a_job_in_place_that_has_begun_to_write_gives_its_result(daemon):
    a = uniqd.share(np.arange(1 << 20) % 2 * 1e300)
    future = uniqd.submit(uniqd.select, a, "x % 0.7 + x % 0.3 > 0", out=a, on="cpu")
    while not a[0] and not future.done():
        time.sleep(0.001)
    assert not future.cancel()
    assert len(future.result()) == len(a) // 2


ENDLESS_FUTURES = """
import concurrent.futures, os, signal, sys, threading, time, numpy as np, uniqd
signal.signal(signal.SIGINT, signal.default_int_handler)
a = np.broadcast_to(np.uint8(1), 1 << 46)
futures = [uniqd.submit(uniqd.count_if, a, "x % 3 == 1") for _ in range(50)]
timer = threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT))
timer.start()
"""


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("futures[0].result()", -signal.SIGINT),
        ("concurrent.futures.wait(futures)", -signal.SIGINT),
        ("try: futures[-1].exception()\nexcept KeyboardInterrupt: sys.exit(3)", 3),
        ("pass", 0),
    ],
    ids=["result", "wait", "caught", "while exiting"],
)
def test_ctrl_c_ends_a_program_with_futures(ending, status):
    command = [sys.executable, "-Bc", ENDLESS_FUTURES + ending]
    assert subprocess.run(command, capture_output=True, timeout=60).returncode == status


def test_an_ordinary_exit_waits_for_futures(daemon):
    program = "import time, uniqd; uniqd.submit(lambda: (time.sleep(0.2), uniqd.put('late', [4])))"
    subprocess.run([sys.executable, "-Bc", program], check=True)
    assert uniqd.get("late").numpy().tolist() == [4]


def test_a_large_put_sees_whole_jobs(daemon):
    shared, is_done = uniqd.shared_zeros(72 << 20, "u1"), threading.Event()

    def refill():
        for value in itertools.takewhile(lambda _: not is_done.is_set(), itertools.cycle([1, 2])):
            uniqd.select(np.broadcast_to(np.uint8(value), shared.shape), out=shared)

    writer = uniqd.submit(refill)
    try:
        for _ in range(3):
            uniqd.put("whole", shared)
            assert uniqd.count_runs(uniqd.get("whole")) == 1
    finally:
        is_done.set()
    writer.result()
    uniqd.remove("whole")


def test_ctrl_c_ends_a_put(daemon):
    with pytest.raises(KeyboardInterrupt):
        with_ctrl_c(0.05, lambda: uniqd.put("long", np.broadcast_to(np.uint8(1), 1 << 30)))
    assert "long" not in [entry.name for entry in uniqd.names()]


def work(arrays):
    return [uniqd.submit(uniqd.count_runs, each).result() for each in [A, *arrays]]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_after_the_parent_has_used_it(daemon, method):
    uniqd.put("steps", A[:400])
    arrays = [uniqd.upload(A[:400]), uniqd.get("steps"), uniqd.share(A[:400])]
    expected = [len(A) // 4, 100, 100, 100]
    assert work(arrays) == expected
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(work, [arrays] * 4).get(120) == [expected] * 4
    assert work(arrays) == expected


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_shares_memory_and_frees_nothing_of_its_parents(daemon):
    resident, shared = uniqd.upload(A[:8]), uniqd.share(A[:8])

    def child():
        resident.free()
        uniqd.select(shared, 1, out=shared, on="cpu")

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert (process.exitcode, shared[0], uniqd.count(resident, 1)) == (0, 1, 4)


def test_a_bad_uniqd_threads_is_refused(monkeypatch):
    monkeypatch.setenv("UNIQD_THREADS", "many")
    with pytest.raises(uniqd.InvalidError, match="UNIQD_THREADS is 'many'"):
        uniqd.connect("embedded")
