"""Which elements are in a set."""

from typing import Any, Unpack, cast

from . import _core, _session
from ._elements import BOOL
from ._inputs import as_array, as_output
from ._job import Fields, Job, with_equality
from ._members import as_members, as_probes
from ._options import Options, UnsplitOptions, has_rows, waits
from ._preparing import prepared


def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    equal_nan: bool = False,
    bitwise: bool = False,
    out: Any = None,
    **options: Unpack[UnsplitOptions],
) -> Any:
    """For each element, whether one of `test_elements` has its exact value, as numpy.isin.

    `test_elements` is an array, a number, a `Set`, or a list, tuple, set or range. NaN is in no set
    unless `equal_nan` is True. `assume_unique` changes nothing. On CUDA arrays of one library, the
    job is left in their stream.
    """
    fields: Fields = {"operation": _core.ISIN, "invert": invert}
    if equal_nan or bitwise:
        with_equality(fields, equal_nan or None, bitwise)
    if out is None:
        mask = _core.isin(_session.connected, fields, options, element, test_elements)
        if mask is not NotImplemented:
            return mask
    if has_rows(options):
        raise TypeError("isin answers for each element, so it takes no rows or offsets")
    array = as_probes(element, test_elements)
    enqueues = "wait" not in options or not waits(options)
    # Writing a number on the device need not keep a zero's sign or a NaN's bits.
    members = fields["set"] = as_members(test_elements, array, enqueues=enqueues and not bitwise)
    array = prepared(fields, array, options)
    job = Job(fields, array, cast(Options, options))
    if out is None:
        output = job.write_new("mask", array.shape, BOOL)
    else:
        output = as_output(out, as_array(False))
        if output.shape != array.shape:
            raise ValueError(f"out has the shape {output.shape}, not {array.shape}")
        job.write("mask", output).before_overwrite()
    # Only the library whose stream it is keeps memory for work that has yet to run.
    is_in_stream = all(
        type(each) is type(array) and each.is_on_cuda and each.origin
        for each in (array, members, output)
    )
    job.run(may_enqueue=enqueues and is_in_stream)
    return output.result() if out is None else out
