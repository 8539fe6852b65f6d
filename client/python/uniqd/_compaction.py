"""Stream compaction: jobs that keep some elements, so that their outputs' length is unknown."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._array import Array
from ._elements import INDEX
from ._errors import LimitError, OutputFullError
from ._host import is_plain
from ._inputs import as_array, as_output
from ._job import Fields, Job, Options, has_rows
from ._session import current

# Up to this many elements, working out the capacity would take longer than the job.
_SMALL_SIZE = 1024


class Compaction:
    """Results come in the order of `roles`, then what is carried, then the rows' offsets."""

    def __init__(
        self,
        job: Job,
        array: Array,
        roles: Sequence[str],
        *,
        out: Any = None,
        carry: Any = None,
        carry_out: Any = None,
    ) -> None:
        self.job, self.array = job, array
        self.roles = list(roles)
        self.sources = {"output": array}
        self.given = {} if out is None else {"output": as_output(out, array)}
        if carry is not None:
            self._add_carry(as_array(carry), carry_out)
        elif carry_out is not None:
            raise ValueError("carry_out needs carry")
        for role, given in self.given.items():
            if given.records_gradient or self.sources[role].records_gradient:
                raise RuntimeError(
                    "out and carry_out are not differentiable, and a tensor here requires a "
                    "gradient; leave them out, or use torch.no_grad() or detach()"
                )

    def _add_carry(self, carry: Array, carry_out: Any) -> None:
        if carry.shape != self.array.shape:
            raise ValueError(f"carry has the shape {carry.shape}, not {self.array.shape}")
        self.job.read("carry", carry)
        self.roles.append("carried")
        self.sources["carried"] = carry
        if carry_out is not None:
            self.given["carried"] = as_output(carry_out, carry)

    def _first_capacity(self, roles: Sequence[str]) -> int:
        if self.given:  # a job in place cannot run twice
            return min(self.array.size, *(each.size for each in self.given.values()))
        elements = (self.sources[r].element if r in self.sources else INDEX for r in roles)
        element_bytes = sum(each.dtype.itemsize for each in elements)
        return _core.output_capacity(self.job.client or current(), self.job.fields, element_bytes)

    def _make(self, role: str, capacity: int) -> Array:
        if role in self.given:
            self.job.write(role, self.given[role]).before_overwrite()
            return self.given[role]
        if role in self.sources:
            return self.job.write(role, self.sources[role].empty(capacity))
        return self.job.write_new(role, capacity, INDEX)

    def _cut(self, role: str, output: Array, length: int) -> Array:
        if role not in self.given:
            return output.shrunk(length)
        return output.wrap(output.native.reshape(-1)[:length])

    def run(self, limit: int | None = None) -> tuple[_core.Result, list[Array]]:
        job, roles = self.job, [role for role in self.roles if role != "inverse"]
        tracked = [r for r in roles if r in self.sources and self.sources[r].records_gradient]
        if tracked and "indices" not in roles:
            roles.append("indices")
        whole: dict[str, Array] = {}
        if "inverse" in self.roles:
            inverse = job.write_new("inverse", self.array.size, INDEX)
            whole["inverse"] = inverse.reshaped(self.array.shape)
        if job.row_shape is not None:
            whole["offsets"] = job.write_new("output_offsets", math.prod(job.row_shape) + 1, INDEX)
        most = self.array.size if limit is None else limit
        capacity = min(self._first_capacity(roles), most)
        while True:
            outputs = {role: self._make(role, capacity) for role in roles}
            result = job.run()
            length = min(result.number, most)
            if length <= capacity or not roles:
                break
            if self.given:
                error = OutputFullError(f"the output has room for {capacity} of {length} elements")
                error.needed = length
                raise error
            capacity = length
        rows = (job.row_offsets(), whole["offsets"]) if tracked and "offsets" in whole else None
        job.fields.clear()
        for role in roles:
            if role not in tracked:
                whole[role] = self._cut(role, outputs[role], length)
        for role in tracked:
            whole[role] = self.sources[role].gathered(whole["indices"], rows)
        results = [whole[role] for role in self.roles]
        return result, results + ([whole["offsets"]] if "offsets" in whole else [])


