"""CUDA memory with no GPU: on the fake driver and the simulated plug-in."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import simulated_cupy

# The host cannot touch the driver's addresses, and a fill happens only once its stream is awaited.
PROGRAM = """
import ctypes, os, sys, threading, types
import numpy as np, pytest, uniqd

cuda, context, memory = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_void_p()
ctypes.CDLL(sys.argv[2])
assert not cuda.cuInit(0) and not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
assert not cuda.cuCtxPushCurrent_v2(context)
assert not cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(400))
interface = {"version": 3, "data": (memory.value, False), "typestr": "<i4", "shape": (100,)}
untouchable = np.asarray(types.SimpleNamespace(__array_interface__=interface))

class Filled:
    def __init__(self, value, view):
        self.value, self.view, self.threads = value, view, []
    def __dlpack_device__(self):
        return (2, 0)
    def __dlpack__(self, stream, max_version):
        self.threads.append(threading.current_thread())
        length, stream = ctypes.c_size_t(100), ctypes.c_void_p(stream)
        assert not cuda.cuCtxPushCurrent_v2(context)
        assert not cuda.cuMemsetD32Async(memory, self.value, length, stream)
        return self.view.__dlpack__(max_version=max_version)

assert uniqd.count(Filled(4, untouchable), 4) == 100 and uniqd.ran_on() == "stream"
os.environ["UNIQD_SIMULATED_OLD_DRIVER"] = "1"
with pytest.warns(RuntimeWarning, match="slow route") as caught:
    assert uniqd.count(Filled(7, untouchable), 7) == 100
    assert uniqd.count(Filled(7, untouchable), 7) == 100
assert [each.filename for each in caught] == ["<string>"] and uniqd.ran_on() == "caller"
del os.environ["UNIQD_SIMULATED_OLD_DRIVER"]
with pytest.raises(TypeError, match="wait=False.*Filled"):
    uniqd.count(Filled(7, untouchable), 7, wait=False)
assert uniqd.submit(uniqd.count, Filled(8, untouchable[::-3]), 8).result() == 34
assert uniqd.array_equal(np.full((10, 10), 9), Filled(9, untouchable.reshape(10, 10)))
assert uniqd.upload(Filled(5, untouchable[:2])).numpy().tolist() == [5, 5]
uniqd.forget_device_memory()
assert uniqd.submit(lambda d: uniqd.count(d["w"], 6), {"w": Filled(6, untouchable)}).result() == 100
filled = Filled(3, untouchable)
assert list(uniqd.submit(uniqd.count, uniqd.each([filled]), 3).result()) == [100]
assert filled.threads[0] is threading.current_thread()  # whose stream has the work on it
with pytest.raises(TypeError, match="from_dlpack"):
    uniqd.unique(Filled(1, untouchable))
"""


pytestmark = pytest.mark.skipif(not simulated_cupy.plugin(), reason="the simulation is not built")


def test_an_unknown_producer():
    libraries = simulated_cupy.BUILT / "fake-cuda/libcuda.so.1", simulated_cupy.plugin()
    subprocess.run([sys.executable, "-B", "-c", PROGRAM, *libraries], check=True)


def test_the_stream_tests_with_a_simulated_cupy():
    names = "stream", "padding", "distinct", "membership", "set", "bincount", "each"
    files = [Path(__file__).with_name(f"test_{name}.py") for name in names]
    command = [sys.executable, "-Bm", "pytest", "-q", "-pno:cacheprovider", "-k", "cupy", *files]
    subprocess.run(command, env=os.environ | {"UNIQD_TEST_SIMULATED_CUPY": "1"}, check=True)
