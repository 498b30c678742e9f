"""What the commands which take a config share: their overrides, and `out=`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypedDict

from facesim.config.compose import Composer
from facesim.config.overrides import key_of
from facesim.errors import InputError
from facesim.io.files import require_empty

_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


class Takes(TypedDict, total=False):
    """The part of the config that a command uses. It refuses the rest, and --help omits it."""

    keys: Sequence[str]  # keys and groups, as patterns such as split.*; all by default
    refused: Sequence[str]  # options of those groups, as in task=old_new
    schemas: dict[str, type]  # of its own keys, by their prefix


def add_overrides(parser: ArgumentParser, takes: Takes | None = None) -> None:
    parser.set_defaults(schemas=Takes(schemas={}) | (takes or {}))
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    add = parser.add_argument
    add("-cd", "--config-dir", metavar="DIR", help="a folder of your own options")
    add("-cn", "--config-name", metavar="NAME", help="a file there that extends config.yaml")
    add("-c", "--cfg", choices=("job", "hydra", "all"), help="print the config; run nothing")
    add("-p", "--package", metavar="KEY", help="with --cfg, print only this part")
    add("--resolve", action="store_true", help="as in Hydra; --cfg always fills in ${…}")
    add("-i", "--info", nargs="?", const="all", choices=_TOPICS, help="print what Hydra found")


def composer_of(arguments: Namespace) -> Composer:
    return Composer(arguments.config_dir, arguments.config_name)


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


def out_folder(out: str | None, may_resume: bool = False) -> Path | None:
    """The folder that the user named, if any. It is not made until there is something to write."""
    folder = Path(out).expanduser() if out else None
    if folder and not may_resume:
        require_empty(folder)
    return folder
