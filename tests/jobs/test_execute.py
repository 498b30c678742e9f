import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr

import facesim
from facesim.cli import main
from facesim.cube import store
from facesim.jobs.folder import locked

pytestmark = pytest.mark.usefixtures("plain_reports")

TINY = ("camera.size=24", "camera.samples=1", "faces.count=3")
FRAGILE = (*TINY, "models=[fragile]", "seed=0,1,2")
BASIC = "hydra/launcher=basic"


def run(lab, *overrides):
    return facesim.run(*overrides, config_dir=lab.dir)


def command(lab, *overrides):
    return main(["run", "-m", "--config-dir", lab.dir, *overrides])


def seeds_fitted(lab):
    return sorted(int(line.split()[0]) for line in lab.take("fits"))


def assert_slices_are_single_runs(lab, cubes, *overrides):
    for job in json.loads(cubes[0].attrs["jobs"]):
        own = [f"{key}={value}" for key, value in job["labels"].items()]
        single = run(lab, *overrides, *own, "cache=false")
        for cube in cubes:
            part = cube.sel(job["labels"], drop=True)
            # A margin is in SDs of the scores, so it magnifies their rounding where they are close.
            both = (c.assign(margin=c.margin * c.score.std("candidate")) for c in (part, single))
            xr.testing.assert_allclose(*both, atol=1e-4)


def test_each_slice_is_the_single_run_and_each_head_is_rendered_once(lab, monkeypatch):
    fixed = (*TINY, "renderer=counting", "models=[correlation,subspace]")
    swept = ("split=frontal,meridian", "normalizer=none,tan_triggs", "seed=0,1")
    cubes = []
    for launcher in "basic", "joblib":
        monkeypatch.setenv("FACESIM_CACHE", str(Path("cache", launcher).resolve()))
        run(lab, *fixed, *swept, f"hydra/launcher={launcher}", "jobs=2", f"out={launcher}")
        renders = lab.take("renders")
        assert len(renders) == len(set(renders)) == 3 * 2
        cubes.append(cube := facesim.open(launcher))
        assert cube.correct.dims == ("face", "light", "model", "split", "normalizer", "seed")
        assert cube.normalizer.values.tolist() == ["none", "tan_triggs"]
        assert (cube.trained.dims, cube.trained.dtype) == (("light", "split"), bool)
        assert cube.failure.dims == ("model", "normalizer")
        assert json.loads(cube.attrs["swept"]) == ["split", "normalizer", "seed"]
    assert_slices_are_single_runs(lab, cubes, *fixed)


@pytest.mark.slow
def test_submitit_gives_the_same_slices_and_a_killed_job_costs_only_its_own(lab):
    pytest.importorskip("submitit")
    lab.write("fault", "die")
    fixed = (*TINY, "models=[fragile]")
    assert command(lab, *fixed, "seed=0,1", "hydra/launcher=submitit_local", "out=result") == 1
    assert "killed" in facesim.open("result").error.sel(seed=1).item()
    lab.write("fault", "")
    assert_slices_are_single_runs(lab, [run(lab, *fixed, "seed=0,1", "out=result", BASIC)], *fixed)


@pytest.mark.parametrize(
    ("fault", "launcher", "cause"),
    [
        ("raise", [BASIC], "ZeroDivisionError: no luck"),
        pytest.param("die", ["jobs=1"], "killed", marks=pytest.mark.slow),
    ],
)
def test_a_failed_job_costs_only_its_cells_and_only_it_is_run_again(
    lab, capsys, fault, launcher, cause
):
    whole = run(lab, *FRAGILE, BASIC)
    lab.write("fault", fault)
    assert command(lab, *FRAGILE, *launcher, "out=result") == 1
    assert cause in capsys.readouterr().err
    part = xr.load_dataset("result/cube.nc")
    assert [cause in error for error in part.error.values] == [False, True, False]
    assert part.correct.sel(seed=1).isnull().all()
    assert (part.predicted.sel(seed=1) == "").all()
    np.testing.assert_array_equal(part.correct.sel(seed=[0, 2]), whole.correct.sel(seed=[0, 2]))
    lab.write("fault", "")
    lab.take("fits")
    assert command(lab, *FRAGILE, BASIC, "out=result") == 0
    assert seeds_fitted(lab) == [1]
    xr.testing.assert_allclose(facesim.open("result"), whole, atol=1e-4)
    assert not list(Path("result").rglob("error.txt"))


