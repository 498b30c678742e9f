"""An active appearance model (after Cootes, Edwards & Taylor 2001).

Principal components of the landmarks and of the shape-free texture are joined by a further PCA.
A regression, learnt from known displacements, says from the texture's error how to correct a fit.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.fours import four_zeros, load_four, plus, store_four
from facesim.compute.jit import F, kernel
from facesim.compute.lanes import WIDTH, padded
from facesim.errors import CannotTrain
from facesim.models.base import Recognizer, Training
from facesim.models.gallery import Gallery
from facesim.models.memory import Load, Memory
from facesim.models.numerics.linear import principal_axes, unit_rows
from facesim.models.viewpoint.key_views import in_mm, pose_groups
from facesim.models.viewpoint.landmark_mesh import LANDMARK_BYTES, LandmarkMesh
from facesim.models.viewpoint.sampling import Detail
from facesim.seeds import stream
from facesim.views.camera import CameraSettings

_POINTS = 800  # in the shape-free texture
_DETAIL = (2.5, 0.8)  # mm in a pixel, and blur in pixels
_MOST_IMAGES = 500  # that the components and the search are learnt from
_DISPLACEMENTS = 2000
_SHIFT = 4.0  # mm: SD of the displacements of place
_SPREAD = 0.5  # SD of a mode's displacements, in its own SDs
_RIDGE = 0.3  # beside the mean variance of an error
_REACH = (0.3, 0.25)  # of the starting places across and up, in frame widths
_STRIDES = np.array([1.5, 1.0, 0.5, 0.25])  # the shares of a correction that are tried
_FREE = 3.0  # SDs that a mode may reach
_SHRINKAGE = 0.1  # of the scatter within faces, beside the mean variance of a mode


@documented
@dataclass(frozen=True)
class ActiveAppearance:
    """Shape and texture PCA, fitted by a learnt search (after Cootes, Edwards & Taylor 2001).

    It needs at least ten of the 68 facial landmarks, the same on every face. The landmarks and the
    shape-free texture (800 points of fine detail) are balanced to equal variance, and reduced
    together to 30 modes. A ridge regression on 2,000 known displacements learns to turn the
    texture's error into a correction.

    The search starts from each trained pose's mean and from the mean of those, each moved to where
    it fits best. A face scores the greatest cosine between the probe's modes and those of its
    training images, whitened by the scatter within faces.

    It has only the modes of its training images (500 at most), so it cannot nod if they do not.
    """

    modes: Annotated[int, Meta(ge=1, le=200, description="most modes of appearance")] = 30
    iterations: Annotated[int, Meta(ge=0, le=100, description="most steps of the search")] = 10

    knows = ("training_landmarks", "training_poses", "orientation")

    def memory_bytes(self, load: Load) -> Memory:
        # The displacements' errors, the detail of the images learnt from, and the landmarks.
        fitting = 30e6 + 240e3 * min(load.images, _MOST_IMAGES) + LANDMARK_BYTES * load.images
        return Memory(load.images * 8 * self.modes, fitting)

    def fit(self, training: Training) -> Recognizer:
        search = self.search(training)
        found = search.appearances(training.images)
        means = np.array([found[own].mean(0) for own in training.by_face()])
        within = found - means[training.labels]
        scatter = within.T @ within / len(found)
        scatter += (_SHRINKAGE * found.var(0).mean() + 1e-12) * np.eye(len(scatter))
        # What varies among one face's images is pose and light, and so counts less.
        whiten = np.linalg.inv(np.linalg.cholesky(scatter)).T
        gallery = Gallery.of(training, lambda images: found @ whiten)  # not searched for again
        return replace(gallery, describe=lambda images: search.appearances(images) @ whiten)

    def search(self, training: Training) -> "AppearanceSearch":
        """Learns the model and how to fit it. Neither uses the labels."""
        # In an order of their own, so that no random draw depends on the faces' names.
        order = np.argsort(training.images.sum((1, 2), dtype=float), kind="stable")
        used = stream(training.seed, "appearance").permutation(order)[:_MOST_IMAGES]
        shapes = in_mm(training.given["training_landmarks"][used], training.camera)
        details = [Detail.of(training.images[n], training.camera, *_DETAIL) for n in used]
        groups = pose_groups(training.given["training_poses"][used])
        mesh = LandmarkMesh.over(shapes[groups[0]].mean(0), _POINTS)
        model, fits = Appearance.of(mesh, shapes, details, self.modes)

        random = stream(training.seed, "displacements")
        draws = len(fits), -(-_DISPLACEMENTS // len(fits))
        moves = random.normal(0, [_SHIFT, _SHIFT, *_SPREAD * model.spreads], (*draws, len(fits.T)))
        moves *= random.random((*draws, 1))
        displaced = zip(details, fits[:, None] + moves, strict=True)
        errors = np.concatenate([model.errors(*pair) for pair in displaced])
        gram = (errors.T @ errors).astype(float)
        gram += (_RIDGE * gram.diagonal().mean() + 1e-12) * np.eye(len(gram))
        regression = np.linalg.solve(gram, errors.T @ np.concatenate(moves)).astype(np.float32)
        starts = np.array([fits[group].mean(0) for group in groups])
        if len(starts) > 1:
            starts = np.vstack([starts, starts.mean(0)])
        templates = [model.template(start, details[0]) for start in starts]
        return AppearanceSearch(
            model, training.camera, regression, starts, templates, self.iterations
        )


@dataclass(frozen=True, eq=False)
class Appearance:
    """A fit is (2 + C): the landmarks' centre in mm, then the weight of each mode."""

    shape: Array  # (1 + 2 + C, K, 2) mm: the mean landmarks, then their change with each entry
    points: Array  # (1 + 2 + C, P × 2) float32: likewise, where the texture is read
    texture: Array  # (1 + C, P) float32: the mean, then each mode
    spreads: Array  # (C,) each mode's SD

    @classmethod
    def of(
        cls, mesh: LandmarkMesh, shapes: Array, details: list[Detail], modes: int
    ) -> tuple["Appearance", Array]:
        """The model of N images with their (N, K, 2) landmarks, and (N, 2 + C) their fits."""
        centres = shapes.mean(1)
        outlines = (shapes - centres[:, None]).reshape(len(shapes), -1)
        places = zip(details, mesh.weights @ shapes, strict=True)
        textures = _standard(np.array([detail.at(own) for detail, own in places]))
        parts = [rows - rows.mean(0) for rows in (outlines, textures)]
        sizes = [float(np.linalg.norm(part)) for part in parts]
        if sizes[1] < 1e-4:
            raise CannotTrain("needs training images that differ")
        # With all their components kept, a PCA of both parts' weights is one of the parts joined.
        balance = sizes[1] / max(sizes[0], 1e-3)
        joined = np.hstack([parts[0] * balance, parts[1]]).astype(np.float32)
        axes = principal_axes(joined, modes)
        weights, split = joined @ axes.T, outlines.shape[1]
        shifts = np.tile(np.eye(2), shapes.shape[1])
        shape = np.vstack([outlines.mean(0), shifts, axes[:, :split] / balance])
        shape = shape.reshape(len(shape), -1, 2)
        points = (mesh.weights @ shape).reshape(len(shape), -1).astype(np.float32)
        texture = np.vstack([textures.mean(0), axes[:, split:]])
        return cls(shape, points, texture, weights.std(0)), np.hstack([centres, weights])

    def landmarks(self, fit: Array) -> Array:
        """(K, 2) mm right of and above the upright image's centre."""
        return np.asarray(self.shape[0] + np.tensordot(fit, self.shape[1:], 1))

    def places(self, fits: Array) -> Array:
        """(n, 2 + C) → (n, P, 2) mm."""
        flat = self.points[0] + fits.astype(np.float32) @ self.points[1:]
        return np.asarray(flat.reshape(len(fits), -1, 2))

    def textures(self, fits: Array) -> Array:
        """(n, 2 + C) → (n, P)."""
        return np.asarray(self.texture[0] + fits[:, 2:].astype(np.float32) @ self.texture[1:])

    def template(self, fit: Array, frame: Detail) -> Array:
        """(S, S) a fit's texture on the nearest pixels of such a frame, centred; 0 elsewhere."""
        side, result = len(frame.pixels), np.zeros_like(frame.pixels)
        cells = (self.places(fit[None])[0] - fit[:2]) * [1, -1] * frame.zoom + (side - 1) / 2
        columns, rows = np.clip(np.round(cells).astype(int), 0, side - 1).T
        result[rows, columns] = self.textures(fit[None])[0]
        return result

    def errors(self, image: Detail, fits: Array) -> Array:
        """(n, P) the image's texture under each fit, less the model's."""
        return np.asarray(_standard(image.at(self.places(fits))) - _standard(self.textures(fits)))


