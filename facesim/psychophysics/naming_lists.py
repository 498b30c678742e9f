"""Chapter 2 of Jackson's thesis (2002): learn ten names, train under a few lights, then name."""

from base64 import b64encode
from dataclasses import dataclass
from mimetypes import guess_type
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader

from facesim.database.masks import most_frontal
from facesim.errors import InputError
from facesim.io.files import write_text
from facesim.psychophysics.material import Material, Trial, write_list
from facesim.seeds import stream

NAMES = ("Allen", "Carla", "David", "Gary", "Janet", "Laura", "Michael", "Nigel", "Robert", "Tony")
KEYS = "1234567890"
_SHOWINGS = 6  # of each face in training
# Seconds. A training trial waits for its response.
_TIMING = {
    "training": {"fixation_s": 0.5, "stimulus_s": 1.0, "interval_s": 1.0},
    "test": {"fixation_s": 0.5, "stimulus_s": 0.5, "response_s": 3.0, "interval_s": 1.0},
}


@dataclass(frozen=True, eq=False)
class NamingLists:
    material: Material
    seed: int

    def __post_init__(self) -> None:
        faces = len(self.material.images.faces)
        if not 2 <= faces <= len(KEYS):
            raise InputError(f"Naming takes 2 to {len(KEYS)} faces, one for each number key, and "
                             f"there are {faces}: set faces.count.")  # fmt: skip
        for face in range(faces):
            self.material.studied(face)

    @property
    def caution(self) -> str | None:
        """Says so if the study sheet shows people an image that the models do not get."""
        images = self.material.images
        for view in (most_frontal(images, face) for face in range(len(images.faces))):
            if not self.material.trained[view]:
                light = images.views.labels(view)["light"]
                return (f"People also see {light} on the study sheet, which is not in this split. "
                        "A model's also_train gives it that light too.")  # fmt: skip
        return None

    def write(self, participant: int, folder: Path) -> str:
        """Writes the files of one participant, counted from 0, and says what they hold."""
        material, faces = self.material, len(self.material.images.faces)
        # A Latin square: over as many participants as faces, each face bears each name once.
        names = (stream(self.seed, "names").permutation(faces) + participant) % faces
        shown = {"training": [], "test": np.argwhere(material.images.present).tolist()}
        for face in range(faces):
            views = material.studied(face)
            shown["training"] += [[face, view] for view in views] * max(_SHOWINGS // len(views), 1)
        for phase, images in shown.items():
            order = stream(self.seed, phase, participant).permutation(np.array(images))
            trials: list[Trial] = [
                material.trial(phase, face, view)
                | {"face_name": NAMES[names[face]], "correct_key": KEYS[names[face]]}
                | _TIMING[phase]
                | {"test_trials": len(shown["test"])}
                for face, view in order
            ]
            write_list(folder / f"{phase}.csv", trials)
        write_text(
            folder / "study_sheet.html", self._sheet(np.argsort(names).tolist(), folder.name)
        )
        return (
            f"a study sheet, {len(shown['training'])} training and {len(shown['test'])} test trials"
        )

    def _sheet(self, faces: list[int], participant: str) -> str:
        """A page of each face's most frontal image, in the order of the keys."""
        entries = []
        for face, name, key in zip(faces, NAMES, KEYS, strict=False):
            view = most_frontal(self.material.images, face)
            file = self.material.folder / str(self.material.trial("study", face, view)["file"])
            source = f"data:{guess_type(file)[0]};base64,{b64encode(file.read_bytes()).decode()}"
            entries.append({"source": source, "name": name, "key": key})
        templates = Environment(loader=PackageLoader("facesim.psychophysics"), autoescape=True)
        return templates.get_template("study_sheet.html").render(faces=entries, who=participant)
