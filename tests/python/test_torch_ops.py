"""torch.ops.uniqd.*, and uniqd's functions under torch.compile."""

import copy
import subprocess
import sys

import numpy as np
import pytest

import uniqd

torch = pytest.importorskip("torch")
pytest.importorskip("uniqd.torch")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
ops = torch.ops.uniqd


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def sample(device, rows=4, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randint(0, 3, (rows, 6), generator=generator).float().to(device)


def as_lists(result):
    if isinstance(result, uniqd.Comparison):
        result = result.count, result.index, result.max_abs, result.equal, result.indices
    if isinstance(result, tuple | list):
        return [as_lists(each) for each in result]
    return result.tolist() if isinstance(result, torch.Tensor) else result


def test_operators_give_tensors(torch_device):
    x = torch.tensor([[3.0, 3, 0], [1, 3, 1]], device=torch_device)
    count = ops.count(x, 3)
    assert (count.tolist(), count.device, ops.count.blocking(x, 3).is_cpu) == (3, x.device, True)
    assert ops.count(x[None], 3, rows=True).tolist() == [[2, 1]]
    assert ops.count_if(x, "x > $0", [0.5]).tolist() == 5
    assert (ops.find(x, 7).tolist(), ops.find(x, "x < 2").tolist()) == (6, 2)
    assert (ops.allclose(x, x).tolist(), ops.allclose(x, 3.0).tolist()) == (True, False)
    assert as_lists(ops.unique(x, size=4, fill_value=-1)) == [[0, 1, 3, -1], 3]
    assert as_lists(ops.unique(x, return_counts=True)) == [[0, 1, 3], [1, 2, 3]]
    assert as_lists(ops.compare(x, x)) == [0, 6, 0, 6, 0, 6, 0, 6, 0, 0, 0, 1, 0]


def test_opcheck(torch_device):
    x, y = sample(torch_device), sample(torch_device, seed=1)
    edges, leaf = torch.tensor([0, 5, 24], device=torch_device), x.clone().requires_grad_()
    groups = {"return_inverse": True, "return_counts": True}
    cases = [
        (ops.count.default, (x, 1), {"offsets": edges}),
        (ops.count_nonzero.default, (x, [0]), {"keepdims": True}),
        (ops.find.blocking, (x, 2), {}),
        (ops.allclose.default, (leaf, y[0]), {"rows": 1}),
        (ops.compare.default, (leaf, y), {"return_index": True, "size": 9, "rows": 1}),
        (ops.select.expr, (x, "x > $0", [0]), {"carry": leaf, "size": 30, "rows": 1}),
        (ops.unique.default, (leaf,), {"dim": 1, "size": 7, **groups}),
        (ops.unique.blocking, (leaf,), {"sorted": False, "min_count": 8, **groups}),
        (ops.isin.default, (leaf, y[0, :1]), {"invert": True}),
        (ops.isin.list, (x, [0, 2.0]), {}),
        (ops.select.default, (leaf,), {"notin": y[0, :1], "size": 30}),
        (ops.unique_consecutive.blocking, (leaf,), {"offsets": edges, **groups}),
    ]
    # Compiling takes long, and is the same for every device.
    checks = ["test_schema", "test_faketensor", "test_autograd_registration"]
    checks += ["test_aot_dispatch_dynamic"] * (torch_device == "cpu")
    for operator, args, kwargs in cases:
        torch.library.opcheck(operator, args, kwargs, test_utils=checks)


def without_waiting(x, y, **wait):
    return (
        uniqd.count(x, 1, **wait),
        uniqd.count_if(x, "x > $0", x.shape[0] - 4, **wait),
        uniqd.count_nonzero(x, 1, **wait),
        uniqd.count_distinct(x, rows=True, **wait),
        uniqd.allclose(x, y, atol=1, **wait),
        uniqd.select(x, "x > 0", carry=y, size=x.numel(), fill_value=-1, **wait),
        uniqd.unique(x, return_inverse=True, size=2, **wait),
        uniqd.unique(x, return_counts=True, sorted=False, size=4, **wait),
        uniqd.isin(x, y[0, :1], **wait),
        uniqd.isin(x, [0, 2], **wait),
        uniqd.count(x, isin=y[0, :1], **wait),
    )


def test_compiled_calls_give_the_same_results(torch_device):
    def calls(x, y):
        found = uniqd.compare(x, y, return_index=True, size=5, wait=False)
        return without_waiting(x, y, wait=False), without_waiting(x, y), found

    compiled = torch.compile(calls, fullgraph=True, dynamic=True, backend="aot_eager")
    for rows in 4, 5, 7:
        x, y = sample(torch_device, rows), sample(torch_device, rows, 1)
        expected = without_waiting(x, y)
        with torch.compiler.set_stance("default" if rows == 4 else "fail_on_recompile"):
            got = compiled(x, y)
        found = uniqd.compare(x, y, return_index=True, size=5)
        assert as_lists(got) == as_lists((expected, expected, found))
        assert (type(got[0][0]), type(got[1][0])) == (torch.Tensor, int)


def test_a_compiled_listing_needs_no_size(torch_device):
    def weighted(x):
        values, counts = uniqd.unique(x, return_counts=True)
        return (values * counts).sum()

    x = sample(torch_device)
    assert torch.compile(weighted, fullgraph=True, backend="aot_eager")(x) == x.sum()


def test_the_array_apis_forms_compile(torch_device):
    def weighted(x):
        found = uniqd.unique_counts(x, sorted=False)
        return (found.values * found.counts).sum()

    x = sample(torch_device)
    assert torch.compile(weighted, fullgraph=True, backend="aot_eager")(x) == x.sum()


def test_other_calls_break_the_graph():
    def calls(x):
        out = torch.empty(24)
        return uniqd.find(x + 1, 9), uniqd.count(x, 1, on="caller"), uniqd.select(x, out=out)

    x = sample("cpu")
    assert as_lists(torch.compile(calls, backend="eager")(x)) == as_lists(calls(x))


def test_arguments_that_no_operator_takes_break_the_graph():
    def calls(x):
        return uniqd.unique(x, axis=np.int64(0), return_counts=np.True_), uniqd.count(x, 2**70)

    x = sample("cpu")
    assert as_lists(torch.compile(calls, backend="eager")(x)) == as_lists(calls(x))
    with pytest.raises(TypeError, match="no option 'axis'"):
        torch.compile(lambda x: uniqd.count(x, 1, axis=None), backend="eager")(x)


def test_a_graph_break_at_an_operator_leaves_its_kernel_uncompiled():
    x = sample("cpu")
    torch._dynamo.utils.counters.clear()
    assert torch.compile(lambda x: uniqd.unique(x) + 1, backend="eager")(x).tolist() == [1, 2, 3]
    assert not [why for why in torch._dynamo.utils.counters["graph_break"] if "_core" in why]


class Recommender(torch.nn.Module):
    """Looks each different id up once."""

    def __init__(self):
        super().__init__()
        self.table, self.head = torch.nn.Embedding(50, 8), torch.nn.Linear(8, 1)

    def forward(self, ids, target, wait):
        distinct, inverse, _ = uniqd.unique(ids, return_inverse=True, size=50, wait=wait)
        scores = self.head(self.table(distinct)[inverse].mean(1)).squeeze(1)
        errors = (scores - target).square()
        return errors.mean(), uniqd.count_if(errors, "!isfinite(x)", wait=wait)


def train(model, device, wait):
    generator, history = torch.Generator().manual_seed(1), []
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for step in range(6):
        ids = torch.randint(0, 50, (16, 5), generator=generator).to(device)
        target = ids.float().mean(1) / 50
        target[:2] /= step != 3
        optimizer.zero_grad()
        loss, non_finite = model(ids, target, wait)
        history.append((loss.item(), int(non_finite)))
        loss.backward()
        if not history[-1][1]:
            optimizer.step()
    return history


def test_a_training_loop(torch_device):
    eager = Recommender().to(torch_device)
    on_gpu = torch_device == "cuda"
    how = {"mode": "reduce-overhead"} if on_gpu else {"backend": "aot_eager"}
    compiled = torch.compile(copy.deepcopy(eager), fullgraph=True, **how)
    skips = torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
    got, expected = train(compiled, torch_device, False), train(eager, torch_device, not on_gpu)
    assert [non_finite for _, non_finite in got] == [0, 0, 0, 2, 0, 0]
    torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(list(compiled.parameters()), list(eager.parameters()))
    assert torch._dynamo.utils.counters["inductor"]["cudagraph_skips"] == skips


def test_torch_may_be_imported_later():
    program = """
import uniqd, torch
count = torch.compile(lambda x: uniqd.count(x, 1, wait=False), fullgraph=True, backend="eager")
assert count(torch.ones(3)) == 3
"""
    subprocess.run([sys.executable, "-Bc", program], check=True)
