"""Stream compaction: jobs that keep some elements, so that their outputs' length is unknown."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core, _session
from ._array import Array, Shape
from ._columnar import is_table, refusal_to_write
from ._elements import INDEX
from ._errors import OutputFullError
from ._host import HostArray
from ._inputs import as_array, as_output
from ._job import Fields, Job
from ._options import ListingOptions, waits
from ._padding import Padding, cut_inverse, take_padding
from ._preparing import prepared


class Compaction:
    """Results come in the order of `roles`, then what is carried, then the rows' offsets."""

    def __init__(
        self,
        job: Job,
        array: Array,
        roles: Sequence[str],
        padding: Padding | None,
        *,
        out: Any = None,
        carry: Any = None,
        carry_out: Any = None,
    ) -> None:
        self.job, self.array, self.padding = job, array, padding
        self.roles = list(roles)
        self.sources = {"output": array}
        self.given = {} if out is None else {"output": as_output(out, array)}
        if carry is not None:
            self._add_carry(as_array(carry), carry_out)
        elif carry_out is not None:
            raise ValueError("carry_out needs carry")
        for role, given in self.given.items():
            if padding and given.size != padding.size:
                raise ValueError(f"size is {padding.size}, but an output has {given.size} elements")
            if given.records_gradient or self.sources[role].records_gradient:
                raise RuntimeError(
                    "out and carry_out are not differentiable, and a tensor here requires a "
                    "gradient; leave them out, or use torch.no_grad() or detach()"
                )

    def _add_carry(self, carry: Array, carry_out: Any) -> None:
        if carry.shape != self.array.shape:
            raise ValueError(f"carry has the shape {carry.shape}, not {self.array.shape}")
        if not carry.is_columnar:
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
        client = self.job.client or _session.current()
        return _core.output_capacity(client, self.job.fields, element_bytes)

    def _make(self, role: str, capacity: int) -> Array:
        if role in self.given:
            self.job.write(role, self.given[role]).before_overwrite()
            return self.given[role]
        if role in self.sources:
            return self.job.write(role, self.sources[role].empty((capacity,)))
        return self.job.write_new(role, (capacity,), INDEX)

    def _cut(self, role: str, output: Array, length: int) -> Array:
        if role not in self.given:
            return output.shrunk(length)
        return output.wrap(output.native.reshape(-1)[:length])

    def _count(self, answer: Any) -> Any:
        return answer[1] if self.job.fields["operation"] == _core.DIFF else answer

    def _run_exactly(
        self, roles: Sequence[str], unused: Sequence[str], limit: int | None
    ) -> tuple[Any, dict[str, Array]]:
        most = self.array.size if limit is None else limit
        capacity = min(self._first_capacity(roles), most)
        while True:
            outputs = {role: self._make(role, capacity) for role in roles}
            answer = self.job.run()
            length = min(self._count(answer), most) if roles else 0
            if length <= capacity:
                break
            if self.given:
                error = OutputFullError(f"the output has room for {capacity} of {length} elements")
                error.needed = length
                raise error
            capacity = length
        for role in roles:
            del self.job.fields[role]  # NumPy shrinks an array in place
        return answer, {r: self._cut(r, outputs[r], length) for r in roles if r not in unused}

    def _run_padded(
        self, roles: Sequence[str], padding: Padding, whole: dict[str, Array]
    ) -> tuple[Any, dict[str, Array]]:
        job, shape = self.job, (padding.size,)
        elements = {r: self.sources[r].element if r in self.sources else INDEX for r in roles}
        fills = {role: padding.fill(role, elements[role]) for role in roles}
        outputs = {role: self._make(role, padding.size).reshaped(shape) for role in roles}
        if not job.waits:
            job.fields["fill_value"] = fills.get("output", 0)
            job.fields["carried_fill_value"] = fills.get("carried", 0)
            return job.run(), outputs
        answer = job.run()
        count = self._count(answer)
        if count < padding.size:
            outputs = {r: outputs[r].assigned(slice(count, None), fills[r]) for r in roles}
        elif count > padding.size and "inverse" in whole:
            inverse, offsets = whole["inverse"], whole.get("offsets")
            outputs["inverse"] = cut_inverse(inverse, padding.size, job, offsets)
        return answer, outputs

    def _flat_indices(self, outputs: dict[str, Array]) -> Any:
        indices, edges = np.asarray(outputs["indices"].native), self.job.edges
        if "offsets" not in outputs:
            return indices
        kept = np.diff(outputs["offsets"].native)
        if edges:
            return indices + np.repeat(np.asarray(edges.local().native[:-1], np.int64), kept)
        return indices + np.repeat(np.arange(len(kept)) * self.job.fields["row_length"], kept)

    def run(self, limit: int | None = None) -> tuple[Any, list[Array]]:
        """The job's answer, and the results."""
        job, roles = self.job, [role for role in self.roles if role != "inverse"]
        tracked = [r for r in roles if r in self.sources and self.sources[r].records_gradient]
        taken = [r for r in roles if r in self.sources and self.sources[r].is_columnar]
        if taken and self.padding:
            raise refusal_to_write(self.sources[taken[0]].element)
        roles = [role for role in roles if role not in taken]
        if (tracked or taken) and "indices" not in roles:
            roles.append("indices")
        whole: dict[str, Array] = {}
        if "inverse" in self.roles:
            whole["inverse"] = job.write_new("inverse", self.array.shape, INDEX)
        if job.row_shape is not None:
            shape: Shape = (math.prod(job.row_shape) + 1,)
            whole["offsets"] = job.write_new("output_offsets", shape, INDEX)
        if self.padding:
            answer, outputs = self._run_padded(roles, self.padding, whole)
        else:
            answer, outputs = self._run_exactly(roles, tracked, limit)
        whole |= outputs
        for role in tracked:
            offsets = whole.get("offsets")
            rows = (job.edges or job.fields["row_length"], offsets) if offsets else None
            whole[role] = self.sources[role].gathered(whole["indices"], rows, outputs.get(role))
        for role in taken:
            whole[role] = HostArray(self._flat_indices(whole), INDEX, self.sources[role].take)
        results = [whole[role] for role in self.roles]
        return answer, results + ([whole["offsets"]] if "offsets" in whole else [])


