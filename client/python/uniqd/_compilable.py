"""The operations as users call them: torch.compile sees into these, with no import of PyTorch."""

import functools
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from . import _bincount, _groups, _membership, _pairs, _search

P = ParamSpec("P")
T = TypeVar("T")


def _compilable(function: Callable[P, T]) -> Callable[P, T]:
    """Under torch.compile, a call becomes one of the operator with the same name."""
    name = function.__name__

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        torch = sys.modules.get("torch")
        try:
            is_compiling = torch is not None and torch.compiler.is_dynamo_compiling()
        except AttributeError:  # PyTorch is older than 2.3, or another thread is importing it
            is_compiling = False
        if not is_compiling:
            if kwargs:  # passing on even an empty dict copies it
                return function(*args, **kwargs)
            return function(*args)  # type: ignore[call-arg]
        from ._dynamo import traced

        result: T = traced(name, args, kwargs)
        return result

    # torch.compile limits the variants of each code object, and profilers go by its name.
    call.__code__ = call.__code__.replace(co_name=name, co_qualname=name)
    functools.update_wrapper(call, function)
    call.__module__ = "uniqd"  # where pickle finds it
    return call


count_nonzero = _compilable(_search.count_nonzero)
count = _compilable(_search.count)
count_if = _compilable(_search.count_if)
find = _compilable(_search.find)
find_if = _compilable(_search.find_if)
select = _compilable(_search.select)
isin = _compilable(_membership.isin)
array_equal = _compilable(_pairs.array_equal)
allclose = _compilable(_pairs.allclose)
mismatch = _compilable(_pairs.mismatch)
compare = _compilable(_pairs.compare)
unique = _compilable(_groups.unique)
count_distinct = _compilable(_groups.count_distinct)
unique_consecutive = _compilable(_groups.unique_consecutive)
count_runs = _compilable(_groups.count_runs)
adjacent_find = _compilable(_groups.adjacent_find)
bincount = _compilable(_bincount.bincount)
