"""uniqd.testing gives the verdicts of torch.testing and numpy.testing."""

import collections
import itertools
import warnings

import numpy as np
import pytest
from samples import SEED

import uniqd

NAN, INF = float("nan"), float("inf")


def verdict(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except (AssertionError, TypeError, ValueError) as error:
        return type(error).__name__
    return "passes"


def disagreements(ours, theirs, pairs, keywords):
    verdicts = {
        (i, str(each)): (verdict(ours, *pair, **each), verdict(theirs, *pair, **each))
        for (i, pair), each in itertools.product(enumerate(pairs), keywords)
    }
    assert {"passes", "AssertionError"} <= {theirs for _, theirs in verdicts.values()}
    return {case: both for case, both in verdicts.items() if both[0] != both[1]}


def test_default_tolerances(torch_device):
    torch = pytest.importorskip("torch")
    names = "float16 bfloat16 float32 float64 complex64 complex128 int32 float8_e4m3fn".split()
    pairs = [
        tuple(
            torch.tensor([v], dtype=torch.float64).to(torch_device, getattr(torch, name))
            for v in (base + 3.0**-step, base)
        )
        for name, base, step in itertools.product(names, (0, 1, 90), range(17))
    ]
    assert not disagreements(uniqd.testing.assert_close, torch.testing.assert_close, pairs, [{}])


def test_keywords_containers_and_layouts(torch_device):
    torch = pytest.importorskip("torch")
    t = torch.tensor([[1.0, 0], [2, 3]], device=torch_device)
    special = torch.tensor([NAN, INF, -INF], device=torch_device)
    with warnings.catch_warnings(action="ignore"):
        kinds = [
            *(lambda x: x, torch.nn.Parameter, torch.Tensor.double, torch.Tensor.cpu),
            *(lambda x: x.T.contiguous().T, lambda x: x[:1], lambda x: x.to("meta")),
            *(torch.Tensor.to_sparse, torch.Tensor.to_sparse_csr),
        ]
        pairs = [(f(t), g(t * by)) for f in kinds for g in kinds[:6] + [f] for by in (1, 1.01)]
        pairs += [(f(t), f(t.flip(0))) for f in kinds] + [(f(t), f(t + 1)) for f in kinds]
        quantized = [torch.quantize_per_tensor(x.cpu(), 0.5, 0, torch.qint8) for x in (t, t + 1)]
    pairs += [(quantized[0], other) for other in (*quantized, t.cpu())]
    pairs += [(special, special), (special[1:], special[1:]), (special[1:], -special[1:])]
    pairs += [(1, 1), (1, 1.0), (1, 2), (1.0, 1 + 1e-8), (1j, 1.01j), (True, False), (NAN, NAN)]
    pairs += [(INF, INF), (1.0, INF), (2**70, 2**70 + 1), (None, None), (None, t), (t > 0, t > 1)]
    pairs += [([t, 1], (t, 1)), ([t], [t, t]), (collections.deque([1, 2]), range(1, 3))]
    pairs += [({"a": [t, {1: t}]}, {"a": [t, {1: t * by}]}) for by in (1, 1.01)]
    pairs += [({"a": t}, {"b": t}), ({}, {})]
    flags = ["allow_subclasses", "check_device", "check_dtype", "check_layout"]
    keywords = [{}, {"check_stride": True}, {"equal_nan": True}, *({f: False} for f in flags)]
    keywords += [{"rtol": 0.1, "atol": 0}, {"rtol": 0, "atol": 0}]
    keywords = [{"check_device": True} | each for each in keywords]
    assert not disagreements(
        uniqd.testing.assert_close, torch.testing.assert_close, pairs, keywords
    )


def numpy_pairs():
    a = np.random.default_rng(SEED).normal(size=(3, 4))
    pairs = [(a * by, a) for by in (1, 1 + 5e-8, 1 + 2e-7, 1.01)]
    pairs += [(a.T, a), (a[:1], a), (a.astype("f4"), a), (a.tolist(), a), (a > 0, a > 0)]
    pairs += [(np.ones(3), 1), (1, np.ones(3)), (np.ones(3), [1]), (np.float32([0.1]), 0.1)]
    pairs += [([NAN, INF], [NAN, INF]), ([NAN], [1]), ([INF], [-INF]), ([1.0], [INF]), (0.0, -0.0)]
    pairs += [([1j], [1.01j]), ([complex(NAN, 1)], [complex(1, NAN)]), ([], []), ([], 1), (1, 2)]
    return pairs + [(np.uint8([1]), np.uint8([2])), (a > 0, a > 1)]


def test_assert_allclose():
    keywords = [{}, {"rtol": 0.1}, {"atol": 1}, {"equal_nan": False}, {"strict": True}]
    ours, theirs = uniqd.testing.assert_allclose, np.testing.assert_allclose
    assert not disagreements(ours, theirs, numpy_pairs(), keywords)


def test_assert_array_equal():
    day = np.array(["2024-01-01"], "M8[D]")
    pairs = [(["a", "b"], np.array(["a", "b"], "U4")), (["a"], "ab"), (day, day.astype("M8[s]"))]
    ours, theirs = uniqd.testing.assert_array_equal, np.testing.assert_array_equal
    assert not disagreements(ours, theirs, numpy_pairs() + pairs, [{}, {"strict": True}])
    with pytest.raises(AssertionError, match=r"not equal\nwhy\nIn \['w'\]: 1 of 2 elements"):
        ours({"w": [1, 2]}, {"w": uniqd.upload(np.array([1, 3]))}, "why")