def as_results(arrays: Sequence[Array]) -> Any:
    return arrays[0].result() if len(arrays) == 1 else tuple(each.result() for each in arrays)


def _compact_small(fields: Fields, a: Any, aux: Sequence[str]) -> Any:
    fields["input"] = a
    values = fields["output"] = np.empty(a.size, a.dtype)
    for role in aux:
        fields[role] = np.empty(a.shape if role == "inverse" else a.size, np.int64)
    length = _core.run(current(), fields)[0]
    values.resize(length, refcheck=False)
    if not aux:
        return values
    for role in aux:
        if role != "inverse":
            fields[role].resize(length, refcheck=False)
    return values, *[fields[role] for role in aux]


def compact(
    fields: Fields,
    a: Any,
    aux: Sequence[str],
    options: Options,
    out: Any = None,
    carry: Any = None,
    carry_out: Any = None,
) -> Any:
    is_simple = not options and out is None and carry is None and carry_out is None
    if is_simple and is_plain(a) and a.size <= _SMALL_SIZE:
        return _compact_small(fields, a, aux)
    array = as_array(a)
    job = Job(fields, array, options)
    compaction = Compaction(job, array, ["output", *aux], out=out, carry=carry, carry_out=carry_out)
    return as_results(compaction.run()[1])


# Along an axis, where each slice across it counts as one element


def _most_columns(table: Array) -> int:
    return 1 if table.element.layout else _core.MAX_RECORD_BYTES // table.element.dtype.itemsize


def _run_on_rows(
    fields: Fields, table: Array, roles: Sequence[str], options: Options, carry: Any = None
) -> list[Array]:
    """Each row of the table, which must be narrow enough, is one record."""
    length, width = table.shape
    column = table.wrap(table.native[:, 0])
    job = Job(dict(fields), column, options)
    if width > 1:
        view = table.view(packed=True)
        size = width * view.stride
        layout = (size, (("", view.type, 0, width),))
        job.fields["input"] = view._replace(
            type=_core.RECORD, layout=layout, length=length, stride=size
        )
    return Compaction(job, column, roles, carry=carry).run()[1]


def _narrowed(fields: Fields, table: Array, options: Options) -> Array:
    """Replaces each block of columns with its rank or run number, until a row fits a record."""
    while table.shape[1] > (step := _most_columns(table)):
        if "text" in fields:
            raise LimitError(f"with an expression, a slice may have at most {step} elements")
        predicate = {key: value for key, value in fields.items() if key != "min_length"}
        blocks = (table.wrap(table.native[:, i : i + step]) for i in range(0, table.shape[1], step))
        ranks = [_run_on_rows(predicate, block, ["inverse"], options)[0] for block in blocks]
        table = ranks[0].wrap(table.library.stack([each.native for each in ranks], 1))
    return table


def compact_slices(
    fields: Fields, a: Any, axis: int, aux: Sequence[str], options: Options, carry: Any = None
) -> Any:
    if has_rows(options):
        raise ValueError("an axis compares whole slices, so it takes no rows or offsets")
    array = as_array(a).local()
    axis = normalize_axis_index(axis, len(array.shape))
    moved = array.transposed([axis, *(each for each in range(len(array.shape)) if each != axis)])
    table = moved.reshaped((moved.shape[0], math.prod(moved.shape[1:])))
    if not table.shape[1]:  # empty slices are all the same
        table = array.empty(table.shape[0], INDEX).reshaped((table.shape[0], 1))
        table.native[...] = 0
    roles = ["indices", *(role for role in aux if role != "indices")]
    indices, *rest = _run_on_rows(fields, _narrowed(fields, table, options), roles, options, carry)
    values = array.slices(axis, indices)
    return as_results([values, indices, *rest] if "indices" in aux else [values, *rest])
