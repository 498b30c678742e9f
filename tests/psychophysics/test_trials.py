import errno
import shutil
from base64 import b64encode
from collections import Counter
from itertools import count, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import facesim
from facesim.cli import main
from facesim.psychophysics import compare, material
from facesim.psychophysics.same_different_lists import balanced_order

SMALL = "camera.size=24", "camera.samples=1"
ANY_FOILS = {"naming": [], "pairs": ["design.matched_foils=false"]}
DESIGNS = {
    "naming": (["faces.count=10"], []),
    "pairs": (["faces.count=14", "lights=mpi"], ["task=same_different", "split=inter_extra_ortho"]),
}


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    """A folder of two databases, each with lists for four participants in trials/."""
    root = tmp_path_factory.mktemp("databases")
    for name, (render, design) in DESIGNS.items():
        assert main(["render", *SMALL, *render, f"out={root / name}"]) == 0
        assert (
            main(["trials", str(root / name), *design[:1], "--participants", "4", *ANY_FOILS[name]])
            == 0
        )
    return root


def run(databases, name):
    source = "faces=photos", f"faces.path={databases / name}"
    return facesim.run(*source, *DESIGNS[name][1], "models=[correlation]")


def read(folder, pattern):
    return pd.concat(
        pd.read_csv(file).assign(participant=file.parent.name, source=file.name)
        for file in sorted(folder.glob(pattern))
    ).reset_index(drop=True)


def test_naming_lists(databases):
    folder = databases / "naming" / "trials"
    training, test = read(folder, "p001/training.csv"), read(folder, "p*/test.csv")
    assert (len(training), training.file.nunique()) == (60, 60)
    assert set(training.azimuth) | set(training.elevation.abs()) == {0, 15}
    assert set(test.groupby("participant").file.nunique()) == {660}
    timing = test[["fixation_s", "stimulus_s", "response_s", "interval_s"]].drop_duplicates()
    assert timing.values.tolist() == [[0.5, 0.5, 3, 1]]
    assert set(test.groupby("face").face_name.nunique()) == {4}
    assert test.groupby("participant").file.agg(tuple).nunique() == 4


def test_the_study_sheet_puts_each_name_under_its_face(databases):
    sheet = (databases / "naming/trials/p002/study_sheet.html").read_text()
    frontal = read(databases, "naming/trials/p002/test.csv").query("azimuth == elevation == 0")
    for trial in frontal.itertuples():
        image = b64encode((databases / "naming" / trial.file).read_bytes()).decode()
        caption = f"<figcaption>{trial.face_name} ({trial.correct_key})"
        assert f'{image}" alt="{trial.face_name}">{caption}' in sheet
    assert len(frontal) == 10


def test_one_trained_light_is_shown_six_times(databases, tmp_path, capsys):
    folder = str(databases / "naming")
    main(["trials", folder, "split=single_extreme", f"out={tmp_path}", "--participants=1"])
    training = read(tmp_path, "p001/training.csv")
    assert training.groupby(["azimuth", "elevation"]).size().to_dict() == {(75, 0): 60}
    assert "People also see az+000_el+000 on the study sheet" in capsys.readouterr().out


def test_same_different_lists(databases):
    folder = databases / "pairs" / "trials"
    test, study = read(folder, "p*/*_test.csv"), read(folder, "p*/*_study.csv")
    for key, block in test.groupby(["participant", "source"]):
        assert Counter(block.correct_key) == {"m": 14, "v": 70}
        assert ((block.face == block.target) == (block.correct_key == "m")).all()
        assert set(block.query("face != target").groupby("face").size()) == {7}
        assert set(block.groupby("light").face.nunique()) == {6}
        studied = study[
            (study.participant == key[0]) & (study.source == key[1].replace("test", "study"))
        ]
        assert set(studied.face) == set(block.target)
        assert sorted(studied.azimuth) == [10, 50]
    assert set(test.query("face != target").face).isdisjoint(study.face)
    assert set(test.groupby(["target", "face", "light"]).size()) == {2, 4}
    first = study.groupby(["participant", "face"]).azimuth.first()
    assert set(first.groupby("face").mean()) == {30}
    assert set(test.groupby("source").target.nunique()) == {4}


@pytest.mark.parametrize("size", [4, 5])
def test_every_target_follows_every_other_equally_often(size):
    pairs = Counter(p for row in range(2 * size) for p in pairwise(balanced_order(size, row)))
    assert len(pairs) == size * (size - 1)
    assert set(pairs.values()) == {2}


def test_lists_depend_on_the_seed_alone_and_replace_nothing(databases):
    folder = databases / "naming"
    main(["trials", str(folder), "--participants=1"])
    main(["trials", str(folder), "--participants=1", "seed=1"])
    first, again, other = (
        (folder / name / "p001/test.csv").read_text() for name in ("trials", "trials_2", "trials_3")
    )
    assert first == again != other
    assert main(["trials", str(folder), f"out={folder / 'trials'}"]) == 2


@pytest.mark.parametrize(
    ("name", "override", "message"),
    [
        ("pairs", "seed=0", "set faces.count"),
        ("naming", "design.mask_s=1", "design.mask_s has no effect in task=identify"),
        ("naming", "design.keys=[a,b]", "needs 10 different letters or digits"),
        ("naming", "design.stimulus_s=4", "cannot be less than design.stimulus_s"),
        ("naming", "design.sise_deg=4", "size_deg"),
        ("naming", "camera.size=64", "camera.size=64 has no effect"),
        ("naming", "task=same_different", "needs the light (10, 10)"),
    ],
)
def test_a_design_that_does_not_fit_is_refused(databases, capsys, name, override, message):
    assert main(["trials", str(databases / name), override]) == 2
    assert message in capsys.readouterr().err


