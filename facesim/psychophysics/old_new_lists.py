"""Recognition memory: study a set of faces, then tell each from new ones under another light."""

from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.psychophysics.lists import PRACTICE, TEST, ListPart, YesNoLists, tests_in
from facesim.psychophysics.material import Trial
from facesim.seeds import stream


@dataclass(frozen=True, eq=False)
class OldNewLists(YesNoLists):
    """Each face is tested once, since a new face is new only the first time that it is seen."""

    defaults = YesNoLists.shared | {
        "study_s": 3.0,
        "stimulus_s": 0.5,
        "mask_s": 0.0,
        "ratio": (1, 1),
        "practice": 2,
    }
    instructions = (
        "First study some faces. Then you will see faces one at a time. Say whether each is old, a "
        "person whom you studied, or new, however it is lit."
    )

    def parts(self, participant: int) -> list[ListPart]:
        studied = [(f, view) for f in range(self.targets) for view in self.material.studied(f)]
        order = stream(self.seed, "study", participant).permutation(studied)
        old, new, spare = self._faces(participant)
        # Over as many participants as views, each face is tested in each view once.
        views = stream(self.seed, "views").permutation(self.test_views)
        test = [self._test(face, np.roll(views, -face - participant)) for face in (*old, *new)]
        shuffled = stream(self.seed, "test", participant).permutation(len(test))
        practice = [
            self.asked("practice", face, self.material.studied(face)[0], face < self.targets)
            for pair in zip(old, spare, strict=False)
            for face in pair
        ][: self.design.practice]
        return [
            ListPart(
                "study", [self.study(face, view) for face, view in order], "Study these faces."
            ),
            ListPart("practice", practice, PRACTICE),
            ListPart("test", [test[k] for k in shuffled], TEST),
        ]

    def summary(self, parts: list[ListPart]) -> str:
        test = tests_in(parts)
        old = sum(trial["correct_key"] == next(iter(self.answers)) for trial in test)
        return (
            f"{len(parts[0].trials)} study images, then {old} old and {len(test) - old} new faces"
        )

    def foil_pairs(self, participant: int) -> list[tuple[int, int]]:
        old, new, _ = self._faces(participant)
        return [(old[k % len(old)], face) for k, face in enumerate(new)]

    def _test(self, face: int, views: Array) -> Trial:
        there = views[self.material.images.present[face, views]]
        if not len(there):
            name = self.material.images.faces[face]
            raise InputError(f"The split leaves no image of {name} to test.")
        return self.asked("test", face, there[0], face < self.targets)

    def _faces(self, participant: int) -> tuple[list[int], list[int], list[int]]:
        """The old faces to test, a close new one for each in turn, and the new ones left over."""
        from scipy.optimize import linear_sum_assignment

        (olds, news), for_practice = self.ratio, (self.design.practice or 0) // 2
        sets = min(self.targets // olds, (self.task.distractors - for_practice) // news)
        if sets < 1:
            raise InputError(f"design.ratio and design.practice need {olds} faces to study and "
                             f"task.distractors={news + for_practice}, or more.")  # fmt: skip
        order = stream(self.seed, "targets").permutation(self.targets)
        old = np.roll(order, participant)[: sets * olds].tolist()
        free = stream(self.seed, "distractors", participant).permutation(self.distractors)
        unlike = [self.unlike(old[k % len(old)], free) for k in range(sets * news)]
        new = free[linear_sum_assignment(np.array(unlike))[1]].tolist()
        return old, new, [face for face in free.tolist() if face not in new]
