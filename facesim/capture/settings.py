"""The capture's keys. Each is one effect, and 0 or null turns it off."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from facesim.compute.documented import documented
from facesim.renderers.scene import Effects


@documented
@dataclass(frozen=True, kw_only=True)
class Capture:
    """How the images were taken. The defaults leave an exact Lambertian image as it is.

    Each effect can be swept, turned off with 0 or null, or added alone to `ideal`.

    - `gloss` is GGX microfacets with Fresnel's reflectance, added to the matte image. The nose,
      forehead and lips are smoother than `roughness`, and the eyes are wet. A mesh's own roughness
      takes their place.
    - `scatter` is a Gaussian spread of the matte light across the image, furthest in red. The
      albedo stays sharp.
    - `relief` gives each face's skin its own small bumps.
    - `fill` is 40 lamps all round, which the head shadows. Their strength follows the main lamp's.
    - `bounces` passes light between 2 mm patches of the surface that the camera sees. Creases get
      too much, and hidden surfaces send none.
    - `lamp_gain` and `lamp_error` give each light its own strength and direction, drawn from the
      seed, and the `seat` keys move the face off the rig's centre. The cube and the models get the
      stated directions. `lamp_radius` is 0 in `photographic`, which imitates small flashes.
    - `metered` gives every face the same mean under a frontal lamp of intensity 1, which hides how
      light or dark its skin is.
    - `blur`, `shot_noise`, `read_noise` and `bits` are the lens and the sensor.
    - `posture` turns each face a little from its stated pose.
    - `sway` and `warp` move the image in each shot, rigidly and smoothly. `drift` moves it rigidly
      between subsets of lights, which favours untrained lights in a trained subset. Set it to 0 if
      your rig shuffles its lights.

    Photographs refuse a capture, `lights=environment` refuses the fill and the lamps' keys, and a
    renderer refuses what it lacks.
    """

    # Skin
    gloss: Annotated[
        float, Meta(ge=0, le=0.5, description="specular reflectance at normal incidence")
    ] = 0.0
    roughness: Annotated[
        float,
        Meta(ge=0.1, le=1, description="√α of the cheeks' gloss, unless the mesh has its own"),
    ] = 0.6
    eye_roughness: Annotated[
        float, Meta(ge=0.1, le=1, description="the same of the wet eyes; low gives catchlights")
    ] = 0.25
    scatter: Annotated[
        float, Meta(ge=0, le=10, description="SD in mm of the spread of light under the skin")
    ] = 0.0
    relief: Annotated[
        float, Meta(ge=0, le=0.5, description="SD of the skin's small bumps, as height over width")
    ] = 0.0
    # Room
    fill: Annotated[
        float,
        Meta(ge=0, le=10, description="shadowed light from the room, as a share of the lamp's"),
    ] = 0.0
    fill_focus: Annotated[
        float, Meta(ge=0, le=50, description="how far it comes from one side; 0 is all round")
    ] = 0.0
    fill_azimuth: Annotated[float, Meta(ge=-180, le=180, description="that side, degrees")] = 0.0
    fill_elevation: Annotated[float, Meta(ge=-90, le=90, description="that side, degrees")] = 0.0
    bounces: Annotated[
        int, Meta(ge=0, le=8, description="reflections from one part of the face to another")
    ] = 0
    lamp_radius: Annotated[
        float, Meta(ge=0, le=20, description="as lights.radius, with 4 to 64 lamps as it grows")
    ] = 0.0
    lamp_gain: Annotated[
        float, Meta(ge=0, le=2, description="SD of the log of each light's strength")
    ] = 0.0
    lamp_error: Annotated[
        float, Meta(ge=0, le=30, description="SD in degrees of each light's direction, each way")
    ] = 0.0
    seat_back: Annotated[
        float,
        Meta(ge=-0.5, le=0.5, description="the face is behind the rig's centre, in its radii"),
    ] = 0.0
    seat_up: Annotated[
        float, Meta(ge=-0.5, le=0.5, description="the face is above the rig's centre, in its radii")
    ] = 0.0
    # Sensor
    metered: Annotated[
        Annotated[float, Meta(gt=0, le=10)] | None,
        Meta(description="expose each face for this mean under a frontal lamp; null is fixed"),
    ] = None
    exposure: Annotated[
        float, Meta(ge=-20, le=20, description="stops, added to the fixed or metered exposure")
    ] = 0.0
    blur: Annotated[
        float, Meta(ge=0, le=10, description="SD of the lens's blur, mm on the face")
    ] = 0.0
    shot_noise: Annotated[
        float, Meta(ge=0, le=1, description="SD at white of noise that grows as √brightness")
    ] = 0.0
    read_noise: Annotated[
        float, Meta(ge=0, le=1, description="as camera.noise; their variances add")
    ] = 0.0
    bits: Annotated[
        Annotated[int, Meta(ge=1, le=16)] | None,
        Meta(description="as camera.bits, which takes its place if it is set"),
    ] = None
    # Sitter
    posture: Annotated[
        float, Meta(ge=0, le=30, description="SD in degrees of each face's own yaw and pitch")
    ] = 0.0
    sway: Annotated[
        float, Meta(ge=0, le=20, description="as camera.jitter; their variances add")
    ] = 0.0
    drift: Annotated[
        float, Meta(ge=0, le=20, description="as sway, but once for each subset of the lights")
    ] = 0.0
    warp: Annotated[
        float, Meta(ge=0, le=3, description="SD in mm of a smooth movement of the skin, per image")
    ] = 0.0

    @property
    def effects(self) -> Effects:
        """The part that a renderer must honour."""
        return Effects(self.gloss, self.scatter, self.bounces)


IDEAL = Capture()
