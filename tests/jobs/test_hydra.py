"""What users of Hydra expect of a config and of the command line."""

import subprocess
from pathlib import Path

import hydra
import pytest
import yaml
from hydra.core.global_hydra import GlobalHydra

from facesim import InputError
from facesim.cli import main
from facesim.config.compose import Composer
from facesim.jobs.plan import expanded, plan_of

SIX = ["correlation", "eigenfaces", "eigenfaces_drop3", "fisherfaces", "subspace", "cone"]


def config(lab, *overrides):
    return Composer(lab.dir)(overrides).config


def printed(capsys, *arguments):
    assert main(["run", *arguments]) == 0
    return capsys.readouterr().out


def test_leading_zeros_in_a_file_are_not_octal(lab):
    lab.experiment("mine", "defaults: [override /lights: list]\nlights: {directions: [[045,-015]]}")
    assert config(lab, "experiment=mine")["lights"]["directions"] == [[45, -15]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("models: {harmonics: {by_pose: false}}", "harmonics is not in models"),
        ("hydra: {sweeper: {param: {seed: '0,1'}}}", r"Did you mean hydra\.sweeper\.params"),
        ("hydra: {sweep: {dir: here}}", r"does not use hydra\.sweep\.dir"),
        ("defaults: [override /hydra/job_logging: none]", "does not use hydra/job_logging"),
        ("seed: 1\nseed: 2", "duplicate key"),
    ],
)
def test_no_key_in_a_file_is_ignored(lab, text, message):
    lab.experiment("mine", text)
    with pytest.raises(InputError, match=message):
        config(lab, "experiment=mine")


@pytest.mark.parametrize(
    ("overrides", "models"),
    [
        (["+models=harmonics"], [*SIX, "harmonics"]),
        (["+models=[harmonics,edges]"], [*SIX, "harmonics", "edges"]),
        (["+models=harmonics", "+models=edges"], [*SIX, "harmonics", "edges"]),
        (["models=[cone]", "+models=edges"], ["cone", "edges"]),
        (["~models.cone"], SIX[:-1]),
        (["experiment=jackson_1", "models=[edges]"], ["edges"]),
    ],
)
def test_plus_appends_and_tilde_deletes(overrides, models):
    [job] = expanded(overrides, Composer(), sweep=False)[1]
    assert list(job.config["models"]) == models


def test_deleting_a_key_restores_its_default(lab):
    assert config(lab, "camera=head")["camera"]["width"] != 132
    assert "width" not in config(lab, "camera=head", "~camera.width")["camera"]


def test_an_experiment_can_choose_the_launcher(lab):
    pytest.importorskip("submitit")
    launcher = "defaults: [override /hydra/launcher: submitit_local]\n"
    lab.experiment("queued", launcher + "hydra: {launcher: {timeout_min: 7}}")
    lab.experiment("outer", launcher + "hydra: {sweeper: {params: {experiment: 'none,best'}}}")
    chosen = plan_of(["experiment=queued", "seed=0,1"], Composer(lab.dir)).launcher
    assert (chosen.queue, chosen.keys["timeout_min"]) == ("local", 7)
    assert plan_of(["experiment=outer"], Composer(lab.dir)).launcher.queue == "local"
    lab.experiment("queued", launcher)
    typed = plan_of(["experiment=queued", "hydra/launcher=basic"], Composer(lab.dir))
    assert typed.launcher.name == "basic"


def test_interpolation_reaches_paths_and_defaults(lab, monkeypatch):
    monkeypatch.setenv("RESULTS", "/data")
    found = config(lab, "out=${oc.env:RESULTS}/seed${seed}", "faces.count=${camera.size}")
    assert (found["out"], found["faces"]["count"]) == ("/data/seed0", 128)
    assert config(lab, "out=${hydra:runtime.cwd}/a")["out"] == f"{Path.cwd()}/a"
    with pytest.raises(InputError, match="one folder"):
        plan_of(["seed=0,1", "out=run${seed}"], Composer())


def test_multirun_mode_sweeps_without_m(lab):
    assert len(expanded(["hydra.mode=MULTIRUN", "seed=0,1"], Composer(), sweep=False)[0]) == 2


def test_cfg_prints_the_settings_with_their_defaults(lab, capsys):
    lab.write("study.yaml", "defaults: [config, override split: extreme, _self_]\nseed: 4")
    job = yaml.safe_load(printed(capsys, "-cd", lab.dir, "--config-name", "study", "--cfg", "job"))
    assert (job["seed"], job["choices"]["split"], job["camera"]["size"]) == (4, "extreme", 128)
    part = printed(capsys, "camera.noise=0.5", "--cfg", "job", "--resolve", "-p", "camera")
    assert yaml.safe_load(part)["noise"] == 0.5
    assert not Path("outputs").exists()


def test_a_config_of_ones_own_may_declare_a_sweep(lab, capsys):
    lab.write("study.yaml", "defaults: [config, _self_]\nhydra: {sweeper: {params: {seed: '3,4'}}}")
    assert "2 of 2 to do" in printed(capsys, "-cd", lab.dir, "-cn", "study", "--dry-run")


