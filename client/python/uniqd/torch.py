"""Importing this registers the operations as torch.ops.uniqd.*, for CPU and CUDA tensors.

An operator has its function's arguments, and is that function with wait=False: it gives tensors,
and a listing gives a list of them. The overload `blocking` waits, so its listings need no size, and
its numbers are tensors on the CPU.
"""

import dataclasses
import inspect
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
from numpy.lib.array_utils import normalize_axis_index

from . import _bincount, _groups, _membership, _pairs, _search
from ._comparison import NO_ULPS, NUMBERS
from ._options import chosen_axis, has_rows, leading_axes
from ._torch import gather, records_gradient

Given = dict[str, Any]  # arguments by name

_FUNCTIONS: list[Callable[..., Any]] = [
    *(_search.count_nonzero, _search.count, _search.count_if),
    *(_search.find, _search.find_if, _search.select, _membership.isin),
    *(_pairs.array_equal, _pairs.allclose, _pairs.mismatch, _pairs.compare),
    *(_groups.unique, _groups.count_distinct),
    *(_groups.unique_consecutive, _groups.count_runs, _groups.adjacent_find),
    _bincount.bincount,
]
OPERATIONS = {function.__name__: function for function in _FUNCTIONS}
LISTINGS = ("select", "unique", "unique_consecutive")
SEARCHES = ("find", "find_if", "mismatch", "adjacent_find")
_TRUTHS = ("array_equal", "allclose", "isin")
_GIVE_LISTS = (*LISTINGS, "compare", "bincount")

# Schemas, from the functions' signatures

# The type of each argument that an operator takes, or its type in each overload.
_TYPES: dict[str, str | dict[str, str]] = {
    **dict.fromkeys(["a", "a1", "ar", "input", "carry", "offsets"], "Tensor"),
    **dict.fromkeys(["element", "isin", "notin", "x", "weights"], "Tensor"),
    **dict.fromkeys(["b", "a2"], {"": "Tensor", "scalar": "Scalar"}),
    **dict.fromkeys(["value", "rows", "fill_value", "carry_fill_value"], "Scalar"),
    **dict.fromkeys(["equal_nan", "bitwise", "keepdims", "sorted"], "bool"),
    **dict.fromkeys(["assume_unique", "invert"], "bool"),
    **dict.fromkeys(["return_index", "return_inverse", "return_counts"], "bool"),
    **dict.fromkeys(["axis", "dim", "min_length", "min_count", "minlength"], "int"),
    **dict.fromkeys(["rtol", "atol"], "float"),
    **dict.fromkeys(["expr", "same"], "str"),
    "where": {"": "Scalar", "expr": "str"},
    "test_elements": {"": "Tensor", "scalar": "Scalar", "list": "Scalar[]"},
    "parameters": "Scalar[]",
    "size": "SymInt",
}
_REQUIRED = inspect.Parameter.empty


@dataclasses.dataclass
class Signature:
    name: str
    defaults: dict[str, Any]  # of all the arguments, in order
    positional: tuple[str, ...]
    is_variadic: bool  # the function takes the last of those as *parameters

    def bind(self, args: tuple[Any, ...], kwargs: Given) -> Given:
        """A call of the function, as the operator's arguments."""
        if self.is_variadic and len(args) >= len(self.positional):
            last = len(self.positional) - 1
            args = (*args[:last], list(args[last:]))
        return {**{key: args[i] for i, key in enumerate(self.positional[: len(args)])}, **kwargs}

    def variants(self) -> list[str]:
        """The starts of its overloads' names."""
        for key in self.defaults:
            if isinstance(types := _TYPES[key], dict):
                return list(types)
        return [""]

    def type_of(self, key: str, variant: str) -> str:
        types = _TYPES[key]
        type_ = types if isinstance(types, str) else types[variant]
        return "int[1]" if self.name == "count_nonzero" and type_ == "int" else type_

    def schema(self, variant: str, blocking: bool) -> str:
        words = []
        for key, default in self.defaults.items():
            type_ = self.type_of(key, variant)
            is_needed = key == "size" and self.name in (*LISTINGS, "bincount") and not blocking
            if default is _REQUIRED or is_needed or (key == "where" and variant):
                words.append(f"{type_} {key}")
            else:
                words.append(f"{type_}{'?' * (default is None)} {key}={default}")
        words.insert(len(self.positional), "*")
        is_list = self.name in _GIVE_LISTS
        return f"({', '.join(words)}) -> Tensor{'[]' * is_list}"


