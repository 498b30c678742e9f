"""Tables that were not written by our experiments lose no trials, and gain no people."""

import json
import zipfile

import pandas as pd
import pytest

import facesim
from facesim.psychophysics import Layout, compare, simulate


@pytest.fixture(scope="module")
def cube():
    return facesim.run(
        "camera.size=16", "camera.samples=1", "faces.count=3", "models=[correlation]"
    )


def test_only_our_own_sessions_are_taken_to_repeat_trials(cube):
    trials = simulate(cube, "correlation", participants=3)
    each = len(trials) // 3
    numbered = trials.assign(session_id=1, trial_number=1 + trials.index % each % 10)
    assert compare(cube, numbered).participants.trials.tolist() == [each] * 3
    ours = trials.assign(session_id="s12x34", trial_number=1 + trials.index)
    assert compare(cube, ours, ours[:5]).participants.trials.tolist() == [each] * 3


def test_a_trial_whose_right_answer_is_no_key_counts():
    table = pd.DataFrame({"file": ["a", "b"], "correct_key": ["y", "None"], "response": "y"})
    [sheet] = Layout(keys={"y": "old", "none": "new"}).sheets(table.assign(participant="p"))
    assert [row.cells["file"] for row in sheet.rows] == ["a", "b"]


def test_a_jatos_result_in_several_parts_is_one_person(tmp_path):
    block = json.dumps([{"file": "a", "response": "same"}])
    (tmp_path / "appended.txt").write_text(f"{block}{block}\n{block}{block}\n")
    with zipfile.ZipFile(tmp_path / "results.zip", "w") as archive:
        for part in range(4):
            archive.writestr(f"study_result_{part // 2}/comp-result_{part}/data.txt", block)
    for name in ("appended.txt", "results.zip"):
        rows = [row for sheet in Layout().sheets(tmp_path / name) for row in sheet.rows]
        assert pd.Series(row.cells["participant"] for row in rows).value_counts().tolist() == [2, 2]


@pytest.mark.parametrize(
    ("rt", "seconds"), [(650, 0.65), (650.5, 0.6505), (0.65, 0.65), (9, 0.009)]
)
def test_jspsych_times_may_have_been_converted_to_seconds(cube, rt, seconds):
    trials = simulate(cube, "correlation", participants=1).assign(rt=rt, time_elapsed=12345)
    assert compare(cube, trials).participants.median_rt_s.item() == pytest.approx(seconds)
