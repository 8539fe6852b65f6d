"""NumPy's own tests, from the installed NumPy, with our functions in place of its."""

import importlib.util
import inspect
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import uniqd

FUNCTIONS = ["unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]
FUNCTIONS += ["count_nonzero", "array_equal", "allclose"]

# Long doubles, which no GPU has, are dropped from the lists of types that the tests loop over.
LONG_DOUBLES = "gG"
EXCLUDED = {
    "test_unique_subclass": "results are plain arrays, not of the input's subclass",
}


def load(path):
    spec = importlib.util.spec_from_file_location(Path(path).stem, Path(np.__file__).parent / path)
    module = importlib.util.module_from_spec(spec)
    # Only tests of other functions use Hypothesis.
    absent = dict.fromkeys(["hypothesis", "hypothesis.extra"], mock.MagicMock())
    sys.modules.update(absent)
    try:
        spec.loader.exec_module(module)
    finally:
        for name in absent:
            del sys.modules[name]
    return module


def only(suite, word=""):
    """The class, without the tests whose source lacks that word."""
    tests = [name for name in vars(suite) if name.startswith("test")]
    others = [name for name in tests if word not in inspect.getsource(getattr(suite, name))]
    assert len(others) < len(tests)
    return type(suite.__name__, (suite,), dict.fromkeys(others))


SETS, NUMERIC = load("lib/tests/test_arraysetops.py"), load("_core/tests/test_numeric.py")

TestUnique = only(SETS.TestUnique)
TestAllclose = only(NUMERIC.TestAllclose)
TestArrayComparisons = only(NUMERIC.TestArrayComparisons, "np.array_equal(")
TestNonzero = only(NUMERIC.TestNonzero, "np.count_nonzero(")
TestNonarrayArgs = only(NUMERIC.TestNonarrayArgs, "np.count_nonzero(")


@pytest.fixture(autouse=True)
def _ours_in_place(request, monkeypatch):
    """Were one of ours to hand a call to NumPy's, it would call itself."""
    if reason := EXCLUDED.get(request.node.originalname):
        pytest.skip(reason)
    calls, running = [], []

    def watched(function):
        def call(*args, **kwargs):
            assert not running, f"{running[0]} called numpy.{function.__name__}"
            calls.append(function)
            running.append(function.__name__)
            try:
                return function(*args, **kwargs)
            finally:
                running.pop()

        return call

    for name in FUNCTIONS:
        monkeypatch.setattr(np, name, watched(getattr(uniqd, name)))
    monkeypatch.setattr(SETS, "unique", np.unique)
    for name, codes in np.typecodes.items():
        monkeypatch.setitem(np.typecodes, name, "".join(c for c in codes if c not in LONG_DOUBLES))
    yield
    assert calls
