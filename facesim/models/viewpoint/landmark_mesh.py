"""Points that follow the landmarks from image to image, by a piecewise affine warp."""

from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import CannotTrain

LANDMARK_BYTES = 13e3  # for each training image, while its landmarks are gathered


@dataclass(frozen=True, eq=False)
class LandmarkMesh:
    corners: Array  # (P, 3) the landmarks of each point's triangle, anticlockwise
    weights: Array  # (P, K): the points are `weights @ landmarks`

    @classmethod
    def over(cls, shape: Array, points: int) -> "LandmarkMesh":
        """About this many points, on a grid inside the outline of (K, 2) landmarks."""
        from scipy.spatial import ConvexHull, Delaunay, QhullError

        try:
            triangles, step = Delaunay(shape), (ConvexHull(shape).volume / points) ** 0.5
        except QhullError:
            raise CannotTrain("needs landmarks that do not all lie on one line") from None
        axes = (np.arange(axis.min() + step / 2, axis.max(), step) for axis in shape.T)
        grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
        inside = triangles.find_simplex(grid)
        grid, inside = grid[inside >= 0], inside[inside >= 0]
        maps, corners = triangles.transform[inside], triangles.simplices[inside]
        shares = np.einsum("pij,pj->pi", maps[:, :2], grid - maps[:, 2])
        weights = np.zeros((len(grid), len(shape)))
        np.put_along_axis(weights, corners, np.column_stack([shares, 1 - shares.sum(1)]), 1)
        return cls(corners, weights)
