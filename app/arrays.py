"""The array types that all layers share, and their exact text form in a stored record."""

from base64 import b64decode, b64encode
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _kept_as(dtype: str) -> tuple[PlainValidator, PlainSerializer]:
    def read(stored: dict[str, Any]) -> NDArray[Any]:
        return np.frombuffer(b64decode(stored["data"]), dtype).reshape(stored["shape"])

    def write(array: NDArray[Any]) -> dict[str, Any]:
        return {"shape": array.shape, "data": b64encode(array.astype(dtype).tobytes()).decode()}

    return PlainValidator(read), PlainSerializer(write)


_READ_FLOATS, _WRITE_FLOATS = _kept_as("<f8")
_READ_INTS, _WRITE_INTS = _kept_as("<i8")

Floats = Annotated[NDArray[np.float64], _READ_FLOATS, _WRITE_FLOATS]
Ints = Annotated[NDArray[np.intp], _READ_INTS, _WRITE_INTS]
Mask = NDArray[np.bool_]