def test_python_warns_of_a_failed_job_and_writes_nothing(lab):
    lab.write("fault", "raise")
    with pytest.warns(RuntimeWarning, match="seed=1 failed: ZeroDivisionError"):
        run(lab, *FRAGILE)
    assert {path.name for path in Path().iterdir()} == {"lab", "cache"}


def test_ctrl_c_keeps_what_is_done_and_says_how_to_go_on(lab, capsys):
    lab.write("fault", "interrupt")
    assert command(lab, *FRAGILE, BASIC) == 130
    [folder] = Path("outputs").iterdir()
    assert f"out={folder}" in capsys.readouterr().err
    assert facesim.open().error.values.tolist() == ["", "not finished", "not finished"]


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.slow
def test_a_sweep_killed_outright_leaves_no_worker_and_resumes(lab):
    whole = run(lab, *FRAGILE, BASIC)
    lab.take("fits")
    lab.write("fault", "hang")
    arguments = ["-m", "facesim", "run", "-m", "--config-dir", lab.dir, *FRAGILE, "out=result"]
    sweep = subprocess.Popen([sys.executable, *arguments, "jobs=1"], stderr=subprocess.DEVNULL)
    try:
        fits = []
        while len(fits) < 2 and sweep.poll() is None:
            time.sleep(0.1)
            log = lab.folder / "fits.log"
            fits = log.read_text().splitlines() if log.exists() else []
        worker = psutil.Process(int(fits[1].split()[1]))
    finally:
        os.kill(sweep.pid, signal.SIGKILL)
        sweep.wait()
    for _ in range(600):
        if gone := not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE:
            break
        time.sleep(0.1)
    assert gone
    assert facesim.open("result").correct.notnull().all(["face", "light"]).sum() == 1
    lab.write("fault", "")
    lab.take("fits")
    xr.testing.assert_allclose(run(lab, *FRAGILE, BASIC, "out=result"), whole, atol=1e-4)
    assert seeds_fitted(lab) == [1, 2]


