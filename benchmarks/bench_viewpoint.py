"""The viewpoint study's models beside the same methods in NumPy, LAPACK, SciPy and OpenCV.

No installed library has these models. So each peer is our model with its costly part done in the
usual way, and both sides get the same images and all the cores.
"""

from unittest.mock import patch

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from benchmarks.timing import seconds, table
from facesim.jobs.job import Job
from facesim.jobs.settings import settings_from
from facesim.models.viewpoint import feature_matching, projection_search, sampling


def by_svd(matrices):
    left, _, right = np.linalg.svd(matrices)
    return left @ right


def look(pixels, zoom, cloud, points, projections):
    """(S, P) weights, and the columns and rows at which the points fall."""
    places = projections[..., :3] @ cloud[:3, :points] + projections[..., 3:]
    sight = np.cross(projections[:, 0, :3], projections[:, 1, :3])
    sight /= np.linalg.norm(sight, axis=1, keepdims=True) + 1e-9
    weights = np.maximum(sight @ cloud[3:6, :points] - 0.3, 0) * cloud[6, :points]
    centre = np.float32((len(pixels) - 1) / 2)
    return weights, centre + zoom * places[:, 0], centre - zoom * places[:, 1]


def correlations(pixels, zoom, cloud, level, points, projections):
    weights, *places = look(pixels, zoom, cloud, points, projections)
    seen, stored = cv2.remap(pixels, *places, cv2.INTER_LINEAR), cloud[7 + level, :points]
    weighted, n = weights * seen, weights.sum(1) + 1e-9
    a, b = weighted.sum(1), weights @ stored
    spreads = (np.vecdot(weighted, seen) - a * a / n) * (weights @ stored**2 - b * b / n)
    r = (weighted @ stored - a * b / n) / np.sqrt(abs(spreads) + 1e-9)
    return np.array([r, r * n**0.25])


def moments(pixels, zoom, cloud, level, points, projections):
    weights, columns, rows = look(pixels, zoom, cloud, points, projections)
    seen, right, left, up, down = (
        cv2.remap(pixels, columns + dx, rows + dy, cv2.INTER_LINEAR)
        for dx, dy in [(0, 0), (0.1, 0), (-0.1, 0), (0, -0.1), (0, 0.1)]
    )
    terms = np.ones((len(projections), 11, points), np.float32)
    terms[:, :3] = terms[:, 4:7] = cloud[:3, :points]
    terms[:, :4] *= (5 * zoom * (right - left))[:, None]
    terms[:, 4:8] *= (5 * zoom * (up - down))[:, None]
    terms[:, 8], terms[:, 10] = seen, cloud[7 + level, :points]
    return ((terms * weights[:, None]) @ terms.mT).astype(float)


def at(detail, places):
    cells = (len(detail.pixels) - 1) / 2 + detail.zoom * places * np.float32([1, -1])
    return map_coordinates(detail.pixels, [cells[..., 1], cells[..., 0]], order=1)


SEARCH = "NumPy, cv2.remap", projection_search, {"_correlations": correlations, "_moments": moments}
PEERS = {
    "feature_matching": ("numpy.linalg.svd", feature_matching, {"orthogonal_factor": by_svd}),
    "linear_combination": SEARCH,
    "alignment": SEARCH,
    "active_appearance": ("NumPy, map_coordinates", sampling.Detail, {"at": at}),
}


def rows(faces):
    keys = "experiment=viewpoint", f"faces.count={faces}", f"models=[{','.join(PEERS)}]"
    settings = settings_from([*keys, "cache=false"])
    images = settings.image_set()
    probes, examiner = images.images(0), Job.of(settings, images, {}).examiner(images)
    for name, model in examiner.study(range(faces)).recognizers.items():
        peer, owner, parts = PEERS[name]
        found = model.score(probes)
        ours = seconds(lambda model=model: model.score(probes)) / len(probes)
        with patch.multiple(owner, **parts):
            gap = np.median(abs(model.score(probes) - found))
            theirs = seconds(lambda model=model: model.score(probes)) / len(probes)
        yield name, faces, 1e3 * ours, peer, 1e3 * theirs, theirs / ours, float(gap)


if __name__ == "__main__":
    table(
        "Models of recognition across viewpoint (ms for each probe)",
        ["Model", "Faces", "facesim", "Peer", "Peer's time", "Ratio", "Median gap in score"],
        (row for faces in (10, 40) for row in rows(faces)),
    )
