"""How often each integer from 0 occurs."""

import math
import operator
from typing import Any, Unpack

from . import _core, _session
from ._columnar import is_table
from ._elements import INDEX
from ._inputs import as_array
from ._job import Fields, Job
from ._options import Options, has_rows, non_negative, waits


def bincount(
    x: Any,
    weights: Any = None,
    minlength: int = 0,
    *,
    size: int | None = None,
    **options: Unpack[Options],
) -> Any:
    """How often each integer from 0 to the largest occurs, as numpy.bincount without weights.

    With `rows` or `offsets`, the bins are the last axis. With `size` there are exactly that many,
    and it gives (counts, outside): `outside` counts the values that are negative or too large.
    """
    if weights is not None:
        raise TypeError("bincount takes no weights")
    fields: Fields = {"operation": _core.BINCOUNT}
    if operator.index(minlength):
        fields["min_length"] = non_negative(minlength, "minlength")
    if size is not None:
        if minlength:
            raise ValueError("give size or minlength, not both")
        fields["bins"] = non_negative(size, "size") + 1
    elif options and not waits(options):
        raise ValueError("with wait=False the host never learns the largest value; give size=")
    counts = _core.bincount(_session.connected, fields, options, x)
    if counts is NotImplemented:
        counts = _count(fields, x, options)
    return counts if size is None else (counts[..., :size], counts[..., size])


def _count(fields: Fields, x: Any, options: Options) -> Any:
    if is_table(array := as_array(x)):
        raise TypeError("bincount takes one column, not a frame")
    array = array.plain("bincount")
    if isinstance(x, (list, tuple)) and not array.size:  # which has no type of its own
        array = array.empty(array.shape, INDEX)
    if array.element.dtype.kind in "mMSUc":
        raise TypeError(f"bincount takes integers, not {array.element.name}")
    if len(array.shape) != 1 and not has_rows(options):
        raise ValueError(f"x has the shape {array.shape}; give one axis, or rows=")
    job = Job(fields, array, options)
    rows = job.row_shape or ()
    length = _core.output_capacity(job.client or _session.current(), fields, INDEX.dtype.itemsize)
    counts = job.write_new("counts", (length,), INDEX)
    if counts.element.type != INDEX.type:
        raise TypeError(
            f"bincount counts in 64 bits, but this array's library makes {counts.element.name}; "
            "in JAX, enable jax_enable_x64"
        )
    while (needed := job.run()) is not None and needed > length:
        length = needed
        counts = job.write_new("counts", (length,), INDEX)
    if needed is not None and needed < length:
        counts = counts.shrunk(needed)
    least: int = fields.get("bins") or fields.get("min_length", 0)
    bins = counts.size // math.prod(rows) if counts.size else least
    return counts.reshaped((*rows, bins)).local().result()