def test_a_full_disk_and_a_damaged_job_are_made_good(lab, monkeypatch):
    whole, write = run(lab, *FRAGILE, BASIC), Path.write_bytes

    def fill_up(path, content):
        if "seed=2" not in str(path):
            return write(path, content)
        write(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert command(lab, *FRAGILE, BASIC, "out=result") == 1
    cause = facesim.open("result").error.sel(seed=2).item()
    assert "No space left" in cause and "cube.nc" in cause
    os.truncate("result/jobs/0_seed=0/cube.nc", 2000)
    lab.take("fits")
    xr.testing.assert_equal(run(lab, *FRAGILE, BASIC, "out=result"), whole)
    assert seeds_fitted(lab) == [0, 2]


@pytest.mark.parametrize("seeds", ["seed=0", "seed=0,2"])
def test_the_same_settings_do_nothing_and_others_are_refused(lab, seeds):
    same = (*TINY, "models=[fragile]", seeds, BASIC, "out=result")
    first = run(lab, *same)
    saved = Path("result/cube.nc").read_bytes()
    lab.take("fits")
    xr.testing.assert_equal(run(lab, *reversed(same), "jobs=1", "cache=false"), first)
    for change, message in [
        ("camera.noise=0.1", "camera.noise=0.0, not 0.1"),
        ("seed=0,3", "not seed=0,3"),
        ("split=frontal", "split=own, not frontal"),
    ]:
        with pytest.raises(facesim.InputError, match=message):
            run(lab, *same, change)
    assert lab.take("fits") == []
    assert Path("result/cube.nc").read_bytes() == saved


def test_a_sweeps_damaged_cube_is_gathered_again_from_its_jobs(lab):
    whole = run(lab, *FRAGILE, BASIC, "out=result")
    os.truncate("result/cube.nc", 2000)
    xr.testing.assert_equal(facesim.open("result"), whole)


def test_a_stray_cube_of_other_settings_is_never_gathered(lab):
    whole = run(lab, *FRAGILE, BASIC, "out=result")
    run(lab, *FRAGILE, BASIC, "camera.noise=1", "out=other")
    Path("other/jobs/1_seed=1/cube.nc").replace("result/jobs/1_seed=1/cube.nc")
    Path("result/cube.nc").unlink()
    assert facesim.open("result").error.values.tolist() == ["", "not finished", ""]
    xr.testing.assert_equal(run(lab, *FRAGILE, BASIC, "out=result"), whole)


def test_a_folder_that_is_in_use_or_anothers_is_refused(lab):
    with locked(Path("busy")), pytest.raises(facesim.InputError, match="in use"):
        run(lab, *TINY, "out=busy")
    lab.write("report.html", "mine")
    with pytest.raises(facesim.InputError, match=r"already holds report\.html"):
        run(lab, *TINY, "out=lab")


def test_a_run_that_failed_leaves_its_folder_free(lab):
    assert command(lab, *TINY, "split=single_frontal", "models=[cone]") == 2
    assert not any(Path("outputs").iterdir())
    assert command(lab, *TINY, "split=single_frontal", "models=[cone]", "out=result") == 2
    assert command(lab, *TINY, "models=[correlation]", "out=result") == 0


def test_runs_of_the_same_second_get_folders_of_their_own(lab):
    assert len({store.fresh_folder() for _ in range(3)}) == 3


def test_a_mesh_edited_in_place_gives_new_images_and_no_stale_result(lab):
    assert main(["heads", "faces.count=3", "out=heads"]) == 0
    meshes = ("faces=meshes", "faces.path=heads", "faces.count=2")
    settings = (*meshes, "camera.size=24", "models=[correlation]")
    before = run(lab, *settings, "out=result")
    for file in Path("heads").glob("f001.*"):
        file.write_bytes(file.with_stem("f002").read_bytes())
    after = run(lab, *settings)
    assert not after.score.equals(before.score)
    xr.testing.assert_equal(after, run(lab, *settings, "cache=false"))
    with pytest.raises(facesim.InputError, match="before the input files"):
        run(lab, *settings, "out=result")


def test_a_users_model_that_fails_with_any_jobs_settings_is_refused_before_any_job(lab):
    settings = (*TINY, "models=[dividing]", "renderer=counting")
    with pytest.raises(facesim.InputError, match=r"models\.dividing failed to fit"):
        run(lab, *settings, "models.dividing.by=1,0")
    assert lab.take("renders") == []


def test_a_dry_run_lists_the_jobs_and_does_none(lab, capsys):
    assert command(lab, *FRAGILE, "--dry-run") == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[:2] for line in lines[1:4]] == [[seed, "198"] for seed in "012"]
    assert [path.name for path in Path().iterdir()] == ["lab"]


def test_fit_gives_the_models_that_run_tests(lab):
    settings = (*TINY, "models=[correlation,eigenfaces]")
    models, cube = facesim.fit(*settings), facesim.run(*settings)
    images = facesim.render(*TINY).sel(face="f001").values
    for label, model in models.items():
        expected = cube.score.sel(face="f001", model=label)
        np.testing.assert_allclose(model.score(images), expected, atol=1e-5)
    assert list(models) == ["correlation", "eigenfaces"]
