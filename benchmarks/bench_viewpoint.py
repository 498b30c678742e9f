"""The viewpoint study's models beside the same methods in NumPy, LAPACK, SciPy and OpenCV.

No installed library has these models. So each peer is our model with its costly part done in the
usual way, and both sides get the same images and all the cores.
"""

from contextlib import ExitStack
from functools import lru_cache
from unittest.mock import patch

import cv2
import numpy as np
from scipy.ndimage import map_coordinates
from scipy.signal import fftconvolve

from benchmarks.timing import seconds, table
from facesim.jobs.job import Job
from facesim.jobs.settings import settings_from
from facesim.models.viewpoint import active_appearance
from facesim.models.viewpoint.feature_matching import FeatureMatching
from facesim.models.viewpoint.projection_search import LEVELS, Cloud
from facesim.models.viewpoint.sampling import Detail


def by_svd(model, probe, block):
    places, patches = probe.places[probe.found], probe.patches[probe.found]
    alike = (patches @ block.patches).reshape(len(places), -1, 16).T
    used = alike.any((1, 2))
    alike, apart = alike[used], block.places.T[used, ..., None] - places.T[:, None]
    logs = (alike - 1) / model.similarity
    logs -= (apart[:, 0] ** 2 + model.alpha * apart[:, 1] ** 2) / model.distance**2
    left, _, right = np.linalg.svd(np.exp(logs) * (logs > -20), full_matrices=False)
    pairing = left @ right
    peaks = (pairing == pairing.max(1, keepdims=True)) & (pairing == pairing.max(2, keepdims=True))
    peaks &= alike > model.threshold
    partners = np.full((len(block.places), 16), -1)
    partners[:, used] = np.where(peaks.any(2), peaks.argmax(2), -1).T
    return partners


def look(pixels, zoom, cloud, projections):
    """(S, P) weights, and the columns and rows at which the points fall."""
    places = projections[..., :3] @ cloud[:3] + projections[..., 3:]
    sight = np.cross(projections[:, 0, :3], projections[:, 1, :3])
    sight /= np.linalg.norm(sight, axis=1, keepdims=True) + 1e-9
    weights = np.maximum(sight @ cloud[3:6] - 0.3, 0) * cloud[6]
    centre = np.float32((len(pixels) - 1) / 2)
    return weights, centre + zoom * places[:, 0], centre - zoom * places[:, 1]


def correlations(pixels, zoom, cloud, projections):
    weights, *places = look(pixels, zoom, cloud, projections)
    seen, stored = cv2.remap(pixels, *places, cv2.INTER_LINEAR), cloud[7]
    weighted, n = weights * seen, weights.sum(1) + 1e-9
    a, b = weighted.sum(1), weights @ stored
    spreads = (np.vecdot(weighted, seen) - a * a / n) * (weights @ stored**2 - b * b / n)
    r = (weighted @ stored - a * b / n) / np.sqrt(abs(spreads) + 1e-9)
    return np.array([r, r * n**0.25])


def moments(pixels, zoom, cloud, projections):
    weights, columns, rows = look(pixels, zoom, cloud, projections)
    seen, right, left, up, down = (
        cv2.remap(pixels, columns + dx, rows + dy, cv2.INTER_LINEAR)
        for dx, dy in [(0, 0), (0.1, 0), (-0.1, 0), (0, -0.1), (0, 0.1)]
    )
    terms = np.ones((len(projections), 11, cloud.shape[1]), np.float32)
    terms[:, :3] = terms[:, 4:7] = cloud[:3]
    terms[:, :4] *= (5 * zoom * (right - left))[:, None]
    terms[:, 4:8] *= (5 * zoom * (up - down))[:, None]
    terms[:, 8], terms[:, 10] = seen, cloud[7]
    return ((terms * weights[:, None]) @ terms.mT).astype(float)


def nearest(freedom, linear):
    if not freedom.rigid:
        return np.einsum("...ij,ijk->...ik", linear, freedom.projectors)
    left, sizes, right = np.linalg.svd(linear, full_matrices=False)
    return left @ right * sizes.mean(-1)[..., None, None]


def directions(freedom, linear):
    if not freedom.rigid:
        return nearest(freedom, np.eye(6).reshape(6, 2, 3))
    changes = np.array([*np.cross(np.eye(3)[:, None], np.eye(3)), np.eye(3), *np.zeros((2, 3, 3))])
    return (linear / np.linalg.norm(linear, axis=(1, 2), keepdims=True))[:, None] @ changes