def test_info_shows_what_was_chosen(capsys):
    assert "split/extreme" in printed(capsys, "split=extreme", "seed=0,1", "--info", "defaults")


def test_a_callers_own_hydra_is_left_as_it_was(lab):
    lab.write("theirs.yaml", "answer: 42")
    with hydra.initialize_config_dir(lab.dir, version_base="1.2"):
        Composer()(["seed=1"])
        assert hydra.compose("theirs").answer == 42
    Composer()(["seed=1"])
    assert not GlobalHydra.instance().is_initialized()


@pytest.mark.parametrize(
    ("line", "shell", "words"),
    [
        ("facesim ru", "bash", ["run "]),
        ("facesim run split=single_", "bash", ["single_extreme", "single_frontal"]),
        ("facesim run split=single_e", "fish", ["split=single_extreme"]),
        ("facesim run camera.noi", "bash", ["camera.noise="]),
        ("facesim run split=random split.c", "bash", ["split.count="]),
        ("facesim run models=[cone,harm", "bash", ["[cone,harmonics"]),
    ],
)
def test_completion(line, shell, words, monkeypatch, capsys):
    monkeypatch.setenv("COMP_LINE", line)
    assert main(["-sc", f"query={shell}"]) == 0
    assert capsys.readouterr().out.splitlines() == words


def test_bash_accepts_the_completion_script(capsys):
    assert main(["-sc", "install=bash"]) == 0
    script = f"{capsys.readouterr().out}complete -p facesim"
    assert b"query=bash" in subprocess.check_output(["bash", "-c", script])


def jobs_of(lab, *overrides):
    return [job.config for job in expanded(overrides, Composer(lab.dir), sweep=True)[1]]


def test_a_sweep_of_appended_models_keeps_the_others(lab):
    found = [list(job["models"]) for job in jobs_of(lab, "+models=harmonics,edges")]
    assert found == [[*SIX, "harmonics"], [*SIX, "edges"]]
    found = [list(job["models"]) for job in jobs_of(lab, "models=[cone]", "+models=edges,subspace")]
    assert found == [["cone", "edges"], ["cone", "subspace"]]


def test_a_sweep_is_not_judged_without_its_overrides(lab):
    lab.experiment("mine", "models: {harmonics: {mirror: true}}\nout: ${oc.env:NOT_SET}")
    found = jobs_of(lab, "experiment=mine", "+models=harmonics", "out=here", "seed=0,1")
    assert [job["models"]["harmonics"]["mirror"] for job in found] == [True, True]


def test_an_experiment_may_set_keys_of_the_models_that_it_sweeps(lab):
    sweep = "hydra: {sweeper: {params: {models: 'harmonics,cone'}}}"
    lab.experiment("mine", f"models: {{harmonics: {{mirror: true}}}}\n{sweep}")
    found = [list(job["models"]) for job in jobs_of(lab, "experiment=mine")]
    assert found == [["harmonics"], ["cone"]]
    assert Composer(lab.dir).single(["experiment=mine"])["choices"]["experiment"] == "mine"


def test_dropping_one_model_does_not_hide_the_keys_of_another(lab):
    lab.experiment("mine", "models: {harmonics: {mirror: true}}")
    with pytest.raises(InputError, match="harmonics is not in models"):
        config(lab, "experiment=mine", "~models.cone")


def test_the_jobs_of_a_sweep_agree_on_the_time(lab):
    assert len({job["out"] for job in jobs_of(lab, "out=${now:%S-%f}", "seed=0,1")}) == 1


def test_a_launchers_keys_are_interpolated_but_for_the_shells_lines(lab, monkeypatch):
    pytest.importorskip("submitit")
    monkeypatch.setenv("QUEUE", "long")
    keys = "{partition: '${oc.env:QUEUE}', cpus_per_task: '${jobs}', setup: ['cd ${HOME}']}"
    launcher = "defaults: [override /hydra/launcher: submitit_slurm]"
    lab.experiment("mine", f"{launcher}\nhydra: {{launcher: {keys}}}")
    found = expanded(["experiment=mine", "jobs=3", "seed=0,1"], Composer(lab.dir), True)[2]
    names = "partition", "cpus_per_task", "setup", "name", "submitit_folder"
    assert [found.launcher_keys[name] for name in names] == [
        "long", 3, ["cd ${HOME}"], "facesim", "${hydra.sweep.dir}/.submitit/%j"
    ]  # fmt: skip


def test_experiments_that_choose_different_launchers_are_refused(lab):
    for name in "basic", "joblib":
        lab.experiment(name, f"defaults: [override /hydra/launcher: {name}]")
    with pytest.raises(InputError, match="different launchers"):
        plan_of(["experiment=basic,joblib"], Composer(lab.dir))


def test_a_base_of_ones_own_is_not_octal_either(lab):
    lab.write("models/mine.yaml", "mine: {_target_: lab_plugins.Dividing, by: 045}")
    assert config(lab, "+models.copy={base:mine}")["models"]["copy"]["by"] == 45


def test_a_list_of_paths_may_be_longer_than_a_files_name(lab):
    names = [f"participants_{number:02}" for number in range(20)]
    assert [job["faces"]["path"] for job in jobs_of(lab, f"faces.path={','.join(names)}")] == names
