"""What the commands which take a config share: their overrides, and `out=`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facesim.config.compose import Composer
from facesim.config.takes import Takes
from facesim.io.files import require_empty

_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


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


def out_folder(out: str | None, may_resume: bool = False) -> Path | None:
    """The folder that the user named, if any. It is not made until there is something to write."""
    folder = Path(out).expanduser() if out else None
    if folder and not may_resume:
        require_empty(folder)
    return folder
