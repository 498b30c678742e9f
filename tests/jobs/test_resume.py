import pytest
import xarray as xr

import facesim
from facesim.errors import InputError
from facesim.models.gallery import NearestNeighbour
from facesim.tasks import checkpoint
from facesim.tasks.examiner import Examiner
from facesim.tasks.matcher import Matcher

SMALL = "faces.count=8", "camera.size=16", "models=[correlation]"
RUN = *SMALL, "jobs=1"  # so that the batches come in one order


@pytest.fixture
def seen(monkeypatch):
    """Counts the batches, each of one face, and stops the run at the count under "stop"."""
    counts = {"batches": 0, "stop": None}

    def counted(method):
        def call(*arguments):
            counts["batches"] += 1
            if counts["batches"] == counts["stop"]:
                raise KeyboardInterrupt
            return method(*arguments)

        return call

    monkeypatch.setattr(NearestNeighbour, "score", counted(NearestNeighbour.score))
    monkeypatch.setattr(Matcher, "similarities", counted(Matcher.similarities))
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    monkeypatch.setattr("facesim.tasks.batches.BATCH_BYTES", 66 * 16 * 16 * 4)
    monkeypatch.setattr("facesim.report.page.write_report", lambda *_: None)
    return counts


def interrupted(seen, stop, *overrides):
    seen.update(batches=0, stop=stop)
    with pytest.raises(KeyboardInterrupt):
        facesim.run(*overrides)
    seen.update(batches=0, stop=None)


@pytest.mark.parametrize(
    ("task", "stop", "saved"),
    [("identify", 6, 5), ("old_new", 11, 10), ("same_different", 11, 10), ("match", 6, 5)],
)
def test_an_interrupted_run_goes_on_to_the_same_cube(task, stop, saved, seen, tmp_path):
    run = *RUN, f"task={task}"
    whole, batches = facesim.run(*run), seen["batches"]
    interrupted(seen, stop, *run, f"out={tmp_path}")
    assert checkpoint.has_checkpoint(tmp_path)
    resumed = facesim.run(*run, f"out={tmp_path}", "cache=false")
    xr.testing.assert_equal(resumed, whole)
    assert seen["batches"] == batches - saved
    assert not checkpoint.has_checkpoint(tmp_path)


def test_batches_that_run_side_by_side_are_saved_as_they_finish(seen, tmp_path, monkeypatch):
    run = *SMALL, "jobs=2"
    whole, judged = facesim.run(*run), Examiner._judged

    def stop_at_the_sixth(*arguments):
        if arguments[-1] == [5]:
            raise KeyboardInterrupt
        return judged(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Examiner, "_judged", stop_at_the_sixth)
        interrupted(seen, None, *run, f"out={tmp_path}")
    assert len(list(tmp_path.glob(".tested/*.npz"))) == 5
    xr.testing.assert_equal(facesim.run(*run, f"out={tmp_path}"), whole)


def test_a_damaged_batch_is_tested_again(seen, tmp_path):
    whole = facesim.run(*RUN)
    interrupted(seen, 6, *RUN, f"out={tmp_path}")
    cut, changed, *_ = tmp_path.glob(".tested/*.npz")
    cut.write_bytes(cut.read_bytes()[:300])
    changed.write_bytes(changed.read_bytes()[:600] + bytes(40) + changed.read_bytes()[640:])
    xr.testing.assert_equal(facesim.run(*RUN, f"out={tmp_path}"), whole)
    assert seen["batches"] == 3 + 2


def test_other_settings_neither_use_nor_destroy_what_was_tested(seen, tmp_path):
    interrupted(seen, 6, *RUN, f"out={tmp_path}")
    with pytest.raises(InputError, match=r"other settings \(seed=0, not 1"):
        facesim.run(*RUN, "seed=1", f"out={tmp_path}")
    assert len(list(tmp_path.glob(".tested/*.npz"))) == 5


def test_the_command_keeps_its_fresh_folder_and_says_how_to_go_on(
    seen, tmp_path, monkeypatch, capsys
):
    from facesim.cli import main

    monkeypatch.chdir(tmp_path)
    seen["stop"] = 4
    assert main(["run", *RUN]) == 130
    (folder,) = tmp_path.glob("outputs/*")
    assert f"To go on, add out=outputs/{folder.name}" in capsys.readouterr().err
