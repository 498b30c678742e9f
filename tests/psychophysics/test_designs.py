"""The lists of every task, other labs' files, and power, on one small database."""

import json
import tarfile
import zipfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from psychophysics.built import render
from scipy.stats import norm

import facesim
from facesim.cli import main
from facesim.psychophysics import Layout, compare, power, simulate
from facesim.psychophysics.agreement import Estimate, best_model, margin_auc
from facesim.psychophysics.exports import ANSWERS
from facesim.psychophysics.matched import Matched
from facesim.psychophysics.model_results import ModelResults
from facesim.psychophysics.statistics import complete, repeated_measures

MATCH = "task=match", "faces.count=8", "task.distractors=4"
OLD_NEW = "task=old_new", "faces.count=4", "task.distractors=8", "split=single_frontal"
MODELS = "models=[correlation,gradient_angle]"


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return render(tmp_path_factory.mktemp("stimuli") / "db", 24)


@pytest.fixture(scope="module")
def people(database):
    return pd.DataFrame(json.loads((database / "database.json").read_text())["attributes"]).rename(
        index="f{:03d}".format
    )


def listed(database, folder, *keys, participants=5):
    assert (
        main(["trials", str(database), *keys, f"out={folder}", f"--participants={participants}"])
        == 0
    )
    files = sorted(folder.glob("p*/*.csv"))
    return pd.concat(pd.read_csv(file).assign(participant=file.parent.name) for file in files)


def run(database, *keys):
    return facesim.run("faces=photos", f"faces.path={database}", *keys, MODELS)


@pytest.fixture(scope="module")
def matching(database, tmp_path_factory):
    """The run, the lists' folder, and their test trials."""
    folder = tmp_path_factory.mktemp("lists")
    trials = listed(database, folder, *MATCH, "design.trials=60")
    return run(database, *MATCH), folder, trials.query("phase == 'test'").reset_index(drop=True)


def test_in_matching_lists_neither_the_lights_nor_the_face_tells_the_answer(database, tmp_path):
    trials = listed(
        database, tmp_path, *MATCH, "design.ratio=[1,2]", "design.trials=72", "design.keys=[j,f]"
    )
    test, practice = (trials[trials.phase == phase] for phase in ("test", "practice"))
    assert ((test.face == test.target) == (test.correct_key == "j")).all()
    assert (test.light != test.reference).all()
    for keys in (["participant", "reference", "light"], ["participant", "target"]):
        assert set(test.groupby(keys).correct_key.agg(lambda own: (own == "j").mean())) == {1 / 3}
    assert set(test.groupby(["reference", "light"]).size()) == {12}
    assert {*practice.face, *practice.target}.isdisjoint({*test.face, *test.target})


def test_an_old_new_list_tests_each_face_once_and_in_every_light_by_turns(database, tmp_path):
    trials = listed(database, tmp_path, *OLD_NEW)
    for _, own in trials.groupby("participant"):
        study, practice, test = (own[own.phase == phase] for phase in ("study", "practice", "test"))
        assert test.face.is_unique
        assert Counter(test.correct_key) == {"m": 4, "v": 4}
        assert (test.face.isin(study.face) == (test.correct_key == "m")).all()
        assert set(practice.query("correct_key == 'v'").face).isdisjoint(test.face)
    assert set(
        trials.query("phase == 'test' and correct_key == 'm'").groupby("face").light.nunique()
    ) == {5}


def test_foils_are_the_closest_in_sex_and_ancestry(database, people, tmp_path, capsys):
    keys = "task=same_different", *OLD_NEW[1:], "design.ratio=[1,1]"
    foils = listed(database, tmp_path, *keys).query("phase == 'test' and face != target")

    def unlike(target, face):
        return tuple(
            people.loc[target, ["sex", "ancestry"]] != people.loc[face, ["sex", "ancestry"]]
        )

    for target, face in set(zip(foils.target, foils.face, strict=True)):
        assert unlike(target, face) == min(unlike(target, other) for other in people.index[4:])
    assert "have their target's sex" in capsys.readouterr().out


