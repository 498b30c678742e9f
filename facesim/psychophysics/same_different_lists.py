"""Chapter 3 of Jackson's thesis (2002): study one face, then tell it from distractors."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facesim.compute.arrays import Array
from facesim.psychophysics.design import Design
from facesim.psychophysics.lists import PRACTICE, TEST, ListPart, YesNoLists
from facesim.psychophysics.material import Trial, relative, write_list
from facesim.seeds import stream

_SITTINGS = 3


@dataclass(frozen=True, eq=False)
class SameDifferentLists(YesNoLists):
    defaults = YesNoLists.shared | {
        "study_s": 15.0,
        "stimulus_s": 0.15,
        "mask_s": 0.5,
    }
    instructions = (
        "In each block you will study one person's face. Then faces will flash up one at a time. "
        "Say whether each is that same person or a different one, however it is lit."
    )

    @classmethod
    def defaults_for(cls, design: Design, task: Any) -> dict[str, Any]:
        # No distractor is shown twice in one view.
        return cls.defaults | {"ratio": (1, min(5, task.distractors))}

    def parts(self, participant: int) -> list[ListPart]:
        order = stream(self.seed, "targets").permutation(self.targets)
        order, parts = order[balanced_order(self.targets, participant)], []
        for block, target in enumerate(order, 1):
            # Every second participant, since every other one already has other distractors.
            views = np.roll(self.material.studied(target), target + participant // 2)
            study = [self.study(target, view) for view in views]
            message = f"Block {block} of {len(order)}. Rest if you like, then study the next face."
            parts.append(ListPart(f"block{block:02d}_study", study, message))
            if block == 1:
                parts.append(ListPart("practice", self._practice(target, participant), PRACTICE))
            random = stream(self.seed, "test", participant, self.material.images.faces[target])
            shown = random.permutation(self._shown(target, participant))
            test = [self._trial("test", target, face, view) for face, view in shown]
            parts.append(ListPart(f"block{block:02d}_test", test, TEST))
        return parts

    def summary(self, parts: list[ListPart]) -> str:
        study, test = parts[0].trials, parts[-1].trials
        same = sum(trial["face"] == trial["target"] for trial in test)
        return (f"{self.targets} blocks of {len(study)} study images, then {same} target and "
                f"{len(test) - same} distractor trials")  # fmt: skip

    def write_more(self, participant: int, draft: Path, final: Path) -> None:
        blocks: list[Trial] = [
            {"block": block + 1, "sitting": block * _SITTINGS // self.targets + 1}
            | {
                f"{phase}_list": relative(
                    final / f"block{block + 1:02d}_{phase}.csv", self.material.folder
                )
                for phase in ("study", "test")
            }
            for block in range(self.targets)
        ]
        write_list(draft / "blocks.csv", blocks)

    def foil_pairs(self, participant: int) -> list[tuple[int, int]]:
        shown = ((t, face) for t in range(self.targets) for face, _ in self._shown(t, participant))
        return [(target, face) for target, face in shown if face != target]

    def _trial(self, phase: str, target: int, face: int, view: int) -> Trial:
        name = self.material.images.faces[target]
        return self.asked(phase, face, view, face == target) | {"target": name}

    def _foils(self, target: int, random: np.random.Generator) -> Array:
        """Enough distractors for one view, the closest first, and any that are as close."""
        foils = self.targets + random.permutation(self.task.distractors)
        unlike = self.unlike(target, foils)
        return np.asarray(foils[unlike <= np.sort(unlike)[: self.ratio[1]].max()])

    def _shown(self, target: int, participant: int) -> list[tuple[int, int]]:
        """(face, view). Distractors take turns, along the views and over the participants."""
        images, (same, different) = self.material.images, self.ratio
        random = stream(self.seed, "distractors", images.faces[target])
        queue, shown = self._foils(target, random), []
        for turn, view in enumerate(random.permutation(self.test_views), participant):
            foils = queue.take(range(turn * different, (turn + 1) * different), mode="wrap")
            faces = [target] * same + foils.tolist()
            shown += [(face, view) for face in faces if images.present[face, view]]
        return shown

    def _practice(self, target: int, participant: int) -> list[Trial]:
        """In the studied views, so that it teaches nothing that the models are not taught."""
        images = self.material.images
        foils = self._foils(target, stream(self.seed, "distractors", images.faces[target]))
        views, count = self.material.studied(target), self.design.practice or 0
        shown = [
            (foils[k // 2 % len(foils)] if k % 2 else target, views[k // 2 % len(views)])
            for k in stream(self.seed, "practice", participant).permutation(count)
        ]
        return [self._trial("practice", target, *own) for own in shown if images.present[own]]


def balanced_order(count: int, row: int) -> Array:
    """A row of Williams's Latin square, in which each item follows each other equally often.

    That takes `count` rows, or twice as many if `count` is odd.
    """
    place = np.arange(count)
    order = (np.where(place % 2, (place + 1) // 2, -(place // 2)) + row) % count
    return np.asarray(order[::-1] if count % 2 and row // count % 2 else order)
