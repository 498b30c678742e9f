"""Matching: do these two images show the same person? Nobody has been studied."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.lights import geometry
from facesim.tasks.base import ResultSize, Verdict
from facesim.tasks.evidence import yes_no_trials
from facesim.tasks.examiner import Examiner
from facesim.tasks.foils import neighbours, ring
from facesim.tasks.same_different import TARGET, SameDifferent
from facesim.views.table import Views

CHOICES = ("two_alternative", "match_to_sample", "odd_one_out")


@documented
@dataclass(frozen=True)
class Match:
    """Do these two images show one person? No face is studied.

    The first image is `face` in the view `reference`, which the split chooses, and which is by
    default every view. The second is in the cell's own view, and `candidate` says whose it is: the
    same face's, or that of the foil named in `shown`. The foils are the face's neighbours in sex
    and ancestry.

    A model with features gives their cosine, or minus their squared distance, in a space that it
    learnt from the distractors in all views. Any other model studies the first image alone and
    scores the second, so one that needs several images cannot take part.

    One `criterion` makes each model say "same" to half of the run's pairs, with both kinds weighted
    equally. Three forced choices follow from the same similarities:

    - In `two_alternative`, the model chooses the reference's face against one foil in the same
      view. Chance is 1/2.
    - In `match_to_sample`, it does so against all the foils at once. With four, chance is 1/5.
    - In `odd_one_out`, it chooses the image outside the most alike pair, where a foil is in any
      third view. Chance is 1/3.
    """

    foils: Annotated[
        int,
        Meta(ge=2, le=1000, multiple_of=2, description="other faces that each is paired with"),
    ] = 4
    distractors: Annotated[
        int, Meta(ge=2, le=10_000, description="further faces, which models only learn from")
    ] = 10

    name: ClassVar[str] = "match"
    variables: ClassVar[tuple[str, ...]] = ("similarity", *CHOICES)
    measures: ClassVar[tuple[str, ...]] = SameDifferent.measures
    answers: ClassVar[tuple[str, ...]] = ("different", "same")
    fewest_studied = 2

    def size(self, studied: int) -> ResultSize:
        shown, advice = 1 + min(self.foils, studied - 1), "choose fewer references with split"
        return ResultSize(studied, studied * shown, shown, advice, each_trained_view=True)

    def evaluate(self, examiner: Examiner) -> xr.Dataset:
        from facesim.tasks.matcher import Matcher, even_criterion  # which loads numba

        images, names = examiner.images, np.array(examiner.images.faces)
        faces = len(names) - self.distractors
        if len(images.views) < 2:
            raise InputError("task=match needs two views of a face: use more lights or poses.")
        if (examiner.trained_views != examiner.trained_views[0]).any():
            raise InputError("also_train has no meaning in task=match, where nobody is studied.")
        references = np.flatnonzero(examiner.trained_views[0])
        matcher = Matcher.of(examiner, range(faces, len(names)))
        examiner.main = matcher.trained
        examiner.advance(self.distractors)

        circle = ring(images.attributes, faces)
        shown = np.column_stack([np.arange(faces), neighbours(circle, self.foils)])
        see = lru_cache(2 * shown.shape[1])(matcher.see)  # neighbours share most of their foils
        shape = faces, len(images.views), len(references), len(examiner.models), shown.shape[1]
        similarity = np.empty(shape, np.float32)
        waiting = examiner.resume(similarity, range(faces))
        examiner.advance(faces - len(waiting))
        for face in circle[np.isin(circle, waiting)].tolist():
            seen = [see(other) for other in shown[face].tolist()]
            similarity[face] = matcher.similarities(seen[0], references, seen)
            examiner.checkpoint.keep({face: similarity[face]})
            examiner.advance(2)

        same_view = np.arange(len(images.views))[:, None] == references
        criterion = [
            even_criterion(own[:, ~same_view, 0], own[:, ~same_view, 1:])
            for own in np.moveaxis(similarity, 3, 0)
        ]
        dims = "face", "view", "reference", "model"
        variables: dict[str, Any] = {"similarity": ((*dims, "candidate"), similarity)}
        variables["criterion"] = "model", np.array(criterion, np.float32)
        for name, values in zip(CHOICES, _choices(similarity, shown, references), strict=True):
            variables[name] = dims, np.where(same_view[..., None], np.nan, values)
        labels: dict[str, Any] = {
            "face": names[:faces],
            "candidate": [TARGET, *(f"(foil {k})" for k in range(1, shown.shape[1]))],
            "shown": (("face", "candidate"), names[shown]),
            "same_view": (("view", "reference"), same_view),
        }
        # The split chose references: no view of these faces was trained, or is near one that was.
        labels |= dict.fromkeys(("distance", "grid_distance", "distance_bin"), np.nan)
        labels["trained"] = "view", np.zeros(len(images.views), bool)
        return xr.Dataset(variables, labels | _coordinates(images.views, references))

    @staticmethod
    def trials(cube: xr.Dataset) -> dict[str, xr.Variable] | None:
        """Pairs in one view are left out: the same face is then the same picture."""
        if not {"similarity", "criterion", "same_view"} <= cube.variables.keys():
            return None
        return pair_trials(cube, cube.variables["similarity"].where(~cube.variables["same_view"]))

    @staticmethod
    def verdict(cube: xr.Dataset, at: dict[str, int]) -> Verdict:
        trial = cube.isel(at)
        first, second = trial["face"].item(), trial["shown"].item()
        words = "missed" if first == second else "false alarm"
        return Verdict(second, {"reference": first}, words, at["reference"])


def pair_trials(cube: xr.Dataset, similarity: xr.Variable) -> dict[str, xr.Variable]:
    """The columns of the trial table, for the pairs that have a similarity."""
    candidate = cube.variables["candidate"]
    same = xr.Variable(candidate.dims, candidate.values == TARGET)
    faces = pd.Index(np.ravel(cube["face"]))
    first, second = (
        xr.Variable(names.dims, faces.get_indexer(np.ravel(names)).reshape(names.shape))
        for names in (cube["face"], cube["shown"])
    )
    foil = (second - first).where(second >= 0, 0).astype(np.int32)
    return yes_no_trials(similarity, same, cube.variables["criterion"]) | {"foil": foil}


def _choices(similarity: Array, shown: Array, references: Array) -> Array:
    """(3, faces, V, R, M) for the CHOICES. `shown` is (faces, K): each face, then its foils."""
    from facesim.tasks import choices  # which loads numba

    found = np.empty((len(CHOICES), *similarity.shape[:-1]), np.float32)
    for face, own in enumerate(similarity):
        back = [similarity[foil, ..., (shown[foil] == face).argmax()] for foil in shown[face, 1:]]
        found[0, face], found[1, face] = choices.two_alternative(own), choices.match_to_sample(own)
        found[2, face] = choices.odd_one_out(own, np.stack(back, -1), references)
    return found


def _coordinates(views: Views, references: Array) -> dict[str, Any]:
    """What is known of each reference, and how far its light is from each probe's."""
    found: dict[str, Any] = {"reference": [views.name(int(view)) for view in references]}
    for dim, dimension in views.dimensions.items():
        for name in (dim, *dimension.coordinates):
            found[f"reference_{name}"] = "reference", views.column(name, references)
    lights, light = views.lights, views.places()["light"]
    apart = geometry.great_circle(lights.angles[light], lights.angles[light[references]])
    steps = np.maximum(np.floor(apart / lights.step + 0.5), 1)  # bin 0 is for the same light
    same = light[:, None] == light[references]
    for name, degrees in (("separation", apart), ("separation_bin", steps * lights.step)):
        found[name] = ("view", "reference"), np.where(same, 0.0, degrees)
    return found
