"""Every key of every option, found from the schemas."""

import re

import pytest
import yaml

from facesim.config.compose import Composer
from facesim.config.general import General
from facesim.config.reference import groups, keys_of, keys_of_option
from facesim.config.schema import find
from facesim.database.settings import Export
from facesim.errors import InputError
from facesim.jobs.settings import settings_from, settings_of
from tools import write_reference

OPTIONS = [(group, name) for group, files in groups().items() for name in files]


def test_the_manuals_reference_is_current():
    assert write_reference.PAGE.read_text(encoding="utf-8") == write_reference.page()


def test_every_key_has_a_meaning_and_every_number_a_range():
    keys = [key for group, name in OPTIONS for key in keys_of_option(group, groups()[group][name])]
    for key in [*keys, *keys_of(General), *keys_of(Export)]:
        assert key.meaning, key
        assert "any " not in key.allowed, key


def numeric_keys():
    """One option for each distinct key that takes a number."""
    found = {}
    for group, name in OPTIONS:
        for key in keys_of_option(group, groups()[group][name]):
            if re.search(r"(^|or )(over )?-?\d[\d.,e-]* to", key.allowed):
                found.setdefault((group, key), name)
    for (group, key), name in found.items():
        choice, prefix = f"{group}={name}", f"{group}."
        if group == "models":
            choice, prefix = f"models=[{name}]", f"models.{name}."
        own = keys_of_option(group, groups()[group][name])
        needed = [f"{prefix}{other.name}=x" for other in own if other.default == "needed"]
        yield [choice, *needed], prefix + key.name


@pytest.mark.parametrize(
    "value",
    [
        "1000000000000",
        *(
            pytest.param(value, marks=pytest.mark.slow)
            for value in ("nan", "inf", "-1000000000000")
        ),
    ],
)
def test_an_absurd_number_is_refused_by_its_key(value):
    composer, tried = Composer(), 0
    for option, key in numeric_keys():
        with pytest.raises(InputError, match=re.escape(key)):
            settings_of(composer([*option, f"{key}={value}"]).config)
        tried += 1
    assert tried > 50
    with pytest.raises(InputError, match="seed"):
        settings_from([f"seed={value}"])


@pytest.mark.parametrize("group", [group for group in groups() if group != "experiment"])
def test_help_on_a_plug_in_says_what_it_is_and_what_its_parameters_mean(group):
    for name, file in groups()[group].items():
        node = yaml.safe_load(file.read_bytes())
        if target := (node[name] if group == "models" else node).get("_target_"):
            plugin = find(target, group)
            assert not plugin.__doc__.startswith(f"{plugin.__name__}("), target
            assert all(key.meaning in plugin.__doc__ for key in keys_of(plugin)), target
