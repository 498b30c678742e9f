"""The `export.*` keys."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from msgspec import Meta

from facesim.errors import InputError
from facesim.io.srgb import Encoding

Map = Literal["depth", "normals", "albedo", "coverage", "attached", "cast", "landmarks"]
_Level = Annotated[float, Meta(ge=0, le=1)]
# Not a tuple of three: msgspec crashes on one in a union with a bounded number.
_Color = Annotated[tuple[_Level, ...], Meta(min_length=3, max_length=3)]


@dataclass(frozen=True)
class Export:
    """How `facesim render` stores its images.

    A stored value is encode(exposure × image + background), with the background only where no face
    is. `exposure=auto` renders the set twice, first to find its brightest pixel. The files carry no
    colour profile, so a presentation program sends their codes to the monitor as they are. Alpha is
    not premultiplied.

    Pixels above white, and noisy pixels below black, are clipped and counted. The total is printed,
    and the manifest has each image's count, which includes pixels that matching or a sensor had
    already clipped. Linear TIFF clips nothing itself.

    The `masks` follow Jackson (2002, chapter 3). Rectangles of random size are cut from the first
    six faces under their most frontal light, and scattered until they fill the frame. They are
    drawn from `seed`, and have the set's manipulations.

    A movie shows the lights or poses in the order in which you list them. It is an animated PNG,
    which is lossless at 8 bits, a GIF of 256 colours, or a lossy H.264 MP4.
    """

    bits: Annotated[Literal[8, 16, 32], Meta(description="8 or 16 is PNG; 32 is float TIFF")] = 8
    encoding: Annotated[
        Encoding | None,
        Meta(description="srgb, linear or a monitor's gamma; null is sRGB, or linear for TIFF"),
    ] = None
    exposure: Annotated[
        Annotated[float, Meta(ge=1e-6, le=1e6)] | Literal["auto"],
        Meta(description="multiplies every image; auto makes the set's brightest pixel white"),
    ] = 1.0
    background: Annotated[
        _Level | _Color | Literal["transparent"],
        Meta(description="a linear grey, [red, green, blue], or transparent"),
    ] = 0.0
    truth: Annotated[
        bool | tuple[Map, ...],
        Meta(description=f"ground truth to write: true, or a list from {', '.join(get_args(Map))}"),
    ] = False
    masks: Annotated[
        int, Meta(ge=0, le=10_000, description="masking stimuli of scrambled face pieces")
    ] = 1
    movie: Annotated[
        str | None, Meta(description="what moves in a movie of each face: light, pose, …")
    ] = None
    movie_format: Annotated[
        Literal["png", "gif", "mp4"], Meta(description="png is lossless; mp4 needs the video extra")
    ] = "png"
    fps: Annotated[float, Meta(ge=0.1, le=240, description="a movie's frames a second")] = 25.0
    bounce: Annotated[bool, Meta(description="a movie plays there and back")] = True

    def __post_init__(self) -> None:
        usual = type(self).movie_format, type(self).fps, type(self).bounce
        if self.movie is None and (self.movie_format, self.fps, self.bounce) != usual:
            raise InputError("export.movie_format, fps and bounce need export.movie=light or pose.")

    @property
    def curve(self) -> Encoding:
        return self.encoding or ("linear" if self.bits == 32 else "srgb")

    @property
    def maps(self) -> tuple[Map, ...]:
        asked = get_args(Map) if self.truth is True else self.truth or ()
        return tuple(name for name in get_args(Map) if name in asked)

    @property
    def suffix(self) -> str:
        return ".tif" if self.bits == 32 else ".png"

    def least_file_bytes(self, image_bytes: int) -> float:
        """For an image of so many float32 bytes. A two-tone PNG can shrink to a hundredth."""
        return max(512, image_bytes if self.bits == 32 else 0.01 * image_bytes * self.bits / 32)

    def backdrop(self, color: bool) -> Literal["transparent"] | tuple[float, float, float]:
        if isinstance(self.background, int | float):
            return (self.background,) * 3
        if self.background == "transparent":
            return self.background
        red, green, blue = self.background
        if not (color or red == green == blue):
            raise InputError("A coloured export.background needs camera.color=true.")
        return red, green, blue