def test_a_matching_table_may_name_only_its_files(database, matching):
    cube, folder, trials = matching
    answers = simulate(cube, "gradient_angle", 5, noise=0, lapses=0, lists=folder)
    result = compare(cube, answers)
    assert result.best_model == "gradient_angle"
    assert result.consistency.kappa[0] == pytest.approx(1)
    by_file = trials[["participant", "file_1"]].assign(
        file_2=trials.file, response=answers.response
    )
    found = compare(cube, by_file, database=database)
    assert found.consistency.kappa.equals(result.consistency.kappa)
    shuffled = by_file.assign(file_1=by_file.file_1.iloc[::-1].to_numpy())
    with pytest.raises(facesim.InputError, match="the run never tells"):
        compare(cube, shuffled, database=database)


def test_a_tables_own_column_with_criterion_and_response_times(matching):
    cube, _, trials = matching
    same, late = trials.face == trials.target, trials.index % 60 >= 30
    random = np.random.default_rng(0)
    says_same = random.random(len(trials)) < np.where(late, 0.2, 0.9)
    own = trials.assign(
        Half=np.where(late, "late", "early"), response=np.where(says_same, "same", "diff")
    )
    own["latency"] = np.where(says_same == same, np.where(late, 900, 600), 2000)
    curves = compare(cube, own, by="Half").curves.query("observer == 'people'")
    found = curves.set_index(["measure", "level"])["mean"]
    assert found["median_rt_s"].to_dict() == pytest.approx({"early": 0.6, "late": 0.9})
    rates = pd.Series(says_same).groupby([own.Half, own.participant, same]).mean()
    expected = -pd.Series(norm.ppf((30 * rates + 1) / 32), rates.index).groupby(level=0).mean()
    assert found["criterion"].to_dict() == pytest.approx(expected.to_dict())
    assert found["criterion"]["early"] < -0.8 < 0.5 < found["criterion"]["late"]


def test_a_correlation_that_means_nothing_is_not_printed(matching):
    cube, folder, _ = matching
    blind = simulate(cube, "correlation", 10, lapses=1, lists=folder).assign(
        few=lambda t: t.index % 4
    )
    result = compare(cube, blind, by=["few", "light"])
    doubts = result.correlations.groupby("factor").doubt_without_trained.first()
    assert doubts.to_dict() == {
        "few": "fewer than 5 levels",
        "light": "people show no reliable pattern",
    }
    assert "(fewer than 5 levels)" in str(result)
    keen = compare(cube, simulate(cube, "correlation", 10, noise=0.1, lists=folder))
    assert keen.correlations.query("factor == 'separation_bin'").doubt_without_trained.eq("").all()


def test_jspsych_and_jatos_files_of_another_lab(database, matching, tmp_path):
    cube, folder, trials = matching
    answers = simulate(cube, "correlation", 5, lists=folder).response
    expected = compare(cube, trials.assign(response=answers)).consistency
    theirs = pd.DataFrame(
        {"left": trials.file_1, "right": trials.file, "trial_type": "x", "rt": 700}
    )
    theirs["response"] = answers.map({"same": "f", "different": "j"})
    sessions = [
        [{"trial_type": "preload"}, *own.to_dict("records")]
        for _, own in theirs.groupby(trials.participant)
    ]
    (tmp_path / "lines.txt").write_text("\n".join(map(json.dumps, sessions)))
    (tmp_path / "json").mkdir()
    with zipfile.ZipFile(tmp_path / "results.jrzip", "w") as archive:
        for number, session in enumerate(sessions):
            archive.writestr(f"study_result_{number}/comp-result_1/data.txt", json.dumps(session))
            (tmp_path / f"json/{number}.json").write_text(json.dumps(session, indent=1))
        archive.extractall(tmp_path / "unpacked")
    layout = Layout({"file_1": "left", "file_2": "right"}, {"f": "same", "j": "different"})
    for name in ("lines.txt", "json", "results.jrzip", "unpacked"):
        result = compare(cube, tmp_path / name, database=database, layout=layout)
        pd.testing.assert_frame_equal(result.consistency, expected)
        assert result.participants.median_rt_s.tolist() == [0.7] * 5
    (tmp_path / "cut.json").write_text(json.dumps(sessions[0])[:-9])
    with pytest.raises(facesim.InputError, match=r"cut\.json is not whole JSON"):
        compare(cube, tmp_path / "cut.json", layout=layout)


