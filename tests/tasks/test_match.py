from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pytest
import xarray as xr
from sklearn.metrics import roc_auc_score

import facesim
from facesim.cli import main
from facesim.compute.arrays import known_mean
from facesim.config.compose import options
from facesim.tasks import choices
from facesim.tasks.foils import mismatch, neighbours, ring
from facesim.tasks.match import CHOICES

LIGHTS = "lights=list", "lights.directions=[[0,0],[40,0],[-30,20],[10,-45]]"
SCENE = "camera.size=24", "camera.samples=1", *LIGHTS
MATCH = "task=match", "faces.count=6", "task.distractors=4", *SCENE
MODELS = "models=[correlation,fisherfaces,elastic_patches,subspace]"


@pytest.fixture(scope="module")
def cube():
    return facesim.run(*MATCH, MODELS)


def test_the_cube_has_a_reference_and_says_who_cannot_take_part(cube):
    assert cube.two_alternative.dims == ("face", "light", "reference", "model")
    assert list(cube.reference.values) == list(cube.light.values)
    assert not cube.trained.any()
    assert cube.separation.sel(reference="az+000_el+000", light="az+040_el+000") == pytest.approx(
        40
    )
    assert "needs 3 training images" in cube.failure.sel(model="subspace").item()
    assert cube.similarity.drop_sel(model="subspace").notnull().all()
    assert len(cube.facesim.tidy()) == 6 * 4 * 3 * 3


def test_correlation_is_that_of_the_two_images(cube):
    images = facesim.render("faces.count=6", *SCENE)
    inside = images.max(["face", "light"]).values > 0
    pair = cube.isel(face=1, reference=2, light=1, candidate=3).sel(model="correlation")
    first = images.sel(face=pair.face.item(), light=pair.reference.item()).values[inside]
    second = images.sel(face=pair.shown.item(), light=pair.light.item()).values[inside]
    assert pair.similarity == pytest.approx(2 * np.corrcoef(first, second)[0, 1] - 2, abs=1e-3)


def test_the_auc_is_over_pairs_in_two_views_and_the_criterion_is_even(cube):
    pairs = cube.sel(model="fisherfaces").similarity.where(~cube.same_view).to_series().dropna()
    same = pairs.index.get_level_values("candidate") == "(target)"
    found = cube.facesim.detection().sel(model="fisherfaces")
    assert found.auc == pytest.approx(roc_auc_score(same, pairs))
    assert found.hit_rate + found.false_alarm_rate == pytest.approx(1, abs=0.02)


def test_a_pair_does_not_depend_on_the_other_references_or_foils(cube):
    fewer = facesim.run(*MATCH, MODELS, "split=single_frontal", "task.foils=2")
    wanted = cube.similarity.isel(reference=[0], candidate=[0, 1, 2])
    np.testing.assert_allclose(fewer.similarity, wanted, rtol=1e-5, atol=1e-6)


@dataclass
class Spy:
    """Its features say how many faces it learnt from, and whether the image was among them."""

    def fit(self, training):
        self.seen, self.faces = training.images, training.faces
        return self

    def features(self, images):
        known = [any(np.array_equal(image, own) for own in self.seen) for image in images]
        assert self.faces == 4 and not any(known)
        return images.reshape(len(images), -1)


def test_a_space_is_learnt_from_other_faces_only():
    from facesim.jobs.settings import settings_from
    from facesim.tasks.examiner import Examiner

    settings = settings_from(MATCH)
    examiner = Examiner(
        settings.image_set(), settings.normalizer, {"spy": Spy()}, np.ones((1, 4), bool)
    )
    assert settings.task.evaluate(examiner).similarity.notnull().all()


def at_chance(*overrides):
    cube = facesim.run(*MATCH, "faces.distinctiveness=0", *overrides)
    cube = cube.sel(model=cube.failure == "")
    np.testing.assert_allclose(cube.facesim.detection().auc, 0.5, atol=1e-3)
    for name, chance in zip(CHOICES, (1 / 2, 1 / 5, 1 / 3), strict=True):
        np.testing.assert_allclose(cube.facesim.measure(name)[name], chance, atol=1e-6)
    return cube


def test_identical_faces_are_at_chance():
    at_chance(MODELS)


