"""The part of the config that a command or function uses, so that no override goes unheeded."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TypedDict

from facesim.config.overrides import key_of
from facesim.errors import InputError


class Takes(TypedDict, total=False):
    """The part of the config that a command uses. It refuses the rest, and --help omits it."""

    keys: Sequence[str]  # keys and groups, as patterns such as split.*; all by default
    refused: Sequence[str]  # options of those groups, as in task=old_new
    schemas: dict[str, type]  # of its own keys, by their prefix


def setting(overrides: Sequence[str], *patterns: str) -> list[str]:
    """The overrides whose key fits one of the patterns."""
    return [o for o in overrides if any(fnmatchcase(key_of(o), each) for each in patterns)]


def is_taken(override: str, takes: Takes) -> bool:
    known = setting([override], *takes.get("keys", ["*"]))
    return bool(known) and override not in takes.get("refused", ())


def refuse_unused(overrides: Sequence[str], takes: Takes) -> None:
    for override in overrides:
        if override in takes.get("refused", ()):
            raise InputError(f"This command cannot use {override}. Its --help lists what it can.")
        if not is_taken(override, takes):
            keys = ", ".join(takes["keys"])
            raise InputError(f"{override} has no effect here. The keys are {keys}.")
