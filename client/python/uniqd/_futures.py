"""Starting a call now, and taking its result later."""

import concurrent.futures
import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, ParamSpec, TypeVar

from . import _core
from ._errors import CancelledError
from ._inputs import as_array
from ._nested import Each
from ._session import ran_on
from ._tensors import Tensor, is_on_cuda
from ._torch import in_callers_grad_mode
from ._view import Place

T = TypeVar("T")
P = ParamSpec("P")


class Future(concurrent.futures.Future[T]):
    """Can also be awaited, and cancelled while it runs. For that it stays pending until it ends."""

    ran_on: Place | None = None

    def __init__(self) -> None:
        super().__init__()
        self._cancel_requested = False
        self._is_interrupted = False  # by Ctrl-C, in a wait for any future
        self._running = threading.RLock()

    def cancel(self) -> bool:
        """Returns once the job has let go of its arrays; False if it finished first.

        An event loop must not wait, so there it only asks, as asyncio.Task.cancel does.
        """
        return self._cancel(wait=not _is_on_event_loop())

    def result(self, timeout: float | None = None) -> T:
        with _noting_interrupt():
            return super().result(timeout)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        with _noting_interrupt():
            return super().exception(timeout)

    def __await__(self) -> Generator[Any, None, T]:
        return self._awaited().__await__()

    async def _awaited(self) -> T:
        import asyncio  # slow to import, and whoever awaits has done so

        outcome = asyncio.wrap_future(self)
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            self._cancel(wait=False)
            await asyncio.wait([outcome])  # until the job has let go of its arrays
            raise

    def _cancel(self, *, wait: bool) -> bool:
        if not self.done():
            self._cancel_requested = True
            if not self._running.acquire(blocking=wait):
                return True
            try:
                if not self.done() and super().cancel():
                    self.set_running_or_notify_cancel()
            finally:
                self._running.release()
        return self.cancelled()

    def _raise_if_cancelled(self) -> None:
        if self._cancel_requested:
            raise CancelledError("the future was cancelled")

    def _work(self, call: Callable[[], T]) -> None:
        with self._running:
            try:
                result = self._run_cancellable(call)
            except BaseException as error:
                if self._cancel_requested:
                    self._cancel(wait=True)
                else:
                    self.set_exception(error)
            else:
                self.ran_on = ran_on()
                self.set_result(result)

    def _run_cancellable(self, call: Callable[[], T]) -> T:
        self._raise_if_cancelled()
        _core.set_stop_check(self._raise_if_cancelled)
        try:
            return call()
        finally:
            _core.set_stop_check(None)


def _is_on_event_loop() -> bool:
    asyncio = sys.modules.get("asyncio")
    try:
        return bool(asyncio and asyncio.get_running_loop())
    except RuntimeError:
        return False


_pending: set[Future[Any]] = set()


@contextlib.contextmanager
def _noting_interrupt() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        for future in _pending.copy():
            future._is_interrupted = True
        raise


def _finish_at_exit() -> None:
    """Python waits for submitted calls, which may store something, but not after Ctrl-C."""
    is_interactive = hasattr(sys, "ps1")  # where the last exception did not end the program
    last = None if is_interactive else getattr(sys, "last_value", None)
    for future in _pending.copy():
        if future._is_interrupted or isinstance(last, KeyboardInterrupt):
            future._cancel(wait=False)
    try:
        concurrent.futures.wait(_pending.copy())
    except KeyboardInterrupt:
        for future in _pending.copy():
            future._cancel(wait=False)


@functools.cache
def _threads() -> concurrent.futures.Executor:
    executor = concurrent.futures.ThreadPoolExecutor(thread_name_prefix="uniqd")
    # The executor joins its threads from the same list, last first, before atexit runs.
    threading._register_atexit(_finish_at_exit)  # type: ignore[attr-defined]
    return executor


os.register_at_fork(after_in_child=_threads.cache_clear)
os.register_at_fork(after_in_child=_pending.clear)


def _cuda_tensors(argument: object) -> Iterator[Tensor]:
    if isinstance(argument, Each):
        yield from _cuda_tensors(argument.arrays)
    elif isinstance(argument, Mapping | list | tuple):
        for item in argument.values() if isinstance(argument, Mapping) else argument:
            if type(item) not in (int, float):
                yield from _cuda_tensors(item)
    elif is_on_cuda(argument) and isinstance(array := as_array(argument), Tensor):
        yield array


def _in_stream_order(call: Callable[[], T], tensors: list[Tensor]) -> Callable[[], T]:
    """For another thread, as each thread has its own current CUDA streams."""
    for tensor in tensors:
        tensor.export()

    def wrapped() -> T:
        for tensor in tensors:
            tensor.await_export()
        result = call()
        for tensor in tensors:
            tensor.synchronize()
        return result

    return wrapped


def submit(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    """Starts one of uniqd's functions, as in `await submit(uniqd.count, a, 7)`.

    Leave the arrays alone until the future is done.
    """
    future: Future[T] = Future()
    call = in_callers_grad_mode(functools.partial(function, *args, **kwargs))
    _threads().submit(future._work, _in_stream_order(call, list(_cuda_tensors((args, kwargs)))))
    _pending.add(future)
    future.add_done_callback(_pending.discard)
    return future
