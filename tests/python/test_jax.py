"""JAX's arrays, which are immutable, and narrower than NumPy's by default."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

# In a process of its own, as JAX's threads do not survive the other tests' forks.
PROGRAM = """
import jax, jax.numpy as jnp, numpy as np, pytest, uniqd
from uniqd._tensors import _to_namespace

for dtype in jnp.float32, jnp.bfloat16:
    a = jnp.array([1.5, 1.5, 2], dtype)
    values, counts = uniqd.unique(a, return_counts=True)
    assert isinstance(values, jax.Array) and values.dtype == dtype
    assert (values.tolist(), counts.tolist()) == ([1.5, 2], [2, 1])
    for outputs in {"out": a}, {"carry": a, "carry_out": a}:
        with pytest.raises(ValueError, match="immutable"):
            uniqd.unique_consecutive(a, **outputs)
    assert a.tolist() == [1.5, 1.5, 2]
for transform in jax.grad, jax.jit:
    with pytest.raises(TypeError):
        transform(lambda x: uniqd.select(x).sum())(jnp.ones(3))
with pytest.raises(OverflowError, match="int32"):
    _to_namespace(jnp, np.int64([2**31]))
"""


@pytest.mark.skipif(not find_spec("jax"), reason="JAX is not installed")
def test_jax_on_the_cpu(monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    subprocess.run([sys.executable, "-Bc", PROGRAM], check=True)