def _signature(name: str) -> Signature:
    known = [p for p in inspect.signature(OPERATIONS[name]).parameters.values() if p.name in _TYPES]
    defaults = {p.name: None if p.name in ("parameters", "value") else p.default for p in known}
    options = ["rows", "offsets"] * (name != "isin")
    options += ["size"] * (name in (*LISTINGS, "compare")) + ["fill_value"] * (name in LISTINGS)
    options += ["carry_fill_value"] * ("carry" in defaults)
    positional = tuple(p.name for p in known if p.kind != p.KEYWORD_ONLY)
    is_variadic = any(p.kind == p.VAR_POSITIONAL for p in known)
    return Signature(name, defaults | dict.fromkeys(options), positional, is_variadic)


SIGNATURES = {name: _signature(name) for name in OPERATIONS}

# What a call gives


def gives_number(name: str, given: Given) -> bool:
    """Whether a call of the function that waits gives a number or a truth, and no array."""
    has_axis = given.get("axis") is not None or given.get("dim") is not None
    is_array = name in (*LISTINGS, "isin", "bincount")
    return not (is_array or has_rows(given) or has_axis or given.get("keepdims"))


def comparison_arrays(given: Given) -> list[str]:
    """The fields of a Comparison that the operator gives, in order."""
    names = list(NUMBERS)
    if has_rows(given):
        names += ["row_counts", "row_indices"]
    if given.get("return_index"):
        names += ["indices", "offsets"] if has_rows(given) else ["indices"]
    return names


def _listed_arrays(given: Given) -> list[str]:
    flags = {"indices": "return_index", "inverse": "return_inverse", "counts": "return_counts"}
    names = ["values", *(name for name, flag in flags.items() if given.get(flag))]
    names += ["carried"] * (given.get("carry") is not None) + ["offsets"] * has_rows(given)
    return names + ["count"] * (given.get("size") is not None)


def _input_shape(given: Given) -> tuple[int, ...]:
    first, second = next(iter(given.values())), given.get("b", given.get("a2"))
    if not isinstance(second, torch.Tensor) or (
        first.dim() == second.dim() == 1 and not has_rows(given)
    ):
        return tuple(first.shape)
    return tuple(torch.broadcast_shapes(first.shape, second.shape))


def _row_shape(given: Given) -> tuple[int, ...]:
    if given.get("offsets") is not None:
        return (given["offsets"].numel() - 1,)
    if given.get("rows") is None:
        return ()
    shape = _input_shape(given)
    return shape[: leading_axes(given["rows"], shape)]


def _slice_axis(given: Given, source: Any) -> int | None:
    axis = chosen_axis(given.get("axis"), given.get("dim"))
    return None if axis is None else normalize_axis_index(axis, source.dim())


# The implementations. Each takes the operator's name, whether it blocks, and its arguments.


def _as_tensor(name: str, given: Given, answer: Any, field: str = "") -> Any:
    if isinstance(answer, torch.Tensor):
        return answer.contiguous()
    if answer is None:
        answer = NO_ULPS if field == "max_ulps" else math.prod(_input_shape(given))
    return torch.tensor(answer, dtype=_dtype(name, field), device="cpu")


def _dtype(name: str, field: str) -> Any:
    if field in NUMBERS:
        return getattr(torch, NUMBERS[field])
    return torch.bool if name in _TRUTHS else torch.int64


def _run(name: str, blocking: bool, given: Given) -> Any:
    signature, kwargs = SIGNATURES[name], dict(given)
    args = []
    if signature.is_variadic:
        *args, parameters = (kwargs.pop(key, None) for key in signature.positional)
        args += parameters or ()
    if not blocking and next(iter(given.values())).is_cuda:
        kwargs["wait"] = False
    answer = OPERATIONS[name](*args, **kwargs)
    if name == "compare":
        fields = comparison_arrays(given)
        return [_as_tensor(name, given, getattr(answer, field), field) for field in fields]
    if name == "bincount" and type(answer) is tuple:  # an operator's outputs may share no memory
        return [answer[0].contiguous(), answer[1].clone(memory_format=torch.contiguous_format)]
    if name == "bincount":
        return [answer]
    if name not in LISTINGS:
        return _as_tensor(name, given, answer)
    return [_as_tensor(name, given, a) for a in (answer if type(answer) is tuple else [answer])]


def _fake_length(given: Given, blocking: bool) -> Any:
    if given.get("size") is not None:
        return given["size"]
    if not blocking:
        raise ValueError("return_index needs size, unless the operator is the blocking one")
    return torch.library.get_ctx().new_dynamic_size()


