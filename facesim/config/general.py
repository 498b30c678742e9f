"""The top-level keys."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

MACHINE_KEYS = ("jobs", "cache", "out", "dask")  # they say how and where, and change no number
# All that pixels depend on
IMAGE_KEYS = (
    *("seed", "faces", "lights", "poses", "expressions"),
    *("camera", "renderer", "capture", "shown"),
)


@dataclass(frozen=True)
class General:
    seed: Annotated[int, Meta(ge=0, le=2**32, description="keys every random draw")] = 0
    shown: Annotated[
        Literal["photographs", "renders"] | None,
        Meta(description="for experiment=validity: renders puts built-in heads in people's place"),
    ] = None
    jobs: Annotated[
        Annotated[int, Meta(ge=1, le=1024)] | None, Meta(description="cores to use; null is all")
    ] = None
    cache: Annotated[bool, Meta(description="keep rendered images for later runs")] = True
    out: Annotated[
        str | None, Meta(description="the result's folder; null is a fresh one under outputs/")
    ] = None
    dask: Annotated[
        str | None, Meta(description="a Dask scheduler's address: its workers share the faces")
    ] = None
