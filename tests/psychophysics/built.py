"""Small built experiments, and an observer who follows one model through them."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import facesim
from facesim.cli import main
from facesim.psychophysics import simulate

MODEL, RIVAL = "correlation", "gradient_angle"
LIGHTS = "lights=list", "lights.directions=[[0,0],[60,0],[-60,20],[0,60],[20,-60],[-70,-30]]"
QUICK = "design.fixation_s=0.02", "design.interval_s=0.02"
# For each task: the keys that the run shares, and those of the lists alone.
TASKS = {
    "identify": (["faces.count=6", "split=single_frontal"], []),
    "same_different": (
        ["faces.count=4", "task.distractors=4", "split=single_frontal"],
        ["design.study_s=0.2", "design.ratio=[1,1]", "design.practice=2"],
    ),
    "old_new": (
        ["faces.count=6", "task.distractors=6", "split=single_frontal"],
        ["design.study_s=0.2"],
    ),
    "match": (["faces.count=8", "task.distractors=4"], ["design.practice=2"]),
}


def render(folder, size=32):
    keys = "faces.count=12", f"camera.size={size}", "camera.samples=1", *LIGHTS
    assert main(["render", *keys, f"out={folder}"]) == 0
    return folder


@dataclass
class Built:
    folder: Path  # of the lists
    cube: object

    @classmethod
    def of(cls, database, task, program, folder, *design):
        shared, own = TASKS[task]
        shared = f"task={task}", *shared
        options = [
            "--build",
            program,
            "--participants=2",
            *(["--offline"] if program == "jspsych" else []),
        ]
        assert (
            main(["trials", str(database), *shared, *own, *design, f"out={folder}", *options]) == 0
        )
        source = "faces=photos", f"faces.path={database}"
        cube = facesim.run(*source, *shared, f"models=[{MODEL},{RIVAL}]")
        return cls(folder, cube)

    def presses(self, rows):
        """The key for each of p001's rows: the model's own answer, and a right one in practice."""
        rows = pd.DataFrame(rows)
        model = simulate(self.cube, MODEL, 1, noise=0, lapses=0, lists=self.folder)
        tests = rows[rows.phase == "test"]
        if "face_name" in rows:
            key_of = dict(zip(tests.face, tests.correct_key, strict=True))
        else:
            yes, no = tests.response_keys.iloc[0].split()
            key_of = {"same": yes, "old": yes, "different": no, "new": no}
        keys = rows.correct_key.astype(object).where(rows.correct_key.notna(), None)
        keys[tests.index] = model.response.map(key_of).to_numpy()
        return keys.tolist()
