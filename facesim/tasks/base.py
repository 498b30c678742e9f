"""What a task is: how it tests the models, what that costs, and how its results are read."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Protocol

import xarray as xr
from msgspec import Meta

from facesim.tasks.examiner import Examiner

SMALL_GALLERY = 200  # faces up to which every pair is scored and kept, unasked
_FEW = 12  # faces, whose scores take as much room as the rest of a cell

KeepScores = Annotated[
    bool | None,
    Meta(description=f"keep `score`, which grows as faces²; null: up to {SMALL_GALLERY} faces"),
]


def keeps_scores(setting: bool | None, studied: int) -> bool:
    return studied <= SMALL_GALLERY if setting is None else setting


@dataclass(frozen=True)
class ResultSize:
    """What a task keeps for each view and model."""

    cells: int
    scores: int  # further float32 numbers
    trials_a_cell: int = 1
    advice: str = "lower faces.count, or use fewer lights"  # how to keep less
    each_trained_view: bool = False  # whether it keeps that much for each of the split's views

    @property
    def trials(self) -> int:
        return self.cells * self.trials_a_cell

    @classmethod
    def of_gallery(cls, shown: int, studied: int, scores: bool | None) -> "ResultSize":
        """For a cell for each face shown, and perhaps its score for each studied face."""
        if not keeps_scores(scores, studied):
            return cls(shown, 0)
        kept = cls(shown, shown * studied)
        return replace(kept, advice="set task.scores=false") if studied > _FEW else kept


@dataclass(frozen=True)
class Verdict:
    """A trial that went wrong, in the report's terms."""

    shown: str  # the face in the probe
    studied: dict[str, str]  # the faces to show beside the probe, by their role
    words: str
    reference: int | None = None  # the trained view, by its place, that the studied faces were in


class Task(Protocol):
    name: ClassVar[str]
    variables: ClassVar[tuple[str, ...]]  # of the cube, which hold its answers
    measures: ClassVar[tuple[str, ...]]  # names in analysis.trials.MEASURES; the headline first
    answers: ClassVar[tuple[str, ...]]  # the words for no and yes; none if a face is the answer

    @property
    def distractors(self) -> int:
        """How many faces beyond `faces.count` it needs. They come last, and are never studied."""
        ...

    @property
    def fewest_studied(self) -> int: ...

    def size(self, studied: int) -> ResultSize: ...

    def evaluate(self, examiner: Examiner) -> xr.Dataset:
        """The cube's variables over (face, view, model[, candidate]), with `face` labelled."""
        ...

    @staticmethod
    def trials(cube: xr.Dataset) -> dict[str, xr.Variable] | None:
        """The columns of the trial table, over a cube's cells; None if it lacks the variables.

        `correct` (0–1) is NaN wherever this task has no trial, as in another task's jobs of a
        sweep. `margin` is how far the answer was on the right side. A yes/no task adds `signal`
        (the right answer is yes) and `evidence`.
        """
        ...

    @staticmethod
    def verdict(cube: xr.Dataset, at: dict[str, int]) -> Verdict:
        """For the wrong trial at these indices of one model's cube."""
        ...
