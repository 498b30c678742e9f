"""How well the light's direction can be read from the features of a face that was not seen."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.models.numerics.linear import unit_rows

_FOLDS = 5
_MOST_IMAGES = 3000  # in one regression, whose cost grows as their cube
_PENALTIES = np.logspace(-4, 4, 9)  # in units of the features' variance


def light_errors(points: Array, faces: Array, directions: Array) -> Array:
    """(2, N) degrees from each image's light to the decoded one, and to a guess without features.

    `points` is (N, D), `faces` (N,) and `directions` (N, 3) unit vectors, NaN where unknown.
    Ridge regression learns the direction from four fifths of the faces, which also choose its
    penalty, and is tested on the rest. The guess is those faces' mean direction.
    """
    errors = np.full((2, len(points)), np.nan)
    known = np.isfinite(directions).all(1)
    people = np.unique(faces[known])
    if len(people) < 2:
        return errors
    batches = min(-(-int(known.sum()) // _MOST_IMAGES), len(people) // 2)
    for batch in np.array_split(people, batches):
        rows = np.flatnonzero(known & np.isin(faces, batch))
        folds = np.searchsorted(batch, faces[rows]) % _FOLDS
        found = _predicted(_compact(points[rows]), directions[rows], folds)
        cosines = np.vecdot(unit_rows(found.reshape(-1, 3)).reshape(found.shape), directions[rows])
        errors[:, rows] = np.degrees(np.arccos(np.clip(cosines, -1, 1)))
    return errors


def _compact(points: Array) -> Array:
    """The same points in no more dimensions than their number, which a ridge cannot tell apart."""
    points = points - points.mean(0)
    if points.shape[1] <= len(points):
        return np.asarray(points, float)
    energy, vectors = np.linalg.eigh((points @ points.T).astype(float))
    return np.asarray(vectors * np.sqrt(np.maximum(energy, 0)))


def _predicted(points: Array, directions: Array, folds: Array) -> Array:
    """(2, N, 3): by the regression on the other folds, and by their mean."""
    from sklearn.linear_model import RidgeCV

    found = np.empty((2, *directions.shape))
    for fold in np.unique(folds):
        tested, taught = folds == fold, folds != fold
        found[:, tested] = directions[taught].mean(0)
        if (variance := points[taught].var(0).sum()) > 0:
            ridge = RidgeCV(_PENALTIES * variance, gcv_mode="eigen")
            found[0, tested] = ridge.fit(points[taught], directions[taught]).predict(points[tested])
    return found