def test_no_lists_are_made_that_the_models_could_not_follow(databases, capsys):
    folder, design = databases / "pairs", [*DESIGNS["pairs"][1], "faces.count=3"]
    assert main(["trials", str(folder), *design]) == 2
    assert "need 4 faces to study" in capsys.readouterr().err
    with pytest.raises(facesim.InputError, match="4 faces to study"):
        facesim.run("faces=photos", f"faces.path={folder}", *design, "models=[correlation]")


def test_a_name_that_psychopy_would_evaluate_is_refused(databases, tmp_path, capsys):
    copy = shutil.copytree(databases / "naming", tmp_path / "copy")
    for file, quote in ((copy / "manifest.csv", ","), (copy / "database.json", '"')):
        file.write_text(file.read_text().replace(f"{quote}f003{quote}", f"{quote}[3]{quote}"))
    assert main(["trials", str(copy)]) == 2
    assert "would run the name [3]" in capsys.readouterr().err


def test_loose_photographs_must_become_a_database_first(databases, capsys):
    assert main(["trials", str(databases / "naming/images")]) == 2
    assert "facesim render faces=photos" in capsys.readouterr().err


def test_key_presses_files_and_leaving_early(databases):
    cube, trials = run(databases, "naming"), read(databases / "naming/trials", "p*/test.csv")
    wrong = trials.azimuth == 60
    trials = trials.assign(simulated="by rule")
    pressed = trials.assign(**{"answer.keys": (trials.correct_key + wrong) % 10})
    result = compare(cube, pressed.iloc[:-100], by="azimuth")
    assert result.participants.excluded.tolist() == [False, False, False, True]
    assert accuracy(result) == {0: 100, 15: 100, 30: 100, 45: 100, 60: 0, 75: 100}

    with pytest.raises(facesim.InputError, match="p001 has more test trials than the 660"):
        compare(cube, pressed[:50], pressed)
    slow = pressed.assign(**{"answer.rt": np.where(pressed.index < 7, 3.1, 2.9)})
    assert compare(cube, slow).participants.missed.tolist() == [7, 0, 0, 0]

    other = trials.face.where(~wrong, "f000").where(~wrong | (trials.face != "f000"), "f001")
    paths = "C:\\lab\\" + trials.file.str.replace("/", "\\")
    by_file = trials[["participant", "simulated"]].assign(file=paths, response=other)
    found = compare(cube, by_file, by="azimuth", database=databases / "naming")
    assert accuracy(found) == accuracy(result)
    with pytest.raises(facesim.InputError, match="add --database"):
        compare(cube, by_file)


OTHER_HEADS = ["seed=1", "faces.distinctiveness=0.5", "faces.vary=shape", "faces=objects"]


@pytest.mark.parametrize("other", OTHER_HEADS)
def test_a_run_of_other_heads_is_refused(databases, other):
    cube = facesim.run(*SMALL, other, "faces.count=10", "models=[correlation]")
    trials = read(databases / "naming/trials", "p001/test.csv")
    trials["answer.keys"] = trials.correct_key
    by_seed_alone = trials.drop(columns="heads").assign(face_seed=0)
    with pytest.raises(facesim.InputError, match="the run has other heads"):
        compare(cube, trials)
    for database in (None, databases / "naming"):
        with pytest.raises(facesim.InputError, match=r"other (heads|people)"):
            compare(cube, by_seed_alone, database=database)


def test_the_same_heads_pass_however_they_reach_the_models(databases):
    trials = read(databases / "naming/trials", "p001/test.csv")
    trials["answer.keys"] = trials.correct_key
    by_seed_alone = trials.drop(columns="heads").assign(face_seed=0)
    sweep = facesim.run(*SMALL, "faces.vary=shape,both", "models=[correlation]")
    for cube in run(databases, "naming"), sweep.sel(faces_vary="both"):
        assert len(compare(cube, trials).notes) == 1
        assert "add --database" in compare(cube, by_seed_alone).notes[1]
        assert len(compare(cube, by_seed_alone, database=databases / "naming").notes) == 1
    with pytest.raises(facesim.InputError, match="vary=shape"):
        compare(sweep, trials, select={"faces.vary": "shape"})


@pytest.mark.parametrize("failing", ["write_table", "rename"])
def test_a_full_disk_leaves_no_part_of_the_lists(databases, tmp_path, monkeypatch, capsys, failing):
    copy = shutil.copytree(databases / "naming", tmp_path / "copy")
    shutil.rmtree(copy / "trials")
    before, calls = set(copy.iterdir()), count()
    owner = material if failing == "write_table" else Path
    real = getattr(owner, failing)

    def fills_up(path, *rest):
        if next(calls) == 2:
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        return real(path, *rest)

    monkeypatch.setattr(owner, failing, fills_up)
    assert main(["trials", str(copy), "--participants=3"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert set(copy.iterdir()) == before


def accuracy(result):
    curve = result.curves.query("observer == @result.people and measure == 'percent_correct'")
    return dict(zip(curve.level, curve["mean"], strict=True))


@pytest.mark.parametrize("same_people", [0, 1])
def test_the_cube_says_whether_another_seed_means_other_people(databases, same_people):
    cube = facesim.run(*SMALL, "seed=1", "models=[correlation]")
    cube = cube.assign_attrs(same_people=same_people)
    trials = read(databases / "naming/trials", "p001/test.csv")
    trials["answer.keys"] = trials.correct_key
    if same_people:
        assert len(compare(cube, trials).notes) == 1
    else:
        with pytest.raises(facesim.InputError, match="other heads, 'builtin seed=1'"):
            compare(cube, trials)
