"""The camera's settings: framing, aperture, manipulations and sensor."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.renderers.scene import Camera
from facesim.views.five_points import TEMPLATE_EYES
from facesim.views.manipulations import matched, negative, two_toned
from facesim.views.matching import Match

# Where alignment puts the eye centres, image left first, in mm.
EYES = np.array([[-31.5, 28.0, 0.0], [31.5, 28.0, 0.0]])
OVAL = (54.0, 62.0)  # half-width and half-height of the inner face about the origin, mm
FINE_PIXEL = 0.6  # mm: smaller pixels show the steps of the oval, and the facets of a head
MAX_SAMPLES = 4096  # along a side of the frame


@documented
@dataclass(frozen=True)
class CameraSettings:
    """The frame, the aperture, and the changes that are made to a finished image.

    `camera=face` shows one oval of 108 × 124 mm, so that the outline cannot give the identity away.
    Its edge is smooth once pixels are under 0.6 mm, and it comes within 3 mm of 2% of lower lips.
    The oval of `camera=stimulus` hides the profile up to a yaw of 45°. With `camera=arcface`, a
    head in any pose is shifted, rolled and scaled to fit its eyes, nose tip and mouth corners to
    ArcFace's template, while the lights stay where they are. Photographs are placed by their two
    eyes.

    Each pixel is the mean of a grid of `samples` × `samples`, and `size` × `samples` may be 4,096
    at most. With `color`, models still get the luminance unless they declare that they see colour.
    `jitter` resamples the image, so the ground truth matches it only to a fraction of a pixel.
    `noise` is drawn anew for each image, and is not clipped unless `bits` is set.

    The manipulations apply in this order, with `noise` and `bits` just before the last:

    1. `depth` multiplies a rendered head's depth before it is turned and lit. At 0 or below, a mask
       of the front 40% of the head stands in for it. Its rim casts a shadow unless
       `renderer.shadows=attached`.
    2. `two_tone` blurs the image, and then makes the brightest part of the face white and the rest
       black. Full shadow stays black, however much it covers.
    3. `negative` reverses the face's sRGB values, and leaves the surround.
    4. `luminance` scales each image, and `contrast` adds a gain and an offset. Values are kept
       within 0–1 by clipping and matching again. An image that is almost all shadow may not reach a
       high contrast, and an all-black one becomes a uniform grey. In colour, each pixel keeps its
       hue and saturation.
    5. `match` gives every face the average of the first 32 faces in the same view, so the lights
       still differ. `match_views` uses one average for all views, as the SHINE toolbox does
       (Willenbockel et al. 2010).
    6. `inverted` flips top and bottom, and leaves left and right. The image keeps the angles of the
       upright scene: a light at elevation +30° is still on the forehead's side, now at the bottom
       of the picture.

    "The face" is the pixels that show the head, so the background changes no statistic. In a
    photograph it is the whole aperture. After `two_tone`, `negative`, `contrast` or `match`, images
    are not linear in the lights, so the subspace and cone models are not trained on them.

    `match` can equate four things:

    - `mean` is the mean linear luminance and colour. A face is darkened by a gain, or lightened by
      a curve that keeps white, so skin takes the set's average tone and nothing new clips.
      `luminance` sets the level.
    - `histogram` is that of the face's sRGB values, channel by channel, as in SHINE's `histMatch`.
      Equal pixels are ranked by their surroundings.
    - `frequencies` is the rotational average of the amplitude spectrum (`sfMatch`).
    - `spectrum` is the whole amplitude spectrum (`specMatch`), which mottles the skin.

    Spectra are taken with the face on a surround of its own mean. The result is cut to the face
    again and clipped, so they are equal only approximately. With `[frequencies,histogram]` the two
    alternate three times, and the histogram is exact.
    """

    size: Annotated[int, Meta(ge=8, le=MAX_SAMPLES, description="pixels along each side")] = 128
    width: Annotated[float, Meta(ge=1e-3, le=1e5, description="mm across the frame")] = 132.0
    distance: Annotated[
        Annotated[float, Meta(ge=1, le=1e6)] | None,
        Meta(description="mm from the origin to the pinhole; null is orthographic"),
    ] = None
    aperture: Annotated[
        Literal["oval", "none"], Meta(description="oval shows only the inner face")
    ] = "oval"
    cutout: Annotated[
        bool, Meta(description="show only a smooth oval on the face, which turns with the head")
    ] = False
    samples: Annotated[int, Meta(ge=1, le=8, description="anti-aliasing, per pixel side")] = 2
    color: Annotated[bool, Meta(description="RGB instead of luminance")] = False
    noise: Annotated[float, Meta(ge=0, le=100, description="SD of Gaussian sensor noise")] = 0.0
    bits: Annotated[
        Annotated[int, Meta(ge=1, le=16)] | None,
        Meta(description="clip to 0–1 and quantise to this depth; null keeps floats"),
    ] = None
    pivot: Annotated[
        float,
        Meta(ge=0, le=1000, description="poses turn an aligned head this far behind the eyes"),
    ] = 0.0
    jitter: Annotated[
        float, Meta(ge=0, le=20, description="SD in mm of the error in each eye's place, per image")
    ] = 0.0
    inverted: Annotated[bool, Meta(description="flip every image top to bottom")] = False
    two_tone: Annotated[bool, Meta(description="blur, then threshold to black and white")] = False
    two_tone_blur: Annotated[
        float, Meta(ge=0, le=20, description="SD in mm of the blur before the threshold")
    ] = 1.5
    two_tone_white: Annotated[
        float, Meta(ge=0.01, le=0.99, description="share of the face that turns white")
    ] = 0.5
    luminance: Annotated[
        Annotated[float, Meta(gt=0, lt=1)] | None,
        Meta(description="give every face image this mean linear luminance"),
    ] = None
    contrast: Annotated[
        Annotated[float, Meta(ge=0, le=3)] | None,
        Meta(description="and this RMS contrast, SD / mean; needs luminance"),
    ] = None
    negative: Annotated[bool, Meta(description="reverse the face's contrast")] = False
    match: Annotated[
        tuple[Match, ...],
        Meta(description="equate the faces in each view: mean, histogram, frequencies, spectrum"),
    ] = ()
    match_views: Annotated[bool, Meta(description="and equate the views with each other")] = False
    depth: Annotated[
        float, Meta(ge=-10, le=10, description="multiplies the head's depth; -1 is the hollow face")
    ] = 1.0
    align: Annotated[
        Literal["eyes", "five_points"],
        Meta(description="five_points fits the face, in every pose, to ArcFace's template"),
    ] = "eyes"

    def __post_init__(self) -> None:
        if self.size * self.samples > MAX_SAMPLES:
            raise InputError(f"camera.size × camera.samples may be {MAX_SAMPLES} at most.")
        tones = self.two_tone_blur, self.two_tone_white
        if not self.two_tone and tones != (type(self).two_tone_blur, type(self).two_tone_white):
            raise InputError("camera.two_tone_blur and two_tone_white need camera.two_tone=true.")
        if self.align == "five_points" and (self.cutout or self.aperture == "oval"):
            raise InputError("camera.align=five_points needs aperture=none and no cutout.")
        if self.match_views and not self.match:
            raise InputError("camera.match_views needs something to match: camera.match=[mean].")
        if self.contrast is not None:
            if self.luminance is None:
                raise InputError("camera.contrast needs a mean as well: add camera.luminance=0.2.")
            if self.contrast > (most := (1 / self.luminance - 1) ** 0.5):
                raise InputError(f"camera.contrast may be {most:.2f} at most at this luminance.")

    @cached_property
    def mask(self) -> Array:
        """(size, size) bool: the pixels that the aperture shows."""
        if self.aperture == "none":
            return np.ones((self.size, self.size), bool)
        return self.inner_face

    @property
    def inner_face(self) -> Array:
        """(size, size) bool: the pixels within the oval, whatever the aperture."""
        return self._oval(0)

    @property
    def pixel(self) -> float:
        """A pixel's width in mm."""
        return self.width / self.size

    @property
    def smooth_oval(self) -> Array | None:
        """(size, size) float32, fading to 0 at the mask's edge; None in coarser images."""
        if self.aperture == "none" or self.pixel >= FINE_PIXEL:
            return None
        place = (np.arange(self.size) - (self.size - 1) / 2) * self.pixel
        x, y = place / OVAL[0], place[:, None] / OVAL[1]
        slope = 2 * np.hypot(x / OVAL[0], y / OVAL[1]) * self.pixel  # of x² + y², per pixel
        return np.asarray(np.clip((1 - x**2 - y**2) / (slope + 1e-12), 0, 1), np.float32)

    def _oval(self, margin: int) -> Array:
        """The oval in a frame that, like the oval, has grown by this many pixels on each side."""
        place = np.arange(-margin, self.size + margin) - (self.size - 1) / 2
        place = place * self.width / self.size
        across, down = np.add(OVAL, margin * self.width / self.size)
        return np.asarray((place / across) ** 2 + (place[:, None] / down) ** 2 <= 1)

    def widened(self, margin: int) -> Camera:
        """`optics` with this many more pixels on each side, of the frame and of the aperture."""
        size = self.size + 2 * margin
        aperture = None if self.aperture == "none" else self._oval(margin)
        width = self.width * size / self.size
        return replace(self.optics, size=size, width=width, aperture=aperture)

    @property
    def optics(self) -> Camera:
        """What a renderer needs of these settings."""
        aperture = None if self.aperture == "none" else self.mask
        return Camera(self.size, self.width, self.distance, self.samples, self.color, aperture)

    @property
    def eyes(self) -> Array:
        """(2, 3) mm: where the eyes of a photograph are put, image left first."""
        return EYES if self.align == "eyes" else TEMPLATE_EYES

    @property
    def retouches(self) -> bool:
        """Whether anything is done to the face in a finished image."""
        return self.two_tone or self.negative or self.matches

    @property
    def matches(self) -> bool:
        """Whether levels are set to a target, which may push some to black or white."""
        return self.luminance is not None or bool(self.match)

    @property
    def keeps_linear(self) -> bool:
        """Whether an image is still a sum of the images of single lights."""
        return not (self.two_tone or self.negative or self.match) and self.contrast is None

    def project(self, points: Array) -> Array:
        """As `optics.project`, but into the finished image, which may be inverted."""
        places = self.optics.project(points)
        return places * [1, -1] + [0, self.size - 1] if self.inverted else places

    def turned(self, picture: Array) -> Array:
        """An upright (H, W, …) image or map, the way up that this camera shows it."""
        return picture[::-1] if self.inverted else picture

    def retouch(self, image: Array, coverage: Array) -> Array:
        """All that needs no other image, on the (H, W) share of each pixel that shows the face."""
        if self.two_tone:
            blur = self.two_tone_blur * self.size / self.width
            image = two_toned(image, coverage, blur, self.two_tone_white)
            coverage = (coverage >= 0.5).astype(np.float32)  # a soft rim would be a third tone
        if self.negative:
            image = negative(image, coverage)
        # Matching the mean reaches the luminance too, and clips nothing.
        if self.luminance is not None and (self.contrast is not None or "mean" not in self.match):
            image = matched(image, coverage, self.luminance, self.contrast)
        return image