@lru_cache(16)  # so that the peer does not pay for our layout with every face
def pixels_of(probes):
    return [np.ascontiguousarray(level[..., 0]) for level in probes.paired]


def refined(probes, level, cloud, freedom, projections):
    """(n, C, 2, 4), C for each probe."""
    for _ in range(4):
        pairs = zip(pixels_of(probes)[level], projections, strict=True)
        sums = np.vstack([moments(x, probes.zooms[level], cloud, own) for x, own in pairs])
        flat, changes = projections.reshape(-1, 2, 4), np.zeros((len(sums), 6, 2, 4))
        changes[..., :3] = directions(freedom, flat[..., :3])
        basis = np.zeros((len(sums), 10, 10))
        basis[:, :6, :8] = changes.reshape(-1, 6, 8)
        basis[:, range(6, 10), [3, 7, 8, 9]] = 1
        normal = basis @ sums[:, :10, :10] @ basis.mT
        normal += (1e-3 * (normal[:, 6, 6] + normal[:, 7, 7]) + 1e-9)[:, None, None] * np.eye(10)
        fitted = (basis.mT @ np.linalg.solve(normal, basis @ sums[:, :10, 10:]))[..., 0]
        step = fitted[:, :8] / np.maximum(fitted[:, 8:9], 0.3)
        step /= np.maximum(np.linalg.norm(step, axis=1, keepdims=True) / LEVELS[level][0], 1)
        moved = flat + step.reshape(-1, 2, 4)
        moved[..., :3] = nearest(freedom, moved[..., :3])
        projections = np.float32(moved).reshape(projections.shape)
    return projections


def align(cloud, probes):
    def matched(level, table, projections):
        pairs = zip(pixels_of(probes)[level], projections, strict=True)
        return np.stack([correlations(x, probes.zooms[level], table, own) for x, own in pairs], 1)

    (coarse, few, fine), count = cloud.tables, len(probes.paired[0])
    chosen = cloud.starts[np.argsort(-matched(0, coarse, [cloud.starts] * count)[1], 1)[:, :4]]
    chosen = refined(probes, 0, coarse, cloud.freedom, chosen)
    best = chosen[range(count), matched(1, few, chosen)[1].argmax(1)]
    best = refined(probes, 1, fine, cloud.freedom, best[:, None])
    return matched(1, fine, best)[0, :, 0], best[:, 0]


def at(detail, places):
    cells = (len(detail.pixels) - 1) / 2 + detail.zoom * places * np.float32([1, -1])
    return map_coordinates(detail.pixels, [cells[..., 1], cells[..., 0]], order=1)


def slid(template, image, across, down):
    rows, columns = (np.flatnonzero(template.any(axis)) for axis in (1, 0))
    framed = np.pad(image, [(down, down), (across, across)])
    window = framed[rows[0] : rows[-1] + 1 + 2 * down, columns[0] : columns[-1] + 1 + 2 * across]
    cut = template[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return fftconvolve(window, cut[::-1, ::-1], "valid")


SEARCH = "NumPy, cv2.remap", [(Cloud, "align", align)]
PEERS = {
    "feature_matching": ("numpy.linalg.svd", [(FeatureMatching, "partners_in_block", by_svd)]),
    "linear_combination": SEARCH,
    "alignment": SEARCH,
    "active_appearance": (
        "map_coordinates, fftconvolve",
        [(Detail, "at", at), (active_appearance, "slid", slid)],
    ),
}


def rows(faces):
    keys = "experiment=viewpoint", f"faces.count={faces}", f"models=[{','.join(PEERS)}]"
    settings = settings_from([*keys, "cache=false"])
    images = settings.image_set()
    probes, examiner = images.images(0), Job.of(settings, images, {}).examiner(images)
    for name, model in examiner.study(range(faces)).recognizers.items():
        peer, parts = PEERS[name]
        found = model.score(probes)
        ours = seconds(lambda model=model: model.score(probes)) / len(probes)
        with ExitStack() as patched:
            for part in parts:
                patched.enter_context(patch.object(*part))
            gap = np.median(abs(model.score(probes) - found))
            theirs = seconds(lambda model=model: model.score(probes)) / len(probes)
        yield name, faces, 1e3 * ours, peer, 1e3 * theirs, theirs / ours, float(gap)


if __name__ == "__main__":
    table(
        "Models of recognition across viewpoint (ms for each probe)",
        ["Model", "Faces", "facesim", "Peer", "Peer's time", "Ratio", "Median gap in score"],
        (row for faces in (10, 40) for row in rows(faces)),
    )
