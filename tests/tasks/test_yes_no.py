from dataclasses import dataclass, replace

import numpy as np
import pytest
import xarray as xr

import facesim
from facesim.analysis.measures import detection
from facesim.config.compose import Composer
from facesim.faces.base import Photographs
from facesim.images.photographed import Photographed
from facesim.jobs.plan import plan_of
from facesim.jobs.settings import settings_from
from facesim.lights.base import lights_at
from facesim.models.image.correlation import Correlation
from facesim.tasks.evidence import above_the_others
from facesim.tasks.examiner import Examiner
from facesim.tasks.old_new import OldNew
from facesim.tasks.same_different import SameDifferent
from facesim.views.camera import CameraSettings
from facesim.views.poses import poses_at

NORMALIZER = settings_from([]).normalizer
TASKS = pytest.mark.parametrize("task", [SameDifferent(), OldNew()])
SMALL = "camera.size=32", "camera.samples=1", "lights=mpi", "faces.count=6", "task.distractors=3"


def pictures(faces, seed=0, noise=1.0):
    """(faces, 4, 8, 8): a random pattern for each face, with fresh noise under each light."""
    random = np.random.default_rng(seed)
    shared = random.normal(size=(faces, 1, 8, 8))
    return (shared + noise * random.normal(size=(faces, 4, 8, 8))).astype(np.float32)


def evaluate(task, pixels, model=None):
    """The task's variables after training on the first light alone. NaN pixels are missing."""
    source = Photographs(
        tuple(f"p{face}" for face in range(len(pixels))),
        poses_at(np.zeros(3)),
        lights_at(np.array([[10 * light, 0] for light in range(4)])),
        ~np.isnan(pixels[:, None, :, 0, 0]),
        CameraSettings(size=8, aperture="none"),
        np.ones((8, 8), bool),
        lambda face, pose, light: pixels[face, light],
    )
    models, trained = {"m": model or Correlation()}, np.array([[True, False, False, False]])
    return task.evaluate(Examiner(Photographed.of(source, 0), NORMALIZER, models, trained))


def test_evidence_is_the_lead_over_the_other_faces_in_their_sds():
    scores = np.random.default_rng(0).normal(-500, 3, (5, 7)).astype(np.float32)
    for face in range(7):
        others = np.delete(scores.astype(float), face, 1)
        expected = (scores[:, face] - others.mean(1)) / others.std(1, ddof=1)
        np.testing.assert_allclose(above_the_others(scores, scores)[:, face], expected, atol=1e-4)
    assert (above_the_others(tied := np.full((2, 5), 0.3, np.float32), tied) == 0).all()
    assert 100 < above_the_others(np.array([1.0, 0, 0, 0]), np.ones(1))[0] < np.inf


@TASKS
def test_the_criterion_depends_on_no_test_image_and_no_distractor(task):
    first, second = pictures(20), pictures(20, seed=1)
    second[:10, 0] = first[:10, 0]
    before, after = evaluate(task, first), evaluate(task, second)
    assert before.criterion.item() == after.criterion.item()
    assert not before.evidence.equals(after.evidence)


@TASKS
def test_distractors_are_never_studied(task):
    studied = []

    @dataclass
    class Spy:
        def fit(self, training):
            studied.append(training.images)
            return Correlation().fit(training)

    pixels = pictures(16)
    evaluate(task, pixels, Spy())
    np.testing.assert_array_equal(studied, [pixels[:6, 0]])


@TASKS
@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_strangers_pass_at_the_chosen_rate_after_one_training_image(task, rate):
    result = evaluate(replace(task, distractors=200, false_alarm_rate=rate), pictures(500))
    assert result.false_alarm.mean() == pytest.approx(rate, abs=0.06)
    assert result.hit.isel(view=slice(1, None)).mean() > rate + 0.1


@TASKS
def test_a_missing_image_is_no_trial_and_a_black_one_is_no_match(task):
    pixels = pictures(20)
    pixels[2, 1] = pixels[15, 1] = np.nan
    pixels[:, 3] = 0
    result = evaluate(task, pixels).squeeze("model")
    assert np.argwhere(result.hit[:10].isnull().values).tolist() == [[2, 1]]
    assert result.false_alarm[:, 1].count() == (9 if "target" in result else 10)
    assert result.hit[:, 3].max() == result.false_alarm[:, 3].max() == 0


