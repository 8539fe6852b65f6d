"""Files of arrays, which uniqctl's readers map into memory."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _narrow
from ._elements import NUMBERS, DType
from ._errors import InvalidError
from ._host import NDArray, numpy_at
from ._nested import DottedDict

if TYPE_CHECKING:
    from ._readers import Field, Stored

_OPAQUE_TYPES = {name: type_ for type_, name in _narrow.NAMES.items()} | {
    name: type_ for type_, name, *_ in _core.TYPES if type_ in _narrow.NAMES
}


def _opaque_type(dtype: object) -> int:
    """From uniqd's name for it, or from any library's name or dtype."""
    if dtype is None:
        return 0
    name = getattr(dtype, "__name__", str(dtype)).rpartition(".")[2]
    for type_, known in _narrow.DTYPES.items():
        if dtype is known:
            return type_
    if name not in _OPAQUE_TYPES:
        raise ValueError(f"dtype is {dtype!r}, not one of {', '.join(_narrow.NAMES.values())}")
    return _OPAQUE_TYPES[name]


def _field_dtype(field: "Field") -> DType:
    name, type_, code, is_big_endian, _, axes, _ = field
    if code == "record":
        raise TypeError(f"its field {name!r} is an array of records, which is not supported")
    dtype: DType
    if code.startswith("F"):  # another of safetensors' floats: bytes, which keep its name
        dtype = np.dtype([(code, "V1")])
    else:
        dtype = np.dtype(code) if code else NUMBERS[type_].dtype
    if is_big_endian:
        dtype = dtype.newbyteorder(">")
    return np.dtype((dtype, tuple(map(int, axes.split(","))))) if axes else dtype


def _array(stored: "Stored") -> NDArray:
    _, owner, address, size, shape, is_fortran, is_record, itemsize, fields = stored
    formats = [_field_dtype(field) for field in fields]
    dtype = formats[0]
    if is_record:
        names, offsets = [field[0] for field in fields], [field[4] for field in fields]
        dtype = np.dtype(
            {"names": names, "formats": formats, "offsets": offsets, "itemsize": itemsize}
        )
    elif fields[0][6]:  # several numbers share a byte
        shape = (size,)
    if not size:
        return np.empty(shape, dtype)
    stored_shape = shape[::-1] if is_fortran else shape
    array = numpy_at(address, dtype, stored_shape, None, owner=owner, writable=False)
    return array.T if is_fortran else array


def open(path: str | bytes | os.PathLike[Any], *, dtype: object = None) -> Any:
    """Maps a .npy file as a read-only array, or as a dict of them a .npz or .safetensors file or a
    model's folder. The file must not be rewritten in place while any of the arrays lives.

    NumPy saves bfloat16 and float8_e4m3fn as opaque bytes; `dtype` says which those are.
    """
    from . import _readers

    arrays = DottedDict()
    for stored in _readers.read(os.fspath(path), _opaque_type(dtype)):
        name = stored[0]
        try:
            arrays[name] = _array(stored)
        except (TypeError, ValueError) as error:
            member = "" if name is None else f":{name}"
            raise InvalidError(f"{os.fsdecode(path)}{member}: {error}") from None
    return arrays.get(None, arrays)
