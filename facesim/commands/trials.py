"""`facesim trials`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from facesim.commands.arguments import (
    Takes,
    add_overrides,
    composer_of,
    out_folder,
    refuse_unused,
    setting,
)
from facesim.errors import InputError
from facesim.io.files import whole_folder
from facesim.jobs.settings import settings_of
from facesim.psychophysics.designs import lists_of, write_lists

_TAKES = Takes(
    keys=("task", "task.distractors", "split", "split.*", "faces.count", "seed", "out"),
    refused=("task=old_new",),
)
_MOST_PARTICIPANTS = 999


def declare(parser: ArgumentParser) -> None:
    # Not required, because --help is parsed with these arguments too.
    parser.add_argument(
        "database", metavar="DATABASE", nargs="?", help="a folder that facesim render wrote"
    )
    add_overrides(parser, _TAKES)
    parser.add_argument("--participants", metavar="N", type=int, default=20, help="20 by default")
    parser.epilog = (
        f"The keys are {', '.join(_TAKES['keys'])}. With no out, the lists go to DATABASE/trials. "
        "task=identify gives the naming experiment, and task=same_different the masked one, whose "
        "default split is inter_extra_ortho."
    )


def main(arguments: Namespace) -> int:
    if not arguments.database:
        raise InputError("Name a database's folder: facesim trials DATABASE.")
    database, overrides = Path(arguments.database).expanduser(), list(arguments.overrides)
    if not database.is_dir():
        raise InputError(f"{database} is not a database's folder: make one with facesim render.")
    if not 1 <= arguments.participants <= _MOST_PARTICIPANTS:
        raise InputError(f"--participants must be from 1 to {_MOST_PARTICIPANTS}.")
    refuse_unused(overrides, _TAKES)
    if "task=same_different" in overrides and not setting(overrides, "split"):
        overrides.append("split=inter_extra_ortho")
    overrides = ["faces=photos", f"faces.path={database}", *overrides]
    settings = settings_of(composer_of(arguments).single(overrides), arguments.config_dir)
    out, lists = out_folder(settings.general.out), lists_of(database, settings)
    with whole_folder(out or database / "trials", numbered=not out) as draft:
        content, out = write_lists(lists, arguments.participants, draft), draft.parent

    run = [override for override in overrides if not setting([override], "out")]
    run += ["--config-dir", arguments.config_dir] if arguments.config_dir else []
    run += ["--config-name", arguments.config_name] if arguments.config_name else []
    print(f"{out}: {arguments.participants} participants, each with {content}.")
    print(f"Save the PsychoPy experiment in {database}, which the lists' paths start from.")
    print(f"The models on the same images and split:\n  facesim run {shlex.join(run)}")
    if lists.caution:
        print(lists.caution)
    return 0