@pytest.mark.slow
def test_identical_faces_are_at_chance_for_every_model():
    models = sorted(set(options()["models"]) - {"embedding", "network", "onnx"})
    cube = at_chance(f"models=[{','.join(models)}]", "models.class_prior.heads=4", "camera.size=32")
    assert cube.sizes["model"] >= 14


def test_the_choices_are_those_of_an_observer_who_looks_at_every_trial(cube):
    own = cube.sel(model="elastic_patches")  # whose similarity depends on which image is first
    faces, values = list(own.face.values), own.similarity.values
    shown = [[faces.index(name) for name in row] for row in own.shown.values]

    def alike(first, second):
        return values[first[0], second[1], first[1], shown[first[0]].index(second[0])]

    for face in range(6):
        for reference, probe in permutations(range(4), 2):
            one, two, foils = (face, reference), (face, probe), shown[face][1:]
            wins = [alike(one, two) > alike(one, (foil, probe)) for foil in foils]
            odd = [
                alike(one, two) > max(alike(two, (foil, view)), alike((foil, view), one))
                for foil in foils
                for view in set(range(4)) - {reference, probe}
            ]
            found = [own[name].values[face, probe, reference] for name in CHOICES]
            assert found == pytest.approx([np.mean(wins), min(wins) * 1.0, np.mean(odd)])


def test_the_odd_one_out_shares_ties_and_skips_missing_images_as_other_choices_do():
    random, references = np.random.default_rng(0), np.array([0, 2, 3, 5])
    values = np.array([-0.5, 0, 0.5, 0.5000004, 0.6, np.nan], np.float32)
    similarity, back = (random.choice(values, (6, 4, 2, count)) for count in (5, 4))
    expected = np.full((6, 4, 2), np.nan)
    for first, second in permutations(range(4), 2):
        thirds = sorted(set(range(4)) - {first, second})
        onward, home = (
            similarity[references[thirds], second, :, 1:],
            back[references[first], thirds],
        )
        own = similarity[references[second], first, :, :1]
        expected[references[second], first] = known_mean(choices.credit(own, onward, home), (0, 2))
    np.testing.assert_allclose(choices.odd_one_out(similarity, back, references), expected)


def test_a_missing_foil_is_no_choice():
    similarity = np.array([0.5, 0.1, np.nan, 0.5])
    assert choices.two_alternative(similarity) == 0.75
    assert np.isnan(choices.match_to_sample(similarity))


@pytest.mark.parametrize("faces", [2, 3, 4, 40])
def test_foils_are_mutual_and_match_where_they_can(faces):
    random = np.random.default_rng(0)
    traits = {"sex": random.choice(["f", "m"], faces), "ancestry": random.choice([*"abc"], faces)}
    foils = neighbours(ring(traits, faces), 4)
    for face, own in enumerate(foils):
        assert len({face, *own}) == min(faces, 5)
        assert all(face in foils[foil] for foil in own)
        everyone = np.delete(np.arange(faces), face)
        assert (0 in mismatch(traits, face, own)) == (0 in mismatch(traits, face, everyone))


@pytest.mark.slow
def test_a_slice_of_a_sweep_with_other_tasks_is_the_single_run(cube):
    sweep = facesim.run(*MATCH[1:], "task=same_different,match", "models=[correlation]")
    for task in ("same_different", "match"):
        single = facesim.run(*MATCH[1:], f"task={task}", "models=[correlation]")
        found = sweep.facesim.measure("auc").sel(task=task)
        xr.testing.assert_allclose(
            found.reset_coords(drop=True), single.facesim.measure("auc").reset_coords(drop=True)
        )


@pytest.mark.slow
def test_the_command_prints_and_draws_the_map(tmp_path, capsys):
    assert main(["run", *MATCH, "models=[correlation]", f"out={tmp_path}"]) == 0
    assert "AUC by reference light (rows) and probe light" in capsys.readouterr().out
    assert (tmp_path / "figures/light_map_auc.svg").exists()
    assert "whether two images showed one person" in (tmp_path / "report.html").read_text()


def test_no_model_that_can_compare_is_refused():
    with pytest.raises(facesim.InputError, match="No model can compare two images"):
        facesim.run(*MATCH, "models=[subspace]")
