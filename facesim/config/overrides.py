"""Reading what the user typed: one `key=value`, which may be a sweep."""

import json
import os
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString
from hydra.errors import HydraException

from facesim.errors import InputError, suggest

Groups = Mapping[str, Collection[str]]  # the options of each group
Label = bool | int | float | str

PATH_KEYS = {"path", "out", "table"}
LAUNCHERS = ("joblib", "basic", "submitit_slurm", "submitit_local")
MAX_JOBS = 10_000
_HYDRA_KEYS = re.compile(r"hydra(/launcher|\.mode|\.(launcher|sweeper\.params)(\..*)?)")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def text_of(value: Any) -> str:
    """A value from a YAML file as it would be typed."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


@lru_cache(maxsize=4096)
def parse(override: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([override])[0]
    except HydraException:
        raise InputError(f"Cannot read {override.lstrip('+')}: check its syntax.") from None


def for_hydra(override: str, groups: Groups) -> str:
    """The override in Hydra's grammar, with its option checked and its path quoted.

    Keys are set with ++, because the schemas, not the YAML files, say which keys exist.
    """
    check_hydra_key(key_of(override))
    if override.startswith("~"):
        return override
    key, value = _key_and_value(override)
    if key == "hydra/launcher":
        check_option(key, value, LAUNCHERS)
        return f"{key}={value}"
    if key == "models" and override.startswith("+models"):
        key = "+models"
        value = f"[{value.strip('[] ')}]"
    if key.lstrip("+") == "models" and value.startswith("["):
        for option in filter(None, value.strip("[]").replace(" ", "").split(",")):
            check_option("models", option, groups["models"])
        return f"{key}={value}"
    if not _is_path(key) and sweep_of(override, groups) is not None:
        hint = f"write models=[{value}]" if key == "models" else "facesim run -m sweeps them"
        raise InputError(f"{override} gives several values: {hint}.")
    if key in groups:
        check_option(key, option := value.strip("[] "), groups[key])
        return f"{key}={option}"
    if _is_path(key) and value != "null":
        path = _unquoted(value)
        path = path.replace("${", r"\${") if _exists(path) else path
        value = QuotedString(path, Quote.single).with_quotes()
    return f"++{key}={value}"


def sweep_of(override: str, groups: Groups) -> list[tuple[Label, str]] | None:
    """Each swept value as (its label in the cube, its override); None if this is no sweep."""
    if override.startswith("~"):
        return None
    key, value = _key_and_value(override)
    if _is_path(key):
        choice = re.fullmatch(r"choice\((.*)\)", value)
        parts = re.findall(
            r"""\s*((?:'[^']*'|"[^"]*"|\$\{[^}]*\}|[^,])+)""", choice[1] if choice else value
        )
        if _exists(value) or not (choice or (key != "out" and len(parts) > 1)):
            return None
        return [(_unquoted(part), f"{key}={part}") for part in parts]
    parsed = parse(f"{key}={value}")
    if not parsed.is_sweep_override():
        return None
    if not parsed.is_discrete_sweep():
        raise InputError(f"{override} cannot be swept: list the values, or use range().")
    if isinstance(glob := parsed.value(), Glob):
        texts = glob.filter(sorted(groups.get(key, ())))
    else:
        texts = list(islice(parsed.sweep_string_iterator(), MAX_JOBS + 1))
    check_count(len(texts))
    if not texts:
        raise InputError(f"{override} gives no values.")
    key = "+models" if override.startswith("+models=") else key
    return [(_label(text), f"{key}={text}") for text in texts]


def check_count(jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise InputError(f"A sweep may have {MAX_JOBS:,} jobs at most.")


def _label(text: str) -> Label:
    value = parse(f"key={text}").value()
    return value if isinstance(value, Label) else text


def _key_and_value(override: str) -> tuple[str, str]:
    key, (_, equals, value) = key_of(override), override.partition("=")
    if not (equals and key):
        raise InputError(f"{override} is not an override: write key=value.")
    return key, value


def _is_path(key: str) -> bool:
    return key.rpartition(".")[2] in PATH_KEYS or key == "models.network.name"  # perhaps a folder


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] in "'\"" else value


def check_option(key: str, option: str, known: Collection[str]) -> None:
    if option not in known:
        raise InputError(f"{key}={option} is not an option. {suggest(option, known)}")


def _exists(path: str) -> bool:
    # Path.exists would raise an error on a list of names that is too long for one name.
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111


def check_hydra_key(key: str) -> None:
    """Refuses those of Hydra's own settings that would have no effect."""
    if key.startswith(("hydra.", "hydra/")) and not _HYDRA_KEYS.fullmatch(key):
        hint = "Did you mean hydra.sweeper.params?" if "sweeper" in key else ""
        hint = hint or "It uses hydra/launcher and hydra.mode, and the result's folder is out=."
        raise InputError(f"facesim does not use {key}. {hint}")
