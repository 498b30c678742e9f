"""`facesim trials`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from facesim.commands.arguments import add_overrides, composer_of, out_folder
from facesim.config.schema import checked
from facesim.config.takes import Takes, refuse_unused, setting
from facesim.errors import InputError
from facesim.io.files import whole_folder
from facesim.jobs.settings import settings_of
from facesim.psychophysics.design import Design
from facesim.psychophysics.designs import lists_of, write_lists
from facesim.psychophysics.experiments import jspsych, psychopy
from facesim.psychophysics.lists import Lists

_TAKES = Takes(
    keys=(
        "task",
        "task.distractors",
        "task.foils",
        "split",
        "split.*",
        "faces.count",
        "design.*",
        "seed",
        "out",
    ),
    schemas={"design.": Design},
)
_MOST_PARTICIPANTS = 999


def declare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    # Not required, because --help is parsed with these arguments too.
    add("database", metavar="DATABASE", nargs="?", help="a folder that facesim render wrote")
    add_overrides(parser, _TAKES)
    add("--participants", metavar="N", type=int, default=20, help="20 by default")
    programs = "jspsych", "psychopy"
    add("--build", choices=programs, action="append", default=[], help="also a whole experiment")
    add("--offline", action="store_true", help="bundle jsPsych, which npm fetches")
    parser.epilog = (
        f"The keys are {', '.join(_TAKES['keys'])}. With no out, the lists go to DATABASE/trials. "
        "The default split of task=same_different is inter_extra_ortho."
    )


def main(arguments: Namespace) -> int:
    if not arguments.database:
        raise InputError("Name a database's folder: facesim trials DATABASE.")
    database, overrides = Path(arguments.database).expanduser(), list(arguments.overrides)
    if not database.is_dir():
        raise InputError(f"{database} is not a database's folder: make one with facesim render.")
    if not 1 <= arguments.participants <= _MOST_PARTICIPANTS:
        raise InputError(f"--participants must be from 1 to {_MOST_PARTICIPANTS}.")
    if arguments.offline and "jspsych" not in arguments.build:
        raise InputError("--offline is for --build jspsych.")
    refuse_unused(overrides, _TAKES)
    if "task=same_different" in overrides and not setting(overrides, "split"):
        overrides.append("split=inter_extra_ortho")
    overrides = ["faces=photos", f"faces.path={database}", *overrides]
    composed = composer_of(arguments).single(overrides)
    design = Design(**checked(Design, composed.pop("design", {}), "design."))
    settings = settings_of(composed, arguments.config_dir)
    out, lists = out_folder(settings.general.out), lists_of(database, settings, design)
    with whole_folder(out or database / "trials", numbered=not out) as draft:
        content, out = write_lists(lists, arguments.participants, draft), draft.parent
        built = _build(lists, arguments, draft)

    run = [override for override in overrides if not setting([override], "out", "design.*")]
    run += ["--config-dir", arguments.config_dir] if arguments.config_dir else []
    run += ["--config-name", arguments.config_name] if arguments.config_name else []
    print(f"{out}: {arguments.participants} participants, each with {content}.")
    for file in built:
        print(f"The experiment: {out / file}")
    if not built:
        print(f"The lists' paths start from {database}. For a whole experiment, add --build.")
    print(f"The models on the same images and split:\n  facesim run {shlex.join(run)}")
    if caution := lists.caution:
        print(caution)
    return 0


def _build(lists: Lists, arguments: Namespace, draft: Path) -> list[Path]:
    """Each experiment's file to open, within the folder."""
    files, count = [], arguments.participants
    if "jspsych" in arguments.build:
        files.append(
            Path("jspsych", jspsych.build(lists, count, draft / "jspsych", arguments.offline))
        )
    if "psychopy" in arguments.build:
        files.append(Path("psychopy", psychopy.build(lists, count, draft / "psychopy")))
    return files
