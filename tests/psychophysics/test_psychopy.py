"""A scripted observer takes built experiments in PsychoPy, in a window under Xvfb.

FACESIM_PSYCHOPY names a Python that has PsychoPy; without it, one is installed. FACESIM_SCREENS
keeps screenshots.
"""

import json
import os
import shutil
import subprocess
import venv
from pathlib import Path

import pandas as pd
import pytest
from psychophysics.built import MODEL, Built, render

from facesim.psychophysics import compare

pytestmark = pytest.mark.heavy
QUICK = (
    "design.fixation_s=0.1",
    "design.interval_s=0.05",
    "design.response_s=60",
    "design.screen_cm=30",
)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    if not (shutil.which("xvfb-run") and shutil.which("xdotool")):
        pytest.skip("xvfb-run and xdotool are not both on the PATH")
    if own := os.environ.get("FACESIM_PSYCHOPY"):
        return own
    venv.create(folder := tmp_path_factory.mktemp("psychopy"), with_pip=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "psychopy"], check=True)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return render(tmp_path_factory.mktemp("stimuli") / "db", 128)


def take(python, built, name, leaves_at=None):
    """The folder of data that p001 leaves."""
    folder = built.folder / "psychopy"
    keys = built.presses(pd.read_csv(folder / "lists/p001.csv", dtype={"correct_key": str}))
    if leaves_at:
        keys[leaves_at] = "escape"
    (file := built.folder / "keys.json").write_text(json.dumps(keys))
    screens = [Path(own, f"psychopy_{name}") for own in [os.environ.get("FACESIM_SCREENS")] if own]
    script = Path(__file__).with_name("psychopy_session.py")
    command = ["xvfb-run", "-a", "-s", "-screen 0 800x600x24", python, script, file, *screens]
    private = {"HOME": str(built.folder), "PYTHONPATH": ""}
    subprocess.run(command, cwd=folder, env=os.environ | private, check=True, timeout=900)
    return folder / "data"


def test_an_observer_who_follows_a_model_is_matched_by_it(python, database, tmp_path):
    timing = "design.study_s=0.15", "design.mask_s=0.1", "design.stimulus_s=0.15"
    design = *QUICK, *timing, "design.trials=120", "design.block=50"
    built = Built.of(database, "match", "psychopy", tmp_path / "lists", *design)
    data = take(python, built, "match")
    result = compare(built.cube, data / "backup", data)
    assert result.participants[["trials", "missed"]].values.tolist() == [[120, 0]]
    assert result.best_model == MODEL
    assert result.consistency.kappa[0] == pytest.approx(1)
    saved = pd.read_csv(next(data.glob("*.csv"))).dropna(subset="answer.keys")
    onsets = saved[[f"{name}.started" for name in ("first_image", "first_mask", "face_image")]]
    assert (onsets.diff(axis=1).median().iloc[1:] > 0).all()
    print(
        "Shown for 0.15 s:", (saved["face_image.stopped"] - saved["face_image.started"]).describe()
    )
    [backup] = (data / "backup").iterdir()
    assert (pd.read_csv(backup).dropna(subset="answer.keys").phase == "test").sum() == 80


@pytest.mark.parametrize(
    ("task", "design"),
    [
        ("identify", []),
        ("same_different", []),
        ("old_new", ["design.keys=[1,2]"]),
        (
            "match",
            [
                "design.layout=side_by_side",
                "design.trials=12",
                "design.instructions='$<b>\"1\", [2]'",
            ],
        ),
    ],
)
def test_every_task_plays_to_the_end(python, database, tmp_path, task, design):
    built = Built.of(database, task, "psychopy", tmp_path / "a b", *QUICK, *design)
    result = compare(built.cube, take(python, built, f"{task}_short"))
    found = result.consistency.set_index("observer").percent_correct
    assert found["people"] == pytest.approx(found[MODEL])
    assert result.participants.missed.tolist() == [0]


def test_leaving_early_keeps_the_trials_so_far(python, database, tmp_path):
    design = "design.layout=side_by_side", "design.trials=24", "design.practice=0"
    built = Built.of(database, "match", "psychopy", tmp_path / "lists", *QUICK, *design)
    result = compare(built.cube, take(python, built, "leaving", leaves_at=23))
    assert result.participants[["trials", "missed"]].values.tolist() == [[24, 1]]
