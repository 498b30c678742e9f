"""Chapter 2 of Jackson's thesis (2002): learn ten names, train under a few lights, then name."""

from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property
from mimetypes import guess_type
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from jinja2 import Environment, PackageLoader

from facesim.compute.arrays import Array
from facesim.database.masks import frontal_view
from facesim.errors import InputError
from facesim.io.files import write_text
from facesim.psychophysics.design import NAMING_KEYS
from facesim.psychophysics.lists import TEST, ListPart, Lists
from facesim.seeds import stream

NAMES = ("Allen", "Carla", "David", "Gary", "Janet", "Laura", "Michael", "Nigel", "Robert", "Tony")
_SHOWINGS = 6  # of each face in training
_TRAINING = "First some training, with feedback. Take as long as you need to name each face."


@dataclass(frozen=True, eq=False)
class NamingLists(Lists):
    defaults: ClassVar[dict[str, Any]] = {
        "keys": None,
        "fixation_s": 0.5,
        "study_s": 1.0,
        "stimulus_s": 0.5,
        "response_s": 3.0,
        "interval_s": 1.0,
    }
    instructions = (
        "You will learn the names of some people. Then their faces will flash up one at a time, "
        "under many lights. Press the key of each one's name."
    )

    def __post_init__(self) -> None:
        if not 2 <= self.faces <= len(NAMES):
            raise InputError(f"Naming takes 2 to {len(NAMES)} faces, one for each number key, and "
                             f"there are {self.faces}: set faces.count.")  # fmt: skip
        for face in range(self.faces):
            self.material.studied(face)

    @property
    def faces(self) -> int:
        return len(self.material.images.faces)

    @cached_property
    def answers(self) -> dict[str, str]:
        keys = self.design.response_keys(self.faces) if self.design.keys else NAMING_KEYS.split()
        return dict(zip(keys, NAMES[: self.faces], strict=False))

    @property
    def caution(self) -> str | None:
        """Says so if the study sheet shows people an image that the models do not get."""
        images = self.material.images
        for view in (frontal_view(images, face) for face in range(self.faces)):
            if not self.material.trained[view]:
                light = images.views.labels(view)["light"]
                return (f"People also see {light} on the study sheet, which is not in this split. "
                        "A model's also_train gives it that light too.")  # fmt: skip
        return None

    def parts(self, participant: int) -> list[ListPart]:
        material, design, names = self.material, self.design, self._names(participant)
        shown = {"training": [], "test": np.argwhere(material.images.present).tolist()}
        for face in range(self.faces):
            views = material.studied(face)
            shown["training"] += [[face, view] for view in views] * max(_SHOWINGS // len(views), 1)
        timing = {  # a training trial waits for its response
            "training": design.timing("fixation_s", "interval_s") | {"stimulus_s": design.study_s},
            "test": design.timing("fixation_s", "stimulus_s", "response_s", "interval_s"),
        }
        parts, keys = [], list(self.answers)
        for (phase, images), message in zip(shown.items(), (_TRAINING, TEST), strict=True):
            trials = [
                material.trial(phase, face, view)
                | {"face_name": NAMES[names[face]], "correct_key": keys[names[face]]}
                | timing[phase]
                for face, view in stream(self.seed, phase, participant).permutation(
                    np.array(images)
                )
            ]
            parts.append(ListPart(phase, trials, message))
        return parts

    def summary(self, parts: list[ListPart]) -> str:
        training, test = (len(part.trials) for part in parts)
        return f"a study sheet, {training} training and {test} test trials"

    def sheet(self, participant: int) -> list[tuple[Path, str]]:
        """Each face's most frontal image, in the order of the keys."""
        material, entries = self.material, []
        for face, (key, name) in zip(
            self._names(participant).argsort(), self.answers.items(), strict=True
        ):
            file = material.trial("study", face, frontal_view(material.images, face))["file"]
            entries.append((material.folder / str(file), f"{name} ({key})"))
        return entries

    def write_more(self, participant: int, draft: Path, final: Path) -> None:
        faces = [
            {"type": guess_type(file)[0], "data": b64encode(file.read_bytes()).decode()}
            | {"name": name, "caption": caption}
            for (file, caption), name in zip(self.sheet(participant), NAMES, strict=False)
        ]
        templates = Environment(loader=PackageLoader("facesim.psychophysics"), autoescape=True)
        page = templates.get_template("study_sheet.html").render(faces=faces, who=final.name)
        write_text(draft / "study_sheet.html", page)

    def _names(self, participant: int) -> Array:
        """A Latin square: over as many participants as faces, each face bears each name once."""
        return (stream(self.seed, "names").permutation(self.faces) + participant) % self.faces