@dataclass(frozen=True, eq=False)
class AppearanceSearch:
    model: Appearance
    camera: CameraSettings
    regression: Array  # (P, 2 + C) from an error to the displacement that caused it
    starts: Array  # (S, 2 + C) the mean fit of each trained pose, and the mean of those
    templates: list[Array]  # of each start
    iterations: int

    def appearances(self, images: Array) -> Array:
        """(n, H, W) → (n, C) the weights of the modes."""
        return np.array(threads.each_without_blas_threads(self.fit, images))[:, 2:]

    def fit(self, image: Array) -> Array:
        """(2 + C) the best fit that the search reaches from any start."""
        detail = Detail.of(image, self.camera, *_DETAIL)
        limits = np.array([np.inf, np.inf, *_FREE * self.model.spreads])
        fits = self._placed(detail)
        errors, moving = self.model.errors(detail, fits), np.arange(len(fits))
        costs = np.vecdot(errors, errors)
        for _ in range(self.iterations):
            tried = fits[moving] - _STRIDES[:, None, None] * (errors @ self.regression)
            tried = np.clip(tried, -limits, limits).reshape(-1, len(limits))
            after = self.model.errors(detail, tried)
            new = np.vecdot(after, after)
            best = new.reshape(len(_STRIDES), -1).argmin(0) * len(moving) + np.arange(len(moving))
            better = new[best] < costs[moving]
            if not better.any():
                break
            moving, best = moving[better], best[better]
            fits[moving], costs[moving], errors = tried[best], new[best], after[best]
        return np.asarray(fits[costs.argmin()])

    def _placed(self, detail: Detail) -> Array:
        """The starts, each moved to where its texture best matches the image."""
        fits, reach = (
            self.starts.copy(),
            np.round(np.multiply(_REACH, len(detail.pixels))).astype(int),
        )
        for fit, template in zip(fits, self.templates, strict=True):
            match = slid(template, detail.pixels, *reach)
            best = np.unravel_index(match.argmax(), match.shape)[::-1]
            fit[:2] = (best - reach) * [1, -1] / detail.zoom
        return fits


@kernel
def slid(template: Array, image: Array, across: int, down: int) -> Array:
    """(2 down + 1, 2 across + 1) products with an image of a sparse template, shifted over it."""
    side, height, width = len(image), padded(2 * down + 1), padded(2 * across + 1)
    stride = side + width
    framed, result = np.zeros((side + height, stride), F), np.empty((height, width), F)
    starts, values, count = np.empty(side * side, np.intp), np.empty(side * side, F), 0
    for y in range(side):
        for x in range(side):
            framed[down + y, across + x] = image[y, x]
            starts[count], values[count] = y * stride + x, template[y, x]
            count += template[y, x] != 0
    for y in range(0, 2 * down + 1, 4):
        for x in range(0, width, WIDTH):
            sums = four_zeros()
            for k in range(count):
                sums = plus(sums, values[k], load_four(framed, starts[k] + y * stride + x, stride))
            store_four(result, y * width + x, width, sums)
    return result[: 2 * down + 1, : 2 * across + 1]


def _standard(textures: Array) -> Array:
    return unit_rows(textures - textures.mean(1, keepdims=True))
