import inspect
import json
import re
import sys
from copy import deepcopy
from importlib.resources import files
from pydoc import locate

import numpy as np
import pytest
import yaml
from made_up_cubes import joined, made_up

from facesim.analysis.summary import summaries, summary_table
from facesim.config.compose import Composer
from facesim.jobs.plan import plan_of
from facesim.jobs.settings import settings_from
from facesim.models.knowledge import KNOWLEDGE
from facesim.report.methods import _KNOWS, Methods, wording


@pytest.fixture(scope="module")
def config():
    return settings_from(
        ["models=[eigenfaces]", "normalizer=tan_triggs", "camera.noise=0.02"]
    ).config


def described(*configs):
    cube = made_up(models=list(configs[0]["models"])).assign_coords(yaw=0, pitch=0, roll=0)
    return Methods(cube, configs, summaries(cube))


def text(methods):
    return " ".join(methods.paragraphs)


def test_it_states_the_settings_and_cites_only_what_was_used(config):
    methods = described(config)
    for words in "8 synthetic heads", "noise of SD 0.02", "γ of 0.2", "up to 20 components":
        assert words in text(methods)
    first_authors = [reference.split(",")[0] for reference in methods.references]
    assert first_authors == ["Belhumeur", "Efron", "Hallinan", "Tan", "Turk"]
    assert "two" not in text(methods) and "{" not in text(methods)


def test_swept_values_are_listed_even_where_one_is_off(config):
    other = deepcopy(config)
    other["camera"]["noise"], other["renderer"]["shadows"] = 0.0, "attached"
    paragraph = text(described(config, other))
    assert "noise of SD 0.02 or 0" in paragraph
    assert "attached and cast shadows or attached shadows only" in paragraph


def test_a_users_class_is_named_and_neither_imported_nor_taken_for_ours(config):
    own = {"mine": {"_target_": "tabnanny.Eigenfaces", "depth": 0, "tag": "{Land, 1977}"}}
    methods = described(config | {"models": own})
    assert "tabnanny.Eigenfaces with depth = 0 and tag = {Land, 1977} (“mine”)" in text(methods)
    assert not any(reference.startswith(("Turk", "Land")) for reference in methods.references)
    assert "tabnanny" not in sys.modules


@pytest.mark.parametrize("group", ["faces", "lights", "normalizer", "models", "renderer", "task"])
def test_every_packaged_option_has_words(config, group):
    for file in (files("facesim.conf") / group).iterdir():
        node = yaml.safe_load(file.read_text("utf-8"))
        assert "facesim." not in text(described(config | {group: node})), file.name


def test_everything_that_a_model_can_know_has_words():
    assert _KNOWS.keys() == KNOWLEDGE.keys()


def test_it_says_which_lights_were_trained_and_which_model_had_more(config):
    assert "usual training views, lit from (0°, 0°)." in text(described(config))
    configs = [job.record.config for job in plan_of(["experiment=jackson"], Composer()).jobs]
    cube = made_up(models=list(configs[0]["models"])).assign_coords(yaw=0, pitch=0, roll=0)
    more = cube.trained | ((cube.model == "cone") & (cube.azimuth == 30))
    cube = joined("experiment", {"jackson_3": cube.assign_coords(trained=more.variable)})
    paragraph = text(Methods(cube, configs, summaries(cube)))
    assert "Training was on 1 view of each face" in paragraph
    assert "in “jackson_4”, those with lighting from (75°, 0°)" in paragraph
    assert "In jackson_3, the model “cone” was also trained on 6 more lights drawn" in paragraph
    assert "also_train" not in paragraph


@pytest.mark.parametrize("group", ["models", "normalizer"])
def test_no_packaged_setting_is_given_by_its_key(config, group):
    for file in (files("facesim.conf") / group).iterdir():
        node = yaml.safe_load(file.read_text("utf-8"))
        for own in node.values() if group == "models" else [node]:
            defaults = inspect.signature(locate(own["_target_"])).parameters.values()
            given = {key.name: key.default for key in defaults if key.default is not key.empty}
            own |= json.loads(json.dumps(given)) | own
        assert " = " not in text(described(config | {group: node})), file.name


def test_every_citation_has_a_reference():
    words = wording()
    cited = set(re.findall(r"{([^{}]+, \d{4})}", json.dumps(words, ensure_ascii=False)))
    assert "Jackson, 2002" in cited
    assert cited <= words["references"].keys()


def test_a_search_is_stated_with_its_agreement(config):
    cube = made_up(models=["eigenfaces", "cone", "subspace"]).assign_coords(yaw=0, pitch=0, roll=0)
    found = {"checked": [0, 500, 2500], "agreement": [np.nan, 1, 0.9996], "share": [1, 0.01, 0.024]}
    cube = cube.assign({f"search_{name}": ("model", values) for name, values in found.items()})
    for said in text(Methods(cube, [config], summaries(cube))), summary_table(cube):
        assert "For cone and subspace, a search" in said and "(1% to 2.4% of all pairs)" in said
        assert "on 2,999 of 3,000 random probes (at worst 99.9% in one search)" in said
    assert "search" not in summary_table(cube.sel(model=["eigenfaces"]))


def test_a_replication_cites_its_source(config):
    cube = made_up(models=["eigenfaces"]).assign_coords(yaw=0, pitch=0, roll=0)
    cube.attrs["config"] = json.dumps({"choices": {"experiment": "jackson_2"}})
    assert "(Jackson, 2002)" in text(Methods(cube, [config], summaries(cube)))
    assert "Jackson" not in text(described(config))
