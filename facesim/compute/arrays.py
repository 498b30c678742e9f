"""The type of every array. Its shape and units are stated where it is used."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
