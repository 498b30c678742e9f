"""The lamps as they really are, and the light that the room sends back."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facesim.capture.settings import Capture
from facesim.errors import InputError
from facesim.lights.base import extended, frames_about
from facesim.lights.geometry import on_cap, unit_vectors
from facesim.renderers.dome import DomeLighting
from facesim.renderers.scene import Lighting
from facesim.seeds import stream

FILL_LAMPS = 40
RIG = ("fill", "lamp_radius", "lamp_gain", "lamp_error", "seat_back", "seat_up")


def real_lamps(stated: Lighting, labels: Sequence[str], capture: Capture, seed: int) -> Lighting:
    """The lamps that stand where `stated` says. A light's faults are the same for every face."""
    if isinstance(stated, DomeLighting) and (on := [key for key in RIG if getattr(capture, key)]):
        keys = " ".join(f"capture.{key}=0" for key in on)
        raise InputError(f"A map of natural light has its own room and lamps: set {keys}.")
    lamps = stated
    if capture.lamp_gain or capture.lamp_error:
        draws = np.array([stream(seed, "lamp", label).standard_normal(3) for label in labels])
        draws = draws[lamps.image]
        slips = np.radians(capture.lamp_error) * draws[:, None, :2]
        moved = lamps.directions + (slips @ frames_about(lamps.directions)[:, :2])[:, 0]
        lamps = replace(
            lamps,
            directions=moved / np.linalg.norm(moved, axis=1, keepdims=True),
            colors=lamps.colors * np.exp(capture.lamp_gain * draws[:, 2:]),
        )
    if capture.seat_back or capture.seat_up:
        seat = np.array([0, capture.seat_up, -capture.seat_back])
        moved = lamps.directions - seat
        reach = np.linalg.norm(moved, axis=1, keepdims=True)
        frontal = np.linalg.norm([0, 0, 1] - seat)  # whose strength stays as stated
        lamps = replace(
            lamps, directions=moved / reach, colors=lamps.colors * (frontal / reach) ** 2
        )
    if capture.lamp_radius:
        samples = int(np.clip(capture.lamp_radius**2, 4, 64))
        lamps = extended(lamps, capture.lamp_radius, samples)
    return lamps


def fill_lamps(capture: Capture, count: int = FILL_LAMPS) -> Lighting:
    """One image of equal lamps all round, which gives `fill` to a surface that faces the camera.

    They stand for a room whose brightness is exp(fill_focus × the cosine from its bright side).
    """
    index, focus = np.arange(count), max(capture.fill_focus, 1e-6)
    area = -np.log1p((index + 0.5) / count * np.expm1(-2 * focus)) / (2 * focus)
    side = unit_vectors(np.array([[capture.fill_azimuth, capture.fill_elevation]]))
    directions = on_cap(area, index * (3 - np.sqrt(5)) / 2, 180) @ frames_about(side)[0]
    # A room that is lit only from behind is not made brighter without end.
    caught = max(np.maximum(directions[:, 2], 0).sum(), count / 16)
    return Lighting(directions, np.full((count, 3), capture.fill / caught), np.zeros(count, int))
