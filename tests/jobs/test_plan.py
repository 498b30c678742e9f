import pytest

from facesim import InputError
from facesim.config.compose import Composer
from facesim.jobs import plan


def plan_of(overrides, config_dir=None, sweep=True):
    return plan.plan_of(overrides, Composer(config_dir), sweep)


def compose(overrides, config_dir=None):
    return Composer(config_dir).single(overrides)


def labels(*overrides, lab=None, sweep=True):
    return [job.record.labels for job in plan_of(overrides, lab and lab.dir, sweep).jobs]


def test_jobs_are_the_product_of_the_lists_and_numbers_stay_numbers():
    found = plan_of(["split=frontal,extreme", "camera.noise=0,0.5", "faces.count=4"])
    assert [p.record.labels for p in found.jobs] == [
        {"split": split, "camera_noise": noise}
        for split in ("frontal", "extreme")
        for noise in (0.0, 0.5)
    ]
    assert [p.settings.camera.noise for p in found.jobs] == [0, 0.5, 0, 0.5]
    assert {p.settings.faces.count for p in found.jobs} == {4}


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("seed=range(1,4)", [1, 2, 3]),
        ("split=glob(single*)", ["single_extreme", "single_frontal"]),
        ("lights.distance=null,500", ["null", "500"]),
        ("camera.color=false,true", [False, True]),
        ("poses.angles=[[0,0,0]],[[10,0,0]]", ["[[0,0,0]]", "[[10,0,0]]"]),
    ],
)
def test_labels(override, expected):
    assert [next(iter(own.values())) for own in labels(override)] == expected


@pytest.mark.parametrize(
    ("value", "paths"),
    [
        ("Zoë, J", ["Zoë, J"]),
        ("é,b", ["é", "b"]),
        ("choice(é,b)", ["é", "b"]),
        ("choice('Zoë, J', b)", ["Zoë, J", "b"]),
        ("${oc.env:NOT_SET,b}", ["b"]),
    ],
)
def test_a_path_is_swept_unless_it_exists_with_its_comma(lab, value, paths):
    (lab.folder.parent / "Zoë, J").mkdir()
    overrides = ["faces=meshes", f"faces.path={value}", "out=a,b"]
    _, jobs, _ = plan.expanded(overrides, Composer(), sweep=True)
    assert [job.config["faces"]["path"] for job in jobs] == paths


def test_an_experiment_sweeps_without_m_and_the_user_has_the_last_word(lab):
    lab.experiment("two", "hydra: {sweeper: {params: {seed: '0,1', faces.count: 3}}}")
    assert labels("experiment=two", lab=lab, sweep=False) == [{"seed": 0}, {"seed": 1}]
    assert labels("experiment=two", "seed=4,5", lab=lab, sweep=False) == [{"seed": 4}, {"seed": 5}]
    [only] = plan_of(["experiment=two", "seed=7"], lab.dir).jobs
    assert (only.record.labels, only.settings.general.seed, only.settings.faces.count) == ({}, 7, 3)
    assert compose(["experiment=two", "seed=7"], lab.dir)["faces"]["count"] == 3
    with pytest.raises(InputError, match="sweeps seed=0,1"):
        compose(["experiment=two"], lab.dir)


def test_an_experiment_sweeps_experiments_that_may_sweep_in_turn(lab):
    lab.experiment("both", "hydra: {sweeper: {params: {experiment: 'one,two'}}}")
    lab.experiment("one", "seed: 5")
    lab.experiment("two", "hydra: {sweeper: {params: {seed: '0,1'}}}")
    found = plan_of(["experiment=both"], lab.dir, sweep=False)
    assert found.experiment == "both"
    assert [tuple(p.record.labels.values()) for p in found.jobs] == [
        ("one", 5),
        ("two", 0),
        ("two", 1),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hydra: {sweeper: {params: {experiment: 'bad,none'}}}", "sweeps itself"),
        ("seed: 3\nhydra: {sweeper: {params: {experiment: none}}}", "would not get its seed"),
    ],
)
def test_experiments_that_make_no_sense(lab, text, message):
    lab.experiment("bad", text)
    with pytest.raises(InputError, match=message):
        plan_of(["experiment=bad"], lab.dir)


def test_one_job_leaves_no_trace_in_the_next():
    found = plan_of(["split=frontal,extreme", "models.eigenfaces.components=5,7", "seed=1,2"])
    for planned in found.jobs:
        split, components, seed = planned.record.labels.values()
        alone = [f"split={split}", f"models.eigenfaces.components={components}", f"seed={seed}"]
        assert planned.settings.source[0] == compose(alone)


@pytest.mark.parametrize(
    "header", ["", "# Mine\n# @package _global_\n", "\ufeff# @package _global_\n"]
)
def test_an_experiments_settings_count_wherever_its_header_is(lab, header):
    lab.write("experiment/mine.yaml", f"{header}defaults: [override /split: extreme]\nseed: 4")
    config = compose(["experiment=mine"], lab.dir)
    assert (config["seed"], config["choices"]["split"]) == (4, "extreme")


@pytest.mark.parametrize(
    ("file", "text", "override", "message"),
    [
        ("lights/mine.yml", "", "lights=mine", r"to mine\.yaml"),
        ("models/mine.yaml", "other: {}", "models.copy={base:mine}", "under `mine:`"),
        ("experiment/mine.yaml", "experiment: {seed: 3}", "experiment=mine", "has no keys"),
    ],
)
def test_a_misnamed_file_or_key_is_refused(lab, file, text, override, message):
    lab.write(file, text)
    with pytest.raises(InputError, match=message):
        compose([override], lab.dir)