def as_results(arrays: Sequence[Array], count: Any, padding: Padding | None) -> Any:
    results = [each.result() for each in arrays] + ([count] if padding else [])
    return results[0] if len(results) == 1 else tuple(results)


def compact(
    fields: Fields,
    a: Any,
    aux: tuple[str, ...],
    options: ListingOptions,
    out: Any = None,
    carry: Any = None,
    carry_out: Any = None,
) -> Any:
    if out is None and carry_out is None:
        results = _core.compact(_session.connected, fields, options, a, carry, aux)
        if results is not NotImplemented:
            return results
    array = as_array(a)
    if fields["operation"] == _core.DISTINCT and is_table(array) and len(array.element.codes) > 1:
        raise TypeError("a frame cannot be flattened; give axis=0 for its rows, or one column")
    return compact_array(fields, array, aux, options, out, carry, carry_out)


def compact_array(
    fields: Fields,
    array: Array,
    aux: tuple[str, ...],
    options: ListingOptions,
    out: Any,
    carry: Any,
    carry_out: Any,
) -> Any:
    padding, array = take_padding(options, carry), prepared(fields, array, options)
    job, roles = Job(fields, array, options), ["output", *aux]
    compaction = Compaction(job, array, roles, padding, out=out, carry=carry, carry_out=carry_out)
    count, arrays = compaction.run()
    return as_results(arrays, count, padding)


def compact_sequences(fields: Fields, a: Any, aux: Sequence[str], options: ListingOptions) -> Any:
    """Each row or segment is one value. The different ones come end to end, with their offsets."""
    if not waits(options) or take_padding(options):
        raise ValueError("whole_rows takes no size or wait=False; with one length, give an axis")
    array = as_array(a)
    if array.records_gradient:
        raise RuntimeError("whole_rows is not differentiable; use torch.no_grad() or detach()")
    job = Job(fields, array, options)
    rows = math.prod(job.row_shape or ())
    values = job.write("output", array.empty((array.size,)))
    lists = [job.write_new(role, (rows,), INDEX) for role in aux]
    offsets = job.write_new("output_offsets", (rows + 1,), INDEX)
    count = job.run()
    fields.clear()  # NumPy shrinks an array in place
    length: Any = offsets.item((count,))
    results = [values.shrunk(int(length))]
    for role, each in zip(aux, lists, strict=True):
        results.append(
            each.reshaped(job.row_shape or ()) if role == "inverse" else each.shrunk(count)
        )
    return as_results([*results, offsets.shrunk(count + 1)], count, None)
