"""What the trial lists of every task have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.psychophysics.design import YES_NO_KEYS, Design
from facesim.psychophysics.material import Material, Trial
from facesim.splits.inter_extra_ortho import OTHER
from facesim.tasks.foils import MATCHED, mismatch

PRACTICE = "First some practice, with feedback."
TEST = "Now the test begins. Answer as quickly and as accurately as you can."


@dataclass(frozen=True, eq=False)
class ListPart:
    """Trials that follow each other, and are one file of a participant's lists."""

    name: str
    trials: list[Trial]
    message: str  # shown before them


@dataclass(frozen=True, eq=False)
class Lists(ABC):
    """A participant's lists depend only on the seed and their number, counted from 0."""

    material: Material
    design: Design  # filled with `defaults`
    seed: int
    task: Any  # the models' own, whose keys say which faces play which part

    defaults: ClassVar[dict[str, Any]]  # of the design's keys that this task has
    instructions: ClassVar[str]

    @classmethod
    def defaults_for(cls, design: Design, task: Any) -> dict[str, Any]:
        """`defaults`, where they depend on the keys that were given."""
        return cls.defaults

    @abstractmethod
    def parts(self, participant: int) -> list[ListPart]: ...

    @abstractmethod
    def summary(self, parts: list[ListPart]) -> str:
        """What one participant's parts hold, in words."""

    @property
    @abstractmethod
    def answers(self) -> dict[str, str]:
        """What each response key means."""

    def write_more(self, participant: int, draft: Path, final: Path) -> None:  # noqa: B027
        """Writes any files beside the parts, into the draft of the participant's folder."""

    def sheet(self, participant: int) -> list[tuple[Path, str]]:
        """The pictures, with their captions, that are studied together before anything else."""
        return []

    @property
    def caution(self) -> str | None:
        """Anything that the experimenter should know of these lists."""
        return None

    def counted(self, participant: int) -> list[ListPart]:
        """The parts that have trials, each of which states the participant's number of tests."""
        parts = [part for part in self.parts(participant) if part.trials]
        total = len(tests_in(parts))
        for trial in (trial for part in parts for trial in part.trials):
            trial["test_trials"] = total
        return parts


@dataclass(frozen=True, eq=False)
class YesNoLists(Lists):
    """The first faces are the targets, and the task's distractors follow them."""

    shared: ClassVar[dict[str, Any]] = {
        "keys": tuple(YES_NO_KEYS.split()),
        "matched_foils": True,
        "practice": 6,
        "fixation_s": 0.5,
        "response_s": 3.0,
        "interval_s": 1.0,
    }

    def __post_init__(self) -> None:
        # Nobody should be tested on what the models cannot be.
        if self.targets < self.task.fewest_studied:
            raise InputError(
                f"The models need {self.task.fewest_studied} faces to study beside task.distractors"
                f"={self.task.distractors}, and there are {len(self.material.images.faces)} in all."
            )
        if self.design.mask_s and self.material.mask is None:
            raise InputError(f"{self.material.folder / 'masks'} holds no PNG to mask the faces "
                             "with: render with export.masks=1, or put one there.")  # fmt: skip
        for face in range(self.targets):
            self.material.studied(face)
            if not self.material.images.present[face, self.test_views].any():
                name = self.material.images.faces[face]
                raise InputError(f"The split leaves no image of {name} to test.")

    @property
    def targets(self) -> int:
        return len(self.material.images.faces) - int(self.task.distractors)

    @property
    def distractors(self) -> Array:
        return np.arange(self.targets, len(self.material.images.faces))

    @cached_property
    def test_views(self) -> Array:
        condition = self.material.condition
        return np.flatnonzero(~self.material.trained & (condition is None or condition != OTHER))

    @cached_property
    def answers(self) -> dict[str, str]:
        return dict(zip(self.design.response_keys(2), self.task.answers[::-1], strict=True))

    @property
    def ratio(self) -> tuple[int, int]:
        assert self.design.ratio
        return self.design.ratio

    def asked(self, phase: str, face: int, view: int, yes: bool) -> Trial:
        """A trial that takes a response."""
        key = [*self.answers][0 if yes else 1]
        timing = self.design.timing(
            "fixation_s", "stimulus_s", "mask_s", "response_s", "interval_s"
        )
        mask = {"mask_file": self.material.mask} if self.design.mask_s else {}
        return self.material.trial(phase, face, view) | mask | {"correct_key": key} | timing

    def study(self, face: int, view: int) -> Trial:
        timing = {"stimulus_s": self.design.study_s, "interval_s": self.design.interval_s}
        return self.material.trial("study", face, view) | timing

    def unlike(self, target: int, foils: Array) -> Array:
        """How far each foil is from matching a target; all 0 if that is not asked for."""
        attributes = self.material.images.attributes if self.design.matched_foils else {}
        return mismatch(attributes, target, foils)

    @abstractmethod
    def foil_pairs(self, participant: int) -> list[tuple[int, int]]:
        """A (target, foil) for each of a participant's test trials that shows a foil."""

    @property
    def caution(self) -> str | None:
        attributes = self.material.images.attributes
        if not any(name in attributes for name in MATCHED):
            return None
        pairs = self.foil_pairs(0)
        found = np.concatenate([mismatch(attributes, one, np.array([two])) for one, two in pairs])
        more = " More faces in the database give closer foils." if found.any() else ""
        return (f"Of the foils, {np.mean(found < 2):.0%} have their target's sex, and "
                f"{np.mean(found == 0):.0%} its ancestry too.{more}")  # fmt: skip


def tests_in(parts: list[ListPart]) -> list[Trial]:
    return [trial for part in parts for trial in part.trials if trial["phase"] == "test"]
