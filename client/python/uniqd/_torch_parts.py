"""What assert_close checks of two tensors, and the plain tensors that hold their values."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

_PLAIN_INDICES = {
    "torch.sparse_coo": ("_indices",),
    **dict.fromkeys(["torch.sparse_csr", "torch.sparse_bsr"], ("crow_indices", "col_indices")),
    **dict.fromkeys(["torch.sparse_csc", "torch.sparse_bsc"], ("ccol_indices", "row_indices")),
}


class Part(NamedTuple):
    actual: Any
    expected: Any
    title: str = ""
    is_exact: bool = False


def are_tensors(*values: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and all(isinstance(each, torch.Tensor) for each in values)


def attributes(tensor: Any, check_layout: bool) -> Iterator[tuple[str, object]]:
    """Those that only tensors have, and that must agree."""
    yield "quantizations", tensor.qscheme() if tensor.is_quantized else None
    if check_layout:
        yield "layouts", tensor.layout


def _plain(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    if tensor.is_quantized:
        return tensor.dequantize()
    return tensor.to(torch.complex64) if tensor.dtype == torch.complex32 else tensor


def parts(actual: Any, expected: Any) -> Iterator[Part]:
    if actual.is_meta or expected.is_meta:
        return
    layout = str(actual.layout)
    if actual.layout != expected.layout:
        actual, expected = actual.to_dense(), expected.to_dense()
    elif layout == "torch.jagged":
        actual, expected = actual.values(), expected.values()
    elif layout in _PLAIN_INDICES:
        for name in _PLAIN_INDICES[layout]:
            title = f"Sparse {name.lstrip('_')}: "
            yield Part(getattr(actual, name)(), getattr(expected, name)(), title, is_exact=True)
        values = (
            each._values() if each.is_sparse else each.values() for each in (actual, expected)
        )
        first, second = map(_plain, values)
        yield Part(first, second, "Sparse values: ")
        return
    yield Part(_plain(actual), _plain(expected))
