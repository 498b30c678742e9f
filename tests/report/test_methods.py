import sys
from copy import deepcopy
from importlib.resources import files

import pytest
import yaml
from made_up_cubes import joined, made_up

from facesim.analysis.summary import summaries
from facesim.config.compose import Composer
from facesim.jobs.plan import plan_of
from facesim.jobs.settings import settings_from
from facesim.models.knowledge import KNOWLEDGE
from facesim.report.methods import _KNOWS, Methods


@pytest.fixture(scope="module")
def config():
    return settings_from(
        ["models=[eigenfaces]", "normalizer=tan_triggs", "camera.noise=0.02"]
    ).config


def described(*configs):
    cube = made_up(models=list(configs[0]["models"])).assign_coords(yaw=0, pitch=0, roll=0)
    return Methods(cube, configs, summaries(cube))


def test_it_states_the_settings_and_cites_only_what_was_used(config):
    methods = described(config)
    for words in "8 synthetic heads", "noise of SD 0.02", "gamma = 0.2", "up to 20 components":
        assert words in methods.paragraph
    first_authors = [reference.split(",")[0] for reference in methods.references]
    assert first_authors == ["Belhumeur", "Efron", "Hallinan", "Tan", "Turk"]
    assert "two" not in methods.paragraph and "{" not in methods.paragraph


def test_swept_values_are_listed_even_where_one_is_off(config):
    other = deepcopy(config)
    other["camera"]["noise"], other["renderer"]["shadows"] = 0.0, "attached"
    paragraph = described(config, other).paragraph
    assert "noise of SD 0.02 or 0" in paragraph
    assert "attached and cast shadows or attached shadows only" in paragraph


def test_a_users_class_is_named_and_neither_imported_nor_taken_for_ours(config):
    own = {"mine": {"_target_": "tabnanny.Eigenfaces", "depth": 0, "tag": "{Land, 1977}"}}
    methods = described(config | {"models": own})
    assert "tabnanny.Eigenfaces with depth = 0 and tag = {Land, 1977} (“mine”)" in methods.paragraph
    assert not any(reference.startswith(("Turk", "Land")) for reference in methods.references)
    assert "tabnanny" not in sys.modules


@pytest.mark.parametrize("group", ["faces", "lights", "normalizer", "models", "renderer", "task"])
def test_every_packaged_option_has_words(config, group):
    for file in (files("facesim.conf") / group).iterdir():
        node = yaml.safe_load(file.read_text("utf-8"))
        assert "facesim." not in described(config | {group: node}).paragraph, file.name


def test_everything_that_a_model_can_know_has_words():
    assert _KNOWS.keys() == KNOWLEDGE.keys()


def test_it_says_which_lights_were_trained_and_which_model_had_more(config):
    assert (
        "default training views: (azimuth, elevation) of (0°, 0°)." in described(config).paragraph
    )
    configs = [job.record.config for job in plan_of(["experiment=jackson"], Composer()).jobs]
    cube = made_up(models=list(configs[0]["models"])).assign_coords(yaw=0, pitch=0, roll=0)
    more = cube.trained | ((cube.model == "cone") & (cube.azimuth == 30))
    cube = joined("experiment", {"jackson_3": cube.assign_coords(trained=more.variable)})
    paragraph = Methods(cube, configs, summaries(cube)).paragraph
    assert "Training was on 1 view of each face" in paragraph
    assert "(75°, 0°) (jackson_4)" in paragraph
    assert "In jackson_3, the model “cone” was also trained on 6 more lights drawn" in paragraph
    assert "also_train" not in paragraph
