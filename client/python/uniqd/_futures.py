"""Starting a call now, and taking its result later."""

import concurrent.futures
import functools
import os
import threading
from collections.abc import Callable, Generator
from typing import Any, ParamSpec, TypeVar

from . import _core
from ._errors import CancelledError
from ._session import ran_on
from ._tensors import hand_over
from ._view import Place

T = TypeVar("T")
P = ParamSpec("P")


class Future(concurrent.futures.Future[T]):
    """Can also be awaited, and cancelled while it runs. For that it stays pending until it ends."""

    ran_on: Place | None = None

    def __init__(self) -> None:
        super().__init__()
        self._is_unwanted = False
        self._at_work = threading.RLock()

    def cancel(self) -> bool:
        """Returns once the job has let go of its arrays; False if it finished first."""
        if not self.done():
            self._is_unwanted = True
            with self._at_work:
                if not self.done() and super().cancel():
                    self.set_running_or_notify_cancel()
        return self.cancelled()

    def __await__(self) -> Generator[Any, None, T]:
        import asyncio  # slow to import, and whoever awaits has done so

        return asyncio.wrap_future(self).__await__()

    def _stop_if_unwanted(self) -> None:
        if self._is_unwanted:
            raise CancelledError("the future was cancelled")

    def _work(self, call: Callable[[], T]) -> None:
        with self._at_work:
            _core.set_stop_check(self._stop_if_unwanted)
            try:
                self._stop_if_unwanted()
                result = call()
            except BaseException as error:
                if not self._is_unwanted:
                    self.set_exception(error)
                return
            finally:
                _core.set_stop_check(None)
            self.ran_on = ran_on()
            self.set_result(result)


@functools.cache
def _threads() -> concurrent.futures.Executor:
    return concurrent.futures.ThreadPoolExecutor(thread_name_prefix="uniqd")


os.register_at_fork(after_in_child=_threads.cache_clear)


def submit(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    """Starts one of uniqd's functions, as in `await submit(uniqd.count, a, 7)`.

    Leave the arrays alone until the future is done.
    """
    for argument in (*args, *kwargs.values()):
        hand_over(argument)
    future: Future[T] = Future()
    _threads().submit(future._work, functools.partial(function, *args, **kwargs))
    return future