def test_the_two_cubes():
    models = "models=[correlation,subspace]"
    pairs = facesim.run(*SMALL, models, "task=same_different")
    assert dict(pairs.score.sizes) == {"face": 6, "light": 18, "model": 2, "candidate": 4}
    assert pairs.candidate.values.tolist() == ["(target)", "f006", "f007", "f008"]
    assert pairs.hit.sel(model="subspace").isnull().all()
    assert detection(pairs).sel(model="correlation").auc > 0.7

    old = facesim.run(*SMALL, models, "task=old_new").sel(model="correlation")
    assert old.target.values.tolist() == [True] * 6 + [False] * 3
    assert (old.hit.notnull() == old.target).all()
    assert (old.false_alarm.notnull() != old.target).all()
    np.testing.assert_allclose(
        old.score.sel(face="f007", candidate="f001"),
        pairs.score.sel(face="f001", candidate="f007", model="correlation"),
        atol=1e-5,
    )


@pytest.mark.parametrize("task", ["same_different", "old_new"])
def test_the_ideal_observer_answers_by_its_posterior_and_is_the_ceiling(task):
    models = "models=[ideal_observer,correlation,rbf]"
    cube = facesim.run(*SMALL, models, f"task={task}", "camera.noise=0.15")
    ideal = cube.sel(model="ideal_observer")
    posterior = np.exp(ideal.score.astype(float))
    posterior = posterior.sum("candidate") if task == "old_new" else posterior
    np.testing.assert_allclose(np.exp(ideal.evidence), posterior, atol=1e-5)
    auc = detection(cube).auc.to_series()
    assert auc.ideal_observer > auc.drop("ideal_observer").max()


def test_too_few_faces_to_study():
    with pytest.raises(facesim.InputError, match="at least 4 faces to study"):
        facesim.run("task=old_new", "faces.count=3")


@TASKS
def test_the_rate_holds_among_few_faces(task):
    few = replace(task, distractors=5, false_alarm_rate=0.3)
    rates = [evaluate(few, pictures(9, seed)).false_alarm.mean() for seed in range(100)]
    assert np.mean(rates) == pytest.approx(0.3, abs=0.06)


def test_a_sweep_over_both_tasks_gives_what_each_gives_alone():
    small = *SMALL, "models=[correlation]"
    both = detection(facesim.run(*small, "task=same_different,old_new", "jobs=1"))
    both = both.reset_coords(drop=True)
    for task in ("same_different", "old_new"):
        alone = detection(facesim.run(*small, f"task={task}"))
        xr.testing.assert_allclose(both.sel(task=task, drop=True), alone)


@pytest.mark.parametrize("task", ["same_different", "old_new"])
def test_over_a_thousand_faces_are_not_taken_for_too_few(task):
    tiny = "camera.size=8", "models=[correlation]", "lights=mpi"
    [job] = plan_of([*tiny, f"task={task}", "faces.count=1001"], Composer()).jobs
    assert job.settings.faces.count == 1001


def test_old_new_without_scores_gives_the_same_answers_and_names_the_nearest():
    run = "task=old_new", "faces.count=6", "camera.size=16", "models=[correlation]"
    full, lean = facesim.run(*run), facesim.run(*run, "task.scores=false")
    assert "score" not in lean and lean.evidence.equals(full.evidence)
    assert (lean.nearest == full.score.idxmax("candidate")).all()
    assert lean.facesim.detection().equals(full.facesim.detection())


def test_old_new_names_no_nearest_face_on_a_tie():
    run = "task=old_new", "faces.count=6", "camera.size=16", "models=[cone]"
    run += "lights=sphere", "lights.count=16"  # some are behind the head
    full, lean = facesim.run(*run), facesim.run(*run, "task.scores=false")
    tied = full.score.min("candidate") == full.score.max("candidate")
    assert tied.any() and (lean.nearest == "(tie)").where(tied, True).all()


def test_the_rate_holds_in_a_large_gallery_that_is_sorted_by_group():
    groups = np.random.default_rng(1).normal(size=(5, 1, 8, 8)).astype(np.float32)
    kinds = np.r_[np.arange(5).repeat(120), np.arange(100) % 5]
    result = evaluate(SameDifferent(distractors=100), pictures(700) + groups[kinds])
    assert result.false_alarm.mean() == pytest.approx(0.1, abs=0.015)
