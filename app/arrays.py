"""The array types that all layers share, and their exact text form in a stored record."""

from base64 import b64decode, b64encode
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def encode_array(array: NDArray[Any], dtype: str) -> dict[str, Any]:
    return {"shape": array.shape, "data": b64encode(array.astype(dtype).tobytes()).decode()}


def decode_array(stored: dict[str, Any] | NDArray[Any], dtype: str) -> NDArray[Any]:
    if isinstance(stored, np.ndarray):
        return stored
    if stored.keys() != {"shape", "data"}:
        raise ValueError("an array is its shape and its data")
    return np.frombuffer(b64decode(stored["data"]), dtype).reshape([int(length) for length in stored["shape"]])


Floats = Annotated[
    NDArray[np.float64],
    PlainValidator(partial(decode_array, dtype="<f8")),
    PlainSerializer(lambda array: encode_array(array, "<f8")),
]
Ints = Annotated[
    NDArray[np.intp],
    PlainValidator(partial(decode_array, dtype="<i8")),
    PlainSerializer(lambda array: encode_array(array, "<i8")),
]
Mask = NDArray[np.bool_]