def _fake_shapes(name: str, blocking: bool, given: Given) -> dict[str, tuple[int, ...] | None]:
    """Of each array that the operator gives. None stands for what the function makes a number."""
    source, rows = next(iter(given.values())), _row_shape(given)
    if gives_number(name, given) and name != "compare":
        return {"answer": None}
    if name == "isin":
        return {"answer": tuple(source.shape)}
    if name == "bincount":
        counts = (*rows, _fake_length(given, blocking))
        if given.get("size") is None:
            return {"counts": counts}
        return {"counts": counts, "outside": rows}
    if name == "count_nonzero" and not has_rows(given):
        kept = _search.kept_axes(source.dim(), given.get("axis"), given.get("dim"))
        axes = range(source.dim()) if given.get("keepdims") else kept
        return {"answer": tuple(source.shape[each] if each in kept else 1 for each in axes)}
    if name not in (*LISTINGS, "compare"):
        return {"answer": rows}
    shapes = {"row_counts": rows, "row_indices": rows, "offsets": (math.prod(rows) + 1,)}
    if name in LISTINGS or given.get("return_index"):
        length, axis, shape = (
            _fake_length(given, blocking),
            _slice_axis(given, source),
            source.shape,
        )
        shapes |= dict.fromkeys(["values", "indices", "counts", "carried"], (length,))
        shapes["inverse"] = shape if axis is None else (shape[axis],)
        if axis is not None:
            shapes["values"] = (*shape[:axis], length, *shape[axis + 1 :])
    fields = _listed_arrays(given) if name in LISTINGS else comparison_arrays(given)
    return {field: shapes.get(field) for field in fields}


def _fake(name: str, blocking: bool, given: Given) -> Any:
    source, tensors = next(iter(given.values())), []
    for field, shape in _fake_shapes(name, blocking, given).items():
        if field in ("values", "carried"):
            tensors.append((source if field == "values" else given["carry"]).new_empty(shape))
        else:
            device = "cpu" if blocking and shape is None else source.device
            tensors.append(torch.empty(shape or (), dtype=_dtype(name, field), device=device))
    return tensors if name in _GIVE_LISTS else tensors[0]


def _with_gradient(operator: Any, given: Given) -> list[Any]:
    """Takes the kept elements again, by their indices, with operations that have gradients."""
    first = next(iter(given))
    keys = {"values": first, "carried": "carry"}
    tracked = {
        f: k for f, k in keys.items() if given.get(k) is not None and records_gradient(given[k])
    }
    plain = given | {key: given[key].detach() for key in tracked.values()}
    if tracked:
        plain["return_index"] = True
    with torch._C._AutoDispatchBelowAutograd():
        arrays = dict(zip(_listed_arrays(plain), operator(**plain), strict=True))
    rows = None
    if tracked and given.get("offsets") is not None:
        rows = given["offsets"].long(), arrays["offsets"]
    elif tracked and has_rows(given):
        rows = math.prod(given[first].shape[len(_row_shape(given)) :]), arrays["offsets"]
    for field, key in tracked.items():
        padded = arrays[field] if "count" in arrays else None
        axis = _slice_axis(given, given[key]) if field == "values" else None
        arrays[field] = gather(given[key], arrays["indices"], rows, padded, axis)
    return [arrays[field] for field in _listed_arrays(given)]


# Registering them


def _kernel(name: str, implementation: Callable[..., Any], *bound: Any) -> Callable[..., Any]:
    positional = SIGNATURES[name].positional

    def kernel(*args: Any, **kwargs: Any) -> Any:
        return implementation(*bound, dict(zip(positional, args, strict=False), **kwargs))

    # After a graph break at the operator, torch.compile would go on to trace what it calls.
    uncompiled: Callable[..., Any] = torch._disable_dynamo(kernel)
    return uncompiled


def _overloads(name: str) -> Iterator[tuple[str, str, bool]]:
    """In the order that a call tries them."""
    for blocking in False, True:
        for variant in SIGNATURES[name].variants():
            yield "_".join(filter(None, [variant, "blocking" * blocking])), variant, blocking


def _tags(name: str, blocking: bool) -> list[Any]:
    names = ["pt2_compliant_tag"] + ["cudagraph_unsafe"] * blocking
    names += ["dynamic_output_shape"] * (blocking and name in _GIVE_LISTS)
    return [getattr(torch.Tag, each) for each in names if hasattr(torch.Tag, each)]


def _register(library: Any, name: str) -> None:
    for overload, variant, blocking in _overloads(name):
        full = f"{name}.{overload}" if overload else name
        schema = SIGNATURES[name].schema(variant, blocking)
        library.define(full + schema, tags=_tags(name, blocking))
        for device in "CPU", "CUDA":
            library.impl(full, _kernel(name, _run, name, blocking), device)
        fake = _kernel(name, _fake, name, blocking)
        torch.library.register_fake(f"uniqd::{full}", fake, lib=library)
        autograd = torch.library.fallthrough_kernel
        if name in LISTINGS:
            operator = getattr(getattr(torch.ops.uniqd, name), overload or "default")
            autograd = _kernel(name, _with_gradient, operator)
        library.impl(full, autograd, "Autograd")


_library = torch.library.Library("uniqd", "DEF")
for _name in OPERATIONS:
    _register(_library, _name)
