"""CUDA memory from an unknown DLPack producer, with the stand-in driver of tests/device."""

import os
import subprocess
import sys

import pytest
from support import PROGRAMS

DRIVER = PROGRAMS.parent / "tests/fake-cuda"

# The host cannot touch the driver's addresses, and a fill happens only once its stream is awaited.
PROGRAM = """
import ctypes, types
import numpy as np, pytest, uniqd

cuda, context, memory = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
assert not cuda.cuInit(0) and not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
assert not cuda.cuCtxPushCurrent_v2(context)
assert not cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(400))
interface = {"version": 3, "data": (memory.value, False), "typestr": "<i4", "shape": (100,)}
untouchable = np.asarray(types.SimpleNamespace(__array_interface__=interface))

class Filled:
    def __init__(self, value, view):
        self.value, self.view = value, view
    def __dlpack_device__(self):
        return (2, 0)
    def __dlpack__(self, stream, max_version):
        length, stream = ctypes.c_size_t(100), ctypes.c_void_p(stream)
        assert not cuda.cuMemsetD32Async(memory, self.value, length, stream)
        return self.view.__dlpack__(max_version=max_version)

assert uniqd.count(Filled(7, untouchable), 7) == 100
assert uniqd.submit(uniqd.count, Filled(8, untouchable[::-3]), 8).result() == 34
assert uniqd.array_equal(np.full((10, 10), 9), Filled(9, untouchable.reshape(10, 10)))
assert uniqd.upload(Filled(5, untouchable[:2])).numpy().tolist() == [5, 5]
uniqd.forget_device_memory()
assert uniqd.submit(lambda d: uniqd.count(d["w"], 6), {"w": Filled(6, untouchable)}).result() == 100
with pytest.raises(TypeError, match="from_dlpack"):
    uniqd.unique(Filled(1, untouchable))
"""


@pytest.mark.skipif(not DRIVER.is_dir(), reason="the stand-in CUDA driver is not built")
def test_jobs_wait_for_the_stream_and_leave_the_memory_to_the_driver():
    paths = os.pathsep.join(filter(None, [str(DRIVER), os.environ.get("LD_LIBRARY_PATH")]))
    environment = os.environ | {"LD_LIBRARY_PATH": paths}
    subprocess.run([sys.executable, "-B", "-c", PROGRAM], env=environment, check=True)
