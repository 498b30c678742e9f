"""Surfaces with known shape, and training sets made of them by the Lambertian formula."""

import numpy as np

from facesim.lights.geometry import spiral
from facesim.models.base import Training
from facesim.views.camera import CameraSettings

CAMERA = CameraSettings(size=48)
PLACE = (np.arange(48) - 23.5) * CAMERA.width / 48
X, Y = np.meshgrid(PLACE, -PLACE)  # mm


def surface(seed, relief=1.0):
    """(depth in mm, albedo × normal): a dome with bumps, differentiated in closed form."""
    random = np.random.default_rng(seed)
    bumps = [(0, 0, 45, 40), *random.uniform([-35, -35, 12, 3], [35, 35, 18, 9], (6, 4))]
    depth, normal = 0, np.stack([0 * X, 0 * X, 0 * X + 1])
    for x, y, width, height in bumps:
        bump = relief * height * np.exp(-((X - x) ** 2 + (Y - y) ** 2) / (2 * width**2))
        depth = depth + bump
        normal[:2] += bump * np.stack([X - x, Y - y]) / width**2
    albedo = 0.6 + 0.2 * np.sin(X / 9 + seed) * np.cos(Y / 7)
    return depth, albedo * normal / np.linalg.norm(normal, axis=0) * CAMERA.mask


def images(field, lights):
    return np.maximum(np.tensordot(lights, field, 1), 0).astype(np.float32)


def training(fields, lights=None, sensor=lambda pictures: pictures):
    """By default under 7 lights near enough to the camera to leave no shadow."""
    lights = spiral(7, 25) if lights is None else lights
    pictures = sensor(np.concatenate([images(field, lights) for field in fields]))
    labels = np.repeat(np.arange(len(fields)), len(lights))
    given = {"training_lights": np.tile(lights, (len(fields), 1))}
    return Training(pictures.astype(np.float32), labels, CAMERA.mask, CAMERA, given=given)
