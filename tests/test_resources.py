import shutil
import sys
from types import SimpleNamespace

import psutil
import pytest

import facesim
from facesim.compute import resources
from facesim.config.compose import Composer
from facesim.jobs.plan import plan_of


def test_a_parent_control_groups_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "job/step/memory.max").write_text("max\n")
    (tmp_path / "job/memory.max").write_text(f"{psutil.Process().memory_info().rss + 10**9}\n")
    (tmp_path / "own").write_text("0::/job/step\n")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    assert resources.memory_limit() == pytest.approx(1e9, rel=0.05)
    with pytest.raises(facesim.InputError, match=r"about \d\.\d+GB of memory.*faces\.count"):
        facesim.run("faces.count=2000")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit")
def test_an_address_space_limit_counts(monkeypatch):
    limit = psutil.Process().memory_info().vms + 10**9
    monkeypatch.setattr("resource.getrlimit", lambda kind: (limit, limit))
    assert resources.memory_limit() == pytest.approx(1e9, rel=0.05)


def test_a_result_too_large_for_the_disk_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**7))
    with pytest.raises(facesim.InputError, match=r"MB of disk.*task\.scores=false"):
        facesim.run("faces.count=100", f"out={tmp_path / 'new' / 'result'}")
    assert not any(tmp_path.iterdir())


def test_the_estimate_counts_each_studied_pose_of_a_model_that_fits_them_apart():
    def memory(*keys):
        turned = "poses=list", "poses.angles=[[0,0,0],[20,0,0],[40,0,0]]", "split=frontal"
        run = "faces.count=100", "models=[cone_cast]", *turned, *keys
        return plan_of(run, Composer()).jobs[0].size.memory

    assert memory() - memory("models.cone_cast.by_pose=false") > 2 * 100 * 1e6


def test_the_estimate_counts_what_class_prior_holds_of_each_face(monkeypatch):
    plan = plan_of(["faces.count=3000", "models=[class_prior]"], Composer())
    monkeypatch.setattr(resources, "memory_limit", lambda: 12e9)
    plan.require_room(None)
    monkeypatch.setattr(resources, "memory_limit", lambda: 6e9)
    with pytest.raises(facesim.InputError, match="GB of memory"):
        plan.require_room(None)
