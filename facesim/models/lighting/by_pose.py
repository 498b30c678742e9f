"""Models of the lighting in one pose, which can be fitted to each studied pose apart."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.errors import CannotTrain
from facesim.models.base import Estimates, FirstPass, Recognizer, Training, first_pass_of
from facesim.models.memory import Load


@dataclass(frozen=True)
class OnePose(ABC):
    """A subspace or a cone, which holds the images of one pose.

    These models need three images of each face, and no normalizer that makes them non-linear. A
    face scores minus the share of the probe's energy that its model cannot explain.

    Where several poses are studied, these models are told the training poses. Each pose is fitted
    apart, and a probe takes the best. `by_pose=false` mixes the poses instead.
    """

    by_pose: Annotated[
        bool, Meta(description="be told the training poses, and fit each apart; the best counts")
    ] = True

    needs_linear = True

    @property
    def knows(self) -> tuple[str, ...]:
        return ("training_poses",) if self.by_pose else ()

    def fits(self, load: Load) -> int:
        """How many subspaces or cones it holds."""
        return load.faces * (load.poses if self.by_pose else 1)

    @abstractmethod
    def fit_pose(self, training: Training) -> Recognizer:
        """Takes all of a face's images to show one pose."""

    def fit(self, training: Training) -> Any:
        poses = training.given.get("training_poses", np.zeros((1, 3)))
        group = np.unique(poses, axis=0, return_inverse=True)[1]
        if not self.by_pose or not group.any():
            return self.fit_pose(training)
        faces, recognizers = [], []
        for here in group == np.arange(group.max() + 1)[:, None]:
            shown, labels = np.unique(training.labels[here], return_inverse=True)
            given = {name: x if x is None else x[here] for name, x in training.given.items()}
            part = replace(training, images=training.images[here], labels=labels, given=given)
            try:
                recognizers.append(self.fit_pose(part))
            except CannotTrain as reason:
                raise CannotTrain(f"{reason} in one of the poses") from None
            faces.append(shown)
        return BestPose(training.faces, faces, recognizers)


@dataclass(frozen=True, eq=False)
class BestPose:
    """Scores a face in the studied pose that explains the probe best."""

    count: int
    faces: list[Array]  # per pose, the ascending labels of the faces that were studied in it
    recognizers: list[Any]  # per pose; each knows its faces as 0, 1, 2, …

    def score(self, probes: Array) -> Array:
        return self._best([recognizer.score(probes) for recognizer in self.recognizers])

    def first_pass(self) -> FirstPass | None:
        passes = [own for own in map(first_pass_of, self.recognizers) if own]
        if len(passes) < len(self.recognizers):
            return None

        def estimates(probes: Array) -> Estimates:
            by_pose = [own(probes) for own in passes]

            def exact(which: Array, faces: Array) -> Array:
                best = np.full(len(faces), -np.inf)
                for shown, own in zip(self.faces, by_pose, strict=True):
                    here = np.isin(faces, shown)
                    scores = own.exact(which[here], np.searchsorted(shown, faces[here]))
                    best[here] = np.maximum(best[here], scores)
                return best

            return Estimates(self._best([own.scores for own in by_pose]).astype(np.float32), exact)

        return estimates

    def _best(self, by_pose: list[Array]) -> Array:
        best = np.full((len(by_pose[0]), self.count), -np.inf)
        for faces, scores in zip(self.faces, by_pose, strict=True):
            best[:, faces] = np.maximum(best[:, faces], scores)
        return best

    def learnt(self, face: int) -> dict[str, Array]:
        pose = next(k for k, faces in enumerate(self.faces) if face in faces)
        return dict(self.recognizers[pose].learnt(np.searchsorted(self.faces[pose], face)))