@pytest.mark.slow
def test_a_real_jspsych_file(database, real_data, tmp_path, capsys):
    with tarfile.open(real_data / "matching.tar.xz") as tar:
        tar.extract(name := "matching/exports/jspsych8_image_keyboard.csv", tmp_path, filter="data")
    assert (
        main(
            [
                "run",
                "faces=photos",
                f"faces.path={database}",
                *OLD_NEW,
                MODELS,
                f"out={tmp_path / 'run'}",
            ]
        )
        == 0
    )
    shown = [f"img/happy_face_{k}.jpg" for k in (1, 2, 3, 4)]  # not published, so ours stand in
    manifest = pd.DataFrame(
        {"file": shown, "face": ["f000", "f001", "f007", "f008"], "azimuth": 60, "elevation": 0}
    )
    manifest.to_csv(tmp_path / "manifest.csv", index=False)
    mapping = "--column file=stimulus --key y=old --key none=new --only trial_index=13,14,15,16"
    assert main(["compare", str(tmp_path / "run"), str(tmp_path / name), *mapping.split()]) == 0
    assert "1 kept, 0 excluded; 4 trials" in capsys.readouterr().out
    person = pd.read_csv(tmp_path / "run/compare/participants.csv").iloc[0]
    assert (person.percent_correct, person.median_rt_s) == (75, 0.478)


@pytest.mark.slow
def test_blind_observers_succeed_no_more_often_than_the_tests_level(matching):
    cube, folder, _ = matching
    result = power(cube, folder, "correlation", by="light", lapses=1, target=0.5)
    assert result.participants is None
    assert result.table.power.max() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "noise"), [({"by": "separation_bin"}, 0.5), ({"best": True}, 4.0)]
)
def test_a_design_put_at_80_percent_succeeds_that_often(matching, question, noise):
    cube, folder, _ = matching
    found, observers = ModelResults.of(cube), {"noise": noise, "spread": 0.3}
    planned = power(cube, folder, "correlation", **question, **observers)
    size = planned.participants
    stride, successes = size + -size % 5, []  # so that every study starts at the first list
    for seed in range(1, 1 + -(-600 // (1000 // stride))):
        trials = simulate(cube, "correlation", 1000, seed=seed, lists=folder, **observers)
        known = trials.assign(response=trials.response.map(ANSWERS), listed_trained=None)
        everyone = Matched.of(found, known, ["separation_bin"])
        scores = everyone.scores(everyone.trials.correct, "separation_bin", "percent_correct")
        who = [everyone.trials.participant]
        aucs = pd.DataFrame({m: margin_auc(everyone.beside(m), who) for m in everyone.models})
        for start in range(0, 1000 - size + 1, stride):
            names = [f"simulated_{k + 1:03d}" for k in range(start, start + size)]
            p = repeated_measures(complete(scores.loc[names].to_numpy()))["p_corrected"]
            own = {m: Estimate.over_participants(aucs[m][names].to_numpy()) for m in aucs}
            best = best_model(own)[0]
            successes.append(best == "correlation" if "best" in question else p < 0.05)
    last = compare(cube, trials[trials.participant.isin(names)])  # gives the same verdicts
    assert (last.best_model, last.anova.p_corrected[0]) == (best, pytest.approx(p))
    print(planned, f"{np.mean(successes):.1%} of {len(successes)} fresh studies succeed.")
    assert 0.75 <= np.mean(successes) <= 0.85


def test_power_refuses_a_measure_that_it_would_not_use(capsys):
    assert main(["power", "run", "lists", "--model=a", "--best", "--measure=d_prime"]) == 2
    assert "Ask one question" in capsys.readouterr().err


@pytest.mark.slow
def test_power_is_for_the_measure_that_is_asked_for(matching):
    cube, folder, _ = matching
    usual, sensitivity = (
        power(cube, folder, "correlation", measure=name) for name in (None, "d_prime")
    )
    assert "d_prime" in sensitivity.question
    assert not usual.table.equals(sensitivity.table)


@pytest.mark.slow
def test_no_number_of_people_makes_a_model_the_best_beside_its_twin(matching):
    cube, folder, _ = matching
    twinned = cube.isel(model=[0, 1, 0]).assign_coords(model=[*cube.model.values, "twin"])
    assert power(cube, folder, "correlation", best=True).participants
    assert power(twinned, folder, "correlation", best=True).participants is None
    trials = simulate(twinned, "correlation", 200, lists=folder)
    assert compare(twinned, trials).best_model is None
