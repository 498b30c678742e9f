"""Chapter 3 of Jackson's thesis (2002): study one face, then tell it from distractors."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.psychophysics.material import Material, Trial, relative, write_list
from facesim.seeds import stream
from facesim.splits.inter_extra_ortho import OTHER
from facesim.tasks.same_different import SameDifferent

SAME, DIFFERENT = "m", "v"
_DISTRACTORS_PER_VIEW = 5
_SITTINGS = 3
_FEWEST_TARGETS = SameDifferent().fewest_studied  # nobody should be tested on what models cannot be
_STUDY_TIMING = {"stimulus_s": 15.0, "interval_s": 1.0}
_TEST_TIMING = {
    "fixation_s": 0.5,
    "stimulus_s": 0.15,
    "mask_s": 0.5,
    "response_s": 3.0,
    "interval_s": 1.0,
}


@dataclass(frozen=True, eq=False)
class SameDifferentLists:
    material: Material
    seed: int
    distractors: int  # the last faces, as in the models' task
    caution = None  # people study only what the models do

    def __post_init__(self) -> None:
        if self.targets < _FEWEST_TARGETS:
            raise InputError(
                f"The models need {_FEWEST_TARGETS} faces to study beside task.distractors="
                f"{self.distractors}, and there are {len(self.material.images.faces)} in all."
            )
        if self.mask is None:
            raise InputError(f"{self.material.folder / 'masks'} holds no PNG to mask the faces "
                             "with: render with export.masks=1, or put one there.")  # fmt: skip
        for face in range(self.targets):
            self.material.studied(face)
            if not self.material.images.present[face, self.test_views].any():
                name = self.material.images.faces[face]
                raise InputError(f"The split leaves no image of {name} to test.")

    @property
    def targets(self) -> int:
        return len(self.material.images.faces) - self.distractors

    @cached_property
    def mask(self) -> str | None:
        folder = self.material.folder
        return min(
            (relative(file, folder) for file in folder.glob("masks/[!.]*.png")), default=None
        )

    @cached_property
    def test_views(self) -> Array:
        condition = self.material.condition
        return np.flatnonzero(~self.material.trained & (condition is None or condition != OTHER))

    def write(self, participant: int, folder: Path) -> str:
        """Writes the files of one participant, counted from 0, and says what they hold."""
        order = stream(self.seed, "targets").permutation(self.targets)
        blocks: list[Trial] = []
        order = order[balanced_order(self.targets, participant)]
        tests = [self._test(target, participant) for target in order]
        total = {"test_trials": sum(map(len, tests))}
        for block, (target, test) in enumerate(zip(order, tests, strict=True)):
            lists = {
                "study": self._study(target, participant),
                "test": [trial | total for trial in test],
            }
            row: Trial = {"block": block + 1, "sitting": block * _SITTINGS // self.targets + 1}
            for phase, trials in lists.items():
                write_list(file := folder / f"block{block + 1:02d}_{phase}.csv", trials)
                final = folder.parent.parent / folder.name / file.name  # once the draft is whole
                row[f"{phase}_list"] = relative(final, self.material.folder)
            blocks.append(row)
        write_list(folder / "blocks.csv", blocks)
        same = sum(trial["correct_key"] == SAME for trial in lists["test"])
        return (f"{len(blocks)} blocks of {len(lists['study'])} study images, then {same} target "
                f"and {len(lists['test']) - same} distractor trials")  # fmt: skip

    def _study(self, target: int, participant: int) -> list[Trial]:
        # Every second participant, since every other one already has other distractors.
        views = np.roll(self.material.studied(target), target + participant // 2)
        return [self.material.trial("study", target, view) | _STUDY_TIMING for view in views]

    def _test(self, target: int, participant: int) -> list[Trial]:
        """Distractors take turns, along the views and from one participant to the next."""
        images, each = self.material.images, min(_DISTRACTORS_PER_VIEW, self.distractors)
        random = stream(self.seed, "distractors", images.faces[target])
        queue = self.targets + random.permutation(self.distractors)
        shown = []
        for turn, view in enumerate(random.permutation(self.test_views), participant):
            faces = target, *queue.take(range(turn * each, (turn + 1) * each), mode="wrap")
            shown += [(face, view) for face in faces if images.present[face, view]]
        order = stream(self.seed, "test", participant, images.faces[target]).permutation(shown)
        return [
            self.material.trial("test", face, view)
            | {"target": images.faces[target], "mask_file": self.mask}
            | {"correct_key": SAME if face == target else DIFFERENT}
            | _TEST_TIMING
            for face, view in order
        ]


def balanced_order(count: int, row: int) -> Array:
    """A row of Williams's Latin square, in which each item follows each other equally often.

    That takes `count` rows, or twice as many if `count` is odd.
    """
    place = np.arange(count)
    order = (np.where(place % 2, (place + 1) // 2, -(place // 2)) + row) % count
    return np.asarray(order[::-1] if count % 2 and row // count % 2 else order)
