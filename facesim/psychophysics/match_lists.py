"""Matching: two images, one after the other or side by side. Are they of one person?"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.psychophysics.design import Design
from facesim.psychophysics.lists import PRACTICE, TEST, ListPart, YesNoLists, tests_in
from facesim.psychophysics.material import Trial
from facesim.seeds import stream
from facesim.tasks.foils import neighbours, ring

Pair = tuple[int, int, int, int]  # the first face and its view, then the second and its view
_SIDE_BY_SIDE_S = 10.0  # to look and answer


@dataclass(frozen=True, eq=False)
class MatchLists(YesNoLists):
    """The pairs of views take turns, and go on from one participant to the next.

    Each is shown with the same face and with foils, in the design's ratio, so that the change of
    light says nothing of the answer. Practice is on the faces that models only learn from.
    """

    defaults = YesNoLists.shared | {
        "study_s": 0.5,
        "stimulus_s": 0.5,
        "mask_s": 0.5,
        "ratio": (1, 1),
        "trials": 120,
        "layout": "sequential",
    }
    instructions = (
        "You will see pairs of faces. Say whether the two pictures show the same person or "
        "different people, however they are lit."
    )

    @classmethod
    def defaults_for(cls, design: Design, task: Any) -> dict[str, Any]:
        if design.layout != "side_by_side":
            return cls.defaults
        if design.study_s:
            raise InputError("design.study_s has no effect side by side: set design.stimulus_s.")
        limit = design.response_s or _SIDE_BY_SIDE_S
        return cls.defaults | {"stimulus_s": limit, "response_s": limit, "mask_s": 0.0}

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.design.trials or 0) % sum(self.ratio):
            raise InputError(
                f"design.trials must be a multiple of {sum(self.ratio)}, for the ratio."
            )

    @cached_property
    def test_views(self) -> Array:
        return np.arange(len(self.material.images.views))

    def parts(self, participant: int) -> list[ListPart]:
        count, others = self.design.practice or 0, self.distractors.tolist()
        foils = {face: np.array([other for other in others if other != face]) for face in others}
        shown = {
            "practice": list(islice(self._pairs(foils, 0, (1, 1)), count)),
            "test": self._tests(participant),
        }
        parts = []
        for (phase, pairs), message in zip(shown.items(), (PRACTICE, TEST), strict=True):
            order = stream(self.seed, phase, participant).permutation(len(pairs))
            parts.append(ListPart(phase, [self._trial(phase, pairs[k]) for k in order], message))
        return parts

    def summary(self, parts: list[ListPart]) -> str:
        test = tests_in(parts)
        same = sum(trial["face"] == trial["target"] for trial in test)
        return f"{same} same and {len(test) - same} different pairs"

    def foil_pairs(self, participant: int) -> list[tuple[int, int]]:
        return [(one, two) for one, _, two, _ in self._tests(participant) if one != two]

    def _tests(self, participant: int) -> list[Pair]:
        circle = ring(self.material.images.attributes, self.targets)
        foils = dict(enumerate(neighbours(circle, self.task.foils)))  # those that models are given
        trials = self.design.trials or 0
        first = participant * trials // sum(self.ratio)
        return list(islice(self._pairs(foils, first, self.ratio), trials))

    @cached_property
    def _cells(self) -> Array:
        """(N, 2) every reference view with every other view."""
        differ = ~np.eye(len(self.test_views), dtype=bool)
        cells = np.argwhere(self.material.trained[:, None] & differ)
        if not len(cells):
            raise InputError("task=match needs two views of a face: render more lights or poses.")
        return stream(self.seed, "views").permutation(cells)

    def _pairs(self, foils: dict[int, Array], turn: int, ratio: tuple[int, int]) -> Iterator[Pair]:
        """From this turn on, without end. `foils` has each face that may be the first."""
        present, faces, missed = self.material.images.present, list(foils), 0
        while missed <= len(self._cells) * len(faces):
            first, second = self._cells[turn % len(self._cells)].tolist()
            pairs = []
            for kind, count in enumerate(ratio):
                for place in range(turn * count, (turn + 1) * count):
                    # Each kind deals all the faces, in a new order every time round.
                    deal = stream(self.seed, "faces", kind, place // len(faces))
                    face = other = int(deal.permutation(faces)[place % len(faces)])
                    if kind:
                        unlike = self.unlike(face, foils[face])
                        closest = foils[face][unlike == unlike.min()]
                        other = int(stream(self.seed, "foil", place).choice(closest))
                    pairs.append((face, first, other, second))
            is_whole = all(present[pair[:2]] and present[pair[2:]] for pair in pairs)
            turn, missed = turn + 1, 0 if is_whole else missed + 1
            yield from pairs if is_whole else ()
        raise InputError("Too few faces have images in two views that others have as well.")

    def _trial(self, phase: str, pair: Pair) -> Trial:
        face, reference, other, view = pair
        first = self.material.trial(phase, face, reference)
        trial = self.asked(phase, other, view, face == other) | {
            "trained": 0,
            "file_1": first["file"],
            "target": first["face"],
            "reference": self.material.images.views.name(reference),
            "layout": self.design.layout,
        }
        return trial | (self.design.timing("study_s") if self.design.layout == "sequential" else {})
