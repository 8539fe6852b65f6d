"""As much of CuPy as uniqd and its tests use, on the fake driver and the simulated plug-in.

Its operations are host functions in the fake's streams, which run them only when something waits,
and can capture them. Small arrays are cut from an arena, as the fake has few allocations.
"""

import contextlib
import ctypes
import sys
import threading
import weakref
from types import SimpleNamespace

import numpy as np
from support import PROGRAMS

BUILT = PROGRAMS.parent / "tests"
ARENA_BYTES = 100 << 20
Pointer = ctypes.c_void_p

driver, context, arena = None, Pointer(), Pointer()
allocated_bytes, _arena_used = 0, 0
_callbacks, _thread, _lock = [], threading.local(), threading.Lock()


def plugin():
    return next(BUILT.glob("simulated-plugin/libuniqd-cuda.so.*"), None)


def install():
    global driver
    driver = ctypes.CDLL(BUILT / "fake-cuda/libcuda.so.1")
    ctypes.CDLL(plugin())
    driver.fake_contents.restype = Pointer
    assert not driver.cuInit(0)
    assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    _call("cuMemAlloc_v2", ctypes.byref(arena), ctypes.c_size_t(ARENA_BYTES))
    sys.modules["cupy"] = sys.modules[__name__]


def _call(name, *arguments):
    assert not driver.cuCtxPushCurrent_v2(context)
    error = getattr(driver, name)(*arguments)
    driver.cuCtxPopCurrent_v2(ctypes.byref(Pointer()))
    assert not error, name


def _launch(function):
    callback = ctypes.CFUNCTYPE(None, Pointer)(lambda _: function())
    _callbacks.append(callback)
    _call("cuLaunchHostFunc", Pointer(_current_stream().ptr), callback, None)


class Stream:
    def __init__(self, non_blocking=False, ptr=None):
        made = Pointer(ptr)
        if ptr is None:
            _call("cuStreamCreate", ctypes.byref(made), int(non_blocking))
        self.ptr = made.value or 0

    def __enter__(self):
        self.outer, _thread.stream = _current_stream(), self
        return self

    def __exit__(self, *exception):
        _thread.stream = self.outer

    def synchronize(self):
        _call("cuStreamSynchronize", Pointer(self.ptr))

    def is_capturing(self):
        status = ctypes.c_int()
        _call("cuStreamIsCapturing", Pointer(self.ptr), ctypes.byref(status))
        return bool(status.value)

    def begin_capture(self):
        _call("cuStreamBeginCapture_v2", Pointer(self.ptr), 2)

    def end_capture(self):
        graph, executable = Pointer(), Pointer()
        _call("cuStreamEndCapture", Pointer(self.ptr), ctypes.byref(graph))
        _call("cuGraphInstantiateWithFlags", ctypes.byref(executable), graph, ctypes.c_uint64(0))
        return SimpleNamespace(
            launch=lambda: _call("cuGraphLaunch", executable, Pointer(_current_stream().ptr))
        )


def _current_stream(device=0):
    return getattr(_thread, "stream", None) or Stream(ptr=0)


cuda = SimpleNamespace(
    Stream=Stream,
    get_current_stream=_current_stream,
    runtime=SimpleNamespace(getDevice=lambda: 0),
    using_allocator=contextlib.nullcontext,
    malloc_async=None,
)


def _contents(operand):
    return operand.contents if isinstance(operand, ndarray) else operand


def _computed(function, *operands):
    """The shape and type come from a trial on zeros, and the values when the stream gets there."""
    zeros = [np.zeros(a.shape, a.dtype) if isinstance(a, ndarray) else a for a in operands]
    form = np.asarray(function(*zeros))
    result = ndarray(form.shape, form.dtype)
    _launch(lambda: np.copyto(result.contents, function(*map(_contents, operands))))
    return result


def _allocate(size):
    """The contents, and how far their device address is from them."""
    global allocated_bytes, _arena_used
    is_small = size < 1 << 20
    with _lock:
        address, stream = Pointer(arena.value + _arena_used), Pointer(_current_stream().ptr)
        allocated_bytes += size
        _arena_used += (-size % 256 + size) * is_small
    assert _arena_used < ARENA_BYTES
    if not is_small:
        _call("cuMemAllocAsync", ctypes.byref(address), ctypes.c_size_t(size), stream)
    memory = (ctypes.c_char * size).from_address(driver.fake_contents(address))
    if not is_small:
        weakref.finalize(memory, _call, "cuMemFreeAsync", address, stream).atexit = False
    return memory, address.value - ctypes.addressof(memory)


class ndarray:
    device = contextlib.nullcontext()

    def __init__(self, shape, dtype):
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        memory, self.to_device = _allocate(size)
        self.contents = np.frombuffer(memory, dtype).reshape(shape)

    def __getattr__(self, name):
        if name not in ("shape", "dtype", "strides", "ndim", "size"):
            raise AttributeError(name)
        return getattr(self.contents, name)

    @property
    def _c_contiguous(self):
        return self.contents.flags.c_contiguous

    @property
    def data(self):
        address = self.contents.ctypes.data + self.to_device
        return SimpleNamespace(ptr=address if self.size else 0, device_id=0)

    def __dlpack_device__(self):
        return (2, 0)

    def __getitem__(self, key):
        *axes, last = key if isinstance(key, tuple) and key else (key,)
        if isinstance(last, ndarray):
            return _computed(lambda a, indices: a[(*axes, indices)], self, last)
        rest = () if any(each is ... for each in (*axes, last)) else (...,)
        return self.view_of(self.contents[(*axes, last, *rest) if key != () else ...])

    def __setitem__(self, key, value):
        _launch(lambda: self.contents.__setitem__(key, _contents(value)))

    def __ge__(self, other):
        return _computed(np.greater_equal, self, other)

    def __le__(self, other):
        return _computed(np.less_equal, self, other)

    def __lt__(self, other):
        return _computed(np.less, self, other)

    def __eq__(self, other):
        return _computed(np.equal, self, other)

    def reshape(self, shape):
        packed = self if self._c_contiguous else self.copy()
        return packed.view_of(packed.contents.reshape(shape))

    def view(self, dtype):
        return self.view_of(self.contents.view(dtype))

    def view_of(self, contents):
        view = object.__new__(ndarray)
        view.contents, view.to_device = contents, self.to_device
        return view

    def copy(self):
        return _computed(np.copy, self)

    def sum(self):
        return self.get().sum()

    def item(self):
        return self.get().item()

    def get(self):
        _current_stream().synchronize()
        return self.contents.copy()


def asarray(a):
    return _computed(np.copy, np.array(a))


def ascontiguousarray(a):
    return a.copy()


def moveaxis(a, source, destination):
    return a.view_of(np.moveaxis(a.contents, source, destination))


def broadcast_to(a, shape):
    return a.view_of(np.broadcast_to(a.contents, shape))


def where(*operands):
    return _computed(np.where, *operands)


def stack(arrays, axis):
    return _computed(lambda *each: np.stack(each, axis), *arrays)
